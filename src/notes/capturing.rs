//! What the operations share when they capture a checkout's files or write them.

use std::path::{Component, Path, PathBuf};
use std::slice;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::caller;
use super::lineage::Lineage;
use super::open::Workflow;
use super::rules::TaskAccess;
use crate::git::{Branch, Checkout, GitStatus, TreePath, branch_in_words};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::threads::in_background;
use crate::support::words::{quoted, some_of};
use crate::tasks::{HeldTask, Task};
use crate::work::task::{self, Placed, Turn, Uncaptured};
use crate::work::{
    self, Capture, CaptureSummary, Cause, HeldHere, Recorder, Refusal, Unfinished, Written, start,
};

/// Files may have changed since a scan that began longer ago than this.
const STALE_AFTER: Duration = Duration::from_secs(1);
/// Git takes no shorter start of an id.
const SHORTEST_ID: usize = 4;

/// A missing capture is never a reason for a note or a hand-over to fail.
pub struct Captured {
    pub receipt: WorkReceipt,
    pub uncaptured: Option<Uncaptured>,
}

/// It has neither field if no capture was asked for.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct WorkReceipt {
    /// The checkout's files, as they were captured for whoever goes on with the task.
    pub work: Option<CaptureSummary>,
    /// Why they could not be. The rest is done all the same.
    pub no_work_reason: Option<String>,
}

/// Captures the files as the task's work, if they are that.
pub fn capture(
    workflow: &Workflow<'_>,
    access: &TaskAccess,
    cause: Cause,
    status: Option<GitStatus>,
) -> Captured {
    let project = workflow.project;
    let held = held_here(workflow, access.task());
    let mut uncaptured = None;
    let attempt = || {
        let checkout = checkout(project)?;
        let mut recorder = project.recorder(&checkout, &access.agent)?;
        recorder.turn = caller::calling_turn(project);
        let files = recorder.files(status)?;
        let mut turn = Turn::Unknown;
        if cause == Cause::HandOver {
            turn = Turn::Ended;
            let unseen = task::unseen_branches(&recorder, &held.task_id)?;
            warn_of_unseen_branches(project, &held.task_id, &unseen);
        }
        match task::capture(&mut recorder, slice::from_ref(&held), &files, cause, turn)?.pop() {
            Some(Placed::Here {
                capture: Some(capture),
                ..
            }) => Ok(CaptureSummary::of(&capture, &files)),
            Some(Placed::Elsewhere(branch)) => {
                uncaptured = task::uncaptured(&checkout, &held.task_id, &[])?;
                warn_of_elsewhere(project, &held.task_id, branch.as_deref());
                let branch = branch_in_words(branch.as_deref());
                anyhow::bail!("the task is on {branch}, and its last capture there stays its work")
            }
            Some(Placed::Unfinished(unfinished)) => anyhow::bail!(is_unfinished(&unfinished)),
            _ => anyhow::bail!("no capture was due"),
        }
    };
    let mut receipt = WorkReceipt::default();
    match attempt() {
        Ok(summary) => receipt.work = Some(project.secrets.redacted_record(summary)),
        Err(error) => receipt.no_work_reason = Some(project.secrets.redacted(format!("{error:#}"))),
    }
    Captured {
        receipt,
        uncaptured,
    }
}

/// Says why a task's last capture may not be all of its work, in an error of this `kind`.
pub fn uncaptured_error(
    task_id: &str,
    Uncaptured { branch, tip }: &Uncaptured,
    kind: fn(String) -> Error,
) -> Error {
    let id = quoted(task_id);
    let error = if tip.is_some() {
        let why = format!("the latest commits on {branch} are not in the work of task {task_id}");
        kind(why).hint("switch to that branch and try again")
    } else {
        let why =
            format!("task {task_id} is on {branch}, which is gone and may have had later commits");
        let words = "{} makes that branch again, as it was last captured";
        kind(why)
            .advise(if_done(task_id))
            .advise(Advice::run(words, format!("sdd resume {id}")))
    };
    let words = "if its work is on another branch or in another worktree, run {} there";
    error.advise(Advice::run(words, format!("sdd accept {id}")))
}

