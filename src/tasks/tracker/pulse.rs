//! Cheap signs that tasks have moved, so that `watch` does not list an idle session over and over.

use std::path::PathBuf;

use serde_json::Value;

use super::bernstein::run::RunFiles;
use crate::support::error::Warnings;
use crate::support::stamp::stamp;

#[derive(Default, PartialEq)]
pub struct Pulse {
    /// The stamp of each file or folder that is watched.
    files: Vec<String>,
    /// The status of each agent. The roster's time says nothing, since its file is rewritten on every tick.
    agents: Vec<(String, Option<String>)>,
    pub orchestrator_is_alive: Option<bool>,
    run_has_ended: bool,
    /// A merge changes no task, and shows only in the run's log.
    last_event_at: Option<f64>,
    has_watchdog: bool,
    /// The server's count of tasks in each status, and whether it sees its orchestrator.
    pub(super) server: Option<(Value, Option<bool>)>,
}

impl Pulse {
    pub fn of_run(files: &RunFiles) -> Self {
        // The reading that follows a change raises the same warnings, so they are not passed on here.
        let unheard = Warnings::default();
        let agents = files.roster(&unheard).unwrap_or_default();
        let traces = files.traces(&unheard);
        Self {
            agents: agents
                .into_iter()
                .map(|agent| (agent.id, agent.status))
                .collect(),
            orchestrator_is_alive: traces.is_alive,
            last_event_at: traces.log.as_ref().and_then(|log| log.last_event_at),
            run_has_ended: traces.log.is_some_and(|log| log.is_complete),
            has_watchdog: traces.has_watchdog,
            ..Self::default()
        }
    }

    pub fn with_files(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.files
            .extend(paths.into_iter().map(|path| stamp(&path)));
        self
    }
}
