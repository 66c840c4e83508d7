//! Finds who holds a task, and which tasks an agent holds, with as little of the server's time as it takes.
//!
//! Small requests and the project's own files nearly always answer. Only where they do not is the server asked for
//! its roster, which comes with every task, and last of all for GraphQL, which counts as a write.

use std::time::Duration;

use indexmap::IndexSet;

use super::BernsteinTracker;
use super::roster::{ROSTER_FILE, Roster};
use crate::support::error::Result;
use crate::tasks::tracker::Search;
use crate::tasks::{HeldTask, Phase, RunState, Status, Task};

/// How often a roster that lags behind a claim is read again, and the pause before each reading.
const ROSTER_READINGS: usize = 4;
const ROSTER_PAUSE: Duration = Duration::from_millis(400);

/// The statuses that a holder can move its claimed task to without ending it.
const AFTER_A_CLAIM: [&str; 4] = [
    "in_progress",
    "blocked",
    "waiting_for_subtasks",
    "suspended",
];

impl BernsteinTracker {
    pub(super) fn find_holder(&self, mut task: Task, likely: &[&str]) -> Result<HeldTask> {
        let roster = self.local_roster();
        if !task.can_be_held() || task.reserved {
            return Ok(roster.with_holder(task));
        }
        // The orchestrator assigns no agent, and never claims in the name of one that it spawned.
        let assigned = task.claim.assigned_agent.clone();
        let spawned = roster
            .agent_for(&task)
            .map(|(agent, _)| agent)
            .filter(|_| assigned.is_none());
        let guesses: IndexSet<&str> = assigned
            .as_deref()
            .into_iter()
            .chain(likely.iter().copied())
            .collect();
        for guess in guesses {
            if Some(guess) != spawned && self.server.is_claimed_by(&task, guess)? {
                return Ok(claimed_by(guess, task));
            }
        }
        if spawned.is_some() {
            return Ok(roster.with_holder(task));
        }
        if let Some(journalled) = self.same_claim_in_journal(&task) {
            task.claim.session = journalled.claim.session;
            return Ok(roster.with_holder(task));
        }
        let roster = if self.has_roster_file() {
            roster
        } else {
            self.servers_roster()?
        };
        if roster.agent_for(&task).is_none() || assigned.is_some() {
            task.claim.session = self.server.session_of(&task);
        }
        Ok(roster.with_holder(task))
    }

    /// Gives the roster a moment to name an agent that was just spawned, where its worktree does not name its task.
    pub(super) fn wait_for_roster(&self, mut held: HeldTask, agent: &str) -> Result<HeldTask> {
        let was_just_spawned =
            self.workspace.worktrees().join(agent).is_dir() && !self.local_roster().has(agent);
        for _ in 0..ROSTER_READINGS {
            let holder = held.holder.as_ref();
            let has_living_agent =
                holder.and_then(|it| it.is_alive(RunState::Unknown)) == Some(true);
            let is_settled =
                has_living_agent || held.task.claim.is_an_agents_own() || held.is_held_by(agent);
            if !was_just_spawned || is_settled || held.task.phase() != Phase::InFlight {
                break;
            }
            std::thread::sleep(ROSTER_PAUSE);
            let afresh = Self::new(
                self.server.clone(),
                self.workspace.clone(),
                self.memos.clone(),
                self.warnings.clone(),
            );
            held = afresh.find_holder(held.task, &[])?;
        }
        Ok(held)
    }

    /// The server is cheap to ask about only one status at a time, so a quick search stops at its first find.
    pub(super) fn find_claims(&self, agent: &str, search: Search) -> Result<Vec<HeldTask>> {
        let mut held = match search {
            Search::Quick => self.claims_in(agent, ["claimed"])?,
            Search::Thorough => self.claims_in(agent, Status::that_can_be_held())?,
        };
        let mut others = self.fetch_unlisted(self.local_roster().tasks_of(agent), &held)?;
        // The worktree of a resumed agent may name only an attempt that has ended.
        others.retain(Task::can_be_held);
        if search == Search::Quick && held.is_empty() && others.is_empty() {
            held = self.claims_in(agent, AFTER_A_CLAIM)?;
        }
        if search == Search::Thorough || (held.is_empty() && others.is_empty()) {
            others.extend(self.claims_without_session(agent)?);
        } else {
            // A reserved task is blocked, so a quick search may have missed one that this checkout knows of.
            let reserved = Vec::from_iter(self.memos.unfinished_of(agent).filter(|it| it.reserved));
            others.extend(self.fetch_unlisted(reserved.iter().map(|it| &*it.task_id), &held)?);
        }
        for task in others {
            if held.iter().all(|held| held.task.id != task.id) {
                held.push(self.find_holder(task, &[])?);
            }
        }
        Ok(held)
    }

    fn fetch_unlisted<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a str>,
        listed: &[HeldTask],
    ) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for id in ids {
            if listed.iter().all(|held| held.task.id != id) {
                tasks.extend(self.server.task(id)?);
            }
        }
        Ok(tasks)
    }

    fn claims_in(
        &self,
        agent: &str,
        statuses: impl IntoIterator<Item = &'static str>,
    ) -> Result<Vec<HeldTask>> {
        let mut held = Vec::new();
        for status in statuses {
            let tasks = self.server.claims_of(agent, status)?;
            held.extend(tasks.into_iter().map(|task| claimed_by(agent, task)));
        }
        Ok(held)
    }

    /// A task can be an agent's without a session in its name: by a batch claim, by a reservation from before a
    /// restart, or because an orchestrator on another machine spawned the agent.
    fn claims_without_session(&self, agent: &str) -> Result<Vec<Task>> {
        let mut claimed = self.server.in_flight("claimed")?;
        claimed.extend(self.server.in_flight("blocked")?);
        let is_elsewhere = !self.has_roster_file() && !self.workspace.journal().exists();
        let needs_roster = is_elsewhere
            && claimed
                .iter()
                .any(|task| task.claim.assigned_agent.is_none());
        let spawned_for = if needs_roster {
            self.servers_roster()?.tasks_of(agent)
        } else {
            Vec::new()
        };
        claimed.retain(|task| {
            let spawned = self.local_roster().agent_for(task).map(|(agent, _)| agent);
            [task.claim.assigned_agent.as_deref(), spawned].contains(&Some(agent))
                || spawned_for.contains(&task.id.as_str())
        });
        Ok(claimed)
    }

    /// The project's journal names the session of every claim, but it may be another server's.
    fn same_claim_in_journal(&self, task: &Task) -> Option<Task> {
        self.journalled_tasks().into_iter().find(|other| {
            other.id == task.id
                && other.claimed_at == task.claimed_at
                && other.status == task.status
        })
    }

    fn has_roster_file(&self) -> bool {
        self.workspace.runtime(ROSTER_FILE).exists()
    }

    fn local_roster(&self) -> &Roster<'_> {
        self.local_roster
            .get_or_init(|| Roster::local(&self.workspace, &self.warnings))
    }

    fn servers_roster(&self) -> Result<&Roster<'_>> {
        if let Some(roster) = self.servers_roster.get() {
            return Ok(roster);
        }
        let roster = Roster::new(&self.server.roster()?, None, RunState::Unknown);
        Ok(self.servers_roster.get_or_init(|| roster))
    }
}

/// The server has said that the task is claimed under the name `agent`, which outweighs any roster.
fn claimed_by(agent: &str, mut task: Task) -> HeldTask {
    task.claim.session = Some(agent.to_owned());
    Roster::default().with_holder(task)
}
