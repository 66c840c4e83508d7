//! What `sdd run` adds to a snapshot. This is a released format, so its keys may only be added to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::run::gate::Violation;
use crate::secrets::texts;

/// One run of `sdd run`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Night {
    /// If it has not, the next night goes on from the same snapshot as this one did.
    pub has_started: bool,
    /// The gates that matched. It is absent until the night has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Vec<Violation>>,
    /// The titles of the plan's steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    /// The titles that the plan had the night before, and has no longer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped_steps: Vec<String>,
    /// What the run's branch adds to the default branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<BranchChanges>,
    /// Whether `origin` has taken the branch. It is absent with no such remote, or nothing to push.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_pushed: Option<bool>,
    /// Why it has not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push_error: Option<String>,
    /// Why there is no archive, though one was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archive_error: Option<String>,
    /// The repository on the web. With `/commit/ID` or `/tree/BRANCH` after it, it is the page of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
}

texts!(Night {
    verdict, steps, dropped_steps, push_error, archive_error, site
} beside { has_started, changes, is_pushed });

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BranchChanges {
    pub files: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
}

impl Night {
    pub fn is_green(&self) -> bool {
        self.has_started && self.verdict.as_deref() == Some(&[]) && self.archive_error.is_none()
    }

    /// The URL of the `commit` or the `tree` of that name, if the host has it.
    pub fn page(&self, kind: &str, name: &str) -> Option<String> {
        let site = self
            .site
            .as_ref()
            .filter(|_| self.is_pushed == Some(true))?;
        Some(format!("{site}/{kind}/{name}"))
    }
}
