//! The folder that a night leaves.
//!
//! Its latest snapshot always has its archive, so a night that is killed at any moment leaves something to go on from.
//! Only files that this night has put there are ever removed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{Request, branch};
use crate::git::{Checkout, CommitId};
use crate::notes::capturing;
use crate::project::Project;
use crate::run::archive;
use crate::run::report::Report;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::store::{self, StoredSnapshot};
use crate::support::atomic;
use crate::support::error::{Error, Result};
use crate::support::folder::remove_if_there;
use crate::support::input::{self, MAX_DOCUMENT};

const PAGES: [&str; 3] = ["summary.md", "report.html", "junit.xml"];

pub struct Folder<'a> {
    path: PathBuf,
    request: &'a Request,
    /// HEAD when the night began.
    start: Option<CommitId>,
    /// The last snapshot that this night has put here with all that is needed to go on.
    complete: Option<PathBuf>,
    /// A later one, of a night that has not started or whose work could not be archived.
    incomplete: Option<PathBuf>,
}

pub struct Kept {
    pub snapshot: StoredSnapshot,
    pub archive: Option<PathBuf>,
    /// Why there is no archive.
    pub failure: Option<Error>,
}

impl<'a> Folder<'a> {
    pub fn open(project: &Project, request: &'a Request) -> Result<Self> {
        let path = project.workspace.resolve(&request.output);
        let path = fs::create_dir_all(&path)
            .and_then(|()| dunce::canonicalize(&path))
            .with_context(|| format!("cannot make the folder {}", path.display()))?;
        let mut start = None;
        if let Some(checkout) = project.checkout() {
            hide_from_git(&checkout, &path)?;
            start = checkout.commit_of("HEAD")?;
        }
        Ok(Self {
            request,
            start,
            complete: None,
            incomplete: None,
            path,
        })
    }

    /// Until this night has started, the next must find what the one `before` has left.
    pub fn hand_on(&mut self, before: &StoredSnapshot) -> Result<()> {
        let copy = self.path.join(before.path.file_name().unwrap_or_default());
        if copy.exists() {
            return Ok(());
        }
        let archive = store::archive_beside(&before.path);
        if archive.exists() {
            fs::copy(&archive, store::archive_beside(&copy))
                .with_context(|| format!("cannot copy {}", archive.display()))?;
        }
        atomic::replace(&copy, &before.state)?;
        self.complete = Some(copy);
        Ok(())
    }

    pub fn keep(&mut self, project: &Project, state: PartialState) -> Result<Kept> {
        let mut state = state.into_stored();
        let mut night = state.night.take().unwrap_or_default();
        let path = store::next_path(&self.path, &state)?;
        let mut packed = None;
        if night.has_started {
            let checkout = capturing::checkout(project)?;
            night.changes = branch::changes(&checkout, &state, self.start.as_ref())?;
            let pack = |allowed: &Vec<_>| archive::pack(project, &state, &path, allowed);
            packed = self.request.with_work.as_ref().map(pack);
        }
        let failure = packed.clone().and_then(Result::err);
        night.archive_error = failure.as_ref().map(Error::to_string);
        let is_complete = night.has_started && failure.is_none();
        state.night = Some(night);
        project.secrets.redact_all(&mut state);
        atomic::replace(&path, &state)?;

        let mut replaced = Vec::from_iter(self.incomplete.take());
        if is_complete {
            replaced.extend(self.complete.replace(path.clone()));
        } else {
            self.incomplete = Some(path.clone());
        }
        for earlier in replaced {
            remove_if_there(&earlier)?;
            remove_if_there(&store::archive_beside(&earlier))?;
        }
        let report = Report::of(project, StoredSnapshot { path, state })?;
        for (name, text) in PAGES.iter().zip((self.request.writers.pages)(&report)?) {
            atomic::replace_content(&self.path.join(name), &text)?;
        }
        Ok(Kept {
            snapshot: report.snapshot,
            archive: packed.and_then(Result::ok),
            failure,
        })
    }
}

/// Bernstein moves away each untracked file that appears while a manager agent lives, unless git ignores it.
fn hide_from_git(checkout: &Checkout, folder: &Path) -> anyhow::Result<()> {
    let Ok(inside) = folder.strip_prefix(checkout.top()) else {
        return Ok(());
    };
    let mut prefix = "/".to_owned();
    for name in inside.iter().map(|name| name.to_string_lossy()) {
        for c in name.chars() {
            if r"\*?[".contains(c) {
                prefix.push('\\');
            }
            prefix.push(c);
        }
        prefix.push('/');
    }
    let path = checkout.common_folder().join("info/exclude");
    let before = match path.exists() {
        true => input::read(&path, MAX_DOCUMENT)?,
        false => String::new(),
    };
    let names = ["[0-9]*-checkpoint.json", "[0-9]*-work.bundle"]
        .iter()
        .chain(&PAGES);
    let mut rules = Vec::from_iter(names.map(|name| format!("{prefix}{name}")));
    rules.retain(|rule| before.lines().all(|line| line != rule));
    if rules.is_empty() {
        return Ok(());
    }
    let rules = rules.join("\n");
    let text = format!("{before}\n# What `sdd run` writes.\n{rules}\n");
    atomic::replace_content(&path, &text)
}
