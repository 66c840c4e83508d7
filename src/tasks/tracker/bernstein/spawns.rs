//! Every agent that was ever spawned for a task, as far as the project's files tell.

use std::path::Path;

use super::run::RunFiles;
use crate::store::workspace::Workspace;
use crate::support::error::Warnings;
use crate::support::folder;
use crate::support::input::{self, MIB};

#[derive(Debug)]
pub struct Spawn {
    pub task_id: String,
    pub agent: String,
    /// When it was spawned, in Unix seconds, or 0 if that is unknown.
    pub at: f64,
}

/// One agent may be named more than once.
pub fn spawns_for(task_ids: &[String], workspace: &Workspace, warnings: &Warnings) -> Vec<Spawn> {
    let files = RunFiles(workspace.sdd());
    let mut spawns = files.spawns_of_recent_runs();
    for agent in files.roster(warnings).unwrap_or_default() {
        spawns.extend(agent.task_ids().iter().map(|task_id| Spawn {
            task_id: task_id.clone(),
            agent: agent.id.clone(),
            at: agent.spawn_ts.unwrap_or(0.0),
        }));
    }
    for agent in folder::names(&workspace.worktrees()).unwrap_or_default() {
        spawns.extend(in_worktree(&workspace.worktrees().join(&agent), &agent));
    }
    spawns.retain(|spawn| task_ids.contains(&spawn.task_id));
    spawns
}

/// The tasks that two files of the agent's worktree name, each with the time of that file.
pub fn in_worktree(worktree: &Path, agent: &str) -> Vec<Spawn> {
    let named_in = |name: &str, id_in: fn(&str) -> Option<String>| {
        let path = worktree.join(name);
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        let at = folder::unix_seconds(file.modified())?;
        let text = input::read(&path, MIB).ok()?;
        let spawn = |task_id| Spawn {
            task_id,
            agent: agent.to_owned(),
            at,
        };
        Some(Vec::from_iter(text.lines().filter_map(id_in).map(spawn)))
    };
    let mut spawns = named_in("CLAUDE.md", id_in_heading).unwrap_or_default();
    spawns.extend(named_in(".sdd/skills/activations.jsonl", id_in_activation).unwrap_or_default());
    spawns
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
