//! What the run's branch has, and what agents left beside it. A few calls of git tell that for any number of jobs.

use std::collections::{HashMap, HashSet};

use super::commits::Commits;
use super::on_branch::{Left, OnBranch};
use super::salvage::{self, LeftPatch};
use super::strays::{self, Stray};
use super::{RunFiles, RunLog, unreached};
use crate::git::{Branch, Checkout, REMOTES, Ref, is_commit_id};
use crate::support::git_folder;
use crate::tasks::Code;

/// An agent's work is on its own branch first, and on one of the other two once its worktree is cleared away. Of an
/// agent's refs the last one here counts, since only a salvage branch has the edits that were not committed.
const LEFT_BY_AGENT: [&str; 3] = [
    "refs/heads/agent/",
    "refs/graveyard/",
    "refs/heads/salvage/",
];
/// The approval gate pushes a task's code to the branch of this name and the task's id.
const PUSHED_FOR_REVIEW: &str = "/bernstein/task-";

/// None of this depends on the tasks, so it is worked out while they are listed.
pub struct RunBranch {
    /// For each spawn in the log, what became of its agent's merge.
    pub merges: Vec<Option<Box<Code>>>,
    pub left_by_agent: HashMap<String, Left>,
    pub pushed_for_task: HashMap<String, Left>,
    pub strays: Vec<Stray>,
    /// The patch of each agent, unless the branch has its every edit.
    pub patches: HashMap<String, LeftPatch>,
}

/// The refs that may have the run's code.
#[derive(Default)]
struct RunRefs {
    /// It is absent if the branch has been deleted or renamed.
    own: Option<Ref>,
    left_by_agent: HashMap<String, Ref>,
    pushed_for_task: HashMap<String, Ref>,
    /// The branches that have had a commit since the run began, and are neither its own nor the orchestrator's. One of a
    /// remote counts if it was pushed from here, and has no local branch any more.
    others: Vec<Ref>,
}

impl RunBranch {
    /// Returns `None` if the run has had no agent, or the `files` are in no checkout that has the commit which the run began on.
    pub fn read(files: &RunFiles, log: &RunLog) -> anyhow::Result<Option<Self>> {
        let checkout = git_folder::top_of(files.top()).map(Checkout::new);
        let start = log.git_sha.as_deref().filter(|id| is_commit_id(id));
        let (Some(checkout), Some(start), Some(name)) = (checkout, start, &log.git_branch) else {
            return Ok(None);
        };
        if log.spawns.is_empty() || !checkout.has_commit(start)? {
            return Ok(None);
        }
        let refs = RunRefs::read(&checkout, log, &Branch::new(name))?;
        // A branch that is gone was renamed, or merged and deleted, so HEAD is where its commits can be.
        let own_tip = refs.own.as_ref().map(|it| it.commit.clone());
        let Some(tip) = own_tip.or(checkout.commit_of("HEAD")?) else {
            return Ok(None);
        };
        let unreached = unreached::since(&checkout, log.started_at.unwrap_or(0.0))?;
        let beside = (refs.left_by_agent.values())
            .chain(refs.pushed_for_task.values())
            .chain(&refs.others)
            .chain(unreached.iter().map(|it| &it.left));
        let merges = log.merges.values().flatten().filter(|id| is_commit_id(id));
        let tips = beside
            .map(|left| &*left.commit)
            .chain(merges.map(String::as_str));
        let branch = OnBranch::up_to(&tip, Commits::since(files, start, &tip, tips)?);

        let left = |refs: HashMap<String, Ref>| {
            HashMap::from_iter(refs.into_iter().map(|(of, it)| (of, branch.left(&it))))
        };
        let mut left_by_agent: HashMap<String, Left> = left(refs.left_by_agent);
        for (agent, own) in &mut left_by_agent {
            // An agent's branch starts on the run's, so only its log tells that its tip is the agent's own commit.
            let is_in_doubt = own.name.starts_with(LEFT_BY_AGENT[0]) && own.lacking.is_empty();
            if own.is_new && is_in_doubt && !log.merges.contains_key(agent) {
                own.is_new = checkout.committed_in_log(&own.name)?.contains(&own.commit);
            }
        }
        let merge_of = |(_, agent): &(String, String)| {
            let merge = log.merges.get(agent)?.as_ref()?;
            Some(Box::new(branch.code_of_merge(
                merge,
                refs.own.is_some(),
                files.top(),
            )))
        };
        Ok(Some(Self {
            merges: log.spawns.iter().map(merge_of).collect(),
            strays: strays::find(&checkout, files, log, &branch, refs.others, unreached)?,
            left_by_agent,
            pushed_for_task: left(refs.pushed_for_task),
            patches: salvage::left_beside(&branch, files),
        }))
    }
}

impl RunRefs {
    fn read(checkout: &Checkout, log: &RunLog, own: &Branch) -> anyhow::Result<Self> {
        let began = log.started_at.unwrap_or(0.0) as i64;
        let task_ids: HashSet<&str> = log.spawns.iter().map(|(id, _)| &**id).collect();
        let mut refs = Self::default();
        let mut of_agents = Vec::new();
        for found in checkout.refs(&["refs/heads", "refs/graveyard", "refs/remotes"])? {
            let name = &found.name;
            let folder = LEFT_BY_AGENT.iter().position(|it| name.starts_with(it));
            if *name == own.reference() {
                refs.own = Some(found);
            } else if let Some((_, task_id)) = name.split_once(PUSHED_FOR_REVIEW) {
                if task_ids.contains(task_id) {
                    refs.pushed_for_task.insert(task_id.to_owned(), found);
                }
            } else if let Some(folder) = folder {
                of_agents.push((folder, found));
            } else if (checkout.commit(&found.commit)?).is_some_and(|it| it.committer.time >= began)
            {
                refs.others.push(found);
            }
        }
        refs.keep_only_own_pushes(checkout, began)?;
        of_agents.sort_by_key(|(folder, _)| *folder);
        let agents: HashSet<&str> = log.spawns.iter().map(|(_, agent)| &**agent).collect();
        for (folder, left) in of_agents {
            let name = &left.name[LEFT_BY_AGENT[folder].len()..];
            // In the graveyard a time follows the agent's name.
            let (without_time, _) = name.rsplit_once('-').unwrap_or_default();
            if let Some(agent) = agents.get(name).or(agents.get(without_time)) {
                refs.left_by_agent.insert((*agent).to_owned(), left);
            }
        }
        Ok(refs)
    }

    fn keep_only_own_pushes(&mut self, checkout: &Checkout, began: i64) -> anyhow::Result<()> {
        let mut without_local = Vec::new();
        for found in self
            .others
            .extract_if(.., |it| it.name.starts_with(REMOTES))
        {
            let (_, branch) = found.name[REMOTES.len()..]
                .split_once('/')
                .unwrap_or_default();
            let local = Branch::new(branch);
            let is_an_agents = |folder: &&str| local.reference().starts_with(folder);
            if !LEFT_BY_AGENT.iter().any(is_an_agents) && checkout.tip_of(&local)?.is_none() {
                without_local.push(found);
            }
        }
        if !without_local.is_empty() {
            let pushes = checkout.pushes_since(began)?;
            let push_of = |it: &Ref| (it.name[REMOTES.len()..].to_owned(), it.commit.clone());
            without_local.retain(|it| pushes.contains(&push_of(it)));
            self.others.extend(without_local);
        }
        Ok(())
    }
}
