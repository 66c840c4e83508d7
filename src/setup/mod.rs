//! Puts sdd into a client's files, in the project or the home folder, or takes it out again.

pub mod check;
mod clients;
mod formats;
pub mod ignore;
pub mod program;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;

use crate::git::program::GitProgram;
use crate::project::Project;
use crate::store::workspace::is_home;
use crate::support::atomic;
use crate::support::error::{Error, Result};
pub use clients::Client;
use formats::Content;

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Add,
    Remove,
}

/// Whose files to edit, and how.
pub struct Setup {
    pub client: Client,
    /// With this the user's own files are edited, and not the project's.
    pub home: Option<Home>,
    pub reminds: bool,
}

pub struct Home {
    pub folder: PathBuf,
    /// Where the client has been told to keep its files instead.
    pub client_folder: Option<PathBuf>,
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
    /// From the top of the project. A file of the user's has its whole path.
    pub path: String,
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
    /// The folder that stays, even if it is left empty.
    top: PathBuf,
    place: PathBuf,
    before: Option<String>,
    after: Option<String>,
    /// It has an entry of ours in a form of the user's own.
    has_users_own: bool,
}

/// Every file is read and edited before any is written, so one that cannot be parsed leaves all as they are.
pub fn run(project: &Project, setup: &Setup, goal: Goal, dry_run: bool) -> Result<SetupOutcome> {
    let top = setup.top(project)?;
    let configuration = setup.configuration(setup.reminds);
    let mut edits = Vec::new();
    for (path, content) in &configuration.files {
        let name = setup.name_of(top, path);
        let edit = setup.edit(top, path, content, goal).map_err(|why| {
            Error::invalid(format!("cannot edit {name}: {why:#}")).hint("no file was changed")
        })?;
        if edit.has_users_own {
            project.warnings.add(format!(
                "{name} has an sdd entry of your own, which stays as it is"
            ));
        }
        let after = edit.after.as_deref().unwrap_or_default();
        if goal == Goal::Remove && !edit.has_users_own && content.has_block_in(after) {
            project.warnings.add(format!(
                "{name} still has the entry for sdd, since it has been laid out anew; take it out by hand"
            ));
        }
        edits.push((name, edit));
    }
    if setup.home.is_none() {
        match setup.edit_of_ignored(top, goal) {
            Ok(edit) => edits.extend(edit.map(|edit| (ignore::FILE.to_owned(), edit))),
            Err(why) => project
                .warnings
                .add(format!("cannot edit {}: {why:#}", ignore::FILE)),
        }
    }
    if !dry_run {
        edits.iter().try_for_each(|(_, edit)| edit.apply())?;
    }
    if goal == Goal::Add && setup.home.is_some() && !dry_run {
        ignore::for_user_set_up(project.workspace.checkout())?;
    }
    if goal == Goal::Add && setup.client == Client::Bernstein {
        warn_of_ignored(project, top, edits.iter().map(|(name, _)| name));
    }
    let files = edits
        .into_iter()
        .map(|(path, edit)| FileChange {
            path,
            change: edit.change(),
        })
        .collect();
    Ok(SetupOutcome {
        client: setup.client,
        dry_run,
        files,
        step_left: (goal == Goal::Add).then_some(configuration.step_left),
    })
}

/// Bernstein's agents work in worktrees and its runs in fresh clones, which have only what is committed.
fn warn_of_ignored<'a>(project: &Project, top: &Path, paths: impl Iterator<Item = &'a String>) {
    for path in paths {
        let check = GitProgram::new(top).call(&["check-ignore", "--quiet", "--", path]);
        if matches!(check.text_if_any(), Ok(Some(_))) {
            project.warnings.add(format!(
                "git ignores {path}, so no other clone gets it; add it with `git add -f {path}`"
            ));
        }
    }
}

impl Setup {
    fn configuration(&self, reminds: bool) -> clients::Configuration {
        self.client.configuration(self.home.is_some(), reminds)
    }

