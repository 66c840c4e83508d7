//! One job in a list.

use super::doc::Item;
use super::units;
use crate::snapshot::notes::SnapshotNote;
use crate::snapshot::overview::{Link, LinkKind, Overview};
use crate::task::Job;
use crate::task::Phase;
use crate::words::{some_of, without_colour};

const MOST_WAITS: usize = 5;

pub fn item<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Item {
    let state = match job.phase {
        Phase::Done => None,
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
    [own_reason, unattended, earlier_failure, waits, progress]
        .into_iter()
        .flatten()
        .collect()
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
