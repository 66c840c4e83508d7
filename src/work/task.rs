//! Captures a checkout's state for the tasks that its agent holds. A task's work is the last capture on its branch.

use super::capture::{Capture, Cause, Caveats, WorkFacts, WriteFacts};
use super::files::{Files, Unfinished};
use super::known_branches::KnownBranches;
use super::memory::Memory;
use super::recorder::{Recorder, WorkRef};
use super::track::{LastState, Progress, Track};
use super::vector::CaptureMark;
use super::{kept, log, memory, placement};
use crate::error::Warnings;
use crate::git::{Branch, Checkout, CommitId, Stash};
use crate::record::short_digest;

/// A task that the agent of this checkout holds.
#[derive(Clone, Default)]
pub struct HeldHere {
    pub task_id: String,
    pub claimed_at_ms: u64,
    /// The tasks that it goes on from, nearest first, as far as the caller knows them.
    pub earlier_tasks: Vec<String>,
    /// The agent has only just claimed it, so nothing here was done for it yet.
    pub is_newly_claimed: bool,
    /// It is the one that the caller's session works on.
    pub is_sessions_own: bool,
}

/// Where an agent is in its turn, as far as the caller knows.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Within,
    Ended,
    Unknown,
}

/// What became of the files, for one task.
pub enum Placed {
    /// They are its work. There is a new capture, unless the last one is as good.
    Here {
        capture: Option<Box<Capture>>,
        has_moved: bool,
    },
    /// The task is on this other branch.
    Elsewhere(Option<Branch>),
    /// Its work stays as it was before this.
    Unfinished(Unfinished),
}

/// Captures `files` for each of the `held` tasks whose branch they are on, and else for the checkout's log alone.
pub fn capture(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    files: &Files,
    cause: Cause,
    turn: Turn,
) -> anyhow::Result<Vec<Placed>> {
    let placed = place(recorder, held, files, cause, turn)?;
    recorder.save()?;
    Ok(placed)
}

/// As [`capture`], for a caller that has more to put into the memory before that is saved.
pub(super) fn place(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    files: &Files,
    cause: Cause,
    turn: Turn,
) -> anyhow::Result<Vec<Placed>> {
    let mut tracks = Vec::new();
    for task in held {
        tracks.push((task, track_of(recorder, task, files)?));
    }
    let before_operation = files.before_operation(recorder.checkout)?;
    let at_rest = before_operation.as_ref().unwrap_or(files);
    let mover = only_mover(recorder, &mut tracks, at_rest)?;
    let mut placed = Vec::new();
    for (task, mut track) in tracks {
        let has_moved = mover == Some(&task.task_id);
        if has_moved {
            come_along(recorder, &mut track, at_rest)?;
        }
        placed.push(match &files.unfinished {
            _ if track.branch != files.position.branch => Placed::Elsewhere(track.branch.clone()),
            Some(unfinished) => {
                if let Unfinished::Operation(name) = unfinished {
                    capture_state_before(recorder, task, &mut track, at_rest, name)?;
                }
                Placed::Unfinished(unfinished.clone())
            }
            None => {
                let capture = capture_if_due(recorder, task, &mut track, files, cause, turn)?;
                let capture = capture.map(Box::new);
                Placed::Here { capture, has_moved }
            }
        });
        recorder.memory.put(track);
    }
    recorder.log(files, cause)?;
    Ok(placed)
}

/// Puts the task on the branch that HEAD is on. Returns the branch that it has left with some work, if any.
pub fn take_up(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    files: &Files,
) -> anyhow::Result<Option<Branch>> {
    let mut track = track_of(recorder, task, files)?;
    let mut left = None;
    if track.branch != files.position.branch {
        left = track.branch.clone();
        left.take_if(|_| track.progress == Progress::Unbegun);
        placement::move_to(recorder.checkout, &mut track, files)?;
        // A new holder may be about to resume, so the work stays as it is until something changes here.
        track.is_owed = !task.is_newly_claimed;
        if task.is_newly_claimed {
            settle(recorder, &mut track, files)?;
        }
    }
    recorder.memory.put(track);
    recorder.log(files, Cause::BeforeTask)?;
    recorder.save()?;
    Ok(left)
}