    fn top<'a>(&'a self, project: &'a Project) -> Result<&'a Path> {
        let workspace = &project.workspace;
        let is_bernstein = self.client == Client::Bernstein;
        if let Some(home) = &self.home {
            if is_bernstein {
                return Err(Error::invalid("Bernstein is set up for each project")
                    .hint("run this in the project, without --user"));
            }
            return Ok(home.client_folder.as_ref().unwrap_or(&home.folder));
        }
        // In a home folder these same paths are the user's settings for every project.
        let is_a_project =
            workspace.is_a_project() || workspace.root.join("bernstein.yaml").exists();
        if !is_a_project || is_home(workspace.checkout()) {
            return Err(
                Error::invalid(format!("{} is not in a project", workspace.cwd.display()))
                    .hint("run this in a git checkout, or add --user for every repository"),
            );
        }
        Ok(if is_bernstein {
            &workspace.root
        } else {
            workspace.checkout()
        })
    }

    fn place_of(&self, top: &Path, path: &str) -> PathBuf {
        match &self.home {
            Some(home) if home.client_folder.is_some() => {
                top.join(Path::new(path).file_name().unwrap_or_default())
            }
            _ => top.join(path),
        }
    }

    fn name_of(&self, top: &Path, path: &str) -> String {
        match self.home {
            Some(_) => self.place_of(top, path).display().to_string(),
            None => path.to_owned(),
        }
    }

    fn edit_of_ignored(&self, top: &Path, goal: Goal) -> anyhow::Result<Option<Edit>> {
        if !ignore::needs_edit(top, self.client, goal)? {
            return Ok(None);
        }
        self.edit(top, ignore::FILE, &ignore::CONTENT, goal)
            .map(Some)
    }

    /// A link in a project may come from anyone. One in the home folder is the user's own, and is followed.
    fn edit(&self, top: &Path, path: &str, content: &Content, goal: Goal) -> anyhow::Result<Edit> {
        let place = self.place_of(top, path);
        let nearest = place
            .ancestors()
            .find(|part| part.symlink_metadata().is_ok())
            .unwrap_or(top);
        ensure!(
            self.home.is_some()
                || dunce::canonicalize(nearest).is_ok_and(|real| real.starts_with(top)),
            "it is a link that leads out of the project"
        );
        Edit::of(top, place, content, goal)
    }
}

impl Edit {
    fn of(top: &Path, place: PathBuf, content: &Content, goal: Goal) -> anyhow::Result<Self> {
        let before = match fs::read(&place) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => Some(
                String::from_utf8(bytes?)
                    .ok()
                    .filter(|text| !text.contains('\0'))
                    .context("it is not UTF-8")?,
            ),
        };
        let mark = match &before {
            Some(text) if text.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK,
            _ => "",
        };
        let text = before.as_ref().map(|text| &text[mark.len()..]);
        let is_taken = text.map_or(Ok(false), |text| content.has_anothers_server(text))?;
        ensure!(
            goal == Goal::Remove || !is_taken,
            "its MCP server `sdd` is another program's; give that one another name first"
        );
        let after = match goal {
            Goal::Add => Some(content.add(text)?),
            Goal::Remove => text.map(|text| content.remove(text)).transpose()?.flatten(),
        };
        let has_users_own = text.map_or(Ok(false), |text| content.was_changed_in(text))?;
        Ok(Self {
            top: top.to_owned(),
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

    fn apply(&self) -> anyhow::Result<()> {
        match (self.change(), &self.after) {
            (FileOutcome::Unchanged, _) => {}
            (_, Some(text)) => atomic::replace_content(&self.place, text)?,
            (_, None) => {
                fs::remove_file(&self.place)
                    .with_context(|| format!("cannot remove {}", self.place.display()))?;
                if let Some(folder) = self.place.parent().filter(|it| *it != self.top) {
                    // This fails for a folder that has anything else.
                    let _ = fs::remove_dir(folder);
                }
            }
        }
        Ok(())
    }
}
