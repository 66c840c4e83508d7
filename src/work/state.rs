//! A checkout's state and its recap, which travel with or without a task.
//!
//! The state is the work of a job that no tracker knows: one for each person and branch. So it leaves by the same door
//! and arrives by the same `resume` as any other work.

use serde_json::json;

use super::capture::{Capture, Cause, FORMAT_VERSION, Facts, Recap, WorkFacts};
use super::files::Files;
use super::kept::{self, RefName};
use super::recorder::Recorder;
use super::track::{HeldHere, Progress, STATE_JOB, Track, is_state_job};
use super::vector::VersionVector;
use super::{keep, log, memory};
use crate::git::{Branch, Checkout, NewCommit, Ref};
use crate::support::ids::TASK_KEY_PREFIX;
use crate::support::record::short_digest;

/// The job of the user's states on `branch`.
pub fn job_of(checkout: &Checkout, branch: Option<&Branch>) -> HeldHere {
    let branch = short_digest(branch.map_or("", |it| it));
    HeldHere {
        task_id: format!("{}{branch:.12}", users_jobs(checkout)),
        is_newly_claimed: true,
        ..HeldHere::default()
    }
}

/// How the id of each of those jobs starts.
fn users_jobs(checkout: &Checkout) -> String {
    let person = short_digest(&checkout.committer_address().to_lowercase());
    format!("{STATE_JOB}{person:.12}-")
}

/// How the key of each of their refs starts.
pub fn users_keys(checkout: &Checkout) -> String {
    format!("{TASK_KEY_PREFIX}{}", users_jobs(checkout))
}

pub fn is_state(name: &str) -> bool {
    let id = RefName(name).key().strip_prefix(TASK_KEY_PREFIX);
    id.is_some_and(is_state_job)
}

/// Makes the checkout's last capture its state, and returns the ref of that. It reads no file, and there is no state
/// if it replaces no other and has nothing that a clone of the remote would lack. `may_be_old` says that somebody is still at work here.
pub fn keep(
    recorder: &mut Recorder<'_>,
    recap: Recap,
    may_be_old: bool,
) -> anyhow::Result<Option<Ref>> {
    let checkout = recorder.checkout;
    let last = recorder.last_capture()?;
    let Some(last) = last.filter(|it| may_be_old || !log::has_expired(it.facts.order)) else {
        return Ok(None);
    };
    let agent = match last.task_id() {
        Some(_) => last.agent.clone(),
        None => recorder.agent.to_owned(),
    };
    let unfinished = last.facts.operation.clone();
    let at_rest = at_rest(checkout, last)?;
    let files = Files::of(checkout, &at_rest)?;
    let mut track = track_on(recorder, at_rest.branch());
    go_on_from_last_branch(recorder, &mut track, &files)?;
    let replaces_another = track.had.latest.keys().any(|id| *id != track.id);
    let has_news = !recap.sessions.is_empty() || replaces_another;
    if !has_news && !files.go_beyond(checkout, &["--remotes"])? {
        return Ok(None);
    }

    recorder.stashes = recorder.memory.refs.stashes_now(checkout)?;
    let mut caveats = keep::caveats(recorder, &track);
    caveats.unfinished = unfinished;
    let mut work = WorkFacts {
        task_id: track.task_id.clone(),
        track: track.id.clone(),
        progress: Progress::Changed,
        caveats,
        recap: Some(recap),
        ..WorkFacts::default()
    };
    let mut current = kept::refs(checkout, Some(&track.task_id))?;
    current.retain(|it| it.name.ends_with(&track.id));
    if let [only] = &current[..]
        && let Some(known) = Capture::find(checkout, &only.commit)?
        && (&known.tree, &known.facts.position) == (&at_rest.tree, &files.position)
        && known.vector().includes(&track.had)
        && let Some(its) = &known.facts.work
        && json!((&its.caveats, &its.recap)) == json!((&work.caveats, &work.recap))
    {
        return Ok(Some(only.clone()));
    }

    keep::settle(recorder, &mut track, &files);
    work.goes_on_from = track.had.clone();
    let facts = Facts {
        format_version: FORMAT_VERSION,
        cause: Cause::Hook,
        order: track.last.order,
        previous: None,
        tracks_before: Vec::new(),
        work: Some(work),
        ..at_rest.facts
    };
    let commit = NewCommit {
        parent: files.head(),
        agent: &agent,
        address: Some(checkout.committer_address()),
        message: &facts.message(&agent, recorder.secrets)?,
    };
    let state = Ref {
        name: kept::name_for(&track.task_id, 0, facts.order, &track.id),
        commit: checkout.write_commit(&commit, &at_rest.tree, chrono::Utc::now().timestamp())?,
    };
    if !recorder.is_only_looking() {
        checkout.set_refs(std::slice::from_ref(&state))?;
        checkout.remove_refs(&current)?;
        track
            .had
            .absorb(&Capture::read(checkout, &state.commit)?.vector());
        (track.progress, track.is_current_automatic) = (Progress::Changed, true);
        track.current_ref = Some(state.name.clone());
        recorder.memory.put(track);
        recorder.save()?;
    }
    Ok(Some(state))
}

