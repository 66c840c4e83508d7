//! What happened to each job between two snapshots.

mod side;

use serde::Serialize;

use super::snapshot::PartialState;
use super::snapshot::store::StoredSnapshot;
use super::snapshot::summary::SnapshotSummary;
use crate::git::Commit;
use crate::project::Project;
use crate::tasks::tracker::bernstein::cost;
use crate::tasks::{Phase, Task};
use side::{SeenJob, Side};

#[derive(Debug, Serialize)]
pub struct Diff {
    pub old: SnapshotSummary,
    pub new: SnapshotSummary,
    #[serde(flatten)]
    pub changes: Changes,
    pub cost_spent: Option<f64>,
    /// `None` if this checkout lacks either commit.
    pub commits: Option<Vec<Commit>>,
}

impl Diff {
    pub fn between(project: &Project, old: &StoredSnapshot, new: &StoredSnapshot) -> Self {
        let mut commits = project
            .readable_checkout()
            .and_then(|it| it.log_between(&old.state.git_sha, &new.state.git_sha));
        project.secrets.redact_all(&mut commits);
        let changes = Changes::between(&old.state, &new.state);
        Self {
            old: SnapshotSummary::of(old, &project.secrets),
            new: SnapshotSummary::of(new, &project.secrets),
            cost_spent: cost_between(&old.state, &new.state).filter(|_| !changes.different_runs),
            changes,
            commits,
        }
    }
}

/// A job in a diff, as the newer snapshot has it, or the older one if it is gone.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    pub id: String,
    /// Unknown if only a file of Bernstein's has the job.
    pub title: Option<String>,
    pub status: Option<String>,
    pub previous_status: Option<String>,
    /// As `status`, but `accepted` or `working` for a job in flight.
    pub state: Option<String>,
    pub previous_state: Option<String>,
    pub reason: Option<String>,
    pub attempts: usize,
    /// Its id in the older snapshot, if that was another.
    pub previous_id: Option<String>,
    /// Why the attempt before this one failed.
    pub last_failure: Option<String>,
    pub holder: Option<String>,
    pub holder_alive: Option<bool>,
    /// Bernstein marked it done after its agent was gone.
    pub auto_completed: bool,
}

/// A job is in every list that applies: one that was added and then finished is in both.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Changes {
    pub finished: Vec<Change>,
    pub started: Vec<Change>,
    pub added: Vec<Change>,
    pub failed: Vec<Change>,
    pub retried: Vec<Change>,
    /// Finished before, and not now.
    pub regressed: Vec<Change>,
    pub gone: Vec<Change>,
    /// Moved in a way that no other list covers, such as being blocked or released.
    pub changed: Vec<Change>,
    /// Finished jobs of which a file of Bernstein's does not tell whether they were before.
    pub undetermined: usize,
    /// The two snapshots have no task in common, so their jobs were paired by title.
    pub different_runs: bool,
    pub paired_by_title: usize,
    /// Titles that both runs have, and one has more than once. Their jobs count as added and gone.
    pub ambiguous_titles: Vec<String>,
}

impl Changes {
    pub fn between(old: &PartialState, new: &PartialState) -> Self {
        let old = Side::of(old);
        let new = Side::of(new);
        let mut changes = Self {
            different_runs: old.is_of_another_run_than(&new),
            ..Self::default()
        };
        let mut is_still_there = vec![false; old.jobs.len()];
        for (at, job) in new.jobs.iter().enumerate() {
            let matches: Vec<usize> = if changes.different_runs {
                let twin = changes.pair_by_title(at, &old, &new);
                changes.paired_by_title += usize::from(twin.is_some());
                Vec::from_iter(twin)
            } else {
                old.positions_of(job).collect()
            };
            for at in &matches {
                is_still_there[*at] = true;
            }
            let before = matches.first().map(|at| &old.jobs[*at]);
            changes.note(job, before, &old, &new);
        }
        for (job, is_still_there) in old.jobs.iter().zip(is_still_there) {
            if new.is_whole && !is_still_there {
                changes.gone.push(Change {
                    status: None,
                    state: None,
                    ..change(job, Some(job))
                });
            }
        }
        changes
    }

