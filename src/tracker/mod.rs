//! Answers questions about single tasks and their holders, from a server, a file or the local list. It knows nothing of notes.

pub mod bernstein;
pub mod change;
mod file;
pub mod local;
pub mod session;
pub mod source;

use std::collections::HashSet;

use crate::advice::Advice;
use crate::error::{Error, Result, Warnings};
use crate::secrets::Secrets;
use crate::task::holder::HeldTask;
use crate::task::{Detail, Task, prefix, queue};
use crate::workspace::Workspace;
use bernstein::ServerTracker;
use bernstein::http::Server;
use bernstein::roster::Roster;
use change::TaskChanges;
use file::FileTracker;
use local::LocalList;
use source::Source;

pub use bernstein::Search;

/// Far more than a job has in retries and splits together, and an end to links that form a long chain.
const MOST_PREDECESSORS: usize = 100;

/// Every task that it hands out is redacted.
pub struct Tracker {
    backend: Backend,
    secrets: Secrets,
}

enum Backend {
    Server(Box<ServerTracker>),
    File(Box<FileTracker>),
    Local(LocalList),
}

impl Tracker {
    /// A file is read now, and once, since it may be a pipe.
    pub fn open(
        source: Source,
        workspace: &Workspace,
        secrets: &Secrets,
        warnings: &Warnings,
    ) -> Result<Self> {
        let backend = match source {
            Source::Server(server) => Backend::Server(Box::new(ServerTracker::new(
                server,
                workspace.clone(),
                warnings.clone(),
            ))),
            Source::Local(list) => Backend::Local(list),
            Source::File(_) => Backend::File(Box::new(FileTracker::read(
                &source,
                Detail::Full,
                workspace,
                warnings,
            )?)),
        };
        Ok(Self {
            backend,
            secrets: secrets.clone(),
        })
    }

    /// Knows of no task.
    pub fn empty() -> Self {
        Self {
            backend: Backend::File(Box::default()),
            secrets: Secrets::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.backend, Backend::File(tracker) if tracker.tasks.is_empty())
    }

    pub fn server(&self) -> Option<&Server> {
        if let Backend::Server(tracker) = &self.backend {
            Some(&tracker.server)
        } else {
            None
        }
    }

    pub fn local_list(&self) -> Option<&LocalList> {
        if let Backend::Local(list) = &self.backend {
            Some(list)
        } else {
            None
        }
    }

    pub fn for_changes(&self) -> Result<&dyn TaskChanges> {
        match &self.backend {
            Backend::Server(tracker) => Ok(&**tracker),
            Backend::Local(list) => Ok(list),
            Backend::File(_) => Err(Error::invalid(
                "a task can be claimed or changed only on the server or the local list",
            )
            .advise(Advice::UseServer)),
        }
    }

    pub fn get(&self, id: &str) -> Result<Option<Task>> {
        let mut task = match &self.backend {
            Backend::Server(tracker) => tracker.server.task(id)?,
            Backend::File(tracker) => tracker.get(id).cloned(),
            Backend::Local(list) => list.get(id)?,
        };
        task.iter_mut()
            .for_each(|task| drop(self.secrets.redact_all(task)));
        Ok(task)
    }

    /// The whole id that starts with `typed`, among all tasks and the `also_known` ids. This takes a listing.
    pub fn complete_id(&self, typed: &str, also_known: &[String]) -> Result<Option<String>> {
        let (tasks, _) = self.sample(Search::Thorough)?;
        let mut matching: Vec<Task> = tasks
            .into_iter()
            .filter(|task| task.id.starts_with(typed))
            .collect();
        matching
            .iter_mut()
            .for_each(|task| drop(self.secrets.redact_all(task)));
        let known = also_known
            .iter()
            .map(|id| (&**id, ""))
            .chain(matching.iter().map(Task::id_and_title));
        Ok(prefix::resolve(typed, known)?.map(str::to_owned))
    }

