//! Every agent that was ever spawned for a task, as far as the project's files tell.

use super::roster::{RosterEntry, assigned_tasks};
use super::run::RunFiles;
use crate::store::workspace::Workspace;
use crate::support::error::Warnings;
use crate::support::folder;

pub struct Spawn {
    pub task_id: String,
    pub agent: String,
    /// When it was spawned, in Unix seconds, or 0 if that is unknown.
    pub at: f64,
}

/// One agent may be named more than once.
pub fn spawns_for(task_ids: &[String], workspace: &Workspace, warnings: &Warnings) -> Vec<Spawn> {
    let logged = RunFiles(workspace.sdd())
        .spawns_of_recent_runs()
        .into_iter();
    let mut spawns: Vec<Spawn> = logged
        .map(|(task_id, agent, at)| Spawn { task_id, agent, at })
        .collect();
    for agent in
        RosterEntry::read_all(&workspace.runtime("agents.json"), warnings).unwrap_or_default()
    {
        let spawn = |task_id| Spawn {
            task_id,
            agent: agent.id.clone(),
            at: agent.spawn_ts.unwrap_or(0.0),
        };
        spawns.extend(agent.task_ids.iter().flatten().cloned().map(spawn));
    }
    for agent in folder::names(&workspace.worktrees()).unwrap_or_default() {
        let tasks = assigned_tasks(&workspace.worktrees().join(&agent));
        spawns.extend(tasks.into_iter().map(|(task_id, at)| Spawn {
            task_id,
            agent: agent.clone(),
            at,
        }));
    }
    spawns.retain(|spawn| task_ids.contains(&spawn.task_id));
    spawns
}
