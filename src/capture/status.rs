//! What differs from HEAD, from one `git status`.

use std::collections::BTreeMap;

use super::checkout::Checkout;
use super::entry::{TreeEntry, TreePath, parse_mode};
use crate::git::is_commit_id;

#[derive(Debug, Default)]
pub struct GitStatus {
    /// There is no HEAD before the first commit.
    pub(super) head: Option<String>,
    pub(super) changes: BTreeMap<TreePath, ChangedFile>,
}

#[derive(Debug, Default)]
pub struct ChangedFile {
    pub in_head: Option<TreeEntry>,
    /// What the index has, if git takes the file to be the same. In a sparse checkout it need not be on disk.
    pub staged: Option<TreeEntry>,
    /// The file's mode as git sees it, if it is tracked and there.
    pub mode: Option<u32>,
    pub is_untracked: bool,
    /// A submodule, or a repository inside this one.
    pub is_repository: bool,
    pub is_conflicted: bool,
}

impl ChangedFile {
    pub fn is_deletion(&self) -> bool {
        self.mode.is_none() && !self.is_untracked
    }
}

impl GitStatus {
    pub fn of(checkout: &Checkout) -> anyhow::Result<Self> {
        let args = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
        ];
        let mut status = Self::default();
        for record in checkout.git(&args).bytes()?.split(|byte| *byte == 0) {
            status.take(record);
        }
        status.changes.retain(|path, _| !path.is_in_sdd());
        Ok(status)
    }

    fn take(&mut self, record: &[u8]) -> Option<()> {
        let before_path = match record.first()? {
            b'#' => 2,
            b'?' => 1,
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
        if fields[0] == "#" {
            let commit = str::from_utf8(rest)
                .ok()
                .filter(|id| fields[1] == "branch.oid" && is_commit_id(id))?;
            self.head = Some(commit.to_owned());
            return Some(());
        }
        // A file that was taken out of the index has two records.
        let change = self.changes.entry(TreePath(rest.to_vec())).or_default();
        match fields[..] {
            [
                "1",
                sides,
                kind,
                head_mode,
                index_mode,
                mode,
                head_id,
                index_id,
            ] => {
                change.in_head = TreeEntry::parse(head_mode, head_id);
                change.staged =
                    TreeEntry::parse(index_mode, index_id).filter(|_| sides.ends_with('.'));
                change.mode = parse_mode(mode);
                change.is_repository = kind.starts_with('S');
            }
            ["u", _, kind, _, head_mode, _, mode, _, head_id, _] => {
                change.in_head = TreeEntry::parse(head_mode, head_id);
                change.mode = parse_mode(mode);
                change.is_repository = kind.starts_with('S');
                change.is_conflicted = true;
            }
            _ => {
                (change.is_untracked, change.is_repository) =
                    (true, change.is_repository || rest.ends_with(b"/"))
            }
        }
        Some(())
    }
}
