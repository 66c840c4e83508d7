//! Follows a nested project whose folder was renamed, since the git folder knows a project by its path.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::Store;
use super::place::Place;
use crate::support::words::quoted;
use crate::support::{atomic, folder};

/// For a nested project that has nothing in the git folder yet. If one of its records is among those of a project
/// whose folder is gone, it is that project, and gets a copy of all that project's files.
pub fn follow(store: &Store, git: &Place, top: &Path) -> anyhow::Result<()> {
    let Some(projects) = git.records.parent() else {
        return Ok(());
    };
    for name in folder::names(projects)? {
        let earlier = projects.join(&name);
        let old_folder = percent_decode_str(&name).decode_utf8_lossy();
        if top.join(&*old_folder).join(".sdd").exists() {
            continue;
        }
        let files = folder::files_under(&earlier);
        let is_shared = |file: &PathBuf| store.working_tree.records.join(file).is_file();
        if files.iter().any(is_shared) {
            for file in files {
                atomic::copy_text(
                    &git.records.join(&file),
                    &fs::read_to_string(earlier.join(&file))?,
                )?;
            }
            return Ok(());
        }
        if !top.join(&*old_folder).exists() {
            store.warnings.add(format!(
                "the project in {old_folder} has records, and its folder is gone; if this is that project, run `cp -R {} {}`",
                quoted(&earlier.join(".").to_string_lossy()),
                quoted(&git.records.to_string_lossy())
            ));
        }
    }
    Ok(())
}
