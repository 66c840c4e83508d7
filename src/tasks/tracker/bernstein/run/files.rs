//! What the orchestrator leaves in `.sdd/`.

use std::fs;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;

use super::{RunLog, RunTraces};
use crate::support::error::Warnings;
use crate::support::input::{self, MIB};
use crate::support::{folder, process};
use crate::tasks::Task;
use crate::tasks::tracker::bernstein::spawns::{self, Spawn};

const SPAWN_EVENT: &str = "task_claimed";

/// A project's `.sdd/`, or a copy of one.
pub struct RunFiles(pub PathBuf);

/// Which orchestrator was on record at one moment, and how far its log went.
pub struct RunMoment {
    owner: Option<Owner>,
    latest_pid: Option<u32>,
    is_latest_alive: Option<bool>,
    log_bytes: Option<u64>,
}

#[derive(Deserialize)]
struct Owner {
    run_id: String,
    pid: Option<u32>,
}

#[derive(Deserialize)]
struct LogEvent {
    event: String,
    ts: Option<f64>,
    task_id: Option<String>,
    agent_id: Option<String>,
    outcome: Option<String>,
    model: Option<String>,
    merge_commit: Option<String>,
    git_sha: Option<String>,
    git_branch: Option<String>,
    failed_signals: Option<Vec<String>>,
}

impl RunFiles {
    pub fn runtime(&self, name: &str) -> PathBuf {
        self.0.join("runtime").join(name)
    }