pub fn if_done(task_id: &str) -> Advice {
    let done = format!("sdd task done {}", quoted(task_id));
    Advice::run("if its work is merged, end it with {}", done)
}

/// Says that the changes here are not a task's work, and gives the command that makes them that.
pub fn elsewhere(task_id: &str, branch: Option<&str>) -> (String, String) {
    let branch = branch_in_words(branch);
    let news = format!("task {task_id} is on {branch}, so the changes here are not its work");
    (news, format!("sdd accept {}", quoted(task_id)))
}

pub fn warn_of_elsewhere(project: &Project, task_id: &str, branch: Option<&str>) {
    let (news, accept) = elsewhere(task_id, branch);
    project.warnings.advise(
        news,
        Advice::run("if they are meant to be, {} moves it here", accept),
    );
}

pub fn is_unfinished(unfinished: &Unfinished) -> String {
    let what = match unfinished {
        Unfinished::Operation(name) => name,
        Unfinished::Write => "write of sdd's",
    };
    format!("a {what} is unfinished, so the task's work stays as it was before that")
}

pub fn warn_of_unseen_branches(project: &Project, task_id: &str, branches: &[Branch]) {
    if !branches.is_empty() {
        project.warnings.add(format!(
            "the commits on {} are not in the work of task {task_id}; if they are part of it, switch to that branch, accept the task and save a note",
            some_of(branches, 5)
        ));
    }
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

/// As [`held_here`], for an agent that accepts or resumes the task.
pub fn taken_here(
    workflow: &Workflow<'_>,
    task: &Task,
    lineage: &Lineage,
    is_newly_claimed: bool,
) -> HeldHere {
    HeldHere {
        earlier_tasks: lineage.certain_ids().split_off(1),
        is_newly_claimed,
        ..held_here(workflow, task)
    }
}

/// Puts the task on the branch that HEAD is on. With `is_about_edits`, the edits that are here were made for it.
pub fn take_up(project: &Project, agent: &str, held: &HeldHere, is_about_edits: bool) {
    tell_checkout(project, agent, |recorder| {
        let files = recorder.files(None)?;
        let left = start::take_up(recorder, held, &files)?;
        if let Some(left) = &left {
            let here = branch_in_words(files.position.branch.as_deref());
            let id = &held.task_id;
            project.warnings.add(format!(
                "task {id} has moved from the branch {left} to {here}"
            ));
        }
        let has_edits = is_about_edits && !files.changes.is_empty();
        if has_edits {
            start::adopt_edits(recorder, &held.task_id);
        }
        if has_edits || (left.is_some() && !held.is_newly_claimed) {
            let held = slice::from_ref(held);
            task::capture(recorder, held, &files, Cause::Hook, Turn::Unknown)?;
        }
        Ok(())
    });
}

/// If a task that is done is reopened, its work must not be older than its end. Beside an orchestrator, that capture
/// also shows whether the code is merged. Elsewhere, a task that was never captured stays so.
pub fn capture_end(workflow: &Workflow<'_>, access: &TaskAccess) {
    let held = held_here(workflow, access.task());
    tell_checkout(workflow.project, &access.agent, |recorder| {
        let was_captured = task::was_captured(recorder, &held.task_id);
        if was_captured
            || (workflow.tracker.has_runs() && task::capture_tip(recorder, &held)?.is_none())
        {
            let files = recorder.files(None)?;
            task::capture(recorder, &[held], &files, Cause::Hook, Turn::Ended)?;
        }
        Ok(())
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
    let told = project
        .recorder(&checkout, agent)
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
            "a capture is named by at least {SHORTEST_ID} digits of its id, and `{typed}` is not that"
        );
        return Err(Error::invalid(why).advise(find_capture()));
    }
    match checkout.commit_of(typed)? {
        Some(commit) => Ok(Capture::read(checkout, &commit)?),
        None => {
            let why =
                format!("no capture here has an id that starts with {typed}, or more than one has");
            Err(Error::other(why).advise(find_capture()))
        }
    }
}

/// Lets the files at `paths` pass the screen as they are now. Returns those of the paths that name nothing.
pub fn allow<'a>(
    project: &Project,
    paths: &'a [PathBuf],
    occasion: work::Occasion,
) -> Result<Vec<&'a PathBuf>> {
    let mut absent = Vec::new();
    for typed in paths {
        let checkout = checkout(project)?;
        let path = tree_path(&project.workspace.cwd, checkout.top(), typed)?;
        if !work::allow(&checkout, &path, &typed.to_string_lossy(), occasion)? {
            absent.push(typed);
        }
    }
    Ok(absent)
}

