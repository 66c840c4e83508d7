//! What a checkout knows of its tasks while their own tracker gives no answer.

pub mod memo;

use std::collections::HashSet;

use indexmap::IndexSet;

use super::change::TaskChanges;
use super::file::FileTracker;
use super::{Listing, NoteSharing, Search, TaskSample, Tracker};
use crate::support::error::{Error, Result};
use crate::tasks::{Detail, HeldTask, Task};
use memo::{LastSeenTask, Memos};

/// Records, beside the memos and the journal, that show who has held a task.
pub trait Evidence {
    fn task_ids(&self) -> Result<Vec<String>>;

    /// The task as it was when its latest record was written.
    fn last_state(&self, task_id: &str) -> Result<Option<HeldTask>>;
}

/// Readers get only the tasks of the project's journal. An agent that means to act is also vouched for by memos and
/// by its notes.
pub struct RememberedTracker {
    pub journal: FileTracker,
    pub memos: Memos,
    pub evidence: Box<dyn Evidence>,
    pub outage: Error,
}

impl Tracker for RememberedTracker {
    fn list(&self, _detail: Detail) -> Result<Listing> {
        Err(self.outage.clone())
    }

    /// A journal that is missing or unreadable only means that less is known.
    fn sample(&self, search: Search) -> Result<TaskSample> {
        let mut tasks = self
            .journal
            .sample(search)
            .map(|sample| sample.tasks)
            .unwrap_or_default();
        let seen = self.memos.all().filter_map(|memo| memo.last_seen);
        tasks.extend(seen.map(|seen| seen.into_task().task));
        for id in self.evidence.task_ids()? {
            tasks.extend(self.evidence.last_state(&id)?.map(|held| held.task));
        }
        let mut listed = HashSet::new();
        tasks.retain(|task| listed.insert(task.id.clone()));
        Ok(TaskSample {
            tasks,
            is_whole: false,
        })
    }

    fn get(&self, id: &str) -> Result<Option<Task>> {
        Ok(self.journal.get(id).unwrap_or_default())
    }

    fn holder_of(&self, task: Task, likely: &[&str]) -> Result<HeldTask> {
        self.journal.holder_of(task, likely)
    }

    fn get_for(&self, id: &str, agent: &str, _author: Option<&str>) -> Result<Option<HeldTask>> {
        let noted = self.evidence.last_state(id)?;
        let last_seen = self.memos.of(id).last_seen.map(LastSeenTask::into_task);
        let journalled = self.journal.get_for(id, agent, None).unwrap_or_default();
        Ok(best_known(
            agent,
            [noted, last_seen, journalled].into_iter().flatten(),
        ))
    }

    fn claims(&self, agent: &str, search: Search) -> Result<Vec<HeldTask>> {
        let journalled = self.journal.claims(agent, search).unwrap_or_default();
        let mut ids: IndexSet<String> = journalled
            .into_iter()
            .filter(|held| held.is_held_by(agent))
            .map(|held| held.task.id)
            .collect();
        let seen = self.memos.unfinished_of(agent).map(|seen| seen.task_id);
        let may_be_held = |id: &String| {
            let memo = self.memos.of(id);
            !memo.is_over && !memo.was_released
        };
        ids.extend(seen.chain(self.evidence.task_ids()?).filter(may_be_held));
        ids.iter()
            .filter_map(|id| self.get_for(id, agent, None).transpose())
            .collect()
    }

    fn has_runs(&self) -> bool {
        self.journal.has_runs()
    }

    fn changes(&self) -> Result<&dyn TaskChanges> {
        Err(self.outage.clone())
    }

    fn note_sharing(&self) -> NoteSharing<'_> {
        NoteSharing::Later(self.outage.to_string())
    }
}

/// Of all the states in which a task was seen, picks the one under the latest claim.
///
/// It does not count that the task was once seen open. A note that is saved under an ended claim does no harm, while
/// a note that is refused may be lost.
fn best_known(agent: &str, states: impl IntoIterator<Item = HeldTask>) -> Option<HeldTask> {
    let claimed = states
        .into_iter()
        .filter(|held| held.task.can_be_held() || held.task.has_ended());
    claimed.max_by_key(|held| {
        (
            held.task.claimed_at_ms(),
            held.task.has_ended(),
            held.is_held_by(agent),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::samples::held;

    #[test]
    fn without_a_server_the_latest_claim_counts() {
        let holds = |states: &[HeldTask]| {
            best_known("me", states.to_vec()).map(|known| known.is_held_by("me"))
        };
        let accepted = held("claimed", "me", 2.0);
        assert_eq!(
            holds(&[
                accepted.clone(),
                held("claimed", "other", 1.0),
                held("failed", "", 1.0)
            ]),
            Some(true)
        );
        assert_eq!(
            holds(&[
                accepted.clone(),
                held("open", "", 3.0),
                held("claimed", "orchestrator", 2.0)
            ]),
            Some(true)
        );
        assert_eq!(
            holds(&[accepted.clone(), held("claimed", "other", 3.0)]),
            Some(false)
        );
        assert_eq!(holds(&[accepted, held("done", "", 2.0)]), Some(false));
        assert_eq!(holds(&[held("open", "", 1.0)]), None);
    }
}
