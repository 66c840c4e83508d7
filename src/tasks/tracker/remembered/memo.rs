//! What a checkout remembers of each task that one of its agents has had to do with. Deleting it loses no note.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::secrets::{Secrets, texts};
use crate::store::Store;
use crate::support::ids::{self, TASK_KEY_PREFIX};
use crate::tasks::{Extras, HeldTask, Holder, Task};

#[derive(Clone)]
pub struct Memos {
    store: Store,
    secrets: Secrets,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memo {
    #[serde(rename = "sighting")]
    pub last_seen: Option<LastSeenTask>,
    /// The agents of this checkout that have held the task.
    pub agents: BTreeSet<String>,
    /// The task had ended, or was gone.
    pub is_over: bool,
    /// Its holder here handed it back on purpose.
    pub was_released: bool,
}

texts!(Memo { last_seen } beside { agents, is_over, was_released });

/// What the tracker last said of a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LastSeenTask {
    pub task_id: String,
    title: String,
    description: Option<String>,
    retry_of: Option<String>,
    status: String,
    #[serde(default)]
    pub reserved: bool,
    claimed_at: Option<f64>,
    holder: Option<String>,
    /// The claim was in the holder's own name.
    is_claimant: bool,
}

texts!(LastSeenTask {
    task_id, title, description, retry_of, status, holder
} beside { reserved, claimed_at, is_claimant });

impl Memos {
    pub fn new(store: Store, secrets: Secrets) -> Self {
        Self { store, secrets }
    }

    pub fn of(&self, task_id: &str) -> Memo {
        self.by_key(&ids::task_key(task_id))
    }

    pub fn by_key(&self, key: &str) -> Memo {
        let memo = self
            .store
            .read_private(&format!(".local/{key}.json"))
            .unwrap_or_default();
        self.secrets.redacted_record(memo)
    }

    /// The keys of the tasks that have a memo.
    pub fn keys(&self) -> BTreeSet<String> {
        let files = self
            .store
            .private_files(&format!(".local/{TASK_KEY_PREFIX}"));
        let names = files.iter().filter_map(|file| file.file_name()?.to_str());
        names
            .filter_map(|name| name.strip_suffix(".json"))
            .map(str::to_owned)
            .collect()
    }

    pub fn all(&self) -> impl Iterator<Item = Memo> {
        self.keys().into_iter().map(|key| self.by_key(&key))
    }

    /// The tasks that `agent` has held and that had not ended, as they were last seen.
    pub fn unfinished_of(&self, agent: &str) -> impl Iterator<Item = LastSeenTask> {
        self.all()
            .filter(move |memo| memo.agents.contains(agent) && !memo.is_over)
            .filter_map(|memo| memo.last_seen)
    }

    pub fn update(&self, task_id: &str, change: impl Fn(&mut Memo)) {
        self.store
            .update_private(&format!(".local/{}.json", ids::task_key(task_id)), change);
    }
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
            description: held.task.extras.description.clone(),
            retry_of: held.task.extras.retry_of.clone(),
            status: held.task.status.to_string(),
            reserved: held.task.reserved,
            claimed_at: held.task.claimed_at,
            is_claimant: holder.is_some_and(|holder| held.is_claimed_by(holder)),
            holder: holder.map(str::to_owned),
        }
    }

    pub fn into_task(self) -> HeldTask {
        let holder = match self.holder {
            Some(agent) if self.is_claimant => Some(Holder::Claimant(agent)),
            Some(agent) => Some(Holder::Spawned {
                agent,
                is_alive: None,
            }),
            None => None,
        };
        let extras = Extras {
            description: self.description,
            retry_of: self.retry_of,
            ..Extras::default()
        };
        let task = Task {
            id: self.task_id,
            title: self.title,
            extras: extras.into(),
            status: self.status.into(),
            reserved: self.reserved,
            claimed_at: self.claimed_at,
            ..Task::default()
        };
        HeldTask { task, holder }
    }
}
