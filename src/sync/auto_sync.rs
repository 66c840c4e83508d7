//! The push that the hooks leave behind. One process runs, at most one more waits, and any further one ends at once.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::Context;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::exchange::SyncOptions;
use super::remote::GitRemote;
use super::sharing;
use crate::notes::capturing;
use crate::project::Project;
use crate::session::failure;
use crate::support::error::{Error, Result};
use crate::support::words::span;
use crate::support::{atomic, lock};

/// This exists while the clone's hooks are to push.
const SETTING: &str = ".local/auto-sync.json";
/// These three are in the git folder that all worktrees share. The lock of the running push has the time of its start.
const WAITING: &str = "sdd-sync-waiting";
const RUNNING: &str = "sdd-sync-running";
const URGENT: &str = "sdd-sync-urgent";

/// Within a turn the hooks push at most this often.
const PAUSE: TimeDelta = TimeDelta::minutes(1);
const LONG_WAIT: TimeDelta = TimeDelta::seconds(15);
/// This is less than one call of git may take, so that the children of that are ended too.
const TIME_LIMIT: TimeDelta = TimeDelta::minutes(9);
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
const ENDING_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Setting {
    remote: String,
}

/// Where the hooks push to. The user chose that remote for this clone's work, so every other sync goes there too.
pub fn remote(project: &Project) -> Option<String> {
    Some(project.store.read_private::<Setting>(SETTING)?.remote)
}

/// Says what is wrong with the hooks of this checkout and their pushes, if anything is.
pub fn troubles_of_hooks(project: &Project) -> Option<String> {
    let troubles = Vec::from_iter(failure::last(project).chain(trouble(project)));
    (!troubles.is_empty()).then(|| troubles.join("; and "))
}

/// Says why the hooks' pushes are not getting through, where none of them has failed yet.
fn trouble(project: &Project) -> Option<String> {
    if remote(project).is_none() {
        let why = "the automatic sync is off, since its setting is damaged; `sdd sync REMOTE --auto on` mends that";
        return (!project.store.private_files(SETTING).is_empty()).then(|| why.to_owned());
    }
    let waited = since_last_began(project).filter(|waited| *waited > LONG_WAIT)?;
    let is_running = acquire(project, RUNNING, Duration::ZERO).is_ok_and(|lock| lock.is_none());
    is_running.then(|| {
        format!(
            "the automatic sync has been waiting for {}, so the remote lacks the latest work",
            span(waited)
        )
    })
}

pub fn turn_on(project: &Project, remote: String) -> Result<()> {
    if project.secrets.redacted(&remote) != remote {
        let why =
            "the automatic sync stays off, since it would have to store the secret in that URL";
        return Err(Error::invalid(why).hint("name the remote as `git remote` does"));
    }
    let setting = Setting { remote };
    project
        .store
        .write_private(SETTING, |file| atomic::replace(file, &setting))
}

/// Returns once no push is left.
pub fn turn_off(project: &Project) -> Result<()> {
    let was_on = remote(project).is_some();
    project.store.remove_private(SETTING);
    for name in [WAITING, RUNNING].into_iter().filter(|_| was_on) {
        acquire(project, name, ENDING_PATIENCE)?.context("a push in the background goes on")?;
    }
    failure::clear_sync(project);
    Ok(())
}

/// The process that a hook leaves behind. Unless it is to push `at_once`, it waits until the last push is a minute old.
pub fn run(project: &Project, at_once: bool) {
    let pushed = wait_for_turn(project, at_once).and_then(|turn| match turn {
        Some(_running) => push(project),
        None => Ok(()),
    });
    // The clone may have been deleted while this process waited.
    if let Err(error) = pushed
        && remote(project).is_some()
    {
        failure::record_sync(project, &error.to_string());
    }
}

/// Returns the lock of the running push, or `None` if this process is not needed.
fn wait_for_turn(project: &Project, at_once: bool) -> Result<Option<File>> {
    let folder = capturing::checkout(project)?.common_folder();
    let unwritable = "cannot write to the git folder";
    if at_once {
        fs::write(folder.join(URGENT), "").context(unwritable)?;
    }
    // A process that is waiting already will send this step too.
    let Some(waiting) = acquire(project, WAITING, Duration::ZERO)? else {
        return Ok(None);
    };
    while remote(project).is_some() {
        let is_recent = since_last_began(project).is_some_and(|time| time.abs() < PAUSE);
        let is_due = folder.join(URGENT).exists() || !is_recent;
        if is_due && let Some(running) = acquire(project, RUNNING, Duration::ZERO)? {
            // It may be absent. One that stays only makes the next push come sooner.
            let _ = fs::remove_file(folder.join(URGENT));
            drop(waiting);
            fs::write(folder.join(RUNNING), Utc::now().to_rfc3339()).context(unwritable)?;
            return Ok(Some(running));
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
    Ok(None)
}

fn push(project: &Project) -> Result<()> {
    let Some(remote) = remote(project) else {
        return Ok(());
    };
    let pusher = project.refreshed();
    let pushing = std::thread::Builder::new().spawn(move || {
        let remote = GitRemote::open(&capturing::checkout(&pusher)?, Some(&remote))?;
        let (_, error) = sharing::sync(&pusher, &remote.without_hooks(), SyncOptions::default())?;
        error.map_or(Ok(()), Err)
    });
    let pushing = pushing.context("cannot start a thread")?;
    let began_at = Utc::now();
    while !pushing.is_finished() {
        if self::remote(project).is_none() {
            end_with_children();
        } else if Utc::now() - began_at > TIME_LIMIT {
            let why = format!("the remote gave no answer in {}", span(TIME_LIMIT));
            failure::record_sync(project, &why);
            end_with_children();
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
    let outcome = pushing.join().map_err(|_| Error::other("it broke down"));
    outcome??;
    failure::clear_sync(project);
    Ok(())
}

/// A hook starts this process in a group of its own. Git takes its locks away when it gets this signal.
fn end_with_children() -> ! {
    #[cfg(unix)]
    {
        use rustix::process::{Signal, getpid, kill_process_group};
        // This fails only where no hook has started it, and then it leads no group.
        let _ = kill_process_group(getpid(), Signal::TERM);
    }
    std::process::exit(1)
}

fn since_last_began(project: &Project) -> Option<TimeDelta> {
    let time = fs::read_to_string(project.checkout()?.common_folder().join(RUNNING)).ok()?;
    Some(Utc::now() - time.parse::<DateTime<Utc>>().ok()?)
}

fn acquire(project: &Project, name: &str, patience: Duration) -> Result<Option<File>> {
    let path = capturing::checkout(project)?.common_folder().join(name);
    Ok(lock::acquire(&path, patience).context("cannot take the lock of the sync")?)
}
