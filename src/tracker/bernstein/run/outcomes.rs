//! Finds out what each agent's attempt came to: whether its code was merged, or how it ended.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

use super::branch::{Ref, RunBranch};
use super::{RunFiles, RunLog, RunTraces};
use crate::git;
use crate::task::{Code, CodeState, Phase, Run, RunState, Task};

/// Each takes a file to be read, so only this many of the latest failures get their last lines.
const MOST_FAILURES: usize = 200;

/// Git is asked about the run's branch while the tasks are listed.
pub struct BranchInquiry(Option<JoinHandle<Option<RunBranch>>>);

impl BranchInquiry {
    pub fn start(files: &RunFiles, traces: &RunTraces) -> Self {
        let top = files.top().to_owned();
        let log = traces.log.clone().filter(|log| !log.spawns.is_empty());
        let ask = |log: Arc<RunLog>| {
            std::thread::Builder::new().spawn(move || RunBranch::read(&top, &log))
        };
        Self(log.and_then(|log| ask(log).ok()))
    }
}

struct Evidence<'a> {
    files: &'a RunFiles,
    log: &'a RunLog,
    branch: Option<RunBranch>,
    is_running: bool,
    failed_merges: OnceCell<HashSet<String>>,
    awaiting_review: OnceCell<HashSet<String>>,
    worktrees: OnceCell<HashSet<String>>,
    pull_requests: OnceCell<HashMap<String, Option<String>>>,
}

/// `log` is that of the run of these `tasks`.
pub fn add_to(
    tasks: &mut [Task],
    run: &mut Run,
    files: &RunFiles,
    log: Arc<RunLog>,
    inquiry: BranchInquiry,
) {
    let spawns = log.spawns.len();
    let log = files.with_earlier_logs(log, tasks);
    let branch = match inquiry.0 {
        Some(answer) if log.spawns.len() == spawns => answer.join().unwrap_or_default(),
        _ if log.spawns.is_empty() => None,
        _ => RunBranch::read(files.top(), &log),
    };
    run.git_branch.clone_from(&log.git_branch);
    run.start_sha.clone_from(&log.git_sha);
    run.started_at = log.started_at;
    let evidence = Evidence {
        files,
        log: &log,
        branch,
        is_running: run.state == RunState::Running,
        failed_merges: OnceCell::new(),
        awaiting_review: OnceCell::new(),
        worktrees: OnceCell::new(),
        pull_requests: OnceCell::new(),
    };
    let spawns = log.spawns.iter().map(|(id, agent)| (&**id, &**agent));
    let last_agents: HashMap<&str, &str> = spawns.collect();
    let mut failures = 0;
    for task in tasks.iter_mut().rev() {
        // The orchestrator merges nothing for an agent that took the task itself.
        let agent = last_agents.get(&*task.id);
        let Some(agent) = agent.filter(|_| !task.claim.is_an_agents_own()) else {
            continue;
        };
        if task.phase() == Phase::Done {
            let mut code = evidence.code_of(&task.id, agent);
            code.model = log.models.get(*agent).cloned();
            if code.state == CodeState::Lost {
                let unmet = log.unmet_signals.get(&task.id);
                let unmet = unmet.map(|signals| format!(" It failed its check: {signals}."));
                task.reason = Some(why_lost(&code) + &unmet.unwrap_or_default());
            }
            task.code = Some(Box::new(code));
        }
        let has_failed = task.phase() == Phase::Failed;
        if (has_failed || task.was_auto_completed()) && failures < MOST_FAILURES {
            failures += 1;
            task.last_lines = files.last_lines_of(agent);
            task.left_edits = has_failed.then(|| evidence.has_left_edits(agent)).flatten();
        }
    }
}

