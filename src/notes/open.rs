//! Opens a workflow: chooses its tracker, and falls back on what is remembered if that gives no answer.
//!
//! This is the only file of the workflow that knows which trackers there are.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::agent;
use super::records::NoteStore;
use super::share::NoteExchange;
use crate::git::{Checkout, Distance};
use crate::project::Project;
use crate::support::error::{Error, ErrorKind, Result};
use crate::tasks::tracker::{Evidence, Memos, RememberedTracker, Tracker};
use crate::tasks::{HeldTask, Holder, Task};

/// What one operation works with.
pub struct Workflow<'a> {
    pub project: &'a Project,
    pub notes: NoteStore,
    pub memos: Memos,
    pub tracker: Box<dyn Tracker>,
    /// Why the project's own tracker is not in use. `tracker` then has only what is remembered.
    pub outage: Option<Error>,
    /// Why the server's notes could not be fetched. After one failure they are not asked for again.
    pub fetch_failure: OnceCell<String>,
    /// The latest note of every task, read once for all tasks that look for an earlier run's note.
    pub noted_tasks: OnceCell<Vec<NotedTask>>,
    checkout: OnceCell<Option<Checkout>>,
    /// Many notes are written on one commit, so each distance is measured once.
    distances: RefCell<HashMap<String, Option<Distance>>>,
}

/// What the caller needs of the tracker, which decides how soon it settles for what is remembered.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    /// Any answer is better than none, even if the server rejects the credentials.
    ToRead,
    /// `agent` means to work on the task whose id starts with `typed`, or else on the one that it holds.
    ToWork {
        agent: &'a str,
        typed: Option<&'a str>,
    },
    /// There is no time to ask a server.
    AtOnce,
}

/// A task that has a note here.
pub struct NotedTask {
    pub task_id: String,
    pub title: String,
    pub saved_at: chrono::DateTime<chrono::Utc>,
}

impl<'a> Workflow<'a> {
    /// Opens a workflow for an operation that cannot be done without the project's tracker.
    pub fn open(project: &'a Project) -> Result<Self> {
        Ok(Self::new(project, project.tracker()?))
    }

    /// Opens a workflow and returns it with the answer to `question`, which must not change any task. If the tracker
    /// gives no answer, the question is asked again of what this checkout remembers.
    pub fn open_or_remember<T>(
        project: &'a Project,
        need: Need<'_>,
        question: impl Fn(&Self) -> Result<T>,
    ) -> Result<(Self, T)> {
        let outage = if project.source_is_server() && matches!(need, Need::AtOnce) {
            Error::server("the server was not asked")
        } else {
            let workflow = Self::new(project, tracker_for(project, need)?);
            match question(&workflow) {
                Ok(answer) => return Ok((workflow, answer)),
                Err(error) if is_outage(project, need, &error) => error,
                Err(error) => return Err(error),
            }
        };
        let workflow = Self::remembered(project, outage);
        let answer = question(&workflow)?;
        Ok((workflow, answer))
    }

    /// Answers a reader's question, with a warning if only what this checkout has could be read.
    pub fn read<T>(project: &'a Project, question: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let (_, answer) = Self::open_or_remember(project, Need::ToRead, |workflow| {
            let answer = question(workflow);
            let is_said_by_error = answer.as_ref().is_err_and(Error::is_outage);
            if !is_said_by_error
                && let Some(outage) = workflow.outage.clone().filter(Error::is_outage)
            {
                let outage = project.explain(outage);
                project.warnings.add(format!(
                    "only this checkout's notes and journal were read: {outage}"
                ));
            }
            answer
        })?;
        Ok(answer)
    }

    pub fn exchange(&self) -> Option<NoteExchange<'_>> {
        NoteExchange::open(&self.notes, &*self.tracker)
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        let open = || self.project.readable_checkout();
        self.checkout.get_or_init(open).as_ref()
    }

    pub fn distance_to(&self, commit: &str) -> Option<Distance> {
        let mut distances = self.distances.borrow_mut();
        *distances
            .entry(commit.to_owned())
            .or_insert_with(|| self.checkout()?.distance_to(commit))
    }

    fn remembered(project: &'a Project, outage: Error) -> Self {
        let tracker = RememberedTracker {
            journal: project.task_file(None),
            memos: project.memos(),
            evidence: Box::new(project.notes()),
            outage: outage.clone(),
        };
        let mut workflow = Self::new(project, Box::new(tracker));
        // With `--offline` the caller has asked for no server, and need not be told that none answered.
        if outage.is_outage() {
            workflow.fetch_failure = outage.to_string().into();
        }
        workflow.outage = Some(outage);
        workflow
    }

    fn new(project: &'a Project, tracker: Box<dyn Tracker>) -> Self {
        Self {
            project,
            notes: project.notes(),
            memos: project.memos(),
            tracker,
            outage: None,
            fetch_failure: OnceCell::new(),
            noted_tasks: OnceCell::new(),
            checkout: OnceCell::new(),
            distances: RefCell::default(),
        }
    }
}

/// A checkout that can vouch for its agent need not wait out a rate limit.
fn tracker_for(project: &Project, need: Need<'_>) -> Result<Box<dyn Tracker>> {
    match need {
        Need::ToWork { agent, typed }
            if project.source_is_server() && agent::has_held(project, agent, typed) =>
        {
            project.impatient().tracker()
        }
        _ => project.tracker(),
    }
}

/// Whether `error` means that there was no answer, as opposed to an answer that was no.
fn is_outage(project: &Project, need: Need<'_>, error: &Error) -> bool {
    let has_journal = || {
        project
            .workspace
            .journal()
            .metadata()
            .is_ok_and(|file| file.len() > 0)
    };
    match error.kind() {
        ErrorKind::Server => true,
        ErrorKind::Credentials => !matches!(need, Need::ToWork { .. }),
        _ => project.settings().offline && !has_journal(),
    }
}

/// A task's latest note shows that its author held the task then.
impl Evidence for NoteStore {
    fn task_ids(&self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for notes in self.tasks()? {
            let id = notes.latest()?.map(|note| note.task_id);
            ids.extend(id.filter(|id| notes.is_of(id)));
        }
        Ok(ids)
    }

    fn last_state(&self, task_id: &str) -> Result<Option<HeldTask>> {
        let Some(note) = self.task(task_id).latest()? else {
            return Ok(None);
        };
        let mut task = Task {
            id: note.task_id,
            title: note.task_title,
            status: "claimed".to_owned().into(),
            ..Task::default()
        };
        task.set_claimed_at_ms(note.claimed_at_ms);
        Ok(Some(HeldTask {
            task,
            holder: Some(Holder::Claimant(note.author)),
        }))
    }
}