    /// The task whose id is `typed`, or else starts with it.
    pub fn find(&self, typed: &str) -> Result<Task> {
        let by_prefix = || {
            self.complete_id(typed, &[])?
                .map_or(Ok(None), |id| self.get(&id))
        };
        self.get(typed)?
            .map_or_else(by_prefix, |task| Ok(Some(task)))?
            .ok_or_else(|| prefix::no_such_task(typed))
    }

    /// A server can only be asked whether a given agent holds a task, so this takes the `likely` ones.
    pub fn holder_of(&self, task: Task, likely: &[&str]) -> Result<HeldTask> {
        Ok(self.redacted(match &self.backend {
            Backend::Server(tracker) => tracker.holder_of(task, likely)?,
            Backend::File(tracker) => tracker.roster.with_holder(task),
            Backend::Local(_) => Roster::default().with_holder(task),
        }))
    }

    /// Gives the roster a moment to name an agent that was just spawned, where its worktree does not tell.
    pub fn wait_for_roster(&self, held: HeldTask, agent: &str) -> Result<HeldTask> {
        match &self.backend {
            Backend::Server(tracker) => tracker
                .wait_for_roster(held, agent)
                .map(|held| self.redacted(held)),
            Backend::File(_) | Backend::Local(_) => Ok(held),
        }
    }

    pub fn held_by(&self, agent: &str, search: Search) -> Result<Vec<HeldTask>> {
        let held = match &self.backend {
            Backend::Server(tracker) => tracker.held_by(agent, search)?,
            Backend::File(tracker) => tracker.held_by(agent),
            Backend::Local(list) => {
                let in_flight = list
                    .in_flight()?
                    .into_iter()
                    .map(|task| Roster::default().with_holder(task));
                in_flight.filter(|held| held.is_held_by(agent)).collect()
            }
        };
        Ok(held.into_iter().map(|held| self.redacted(held)).collect())
    }

    /// The open tasks that can start, in their order, and whether every task was looked at.
    pub fn ready(&self, search: Search) -> Result<(Vec<Task>, bool)> {
        let (mut tasks, is_whole) = self.sample(search)?;
        queue::find_shared_files(&mut tasks);
        let ready = queue::queue(&tasks)
            .into_iter()
            .filter(|next| next.ready)
            .map(|next| next.task.clone());
        let mut ready: Vec<Task> = ready.collect();
        ready
            .iter_mut()
            .for_each(|task| drop(self.secrets.redact_all(task)));
        Ok((ready, is_whole))
    }

    /// The tasks that `task` goes on from, nearest first: its earlier attempts, and the job that it was split from.
    /// Of one that the tracker lacks there is only the id.
    pub fn predecessors(&self, task: &Task) -> Result<Vec<Task>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::from([task.id.clone()]));
        let (mut first_attempt, mut parent, mut current) = (None, None, Some(task.clone()));
        while found.len() < MOST_PREDECESSORS {
            let mut retry_of = None;
            if let Some(task) = current.take() {
                (retry_of, first_attempt, parent) = (
                    task.retry_of,
                    task.original_task_id.or(first_attempt),
                    task.parent_task_id.or(parent),
                );
            }
            let mut is_new = |id: &String| seen.insert(id.clone());
            if let Some(id) = retry_of
                .filter(&mut is_new)
                .or_else(|| first_attempt.take().filter(&mut is_new))
            {
                current = self.get(&id)?;
                found.push(current.clone().unwrap_or(Task {
                    id,
                    ..Task::default()
                }));
            } else if let Some(id) = parent.take().filter(is_new) {
                current = self.get(&id)?.filter(Task::was_refused);
                found.extend(current.clone());
            } else {
                break;
            }
        }
        Ok(found)
    }

    /// Every task, unless the search is quick and the server has many. Tells which it was.
    fn sample(&self, search: Search) -> Result<(Vec<Task>, bool)> {
        match &self.backend {
            Backend::Server(tracker) => tracker.sample(search),
            Backend::File(tracker) => Ok((tracker.tasks.clone(), true)),
            Backend::Local(list) => Ok((list.tasks()?, true)),
        }
    }

    fn redacted(&self, mut held: HeldTask) -> HeldTask {
        self.secrets.redact_all(&mut held);
        held
    }
}
