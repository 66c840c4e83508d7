//! Every call of git.
//!
//! [`Git`] answers a few quick questions through libgit2, or else through the `git` program, which alone can open
//! reftable and SHA-256 repositories. [`Checkout`] is for captured work, and always runs the program.

mod batch;
mod checkout;
mod commits;
mod head;
mod ids;
mod import;
mod index;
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

use git2::{ErrorCode, Oid, Repository};
use schemars::JsonSchema;
use serde::Serialize;

use crate::secrets::texts;
use crate::support::error::Warnings;
pub use checkout::{CONFLICT_RESOLUTION, Checkout, Position, way_to_abort};
pub use head::{BranchMove, HeadMove, IndexReset};
pub use ids::{Branch, CommitId, TreeId, branch_in_words};
pub use import::NewCommit;
pub use index::ScratchIndex;
pub use objects::CommitObject;
pub use patch::ChangedPath;
pub use path::{TreeEntry, TreePath};
use program::GitProgram;
pub use refs::Ref;
pub use stashes::Stash;
pub use status::{ChangedFile, GitStatus, StagedFile};
pub use trees::{Difference, Differences, Paths};

/// The author of every commit that sdd makes for itself has this address.
pub const OUR_ADDRESS: &str = "sdd@invalid";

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

pub enum Git {
    Library(Repository),
    Program(GitProgram),
    Absent,
}

impl Git {
    /// Opens the checkout whose top level is `top`, and warns if there is one that cannot be read.
    pub fn open(top: Option<&Path>, warnings: &Warnings) -> Self {
        let Some(top) = top else { return Self::Absent };
        let error = match Repository::open(top) {
            Ok(repository) => return Self::Library(repository),
            Err(error) => error,
        };
        let program = GitProgram::new(top);
        if program.call(&["rev-parse", "--git-dir"]).bytes().is_ok() {
            return Self::Program(program);
        }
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
        Self::Absent
    }

    pub fn head(&self) -> Head {
        let branch = self
            .head_reference()
            .map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned());
        let sha = match self {
            Self::Library(repository) => repository
                .refname_to_id("HEAD")
                .ok()
                .map(|id| id.to_string()),
            Self::Program(git) => git
                .call(&["rev-parse", "--verify", "-q", "HEAD"])
                .text()
                .ok(),
            Self::Absent => None,
        };
        Head {
            sha: sha.unwrap_or_default(),
            branch,
        }
    }

    fn head_reference(&self) -> Option<String> {
        match self {
            Self::Library(repository) => {
                let head = repository.find_reference("HEAD").ok()?;
                Some(String::from_utf8_lossy(head.symbolic_target_bytes()?).into_owned())
            }
            Self::Program(git) => git.call(&["symbolic-ref", "-q", "HEAD"]).text().ok(),
            Self::Absent => None,
        }
    }

    pub fn has_commit(&self, id: &str) -> bool {
        match self {
            // An id may come from a file, and must not reach the program as an option or as revision syntax.
            _ if !is_commit_id(id) => false,
            Self::Library(repository) => {
                Oid::from_str(id).is_ok_and(|id| repository.find_commit(id).is_ok())
            }
            Self::Program(git) => git
                .call(&["cat-file", "-e", &format!("{id}^{{commit}}")])
                .bytes()
                .is_ok(),
            Self::Absent => false,
        }
    }

    /// Returns `None` if this repository lacks the commit, or has no HEAD yet.
    pub fn distance_to(&self, id: &str) -> Option<Distance> {
        let (behind, ahead) = match self {
            _ if !is_commit_id(id) => return None,
            Self::Library(repository) => {
                let head = repository.refname_to_id("HEAD").ok()?;
                repository
                    .graph_ahead_behind(head, Oid::from_str(id).ok()?)
                    .ok()?
            }
            Self::Program(git) => {
                let counts = git
                    .call(&[
                        "rev-list",
                        "--left-right",
                        "--count",
                        &format!("HEAD...{id}"),
                        "--",
                    ])
                    .text()
                    .ok()?;
                let (behind, ahead) = counts.split_once('\t')?;
                (behind.parse().ok()?, ahead.parse().ok()?)
            }
            Self::Absent => return None,
        };
        Some(Distance {
            behind,
            is_ancestor: ahead == 0,
        })
    }

    pub fn is_present(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// The content of a file in a commit, named from the top level. A status scan would be slow in a large
    /// checkout, and wrong in a sparse one.
    pub fn file_at(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        match self {
            _ if !is_commit_id(commit) => None,
            Self::Library(repository) => {
                let commit = repository.find_commit(Oid::from_str(commit).ok()?).ok()?;
                let entry = commit.tree().ok()?.get_path(Path::new(path)).ok()?;
                Some(repository.find_blob(entry.id()).ok()?.content().to_vec())
            }
            Self::Program(git) => git
                .call(&["cat-file", "blob", &format!("{commit}:{path}")])
                .bytes()
                .ok(),
            Self::Absent => None,
        }
    }

    /// The commits that `new` has and `old` lacks, newest first. Returns `None` if git lacks either.
    pub fn commits_between(&self, old: &str, new: &str) -> Option<Vec<Commit>> {
        match self {
            _ if !is_commit_id(old) || !is_commit_id(new) => None,
            Self::Library(repository) => walk(repository, old, new).ok(),
            Self::Program(git) => {
                let range = format!("{old}..{new}");
                let log = git
                    .call(&["log", "--no-show-signature", "--format=%H %s", &range, "--"])
                    .text()
                    .ok()?;
                let commits = log
                    .lines()
                    .map(|line| line.split_once(' ').unwrap_or((line, "")));
                Some(
                    commits
                        .map(|(sha, subject)| Commit {
                            sha: sha.to_owned(),
                            subject: subject.to_owned(),
                        })
                        .collect(),
                )
            }
            Self::Absent => None,
        }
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

/// The address that the user commits under, since some remotes take only commits by whoever pushes them.
pub fn committer_address(top: &Path) -> String {
    let address = match Git::open(Some(top), &Warnings::default()) {
        Git::Library(repository) => repository
            .committer_from_env()
            .ok()
            .map(|user| String::from_utf8_lossy(user.email_bytes()).into_owned()),
        Git::Program(git) => {
            let user = git.call(&[
                "-c",
                "user.useConfigOnly=true",
                "var",
                "GIT_COMMITTER_IDENT",
            ]);
            let user = user.text().unwrap_or_default();
            user.split(['<', '>']).nth(1).map(str::to_owned)
        }
        Git::Absent => None,
    };
    let is_usable = |address: &String| !address.is_empty() && !address.contains(char::is_control);
    address.filter(is_usable).unwrap_or(OUR_ADDRESS.to_owned())
}

pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn short(sha: &str) -> String {
    sha.chars().take(7).collect()
}

fn walk(repository: &Repository, old: &str, new: &str) -> Result<Vec<Commit>, git2::Error> {
    let mut walk = repository.revwalk()?;
    walk.push(Oid::from_str(new)?)?;
    walk.hide(Oid::from_str(old)?)?;
    walk.map(|id| {
        let commit = repository.find_commit(id?)?;
        let subject =
            String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned();
        Ok(Commit {
            sha: commit.id().to_string(),
            subject,
        })
    })
    .collect()
}
