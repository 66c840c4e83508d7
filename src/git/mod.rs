//! What we ask of git. libgit2 answers, or else the `git` program: only that can
//! open reftable and SHA-256 repositories.

pub mod distance;
pub mod program;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use git2::{ErrorCode, Oid, Repository};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Warnings;

#[derive(Debug, Default)]
pub struct Head {
    /// Empty with no repository or no commit.
    pub sha: String,
    pub branch: Option<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Commit {
    pub sha: String,
    pub subject: String,
}

pub enum Git {
    Library(Repository),
    Program(PathBuf),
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
        if run(top, &["rev-parse", "--git-dir"]).is_some() {
            return Self::Program(top.to_owned());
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
        let (sha, reference) = match self {
            Self::Library(repository) => (
                repository
                    .refname_to_id("HEAD")
                    .ok()
                    .map(|id| id.to_string()),
                repository.find_reference("HEAD").ok().and_then(|head| {
                    Some(String::from_utf8_lossy(head.symbolic_target_bytes()?).into_owned())
                }),
            ),
            Self::Program(top) => (
                run_text(top, &["rev-parse", "--verify", "-q", "HEAD"]),
                run_text(top, &["symbolic-ref", "-q", "HEAD"]),
            ),
            Self::Absent => (None, None),
        };
        let branch =
            reference.map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned());
        Head {
            sha: sha.unwrap_or_default(),
            branch,
        }
    }

    pub fn is_present(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// The committed content of a file, named from the top level. A status scan would be slow in a
    /// large checkout, and wrong in a sparse one.
    pub fn file_at_head(&self, path: &str) -> Option<Vec<u8>> {
        match self {
            Self::Library(repository) => {
                let entry = repository
                    .head()
                    .ok()?
                    .peel_to_tree()
                    .ok()?
                    .get_path(Path::new(path))
                    .ok()?;
                Some(repository.find_blob(entry.id()).ok()?.content().to_vec())
            }
            Self::Program(top) => run(top, &["cat-file", "blob", &format!("HEAD:{path}")]),
            Self::Absent => None,
        }
    }

    /// The commits that `new` has and `old` lacks, newest first; `None` if git lacks either.
    pub fn commits_between(&self, old: &str, new: &str) -> Option<Vec<Commit>> {
        // Both come from files, and must not reach the program as options or revision syntax.
        if !is_commit_id(old) || !is_commit_id(new) {
            return None;
        }
        match self {
            Self::Library(repository) => walk(repository, old, new).ok(),
            Self::Program(top) => {
                let log = run_text(
                    top,
                    &[
                        "log",
                        "--no-show-signature",
                        "--format=%H %s",
                        &format!("{old}..{new}"),
                        "--",
                    ],
                )?;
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

fn run(top: &Path, args: &[&str]) -> Option<Vec<u8>> {
    let output = program::command(top)
        .args(args)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then_some(output.stdout)
}

fn run_text(top: &Path, args: &[&str]) -> Option<String> {
    run(top, args).map(|output| String::from_utf8_lossy(&output).trim_end().to_owned())
}
