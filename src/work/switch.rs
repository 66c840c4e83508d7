//! Moves HEAD to the branch that some work was left on. A branch is only ever created or fast-forwarded.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::base;
use super::checkout::{Checkout, Position};
use super::entry::{names, records};
use super::files::Files;
use super::stored::Capture;
use crate::advice::Advice;
use crate::words::some_of;

const REASON: &str = "sdd: fast-forward";

#[derive(Clone, Serialize, Deserialize)]
pub struct HeadMove {
    branch: String,
    /// The branch does not exist yet if this is `None`.
    old_tip: Option<String>,
    pub new_tip: String,
}

/// Why HEAD cannot move.
#[derive(Debug)]
pub struct SwitchRefused {
    why: String,
    pub way_out: Option<Advice>,
}

impl SwitchRefused {
    fn new(why: String) -> Self {
        Self { why, way_out: None }
    }

    pub(super) fn for_later_commits(branch: String, files: &[String]) -> Self {
        Self {
            why: format!(
                "later commits on the branch {branch} here change the same lines of {} as the work",
                some_of(files, 10)
            ),
            way_out: Some(Advice::GoToBranch(branch)),
        }
    }
}

impl fmt::Display for SwitchRefused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.why)
    }
}

impl std::error::Error for SwitchRefused {}

impl HeadMove {
    /// Gives `None` if HEAD is on that branch already, and has the work's commits.
    pub fn to(
        checkout: &Checkout,
        work: &Capture,
        files: &Files,
    ) -> anyhow::Result<Result<Option<Self>, SwitchRefused>> {
        let refuse = |why: String| Ok(Err(SwitchRefused::new(why)));
        let (Some(branch), Some(its_head)) = (&work.facts.position.branch, work.head()) else {
            return refuse("the work does not record a branch with a commit".to_owned());
        };
        let reference = format!("refs/heads/{branch}");
        let is_valid = checkout
            .git(&["check-ref-format", &reference])
            .text_if_any()?;
        if is_valid.is_none() || branch.starts_with('-') || branch == "HEAD" {
            return refuse(format!("git takes no branch named {branch}"));
        }
        let old_tip = checkout.commit_of(&reference)?;
        let is_on_branch = files.position.branch.as_ref() == Some(branch);
        let new_tip = match &old_tip {
            Some(tip) if checkout.is_ancestor(its_head, tip)? => tip,
            Some(tip) if !checkout.is_ancestor(tip, its_head)? => {
                // A branch that has only been pulled, or has been at the work's commit, is no older state of the work.
                let way_out = if base::is_on_trunk(checkout, tip)? {
                    None
                } else if checkout
                    .positions_of(branch)?
                    .iter()
                    .any(|it| it == its_head)
                {
                    (!is_on_branch).then(|| Advice::GoToBranch(branch.clone()))
                } else {
                    Some(Advice::SetBranchAside(branch.clone(), tip.clone()))
                };
                return Ok(Err(SwitchRefused {
                    why: format!(
                        "the branch {branch} here has commits that the work lacks, and lacks some that it has"
                    ),
                    way_out,
                }));
            }
            _ => its_head,
        };
        if is_on_branch && old_tip.as_deref() == Some(new_tip) {
            return Ok(Ok(None));
        }
        if let Some(operation) = &work.facts.operation {
            return refuse(format!("the work was left in the middle of a {operation}"));
        }
        if let Some(why) = why_head_must_stay(checkout, files) {
            return refuse(why);
        }
        if !is_on_branch && let Some(worktree) = checked_out_in(checkout, &reference)? {
            return Ok(Err(SwitchRefused {
                why: format!("the branch {branch} is checked out in {worktree}"),
                way_out: (!Path::new(&worktree).exists()).then_some(Advice::PruneWorktrees),
            }));
        }
        if files.position.branch.is_none()
            && let Some(head) = files.head()
            && !checkout.is_ancestor(head, new_tip)?
            && checkout
                .references(
                    "%(refname)",
                    &[
                        "--contains",
                        head,
                        "refs/heads",
                        "refs/remotes",
                        "refs/tags",
                    ],
                )?
                .is_empty()
        {
            return refuse(
                "HEAD has commits that are on no branch, and would be left behind".to_owned(),
            );
        }
        Ok(Ok(Some(Self {
            branch: branch.clone(),
            new_tip: new_tip.to_owned(),
            old_tip,
        })))
    }

