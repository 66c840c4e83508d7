//! Groups attempts into jobs. A retry is a new task, but people count it as the same job.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::convert::Infallible;

use indexmap::IndexSet;
use serde::Serialize;

use super::lineage::{self, Follow, MOST_PREDECESSORS};
use super::{Code, CodeState, Phase, Task};

/// The section of the panel that a job is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Group {
    /// Done or closed.
    Done,
    /// Claimed, by an agent that is not known to be dead.
    InFlight,
    /// Open, whether or not it can start.
    Next,
    /// Failed, blocked, awaiting approval, lost, or held by a dead agent.
    Attention,
    /// Cancelled, or waiting for its parts: not done, and nothing to act on.
    Other,
}

impl Group {
    pub(crate) const BY_URGENCY: [Self; 5] = [
        Self::Attention,
        Self::InFlight,
        Self::Next,
        Self::Other,
        Self::Done,
    ];
}

#[derive(Debug, Clone)]
pub struct Job<'a> {
    /// The attempt that speaks for the job, which is nearly always the last.
    pub task: &'a Task,
    /// Where the list of tasks has the job's last attempt.
    pub position: usize,
    /// Its other attempts, oldest first.
    pub others: Vec<&'a Task>,
    /// That of `task`, unless its code was lost or failed its check, it waits in a circle, or it was split and its
    /// parts speak for it.
    pub phase: Phase,
}

impl<'a> Job<'a> {
    /// The attempt that speaks, and then the others, newest first.
    pub fn attempts(&self) -> impl Iterator<Item = &'a Task> {
        std::iter::once(self.task).chain(self.others.iter().rev().copied())
    }

    /// Which try `task` is, from 1. A retry that was cancelled is no try.
    pub fn attempt_number(&self) -> usize {
        1 + self
            .others
            .iter()
            .filter(|task| task.phase() != Phase::Cancelled)
            .count()
    }

    pub fn was_split(&self) -> bool {
        self.phase != self.task.phase() && self.task.was_refused()
    }

    /// The status as people are shown it.
    pub fn state(&self) -> &'a str {
        match self.phase {
            Phase::Lost if self.task.code_state() == CodeState::Lost => "lost",
            Phase::Lost => "failed its check",
            Phase::Blocked if self.task.phase() == Phase::Open => "waits in a circle",
            _ if !self.was_split() => self.task.state(self.task.is_under_way),
            Phase::Done => "done",
            Phase::Cancelled => "cancelled",
            _ => "split",
        }
    }

    pub fn is_unfinished(&self) -> bool {
        !matches!(self.phase, Phase::Done | Phase::Cancelled)
    }

    /// In flight by its status, while its agent is dead.
    pub fn is_unattended(&self) -> bool {
        self.phase == Phase::InFlight && self.task.holder_alive == Some(false)
    }

    /// The latest of the other attempts that failed.
    pub fn earlier_failure(&self) -> Option<&'a Task> {
        self.others
            .iter()
            .rev()
            .find(|task| task.phase() == Phase::Failed)
            .copied()
    }

    /// The latest attempt that failed, while the job is unfinished.
    pub fn last_failure(&self) -> Option<&'a Task> {
        let mut failures = self.attempts().filter(|task| task.phase() == Phase::Failed);
        failures.next().filter(|_| self.is_unfinished())
    }

    pub fn group(&self) -> Group {
        match self.phase {
            Phase::Done => Group::Done,
            Phase::InFlight if !self.is_unattended() => Group::InFlight,
            Phase::Open => Group::Next,
            Phase::Cancelled | Phase::Delegated => Group::Other,
            _ => Group::Attention,
        }
    }

    pub fn parent_id(&self) -> Option<&'a str> {
        self.attempts()
            .find_map(|task| task.extras.parent_task_id.as_deref())
    }
}

/// The jobs of `tasks`, in the order of their first attempts.
pub fn jobs(tasks: &[Task]) -> Vec<Job<'_>> {
    let mut families = Families::default();
    for task in tasks {
        for earlier in task.earlier_attempts() {
            families.join(&task.id, earlier);
        }
    }
    let mut jobs: Vec<Job<'_>> = Vec::with_capacity(tasks.len());
    let mut job_of_family = HashMap::new();
    for (position, task) in tasks.iter().enumerate() {
        let family = families.of(&task.id);
        let index = family.map_or(jobs.len(), |family| {
            *job_of_family.entry(family).or_insert(jobs.len())
        });
        match jobs.get_mut(index) {
            None => jobs.push(Job {
                task,
                position,
                others: Vec::new(),
                phase: task.phase(),
            }),
            Some(job) => {
                job.others.push(job.task);
                job.task = task;
                job.position = position;
            }
        }
    }
    for job in &mut jobs {
        if !job.others.is_empty() {
            choose_speaker(job);
        }
        let is_bad = |code: &Code| code.state == CodeState::Lost || code.failed_check.is_some();
        if job.phase == Phase::Done && job.task.code.as_deref().is_some_and(is_bad) {
            job.phase = Phase::Lost;
        }
    }
    follow_splits(&mut jobs);
    block_circles(&mut jobs);
    jobs
}

