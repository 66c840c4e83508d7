//! What differs from HEAD, and what git does not look at.

use std::collections::BTreeMap;
use std::fs;

use anyhow::ensure;

use super::path::{names, parse_mode, records};
use super::{Branch, Checkout, CommitId, Position, TreeEntry, TreePath};
use crate::support::stamp::stamp;
use crate::support::threads::both;

const UNMARKED_INDEX: &str = "sdd-unmarked-index";

#[derive(Debug, Clone, Default)]
pub struct GitStatus {
    pub position: Position,
    pub changes: BTreeMap<TreePath, ChangedFile>,
    /// A folder that is ignored as a whole is one path, which ends in `/`.
    pub ignored: Vec<TreePath>,
    /// These files are on disk, and git was told to take them for unchanged.
    pub unwatched: Vec<TreePath>,
    /// Git was not allowed to look into these folders. Each ends in `/`.
    pub unreadable: Vec<TreePath>,
    /// Where the index differs from HEAD, also in sdd's own files.
    pub staged: Vec<StagedFile>,
    /// Some of sdd's or Bernstein's own files are untracked, and not ignored.
    pub has_untracked_records: bool,
}

#[derive(Debug, Clone)]
pub struct StagedFile {
    pub path: TreePath,
    pub entry: Option<TreeEntry>,
    /// The disk has the same as the index.
    pub is_as_on_disk: bool,
}

#[derive(Debug, Clone, Default)]
pub struct ChangedFile {
    pub in_head: Option<TreeEntry>,
    pub in_index: Option<TreeEntry>,
    /// Git takes the file to be as the index has it. In a sparse checkout it need not be on disk.
    pub is_staged: bool,
    /// It is in the index, and has not been deleted.
    pub is_tracked: bool,
    pub is_untracked: bool,
    /// A submodule, or a repository inside this one.
    pub is_repository: bool,
    pub is_conflicted: bool,
}

impl ChangedFile {
    pub fn is_deletion(&self) -> bool {
        !self.is_tracked && !self.is_untracked
    }

    /// A file that was added with `--intent-to-add` counts, though the index has no content for it.
    fn differs_in_index(&self) -> bool {
        self.in_index != self.in_head || (self.is_tracked && self.in_head.is_none())
    }
}

impl GitStatus {
    pub fn of(checkout: &Checkout) -> anyhow::Result<Self> {
        let watched = || Self::of_watched_files(checkout);
        let (status, unwatched) = both(watched, || unwatched(checkout))?;
        let mut status = status?;
        status.unwatched = unwatched?;
        Ok(status)
    }

    pub fn is_clean(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn uncommitted(&self) -> Vec<String> {
        names(self.changes.keys())
    }

    /// This is quicker, and is enough to tell whether anything has changed.
    pub fn of_watched_files(checkout: &Checkout) -> anyhow::Result<Self> {
        let args = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
        ];
        // Git only warns of a folder that it cannot read, in the user's language unless it is told otherwise.
        let ended = checkout.git(&args).env("LANGUAGE", "en").run()?;
        ensure!(ended.code == Some(0), ended.complaint);
        let mut status = Self::default();
        for record in records(&ended.output) {
            status.take(record);
        }
        // After `git clone --no-checkout` git calls every file deleted, though nobody has deleted any.
        ensure!(
            checkout.git_folder().join("index").exists()
                || !status.changes.values().any(ChangedFile::is_deletion),
            "no files have been checked out here yet; `git checkout` does that"
        );
        let warnings = ended.errors.split(|byte| *byte == b'\n');
        status.unreadable = warnings.filter_map(unreadable_folder).collect();
        for (path, change) in &status.changes {
            status.has_untracked_records |= change.is_untracked && path.is_reserved();
            if change.differs_in_index() {
                status.staged.push(StagedFile {
                    path: path.clone(),
                    entry: change.in_index.clone(),
                    is_as_on_disk: change.is_staged,
                });
            }
        }
        if status.position.branch.as_deref() == Some("(detached)") {
            status.position.branch = checkout.branch()?;
        }
        status.changes.retain(|path, _| !path.is_reserved());
        status.ignored.retain(|path| !path.is_reserved());
        status.unreadable.retain(|path| !path.is_reserved());
        status.ignore_unknown_folders_in_sdd(checkout)?;
        Ok(status)
    }

    /// Bernstein makes more folders in `.sdd/` than can be listed, some with keys in them. So a new file there
    /// counts as someone's work only if HEAD has its folder.
    fn ignore_unknown_folders_in_sdd(&mut self, checkout: &Checkout) -> anyhow::Result<()> {
        let untracked = self.changes.iter().filter(|(_, file)| file.is_untracked);
        let mut starts: Vec<TreePath> = untracked
            .filter_map(|(path, _)| path.start_in_sdd())
            .collect();
        starts.dedup();
        for start in starts {
            if checkout.object(&format!("HEAD:{start}"))?.is_none() {
                self.changes
                    .retain(|path, file| !(file.is_untracked && path.is_within(&start)));
                self.ignored.push(start);
            }
        }
        Ok(())
    }

