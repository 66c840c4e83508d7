//! What every operation starts from: the project, its credentials and its source of tasks.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::git::{Checkout, Head};
use crate::notes::records::NoteStore;
use crate::secrets::Secrets;
use crate::store::Store;
use crate::store::workspace::Workspace;
use crate::support::advice::Advice;
use crate::support::error::{Error, ErrorKind, Result, Warnings};
use crate::support::ids;
use crate::support::input::{self, MIB};
use crate::support::words::count;
use crate::tasks::tracker::bernstein::BernsteinTracker;
use crate::tasks::tracker::bernstein::http::{Activity, Connection, Endpoint, Server};
use crate::tasks::tracker::{FileTracker, LocalList, Memos, Tracker};
use crate::tasks::{DEFAULT_TENANT, Detail, JobIndex, Task};
use crate::work::Recorder;

/// The caller's choices, with nothing read from disk yet.
#[derive(Clone, Default)]
pub struct Settings {
    /// The current folder, if `None`.
    pub dir: Option<PathBuf>,
    pub from: Option<PathBuf>,
    pub offline: bool,
    pub local: bool,
    pub connection: Connection,
    /// The id of the client's session that the caller says it runs in.
    pub client_session: Option<String>,
    /// The agent that the caller has named. In a spawned agent's worktree, `Project::open` names that one by default.
    pub agent: Option<String>,
}

/// Where a project's tasks come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The project's journal, or a file that the caller named.
    File,
    Server,
    LocalList,
    /// Nothing tells of a server and there is no local list, so only Bernstein's default port is left to try.
    DefaultPort,
}

#[derive(Clone)]
pub struct Project {
    pub workspace: Workspace,
    pub store: Store,
    pub secrets: Secrets,
    pub warnings: Warnings,
    pub activity: Activity,
    settings: Settings,
    /// A command asks for its source many times, and a list that was found stays.
    has_found_list: Arc<AtomicBool>,
}

impl Project {
    pub fn open(mut settings: Settings) -> Result<Self> {
        let workspace = Workspace::find(settings.dir.as_deref().unwrap_or(".".as_ref()))?;
        settings.agent = settings.agent.or_else(|| workspace.agent());
        // A token that the file overrides is still a secret.
        let overridden = settings.connection.token.clone();
        settings.connection.load_token_file(&workspace)?;
        let warnings = Warnings::default();
        let store = Store::open(&workspace, warnings.clone());
        let mut credentials = settings.connection.credentials(&workspace);
        credentials.extend(overridden);
        credentials.extend(tokens_of_files(
            &store,
            &workspace,
            settings.connection.token_file.as_deref(),
        ));
        let secrets = Secrets::new(credentials);
        Ok(Self {
            workspace,
            store,
            secrets,
            warnings,
            activity: Activity::default(),
            settings,
            has_found_list: Arc::default(),
        })
    }

    /// This project as it is now, since a restarted server has another token and records may have arrived. Warnings go to the same list.
    pub fn refreshed(&self) -> Self {
        let mut project = self.clone();
        let connection = &mut project.settings.connection;
        // A pipe can be read only once. A file that is being rewritten leaves the token as it was.
        if connection
            .token_file
            .as_ref()
            .is_some_and(|path| self.workspace.resolve(path).is_file())
        {
            let _ = connection.load_token_file(&self.workspace);
        }
        project.store = Store::open(&self.workspace, self.warnings.clone());
        project.has_found_list = Arc::default();
        project.secrets = self.secrets.and(connection.credentials(&self.workspace));
        project
    }

    /// This project for a caller that runs in the client's session `id`.
    pub fn in_session(mut self, id: Option<String>) -> Self {
        self.settings.client_session = id;
        self
    }

    /// This project as it is seen from another checkout of its repository, whose top is `top`.
    pub fn seen_from(&self, top: &Path) -> Result<Self> {
        let within = self.workspace.cwd.strip_prefix(self.workspace.checkout());
        let twin = top.join(within.unwrap_or(Path::new("")));
        let mut project = self.clone();
        project.workspace = Workspace::find(if twin.is_dir() { &twin } else { top })?;
        Ok(project.refreshed())
    }

    /// This project with its own journal as the source of tasks.
    pub fn offline(&self) -> Self {
        let mut project = self.clone();
        project.settings.offline = true;
        project
    }

    /// This project for a caller that can do without the server's answer, and so does not wait out a rate limit.
    pub fn impatient(&self) -> Self {
        let mut project = self.clone();
        project.settings.connection.is_impatient = true;
        project
    }

