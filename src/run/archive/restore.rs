//! Takes an archive into a checkout, and plans the rest of its run.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{ArchivedWork, CONTENTS, Contents};
use crate::git::{Checkout, CommitId, GitStatus, Ref, is_commit_id, short};
use crate::notes::capturing;
use crate::project::Project;
use crate::run::earlier;
use crate::run::plan::{self, Plan};
use crate::run::snapshot::PartialState;
use crate::run::snapshot::store::{self, StoredSnapshot};
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::{folder, record};
use crate::sync::bundle::Bundle;
use crate::sync::records::{self, RecordKind};
use crate::sync::shallow;
use crate::work::kept::RefName;
use crate::work::{Capture, Refusal, merge_run};

#[derive(Serialize)]
pub struct Restored {
    #[serde(serialize_with = "folder::serialize_path")]
    pub archive: PathBuf,
    /// The tip of the run's branch, which HEAD has now.
    pub commit: String,
    /// It is false if HEAD had that commit already.
    pub merged: bool,
    /// The files that the merge changed.
    pub files: Vec<String>,
    pub notes: usize,
    pub work: Vec<ArchivedWork>,
}

/// An archive whose objects are in the repository, and whose files have been checked.
pub struct Archive {
    path: PathBuf,
    /// The tip of the run's branch.
    pub tip: CommitId,
    branch: Option<String>,
    pub work: Vec<ArchivedWork>,
    /// Each has its path and its text.
    notes: Vec<(String, String)>,
}

/// The plan has no jobs if the run left none. Each step can be repeated, so a second call finishes one that was cut off.
pub fn restore(project: &Project, reference: &str) -> Result<(Restored, Plan)> {
    let snapshot = store::find(project, reference)?;
    let checkout = capturing::checkout(project)?;
    let archive = Archive::open(project, &checkout, &snapshot)?;
    let mut state = snapshot.state;
    earlier::settle(&checkout, &mut state, Some(&archive.tip), &archive.work)?;
    earlier::give_up_pending_code(&mut state);
    // Nothing is changed before the plan has succeeded.
    let plan = plan::of_state(project, &state, Some(&snapshot.path))?;
    let restored = archive.take_in(project, &checkout)?;
    plan::warn_of_code(project, &state);
    plan.remember_open_jobs(project, &state)?;
    Ok((restored, plan))
}

impl Archive {
    /// Takes the objects of the archive beside `snapshot`, and leaves the checkout's files and branches alone.
    pub fn open(project: &Project, checkout: &Checkout, snapshot: &StoredSnapshot) -> Result<Self> {
        let path = find_archive(snapshot)?;
        read(project, checkout, &path, &snapshot.state).map_err(|error| {
            error.context(format!(
                "nothing was changed, since {} cannot be restored",
                project.workspace.shorten(&path).display()
            ))
        })
    }

    /// Merges its tip, and keeps its work and its notes.
    pub fn take_in(self, project: &Project, checkout: &Checkout) -> Result<Restored> {
        let head_before = checkout.commit_of("HEAD")?;
        let files = merge(project, checkout, &self.tip, self.branch.as_deref())?;
        let mut kept = Vec::new();
        for work in &self.work {
            kept.push(Ref {
                name: work.reference.clone(),
                commit: CommitId::parse(&work.commit)?,
            });
        }
        checkout.set_refs(&kept)?;
        for (path, text) in &self.notes {
            project.store.receive(path, text)?;
        }
        Ok(Restored {
            archive: self.path,
            merged: checkout.commit_of("HEAD")? != head_before,
            commit: self.tip.to_string(),
            files,
            notes: self.notes.len(),
            work: self.work,
        })
    }
}

fn find_archive(snapshot: &StoredSnapshot) -> Result<PathBuf> {
    let path = store::archive_beside(&snapshot.path);
    if path.is_file() {
        return Ok(path);
    }
    let mut error = Error::other(format!("there is nothing to restore, since {} is missing", path.display()))
        .hint("`sdd checkpoint --with-work --output FOLDER/` writes it; without --restore you get the plan alone");
    if let Some(other) = store::last_with_archive(&snapshot.path)? {
        error = error.hint(format!(
            "{} has one, but may lack jobs that finished later",
            other.display()
        ));
    }
    Err(error)
}

fn read(
    project: &Project,
    checkout: &Checkout,
    path: &Path,
    state: &PartialState,
) -> Result<Archive> {
    let bundle = Bundle::at(path, checkout)?;
    let needed = bundle.prerequisites()?;
    shallow::deepen_to(checkout, None, &needed)?;
    for commit in &needed {
        if !checkout.has_commit(commit)? {
            let why = format!(
                "it goes on from commit {}, which this repository lacks",
                short(commit)
            );
            return Err(
                Error::other(why).hint("fetch the branch that the run started from, and try again")
            );
        }
    }
    let damaged = |why: String| Error::other(format!("it is damaged: {why}"));
    let mut notes = bundle
        .take_in()
        .map_err(|error| damaged(format!("{error:#}")))?;
    let listing = notes.iter().position(|(path, _)| path == CONTENTS);
    let (_, listing) =
        notes.remove(listing.ok_or_else(|| damaged(format!("it has no {CONTENTS}")))?);
    let contents: Contents = record::parse(&listing)?;
    if contents.snapshot != state.timestamp {
        return Err(Error::other("it belongs to another snapshot"));
    }
    if !is_commit_id(&contents.commit) {
        return Err(damaged("it names no commit".to_owned()));
    }
    for work in &contents.work {
        if !RefName(&work.reference).is_valid() {
            return Err(damaged(format!(
                "{} is not the ref of a capture",
                work.reference
            )));
        }
        Capture::read(checkout, &work.commit)?;
    }
    for (path, text) in &notes {
        let kind =
            records::check(project, path, text).map_err(|why| damaged(format!("{path}: {why}")))?;
        if kind != RecordKind::Note {
            return Err(damaged(format!("{path} is no note")));
        }
    }
    let tip = CommitId::parse(&contents.commit)?;
    let head = checkout.commit_of("HEAD")?;
    if checkout.merge_base(&tip, head.as_slice())?.is_none() {
        return Err(Error::other("its commits share no history with HEAD"));
    }
    Ok(Archive {
        path: path.to_owned(),
        tip,
        branch: contents.branch,
        work: contents.work,
        notes,
    })
}

/// Merges the `tip` of a run's `branch`, and returns the files that it changed.
pub fn merge(
    project: &Project,
    checkout: &Checkout,
    tip: &CommitId,
    branch: Option<&str>,
) -> Result<Vec<String>> {
    let mut message = "Merge the finished jobs of an earlier run".to_owned();
    if let Some(branch) = branch {
        message += &format!("\n\nThey were on the branch {branch}.");
    }
    let mut recorder = project.recorder(checkout, "sdd")?;
    recorder.turn = crate::notes::caller::calling_turn(project);
    let error = match merge_run::merge(&mut recorder, tip, &message) {
        Ok(written) => return Ok(project.secrets.redacted_record(written.files)),
        Err(error) => error,
    };
    let way_out = match error.downcast_ref() {
        Some(Refusal::Commits(_)) => {
            let words = "run {}, settle the conflicts and commit, and then try again";
            Some(Advice::run(words, format!("git merge --no-edit {tip}")))
        }
        Some(Refusal::Edits(_)) => {
            crate::work::stash_advice(&GitStatus::of_watched_files(checkout)?)
        }
        _ => None,
    };
    let error = capturing::write_error(error, "the run's code was not merged");
    Err(error.advise(way_out))
}
