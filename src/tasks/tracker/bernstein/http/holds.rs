//! The orchestrator ends its run once only blocked tasks are left, unless the server lists a hold on the run.

use std::time::Duration;

use chrono::Utc;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::{Retry, Server};
use crate::support::error::Result;

const ROUTE: [&str; 2] = ["orchestrator", "holds"];
/// How long a run waits for an agent that gives no sign of life.
const LIFETIME: Duration = Duration::from_secs(3600);
/// Writes are rationed, so a younger hold is not renewed.
const RENEW_AFTER: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
struct Hold {
    id: String,
    reason: String,
    expires_at: f64,
}

impl Server {
    pub fn keep_run_going(&self, task_id: &str) -> Result<()> {
        let is_young = |hold: &Hold| {
            hold.expires_at > (Utc::now() + LIFETIME - RENEW_AFTER).timestamp() as f64
        };
        let reply = match self.holds_for(task_id)?.first() {
            Some(hold) if is_young(hold) => return Ok(()),
            Some(hold) => self.post(&[ROUTE[0], ROUTE[1], &hold.id, "renew"], &[], json!({}))?,
            None => {
                let hold = json!({ "reason": reason(task_id), "ttl_seconds": LIFETIME.as_secs() });
                self.post(&ROUTE, &[], hold)?
            }
        };
        reply.ok().map(drop)
    }

    pub fn let_run_end(&self, task_id: &str) -> Result<()> {
        for hold in self.holds_for(task_id)? {
            let request = self.request(Method::DELETE, &[ROUTE[0], ROUTE[1], &hold.id], &[]);
            self.send(request, Retry::IfUnseen)?.ok()?;
        }
        Ok(())
    }

    fn holds_for(&self, task_id: &str) -> Result<Vec<Hold>> {
        #[derive(Default, Deserialize)]
        struct Holds {
            holds: Vec<Hold>,
        }
        let Holds { mut holds } = self.optional(&ROUTE, Retry::Transient)?.unwrap_or_default();
        holds.retain(|hold| hold.reason == reason(task_id));
        Ok(holds)
    }
}

fn reason(task_id: &str) -> String {
    format!("Task {task_id} is held through sdd.")
}
