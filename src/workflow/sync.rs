//! Syncs this checkout: by hand with its files captured first, in the background for the hooks, or to take a task over.

use std::time::Duration;

use anyhow::Context;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::capturing;
use super::latest::{self, LatestFiles};
use super::turns::failure;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::sync::exchange::{self, SyncOptions, Synced};
use crate::{atomic, lock};

const AUTO: &str = ".local/auto-sync.json";
/// Within a turn the hooks push at most this often.
const PAUSE: TimeDelta = TimeDelta::minutes(1);
/// A push may take this long, and the next one waits for it.
const PATIENCE: Duration = Duration::from_secs(600);

/// It exists while this clone's hooks are to push.
#[derive(Serialize, Deserialize)]
struct AutoSync {
    remote: String,
    last_began_at: Option<DateTime<Utc>>,
}

/// `named` is the agent that the caller has named, if any.
pub fn by_hand(
    project: &Project,
    named: Option<String>,
    options: &SyncOptions<'_>,
) -> Result<(Synced, Option<Error>)> {
    let mut here = LatestFiles::default();
    if !options.pull_only {
        let not_sent = |error| format!("the latest edits are not sent: {error}");
        match latest::capture(project, named, options.dry_run) {
            Ok(latest) => here = latest,
            Err(error) => project.warnings.add(not_sent(error)),
        }
        if !options.dry_run
            && let Err(error) = latest::capture_other_worktrees(project)
        {
            project.warnings.add(not_sent(error));
        }
    }
    let automatic = automatic_remote(project);
    let options = SyncOptions {
        remote: options.remote.or(automatic.as_deref()),
        ..*options
    };
    let (mut synced, error) = exchange::sync(project, &options)?;
    synced.has_edits_of_no_task = here.has_edits_of_no_task;
    synced.left_out = here.left_out;
    if error.is_none() && !options.pull_only && !options.dry_run {
        failure::clear_sync(project);
    }
    Ok((synced, error))
}

/// With `None` the hooks push no more.
pub fn set_auto(project: &Project, remote: Option<String>) -> Result<()> {
    let Some(remote) = remote else {
        project.store.remove_private(AUTO);
        failure::clear_sync(project);
        return Ok(());
    };
    if project.secrets.redacted(&remote) != remote {
        let why =
            "the automatic sync stays off, since it would have to store the secret in that URL";
        return Err(Error::invalid(why).hint("name the remote as `git remote` does"));
    }
    let auto = AutoSync {
        remote,
        last_began_at: None,
    };
    (project.store).write_private(AUTO, |file| atomic::replace(file, &auto))
}

pub fn is_auto(project: &Project) -> bool {
    automatic_remote(project).is_some()
}

/// Where the hooks push to. The user chose that remote for this clone's work, so every other sync goes there too.
pub fn automatic_remote(project: &Project) -> Option<String> {
    Some(project.store.read_private::<AutoSync>(AUTO)?.remote)
}

/// The process that a hook leaves behind. Unless it is to push `at_once`, it waits until the last push is a minute old.
pub fn in_background(project: &Project, at_once: bool) {
    // The clone may have been deleted while this process waited.
    if let Err(error) = push_when_due(project, at_once)
        && is_auto(project)
    {
        failure::record_sync(project, &error.to_string());
    }
}

fn push_when_due(project: &Project, at_once: bool) -> Result<()> {
    let folder = capturing::checkout(project)?.git_folder();
    let acquire = |name: &str, patience| {
        lock::acquire(&folder.join(name), patience).context("cannot take the lock of the sync")
    };
    let read = || project.store.read_private::<AutoSync>(AUTO);
    let mut waiting = None;
    if !at_once {
        waiting = acquire("sdd-sync-waiting", Duration::ZERO)?;
        // A process that is waiting already will send this step too.
        if waiting.is_none() {
            return Ok(());
        }
        let last = read().and_then(|auto| auto.last_began_at);
        let rest = last.map(|last| (last + PAUSE - Utc::now()).min(PAUSE));
        std::thread::sleep(rest.and_then(|rest| rest.to_std().ok()).unwrap_or_default());
    }
    let _running = acquire("sdd-sync-running", PATIENCE)?.context("an earlier sync hangs")?;
    drop(waiting);
    let Some(mut auto) = read() else {
        return Ok(());
    };
    auto.last_began_at = Some(Utc::now());
    (project.store).write_private(AUTO, |file| atomic::replace(file, &auto))?;
    let options = SyncOptions {
        remote: Some(&auto.remote),
        in_background: true,
        ..SyncOptions::default()
    };
    let (_, error) = exchange::sync(&project.refreshed(), &options)?;
    error.map_or(Ok(()), Err)?;
    failure::clear_sync(project);
    Ok(())
}
