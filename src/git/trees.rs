//! Compares and edits trees. Only the folders that differ are read, so the size of a repository does not matter.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::path::parse_mode;
use super::{Checkout, CommitId, TreeEntry, TreeId, TreePath};

const FOLDER: u32 = 0o40000;
/// No file system takes a longer path, and a tree from elsewhere could be nested without end.
const LONGEST_PATH: usize = 4096;

/// A file on two sides. `None` stands for no file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

pub type Differences = BTreeMap<TreePath, Difference>;
pub type Paths = BTreeSet<TreePath>;

/// The entries of one tree, by name.
type Folder = BTreeMap<Vec<u8>, TreeEntry>;
/// A path from some folder, and the entry that it is to have.
type Edit<'a> = (&'a [u8], Option<&'a TreeEntry>);

impl Checkout {
    /// What differs between two trees, apart from sdd's and Bernstein's own files.
    pub fn differences(&self, old: &TreeId, new: &TreeId) -> anyhow::Result<Differences> {
        let mut differences = self.all_differences(old, new)?;
        differences.retain(|path, _| !path.is_reserved());
        Ok(differences)
    }

    /// The same for two commits. With no commit there are no files.
    pub fn changes_between(
        &self,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
    ) -> anyhow::Result<Differences> {
        self.differences(&self.tree_of(old)?, &self.tree_of(new)?)
    }

    pub fn all_differences(&self, old: &TreeId, new: &TreeId) -> anyhow::Result<Differences> {
        let mut differences = Differences::new();
        let mut folders = vec![(Vec::new(), Some(old.to_string()), Some(new.to_string()))];
        while let Some((place, old, new)) = folders.pop() {
            if old == new {
                continue;
            }
            let old = self.folder(old.as_deref())?;
            let new = self.folder(new.as_deref())?;
            for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let [old, new] = [old.get(name), new.get(name)];
                if old == new {
                    continue;
                }
                let path = TreePath([&place[..], name].concat());
                ensure!(
                    path.stays_in_the_checkout() && path.0.len() <= LONGEST_PATH,
                    "it has a path that leads out of the checkout"
                );
                let inner = [&path.0[..], b"/"].concat();
                folders.push((inner, folder_id(old), folder_id(new)));
                let [old, new] = [old, new].map(|it| it.filter(|it| it.mode != FOLDER).cloned());
                if old != new {
                    differences.insert(path, Difference { old, new });
                }
            }
        }
        Ok(differences)
    }

    /// The file or folder at `path`.
    pub fn entry_at(&self, tree: &TreeId, path: &TreePath) -> anyhow::Result<Option<TreeEntry>> {
        let mut entry = Some(TreeEntry {
            mode: FOLDER,
            id: tree.to_string(),
        });
        for name in path.names().filter(|name| !name.is_empty()) {
            entry = self
                .folder(folder_id(entry.as_ref()).as_deref())?
                .remove(name);
        }
        Ok(entry)
    }

    /// The tree that `tree` becomes when each path of `changes` gets its new entry.
    pub fn edit_tree(&self, tree: &TreeId, changes: &Differences) -> anyhow::Result<TreeId> {
        if changes.is_empty() {
            return Ok(tree.clone());
        }
        let edits = changes.iter().map(|(path, it)| (&*path.0, it.new.as_ref()));
        let folder = self.edit_folder(Some(tree), edits.collect())?;
        TreeId::parse(&self.write_folder(&folder)?)
    }

    /// The tree that is as `source` in the paths that `is_taken` picks, and else as `tree`.
    pub fn take_from(
        &self,
        tree: &TreeId,
        source: &TreeId,
        is_taken: impl Fn(&TreePath) -> bool,
    ) -> anyhow::Result<TreeId> {
        let mut changes = self.all_differences(tree, source)?;
        changes.retain(|path, _| is_taken(path));
        self.edit_tree(tree, &changes)
    }

    fn edit_folder(&self, id: Option<&str>, edits: Vec<Edit<'_>>) -> anyhow::Result<Folder> {
        let mut folder = self.folder(id)?;
        let mut deeper: BTreeMap<&[u8], Vec<Edit<'_>>> = BTreeMap::new();
        for (path, entry) in edits {
            if let Some(slash) = path.iter().position(|byte| *byte == b'/') {
                let edits = deeper.entry(&path[..slash]).or_default();
                edits.push((&path[slash + 1..], entry));
            } else if let Some(entry) = entry {
                folder.insert(path.to_vec(), entry.clone());
            } else if folder_id(folder.get(path)).is_none() {
                folder.remove(path);
            }
        }
        for (name, edits) in deeper {
            let id = folder_id(folder.get(name));
            let inner = self.edit_folder(id.as_deref(), edits)?;
            if !inner.is_empty() {
                let id = self.write_folder(&inner)?;
                folder.insert(name.to_vec(), TreeEntry { mode: FOLDER, id });
            } else if id.is_some() {
                folder.remove(name);
            }
        }
        Ok(folder)
    }

    /// Each entry of a tree is its mode, a space, its name, a zero, and the bytes of its id.
    fn folder(&self, id: Option<&str>) -> anyhow::Result<Folder> {
        let Some(id) = id else {
            return Ok(Folder::new());
        };
        let content = self.content(id)?;
        let mut rest = &content[..];
        let mut next = || {
            let mode = rest.split_off(..=rest.iter().position(|byte| *byte == b' ')?)?;
            let name = rest.split_off(..=rest.iter().position(|byte| *byte == 0)?)?;
            let entry = TreeEntry {
                mode: parse_mode(str::from_utf8(mode).ok()?.trim_end())?,
                id: hex::encode(rest.split_off(..id.len() / 2)?),
            };
            Some((name.split_last()?.1.to_vec(), entry))
        };
        let folder = std::iter::from_fn(&mut next).collect();
        let corrupt = || format!("the tree {id} is corrupt");
        rest.is_empty().then_some(folder).with_context(corrupt)
    }

    fn write_folder(&self, folder: &Folder) -> anyhow::Result<String> {
        // Git sorts a folder as if its name ended in a slash.
        let mut entries = Vec::from_iter(folder);
        entries.sort_by_cached_key(|(name, entry)| match entry.mode {
            FOLDER => [name, &b"/"[..]].concat(),
            _ => name.to_vec(),
        });
        let mut tree = Vec::new();
        for (name, TreeEntry { mode, id }) in entries {
            tree.extend([format!("{mode:o} ").as_bytes(), name, b"\0"].concat());
            tree.extend(hex::decode(id)?);
        }
        self.store("tree", &tree)
    }
}

/// The paths that have no file after these `changes`.
pub fn removals(changes: &Differences) -> impl Iterator<Item = &TreePath> {
    let removed = changes.iter().filter(|(_, change)| change.new.is_none());
    removed.map(|(path, _)| path)
}

fn folder_id(entry: Option<&TreeEntry>) -> Option<String> {
    entry.filter(|it| it.mode == FOLDER).map(|it| it.id.clone())
}
