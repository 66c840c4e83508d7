//! Looks back over the snapshots of a project or of a folder, with a row for each or for each run.

use std::path::Path;

use chrono::{DateTime, Utc};

use super::runs::{self, RunSummary};
use super::snapshot::index::Index;
use super::snapshot::store::{self, StoredSnapshot};
use super::snapshot::summary::SnapshotSummary;
use super::snapshot::{PartialState, artifacts, time_of};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};

/// The rows of the `last` readable snapshots that were taken at or after `since`, oldest first. They are those under
/// `folder`, or else the project's own.
pub fn briefs(
    project: &Project,
    folder: Option<&Path>,
    last: Option<usize>,
    since: Option<DateTime<Utc>>,
) -> Result<Vec<SnapshotSummary>> {
    let Some(folder) = folder else {
        return look_back(project, |newest_first| {
            select(newest_first, SnapshotSummary::time, last, since)
        });
    };
    let files = artifacts::snapshot_files(folder, &project.warnings)?;
    let snapshots = store::newest_first(project, files);
    let briefs = snapshots.map(|snapshot| SnapshotSummary::of(&snapshot, &project.secrets));
    Ok(select(briefs, SnapshotSummary::time, last, since))
}

/// The runs of the snapshots under `folder`, or else of the project's own.
pub fn runs(
    project: &Project,
    folder: Option<&Path>,
    last: Option<usize>,
    since: Option<DateTime<Utc>>,
) -> Result<Vec<RunSummary>> {
    let files = match folder {
        Some(folder) => artifacts::snapshot_files(folder, &project.warnings)?,
        None => store::files(project)?,
    };
    let newest_first = runs::newest_first(project, files).into_iter();
    Ok(select(newest_first, |run| run.last.time(), last, since))
}

/// The two sides of a diff. `since` takes the place of `old`, and `new` is the latest unless it is given.
pub fn to_compare(
    project: &Project,
    old: &str,
    new: Option<&str>,
    since: Option<DateTime<Utc>>,
) -> Result<[StoredSnapshot; 2]> {
    // One artifact is compared with the project's latest snapshot, unless it ends in a copy of that.
    if let Some(folder) = store::folder_named(project, old).filter(|_| new.is_none()) {
        let time_of = |reference| store::find(project, reference).map(|it| it.state.timestamp);
        if store::files_in(&folder)?.is_empty()
            || store::files_in(&project.workspace.sessions())?.is_empty()
            || time_of(old)? == time_of("latest")?
        {
            return last_two_under(project, &folder);
        }
    }
    let old = match since {
        Some(time) => find_at(project, time)?,
        None => store::find(project, old)?,
    };
    let new = store::find(project, new.unwrap_or("latest"))?;
    if since.is_some_and(|time| new.state.time() <= time) {
        return Err(Error::other("no snapshot has been taken since then")
            .advise(Advice::run("take one with {}", "sdd checkpoint")));
    }
    Ok([old, new])
}

/// The last snapshots of the last two runs under `folder`. Of a single run they are the first and the last.
fn last_two_under(project: &Project, folder: &Path) -> Result<[StoredSnapshot; 2]> {
    let [old, new] = match &runs(project, Some(folder), Some(2), None)?[..] {
        [old, new] => [old.last.path.clone(), new.last.path.clone()],
        [only] if only.snapshot_count > 1 => [only.first_path.clone(), only.last.path.clone()],
        fewer => return Err(store::too_few(folder, fewer.len())),
    };
    let old = StoredSnapshot::load(old)?.redacted(project);
    let new = StoredSnapshot::load(new)?.redacted(project);
    Ok([old, new])
}

/// Returns the rows oldest first.
fn select<T>(
    newest_first: impl Iterator<Item = T>,
    time_of: impl Fn(&T) -> DateTime<Utc>,
    last: Option<usize>,
    since: Option<DateTime<Utc>>,
) -> Vec<T> {
    let recent = newest_first.filter(|row| since.is_none_or(|since| time_of(row) >= since));
    let mut rows: Vec<T> = recent.take(last.unwrap_or(usize::MAX)).collect();
    rows.reverse();
    rows
}

/// Where things stood at `time`: the last snapshot until then, or else what the times in the first one after tell.
fn find_at(project: &Project, time: DateTime<Utc>) -> Result<StoredSnapshot> {
    let mut oldest = None;
    let found = look_back(project, |newest_first| {
        newest_first
            .inspect(|brief| oldest = Some(brief.path.clone()))
            .find(|brief| brief.time() <= time)
    })?;
    let path = oldest.ok_or_else(|| store::too_few(&project.workspace.sessions(), 0))?;
    let mut snapshot = StoredSnapshot::load(path)?.redacted(project);
    if found.is_none() {
        let warning = "no snapshot is that old, so the comparison goes by the times of the tasks in the oldest";
        project.warnings.add(warning);
        snapshot.state = as_at(snapshot.state, time);
    }
    Ok(snapshot)
}

/// Takes back each claim and each end that came after `time`.
fn as_at(mut state: PartialState, time: DateTime<Utc>) -> PartialState {
    let Some(mut tasks) = state.tasks.take() else {
        return state;
    };
    let is_later = |at: Option<f64>| at.is_some_and(|at| time_of(at) > time);
    for task in &mut tasks {
        let status = match (is_later(task.claimed_at), is_later(task.completed_at)) {
            (false, false) => continue,
            (false, true) if task.claimed_at.is_some() => "claimed",
            _ => "open",
        };
        (task.status, task.reserved) = (status.to_owned().into(), false);
    }
    // Nothing tells what had been spent by then. The commits are told from this snapshot on.
    let heading = PartialState {
        goal: state.goal,
        git_sha: state.git_sha,
        git_branch: state.git_branch,
        ..PartialState::default()
    };
    heading.with_tasks(tasks, time)
}

/// A snapshot that the index lacks is read only when `look` reaches it.
fn look_back<T>(
    project: &Project,
    look: impl FnOnce(&mut dyn Iterator<Item = SnapshotSummary>) -> T,
) -> Result<T> {
    let files = store::files(project)?;
    let mut index = Index::open(project);
    let seen = look(&mut files.iter().rev().filter_map(|path| index.brief(path)));
    index.save(&files);
    Ok(seen)
}
