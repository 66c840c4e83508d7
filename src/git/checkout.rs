//! One git checkout.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Context;
use tempfile::TempDir;

use super::batch::Batch;
use super::library::Library;
use super::program::{GitCall, GitProgram};
use super::{Branch, CommitId};
use crate::support::git_folder;

/// Each of these is in the git folder while git is in the middle of that operation.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge/head-name", "rebase"),
    ("rebase-apply/applying", PATCH_SERIES),
    ("rebase-apply/head-name", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];
const PATCH_SERIES: &str = "patch series";
/// A `git stash pop` or a `git merge --squash` that meets a conflict leaves no sign of itself but in the index.
pub const CONFLICT_RESOLUTION: &str = "conflict resolution";

/// The command with which git gives up `operation`.
pub fn way_to_abort(operation: &str) -> String {
    match operation {
        PATCH_SERIES => "git am --abort".to_owned(),
        CONFLICT_RESOLUTION => "git reset --merge".to_owned(),
        _ => format!("git {operation} --abort"),
    }
}

#[derive(Clone)]
pub struct Checkout {
    top: PathBuf,
    /// If this is set, new objects go here and not into the repository.
    scratch_objects: Option<Arc<TempDir>>,
    runs_hooks: bool,
    /// The batches that have been started, by their arguments.
    batches: Arc<Mutex<HashMap<String, Batch>>>,
    library: Arc<OnceLock<Option<Library>>>,
}

/// Where HEAD is.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Position {
    /// There is no HEAD before the first commit.
    pub head: Option<CommitId>,
    /// During a rebase this is the branch that is being rebased.
    pub branch: Option<Branch>,
}

impl Checkout {
    pub fn new(top: &Path) -> Self {
        Self {
            top: top.to_owned(),
            scratch_objects: None,
            runs_hooks: true,
            batches: Arc::default(),
            library: Arc::default(),
        }
    }

    /// Another checkout of the same repository.
    pub fn worktree(&self, top: &Path) -> Self {
        Self {
            top: top.to_owned(),
            batches: Arc::default(),
            library: Arc::default(),
            ..self.clone()
        }
    }

    /// For a process that runs while someone works here, since a hook may rewrite the files.
    pub fn without_hooks(self) -> Self {
        Self {
            runs_hooks: false,
            ..self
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
            scratch_objects: Some(Arc::new(objects)),
            ..Self::new(&self.top)
        })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn git_folder(&self) -> PathBuf {
        git_folder::own(&self.top)
    }

    /// The git folder that all worktrees of the repository share.
    pub fn common_folder(&self) -> PathBuf {
        git_folder::common(&self.top).unwrap_or_else(|| self.git_folder())
    }

    /// Fails with the cause if nothing can be written to the git folder, as in some agents' sandboxes.
    pub fn require_writable(&self) -> anyhow::Result<()> {
        let folder = self.git_folder();
        tempfile::tempfile_in(&folder)
            .map(drop)
            .map_err(|error| anyhow::anyhow!(error.kind()))
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// Gives `None` where only the program will do. It alone knows of scratch objects.
    pub(super) fn library(&self) -> Option<&Library> {
        let library = self.library.get_or_init(|| Library::open(&self.top).ok());
        library.as_ref().filter(|_| self.scratch_objects.is_none())
    }

    pub(super) fn git(&self, args: &[&str]) -> GitCall {
        let program = GitProgram {
            runs_hooks: self.runs_hooks,
            ..GitProgram::new(&self.top)
        };
        // A worktree that is being removed would otherwise be taken for a folder of the checkout around it.
        let above = self.top.parent().unwrap_or(&self.top);
        let call = program.call(args).env("GIT_CEILING_DIRECTORIES", above);
        match &self.scratch_objects {
            Some(objects) => call.env("GIT_OBJECT_DIRECTORY", objects.path()),
            None => call,
        }
    }

    pub(super) fn with_batch<T>(
        &self,
        args: &[&str],
        talk: impl FnOnce(&mut Batch) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner);
        let batch = match batches.entry(args.join(" ")) {
            Entry::Occupied(running) => running.into_mut(),
            Entry::Vacant(place) => place.insert(Batch::start(self.git(args))?),
        };
        talk(batch).inspect_err(|_| batches.clear())
    }

    pub fn position(&self) -> anyhow::Result<Position> {
        Ok(Position {
            head: self.commit_of("HEAD")?,
            branch: self.branch()?,
        })
    }

    pub fn branch(&self) -> anyhow::Result<Option<Branch>> {
        let reference = self.target_of("HEAD")?;
        let branch = reference.and_then(|it| Branch::of_reference(&it));
        Ok(branch.or_else(|| being_rebased(&self.git_folder())))
    }

    /// What git is in the middle of, if anything.
    pub fn operation(&self) -> Option<String> {
        let folder = self.git_folder();
        let (_, operation) = OPERATIONS
            .iter()
            .find(|(sign, _)| folder.join(sign).exists())?;
        Some((*operation).to_owned())
    }

    /// The commit that `git merge --squash` has brought in, until that is committed or reset.
    pub fn being_squashed(&self) -> Option<CommitId> {
        let message = fs::read(self.git_folder().join("SQUASH_MSG")).ok()?;
        let message = String::from_utf8_lossy(&message);
        let commit = message.lines().find_map(|it| it.strip_prefix("commit "))?;
        CommitId::parse(commit).ok()
    }
}

/// The branch that the checkout with this `git_folder` is rebasing. Its HEAD is detached meanwhile.
pub(super) fn being_rebased(git_folder: &Path) -> Option<Branch> {
    let read = |name| fs::read_to_string(git_folder.join(name).join("head-name")).ok();
    let reference = ["rebase-merge", "rebase-apply"]
        .into_iter()
        .find_map(read)?;
    Branch::of_reference(reference.trim_end())
}
