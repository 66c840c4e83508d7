//! Tasks from a file: Bernstein's journal, or a saved reply of `/tasks`.

mod journal;
mod reply;
mod tenants;

use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Context;
use indexmap::IndexMap;

use super::bernstein::roster::Roster;
use super::bernstein::run::{RunFiles, RunTraces};
use super::bernstein::session;
use super::pulse::Pulse;
use super::session::Session;
use super::{Listing, NoteSharing, Search, TaskSample, Tracker};
use crate::store::workspace::Workspace;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result, Warnings};
use crate::support::input;
use crate::tasks::{Detail, HeldTask, Task};
use journal::Replay;

/// This much of a file's start is enough to tell its format.
const SNIFFED_BYTES: usize = 4096;

pub struct FileTracker {
    /// The file as the user named it, with `-` for standard input. `None` stands for the project's own journal.
    named: Option<PathBuf>,
    tenant: Option<String>,
    workspace: Workspace,
    warnings: Warnings,
    /// The file is read once, when the first task is asked for, since it may be a pipe.
    tasks: OnceLock<Result<IndexMap<String, Task>>>,
    roster: OnceLock<Roster<'static>>,
}

impl FileTracker {
    pub fn new(
        named: Option<PathBuf>,
        tenant: Option<String>,
        workspace: Workspace,
        warnings: Warnings,
    ) -> Self {
        Self {
            named,
            tenant,
            workspace,
            warnings,
            tasks: OnceLock::new(),
            roster: OnceLock::new(),
        }
    }

    fn path(&self) -> PathBuf {
        match &self.named {
            Some(path) => self.workspace.resolve(path),
            None => self.workspace.journal(),
        }
    }

    fn tasks(&self) -> Result<&IndexMap<String, Task>> {
        let tasks = self.tasks.get_or_init(|| {
            let mut tasks = self.list(Detail::Full)?.tasks;
            // Only snapshots and plans need these, and they list the tasks themselves.
            for task in &mut tasks {
                task.extras.edit(|it| it.agent_settings.clear());
            }
            Ok(tasks
                .into_iter()
                .map(|task| (task.id.clone(), task))
                .collect())
        });
        tasks.as_ref().map_err(Error::clone)
    }

    /// Only a journal in its usual place has its run's files beside it. Beside any other file they may be another run's.
    fn run_files(&self) -> Option<RunFiles> {
        let path = self.path();
        let folder = path.parent()?.parent()?;
        path.ends_with("runtime/tasks.jsonl")
            .then(|| RunFiles(folder.to_owned()))
    }
}

impl Tracker for FileTracker {
    fn list(&self, detail: Detail) -> Result<Listing> {
        let path = self.path();
        let name = input::name(&path);
        if self.named.is_none() && !path.exists() {
            let error = Error::other(format!("this project has no journal at {name}"));
            return Err(error.advise(Advice::NameTaskFile));
        }
        let failed = |error: Error| error.context(format!("cannot take tasks from {name}"));
        let listing_of = |rows, kind| -> Result<Listing> {
            let rows = tenants::keep_one(rows, self.tenant.as_deref(), &name, &self.warnings);
            let shown = self.workspace.shorten(self.named.as_ref().unwrap_or(&path));
            Ok(Listing::of_tenant(
                rows.map_err(failed)?,
                kind,
                input::name(shown),
            ))
        };

        let mut file = input::open(&path)?;
        let mut start = Vec::new();
        // The project's own file is always a journal, and is empty until the first task is created. Any other empty
        // file is what a failed download leaves.
        if self.named.is_some() {
            let read = file
                .by_ref()
                .take(SNIFFED_BYTES as u64)
                .read_to_end(&mut start);
            read.with_context(|| format!("cannot read {name}"))?;
            if start.trim_ascii().is_empty() && start.len() < SNIFFED_BYTES {
                return Err(failed(Error::invalid("it is empty")));
            }
        }
        let whole = Cursor::new(&start).chain(file);
        if reply::is_reply(&start) {
            return listing_of(reply::read(whole).map_err(failed)?, "reply");
        }
        let Replay {
            rows,
            torn_lines,
            latest_time,
            ..
        } = journal::read(whole, detail, &name, &self.warnings).map_err(failed)?;
        let mut listing = listing_of(rows, "journal")?;
        listing.origin.torn_lines = torn_lines;
        listing.written_at = journal::last_write(&path, latest_time);
        Ok(listing)
    }

    fn session(&self, detail: Detail) -> Result<Session> {
        let Self {
            workspace,
            warnings,
            ..
        } = self;
        let Some(files) = self.run_files() else {
            let listing = self.list(detail)?;
            let agents = RunFiles(workspace.sdd()).roster(warnings);
            let traces = &mut RunTraces::default();
            return Ok(session::assemble(listing, traces, None, agents, workspace));
        };
        let (listing, traces, branch) =
            session::list_with_traces(&files, warnings, || self.list(detail))?;
        Ok(session::of_local_run(
            listing, traces, branch, &files, workspace, warnings,
        ))
    }

    fn sample(&self, _search: Search) -> Result<TaskSample> {
        Ok(TaskSample::whole(self.tasks()?.values().cloned().collect()))
    }

    fn get(&self, id: &str) -> Result<Option<Task>> {
        Ok(self.tasks()?.get(id).cloned())
    }

    fn holder_of(&self, task: Task, _likely: &[&str]) -> Result<HeldTask> {
        let roster = self
            .roster
            .get_or_init(|| Roster::local(&self.workspace, &self.warnings));
        Ok(roster.with_holder(task))
    }

    fn has_runs(&self) -> bool {
        self.tasks().is_ok_and(|tasks| !tasks.is_empty())
    }

    fn note_sharing(&self) -> NoteSharing<'_> {
        NoteSharing::Later("no server was asked".to_owned())
    }

    fn pulse(&self, _run_is_local: bool) -> Result<Pulse> {
        let pulse = self
            .run_files()
            .map(|files| Pulse::of_run(&files))
            .unwrap_or_default();
        Ok(pulse.with_files([self.path()]))
    }
}
