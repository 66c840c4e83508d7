//! Keeps the projects of one repository apart on a remote, where all their records are the files of one ref.
//!
//! The project at the top level has `notes/` and `tasks/`. A nested one has the same two under `projects/PATH/`.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;

use crate::store::workspace::{NESTED_PROJECTS, Workspace};

/// The remote's records as one project sees them. Each map gives the id of a record's content by its path in a store.
#[derive(Default)]
pub struct RemoteRecords {
    pub own: BTreeMap<String, String>,
    /// Earlier releases put the records of a nested project at the top level. It takes those in once, at the first sync
    /// that gives it a place of its own.
    pub from_earlier_release: BTreeMap<String, String>,
    /// The folders, from the top of the repository, of the other projects that have records there.
    pub other_projects: BTreeSet<String>,
}

/// What the paths of a project's records start with on the remote.
pub fn prefix(workspace: &Workspace) -> String {
    workspace
        .nested_path()
        .map(|path| path + "/")
        .unwrap_or_default()
}

impl RemoteRecords {
    /// Sorts the remote's `files` for the project that has this `prefix` and the records that are `here`.
    pub fn sort(files: BTreeMap<String, String>, prefix: &str, here: &BTreeSet<String>) -> Self {
        // A later sdd may have other kinds of file.
        let is_record = |path: &&str| path.starts_with("notes/") || path.starts_with("tasks/");
        let mut sorted = Self::default();
        let mut at_the_top = BTreeMap::new();
        for (path, id) in files {
            if let Some(own) = path.strip_prefix(prefix).filter(is_record) {
                sorted.own.insert(own.to_owned(), id);
            } else if is_record(&path.as_str()) {
                at_the_top.insert(path, id);
            } else if let [NESTED_PROJECTS, folder, _, ..] = path.split('/').collect::<Vec<_>>()[..]
                && !prefix.ends_with(&format!("/{folder}/"))
            {
                sorted
                    .other_projects
                    .insert(percent_decode_str(folder).decode_utf8_lossy().into_owned());
            }
        }
        if sorted.own.is_empty() && at_the_top.keys().any(|path| here.contains(path)) {
            sorted.from_earlier_release = at_the_top;
        } else if !at_the_top.is_empty() {
            sorted.other_projects.insert(".".to_owned());
        }
        sorted
    }
}
