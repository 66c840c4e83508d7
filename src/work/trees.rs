//! Compares and merges trees, with no file in the checkout read or written.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::entry::{TreeEntry, TreePath, records};
use super::import::edit_tree;

/// A file on two sides. `None` stands for no file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

pub type Differences = BTreeMap<TreePath, Difference>;
pub type Paths = BTreeSet<TreePath>;

pub struct Merged {
    /// The files that conflict have markers in this tree.
    pub tree: String,
    pub conflicts: Paths,
    /// These are sdd's or Bernstein's own files, which are no part of anyone's work.
    pub conflicts_in_records: Paths,
}

/// How much of a change some files still have, path by path.
#[derive(Default)]
pub struct Remains {
    pub gone: Paths,
    /// These have been changed again on the same lines, so nothing can be said of them.
    pub rewritten: Paths,
    pub present: Paths,
}

impl Checkout {
    /// What differs between two trees or commits, apart from sdd's and Bernstein's own files.
    pub(super) fn differences(&self, old: &str, new: &str) -> anyhow::Result<Differences> {
        let mut differences = self.all_differences(old, new)?;
        differences.retain(|path, _| !path.is_reserved());
        Ok(differences)
    }

    pub(super) fn all_differences(&self, old: &str, new: &str) -> anyhow::Result<Differences> {
        if old == new {
            return Ok(Differences::new());
        }
        let options = ["-r", "-z", "--no-renames", "--ignore-submodules=none"];
        let args = [&["diff-tree"], &options[..], &[old, new, "--"]].concat();
        let output = self.git(&args).bytes()?;
        let records: Vec<&[u8]> = records(&output).collect();
        let differences: Option<Differences> = records.chunks_exact(2).map(parse).collect();
        let differences = differences.context("git gave a diff of an unknown form")?;
        ensure!(
            differences.keys().all(TreePath::stays_in_the_checkout),
            "it has a path that leads out of the checkout"
        );
        Ok(differences)
    }

    /// The tree that is as `source` in the paths that `is_taken` picks, and else as `tree`.
    pub(super) fn take_from(
        &self,
        tree: &str,
        source: &str,
        is_taken: impl Fn(&TreePath) -> bool,
    ) -> anyhow::Result<String> {
        let mut changes = self.all_differences(tree, source)?;
        changes.retain(|path, _| is_taken(path));
        edit_tree(self, tree, &changes)
    }

    /// Applies to `ours` the change from `ancestor` to `theirs`. All three are trees.
    pub(super) fn merge(&self, ancestor: &str, ours: &str, theirs: &str) -> anyhow::Result<Merged> {
        if ancestor == ours {
            return Ok(Merged::clean(theirs));
        }
        if ancestor == theirs || ours == theirs {
            return Ok(Merged::clean(ours));
        }
        // Before version 2.40 git cannot be told the ancestor. It finds this one as the parent of the other two.
        let ancestor = self.wrap(ancestor, None)?;
        let ours = self.wrap(ours, Some(&ancestor))?;
        let theirs = self.wrap(theirs, Some(&ancestor))?;
        self.merge_commits(&ours, &theirs)
    }

    /// Merges two commits from the history that they share.
    pub(super) fn merge_commits(&self, ours: &str, theirs: &str) -> anyhow::Result<Merged> {
        let settings = ["-c", "merge.directoryRenames=false"];
        let options = ["--write-tree", "-z", "--name-only", "--no-messages"];
        let args = [&settings[..], &["merge-tree"], &options, &[ours, theirs]].concat();
        let (code, output) = self.git(&args).finish(&[0, 1, 129])?;
        ensure!(code != 129, "merging the work takes git 2.38 or later");

        let mut records = records(&output);
        let tree = records.next().context("git gave no merged tree")?;
        // Where a file meets a folder, git reports it under another name, which ends in the commit that has it.
        let own_name = |path: &[u8]| {
            let endings = [ours, theirs].map(|commit| format!("~{commit}"));
            let mut stripped = endings.iter().map(|end| path.strip_suffix(end.as_bytes()));
            TreePath(stripped.find_map(|name| name).unwrap_or(path).to_vec())
        };
        let conflicts: Paths = records.map(own_name).collect();
        ensure!(
            code == 0 || !conflicts.is_empty(),
            "git found a conflict, and named no file"
        );
        let (conflicts_in_records, conflicts) =
            conflicts.into_iter().partition(TreePath::is_reserved);
        Ok(Merged {
            tree: String::from_utf8_lossy(tree).into_owned(),
            conflicts,
            conflicts_in_records,
        })
    }

    /// As [`Self::merge`], but each file that conflicts is taken from the tree `winner`.
    pub(super) fn merge_or_take(
        &self,
        [ancestor, ours, theirs]: [&str; 3],
        winner: &str,
    ) -> anyhow::Result<Merged> {
        let mut merged = self.merge(ancestor, ours, theirs)?;
        if !merged.conflicts.is_empty() {
            merged.tree = self.take_from(&merged.tree, winner, |path| merged.conflicts_at(path))?;
        }
        Ok(merged)
    }

