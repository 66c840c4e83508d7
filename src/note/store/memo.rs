//! What a checkout remembers of a task beside its records. It can be deleted: no note is lost by that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::plan::Ledger;
use crate::secrets::Texts;
use crate::task::Task;
use crate::task::holder::{HeldTask, Holder};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memo {
    /// What the server last said of the task.
    pub sighting: Option<LastSeenTask>,
    /// The agents of this checkout that have held it.
    pub agents: BTreeSet<String>,
    /// It had ended, or was gone.
    pub is_over: bool,
    /// Its holder here handed it back on purpose.
    pub was_released: bool,
    pub ledger: Ledger,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LastSeenTask {
    pub task_id: String,
    title: String,
    #[serde(default)]
    description: Option<String>,
    #[serde(default)]
    retry_of: Option<String>,
    status: String,
    #[serde(default)]
    pub reserved: bool,
    claimed_at: Option<f64>,
    holder: Option<String>,
    /// The claim was in the holder's own name.
    is_claimant: bool,
}

impl LastSeenTask {
    pub fn of(held: &HeldTask, agent: &str) -> Self {
        let holder = if held.is_held_by(agent) {
            Some(agent)
        } else {
            held.holder_name().filter(|name| *name != agent)
        };
        Self {
            task_id: held.task.id.clone(),
            title: held.task.title.clone(),
            description: held.task.description.clone(),
            retry_of: held.task.retry_of.clone(),
            status: held.task.status.to_string(),
            reserved: held.task.reserved,
            claimed_at: held.task.claimed_at,
            is_claimant: holder.is_some_and(|holder| held.is_claimed_by(holder)),
            holder: holder.map(str::to_owned),
        }
    }

    pub fn into_task(self) -> HeldTask {
        let Self {
            task_id: id,
            title,
            description,
            retry_of,
            status,
            reserved,
            claimed_at,
            holder,
            is_claimant,
        } = self;
        let holder = holder.map(|agent| {
            if is_claimant {
                Holder::Claimant(agent)
            } else {
                Holder::Spawned {
                    agent,
                    is_alive: None,
                }
            }
        });
        HeldTask {
            task: Task {
                id,
                title,
                description,
                retry_of,
                status: status.into(),
                reserved,
                claimed_at,
                ..Task::default()
            },
            holder,
        }
    }
}

impl Texts for Memo {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.sighting.iter_mut().flat_map(|seen| {
            [&mut seen.holder, &mut seen.description, &mut seen.retry_of]
                .into_iter()
                .flatten()
                .chain([&mut seen.task_id, &mut seen.title, &mut seen.status])
        })
    }
}
