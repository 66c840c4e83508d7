//! What a run takes over from the one that it goes on from.
//!
//! A job of the earlier run that no task of the new one goes on from is carried along as it was. So what was open stays
//! open, until git shows that a person has settled it.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::archive::ArchivedWork;
use super::snapshot::PartialState;
use super::snapshot::record::EarlierRuns;
use crate::git::path::names;
use crate::git::{Checkout, CommitId, CommitObject};
use crate::project::Project;
use crate::support::atomic;
use crate::support::error::Result;
use crate::support::folder::remove_if_there;
use crate::support::input::{self, MAX_DOCUMENT};
use crate::tasks::{CodeState, Job, JobIndex, Phase, Task, jobs};
use crate::work::{Capture, merge_run};

const FILE: &str = "sdd-earlier-run.json";
const REWRITTEN: &str = "It was merged, but people have since changed or removed its code. Keep what they made of it, and add only what is missing.";

/// What `plan` leaves for the snapshots of the run that it has planned.
#[derive(Serialize, Deserialize)]
struct Remembered {
    /// The earlier tasks that the plan goes on from.
    planned: HashSet<String>,
    state: PartialState,
}

/// Whether a job that is called done still waits for a person.
pub fn is_open(task: &Task) -> bool {
    task.code_state().is_unmerged() || task.was_auto_completed()
}

/// Keeps the open jobs of `state`, and the notes of its unfinished ones, for the run that goes on from its `planned` tasks.
pub fn remember(project: &Project, state: &PartialState, planned: HashSet<String>) -> Result<()> {
    let mut state = state.clone();
    retain_jobs(&mut state, |job| is_open(job.task));
    if state.all_tasks().is_empty() && state.notes.is_empty() {
        return forget(project);
    }
    let path = project.workspace.runtime(FILE);
    Ok(atomic::replace(&path, &Remembered { planned, state })?)
}

pub fn forget(project: &Project) -> Result<()> {
    Ok(remove_if_there(&project.workspace.runtime(FILE))?)
}

pub fn is_remembered(project: &Project) -> bool {
    project.workspace.runtime(FILE).exists()
}

/// The run that `tasks` go on from, if it has left jobs open. They must have their descriptions.
pub fn of_run(project: &Project, tasks: &[Task]) -> Result<Option<PartialState>> {
    if !is_remembered(project) {
        return Ok(None);
    }
    let path = project.workspace.runtime(FILE);
    let Remembered { planned, state } = input::json(&input::read(&path, MAX_DOCUMENT)?)
        .map_err(|error| anyhow::anyhow!("{} is corrupt: {error}", path.display()))?;
    let mut earlier_ids = tasks.iter().flat_map(Task::planned_from);
    Ok(earlier_ids.any(|id| planned.contains(id)).then_some(state))
}

/// Adds the jobs of `earlier` that none of `tasks` goes on from.
pub fn carry(earlier: &PartialState, tasks: &mut Vec<Task>) -> EarlierRuns {
    let mut successors = HashMap::new();
    for task in tasks.iter() {
        let ids = task.planned_from().into_iter();
        successors.extend(ids.map(|id| (id.to_owned(), task.id.clone())));
    }
    let mut left = earlier.clone();
    retain_jobs(&mut left, |job| {
        job.attempts().all(|it| !successors.contains_key(&it.id))
    });
    let index = JobIndex::of(earlier.all_tasks());
    for mut task in left.tasks.into_iter().flatten() {
        for id in &mut task.depends_on {
            let successor = index.get(id).and_then(|it| successors.get(&it.task.id));
            *id = successor.unwrap_or(id).clone();
        }
        // Its times and its cost are not this run's.
        (task.claimed_at, task.completed_at, task.cost_usd) = (None, None, None);
        task.holder_alive = task.holder_alive.and(Some(false));
        task.is_carried = true;
        tasks.push(task);
    }
    earlier.runs_so_far()
}

