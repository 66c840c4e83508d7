//! One job in a list.

use super::doc::Item;
use super::{clean, units};
use crate::git;
use crate::run::overview::{Link, LinkKind, Overview};
use crate::run::snapshot::PartialState;
use crate::run::snapshot::notes::SnapshotNote;
use crate::support::words::{count, some_of, without_colour};
use crate::tasks::{Code, CodeState, Job, Phase, Task};

const LINES_IN_A_LIST: usize = 3;
const MOST_WAITS: usize = 5;

pub fn item<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Item {
    let state = match job.phase {
        Phase::Done => unmerged(job.task.code_state()).map(str::to_owned),
        Phase::Open => (!overview.is_ready(job)).then(|| "waiting".to_owned()),
        _ => Some(job.state().to_owned()),
    };
    let holder = job
        .task
        .holder
        .as_deref()
        .filter(|_| job.task.can_be_held());
    let holder = holder.map(|agent| units::agent(agent, job.task.holder_alive));
    let facts = [
        Some(job.task.id.clone()),
        state,
        holder,
        units::attempt(job.attempt_number()),
        units::auto_completed(job.task.was_auto_completed()),
        job.task.is_carried.then(|| "earlier run".to_owned()),
    ];
    Item {
        text: units::title(&job.task.title),
        facts: facts.into_iter().flatten().collect(),
        details: if job.phase == Phase::Done {
            Vec::new()
        } else {
            details(job, overview)
        },
        ..Item::default()
    }
}

fn details<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Vec<String> {
    let own_reason = job
        .task
        .reason
        .as_deref()
        .filter(|_| !job.was_split())
        .map(without_colour);
    let earlier_failure = job
        .earlier_failure()
        .filter(|_| job.is_unfinished() && job.phase != Phase::Failed)
        .map(|attempt| {
            format!(
                "Last attempt failed: {}",
                without_colour(attempt.reason.as_deref().unwrap_or("no reason was given"))
            )
        });
    let unattended = job
        .is_unattended()
        .then(|| "No living agent is working on it.".to_owned());
    let waits: Vec<String> = overview.waits_of(job).iter().map(link).collect();
    let waits = (!waits.is_empty()).then(|| format!("Waits on: {}", some_of(&waits, MOST_WAITS)));
    let progress = overview
        .note_of(job)
        .filter(|_| job.phase == Phase::InFlight)
        .map(progress_line);
    let causes = [own_reason, unattended, earlier_failure]
        .into_iter()
        .flatten();
    causes
        .chain(last_ending(job))
        .chain(waits)
        .chain(progress)
        .collect()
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
pub fn doubts(job: &Job<'_>, state: &PartialState) -> Vec<String> {
    let task = job.task;
    let mut doubts = Vec::new();
    if task.was_auto_completed() {
        doubts.push(
            "Bernstein marked it done after its agent was gone, so its work may be only a draft."
                .to_owned(),
        );
        doubts.extend(ending(&task.extras.last_lines, None, LINES_IN_A_LIST));
    }
    let is_local = state.source.as_ref().is_some_and(|it| it.kind == "local");
    match task.code.as_deref().map(|it| (it.state, it)) {
        Some((CodeState::HeldForReview | CodeState::Pending, it)) => {
            doubts.push(format!("Its code is {}.", code(it)))
        }
        None | Some((CodeState::Unknown, _)) if !is_local && task.phase() == Phase::Done => {
            doubts.push("Nothing here shows what became of its code.".to_owned());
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

/// As [`ending`], for the job's last failure and in brief.
pub fn last_ending(job: &Job<'_>) -> Vec<String> {
    let brief = |failed: &Task| {
        ending(
            &failed.extras.last_lines,
            failed.left_edits,
            LINES_IN_A_LIST,
        )
    };
    job.last_failure().map(brief).unwrap_or_default()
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
    let first_line = carried
        .note
        .checkpoint
        .progress
        .trim()
        .lines()
        .next()
        .unwrap_or_default();
    format!(
        "{}{first_line}",
        if carried.inherited {
            "(inherited) "
        } else {
            ""
        }
    )
}
