//! Names a task's holder with as little of the server's time as it takes.
//!
//! Small GETs and the project's own files answer nearly always. Only where they do not is the server
//! asked for its roster, which comes with every task, and last for GraphQL, which counts as a write.

pub mod cost;
mod holder;
pub mod http;
mod moves;
mod reservation;
pub mod roster;
pub mod run;
pub mod spawns;
pub mod wire;

use std::cell::OnceCell;
use std::time::Duration;

use indexmap::IndexSet;

use super::file::FileTracker;
use super::source::{Source, TaskFile};
use crate::error::{Result, Warnings};
use crate::task::holder::{HeldTask, Holder};
use crate::task::run::RunState;
use crate::task::{Detail, Phase, Status, Task};
use crate::workspace::Workspace;
use http::Server;
use roster::Roster;

/// How often, and how long apart, a roster that lags the claim is read again.
const ROSTER_LAG: (usize, Duration) = (4, Duration::from_millis(400));

/// How many tasks to look at, from each end of the list, for some that are ready. Asking for the open ones takes quadratic time.
const SAMPLE: usize = 50;

/// The statuses that a holder moves its claimed task to, short of ending it.
const AFTER_A_CLAIM: [&str; 4] = [
    "in_progress",
    "blocked",
    "waiting_for_subtasks",
    "suspended",
];

/// How hard to look for an agent's tasks. The server is cheap to ask only about one status at a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// Beyond the tasks that are `claimed` only if there are none.
    Quick,
    Thorough,
}

pub struct ServerTracker {
    pub server: Server,
    pub(super) workspace: Workspace,
    pub(super) warnings: Warnings,
    pub(super) has_orchestrator: OnceCell<bool>,
    local_roster: OnceCell<Roster>,
    servers_roster: OnceCell<Roster>,
}

impl ServerTracker {
    pub fn new(server: Server, workspace: Workspace, warnings: Warnings) -> Self {
        Self {
            server,
            workspace,
            warnings,
            has_orchestrator: OnceCell::new(),
            local_roster: OnceCell::new(),
            servers_roster: OnceCell::new(),
        }
    }

    pub fn holder_of(&self, mut task: Task, likely: &[&str]) -> Result<HeldTask> {
        let roster = self.local_roster();
        if !task.can_be_held() || task.reserved {
            return Ok(roster.with_holder(task));
        }
        // The orchestrator assigns no agent, and never claims in the name of one that it spawned.
        let spawned = roster
            .agent_for(&task)
            .map(|(agent, _)| agent)
            .filter(|_| task.claim.assigned_agent.is_none());
        let guesses: IndexSet<&str> = task
            .claim
            .assigned_agent
            .as_deref()
            .into_iter()
            .chain(likely.iter().copied())
            .collect();
        for guess in guesses.into_iter().filter(|guess| Some(*guess) != spawned) {
            if self.server.is_claimed_by(&task, guess)? {
                let guess = guess.to_owned();
                return Ok(claimed_by(guess, task));
            }
        }
        if spawned.is_some() {
            return Ok(roster.with_holder(task));
        }
        if let Some(journalled) = self.as_journalled(&task) {
            task.claim.session = journalled.claim.session;
            return Ok(roster.with_holder(task));
        }
        let roster = if self.has_roster_file() {
            roster
        } else {
            self.servers_roster()?
        };
        if roster.agent_for(&task).is_none() || task.claim.assigned_agent.is_some() {
            task.claim.session = self.server.session_of(&task);
        }
        Ok(roster.with_holder(task))
    }

    pub fn wait_for_roster(&self, mut held: HeldTask, agent: &str) -> Result<HeldTask> {
        let may_be_lag = |held: &HeldTask| {
            let is_named = held.task.claim.is_an_agents_own()
                || matches!(
                    held.holder,
                    Some(Holder::Spawned {
                        is_alive: Some(true),
                        ..
                    })
                );
            held.task.phase() == Phase::InFlight && !is_named && !held.is_held_by(agent)
        };
        let was_just_spawned =
            self.workspace.worktrees().join(agent).is_dir() && !self.local_roster().has(agent);
        for _ in (0..ROSTER_LAG.0).take_while(|_| was_just_spawned) {
            if may_be_lag(&held) {
                std::thread::sleep(ROSTER_LAG.1);
                let afresh = Self::new(
                    self.server.clone(),
                    self.workspace.clone(),
                    self.warnings.clone(),
                );
                held = afresh.holder_of(held.task, &[])?;
            }
        }
        Ok(held)
    }

