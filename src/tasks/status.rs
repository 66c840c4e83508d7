//! The server's statuses, and what each means to us.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use crate::secrets::Texts;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    AwaitsApproval,
    Open,
    InFlight,
    /// Waits for its subtasks, which show the progress.
    Delegated,
    Suspended,
    Blocked,
    Failed,
    Cancelled,
    Done,
    /// Only a job is ever lost. Its task is done, and its code never reached the run's branch.
    Lost,
    #[default]
    Unknown,
}

const KNOWN: [(&str, Phase); 17] = [
    ("open", Phase::Open),
    ("done", Phase::Done),
    ("closed", Phase::Done),
    ("claimed", Phase::InFlight),
    ("in_progress", Phase::InFlight),
    ("failed", Phase::Failed),
    ("abandoned", Phase::Failed),
    ("refused", Phase::Failed),
    ("orphaned", Phase::Failed),
    ("blocked", Phase::Blocked),
    ("blocked_by_abandon", Phase::Blocked),
    ("blocked_by_failed_dep", Phase::Blocked),
    ("planned", Phase::AwaitsApproval),
    ("pending_approval", Phase::AwaitsApproval),
    ("waiting_for_subtasks", Phase::Delegated),
    ("suspended", Phase::Suspended),
    ("cancelled", Phase::Cancelled),
];

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Status {
    name: Cow<'static, str>,
    phase: Phase,
}

impl Status {
    pub fn known_names() -> impl Iterator<Item = &'static str> {
        KNOWN.iter().map(|(name, _)| *name)
    }

    /// The names of the statuses that come between a claim and a task's end.
    pub fn that_can_be_held() -> impl Iterator<Item = &'static str> {
        Self::known_names().filter(|name| Self::from(name.to_string()).can_be_held())
    }

    /// The server keeps a claim on record after the task ends, when it no longer means anything.
    pub fn can_be_held(&self) -> bool {
        !self.has_ended() && self.phase != Phase::Open && self.name != "planned"
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Done | Phase::Failed | Phase::Cancelled)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }
}

impl Texts for Status {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        if self.phase == Phase::Unknown {
            visit(self.name.to_mut());
        }
    }
}

impl From<String> for Status {
    fn from(text: String) -> Self {
        match KNOWN
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text.trim()))
        {
            Some(&(name, phase)) => Self {
                name: name.into(),
                phase,
            },
            None => Self {
                name: text.into(),
                phase: Phase::Unknown,
            },
        }
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.name)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