    /// This project for adding a task. Where it has no source of tasks yet, that starts the local list.
    pub fn for_adding(&self) -> Result<Self> {
        let mut project = self.clone();
        if self.source() == Source::DefaultPort {
            if !self.memos().keys().is_empty() {
                let why = "this project has had tasks on a server, and none is named now";
                return Err(Error::invalid(why)
                    .advise(Advice::NameServer)
                    .hint("to start a local list instead, add --local"));
            }
            project.settings.local = true;
        }
        Ok(project)
    }

    /// Opens the tracker that the caller chose, or else the project's own. A server's time limit starts now.
    pub fn tracker(&self) -> Result<Box<dyn Tracker>> {
        if let Some(warning) = self.hidden_list_warning() {
            self.warnings.add(warning);
        }
        Ok(match self.source() {
            Source::File => Box::new(self.task_file(self.settings.from.clone())),
            Source::LocalList => Box::new(self.local_list()),
            Source::Server | Source::DefaultPort => Box::new(BernsteinTracker::new(
                Server::new(
                    &self.settings.connection,
                    &self.workspace,
                    self.activity.clone(),
                )?,
                self.workspace.clone(),
                self.memos(),
                self.warnings.clone(),
            )),
        })
    }

    /// A server that is down is still the source, so that no two lists of tasks are ever mixed up.
    pub fn source(&self) -> Source {
        let Settings {
            local, connection, ..
        } = &self.settings;
        if self.settings.from.is_some() || self.settings.offline {
            Source::File
        } else if !*local && Endpoint::is_known(connection, &self.workspace) {
            Source::Server
        } else if *local || self.has_local_list() {
            Source::LocalList
        } else {
            Source::DefaultPort
        }
    }

    fn has_local_list(&self) -> bool {
        let exists = self.has_found_list.load(Ordering::Relaxed) || self.local_list().exists();
        self.has_found_list.store(exists, Ordering::Relaxed);
        exists
    }

    pub fn notes(&self) -> NoteStore {
        NoteStore::new(
            self.store.clone(),
            self.secrets.clone(),
            self.warnings.clone(),
        )
    }

    pub fn memos(&self) -> Memos {
        Memos::new(self.store.clone(), self.secrets.clone())
    }

    /// The keys of the tasks that have a record or a memo here.
    pub fn known_keys(&self) -> Result<BTreeSet<String>> {
        let mut keys = self.memos().keys();
        keys.extend(self.notes().keys()?);
        Ok(keys)
    }

    pub fn local_list(&self) -> LocalList {
        LocalList::new(self.store.clone(), &self.workspace)
    }

    /// The tasks of a file, or with `None` those of the project's own journal.
    pub fn task_file(&self, named: Option<PathBuf>) -> FileTracker {
        let tenant = self.settings.connection.tenant.clone();
        FileTracker::new(named, tenant, self.workspace.clone(), self.warnings.clone())
    }

    /// The tasks of every run that Bernstein has had here, oldest first, as far as it has kept them.
    pub fn tasks_of_all_runs(&self) -> Vec<Task> {
        let tenant = self.settings.connection.tenant.clone();
        let path = self
            .workspace
            .backlog(tenant.as_deref().unwrap_or(DEFAULT_TENANT));
        let backlog = FileTracker::new(
            Some(path),
            tenant,
            self.workspace.clone(),
            Warnings::default(),
        );
        let tasks = backlog
            .list(Detail::Full)
            .map(|listing| listing.tasks)
            .unwrap_or_default();
        tasks
            .into_iter()
            .map(|task| self.secrets.redacted_record(task))
            .collect()
    }

    /// The keys of the tasks that only ended jobs go on from, given the `present` tasks. A job whose code is still to be
    /// merged has not ended, and neither has one that is on no record.
    pub fn keys_of_ended_jobs(&self, present: Vec<Task>) -> HashSet<String> {
        let present_ids: HashSet<&str> = present.iter().map(|task| &*task.id).collect();
        let mut tasks = self.tasks_of_all_runs();
        tasks.retain(|task| !present_ids.contains(&*task.id));
        tasks.extend(present);

        let index = JobIndex::of(&tasks);
        // A job that a plan has carried into a later run stands or falls with its task there.
        let carried: HashSet<&str> = tasks.iter().flat_map(Task::planned_from).collect();
        let (mut ended, mut needed) = (HashSet::new(), HashSet::new());
        for job in index
            .jobs
            .iter()
            .filter(|job| !carried.contains(&*job.task.id))
        {
            let is_needed = job.is_unfinished() || job.task.code_state().is_unmerged();
            let ids = if is_needed { &mut needed } else { &mut ended };
            for task in job.attempts().chain(index.lineage(job.task)) {
                ids.insert(&*task.id);
                ids.extend(task.planned_from());
            }
        }
        ended
            .difference(&needed)
            .map(|id| ids::task_key(id))
            .collect()
    }

