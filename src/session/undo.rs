//! Takes the caller's last action back, or brings back what an undo took.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;

use super::revert::{EarlierHead, Reverted};
use super::step_summary::StepSummary;
use crate::git::{Checkout, CommitId, short};
use crate::notes::capturing::{self, Writer, find_capture, write_error};
use crate::notes::{caller, latest};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::folder::remove_if_there;
use crate::support::words::quoted;
use crate::work::steps::select::{Selection, Steps, is_callers};
use crate::work::steps::{Step, store};
use crate::work::task::{self, Turn};
use crate::work::undo::{self, Reversal};
use crate::work::{self, Cause, Recorder, Refusal, Written};

/// This file names an undo from just before it counts until it has been reported. One that is killed in between and
/// run again must not take back a second step.
const UNREPORTED: &str = "sdd-unreported";

#[derive(Debug, PartialEq)]
pub enum Request {
    Last,
    Turn,
    /// The id of the capture that ended the step, or its start.
    Named(String),
    Redo,
}

pub fn reverse(
    project: &Project,
    agent: &str,
    request: &Request,
    dry_run: bool,
) -> Result<Reverted> {
    let writer = Writer::new(capturing::checkout(project)?, dry_run)?;
    let checkout = &writer.checkout;
    let named = match request {
        Request::Named(typed) => Some(capturing::named_capture(checkout, typed)?),
        _ => None,
    };
    let mut recorder = writer.recorder(project, agent)?;
    let session = recorder.turn.as_ref().map(|turn| turn.session.clone());
    let mut cause = match request {
        Request::Redo => Cause::Redo,
        _ => Cause::Undo,
    };
    // Another command that was cut off is the last action, and it has just been taken back.
    if let Some((_, files)) =
        work::recover(&recorder)?.filter(|(cut_off, _)| *cut_off != cause && named.is_none())
    {
        let put_back = Reverted {
            files,
            ..Reverted::default()
        };
        return Ok(project.secrets.redacted_record(put_back));
    }

    let now = undo::catch_up(&mut recorder)?;
    let mut all = recorder.steps()?;
    if let Some(capture) = named
        .as_ref()
        .filter(|it| Steps::new(&all).named(&it.commit).is_none())
    {
        all.splice(..0, undo::unrecorded_step(checkout, capture)?);
    }
    let steps = Steps::new(&all);
    let receipt = |capture: &CommitId| format!("{capture} {session:?} {request:?}");
    let unreported = fs::read_to_string(unreported_file(checkout)).ok();
    if let Some(done) = all
        .last()
        .filter(|it| unreported == Some(receipt(&it.after)))
    {
        let reversal = Reversal {
            written: Written::between(checkout, &done.before, &done.after)?,
            ..Reversal::default()
        };
        let cause = done.cause().unwrap_or(cause);
        let reverted = report(request, &steps.reversed_by(done), cause, reversal, dry_run);
        return Ok(project.secrets.redacted_record(reverted));
    }

    let named = named.map(|capture| capture.commit);
    let step = choose(project, &steps, request, named.as_ref(), session.as_deref())?;
    let mut elsewhere = Vec::new();
    if let Some(session) = step
        .session()
        .filter(|_| matches!(request, Request::Last | Request::Turn))
    {
        require_no_step_in_removed_worktree(project, session, step)?;
        elsewhere = store::last_elsewhere(checkout, session, &project.warnings)?;
    }
    if let Some((top, later)) = elsewhere.iter().find(|(_, other)| other.at > step.at) {
        let later = project.secrets.redacted(StepSummary::of(later).in_words());
        let why = format!("the last action is in the worktree {top}: {later}");
        let there = format!("sdd undo -C {}", quoted(top));
        return Err(Error::refused(why).advise(Advice::run("{} takes that back", there)));
    }
    let selection = match request {
        Request::Turn => steps.turn_of(step),
        _ => steps.action_of(step),
    };
    if step.cause() == Some(Cause::Undo) {
        cause = Cause::Redo;
    }
    let actions = match step.reverses() {
        [] => selection.steps.clone(),
        _ => steps.reversed_by(step),
    };
    let note_down = |capture: &CommitId| {
        fs::write(unreported_file(checkout), receipt(capture))
            .context("cannot write to the git folder")
    };
    let reversal = undo::reverse(
        &mut recorder,
        &now,
        &selection,
        (cause, named.is_some()),
        note_down,
    );
    let reversal = reversal.map_err(|error| {
        let told = report(request, &actions, cause, Reversal::default(), dry_run);
        let verb = if told.is_redo { "bring" } else { "take" };
        let subject = project.secrets.redacted_record(told).subject();
        let advice = way_round(&error, request, &selection);
        write_error(error, &format!("cannot {verb} back {subject}")).advise(advice)
    })?;
    writer.require_done(&reversal.written, true)?;
    // The reverse of a `resume` has put the task's work back by itself.
    if actions.iter().all(|it| it.cause() != Some(Cause::Resume))
        && let Err(error) = capture_work(project, agent, &mut recorder)
    {
        let warning = format!("the work of your task still has what was reversed: {error}");
        project.warnings.add(warning);
    }

    let mut reverted = report(request, &actions, cause, reversal, dry_run);
    let tool = |step: &Step| step.call().map(|call| call.tool.key.clone());
    for (top, other) in elsewhere.iter().filter(|(_, it)| it.turn() == step.turn()) {
        let what = match request {
            Request::Turn => "That turn also has steps",
            _ if tool(other) == tool(step) => "That step also made changes",
            _ => continue,
        };
        reverted
            .stays
            .push(format!("{what} in the worktree {top}."));
    }
    reverted.commit = Some(step.after.to_string());
    reverted.cause = Some(work::Capture::read(checkout, &step.after)?.facts.cause);
    Ok(project.secrets.redacted_record(reverted))
}

