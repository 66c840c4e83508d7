//! Moves files between the disk and git through a temporary index.
//!
//! So git applies its own rules for filters, line ends, links and modes, and the user's index stays as it is.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use tempfile::TempDir;

use super::path::{FILE, LINK, records};
use super::program::GitCall;
use super::{Checkout, CommitId, TreeEntry, TreeId, TreePath};

/// These settings are about the user's own index, or would stop a file from being read.
const PLAIN: [&str; 6] = [
    "core.ignoreCase=false",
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
        index.set(entries.map(|(path, it)| it.index_line(path)).collect())?;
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

    /// The tree of `commit` with the `patch` and the `new_files`. Gives `None` if the patch does not fit it.
    pub fn patched(
        &self,
        commit: &CommitId,
        patch: &[u8],
        new_files: &[(TreePath, Vec<u8>)],
    ) -> anyhow::Result<Option<TreeId>> {
        self.git(&["read-tree", commit]).bytes()?;
        let apply = ["apply", "--cached", "--allow-empty", "--whitespace=nowarn"];
        if self.git(&apply).input(patch).run()?.code != Some(0) {
            return Ok(None);
        }
        let mut lines = String::new();
        for (path, content) in new_files {
            let id = self.checkout.store("blob", content)?;
            lines += &TreeEntry { mode: FILE, id }.index_line(path);
        }
        self.set(lines)?;
        TreeId::parse(&self.git(&["write-tree"]).text()?).map(Some)
    }

    /// Writes every entry as a file under `folder`, which is named from the top of the checkout.
    pub fn write_files(&self, folder: &str) -> anyhow::Result<()> {
        let prefix = format!("--prefix={folder}/");
        self.git(&["checkout-index", "--all", &prefix]).bytes()?;
        Ok(())
    }

    /// As [`Self::write_files`], under the attributes that this index has, and not those of the checkout's files.
    pub fn write_files_apart(&self, folder: &Path) -> anyhow::Result<()> {
        std::fs::create_dir(folder).context("cannot make a folder for the new files")?;
        let write = self.git(&["checkout-index", "--all"]);
        write.env("GIT_WORK_TREE", folder).bytes().map(drop)
    }

    fn set(&self, lines: String) -> anyhow::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let update = self.git(&["update-index", "--index-info"]);
        update.input(lines).bytes().map(drop)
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
            .input(lines)
            .bytes()?;
        let listing = self.git(&["ls-files", "--stage", "-z"]).bytes()?;
        let entries: Option<_> = records(&listing).map(parse).collect();
        entries.context("git listed an index in an unknown form")
    }

    fn git(&self, args: &[&str]) -> GitCall {
        let settings = PLAIN.map(|setting| ["-c", setting]);
        self.checkout
            .git(&[settings.as_flattened(), args].concat())
            .env("GIT_INDEX_FILE", self.folder.path().join("index"))
    }
}

impl Checkout {
    /// As [`ScratchIndex::add`], for files that need no index. One call of git in place of three is a tenth of a capture.
    pub fn add_plain(&self, paths: &[&TreePath]) -> anyhow::Result<BTreeMap<TreePath, TreeEntry>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let lines: String = paths.iter().map(|path| path.quoted() + "\n").collect();
        let hash = self.git(&["hash-object", "-w", "--stdin-paths"]);
        let ids = hash.input(lines).text()?;
        let entries = ids.lines().map(|id| TreeEntry {
            mode: FILE,
            id: id.to_owned(),
        });
        Ok(paths.iter().copied().cloned().zip(entries).collect())
    }

    /// The id of a file's very bytes, with no filter or rule for line ends.
    pub fn raw_id(&self, path: &TreePath) -> anyhow::Result<String> {
        if self.library().is_some() {
            let id = git2::Oid::hash_file(git2::ObjectType::Blob, path.under(self.top()));
            let id = id.with_context(|| format!("cannot read {path}"))?;
            return Ok(id.to_string());
        }
        self.hash_raw(path.quoted(), &[])
    }

    /// As [`Self::raw_id`], and stores those bytes.
    pub fn store_raw(&self, path: &TreePath) -> anyhow::Result<String> {
        self.hash_raw(path.quoted(), &["-w"])
    }

    pub(super) fn hash_raw(
        &self,
        file: impl AsRef<[u8]>,
        options: &[&str],
    ) -> anyhow::Result<String> {
        let hash = [&["hash-object", "--no-filters", "--stdin-paths"], options].concat();
        self.with_batch(&hash, |batch| batch.ask(file.as_ref()))
    }

    /// Whether git sees on this disk which of two modes a file has.
    pub fn can_tell_apart(&self, modes: [u32; 2]) -> anyhow::Result<bool> {
        let key = if modes.contains(&LINK) {
            "core.symlinks"
        } else {
            "core.fileMode"
        };
        let setting = self.git(&["config", "--type=bool", key]).text_if_any()?;
        Ok(setting.as_deref() != Some("false"))
    }

    /// The files that are not checked out, since the checkout is sparse.
    pub fn outside_sparse_checkout(&self) -> anyhow::Result<Vec<TreePath>> {
        let setting = self.git(&["config", "--type=bool", "core.sparseCheckout"]);
        let has_rules = self.git_folder().join("info/sparse-checkout").exists();
        if !has_rules || setting.text_if_any()?.as_deref() != Some("true") {
            return Ok(Vec::new());
        }
        let listing = self.git(&["ls-files", "-t", "-z"]).bytes()?;
        let skipped = records(&listing).filter_map(|record| record.strip_prefix(b"S "));
        Ok(skipped.map(|path| TreePath(path.to_vec())).collect())
    }
}

fn parse(record: &[u8]) -> Option<(TreePath, TreeEntry)> {
    let tab = record.iter().position(|byte| *byte == b'\t')?;
    let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
    let entry = TreeEntry::parse(fields.next()?, fields.next()?)?;
    Some((TreePath(record[tab + 1..].to_vec()), entry))
}
