//! What a repository remembers of which files are private, and of what the user has let pass the screen.
//!
//! It is one file that all worktrees share. Lines are only ever added, so no lock is needed and none is lost.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;

use super::files::Files;
use super::fingerprint::is_older_than;
use super::memory::Memory;
use crate::git::{Checkout, Differences, GitStatus, Paths, ScratchIndex, TreePath};
use crate::support::folder::read_if_there;

const FILE: &str = "sdd-privacy";
/// A line is one of these words, or else the id of an object that was allowed, and then a path.
const IGNORED: &str = "ignored";
const BY_HAND: &str = "by-hand";
/// This stands before the id of an object that was allowed only into archives.
const FOR_ARCHIVES: &str = "archive:";

/// Why work is about to leave.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Occasion {
    /// Nobody has asked for this push, and nobody reads its report.
    #[default]
    Unasked,
    Asked,
    /// As if it were asked for, but nothing is kept or remembered.
    DryRun,
    /// It is asked for, and goes into an archive.
    Archive,
}

#[derive(Default)]
pub struct Privacy {
    file: PathBuf,
    /// Git has ignored these at some time. A folder ends in `/`.
    ignored: Paths,
    /// These were new files that no agent had written.
    by_hand: Paths,
    /// The ids of the versions of each file that pass the screen. Those of commits are under the empty path.
    allowed: BTreeMap<TreePath, BTreeSet<String>>,
}

impl Privacy {
    pub fn read(checkout: &Checkout) -> anyhow::Result<Self> {
        let file = checkout.common_folder().join(FILE);
        let bytes = read_if_there(&file)?.unwrap_or_default();
        let mut privacy = Self {
            file,
            ..Self::default()
        };
        let text = String::from_utf8_lossy(&bytes);
        for (word, path) in text.lines().filter_map(|line| line.split_once(' ')) {
            let path = TreePath::from(path.to_owned());
            match word {
                IGNORED => privacy.ignored.insert(path),
                BY_HAND => privacy.by_hand.insert(path),
                id => privacy.allowed.entry(path).or_default().insert(id.into()),
            };
        }
        Ok(privacy)
    }

    pub fn was_ignored(&self, path: &TreePath) -> bool {
        let as_folder = |folder: TreePath| TreePath([&folder.0[..], b"/"].concat());
        let mut folders = path.folders().map(as_folder);
        self.ignored.contains(path) || folders.any(|folder| self.ignored.contains(&folder))
    }

    pub fn was_made_by_hand(&self, path: &TreePath) -> bool {
        self.by_hand.contains(path)
    }

    pub fn allows(&self, id: &str, path: &TreePath) -> bool {
        let has = |word: &str| self.allowed.get(path).is_some_and(|ids| ids.contains(word));
        has(id) || has(&format!("{FOR_ARCHIVES}{id}"))
    }

    /// To let a file into an archive is not to let it go anywhere else.
    pub fn on(mut self, occasion: Occasion) -> Self {
        for ids in self.allowed.values_mut() {
            ids.retain(|id| occasion == Occasion::Archive || !id.starts_with(FOR_ARCHIVES));
        }
        self
    }

    pub fn allows_some(&self, path: &TreePath) -> bool {
        self.allowed.contains_key(path)
    }

    pub fn note_ignored<'a>(
        &mut self,
        paths: impl IntoIterator<Item = &'a TreePath>,
    ) -> anyhow::Result<()> {
        let is_new = |path: &&TreePath| self.ignored.insert((*path).clone());
        let new: Vec<_> = paths.into_iter().filter(is_new).collect();
        self.add(new.into_iter().map(|path| (IGNORED, path)))
    }

    fn add<'a>(&self, lines: impl Iterator<Item = (&'a str, &'a TreePath)>) -> anyhow::Result<()> {
        // Each line starts with its break, so that one which a full disk has cut short spoils no other.
        let line =
            |(word, path): (&str, &TreePath)| format!("\n{word} {}", String::from(path.clone()));
        let text: String = lines.map(line).collect();
        if text.is_empty() {
            return Ok(());
        }
        let file = File::options().append(true).create(true).open(&self.file);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", self.file.display()))
    }
}

/// Remembers what git ignores now, since another branch may lack those rules.
pub fn note_ignored(checkout: &Checkout, status: &GitStatus) -> anyhow::Result<()> {
    Privacy::read(checkout)?.note_ignored(&status.ignored)
}

/// Remembers the untracked files that the last capture lacks, unless an agent's tool has written them. One that a tool
/// has only moved may have been private under its old name, unless that is known not to be so. Any of them may have been
/// moved if the same step `has_removed_private` files.
pub fn note_files_by_hand(
    checkout: &Checkout,
    memory: &Memory,
    files: &Files,
    has_removed_private: bool,
) -> anyhow::Result<()> {
    let none = Differences::new();
    let earlier = memory.last.as_ref().map_or(&none, |last| &last.changes);
    let is_new = |path: &&TreePath| files.changes.contains_key(path) && !earlier.contains_key(path);
    let mut paths = Vec::from_iter(files.untracked.iter().filter(is_new));
    if paths.is_empty() {
        return Ok(());
    }
    let privacy = Privacy::read(checkout)?;
    let is_open = |path: &TreePath| !privacy.was_made_by_hand(path) && !privacy.was_ignored(path);
    let captured = earlier.iter().filter(|(path, _)| is_open(path));
    let committed = files.changes.values().map(|change| &change.old);
    let known = committed.chain(captured.map(|(_, change)| &change.new));
    let known: BTreeSet<&String> = known.flatten().map(|entry| &entry.id).collect();
    paths.retain(|path| {
        let entry = files.changes[*path].new.as_ref();
        let is_known = entry.is_some_and(|it| known.contains(&it.id));
        let is_its_work = |began_at| {
            is_known || !(has_removed_private || is_older_than(checkout, path, began_at))
        };
        !privacy.was_made_by_hand(path)
            && !memory.calls.first_to_bring(path).is_some_and(is_its_work)
    });
    privacy.add(paths.into_iter().map(|path| (BY_HAND, path)))
}

/// Lets the versions that there are now of the files at or in `path` pass the screen, or else the commit that
/// was `typed`. Returns whether there was any such thing.
pub fn allow(
    checkout: &Checkout,
    path: &TreePath,
    typed: &str,
    occasion: Occasion,
) -> anyhow::Result<bool> {
    let mut versions = checkout.versions_of(path)?;
    for worktree in checkout.other_worktrees()?.iter().chain([checkout]) {
        let status = GitStatus::of_watched_files(worktree)?;
        let is_meant = |it: &&TreePath| it.is_within(path) && it.under(worktree.top()).is_file();
        let files: Vec<&TreePath> = status.changes.keys().filter(is_meant).collect();
        // The screen sees a file as it is on disk, and later as git has stored it.
        for (file, stored) in ScratchIndex::with(worktree, std::iter::empty())?.hash(&files)? {
            versions.push((worktree.raw_id(&file)?, file.clone()));
            versions.push((stored.id, file));
        }
    }
    if versions.is_empty() && typed.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let commit = checkout.commit_of(typed)?;
        versions.extend(commit.map(|id| (id.to_string(), TreePath::default())));
    }
    let is_found = !versions.is_empty();
    let privacy = Privacy::read(checkout)?.on(occasion);
    versions.retain(|(id, path)| !privacy.allows(id, path));
    if occasion == Occasion::Archive {
        for (id, _) in &mut versions {
            id.insert_str(0, FOR_ARCHIVES);
        }
    }
    privacy.add(versions.iter().map(|(id, path)| (&**id, path)))?;
    Ok(is_found)
}
