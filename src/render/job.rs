//! One job in a list.

use super::doc::Item;
use super::{clean, units};
use crate::git;
use crate::run::overview::{Link, LinkKind, Overview};
use crate::run::snapshot::PartialState;
use crate::run::snapshot::notes::SnapshotNote;
use crate::support::words::{count, some_of, without_colour};
use crate::tasks::{Code, CodeState, Job, Phase};

const LINES_IN_A_LIST: usize = 3;
const MOST_WAITS: usize = 5;

pub fn item<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Item {
    let state = match job.phase {
        Phase::Done => unmerged(job.task.code_state()).map(str::to_owned),
        Phase::Open => (!overview.is_ready(job)).then(|| "waiting".to_owned()),
        _ => Some(job.state().to_owned()),
    };
    let task = job.task;
    let holder = task.holder.as_deref().filter(|_| task.can_be_held());
    Item::of(units::title(&task.title))
        .fact(&task.id)
        .facts(state)
        .facts(holder.map(|agent| units::agent(agent, task.holder_alive)))
        .facts(units::attempt(job.attempt_number()))
        .facts(units::auto_completed(task.was_auto_completed()))
        .facts(task.is_carried.then(|| "earlier run".to_owned()))
        .details(details(job, overview))
}

/// A job that is done has none.
fn details<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Vec<String> {
    let mut details = Vec::new();
    if job.phase == Phase::Done {
        return details;
    }
    if !job.was_split() {
        details.extend(job.task.reason.as_deref().map(without_colour));
    }
    if job.is_unattended() {
        details.push("No living agent is working on it.".to_owned());
    }
    if let Some(failed) = job.earlier_failure()
        && job.is_unfinished()
        && job.phase != Phase::Failed
    {
        let reason = failed.reason.as_deref().unwrap_or("no reason was given");
        details.push(format!("Last attempt failed: {}", without_colour(reason)));
    }
    if let Some(failed) = job.last_failure() {
        let lines = &failed.extras.last_lines;
        details.extend(ending(lines, failed.left_edits, LINES_IN_A_LIST));
    }
    let waits: Vec<String> = overview.waits_of(job).iter().map(link).collect();
    if !waits.is_empty() {
        details.push(format!("Waits on: {}", some_of(&waits, MOST_WAITS)));
    }
    if job.phase == Phase::InFlight {
        details.extend(overview.note_of(job).map(progress_line));
    }
    details
}

/// Why a job needs a person, or has not been done.
pub fn why<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Vec<String> {
    match job.phase {
        Phase::Done => doubts(job, overview.state),
        _ => details(job, overview),
    }
}

/// As [`why`], where something must be said.
pub fn why_or_state<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Vec<String> {
    let why = Some(why(job, overview)).filter(|why| !why.is_empty());
    why.unwrap_or_else(|| vec![format!("It is {}.", job.state().replace('_', " "))])
}

/// Why a job that is done may not be what it seems.
fn doubts(job: &Job<'_>, state: &PartialState) -> Vec<String> {
    let task = job.task;
    let mut doubts = Vec::new();
    if task.was_auto_completed() {
        doubts.push(
            "Bernstein marked it done after its agent was gone, so its work may be only a draft."
                .to_owned(),
        );
        doubts.extend(ending(&task.extras.last_lines, None, LINES_IN_A_LIST));
    }
    let is_local = state.is_from("local");
    match task.code.as_deref().map(|it| (it.state, it)) {
        Some((CodeState::HeldForReview | CodeState::Pending, it)) => {
            doubts.push(format!("Its code is {}.", code(it)))
        }
        None | Some((CodeState::Unknown, _)) if !is_local && task.phase() == Phase::Done => {
            doubts.push("Nothing here shows what became of its code.".to_owned());
            doubts.extend(task.reason.as_deref().map(without_colour));
        }
        _ => {}
    }
    doubts
}

/// The page of its pull request or of its merge.
pub fn url(job: &Job<'_>, state: &PartialState) -> Option<String> {
    let code = job.task.code.as_deref()?;
    let url = match code.state {
        CodeState::PullRequest => code.location.clone(),
        CodeState::Merged => state
            .night
            .as_ref()?
            .page("commit", code.commit.as_deref()?),
        _ => None,
    };
    clean::url(&url?)
}

/// The words for code that is on its way to the run's branch.
pub fn unmerged(code: CodeState) -> Option<&'static str> {
    (code.is_unmerged() && code != CodeState::Lost).then(|| code.words())
}

/// What became of a job's code, in a sentence.
pub fn code(code: &Code) -> String {
    let mut text = code.state.words().to_owned();
    let commit = code.commit.as_deref().map(git::short);
    match (&code.location, commit) {
        (Some(location), _) => text += &format!(", at {location}"),
        (None, Some(commit)) if code.state == CodeState::Merged => text += &format!(" as {commit}"),
        _ => {}
    }
    if let Some(files) = code.file_count.filter(|files| *files > 0) {
        text += &format!(", {}", count(files, "file"));
    }
    text.extend(code.model.as_ref().map(|model| format!(", by {model}")));
    text
}

/// How the agent of an attempt ended, with at most `most` of its last lines.
pub fn ending(lines: &[String], left_edits: Option<bool>, most: usize) -> Vec<String> {
    let edits = left_edits.map(|left| match left {
        true => "Its agent left edits.".to_owned(),
        false => "Its agent left no edits.".to_owned(),
    });
    let lines = lines[lines.len().saturating_sub(most)..].iter();
    let lines = lines.map(|line| format!("It printed: {line}"));
    lines.chain(edits).collect()
}

/// What is waited on, by title.
pub fn link(link: &Link<'_>) -> String {
    let Some(title) = link.title.map(units::title) else {
        return format!("the unknown task {}", link.task_id.unwrap_or_default());
    };
    match link.kind {
        LinkKind::Dependency | LinkKind::Part => title,
        LinkKind::Files => format!("{title} (same files)"),
        LinkKind::Repository => format!("finished work in the repository {title}"),
    }
}

fn progress_line(carried: &SnapshotNote) -> String {
    let progress = carried.note.checkpoint.progress.trim();
    let first_line = progress.lines().next().unwrap_or_default();
    match carried.inherited {
        true => format!("(inherited) {first_line}"),
        false => first_line.to_owned(),
    }
}
