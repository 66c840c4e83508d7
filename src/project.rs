//! What every operation starts from: the project, its credentials and its source of tasks.

use std::path::PathBuf;
use std::time::Duration;

use crate::advice::Advice;
use crate::capture::Checkout;
use crate::error::{Error, ErrorKind, Result, Warnings};
use crate::git::Git;
use crate::note::store::NoteStore;
use crate::secrets::Secrets;
use crate::task::{DEFAULT_TENANT, Detail, Task};
use crate::tracker::Tracker;
use crate::tracker::bernstein::http::{Activity, Connection, Endpoint, Server};
use crate::tracker::local::LocalList;
use crate::tracker::source::{Source, TaskFile};
use crate::workspace::Workspace;

/// For one run of the `git` program.
const GIT_PATIENCE: Duration = Duration::from_secs(30);

/// The caller's choices, with nothing read from disk yet.
#[derive(Clone, Default)]
pub struct Settings {
    /// The current folder, if `None`.
    pub dir: Option<PathBuf>,
    pub from: Option<PathBuf>,
    pub offline: bool,
    pub local: bool,
    pub connection: Connection,
}

#[derive(PartialEq)]
enum Choice {
    File,
    Server,
    LocalList,
    DefaultPort,
}

#[derive(Clone)]
pub struct Project {
    pub workspace: Workspace,
    pub secrets: Secrets,
    pub warnings: Warnings,
    pub activity: Activity,
    settings: Settings,
}

impl Project {
    pub fn open(mut settings: Settings) -> Result<Self> {
        let workspace = Workspace::find(settings.dir.as_deref().unwrap_or(".".as_ref()))?;
        // A token that the file overrides is still a secret.
        let overridden = settings.connection.token.clone();
        settings.connection.load_token_file(&workspace)?;
        let secrets = Secrets::new(
            settings
                .connection
                .credentials(&workspace)
                .into_iter()
                .chain(overridden),
        );
        Ok(Self {
            workspace,
            secrets,
            warnings: Warnings::default(),
            activity: Activity::default(),
            settings,
        })
    }

    /// This project as it is now: a restarted server has another token. Warnings go to the same list.
    pub fn refreshed(&self) -> Self {
        let mut settings = self.settings.clone();
        // A pipe can be read only once. A file that is being rewritten leaves the token as it was.
        if settings
            .connection
            .token_file
            .as_ref()
            .is_some_and(|path| self.workspace.resolve(path).is_file())
        {
            let _ = settings.connection.load_token_file(&self.workspace);
        }
        Self {
            secrets: self
                .secrets
                .and(settings.connection.credentials(&self.workspace)),
            settings,
            ..self.clone()
        }
    }

    /// This project with its own journal as the source of tasks.
    pub fn offline(&self) -> Self {
        Self {
            settings: Settings {
                offline: true,
                ..self.settings.clone()
            },
            ..self.clone()
        }
    }

    /// This project, for adding a task: where it has no source of tasks yet, that starts the local list.
    pub fn for_adding(&self) -> Self {
        Self {
            settings: Settings {
                local: self.settings.local || self.has_no_source(),
                ..self.settings.clone()
            },
            ..self.clone()
        }
    }

    /// The source that the caller chose, or else the project's own. A server's time limit starts now.
    pub fn source(&self) -> Result<Source> {
        let Settings {
            from, connection, ..
        } = &self.settings;
        Ok(match self.choice() {
            Choice::File => Source::File(TaskFile {
                named: from.clone(),
                tenant: connection.tenant.clone(),
            }),
            Choice::LocalList => Source::Local(self.local_list()),
            Choice::Server | Choice::DefaultPort => {
                let endpoint = Endpoint::find(connection, &self.workspace)?;
                Source::Server(Server::new(
                    endpoint,
                    connection.timeout,
                    self.activity.clone(),
                )?)
            }
        })
    }

    /// A server that is down is still the source, so that no two lists of tasks are ever mixed up.
    fn choice(&self) -> Choice {
        let Settings {
            local, connection, ..
        } = &self.settings;
        if self.source_is_file() {
            Choice::File
        } else if !*local && Endpoint::is_known(connection, &self.workspace) {
            Choice::Server
        } else if *local || self.local_list().exists() {
            Choice::LocalList
        } else {
            Choice::DefaultPort
        }
    }

    pub fn source_is_file(&self) -> bool {
        self.settings.from.is_some() || self.settings.offline
    }

    /// Nothing tells of a server, and there is no local list.
    pub fn has_no_source(&self) -> bool {
        self.choice() == Choice::DefaultPort
    }

    pub fn notes(&self) -> NoteStore {
        NoteStore::new(
            self.workspace.notes(),
            self.secrets.clone(),
            self.warnings.clone(),
        )
    }

    pub fn local_list(&self) -> LocalList {
        LocalList::new(self.workspace.local_list())
    }

    /// The project's own journal, whatever the caller chose.
    pub fn journal(&self) -> Source {
        Source::File(TaskFile {
            named: None,
            tenant: self.settings.connection.tenant.clone(),
        })
    }

    /// The tasks of every run that Bernstein has had here, oldest first, as far as it has kept them.
    pub fn tasks_of_all_runs(&self) -> Vec<Task> {
        let tenant = self.settings.connection.tenant.clone();
        let path = self
            .workspace
            .backlog(tenant.as_deref().unwrap_or(DEFAULT_TENANT));
        let listing = Source::File(TaskFile {
            named: Some(path),
            tenant,
        })
        .list(Detail::Full, &self.workspace, &Warnings::default());
        let mut tasks = listing.map(|listing| listing.tasks).unwrap_or_default();
        tasks
            .iter_mut()
            .for_each(|task| drop(self.secrets.redact_all(task)));
        tasks
    }

    pub fn tracker(&self, source: Source) -> Result<Tracker> {
        Tracker::open(source, &self.workspace, &self.secrets, &self.warnings)
    }

    pub fn source_is_server(&self) -> bool {
        matches!(self.choice(), Choice::Server | Choice::DefaultPort)
    }

    /// Whether the server could be the one that writes this project's journal.
    pub fn may_own_server(&self) -> bool {
        Endpoint::find(&self.settings.connection, &self.workspace)
            .is_ok_and(|endpoint| endpoint.may_belong_to(&self.workspace))
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn git(&self) -> Git {
        Git::open(self.workspace.git_top.as_deref(), &self.warnings)
    }

    /// `None` outside git.
    pub fn checkout(&self) -> Option<Checkout> {
        Some(Checkout::new(
            self.workspace.git_top.as_ref()?,
            GIT_PATIENCE,
        ))
    }

    /// Points a server error to the journal or a local list. Reading the journal is never done unasked: it may be stale.
    pub fn suggest_offline(&self, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Server if self.workspace.journal().exists() => {
                error.advise(Advice::ReadJournal)
            }
            ErrorKind::Server if self.has_no_source() => error.advise(Advice::StartLocalList),
            _ => error,
        }
    }
}
