//! Every call of git.
//!
//! [`Checkout`] runs the `git` program for all that touches files, the index, a branch or a remote.
//! [`Git`] is a checkout that may be absent, for records that are whole without one.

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
pub use refs::Ref;
pub use stashes::Stash;
pub use status::{ChangedFile, GitStatus, StagedFile};
pub use trees::{Difference, Differences, Paths, removals};

/// The author of every commit that sdd makes for itself has this address.
pub const OUR_ADDRESS: &str = "sdd@invalid";

/// How a blob begins if the file's content is in the store of Git LFS.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.";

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

pub struct Git(Option<Checkout>);

impl Head {
    fn of(checkout: &Checkout) -> anyhow::Result<Self> {
        let (commit, reference) = (checkout.commit_of("HEAD")?, checkout.target_of("HEAD")?);
        let is_unborn = |reference| checkout.refs(&[reference]).is_ok_and(|it| it.is_empty());
        anyhow::ensure!(
            commit.is_some() || reference.as_ref().is_some_and(is_unborn),
            "its commit cannot be read"
        );
        Ok(Self {
            sha: commit.unwrap_or_default().to_string(),
            branch: reference.map(|it| it.strip_prefix("refs/heads/").unwrap_or(&it).to_owned()),
        })
    }
}

impl Git {
    /// Opens the checkout whose top level is `top`, and warns if there is one that cannot be read.
    pub fn open(top: Option<&Path>, warnings: &Warnings) -> Self {
        let Some(top) = top else { return Self(None) };
        let checkout = Checkout::new(top);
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
            return Self(None);
        }
        Self(Some(checkout))
    }

    /// Warns if HEAD cannot be read, since an empty id would say that there is no commit yet.
    pub fn head(&self, warnings: &Warnings) -> Head {
        let warn = |error| warnings.add(format!("git HEAD is unknown: {error:#}"));
        let head = self.0.as_ref().map(Head::of).transpose();
        head.map_err(warn).ok().flatten().unwrap_or_default()
    }

    pub fn has_commit(&self, id: &str) -> bool {
        self.commit(id).is_some()
    }

    /// Returns `None` if this repository lacks the commit, or has no HEAD yet.
    pub fn distance_to(&self, id: &str) -> Option<Distance> {
        let checkout = self.0.as_ref()?;
        let (commit, head) = (self.commit(id)?.id, checkout.commit_of("HEAD").ok()??);
        Some(Distance {
            behind: checkout.commits_between(&commit, &head).ok()?.len(),
            is_ancestor: checkout.commits_between(&head, &commit).ok()?.is_empty(),
        })
    }

    pub fn is_present(&self) -> bool {
        self.0.is_some()
    }

    /// The content of a file in a commit, named from the top level. A status scan would be slow in a large
    /// checkout, and wrong in a sparse one.
    pub fn file_at(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        let (checkout, path) = (self.0.as_ref()?, TreePath(path.into()));
        let tree = self.commit(commit)?.tree;
        let entry = checkout.entry_at(&tree, &path).ok()??;
        let is_file = [path::FILE, path::EXECUTABLE, path::LINK].contains(&entry.mode);
        is_file.then(|| checkout.content(&entry.id).ok())?
    }

    /// The commits that `new` has and `old` lacks, newest first. Returns `None` if git lacks either.
    pub fn commits_between(&self, old: &str, new: &str) -> Option<Vec<Commit>> {
        let (old, new) = (self.commit(old)?.id, self.commit(new)?.id);
        let ids = self.0.as_ref()?.commits_between(&old, &new).ok()?;
        let with_subject = |id: &CommitId| {
            let message = self.commit(id)?.message;
            let first_paragraph = message.trim().lines().take_while(|it| !it.is_empty());
            Some(Commit {
                sha: id.to_string(),
                subject: Vec::from_iter(first_paragraph.map(str::trim)).join(" "),
            })
        };
        ids.iter().map(with_subject).collect()
    }

    /// An id may come from a file, and must not reach git as an option or as revision syntax.
    fn commit(&self, id: &str) -> Option<CommitObject> {
        self.0.as_ref()?.commit(&CommitId::parse(id).ok()?).ok()?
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
