//! Lists the captures, and compares two of them.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::capturing::{self, Writer};
use super::open::Workflow;
use super::read;
use crate::error::{Error, Result};
use crate::git::ChangedPath;
use crate::ids;
use crate::project::Project;
use crate::work::kept::{self, RefName};
use crate::work::undo::Step;
use crate::work::{Capture, Cause, LeftOut, compare, log};

const MOST_FILES: usize = 100;

#[derive(Serialize)]
pub struct CaptureList {
    /// The newest comes first.
    pub captures: Vec<ListedCapture>,
    pub has_more: bool,
}

#[derive(Serialize)]
pub struct ListedCapture {
    pub commit: String,
    pub made_at: DateTime<Utc>,
    pub cause: Cause,
    pub agent: String,
    /// It is null if the capture is no task's work.
    pub task_id: Option<String>,
    pub branch: Option<String>,
    pub head: Option<String>,
    /// It is always null, since a capture has none.
    pub base: Option<String>,
    /// The capture before it in the same checkout.
    pub previous: Option<String>,
    pub operation: Option<String>,
    /// The first of the files that differ from that capture, or else from HEAD.
    pub files: Vec<String>,
    pub file_count: usize,
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
pub struct Comparison {
    /// It is HEAD for the first step, and null before the first commit.
    pub old: Option<String>,
    /// It is null for the files as they are now.
    pub new: Option<String>,
    pub files: Vec<ChangedPath>,
    /// The files that the newer side does not have as they were on disk.
    pub left_out: Vec<LeftOut>,
    /// It is null if only the counts were asked for.
    pub patch: Option<String>,
    /// The patch as git made it, which need not be UTF-8.
    #[serde(skip)]
    pub exact_patch: Vec<u8>,
}

/// `typed` is a task's id or its start. The captures of its earlier attempts are listed too.
pub fn list(project: &Project, typed: Option<&str>, last: usize) -> Result<CaptureList> {
    let checkout = capturing::checkout(project)?;
    let mut task_ids = None;
    if let Some(typed) = typed {
        let lineage = Workflow::read(project, |workflow| read::lineage_of(workflow, typed))?;
        task_ids = Some(lineage.certain_ids());
    }
    let mut refs = kept::refs(&checkout, None)?;
    // One more is read than is shown, to tell whether there are more.
    let mut most = last.saturating_add(1);
    if let Some(task_ids) = &task_ids {
        let keys: Vec<String> = task_ids.iter().map(|id| ids::task_key(id)).collect();
        refs.retain(|kept| keys.iter().any(|key| key == RefName(&kept.name).key()));
        most = usize::MAX;
    }
    refs.sort_by(|one, other| RefName(&other.name).id().cmp(RefName(&one.name).id()));
    let mut commits = log::logged(&checkout, most)?;
    commits.extend(refs.iter().take(most).map(|kept| kept.commit.clone()));
    commits.sort();
    commits.dedup();

    let mut captures = Capture::read_all(&checkout, &commits)?;
    if let Some(task_ids) = &task_ids {
        let is_its = |capture: &Capture| task_ids.iter().any(|id| capture.task_id() == Some(id));
        captures
            .retain(|capture| is_its(capture) || refs.iter().any(|it| it.commit == capture.commit));
    }
    captures.sort_by_key(|capture| Reverse(capture.place_in_time()));
    let has_more = captures.len() > last;
    captures.truncate(last);

    let describe = |capture: Capture| {
        let files = compare::changed_in_step(&checkout, &capture)?;
        Ok(listed(project, &capture, files))
    };
    Ok(CaptureList {
        captures: captures.into_iter().map(describe).collect::<Result<_>>()?,
        has_more,
    })
}

/// With no `old` this is the last step. With no `new` it is from `old` to the files as they are now.
pub fn diff(
    project: &Project,
    old: Option<&str>,
    new: Option<&str>,
    only_counts: bool,
) -> Result<Comparison> {
    let writer = Writer::new(capturing::checkout(project)?, true)?;
    let checkout = &writer.checkout;
    let mut recorder = writer.recorder(project, "sdd")?;
    let (old_id, start, end) = match old {
        Some(old) => {
            let old = capturing::named_capture(checkout, old)?;
            let end = match new {
                Some(new) => capturing::named_capture(checkout, new)?,
                None => recorder.look()?,
            };
            (Some(old.commit.to_string()), old.tree, end)
        }
        None => {
            let step = Step::last(&recorder)?;
            let step =
                step.ok_or_else(|| Error::other("no capture of this checkout has changed a file"))?;
            (step.start_commit(), step.start(checkout)?, step.capture)
        }
    };

    let secrets = &project.secrets;
    let mut files = checkout.changed_paths(&start, &end.tree)?;
    for file in &mut files {
        secrets.redact(&mut file.path);
    }
    let mut comparison = Comparison {
        old: old_id,
        new: (old.is_none() || new.is_some()).then(|| end.commit.to_string()),
        files,
        left_out: left_out(project, &end),
        patch: None,
        exact_patch: Vec::new(),
    };
    if !only_counts {
        comparison.exact_patch = checkout.patch(&start, &end.tree)?;
        let mut patch = String::from_utf8_lossy(&comparison.exact_patch).into_owned();
        if let Some(kind) = secrets.redact(&mut patch) {
            project
                .warnings
                .add(format!("the diff holds {kind}, which was redacted"));
            comparison.exact_patch = patch.clone().into_bytes();
        }
        comparison.patch = Some(patch);
    }
    Ok(comparison)
}

fn listed(project: &Project, capture: &Capture, files: Vec<String>) -> ListedCapture {
    let redacted = |text: &str| project.secrets.redacted(text);
    let facts = &capture.facts;
    ListedCapture {
        left_out: left_out(project, capture),
        base: None,
        made_at: DateTime::from_timestamp(capture.made_at, 0).unwrap_or_default(),
        commit: capture.commit.to_string(),
        cause: facts.cause,
        agent: redacted(&capture.agent),
        task_id: capture.task_id().map(redacted),
        branch: facts.position.branch.as_deref().map(redacted),
        head: capture.head().map(ToString::to_string),
        previous: facts.previous.as_ref().map(ToString::to_string),
        operation: facts.operation.as_deref().map(redacted),
        file_count: files.len(),
        files: files
            .iter()
            .take(MOST_FILES)
            .map(|it| redacted(it))
            .collect(),
    }
}

fn left_out(project: &Project, capture: &Capture) -> Vec<LeftOut> {
    let files = capture.facts.left_out.iter().take(MOST_FILES);
    files
        .map(|file| project.secrets.redacted_record(file.into()))
        .collect()
}
