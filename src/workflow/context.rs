//! The three parts that an operation works with. None of them knows the others.

use std::cell::{OnceCell, RefCell, RefMut};

use chrono::{DateTime, Utc};

use super::rules::TaskAccess;
use crate::error::{Error, Result};
use crate::git::distance::{Distance, Distances};
use crate::note::event::{TakeoverEvent, pending};
use crate::note::store::{LastSeenTask, NoteStore, TaskNotes};
use crate::project::Project;
use crate::sync::remote::Remote;
use crate::task::Task;
use crate::task::holder::HeldTask;
use crate::tracker::Tracker;
use crate::tracker::source::Source;

/// Where the project's main checkout is, from the project's root.
const MAIN_CHECKOUT: &str = "";

pub struct Workflow<'a> {
    pub project: &'a Project,
    pub store: NoteStore,
    pub tracker: Tracker,
    pub remote: Option<Remote>,
    /// Why the server's notes could not be fetched. Once that has happened they are not asked for again.
    pub cut_off: OnceCell<String>,
    distances: OnceCell<RefCell<Distances>>,
    latest_notes: OnceCell<Vec<NotedTask>>,
}

/// A task that has a note here.
#[derive(Clone)]
pub struct NotedTask {
    pub task_id: String,
    pub title: String,
    pub saved_at: DateTime<Utc>,
}

/// The name that a checkout goes by as an agent. Each linked worktree has its own.
pub fn checkout_name(project: &Project) -> Result<String> {
    let (workspace, checkout) = (&project.workspace, project.workspace.checkout());
    let place = if workspace.root.starts_with(checkout) {
        MAIN_CHECKOUT.into()
    } else {
        checkout
            .strip_prefix(&workspace.root)
            .unwrap_or(checkout)
            .to_string_lossy()
    };
    project.notes().checkout_name(&place, &stem_of(checkout))
}

/// The start of a folder's name, as far as an agent's id may hold it.
fn stem_of(folder: &std::path::Path) -> String {
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    Some(words.join("-").chars().take(24).collect::<String>())
        .filter(|stem| !stem.is_empty())
        .unwrap_or("checkout".to_owned())
}

