//! The fields that most tasks of a long list lack. Room for them in every task would nearly double its memory.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::{Texts, texts};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extras {
    pub description: Option<String>,
    pub repo: Option<String>,
    /// The files that no other task may work on meanwhile.
    pub owned_files: Vec<String>,
    /// What must hold for the orchestrator to accept the task as done.
    pub completion_signals: Vec<Signal>,
    /// How its agent is to be chosen: `model`, `cli`, `effort`, `scope` and `complexity`, where they are not the usual.
    pub agent_settings: BTreeMap<String, String>,
    /// The repository that the dependencies must belong to.
    pub depends_on_repo: Option<String>,
    /// The task that this one is a part of.
    pub parent_task_id: Option<String>,
    /// The attempt before this one.
    pub retry_of: Option<String>,
    /// The first attempt.
    pub original_task_id: Option<String>,
    /// The tasks in flight that own one of its files, and so keep it from starting.
    pub shares_files_with: Vec<String>,
    /// The last that the agent of a failed or auto-completed task printed.
    pub last_lines: Vec<String>,
}

texts!(Extras {
    description, repo, owned_files, completion_signals, agent_settings, depends_on_repo,
    parent_task_id, retry_of, original_task_id, shares_files_with, last_lines
} beside {});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Signal {
    /// Such as `path_exists` or `test_passes`.
    #[serde(rename = "type")]
    pub kind: String,
    pub value: String,
}

texts!(Signal { kind, value } beside {});

/// It reads as [`Extras`], and takes room only if one of them is set.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PackedExtras(Option<Box<Extras>>);

impl PackedExtras {
    pub fn unpack(self) -> Extras {
        self.0.map(|extras| *extras).unwrap_or_default()
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Extras)) {
        let mut extras = std::mem::take(self).unpack();
        change(&mut extras);
        *self = extras.into();
    }
}

impl From<Extras> for PackedExtras {
    fn from(extras: Extras) -> Self {
        Self((extras != Extras::default()).then(|| Box::new(extras)))
    }
}

impl Deref for PackedExtras {
    type Target = Extras;

    fn deref(&self) -> &Extras {
        static NONE: LazyLock<Extras> = LazyLock::new(Extras::default);
        self.0.as_deref().unwrap_or(&NONE)
    }
}

impl Texts for PackedExtras {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        self.0.each_text(visit);
    }
}