    /// As [`Self::merge`], but the lines that conflict are taken from `theirs`. The rest of such a file is merged.
    pub(super) fn merge_preferring_theirs(
        &self,
        ancestor: &str,
        ours: &str,
        theirs: &str,
    ) -> anyhow::Result<String> {
        let merged = self.merge_or_take([ancestor, ours, theirs], theirs)?;
        if merged.conflicts.is_empty() {
            return Ok(merged.tree);
        }
        let our_changes = self.differences(ancestor, ours)?;
        let mut settled = Differences::new();
        for (path, mut change) in self.differences(ancestor, theirs)? {
            let our = our_changes.get(&path).and_then(|it| it.new.as_ref());
            if let (Some(old), Some(our), Some(their)) = (&change.old, our, &mut change.new)
                && merged.conflicts.contains(&path)
                && let Some(id) = self.merge_lines([our, old, their])?
            {
                their.id = id;
                settled.insert(path, change);
            }
        }
        edit_tree(self, &merged.tree, &settled)
    }

    /// Merges ours, the ancestor and theirs, and stores the result. Gives `None` unless all three are text files.
    fn merge_lines(&self, versions: [&TreeEntry; 3]) -> anyhow::Result<Option<String>> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut files = Vec::new();
        for object in self.objects(&versions.map(|entry| &*entry.id))? {
            let file = folder.path().join(files.len().to_string());
            std::fs::write(&file, object.content).context("cannot write a temporary file")?;
            files.push(file);
        }
        let merge = self.git(&["merge-file", "--stdout", "--theirs"]);
        let merged = merge.args(&files).run()?;
        if merged.code != Some(0) {
            return Ok(None);
        }
        let store = self.git(&["hash-object", "-w", "--stdin"]);
        store.input(merged.output).text().map(Some)
    }

    /// Tells what the tree `now` has of the change from `old` to `new`. A change is gone if taking it back does nothing.
    pub(super) fn remains(&self, old: &str, new: &str, now: &str) -> anyhow::Result<Remains> {
        let taken_back = self.merge(new, now, old)?;
        let altered = self.differences(now, &taken_back.tree)?;
        let since = self.differences(new, now)?;
        let changes = self.differences(old, new)?;
        let is_missing = |path| since.get(path).is_some_and(|later| later.new.is_none());
        let mut new_names = BTreeMap::new();
        if changes.keys().any(is_missing) {
            new_names = self.renames(new, now)?;
        }
        let mut remains = Remains::default();
        for (path, change) in changes {
            let new_name = new_names.get(&path).filter(|_| change.old.is_some());
            let name_now = new_name.unwrap_or(&path);
            // These two are plain from the entries, also where git takes a file for renamed.
            let paths = match since.get(&path) {
                None => &mut remains.present,
                Some(later) if later.new == change.old => &mut remains.gone,
                _ if taken_back.conflicts_at(name_now) => &mut remains.rewritten,
                _ if altered.contains_key(name_now) => &mut remains.present,
                _ => &mut remains.gone,
            };
            paths.insert(path);
        }
        Ok(remains)
    }

    /// The name in `new` of each file of `old` that git takes for renamed, as a merge does.
    fn renames(&self, old: &str, new: &str) -> anyhow::Result<BTreeMap<TreePath, TreePath>> {
        let options = [
            "-r",
            "-z",
            "-M",
            "-l7000",
            "--diff-filter=R",
            "--name-status",
        ];
        let args = [&["diff-tree"], &options[..], &[old, new, "--"]].concat();
        let output = self.git(&args).bytes()?;
        let paths: Vec<TreePath> = records(&output).map(|it| TreePath(it.to_vec())).collect();
        let names = |rename: &[TreePath]| (rename[1].clone(), rename[2].clone());
        Ok(paths.chunks_exact(3).map(names).collect())
    }

    fn wrap(&self, tree: &str, parent: Option<&str>) -> anyhow::Result<String> {
        let parent = parent
            .map(|id| format!("parent {id}\n"))
            .unwrap_or_default();
        let by = "sdd <sdd@invalid> 0 +0000";
        let commit = format!("tree {tree}\n{parent}author {by}\ncommitter {by}\n\nTo be merged\n");
        self.git(&["hash-object", "-w", "-t", "commit", "--stdin"])
            .input(commit.into_bytes())
            .text()
    }
}

impl Merged {
    pub fn clean(tree: &str) -> Self {
        Self {
            tree: tree.to_owned(),
            conflicts: Paths::new(),
            conflicts_in_records: Paths::new(),
        }
    }

    /// Whether `path` conflicts, is in a folder that does, or is the other name that git gave to such a file.
    pub fn conflicts_at(&self, path: &TreePath) -> bool {
        let is_renamed = |conflict: &TreePath| {
            let rest = path.0.strip_prefix(&conflict.0[..]);
            let ending = rest.and_then(|rest| str::from_utf8(rest).ok()?.strip_prefix('~'));
            ending.is_some_and(crate::git::is_commit_id)
        };
        let mut conflicts = self.conflicts.iter();
        conflicts.any(|conflict| path.is_within(conflict) || is_renamed(conflict))
    }
}

fn parse(pair: &[&[u8]]) -> Option<(TreePath, Difference)> {
    let header = str::from_utf8(pair[0]).ok()?.strip_prefix(':')?;
    let [old_mode, new_mode, old_id, new_id, _] = header.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let difference = Difference {
        old: TreeEntry::parse(old_mode, old_id),
        new: TreeEntry::parse(new_mode, new_id),
    };
    Some((TreePath(pair[1].to_vec()), difference))
}
