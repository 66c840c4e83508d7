//! One place where checkouts meet: a task's artifacts on the server. It does not decide what to send.

pub use crate::tracker::bernstein::http::Delivery;

use crate::error::Result;
use crate::tracker::bernstein::http::Server;

const KEY: &str = "checkpoint";

pub struct Remote(pub Server);

impl Remote {
    /// For a writer, whose record is safe and can go later.
    pub fn impatient(&self) -> Self {
        Self(self.0.impatient())
    }

    /// The text of each record of a task, `None` for one that is damaged. The list is `None` if this server keeps no records.
    pub fn list(&self, task_id: &str) -> Result<Option<Vec<Option<String>>>> {
        self.0.artifacts(task_id, KEY)
    }

    pub fn put(&self, task_id: &str, agent: &str, record: &str) -> Result<Delivery> {
        self.0.attach(task_id, KEY, agent, record)
    }
}
