//! Finds a checkout's git folders from the file system alone, which is quick and works for any repository format.

use std::fs;
use std::path::{Path, PathBuf};

/// The top level of the checkout that `dir` is in.
pub fn top_of(dir: &Path) -> Option<&Path> {
    dir.ancestors()
        .find(|folder| folder.join(".git").is_file() || folder.join(".git/HEAD").exists())
}

/// The git folder that belongs to this checkout alone, and goes with it if it is a linked worktree.
pub fn own(top: &Path) -> PathBuf {
    let dot_git = top.join(".git");
    let pointer = fs::read_to_string(&dot_git).unwrap_or_default();
    pointer
        .strip_prefix("gitdir:")
        .map_or(dot_git, |folder| top.join(folder.trim()))
}

/// The git folder that all worktrees of the repository share. Returns `None` if the checkout has lost it.
pub fn common(top: &Path) -> Option<PathBuf> {
    let own = own(top);
    let pointer = fs::read_to_string(own.join("commondir")).unwrap_or_default();
    let common = dunce::canonicalize(own.join(pointer.trim())).ok()?;
    common.join("HEAD").exists().then_some(common)
}

pub fn is_linked_worktree(top: &Path) -> bool {
    own(top).join("commondir").exists()
}

/// The top level of each linked worktree that the `common` git folder knows of.
pub fn linked_worktrees(common: &Path) -> Vec<PathBuf> {
    let mut tops = Vec::new();
    for entry in fs::read_dir(common.join("worktrees"))
        .into_iter()
        .flatten()
        .flatten()
    {
        if let Ok(pointer) = fs::read_to_string(entry.path().join("gitdir")) {
            let dot_git = entry.path().join(pointer.trim());
            tops.extend(dot_git.parent().map(Path::to_owned));
        }
    }
    tops
}
