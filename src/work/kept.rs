//! The refs that keep a task's work. Each is `refs/sdd/work/TASK/CLAIM-ID`, and its id ends in that of its track.

use std::collections::BTreeMap;

use super::capture::{Capture, TRACK_DIGITS};
use super::formats;
use super::summary::CaptureSummary;
use crate::git::{Checkout, Ref};
use crate::support::ids;
use crate::support::record::is_id;

pub const REFS: &str = "refs/sdd/work";
/// `TASK/TRACK` in here is the last copy that was made of a track's work. Its log has the earlier ones.
pub const COPIES: &str = "refs/sdd/sent";

/// The parts of such a ref's name.
#[derive(Clone, Copy)]
pub struct RefName<'a>(pub &'a str);

impl<'a> RefName<'a> {
    /// What stands for its task.
    pub fn key(self) -> &'a str {
        self.0.rsplit('/').nth(1).unwrap_or_default()
    }

    /// What sorts it among its task's captures.
    pub fn rank(self) -> &'a str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// What sorts it among the captures of its track.
    pub fn id(self) -> &'a str {
        self.rank().rsplit('-').next().unwrap_or_default()
    }

    pub fn track(self) -> &'a str {
        let rank = self.rank();
        let start = rank.len().saturating_sub(TRACK_DIGITS);
        rank.get(start..).unwrap_or(rank)
    }

    /// The order of its capture, or the edition of its copy.
    pub fn order(self) -> u64 {
        let digits = self.id().strip_suffix(self.track()).unwrap_or_default();
        u64::from_str_radix(digits, 16).unwrap_or(0)
    }

    /// What a copy of its capture is called on a remote.
    pub fn of_copy(self, copy: &Capture) -> String {
        let (claim, _) = self.rank().split_once('-').unwrap_or_default();
        let edition = copy.facts.edition.unwrap_or_default();
        format!(
            "{REFS}/{}/{claim}-{edition:011x}{}",
            self.key(),
            copy.track()
        )
    }

    pub fn is_valid(self) -> bool {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'.');
        let (claim, id) = self.rank().split_once('-').unwrap_or_default();
        let key = self.key();
        let is_claim = |claim| self.0 == format!("{REFS}/{key}/{}", rank_of(claim, id));
        key.starts_with(ids::TASK_KEY_PREFIX)
            && key.bytes().all(is_plain)
            && claim.parse().is_ok_and(is_claim)
            && is_id(id)
    }
}

/// Captures sort as notes do: a former holder's never outranks that of the present one.
fn rank_of(claimed_at_ms: u64, id: &str) -> String {
    format!("{claimed_at_ms:013}-{id}")
}

pub(super) fn name_for(task_id: &str, claimed_at_ms: u64, order: u64, track: &str) -> String {
    let rank = rank_of(claimed_at_ms, &format!("{order:011x}{track}"));
    format!("{REFS}/{}/{rank}", ids::task_key(task_id))
}

pub fn name_of_copies(work: &Capture) -> String {
    let key = ids::task_key(work.task_id().unwrap_or_default());
    format!("{COPIES}/{key}/{}", work.track())
}

/// The capture `commit` of a task, or else its copy from another repository.
pub fn find(checkout: &Checkout, task_id: &str, commit: &str) -> anyhow::Result<Option<Capture>> {
    if let Some(capture) = Capture::find(checkout, commit)? {
        return Ok(Some(capture));
    }
    let refs = refs(checkout, Some(task_id))?;
    let captures = Capture::read_all(checkout, refs.iter().map(|kept| &kept.commit))?;
    Ok(captures.into_iter().rfind(|it| it.stands_for(commit)))
}

/// Whether one of a task's `refs` was made after the capture `noted`, of the note with this claim and id.
pub fn has_later(refs: &[Ref], noted: &CaptureSummary, claimed_at_ms: u64, note_id: &str) -> bool {
    let order = noted.order.map(|order| format!("{order:011x}"));
    let rank = rank_of(claimed_at_ms, order.as_deref().unwrap_or(note_id));
    refs.iter().any(|kept| *RefName(&kept.name).rank() >= *rank)
}

/// The refs of one task, or of every task, by name.
pub fn refs(checkout: &Checkout, task_id: Option<&str>) -> anyhow::Result<Vec<Ref>> {
    let folder = task_id.map(|id| format!("{REFS}/{}", ids::task_key(id)));
    checkout.refs(&[folder.as_deref().unwrap_or(REFS)])
}

/// The last capture of each of a task's tracks, oldest claim first.
pub fn work_of(checkout: &Checkout, task_id: &str) -> anyhow::Result<Vec<Capture>> {
    last_of_each_track(checkout, &refs(checkout, Some(task_id))?)
}

/// The last capture of each track among a task's `refs`, oldest claim first.
pub fn last_of_each_track(checkout: &Checkout, refs: &[Ref]) -> anyhow::Result<Vec<Capture>> {
    let mut last: BTreeMap<&str, &Ref> = BTreeMap::new();
    for kept in refs {
        let name = RefName(&kept.name);
        let known = last.entry(name.track()).or_insert(kept);
        if name.id() > RefName(&known.name).id() {
            *known = kept;
        }
    }
    let mut last: Vec<&Ref> = last.into_values().collect();
    last.sort_by_key(|kept| &kept.name);
    let captures = Capture::read_all(checkout, last.iter().map(|kept| &kept.commit))?;
    formats::as_work(checkout, captures)
}
