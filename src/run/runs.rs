//! Groups snapshots into runs, and follows each job from run to run.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::Serialize;

use super::snapshot::store::{self, StoredSnapshot};
use super::snapshot::summary::{Counts, SnapshotSummary};
use super::snapshot::{PartialState, time_of};
use crate::project::Project;
use crate::tasks::continuation::split_title;
use crate::tasks::{CodeState, Group, Job, Phase, RunState, jobs};

#[derive(Serialize)]
pub struct Runs {
    /// The oldest comes first.
    pub runs: Vec<RunSummary>,
    /// The jobs that were done in some run, and that failed or were retried in some run. The worst comes first.
    pub flaky_jobs: Vec<FlakyJob>,
}

#[derive(Serialize)]
pub struct RunSummary {
    /// It is that of the run's last snapshot, which speaks for it.
    #[serde(flatten)]
    pub last: SnapshotSummary,
    pub outcome: Outcome,
    pub snapshot_count: usize,
    /// In Unix seconds.
    pub started_at: Option<f64>,
    /// From its start until a task or an agent last moved.
    pub duration_seconds: Option<f64>,
    #[serde(skip)]
    pub results: Vec<(String, JobResult)>,
    #[serde(skip)]
    pub first_path: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Every job is done or cancelled, and no code is known to be off the branch.
    Finished,
    /// Every job is done or cancelled, but some code is not merged.
    Unmerged,
    /// Every job is done, and yet a gate of `sdd run` has matched.
    Red,
    Unfinished,
    Died,
    /// `sdd run` could not start it.
    DidNotStart,
    Running,
    CannotGoOn,
    /// It had no task at all.
    Empty,
    /// Its snapshot is in Bernstein's format, which has no failures.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum JobResult {
    Done,
    /// It is done, after an attempt that failed.
    Retried,
    /// It failed, or its code was lost.
    Failed,
    /// It was begun, and was neither done nor failed in the end.
    Unfinished,
    NotBegun,
    Cancelled,
}

/// One job in every run. Ids change from run to run, so jobs are matched by title.
pub struct JobHistory<'a> {
    pub title: &'a str,
    /// It has one entry a run, which is `None` if that run lacked the job.
    pub results: Vec<Option<JobResult>>,
}

#[derive(Serialize)]
pub struct FlakyJob {
    pub title: String,
    /// The number of runs that had it.
    pub runs: usize,
    pub failed: usize,
    pub retried: usize,
}

/// `files` are oldest first. Snapshots that share a task are of one run, whatever id their orchestrator had.
pub fn newest_first(project: &Project, files: Vec<PathBuf>) -> Vec<RunSummary> {
    let mut runs: Vec<RunSummary> = Vec::new();
    let mut run_of_id: HashMap<String, usize> = HashMap::new();
    let mut seen = HashSet::new();
    // A run never loses a task, so its last snapshot has the ids of all the earlier ones.
    for snapshot in store::newest_first(project, files) {
        let ids = ids_of(&snapshot.state);
        let known = ids.iter().find_map(|id| run_of_id.get(*id)).copied();
        let place = known.unwrap_or_else(|| {
            runs.push(RunSummary::of(project, &snapshot));
            runs.len() - 1
        });
        // Two artifacts may have copies of one snapshot.
        if seen.insert((place, snapshot.state.timestamp.to_bits())) {
            runs[place].snapshot_count += 1;
            runs[place].first_path.clone_from(&snapshot.path);
        }
        run_of_id.extend(ids.into_iter().map(|id| (id.to_owned(), place)));
    }
    runs
}

impl Runs {
    pub fn of(runs: Vec<RunSummary>) -> Self {
        let mut flaky_jobs = Vec::new();
        for job in job_histories(&runs) {
            let failed = job.times(JobResult::Failed);
            let retried = job.times(JobResult::Retried);
            if retried > 0 || (failed > 0 && job.times(JobResult::Done) > 0) {
                flaky_jobs.push(FlakyJob {
                    title: job.title.to_owned(),
                    runs: job.results.iter().flatten().count(),
                    failed,
                    retried,
                });
            }
        }
        flaky_jobs.sort_by_key(|job| std::cmp::Reverse((job.failed, job.retried)));
        Self { runs, flaky_jobs }
    }
}

