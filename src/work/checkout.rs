//! One git checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use tempfile::TempDir;

use crate::git::program::{GitCall, GitProgram};
use crate::git_folder;

/// Each of these is in the git folder while git is in the middle of that operation.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

#[derive(Clone)]
pub struct Checkout {
    top: PathBuf,
    /// If this is set, new objects go here and not into the repository.
    scratch_objects: Option<Arc<TempDir>>,
}

/// Where HEAD is.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Position {
    /// There is no HEAD before the first commit.
    pub head: Option<String>,
    /// During a rebase this is the branch that is being rebased.
    pub branch: Option<String>,
}

impl Checkout {
    pub fn new(top: &Path) -> Self {
        Self {
            top: top.to_owned(),
            scratch_objects: None,
        }
    }

    /// Another checkout of the same repository.
    pub fn worktree(&self, top: &Path) -> Self {
        Self {
            top: top.to_owned(),
            ..self.clone()
        }
    }

    /// Comparing and merging make objects. With this they work where the git folder may only be read.
    pub fn with_scratch_objects(&self) -> anyhow::Result<Self> {
        let common = git_folder::common(&self.top).context("the git folder is gone")?;
        let objects = tempfile::tempdir().context("cannot make a temporary folder")?;
        let alternate = common.join("objects").into_os_string();
        fs::create_dir(objects.path().join("info"))?;
        fs::write(
            objects.path().join("info/alternates"),
            alternate.as_encoded_bytes(),
        )?;
        Ok(Self {
            top: self.top.clone(),
            scratch_objects: Some(Arc::new(objects)),
        })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn git_folder(&self) -> PathBuf {
        git_folder::own(&self.top)
    }

    /// Fails with the cause if nothing can be written to the git folder, as in some agents' sandboxes.
    pub fn require_writable(&self) -> anyhow::Result<()> {
        let folder = self.git_folder();
        tempfile::tempfile_in(&folder)
            .map(drop)
            .map_err(|error| anyhow::anyhow!(error.kind()))
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    pub(super) fn git(&self, args: &[&str]) -> GitCall {
        let call = GitProgram::new(&self.top).call(args);
        match &self.scratch_objects {
            Some(objects) => call.env("GIT_OBJECT_DIRECTORY", objects.path()),
            None => call,
        }
    }

    pub(super) fn position(&self) -> anyhow::Result<Position> {
        Ok(Position {
            head: self.commit_of("HEAD")?,
            branch: self.branch()?,
        })
    }

    pub fn branch(&self) -> anyhow::Result<Option<String>> {
        let being_rebased = || {
            let folders = ["rebase-merge", "rebase-apply"].map(|name| self.git_folder().join(name));
            let mut files = folders.iter().map(|folder| folder.join("head-name"));
            files.find_map(|file| fs::read_to_string(file).ok())
        };
        let reference = self.git(&["symbolic-ref", "-q", "HEAD"]).text_if_any()?;
        let reference = reference.or_else(being_rebased).unwrap_or_default();
        let branch = reference.trim_end().strip_prefix("refs/heads/");
        Ok(branch.map(str::to_owned))
    }

    /// What git is in the middle of, if anything.
    pub(super) fn operation(&self) -> Option<String> {
        let folder = self.git_folder();
        let (_, operation) = OPERATIONS
            .iter()
            .find(|(sign, _)| folder.join(sign).exists())?;
        Some((*operation).to_owned())
    }
}
