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

impl Fact {
    pub fn new(label: &'static str, value: String) -> Self {
        Self {
            label,
            value,
            url: None,
        }
    }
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
    let all = |group| overview.positions_in(group);
    let mut done = all(Group::Done);
    done.retain(|at| !overview.needs_a_person(&jobs[*at]));
    let is_sent = |at: &usize| jobs[*at].task.code_state() == CodeState::PullRequest;
    let (sent, done) = done.into_iter().partition(is_sent);
    let sections = [
        ("Needs a person", TROUBLE, overview.in_trouble()),
        ("Open pull requests", NEXT, sent),
        ("In flight", IN_FLIGHT, all(Group::InFlight)),
        ("Still to do", NEXT, all(Group::Next)),
        ("Done", DONE, done),
        ("Other", ASIDE, all(Group::Other)),
    ];
    for (heading, mark, positions) in sections {
        let overview = overview.clone();
        doc.list(heading, mark, positions, move |at| {
            item(&overview.index.jobs[*at], &overview)
        });
    }
    doc
}

fn item<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Item {
    let mut item = job::item(job, overview);
    if job.phase == Phase::Done {
        item.details = job::why(job, overview);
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
    item.url = job::url(job, overview.state);
    item
}

pub fn verdict(state: &PartialState, night: &Night) -> (Tone, String) {
    let progress = units::progress(Counts::of(state), "job");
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
    if night.archive_error.is_some() {
        parts.push("the work is not archived".to_owned());
    }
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
        troubles.extend(state.violations().flat_map(|it| &it.reason));
        troubles.extend(&night.archive_error);
    }
    troubles.into_iter().map(|it| sentence(it)).collect()
}

pub fn facts(state: &PartialState, night: &Night) -> Vec<Fact> {
    let mut facts = Vec::new();
    let run = state.run.clone().unwrap_or_default();
    if state.first_task_id().is_some() {
        facts.push(Fact::new("Run", snapshot::run_line(&run)));
    }
    if let Some((changes, branch)) = night.changes.zip(run.git_branch) {
        let (added, removed) = (changes.lines_added, changes.lines_removed);
        let files = count(changes.files, "file");
        facts.push(Fact {
            label: "Branch",
            value: format!("{branch}, +{added} −{removed} in {files}"),
            url: night.page("tree", &branch),
        });
    }
    facts.push(Fact::new("Cost", units::cost_of_runs(state)));
    let dropped = some_of(&night.dropped_steps, 20);
    facts.push(Fact::new("Steps gone from the plan", dropped));
    facts.retain(|fact| !fact.value.is_empty());
    facts
}
