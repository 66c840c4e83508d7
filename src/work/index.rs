//! Moves files between the disk and git through a temporary index.
//!
//! So git applies its own rules for filters, line ends, links and modes, and the user's index stays as it is.

use std::collections::BTreeMap;

use anyhow::Context;
use tempfile::TempDir;

use super::checkout::Checkout;
use super::entry::{FILE, TreeEntry, TreePath, records};
use crate::git::program::GitCall;

/// These settings are about the user's own index, or would stop a file from being read.
const PLAIN: [&str; 5] = [
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
];

pub struct ScratchIndex<'a> {
    checkout: &'a Checkout,
    folder: TempDir,
}

impl<'a> ScratchIndex<'a> {
    /// How git reads a file depends on the entry that it has already, so the index starts with those `entries`.
    pub fn with<'e>(
        checkout: &'a Checkout,
        entries: impl Iterator<Item = (&'e TreePath, &'e TreeEntry)>,
    ) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let index = Self { checkout, folder };
        let lines: String = entries
            .map(|(path, TreeEntry { mode, id })| format!("{mode:o} {id}\t{}\n", path.quoted()))
            .collect();
        if !lines.is_empty() {
            let call = index.git(&["update-index", "--index-info"]);
            call.input(lines.into_bytes()).bytes()?;
        }
        Ok(index)
    }

    /// Stores the files as `git add` would, and returns the entries of those that are still there.
    pub fn add(&self, paths: &[&TreePath]) -> anyhow::Result<BTreeMap<TreePath, TreeEntry>> {
        self.update(paths, &[])
    }

    /// Gives the same entries as [`Self::add`], and stores nothing. The files may hold secrets.
    pub fn hash(&self, paths: &[&TreePath]) -> anyhow::Result<BTreeMap<TreePath, TreeEntry>> {
        self.update(paths, &["--info-only"])
    }

    /// Writes every entry as a file under `folder`, which is named from the top of the checkout.
    pub fn write_files(&self, folder: &str) -> anyhow::Result<()> {
        let prefix = format!("--prefix={folder}/");
        self.git(&["checkout-index", "--all", &prefix]).bytes()?;
        Ok(())
    }

    fn update(
        &self,
        paths: &[&TreePath],
        options: &[&str],
    ) -> anyhow::Result<BTreeMap<TreePath, TreeEntry>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let lines: String = paths.iter().map(|path| path.quoted() + "\n").collect();
        let update = ["update-index", "--add", "--remove", "--replace"];
        self.git(&[&update, options, &["--stdin"]].concat())
            .input(lines.into_bytes())
            .bytes()?;
        let listing = self.git(&["ls-files", "--stage", "-z"]).bytes()?;
        let entries: Option<_> = records(&listing).map(parse).collect();
        entries.context("git listed an index in an unknown form")
    }

    fn git(&self, args: &[&str]) -> GitCall {
        let settings = PLAIN.map(|setting| ["-c", setting]);
        self.checkout
            .git(&[settings.as_flattened(), args].concat())
            .env("GIT_INDEX_FILE", &self.folder.path().join("index"))
    }
}

/// As [`ScratchIndex::add`], for files that need no index. One call of git in place of three is a tenth of a capture.
pub fn add_plain(
    checkout: &Checkout,
    paths: &[&TreePath],
) -> anyhow::Result<BTreeMap<TreePath, TreeEntry>> {
    if paths.is_empty() {
        return Ok(BTreeMap::new());
    }
    let lines: String = paths.iter().map(|path| path.quoted() + "\n").collect();
    let hash = checkout.git(&["hash-object", "-w", "--stdin-paths"]);
    let ids = hash.input(lines.into_bytes()).text()?;
    let entries = ids.lines().map(|id| TreeEntry {
        mode: FILE,
        id: id.to_owned(),
    });
    Ok(paths.iter().copied().cloned().zip(entries).collect())
}

fn parse(record: &[u8]) -> Option<(TreePath, TreeEntry)> {
    let tab = record.iter().position(|byte| *byte == b'\t')?;
    let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
    let entry = TreeEntry::parse(fields.next()?, fields.next()?)?;
    Some((TreePath(record[tab + 1..].to_vec()), entry))
}
