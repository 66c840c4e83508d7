//! Where tasks come from, and how a record says so.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bernstein::http::Server;
use super::bernstein::run::RunFiles;
use super::bernstein::wire::{self, TenantTask};
use super::file::contents;
use super::local::LocalList;
use crate::error::{Result, Warnings};
use crate::input;
use crate::task::{Detail, Task};
use crate::workspace::Workspace;

pub enum Source {
    Server(Server),
    File(TaskFile),
    Local(LocalList),
}

pub struct TaskFile {
    /// A journal or a saved reply, as the user named it; `-` is standard input. `None` is the project's own journal.
    pub named: Option<PathBuf>,
    pub tenant: Option<String>,
}

/// Where the tasks came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// `server`, `journal`, `reply` (a saved reply of `/tasks`) or `local` (the local list).
    pub kind: String,
    /// A URL without credentials, a path, or `standard input`.
    pub location: String,
    /// Journal lines that were torn and skipped, counted from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub torn_lines: Vec<usize>,
}

impl Source {
    pub fn server(&self) -> Option<&Server> {
        if let Self::Server(server) = self {
            Some(server)
        } else {
            None
        }
    }

    pub fn list(
        &self,
        detail: Detail,
        workspace: &Workspace,
        warnings: &Warnings,
    ) -> Result<Listing> {
        let file = match self {
            Self::File(file) => file,
            Self::Local(list) => {
                let location = input::name(workspace.shorten(&list.folder));
                let origin = Origin {
                    kind: "local".to_owned(),
                    location,
                    torn_lines: Vec::new(),
                };
                return Ok(Listing {
                    tasks: list.tasks()?,
                    origin,
                    tenant: None,
                    written_at: None,
                });
            }
            Self::Server(server) => {
                let location = server.endpoint.name().to_owned();
                let origin = Origin {
                    kind: "server".to_owned(),
                    location,
                    torn_lines: Vec::new(),
                };
                return Ok(Listing::new(server.rows(detail)?, origin, None));
            }
        };
        let (path, choice) = (
            file.path(workspace),
            contents::Filter {
                tenant: file.tenant.as_deref(),
                detail,
            },
        );
        let read = if file.named.is_some() {
            contents::read
        } else {
            contents::read_journal
        };
        let contents = read(&path, choice, warnings)?;
        let origin = Origin {
            kind: if contents.is_journal {
                "journal"
            } else {
                "reply"
            }
            .to_owned(),
            location: input::name(workspace.shorten(file.named.as_ref().unwrap_or(&path))),
            torn_lines: contents.torn_lines,
        };
        Ok(Listing::new(contents.rows, origin, contents.written_at))
    }

    /// Where the files of the tasks' run may be. Beside any file but a journal in its usual place, they could be of another run.
    pub fn run_files(&self, workspace: &Workspace) -> Option<RunFiles> {
        let journal = match self {
            Self::Server(_) => workspace.journal(),
            Self::File(file) => file.path(workspace),
            Self::Local(_) => return None,
        };
        let folder = journal
            .parent()?
            .parent()
            .filter(|_| journal.ends_with("runtime/tasks.jsonl"))?;
        Some(RunFiles(folder.to_owned()))
    }
}

impl TaskFile {
    pub fn path(&self, workspace: &Workspace) -> PathBuf {
        self.named
            .as_ref()
            .map_or(workspace.journal(), |path| workspace.resolve(path))
    }
}

pub struct Listing {
    /// Every task, in creation order.
    pub tasks: Vec<Task>,
    pub origin: Origin,
    pub tenant: Option<String>,
    /// When the tasks last changed, in Unix seconds, if the source tells.
    pub written_at: Option<f64>,
}

impl Listing {
    fn new(rows: Vec<TenantTask>, origin: Origin, written_at: Option<f64>) -> Self {
        Self {
            tenant: rows.first().and_then(|row| row.tenant.clone()),
            tasks: wire::into_tasks(rows),
            origin,
            written_at,
        }
    }
}
