//! Lists the captures, and compares two of them.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::step_summary::StepSummary;
use crate::git::{ChangedPath, short};
use crate::notes::capturing::{self, Writer};
use crate::notes::open::Workflow;
use crate::notes::{caller, read};
use crate::project::Project;
use crate::secrets::texts;
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::work::kept::{self, RefName};
use crate::work::steps::Step;
use crate::work::steps::select::Steps;
use crate::work::{Capture, Cause, LeftOut, compare, is_state_job, log, state};

const MOST_FILES: usize = 100;

#[derive(Serialize)]
pub struct CaptureList {
    /// The newest comes first.
    pub captures: Vec<ListedCapture>,
    pub has_more: bool,
    /// The prompts since the oldest of those captures under which none of them was made. The oldest comes first.
    pub other_prompts: Vec<ListedPrompt>,
}

#[derive(Serialize)]
pub struct ListedPrompt {
    pub client: String,
    pub at: DateTime<Utc>,
    pub prompt: String,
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
    /// The step that ended in it, if this checkout has a record of one.
    pub step: Option<ListedStep>,
}

texts!(ListedCapture {
    commit, agent, task_id, branch, head, base, previous, operation, files, left_out, step
} beside { made_at, cause, file_count });

#[derive(Serialize)]
pub struct ListedStep {
    #[serde(flatten)]
    pub summary: StepSummary,
    pub is_taken_back: bool,
    /// What it did to branches and stashes, and what it pushed.
    pub refs: Vec<String>,
}

texts!(ListedStep { summary, refs } beside { is_taken_back });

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
        let (lineage, _) = Workflow::read(project, |workflow| read::locate(workflow, typed))?;
        task_ids = Some(lineage.certain_ids());
    }
    let mut refs = kept::refs(&checkout, None)?;
    refs.retain(|kept| !state::is_state(&kept.name));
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

    let recorder = project.looker(&checkout, "sdd")?;
    let all_steps = recorder.steps()?;
    let steps = Steps::new(&all_steps);
    let describe = |capture: &Capture| {
        let files = compare::changed_in_step(&checkout, capture)?;
        let step = steps.named(&capture.commit).map(|step| ListedStep {
            summary: StepSummary::of(step),
            is_taken_back: steps.is_taken_back(step),
            refs: refs_in_words(step).collect(),
        });
        Ok(listed(capture, files, step))
    };
    let captures: Vec<ListedCapture> = captures.iter().map(describe).collect::<Result<_>>()?;
    let captures = project.secrets.redacted_record(captures);
    let other_prompts = match typed {
        Some(_) => Vec::new(),
        None => other_prompts(project, &captures, has_more),
    };
    Ok(CaptureList {
        captures,
        has_more,
        other_prompts,
    })
}

fn other_prompts(
    project: &Project,
    captures: &[ListedCapture],
    has_more: bool,
) -> Vec<ListedPrompt> {
    let steps = || captures.iter().flat_map(|capture| &capture.step);
    let oldest = captures.last().filter(|_| has_more).map(|it| it.made_at);
    let is_listed = |at| steps().any(|step| step.summary.prompted_at == Some(at));
    let mut sessions = caller::store::all(project);
    sessions.retain(|it| it.checkout == project.workspace.checkout() && it.origin.is_none());
    let mut prompts = Vec::new();
    for session in sessions {
        for turn in session.turns.iter().map(|turn| session.named(turn)) {
            if Some(turn.began_at) >= oldest && !is_listed(turn.began_at) {
                prompts.push(ListedPrompt {
                    client: turn.client,
                    at: turn.began_at,
                    prompt: turn.prompt,
                });
            }
        }
    }
    prompts.sort_by_key(|prompt| prompt.at);
    prompts
}

fn refs_in_words(step: &Step) -> impl Iterator<Item = String> {
    let refs = &step.refs;
    let branches = refs.branches.iter().map(|it| match (&it.old, &it.new) {
        (_, None) => format!("deleted {}", it.name),
        (None, _) => format!("made {}", it.name),
        (_, Some(tip)) => format!("{} to {}", it.name, short(tip)),
    });
    let made = refs.made_stashes.iter().map(|_| "made a stash".to_owned());
    let dropped = refs
        .dropped_stashes
        .iter()
        .map(|_| "dropped a stash".to_owned());
    let pushed = refs.pushed.iter().map(|name| format!("pushed to {name}"));
    branches.chain(made).chain(dropped).chain(pushed)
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
                None => recorder.look(None)?,
            };
            (Some(old.commit.to_string()), old.tree, end)
        }
        None => {
            let step = compare::last_change(&recorder)?;
            let (before, start, end) =
                step.ok_or_else(|| Error::other("no capture of this checkout has changed a file"))?;
            (before.map(|commit| commit.to_string()), start, end)
        }
    };

    let secrets = &project.secrets;
    let mut comparison = Comparison {
        old: old_id,
        new: (old.is_none() || new.is_some()).then(|| end.commit.to_string()),
        files: secrets.redacted_record(checkout.changed_paths(&start, &end.tree)?),
        left_out: secrets.redacted_record(left_out(&end)),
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

fn listed(capture: &Capture, mut files: Vec<String>, step: Option<ListedStep>) -> ListedCapture {
    let file_count = files.len();
    files.truncate(MOST_FILES);
    ListedCapture {
        commit: capture.commit.to_string(),
        made_at: DateTime::from_timestamp(capture.made_at, 0).unwrap_or_default(),
        cause: capture.facts.cause,
        agent: capture.agent.clone(),
        task_id: capture
            .task_id()
            .filter(|id| !is_state_job(id))
            .map(str::to_owned),
        branch: capture.branch().map(ToString::to_string),
        head: capture.head().map(ToString::to_string),
        base: None,
        previous: capture.facts.previous.as_ref().map(ToString::to_string),
        operation: capture.facts.operation.clone(),
        files,
        file_count,
        left_out: left_out(capture),
        step,
    }
}

fn left_out(capture: &Capture) -> Vec<LeftOut> {
    let files = capture.facts.left_out.iter().take(MOST_FILES);
    files.map(LeftOut::from).collect()
}
