//! Takes over from the night before: its code, its unfinished work, and a plan of the rest.

use std::path::Path;

use anyhow::Context;

use super::plan_file::PlanFile;
use super::{branch, replan};
use crate::git::{Branch, Checkout, CommitId, is_commit_id, short};
use crate::notes::capturing;
use crate::project::Project;
use crate::run::archive::{self, Archive};
use crate::run::earlier;
use crate::run::gate::{Condition, Gate};
use crate::run::plan::{self, Plan};
use crate::run::snapshot::night::Night;
use crate::run::snapshot::store::{self, StoredSnapshot};
use crate::run::snapshot::{PartialState, artifacts};
use crate::support::error::{Error, Result};
use crate::support::words::some_of;
use crate::sync::shallow;
use crate::tasks::{CodeState, Job, jobs};

pub struct NightBefore {
    pub snapshot: StoredSnapshot,
    /// It was green, and has left nothing but pull requests.
    pub is_over: bool,
}

/// The last snapshot in `folder` of a run that has started, unless that has left nothing to go on from.
pub fn find(project: &Project, folder: Option<&Path>) -> Result<Option<NightBefore>> {
    let Some(folder) = folder else {
        return Ok(None);
    };
    let path = project.workspace.resolve(folder);
    let files = path
        .exists()
        .then(|| artifacts::snapshot_files(&path, &project.warnings));
    for file in files.transpose()?.into_iter().flatten().rev() {
        let snapshot = StoredSnapshot::load(file)?.redacted(project);
        let state = &snapshot.state;
        if let Some(night) = &state.night
            && let Some(why) = &night.archive_error
        {
            project.warnings.add(format!(
                "the night before could not archive all its work, so some may not come: {why}"
            ));
            // The folder then has an earlier snapshot too, with its archive.
            if !has_its_commits(project, &snapshot) {
                continue;
            }
        }
        let is_green = match &state.night {
            Some(night) if !night.has_started => continue,
            Some(night) => night.is_green(),
            None => {
                let gates = Condition::OF_A_NIGHT.into_iter();
                let gates = Vec::from_iter(gates.filter(|gate| *gate != Condition::Unpushed));
                let gate = Gate::new(project, &gates, None)?;
                gate.check(state, &project.warnings).is_empty()
            }
        };
        let jobs = jobs(state.all_tasks());
        let is_over = is_green && !jobs.iter().any(Job::is_unfinished);
        let has_open_jobs = jobs.iter().any(|job| earlier::is_open(job.task));
        let had_no_task = state.tasks.as_ref().is_some_and(Vec::is_empty);
        let matters = !had_no_task && (!is_over || has_open_jobs);
        return Ok(matters.then_some(NightBefore { snapshot, is_over }));
    }
    let warning = format!(
        "{} has no run to go on from, so this one starts afresh",
        folder.display()
    );
    project.warnings.add(warning);
    Ok(None)
}

fn has_its_commits(project: &Project, StoredSnapshot { path, state }: &StoredSnapshot) -> bool {
    let head = || project.readable_checkout()?.commit_by_id(&state.git_sha);
    is_pushed(state) || store::archive_beside(path).exists() || head().is_some()
}

fn is_pushed(state: &PartialState) -> bool {
    state.night.as_ref().and_then(|night| night.is_pushed) == Some(true)
}

/// Returns the earlier jobs as they stand here, and the plan of those that are unfinished and of the new steps in `file`.
pub fn take_over(
    project: &Project,
    before: StoredSnapshot,
    file: Option<&PlanFile>,
    night: &mut Night,
) -> Result<(PartialState, Plan)> {
    if !before.state.details {
        let why = format!("{} has no descriptions of its jobs", before.path.display());
        return Err(Error::invalid(why).advise(plan::keep_details()));
    }
    let checkout = capturing::checkout(project)?;
    let archive = last_archive(project, &checkout, &before)?;
    let current = archive
        .as_ref()
        .filter(|_| store::archive_beside(&before.path).exists());
    let pushed = pushed_branch(&checkout, &before.state)?;
    let StoredSnapshot { path, mut state } = before;
    let mut removed = Vec::new();
    let tip = match (pushed, current) {
        (Some(tip), _) => {
            removed = earlier::give_up_removed_code(&checkout, &mut state, &tip)?;
            Some(tip)
        }
        (None, Some(archive)) => Some(archive.tip.clone()),
        (None, None) => tip_of_run(&checkout, &state)?,
    };
    let work = current.map_or(&[][..], |archive| &archive.work);
    earlier::settle(&checkout, &mut state, tip.as_ref(), work)?;
    earlier::give_up_pending_code(&mut state);
    give_up_unseen_code(&mut state);

    // Nothing is changed before the plan has succeeded.
    let earlier_steps = state.night.clone().unwrap_or_default().steps;
    let plan = if let Some(file) = file {
        night.dropped_steps = earlier_steps;
        night.dropped_steps.retain(|it| !night.steps.contains(it));
        replan::drop_jobs(project, &mut state, &night.dropped_steps);
        replan::with_new_steps(project, &state, file, &path)?
    } else {
        night.steps = earlier_steps;
        plan::of_state(project, &state, Some(&path))?
    };
    let again = plan.jobs.iter().filter(|it| removed.contains(&it.task_id));
    let again = Vec::from_iter(again.map(|step| &step.title));
    if !again.is_empty() {
        project.warnings.add(format!(
            "git no longer shows the code of these jobs as it was merged, so they are done again: {}",
            some_of(&again, 10)
        ));
    }
    if let Some(mut archive) = archive {
        archive.tip = tip.unwrap_or(archive.tip);
        archive.take_in(project, &checkout)?;
    } else if let Some(tip) = tip {
        archive::merge(project, &checkout, &tip, state.git_branch.as_deref())?;
    }
    plan.remember_open_jobs(project, &state)?;
    Ok((state, plan))
}

