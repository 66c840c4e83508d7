//! Changes many files so that all of them change or none does, also across a kill or a full disk.
//!
//! The new files are first written in full to a folder beside the others. From then on there are only renames: each
//! old file goes into that folder, and the new one takes its place. The journal says how to rename them back.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::capture::Cause;
use super::memory::{self, Memory};
use super::on_disk::{OnDisk, Stamp, file_among_folders};
use super::replaced::{self, Replaced};
use super::track::HeldHere;
use crate::git::path::STAGING;
use crate::git::{
    Checkout, CommitId, Differences, HeadMove, IndexReset, Paths, Position, ScratchIndex, Stash,
    TreeId, TreePath,
};
use crate::support::atomic;

const JOURNAL: &str = "sdd-journal";
const NEW: &str = "new";
const OLD: &str = "old";
const ATTRIBUTES: &[u8] = b".gitattributes";

/// What a checkout is to be like afterwards.
pub struct Write<'a> {
    pub cause: Cause,
    pub tree: &'a TreeId,
    pub head_move: Option<&'a HeadMove>,
    /// The stashes as they are, and as they are to be.
    pub stashes: Option<&'a [Vec<Stash>; 2]>,
    /// What is staged of a file stays staged even if the file is written.
    pub keeps_index: bool,
    /// The tasks that the capture before the write counts for.
    pub held: &'a [HeldHere],
    /// The steps that it takes back, and the files that those replaced.
    pub reverses: &'a [CommitId],
    pub replaced: &'a [&'a Replaced],
}

