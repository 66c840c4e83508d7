//! The tasks of a journal or a saved reply.

use std::collections::HashMap;

use crate::error::{Result, Warnings};
use crate::tasks::holder::HeldTask;
use crate::tasks::roster::Roster;
use crate::tasks::source::Source;
use crate::tasks::{Detail, Task};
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
            .map(|task| HeldTask::new(task.clone(), &self.roster))
            .filter(|held| held.is_held_by(agent))
            .collect()
    }
}
