//! One git checkout, and its memory of the work that has been in it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::entry::{LINK, TreeEntry, TreePath};
use crate::git::is_commit_id;
use crate::git::program::{GitCall, GitProgram};
use crate::git_folder;

/// In the checkout's own git folder, so that it goes when a worktree does. A line has a task's key and a tree's id.
const MEMORY: &str = "sdd-work";

pub struct Checkout(GitProgram);

impl Checkout {
    pub fn new(top: &Path) -> Self {
        Self(GitProgram::new(top))
    }

    pub fn top(&self) -> &Path {
        &self.0.top
    }

    pub(super) fn git(&self, args: &[&str]) -> GitCall {
        self.0.call(args)
    }

    /// The entries that files of the given modes make, once git's filters have had them. With `store` they enter git.
    pub(super) fn hash(
        &self,
        files: &[(&TreePath, u32)],
        store: bool,
    ) -> anyhow::Result<Vec<TreeEntry>> {
        let hash = |more: &[&str], input| {
            let args = [
                &["-c", "core.safecrlf=false", "hash-object"],
                more,
                store.then_some("-w").as_slice(),
            ]
            .concat();
            self.git(&args).input(input).text()
        };
        // A link's content is its target, and git would read through it.
        let plain = files.iter().filter(|(_, mode)| *mode != LINK);
        let paths: String = plain.map(|(path, _)| path.quoted() + "\n").collect();
        let ids = if paths.is_empty() {
            String::new()
        } else {
            hash(&["--stdin-paths"], paths.into_bytes())?
        };
        let mut ids = ids.lines();
        let mut entries = Vec::new();
        for (path, mode) in files {
            let id = match *mode {
                LINK => hash(&["--stdin"], link_target(&path.under(self.top()))?)?,
                _ => ids.next().unwrap_or_default().to_owned(),
            };
            ensure!(is_commit_id(&id), "git gave no id for {path}");
            entries.push(TreeEntry { mode: *mode, id });
        }
        Ok(entries)
    }

    /// The trees that were captured or restored here, for the task of `key` or else for any, oldest first.
    pub(super) fn trees_had(&self, key: Option<&str>) -> Vec<String> {
        let memory = fs::read_to_string(self.git_folder().join(MEMORY)).unwrap_or_default();
        let lines = memory.lines().filter_map(|line| line.split_once(' '));
        let fitting = lines
            .filter(|(its_key, tree)| key.is_none_or(|key| key == *its_key) && is_commit_id(tree));
        fitting.map(|(_, tree)| tree.to_owned()).collect()
    }

    /// Without this a later restore is only more careful, so it is not worth failing for.
    pub(super) fn remember(&self, key: &str, trees: &[String]) {
        let had = self.trees_had(Some(key));
        let lines: String = trees
            .iter()
            .filter(|tree| !had.contains(tree))
            .map(|tree| format!("{key} {tree}\n"))
            .collect();
        let memory = fs::File::options()
            .append(true)
            .create(true)
            .open(self.git_folder().join(MEMORY));
        let _ = memory.and_then(|mut memory| memory.write_all(lines.as_bytes()));
    }

    pub fn git_folder(&self) -> PathBuf {
        git_folder::own(self.top())
    }
}

/// Where the file system has no links, git keeps one as a file that holds its target.
fn link_target(path: &Path) -> std::io::Result<Vec<u8>> {
    fs::read_link(path)
        .map(|target| target.into_os_string().into_encoded_bytes())
        .or_else(|_| fs::read(path))
}
