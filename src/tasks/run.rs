//! The run that tasks belong to: one life of the orchestrator.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::texts;

/// A run of Bernstein's orchestrator.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Run {
    /// Bernstein's id for it, if known. An orchestrator that is restarted gets a new one.
    pub id: Option<String>,
    /// Whether it goes on.
    pub state: RunState,
    /// When a task or an agent last moved, in Unix seconds, if known.
    pub last_activity: Option<f64>,
    /// The orchestrator's own word on a run that ended: `completed`, `failed` or `cancelled`. It is `stopped` if
    /// `sdd run` ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<String>,
    /// Why it did not start, died before its first agent, or was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    /// It is running, but every job that is left waits on one that has failed, is blocked or was cancelled.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cannot_go_on: bool,
    /// The branch that it merges into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) git_branch: Option<String>,
    /// The commit that it began on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) start_sha: Option<String>,
    /// When it began, in Unix seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) started_at: Option<f64>,
    /// It died, but Bernstein's watchdog may still start it again.
    #[serde(skip)]
    pub(crate) may_restart: bool,
    /// Its files are on this machine, so its journal can stand in for its server.
    #[serde(skip)]
    pub(crate) is_local: bool,
}

texts!(Run {
    id, outcome, cause, git_branch, start_sha
} beside { state, last_activity, cannot_go_on, started_at, may_restart, is_local });

/// Whether a run goes on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunState {
    /// Its orchestrator is alive.
    Running,
    /// Its orchestrator stopped in good order, whatever became of the jobs.
    Ended,
    /// Its orchestrator is gone, and did not end it.
    Died,
    /// There is no sign of an orchestrator, as on a bare task server.
    #[default]
    #[serde(other)]
    Unknown,
}

impl RunState {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Ended => "ended",
            Self::Died => "died",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn is_over(self) -> bool {
        matches!(self, Self::Ended | Self::Died)
    }
}
