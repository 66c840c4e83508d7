//! The tasks of a journal or a saved reply.

pub mod contents;
mod journal;
mod reply;
mod tenants;

use std::collections::HashMap;

use super::bernstein::roster::Roster;
use super::source::Source;
use crate::error::{Result, Warnings};
use crate::task::holder::HeldTask;
use crate::task::{Detail, Task};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct FileTracker {
    pub tasks: Vec<Task>,
    position: HashMap<String, usize>,
    pub roster: Roster,
}

impl FileTracker {
    pub fn read(
        source: &Source,
        detail: Detail,
        workspace: &Workspace,
        warnings: &Warnings,
    ) -> Result<Self> {
        let tasks = source.list(detail, workspace, warnings)?.tasks;
        let position = tasks
            .iter()
            .enumerate()
            .map(|(at, task)| (task.id.clone(), at))
            .collect();
        Ok(Self {
            tasks,
            position,
            roster: Roster::local(workspace, warnings),
        })
    }

    pub fn get(&self, id: &str) -> Option<&Task> {
        self.position.get(id).map(|at| &self.tasks[*at])
    }

    pub fn held_by(&self, agent: &str) -> Vec<HeldTask> {
        let claimed = self.tasks.iter().filter(|task| task.can_be_held());
        claimed
            .map(|task| self.roster.with_holder(task.clone()))
            .filter(|held| held.is_held_by(agent))
            .collect()
    }
}
