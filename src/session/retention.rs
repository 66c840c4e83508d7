//! Removes the captures that no job needs any more.

use std::collections::HashSet;

use chrono::{TimeDelta, Utc};
use serde::Serialize;

use crate::notes::caller::store::SessionStore;
use crate::project::Project;
use crate::support::error::Result;
use crate::tasks::Detail;
use crate::work::kept::{self, RefName};
use crate::work::{Capture, Cause, log};

#[derive(Default, Serialize)]
pub struct PrunedWork {
    /// The refs of the captures that were removed.
    pub removed: Vec<String>,
    pub kept: usize,
    /// The ids of the automatic captures that had no ref, and were removed too.
    pub expired: Vec<String>,
}

/// Removes the captures of finished jobs and the automatic ones that are superseded, except those made `within` this
/// time. A task that is on no record counts as unfinished.
pub fn prune_work(project: &Project, within: TimeDelta, dry_run: bool) -> Result<PrunedWork> {
    let Some(checkout) = project.checkout() else {
        return Ok(PrunedWork::default());
    };
    let keys = project.keys_of_ended_jobs(project.tracker()?.session(Detail::Full)?.tasks);
    let oldest_kept = Utc::now().timestamp() - within.num_seconds();
    let mut refs = kept::refs(&checkout, None)?;
    refs.sort_by_cached_key(|kept| {
        let name = RefName(&kept.name);
        (name.key().to_owned(), name.id().to_owned())
    });
    let noted = noted_captures(project)?;

    let mut pruned = PrunedWork::default();
    let mut due = Vec::new();
    let mut rows_seen = HashSet::new();
    // The latest of each row comes first.
    for kept in refs.iter().rev() {
        let Some(capture) = Capture::find(&checkout, &kept.commit)? else {
            continue;
        };
        let key = RefName(&kept.name).key();
        let is_superseded = !rows_seen.insert((key, capture.row().to_owned()));
        let is_automatic = capture.facts.cause.is_automatic()
            || (capture.facts.cause == Cause::Unknown && !noted.contains(&*kept.commit));
        let has_expired = is_superseded && is_automatic;
        let is_needed = !keys.contains(key) && !has_expired;
        if is_needed || capture.made_at >= oldest_kept {
            pruned.kept += 1;
        } else {
            pruned.removed.insert(0, kept.name.clone());
            due.push(kept.clone());
        }
    }
    if !dry_run && !due.is_empty() {
        let mut copies = checkout.refs(&[kept::COPIES])?;
        let is_due = |key: &str| due.iter().any(|it| RefName(&it.name).key() == key);
        copies
            .retain(|it| keys.contains(RefName(&it.name).key()) && is_due(RefName(&it.name).key()));
        due.extend(copies);
        checkout.remove_refs(&due)?;
    }
    if !dry_run {
        if let Some(sessions) = SessionStore::of(project) {
            sessions.expire(within)?;
        }
        project
            .recorder(&checkout, "sdd")?
            .forget_steps(oldest_kept)?;
    }
    let with_ref: HashSet<_> = refs.iter().map(|kept| &kept.commit).collect();
    let expired = log::expire_older_than(&checkout, oldest_kept, dry_run)?;
    let expired = expired.iter().filter(|commit| !with_ref.contains(commit));
    pruned.expired = expired.map(ToString::to_string).collect();
    Ok(pruned)
}

fn noted_captures(project: &Project) -> Result<HashSet<String>> {
    let mut commits = HashSet::new();
    for notes in project.notes().tasks()? {
        let captures = notes.revisions()?.filter_map(|note| note.work);
        commits.extend(captures.map(|capture| capture.commit));
    }
    Ok(commits)
}
