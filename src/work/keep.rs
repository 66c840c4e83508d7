//! Keeps one capture on a track, and tells how later files differ from it.

use super::capture::{Capture, Cause, Caveats, WorkFacts};
use super::files::Files;
use super::recorder::{Recorder, WorkRef};
use super::track::{HeldHere, LastState, Track};
use super::vector::VersionVector;
use super::{kept, log};
use crate::git::Stash;
use crate::support::record::short_digest;

pub struct NewCapture {
    pub cause: Cause,
    pub caveats: Caveats,
    pub tracks_before: Vec<Track>,
    pub is_current: bool,
}

impl NewCapture {
    pub fn automatic(caveats: Caveats) -> Self {
        Self {
            cause: Cause::Hook,
            caveats,
            tracks_before: Vec::new(),
            is_current: true,
        }
    }
}

/// Keeps a capture of the task. With `is_current` it is the task's work from now on, and otherwise only in the log.
pub fn keep(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    files: &Files,
    new: NewCapture,
) -> anyhow::Result<Capture> {
    track.last = state_of(recorder, track, files, &new.caveats);
    let order = track.last.order;
    let mut facts = recorder.facts(files, new.cause);
    facts.order = order;
    facts.tracks_before = new.tracks_before;
    facts.work = Some(WorkFacts {
        task_id: track.task_id.clone(),
        track: track.id.clone(),
        goes_on_from: track.had.clone(),
        follows: follows(recorder, track),
        progress: track.progress,
        caveats: new.caveats,
        as_noted: track.last.as_noted.clone(),
        recap: None,
    });
    let work_ref = new.is_current.then(|| WorkRef {
        name: kept::name_for(&track.task_id, task.claimed_at_ms, order, &track.id),
        replaces: track.current_ref.take_if(|_| track.is_current_automatic),
    });
    let capture = recorder.store(files, facts, work_ref.as_ref())?;
    if let Some(WorkRef { name, .. }) = work_ref {
        track.had.absorb(&capture.vector());
        track.current_ref = Some(name);
        track.is_current_automatic = new.cause.is_automatic();
    }
    track.is_owed = false;
    track.away = None;
    Ok(capture)
}

/// Jobs on one branch share their files, so the track goes on from each other job that was handed over onto its branch.
fn follows(recorder: &Recorder<'_>, track: &Track) -> VersionVector {
    let mut follows = track.follows.clone();
    for other in &recorder.memory.tracks {
        let was_given = other.had.latest.keys().any(|id| *id != other.id);
        if was_given && other.id != track.id && other.branch == track.branch {
            follows.absorb(&other.had);
            follows.absorb(&other.follows);
        }
    }
    follows
        .latest
        .retain(|_, mark| !log::has_expired(mark.order));
    follows
}

/// Makes `files` the state that later ones are compared with.
pub fn settle(recorder: &Recorder<'_>, track: &mut Track, files: &Files) {
    track.last = state_of(recorder, track, files, &caveats(recorder, track));
}

pub fn caveats(recorder: &Recorder<'_>, track: &Track) -> Caveats {
    let earlier = || track.earlier_branches.iter();
    let is_the_tasks = |stash: &&Stash| {
        let mut branches = earlier().map(|it| &it.branch).chain(&track.branch);
        !track.earlier_stashes.contains(&stash.commit) && branches.any(|it| stash.was_made_on(it))
    };
    let stashes = recorder.stashes.iter().rev().filter(is_the_tasks);
    let left_behind = earlier().filter(|it| it.has_other_commits);
    Caveats {
        stashes: stashes
            .map(|it| recorder.secrets.redacted(&it.subject))
            .collect(),
        earlier_branches: left_behind.map(|it| it.branch.clone()).collect(),
        ..Caveats::default()
    }
}

/// Whether HEAD or the edits differ from the task's last state.
pub fn has_changed(track: &Track, files: &Files) -> bool {
    track.last.head != files.position.head || track.last.edits != files.edits_digest()
}

/// Whether the files are those of the commit that the task was last on, with no edit.
pub fn is_wiped(track: &Track, files: &Files) -> bool {
    files.changes.is_empty() && files.position.head == track.last.head
}

fn state_of(recorder: &Recorder<'_>, track: &Track, files: &Files, caveats: &Caveats) -> LastState {
    let as_noted = track.last.as_noted.clone();
    LastState {
        order: recorder.next_order().max(track.had.next_order()),
        head: files.position.head.clone(),
        edits: files.edits_digest(),
        caveats: caveats_digest(files, caveats),
        as_noted: as_noted.filter(|_| !has_changed(track, files)),
        is_mid_turn: caveats.is_mid_turn,
        is_hand_over: false,
    }
}

pub fn caveats_digest(files: &Files, caveats: &Caveats) -> String {
    let left_out = files.first_left_out();
    short_digest(&format!(
        "{left_out:?} {:?} {:?}",
        caveats.stashes, caveats.unfinished
    ))
}
