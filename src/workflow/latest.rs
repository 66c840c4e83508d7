//! Captures the edits that no hook or note has seen, before a sync sends the work or a switch leaves its branch.

use super::open::{Need, Workflow};
use super::{agent, capturing, turns};
use crate::error::Result;
use crate::git_folder;
use crate::project::{Project, Source};
use crate::tracker::Search;
use crate::words::some_of;
use crate::work::{self, GitStatus, HeldHere, Recorder};

/// What of a checkout's files will not be sent.
#[derive(Default)]
pub struct LatestFiles {
    pub has_edits_of_no_task: bool,
    pub left_out: Vec<String>,
}

/// `named` is the agent that the caller has named, if any.
pub fn capture(project: &Project, named: Option<String>, dry_run: bool) -> Result<LatestFiles> {
    let Some(checkout) = project.checkout() else {
        return Ok(LatestFiles::default());
    };
    let status = GitStatus::of(&checkout)?;
    let looker = Recorder::for_looking(&checkout, "", &project.secrets, &project.warnings)?;
    let were_handed_over = looker.were_handed_over()?;
    let of_no_task = LatestFiles {
        has_edits_of_no_task: !status.is_clean() && !were_handed_over,
        ..LatestFiles::default()
    };
    if project.source() == Source::DefaultPort {
        return Ok(of_no_task);
    }
    let agent = agent::or_checkout(named, project)?;
    let held = held_by(project, &agent)?;
    if held.is_empty() {
        return Ok(of_no_task);
    }
    if dry_run {
        if !status.is_clean() {
            let files = some_of(&status.uncommitted(), 20);
            let warning =
                format!("a real sync first captures these files, and sends them too: {files}");
            project.warnings.add(warning);
        }
        return Ok(LatestFiles::default());
    }
    let mut recorder = Recorder::open(&checkout, &agent, &project.secrets, &project.warnings)?;
    let branch = checkout.branch()?;
    let branches: Vec<_> = held
        .iter()
        .map(|task| recorder.branch_of(&task.task_id))
        .collect();
    let is_work = recorder.capture_step(&held, status)?.is_work;
    for (task, before) in held.iter().zip(branches) {
        if let Some((before, now)) = before.zip(recorder.branch_of(&task.task_id))
            && before != now
        {
            project.warnings.add(format!(
                "task {} has come along from {before} to {now}, so the files here are sent in place of those there",
                task.task_id
            ));
        }
        if let Some(branch) = recorder.branch_ahead(&task.task_id)? {
            project.warnings.add(format!(
                "the latest commits on {branch} are not in the work of task {}; switch to that branch, and sync there",
                task.task_id
            ));
        }
    }
    if !is_work {
        if let Some(task_id) = recorder.task_of_wiped_edits()? {
            project.warnings.add(format!(
                "the edits of task {task_id} are gone from the files here, and are still sent as its work; \
                 if you still hold it and have dropped them on purpose, save a note and sync again"
            ));
        } else if !were_handed_over
            && (of_no_task.has_edits_of_no_task || !checkout.is_pushed("HEAD")?)
        {
            project.warnings.add(format!(
                "the changes on {} are not sent, since none of your tasks is known to be there; \
                 a note that you save there makes new changes its task's work",
                branch.as_deref().unwrap_or("the detached HEAD")
            ));
        }
        return Ok(of_no_task);
    }
    let left_out = recorder.left_out().into_iter();
    Ok(LatestFiles {
        has_edits_of_no_task: false,
        left_out: left_out
            .map(|path| project.secrets.redacted(path))
            .collect(),
    })
}

/// Each checkout is an agent of its own, and a sync sends the work of them all.
pub fn capture_other_worktrees(project: &Project) -> Result<()> {
    let common = git_folder::common(project.workspace.checkout());
    let Some(common) = common.filter(|_| project.source() != Source::DefaultPort) else {
        return Ok(());
    };
    let linked = git_folder::linked_worktrees(&common).into_iter();
    let mut folders: Vec<_> = linked.map(|worktree| worktree.top).collect();
    folders.extend(common.parent().map(ToOwned::to_owned));
    for folder in folders {
        if let Some(top) = project.workspace.other_checkout_at(&folder) {
            let there = project.seen_from(&top)?;
            // An agent that the orchestrator spawned may be in the middle of a step, and its work is read where it lies.
            let is_spawned = there.workspace.agent().is_some();
            if !is_spawned && !work::own_stints(&capturing::checkout(&there)?)?.is_empty() {
                capture(&there, Some(agent::named_or_own(None, &there)?), false)?;
            }
        }
    }
    for agent in agent::of_removed_worktrees(project) {
        for HeldHere { task_id, .. } in held_by(project, &agent)? {
            project.warnings.add(format!(
                "the worktree of task {task_id} has been removed, so any commits since its last capture are not sent; \
                 to send them, switch to its branch, and run `sdd resume {task_id} && sdd sync`"
            ));
        }
    }
    Ok(())
}

/// Captures the files for whichever task other than `next` they are the work of.
pub fn capture_before_leaving(project: &Project, agent: &str, next: &str) -> Result<()> {
    let mut held = held_by(project, agent)?;
    held.retain(|task| task.task_id != next);
    if let Some(checkout) = project.checkout().filter(|_| !held.is_empty()) {
        let mut recorder = Recorder::open(&checkout, agent, &project.secrets, &project.warnings)?;
        recorder.capture_on_branch(&held)?;
    }
    Ok(())
}

fn held_by(project: &Project, agent: &str) -> Result<Vec<HeldHere>> {
    let (workflow, held) = Workflow::open_or_remember(project, Need::AtOnce, |workflow| {
        workflow.held_by(agent, Search::Quick)
    })?;
    let session = turns::calling_session(project);
    Ok(turns::to_capture(&workflow, session.as_ref(), &held))
}
