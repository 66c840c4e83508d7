//! Looks back over a project's snapshots, a row for each.

use chrono::{DateTime, Utc};

use super::index::Index;
use super::store::{self, StoredSnapshot};
use super::summary::SnapshotSummary;
use crate::error::Result;
use crate::project::Project;

/// The rows of the `last` readable snapshots that were taken at or after `since`, oldest first.
pub fn briefs(
    project: &Project,
    last: Option<usize>,
    since: Option<DateTime<Utc>>,
) -> Result<Vec<SnapshotSummary>> {
    let mut briefs: Vec<SnapshotSummary> = look_back(project, |newest_first| {
        let recent = newest_first.filter(|brief| since.is_none_or(|since| brief.time() >= since));
        recent.take(last.unwrap_or(usize::MAX)).collect()
    })?;
    briefs.reverse();
    Ok(briefs)
}

/// Where things stood at `time`: the last snapshot until then, or else the first one after.
pub fn find_at(project: &Project, time: DateTime<Utc>) -> Result<StoredSnapshot> {
    let mut oldest = None;
    let found = look_back(project, |newest_first| {
        newest_first
            .inspect(|brief| oldest = Some(brief.path.clone()))
            .find(|brief| brief.time() <= time)
    })?;
    let path = oldest.ok_or_else(|| store::too_few(&project.workspace.sessions(), 0))?;
    if found.is_none() {
        project
            .warnings
            .add("no snapshot is that old, so the comparison starts at the oldest");
    }
    Ok(StoredSnapshot::load(path)?.redacted(project))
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
