//! The questions that operations ask of their tracker. Every task that comes from here is redacted.

use super::open::Workflow;
use super::rules::TaskAccess;
use super::{agent, caller, takeover};
use crate::secrets::Texts;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::support::words::some_of;
use crate::tasks::tracker::{LastSeenTask, Memo, Search, TaskSample};
use crate::tasks::{HeldTask, Task, prefix, queue};

impl Workflow<'_> {
    pub fn task(&self, id: &str) -> Result<Option<Task>> {
        Ok(self.redacted(self.tracker.get(id)?))
    }

    pub fn all_tasks(&self) -> Result<Vec<Task>> {
        Ok(self.redacted(self.tracker.sample(Search::Thorough)?.tasks))
    }

    /// The task whose id is `typed`, or else starts with it.
    pub fn find(&self, typed: &str) -> Result<Task> {
        self.by_id_or_prefix(typed, |id| self.task(id))
    }

    /// The whole id that starts with `typed`, among all tasks and the ids that are `also_known`. This lists the tasks.
    pub fn complete_id(&self, typed: &str, also_known: &[String]) -> Result<Option<String>> {
        let mut tasks = self.tracker.sample(Search::Thorough)?.tasks;
        tasks.retain(|task| task.id.starts_with(typed));
        let tasks = self.redacted(tasks);
        let known = also_known
            .iter()
            .map(|id| (id.as_str(), ""))
            .chain(tasks.iter().map(Task::id_and_title));
        Ok(prefix::resolve(typed, known)?.map(str::to_owned))
    }

    /// Finds who holds `task`, for a reader. The author of its latest note is the likeliest holder.
    pub fn holder_of(&self, task: Task) -> Result<HeldTask> {
        let author = self.latest_author(&task.id)?;
        Ok(self.redacted(self.tracker.holder_of(task, author.as_deref().as_slice())?))
    }

    /// Finds a task and its holder for `agent`, and remembers what was found.
    pub fn task_for(&self, id: &str, agent: &str) -> Result<Option<HeldTask>> {
        let author = self.latest_author(id)?;
        let held = self.redacted(self.tracker.get_for(id, agent, author.as_deref())?);
        Ok(held.inspect(|held| self.remember(held, agent)))
    }

    pub fn held_by(&self, agent: &str, search: Search) -> Result<Vec<HeldTask>> {
        let mut claims = self.tracker.claims(agent, search)?;
        claims.retain(|held| held.is_held_by(agent));
        Ok(self.redacted(claims))
    }

    /// The open tasks that can start, in the order that they should be taken.
    pub fn ready(&self, search: Search) -> Result<TaskSample> {
        let mut sample = self.tracker.sample(search)?;
        queue::find_shared_files(&mut sample.tasks);
        let ready = queue::queue(&sample.tasks)
            .into_iter()
            .filter(|next| next.ready);
        sample.tasks = ready.map(|next| self.redacted(next.task.clone())).collect();
        Ok(sample)
    }

    /// What `agent` may do right now with the task whose id is, or starts with, `typed`.
    pub fn look_up(&self, typed: &str, agent: &str) -> Result<TaskAccess> {
        let held = self.by_id_or_prefix(typed, |id| self.task_for(id, agent))?;
        self.access(held, agent)
    }

    /// As [`Self::look_up`], where `None` stands for the one task that the agent holds.
    pub fn own_task(&self, agent: &str, typed: Option<&str>) -> Result<TaskAccess> {
        if let Some(typed) = typed {
            return self.look_up(typed, agent);
        }
        let held = self.held_by(agent, Search::Quick)?;
        let mut held = caller::of_caller(self.project, held, |held| &held.task.id)?;
        if held.len() > 1 {
            let ids: Vec<&str> = held.iter().map(|held| held.task.id.as_str()).collect();
            let error = Error::invalid(format!(
                "{agent} holds more than one task: {}",
                some_of(&ids, 10)
            ));
            return Err(error.advise(Advice::NameTask));
        }
        let Some(held) = held.pop() else {
            let error = Error::refused(format!(
                "this needs an accepted task, and {agent} holds none"
            ));
            return Err(self.unless_cut_off(error.advise(Advice::FindTask)));
        };
        self.remember(&held, agent);
        self.access(held, agent)
    }

    fn access(&self, held: HeldTask, agent: &str) -> Result<TaskAccess> {
        let requests = takeover::open_requests(self.project, &self.notes.task(&held.task.id))?;
        let awaits_approval = requests.iter().any(|request| request.agent == agent);
        let is_removed = |holder| agent::of_removed_worktrees(self.project).contains(holder);
        Ok(TaskAccess {
            is_abandoned: held.is_anothers(agent) && held.holder_name().is_some_and(is_removed),
            held,
            agent: agent.to_owned(),
            awaits_approval,
        })
    }

    /// Keeps an orchestrator from taking the task away from its holder.
    pub fn protect(&self, access: &mut TaskAccess) -> Result<()> {
        let Ok(changes) = self.tracker.changes() else {
            return Ok(());
        };
        let TaskAccess { held, agent, .. } = access;
        let exposed = format!(
            "{agent} has claimed task {}, but it is not safe from an orchestrator",
            held.task.id
        );
        changes
            .protect(held, agent)
            .map_err(|error| error.context(exposed))?;
        self.project.secrets.redact_all(held);
        self.remember(held, agent);
        Ok(())
    }

    /// Keeps what the tracker said of a task that has to do with this checkout, for when it cannot be asked.
    pub fn remember(&self, held: &HeldTask, agent: &str) {
        let has_records = self.notes.task(&held.task.id).exists();
        self.update_memo(&held.task.id, |memo| {
            if held.is_held_by(agent) {
                memo.agents.insert(agent.to_owned());
                memo.was_released = false;
            }
            if has_records || !memo.agents.is_empty() {
                memo.last_seen = Some(LastSeenTask::of(held, agent));
                memo.is_over = held.task.has_ended();
            }
        });
    }

    /// A tracker that takes no changes has only a copy of the tasks, which may be older than the memo.
    pub fn update_memo(&self, task_id: &str, change: impl Fn(&mut Memo)) {
        if self.tracker.changes().is_ok() {
            self.memos.update(task_id, change);
        }
    }

    /// In an outage a task that was not found may well exist, so the outage is the error to report.
    fn unless_cut_off(&self, not_found: Error) -> Error {
        self.outage.clone().unwrap_or(not_found)
    }

    /// A whole id is tried first, since that needs no listing.
    fn by_id_or_prefix<T>(
        &self,
        typed: &str,
        get: impl Fn(&str) -> Result<Option<T>>,
    ) -> Result<T> {
        ids::check_task(typed)?;
        let mut found = get(typed)?;
        if found.is_none()
            && let Some(id) = self.complete_id(typed, &[])?
        {
            found = get(&id)?;
        }
        found.ok_or_else(|| self.unless_cut_off(prefix::no_such_task(typed)))
    }

    fn latest_author(&self, task_id: &str) -> Result<Option<String>> {
        let latest = self.notes.task(task_id).latest()?;
        Ok(latest.map(|latest| latest.author))
    }

    fn redacted<T: Texts>(&self, record: T) -> T {
        self.project.secrets.redacted_record(record)
    }
}