/// A state goes on from the checkout's last one on another branch, if it contains that branch as it is now, or is
/// that branch under a new name.
fn go_on_from_last_branch(
    recorder: &Recorder<'_>,
    track: &mut Track,
    files: &Files,
) -> anyhow::Result<()> {
    let checkout = recorder.checkout;
    let last = tracks(recorder).max_by_key(|it| it.last.order);
    let Some(last) = last.filter(|it| it.id != track.id) else {
        return Ok(());
    };
    let tip = last.tip(checkout)?;
    let left_at = tip.as_ref().or(last.last.head.as_ref());
    let contains_head = match left_at.zip(files.head()) {
        Some((from, to)) => checkout.has_commit(from)? && checkout.is_ancestor(from, to)?,
        None => false,
    };
    let is_renamed = match &track.branch {
        Some(new) => checkout.was_renamed(last.branch.as_ref(), new)?,
        None => false,
    };
    if contains_head || is_renamed {
        track.had.absorb(&last.had);
    }
    Ok(())
}

fn tracks<'a>(recorder: &'a Recorder<'_>) -> impl Iterator<Item = &'a Track> {
    let all = recorder.memory.tracks.iter();
    all.filter(|track| is_state_job(&track.task_id))
}

/// A capture from the middle of a merge or a rebase is never work. The one before it is, if that has the branch's tip.
fn at_rest(checkout: &Checkout, last: Capture) -> anyhow::Result<Capture> {
    let mut state = last.clone();
    while state.facts.operation.is_some() {
        state = Capture::if_any(checkout, state.facts.previous.as_ref())?.unwrap_or_default();
    }
    let branch = last.branch().filter(|_| last.facts.operation.is_some());
    let tip = branch.map(|it| checkout.tip_of(it)).transpose()?.flatten();
    if (tip.is_some() && state.head() != tip.as_ref()) || state.tree.is_empty() {
        state = Capture::default();
        state.facts.position.branch = last.facts.position.branch;
        state.facts.position.head = tip.or(last.facts.position.head);
        state.tree = checkout.tree_of(state.head())?;
    }
    Ok(state)
}

/// A track that `resume` has put on another branch has had nothing of this one.
fn track_on(recorder: &Recorder<'_>, branch: Option<&Branch>) -> Track {
    let task_id = job_of(recorder.checkout, branch).task_id;
    let known = recorder.memory.track(&task_id);
    let known = known.filter(|track| track.branch.as_ref() == branch);
    known.cloned().unwrap_or_else(|| Track {
        id: memory::new_id(),
        branch: branch.cloned(),
        task_id,
        ..Track::default()
    })
}

/// The user's states that have come from elsewhere, and that no other of those goes on from. The latest comes first.
pub fn received(checkout: &Checkout) -> anyhow::Result<Vec<Capture>> {
    let refs = checkout.refs(&[format!("{}/{}*/*", kept::REFS, users_keys(checkout))])?;
    let user = checkout.committer_address();
    let mut states = kept::last_of_each_track(checkout, &refs)?;
    states.retain(|it| it.facts.edition.is_some() && it.address.eq_ignore_ascii_case(&user));
    let vectors = Vec::from_iter(states.iter().map(Capture::vector));
    states.retain(|state| {
        let own = state.vector();
        !vectors
            .iter()
            .any(|it| it.includes(&own) && !own.includes(it))
    });
    states.sort_by_key(|state| std::cmp::Reverse(state.facts.order));
    Ok(states)
}

/// All the states that this checkout has made or been given, on any branch.
pub fn all_had(recorder: &Recorder<'_>) -> VersionVector {
    let mut had = VersionVector::default();
    tracks(recorder).for_each(|track| had.absorb(&track.had));
    had
}

/// The state that this checkout has had, if `state` is that one or adds only words of its recap to it.
pub fn as_had(recorder: &Recorder<'_>, state: &Capture) -> anyhow::Result<Option<Capture>> {
    let (had, vector) = (all_had(recorder), state.vector());
    if had.includes(&vector) {
        return Ok(Some(state.clone()));
    }
    let last_shared = had.shared_with(&vector).into_iter().next();
    let last_shared = Capture::if_any(recorder.checkout, last_shared.map(|mark| &mark.commit))?;
    let is_alike =
        |it: &Capture| it.tree == state.tree && it.facts.position == state.facts.position;
    Ok(last_shared.filter(is_alike))
}

/// Whether HEAD is on the branch that `state` is on in this checkout.
pub fn is_here(recorder: &Recorder<'_>, state: &Capture) -> anyhow::Result<bool> {
    let track = recorder.memory.track(state.task_id().unwrap_or_default());
    let branch = recorder.checkout.branch()?;
    Ok(track.is_some_and(|track| track.branch == branch))
}

/// Records that the files of `state` have come here as the work of a task.
pub fn note_as_had(recorder: &mut Recorder<'_>, state: &Capture) -> anyhow::Result<()> {
    let mut track = track_on(recorder, state.branch());
    track.had.absorb(&state.vector());
    recorder.memory.put(track);
    recorder.save()
}
