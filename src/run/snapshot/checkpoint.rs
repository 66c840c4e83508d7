//! The steps of a checkpoint: take a snapshot, save it, copy it, and judge it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::store::{self, StoredSnapshot};
use super::{PartialState, SnapshotOptions, take};
use crate::project::Project;
use crate::run::gate::{Condition, Gate, Violation};
use crate::support::error::Result;
use crate::support::folder;

#[derive(Clone, Default)]
pub struct Request {
    pub contents: SnapshotOptions,
    /// Where a second copy goes.
    pub output: Option<PathBuf>,
    pub skip_unchanged: bool,
    pub fail_on: Vec<Condition>,
    /// The snapshot that `regressed` compares with, in place of the latest.
    pub baseline: Option<String>,
}

/// As JSON it is still a snapshot. A key is there if its option was given.
#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub snapshot: StoredSnapshot,
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "folder::serialize_optional_path"
    )]
    pub output: Option<PathBuf>,
    /// The git bundle beside that copy.
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "folder::serialize_optional_path"
    )]
    pub archive: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violations: Option<Vec<Violation>>,
}

impl Request {
    /// Checks and reads all that can be before the tasks are.
    pub fn prepare(&self, project: &Project) -> Result<Gate> {
        if let Some(output) = &self.output {
            store::check_output(project, output, true)?;
        }
        Gate::new(project, &self.fail_on, self.baseline.as_deref())
    }
}

pub fn run(project: &Project, request: &Request) -> Result<Outcome> {
    let gate = request.prepare(project)?;
    let state = take(project, &request.contents)?;
    conclude(project, request, Some(&gate), state)
}

/// Saves a snapshot that was just taken, whatever the verdict of `gate`.
pub fn conclude(
    project: &Project,
    request: &Request,
    gate: Option<&Gate>,
    state: PartialState,
) -> Result<Outcome> {
    let violations = gate
        .filter(|_| !request.fail_on.is_empty())
        .map(|gate| gate.check(&state, &project.warnings));
    let latest = if request.skip_unchanged {
        store::latest(project)?
    } else {
        None
    };
    let standing = latest.filter(|latest| latest.state.still_stands(&state));
    let skipped = request.skip_unchanged.then_some(standing.is_some());
    let snapshot = standing.map_or_else(|| store::save(project, state), Ok)?;
    let copy = |target: &Path| {
        store::export(&snapshot, &project.workspace.resolve(target)).map_err(|error| {
            let saved = project.workspace.shorten(&snapshot.path).display();
            error.hint(format!("the snapshot itself is saved, at {saved}"))
        })
    };
    let output = request.output.as_deref().map(copy).transpose()?;
    Ok(Outcome {
        snapshot,
        output,
        archive: None,
        skipped,
        violations,
    })
}