/// Says that the edits which are here were made for the task, which has just been taken up.
pub fn adopt_edits(recorder: &mut Recorder<'_>, task_id: &str) {
    if let Some(track) = recorder.memory.track_mut(task_id) {
        track.progress = Progress::Changed;
    }
}

/// The state of the checkout as work on a task, which nothing keeps. Finds none if it would not be captured as that.
pub fn look(recorder: &mut Recorder<'_>, task_id: &str) -> anyhow::Result<Option<Capture>> {
    let files = recorder.files(None)?;
    let mut track = recorder.memory.track(task_id).cloned();
    let is_here = match &mut track {
        Some(track) if track.branch != files.position.branch => {
            placement::moves(recorder.checkout, &recorder.memory, track, &files)?
        }
        _ => true,
    };
    if !is_here || files.unfinished.is_some() {
        return Ok(None);
    }
    let mut capture = recorder.look_at(&files)?;
    capture.go_on_from(task_id, track.unwrap_or_default().had);
    Ok(Some(capture))
}

/// Whether the task has a branch in this checkout.
pub fn is_known(checkout: &Checkout, task_id: &str) -> bool {
    let memory = Memory::read(checkout, &Warnings::default());
    memory.is_ok_and(|memory| memory.track(task_id).is_some())
}

pub fn was_captured(recorder: &Recorder<'_>, task_id: &str) -> bool {
    let track = recorder.memory.track(task_id);
    track.is_some_and(|track| !track.had.latest.is_empty())
}

/// Whether the task's branch has commits that no capture has.
pub fn has_uncaptured_commits(recorder: &Recorder<'_>, task_id: &str) -> anyhow::Result<bool> {
    match recorder.memory.track(task_id) {
        Some(track) => placement::has_uncaptured_commits(recorder.checkout, track),
        None => Ok(false),
    }
}

/// The branches of no task that were made since the task was taken, and have commits that HEAD lacks.
pub fn unseen_branches(recorder: &Recorder<'_>, task_id: &str) -> anyhow::Result<Vec<Branch>> {
    let Recorder {
        checkout, memory, ..
    } = recorder;
    let (Some(track), Some(head)) = (memory.track(task_id), checkout.commit_of("HEAD")?) else {
        return Ok(Vec::new());
    };
    let known = KnownBranches::read(checkout);
    let mut unseen = Vec::new();
    for (branch, tip) in checkout.branches()? {
        if known.is_newer(&branch, track.began)
            && memory
                .tracks
                .iter()
                .all(|it| it.branch.as_ref() != Some(&branch))
            && checkout.count_beyond(&tip, &[&head, "--remotes"])? > 0
        {
            unseen.push(branch);
        }
    }
    Ok(unseen)
}

/// The task's track here. A retry goes on in that of its earlier attempt, and any other task gets a new one.
pub(super) fn track_of(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    files: &Files,
) -> anyhow::Result<Track> {
    let mut job = std::iter::once(&task.task_id).chain(&task.earlier_tasks);
    if let Some(mut track) = job.find_map(|id| recorder.memory.track(id)).cloned() {
        if track.task_id != task.task_id {
            track.task_id.clone_from(&task.task_id);
            track.current_ref = None;
        }
        return Ok(track);
    }
    let stashes = recorder.memory.stashes.iter();
    let mut track = Track {
        id: memory::new_id(),
        task_id: task.task_id.clone(),
        branch: files.position.branch.clone(),
        progress: Progress::Unbegun,
        is_owed: true,
        earlier_stashes: stashes.map(|stash| stash.commit.clone()).collect(),
        ..Track::default()
    };
    if let Some(last) = forgotten_capture(recorder, task, files)? {
        track.had = last.vector();
        track.progress = Progress::Changed;
    } else if !task.is_newly_claimed && may_have_work(recorder, files)? {
        track.progress = Progress::Changed;
    }
    settle(recorder, &mut track, files)?;
    track.began = track.last.order;
    Ok(track)
}

/// Makes `files` the state that later ones are compared with.
pub(super) fn settle(
    recorder: &mut Recorder<'_>,
    track: &mut Track,
    files: &Files,
) -> anyhow::Result<()> {
    let order = recorder.next_order().max(track.had.next_order());
    let caveats = caveats(recorder, track);
    track.last = state_of(files, &caveats, order);
    if recorder.is_only_looking() {
        return Ok(());
    }
    KnownBranches::refresh(recorder.checkout, &mut recorder.memory, order)
}