    /// Moves the current branch on to `new_tip`, which descends from HEAD.
    pub fn forward(
        checkout: &Checkout,
        files: &Files,
        new_tip: &str,
    ) -> Result<Self, SwitchRefused> {
        if let Some(why) = why_head_must_stay(checkout, files) {
            return Err(SwitchRefused::new(why));
        }
        let Position { head, branch } = files.position.clone();
        let detached = || {
            SwitchRefused::new("HEAD is on no branch; `git switch -c NAME` makes one".to_owned())
        };
        Ok(Self {
            branch: branch.ok_or_else(detached)?,
            old_tip: head,
            new_tip: new_tip.to_owned(),
        })
    }

    pub fn destination(&self) -> Position {
        Position {
            head: Some(self.new_tip.clone()),
            branch: Some(self.branch.clone()),
        }
    }

    /// The files are in place already, so only the branch, HEAD and the index are left to move.
    pub fn carry_out(&self, checkout: &Checkout, from: &Position) -> anyhow::Result<()> {
        let reference = self.reference();
        let old_tip = self.old_tip.as_deref().unwrap_or_default();
        let update = [
            "update-ref",
            "-m",
            REASON,
            &reference,
            &self.new_tip,
            old_tip,
        ];
        checkout.git(&update).bytes()?;
        if from.branch.as_ref() != Some(&self.branch) {
            // `git switch -` finds the way back by these very words.
            let origin = from.branch.as_ref().or(from.head.as_ref());
            let origin = origin.map_or("", String::as_str);
            let reason = format!("checkout: moving from {origin} to {}", self.branch);
            let point = ["symbolic-ref", "-m", &reason, "HEAD", &reference];
            checkout.git(&point).bytes()?;
        }
        checkout.git(&["reset", "--quiet"]).bytes().map(drop)
    }

    /// Takes back as much of [`Self::carry_out`] as has been done, unless the user has moved the branch on since.
    pub fn take_back(&self, checkout: &Checkout, from: &Position) -> anyhow::Result<()> {
        let reference = self.reference();
        let position = checkout.position()?;
        let has_arrived = position == self.destination();
        let is_at_new_tip = checkout.commit_of(&reference)?.as_ref() == Some(&self.new_tip);
        if !is_at_new_tip || !(has_arrived || position == *from) {
            return Ok(());
        }
        let compare = ["diff-index", "--cached", "--quiet", &self.new_tip, "--"];
        let has_new_index = has_arrived && checkout.git(&compare).text_if_any()?.is_some();
        match (&from.branch, &from.head) {
            (Some(branch), _) => {
                checkout.git(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])
            }
            (None, head) => {
                let head = head.as_deref().unwrap_or_default();
                checkout.git(&["update-ref", "--no-deref", "HEAD", head])
            }
        }
        .bytes()?;
        match &self.old_tip {
            Some(old_tip) => checkout.git(&["update-ref", "-m", REASON, &reference, old_tip]),
            None => checkout.git(&["update-ref", "-d", &reference]),
        }
        .bytes()?;
        if has_new_index {
            checkout.git(&["reset", "--quiet"]).bytes()?;
        }
        Ok(())
    }

    /// A new branch follows the one remote that has a branch of its name, as it would after `git switch`.
    pub fn track_remote(&self, checkout: &Checkout) -> anyhow::Result<()> {
        if self.old_tip.is_none()
            && let [upstream] = &base::on_remotes(checkout, &self.branch)?[..]
        {
            let track = ["branch", "--set-upstream-to", upstream, &self.branch];
            checkout.git(&track).bytes()?;
        }
        Ok(())
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }
}

fn why_head_must_stay(checkout: &Checkout, files: &Files) -> Option<String> {
    if let Some(operation) = checkout.operation() {
        return Some(format!("this checkout is in the middle of a {operation}"));
    }
    let partly_staged = some_of(&names(&files.partly_staged), 10);
    (!files.partly_staged.is_empty())
        .then(|| format!("what is staged of {partly_staged} is in no file, and would be lost"))
}

fn checked_out_in(checkout: &Checkout, reference: &str) -> anyhow::Result<Option<String>> {
    let listing = checkout
        .git(&["worktree", "list", "--porcelain", "-z"])
        .bytes()?;
    let mut worktree = None;
    for record in records(&listing).map(String::from_utf8_lossy) {
        if let Some(path) = record.strip_prefix("worktree ") {
            worktree = Some(path.to_owned());
        } else if record.strip_prefix("branch ") == Some(reference) {
            return Ok(worktree);
        }
    }
    Ok(None)
}
