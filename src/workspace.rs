//! Finds the project that a folder belongs to, and names the files under its `.sdd/`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

const JOURNAL: &str = ".sdd/runtime/tasks.jsonl";
const WORKTREES: &str = ".sdd/worktrees";
const PORT_FILE: &str = ".sdd/runtime/server.port";

#[derive(Debug, Clone)]
pub struct Workspace {
    /// Where the command runs.
    pub cwd: PathBuf,
    /// The top level of the git checkout around `cwd`, which may be a linked worktree.
    pub git_top: Option<PathBuf>,
    /// The folder whose `.sdd/` holds the records.
    pub root: PathBuf,
}

impl Workspace {
    pub fn find(dir: &Path) -> Result<Self> {
        let unusable =
            |why: String| Error::invalid(format!("cannot work in {}: {why}", dir.display()));
        let cwd = dunce::canonicalize(dir)
            .map_err(|error| unusable(error.to_string()).caused_by(error))?;
        if !cwd.is_dir() {
            return Err(unusable("it is not a folder".to_owned()));
        }
        Ok(Self {
            git_top: git_top(&cwd).map(Path::to_owned),
            root: project_root(&cwd),
            cwd,
        })
    }

    pub fn is_a_project(&self) -> bool {
        self.git_top.is_some() || self.sdd().is_dir()
    }

    pub fn sdd(&self) -> PathBuf {
        self.root.join(".sdd")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.root.join(WORKTREES)
    }

    pub fn sessions(&self) -> PathBuf {
        self.sdd().join("sessions")
    }

    /// The agent whose worktree the command runs in.
    pub fn agent(&self) -> Option<String> {
        Some(
            agent_worktree(&self.cwd)?
                .1
                .file_name()?
                .to_string_lossy()
                .into_owned(),
        )
    }

    /// The top of the files that are being worked on here.
    pub fn checkout(&self) -> &Path {
        self.git_top.as_deref().unwrap_or(&self.root)
    }

    pub fn journal(&self) -> PathBuf {
        self.root.join(JOURNAL)
    }

    /// Bernstein's copy of the journal, which no new run deletes.
    pub fn backlog(&self, tenant: &str) -> PathBuf {
        self.sdd().join(tenant).join("backlog/tasks.jsonl")
    }

    pub fn port_file(&self) -> PathBuf {
        self.root.join(PORT_FILE)
    }

    pub fn config(&self) -> PathBuf {
        self.sdd().join("config.yaml")
    }

    pub fn runtime(&self, name: &str) -> PathBuf {
        self.sdd().join("runtime").join(name)
    }

    /// A path that the user gave, as seen from where the command runs. `-` stays as it is.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        if crate::input::is_stdin(path) {
            path.to_owned()
        } else {
            self.cwd.join(path)
        }
    }

    /// The shortest way to name `path` that still works where the command runs.
    pub fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.cwd).unwrap_or(path)
    }
}

fn project_root(dir: &Path) -> PathBuf {
    let nearest = nearest_root(dir);
    let has_own_server = nearest.join(JOURNAL).exists() || nearest.join(PORT_FILE).exists();
    match agent_worktree(dir) {
        Some((project, worktree)) if !(has_own_server && nearest.starts_with(worktree)) => {
            project_root(project)
        }
        _ if has_own_server => nearest.to_owned(),
        _ => {
            in_main_checkout(dir).map_or(nearest.to_owned(), |twin| nearest_root(&twin).to_owned())
        }
    }
}

fn nearest_root(dir: &Path) -> &Path {
    let top = git_top(dir);
    let mut candidates = dir
        .ancestors()
        .take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
    candidates
        .find(|folder| folder.join(".sdd").is_dir())
        .or(top)
        .unwrap_or(dir)
}

/// This looks at the file system, so that it also works for repositories that libgit2 cannot open.
fn git_top(dir: &Path) -> Option<&Path> {
    dir.ancestors()
        .find(|folder| folder.join(".git").is_file() || folder.join(".git/HEAD").exists())
}

/// The project and the worktree, when `dir` is inside `PROJECT/.sdd/worktrees/AGENT`.
fn agent_worktree(dir: &Path) -> Option<(&Path, &Path)> {
    dir.ancestors().find_map(|worktree| {
        let parent = worktree
            .parent()
            .filter(|parent| parent.ends_with(WORKTREES))?;
        Some((parent.parent()?.parent()?, worktree))
    })
}

/// The same place in the main checkout, when `dir` is in a linked worktree.
fn in_main_checkout(dir: &Path) -> Option<PathBuf> {
    let top = git_top(dir)?;
    let pointer = fs::read_to_string(top.join(".git")).ok()?;
    let git_dir = top.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = fs::read_to_string(git_dir.join("commondir")).ok()?;
    let common = dunce::canonicalize(git_dir.join(common.trim())).ok()?;
    // A bare repository has no main checkout.
    let main = common
        .parent()
        .filter(|_| common.file_name() == Some(OsStr::new(".git")))?;
    Some(main.join(dir.strip_prefix(top).ok()?))
}
