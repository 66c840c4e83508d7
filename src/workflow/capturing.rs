//! What the operations share when they capture a checkout's files or write them.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::lineage::Lineage;
use super::open::Workflow;
use super::rules::TaskAccess;
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::task::{Holder, Task};
use crate::words::some_of;
use crate::work::{Capture, CaptureSummary, Cause, Checkout, Conflict, GitStatus};
use crate::work::{HeldHere, Outcome, PlaceOfWork, Recorder, stays_on};

/// Files may have changed since a scan that began longer ago than this.
const STALE_AFTER: Duration = Duration::from_secs(1);
/// Git takes no shorter start of an id.
const SHORTEST_ID: usize = 4;

/// Returns the capture, or why there is none. A missing capture is never a reason for the caller to fail.
pub fn capture(
    workflow: &Workflow<'_>,
    access: &TaskAccess,
    cause: Cause,
    status: Option<GitStatus>,
) -> Result<CaptureSummary, String> {
    let Project {
        secrets, warnings, ..
    } = workflow.project;
    let checkout = checkout(workflow.project).map_err(|error| error.to_string())?;
    let task = held_here(workflow, access.task());
    Recorder::open(&checkout, &access.agent, secrets, warnings)
        .and_then(|mut recorder| recorder.capture_for(&task, cause, status))
        .map(|summary| secrets.redacted_record(summary))
        .map_err(|error| secrets.redacted(format!("{error:#}")))
}

pub fn place_of_work(workflow: &Workflow<'_>, access: &TaskAccess) -> PlaceOfWork {
    let Project {
        secrets, warnings, ..
    } = workflow.project;
    let find = |checkout| {
        let recorder = Recorder::for_looking(&checkout, &access.agent, secrets, warnings)?;
        recorder.place_of_work(&access.task().id)
    };
    // What fails here fails in the capture too, which says why.
    let place = workflow.project.checkout().and_then(|it| find(it).ok());
    place.unwrap_or(PlaceOfWork::Here)
}

/// As [`capture`], for a task that is about to be handed back. Work that is not here stays as it was last captured.
pub fn capture_hand_over(
    workflow: &Workflow<'_>,
    access: &TaskAccess,
    place: PlaceOfWork,
) -> Result<CaptureSummary, String> {
    let why = match place {
        PlaceOfWork::Here => return capture(workflow, access, Cause::HandOver, None),
        PlaceOfWork::InAStash => {
            "the task's edits are in a stash, so its work stays as it was last captured".to_owned()
        }
        PlaceOfWork::OnAnotherBranch(branch) => stays_on(branch.as_deref()),
        PlaceOfWork::InNewCommitsOn(branch) => stays_on(Some(&branch)),
    };
    let project = workflow.project;
    put_down(
        project,
        &access.agent,
        &held_here(workflow, access.task()),
        true,
    );
    Err(project.secrets.redacted(why))
}

pub fn held_here(workflow: &Workflow<'_>, task: &Task) -> HeldHere {
    let notes = workflow.notes.task(&task.id);
    let latest_notes_claim = || Some(notes.ranks().ok()?.last()?.claimed_at_ms);
    let claim = task.claimed_at_ms().or_else(latest_notes_claim);
    HeldHere {
        task_id: task.id.clone(),
        claimed_at_ms: claim.unwrap_or(0),
        ..HeldHere::default()
    }
}

/// As [`held_here`], for an agent that has just accepted or resumed the task.
pub fn taken_here(
    workflow: &Workflow<'_>,
    access: &TaskAccess,
    lineage: &Lineage,
    newly_claimed: bool,
) -> Result<HeldHere> {
    let note = workflow.notes.task(&access.task().id).latest()?;
    let has_saved = note.is_some_and(|note| note.author == access.agent);
    let was_spawned = matches!(access.held.holder, Some(Holder::Spawned { .. }));
    Ok(HeldHere {
        earlier_tasks: lineage.certain_ids().split_off(1),
        may_have_begun: has_saved || (was_spawned && !newly_claimed),
        ..held_here(workflow, access.task())
    })
}

/// Records that the task's work starts from this HEAD.
pub fn take_up(project: &Project, agent: &str, task: &HeldHere) {
    tell_checkout(project, agent, |recorder| {
        recorder.take_up(task)?;
        if task.may_have_begun {
            return Ok(());
        }
        recorder.capture_earlier_edits()
    });
}

/// As [`take_up`], for a task that was added here. It is about the edits that are here, so they become its work.
pub fn take_up_with_edits(project: &Project, agent: &str, task: &HeldHere) {
    tell_checkout(project, agent, |recorder| {
        recorder.take_up(task)?;
        recorder.capture_earlier_edits()?;
        recorder.adopt_edits(task)
    });
}

