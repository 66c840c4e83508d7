//! Puts sdd into a client's project files, or takes it out again.

pub mod check;
mod clients;
mod formats;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;

use crate::atomic;
use crate::error::{Error, Result};
use crate::project::Project;
pub use clients::Client;
use formats::Content;

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Add,
    Remove,
}

#[derive(Serialize)]
pub struct SetupOutcome {
    pub client: Client,
    pub dry_run: bool,
    pub files: Vec<FileChange>,
    /// What only a person may do; null after a removal.
    pub step_left: Option<&'static str>,
}

#[derive(Serialize)]
pub struct FileChange {
    /// From the top of the project.
    pub path: &'static str,
    pub change: FileOutcome,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOutcome {
    Created,
    Changed,
    Deleted,
    Unchanged,
}

/// A file before and after. `None` stands for no file.
struct Edit {
    place: PathBuf,
    before: Option<String>,
    after: Option<String>,
    /// It has an entry of ours in a form of the user's own.
    has_users_own: bool,
}

/// Every file is read and edited before any is written, so one that cannot be parsed leaves all as they are.
pub fn run(project: &Project, client: Client, goal: Goal, dry_run: bool) -> Result<SetupOutcome> {
    let top = top(project, client)?;
    let configuration = client.configuration();
    let mut edits = Vec::new();
    for (path, content) in &configuration.files {
        let edit = Edit::of(top, path, content, goal).map_err(|why| {
            Error::invalid(format!("cannot edit {path}: {why:#}")).hint("no file was changed")
        })?;
        if edit.has_users_own {
            project.warnings.add(format!(
                "{path} has an sdd entry of your own, which stays as it is"
            ));
        }
        edits.push((*path, edit));
    }
    if !dry_run {
        edits.iter().try_for_each(|(_, edit)| edit.apply(top))?;
    }
    let files = edits
        .iter()
        .map(|(path, edit)| FileChange {
            path,
            change: edit.change(),
        })
        .collect();
    Ok(SetupOutcome {
        client,
        dry_run,
        files,
        step_left: (goal == Goal::Add).then_some(configuration.step_left),
    })
}

fn top(project: &Project, client: Client) -> Result<&Path> {
    let workspace = &project.workspace;
    // In a home folder these same paths are the user's settings for every project.
    if !workspace.is_a_project() && !workspace.root.join("bernstein.yaml").exists() {
        return Err(
            Error::invalid(format!("{} is not in a project", workspace.cwd.display()))
                .hint("run this in a git checkout"),
        );
    }
    Ok(if client == Client::Bernstein {
        &workspace.root
    } else {
        workspace.checkout()
    })
}

impl Edit {
    fn of(top: &Path, path: &str, content: &Content, goal: Goal) -> anyhow::Result<Self> {
        let place = top.join(path);
        let nearest = place
            .ancestors()
            .find(|part| part.symlink_metadata().is_ok())
            .unwrap_or(top);
        ensure!(
            dunce::canonicalize(nearest).is_ok_and(|real| real.starts_with(top)),
            "it is a link that leads out of the project"
        );
        let before = match fs::read(&place) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => Some(
                String::from_utf8(bytes?)
                    .ok()
                    .filter(|text| !text.contains('\0'))
                    .context("it is not UTF-8")?,
            ),
        };
        let mark = if before
            .as_ref()
            .is_some_and(|text| text.starts_with(BYTE_ORDER_MARK))
        {
            BYTE_ORDER_MARK
        } else {
            ""
        };
        let text = before.as_ref().map(|text| &text[mark.len()..]);
        let after = match goal {
            Goal::Add => Some(content.add(text)?),
            Goal::Remove => text.map(|text| content.remove(text)).transpose()?.flatten(),
        };
        let has_users_own = text.map_or(Ok(false), |text| content.was_changed_in(text))?;
        Ok(Self {
            place,
            after: after.map(|text| format!("{mark}{text}")),
            before,
            has_users_own,
        })
    }

    fn change(&self) -> FileOutcome {
        match (&self.before, &self.after) {
            (before, after) if before == after => FileOutcome::Unchanged,
            (None, _) => FileOutcome::Created,
            (_, None) => FileOutcome::Deleted,
            _ => FileOutcome::Changed,
        }
    }

    fn apply(&self, top: &Path) -> anyhow::Result<()> {
        match (self.change(), &self.after) {
            (FileOutcome::Unchanged, _) => {}
            (_, Some(text)) => atomic::replace_text(&self.place, text)?,
            (_, None) => {
                fs::remove_file(&self.place)
                    .with_context(|| format!("cannot remove {}", self.place.display()))?;
                // This fails for a folder that has anything else.
                let _ = self
                    .place
                    .parent()
                    .filter(|folder| *folder != top)
                    .map(fs::remove_dir);
            }
        }
        Ok(())
    }
}
