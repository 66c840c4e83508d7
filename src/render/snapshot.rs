//! The panel of one snapshot.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use chrono::{TimeDelta, Utc};

use super::doc::{ASIDE, Block, Caps, DONE, Doc, IN_FLIGHT, Item, NEXT, TROUBLE, Tone};
use super::{job, units};
use crate::run::gate::Violation;
use crate::run::overview::{OpenQuestion, Overview};
use crate::run::snapshot::checkpoint::Outcome;
use crate::run::snapshot::summary::{Counts, is_stale};
use crate::run::snapshot::{PartialState, time_of};
use crate::store::workspace::Workspace;
use crate::support::error::Error;
use crate::support::words::{count, sentence};
use crate::tasks::{CodeState, Group, Job, Phase, Run, RunState};

const MAX_NEXT_STEPS: usize = 5;

/// A snapshot that was just saved, or the one before if that still stands.
pub fn checkpoint<'a>(outcome: &'a Outcome, workspace: &Workspace, caps: Caps) -> Doc<'a> {
    let state = &outcome.snapshot.state;
    let name = |path| workspace.shorten(path).display().to_string();
    let mut doc = headed("Checkpoint", state, caps);
    if outcome.skipped == Some(true) {
        let time = units::local_time(state.time());
        doc.field("Saved", format!("nothing: unchanged since {time}"));
        doc.field("File", name(&outcome.snapshot.path));
    } else {
        doc.field("Saved", name(&outcome.snapshot.path));
        for (label, path) in [("Copy", &outcome.output), ("Work", &outcome.archive)] {
            doc.field(label, path.as_deref().map(name).unwrap_or_default());
        }
    }
    add_body(&mut doc, state);
    add_verdict(&mut doc, outcome.violations.as_deref().unwrap_or_default());
    doc
}

pub fn shown<'a>(state: &'a PartialState, path: &Path, age: TimeDelta, caps: Caps) -> Doc<'a> {
    let mut doc = headed("Checkpoint", state, caps);
    doc.field("File", path.display().to_string());
    let (mark, tone) = if is_stale(age) {
        (" (stale)", Tone::Busy)
    } else {
        ("", Tone::Plain)
    };
    let (time, age) = (units::local_time(state.time()), units::age(age));
    doc.toned_field("Taken", format!("{time}, {age}{mark}"), tone);
    add_body(&mut doc, state);
    doc
}

/// The session now, which is not saved.
pub fn status(state: &PartialState, caps: Caps) -> Doc<'_> {
    let mut doc = headed("Status", state, caps);
    add_body(&mut doc, state);
    doc
}

/// The session as `watch` last saw it.
pub fn watched(state: &PartialState, is_cut_off: bool) -> Doc<'_> {
    let mut doc = headed("Watching", state, Caps::Screen);
    if is_cut_off {
        let time = units::local_time(state.time());
        doc.toned_field("Seen", format!("{time}; no answer since"), Tone::Bad);
    }
    add_body(&mut doc, state);
    doc
}

/// For a job summary, which nobody would look past for the log.
pub fn failure(error: &Error) -> Doc<'static> {
    let mut doc = Doc::panel("Checkpoint failed", Caps::None);
    doc.text(sentence(&error.to_string()), Tone::Bad);
    for hint in error.hints() {
        doc.text(format!("Hint: {hint}"), Tone::Plain);
    }
    doc
}

/// A panel that starts with the run, since that decides what all the rest means.
fn headed<'a>(title: &'static str, state: &PartialState, caps: Caps) -> Doc<'a> {
    let mut doc = Doc::panel(title, caps);
    let Some(run) = &state.run else { return doc };
    let tone = match (run.state, run.outcome.as_deref()) {
        (RunState::Died, _) | (_, Some("failed")) => Tone::Bad,
        _ if run.cannot_go_on => Tone::Bad,
        (RunState::Running, _) => Tone::Busy,
        _ => Tone::Plain,
    };
    doc.toned_field("Run", run_line(run), tone);
    doc.toned_field("Cause", run.cause.clone().unwrap_or_default(), Tone::Bad);
    if let Some(time) = run.last_activity.map(time_of) {
        let tone = if run.state != RunState::Ended && is_stale(state.time() - time) {
            Tone::Busy
        } else {
            Tone::Plain
        };
        let (time, age) = (units::local_time(time), units::age(Utc::now() - time));
        doc.toned_field("Moved", format!("{time}, {age}"), tone);
    }
    doc
}

/// Empty if nothing is known.
pub fn run_line(run: &Run) -> String {
    let state = match (run.state, run.outcome.as_deref()) {
        (RunState::Unknown, _) if run.id.is_none() => return String::new(),
        (RunState::Unknown, _) => "state unknown".to_owned(),
        (RunState::Ended, Some("stopped")) => "stopped".to_owned(),
        (RunState::Ended, Some(outcome)) if outcome != "completed" => format!("ended as {outcome}"),
        _ if run.cannot_go_on => "running, but it cannot go on".to_owned(),
        (state, _) => state.name().to_owned(),
    };
    run.id
        .as_ref()
        .map_or(state.clone(), |id| format!("{id}, {state}"))
}

fn add_verdict<'a>(doc: &mut Doc<'a>, violations: &'a [Violation]) {
    for violation in violations {
        let heading = format!("Gate failed: {}", violation.condition.name());
        if violation.jobs.is_empty() {
            doc.heading(&heading, Tone::Bad);
        }
        doc.list(&heading, TROUBLE, &violation.jobs, |job| {
            Item::of(units::title(&job.title)).fact(&job.id)
        });
        if let Some(reason) = &violation.reason {
            doc.quote(sentence(reason));
        }
    }
}