    /// Each list by its name, the worst news first.
    pub fn lists(&self) -> [(&'static str, &[Change]); 8] {
        [
            ("regressed", &self.regressed),
            ("failed", &self.failed),
            ("finished", &self.finished),
            ("started", &self.started),
            ("retried", &self.retried),
            ("added", &self.added),
            ("changed", &self.changed),
            ("gone", &self.gone),
        ]
    }

    /// Where `old` has the job that `new` has `at`, if a plan put its id in the title, or each has exactly one of that title.
    fn pair_by_title(&mut self, at: usize, old: &Side<'_>, new: &Side<'_>) -> Option<usize> {
        let job = &new.jobs[at];
        if let Some(planned_from) = old.position_of_planned(job) {
            return Some(planned_from);
        }
        match (old.namesakes_of(job), new.namesakes_of(job)) {
            ([twin], [_]) => return Some(*twin),
            ([_, ..], [first, ..]) if *first == at => self
                .ambiguous_titles
                .extend(job.task.map(|task| task.title.clone())),
            _ => {}
        }
        None
    }

    fn note(
        &mut self,
        job: &SeenJob<'_>,
        before: Option<&SeenJob<'_>>,
        old: &Side<'_>,
        new: &Side<'_>,
    ) {
        let within_the_run = before.filter(|_| !self.different_runs);
        let is_new_attempt = within_the_run.is_some_and(|before| before.id != job.id);
        let was_open =
            before.is_none() && old.has_next_step(job) && new.namesakes_of(job).len() == 1;
        // Whether the job came into its phase in between, if that can be known.
        let has_moved = match before {
            Some(before) => Some(
                before.phase != job.phase
                    || (is_new_attempt && job.phase != Phase::Done)
                    || within_the_run.is_some_and(|it| job.has_failed_since(it)),
            ),
            None => {
                (was_open || old.would_list(job)).then_some(!(was_open && job.phase == Phase::Open))
            }
        };
        let entered = |phase| job.phase == phase && has_moved == Some(true);
        // A file of Bernstein's has no lineage, so a strange id in it may be a retry.
        let is_added = before.is_none() && old.is_whole && new.is_whole;
        let has_failed = entered(Phase::Failed) || entered(Phase::Lost);
        let is_retried = is_new_attempt || ((is_added || self.different_runs) && job.attempts > 1);
        let was_done = before.is_some_and(|before| before.phase == Phase::Done);
        let tasks = before.and_then(|before| before.task).zip(job.task);
        let completion_differs =
            tasks.is_some_and(|(then, now)| then.was_auto_completed() != now.was_auto_completed());
        let has_changed = has_moved == Some(true)
            || completion_differs
            || within_the_run.is_some_and(|before| job.has_other_holder_than(before));

        let mut is_listed = false;
        for (list, applies) in [
            (&mut self.finished, entered(Phase::Done)),
            (&mut self.started, entered(Phase::InFlight)),
            (&mut self.failed, has_failed),
            (&mut self.added, is_added),
            (&mut self.retried, is_retried),
            (&mut self.regressed, was_done && job.phase != Phase::Done),
        ] {
            if applies {
                list.push(change(job, before));
                is_listed = true;
            }
        }
        if has_changed && !is_listed {
            self.changed.push(change(job, before));
        }
        self.undetermined += usize::from(has_moved.is_none() && job.phase == Phase::Done);
    }
}

fn change(job: &SeenJob<'_>, before: Option<&SeenJob<'_>>) -> Change {
    let status = |job: &SeenJob<'_>| job.task.map(|task| task.status.to_string());
    let state = |job: &SeenJob<'_>| job.state.map(str::to_owned);
    Change {
        id: job.id.to_owned(),
        title: job
            .task
            .or(before.and_then(|before| before.task))
            .map(|task| task.title.clone()),
        status: status(job),
        previous_status: before.and_then(status),
        state: state(job),
        previous_state: before.and_then(state),
        reason: job.task.and_then(|task| task.reason.clone()),
        attempts: job.attempts,
        previous_id: before
            .filter(|before| before.id != job.id)
            .map(|before| before.id.to_owned()),
        last_failure: job.last_failure.map(str::to_owned),
        auto_completed: job.task.is_some_and(Task::was_auto_completed),
        holder: job.task.and_then(|task| task.holder.clone()),
        holder_alive: job.task.and_then(|task| task.holder_alive),
    }
}

/// What was spent in between. Unknown if either cost is, or if they are of two orchestrators, which each count from 0.
fn cost_between(old: &PartialState, new: &PartialState) -> Option<f64> {
    let [old_run, new_run] =
        [old, new].map(|state| state.run.as_ref().and_then(|run| run.id.as_ref()));
    if old_run.zip(new_run).is_some_and(|(old, new)| old != new) {
        return None;
    }
    let spent = new.cost()? - old.cost()?;
    (spent >= 0.0).then(|| cost::rounded(spent))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::snapshot::summary::Counts;
    use crate::tasks::samples::{retry, tangled, task};
    use proptest::prelude::*;

    fn ours(tasks: impl Into<Vec<Task>>) -> PartialState {
        PartialState::default().with_tasks(tasks.into(), chrono::DateTime::UNIX_EPOCH)
    }

    /// What `bernstein checkpoint` would have saved: it does not count closed tasks.
    fn bernsteins(tasks: impl Into<Vec<Task>>) -> PartialState {
        let tasks = tasks.into();
        let done = tasks
            .iter()
            .filter(|task| task.status.name() == "done")
            .take(500);
        let completed_task_ids = done.map(|task| task.id.clone()).collect();
        PartialState {
            completed_task_ids,
            tasks: None,
            ..ours(tasks)
        }
    }

    fn ids(changes: &[Change]) -> Vec<&str> {
        changes.iter().map(|change| &*change.id).collect()
    }

    #[test]
    fn a_retry_is_the_same_job() {
        let new = ours([task("a", "failed"), retry("b", "done", "a")]);
        let changes = Changes::between(&ours([task("a", "claimed")]), &new);
        assert_eq!(
            [ids(&changes.finished), ids(&changes.retried)],
            [["b"], ["b"]]
        );
        assert!(changes.added.is_empty() && changes.failed.is_empty() && changes.gone.is_empty());
    }

    #[test]
    fn a_list_cut_at_500_proves_nothing_about_the_rest() {
        let mut tasks: Vec<Task> = (0..600).map(|n| task(&n.to_string(), "done")).collect();
        tasks.push(task("last", "claimed"));
        let old = bernsteins(tasks.clone());
        tasks[600] = task("last", "done");
        let changes = Changes::between(&old, &ours(tasks));
        assert_eq!(
            (ids(&changes.finished), changes.undetermined),
            (vec!["last"], 100)
        );
        assert!(changes.added.is_empty());
    }

    /// The same tasks later: statuses move, but a closed task stays closed.
    fn later() -> impl Strategy<Value = (Vec<Task>, Vec<Task>)> {
        (tangled(), tangled()).prop_map(|(old, moves)| {
            let mut new = old.clone();
            for (task, moved) in new
                .iter_mut()
                .zip(moves)
                .filter(|(task, _)| task.status.name() != "closed")
            {
                task.status = moved.status;
            }
            (old, new)
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_snapshot_does_not_differ_from_itself(tasks in tangled()) {
            prop_assert_eq!(Changes::between(&ours(tasks.clone()), &ours(tasks)), Changes::default());
        }

        #[test]
        fn finished_and_regressed_account_for_the_done_count((old, new) in later()) {
            let old = ours(old);
            let new = ours(new);
            let changes = Changes::between(&old, &new);
            prop_assert_eq!(
                Counts::of(&old).done + changes.finished.len(),
                Counts::of(&new).done + changes.regressed.len()
            );
        }

        #[test]
        fn what_is_claimed_from_bernsteins_files_is_true((old, new) in later()) {
            let unlinked = |tasks: Vec<Task>| -> Vec<Task> {
                tasks.into_iter().map(|task| crate::tasks::samples::linked(task, None, None)).collect()
            };
            let old = unlinked(old);
            let new = unlinked(new);
            let truth = Changes::between(&ours(old.clone()), &ours(new.clone()));
            for claimed in [
                Changes::between(&bernsteins(old.clone()), &ours(new.clone())),
                Changes::between(&ours(old.clone()), &bernsteins(new.clone())),
                Changes::between(&bernsteins(old), &bernsteins(new)),
            ] {
                let lists = |c: &Changes| {
                    [&c.finished, &c.started, &c.added, &c.failed, &c.retried, &c.regressed, &c.gone].map(Vec::clone)
                };
                for (claimed, truth) in lists(&claimed).iter().zip(lists(&truth)) {
                    prop_assert!(ids(claimed).iter().all(|id| ids(&truth).contains(id)), "{claimed:?} of {truth:?}");
                }
            }
        }
    }
}
