//! Finds out what each agent's attempt came to: whether its code was merged, or how it ended.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::agent_files::Decisions;
use super::branch::RunBranch;
use super::on_branch::Left;
use super::salvage::LeftPatch;
use super::{RunFiles, RunLog, strays};
use crate::git;
use crate::support::error::Warnings;
use crate::support::words::sentence;
use crate::tasks::tracker::Session;
use crate::tasks::{Code, CodeState, Phase, RunState, Task};

/// Each takes a file to be read, so only this many of the latest failures get their last lines.
const MOST_FAILURES: usize = 200;

struct Evidence<'a> {
    files: &'a RunFiles,
    log: &'a RunLog,
    /// With no such branch in git, nothing is proved.
    branch: Option<&'a RunBranch>,
    strays: HashMap<String, Vec<&'a Left>>,
    worktrees: HashSet<String>,
    is_running: bool,
    failed_merges: OnceCell<HashSet<String>>,
    awaiting_review: OnceCell<HashSet<String>>,
    decisions: OnceCell<Decisions>,
}

/// `log` is that of the session's run, and `branch` has been read for it.
pub fn add_to(
    session: &mut Session,
    files: &RunFiles,
    mut log: RunLog,
    mut branch: anyhow::Result<Option<RunBranch>>,
    warnings: &Warnings,
) {
    let Session { tasks, run, .. } = session;
    let spawns = log.spawns.len();
    files.add_earlier_logs(&mut log, tasks);
    files.add_unlogged_spawns(&mut log, tasks);
    if log.spawns.len() != spawns {
        branch = RunBranch::read(files, &log);
    }
    let warn = |error| {
        warnings.add(format!(
            "where the agents' code is cannot be told: {error:#}"
        ))
    };
    let mut branch = branch.map_err(warn).unwrap_or_default();
    let merges = branch.as_mut().map(|it| std::mem::take(&mut it.merges));
    let mut merges = merges.unwrap_or_default();
    run.git_branch.clone_from(&log.git_branch);
    run.start_sha.clone_from(&log.git_sha);
    run.started_at = log.started_at;

    let spawned = log.spawns.iter().map(|(task_id, _)| &**task_id);
    let last_spawns: HashMap<&str, usize> = spawned.zip(0..).collect();
    // The orchestrator merges nothing for an agent that took the task itself.
    let spawn_of = |task: &Task| {
        let at = *last_spawns.get(&*task.id)?;
        (!task.claim.is_an_agents_own()).then(|| (at, &*log.spawns[at].1))
    };
    let done = tasks.iter().filter(|task| task.phase() == Phase::Done);
    let done = done.filter_map(|task| Some((task, spawn_of(task)?.1)));
    let strays = branch
        .as_ref()
        .map(|it| strays::by_task(&it.strays, &log, done));
    let evidence = Evidence {
        files,
        log: &log,
        branch: branch.as_ref(),
        strays: strays.unwrap_or_default(),
        worktrees: files.agents_with_worktrees(),
        is_running: run.state == RunState::Running,
        failed_merges: OnceCell::new(),
        awaiting_review: OnceCell::new(),
        decisions: OnceCell::new(),
    };
    let mut failures = 0;
    for task in tasks.iter_mut().rev() {
        let Some((spawn, agent)) = spawn_of(task) else {
            continue;
        };
        let has_failed = task.phase() == Phase::Failed;
        if task.phase() == Phase::Done {
            let merged = merges.get_mut(spawn).and_then(Option::take);
            let mut code = evidence.code_of(&task.id, agent, merged);
            code.model = log.models.get(agent).cloned();
            code.failed_check = log.unmet_signals.get(&task.id).cloned();
            task.reason = evidence
                .why_undone(&task.id, agent, &code)
                .or(task.reason.take());
            task.code = Some(code);
        } else if has_failed && let Some(cause) = evidence.cause(&task.id, agent) {
            let reason = task.reason.take().map(|reason| format!("\n{reason}"));
            task.reason = Some(cause + &reason.unwrap_or_default());
        }
        if (has_failed || task.was_auto_completed()) && failures < MOST_FAILURES {
            failures += 1;
            task.extras
                .edit(|it| it.last_lines = files.last_lines_of(agent));
            task.left_edits = has_failed.then(|| evidence.has_left_edits(agent)).flatten();
        }
    }
}

