//! Each checkout's list of its captures. It is the reflog of one ref, as git's stash is, and so outlives a worktree.

use chrono::Utc;

use super::capture::Capture;
use crate::git::{Checkout, CommitId, Ref};
use crate::support::input::MIB;

const LOGS: &str = "refs/sdd/auto";
/// Each ref here keeps what one step has dropped. Its name starts with the time of that.
const DROPPED: &str = "refs/sdd/dropped/";

/// A log keeps a capture while it is within all three limits. A ref of a task keeps it regardless.
pub const MOST_DAYS: i64 = 14;
pub const MOST_CAPTURES: usize = 2000;
pub const MOST_BYTES: u64 = 500 * MIB as u64;

const DAY: i64 = 24 * 60 * 60;

pub fn reference(checkout_id: &str) -> String {
    format!("{LOGS}/{checkout_id}")
}

/// The last capture of each checkout.
pub fn tips(checkout: &Checkout) -> anyhow::Result<Vec<Ref>> {
    checkout.refs(&[LOGS])
}

/// The ids of the last `most` captures of each checkout.
pub fn logged(checkout: &Checkout, most: usize) -> anyhow::Result<Vec<CommitId>> {
    let mut commits = Vec::new();
    for log in tips(checkout)? {
        commits.extend(checkout.log_of(&log.name, most)?);
        // If the user has emptied the reflogs, this is all that is left.
        commits.push(log.commit);
    }
    Ok(commits)
}

/// The ref that keeps what the step which ended in `capture` has dropped, for as long as that capture.
pub fn keeper_of_dropped(checkout_id: &str, capture: &Capture) -> String {
    let (time, order) = (capture.made_at, capture.facts.order);
    format!("{DROPPED}{time}-{order}-{checkout_id}")
}

/// The time of the oldest capture that is kept, unless the user asks for less.
pub fn oldest_kept() -> i64 {
    Utc::now().timestamp() - MOST_DAYS * DAY
}

/// Whether a capture with this order is past the age at which captures go.
pub fn has_expired(order: u64) -> bool {
    order / 1000 < oldest_kept().unsigned_abs()
}

/// Drops the captures that were made before `oldest_kept`, or are beyond a limit. Returns the automatic ones among them.
pub fn expire_older_than(
    checkout: &Checkout,
    oldest_kept: i64,
    dry_run: bool,
) -> anyhow::Result<Vec<CommitId>> {
    let mut dropped = Vec::new();
    for log in tips(checkout)? {
        let captures = Capture::read_all(checkout, &checkout.log_of(&log.name, usize::MAX)?)?;
        let kept = count_kept(&captures, oldest_kept);
        let automatic = captures[kept..]
            .iter()
            .filter(|capture| capture.facts.cause.is_automatic());
        dropped.extend(automatic.map(|capture| capture.commit.clone()));
        if dry_run || kept == captures.len() {
            continue;
        }
        if kept == 0 {
            checkout.remove_refs(&[log])?;
        } else {
            checkout.cut_log(&log.name, kept..captures.len())?;
        }
    }
    let made_at = |name: &str| {
        let time = name.strip_prefix(DROPPED)?.split('-').next()?;
        time.parse::<i64>().ok()
    };
    let mut keepers = checkout.refs(&[DROPPED])?;
    keepers.retain(|keeper| made_at(&keeper.name) < Some(oldest_kept));
    if !dry_run {
        checkout.remove_refs(&keepers)?;
    }
    Ok(dropped)
}

/// The `captures` are newest first. One whose clock was behind stays for as long as an earlier one does.
fn count_kept(captures: &[Capture], oldest_kept: i64) -> usize {
    let last_young = captures
        .iter()
        .rposition(|capture| capture.made_at >= oldest_kept);
    let young = last_young.map_or(0, |last| last + 1);
    let mut bytes = 0_u64;
    let fits = |capture: &&Capture| {
        bytes = bytes.saturating_add(capture.facts.new_bytes);
        bytes <= MOST_BYTES
    };
    let kept = captures.iter().take(young.min(MOST_CAPTURES));
    kept.take_while(fits).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_keeps_what_is_within_the_age_the_count_and_the_size() {
        let log = |captures: &[(i64, u64)]| -> Vec<Capture> {
            let capture = |(made_at, new_bytes): &(i64, u64)| {
                let mut capture = Capture {
                    made_at: *made_at,
                    ..Capture::default()
                };
                capture.facts.new_bytes = *new_bytes;
                capture
            };
            captures.iter().map(capture).collect()
        };
        let half = MOST_BYTES / 2;
        for (captures, kept) in [
            (vec![(12, 0), (10, 0), (9, 0)], 2),
            (vec![(9, 0)], 0),
            (vec![(1, 0), (11, 0), (9, 0)], 2),
            (vec![(12, half), (12, half), (12, 1), (12, 0)], 2),
            (vec![(12, 0); MOST_CAPTURES + 5], MOST_CAPTURES),
        ] {
            assert_eq!(count_kept(&log(&captures), 10), kept, "{captures:?}");
        }
    }
}