    pub fn held_by(&self, agent: &str, search: Search) -> Result<Vec<HeldTask>> {
        let mut held = match search {
            Search::Quick => self.claims_of(agent, ["claimed"])?,
            Search::Thorough => self.claims_of(agent, Status::that_can_be_held())?,
        };
        let mut others = Vec::new();
        for id in self
            .local_roster()
            .tasks_of(agent)
            .into_iter()
            .filter(|id| held.iter().all(|held| held.task.id != *id))
        {
            others.extend(self.server.task(id)?);
        }
        if search == Search::Quick && held.is_empty() && others.is_empty() {
            held = self.claims_of(agent, AFTER_A_CLAIM)?;
        }
        if search == Search::Thorough || (held.is_empty() && others.is_empty()) {
            others.extend(self.claimed_for(agent)?);
        }
        for task in others {
            if held.iter().all(|held| held.task.id != task.id) {
                held.extend(Some(self.holder_of(task, &[])?).filter(|task| task.is_held_by(agent)));
            }
        }
        Ok(held)
    }

    fn claims_of(
        &self,
        agent: &str,
        statuses: impl IntoIterator<Item = &'static str>,
    ) -> Result<Vec<HeldTask>> {
        let mut held = Vec::new();
        for status in statuses {
            held.extend(
                self.server
                    .claims_of(agent, status)?
                    .into_iter()
                    .map(|task| claimed_by(agent.to_owned(), task)),
            );
        }
        Ok(held)
    }

    /// The tasks that are `agent`'s without a session in its name: by a batch claim, by a reservation from before a
    /// restart, or since an orchestrator elsewhere spawned it.
    fn claimed_for(&self, agent: &str) -> Result<Vec<Task>> {
        let mut claimed = [
            self.server.in_flight("claimed")?,
            self.server.in_flight("blocked")?,
        ]
        .concat();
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
            task.claim.assigned_agent.as_deref() == Some(agent) || spawned_for.contains(&&*task.id)
        });
        Ok(claimed)
    }

    /// Every task if that is cheap or asked for, and else the oldest and the newest. Tells which it was.
    pub fn sample(&self, search: Search) -> Result<(Vec<Task>, bool)> {
        if search == Search::Thorough {
            return Ok((self.server.tasks()?, true));
        }
        let (mut tasks, total) = self.server.tasks_from(0, SAMPLE)?;
        if total > tasks.len() {
            let is_this_servers = |journal: &FileTracker| {
                tasks
                    .first()
                    .is_some_and(|first| journal.get(&first.id).is_some())
            };
            if let Some(journal) = self
                .journal()
                .filter(|journal| journal.tasks.len() >= total && is_this_servers(journal))
            {
                return Ok((journal.tasks, true));
            }
            tasks.extend(
                self.server
                    .tasks_from(tasks.len().max(total.saturating_sub(SAMPLE)), SAMPLE)?
                    .0,
            );
        }
        let is_whole = tasks.len() >= total;
        Ok((tasks, is_whole))
    }

    /// The project's journal names every session, if it is this server's and has this very claim.
    fn as_journalled(&self, task: &Task) -> Option<Task> {
        let is_same_claim = |journalled: &&Task| {
            journalled.claimed_at == task.claimed_at && journalled.status == task.status
        };
        self.journal()?.get(&task.id).filter(is_same_claim).cloned()
    }

    fn journal(&self) -> Option<FileTracker> {
        let journal = Source::File(TaskFile {
            named: None,
            tenant: None,
        });
        FileTracker::read(
            &journal,
            Detail::Outline,
            &self.workspace,
            &Warnings::default(),
        )
        .ok()
    }

    fn has_roster_file(&self) -> bool {
        self.workspace.runtime("agents.json").exists()
    }

    fn local_roster(&self) -> &Roster {
        self.local_roster
            .get_or_init(|| Roster::local(&self.workspace, &self.warnings))
    }

    fn servers_roster(&self) -> Result<&Roster> {
        if let Some(roster) = self.servers_roster.get() {
            return Ok(roster);
        }
        let roster = Roster::new(&self.server.roster()?, None, RunState::Unknown);
        Ok(self.servers_roster.get_or_init(|| roster))
    }
}

/// A task that the server says is claimed under the name `agent`, whatever a roster says.
fn claimed_by(agent: String, mut task: Task) -> HeldTask {
    task.claim.session = Some(agent);
    Roster::default().with_holder(task)
}
