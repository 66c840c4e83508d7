//! The requests that change a task, one each. The server checks none of them against who holds it.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Query, Retry, Server, with_json};
use crate::support::error::{Error, Result};
use crate::support::input;
use crate::tasks::tracker::bernstein::wire::TenantTask;
use crate::tasks::tracker::{NewTask, Verdict};

impl Server {
    pub fn claim(&self, id: &str, agent: &str) -> Result<Verdict> {
        #[derive(Deserialize)]
        struct Batch {
            claimed: Vec<String>,
        }
        // A batch claim names the agent twice, which tells it from an orchestrator's claim on any machine.
        let batch = json!({ "task_ids": [id], "agent_id": agent, "claimed_by_session": agent });
        let reply = self.post(&["tasks", "claim-batch"], &[], batch)?;
        let Batch { claimed } = reply.parse("a claim", input::json)?;
        if !claimed.is_empty() {
            return Ok(Verdict::Done);
        }
        // A batch claim that fails gives no reason, so the plain claim is asked for one.
        self.transition(id, "claim", &[("claimed_by_session", agent)], json!({}))
    }

    /// `verb` is `release`, `block`, `fail`, `cancel` or `reopen`. A cancellation takes the task's parts along, and a
    /// reopening sets its priority to 0.
    pub fn change(&self, id: &str, verb: &str, reason: &str) -> Result<Verdict> {
        self.transition(id, verb, &[], json!({ "reason": reason }))
    }

    /// The server fails a task whose summary is blank.
    pub fn complete(&self, id: &str, summary: &str) -> Result<Verdict> {
        self.transition(id, "complete", &[], json!({ "result_summary": summary }))
    }

    /// Returns the new task's id.
    pub fn create(&self, task: &NewTask) -> Result<String> {
        let mut body = json!({ "title": task.title, "description": task.description, "depends_on": task.depends_on });
        if let Some(priority) = task.priority {
            body["priority"] = json!(priority);
        }
        let reply = self.post(&["tasks"], &[], body)?;
        // A quota is answered as a rate limit is, but waiting does not help.
        if let Some(why) = reply
            .detail()
            .filter(|detail| reply.status == 429 && detail.contains("max_tasks"))
        {
            return Err(Error::refused(format!(
                "the server takes no more tasks: {why}"
            )));
        }
        if matches!(reply.status.as_u16(), 400 | 409 | 422) {
            let why = reply.detail().unwrap_or_else(|| reply.status.to_string());
            return Err(Error::invalid(format!(
                "the server does not take this task: {why}"
            )));
        }
        Ok(reply.parse("a task", input::json::<TenantTask>)?.task.id)
    }

    /// Opens a blocked task, which `release` refuses, and sets its priority to 0.
    pub fn force_open(&self, id: &str) -> Result<Verdict> {
        self.transition(id, "force-claim", &[], json!({}))
    }

    pub fn set_priority(&self, id: &str, priority: i64) -> Result<()> {
        let request = self.request(Method::PATCH, &["tasks", id], &[]);
        let request = with_json(request, json!({ "priority": priority }));
        self.send(request, Retry::Transient)?.ok().map(drop)
    }

    fn transition(&self, id: &str, verb: &str, query: Query<'_>, body: Value) -> Result<Verdict> {
        let reply = self.post(&["tasks", id, verb], query, body)?;
        if reply.status == 409 {
            let unsaid = "the task is in another state".to_owned();
            return Ok(Verdict::Declined(reply.detail().unwrap_or(unsaid)));
        }
        reply.ok().map(|_| Verdict::Done)
    }
}
