//! Clears up what a killed hook, or a `git gc --prune=now` beside a hook, has done to this checkout's own refs.

use std::time::Duration;

use super::capture::Capture;
use super::files::Files;
use super::log;
use super::memory::Memory;
use crate::git::{Checkout, CommitId};
use crate::support::folder::remove_if_there;

/// Git holds the lock of a ref for an instant, so one that lasts this long has lost its process.
const STALE_AFTER: Duration = Duration::from_secs(1);
/// Only captures that were made while a garbage collection ran can be broken.
const MOST_CHECKED: usize = 50;

/// Only this checkout writes these `refs`, and only under its own lock.
pub fn remove_stale_locks<'a>(
    checkout: &Checkout,
    refs: impl Iterator<Item = &'a str>,
) -> anyhow::Result<()> {
    let common = checkout.common_folder();
    for reference in refs {
        let lock = common.join(format!("{reference}.lock"));
        if lock.exists() {
            std::thread::sleep(STALE_AFTER);
            remove_if_there(&lock)?;
        }
    }
    Ok(())
}

/// Drops the captures that have lost an object to a garbage collection, since git could never collect again.
pub fn after_collection(checkout: &Checkout, memory: &mut Memory) -> anyhow::Result<()> {
    let stamp = checkout.collection_stamp();
    let is_as_checked = stamp.is_some() && memory.collection_stamp == stamp;
    memory.collection_stamp = stamp;
    if is_as_checked || memory.last.is_none() {
        return Ok(());
    }
    memory.seen = None;
    let is_whole = |commit: &CommitId| checkout.are_whole(std::slice::from_ref(commit));
    let reference = log::reference(&memory.id);
    let latest = checkout.log_of(&reference, MOST_CHECKED);
    if latest.is_ok_and(|latest| checkout.are_whole(&latest).unwrap_or(false)) {
        return Ok(());
    }

    // A log cannot be read while its ref names a commit that is gone.
    if !checkout.has_commit(&reference)? {
        checkout.set_ref(&reference, &checkout.wrap(&checkout.tree_of(None)?, None)?)?;
    }
    let mut whole = Vec::new();
    let logged = checkout.log_of(&reference, usize::MAX)?;
    for (age, commit) in logged.into_iter().enumerate() {
        let is_capture = Capture::find(checkout, &commit)?.is_some_and(|it| it.made_at > 0);
        if is_capture && (age >= MOST_CHECKED || is_whole(&commit)?) {
            whole.insert(0, commit);
        }
    }
    checkout.write_log(&reference, &whole)?;
    let lost = memory.last.take_if(|it| !whole.contains(&it.commit));
    if lost.is_some()
        && let Some(latest) = Capture::if_any(checkout, whole.last())?
    {
        memory.last = Some(Files::of(checkout, &latest)?.as_last(&latest, None));
    }
    for track in &mut memory.tracks {
        if let Some(mark) = track.had.latest.get(&track.id)
            && !is_whole(&mark.commit)?
        {
            if let Some(broken) = track.current_ref.take() {
                checkout.remove_ref(&broken)?;
            }
            track.is_owed = true;
        }
    }
    Ok(())
}
