//! Gives a checkout the state that a job's work was left in: all of it, or nothing.

mod merges;
mod plan;
mod tip;

pub use plan::Route;

use super::capture::{Capture, Cause, Caveats};
use super::files::Files;
use super::journal::Write;
use super::keep::{self, NewCapture};
use super::recorder::Recorder;
use super::refusal::Refusal;
use super::task::{self, Turn};
use super::track::{HeldHere, Progress, Track, is_state_job};
use super::vector::VersionVector;
use super::write::{self, Present, Written};
use super::{compare, placement, start, state};
use crate::git::path::names;
use crate::git::{Branch, Checkout, HeadMove, Paths, Position};
use plan::Plan;

const STAYS_ON_DISK: &str = "the work has it only outside git, so it stays as it is here";

pub struct Resuming<'a> {
    pub task: &'a HeldHere,
    /// The agent's other tasks, whose files are captured before HEAD leaves them.
    pub other_tasks: &'a [HeldHere],
    pub work: &'a Capture,
    pub route: &'a Route,
    pub job: JobFacts<'a>,
}

/// What else is known of the job whose work is resumed.
#[derive(Default)]
pub struct JobFacts<'a> {
    /// The caller named the capture, in place of the task's current one.
    pub is_named: bool,
    /// The work was read from a branch that was left, and no capture has it yet.
    pub is_from_branch: bool,
    /// The most hand-overs that any capture of the job has been through.
    pub hand_overs: u32,
    /// The capture of the latest note.
    pub noted: Option<&'a Capture>,
}

impl Resuming<'_> {
    /// Whether `track` is that of one of the agent's other tasks.
    fn holds(&self, track: &Track) -> bool {
        let mut held = self.other_tasks.iter();
        held.any(|it| it.task_id == track.task_id)
    }
}

pub struct Arrival {
    pub written: Written,
    pub position: Position,
    pub head_move: Option<HeadMove>,
    pub manner: Manner,
    /// For the checkout's own work, the files that differ from its last capture. Otherwise, the edits that it lacks.
    pub own_changes: Vec<String>,
    /// Those of them that are uncommitted edits.
    pub own_edits: Vec<String>,
    /// The files in which the latest note had an edit that is gone.
    pub gone: Vec<String>,
    /// How many commits the branch here has, or had, that the work lacks.
    pub further_commits: usize,
}

#[derive(Clone, PartialEq)]
pub enum Manner {
    /// The work was captured here.
    Own,
    OnBranch(Branch),
    /// It has the worktree that keeps HEAD from the work's branch, if that is the reason.
    AsEdits(Option<String>),
}

