//! Captures the edits that no hook or note has seen, before a sync or an archive takes the work.

use super::open::{Need, Workflow};
use super::{agent, caller, capturing};
use crate::git::{GitStatus, Ref, branch_in_words};
use crate::project::{Project, Source};
use crate::support::advice::Advice;
use crate::support::error::Result;
use crate::support::git_folder;
use crate::support::words::quoted;
use crate::tasks::tracker::Search;
use crate::work::task::{self, Placed, Turn};
use crate::work::{self, Cause, HeldHere};

#[derive(Default)]
pub struct LatestFiles {
    pub has_edits_of_no_task: bool,
    /// The captures that a dry run has made, and that nothing keeps.
    pub unkept: Vec<Ref>,
}

/// `named` is the agent that the caller has named, if any.
pub fn capture(project: &Project, named: Option<String>, dry_run: bool) -> Result<LatestFiles> {
    let warnings = &project.warnings;
    let Some(checkout) = project.checkout() else {
        return Ok(LatestFiles::default());
    };
    let status = GitStatus::of(&checkout);
    let mut agent = String::new();
    let mut held = Vec::new();
    if project.source() != Source::DefaultPort {
        agent = agent::or_checkout(named, project)?;
        held = held_by(project, &agent)?;
    }
    if held.is_empty() {
        let mut looker = project.looker(&checkout, &agent)?;
        return Ok(LatestFiles {
            has_edits_of_no_task: match status {
                Ok(status) => !status.is_clean() && !looker.has_handed_over(status)?,
                // No edit here was to be sent, so the sync is whole all the same.
                Err(error) => {
                    warnings.add(format!("{error:#}"));
                    false
                }
            },
            ..LatestFiles::default()
        });
    }

    let mut recorder = match dry_run {
        true => project.looker(&checkout, &agent)?,
        false => project.recorder(&checkout, &agent)?,
    };
    let files = recorder.files(Some(status?))?;
    let placed = task::capture(&mut recorder, &held, &files, Cause::Hook, Turn::Unknown)?;
    let is_work = placed.iter().any(|it| !matches!(it, Placed::Elsewhere(_)));
    let is_unpushed = |head| checkout.has_beyond(head, &["--remotes"]);
    let has_changes_to_tell_of = placed.iter().any(|it| matches!(it, Placed::Elsewhere(_)))
        && (!files.changes.is_empty() || files.head().map_or(Ok(false), is_unpushed)?);
    for (HeldHere { task_id, .. }, placed) in held.iter().zip(&placed) {
        let mut unseen = task::unseen_branches(&recorder, task_id)?;
        // Each other worktree is captured for its own tasks.
        unseen.retain(|branch| !matches!(checkout.worktree_with(branch), Ok(Some(_))));
        capturing::warn_of_unseen_branches(project, task_id, &unseen);
        match placed {
            Placed::Here {
                has_moved: false, ..
            } => {}
            Placed::Here { .. } => {
                let here = branch_in_words(files.position.branch.as_deref());
                warnings.add(format!("task {task_id} has come along to {here}"));
            }
            Placed::Unfinished(unfinished) => warnings.add(capturing::is_unfinished(unfinished)),
            Placed::Elsewhere(Some(branch))
                if task::has_uncaptured_commits(&recorder, task_id)? =>
            {
                warnings.add(format!(
                    "the latest commits on {branch} are not in the work of task {task_id}; switch to that branch, and sync there"
                ));
            }
            Placed::Elsewhere(_) => {}
        }
        if let (Placed::Elsewhere(branch), true) = (placed, has_changes_to_tell_of) {
            capturing::warn_of_elsewhere(project, task_id, branch.as_deref());
        }
    }
    Ok(LatestFiles {
        has_edits_of_no_task: !is_work && !files.changes.is_empty(),
        unkept: recorder.unkept,
    })
}

/// As [`capture`], if any task has been taken in this checkout. Returns the captures that nothing keeps.
pub fn capture_if_begun(
    project: &Project,
    named: Option<String>,
    dry_run: bool,
) -> Result<Vec<Ref>> {
    // An agent that the orchestrator spawned may be in the middle of a step, and its work is read where it lies.
    let is_spawned = project.workspace.agent().is_some();
    if is_spawned || work::own_tracks(&capturing::checkout(project)?)?.is_empty() {
        return Ok(Vec::new());
    }
    let agent = agent::named_or_own(named, project)?;
    Ok(capture(project, Some(agent), dry_run)?.unkept)
}

/// Each checkout is an agent of its own, and a sync sends the work of them all.
pub fn capture_other_worktrees(project: &Project, dry_run: bool) -> Result<Vec<Ref>> {
    let mut unkept = Vec::new();
    let common = git_folder::common(project.workspace.checkout());
    let Some(common) = common.filter(|_| project.source() != Source::DefaultPort) else {
        return Ok(unkept);
    };
    let linked = git_folder::linked_worktrees(&common).into_iter();
    let mut folders: Vec<_> = linked.map(|worktree| worktree.top).collect();
    folders.extend(common.parent().map(ToOwned::to_owned));
    for folder in folders {
        if let Some(top) = project.workspace.other_checkout_at(&folder) {
            unkept.extend(capture_if_begun(&project.seen_from(&top)?, None, dry_run)?);
        }
    }
    for agent in agent::of_removed_worktrees(project) {
        for HeldHere { task_id, .. } in held_by(project, &agent)? {
            let warning = format!(
                "the worktree of task {task_id} has been removed, so any commits since its last capture are not sent"
            );
            let words = "to send them, switch to its branch, run {}, and sync again";
            let resume = Advice::run(words, format!("sdd resume {}", quoted(&task_id)));
            project.warnings.advise(warning, resume);
        }
    }
    Ok(unkept)
}

pub fn held_by(project: &Project, agent: &str) -> Result<Vec<HeldHere>> {
    let (workflow, held) = Workflow::open_or_remember(project, Need::AtOnce, |workflow| {
        workflow.held_by(agent, Search::Quick)
    })?;
    let session = caller::calling_session(project);
    Ok(capturing::to_capture(&workflow, session.as_ref(), &held))
}