    /// The folder that has this `.sdd/`.
    pub fn top(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    pub fn traces(&self, warnings: &Warnings) -> RunTraces {
        self.traces_as_of(self.moment(warnings), warnings)
    }

    /// The name and the process id of each. The watchdog comes first, since it would start the others again.
    pub fn living_daemons(&self) -> Vec<(&'static str, u32)> {
        let daemons = [
            ("watchdog", "watchdog.pid"),
            ("orchestrator", "spawner.pid"),
            ("server", "server.pid"),
        ];
        let living = |(name, file)| Some((name, self.pid(file).filter(|it| is_bernstein(*it))?.0));
        daemons.into_iter().filter_map(living).collect()
    }

    /// This is quick, and fixes what [`Self::traces_as_of`] will say.
    pub fn moment(&self, warnings: &Warnings) -> RunMoment {
        let owner = or_warn(self.owner(), warnings);
        let latest = self.pid("spawner.pid");
        // Before the log is measured: an orchestrator that ends in between must not seem to have died.
        let is_latest_alive = latest.map(is_bernstein);
        let log = owner.as_ref().map(|owner| self.log_path(&owner.run_id));
        let log = log.and_then(|log| log.metadata().ok());
        RunMoment {
            owner,
            latest_pid: latest.map(|(pid, _)| pid),
            is_latest_alive,
            log_bytes: log.map(|log| log.len()),
        }
    }

    pub fn traces_as_of(&self, moment: RunMoment, warnings: &Warnings) -> RunTraces {
        let RunMoment {
            owner,
            latest_pid,
            is_latest_alive,
            log_bytes,
        } = moment;
        let owner_pid = owner.as_ref().and_then(|owner| owner.pid);
        let log = owner.as_ref().zip(log_bytes);
        let log = log.and_then(|(owner, bytes)| or_warn(self.log(&owner.run_id, bytes), warnings));
        let started_at = log.as_ref().and_then(|log| log.started_at);
        let is_owner_alive = || owner_pid.is_some_and(|pid| is_bernstein((pid, started_at)));
        let is_alive = (owner.is_some() || latest_pid.is_some())
            .then(|| is_latest_alive == Some(true) || is_owner_alive());
        RunTraces {
            is_alive,
            is_visible: is_alive == Some(true),
            has_successor: latest_pid
                .zip(owner_pid)
                .is_some_and(|(latest, owner)| latest != owner),
            has_watchdog: self.pid("watchdog.pid").is_some_and(is_bernstein),
            id: owner.map(|owner| owner.run_id),
            log,
        }
    }

    pub fn spawns_of_recent_runs(&self) -> Vec<Spawn> {
        let runs = self.recent_runs();
        let logs = runs
            .iter()
            .filter_map(|run| input::open(&self.log_path(run)).ok());
        let lines = logs
            .flat_map(|log| log.lines().map_while(Result::ok))
            .filter(|line| line.contains(SPAWN_EVENT));
        let events = lines
            .filter_map(|line| input::json::<LogEvent>(&line).ok())
            .filter(|event| event.event == SPAWN_EVENT);
        let spawn = |event: LogEvent| {
            Some(Spawn {
                task_id: event.task_id?,
                agent: event.agent_id?,
                at: event.ts.unwrap_or(0.0),
            })
        };
        events.filter_map(spawn).collect()
    }

    /// An orchestrator that is restarted keeps the tasks and begins a new log. This adds the logs from before.
    pub fn add_earlier_logs(&self, log: &mut RunLog, tasks: &[Task]) {
        let mut times = tasks
            .iter()
            .filter_map(|it| it.claimed_at.or(it.completed_at));
        if !times.any(|time| Some(time) < log.started_at) {
            return;
        }
        for run in self.recent_runs() {
            let earlier = self.log(&run, u64::MAX).ok().flatten().unwrap_or_default();
            if earlier.started_at < log.started_at && earlier.names_any_of(tasks) {
                let before = earlier.spawns.len();
                log.spawns.splice(..0, earlier.spawns);
                log.models.extend(earlier.models);
                log.merges.extend(earlier.merges);
                log.judged.extend(earlier.judged);
                let is_latest = |id: &String| log.spawns[before..].iter().all(|(it, _)| it != id);
                let unmet = earlier.unmet_signals.into_iter();
                log.unmet_signals
                    .extend(Vec::from_iter(unmet.filter(|(id, _)| is_latest(id))));
                log.git_sha = earlier.git_sha;
                log.started_at = earlier.started_at;
            }
        }
    }

    /// The orchestrator logs a spawn only at the end of its tick. Until then, or if it is killed first, only the agent's
    /// worktree names the task. This adds those spawns.
    pub fn add_unlogged_spawns(&self, log: &mut RunLog, tasks: &[Task]) {
        let mut agents = self.agents_with_worktrees();
        for (_, agent) in &log.spawns {
            agents.remove(agent);
        }
        let mut spawns = Vec::new();
        for agent in agents {
            spawns.extend(spawns::in_worktree(&self.worktree_of(&agent), &agent));
        }
        spawns.retain(|spawn| tasks.iter().any(|task| task.id == spawn.task_id));
        spawns.sort_by(|one, other| one.at.total_cmp(&other.at));
        log.spawns
            .extend(spawns.into_iter().map(|spawn| (spawn.task_id, spawn.agent)));
    }

    /// The ids of the latest runs, newest first.
    fn recent_runs(&self) -> Vec<String> {
        /// A dead agent's files do not outlast this many.
        const RECENT: usize = 20;
        let mut runs = folder::names(&self.0.join("runs")).unwrap_or_default();
        // Each task has a folder here too. A run's id starts with its date.
        runs.retain(|name| !name.starts_with("task-"));
        runs.sort_by(|one, other| other.cmp(one));
        runs.truncate(RECENT);
        runs
    }

    fn log_path(&self, run_id: &str) -> PathBuf {
        self.0.join("runs").join(run_id).join("journal.jsonl")
    }

    fn owner(&self) -> anyhow::Result<Option<Owner>> {
        let path = self.runtime("spawner-run-owner.json");
        if !path.exists() {
            return Ok(None);
        }
        let owner: Owner = input::json(&input::read(&path, MIB)?)
            .with_context(|| format!("{} is corrupt", path.display()))?;
        // It becomes part of two paths.
        let is_one_name = Path::new(&owner.run_id)
            .file_name()
            .is_some_and(|name| name == &*owner.run_id);
        anyhow::ensure!(
            is_one_name,
            "the run id in {} is not a plain name",
            path.display()
        );
        Ok(Some(owner))
    }

    /// A process id, and when it was written down.
    fn pid(&self, name: &str) -> Option<(u32, Option<f64>)> {
        let path = self.runtime(name);
        let written_at = folder::unix_seconds(fs::metadata(&path).ok()?.modified());
        Some((
            input::read(&path, MIB).ok()?.trim().parse().ok()?,
            written_at,
        ))
    }

    /// Reads the first `bytes` of a run's log.
    fn log(&self, run_id: &str, bytes: u64) -> anyhow::Result<Option<RunLog>> {
        let path = self.log_path(run_id);
        if !path.exists() {
            return Ok(None);
        }
        let mut log = RunLog::default();
        for line in input::open(&path)?.take(bytes).split(b'\n') {
            let line = line.with_context(|| format!("cannot read {}", path.display()))?;
            // A line that is torn, or still being written, tells nothing yet.
            let Ok(event) = input::json::<LogEvent>(&String::from_utf8_lossy(&line)) else {
                continue;
            };
            match &*event.event {
                // The orchestrator ticks whether or not anything moves.
                "tick_start" => continue,
                "run_started" => {
                    log.started_at = event.ts;
                    log.git_sha = event.git_sha;
                    log.git_branch = event.git_branch;
                }
                "run_completed" => (log.is_complete, log.outcome) = (true, event.outcome),
                SPAWN_EVENT => {
                    log.models.extend(event.agent_id.clone().zip(event.model));
                    log.unmet_signals
                        .remove(event.task_id.as_deref().unwrap_or_default());
                    log.spawns.extend(event.task_id.zip(event.agent_id));
                }
                // An agent's tasks share one merge, which not every one of their events names.
                "task_merged" => {
                    let spawn = || {
                        log.spawns
                            .iter()
                            .rfind(|(id, _)| Some(id) == event.task_id.as_ref())
                    };
                    if let Some(agent) = event.agent_id.or_else(|| Some(spawn()?.1.clone())) {
                        let merge = log.merges.entry(agent).or_default();
                        *merge = event.merge_commit.or(merge.take());
                    }
                }
                "task_verification_failed" => {
                    let signals = event.failed_signals.map(|signals| signals.join(", "));
                    log.unmet_signals.extend(event.task_id.zip(signals));
                }
                "task_completed" => log.judged.extend(event.task_id),
                _ => {}
            }
            log.last_event_at = event.ts.or(log.last_event_at);
        }
        Ok(Some(log))
    }
}

fn or_warn<T>(outcome: anyhow::Result<Option<T>>, warnings: &Warnings) -> Option<T> {
    outcome.unwrap_or_else(|error| {
        warnings.add(format!("the state of the run may be wrong: {error:#}"));
        None
    })
}

fn is_bernstein((pid, recorded_at): (u32, Option<f64>)) -> bool {
    process::is_running(pid, "bernstein", recorded_at)
}
