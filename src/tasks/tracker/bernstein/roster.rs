//! The agents that the orchestrator spawned, and their tasks.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use super::run::{RunFiles, RunLog};
use super::spawns::{self, Spawn};
use crate::store::workspace::Workspace;
use crate::support::error::Warnings;
use crate::support::input::{self, MAX_DOCUMENT};
use crate::support::{folder, process};
use crate::tasks::{RunState, Task};

pub const ROSTER_FILE: &str = "agents.json";
/// Bernstein puts this in the id of an agent that it starts in the worktree of one that has died.
const RESUMED: &str = "-resume-";

/// An entry of the roster, as the file and the server's `/status` have it.
#[derive(Debug, Deserialize)]
pub struct RosterEntry {
    pub id: String,
    pub status: Option<String>,
    task_ids: Option<Vec<String>>,
    role: Option<String>,
    pid: Option<u32>,
    pub spawn_ts: Option<f64>,
}

impl RunFiles {
    /// Returns `None` if there is no readable roster.
    pub fn roster(&self, warnings: &Warnings) -> Option<Vec<RosterEntry>> {
        #[derive(Deserialize)]
        struct RosterFile {
            agents: Vec<RosterEntry>,
        }
        let path = self.runtime(ROSTER_FILE);
        let read = || -> anyhow::Result<RosterFile> {
            Ok(input::json(&input::read(&path, MAX_DOCUMENT)?)?)
        };
        let name = path.display();
        let warn = |error| warnings.add(format!("skipped the agent roster {name}: {error:#}"));
        Some(path.exists().then(read)?.map_err(warn).ok()?.agents)
    }
}

impl RosterEntry {
    /// An orchestrator that is busy or shutting down does not notice that an agent has gone.
    pub fn check_process(&mut self) {
        if !self.is_dead()
            && let Some(pid) = self.pid.filter(|pid| *pid > 0)
            && !process::is_running(pid, &self.id, self.spawn_ts)
        {
            self.status = Some("dead".to_owned());
        }
    }

    pub fn task_ids(&self) -> &[String] {
        self.task_ids.as_deref().unwrap_or_default()
    }

    fn is_dead(&self) -> bool {
        let status = self.status.as_deref().unwrap_or_default();
        status.eq_ignore_ascii_case("dead")
    }

    /// The orchestrator keeps the roster. Once it is gone, only an agent's own process can tell.
    fn is_alive(&self, run: RunState) -> Option<bool> {
        if self.is_dead() {
            Some(false)
        } else if run.is_over() {
            self.pid
                .map(|pid| process::is_running(pid, &self.id, self.spawn_ts))
        } else {
            Some(true)
        }
    }
}

/// The agents that the orchestrator spawned, by task.
#[derive(Debug, Default)]
pub struct Roster<'log> {
    ids: HashSet<String>,
    /// The latest agent that the run's log names, and the roster does not.
    logged_for: HashMap<&'log str, &'log str>,
    /// The latest agent that is not known to be dead, else the latest, and whether it lives.
    agent_of: HashMap<String, (String, Option<bool>)>,
    /// The latest agent that only its worktree tells of.
    newcomer_of: HashMap<String, Spawn>,
}

impl<'log> Roster<'log> {
    /// The run's log fills in for a roster that was deleted when the run ended.
    pub fn new(agents: &[RosterEntry], log: Option<&'log RunLog>, run: RunState) -> Self {
        let mut roster = Self {
            ids: agents.iter().map(|agent| agent.id.clone()).collect(),
            logged_for: HashMap::with_capacity(log.map_or(0, |log| log.spawns.len())),
            ..Self::default()
        };
        for (task_id, agent) in log.iter().flat_map(|log| &log.spawns) {
            if !roster.ids.contains(agent) {
                roster.logged_for.insert(task_id, agent);
            }
        }
        for agent in agents {
            let is_alive = agent.is_alive(run);
            for task_id in agent.task_ids() {
                let has_living_agent =
                    matches!(roster.agent_of.get(task_id), Some((_, Some(true))));
                if is_alive == Some(true) || !has_living_agent {
                    roster
                        .agent_of
                        .insert(task_id.clone(), (agent.id.clone(), is_alive));
                }
            }
        }
        roster
    }