/// Otherwise a `resume` would bring back what has just been taken back.
fn capture_work(project: &Project, agent: &str, recorder: &mut Recorder<'_>) -> Result<()> {
    if recorder.is_only_looking() || work::own_tracks(recorder.checkout)?.is_empty() {
        return Ok(());
    }
    let mut held = latest::held_by(project, agent)?;
    held.retain(|it| task::was_captured(recorder, &it.task_id));
    if !held.is_empty() {
        let files = recorder.files(None)?;
        task::capture(recorder, &held, &files, Cause::Hook, Turn::Unknown)?;
    }
    Ok(())
}

/// Says that the user has been told of the last undo or redo, so that the next one goes further.
pub fn mark_reported(project: &Project) {
    let file = project.checkout().map(|it| unreported_file(&it));
    if let Some(Err(error)) = file.as_deref().map(remove_if_there) {
        project.warnings.add(format!(
            "the same command will only report this again: {error:#}"
        ));
    }
}

/// A worktree takes the record of its steps along, so only their session still knows that there were later ones.
fn require_no_step_in_removed_worktree(
    project: &Project,
    session: &str,
    step: &Step,
) -> Result<()> {
    let mut sessions = caller::store::all(project).into_iter();
    let last = sessions
        .find(|it| it.current_turn().session == session)
        .and_then(|it| it.last_change);
    match last {
        Some((top, at)) if at > step.at && !top.exists() => {
            let why = format!(
                "the last action changed or removed the worktree {}, which is gone",
                top.display()
            );
            Err(Error::refused(why)
                .advise(find_capture())
                .advise(undo_by_name(project, step)))
        }
        _ => Ok(()),
    }
}

fn undo_by_name(project: &Project, step: &Step) -> Advice {
    let step = project.secrets.redacted_record(StepSummary::of(step));
    let undo = format!("sdd undo {}", short(&step.capture));
    Advice::run(&format!("{{}} takes back {}", step.in_words()), undo)
}

