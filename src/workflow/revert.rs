//! Takes a step back, or brings back the files of a capture.

use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::capturing::{self, Writer, write_error};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::git::{self, Checkout, TreePath};
use crate::project::Project;
use crate::secrets::Texts;
use crate::work::undo::{self, Step};
use crate::work::{self, Capture, Cause, LeftOut, Recorder, Written};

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
    /// Where HEAD was before the step that was taken back, if that moved it. It is there again.
    pub earlier_head: Option<EarlierHead>,
}

#[derive(Serialize)]
pub struct EarlierHead {
    pub commit: String,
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
    if let Some(files) = work::recover(&recorder)?
        && named.is_none()
    {
        let put_back = Reverted {
            files,
            ..Reverted::default()
        };
        return Ok(project.secrets.redacted_record(put_back));
    }
    let step = step_to_undo(checkout, &recorder, named)?;
    let end = &step.capture.commit;
    let (written, head) = undo::undo(&mut recorder, &step).map_err(|error| {
        let error = write_error(error, &format!("{} was not taken back", git::short(end)));
        let start = step.start_commit().unwrap_or_default();
        error.advise(Advice::CompareCaptures(start, end.to_string()))
    })?;
    writer.require_done(&written, head.is_some())?;
    let mut reverted = report(&step.capture, written, dry_run);
    reverted.earlier_head = head.map(|position| EarlierHead {
        commit: position.head.unwrap_or_default().to_string(),
        branch: position.branch.map(|branch| branch.to_string()),
    });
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
    let what = format!(
        "the capture {} was not restored",
        git::short(&capture.commit)
    );
    let written = undo::restore(&mut writer.recorder(project, agent)?, &capture, &paths);
    let written = written.map_err(|error| write_error(error, &what))?;
    writer.require_done(&written, false)?;
    let reverted = report(&capture, written, dry_run);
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
        if capture.facts.cause == Cause::Unknown {
            return Err(nothing("that commit does not record which step it ended"));
        }
        return Ok(Step::ending_in(checkout, capture)?);
    }
    match Step::last(recorder)? {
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

fn report(capture: &Capture, written: Written, dry_run: bool) -> Reverted {
    Reverted {
        dry_run,
        commit: Some(capture.commit.to_string()),
        cause: Some(capture.facts.cause),
        files: written.files,
        removed: written.removed,
        skipped: written.skipped,
        earlier_head: None,
    }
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
