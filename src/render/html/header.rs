//! The top of the report: the goal, and how things stand.

use chrono::Local;

use super::{Look, line};
use crate::render::doc::Tone;
use crate::render::night::{self, Fact};
use crate::render::{clean, snapshot, units};
use crate::run::snapshot::PartialState;
use crate::run::snapshot::summary::Counts;
use crate::support::words::count;
use crate::tasks::{CodeState, Job, Phase, RunState};

pub fn goal(state: &PartialState) -> String {
    if state.goal.trim().is_empty() {
        "Session report".to_owned()
    } else {
        line(&state.goal, 500)
    }
}

pub fn outcome(state: &PartialState, counts: Counts) -> (Look, String) {
    if let Some(night) = &state.night {
        let (tone, verdict) = night::verdict(state, night);
        let look = match tone {
            Tone::Good => Look::DONE,
            Tone::Bad => Look::TROUBLE,
            _ => Look::IN_FLIGHT,
        };
        return (look, verdict + ".");
    }
    let Some(tasks) = &state.tasks else {
        let done = count(counts.done, "task");
        let words = format!("This file lists {done} as done, of {}.", counts.total);
        return (Look::OTHER, words);
    };
    let mut progress = match counts.total {
        0 => "no task at all".to_owned(),
        _ => units::progress(counts, "job"),
    };
    let failed = tasks
        .iter()
        .filter(|it| it.phase() == Phase::Failed)
        .count();
    if failed > 0 {
        progress += &format!(", after {}", count(failed, "failed attempt"));
    }
    let run = state.run_state();
    let is_finished = counts.done > 0 && counts.done + counts.other == counts.total;
    let is_merging = tasks.iter().any(|it| it.code_state() == CodeState::Pending);
    let opening = match run {
        RunState::Died => "The run died with",
        RunState::Ended => "The run ended with",
        RunState::Running if state.cannot_go_on() => "The run cannot go on, with",
        RunState::Running if is_finished && !is_merging => "The run has finished, with",
        RunState::Running => "The run is still going, with",
        RunState::Unknown => "This session has",
    };
    let look = match run {
        RunState::Died => Look::TROUBLE,
        _ if is_finished => Look::DONE,
        _ if run == RunState::Ended || counts.attention > 0 => Look::TROUBLE,
        _ if counts.total == 0 => Look::OTHER,
        _ => Look::IN_FLIGHT,
    };
    (look, format!("{opening} {progress}."))
}

pub fn facts(state: &PartialState, jobs: &[Job<'_>]) -> Vec<Fact> {
    let time = state.time().with_timezone(&Local);
    let time = time.format("%-d %B %Y, %H:%M (UTC%:z)").to_string();
    let mut facts = vec![Fact::new("Snapshot", time)];
    let code = Fact::new("Code", snapshot::code_tally(jobs));
    if let Some(night) = &state.night {
        facts.push(code);
        facts.extend(night::facts(state, night));
    } else {
        let run = state
            .run
            .as_ref()
            .map(snapshot::run_line)
            .unwrap_or_default();
        let commit = units::commit(&state.git_sha, state.git_branch.as_deref());
        facts.extend([Fact::new("Run", run), code, Fact::new("Git", commit)]);
    }
    facts.retain(|fact| !fact.value.is_empty());
    for fact in &mut facts {
        fact.value = line(&fact.value, 300);
        fact.url = fact.url.as_deref().and_then(clean::url);
    }
    facts
}

pub fn tally(counts: Counts) -> Vec<(usize, Look)> {
    let groups = [
        (counts.done, Look::DONE),
        (counts.in_flight, Look::IN_FLIGHT),
        (counts.attention, Look::TROUBLE),
        (counts.next, Look::NEXT),
        (counts.other, Look::OTHER),
    ];
    groups.into_iter().filter(|(jobs, _)| *jobs > 0).collect()
}