/// Keeps a capture of the task. With `is_current` it is the task's work from now on, and otherwise only in the log.
pub(super) fn keep(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    files: &Files,
    new: NewCapture,
) -> anyhow::Result<Capture> {
    settle(recorder, track, files)?;
    let order = track.last.order;
    track.last = state_of(files, &new.caveats, order);
    let mut facts = recorder.facts(files, new.cause);
    facts.order = order;
    facts.write = new.write;
    facts.work = Some(WorkFacts {
        task_id: track.task_id.clone(),
        track: track.id.clone(),
        goes_on_from: track.had.clone(),
        progress: track.progress,
        caveats: new.caveats,
    });
    let work_ref = new.is_current.then(|| WorkRef {
        name: kept::name_for(&track.task_id, task.claimed_at_ms, order, &track.id),
        replaces: track
            .current_ref
            .take()
            .filter(|_| track.is_current_automatic),
    });
    let capture = recorder.store(files, facts, work_ref.as_ref())?;
    if let Some(WorkRef { name, .. }) = work_ref {
        let commit = capture.commit.clone();
        track.had.add(&track.id, CaptureMark { order, commit });
        track.current_ref = Some(name);
        track.is_current_automatic = new.cause.is_automatic();
    }
    track.is_owed = false;
    track.away = None;
    Ok(capture)
}

pub(super) struct NewCapture {
    pub cause: Cause,
    pub caveats: Caveats,
    pub write: Option<WriteFacts>,
    pub is_current: bool,
}

impl NewCapture {
    pub fn automatic(caveats: Caveats) -> Self {
        Self {
            cause: Cause::Hook,
            caveats,
            write: None,
            is_current: true,
        }
    }
}