impl Evidence<'_> {
    /// The log says where to look. The code counts as merged only if git has none of it anywhere else.
    fn code_of(&self, task_id: &str, agent: &str, merged: Option<Box<Code>>) -> Box<Code> {
        let merge = self.log.merges.get(agent);
        let is_still_to_be_judged =
            self.is_running && merge.is_none() && !self.log.judged.contains(task_id);
        let pushed = self.branch.and_then(|it| it.pushed_for_task.get(task_id));
        let left = self.branch.and_then(|it| it.left_by_agent.get(agent));
        let salvaged = left.filter(|it| it.is_salvaged());
        let own = salvaged.or(pushed).or(left);
        let strays = self.strays.get(task_id).into_iter().flatten().copied();
        let lacking = strays.chain(own).find(|left| !left.lacking.is_empty());
        let unmerged = |state| code_at(state, lacking.or(own));
        let has_failed = || self.failed_merges().contains(task_id);
        let is_agents_branch = |left: &Left| left.name.starts_with("refs/heads/agent/");

        let code = if merge.is_none() && self.awaits_review(task_id) {
            unmerged(CodeState::HeldForReview)
        } else if is_still_to_be_judged && own.is_none_or(is_agents_branch) && !has_failed() {
            unmerged(CodeState::Pending)
        } else if let Some(strays) = self.strays.get(task_id) {
            Code {
                strays: strays.iter().map(|it| it.commit.clone()).collect(),
                ..unmerged(CodeState::Lost)
            }
        } else if lacking.is_some() {
            // A pull request has only what the agent committed.
            let sent =
                self.sent_for_review(task_id, pushed.is_some(), unmerged(CodeState::PullRequest));
            match sent.filter(|_| salvaged.is_none()) {
                Some(sent) => self.uncommitted(agent).unwrap_or(sent),
                None => unmerged(CodeState::Lost),
            }
        } else if let Some(code) = self.uncommitted(agent) {
            code
        } else if let Some(merged) = merged {
            return merged;
        } else if merge.is_some() && self.branch.is_some() {
            code_at(CodeState::NothingToMerge, None)
        } else if let Some(own) = own.filter(|own| own.is_new) {
            // A person has merged it.
            Code {
                commit: Some(own.commit.clone()),
                ..code_at(CodeState::Merged, None)
            }
        } else if merge.is_none() && own.is_none() && has_failed() {
            unmerged(CodeState::Lost)
        } else {
            Code::default()
        };
        Box::new(code)
    }

    /// Why a job that is called done is not: the cause, where its code is, and the check that it failed.
    fn why_undone(&self, task_id: &str, agent: &str, code: &Code) -> Option<String> {
        let mut sentences = Vec::new();
        if code.state == CodeState::Lost {
            let strays = self.strays.get(task_id).into_iter().flatten();
            let name = |it: &&Left| match it.name.strip_prefix("refs/heads/") {
                Some(branch) => branch.to_owned(),
                None => format!("{} ({})", it.name, git::short(&it.commit)),
            };
            let strays = Vec::from_iter(strays.map(name));
            let on_stray = || {
                format!(
                    "An agent left work on {}, which Bernstein does not merge.",
                    strays.join(" and ")
                )
            };
            sentences.extend((!strays.is_empty()).then(on_stray));
            sentences.extend(self.cause(task_id, agent));
            sentences.push(where_lost(code, self.patch_of(agent)));
        }
        let check = code.failed_check.as_ref();
        sentences.extend(check.map(|signals| format!("It failed its check: {signals}.")));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn cause(&self, task_id: &str, agent: &str) -> Option<String> {
        let causes = &self.decisions().causes;
        Some(sentence(causes.get(agent).or(causes.get(task_id))?))
    }

    /// The log knows best whether a pull request was opened. A clone of one branch keeps no ref of what was pushed.
    fn sent_for_review(&self, task_id: &str, was_pushed: bool, code: Code) -> Option<Code> {
        match self.decisions().pull_requests.get(task_id) {
            Some(url) => Some(Code {
                location: Some(url.clone()?),
                ..code
            }),
            None => was_pushed.then_some(code),
        }
    }

    /// The orchestrator commits what an agent left uncommitted only when it comes to merge that, and may fail to.
    fn uncommitted(&self, agent: &str) -> Option<Code> {
        let worktree = self
            .worktrees
            .get(agent)
            .map(|it| self.files.worktree_of(it));
        let folder = match worktree.filter(|it| has_edits(it) == Some(true)) {
            Some(worktree) => worktree,
            None => match self.patch_of(agent)? {
                LeftPatch::In(folder) => folder.clone(),
                LeftPatch::Blank => return Some(code_at(CodeState::Lost, None)),
            },
        };
        let location = folder.strip_prefix(self.files.top()).unwrap_or(&folder);
        Some(Code {
            location: Some(location.display().to_string()),
            ..code_at(CodeState::Lost, None)
        })
    }

    /// What a blank patch stands for is on the agent's salvage branch, if that could be made.
    fn patch_of(&self, agent: &str) -> Option<&LeftPatch> {
        let left = self.branch?.left_by_agent.get(agent);
        let is_salvaged = left.is_some_and(Left::is_salvaged);
        let patch = self.branch?.patches.get(agent);
        patch.filter(|it| !(is_salvaged && matches!(it, LeftPatch::Blank)))
    }

    fn has_left_edits(&self, agent: &str) -> Option<bool> {
        let left = self.branch?.left_by_agent.get(agent);
        let has_commits = left.is_some_and(|left| !left.lacking.is_empty());
        Some(has_commits || has_edits(&self.files.worktree_of(agent))?)
    }

    fn awaits_review(&self, task_id: &str) -> bool {
        let awaiting = self
            .awaiting_review
            .get_or_init(|| self.files.awaiting_review());
        awaiting.contains(task_id)
    }

    fn decisions(&self) -> &Decisions {
        self.decisions.get_or_init(|| self.files.decisions())
    }

    fn failed_merges(&self) -> &HashSet<String> {
        self.failed_merges
            .get_or_init(|| self.files.failed_merges())
    }
}

fn has_edits(worktree: &Path) -> Option<bool> {
    if worktree.join(".git").exists() {
        git::has_uncommitted_changes(worktree)
    } else {
        Some(false)
    }
}

fn code_at(state: CodeState, left: Option<&Left>) -> Code {
    let mut code = Code {
        state,
        ..Code::default()
    };
    if let Some(left) = left {
        code.commit = Some(left.commit.clone());
        code.location = Some(left.name.clone());
        code.set_files(&left.lacking);
    }
    code
}

fn where_lost(code: &Code, patch: Option<&LeftPatch>) -> String {
    let commit = code.commit.as_deref().map(git::short);
    match (&code.location, commit) {
        (Some(location), Some(commit)) => {
            format!("Never merged. Its commits are on {location} ({commit}).")
        }
        (Some(folder), None) => format!("Never merged. Its edits are in {folder}."),
        (None, _) if patch.is_some() => {
            "Its edits could not be committed, and Bernstein has deleted their new folder."
                .to_owned()
        }
        (None, Some(commit)) => format!("The run's branch no longer has its merge, {commit}."),
        (None, None) => {
            "Its last attempt was not merged, and no commit of that is on record.".to_owned()
        }
    }
}