pub fn retain_jobs(state: &mut PartialState, keep: impl Fn(&Job<'_>) -> bool) {
    let Some(tasks) = &mut state.tasks else {
        return;
    };
    let kept = jobs(tasks).into_iter().filter(keep);
    let kept = kept.flat_map(|job| Vec::from_iter(job.attempts().map(|it| it.id.clone())));
    let kept: HashSet<String> = kept.collect();
    tasks.retain(|task| kept.contains(&task.id));
}

/// Closes the open jobs that git shows to be settled. Code is, once HEAD, a default branch or `run_tip` has it. A dead
/// agent's draft is, once a default branch has it.
pub fn settle(
    checkout: &Checkout,
    state: &mut PartialState,
    run_tip: Option<&CommitId>,
    archived: &[ArchivedWork],
) -> anyhow::Result<()> {
    let tasks = state.tasks.iter_mut().flatten();
    let open = Vec::from_iter(tasks.filter(|it| it.phase() == Phase::Done && is_open(it)));
    if open.is_empty() {
        return Ok(());
    }
    let defaults = Vec::from_iter(checkout.default_branches()?.into_iter().map(|it| it.1));
    let mut homes = defaults.clone();
    homes.extend(checkout.commit_of("HEAD")?);
    homes.extend(run_tip.cloned());
    for task in open {
        let is_draft = task.was_auto_completed();
        let Some(code) = &mut task.code else { continue };
        if code.state.is_unmerged() {
            let work = archived.iter().filter(|it| it.task_id == task.id);
            let mut commits = Vec::from_iter(work.map(|it| &it.commit));
            let mut is_merged = true;
            for commit in &commits {
                is_merged &= Capture::read(checkout, commit)?.facts.left_out_count == 0;
            }
            if commits.is_empty() {
                is_merged = code.commit.is_some() && code.file_count > Some(0);
                commits.extend(code.commit.iter().chain(&code.strays));
            }
            for commit in commits {
                is_merged = is_merged && is_in(checkout, commit, &homes)?;
            }
            if is_merged {
                code.strays.clear();
                (code.state, code.location, code.commit) = (CodeState::Merged, None, None);
                task.reason.take_if(|_| code.failed_check.is_none());
            }
        }
        // A squash of the whole branch may have changed the draft's own lines again.
        let mut commits = vec![&*state.git_sha];
        commits.extend(code.commit.as_deref());
        commits.extend(run_tip.map(|tip| &**tip));
        for commit in commits {
            if is_draft && code.state == CodeState::Merged && is_in(checkout, commit, &defaults)? {
                let summary = "Its agent died, and a person has merged what it left.";
                task.result_summary = Some(summary.to_owned());
            }
        }
    }
    Ok(())
}

/// Takes up again the merged jobs that a person has taken out of the run's branch or changed there, whose `tip` that is
/// now. Returns their ids.
pub fn give_up_removed_code(
    checkout: &Checkout,
    state: &mut PartialState,
    tip: &CommitId,
) -> anyhow::Result<Vec<String>> {
    let mut ids = Vec::new();
    if is_in(checkout, &state.git_sha, std::slice::from_ref(tip))? {
        return Ok(ids);
    }
    for task in state.tasks.iter_mut().flatten() {
        let Some(code) = &mut task.code else { continue };
        // Code that a person has merged has no commit here, and did not come by the run's branch.
        let (CodeState::Merged, Some(merge)) = (code.state, &code.commit) else {
            continue;
        };
        if let Some(merge) = checkout.commit_by_id(merge) {
            if has_merge(checkout, tip, &merge)? {
                continue;
            }
            // People have worked on its files, so the next agent may rightly find nothing to do.
            let base = checkout.merge_base(tip, &[merge.id])?;
            let changed = names(checkout.changes_between(base.as_ref(), Some(tip))?.keys());
            if code.files.iter().any(|path| changed.contains(path)) {
                code.files.clear();
            }
        }
        (code.state, code.commit) = (CodeState::Lost, None);
        task.reason = Some(REWRITTEN.to_owned());
        ids.push(task.id.clone());
    }
    Ok(ids)
}

/// Whether `tip` has what this merge added to its branch, whatever has become of the merges before it.
fn has_merge(checkout: &Checkout, tip: &CommitId, merge: &CommitObject) -> anyhow::Result<bool> {
    let start = merge.parents.first().filter(|_| merge.parents.len() > 1);
    Ok(checkout.is_ancestor(&merge.id, tip)?
        || merge_run::has_had_change(checkout, tip, start, &merge.id)?)
}

/// Whether one of the `tips` has `commit`, or has had a copy of it.
pub fn is_in(checkout: &Checkout, commit: &str, tips: &[CommitId]) -> anyhow::Result<bool> {
    let is_id = crate::git::is_commit_id(commit);
    let found = is_id.then(|| checkout.commit_of(commit)).transpose()?;
    let Some(commit) = found.flatten() else {
        return Ok(false);
    };
    for tip in tips {
        if checkout.is_ancestor(&commit, tip)? || merge_run::has_had_copy(checkout, tip, &commit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// No orchestrator here is going to merge the code that was still waiting, so those jobs must be taken up again.
pub fn give_up_pending_code(state: &mut PartialState) {
    for task in state.tasks.iter_mut().flatten() {
        if let Some(code) = &mut task.code
            && code.state == CodeState::Pending
        {
            code.state = CodeState::Lost;
            task.reason = Some("It was done, but its run was stopped before the merge.".to_owned());
        }
    }
}
