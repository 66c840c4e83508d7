//! Which states of a job's work a checkout has had.
//!
//! The captures of one stint follow each other in a row, so whoever had one of them had all before it. A history
//! therefore needs only the last capture that it had of each stint.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const MOST_DROPPED: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// This grows each time that `resume` hands the work on. Where work has forked, it tells which side was
    /// taken up last.
    pub hand_overs: u32,
    /// The key is the id of a stint.
    pub latest: BTreeMap<String, CaptureMark>,
    /// The job's last commits that were amended, rebased or reset away, oldest first. Another checkout may still have
    /// one, while the captures that were made on it never leave their repository.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<JobCommit>,
}

/// A commit that was part of the work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobCommit {
    pub commit: String,
    /// The work's base at the time.
    pub base: String,
    /// The order of the last capture that had it.
    pub order: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CaptureMark {
    /// See [`Facts::order`](super::facts::Facts::order).
    pub order: u64,
    pub commit: String,
}

impl History {
    pub fn includes(&self, other: &Self) -> bool {
        other.latest.iter().all(|(stint, theirs)| {
            let ours = self.latest.get(stint);
            ours.is_some_and(|ours| ours.order >= theirs.order)
        })
    }

    pub fn add(&mut self, stint: &str, mark: CaptureMark) {
        let known = self.latest.get(stint);
        if known.is_none_or(|known| known.order < mark.order) {
            self.latest.insert(stint.to_owned(), mark);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.hand_overs = self.hand_overs.max(other.hand_overs);
        for (stint, mark) in &other.latest {
            self.add(stint, mark.clone());
        }
        for dropped in &other.dropped {
            self.add_dropped(dropped.clone());
        }
    }

    pub fn add_dropped(&mut self, new: JobCommit) {
        self.dropped.retain(|known| known.commit != new.commit);
        self.dropped.push(new);
        self.dropped.sort_by_key(|dropped| dropped.order);
        let surplus = self.dropped.len().saturating_sub(MOST_DROPPED);
        self.dropped.drain(..surplus);
    }

    /// The captures that both have had, the latest first.
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> Vec<&'a CaptureMark> {
        let mut shared = Vec::new();
        for (stint, ours) in &self.latest {
            if let Some(theirs) = other.latest.get(stint) {
                shared.push(std::cmp::min_by_key(ours, theirs, |mark| mark.order));
            }
        }
        shared.sort_by_key(|mark| Reverse(mark.order));
        shared
    }

    pub fn last(&self) -> Option<&CaptureMark> {
        self.latest.values().max_by_key(|mark| mark.order)
    }

    /// The order of a capture that goes on from all of this.
    pub fn next_order(&self) -> u64 {
        self.last().map_or(0, |last| last.order.saturating_add(1))
    }
}
