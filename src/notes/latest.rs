//! Captures the edits that no hook or note has seen, before a sync or an archive takes the work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::open::{Need, Workflow};
use super::{agent, caller, capturing};
use crate::git::{Checkout, GitStatus, Ref, branch_in_words};
use crate::project::{Project, Source};
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::quoted;
use crate::tasks::tracker::Search;
use crate::work::task::{self, Placed, Turn};
use crate::work::{self, Cause, HeldHere, Occasion, Recorder};

#[derive(Default)]
pub struct LatestFiles {
    pub has_edits_of_no_task: bool,
    /// The captures that a dry run has made, and that nothing keeps.
    pub unkept: Vec<Ref>,
    /// Why some checkout could not be captured. The others are captured all the same.
    failure: Option<Error>,
    /// The id of each task whose last capture may not be all of its branch, with the error for that.
    gaps: Vec<(String, Error)>,
    /// The id of each task whose branch HEAD has left, with the checkout in which that is so.
    elsewhere: Vec<(Checkout, String)>,
}

impl LatestFiles {
    /// Why some work is not the latest, if any is. The `lost` tasks have since turned out not to be held here.
    pub fn error(&self, lost: &[&String]) -> Option<Error> {
        let mut gaps = self.gaps.iter();
        let gap = gaps.find(|(task_id, _)| !lost.contains(&task_id));
        self.failure
            .as_ref()
            .or(gap.map(|(_, error)| error))
            .cloned()
    }
}

/// Captures go by what is remembered of a server's tasks, so this brings that up to date for the tasks that were taken
/// in any worktree. If the server gives no answer, they count as held.
pub fn check_claims(project: &Project) {
    let project = &project.impatient();
    let Ok(workflow) = Workflow::open(project) else {
        return;
    };
    for memo in workflow.memos.all() {
        let is_open = project.source_is_server() && !memo.is_over && !memo.was_released;
        let Some(last) = memo.last_seen.filter(|_| is_open).map(|it| it.into_task()) else {
            continue;
        };
        let Some(agent) = memo.agents.iter().find(|it| last.is_held_by(it)) else {
            continue;
        };
        match workflow.task_for(&last.task.id, agent) {
            Ok(Some(now)) if !now.is_held_by(agent) => {
                let holder = now.holder_name().map(|name| format!(" by {name}"));
                project.warnings.add(format!(
                    "{agent} no longer holds task {}, which is {}{}",
                    now.task.id,
                    now.task.status,
                    holder.unwrap_or_default()
                ));
            }
            Ok(_) => {}
            Err(_) => return,
        }
    }
}

/// Each checkout is an agent of its own, and the work of them all leaves together.
pub fn capture_all(project: &Project, occasion: Occasion) -> LatestFiles {
    let mut latest = LatestFiles::default();
    let here = capture_here(project, occasion, &mut latest);
    let others = capture_others(project, occasion, &mut latest);
    let searched = find_gaps(project, &mut latest);
    latest.failure = here.and(others).and(searched).err();
    latest
}

/// One worktree may capture a branch that another has left, so this comes after them all.
fn find_gaps(project: &Project, latest: &mut LatestFiles) -> Result<()> {
    for (checkout, task_id) in &latest.elsewhere {
        if let Some(uncaptured) = task::uncaptured(checkout, task_id, &latest.unkept)? {
            let error = capturing::uncaptured_error(task_id, &uncaptured, Error::other);
            latest.gaps.push((task_id.clone(), error));
        }
    }
    if project.source() == Source::DefaultPort {
        return Ok(());
    }
    for agent in agent::of_removed_worktrees(project) {
        for HeldHere { task_id, .. } in held_by(project, &agent)? {
            if task::has_moved_since_capture(&capturing::checkout(project)?, &task_id, &agent)? {
                let why = format!(
                    "the worktree of task {task_id} has been removed, and its branch has changed or gone since its last capture"
                );
                let resume = format!("sdd resume {}", quoted(&task_id));
                let resume = Advice::run(
                    "run {}, on that branch if it is still there, and try again",
                    resume,
                );
                let error = Error::other(why)
                    .advise(resume)
                    .advise(capturing::if_done(&task_id));
                latest.gaps.push((task_id, error));
            }
        }
    }
    Ok(())
}

fn capture_here(project: &Project, occasion: Occasion, latest: &mut LatestFiles) -> Result<()> {
    if occasion == Occasion::Archive && !has_tracks(project)? {
        return Ok(());
    }
    let agent = (project.source() != Source::DefaultPort).then(|| agent::of_caller(project));
    latest.has_edits_of_no_task = capture(project, agent.transpose()?, occasion, latest)?;
    Ok(())
}

