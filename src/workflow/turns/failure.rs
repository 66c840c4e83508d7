//! A hook may print no error and must exit 0. So what it could not do is written down, for other commands to show.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::atomic;
use crate::project::Project;
use crate::record::short_digest;
use crate::words::clip;

#[derive(Serialize, Deserialize)]
struct HookFailure {
    at: DateTime<Utc>,
    why: String,
}

/// If this fails too there is nobody left to tell.
pub fn record(project: &Project, why: &str) {
    let failure = HookFailure {
        at: Utc::now(),
        why: clip(&project.secrets.redacted(why), 500),
    };
    let _ = (project.store).write_private(&path(project), |file| atomic::replace(file, &failure));
}

/// A later capture has all that the failed one would have had.
pub fn clear(project: &Project) {
    project.store.remove_private(&path(project));
}

/// Says what the hooks of this checkout last failed to do, unless they have worked since.
pub fn last(project: &Project) -> Option<String> {
    let HookFailure { at, why } = project.store.read_private(&path(project))?;
    let at = at.format("%Y-%m-%d %H:%M UTC");
    Some(format!(
        "a hook failed at {at}, so edits may not have been captured: {why}"
    ))
}

fn path(project: &Project) -> String {
    let checkout = project.workspace.checkout().to_string_lossy();
    format!(".local/hook-failure-{}.json", short_digest(&checkout))
}
