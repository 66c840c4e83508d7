//! Brings a job's latest work into this checkout, and tells what became of that.

use schemars::JsonSchema;
use serde::Serialize;

use super::latest::{Found, Latest, Place, latest};
use crate::advice::Advice;
use crate::error::Error;
use crate::git::{self, Commit};
use crate::note::context::Context;
use crate::note::lineage::Lineage;
use crate::note::revision::Revision;
use crate::secrets::Texts;
use crate::words::some_of;
use crate::work::{self, Capture, Checkout, LeftOut, Restoration};

pub const MOST_COMMITS: usize = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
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
pub struct Brought {
    pub state: State,
    pub commit: Option<String>,
    pub found_in: Option<Place>,
    /// Whose work it is.
    pub agent: Option<String>,
    /// The note does not tell of all of it.
    pub is_later_than_note: bool,
    /// Those that were restored, that conflict or that are missing; where the work is here already, those that differ from it now.
    pub files: Vec<String>,
    /// Changes that could not be brought.
    pub skipped: Vec<LeftOut>,
    /// The latest of its commits that this checkout lacks. Their changes are among the files.
    pub commits: Vec<Commit>,
}

impl Texts for Brought {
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

/// The error is for a conflict or a failure, beside which the brief is still worth having.
pub fn bring(context: &Context<'_>, lineage: &Lineage, dry_run: bool) -> (Brought, Option<Error>) {
    let attempt = || -> anyhow::Result<(Brought, Option<Error>)> {
        let note = context.store.first_latest(lineage.certain_ids())?;
        let needs_work =
            |note: &&Revision| note.work.as_ref().is_some_and(|work| work.file_count > 0);
        let Some(checkout) = context.project.checkout() else {
            return Ok((
                note.as_ref()
                    .filter(needs_work)
                    .map(|note| unavailable(context, note))
                    .unwrap_or_default(),
                None,
            ));
        };
        match latest(context, &checkout, &lineage.certain_ids())? {
            Latest::None if lineage.is_by_title => Ok((offer(context, &checkout, lineage)?, None)),
            Latest::None => Ok((Brought::default(), None)),
            Latest::Elsewhere(note) => Ok((unavailable(context, &note), None)),
            Latest::Found(found) => {
                let restoration = work::restore(
                    &checkout,
                    &found.capture,
                    context.store.task(&lineage.task_id).name(),
                    dry_run,
                )?;
                Ok(report(
                    describe(context, &checkout, found, note),
                    restoration,
                ))
            }
        }
    };
    let (mut brought, error) = attempt().unwrap_or_else(|error| {
        (
            Brought {
                state: State::Failed,
                ..Brought::default()
            },
            Some(Error::from(error).context("the work could not be brought here")),
        )
    });
    context.project.secrets.redact_all(&mut brought);
    (brought, error)
}

fn offer(context: &Context<'_>, checkout: &Checkout, lineage: &Lineage) -> anyhow::Result<Brought> {
    let Latest::Found(found) = latest(context, checkout, &lineage.earlier_runs)? else {
        return Ok(Brought::default());
    };
    let note = context.store.first_latest(&lineage.earlier_runs)?;
    Ok(Brought {
        state: State::Offered,
        ..describe(context, checkout, found, note)
    })
}

fn unavailable(context: &Context<'_>, note: &Revision) -> Brought {
    context.project.warnings.add(format!(
        "the edits that {} made for this task are not in this repository",
        note.author
    ));
    let work = note.work.clone().unwrap_or_default();
    Brought {
        state: State::Unavailable,
        commit: Some(work.commit),
        agent: Some(note.author.clone()),
        files: work.files,
        ..Brought::default()
    }
}

fn describe(
    context: &Context<'_>,
    checkout: &Checkout,
    found: Found,
    note: Option<Revision>,
) -> Brought {
    let Found {
        capture,
        place,
        agent,
        left_out,
    } = found;
    let is_the_notes = |note: &Revision| {
        let same_files = |work: &work::Work| {
            Capture::read(checkout, &work.commit)
                .is_ok_and(|noted| noted.has_same_files_as(&capture))
        };
        note.git_sha == capture.commit || note.work.as_ref().is_some_and(same_files)
    };
    // An earlier attempt's work may stand beside a later attempt's note.
    let is_later_than_note = note.is_some_and(|note| {
        !is_the_notes(&note)
            && (place != Place::Capture || capture.made_at >= note.saved_at.timestamp())
    });
    let git = context.project.git();
    let tip = if place == Place::Branch {
        Some(&capture.commit)
    } else {
        capture.parent.as_ref()
    };
    let mut commits = tip
        .and_then(|tip| git.commits_between(&git.head().sha, tip))
        .unwrap_or_default();
    commits.truncate(MOST_COMMITS);
    Brought {
        commit: Some(capture.commit),
        found_in: Some(place),
        agent: Some(agent),
        is_later_than_note,
        skipped: left_out,
        commits,
        ..Brought::default()
    }
}

fn report(mut brought: Brought, restoration: Restoration) -> (Brought, Option<Error>) {
    match restoration {
        Restoration::Brought { files, skipped } => {
            let reason = "it is a submodule, or a deletion outside this sparse checkout";
            brought
                .skipped
                .extend(skipped.into_iter().map(|path| LeftOut {
                    path,
                    reason: reason.to_owned(),
                }));
            (
                Brought {
                    state: State::Restored,
                    files,
                    ..brought
                },
                None,
            )
        }
        Restoration::AlreadyHere { different } => (
            Brought {
                state: State::AlreadyHere,
                files: different,
                commits: Vec::new(),
                ..brought
            },
            None,
        ),
        Restoration::Conflict {
            with_edits,
            with_commits,
        } => {
            let (commit, files) = (
                brought.commit.clone().unwrap_or_default(),
                [&with_edits[..], &with_commits].concat(),
            );
            let mut error = Error::refused(format!(
                "no file was changed, since the work {} conflicts with this checkout in {}",
                git::short(&commit),
                some_of(&files, 20)
            ));
            if !with_edits.is_empty() {
                error = error.advise(Advice::SetEditsAside(with_edits));
            }
            if !with_commits.is_empty() {
                error = error.advise(Advice::MergeByHand(commit));
            }
            (
                Brought {
                    state: State::Conflict,
                    files,
                    ..brought
                },
                Some(error),
            )
        }
    }
}
