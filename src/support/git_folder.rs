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

/// A linked worktree as git remembers it. Its files may be gone.
pub struct LinkedWorktree {
    pub top: PathBuf,
    pub git_folder: PathBuf,
}

impl LinkedWorktree {
    /// A worktree is locked when it is to outlast its absence, as on a drive that is not always mounted.
    pub fn is_removed(&self) -> bool {
        !self.top.join(".git").exists() && !self.git_folder.join("locked").exists()
    }
}

/// The linked worktrees that the `common` git folder knows of.
pub fn linked_worktrees(common: &Path) -> Vec<LinkedWorktree> {
    let read = |git_folder: PathBuf| {
        let pointer = fs::read_to_string(git_folder.join("gitdir")).ok()?;
        let top = git_folder.join(pointer.trim()).parent()?.to_owned();
        Some(LinkedWorktree { top, git_folder })
    };
    let entries = fs::read_dir(common.join("worktrees")).into_iter().flatten();
    entries
        .filter_map(|entry| read(entry.ok()?.path()))
        .collect()
}