impl<'a> Write<'a> {
    /// A write of files alone.
    pub fn of(cause: Cause, tree: &'a TreeId) -> Self {
        Self {
            cause,
            tree,
            head_move: None,
            stashes: None,
            keeps_index: false,
            held: &[],
            reverses: &[],
            replaced: &[],
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// The write is finished once the checkout's memory has this id.
    pub id: String,
    #[serde(default)]
    pub cause: Cause,
    position: Position,
    files: Vec<JournalFile>,
    head: Option<HeadMove>,
    /// The stashes before the write and after it.
    stashes: Option<[Vec<Stash>; 2]>,
    index: Option<IndexReset>,
}

#[derive(Serialize, Deserialize)]
struct JournalFile {
    path: TreePath,
    old: Option<Stamp>,
    new: Option<Stamp>,
}

/// The journal of a write that was cut off.
pub fn unfinished(checkout: &Checkout, memory: &Memory) -> Option<Journal> {
    let bytes = fs::read(checkout.git_folder().join(JOURNAL)).ok()?;
    let journal: Journal = serde_json::from_slice(&bytes).ok()?;
    (journal.id != memory.last_write).then_some(journal)
}

impl Journal {
    /// Writes the new files, in a folder that git ignores. Nothing else changes yet.
    pub fn prepare(
        checkout: &Checkout,
        position: &Position,
        write: &Write<'_>,
        changes: &Differences,
        disk: &OnDisk,
        index: Option<IndexReset>,
    ) -> anyhow::Result<Self> {
        let staging = staging(checkout);
        fs::create_dir(&staging)
            .and_then(|()| fs::write(staging.join(".gitignore"), "*\n"))
            .and_then(|()| fs::create_dir(staging.join(OLD)))
            .with_context(|| format!("cannot write to {}", checkout.top().display()))?;
        write_new_files(checkout, write.tree, changes)?;

        let mut files = Vec::new();
        let earlier = BTreeMap::from_iter(write.replaced.iter().rev().map(|it| (&it.path, *it)));
        for (path, change) in changes {
            let mut stamp = None;
            if let Some(entry) = &change.new {
                let earlier = earlier.get(path).copied().filter(|it| it.entry == *entry);
                let [new, old] = [&staging.join(NEW), checkout.top()].map(|top| path.under(top));
                replaced::finish(checkout, &new, &old, earlier)
                    .with_context(|| format!("cannot write {path}"))?;
                stamp = Stamp::at(path, &staging.join(NEW));
                ensure!(stamp.is_some(), "git did not write {path}");
            }
            files.push(JournalFile {
                path: path.clone(),
                old: disk.stamps.get(path).copied(),
                new: stamp,
            });
        }
        // A deletion must come before a file takes the place of its folder, or of its name in another case.
        files.sort_by_key(|file| file.new.is_some());
        Ok(Self {
            id: memory::new_id(),
            cause: write.cause,
            position: position.clone(),
            files,
            head: write.head_move.cloned(),
            stashes: write.stashes.cloned(),
            index,
        })
    }

    pub fn carry_out(&self, checkout: &Checkout) -> anyhow::Result<()> {
        atomic::replace(&checkout.git_folder().join(JOURNAL), self)?;
        for (number, file) in self.files.iter().enumerate() {
            file.swap(checkout, number)
                .with_context(|| format!("cannot change {}", file.path))?;
        }
        if let Some(head) = &self.head {
            head.carry_out(checkout)?;
        }
        if let Some([_, after]) = &self.stashes {
            checkout.set_stashes(after)?;
        }
        self.index.iter().try_for_each(|it| it.carry_out(checkout))
    }

    /// Returns the paths that were put back.
    pub fn roll_back(&self, checkout: &Checkout) -> anyhow::Result<Vec<TreePath>> {
        let now = checkout.position()?;
        let is_as_left = now == self.position || self.head.as_ref().is_some_and(|it| it.to == now);
        // If the user has gone on with git since, the files are theirs now. A capture has them as they were.
        if !is_as_left || !staging(checkout).join(OLD).is_dir() {
            return Ok(Vec::new());
        }
        // The files go first, since on a full disk that makes the room that git needs for the rest.
        let mut put_back = Vec::new();
        for (number, file) in self.files.iter().enumerate().rev() {
            let swapped = file.swap_back(checkout, number);
            if swapped.with_context(|| format!("cannot put {} back", file.path))? {
                put_back.push(file.path.clone());
            }
        }
        if let Some(head) = &self.head {
            head.take_back(checkout)?;
        }
        if let Some([before, after]) = &self.stashes {
            let mut stashes = checkout.stashes()?;
            stashes.retain(|it| !before.contains(it) && !after.contains(it));
            checkout.set_stashes(&[&before[..], &stashes].concat())?;
        }
        if let Some(index) = &self.index {
            index.take_back(checkout)?;
        }
        put_back.sort();
        Ok(put_back)
    }
}

impl JournalFile {
    fn swap(&self, checkout: &Checkout, number: usize) -> anyhow::Result<()> {
        let top = checkout.top();
        let place = self.path.under(top);
        let found = Stamp::at(&self.path, top);
        ensure!(
            found.is_none() || found == self.old,
            "another program has just written to it"
        );
        if found.is_some() {
            fs::rename(&place, backup(checkout, number))?;
        }
        if self.new.is_none() {
            remove_empty_folders(&self.path, top);
            return Ok(());
        }
        let staged = self.path.under(&staging(checkout).join(NEW));
        Ok(put(&staged, &self.path, top)?)
    }

    /// Leaves a file alone that someone has written to since. Returns whether it changed anything.
    fn swap_back(&self, checkout: &Checkout, number: usize) -> io::Result<bool> {
        let top = checkout.top();
        let staged = Stamp::at(&self.path, &staging(checkout).join(NEW));
        let is_ours =
            self.new.is_some() && staged.is_none() && Stamp::at(&self.path, top) == self.new;
        let backup = backup(checkout, number);
        let had_file = Stamp::of(&backup).is_some();
        if is_ours && (had_file || self.old.is_none()) {
            fs::remove_file(self.path.under(top))?;
            remove_empty_folders(&self.path, top);
        }
        let is_free =
            Stamp::at(&self.path, top).is_none() && file_among_folders(&self.path, top).is_none();
        if had_file && is_free {
            put(&backup, &self.path, top)?;
        }
        Ok(is_ours || (had_file && is_free))
    }
}

/// Files are written under the attributes that `tree` has, or a new rule for LFS would leave a pointer in their place.
fn write_new_files(
    checkout: &Checkout,
    tree: &TreeId,
    changes: &Differences,
) -> anyhow::Result<()> {
    let new_files = changes
        .iter()
        .filter_map(|(path, it)| Some((path, it.new.as_ref()?)));
    if !changes.keys().any(|path| path.0.ends_with(ATTRIBUTES)) {
        return ScratchIndex::with(checkout, new_files)?.write_files(&format!("{STAGING}/{NEW}"));
    }
    let in_folder = |folder: TreePath| TreePath([&folder.0[..], b"/", ATTRIBUTES].concat());
    let folders = changes.keys().flat_map(TreePath::folders);
    let mut places: Paths = folders.map(in_folder).collect();
    places.insert(TreePath(ATTRIBUTES.to_vec()));
    let mut rules = Vec::new();
    for path in &places {
        rules.extend(checkout.entry_at(tree, path)?.map(|entry| (path, entry)));
    }
    let rules = rules.iter().map(|(path, entry)| (*path, entry));
    let index = ScratchIndex::with(checkout, rules.chain(new_files))?;
    index.write_files_apart(&staging(checkout).join(NEW))
}

/// Renames `file` to `path`, where there may be no folder yet, or empty folders.
fn put(file: &Path, path: &TreePath, top: &Path) -> io::Result<()> {
    fn remove_if_empty(folder: &Path) -> io::Result<()> {
        if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            for entry in fs::read_dir(folder)? {
                remove_if_empty(&entry?.path())?;
            }
            fs::remove_dir(folder)?;
        }
        Ok(())
    }
    if file_among_folders(path, top).is_some() {
        return Err(ErrorKind::NotADirectory.into());
    }
    let place = path.under(top);
    remove_if_empty(&place)?;
    fs::create_dir_all(place.parent().unwrap_or(top))?;
    fs::rename(file, place)
}

/// A folder that the user is in stays, and so does any that cannot be removed.
fn remove_empty_folders(path: &TreePath, top: &Path) {
    let current = std::env::current_dir().unwrap_or_default();
    let folders: Vec<PathBuf> = path.folders().map(|folder| folder.under(top)).collect();
    for folder in folders.iter().rev() {
        if current.starts_with(folder) || fs::remove_dir(folder).is_err() {
            break;
        }
    }
}

/// Clears away what any write has left. The `.gitignore` goes last, so that git never sees the rest.
pub fn clear(checkout: &Checkout) -> io::Result<()> {
    let unless_absent = |removed: io::Result<()>| match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    };
    unless_absent(fs::remove_file(checkout.git_folder().join(JOURNAL)))?;
    let staging = staging(checkout);
    if !staging.is_symlink() {
        unless_absent(fs::remove_dir_all(staging.join(NEW)))?;
        unless_absent(fs::remove_dir_all(staging.join(OLD)))?;
    }
    unless_absent(fs::remove_dir_all(staging))
}

fn staging(checkout: &Checkout) -> PathBuf {
    checkout.top().join(STAGING)
}

fn backup(checkout: &Checkout, number: usize) -> PathBuf {
    staging(checkout).join(OLD).join(number.to_string())
}
