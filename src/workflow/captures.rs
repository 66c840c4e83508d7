//! Lists the captures, and compares two of them.

use std::cmp::Reverse;
use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::capturing::{self, Writer};
use super::open::Workflow;
use super::read;
use crate::error::{Error, Result};
use crate::ids;
use crate::project::Project;
use crate::work::{self, Capture, Cause, ChangedPath, LeftOut};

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
    let mut refs = work::refs(&checkout, None)?;
    // One more is read than is shown, to tell whether there are more.
    let mut most = last.saturating_add(1);
    if let Some(task_ids) = &task_ids {
        let keys: Vec<String> = task_ids.iter().map(|id| ids::task_key(id)).collect();
        refs.retain(|kept| keys.iter().any(|key| key == kept.key()));
        most = usize::MAX;
    }
    refs.sort_by(|one, other| other.id().cmp(one.id()));
    let mut commits = work::logged(&checkout, most)?;
    commits.extend(refs.iter().take(most).map(|kept| kept.commit.clone()));
    commits.sort();
    commits.dedup();

    // A capture of version 1 names its task only in its ref.
    let keys: HashMap<&String, &str> = refs.iter().map(|kept| (&kept.commit, kept.key())).collect();
    let task_of = |capture: &Capture| {
        let by_ref = || {
            keys.get(&capture.commit)?
                .strip_prefix(ids::TASK_KEY_PREFIX)
        };
        capture.task_id().or_else(by_ref).map(str::to_owned)
    };
    let mut captures = Capture::read_all(&checkout, &commits)?;
    if let Some(task_ids) = &task_ids {
        captures.retain(|capture| {
            keys.contains_key(&capture.commit)
                || task_of(capture).is_some_and(|id| task_ids.contains(&id))
        });
    }
    captures.sort_by_key(|capture| Reverse(capture.place_in_time()));
    let has_more = captures.len() > last;
    captures.truncate(last);

    let mut changed = work::changed_in_steps(&checkout, &captures)?;
    let describe = |capture: Capture| {
        let files = changed.remove(&capture.commit).unwrap_or_default();
        listed(project, task_of(&capture), capture, files)
    };
    Ok(CaptureList {
        captures: captures.into_iter().map(describe).collect(),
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
    let recorder = writer.recorder(project, "sdd")?;
    let (old_id, start, end) = match old {
        Some(old) => {
            let old = capturing::named_capture(checkout, old)?;
            let end = match new {
                Some(new) => capturing::named_capture(checkout, new)?,
                None => recorder.look()?,
            };
            (Some(old.commit.clone()), old.commit, end)
        }
        None => {
            let step = recorder.last_step()?;
            let step =
                step.ok_or_else(|| Error::other("no capture of this checkout has changed a file"))?;
            (step.start_commit(), step.start(checkout)?, step.capture)
        }
    };

    let secrets = &project.secrets;
    let mut files = work::changed_paths(checkout, &start, &end.commit)?;
    for file in &mut files {
        secrets.redact(&mut file.path);
    }
    let mut comparison = Comparison {
        old: old_id,
        new: (old.is_none() || new.is_some()).then(|| end.commit.clone()),
        files,
        left_out: left_out(project, &end),
        patch: None,
        exact_patch: Vec::new(),
    };
    if !only_counts {
        comparison.exact_patch = work::patch(checkout, &start, &end.commit)?;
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

fn listed(
    project: &Project,
    task_id: Option<String>,
    capture: Capture,
    files: Vec<String>,
) -> ListedCapture {
    let redacted = |text: String| project.secrets.redacted(text);
    ListedCapture {
        left_out: left_out(project, &capture),
        base: capture.base(),
        made_at: DateTime::from_timestamp(capture.made_at, 0).unwrap_or_default(),
        commit: capture.commit,
        cause: capture.facts.cause,
        agent: redacted(capture.agent),
        task_id: task_id.map(redacted),
        branch: capture.facts.position.branch.map(redacted),
        head: capture.facts.position.head,
        previous: capture.facts.previous,
        operation: capture.facts.operation.map(redacted),
        file_count: files.len(),
        files: files.into_iter().take(MOST_FILES).map(redacted).collect(),
    }
}

fn left_out(project: &Project, capture: &Capture) -> Vec<LeftOut> {
    let files = capture.facts.left_out.iter().take(MOST_FILES);
    files
        .map(|file| project.secrets.redacted_record(file.into()))
        .collect()
}