fn add_body<'a>(doc: &mut Doc<'a>, state: &'a PartialState) {
    doc.field("Goal", &state.goal);
    doc.field(
        "Git",
        units::commit(&state.git_sha, state.git_branch.as_deref()),
    );
    if let Some(source) = &state.source {
        match &*source.kind {
            "server" => doc.field("From", &source.location),
            kind => doc.field("From", format!("{} ({kind})", source.location)),
        }
        if !source.torn_lines.is_empty() {
            let lines = count(source.torn_lines.len(), "journal line");
            doc.toned_field("Torn", format!("{lines} skipped"), Tone::Bad);
        }
    }
    if state.earlier_runs.is_some() {
        doc.field("Cost", units::cost_of_runs(state));
    } else if state.cost_spent > 0.0 {
        doc.field("Cost", units::cost(state.cost_spent, state.cost_partial));
    }
    match state.tasks.as_deref() {
        Some([]) => doc.text("There are no tasks yet.", Tone::Quiet),
        Some(_) => add_jobs(doc, Rc::new(Overview::of(state))),
        None => add_ids(doc, state),
    }
}

fn add_jobs<'a>(doc: &mut Doc<'a>, overview: Rc<Overview<'a>>) {
    let jobs = &overview.index.jobs;
    doc.toned_field("Failed", failed_attempts(jobs), Tone::Bad);
    let is_lost = |job: &Job<'_>| job.phase == Phase::Lost;
    let tone = if jobs.iter().any(is_lost) {
        Tone::Bad
    } else {
        Tone::Plain
    };
    doc.toned_field("Code", code_tally(jobs), tone);
    doc.blocks
        .push(Block::Progress(Counts::of_jobs(jobs), "job"));

    let section = |doc: &mut Doc<'a>, heading, mark, group| {
        let positions = overview.positions_in(group);
        let overview = overview.clone();
        let shown = if group == Group::Next {
            next_steps_shown(doc)
        } else {
            doc.caps.shown(positions.len())
        };
        doc.list_first(shown, heading, mark, positions, move |at| {
            job::item(&overview.index.jobs[*at], &overview)
        });
    };
    section(doc, "Done", DONE, Group::Done);
    section(doc, "In flight", IN_FLIGHT, Group::InFlight);
    section(doc, "Needs attention", TROUBLE, Group::Attention);
    doc.list(
        "Open questions",
        ("?", Tone::Busy),
        overview.open_questions(),
        question,
    );
    section(doc, "Next steps", NEXT, Group::Next);
    if doc.caps != Caps::Screen {
        return section(doc, "Other", ASIDE, Group::Other);
    }
    let mut tally = BTreeMap::<&str, usize>::new();
    for job in jobs.iter().filter(|job| job.group() == Group::Other) {
        *tally.entry(job.state()).or_default() += 1;
    }
    if !tally.is_empty() {
        let tally: Vec<String> = tally
            .iter()
            .map(|(state, jobs)| format!("{jobs} {state}"))
            .collect();
        doc.text(format!("Also {}.", tally.join(" and ")), Tone::Quiet);
    }
}

/// What became of the done jobs' code, counted here since those jobs may fall behind a cap. Empty if nothing is known.
pub fn code_tally(jobs: &[Job<'_>]) -> String {
    let mut states = BTreeMap::<CodeState, usize>::new();
    let mut auto_completed = 0;
    for job in jobs.iter().filter(|job| job.task.phase() == Phase::Done) {
        *states.entry(job.task.code_state()).or_default() += 1;
        auto_completed += usize::from(job.task.was_auto_completed());
    }
    let mut parts = Vec::new();
    if states.keys().any(|state| *state != CodeState::Unknown) {
        let states = states.iter().map(|(it, n)| format!("{n} {}", it.words()));
        parts.push(Vec::from_iter(states).join(", "));
    }
    if auto_completed > 0 {
        parts.push(format!("{auto_completed} auto-completed"));
    }
    parts.join("; ")
}

/// Failures that a retry hides, counted here since their jobs may fall behind a cap. Empty if there are none.
fn failed_attempts(jobs: &[Job<'_>]) -> String {
    let (mut attempts, mut retrying) = (0, 0);
    for job in jobs {
        let failures = job.others.iter().filter(|it| it.phase() == Phase::Failed);
        let failures = failures.count();
        if failures > 0 && job.is_unfinished() && job.phase != Phase::Failed {
            attempts += failures;
            retrying += 1;
        }
    }
    if retrying == 0 {
        return String::new();
    }
    let (attempts, retrying) = (count(attempts, "attempt"), count(retrying, "job"));
    format!("{attempts} at {retrying} now on a retry")
}

fn question(OpenQuestion { text, asked_in }: &OpenQuestion<'_>) -> Item {
    let author = &asked_in.note.author;
    let title = units::title(&asked_in.note.task_title);
    Item::of(*text).detail(format!("{author} on {}: {title}", asked_in.task_id))
}

fn add_ids<'a>(doc: &mut Doc<'a>, state: &'a PartialState) {
    doc.blocks
        .push(Block::Progress(Counts::of(state), "listed task"));
    let item = |text: &String| Item::of(units::title(text));
    doc.list("Done", DONE, &state.completed_task_ids, item);
    doc.list("In flight", IN_FLIGHT, &state.in_flight_task_ids, item);
    let shown = next_steps_shown(doc);
    doc.list_first(shown, "Next steps", NEXT, &state.next_steps, item);
    doc.text(
        "This file is in Bernstein's format, which has only ids and may leave tasks out.",
        Tone::Quiet,
    );
}

fn next_steps_shown(doc: &Doc<'_>) -> usize {
    if doc.caps == Caps::None {
        usize::MAX
    } else {
        MAX_NEXT_STEPS
    }
}