/// The attempt that no other repeats. The orchestrator can retry one attempt twice, and then the
/// sibling that got furthest counts.
fn choose_speaker(job: &mut Job<'_>) {
    let mut attempts = std::mem::take(&mut job.others);
    attempts.push(job.task);
    let repeated_by = |counts: fn(&Task) -> bool| -> HashSet<&str> {
        let retries = attempts.iter().filter(|task| counts(task));
        retries
            .flat_map(|task| task.earlier_attempts().filter(|id| *id != task.id))
            .collect()
    };
    let repeated = repeated_by(|_| true);
    let redone = repeated_by(|task| task.phase() != Phase::Cancelled);
    let weight = |task: &Task| match task.phase() {
        Phase::Done => (!redone.contains(&*task.id), 3),
        Phase::Failed => (!repeated.contains(&*task.id), 1),
        Phase::Cancelled => (!repeated.contains(&*task.id), 0),
        _ => (!redone.contains(&*task.id), 2),
    };
    let speaker = (0..attempts.len())
        .max_by_key(|at| weight(attempts[*at]))
        .unwrap_or(0);
    job.task = attempts.remove(speaker);
    job.phase = job.task.phase();
    job.others = attempts;
}

/// An agent that finds a task too large refuses it, and its parts become new tasks.
fn follow_splits(jobs: &mut [Job<'_>]) {
    let mut parts_of: HashMap<&str, Vec<Phase>> = HashMap::new();
    // Parts are created after their whole, so backwards a part is settled first, even if it was split in turn.
    for job in jobs.iter_mut().rev() {
        if job.task.was_refused()
            && let Some(parts) = parts_of.get(&*job.task.id)
        {
            let has_ended = |part: &Phase| matches!(part, Phase::Done | Phase::Cancelled);
            job.phase = if !parts.iter().all(has_ended) {
                Phase::Delegated
            } else if parts.contains(&Phase::Cancelled) {
                Phase::Cancelled
            } else {
                Phase::Done
            };
        }
        if let Some(parent) = job.parent_id() {
            parts_of.entry(parent).or_default().push(job.phase);
        }
    }
}

/// Open jobs that wait on each other can never start, and neither can those that wait on them.
fn block_circles(jobs: &mut [Job<'_>]) {
    let is_waiting = |job: &Job<'_>| job.phase == Phase::Open && !job.task.depends_on.is_empty();
    let waiting = Vec::from_iter((0..jobs.len()).filter(|at| is_waiting(&jobs[*at])));
    let mut place_of = HashMap::new();
    for (place, at) in waiting.iter().enumerate() {
        place_of.extend(jobs[*at].attempts().map(|task| (&*task.id, place)));
    }
    let waits_of = |at: &usize| {
        let ids = jobs[*at].task.depends_on.iter();
        ids.filter_map(|id| place_of.get(&**id).copied()).collect()
    };
    let free = HashSet::<usize>::from_iter(sorted(&Vec::from_iter(waiting.iter().map(waits_of))));
    for (place, at) in waiting.into_iter().enumerate() {
        if !free.contains(&place) {
            jobs[at].phase = Phase::Blocked;
        }
    }
}

/// Keeps the given order wherever it can. What is in a circle, or waits on one, is left out.
pub fn sorted(waits: &[BTreeSet<usize>]) -> Vec<usize> {
    let mut waiting_on = vec![Vec::new(); waits.len()];
    waits
        .iter()
        .enumerate()
        .for_each(|(at, others)| others.iter().for_each(|other| waiting_on[*other].push(at)));
    let mut unmet: Vec<usize> = waits.iter().map(BTreeSet::len).collect();
    let mut ready: BTreeSet<usize> = (0..waits.len()).filter(|at| unmet[*at] == 0).collect();
    let mut sequence = Vec::new();
    while let Some(next) = ready.pop_first() {
        sequence.push(next);
        for at in &waiting_on[next] {
            unmet[*at] -= 1;
            ready.extend((unmet[*at] == 0).then_some(at));
        }
    }
    sequence
}

/// Jobs, found by the id of any of their attempts.
pub struct JobIndex<'a> {
    pub jobs: Vec<Job<'a>>,
    /// Each task, with where `jobs` has its job.
    position: HashMap<&'a str, (usize, &'a Task)>,
}

