//! Looks for secrets and private files in commits that are about to leave. A commit cannot go in part.

use std::fmt;

use indexmap::IndexSet;

use super::capture::Capture;
use super::door::{Door, IGNORED};
use crate::git::{Checkout, CommitId, CommitObject, Differences, Paths, TreePath, short};
use crate::support::advice::Advice;
use crate::support::error::Error;
use crate::support::words::{quoted, some_of};

#[derive(Default)]
pub struct ScreenedCommits {
    pub count: usize,
    pub findings: Vec<Finding>,
    /// The files of which git has only a pointer, since their content is in LFS.
    pub in_lfs: Paths,
}

#[derive(Clone)]
pub struct Finding {
    pub commit: CommitId,
    /// With none, it is about the commit itself.
    pub path: Option<TreePath>,
    pub why: String,
    /// The task whose last capture is on this commit, which its branch has dropped.
    pub dropped_by: Option<String>,
}

/// Names what keeps some commits from leaving, and both ways out. Gives `None` if nothing does.
pub fn held_back_error(findings: &[Finding]) -> Option<Error> {
    let first = findings.first()?;
    let flag = |finding: &Finding| match &finding.path {
        Some(path) => format!("--allow={}", quoted(&format!(":/{path}"))),
        None => format!("--allow={}", short(&finding.commit)),
    };
    let flags = Vec::from_iter(IndexSet::<String>::from_iter(findings.iter().map(flag))).join(" ");
    let allow = Advice::run("if that may leave, run this again with {}", flags);
    let rewrite = match &first.dropped_by {
        Some(task_id) => Advice::run(
            "if not, run {} on the branch that has the right work, and save a note",
            format!("sdd accept {}", quoted(task_id)),
        ),
        None => Advice::run(
            &format!(
                "if not, take it out of commit {} and those after it, as with {{}}",
                short(&first.commit)
            ),
            "git rebase -i",
        ),
    };
    let error = Error::other(some_of(findings, 10));
    Some(error.advise(allow).advise(rewrite))
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (commit, why) = (short(&self.commit), &self.why);
        match &self.path {
            Some(path) => write!(f, "commit {commit} has {path}, and {why}"),
            None => write!(f, "commit {commit} {why}"),
        }
    }
}

impl Door<'_> {
    /// Screens all that the commits up to `tip` add to those that are `published`.
    pub fn screen_commits(
        &mut self,
        tip: &CommitId,
        published: &[CommitId],
    ) -> anyhow::Result<ScreenedCommits> {
        let screen = &self.screen;
        let checkout = screen.checkout;
        let (commits, new_objects) = checkout.unpublished(tip, published)?;
        let at_tip = checkout.tree_of(Some(tip))?;
        let (mut findings, mut in_lfs) = (Vec::new(), Paths::new());
        let mut since_removed = Vec::new();
        for id in &commits {
            let finding = |path: Option<&TreePath>, why: &str| Finding {
                commit: id.clone(),
                path: path.cloned(),
                why: why.to_owned(),
                dropped_by: None,
            };
            let Some(commit) = checkout.commit(id)? else {
                continue;
            };
            let text = String::from_utf8_lossy(&checkout.content(id)?).into_owned();
            if let Some((_, kind)) = screen.secrets.in_file(&text).first()
                && !screen.privacy.allows(id, &TreePath::default())
            {
                let why = format!("has {kind} in its message or names");
                findings.push(finding(None, &why));
            }
            for (path, change) in own_changes(checkout, &commit)? {
                let new = change.new.as_ref();
                let Some(new) = new.filter(|new| new_objects.contains(&new.id)) else {
                    let why = screen.in_name(&path, &change);
                    findings.extend(why.map(|why| finding(Some(&path), &why)));
                    continue;
                };
                let verdict = screen.stored(&path, &change)?;
                if let Some(why) = verdict.secret {
                    findings.push(finding(Some(&path), &why));
                } else if !screen.privacy.allows(&new.id, &path)
                    && checkout.entry_at(&at_tip, &path)?.is_none()
                {
                    since_removed.push(finding(Some(&path), IGNORED));
                }
                in_lfs.extend(verdict.is_in_lfs.then_some(path));
            }
        }
        // Whoever takes a file out of git again and ignores it did not mean to commit it.
        let paths = since_removed.iter().flat_map(|it| it.path.clone());
        let private = self.private_among(paths.collect())?;
        since_removed.retain(|it| it.path.iter().any(|path| private.contains(path)));
        findings.extend(since_removed);
        Ok(ScreenedCommits {
            count: commits.len(),
            findings,
            in_lfs,
        })
    }

    /// A task's last capture may be from before an amend, a reset or the deletion of its branch.
    pub fn dropped_commit(&self, work: &Capture) -> anyhow::Result<Option<Finding>> {
        let is_own = work.facts.edition.is_none();
        let Some((head, branch)) = work.head().zip(work.branch()).filter(|_| is_own) else {
            return Ok(None);
        };
        let checkout = self.screen.checkout;
        let keepers = ["--branches", "--tags", "--remotes", "--glob=refs/graveyard"];
        let is_kept = checkout.tip_of(branch)?.as_ref() == Some(head)
            || self.screen.privacy.allows(head, &TreePath::default())
            || !checkout.has_beyond(head, &keepers)?;
        Ok((!is_kept).then(|| Finding {
            commit: head.clone(),
            path: None,
            why: format!("is no longer on {branch}"),
            dropped_by: work.task_id().map(str::to_owned),
        }))
    }
}

/// What a commit has that none of its parents has.
fn own_changes(checkout: &Checkout, commit: &CommitObject) -> anyhow::Result<Differences> {
    let parents = checkout.those_here(&commit.parents)?;
    let since = |parent| checkout.all_differences(&checkout.tree_of(parent)?, &commit.tree);
    let mut changes = since(parents.first())?;
    for other in parents.iter().skip(1) {
        let others = since(Some(other))?;
        changes.retain(|path, _| others.contains_key(path));
    }
    Ok(changes)
}