impl<'a> Workflow<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        Self::using(project, project.source()?)
    }

    pub fn using(project: &'a Project, source: Source) -> Result<Self> {
        Ok(Self::with_tracker(project, project.tracker(source)?))
    }

    /// As [`Self::open`], but `--offline` needs no journal: the notes alone will do.
    pub fn open_leniently(project: &'a Project) -> Result<Self> {
        let lacks_journal = project.settings().offline && !project.workspace.journal().exists();
        if lacks_journal {
            Ok(Self::with_tracker(project, Tracker::empty()))
        } else {
            Self::open(project)
        }
    }

    /// Only what this checkout has, since the server gave `outage`.
    pub fn local(project: &'a Project, outage: &Error) -> Self {
        let tracker = project
            .tracker(project.journal())
            .unwrap_or_else(|_| Tracker::empty());
        Self {
            cut_off: outage.to_string().into(),
            ..Self::with_tracker(project, tracker)
        }
    }

    pub fn with_tracker(project: &'a Project, tracker: Tracker) -> Self {
        let remote = tracker.server().cloned().map(Remote);
        Self {
            project,
            store: project.notes(),
            tracker,
            remote,
            cut_off: OnceCell::new(),
            distances: OnceCell::new(),
            latest_notes: OnceCell::new(),
        }
    }

    /// Runs `read`, and with no server runs it again on what this checkout has, with a warning.
    pub fn reading<T>(project: &'a Project, read: impl Fn(&Self) -> Result<T>) -> Result<T> {
        match read(&Self::open_leniently(project)?) {
            Err(outage) if outage.is_outage() => {
                project.warnings.add(format!(
                    "only this checkout's notes and journal were read: {outage}"
                ));
                read(&Self::local(project, &outage))
            }
            outcome => outcome,
        }
    }

    /// Read once, however many tasks look for an earlier run's note among them.
    pub fn latest_notes(&self) -> &[NotedTask] {
        self.latest_notes.get_or_init(|| {
            let tasks = self.store.tasks().unwrap_or_default();
            let latest = tasks.iter().filter_map(|notes| {
                notes
                    .latest()
                    .ok()
                    .flatten()
                    .filter(|note| notes.is_of(&note.task_id))
            });
            latest
                .map(|note| NotedTask {
                    task_id: note.task_id,
                    title: note.task_title,
                    saved_at: note.saved_at,
                })
                .collect()
        })
    }

    pub fn distance_to(&self, commit: &str) -> Distance {
        self.distances().to(commit)
    }

    pub fn has_commit(&self, commit: &str) -> bool {
        self.distances().has(commit)
    }

    fn distances(&self) -> RefMut<'_, Distances> {
        self.distances
            .get_or_init(|| Distances::new(self.project.git()).into())
            .borrow_mut()
    }

    /// Asks the tracker who holds `task`, with `agent` and the latest note's author as the likely ones.
    pub fn holder_of(&self, task: Task, agent: Option<&str>) -> Result<HeldTask> {
        let author = if task.can_be_held() {
            self.store
                .task(&task.id)
                .latest()?
                .map(|latest| latest.author)
        } else {
            None
        };
        let held = self.tracker.holder_of(
            task,
            &agent
                .into_iter()
                .chain(author.as_deref())
                .collect::<Vec<_>>(),
        )?;
        agent.inspect(|agent| self.remember(&held, agent));
        Ok(held)
    }

    /// How `agent` stands right now with the task whose id is, or starts with, `typed`.
    pub fn look_up(&self, typed: &str, agent: &str) -> Result<TaskAccess> {
        let held = self
            .tracker
            .find(typed)
            .and_then(|task| self.holder_of(task, Some(agent)));
        let held = held.and_then(|held| self.tracker.wait_for_roster(held, agent));
        self.access(
            held.map_err(|error| self.project.suggest_offline(error))?,
            agent,
        )
    }

    pub fn access(&self, held: HeldTask, agent: &str) -> Result<TaskAccess> {
        let awaits_approval = self
            .open_requests(&self.store.task(&held.task.id))?
            .iter()
            .any(|request| request.agent == agent);
        Ok(TaskAccess {
            held,
            agent: agent.to_owned(),
            awaits_approval,
        })
    }

    /// Keeps an orchestrator from taking the task away from its holder.
    pub fn protect(&self, TaskAccess { held, agent, .. }: &mut TaskAccess) -> Result<()> {
        let Ok(tracker) = self.tracker.for_changes() else {
            return Ok(());
        };
        let exposed = format!(
            "{agent} has claimed task {}, but it is not safe from an orchestrator",
            held.task.id
        );
        tracker
            .protect(held, agent)
            .map_err(|error| error.context(exposed))?;
        self.project.secrets.redact_all(held);
        self.remember(held, agent);
        Ok(())
    }

    /// Keeps what the tracker said of a task that is, or was, an agent's of this checkout, for when it cannot be asked.
    pub fn remember(&self, held: &HeldTask, agent: &str) {
        let notes = self.store.task(&held.task.id);
        if self.tracker.for_changes().is_ok() {
            notes.update_memo(|memo| {
                memo.agents
                    .extend(held.is_held_by(agent).then(|| agent.to_owned()));
                memo.was_released &= !held.is_held_by(agent);
                if !memo.agents.is_empty() || notes.exists() {
                    (memo.sighting, memo.is_over) =
                        (Some(LastSeenTask::of(held, agent)), held.task.has_ended());
                }
            });
        }
    }

    /// The takeover requests that await an answer here, oldest first. Git may have brought others along.
    pub fn open_requests(&self, notes: &TaskNotes<'_>) -> Result<Vec<TakeoverEvent>> {
        let mut requests = pending(notes.events()?);
        requests.retain(|request| {
            request.made_in.is_none()
                || request.made_in == self.store.known_checkout_name(MAIN_CHECKOUT)
        });
        Ok(requests)
    }

    /// The name under which requests are made here, whichever worktree asks.
    pub fn project_name(&self) -> Result<String> {
        let workspace = &self.project.workspace;
        self.store
            .checkout_name(MAIN_CHECKOUT, &stem_of(&workspace.root))
    }
}