/// Records that later changes here are not the task's work.
pub fn put_down(project: &Project, agent: &str, task: &HeldHere, no_work: bool) {
    tell_checkout(project, agent, |recorder| {
        let captured = if no_work {
            Ok(())
        } else {
            recorder.capture_end_of(task)
        };
        recorder.put_down(&task.task_id).and(captured)
    });
}

/// A checkout that cannot be written to has no captures either, and each save there says so.
fn tell_checkout(
    project: &Project,
    agent: &str,
    tell: impl FnOnce(&mut Recorder<'_>) -> anyhow::Result<()>,
) {
    let writable = project
        .checkout()
        .filter(|it| it.require_writable().is_ok());
    let Some(checkout) = writable else { return };
    let told = Recorder::open(&checkout, agent, &project.secrets, &project.warnings)
        .and_then(|mut recorder| tell(&mut recorder));
    if let Err(error) = told {
        let warning = format!(
            "this checkout could not record where the task's work starts or ends: {error:#}"
        );
        project.warnings.add(warning);
    }
}

pub fn checkout(project: &Project) -> Result<Checkout> {
    let checkout = project.checkout();
    checkout.ok_or_else(|| Error::invalid("this is no git checkout"))
}

/// The capture whose id is `typed`, or starts with it.
pub fn named_capture(checkout: &Checkout, typed: &str) -> Result<Capture> {
    if typed.len() < SHORTEST_ID || !typed.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let why = format!(
            "a capture is named by at least {SHORTEST_ID} digits of its id, and not by `{typed}`"
        );
        return Err(Error::invalid(why).advise(Advice::FindCapture));
    }
    match checkout.commit_of(typed)? {
        Some(commit) => Ok(Capture::read(checkout, &commit)?),
        None => {
            let why =
                format!("no capture here has an id that starts with {typed}, or more than one has");
            Err(Error::other(why).advise(Advice::FindCapture))
        }
    }
}

/// `what` is the change that could not be made.
pub fn conflict_error(what: &str, conflict: &Conflict) -> Error {
    let error = Error::refused(format!(
        "no file was changed, since {what} conflicts with this checkout in {}",
        some_of(&conflict.files(), 20)
    ));
    if conflict.uncaptured.is_empty() {
        return error;
    }
    error.hint("what is there is ignored or left out, so no capture could bring it back; move it away, and try again")
}

/// A checkout whose files a command means to change. Where the git folder may only be read, the command can still
/// find that nothing needs to change.
pub struct Writer {
    pub checkout: Checkout,
    pub dry_run: bool,
    why_read_only: Option<String>,
}

impl Writer {
    pub fn new(mut checkout: Checkout, dry_run: bool) -> anyhow::Result<Self> {
        let why_read_only = checkout.require_writable().err();
        if why_read_only.is_some() {
            checkout = checkout.with_scratch_objects()?;
        }
        Ok(Self {
            checkout,
            dry_run,
            why_read_only: why_read_only.map(|error| format!("{error:#}")),
        })
    }

    pub fn recorder<'a>(
        &'a self,
        project: &'a Project,
        agent: &'a str,
    ) -> anyhow::Result<Recorder<'a>> {
        let Project {
            secrets, warnings, ..
        } = project;
        if self.dry_run || self.why_read_only.is_some() {
            Recorder::for_looking(&self.checkout, agent, secrets, warnings)
        } else {
            Recorder::open(&self.checkout, agent, secrets, warnings)
        }
    }

    /// Fails if `outcome` tells of changes that were asked for and could only be worked out.
    pub fn require_done(&self, outcome: &Outcome, moves_head: bool) -> anyhow::Result<()> {
        let has_changes =
            matches!(outcome, Outcome::Written(written) if moves_head || !written.files.is_empty());
        match &self.why_read_only {
            Some(why) if has_changes && !self.dry_run => {
                anyhow::bail!("no file is changed without a capture first, and sdd {why}")
            }
            _ => Ok(()),
        }
    }
}

/// A `git status` that runs in the background, while the tracker is asked.
pub struct StatusScan {
    started: Instant,
    thread: JoinHandle<Option<GitStatus>>,
}

impl StatusScan {
    pub fn start(checkout: Checkout) -> Option<Self> {
        let scan = move || GitStatus::of(&checkout).ok();
        Some(Self {
            started: Instant::now(),
            thread: std::thread::Builder::new().spawn(scan).ok()?,
        })
    }

    /// Returns `None` if the scan failed or is stale. The capture then scans again, and reports any error.
    pub fn finish(self) -> Option<GitStatus> {
        if self.started.elapsed() > STALE_AFTER {
            return None;
        }
        self.thread.join().ok()?
    }
}
