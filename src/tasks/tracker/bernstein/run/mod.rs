//! Tells from the traces of an orchestrator whether its run goes on, has ended or has died.

mod agent_files;
mod branch;
mod commits;
mod files;
mod on_branch;
pub mod outcomes;
pub mod salvage;
mod strays;
mod unreached;

use std::collections::{HashMap, HashSet};

use crate::tasks::queue::queue;
use crate::tasks::{Phase, Run, RunState, Task};

pub use branch::RunBranch;
pub use files::RunFiles;

/// What the orchestrator's log of events says about its run.
#[derive(Debug, Default)]
pub struct RunLog {
    pub is_complete: bool,
    pub outcome: Option<String>,
    pub started_at: Option<f64>,
    pub last_event_at: Option<f64>,
    /// Each task that an agent was spawned for, and that agent, oldest first.
    pub spawns: Vec<(String, String)>,
    /// The commit and the branch that the run began on.
    pub git_sha: Option<String>,
    pub git_branch: Option<String>,
    /// The model of each agent.
    pub models: HashMap<String, String>,
    /// The merge commit of each agent whose branch was merged. There is none if it had nothing to merge.
    pub merges: HashMap<String, Option<String>>,
    /// The done tasks of which the orchestrator has decided whether to merge them.
    pub judged: HashSet<String>,
    /// The completion signals that the last agent of each task failed to meet.
    pub unmet_signals: HashMap<String, String>,
}

impl RunLog {
    pub fn names_any_of(&self, tasks: &[Task]) -> bool {
        let named: HashSet<&str> = self.spawns.iter().map(|(task_id, _)| &**task_id).collect();
        !named.is_empty() && tasks.iter().any(|task| named.contains(&*task.id))
    }
}

/// The traces of an orchestrator, from a project's files or from its server.
#[derive(Debug, Default)]
pub struct RunTraces {
    /// The id of the latest run on record, which need not be the run of the tasks at hand.
    pub id: Option<String>,
    pub log: Option<RunLog>,
    /// It is `None` if no orchestrator is on record.
    pub is_alive: Option<bool>,
    /// Another orchestrator was started after the one that wrote the log.
    pub has_successor: bool,
    pub has_watchdog: bool,
    /// The orchestrator's process can be seen from here, and so those of its agents can too.
    pub is_visible: bool,
}

impl RunTraces {
    /// A new run replaces the tasks some seconds before it replaces the record of the run.
    pub fn are_of_an_earlier_run(&self, tasks: &[Task]) -> bool {
        self.log.as_ref().is_some_and(|log| {
            (log.is_complete && self.has_successor)
                || !(log.spawns.is_empty() || log.names_any_of(tasks))
        })
    }

    /// What is left once the earlier run's id and log are set aside.
    pub fn of_successor(&self) -> Self {
        let is_alive = self
            .is_alive
            .filter(|is_alive| *is_alive || self.has_successor);
        Self {
            is_alive,
            has_watchdog: self.has_watchdog,
            ..Self::default()
        }
    }

    /// `written_at` is when the tasks last changed, if their source tells.
    pub fn run(&self, tasks: &[Task], written_at: Option<f64>) -> Run {
        let has_work_left = || {
            tasks.iter().any(|task| task.phase() == Phase::InFlight)
                || queue(tasks).iter().any(|next| next.ready)
        };
        let state = match (&self.log, self.is_alive) {
            (Some(log), _) if log.is_complete => RunState::Ended,
            (_, Some(true)) => RunState::Running,
            (_, None) => RunState::Unknown,
            // With no log to tell, go by this: an orchestrator does not end while it has work.
            (None, Some(false)) if !has_work_left() => RunState::Ended,
            (_, Some(false)) => RunState::Died,
        };
        let task_times = tasks
            .iter()
            .flat_map(|task| [task.claimed_at, task.completed_at]);
        let times = task_times.chain([
            written_at,
            self.log.as_ref().and_then(|log| log.last_event_at),
        ]);
        Run {
            id: self.id.clone(),
            state,
            last_activity: times.flatten().reduce(f64::max),
            outcome: self.log.as_ref().and_then(|log| log.outcome.clone()),
            may_restart: state == RunState::Died && self.has_watchdog,
            ..Run::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::samples::task;

    fn log(is_complete: bool, task_id: &str) -> Option<RunLog> {
        Some(RunLog {
            is_complete,
            spawns: vec![(task_id.to_owned(), "agent".to_owned())],
            ..RunLog::default()
        })
    }

    #[test]
    fn the_log_says_whether_it_ended_and_the_process_whether_it_runs() {
        for (log, is_alive, status, expected) in [
            (log(true, "a"), Some(true), "done", RunState::Ended),
            (log(true, "a"), Some(false), "open", RunState::Ended),
            (log(false, "a"), Some(true), "done", RunState::Running),
            (log(false, "a"), Some(false), "done", RunState::Died),
            (None, Some(false), "claimed", RunState::Died),
            (None, Some(false), "open", RunState::Died),
            (None, Some(false), "failed", RunState::Ended),
            (None, None, "claimed", RunState::Unknown),
        ] {
            let traces = RunTraces {
                log,
                is_alive,
                ..RunTraces::default()
            };
            assert_eq!(
                traces.run(&[task("a", status)], None).state,
                expected,
                "{traces:?} {status}"
            );
        }
    }

    #[test]
    fn an_earlier_runs_ending_is_not_this_ones() {
        let tasks = [task("new", "open")];
        for (is_alive, has_successor, expected) in [
            (false, false, RunState::Unknown),
            (true, true, RunState::Running),
            (false, true, RunState::Died),
        ] {
            let id = Some("old".to_owned());
            let is_alive = Some(is_alive);
            let traces = RunTraces {
                id,
                log: log(true, "old"),
                is_alive,
                has_successor,
                ..RunTraces::default()
            };
            assert!(traces.are_of_an_earlier_run(&tasks));
            let run = traces.of_successor().run(&tasks, None);
            assert_eq!((run.id, run.state), (None, expected));
        }
    }
}
