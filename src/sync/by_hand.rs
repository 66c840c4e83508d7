//! Syncs this checkout by hand, with its files captured first.

use std::path::PathBuf;

use super::exchange::{SyncOptions, Synced};
use super::remote::GitRemote;
use super::sharing;
use crate::notes::capturing;
use crate::notes::latest::{self, LatestFiles};
use crate::project::Project;
use crate::session::failure;
use crate::support::error::{Error, Result};
use crate::work::Occasion;

/// `named` is the agent that the caller has named, if any. The files in `allowed` pass the screen. If some
/// checkout cannot be captured, all else is still exchanged, and the error comes with the result.
pub fn by_hand(
    project: &Project,
    remote: &GitRemote,
    named: Option<String>,
    allowed: &[PathBuf],
    options: SyncOptions<'_>,
) -> Result<(Synced, Option<Error>)> {
    if let Some(absent) = capturing::allow(project, allowed, options.occasion)?.first() {
        let why = format!("there is no file or commit {} to allow", absent.display());
        return Err(Error::invalid(why));
    }
    let dry_run = options.occasion == Occasion::DryRun;
    let mut here = LatestFiles::default();
    let mut uncaptured = None;
    if !options.pull_only {
        let own = latest::capture(project, named, dry_run).map(|latest| here = latest);
        let others = latest::capture_other_worktrees(project, dry_run);
        uncaptured = own
            .and(others.map(|unkept| here.unkept.extend(unkept)))
            .err();
    }
    let options = SyncOptions {
        unkept: &here.unkept,
        ..options
    };
    let (mut synced, error) = sharing::sync(project, remote, options)?;
    let error = error.or(uncaptured.map(|it| it.context("the latest edits are not sent")));
    synced.has_edits_of_no_task = here.has_edits_of_no_task && !synced.sessions;
    if error.is_none() && !options.pull_only && !dry_run {
        failure::clear_sync(project);
    }
    Ok((synced, error))
}
