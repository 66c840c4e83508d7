//! Asks about single tasks and their claims. None of it costs more in a large session.

use serde::Deserialize;

use super::client::Server;
use crate::support::error::Result;
use crate::support::input;
use crate::tasks::tracker::bernstein::roster::RosterEntry;
use crate::tasks::tracker::bernstein::wire::{self, TenantTask};
use crate::tasks::{Detail, Phase, SERVER_PAGE_CAP, Status, Task};

/// No orchestrator has this many tasks in flight.
const MOST_IN_FLIGHT: usize = 100;

impl Server {
    pub fn task(&self, id: &str) -> Result<Option<Task>> {
        let reply = self.get(&["tasks", id], &[])?;
        if reply.lacks_task() {
            return Ok(None);
        }
        let body = if reply.status == 404 {
            String::new()
        } else {
            reply.ok()?.body
        };
        match input::json::<TenantTask>(&body) {
            Ok(row) if row.task.id == id => Ok(Some(row.task)),
            // The id may also be the name of a route, such as `counts`, or the server may have only the list.
            _ => Ok(self.tasks()?.into_iter().find(|task| task.id == id)),
        }
    }

    /// A task's own JSON does not name the session that claimed it, but a guess can be checked.
    pub fn is_claimed_by(&self, task: &Task, session: &str) -> Result<bool> {
        Ok(self
            .claims_of(session, task.status.name())?
            .iter()
            .any(|claimed| claimed.id == task.id))
    }

    /// The tasks in `status` that are claimed under the name `session`. Without a status the server would look at every task.
    pub fn claims_of(&self, session: &str, status: &str) -> Result<Vec<Task>> {
        let filter = [("status", status), ("claimed_by_session", session)];
        let first = self.page(SERVER_PAGE_CAP, 0, &filter, Detail::Full)?;
        let mut tasks = wire::into_tasks(self.page_on(first, &filter, Detail::Full)?);
        tasks.retain(|task| task.status.name() == status);
        Ok(tasks)
    }

    /// The first of the tasks in `status` that are in flight, whoever has them.
    pub fn in_flight(&self, status: &str) -> Result<Vec<Task>> {
        let page = self.page(MOST_IN_FLIGHT, 0, &[("status", status)], Detail::Full)?;
        let mut tasks = wire::into_tasks(page.tasks);
        tasks.retain(|task| task.phase() == Phase::InFlight);
        Ok(tasks)
    }

    /// The session that claimed `task`, where no guess was right. This is a POST, which not every token may send.
    pub fn session_of(&self, task: &Task) -> Option<String> {
        let status = Status::that_can_be_held().find(|status| *status == task.status.name());
        let filter = status
            .map(|status| format!("(status: \"{status}\")"))
            .unwrap_or_default();
        let rows = self.graphql(&filter, "id status claimed_by_session claimed_at", 0)?;
        // It may have changed hands in between.
        let is_same_claim =
            |row: &TenantTask| row.task.id == task.id && row.task.claimed_at == task.claimed_at;
        rows.into_iter().find(is_same_claim)?.task.claim.session
    }

    /// The server sends every task along with it.
    pub fn roster(&self) -> Result<Vec<RosterEntry>> {
        #[derive(Deserialize)]
        struct StatusReply {
            agents: Agents,
        }
        #[derive(Deserialize)]
        struct Agents {
            items: Vec<RosterEntry>,
        }
        let reply = self.get(&["status"], &[])?;
        if matches!(reply.status.as_u16(), 403 | 404) {
            return Ok(Vec::new());
        }
        let StatusReply { agents } = reply.parse("a status", input::json)?;
        Ok(agents.items)
    }
}
