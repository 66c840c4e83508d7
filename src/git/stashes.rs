//! Reads and changes the list of stashes.

use serde::{Deserialize, Serialize};

use super::{Branch, Checkout, CommitId, Differences};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stash {
    pub commit: CommitId,
    /// It is as `git stash list` shows it, such as `On main: try a cache`.
    pub subject: String,
}

impl Stash {
    pub fn was_made_on(&self, branch: &Branch) -> bool {
        let starts = [format!("On {branch}: "), format!("WIP on {branch}: ")];
        starts.iter().any(|start| self.subject.starts_with(start))
    }
}

impl Checkout {
    /// The oldest comes first, so a new stash leaves the others in their places.
    pub fn stashes(&self) -> anyhow::Result<Vec<Stash>> {
        let entries = self.reflog("%gs", &["--ignore-missing", "refs/stash"])?;
        let stash = |(commit, subject)| Stash { commit, subject };
        Ok(entries.into_iter().rev().map(stash).collect())
    }

    /// This changes when the stashes do, and takes no call of git. It is empty if there has been none.
    pub fn stashes_stamp(&self) -> String {
        self.stamp_of(&["logs/refs/stash", "reftable"])
    }

    /// Git adds a stash only at the top, so those above a missing one are added again. Nothing is dropped before that.
    pub fn set_stashes(&self, wanted: &[Stash]) -> anyhow::Result<()> {
        let present = self.stashes()?;
        let mut missing = wanted.iter().peekable();
        let is_surplus = |(_, stash): &(usize, &Stash)| missing.next_if_eq(stash).is_none();
        let surplus: Vec<_> = present.iter().enumerate().filter(is_surplus).collect();
        let top = present.len() + missing.len();
        for Stash { commit, subject } in missing {
            self.git(&["stash", "store", "-m", subject, commit])
                .bytes()?;
        }
        // A stash is named by how many are above it, so the oldest goes first.
        for (place, _) in surplus {
            let name = format!("stash@{{{}}}", top - place - 1);
            self.git(&["stash", "drop", "-q", &name]).bytes()?;
        }
        Ok(())
    }

    /// What a stash has of the tracked files, of the index, and of the untracked files.
    pub fn stashed_changes(&self, stash: &Stash) -> anyhow::Result<[Differences; 3]> {
        let parent = |number| self.commit(&format!("{}^{number}", stash.commit));
        let changes = |old: Option<&CommitId>, number| match parent(number)? {
            Some(new) => self.differences(&self.tree_of(old)?, &new.tree),
            None => Ok(Differences::new()),
        };
        let head = parent(1)?.map(|head| head.id);
        Ok([
            changes(head.as_ref(), 0)?,
            changes(head.as_ref(), 2)?,
            changes(None, 3)?,
        ])
    }
}
