//! Brings a job's latest work into this checkout, and tells what became of that.

use schemars::JsonSchema;
use serde::Serialize;

use super::latest::{FoundWork, LatestWork, WorkSource, latest};
use crate::advice::Advice;
use crate::capture::{self, Capture, Checkout, LeftOut, Restoration};
use crate::error::Error;
use crate::git::{self, Commit};
use crate::ids;
use crate::note::Revision;
use crate::secrets::Texts;
use crate::words::some_of;
use crate::workflow::lineage::Lineage;
use crate::workflow::open::Workflow;

pub const MOST_COMMITS: usize = 10;
const NOT_A_FILE_HERE: &str = "it is a submodule, or a deletion outside this sparse checkout";

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    /// No work is on record.
    #[default]
    None,
    /// It is in the checkout now, as uncommitted changes; in a dry run it would be.
    Restored,
    AlreadyHere,
    /// Nothing was changed.
    Conflict,
    /// It was captured in another repository, or has been pruned.
    Unavailable,
    /// It is that of an earlier run's job of the same title, and so was not brought unasked.
    Offered,
    /// Git failed.
    Failed,
}

/// The job's unfinished edits.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct ResumedWork {
    pub state: WorkState,
    pub commit: Option<String>,
    pub found_in: Option<WorkSource>,
    /// Whose work it is.
    pub agent: Option<String>,
    /// The note does not tell of all of it.
    pub is_later_than_note: bool,
    /// The files that were restored, conflict or are missing. If the work is here already, the files that differ from it now.
    pub files: Vec<String>,
    /// Changes that could not be brought.
    pub skipped: Vec<LeftOut>,
    /// The latest of its commits that this checkout lacks. Their changes are among the files.
    pub commits: Vec<Commit>,
}

impl Texts for ResumedWork {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let skipped = self
            .skipped
            .iter_mut()
            .flat_map(|file| [&mut file.path, &mut file.reason]);
        let subjects = self.commits.iter_mut().map(|commit| &mut commit.subject);
        self.files
            .iter_mut()
            .chain(skipped)
            .chain(subjects)
            .chain(&mut self.commit)
            .chain(&mut self.agent)
    }
}

/// A conflict or a failure comes as an error beside the result, since the rest of the brief is still worth having.
pub fn bring(
    workflow: &Workflow<'_>,
    lineage: &Lineage,
    dry_run: bool,
) -> (ResumedWork, Option<Error>) {
    let mut work = ResumedWork::default();
    let error = try_to_bring(workflow, lineage, dry_run, &mut work).unwrap_or_else(|error| {
        work = ResumedWork::default();
        work.state = WorkState::Failed;
        Some(Error::from(error).context("the work could not be brought here"))
    });
    (workflow.project.secrets.redacted_record(work), error)
}

/// Fills in `work`, and returns the error for a conflict if there is one.
fn try_to_bring(
    workflow: &Workflow<'_>,
    lineage: &Lineage,
    dry_run: bool,
    work: &mut ResumedWork,
) -> anyhow::Result<Option<Error>> {
    let note = workflow.notes.first_latest(lineage.certain_ids())?;
    let Some(checkout) = workflow.project.checkout() else {
        if let Some(note) = note
            && note.work.as_ref().is_some_and(|work| work.file_count > 0)
        {
            *work = unavailable(workflow, &note);
        }
        return Ok(None);
    };
    match latest(workflow, &checkout, &lineage.certain_ids())? {
        LatestWork::None if lineage.is_by_title => *work = offer(workflow, &checkout, lineage)?,
        LatestWork::None => {}
        LatestWork::Elsewhere(note) => *work = unavailable(workflow, &note),
        LatestWork::Found(found) => {
            let key = ids::task_key(&lineage.task_id);
            let restoration = capture::restore(&checkout, &found.capture, &key, dry_run)?;
            *work = describe(workflow, &checkout, found, note);
            return Ok(report(work, restoration));
        }
    }
    Ok(None)
}

fn offer(
    workflow: &Workflow<'_>,
    checkout: &Checkout,
    lineage: &Lineage,
) -> anyhow::Result<ResumedWork> {
    let LatestWork::Found(found) = latest(workflow, checkout, &lineage.earlier_runs)? else {
        return Ok(ResumedWork::default());
    };
    let note = workflow.notes.first_latest(&lineage.earlier_runs)?;
    Ok(ResumedWork {
        state: WorkState::Offered,
        ..describe(workflow, checkout, found, note)
    })
}

fn unavailable(workflow: &Workflow<'_>, note: &Revision) -> ResumedWork {
    workflow.project.warnings.add(format!(
        "the edits that {} made for this task are not in this repository",
        note.author
    ));
    let work = note.work.clone().unwrap_or_default();
    ResumedWork {
        state: WorkState::Unavailable,
        commit: Some(work.commit),
        agent: Some(note.author.clone()),
        files: work.files,
        ..ResumedWork::default()
    }
}

fn describe(
    workflow: &Workflow<'_>,
    checkout: &Checkout,
    found: FoundWork,
    note: Option<Revision>,
) -> ResumedWork {
    let capture = found.capture;
    let place = found.place;
    let is_the_notes = |note: &Revision| {
        let same_files = |work: &capture::CaptureSummary| {
            Capture::read(checkout, &work.commit)
                .is_ok_and(|noted| noted.has_same_files_as(&capture))
        };
        note.git_sha == capture.commit || note.work.as_ref().is_some_and(same_files)
    };
    // An earlier attempt's work may stand beside a later attempt's note.
    let is_later_than_note = note.is_some_and(|note| {
        !is_the_notes(&note)
            && (place != WorkSource::Capture || capture.made_at >= note.saved_at.timestamp())
    });
    let git = workflow.git();
    let tip = if place == WorkSource::Branch {
        Some(&capture.commit)
    } else {
        capture.parent.as_ref()
    };
    let mut commits = tip
        .and_then(|tip| git.commits_between(&git.head().sha, tip))
        .unwrap_or_default();
    commits.truncate(MOST_COMMITS);
    ResumedWork {
        commit: Some(capture.commit),
        found_in: Some(place),
        agent: Some(found.agent),
        is_later_than_note,
        skipped: found.left_out,
        commits,
        ..ResumedWork::default()
    }
}

fn report(work: &mut ResumedWork, restoration: Restoration) -> Option<Error> {
    match restoration {
        Restoration::Written { files, skipped } => {
            work.state = WorkState::Restored;
            work.files = files;
            for path in skipped {
                let reason = NOT_A_FILE_HERE.to_owned();
                work.skipped.push(LeftOut { path, reason });
            }
            None
        }
        Restoration::AlreadyHere { different } => {
            work.state = WorkState::AlreadyHere;
            work.files = different;
            work.commits.clear();
            None
        }
        Restoration::Conflict {
            with_edits,
            with_commits,
        } => {
            work.state = WorkState::Conflict;
            work.files = [&with_edits[..], &with_commits].concat();
            let commit = work.commit.clone().unwrap_or_default();
            let mut error = Error::refused(format!(
                "no file was changed, since the work {} conflicts with this checkout in {}",
                git::short(&commit),
                some_of(&work.files, 20)
            ));
            if !with_edits.is_empty() {
                error = error.advise(Advice::SetEditsAside(with_edits));
            }
            if !with_commits.is_empty() {
                error = error.advise(Advice::MergeByHand(commit));
            }
            Some(error)
        }
    }
}
