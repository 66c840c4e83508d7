//! Which open tasks can start, and in what order they come.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::convert::Infallible;

use super::lineage::{self, Follow};
use super::{Phase, Task};

/// What the server gives a task that was created without a priority.
pub const DEFAULT_PRIORITY: i64 = 2;

#[derive(Debug)]
pub struct QueuedTask<'a> {
    pub task: &'a Task,
    pub ready: bool,
}

/// The open tasks: ready ones first, each group by priority and then creation order.
pub fn queue(tasks: &[Task]) -> Vec<QueuedTask<'_>> {
    let readiness = Readiness::of(tasks);
    let open = tasks.iter().filter(|task| task.phase() == Phase::Open);
    let mut queue: Vec<_> = open
        .map(|task| QueuedTask {
            task,
            ready: readiness.waits_of(task).is_empty(),
        })
        .collect();
    queue.sort_by_key(|queued| (!queued.ready, urgency(queued.task)));
    queue
}

/// The lowest goes first.
pub fn urgency(task: &Task) -> i64 {
    task.priority.unwrap_or(DEFAULT_PRIORITY)
}

/// Something that keeps a task from starting.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wait<'a> {
    /// The task of this id is not finished.
    Task(&'a str),
    /// The task of this id is in flight, and owns one of the same files.
    Files(&'a str),
    /// The task needs finished work in the repository of this name.
    Repository(&'a str),
}

/// Tells whether a task can start, by what is finished so far.
pub struct Readiness<'a> {
    /// The ids of the tasks that are done, and of all their earlier attempts.
    finished: HashSet<Cow<'a, str>>,
    finished_repos: HashSet<&'a str>,
    repo_of: HashMap<&'a str, &'a str>,
}

impl<'a> Readiness<'a> {
    pub fn of(tasks: &'a [Task]) -> Self {
        let done = || tasks.iter().filter(|task| task.phase() == Phase::Done);
        // Each retry is handed out once, so that tasks which share their earlier attempts do not walk them again.
        let retries = tasks
            .iter()
            .filter(|task| task.earlier_attempts().next().is_some());
        let mut unvisited: HashMap<&str, &Task> =
            retries.map(|task| (task.id.as_str(), task)).collect();
        let mut finished = HashSet::with_capacity(tasks.len());
        for task in done() {
            let find = |id: &str| Ok::<_, Infallible>(unvisited.remove(id));
            let Ok(earlier) = lineage::predecessors(task, Follow::Retries, usize::MAX, find);
            finished.insert(Cow::from(&task.id));
            finished.extend(earlier.into_iter().map(|attempt| Cow::from(attempt.id)));
        }
        Self {
            finished,
            finished_repos: done()
                .filter_map(|task| task.extras.repo.as_deref())
                .collect(),
            repo_of: tasks
                .iter()
                .filter_map(|task| Some((&*task.id, task.extras.repo.as_deref()?)))
                .collect(),
        }
    }

    pub fn waits_of<'t>(&self, task: &'t Task) -> Vec<Wait<'t>> {
        let repo_fits = |repo: &&str| match task.depends_on.as_slice() {
            [] => self.finished_repos.contains(repo),
            ids => ids.iter().all(|id| self.repo_of.get(&**id) == Some(repo)),
        };
        let unmet = task
            .depends_on
            .iter()
            .filter(|id| !self.finished.contains(id.as_str()))
            .map(|id| Wait::Task(id));
        let repository = task
            .extras
            .depends_on_repo
            .as_deref()
            .filter(|repo| !repo_fits(repo))
            .map(Wait::Repository);
        unmet
            .chain(
                task.extras
                    .shares_files_with
                    .iter()
                    .map(|id| Wait::Files(id)),
            )
            .chain(repository)
            .collect()
    }
}

/// Tells each open task which tasks in flight own its files. A snapshot keeps that, and not the files.
pub fn find_shared_files(tasks: &mut [Task]) {
    // The server does not count the files of a task that it takes for blocked.
    let in_flight = tasks
        .iter()
        .filter(|task| task.status.phase() == Phase::InFlight);
    let mut owner_of = HashMap::new();
    for task in in_flight {
        for file in &task.extras.owned_files {
            owner_of.insert(file.clone(), task.id.clone());
        }
    }
    for task in tasks.iter_mut().filter(|task| task.phase() == Phase::Open) {
        let owners: BTreeSet<&String> = task
            .extras
            .owned_files
            .iter()
            .filter_map(|file| owner_of.get(file))
            .collect();
        task.extras
            .edit(|it| it.shares_files_with = owners.into_iter().cloned().collect());
    }
}
