//! Walks from a task back to the tasks that it goes on from. Notes, work and readiness all follow this one walk.

use std::borrow::Borrow;
use std::collections::HashSet;

use super::Task;

/// No job has this many retries and splits. The limit ends a walk in which each step may cost a request.
pub const MOST_PREDECESSORS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    /// The walk visits only the earlier attempts at the same job.
    Retries,
    /// The walk also visits the task that the job was split from, and goes on from there.
    RetriesAndSplits,
}

pub struct Predecessor<T> {
    pub id: String,
    /// An earlier attempt is named even if the tracker no longer has it.
    pub task: Option<T>,
}

/// Returns at most `most` predecessors of `task`, nearest first. `find` looks a task up by its id.
pub fn predecessors<T: Borrow<Task>, E>(
    task: &Task,
    follow: Follow,
    most: usize,
    mut find: impl FnMut(&str) -> Result<Option<T>, E>,
) -> Result<Vec<Predecessor<T>>, E> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = links(task, follow);
    while found.len() < most
        && let Some((id, is_parent)) = pending.pop()
    {
        if id == task.id || !seen.insert(id.clone()) {
            continue;
        }
        let earlier = find(&id)?;
        let known: Option<&Task> = earlier.as_ref().map(Borrow::borrow);
        // A parent that was not refused has only delegated some of its work, and keeps its own note.
        if is_parent && !known.is_some_and(Task::was_refused) {
            continue;
        }
        pending.extend(known.into_iter().flat_map(|earlier| links(earlier, follow)));
        found.push(Predecessor { id, task: earlier });
    }
    Ok(found)
}

/// The ids that `task` names, each with whether it is its parent. The nearest comes last, to be visited first.
fn links(task: &Task, follow: Follow) -> Vec<(String, bool)> {
    let parent = task
        .extras
        .parent_task_id
        .iter()
        .filter(|_| follow == Follow::RetriesAndSplits);
    let attempts = task
        .extras
        .original_task_id
        .iter()
        .chain(&task.extras.retry_of);
    parent
        .map(|id| (id.clone(), true))
        .chain(attempts.map(|id| (id.clone(), false)))
        .collect()
}
