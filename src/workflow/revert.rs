//! Takes a step back, or brings back the files of a capture.

use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::capturing::{self, Writer, conflict_error};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::git;
use crate::project::Project;
use crate::secrets::Texts;
use crate::work::{Capture, Cause, Checkout, LeftOut, Outcome, Recorder, Step, TreePath};

#[derive(Default, Serialize)]
pub struct Reverted {
    /// Nothing was changed; the rest says what would be.
    pub dry_run: bool,
    /// The capture that was restored, or whose step was taken back. It is null if that was a write which was cut off.
    pub commit: Option<String>,
    pub cause: Option<Cause>,
    /// Every file that was written or removed.
    pub files: Vec<String>,
    pub removed: Vec<String>,
    pub skipped: Vec<LeftOut>,
    /// Where HEAD was before the step that was taken back, if that moved it. HEAD has stayed where it is.
    pub earlier_head: Option<EarlierHead>,
}

#[derive(Serialize)]
pub struct EarlierHead {
    pub commit: String,
    /// It is null unless HEAD was on another branch.
    pub branch: Option<String>,
}

impl Texts for Reverted {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let skipped = self.skipped.iter_mut().flat_map(Texts::texts_mut);
        let branch = self
            .earlier_head
            .iter_mut()
            .flat_map(|head| &mut head.branch);
        let files = self.files.iter_mut().chain(&mut self.removed);
        files.chain(skipped).chain(branch)
    }
}

/// `typed` is the id of the capture that ended the step, or its start. `None` stands for the last step.
pub fn undo(
    project: &Project,
    agent: &str,
    typed: Option<&str>,
    dry_run: bool,
) -> Result<Reverted> {
    let writer = Writer::new(capturing::checkout(project)?, dry_run)?;
    let checkout = &writer.checkout;
    let named = typed.map(|typed| capturing::named_capture(checkout, typed));
    let named = named.transpose()?;
    let mut recorder = writer.recorder(project, agent)?;
    if let Some(files) = recorder.recover()?
        && named.is_none()
    {
        let put_back = Reverted {
            files,
            ..Reverted::default()
        };
        return Ok(project.secrets.redacted_record(put_back));
    }
    let step = step_to_undo(checkout, &recorder, named)?;
    if step.went_to_another_branch(checkout)? {
        let why = "no file was changed, since that step went from one branch to another";
        return Err(Error::refused(why).advise(Advice::FindCapture));
    }
    if recorder.was_left_behind(&step)? {
        let branch = step.capture.facts.position.branch.as_deref();
        return Err(Error::refused(format!(
            "no file was changed, since that step was made on {}, and nothing of it is here",
            branch.unwrap_or("no branch")
        )));
    }
    let outcome = recorder.undo(&step)?;
    let what = format!("taking back {}", git::short(&step.capture.commit));
    let mut reverted = report(&writer, &step.capture, outcome, &what).map_err(|error| {
        let start = step.start_commit().unwrap_or_default();
        error.advise(Advice::CompareCaptures(start, step.capture.commit.clone()))
    })?;
    // Moving HEAD back must not drop a commit that someone has made or pulled.
    let has_stayed = step.capture.head() == Some(&project.git().head().sha);
    reverted.earlier_head = earlier_head(&step).filter(|_| step.is_a_write() && has_stayed);
    Ok(project.secrets.redacted_record(reverted))
}

/// The `paths` are seen from where the command runs, or with `:/` in front from the top of the checkout.
pub fn restore(
    project: &Project,
    agent: &str,
    typed: &str,
    paths: &[PathBuf],
    dry_run: bool,
) -> Result<Reverted> {
    let writer = Writer::new(capturing::checkout(project)?, dry_run)?;
    let capture = capturing::named_capture(&writer.checkout, typed)?;
    let in_checkout =
        |path: &PathBuf| tree_path(&project.workspace.cwd, writer.checkout.top(), path);
    let paths: Vec<TreePath> = paths.iter().map(in_checkout).collect::<Result<_>>()?;
    let outcome = writer.recorder(project, agent)?.restore(&capture, &paths)?;
    let what = format!("the capture {}", git::short(&capture.commit));
    let reverted = report(&writer, &capture, outcome, &what)?;
    Ok(project.secrets.redacted_record(reverted))
}

fn step_to_undo(
    checkout: &Checkout,
    recorder: &Recorder<'_>,
    named: Option<Capture>,
) -> Result<Step> {
    let nothing = |why: &str| {
        Error::other(format!("there is nothing to undo: {why}")).advise(Advice::FindCapture)
    };
    if let Some(capture) = named {
        if !capture.has_facts() {
            return Err(nothing("that commit does not record which step it ended"));
        }
        return Ok(Step::ending_in(checkout, capture)?);
    }
    match recorder.last_step()? {
        None => Err(nothing("no capture of this checkout has changed a file")),
        Some(step) if step.capture.facts.cause == Cause::BeforeWrite => Err(nothing(
            "the last command that was to write files changed none",
        )),
        Some(step) if step.capture.facts.cause == Cause::BeforeTask => Err(nothing(
            "no capture has changed a file since the task was taken",
        )),
        Some(step) => Ok(step),
    }
}

fn report(writer: &Writer, capture: &Capture, outcome: Outcome, what: &str) -> Result<Reverted> {
    writer.require_done(&outcome, false)?;
    match outcome {
        Outcome::Conflict(conflict) => Err(conflict_error(what, &conflict)),
        Outcome::Written(written) => Ok(Reverted {
            dry_run: writer.dry_run,
            commit: Some(capture.commit.clone()),
            cause: Some(capture.facts.cause),
            files: written.files,
            removed: written.removed,
            skipped: written.skipped,
            earlier_head: None,
        }),
    }
}

fn earlier_head(step: &Step) -> Option<EarlierHead> {
    let before = &step.previous.as_ref()?.facts.position;
    let after = &step.capture.facts.position;
    (before != after).then_some(EarlierHead {
        commit: before.head.clone()?,
        branch: before
            .branch
            .clone()
            .filter(|_| before.branch != after.branch),
    })
}

/// The file may not exist, so the path is worked out from its names alone.
fn tree_path(cwd: &Path, top: &Path, given: &Path) -> Result<TreePath> {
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
    let inside = plain
        .strip_prefix(top)
        .map_err(|_| Error::invalid(format!("{} is outside this checkout", given.display())))?;
    let names: Vec<&[u8]> = inside.iter().map(|name| name.as_encoded_bytes()).collect();
    Ok(TreePath(names.join(&b'/')))
}