/// Fails with a [`Refusal`] where the rules do not settle the case. `claim` runs once the files are in place, and gives
/// the time of the task's claim. If it fails, they go back.
pub fn resume(
    recorder: &mut Recorder<'_>,
    resuming: &Resuming<'_>,
    claim: impl FnOnce() -> anyhow::Result<u64>,
) -> anyhow::Result<Arrival> {
    let checkout = recorder.checkout;
    let work = resuming.work;
    let now = Present::read(recorder)?;
    let mut track = start::track_of(recorder, resuming.task, &now.files)?;
    // Whoever sets a task's edits aside to make room for another's work must get them back with the next `resume`.
    let mut held = resuming.other_tasks.to_vec();
    held.retain(|it| {
        let track = recorder.memory.track(&it.task_id);
        track.is_some_and(|track| !keep::is_wiped(track, &now.files))
    });
    let planned = checked_plan(recorder, resuming, &mut track, &now);
    if planned.is_err() && !held.is_empty() {
        task::capture(recorder, &held, &now.files, Cause::Hook, Turn::Unknown)?;
    }
    let (manner, plan, spared) = planned?;

    // Nothing may fail once the files are written, so all that is to be told is found out first.
    let own_changes = match manner {
        Manner::Own => names(checkout.differences(&work.tree, &plan.tree)?.keys()),
        _ => names(&plan.own_edits),
    };
    let mut own_edits = names(&plan.own_edits);
    own_edits.retain(|path| own_changes.contains(path));
    let gone = match resuming.job.noted {
        Some(noted) if manner == Manner::Own || noted.tree != work.tree => {
            compare::gone_edits(checkout, noted, &plan.tree)?
        }
        _ => Vec::new(),
    };
    let head_move = plan.head_move.clone();
    let position = head_move.as_ref().map_or(&now.files.position, |it| &it.to);
    let position = position.clone();

    // What a checkout has edited since it handed all its work over was for no task.
    let has_unrelated_edits = resuming.task.is_newly_claimed
        && track.last.is_hand_over
        && work.vector().includes(&track.had)
        && !own_edits.is_empty();
    // If this is undone, a task that was only just taken must not come to be on the branch that HEAD goes back to.
    let mut before = track.clone();
    if resuming.task.is_newly_claimed && track.had.is_empty() && track.branch != position.branch {
        before.branch.clone_from(&position.branch);
        before.last.head = before.tip(checkout)?;
    }

    let write = Write {
        head_move: head_move.as_ref(),
        held: &held,
        ..Write::of(Cause::Resume, &plan.tree)
    };
    let mut written = write::write(recorder, &now, &write, |recorder, after| {
        let task = HeldHere {
            claimed_at_ms: claim()?,
            ..resuming.task.clone()
        };
        if plan.changes_nothing(&now) && manner == Manner::Own && !has_unrelated_edits {
            recorder.memory.put(track);
            return task::capture(recorder, &[task], after, Cause::Hook, Turn::Unknown).map(drop);
        }
        let is_news = !track.had.includes(&work.vector());
        let adds_work =
            !has_unrelated_edits && adds_work(&track, work, &manner, &now, after, &plan);
        let mut is_current = take_in(&mut track, resuming, &now, after, adds_work);
        // What the checkout was given goes on record under its own claim, out of the former holder's reach.
        if is_news && !is_current && track.progress == Progress::AsGiven {
            if resuming.job.is_from_branch {
                track.progress = Progress::Changed;
            }
            is_current = plan.tree == work.tree && position == work.facts.position;
            if !is_current {
                let given = Files::of(checkout, work)?;
                let new = NewCapture::automatic(Caveats::default());
                keep::keep(recorder, &task, &mut track, &given, new)?;
            }
        }
        let new = NewCapture {
            cause: Cause::Resume,
            caveats: keep::caveats(recorder, &track),
            tracks_before: vec![before],
            is_current,
        };
        let capture = keep::keep(recorder, &task, &mut track, after, new)?;
        recorder.remember(&capture, after)?;
        recorder.memory.put(track);
        Ok(())
    })?;
    written.skip(&spared, STAYS_ON_DISK);
    Ok(Arrival {
        written,
        position,
        head_move,
        manner,
        own_changes,
        own_edits,
        gone,
        further_commits: plan.further_commits,
    })
}

/// Whether this checkout has had `capture`, or has gone on from it, on the branch that it is on.
pub fn has_here(recorder: &Recorder<'_>, task_id: &str, capture: &Capture) -> anyhow::Result<bool> {
    let Some(track) = recorder.memory.track(task_id) else {
        return Ok(false);
    };
    Ok(track.had.includes(&capture.vector())
        && (capture.track() != track.id
            || capture.facts.position.branch == recorder.checkout.branch()?))
}

/// The plan comes with the files that it spares.
fn checked_plan(
    recorder: &Recorder<'_>,
    resuming: &Resuming<'_>,
    track: &mut Track,
    now: &Present,
) -> anyhow::Result<(Manner, Plan, Paths)> {
    let planned = plan(recorder, resuming, track, now);
    let changes_nothing = |(_, plan): &(Manner, Plan)| plan.changes_nothing(now);
    if let Some(operation) = now.files.operation()
        && !planned.as_ref().is_ok_and(changes_nothing)
    {
        return Err(Refusal::Operation(operation.to_owned()).into());
    }
    let (manner, mut plan) = planned?;
    if let Manner::AsEdits(Some(worktree)) = &manner
        && !plan.changes_nothing(now)
    {
        let others = resuming.other_tasks.iter();
        let mut tracks = others.filter_map(|it| recorder.memory.track(&it.task_id));
        if let Some(other) = tracks.find(|it| it.branch == now.files.position.branch) {
            return Err(Refusal::InUse(worktree.clone(), other.task_id.clone()).into());
        }
    }
    let spared = spare_what_was_left_out(recorder.checkout, now, resuming.work, &mut plan)?;
    require_no_edits_of_other_tasks(recorder, resuming, now, &plan)?;
    Ok((manner, plan, spared))
}