    fn take(&mut self, record: &[u8]) -> Option<()> {
        let before_path = match record.first()? {
            b'#' => 2,
            b'?' | b'!' => 1,
            b'1' => 8,
            b'u' => 10,
            _ => return None,
        };
        let mut parts = record.splitn(before_path + 1, |byte| *byte == b' ');
        let fields: Vec<&str> = parts
            .by_ref()
            .take(before_path)
            .flat_map(str::from_utf8)
            .collect();
        let rest = parts.next()?;
        let text = || String::from_utf8_lossy(rest).into_owned();
        match fields[..] {
            ["#", "branch.oid"] => self.position.head = CommitId::parse(&text()).ok(),
            ["#", "branch.head"] => self.position.branch = Some(Branch::new(&text())),
            ["#", _] => {}
            ["!"] => self.ignored.push(TreePath(rest.to_vec())),
            // A file that was taken out of the index has two records.
            _ => self
                .changes
                .entry(TreePath(rest.to_vec()))
                .or_default()
                .take(&fields, rest),
        }
        Some(())
    }
}

impl ChangedFile {
    fn take(&mut self, fields: &[&str], path: &[u8]) {
        match *fields {
            ["1", sides, kind, head_mode, index_mode, mode, head, index] => {
                self.in_head = TreeEntry::parse(head_mode, head);
                self.in_index = TreeEntry::parse(index_mode, index);
                self.is_staged = sides.ends_with('.');
                self.is_tracked = parse_mode(mode).is_some();
                self.is_repository = kind.starts_with('S');
            }
            ["u", _, kind, _, head_mode, _, mode, _, head, _] => {
                self.in_head = TreeEntry::parse(head_mode, head);
                self.in_index = self.in_head.clone();
                self.is_tracked = parse_mode(mode).is_some();
                self.is_repository = kind.starts_with('S');
                self.is_conflicted = true;
            }
            _ => {
                self.is_untracked = true;
                self.is_repository |= path.ends_with(b"/");
            }
        }
    }
}

impl Checkout {
    /// Those of the `paths` that git would ignore if they were untracked.
    pub fn ignored_among(&self, paths: &[&TreePath]) -> anyhow::Result<Vec<TreePath>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Git refuses a path that leads through a link. The dot keeps a name that starts with a colon from being
        // read as a pattern.
        let is_link = |folder: TreePath| folder.under(self.top()).is_symlink();
        let input = paths
            .iter()
            .filter(|path| !path.folders().any(is_link))
            .flat_map(|it| [b"./", &it.0[..], b"\0"].concat());
        let check = self.git(&["check-ignore", "--no-index", "-z", "--stdin"]);
        let (_, listing) = check.input(Vec::from_iter(input)).finish(&[0, 1])?;
        let paths = records(&listing).filter_map(|record| record.strip_prefix(b"./"));
        Ok(paths.map(|path| TreePath(path.to_vec())).collect())
    }
}

fn unreadable_folder(warning: &[u8]) -> Option<TreePath> {
    let rest = warning.strip_prefix(b"warning: could not open directory '")?;
    let end = rest.windows(4).rposition(|it| it == b"/': ")?;
    Some(TreePath(rest[..=end].to_vec()))
}

/// `git ls-files -v` marks a file that is assumed unchanged with a small letter, and one that is skipped with `S`.
fn unwatched(checkout: &Checkout) -> anyhow::Result<Vec<TreePath>> {
    // Most indexes have no such mark. That is remembered for as long as the index stays the same.
    let memo = checkout.git_folder().join(UNMARKED_INDEX);
    let stamp = Some(stamp(&checkout.git_folder().join("index"))).filter(|it| !it.is_empty());
    if stamp.is_some() && fs::read_to_string(&memo).ok() == stamp {
        return Ok(Vec::new());
    }
    let listing = checkout.git(&["ls-files", "-v", "-z"]).bytes()?;
    let marked = records(&listing).filter(|record| matches!(record[0], b'S' | b'a'..=b'z'));
    let paths = marked.filter_map(|record| Some(TreePath(record.get(2..)?.to_vec())));
    let mut paths: Vec<TreePath> = paths.collect();
    if let Some(stamp) = stamp.filter(|_| paths.is_empty()) {
        // The memo only saves time.
        let _ = fs::write(memo, stamp);
    }
    let is_on_disk = |path: &TreePath| path.metadata(checkout.top()).is_ok();
    paths.retain(|path| !path.is_reserved() && is_on_disk(path));
    Ok(paths)
}
