//! Remembers the branches, the stashes and the latest pushes, so that a change to them can be told without a reflog.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Utc;
use serde::{Deserialize, Serialize};

use crate::git::{Branch, BranchMove, Checkout, CommitId, Stash};

/// The refs as they were at the last look.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownRefs {
    /// The order of the last look, or 0 if there has been none.
    order: u64,
    /// When that was, in Unix seconds.
    time: i64,
    stamps: Stamps,
    /// Each has its tip, and the order of the last look that did not find it.
    branches: BTreeMap<Branch, (CommitId, u64)>,
    stashes: Vec<Stash>,
    pushes: Vec<(String, CommitId)>,
}

/// What git's files were like. A list is read again only if its stamp has changed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Stamps {
    branches: String,
    stashes: String,
    remotes: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RefChanges {
    pub branches: Vec<BranchMove>,
    pub made_stashes: Vec<Stash>,
    /// Each comes with the number of stashes that were older.
    pub dropped_stashes: Vec<(usize, Stash)>,
    /// These are branches of remotes, such as `origin/main`.
    pub pushed: Vec<String>,
}

impl KnownRefs {
    /// Whether `branch` was made after the state of this `order`. Before the first look, none is known to be.
    pub fn is_newer(&self, branch: &Branch, order: u64) -> bool {
        let known = self.branches.get(branch);
        self.order > 0 && known.is_none_or(|(_, absent_at)| *absent_at >= order.max(1))
    }

    /// Whether `branch` was not there at the last look.
    pub fn lacks(&self, branch: &Branch) -> bool {
        self.order > 0 && !self.branches.contains_key(branch)
    }

    pub fn has_tip(&self, commit: &CommitId) -> bool {
        self.branches.values().any(|(tip, _)| tip == commit)
    }

    pub fn is_current(&self, checkout: &Checkout) -> bool {
        self.stamps == Stamps::of(checkout)
    }

    pub fn stashes_now(&self, checkout: &Checkout) -> anyhow::Result<Vec<Stash>> {
        if self.stamps.stashes == checkout.stashes_stamp() {
            return Ok(self.stashes.clone());
        }
        checkout.stashes()
    }

    /// Looks again, for the state of this `order`. Returns what has changed, which at the first look is nothing.
    pub fn refresh(&mut self, checkout: &Checkout, order: u64) -> anyhow::Result<RefChanges> {
        let (stamps, time) = (Stamps::of(checkout), Utc::now().timestamp());
        let mut changes = RefChanges::default();
        if stamps.branches != self.stamps.branches {
            changes.branches = self.take_branches(checkout.branches()?);
        }
        if stamps.stashes != self.stamps.stashes {
            let before = std::mem::replace(&mut self.stashes, checkout.stashes()?);
            let made = self.stashes.iter().filter(|it| !before.contains(it));
            changes.made_stashes = made.cloned().collect();
            let before = before.into_iter().enumerate();
            changes.dropped_stashes = before
                .filter(|(_, it)| !self.stashes.contains(it))
                .collect();
        }
        // Git's times are whole seconds, so a push in the second of the last look may be known already.
        if stamps.remotes != self.stamps.remotes {
            let since = if self.order == 0 { time } else { self.time };
            let before = std::mem::replace(&mut self.pushes, checkout.pushes_since(since)?);
            let new = self.pushes.iter().filter(|push| !before.contains(push));
            changes.pushed = new.map(|(name, _)| name.clone()).collect();
        }
        if self.order == 0 {
            changes = RefChanges::default();
        }
        (self.stamps, self.time, self.order) = (stamps, time, order);
        Ok(changes)
    }

    fn take_branches(&mut self, tips: BTreeMap<Branch, CommitId>) -> Vec<BranchMove> {
        let mut before = std::mem::take(&mut self.branches);
        let mut moves = Vec::new();
        for (name, tip) in tips {
            let (old, absent_at) = before.remove(&name).unzip();
            if old.as_ref() != Some(&tip) {
                let (name, new) = (name.clone(), Some(tip.clone()));
                moves.push(BranchMove { name, old, new });
            }
            self.branches
                .insert(name, (tip, absent_at.unwrap_or(self.order)));
        }
        for (name, (tip, _)) in before {
            let (old, new) = (Some(tip), None);
            moves.push(BranchMove { name, old, new });
        }
        moves
    }
}

impl Stamps {
    fn of(checkout: &Checkout) -> Self {
        Self {
            branches: checkout.branches_stamp(),
            stashes: checkout.stashes_stamp(),
            remotes: checkout.remotes_stamp(),
        }
    }
}

impl RefChanges {
    pub fn is_empty(&self) -> bool {
        self.branches.is_empty()
            && self.made_stashes.is_empty()
            && self.dropped_stashes.is_empty()
            && self.pushed.is_empty()
    }

    /// Worktrees share their refs, so one answers only for the branches that it has been on. What was deleted stays in
    /// the record whoever did that, since making it again takes nothing from anyone.
    pub fn keep_those_of(&mut self, own: &BTreeSet<&Branch>) {
        self.branches
            .retain(|it| it.new.is_none() || own.contains(&it.name));
        let is_own = |stash: &Stash| own.iter().any(|branch| stash.was_made_on(branch));
        self.made_stashes.retain(is_own);
        let is_own = |name: &String| own.iter().any(|it| name.ends_with(&format!("/{it}")));
        self.pushed.retain(is_own);
    }

    /// The commits that a ref had, and may have no longer.
    pub fn former_commits(&self) -> impl Iterator<Item = &CommitId> {
        let tips = self.branches.iter().flat_map(|moved| &moved.old);
        tips.chain(self.dropped_stashes.iter().map(|(_, stash)| &stash.commit))
    }
}
