//! Brings captured work into a checkout, as uncommitted changes: all of it, or nothing.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::ensure;

use super::checkout::Checkout;
use super::entry::{SUBMODULE, TreeEntry, TreePath};
use super::on_disk::{self, OnDisk};
use super::stored::Capture;
use super::trees::{Difference, Differences, MergeBase, differences};

pub enum Restoration {
    /// `skipped` are changes that only the index can hold: to a submodule, or a deletion outside a sparse checkout.
    Written {
        files: Vec<String>,
        skipped: Vec<String>,
    },
    /// This checkout has the work, or has gone on from it in the files that are `different`.
    AlreadyHere { different: Vec<String> },
    Conflict {
        with_edits: Vec<String>,
        with_commits: Vec<String>,
    },
}

/// What each path needs for the checkout to have the work.
#[derive(Default)]
struct RestorePlan {
    /// The files that are safe to write. One without an entry is to be removed.
    changes: Vec<(TreePath, Option<TreeEntry>)>,
    /// The files that are already as they should be.
    settled: Vec<(TreePath, TreeEntry)>,
    skipped: Vec<TreePath>,
    /// The files that have another uncommitted change here.
    edited: BTreeSet<TreePath>,
    /// The files that commits here have changed in a way that does not merge.
    committed: BTreeSet<TreePath>,
}

/// `key` stands for the task that it is restored for.
pub fn restore(
    checkout: &Checkout,
    capture: &Capture,
    key: &str,
    dry_run: bool,
) -> anyhow::Result<Restoration> {
    let relation = MergeBase::of(checkout, &capture.commit)?;
    let had = checkout.trees_had(None);
    let was_here = had.contains(&capture.tree);
    let superseded = capture
        .goes_on_from
        .iter()
        .rfind(|tree| had.contains(tree))
        .filter(|_| !was_here);
    let steps = RestorePlan::to(checkout, &relation, capture, superseded)?;

    let has_conflict = !(steps.edited.is_empty() && steps.committed.is_empty());
    let restoration = if was_here
        && steps.shows_later_work(&differences(checkout, &relation.base, &capture.commit)?)
    {
        Restoration::AlreadyHere {
            different: names(steps.unsettled()),
        }
    } else if has_conflict {
        return Ok(Restoration::Conflict {
            with_edits: names(&steps.edited),
            with_commits: names(&steps.committed),
        });
    } else if steps.changes.is_empty() && steps.skipped.is_empty() {
        Restoration::AlreadyHere {
            different: Vec::new(),
        }
    } else {
        if !dry_run {
            steps.apply(checkout)?;
        }
        Restoration::Written {
            files: names(steps.unsettled()),
            skipped: names(&steps.skipped),
        }
    };
    if !dry_run {
        checkout.remember(
            key,
            &[
                &capture.goes_on_from[..],
                std::slice::from_ref(&capture.tree),
            ]
            .concat(),
        );
    }
    Ok(restoration)
}

impl RestorePlan {
    /// `superseded` is an earlier state of the job that the capture goes on from. A file that is still as that has it may be replaced.
    fn to(
        checkout: &Checkout,
        relation: &MergeBase,
        capture: &Capture,
        superseded: Option<&String>,
    ) -> anyhow::Result<Self> {
        let (target, committed) = relation.merge(checkout, &capture.commit)?;
        let mut wanted = differences(checkout, &relation.head, &target)?;
        // It may have been pruned, and then its files count as any other edit.
        let earlier = superseded
            .and_then(|tree| differences(checkout, &relation.head, tree).ok())
            .unwrap_or_default();
        for (path, Difference { old, .. }) in &earlier {
            wanted.entry(path.clone()).or_insert_with(|| Difference {
                old: old.clone(),
                new: old.clone(),
            });
        }
        wanted.retain(|path, _| !committed.contains(path));
        ensure!(
            wanted.keys().all(TreePath::stays_in_the_checkout),
            "it has a path that leads out of the checkout"
        );

        let disk = OnDisk::read(checkout, &wanted.keys().collect::<Vec<_>>())?;
        let mut steps = Self {
            committed,
            ..Self::default()
        };
        for (path, Difference { old, new }) in wanted {
            let is_sparse = disk.not_checked_out.contains(&path);
            let is_superseded = earlier
                .get(&path)
                .is_some_and(|earlier| disk.is(&path, earlier.new.as_ref()));
            let is_submodule = [&old, &new]
                .into_iter()
                .flatten()
                .any(|entry| entry.mode == SUBMODULE);
            if old == new && (!is_superseded || is_sparse || is_submodule) {
                continue;
            } else if is_submodule || (is_sparse && new.is_none()) {
                steps.skipped.push(path);
            } else if disk.is(&path, new.as_ref()) {
                steps.settled.extend(new.map(|entry| (path, entry)));
            } else if disk.is(&path, old.as_ref()) || is_sparse || is_superseded {
                steps.changes.push((path, new));
            } else {
                steps.edited.insert(path);
            }
        }
        steps.find_obstacles(checkout);
        Ok(steps)
    }

    /// Git would clear away a file that stands where it needs a folder, and the other way round.
    fn find_obstacles(&mut self, checkout: &Checkout) {
        let removals = self.changes.iter().filter(|(_, entry)| entry.is_none());
        let removed: HashSet<PathBuf> = removals
            .map(|(path, _)| path.under(checkout.top()))
            .collect();
        let is_obstructed = |(path, entry): &mut (TreePath, Option<TreeEntry>)| {
            entry.is_some()
                && on_disk::in_the_way(path, checkout.top())
                    .iter()
                    .any(|place| !removed.contains(place))
        };
        self.edited.extend(
            self.changes
                .extract_if(.., is_obstructed)
                .map(|(path, _)| path),
        );
    }

    fn unsettled(&self) -> BTreeSet<&TreePath> {
        self.changes
            .iter()
            .map(|(path, _)| path)
            .chain(&self.edited)
            .chain(&self.committed)
            .collect()
    }

    /// In a checkout that once had `work`: whether what differs now came of going on with it, and not of wiping it.
    fn shows_later_work(&self, work: &Differences) -> bool {
        let unsettled = self.unsettled();
        self.changes.is_empty()
            || work
                .keys()
                .any(|path| !unsettled.contains(path) && !self.skipped.contains(path))
    }

    fn apply(&self, checkout: &Checkout) -> anyhow::Result<()> {
        for (path, _) in self.changes.iter().filter(|(_, entry)| entry.is_none()) {
            on_disk::remove(path, checkout.top())?;
        }
        // Where names have no case, removing `Name` has removed `name` too.
        let gone = self
            .settled
            .iter()
            .filter(|(path, _)| on_disk::file_at(path, checkout.top()).is_none());
        let changed = self
            .changes
            .iter()
            .filter_map(|(path, entry)| Some((path, entry.as_ref()?)));
        let mut files: Vec<_> = changed.collect();
        files.extend(gone.map(|(path, entry)| (path, entry)));
        on_disk::write(checkout, &files)
    }
}

fn names<'a>(paths: impl IntoIterator<Item = &'a TreePath>) -> Vec<String> {
    paths.into_iter().map(TreePath::to_string).collect()
}
