//! Where a project's records and private files are kept.
//!
//! A record never changes and no two writers pick the same name, so copies of a store merge as a set. Each record is
//! written to the project's `.sdd/`, where people read and commit it, and to the repository's git folder, where
//! `git clean`, a stash and a change of branch cannot reach it. Readers take the union of all places.

mod copy;
mod moved;
mod place;
mod private;
pub mod workspace;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

use crate::support::error::{Error, Result, Warnings};
use crate::support::input::{self, MAX_DOCUMENT};
use crate::support::{atomic, folder, git_folder};
use place::Place;
use workspace::{GIT_STORE, NESTED_PROJECTS, Workspace};

pub const NOTES: &str = "notes";
pub const TASKS: &str = "tasks";

/// Paths are relative to a place, with `/` between names.
#[derive(Clone)]
pub struct Store {
    /// The project's `.sdd/`.
    working_tree: Place,
    /// There is no such place outside git.
    git: Option<Place>,
    /// A sandbox may let a linked worktree write to neither of those. It then writes here, inside itself.
    own_spare: Option<Place>,
    /// These are only read: the spare places of other worktrees, and the `.sdd/` that this worktree has checked out.
    others: Vec<Place>,
    /// Where the git folder keeps the repository's nested projects.
    nested_projects: Option<PathBuf>,
    pub warnings: Warnings,
}

impl Store {
    /// Opens a project's store, and copies into the git folder whatever records that still lacks.
    pub fn open(workspace: &Workspace, warnings: Warnings) -> Self {
        let mut store = Self {
            working_tree: Place::in_working_tree(&workspace.root, true),
            git: None,
            own_spare: None,
            others: Vec::new(),
            nested_projects: None,
            warnings,
        };
        let Some(top) = git_folder::top_of(&workspace.root) else {
            return store;
        };
        let Some(common) = git_folder::common(top) else {
            return store;
        };
        let nested = workspace.nested_path().unwrap_or_default();
        let git = Place::in_git_folder(&common, &nested);
        let checkout = workspace.checkout();
        // The name in a linked worktree's own `.sdd/` must not become that of the main checkout.
        store.working_tree.has_own_names = !git_folder::is_linked_worktree(top);
        if checkout != top {
            store.own_spare = Some(Place::spare(checkout, &nested));
            let project = checkout.join(workspace.root.strip_prefix(top).unwrap_or(top));
            store.others.push(Place::in_working_tree(&project, false));
        }
        let worktrees = git_folder::linked_worktrees(&common)
            .into_iter()
            .map(|worktree| worktree.top)
            .filter(|worktree| worktree != checkout);
        store
            .others
            .extend(worktrees.map(|worktree| Place::spare(&worktree, &nested)));
        store.others.retain(|place| place.records.is_dir());
        store.git = Some(git.clone());
        store.nested_projects = Some(common.join(GIT_STORE).join(NESTED_PROJECTS));

        // The git folder may be read-only. The records are then read where they are, and copied by a later command.
        if !nested.is_empty() && !git.records.exists() {
            let _ = moved::follow(&store, &git, top);
        }
        let index = git_folder::own(checkout).join("index");
        for place in store.places_outside_git() {
            let _ = store.catch_up(place, &git, &index);
        }
        store
    }

    /// Whether the repository has nested projects, of which this may be one.
    pub fn has_nested_projects(&self) -> bool {
        self.nested_projects.as_deref().is_some_and(Path::exists)
    }

    /// Every file or folder that `path` may stand for, whether or not it exists.
    pub fn locations(&self, path: &str) -> Vec<PathBuf> {
        self.places()
            .map(|place| place.records.join(path))
            .collect()
    }

    /// The names in `folder`, in no order. A record among them that the git folder lacks is copied there.
    pub fn names(&self, folder: &str) -> Result<Vec<String>> {
        let (names, _) = self.list_and_copy(folder)?;
        Ok(names)
    }

    /// Reads the first copy of a record that `parse` accepts. A damaged copy before it is a warning.
    pub fn read<T>(&self, path: &str, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        let mut failure = None;
        for file in self.locations(path) {
            match read_copy(&file, &parse) {
                Ok(record) => {
                    if let Some(failure) = failure {
                        self.warnings
                            .add(format!("{failure}; its copy {} was read", file.display()));
                    }
                    return Ok(record);
                }
                Err(error) if file.symlink_metadata().is_ok() => failure = failure.or(Some(error)),
                Err(_) => {}
            }
        }
        Err(failure
            .unwrap_or_else(|| Error::other(format!("the record {path} has just been removed"))))
    }

