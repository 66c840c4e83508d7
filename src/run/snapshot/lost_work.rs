//! A job is not done while captures show work on it that the run's branch lacks, and that nothing will merge.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::PartialState;
use crate::git::{self, Branch, Checkout};
use crate::project::Project;
use crate::run::earlier;
use crate::tasks::{Code, CodeState, Phase, Run, Task};
use crate::work::{Capture, compare, kept};

/// That is the work of an agent that took the task itself, or an earlier run's work on a job whose own agent had nothing
/// to merge. One that merged anything may have done that work anew.
pub fn mark_lost(project: &Project, tasks: &mut [Task], run: &Run, earlier: Option<&PartialState>) {
    let (Some(checkout), Some(branch)) = (project.checkout(), &run.git_branch) else {
        return;
    };
    let merged_files = LazyCell::new(|| {
        let merged = tasks
            .iter()
            .filter(|it| it.code_state() == CodeState::Merged);
        HashSet::<&String>::from_iter(merged.flat_map(|it| &it.code).flat_map(|it| &it.files))
    });
    // Where the work has stayed on another machine, only the names of its files tell whether another job has done it.
    let lost_code_of = |id: &str| {
        let code = unmerged_code(earlier?, id)?;
        let is_redone = code.files.iter().any(|it| merged_files.contains(it));
        let is_known = !code.files.is_empty() || code.commit.is_some();
        (is_known && !is_redone).then_some(code)
    };
    let mut lost = Vec::new();
    for (at, task) in tasks.iter().enumerate() {
        let (found, cause) = if task.code_state() == CodeState::NothingToMerge {
            (
                left_behind(&checkout, task, branch, lost_code_of),
                "Its agent merged nothing, and the earlier run's work is not known to be merged",
            )
        } else if task.phase() == Phase::Done && task.claim.is_an_agents_own() {
            (
                own_commits(&checkout, task, branch),
                "Bernstein did not start its agent, and nobody has merged its commits into the run's branch",
            )
        } else {
            continue;
        };
        match found {
            Ok(code) => lost.extend(code.map(|code| (at, code, cause))),
            Err(error) => project.warnings.add(format!(
                "the work on task {} cannot be read: {error:#}",
                task.id
            )),
        }
    }
    drop(merged_files);
    for (at, code, cause) in lost {
        tasks[at].reason = Some(match &code.commit {
            Some(commit) => format!("{cause} ({}).", git::short(commit)),
            None => format!("{cause}."),
        });
        tasks[at].code = Some(Box::new(code));
    }
}

/// What the `earlier` run knew of a task's code that it did not merge. Of an unfinished task only its note tells.
fn unmerged_code(earlier: &PartialState, task_id: &str) -> Option<Code> {
    let task = earlier.all_tasks().iter().find(|it| it.id == task_id);
    if let Some(code) = task.and_then(|it| it.code.as_deref()) {
        return (code.state == CodeState::Lost).then(|| code.clone());
    }
    let note = &earlier.notes.iter().find(|it| it.task_id == task_id)?.note;
    let work = note.work.as_ref()?;
    let mut code = Code {
        state: CodeState::Lost,
        commit: work.files.is_empty().then(|| note.git_sha.clone()),
        ..Code::default()
    };
    code.set_files(&work.files);
    Some(code)
}

/// The work of the nearest earlier task that has any, if `branch` lacks some of it.
fn left_behind(
    checkout: &Checkout,
    task: &Task,
    branch: &str,
    lost_code_of: impl Fn(&str) -> Option<Code>,
) -> anyhow::Result<Option<Code>> {
    let earlier_ids = task.planned_from();
    let tip = (!earlier_ids.is_empty()).then(|| checkout.tip_of(&Branch::new(branch)));
    let Some(tip) = tip.transpose()?.flatten() else {
        return Ok(None);
    };
    for id in earlier_ids {
        if let Some(kept) = kept::refs(checkout, Some(id))?.pop() {
            let work = Capture::read(checkout, &kept.commit)?;
            let lacking = compare::lacking_in(checkout, &work, &tip)?;
            let mut code = Code {
                state: CodeState::Lost,
                commit: Some(kept.commit.to_string()),
                location: Some(kept.name),
                ..task.code.as_deref().cloned().unwrap_or_default()
            };
            code.set_files(&lacking);
            return Ok((!lacking.is_empty()).then_some(code));
        }
        if let Some(code) = lost_code_of(id) {
            let commit = code.commit.as_deref().unwrap_or_default();
            return Ok((!earlier::is_in(checkout, commit, &[tip])?).then_some(code));
        }
    }
    Ok(None)
}

/// HEAD of the task's last capture, unless `branch` has that or the task has changed nothing.
fn own_commits(checkout: &Checkout, task: &Task, branch: &str) -> anyhow::Result<Option<Code>> {
    let work = kept::work_of(checkout, &task.id)?.pop().unwrap_or_default();
    let Some((head, tip)) = work.head().zip(checkout.tip_of(&Branch::new(branch))?) else {
        return Ok(None);
    };
    if work.is_unbegun() || earlier::is_in(checkout, head, std::slice::from_ref(&tip))? {
        return Ok(None);
    }
    let mut code = Code {
        state: CodeState::Lost,
        commit: Some(head.to_string()),
        location: work.branch().map(|name| format!("refs/heads/{name}")),
        ..Code::default()
    };
    code.set_files(&compare::lacking_in(checkout, &work, &tip)?);
    Ok(Some(code))
}