fn plan(
    recorder: &Recorder<'_>,
    resuming: &Resuming<'_>,
    track: &mut Track,
    now: &Present,
) -> anyhow::Result<(Manner, Plan)> {
    let checkout = recorder.checkout;
    let Resuming { work, route, .. } = resuming;
    let here = &now.files.position.branch;
    let has_had = !resuming.job.is_named && track.had.includes(&work.vector());
    let has_come_along = has_had
        && !resuming.task.is_newly_claimed
        && track.branch != *here
        && placement::moves(recorder, &recorder.memory, track, &now.files)?;
    let is_on_track = has_come_along || track.branch == *here;

    let manner = match route {
        Route::NewBranch(name) if has_had && is_on_track && here.as_ref() == Some(name) => {
            Manner::AsEdits(None)
        }
        Route::NewBranch(name) if checkout.tip_of(name)?.is_some() => {
            return Err(Refusal::BranchName(name.clone()).into());
        }
        Route::NewBranch(name) => Manner::OnBranch(name.clone()),
        Route::Switch if !has_come_along => towards_branch(checkout, work, here.as_ref())?,
        Route::Switch | Route::Stay => Manner::AsEdits(None),
    };
    let plan = match &manner {
        Manner::OnBranch(branch) => {
            let is_own = work.track() == track.id || track.branch.as_ref() == Some(branch);
            if has_had && is_own && **route == Route::Switch {
                let plan = Plan::to_own_branch(checkout, now, branch, work)?;
                return Ok((Manner::Own, plan));
            }
            let handed = handed_over(recorder, track, resuming)?;
            Plan::on_branch(checkout, now, branch, work, handed.as_ref())?
        }
        _ if has_had && is_on_track => {
            let plan = if keep::is_wiped(track, &now.files) {
                Plan::as_edits(checkout, now, work)?
            } else {
                Plan::no_change(now)
            };
            return Ok((Manner::Own, plan));
        }
        _ if now.tree == work.tree => Plan::no_change(now),
        _ => {
            let has_had_some = !track.had.shared_with(&work.vector()).is_empty();
            if has_had_some && !has_had && track.progress != Progress::Unbegun {
                return Err(Refusal::EarlierWork.into());
            }
            Plan::as_edits(checkout, now, work)?
        }
    };
    Ok((manner, plan))
}

/// Work arrives as edits if it has no branch to go to, or another worktree is on that.
fn towards_branch(
    checkout: &Checkout,
    work: &Capture,
    here: Option<&Branch>,
) -> anyhow::Result<Manner> {
    let has_state = work.head().is_some() && work.facts.operation.is_none();
    let Some(branch) = work.branch().filter(|_| has_state) else {
        return Ok(Manner::AsEdits(None));
    };
    if here != Some(branch)
        && let Some(worktree) = checkout.worktree_with(branch)?
    {
        return Ok(Manner::AsEdits(Some(worktree)));
    }
    Ok(Manner::OnBranch(branch.clone()))
}

/// The last capture that this checkout has had and the work goes on from. A named one takes the place of all it has had.
fn handed_over(
    recorder: &Recorder<'_>,
    track: &Track,
    resuming: &Resuming<'_>,
) -> anyhow::Result<Option<Capture>> {
    let (checkout, vector) = (recorder.checkout, resuming.work.vector());
    let mut had = track.had.clone();
    if is_state_job(&track.task_id) {
        had.absorb(&state::all_had(recorder));
    }
    let mut marks = had.shared_with(&vector);
    if resuming.job.is_named {
        marks.splice(..0, track.had.last());
    }
    let find = |commit: &str| Capture::find(checkout, commit).transpose();
    match marks.iter().find_map(|mark| find(&mark.commit)) {
        Some(found) => found.map(Some),
        None => handed_over_for_another_job(recorder, resuming),
    }
}

/// The work may go on from another job on the same branch, which this checkout has handed over and not had since.
fn handed_over_for_another_job(
    recorder: &Recorder<'_>,
    resuming: &Resuming<'_>,
) -> anyhow::Result<Option<Capture>> {
    let work = resuming.work;
    let follows = work.follows();
    let mut had = VersionVector::default();
    for track in &recorder.memory.tracks {
        if !resuming.holds(track) && follows.includes(&track.had) {
            had.absorb(&track.had);
        }
    }
    let last = had.shared_with(&follows).into_iter().next();
    let last = Capture::if_any(recorder.checkout, last.map(|mark| &mark.commit))?;
    Ok(last.filter(|it| it.branch() == work.branch()))
}