/// The error of a write other than `resume`. `what` says what was not done.
pub fn write_error(error: anyhow::Error, what: &str) -> Error {
    let refusal = match error.downcast::<Refusal>() {
        Ok(refusal) => refusal,
        Err(error) => return Error::from(error).context(what),
    };
    Error::refused(format!("{what}, since {refusal}")).advise(refusal.way_out())
}

pub fn find_capture() -> Advice {
    Advice::run("{} shows the captures", "sdd work list")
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
        let only_looks = self.dry_run || self.why_read_only.is_some();
        let mut recorder = project.recorder_unless(only_looks, &self.checkout, agent)?;
        recorder.turn = caller::calling_turn(project);
        Ok(recorder)
    }

    /// Fails if `written` tells of changes that were asked for and could only be worked out.
    pub fn require_done(&self, written: &Written, moves_head: bool) -> anyhow::Result<()> {
        let has_changes = moves_head || !written.files.is_empty();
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
    status: Receiver<Option<GitStatus>>,
}

impl StatusScan {
    pub fn start(checkout: Checkout) -> Self {
        Self {
            started: Instant::now(),
            status: in_background(move || GitStatus::of(&checkout).ok()),
        }
    }

    /// Returns `None` if the scan failed or is stale. The capture then scans again, and reports any error.
    pub fn finish(self) -> Option<GitStatus> {
        if self.started.elapsed() > STALE_AFTER {
            return None;
        }
        self.status.recv().ok()?
    }
}

/// The file may not exist, so the path is worked out from its names alone.
pub fn tree_path(cwd: &Path, top: &Path, given: &Path) -> Result<TreePath> {
    let whole = match given.strip_prefix(":/") {
        Ok(from_top) => top.join(from_top),
        Err(_) => cwd.join(given),
    };
    let mut plain = PathBuf::new();
    for part in whole.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    let is_outside = || Error::invalid(format!("{} is outside this checkout", given.display()));
    TreePath::of(&plain, top).ok_or_else(is_outside)
}

/// Those of the `held` tasks that a capture by `session` may count for. On the branch of a task that nobody else is at
/// work on, the files are that task's.
pub fn to_capture(
    workflow: &Workflow<'_>,
    session: Option<&caller::ClientSession>,
    held: &[HeldTask],
) -> Vec<HeldHere> {
    let own = session.and_then(caller::ClientSession::task_id);
    let here = |HeldTask { task, .. }: &HeldTask| HeldHere {
        is_sessions_own: own == Some(&task.id),
        ..held_here(workflow, task)
    };
    let mut tasks = Vec::from_iter(held.iter().map(here));
    if let Some(session) = session.filter(|_| tasks.iter().any(|task| !task.is_sessions_own)) {
        let taken = caller::taken_by_others(workflow.project, &session.id);
        tasks.retain(|task| task.is_sessions_own || !taken.contains(&task.task_id));
    }
    tasks
}