impl Evidence<'_> {
    fn code_of(&self, task_id: &str, agent: &str) -> Code {
        let merge = self.log.merges.get(agent);
        if let Some(Some(commit)) = merge {
            return self.merged_as(commit);
        }
        let branch = self.branch.as_ref();
        let pushed = branch.and_then(|branch| branch.pushed_for(task_id));
        let left = pushed.or(branch.and_then(|branch| branch.left_by(agent)));
        let lacking = branch
            .zip(left)
            .map(|(branch, left)| branch.lacks_of(&left.commit));
        let unmerged = |state| Code {
            commit: left.map(|left| left.commit.clone()),
            location: left.map(|left| left.name.clone()),
            ..with_files(state, lacking.clone())
        };
        let is_lacking = lacking.as_ref().is_some_and(|files| !files.is_empty());
        let has_failed = || self.failed_merges().contains(task_id);
        let is_on_own_branch = left.is_none_or(|left| left.name.starts_with("refs/heads/agent/"));
        let is_still_to_be_judged = self.is_running && !self.log.judged.contains(task_id);

        if merge.is_some() && !is_lacking {
            with_files(CodeState::NothingToMerge, None)
        } else if merge.is_none() && self.awaits_review(task_id) {
            unmerged(CodeState::HeldForReview)
        } else if is_still_to_be_judged && is_on_own_branch && !has_failed() {
            unmerged(CodeState::Pending)
        } else if is_lacking {
            self.left_unmerged(task_id, pushed.is_some(), unmerged(CodeState::Lost))
        } else if let Some(code) = self.only_in_worktree(agent) {
            code
        } else if let Some(left) = left.filter(|left| self.was_merged_by_hand(left)) {
            Code {
                commit: Some(left.commit.clone()),
                ..with_files(CodeState::Merged, None)
            }
        } else if left.is_none() && has_failed() {
            unmerged(CodeState::Lost)
        } else {
            Code::default()
        }
    }

    /// A branch that was reset has lost the merge. One that was rewritten may have it in another form.
    fn merged_as(&self, commit: &str) -> Code {
        let branch = self.branch.as_ref();
        let mut state = CodeState::Merged;
        if let Some(branch) = branch.filter(|branch| branch.exists && !branch.has(commit)) {
            let own = branch.files_of(commit).unwrap_or_default();
            let mut lacking = branch.lacks_of(commit);
            lacking.retain(|path| own.contains(path));
            if lacking.iter().any(|path| !branch.has_changed(path)) {
                state = CodeState::Lost;
            } else if !lacking.is_empty() {
                state = CodeState::Unknown;
            }
        }
        Code {
            commit: Some(commit.to_owned()),
            ..with_files(state, branch.and_then(|branch| branch.files_of(commit)))
        }
    }

    /// The log knows best whether a pull request was opened. A clone of one branch keeps no ref of what was pushed.
    fn left_unmerged(&self, task_id: &str, was_pushed: bool, mut code: Code) -> Code {
        let pull_requests = self
            .pull_requests
            .get_or_init(|| self.files.pull_requests());
        match pull_requests.get(task_id) {
            Some(Some(url)) => {
                code.state = CodeState::PullRequest;
                code.location = Some(url.clone());
            }
            None if was_pushed => code.state = CodeState::PullRequest,
            _ => {}
        }
        code
    }

    /// The orchestrator commits what an agent left uncommitted only when it comes to merge that.
    fn only_in_worktree(&self, agent: &str) -> Option<Code> {
        let worktrees = self
            .worktrees
            .get_or_init(|| self.files.agents_with_worktrees());
        let worktree = self.files.worktree_of(worktrees.get(agent)?);
        let location = worktree.strip_prefix(self.files.top()).unwrap_or(&worktree);
        has_edits(&worktree)?.then(|| Code {
            location: Some(location.display().to_string()),
            ..with_files(CodeState::Lost, None)
        })
    }

    /// An agent's own branch starts on the run's, so being part of that tells nothing of it.
    fn was_merged_by_hand(&self, left: &Ref) -> bool {
        let branch = self.branch.as_ref();
        !left.name.starts_with("refs/heads/agent/")
            && branch.is_some_and(|branch| branch.is_new(&left.commit))
    }

    fn has_left_edits(&self, agent: &str) -> Option<bool> {
        let branch = self.branch.as_ref()?;
        let left = branch.left_by(agent);
        let has_commits = left.is_some_and(|left| !branch.lacks_of(&left.commit).is_empty());
        Some(has_commits || has_edits(&self.files.worktree_of(agent))?)
    }

    fn awaits_review(&self, task_id: &str) -> bool {
        let awaiting = self
            .awaiting_review
            .get_or_init(|| self.files.awaiting_review());
        awaiting.contains(task_id)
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

fn with_files(state: CodeState, files: Option<Vec<&str>>) -> Code {
    let mut code = Code {
        state,
        ..Code::default()
    };
    if let Some(files) = files {
        code.set_files(&files);
    }
    code
}

fn why_lost(code: &Code) -> String {
    let commit = code.commit.as_deref().map(git::short);
    match (&code.location, commit) {
        (Some(location), Some(commit)) => {
            format!("Never merged. Its commits are on {location} ({commit}).")
        }
        (Some(worktree), None) => format!("Never merged. Its edits are in {worktree}."),
        (None, Some(commit)) => format!("The run's branch no longer has its merge, {commit}."),
        (None, None) => {
            "Its last attempt was not merged, and no commit of that is on record.".to_owned()
        }
    }
}
