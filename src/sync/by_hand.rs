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

/// The files in `allowed` pass the screen. If some checkout cannot be captured, all else is still exchanged, and the
/// error comes with the result.
pub fn by_hand(
    project: &Project,
    remote: &GitRemote,
    allowed: &[PathBuf],
    options: SyncOptions<'_>,
) -> Result<(Synced, Option<Error>)> {
    if let Some(absent) = capturing::allow(project, allowed, options.occasion)?.first() {
        let why = format!("there is no file or commit {} to allow", absent.display());
        return Err(Error::invalid(why));
    }
    let latest = match options.pull_only {
        true => LatestFiles::default(),
        false => {
            latest::check_claims(project);
            latest::capture_all(project, options.occasion)
        }
    };
    let options = SyncOptions {
        unkept: &latest.unkept,
        ..options
    };
    let (mut synced, error) = sharing::sync(project, remote, options)?;
    synced.has_edits_of_no_task = latest.has_edits_of_no_task && !synced.sessions;
    let lost = Vec::from_iter(synced.lost_tasks.iter().map(|it| &it.task_id));
    let unsent = latest.error(&lost);
    let error = error.or(unsent.map(|it| it.context("the latest edits are not sent")));
    if error.is_none() && !options.pull_only && options.occasion != Occasion::DryRun {
        failure::clear_sync(project);
    }
    Ok((synced, error))
}
