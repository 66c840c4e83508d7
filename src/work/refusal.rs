//! The reasons for which a command that was to write files changes nothing.

use std::fmt;

use crate::git::path::names;
use crate::git::{Branch, CommitId, GitStatus, Paths, short, way_to_abort};
use crate::support::advice::Advice;
use crate::support::words::{quoted, some_of};

const MOST_NAMED: usize = 20;

/// Why nothing was changed. It travels as an error, and the caller adds the way out.
#[derive(Debug, Clone)]
pub enum Refusal {
    /// These files conflict with uncommitted edits here.
    Edits(Vec<String>),
    /// A version of these is staged and in no file, and HEAD would get another.
    Staged(Vec<String>),
    /// These conflict with commits here.
    Commits(Vec<String>),
    /// Something that no capture holds is in the place of these.
    Uncaptured(Vec<String>),
    /// The id of a task, and its edits, which would go along to another branch.
    OtherTask(String, Vec<String>),
    /// The work's branch is checked out in this worktree, and HEAD is on the branch of the task with this id.
    InUse(String, String),
    Diverged(Branch),
    /// HEAD lacks this commit of that default branch.
    Behind(Branch, CommitId),
    EarlierWork,
    BranchName(Branch),
    NoCommit,
    /// Git is in the middle of this.
    Operation(String),
    /// HEAD is detached at this commit, which no branch has.
    Detached(CommitId),
    /// The step began this operation of git's, and did not end it.
    Began(String),
    /// For this reason a step is taken back only if it is named.
    Unnamed(String),
    /// Any other reason, in words that can follow "since".
    Other(String),
}

impl Refusal {
    /// Fails with `refusal` if there are any such `paths`.
    pub(super) fn over(paths: &Paths, refusal: fn(Vec<String>) -> Self) -> Result<(), Self> {
        if paths.is_empty() {
            return Ok(());
        }
        Err(refusal(names(paths)))
    }

    /// What to do about it, where that is the same for every command.
    pub fn way_out(&self) -> Option<Advice> {
        let from_top = |file| quoted(&format!(":(top,literal){file}"));
        let files = Vec::from_iter(self.files().iter().take(100).map(from_top)).join(" ");
        let (words, command) = match self {
            Self::Uncaptured(_) => (
                "move it away, or stash it with",
                format!("git stash --all -- {files}"),
            ),
            Self::Staged(_) => (
                "if you do not need that, run",
                format!("git reset -q -- {files}"),
            ),
            Self::Operation(name) | Self::Began(name) => {
                ("finish it, or give it up with", way_to_abort(name))
            }
            Self::Detached(head) => (
                "keep them with",
                format!("git branch kept-{0} {0}", short(head)),
            ),
            _ => return None,
        };
        Some(Advice::run(
            &format!("{words} {{}}, and try again"),
            command,
        ))
    }

    /// The files that it is about.
    pub fn files(&self) -> &[String] {
        match self {
            Self::Edits(files)
            | Self::Staged(files)
            | Self::Commits(files)
            | Self::Uncaptured(files)
            | Self::OtherTask(_, files) => files,
            _ => &[],
        }
    }
}

/// The way out where edits are in the way, if there are any. The stash must not take the files in `.sdd/` along.
pub fn stash_advice(status: &GitStatus) -> Option<Advice> {
    let stash = match status.has_untracked_records {
        true => "git stash -u -- :/ ':(top,exclude,glob)**/.sdd/**'",
        false => "git stash -u",
    };
    (!status.is_clean())
        .then(|| Advice::run("set the edits here aside with {}, and try again", stash))
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = some_of(self.files(), MOST_NAMED);
        match self {
            Self::Edits(_) => write!(f, "it conflicts with uncommitted edits here, in {files}"),
            Self::Staged(_) => write!(
                f,
                "it would replace a version that is staged and in no file, of {files}"
            ),
            Self::Commits(_) => write!(f, "it conflicts with commits here, in {files}"),
            Self::Uncaptured(_) => write!(
                f,
                "it would overwrite what git ignores or no capture has, in {files}"
            ),
            Self::OtherTask(id, _) => write!(
                f,
                "the uncommitted edits of task {id} would go along to another branch, in {files}"
            ),
            Self::InUse(worktree, id) => write!(
                f,
                "here it would become part of task {id}; resume it in {worktree}, which is on its branch"
            ),
            Self::Diverged(branch) => write!(
                f,
                "the branch {branch} here would lose commits that neither the work nor a remote has"
            ),
            Self::Behind(branch, commit) => write!(
                f,
                "the work is built on commit {} of {branch}, which HEAD lacks",
                short(commit)
            ),
            Self::EarlierWork => f.write_str(
                "this checkout has had earlier work on the job, which edits alone cannot replace",
            ),
            Self::BranchName(name) => write!(
                f,
                "the name {name} is taken or not valid for a new branch here"
            ),
            Self::NoCommit => f.write_str("the work has no commit that a branch could start at"),
            Self::Operation(name) => write!(f, "this checkout is in the middle of a {name}"),
            Self::Detached(_) => {
                f.write_str("HEAD has commits that are on no branch, and would be left behind")
            }
            Self::Began(name) => write!(f, "it began a {name}, which only git can take back"),
            Self::Unnamed(why) | Self::Other(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for Refusal {}