fn choose<'a>(
    project: &Project,
    steps: &Steps<'a>,
    request: &Request,
    named: Option<&CommitId>,
    session: Option<&str>,
) -> Result<&'a Step> {
    let nothing = |why: &str| Error::other(format!("there is nothing to undo: {why}"));
    if let Some(capture) = named {
        return match steps.named(capture) {
            Some(step) if steps.is_taken_back(step) => {
                Err(nothing("that step has been taken back"))
            }
            Some(step) => Ok(step),
            None => Err(nothing("no step ended in that capture").advise(find_capture())),
        };
    }
    if *request == Request::Redo {
        let why = "there is nothing to redo: no undo has come since the last action";
        return steps
            .to_redo(session)
            .ok_or_else(|| Error::other(why).advise(find_capture()));
    }
    let is_meant = |step: &Step| {
        is_callers(step, session) && (*request != Request::Turn || step.turn().is_some())
    };
    steps.last(is_meant).ok_or_else(|| {
        let error = nothing(match session {
            Some(_) => "no change of this session is left",
            None if *request == Request::Turn => "no change of an agent's turn is left",
            None => "no change of an agent or of sdd is left",
        });
        let by_name = steps.last(|_| true).map(|it| undo_by_name(project, it));
        error.advise(by_name.unwrap_or_else(find_capture))
    })
}

/// What else the caller can do about a step that cannot be taken back as a whole.
fn way_round(
    error: &anyhow::Error,
    request: &Request,
    selection: &Selection<'_>,
) -> Option<Advice> {
    let steps = || selection.spans.iter().copied().flatten();
    match error.downcast_ref()? {
        Refusal::Unnamed(_) if *request == Request::Turn => Some(find_capture()),
        Refusal::Unnamed(_) => {
            let undo = format!("sdd undo {}", short(&steps().next_back()?.after));
            let words = "{} takes back what it can of that step all the same";
            Some(Advice::run(words, undo))
        }
        Refusal::Other(_) => {
            let (first, last) = (steps().next()?, steps().next_back()?);
            let (before, after) = (short(&first.before), short(&last.after));
            let words = "to do that by hand, see what the step changed: {}";
            Some(Advice::run(
                words,
                format!("sdd work diff {before} {after}"),
            ))
        }
        _ => None,
    }
}

fn report(
    request: &Request,
    actions: &[&Step],
    cause: Cause,
    reversal: Reversal,
    dry_run: bool,
) -> Reverted {
    let mut steps: Vec<StepSummary> = actions.iter().map(|step| StepSummary::of(step)).collect();
    // A call that has several steps is told of once, by its last.
    steps.reverse();
    steps.dedup_by_key(|step| step.at);
    steps.reverse();
    let moved = reversal.head_move.as_ref();
    let mut refs = Vec::new();
    for branch in moved.iter().flat_map(|moved| &moved.branches) {
        let is_heads = moved.is_some_and(|it| it.to.branch.as_ref() == Some(&branch.name));
        let news = match (&branch.old, &branch.new) {
            (_, None) => "removed".to_owned(),
            (None, Some(tip)) => format!("made again, at {}", short(tip)),
            _ if is_heads => continue,
            (_, Some(tip)) => format!("back at {}", short(tip)),
        };
        refs.push(format!("branch {}: {news}", branch.name));
    }
    if let Some([before, after]) = &reversal.stashes {
        for (one, other, news) in [(after, before, "made again"), (before, after, "removed")] {
            let stashes = one.iter().filter(|stash| !other.contains(stash));
            refs.extend(stashes.map(|stash| format!("stash \"{}\": {news}", stash.subject)));
        }
    }
    let head = moved.filter(|it| it.from != it.to).map(|it| &it.to);
    Reverted {
        commit: steps.last().map(|step| step.capture.clone()),
        is_redo: cause == Cause::Redo,
        is_turn: *request == Request::Turn,
        steps,
        earlier_head: head.map(|position| EarlierHead {
            commit: position.head.clone().unwrap_or_default().to_string(),
            branch: position.branch.as_ref().map(ToString::to_string),
        }),
        refs,
        stays: reversal.stays,
        ..Reverted::of(reversal.written, dry_run)
    }
}

fn unreported_file(checkout: &Checkout) -> PathBuf {
    checkout.git_folder().join(UNREPORTED)
}