    /// Whether a record is here, and `parse` accepts every copy of it.
    pub fn is_intact<T>(&self, path: &str, parse: impl Fn(&str) -> Result<T>) -> bool {
        let copies = self.copies(path);
        !copies.is_empty() && copies.iter().all(|file| read_copy(file, &parse).is_ok())
    }

    /// When the oldest copy of a record was written.
    pub fn arrived_at(&self, path: &str) -> Option<SystemTime> {
        let written_at = |file: PathBuf| file.metadata().ok()?.modified().ok();
        self.copies(path).into_iter().filter_map(written_at).min()
    }

    /// Saves a record that was made here. Returns its file, which is the one in `.sdd/` if that could be written.
    pub fn add(&self, path: &str, record: &impl Serialize) -> Result<PathBuf> {
        let add_to = |place: &Place| place.add(path, record);
        let in_git = self.git.as_ref().map(add_to);
        let in_working_tree = match &in_git {
            Some(Ok(file)) => self.working_tree.add_copy(path, file),
            _ => add_to(&self.working_tree),
        };
        let (file, failure) = match (in_working_tree, in_git) {
            (Ok(file), None | Some(Ok(_))) => return Ok(file),
            (Err(failure), Some(Ok(file))) => {
                self.warnings.add(format!(
                    "the record is saved in the git folder only: {failure}"
                ));
                return Ok(file);
            }
            (Ok(file), Some(Err(failure))) => (file, failure),
            (Err(failure), _) => match self.own_spare.as_ref().map(add_to) {
                Some(Ok(file)) => (file, failure),
                _ => return Err(failure),
            },
        };
        self.warnings.add(format!(
            "the record is saved, but has no copy in the git folder ({failure}); run any sdd command in this project \
             with the right to write there before you clean or remove this checkout"
        ));
        Ok(file)
    }

    /// Keeps a record that came from elsewhere, in place of any damaged copy. A new one stays out of `.sdd/` if it
    /// can, because git refuses to pull a commit that has the same file as an untracked one.
    pub fn receive(&self, path: &str, text: &str) -> Result<()> {
        for copy in self.copies(path) {
            atomic::replace_content(&copy, text)?;
        }
        self.write_somewhere(|place| Ok(atomic::replace_content(&place.record_file(path)?, text)?))
    }

    /// Lists `folder` as [`Self::names`] does, and also returns whether the git folder has all of its records now.
    fn list_and_copy(&self, folder: &str) -> Result<(Vec<String>, bool)> {
        let Some(git) = &self.git else {
            return Ok((
                folder::names(&self.working_tree.records.join(folder))?,
                false,
            ));
        };
        let mut names = folder::names(&git.records.join(folder))?;
        let mut is_copied = true;
        for place in self.places_outside_git() {
            if folder == TASKS && copy::has_whole_list(place, git) {
                continue;
            }
            let mut more = folder::names(&place.records.join(folder))?;
            if more.is_empty() || more == names {
                continue;
            }
            let known: HashSet<&String> = names.iter().collect();
            more.retain(|name| !known.contains(name));
            is_copied &= copy::records(place, git, folder, &more).is_ok();
            names.extend(more);
        }
        Ok((names, is_copied))
    }

    fn copies(&self, path: &str) -> Vec<PathBuf> {
        self.locations(path)
            .into_iter()
            .filter(|file| file.exists())
            .collect()
    }

    /// Runs `write` on the first place that lets it, starting with the git folder.
    fn write_somewhere<T>(&self, write: impl Fn(&Place) -> Result<T>) -> Result<T> {
        let mut outcome = write(self.git.as_ref().unwrap_or(&self.working_tree));
        let working_tree = self.git.is_some().then_some(&self.working_tree);
        for place in working_tree.into_iter().chain(&self.own_spare) {
            outcome = outcome.or_else(|first| write(place).or(Err(first)));
        }
        outcome
    }

    fn places(&self) -> impl Iterator<Item = &Place> {
        self.places_outside_git().chain(&self.git)
    }

    fn places_outside_git(&self) -> impl Iterator<Item = &Place> {
        std::iter::once(&self.working_tree)
            .chain(&self.own_spare)
            .chain(&self.others)
    }
}

fn read_copy<T>(file: &Path, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
    let text = input::read(file, MAX_DOCUMENT)?;
    parse(&text).map_err(|error| error.context(format!("cannot read {}", file.display())))
}