pub(super) fn caveats(recorder: &Recorder<'_>, track: &Track) -> Caveats {
    let earlier = || track.earlier_branches.iter();
    let is_the_tasks = |stash: &&Stash| {
        let mut branches = earlier().map(|it| &it.branch).chain(&track.branch);
        !track.earlier_stashes.contains(&stash.commit) && branches.any(|it| stash.was_made_on(it))
    };
    let stashes = recorder.memory.stashes.iter().filter(is_the_tasks);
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
pub(super) fn has_changed(track: &Track, files: &Files) -> bool {
    track.last.head != files.position.head || track.last.edits != files.edits_digest()
}

/// Whether the files are those of the commit that the task was last on, with no edit.
pub(super) fn is_wiped(track: &Track, files: &Files) -> bool {
    files.changes.is_empty() && files.position.head == track.last.head
}

/// Of several tasks that could go along to this branch, only the session's own does.
fn only_mover<'a>(
    recorder: &Recorder<'_>,
    tracks: &mut [(&'a HeldHere, Track)],
    files: &Files,
) -> anyhow::Result<Option<&'a String>> {
    let mut movers = Vec::new();
    for (task, track) in tracks {
        if track.branch != files.position.branch
            && placement::moves(recorder.checkout, &recorder.memory, track, files)?
        {
            movers.push(*task);
        }
    }
    let own = movers.iter().find(|task| task.is_sessions_own);
    let only = movers.first().filter(|_| movers.len() == 1);
    Ok(own.or(only).map(|task| &task.task_id))
}

fn come_along(recorder: &Recorder<'_>, track: &mut Track, files: &Files) -> anyhow::Result<()> {
    placement::move_to(recorder.checkout, track, files)?;
    track.is_owed = true;
    // To find a branch as it was is not to make a commit.
    let is_as_it_was = |head: &CommitId| KnownBranches::read(recorder.checkout).has_tip(head);
    if track.progress == Progress::Unbegun && files.head().is_some_and(is_as_it_was) {
        track.last.head.clone_from(&files.position.head);
    }
    Ok(())
}

fn capture_if_due(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    files: &Files,
    cause: Cause,
    turn: Turn,
) -> anyhow::Result<Option<Capture>> {
    absorb_squashed(recorder, track)?;
    let has_changed = has_changed(track, files);
    let mut caveats = caveats(recorder, track);
    caveats.is_mid_turn = match turn {
        Turn::Within => true,
        Turn::Ended => false,
        Turn::Unknown => track.last.is_mid_turn && !has_changed,
    };
    let has_news = track.last.caveats != caveats_digest(files, &caveats)
        || (track.last.is_mid_turn && !caveats.is_mid_turn);
    if !(has_changed || has_news || track.is_owed) && cause.is_automatic() {
        return Ok(None);
    }
    if has_changed {
        track.progress = Progress::Changed;
    }
    let new = NewCapture {
        cause,
        ..NewCapture::automatic(caveats)
    };
    let capture = keep(recorder, task, track, files, new)?;
    recorder.remember(&capture, files);
    match cause {
        Cause::Note => track.noted = Some(capture.commit.clone()),
        Cause::HandOver => track.noted = None,
        _ => {}
    }
    Ok(Some(capture))
}

/// The work stays as it was before git began `operation`, and is captured again so that a taker hears of that. If the
/// branch has moved since the last capture, that state is the one `at_rest`.
fn capture_state_before(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    at_rest: &Files,
    operation: &str,
) -> anyhow::Result<()> {
    let checkout = recorder.checkout;
    let mut caveats = caveats(recorder, track);
    caveats.unfinished = Some(operation.to_owned());
    let mut before = at_rest.clone();
    let last = Capture::read_all(checkout, track.had.last().map(|mark| &mark.commit))?.pop();
    if let Some(last) = last.filter(|last| track.branch.is_none() || last.head() == at_rest.head())
    {
        before = Files::of(checkout, &last)?;
        before.position.branch.clone_from(&track.branch);
    }
    if track.last.caveats == caveats_digest(&before, &caveats) {
        return Ok(());
    }
    if has_changed(track, &before) {
        track.progress = Progress::Changed;
    }
    keep(
        recorder,
        task,
        track,
        &before,
        NewCapture::automatic(caveats),
    )
    .map(drop)
}

/// Whoever merges the work by hand, after `resume` has refused to, has had it from then on.
fn absorb_squashed(recorder: &Recorder<'_>, track: &mut Track) -> anyhow::Result<()> {
    let squashed = recorder.checkout.being_squashed();
    if let Some(work) = Capture::read_all(recorder.checkout, &squashed)?.pop()
        && work.facts.work.is_some()
        && !track.had.includes(&work.vector())
    {
        track.had.absorb(&work.vector());
        track.had.hand_overs += 1;
        track.is_owed = true;
    }
    Ok(())
}

/// The task's last capture on this branch by this agent, if this repository made it and has lost its track of that.
fn forgotten_capture(
    recorder: &Recorder<'_>,
    task: &HeldHere,
    files: &Files,
) -> anyhow::Result<Option<Capture>> {
    let checkout = recorder.checkout;
    let refs = kept::refs(checkout, Some(&task.task_id))?;
    let mut captures = kept::last_of_each_track(checkout, &refs)?;
    captures.retain(|it| {
        it.agent == recorder.agent && it.facts.position.branch == files.position.branch
    });
    let Some(last) = captures.into_iter().max_by_key(|it| it.facts.order) else {
        return Ok(None);
    };
    let was_made_here = log::logged(checkout, usize::MAX)?.contains(&last.commit);
    Ok(was_made_here.then_some(last))
}

/// Whether there is any edit here, or any commit that no other branch has.
fn may_have_work(recorder: &Recorder<'_>, files: &Files) -> anyhow::Result<bool> {
    let Some(head) = files.head().filter(|_| files.changes.is_empty()) else {
        return Ok(!files.changes.is_empty());
    };
    let branch = files.position.branch.as_deref().unwrap_or_default();
    let [own, pushed] = [
        format!("--exclude={branch}"),
        format!("--exclude=*/{branch}"),
    ];
    let others = ["--max-count=1", &own, "--branches", &pushed, "--remotes"];
    Ok(recorder.checkout.count_beyond(head, &others)? > 0)
}

fn state_of(files: &Files, caveats: &Caveats, order: u64) -> LastState {
    LastState {
        order,
        head: files.position.head.clone(),
        edits: files.edits_digest(),
        caveats: caveats_digest(files, caveats),
        is_mid_turn: caveats.is_mid_turn,
    }
}

fn caveats_digest(files: &Files, caveats: &Caveats) -> String {
    let left_out = files.first_left_out();
    short_digest(&format!(
        "{left_out:?} {:?} {:?}",
        caveats.stashes, caveats.unfinished
    ))
}