    /// What the project's own files say, taking the orchestrator to be alive.
    pub fn local(workspace: &Workspace, warnings: &Warnings) -> Self {
        let agents = RunFiles(workspace.sdd())
            .roster(warnings)
            .unwrap_or_default();
        Self::new(&agents, None, RunState::Unknown).with_worktrees(&workspace.worktrees())
    }

    /// An agent is at work for many seconds before the roster has it, but its worktree names its tasks from the start.
    pub fn with_worktrees(mut self, worktrees: &Path) -> Self {
        let mut newcomers = folder::names(worktrees).unwrap_or_default();
        newcomers.retain(|agent| !self.has(agent));
        for agent in newcomers {
            let worktree = worktrees.join(&agent);
            // A resumed agent's worktree was its predecessor's and has only been renamed, so its files are older than it.
            let resumed = worktree.metadata().ok().filter(|_| agent.contains(RESUMED));
            let renamed_at = resumed.and_then(|folder| folder::changed_at(&folder));
            for mut spawn in spawns::in_worktree(&worktree, &agent) {
                spawn.at = renamed_at.unwrap_or(spawn.at);
                let known = self.newcomer_of.get(&spawn.task_id);
                if known.is_none_or(|known| known.at < spawn.at) {
                    self.newcomer_of.insert(spawn.task_id.clone(), spawn);
                }
            }
        }
        self
    }

    pub fn has(&self, agent: &str) -> bool {
        self.ids.contains(agent)
    }

    /// The agent that was spawned for `task`, and whether it lives.
    pub fn agent_for(&self, task: &Task) -> Option<(&str, Option<bool>)> {
        /// The clocks of the server and of the file system may differ by this many seconds.
        const SLACK: f64 = 5.0;
        let listed = self
            .agent_of
            .get(&task.id)
            .map(|(agent, is_alive)| (&**agent, *is_alive))
            .or_else(|| Some((*self.logged_for.get(&*task.id)?, None)));
        // A worktree that is older than the claim is left from an agent before.
        let is_current = |spawn: &&Spawn| {
            task.claimed_at
                .is_none_or(|claimed_at| spawn.at + SLACK >= claimed_at)
        };
        // A resumed agent's worktree names the attempt of its predecessor, which may be an earlier one.
        let resumed = task
            .earlier_attempts()
            .filter_map(|id| self.newcomer_of.get(id))
            .filter(|spawn| spawn.agent.contains(RESUMED));
        let own = self.newcomer_of.get(&task.id);
        let newcomer = own.into_iter().chain(resumed).find(is_current);
        let newcomer = newcomer.map(|spawn| (spawn.agent.as_str(), None));
        listed
            .filter(|(_, is_alive)| *is_alive == Some(true))
            .or(newcomer)
            .or(listed)
    }

    /// The ids of the tasks that `agent` was spawned for, in order.
    pub fn tasks_of(&self, agent: &str) -> Vec<&str> {
        let listed = self.agent_of.iter().filter(|(_, (its, _))| its == agent);
        let unlisted = self.newcomer_of.values().filter(|it| it.agent == agent);
        let mut task_ids = Vec::from_iter(listed.map(|(task_id, _)| &**task_id));
        task_ids.extend(unlisted.map(|spawn| &*spawn.task_id));
        task_ids.sort_unstable();
        task_ids
    }
}

/// The living agent that works in the worktree of `agent`, if the roster says that `agent` is dead.
///
/// The roster does not say where an agent works. A successor is one without a worktree of its own that has a task of the
/// dead agent, or else the only such agent of the same role.
pub fn successor_of(agent: &str, workspace: &Workspace) -> Option<String> {
    let roster = RunFiles(workspace.sdd()).roster(&Warnings::default())?;
    let dead = roster.iter().find(|it| it.id == agent && it.is_dead())?;
    let mut candidates: Vec<&RosterEntry> = roster
        .iter()
        .filter(|entry| !entry.is_dead() && !workspace.worktrees().join(&entry.id).exists())
        .collect();
    let shares_a_task = |entry: &RosterEntry| {
        entry
            .task_ids()
            .iter()
            .any(|id| dead.task_ids().contains(id))
    };
    if let Some(heir) = candidates.iter().find(|entry| shares_a_task(entry)) {
        return Some(heir.id.clone());
    }
    candidates.retain(|entry| entry.role == dead.role);
    let [only] = candidates[..] else { return None };
    Some(only.id.clone())
}
