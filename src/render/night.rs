//! The summary of a night: its verdict first, and then each job once.

use std::collections::HashSet;
use std::rc::Rc;

use super::doc::{ASIDE, Block, Caps, DONE, Doc, IN_FLIGHT, Item, NEXT, TROUBLE, Tone};
use super::{job, snapshot, units};
use crate::run::gate::Condition;
use crate::run::overview::Overview;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::night::Night;
use crate::run::snapshot::summary::Counts;
use crate::support::words::{count, sentence, some_of};
use crate::tasks::{CodeState, Group, Job, Phase};

/// A fact at the top of the summary and of the report.
pub struct Fact {
    pub label: &'static str,
    pub value: String,
    pub url: Option<String>,
}

/// In Markdown it has no title, so that the verdict is the first line.
pub fn summary(state: &PartialState, caps: Caps) -> Doc<'_> {
    let night = state.night.clone().unwrap_or_default();
    let mut doc = Doc {
        title: (caps == Caps::Screen).then_some("Run"),
        ..Doc::panel("", caps)
    };
    let (tone, verdict) = verdict(state, &night);
    doc.blocks.push(match caps {
        Caps::Screen => Block::Text(verdict, tone),
        _ => Block::Title(verdict),
    });
    doc.blocks
        .extend(troubles(state).into_iter().map(Block::Quote));
    doc.field("Goal", &state.goal);
    for Fact { label, value, url } in facts(state, &night) {
        doc.blocks.push(Block::Field {
            label,
            value,
            url,
            tone: Tone::Plain,
        });
    }

    let overview = Rc::new(Overview::of(state));
    let jobs = &overview.index.jobs;
    let troubled = in_trouble(state, &overview);
    let mut listed: HashSet<usize> = troubled.iter().copied().collect();
    let mut rest = |group, keep: fn(&Job<'_>) -> bool| {
        let mut positions = overview.positions_in(group);
        positions.retain(|at| keep(&jobs[*at]) && listed.insert(*at));
        positions
    };
    let is_sent = |job: &Job<'_>| job.task.code_state() == CodeState::PullRequest;
    let sections = [
        ("Needs a person", TROUBLE, troubled),
        ("Open pull requests", NEXT, rest(Group::Done, is_sent)),
        ("In flight", IN_FLIGHT, rest(Group::InFlight, |_| true)),
        ("Still to do", NEXT, rest(Group::Next, |_| true)),
        ("Done", DONE, rest(Group::Done, |_| true)),
        ("Other", ASIDE, rest(Group::Other, |_| true)),
    ];
    for (heading, mark, positions) in sections {
        let overview = overview.clone();
        doc.list(heading, mark, positions, move |at| {
            item(&overview.index.jobs[*at], &overview, state)
        });
    }
    doc
}

fn item<'a>(job: &Job<'a>, overview: &Overview<'a>, state: &PartialState) -> Item {
    let mut item = job::item(job, overview);
    if job.phase == Phase::Done {
        item.details = job::doubts(job, state);
    }
    if let Some(code) = job.task.code.as_deref() {
        match code.state {
            CodeState::Merged => item
                .facts
                .extend(code.commit.as_deref().map(crate::git::short)),
            CodeState::NothingToMerge => item.facts.push("had nothing to merge".to_owned()),
            CodeState::PullRequest => item.details.extend(code.location.clone()),
            _ => {}
        }
    }
    item.url = job::url(job, state);
    item
}

/// Where the overview has the jobs that need a person.
pub fn in_trouble(state: &PartialState, overview: &Overview<'_>) -> Vec<usize> {
    let verdict = state
        .night
        .iter()
        .flat_map(|it| it.verdict.iter().flatten());
    let offenders: HashSet<&String> = verdict.flat_map(|it| &it.jobs).map(|it| &it.id).collect();
    let mut done = overview.positions_in(Group::Done);
    done.retain(|at| {
        let task = overview.index.jobs[*at].task;
        task.was_auto_completed() || offenders.contains(&task.id)
    });
    [overview.positions_in(Group::Attention), done].concat()
}

pub fn verdict(state: &PartialState, night: &Night) -> (Tone, String) {
    let Counts { done, total, .. } = Counts::of(state);
    let progress = units::progress(done, total, "job");
    let Some(violations) = &night.verdict else {
        let time = units::local_time(state.time());
        let stage = if night.has_started {
            format!("going at {time}, with {progress}")
        } else {
            format!("starting at {time}")
        };
        return (Tone::Busy, format!("No verdict: the run was still {stage}"));
    };
    if !night.has_started {
        return (Tone::Bad, "Red: the run did not start".to_owned());
    }
    let mut parts = vec![progress];
    let mut counted = HashSet::new();
    for violation in violations {
        let jobs = violation.jobs.iter().filter(|job| counted.insert(&job.id));
        parts.extend(match (violation.condition, jobs.count()) {
            (Condition::Died, _) if violation.reason.is_some() => Some("the run died".to_owned()),
            (Condition::Unpushed, 0) => Some("the code is not pushed".to_owned()),
            (_, 0) => None,
            (condition, jobs) => Some(format!("{jobs} {}", condition.name())),
        });
    }
    parts.extend(
        night
            .archive_error
            .as_ref()
            .map(|_| "the work is not archived".to_owned()),
    );
    let tasks = state.tasks.iter().flatten();
    let sent = tasks
        .filter(|it| it.code_state() == CodeState::PullRequest)
        .count();
    parts.extend((sent > 0).then(|| count(sent, "open pull request")));
    match night.is_green() {
        true => (Tone::Good, format!("Green: {}", parts.join(", "))),
        false => (Tone::Bad, format!("Red: {}", parts.join(", "))),
    }
}

/// What is the matter with the run as a whole.
pub fn troubles(state: &PartialState) -> Vec<String> {
    let mut troubles = indexmap::IndexSet::new();
    troubles.extend(state.run.iter().flat_map(|run| &run.cause));
    if let Some(night) = state.night.as_ref().filter(|night| night.has_started) {
        troubles.extend(night.verdict.iter().flatten().flat_map(|it| &it.reason));
        troubles.extend(&night.archive_error);
    }
    troubles.into_iter().map(|it| sentence(it)).collect()
}

pub fn facts(state: &PartialState, night: &Night) -> Vec<Fact> {
    let run = state.run.clone().unwrap_or_default();
    let changes = night.changes.zip(run.git_branch.as_ref());
    let branch = changes.map(|(changes, branch)| {
        let (added, removed) = (changes.lines_added, changes.lines_removed);
        format!(
            "{branch}, +{added} −{removed} in {}",
            count(changes.files, "file")
        )
    });
    let page = run
        .git_branch
        .as_ref()
        .and_then(|it| night.page("tree", it));
    let has_run = state.own_tasks().next().is_some();
    let fact = |label, value: Option<String>, url| {
        let value = value.filter(|value| !value.is_empty())?;
        Some(Fact { label, value, url })
    };
    let facts = [
        fact("Run", has_run.then(|| snapshot::run_line(&run)), None),
        fact("Branch", branch, page),
        fact("Cost", Some(units::cost_of_runs(state)), None),
        fact(
            "Steps gone from the plan",
            Some(some_of(&night.dropped_steps, 20)),
            None,
        ),
    ];
    facts.into_iter().flatten().collect()
}
