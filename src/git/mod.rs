//! Every call of git.
//!
//! [`Checkout`] runs the `git` program for all that touches files, the index, a branch or a remote.

mod batch;
mod checkout;
mod commits;
mod head;
mod ids;
mod import;
mod index;
mod library;
mod merge;
mod objects;
mod origin;
mod patch;
pub mod path;
pub mod program;
mod refs;
mod settings;
mod stashes;
mod status;
mod trees;

use std::path::Path;

use git2::{ErrorCode, Repository};
use schemars::JsonSchema;
use serde::Serialize;

use crate::secrets::texts;
use crate::support::error::Warnings;
pub use checkout::{CONFLICT_RESOLUTION, Checkout, Position, way_to_abort};
pub use head::{BranchMove, HeadMove, IndexReset};
pub use ids::{Branch, CommitId, TreeId, branch_in_words};
pub use import::NewCommit;
pub use index::ScratchIndex;
use library::Library;
pub use objects::CommitObject;
pub use patch::ChangedPath;
pub use path::{TreeEntry, TreePath};
pub use refs::{REMOTES, Ref};
pub use stashes::Stash;
pub use status::{ChangedFile, GitStatus, StagedFile};
pub use trees::{Difference, Differences, Paths, removals};

/// The author of every commit that sdd makes for itself has this address.
pub const OUR_ADDRESS: &str = "sdd@invalid";

/// How a blob begins if the file's content is in the store of Git LFS.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.";

/// HEAD as a record has it. Unlike a [`Position`], it has no branch during a rebase.
#[derive(Debug, Default)]
pub struct Head {
    /// It is empty if there is no repository or no commit.
    pub sha: String,
    pub branch: Option<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Commit {
    pub sha: String,
    pub subject: String,
}

texts!(Commit { sha, subject } beside {});

/// How far a commit is from HEAD.
#[derive(Clone, Copy)]
pub struct Distance {
    /// The number of commits that HEAD has and it lacks.
    pub behind: usize,
    /// Whether it is in HEAD's history.
    pub is_ancestor: bool,
}

/// What notes and snapshots ask of git. They are whole without the answers, and name commits by ids that anyone may
/// have written.
impl Checkout {
    /// Warns, and returns `None`, if the checkout at `top` cannot be read.
    pub fn if_readable(top: &Path, warnings: &Warnings) -> Option<Self> {
        let checkout = Self::new(top);
        let program_opens = || checkout.git(&["rev-parse", "--git-dir"]).bytes().is_ok();
        if checkout.library().is_none()
            && !program_opens()
            && let Err(error) = Library::open(top)
        {
            let top = top.display();
            warnings.add(match error.code() {
                ErrorCode::Owner => format!(
                    "git HEAD is unknown: {top} belongs to another user; \
                     trust it with `git config --global --add safe.directory {top}`"
                ),
                _ => format!(
                    "git HEAD is unknown: neither libgit2 nor the `git` program can open {top} ({})",
                    error.message()
                ),
            });
            return None;
        }
        Some(checkout)
    }

    /// Warns if HEAD cannot be read, since an empty id would say that there is no commit yet.
    pub fn head(&self, warnings: &Warnings) -> Head {
        let warn = |error| warnings.add(format!("git HEAD is unknown: {error:#}"));
        self.read_head().map_err(warn).unwrap_or_default()
    }

    fn read_head(&self) -> anyhow::Result<Head> {
        let (commit, reference) = (self.commit_of("HEAD")?, self.target_of("HEAD")?);
        let is_unborn = |reference| self.refs(&[reference]).is_ok_and(|it| it.is_empty());
        anyhow::ensure!(
            commit.is_some() || reference.as_ref().is_some_and(is_unborn),
            "its commit cannot be read"
        );
        Ok(Head {
            sha: commit.unwrap_or_default().to_string(),
            branch: reference.map(|it| it.strip_prefix("refs/heads/").unwrap_or(&it).to_owned()),
        })
    }

    /// An id may come from a file, and must not reach git as an option or as revision syntax.
    pub fn commit_by_id(&self, id: &str) -> Option<CommitObject> {
        self.commit(&CommitId::parse(id).ok()?).ok()?
    }

    /// Returns `None` if this repository lacks the commit, or has no HEAD yet.
    pub fn distance_to(&self, id: &str) -> Option<Distance> {
        let (commit, head) = (self.commit_by_id(id)?.id, self.commit_of("HEAD").ok()??);
        Some(Distance {
            behind: self.commits_between(&commit, &head).ok()?.len(),
            is_ancestor: self.commits_between(&head, &commit).ok()?.is_empty(),
        })
    }

    /// The content of a file in a commit, named from the top level. A status scan would be slow in a large
    /// checkout, and wrong in a sparse one.
    pub fn file_at(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        let tree = self.commit_by_id(commit)?.tree;
        let entry = self.entry_at(&tree, &TreePath(path.into())).ok()??;
        let is_file = [path::FILE, path::EXECUTABLE, path::LINK].contains(&entry.mode);
        is_file.then(|| self.content(&entry.id).ok())?
    }

    /// The commits that `new` has and `old` lacks, newest first. Returns `None` if git lacks either.
    pub fn log_between(&self, old: &str, new: &str) -> Option<Vec<Commit>> {
        let (old, new) = (self.commit_by_id(old)?.id, self.commit_by_id(new)?.id);
        let ids = self.commits_between(&old, &new).ok()?;
        let with_subject = |id: &CommitId| {
            let message = self.commit_by_id(id)?.message;
            let first_paragraph = message.trim().lines().take_while(|it| !it.is_empty());
            Some(Commit {
                sha: id.to_string(),
                subject: Vec::from_iter(first_paragraph.map(str::trim)).join(" "),
            })
        };
        ids.iter().map(with_subject).collect()
    }
}

/// Returns `None` if libgit2 cannot tell.
pub fn has_uncommitted_changes(top: &Path) -> Option<bool> {
    let repository = Repository::open(top).ok()?;
    let mut options = git2::StatusOptions::new();
    options.include_untracked(true).exclude_submodules(true);
    let changes = repository.statuses(Some(&mut options)).ok()?;
    let is_work = |change: git2::StatusEntry<'_>| !change.path_bytes().starts_with(b".sdd/");
    Some(changes.iter().any(is_work))
}

pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn short(sha: &str) -> String {
    sha.chars().take(7).collect()
}
