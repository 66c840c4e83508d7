//! Finds what an agent that the orchestrator spawned has left in its worktree or, once that is gone, on a branch or
//! in a patch.

use std::path::Path;

use super::{FoundWork, TasksOf, WorkSource};
use crate::git::{Checkout, ScratchIndex};
use crate::project::Project;
use crate::support::folder;
use crate::tasks::tracker::bernstein::run::RunFiles;
use crate::tasks::tracker::bernstein::run::salvage::Salvage;
use crate::work::{Capture, compare, log, task};

/// `%` stands for the agent.
const BRANCHES: [&str; 4] = [
    "refs/heads/salvage/%",
    "refs/remotes/*/salvage/%",
    "refs/heads/agent/%",
    "refs/graveyard/%-????????T??????Z",
];

/// A patch is tried on this many commits.
const MOST_TRIED: usize = 100;

pub struct LeftBehind<'a> {
    pub project: &'a Project,
    pub tasks_of: TasksOf<'a>,
    pub checkout: &'a Checkout,
    pub task_id: &'a str,
    pub agent: &'a str,
}

impl LeftBehind<'_> {
    /// Finds nothing unless it is later than the agent's last capture among `captured`.
    pub fn find_or_warn(&self, captured: &[FoundWork]) -> Option<FoundWork> {
        let mut captures = captured.iter().map(|found| &found.capture);
        let last = captures.rfind(|capture| capture.agent == self.agent);
        self.find(last).unwrap_or_else(|error| {
            self.project.warnings.add(format!(
                "{} may have left later work, which cannot be read: {error:#}",
                self.agent
            ));
            None
        })
    }

    fn find(&self, last: Option<&Capture>) -> anyhow::Result<Option<FoundWork>> {
        let worktree = self.project.workspace.worktrees().join(self.agent);
        if worktree == self.checkout.top() {
            return Ok(None);
        }
        let (capture, place) = if worktree.join(".git").exists() {
            (self.in_worktree(&worktree)?, WorkSource::Worktree)
        } else {
            (self.on_branch(last)?, WorkSource::Branch)
        };
        let Some(capture) = capture else {
            return Ok(None);
        };
        let is_known = last.is_some_and(|last| last.tree == capture.tree);
        let is_news = !is_known && compare::has_changes(self.checkout, &capture)?;
        Ok(is_news.then_some(FoundWork { capture, place }))
    }

    /// Finds nothing if the agent has gone on to another task there.
    fn in_worktree(&self, worktree: &Path) -> anyhow::Result<Option<Capture>> {
        let held = (self.tasks_of)(self.agent)?;
        if !held.is_empty() && held.iter().all(|id| id != self.task_id) {
            return Ok(None);
        }
        let worktree = self.checkout.worktree(worktree);
        let mut looker = self.project.looker(&worktree, self.agent)?;
        task::look(&mut looker, self.task_id)
    }

    fn on_branch(&self, last: Option<&Capture>) -> anyhow::Result<Option<Capture>> {
        let patterns = BRANCHES.map(|pattern| pattern.replace('%', self.agent));
        let mut later = Vec::new();
        for branch in self.checkout.refs(&patterns)? {
            let tip = Capture::read(self.checkout, &branch.commit)?;
            if let Some(last) = last
                && (tip.made_at < last.made_at
                    || self.checkout.is_ancestor(&tip.commit, &last.commit)?)
            {
                continue;
            }
            later.push((branch.name.contains("/salvage/"), tip));
        }
        // Only a salvage branch has the edits that were not committed.
        later.sort_by_key(|(is_salvage, tip)| (*is_salvage, tip.made_at));
        let tip = match later.pop() {
            Some((true, salvaged)) => Some(salvaged),
            committed => {
                let committed = committed.map(|(_, tip)| tip);
                self.in_patch(committed.as_ref())?.or(committed)
            }
        };
        let Some(tip) = tip else {
            return Ok(None);
        };
        let logged = self.last_in_log()?;
        Ok(Some(tip.into_work_of(self.agent, logged.as_ref().or(last))))
    }

    /// A patch does not say what it was made from. That is the agent's `tip`, or else the latest commit here that it fits.
    fn in_patch(&self, tip: Option<&Capture>) -> anyhow::Result<Option<Capture>> {
        let checkout = self.checkout;
        let folders = RunFiles(self.project.workspace.sdd()).salvage_folders();
        let Some((_, folder)) = folders.iter().rfind(|(agent, _)| agent == self.agent) else {
            return Ok(None);
        };
        let salvage = Salvage::read(folder)?;
        let index = ScratchIndex::with(checkout, std::iter::empty())?;
        let newest = tip.map_or("HEAD", |tip| &tip.commit);
        for back in 0..MOST_TRIED {
            let Some(base) = checkout.commit_of(&format!("{newest}~{back}"))? else {
                break;
            };
            if let Some(tree) = index.patched(&base, &salvage.patch, &salvage.new_files)? {
                let mut work = Capture::read(checkout, &checkout.wrap(&tree, Some(&base))?)?;
                work.made_at =
                    folder::unix_seconds(folder.metadata()?.modified()).unwrap_or(0.0) as i64;
                return Ok(Some(work));
            }
        }
        anyhow::bail!("the patch in {} fits no commit here", folder.display())
    }

    /// The worktree's log outlives it, and tells whose work the agent had resumed even if it never saved.
    fn last_in_log(&self) -> anyhow::Result<Option<Capture>> {
        let tips = log::tips(self.checkout)?;
        let commits = tips.iter().map(|tip| &tip.commit);
        let mut captures = Capture::read_all(self.checkout, commits)?.into_iter();
        Ok(captures
            .find(|capture| capture.agent == self.agent && capture.task_id() == Some(self.task_id)))
    }
}