impl<'a> JobIndex<'a> {
    pub fn of(tasks: &'a [Task]) -> Self {
        let jobs = jobs(tasks);
        let mut position = HashMap::with_capacity(tasks.len());
        for (at, job) in jobs.iter().enumerate() {
            position.extend(job.attempts().map(|task| (task.id.as_str(), (at, task))));
        }
        Self { jobs, position }
    }

    pub fn get(&self, task_id: &str) -> Option<&Job<'a>> {
        self.position.get(task_id).map(|(at, _)| &self.jobs[*at])
    }

    /// The ids of the open jobs that wait on one which has failed, is blocked or was cancelled, however indirectly.
    pub fn stranded(&self) -> HashSet<&'a str> {
        let mut waiting_on: HashMap<&str, Vec<&'a str>> = HashMap::new();
        for job in self.jobs.iter().filter(|job| job.phase == Phase::Open) {
            for other in job.task.depends_on.iter().filter_map(|id| self.get(id)) {
                waiting_on
                    .entry(&other.task.id)
                    .or_default()
                    .push(&job.task.id);
            }
        }
        let has_stopped =
            |job: &&Job<'_>| matches!(job.phase, Phase::Failed | Phase::Blocked | Phase::Cancelled);
        let stopped = self.jobs.iter().filter(has_stopped);
        let mut causes: Vec<&str> = stopped.map(|job| &*job.task.id).collect();
        let mut stranded = HashSet::new();
        while let Some(cause) = causes.pop() {
            let waiting = waiting_on.remove(cause).unwrap_or_default();
            stranded.extend(&waiting);
            causes.extend(waiting);
        }
        stranded
    }

    /// Whether some job is stranded, and nothing else is left to start, to finish or to merge.
    pub fn cannot_go_on(&self) -> bool {
        let stranded = self.stranded();
        let is_at_rest = |job: &Job<'_>| match job.phase {
            Phase::Done => !matches!(
                job.task.code_state(),
                CodeState::Pending | CodeState::HeldForReview
            ),
            Phase::Open => stranded.contains(&*job.task.id),
            Phase::Failed | Phase::Blocked | Phase::Cancelled | Phase::Lost | Phase::Delegated => {
                true
            }
            _ => false,
        };
        let is_in_circle =
            |job: &Job<'_>| job.task.phase() == Phase::Open && job.phase == Phase::Blocked;
        (!stranded.is_empty() || self.jobs.iter().any(is_in_circle))
            && self.jobs.iter().all(is_at_rest)
    }

    /// `task` and the tasks that it goes on from, nearest first.
    pub fn lineage(&self, task: &'a Task) -> Vec<&'a Task> {
        let find = |id: &str| Ok::<_, Infallible>(self.task(id));
        let Ok(earlier) =
            lineage::predecessors(task, Follow::RetriesAndSplits, MOST_PREDECESSORS, find);
        std::iter::once(task)
            .chain(earlier.into_iter().filter_map(|earlier| earlier.task))
            .collect()
    }

    /// The ids of `task` and of all that it goes on from, in earlier runs too, nearest first.
    pub fn ids_behind(&self, task: &'a Task) -> Vec<&'a str> {
        let lineage = self.lineage(task);
        let earlier_runs = lineage.iter().flat_map(|task| task.planned_from());
        let in_this_run = lineage.iter().map(|task| &*task.id);
        let ids: IndexSet<&str> = in_this_run.chain(earlier_runs).collect();
        ids.into_iter().collect()
    }

    pub fn task(&self, id: &str) -> Option<&'a Task> {
        self.position.get(id).map(|(_, task)| *task)
    }
}

/// Union-find over task ids: long chains cost no recursion, and cycles need no special case.
#[derive(Default)]
struct Families<'a> {
    nodes: HashMap<&'a str, usize>,
    parents: Vec<usize>,
}