fn capture_others(project: &Project, occasion: Occasion, latest: &mut LatestFiles) -> Result<()> {
    if project.source() == Source::DefaultPort {
        return Ok(());
    }
    let mut capture_in = |top: &Path| {
        let project = &project.seen_from(top)?;
        if has_tracks(project)? {
            let agent = agent::of_checkout(project)?;
            capture(project, Some(agent), occasion, latest)?;
        }
        Ok(())
    };
    let mut outcome = Ok(());
    for other in capturing::checkout(project)?.other_worktrees()? {
        outcome = outcome.and(capture_in(other.top()));
    }
    outcome
}

/// Returns whether there are edits of no task. Where there are no tasks, there is no `agent`.
fn capture(
    project: &Project,
    agent: Option<String>,
    occasion: Occasion,
    latest: &mut LatestFiles,
) -> Result<bool> {
    let checkout = capturing::checkout(project)?;
    let holders = match agent {
        Some(agent) => tasks_by_holder(project, &checkout, agent)?,
        None => BTreeMap::new(),
    };
    if holders.is_empty() {
        // No edit here was to be sent, so the sync is whole all the same.
        let warn = |error: &anyhow::Error| project.warnings.add(format!("{error:#}"));
        let Ok(status) = GitStatus::of(&checkout).inspect_err(warn) else {
            return Ok(false);
        };
        if occasion != Occasion::DryRun {
            work::note_ignored(&checkout, &status)?;
        }
        return Ok(
            !status.is_clean() && !project.looker(&checkout, "sdd")?.has_handed_over(status)?
        );
    }
    let mut has_edits_of_no_task = true;
    for (agent, held) in holders {
        let mut recorder =
            project.recorder_unless(occasion == Occasion::DryRun, &checkout, &agent)?;
        has_edits_of_no_task &= capture_for(project, &mut recorder, &held, latest)?;
        latest.unkept.append(&mut recorder.unkept);
    }
    Ok(has_edits_of_no_task)
}

/// All that the checkout's own `agent` holds, and the tasks that other agents took in this checkout and still hold.
fn tasks_by_holder(
    project: &Project,
    checkout: &Checkout,
    agent: String,
) -> Result<BTreeMap<String, Vec<HeldHere>>> {
    let tracks = work::own_tracks(checkout)?;
    let mut others = BTreeSet::from_iter(tracks.iter().map(|track| &track.agent));
    others.retain(|other| !other.is_empty() && **other != agent);
    let own = held_by(project, &agent)?;
    let mut holders = BTreeMap::from([(agent, own)]);
    for other in others {
        let its_tracks = || tracks.iter().filter(|track| track.agent == *other);
        let mut held = held_by(project, other)?;
        held.retain(|task| its_tracks().any(|track| track.task_id == task.task_id));
        holders.insert(other.clone(), held);
    }
    holders.retain(|_, held| !held.is_empty());
    Ok(holders)
}

/// Returns whether there are edits that are the work of none of the `held` tasks.
fn capture_for(
    project: &Project,
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    latest: &mut LatestFiles,
) -> Result<bool> {
    let (checkout, warnings) = (recorder.checkout, &project.warnings);
    let files = recorder.files(None)?;
    let placed = task::capture(recorder, held, &files, Cause::Hook, Turn::Unknown)?;
    let is_work = placed.iter().any(|it| !matches!(it, Placed::Elsewhere(_)));
    let has_changes_to_tell_of = placed.iter().any(|it| matches!(it, Placed::Elsewhere(_)))
        && files.go_beyond(checkout, &["--remotes"])?;
    for (HeldHere { task_id, .. }, placed) in held.iter().zip(&placed) {
        let mut unseen = task::unseen_branches(recorder, task_id)?;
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
            Placed::Elsewhere(branch) => {
                latest.elsewhere.push((checkout.clone(), task_id.clone()));
                if has_changes_to_tell_of {
                    capturing::warn_of_elsewhere(project, task_id, branch.as_deref());
                }
            }
        }
    }
    Ok(!is_work && !files.changes.is_empty())
}

/// Whether the checkout has a task to capture for. An agent that the orchestrator spawned may be in the middle of a step,
/// so its work is read where it lies.
fn has_tracks(project: &Project) -> Result<bool> {
    Ok(project.workspace.agent().is_none()
        && !work::own_tracks(&capturing::checkout(project)?)?.is_empty())
}

pub fn held_by(project: &Project, agent: &str) -> Result<Vec<HeldHere>> {
    let (workflow, held) = Workflow::open_or_remember(project, Need::AtOnce, |workflow| {
        workflow.held_by(agent, Search::Quick)
    })?;
    let session = caller::calling_session(project);
    Ok(capturing::to_capture(&workflow, session.as_ref(), &held))
}
