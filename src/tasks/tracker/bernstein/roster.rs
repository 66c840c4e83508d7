//! The agents that the orchestrator spawned, and their tasks.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use super::run::RunLog;
use crate::store::workspace::Workspace;
use crate::support::error::Warnings;
use crate::support::input::{self, MAX_DOCUMENT, MIB};
use crate::support::{folder, process};
use crate::tasks::{RunState, Task};

/// Bernstein puts this in the id of an agent that it starts in the worktree of one that has died.
const RESUMED: &str = "-resume-";

/// An entry of the roster, as the file and the server's `/status` have it.
#[derive(Debug, Deserialize)]
pub struct RosterEntry {
    pub id: String,
    pub status: Option<String>,
    pub task_ids: Option<Vec<String>>,
    role: Option<String>,
    pid: Option<u32>,
    pub spawn_ts: Option<f64>,
}

impl RosterEntry {
    /// Returns `None` if there is no readable roster at `path`.
    pub fn read_all(path: &Path, warnings: &Warnings) -> Option<Vec<Self>> {
        #[derive(Deserialize)]
        struct RosterFile {
            agents: Vec<RosterEntry>,
        }
        let read = || -> anyhow::Result<RosterFile> {
            Ok(input::json(&input::read(path, MAX_DOCUMENT)?)?)
        };
        let warn = |error| {
            warnings.add(format!(
                "skipped the agent roster {}: {error:#}",
                path.display()
            ))
        };
        Some(path.exists().then(read)?.map_err(warn).ok()?.agents)
    }

    /// An orchestrator that is busy or shutting down does not notice that an agent has gone.
    pub fn check_process(&mut self) {
        if self.is_alive(RunState::Running) == Some(true)
            && let Some(pid) = self.pid.filter(|pid| *pid > 0)
            && !process::is_running(pid, &self.id, self.spawn_ts)
        {
            self.status = Some("dead".to_owned());
        }
    }

    /// The orchestrator keeps the roster. Once it is gone, only an agent's own process can tell.
    fn is_alive(&self, run: RunState) -> Option<bool> {
        if self
            .status
            .as_ref()
            .is_some_and(|status| status.eq_ignore_ascii_case("dead"))
        {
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
    /// The latest agent that only its worktree tells of, and when that was set up, in Unix seconds.
    newcomer_of: HashMap<String, (String, f64)>,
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
            for task_id in agent.task_ids.iter().flatten() {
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
        let agents =
            RosterEntry::read_all(&workspace.runtime("agents.json"), warnings).unwrap_or_default();
        Self::new(&agents, None, RunState::Unknown).with_worktrees(&workspace.worktrees())
    }

    /// An agent is at work for many seconds before the roster has it, but its worktree names its tasks from the start.
    pub fn with_worktrees(mut self, worktrees: &Path) -> Self {
        for agent in folder::names(worktrees)
            .unwrap_or_default()
            .into_iter()
            .filter(|agent| !self.ids.contains(agent))
        {
            let worktree = worktrees.join(&agent);
            // A resumed agent's worktree was its predecessor's and has only been renamed, so its files are older than it.
            let renamed_at = worktree
                .metadata()
                .ok()
                .filter(|_| agent.contains(RESUMED))
                .and_then(|folder| folder::changed_at(&folder));
            for (task_id, written_at) in assigned_tasks(&worktree) {
                let set_up_at = renamed_at.unwrap_or(written_at);
                if self
                    .newcomer_of
                    .get(&task_id)
                    .is_none_or(|(_, known)| *known < set_up_at)
                {
                    self.newcomer_of.insert(task_id, (agent.clone(), set_up_at));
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
        let is_current = |(_, set_up_at): &&(String, f64)| {
            task.claimed_at
                .is_none_or(|claimed_at| set_up_at + SLACK >= claimed_at)
        };
        // A resumed agent's worktree names the attempt of its predecessor, which may be an earlier one.
        let resumed = task
            .earlier_attempts()
            .filter_map(|id| self.newcomer_of.get(id))
            .filter(|(agent, _)| agent.contains(RESUMED));
        let newcomer = self
            .newcomer_of
            .get(&task.id)
            .into_iter()
            .chain(resumed)
            .find(is_current);
        let newcomer = newcomer.map(|(agent, _)| (agent.as_str(), None));
        listed
            .filter(|(_, is_alive)| *is_alive == Some(true))
            .or(newcomer)
            .or(listed)
    }

    /// The ids of the tasks that `agent` was spawned for, in order.
    pub fn tasks_of(&self, agent: &str) -> Vec<&str> {
        let listed = self
            .agent_of
            .iter()
            .map(|(task_id, (its_agent, _))| (task_id, its_agent));
        let all = listed.chain(
            self.newcomer_of
                .iter()
                .map(|(task_id, (its_agent, _))| (task_id, its_agent)),
        );
        let mut task_ids: Vec<&str> = all
            .filter(|(_, its_agent)| *its_agent == agent)
            .map(|(task_id, _)| &**task_id)
            .collect();
        task_ids.sort_unstable();
        task_ids
    }
}

/// The living agent that works in the worktree of `agent`, if the roster says that `agent` is dead.
///
/// The roster does not say where an agent works. A successor is one without a worktree of its own that has a task of the
/// dead agent, or else the only such agent of the same role.
pub fn successor_of(agent: &str, workspace: &Workspace) -> Option<String> {
    let roster = RosterEntry::read_all(&workspace.runtime("agents.json"), &Warnings::default())?;
    let is_alive = |entry: &RosterEntry| entry.is_alive(RunState::Unknown) == Some(true);
    let dead = roster
        .iter()
        .find(|entry| entry.id == agent && !is_alive(entry))?;
    let mut candidates: Vec<&RosterEntry> = roster
        .iter()
        .filter(|entry| is_alive(entry) && !workspace.worktrees().join(&entry.id).exists())
        .collect();
    let was_its_task = |id: &String| dead.task_ids.iter().flatten().any(|its| its == id);
    if let Some(heir) = candidates
        .iter()
        .find(|entry| entry.task_ids.iter().flatten().any(was_its_task))
    {
        return Some(heir.id.clone());
    }
    candidates.retain(|entry| entry.role == dead.role);
    let [only] = candidates[..] else { return None };
    Some(only.id.clone())
}

/// The tasks that two files of a worktree name, each with the time of that file.
pub fn assigned_tasks(worktree: &Path) -> Vec<(String, f64)> {
    let mut tasks = ids_in(&worktree.join("CLAUDE.md"), id_in_heading);
    let activations = worktree.join(".sdd/skills/activations.jsonl");
    tasks.extend(ids_in(&activations, id_in_activation));
    tasks
}

fn ids_in(path: &Path, id_in: fn(&str) -> Option<String>) -> Vec<(String, f64)> {
    let file = path.metadata().ok().filter(|file| file.is_file());
    let Some(written_at) = file.and_then(|file| folder::unix_seconds(file.modified())) else {
        return Vec::new();
    };
    let text = input::read(path, MIB).unwrap_or_default();
    let ids = text.lines().filter_map(id_in);
    ids.map(|id| (id, written_at)).collect()
}

fn id_in_heading(line: &str) -> Option<String> {
    let heading = line.strip_prefix("### Task ")?.trim_end();
    let (_, id) = heading.strip_suffix(')')?.rsplit_once("(id=")?;
    Some(id.to_owned())
}

fn id_in_activation(line: &str) -> Option<String> {
    let activation: serde_json::Value = input::json(line).ok()?;
    Some(activation["task_id"].as_str()?.to_owned())
}