/// Absent is not deleted: a file that the work lacks only because it was left out there stays. Returns such files.
fn spare_what_was_left_out(
    checkout: &Checkout,
    now: &Present,
    work: &Capture,
    plan: &mut Plan,
) -> anyhow::Result<Paths> {
    let mut removed = checkout.differences(&plan.tree, &now.tree)?;
    removed.retain(|path, change| change.old.is_none() && work.facts.omits(path));
    plan.tree = checkout.edit_tree(&plan.tree, &removed)?;
    Ok(removed.into_keys().collect())
}

/// The edits of a task that is held are all those on its branch. Those of any other are what its last capture has.
fn require_no_edits_of_other_tasks(
    recorder: &Recorder<'_>,
    resuming: &Resuming<'_>,
    now: &Present,
    plan: &Plan,
) -> anyhow::Result<()> {
    let checkout = recorder.checkout;
    let here = &now.files.position.branch;
    let head_move = plan.head_move.as_ref();
    let is_leaving = head_move.is_some_and(|it| it.to.branch != *here);
    if !is_leaving || plan.own_edits.is_empty() {
        return Ok(());
    }
    let task = resuming.task;
    let is_of_job = |id: &String| task.task_id == *id || task.earlier_tasks.contains(id);
    let tracks = recorder.memory.tracks_of_tasks();
    for other in tracks.filter(|it| it.branch == *here && !is_of_job(&it.task_id)) {
        let has_begun = other.progress != Progress::Unbegun;
        let mut edits = Paths::new();
        if resuming.holds(other) && (has_begun || keep::has_changed(other, &now.files)) {
            edits.clone_from(&plan.own_edits);
        } else if let Some(mark) = other.had.last().filter(|_| has_begun)
            && let Some(last) = Capture::find(checkout, &mark.commit)?
        {
            let its_edits = last.edits(checkout)?;
            edits = &plan.own_edits & &its_edits.into_keys().collect();
        }
        if !edits.is_empty() {
            return Err(Refusal::OtherTask(other.task_id.clone(), names(&edits)).into());
        }
    }
    Ok(())
}

fn had_begun(track: &Track, now: &Present) -> bool {
    let was_on_track = track.branch == now.files.position.branch;
    track.progress == Progress::Changed || (was_on_track && keep::has_changed(track, &now.files))
}

/// Whether the checkout ends with something that it has done for the task, and that the work lacks.
fn adds_work(
    track: &Track,
    work: &Capture,
    manner: &Manner,
    now: &Present,
    after: &Files,
    plan: &Plan,
) -> bool {
    let is_the_work = plan.tree == work.tree && after.head() == work.head();
    let has_own_commits = plan.further_commits > 0 && after.head() != work.head();
    match manner {
        Manner::Own => !is_the_work && work.track() == track.id,
        _ => had_begun(track, now) && (has_own_commits || !plan.own_edits.is_empty()),
    }
}

/// Records that the checkout has the work now. Returns whether its state is to be the task's work at once. Otherwise
/// that waits for a change, so that edits which were here before do not leave with a task that is only looked at.
fn take_in(
    track: &mut Track,
    resuming: &Resuming<'_>,
    now: &Present,
    after: &Files,
    adds_work: bool,
) -> bool {
    let work = resuming.work;
    let is_new_branch = matches!(resuming.route, Route::NewBranch(_));

    if !track.had.includes(&work.vector()) || resuming.job.is_named {
        track.had.absorb(&work.vector());
        track.follows = work.follows();
        track.had.hand_overs = track.had.hand_overs.max(resuming.job.hand_overs) + 1;
        track.earlier_branches.clear();
        track.progress = match work.progress() {
            Progress::Unbegun if !had_begun(track, now) => Progress::Unbegun,
            _ => Progress::AsGiven,
        };
    }
    if adds_work || resuming.job.is_named {
        track.progress = Progress::Changed;
    }
    track.branch.clone_from(&after.position.branch);
    track.noted = resuming.job.noted.map(|noted| noted.commit.clone());
    adds_work || resuming.job.is_named || is_new_branch
}