/// The jobs are in the order in which they first appear. Those of one title in one run are told apart by their order.
pub fn job_histories(runs: &[RunSummary]) -> Vec<JobHistory<'_>> {
    let mut by_title: IndexMap<&str, Vec<JobHistory<'_>>> = IndexMap::new();
    for (place, run) in runs.iter().enumerate() {
        for (title, result) in &run.results {
            let namesakes = by_title.entry(title).or_default();
            let free = namesakes
                .iter()
                .position(|job| job.results[place].is_none());
            let free = free.unwrap_or_else(|| {
                let results = vec![None; runs.len()];
                namesakes.push(JobHistory { title, results });
                namesakes.len() - 1
            });
            namesakes[free].results[place] = Some(*result);
        }
    }
    by_title.into_values().flatten().collect()
}

impl JobHistory<'_> {
    pub fn times(&self, result: JobResult) -> usize {
        self.results
            .iter()
            .filter(|its| **its == Some(result))
            .count()
    }
}

impl RunSummary {
    fn of(project: &Project, snapshot: &StoredSnapshot) -> Self {
        let state = &snapshot.state;
        let tasks = state.all_tasks();
        let jobs = jobs(tasks);
        let last = SnapshotSummary::of(snapshot, &project.secrets);
        let result = |job: &Job<'_>| {
            let title = project.secrets.redacted(job.task.title.as_str());
            (split_title(&title).0.to_owned(), JobResult::of(job))
        };
        let task_times = tasks
            .iter()
            .flat_map(|task| [task.claimed_at, task.completed_at]);
        let run_times = state
            .run
            .iter()
            .flat_map(|run| [run.started_at, run.last_activity]);
        let times: Vec<f64> = task_times.chain(run_times).flatten().collect();
        let start = times.iter().copied().reduce(f64::min);
        let end = times.iter().copied().reduce(f64::max);
        let duration = start.zip(end).map(|(start, end)| (end - start).round());
        let own_jobs = jobs.iter().filter(|job| !job.task.is_carried);
        Self {
            outcome: Outcome::of(state, &jobs, last.counts),
            last,
            snapshot_count: 0,
            started_at: start,
            duration_seconds: duration.filter(|_| times.len() > 1),
            results: own_jobs.map(result).collect(),
            first_path: snapshot.path.clone(),
        }
    }

    /// A run whose start is unknown is dated by its last snapshot.
    pub fn start(&self) -> DateTime<Utc> {
        self.started_at.map_or(self.last.time(), time_of)
    }
}

impl Outcome {
    fn of(state: &PartialState, jobs: &[Job<'_>], counts: Counts) -> Self {
        let is_going =
            |job: &Job<'_>| job.is_unfinished() || job.task.code_state() == CodeState::Pending;
        match state.run_state() {
            _ if state.tasks.is_none() => Self::Unknown,
            RunState::Died if state.night.as_ref().is_some_and(|it| !it.has_started) => {
                Self::DidNotStart
            }
            RunState::Died => Self::Died,
            RunState::Running if state.cannot_go_on() => Self::CannotGoOn,
            // An orchestrator winds down for some seconds after its last merge.
            RunState::Running if counts.total == 0 || jobs.iter().any(is_going) => Self::Running,
            _ if counts.total == 0 => Self::Empty,
            _ if jobs.iter().any(Job::is_unfinished) => Self::Unfinished,
            _ if jobs.iter().any(|job| job.task.code_state().is_unmerged()) => Self::Unmerged,
            _ if state.night.as_ref().is_some_and(|it| !it.is_green()) => Self::Red,
            _ => Self::Finished,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Unmerged => "unmerged",
            Self::Red => "red",
            Self::Unfinished => "unfinished",
            Self::Died => "died",
            Self::DidNotStart => "did not start",
            Self::Running => "running",
            Self::CannotGoOn => "cannot go on",
            Self::Empty => "empty",
            Self::Unknown => "unknown",
        }
    }
}

impl JobResult {
    fn of(job: &Job<'_>) -> Self {
        match job.phase {
            Phase::Done if job.earlier_failure().is_some() => Self::Retried,
            Phase::Done => Self::Done,
            Phase::Cancelled => Self::Cancelled,
            Phase::Lost => Self::Failed,
            _ if job.last_failure().is_some() => Self::Failed,
            _ if job.group() == Group::Next => Self::NotBegun,
            _ => Self::Unfinished,
        }
    }
}

/// A snapshot that has no task is known by its run's id.
fn ids_of(state: &PartialState) -> Vec<&str> {
    let mut ids = Vec::from_iter(state.own_tasks().map(|task| &task.id));
    if state.tasks.is_none() {
        ids.extend(&state.completed_task_ids);
        ids.extend(&state.in_flight_task_ids);
    }
    if ids.is_empty() {
        ids.extend(state.run.as_ref().and_then(|run| run.id.as_ref()));
    }
    ids.into_iter().map(String::as_str).collect()
}