/// If the last archive of a night could not be written, its folder may still have the one before.
fn last_archive(
    project: &Project,
    checkout: &Checkout,
    last: &StoredSnapshot,
) -> Result<Option<Archive>> {
    if store::archive_beside(&last.path).exists() {
        return Archive::open(project, checkout, last).map(Some);
    }
    let night = last.state.night.as_ref();
    if night.is_none_or(|it| it.archive_error.is_none()) {
        return Ok(None);
    }
    let Some(path) = store::last_with_archive(&last.path)? else {
        return Ok(None);
    };
    Archive::open(project, checkout, &StoredSnapshot::load(path)?).map(Some)
}

/// People review and mend a night's branch on `origin`, so one that got there is taken as it stands now. Of one that they
/// have deleted, only what HEAD has is left.
fn pushed_branch(checkout: &Checkout, state: &PartialState) -> Result<Option<CommitId>> {
    let Some(branch) = state.run_branch().filter(|_| is_pushed(state)) else {
        return Ok(None);
    };
    let tip = match checkout.is_on_origin(&branch)? {
        true => checkout.fetch_from_origin(&branch.reference())?,
        false => checkout.commit_of("HEAD")?.context("HEAD has no commit")?,
    };
    // Only the nights' own commits can show that a squash or a rebase still has their code. If `origin` has dropped
    // them too, their jobs are done again.
    let mut needed = vec![tip.to_string()];
    for id in commits_of_run(state).into_iter().rev() {
        if checkout.has_commit(&id)? || checkout.fetch_from_origin(&id).is_ok() {
            needed.push(id);
        }
    }
    shallow::deepen_to(checkout, None, &needed)?;
    Ok(Some(tip))
}

/// Its merges, and then HEAD. That was read a moment before the tasks, so a merge may be later than it.
fn commits_of_run(state: &PartialState) -> Vec<String> {
    let codes = state.all_tasks().iter().flat_map(|task| &task.code);
    let merged = codes.filter(|code| code.state == CodeState::Merged);
    let mut commits = Vec::from_iter(merged.filter_map(|code| code.commit.clone()));
    commits.push(state.git_sha.clone());
    commits.retain(|id| is_commit_id(id));
    commits
}

/// With no archive, the code of the finished jobs must be in this repository or on `origin`. There may be none.
fn tip_of_run(checkout: &Checkout, state: &PartialState) -> Result<Option<CommitId>> {
    if !branch::has_merged_code(state) {
        return Ok(None);
    }
    let needed = commits_of_run(state);
    let mut fetched = Ok(());
    if let Some(branch) = &state.git_branch
        && checkout.those_here(&needed)?.len() < needed.len()
    {
        fetched = checkout
            .fetch_from_origin(&Branch::new(branch).reference())
            .map(drop);
    }
    let mut tip = None;
    for id in &needed {
        let Some(commit) = checkout.commit_of(id)? else {
            let why = fetched.err().map(|error| format!(" ({error:#})"));
            return Err(Error::other(format!(
                "the finished jobs of the run before are in commit {}, which is neither here nor on origin{}",
                short(id),
                why.unwrap_or_default()
            ))
            .hint("a run with --with-work takes its commits along"));
        };
        let is_later = tip.as_ref().map(|tip| checkout.is_ancestor(tip, &commit));
        if is_later.transpose()? != Some(false) {
            tip = Some(commit);
        }
    }
    shallow::deepen_to(checkout, None, &needed)?;
    Ok(tip)
}

/// Nothing will ever prove those jobs, so they are taken up again.
fn give_up_unseen_code(state: &mut PartialState) {
    let unseen = state
        .violations()
        .filter(|it| it.condition == Condition::Unseen);
    let unseen = Vec::from_iter(unseen.flat_map(|it| &it.jobs).map(|job| job.id.clone()));
    for task in state.tasks.iter_mut().flatten() {
        if task.code_state() == CodeState::Unknown
            && (task.code.is_some() || unseen.contains(&task.id))
        {
            // Its merge has proved nothing, and must not settle the job later.
            let code = task.code.get_or_insert_default();
            (code.state, code.commit) = (CodeState::Lost, None);
            task.reason =
                Some("It was done, but nothing showed what became of its code.".to_owned());
        }
    }
}
