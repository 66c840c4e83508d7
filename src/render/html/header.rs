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
        return (
            Look::OTHER,
            format!(
                "This file lists {} as done, of {}.",
                count(counts.done, "task"),
                counts.total
            ),
        );
    };
    let progress = match counts.total {
        0 => "no task at all".to_owned(),
        total => units::progress(counts.done, total, "job"),
    };
    let failed = tasks
        .iter()
        .filter(|task| task.phase() == Phase::Failed)
        .count();
    let failures = if failed > 0 {
        format!(", after {}", count(failed, "failed attempt"))
    } else {
        String::new()
    };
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
    (look, format!("{opening} {progress}{failures}."))
}

pub fn facts(state: &PartialState, jobs: &[Job<'_>]) -> Vec<Fact> {
    let facts = [
        (
            "Snapshot",
            state
                .time()
                .with_timezone(&Local)
                .format("%-d %B %Y, %H:%M (UTC%:z)")
                .to_string(),
        ),
        (
            "Run",
            state
                .run
                .as_ref()
                .map(snapshot::run_line)
                .unwrap_or_default(),
        ),
        ("Code", snapshot::code_tally(jobs)),
        (
            "Git",
            units::commit(&state.git_sha, state.git_branch.as_deref()),
        ),
    ];
    let mut facts = Vec::from(facts.map(|(label, value)| Fact {
        label,
        value,
        url: None,
    }));
    if let Some(night) = &state.night {
        facts.retain(|fact| !["Run", "Git"].contains(&fact.label));
        facts.extend(night::facts(state, night));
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
