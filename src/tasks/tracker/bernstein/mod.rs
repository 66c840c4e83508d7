//! Bernstein's task server, and the files that its orchestrator leaves in a project.

mod claims;
pub mod cost;
mod holder;
pub mod http;
mod moves;
mod reservation;
pub mod roster;
pub mod run;
pub mod session;
pub mod spawns;
pub mod wire;

use std::sync::OnceLock;

use super::change::TaskChanges;
use super::file::FileTracker;
use super::pulse::Pulse;
use super::remembered::memo::Memos;
use super::session::Session;
use super::{Listing, NoteSharing, Search, TaskSample, Tracker};
use crate::store::workspace::Workspace;
use crate::support::error::{Result, Warnings};
use crate::support::words::count;
use crate::tasks::{Detail, HeldTask, Task};
use http::Server;
use roster::Roster;
use run::RunFiles;

/// How many tasks a quick search takes from each end of the list. Asking for the open ones takes quadratic time.
const SAMPLE: usize = 50;

pub struct BernsteinTracker {
    server: Server,
    workspace: Workspace,
    memos: Memos,
    warnings: Warnings,
    has_orchestrator: OnceLock<bool>,
    local_roster: OnceLock<Roster<'static>>,
    servers_roster: OnceLock<Roster<'static>>,
}

impl BernsteinTracker {
    pub fn new(server: Server, workspace: Workspace, memos: Memos, warnings: Warnings) -> Self {
        Self {
            server,
            workspace,
            memos,
            warnings,
            has_orchestrator: OnceLock::new(),
            local_roster: OnceLock::new(),
            servers_roster: OnceLock::new(),
        }
    }

    /// The tasks of the project's journal, if it has one. They need not be this server's.
    fn journalled_tasks(&self) -> Vec<Task> {
        let journal = FileTracker::new(None, None, self.workspace.clone(), Warnings::default());
        journal
            .list(Detail::Outline)
            .map(|listing| listing.tasks)
            .unwrap_or_default()
    }
}

impl Tracker for BernsteinTracker {
    fn list(&self, detail: Detail) -> Result<Listing> {
        Ok(Listing::of_tenant(
            self.server.rows(detail)?,
            "server",
            self.server.endpoint.name().to_owned(),
        ))
    }

    fn session(&self, detail: Detail) -> Result<Session> {
        session::of_server(self, detail)
    }

    fn sample(&self, search: Search) -> Result<TaskSample> {
        if search == Search::Thorough {
            return self.server.tasks().map(TaskSample::whole);
        }
        let (mut tasks, total) = self.server.tasks_from(0, SAMPLE)?;
        if total > tasks.len() {
            let journalled = self.journalled_tasks();
            let is_this_servers = tasks
                .first()
                .is_some_and(|first| journalled.iter().any(|task| task.id == first.id));
            if is_this_servers && journalled.len() >= total {
                return Ok(TaskSample::whole(journalled));
            }
            let (newest, _) = self
                .server
                .tasks_from(tasks.len().max(total.saturating_sub(SAMPLE)), SAMPLE)?;
            tasks.extend(newest);
        }
        Ok(TaskSample {
            is_whole: tasks.len() >= total,
            tasks,
        })
    }

    fn get(&self, id: &str) -> Result<Option<Task>> {
        self.server.task(id)
    }

    fn holder_of(&self, task: Task, likely: &[&str]) -> Result<HeldTask> {
        self.find_holder(task, likely)
    }

    fn get_for(&self, id: &str, agent: &str, author: Option<&str>) -> Result<Option<HeldTask>> {
        let Some(task) = self.get(id)? else {
            return Ok(None);
        };
        let held = self.find_holder(task, &[agent, author.unwrap_or(agent)])?;
        self.wait_for_roster(held, agent).map(Some)
    }

    fn claims(&self, agent: &str, search: Search) -> Result<Vec<HeldTask>> {
        self.find_claims(agent, search)
    }

    fn has_runs(&self) -> bool {
        true
    }

    fn changes(&self) -> Result<&dyn TaskChanges> {
        Ok(self)
    }

    fn note_sharing(&self) -> NoteSharing<'_> {
        NoteSharing::Now(&self.server)
    }

    fn pulse(&self, run_is_local: bool) -> Result<Pulse> {
        let counts = self.server.counts()?;
        let sees_orchestrator = if run_is_local {
            None
        } else {
            self.server.is_orchestrator_alive()?
        };
        let mut pulse = Pulse::of_run(&RunFiles(self.workspace.sdd()));
        pulse.server = Some((counts, sees_orchestrator));
        Ok(pulse.with_files([self.workspace.journal()]))
    }

    fn describe(&self) -> Result<String> {
        let (_, total) = self.server.tasks_from(0, 1)?;
        let name = self.server.endpoint.name();
        Ok(format!(
            "{} on the server at {name}, which takes the token",
            count(total, "task")
        ))
    }
}
