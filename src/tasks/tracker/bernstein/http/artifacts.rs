//! A task's artifacts. Never use `/progress` in their place: a message there can get its agent killed.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Retry, Server, with_json};
use crate::support::error::Result;
use crate::support::input;

/// What became of an artifact that reached the server.
#[derive(Debug, PartialEq)]
pub enum Delivery {
    Stored,
    /// The server will never take this one, for this reason.
    Rejected(String),
    /// The task is gone, or its claim is another's.
    NotTheClaimant(String),
}

impl Server {
    /// The body of each version of `key`, `None` for one that the server cannot vouch for.
    /// The list itself is `None` if the server is too old to have artifacts.
    pub fn artifacts(&self, task_id: &str, key: &str) -> Result<Option<Vec<Option<String>>>> {
        #[derive(Deserialize)]
        struct Artifact {
            key: String,
            verified: bool,
            #[serde(default)]
            content: Value,
        }
        let reply = self.get(&["tasks", task_id, "artifacts"], &[])?;
        if reply.status == 404 {
            return Ok(reply.lacks_task().then(Vec::new));
        }
        let artifacts = reply.parse("a list of artifacts", input::json::<Vec<Artifact>>)?;
        let body = |artifact: Artifact| {
            let body = artifact.content["body"].as_str()?;
            artifact.verified.then(|| body.to_owned())
        };
        let versions = artifacts.into_iter().filter(|artifact| artifact.key == key);
        Ok(Some(versions.map(body).collect()))
    }

    /// `agent` must be the caller's own id. The request is not retried, since the note is safe and can go later.
    pub fn attach(&self, task_id: &str, key: &str, agent: &str, body: &str) -> Result<Delivery> {
        let artifact =
            json!({ "key": key, "artifact_type": "report", "poster": agent, "body": body });
        let request = self.request(Method::POST, &["tasks", task_id, "artifacts"], &[]);
        let request = with_json(request, artifact).header("x-bernstein-agent-id", agent);
        let reply = self.send(request, Retry::Never)?;
        let why = || format!("the server answered {}", reply.status_and_detail());
        Ok(match reply.status.as_u16() {
            413 | 422 => Delivery::Rejected(why()),
            403 | 404 => Delivery::NotTheClaimant(why()),
            _ => reply.ok().map(|_| Delivery::Stored)?,
        })
    }
}
