//! Finds the project that a folder belongs to, and names the files under its `.sdd/`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::support::error::{Error, Result};
use crate::support::git_folder;

/// The records have a copy in this folder of the repository's common git folder.
pub const GIT_STORE: &str = "sdd";
/// In the git folder and on a remote, the records of a project below the top level are under this folder.
pub const NESTED_PROJECTS: &str = "projects";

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
            git_top: git_folder::top_of(&cwd).map(Path::to_owned),
            root: project_root(&cwd),
            cwd,
        })
    }

    pub fn is_a_project(&self) -> bool {
        self.git_top.is_some() || (self.sdd().is_dir() && !is_home(&self.root))
    }

    /// Where this project's records are among those of its repository. The project at the top level has no such folder.
    pub fn nested_path(&self) -> Option<String> {
        nested_path(git_folder::top_of(&self.root)?, &self.root)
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
        let (_, worktree) = agent_worktree(&self.cwd)?;
        Some(worktree.file_name()?.to_string_lossy().into_owned())
    }

    /// The top of the files that are being worked on here.
    pub fn checkout(&self) -> &Path {
        self.git_top.as_deref().unwrap_or(&self.root)
    }

    /// The top of the checkout that `dir` is in, if that is another one of this repository.
    pub fn other_checkout_at(&self, dir: &Path) -> Option<PathBuf> {
        let dir = dunce::canonicalize(dir).ok()?;
        let own = self.git_top.as_deref()?;
        let other = git_folder::top_of(&dir).filter(|top| *top != own)?;
        (git_folder::common(other)? == git_folder::common(own)?).then(|| other.to_owned())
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
        if crate::support::input::is_stdin(path) {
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

/// Other programs are called sdd too, and keep a `.sdd/` there.
pub fn is_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    home.is_some_and(|home| home == folder)
}

fn project_root(dir: &Path) -> PathBuf {
    let nearest = nearest_root(dir);
    let has_own_server = nearest.join(JOURNAL).exists() || nearest.join(PORT_FILE).exists();
    if let Some((project, worktree)) = agent_worktree(dir)
        && !(has_own_server && nearest.starts_with(worktree))
    {
        return project_root(project);
    }
    let Some((twin, nearest_twin)) = in_main_checkout(dir).zip(in_main_checkout(nearest)) else {
        return nearest.to_owned();
    };
    // A nested project may exist only on the branch of this worktree.
    let main_root = nearest_root(&twin);
    let is_in_main = main_root.starts_with(nearest_twin) && main_root.is_dir();
    if is_in_main && !has_own_server {
        main_root.to_owned()
    } else {
        nearest.to_owned()
    }
}

/// A nested project stays one after `git clean` has removed its `.sdd/`, since its records are in the git folder too.
fn nearest_root(dir: &Path) -> &Path {
    let top = git_folder::top_of(dir);
    let common = top.and_then(git_folder::common);
    let has_records = |folder: &Path| {
        let nested = top.and_then(|top| nested_path(top, folder));
        common
            .as_ref()
            .zip(nested)
            .is_some_and(|(common, nested)| common.join(GIT_STORE).join(nested).is_dir())
    };
    let mut candidates = dir
        .ancestors()
        .take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
    candidates
        .find(|folder| (folder.join(".sdd").is_dir() && !is_home(folder)) || has_records(folder))
        .or(top)
        .unwrap_or(dir)
}

/// The folder that stands for the project at `root` among those of a repository, or `None` for the one at the `top`.
fn nested_path(top: &Path, root: &Path) -> Option<String> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    let names: Vec<_> = root
        .strip_prefix(top)
        .ok()?
        .iter()
        .map(OsStr::to_string_lossy)
        .collect();
    let path = utf8_percent_encode(&names.join("/"), ESCAPED).to_string();
    (!path.is_empty()).then(|| format!("{NESTED_PROJECTS}/{path}"))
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
    let top = git_folder::top_of(dir).filter(|top| git_folder::is_linked_worktree(top))?;
    let common = git_folder::common(top)?;
    // A bare repository has no main checkout.
    let main = common.parent().filter(|_| common.ends_with(".git"))?;
    Some(main.join(dir.strip_prefix(top).ok()?))
}
