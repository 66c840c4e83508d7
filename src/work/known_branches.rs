//! Remembers since when each branch has been there, so that a new one can be told without a reflog.
//!
//! The list has a file of its own, since it may be long and a capture seldom needs it.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::memory::Memory;
use crate::atomic;
use crate::git::{Branch, Checkout, CommitId};

const FILE: &str = "sdd-branches";

/// The branches as they were at the last capture for any task. It is `None` if no list was made.
pub struct KnownBranches(Option<BTreeMap<Branch, Known>>);

#[derive(Serialize, Deserialize)]
struct Known {
    tip: CommitId,
    /// The order of the first capture that found it.
    since: u64,
}

impl KnownBranches {
    pub fn read(checkout: &Checkout) -> Self {
        let bytes = fs::read(checkout.git_folder().join(FILE)).unwrap_or_default();
        Self(serde_json::from_slice(&bytes).ok())
    }

    /// Whether `branch` was made after the capture of this `order`. With no list, none is known to be.
    pub fn is_newer(&self, branch: &Branch, order: u64) -> bool {
        let is_newer =
            |known: &BTreeMap<_, Known>| known.get(branch).is_none_or(|it| it.since > order);
        self.0.as_ref().is_some_and(is_newer)
    }

    pub fn has_tip(&self, commit: &CommitId) -> bool {
        let mut known = self.0.iter().flat_map(BTreeMap::values);
        known.any(|known| known.tip == *commit)
    }

    /// Brings the list up to date for the capture of this `order`, if any branch has changed.
    pub fn refresh(checkout: &Checkout, memory: &mut Memory, order: u64) -> anyhow::Result<()> {
        let stamp = checkout.branches_stamp();
        if memory.branches_stamp == stamp {
            return Ok(());
        }
        let Self(before) = Self::read(checkout);
        let mut now = BTreeMap::new();
        for (branch, tip) in checkout.branches()? {
            let since = match &before {
                Some(before) => before.get(&branch).map_or(order, |known| known.since),
                None => 0,
            };
            now.insert(branch, Known { tip, since });
        }
        let path = checkout.git_folder().join(FILE);
        atomic::copy_text(&path, &serde_json::to_string(&now)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
        memory.branches_stamp = stamp;
        Ok(())
    }
}