impl<'a> Families<'a> {
    fn join(&mut self, retry: &'a str, earlier: &'a str) {
        let [retry, earlier] = [retry, earlier].map(|id| {
            let node = *self.nodes.entry(id).or_insert(self.parents.len());
            if node == self.parents.len() {
                self.parents.push(node);
            }
            self.root(node)
        });
        self.parents[retry] = earlier;
    }

    /// Returns `None` for a task that neither is a retry nor has one.
    fn of(&mut self, id: &str) -> Option<usize> {
        let node = *self.nodes.get(id)?;
        Some(self.root(node))
    }

    fn root(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::samples::{retry, tangled, task};
    use proptest::prelude::*;

    fn speakers(tasks: &[Task]) -> Vec<&str> {
        jobs(tasks).iter().map(|job| &*job.task.id).collect()
    }

    #[test]
    fn the_last_attempt_speaks_in_any_order() {
        let mut tasks = vec![
            task("a", "failed"),
            retry("b", "failed", "a"),
            retry("c", "done", "b"),
        ];
        assert_eq!(speakers(&tasks), ["c"]);
        tasks.reverse();
        assert_eq!(speakers(&tasks), ["c"]);
    }

    #[test]
    fn of_two_retries_of_one_attempt_the_one_that_got_furthest_speaks() {
        for (first, second, speaker) in [
            ("done", "cancelled", "b"),
            ("done", "failed", "b"),
            ("claimed", "cancelled", "b"),
            ("failed", "cancelled", "b"),
            ("failed", "open", "c"),
        ] {
            let tasks = [
                task("a", "failed"),
                retry("b", first, "a"),
                retry("c", second, "a"),
            ];
            assert_eq!(speakers(&tasks), [speaker], "{first}, {second}");
        }
    }

    #[test]
    fn finished_work_is_undone_by_a_retry_of_it_unless_that_is_cancelled() {
        assert_eq!(
            speakers(&[task("a", "done"), retry("b", "open", "a")]),
            ["b"]
        );
        assert_eq!(
            speakers(&[task("a", "done"), retry("b", "cancelled", "a")]),
            ["a"]
        );
        assert_eq!(
            speakers(&[task("a", "open"), retry("b", "cancelled", "a")]),
            ["a"]
        );
    }

    #[test]
    fn a_split_job_stands_as_its_parts_do() {
        let part = |id: &str, status: &str, of: &str| {
            let mut part = task(id, status);
            part.extras
                .edit(|it| it.parent_task_id = Some(of.to_owned()));
            part
        };
        for (last, expected) in [
            ("done", Phase::Done),
            ("open", Phase::Delegated),
            ("failed", Phase::Delegated),
            ("cancelled", Phase::Cancelled),
        ] {
            let tasks = [
                task("a", "refused"),
                part("b", "done", "a"),
                part("c", "refused", "a"),
                part("d", last, "c"),
            ];
            assert_eq!(jobs(&tasks)[0].phase, expected, "{last}");
            let sources: Vec<&str> = JobIndex::of(&tasks)
                .lineage(&tasks[3])
                .iter()
                .map(|task| &*task.id)
                .collect();
            assert_eq!(sources, ["d", "c", "a"]);
        }
        assert_eq!(jobs(&[task("a", "refused")])[0].phase, Phase::Failed);
        assert_eq!(
            jobs(&[task("a", "failed"), part("b", "done", "a")])[0].phase,
            Phase::Failed
        );
    }

    #[test]
    fn a_cycle_is_one_job() {
        let tasks = [
            retry("a", "failed", "b"),
            retry("b", "open", "a"),
            retry("c", "open", "c"),
        ];
        assert_eq!(speakers(&tasks), ["b", "c"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_task_is_in_one_job_with_the_attempts_it_names(tasks in tangled()) {
            let jobs = jobs(&tasks);
            let job_of: HashMap<&str, usize> = jobs
                .iter()
                .enumerate()
                .flat_map(|(index, job)| job.attempts().map(move |task| (&*task.id, index)))
                .collect();
            prop_assert_eq!(job_of.len(), tasks.len());
            prop_assert_eq!(jobs.iter().flat_map(Job::attempts).count(), tasks.len());
            for task in &tasks {
                for job in task.earlier_attempts().filter_map(|id| job_of.get(id)) {
                    prop_assert_eq!(*job, job_of[&*task.id]);
                }
            }
            let has_retry = |task: &Task| {
                tasks.iter().any(|other| other.id != task.id && other.earlier_attempts().any(|id| id == task.id))
            };
            for job in &jobs {
                prop_assert!(!has_retry(job.task) || job.attempts().all(has_retry));
            }
        }
    }
}
