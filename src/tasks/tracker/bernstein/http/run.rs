//! What the server can tell about a run whose files are on another machine. None of it is worth failing for.

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::client::{Retry, Server};
use crate::support::error::{Error, Result};
use crate::support::{input, threads};
use crate::tasks::tracker::bernstein::cost::Cost;
use crate::tasks::tracker::bernstein::run::{RunLog, RunTraces};

/// How long a finished task listing waits for the cost, and for the state of the run.
const COST_GRACE: Duration = Duration::from_secs(1);
const HEALTH_GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct LiveCost {
    run_id: Option<String>,
    spent_usd: f64,
}

/// Requests that are under way beside the listing of the tasks.
pub struct RunInquiry {
    server: Server,
    cost: mpsc::Receiver<Result<Option<LiveCost>>>,
    is_alive: mpsc::Receiver<Result<Option<bool>>>,
}

impl RunInquiry {
    pub fn answers(self) -> (Result<RunTraces>, Option<Cost>) {
        let live = self
            .cost
            .recv_timeout(COST_GRACE)
            .ok()
            .and_then(|answer| answer.ok().flatten());
        // With no cost file the server says 0, and names no run. With one it sums only the last 10,000 rows.
        let is_known = |live: &&LiveCost| {
            live.spent_usd > 0.0 || (live.spent_usd == 0.0 && live.run_id.is_some())
        };
        let cost = live.as_ref().filter(is_known).map(|live| Cost {
            dollars: live.spent_usd,
            is_partial: true,
            ..Cost::default()
        });
        let traces = || {
            let is_alive = self
                .is_alive
                .recv_timeout(HEALTH_GRACE)
                .map_err(|_| Error::server("/health did not answer in time"))??;
            let id = live.and_then(|live| live.run_id);
            let log = match (&id, is_alive) {
                (Some(id), Some(_)) => self.server.run_log(id)?,
                _ => None,
            };
            Ok(RunTraces {
                id,
                log,
                is_alive,
                has_watchdog: true,
                ..RunTraces::default()
            })
        };
        (traces(), cost)
    }
}

impl Server {
    pub fn inquire_about_run(&self) -> RunInquiry {
        RunInquiry {
            server: self.clone(),
            cost: self.in_background(|server| server.optional(&["costs", "live"], Retry::Never)),
            is_alive: self.in_background(Self::is_orchestrator_alive),
        }
    }

    /// Returns `None` if the server knows of no orchestrator.
    pub fn is_orchestrator_alive(&self) -> Result<Option<bool>> {
        let health: serde_json::Value = self
            .optional(&["health"], Retry::Transient)?
            .unwrap_or_default();
        Ok(match health["components"]["spawner"]["status"].as_str() {
            Some("ok") => Some(true),
            Some("down") => Some(false),
            _ => None,
        })
    }

    /// Returns false only if the server says that it has no run on record.
    pub fn may_have_had_a_run(&self) -> Result<bool> {
        let listing: serde_json::Value = self
            .optional(&["review-board", "runs"], Retry::Transient)?
            .unwrap_or_default();
        // The server also lists the log that it keeps for each task that has an artifact, such as a note.
        let is_of_a_task =
            |id: &serde_json::Value| id.as_str().is_some_and(|id| id.starts_with("task-"));
        Ok(listing["runs"]
            .as_array()
            .is_none_or(|runs| !runs.iter().all(is_of_a_task)))
    }

    /// The number of tasks in each status: the cheapest sign that one has moved. Null if the server will not say.
    pub fn counts(&self) -> Result<serde_json::Value> {
        Ok(self
            .optional(&["tasks", "counts"], Retry::Never)?
            .unwrap_or_default())
    }

    /// The review board is the server's own reading of a run's log.
    fn run_log(&self, run_id: &str) -> Result<Option<RunLog>> {
        #[derive(Deserialize)]
        struct Projection {
            board: Board,
        }
        #[derive(Deserialize)]
        struct Board {
            run: Envelope,
            columns: HashMap<String, Vec<Card>>,
        }
        #[derive(Deserialize)]
        struct Envelope {
            completed: bool,
        }
        #[derive(Deserialize)]
        struct Card {
            task_id: String,
            agent_id: Option<String>,
        }
        let projection = self
            .hurried()
            .optional(&["review-board", "runs", run_id], Retry::Transient)?;
        Ok(projection.map(|Projection { board }| RunLog {
            is_complete: board.run.completed,
            spawns: board
                .columns
                .into_values()
                .flatten()
                .filter_map(|card| Some((card.task_id, card.agent_id?)))
                .collect(),
            ..RunLog::default()
        }))
    }

    /// Returns `None` if this server lacks the route, keeps it from this token, or answers in another shape.
    pub(super) fn optional<T: DeserializeOwned>(
        &self,
        path: &[&str],
        retry: Retry,
    ) -> Result<Option<T>> {
        let reply = self.send(self.request(Method::GET, path, &[]), retry)?;
        if matches!(reply.status.as_u16(), 400 | 403 | 404) {
            return Ok(None);
        }
        Ok(input::json(&reply.ok()?.body).ok())
    }

    /// The thread is not joined: a stalled route must not hold up the snapshot.
    fn in_background<T: Send + 'static>(&self, ask: fn(&Self) -> T) -> mpsc::Receiver<T> {
        let server = self.clone();
        threads::in_background(move || ask(&server))
    }
}
