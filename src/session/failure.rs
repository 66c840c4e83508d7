//! A hook may print no error and must exit 0. So what it could not do is written down, for other commands to show.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::support::atomic;
use crate::support::record::short_digest;
use crate::support::words::clip;

#[derive(Serialize, Deserialize)]
struct HookFailure {
    at: DateTime<Utc>,
    why: String,
}

const OF_SYNC: &str = ".local/sync-failure.json";

pub fn record(project: &Project, why: &str) {
    write(project, &path(project), why);
}

pub fn record_sync(project: &Project, why: &str) {
    write(project, OF_SYNC, why);
}

/// A later capture has all that the failed one would have had.
pub fn clear(project: &Project) {
    project.store.remove_private(&path(project));
}

pub fn clear_sync(project: &Project) {
    project.store.remove_private(OF_SYNC);
}

/// Says what the hooks of this checkout last failed to do, unless they have worked since.
pub fn last(project: &Project) -> impl Iterator<Item = String> {
    let read = |path: &str, what: &str, so: &str| {
        let HookFailure { at, why } = project.store.read_private(path)?;
        let at = at.format("%Y-%m-%d %H:%M UTC");
        Some(format!("{what} failed at {at}, so {so}: {why}"))
    };
    let of_hook = read(&path(project), "a hook", "edits may not have been captured");
    let of_sync = read(
        OF_SYNC,
        "the automatic sync",
        "the remote lacks the latest work",
    );
    of_hook.into_iter().chain(of_sync)
}

/// If this fails too there is nobody left to tell.
fn write(project: &Project, path: &str, why: &str) {
    let failure = HookFailure {
        at: Utc::now(),
        why: clip(&project.secrets.redacted(why), 500),
    };
    let _ = project
        .store
        .write_private(path, |file| atomic::replace(file, &failure));
}

fn path(project: &Project) -> String {
    let checkout = project.workspace.checkout().to_string_lossy();
    format!(".local/hook-failure-{}.json", short_digest(&checkout))
}