    pub fn source_is_server(&self) -> bool {
        matches!(self.source(), Source::Server | Source::DefaultPort)
    }

    /// Whether the server could be the one that writes this project's journal.
    pub fn may_own_server(&self) -> bool {
        Endpoint::find(&self.settings.connection, &self.workspace)
            .is_ok_and(|endpoint| endpoint.may_belong_to(&self.workspace))
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns `None` outside git, and with a warning where git cannot be read.
    pub fn readable_checkout(&self) -> Option<Checkout> {
        Checkout::if_readable(self.workspace.git_top.as_deref()?, &self.warnings)
    }

    pub fn head(&self) -> Head {
        let checkout = self.readable_checkout();
        checkout.map_or_else(Head::default, |it| it.head(&self.warnings))
    }

    pub fn recorder<'a>(
        &'a self,
        checkout: &'a Checkout,
        agent: &'a str,
    ) -> anyhow::Result<Recorder<'a>> {
        Recorder::open(checkout, agent, &self.secrets, &self.warnings)
    }

    /// A recorder that keeps no capture and writes no file.
    pub fn looker<'a>(
        &'a self,
        checkout: &'a Checkout,
        agent: &'a str,
    ) -> anyhow::Result<Recorder<'a>> {
        Recorder::for_looking(checkout, agent, &self.secrets, &self.warnings)
    }

    pub fn recorder_unless<'a>(
        &'a self,
        only_looks: bool,
        checkout: &'a Checkout,
        agent: &'a str,
    ) -> anyhow::Result<Recorder<'a>> {
        match only_looks {
            true => self.looker(checkout, agent),
            false => self.recorder(checkout, agent),
        }
    }

    /// Returns `None` outside git.
    pub fn checkout(&self) -> Option<Checkout> {
        self.workspace.git_top.as_deref().map(Checkout::new)
    }

    /// Adds the project's other sources of tasks to an error. None is ever used unasked, since a journal may be stale
    /// and the local list has other tasks.
    pub fn explain(&self, mut error: Error) -> Error {
        if self.has_no_tasks_yet(&error) {
            let message = "no tasks yet: this project has no local list, and no Bernstein server answers at its default port";
            let fetch = Advice::run("to fetch the tasks of another clone, run {}", "sdd sync");
            return error.reworded(message, [Advice::StartLocalList, fetch]);
        }
        let is_unanswered = error.kind() == ErrorKind::Server;
        if is_unanswered && self.workspace.journal().exists() {
            let message = error.to_string();
            error = error.reworded(&message, [Advice::ReadJournal]);
        } else if is_unanswered && self.source() == Source::DefaultPort {
            error = error.advise(Advice::StartLocalList);
        }
        let may_mean_the_list = is_unanswered || error.advises(&Advice::FindTask);
        if may_mean_the_list && self.source() == Source::Server && self.local_list().exists() {
            error = error.advise(Advice::UseLocalList);
        }
        error
    }

    /// Whether `error` only says that nothing listens at the default port, in a project that has never had a task.
    pub fn has_no_tasks_yet(&self, error: &Error) -> bool {
        error.advises(&Advice::StartServer)
            && self.source() == Source::DefaultPort
            && self.memos().keys().is_empty()
    }

    /// Says so if Bernstein's tasks are being used while the local list has unfinished ones.
    pub fn hidden_list_warning(&self) -> Option<String> {
        if self.source() != Source::Server {
            return None;
        }
        let unfinished = self
            .local_list()
            .count_unfinished()
            .ok()
            .filter(|unfinished| *unfinished > 0)?;
        let tasks = count(unfinished, "unfinished task");
        Some(format!(
            "these are Bernstein's tasks; the local list has {tasks} too, which a command reaches with --local"
        ))
    }
}

/// The token in each file that some command in this repository was given. A later sync has to know it to keep it back.
fn tokens_of_files(store: &Store, workspace: &Workspace, given: Option<&Path>) -> Vec<String> {
    let given = given.and_then(|path| dunce::canonicalize(workspace.resolve(path)).ok());
    let given = given.filter(|file| file.is_file() && workspace.git_top.is_some());
    let files = store.update_private(
        ".local/token-files.json",
        |files: &mut BTreeSet<PathBuf>| {
            files.extend(given.clone());
            files.clone()
        },
    );
    // A file that is gone by now, or cannot be read, has no token that we could send.
    let tokens = files.iter().filter_map(|file| input::read(file, MIB).ok());
    tokens.map(|token| token.trim().to_owned()).collect()
}
