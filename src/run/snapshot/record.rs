//! The snapshot record and its file format.

use std::fs::{File, Metadata};
use std::io::BufReader;
use std::path::Path;

use chrono::{DateTime, Datelike, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::night::Night;
use super::notes::SnapshotNote;
use crate::git::Branch;
use crate::run::gate::Violation;
use crate::secrets::texts;
use crate::support::error::{Error, Result};
use crate::support::input::{self, MAX_DOCUMENT, MIB};
use crate::tasks::queue::queue;
use crate::tasks::tracker::Origin;
use crate::tasks::{Claim, Phase, Run, RunState, Task};

const FORMAT_VERSION: u64 = 1;

/// Where a session stood at one moment: the content of a `*-checkpoint.json` file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "a snapshot object")]
pub struct PartialState {
    /// When the snapshot was taken, in Unix seconds.
    pub timestamp: f64,
    /// What the run is for; may be empty.
    #[serde(default, deserialize_with = "null_as_default")]
    pub goal: String,
    /// Tasks that are done or closed, in creation order.
    #[serde(default, deserialize_with = "null_as_default")]
    pub completed_task_ids: Vec<String>,
    /// Tasks that are claimed, then those in progress.
    #[serde(default, deserialize_with = "null_as_default")]
    pub in_flight_task_ids: Vec<String>,
    /// Titles of the open tasks: ready ones first, each group by priority and then creation order.
    #[serde(default, deserialize_with = "null_as_default")]
    pub next_steps: Vec<String>,
    /// The run's cost in US dollars; 0 when unknown.
    #[serde(default, deserialize_with = "null_as_default")]
    pub cost_spent: f64,
    /// The full id of git HEAD; empty with no repository or no commit.
    #[serde(default, deserialize_with = "null_as_default")]
    pub git_sha: String,

    /// Absent in files that Bernstein wrote, as are all the keys below.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) format_version: Option<u64>,
    /// Absent when HEAD is detached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) git_branch: Option<String>,
    /// Tells a run that has cost nothing from one whose cost is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cost_known: Option<bool>,
    /// The run may have cost more than `cost_spent`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cost_partial: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<Run>,
    /// It is there if `sdd run` took the snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) night: Option<Night>,
    /// The runs that this one goes on from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) earlier_runs: Option<EarlierRuns>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<Origin>,
    /// It has the descriptions, files and completion signals of the unfinished jobs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) details: bool,
    /// The open tasks whose dependencies are met, in the order of `next_steps`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ready_task_ids: Option<Vec<String>>,
    /// Every task, superseded attempts too, in creation order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<super::stored_task::StoredTask>>")]
    pub(crate) tasks: Option<Vec<Task>>,
    /// The latest note of each unfinished job that has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<SnapshotNote>,
}

texts!(PartialState {
    goal, completed_task_ids, in_flight_task_ids, next_steps, git_sha, git_branch, run, night,
    source, ready_task_ids, tasks, notes
} beside {
    timestamp, cost_spent, format_version, cost_known, cost_partial, earlier_runs, details
});

/// Several runs, each of which went on from the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EarlierRuns {
    pub count: usize,
    /// In US dollars.
    pub cost_spent: f64,
    /// They may have cost more than that.
    pub cost_partial: bool,
}

/// Bernstein's other name for [`PartialState`].
pub type CheckpointState = PartialState;

/// A time that is out of any range becomes one that still prints, and that no snapshot may have.
pub fn time_of(unix_seconds: f64) -> DateTime<Utc> {
    /// About the year 100,000.
    const FARTHEST: f64 = 3e12;
    DateTime::from_timestamp_micros((unix_seconds.clamp(-FARTHEST, FARTHEST) * 1e6).round() as i64)
        .unwrap_or_default()
}

fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl PartialState {
    /// Opens a snapshot that `sdd checkpoint` or `bernstein checkpoint` wrote.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is not a snapshot, or is in a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: Option<u64>,
        }
        if let Some(state) = Self::stream(path.as_ref()) {
            return Ok(state);
        }
        let text = input::read(path.as_ref(), MAX_DOCUMENT)?;
        let name = input::name(path.as_ref());
        let corrupt = |why: &dyn std::fmt::Display| {
            Error::other(format!("{name} is not a readable snapshot: {why}"))
        };
        // serde would fill the fields from a list, by position.
        if text.trim_start().starts_with('[') {
            return Err(corrupt(&"it is not a JSON object"));
        }
        let parsed = input::json::<Self>(&text);
        // A newer format may not parse at all, and must not be called corrupt for that.
        let version = match &parsed {
            Ok(state) => state.format_version,
            Err(_) => input::json::<Versioned>(&text)
                .ok()
                .and_then(|file| file.format_version),
        };
        if let Some(version) = version.filter(|version| *version > FORMAT_VERSION) {
            return Err(Error::other(format!(
                "{name} has format_version {version}, which is newer than the {FORMAT_VERSION} that this sdd reads"
            ))
            .hint("upgrade sdd"));
        }
        let state = parsed.map_err(|error| corrupt(&error).caused_by(error))?;
        if !state.has_a_date() {
            return Err(corrupt(&"its timestamp is not in Unix seconds"));
        }
        Ok(state)
    }

    /// Reads a large file of ours without holding its text too. That is slower, and gives no good errors.
    fn stream(path: &Path) -> Option<Self> {
        const LARGE: u64 = 16 * MIB as u64;
        let is_large = |file: &Metadata| (LARGE..=MAX_DOCUMENT as u64).contains(&file.len());
        path.metadata()
            .ok()
            .filter(|it| it.is_file() && is_large(it))?;
        let state: Self = serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()?;
        (state.format_version == Some(FORMAT_VERSION) && state.has_a_date()).then_some(state)
    }

    fn has_a_date(&self) -> bool {
        (1970..=9999).contains(&self.time().year())
    }

    /// This record, with `tasks` as they stand at `time`.
    pub(crate) fn with_tasks(self, tasks: Vec<Task>, time: DateTime<Utc>) -> Self {
        let ids = |keep: &dyn Fn(&Task) -> bool| -> Vec<String> {
            tasks
                .iter()
                .filter(|task| keep(task))
                .map(|task| task.id.clone())
                .collect()
        };
        let queue = queue(&tasks);
        let ready = queue.iter().filter(|next| next.ready);
        Self {
            timestamp: time.timestamp_micros() as f64 / 1e6,
            completed_task_ids: ids(&|task| task.phase() == Phase::Done),
            in_flight_task_ids: [
                ids(&|task| task.status.name() == "claimed" || task.reserved),
                ids(&|task| task.status.name() == "in_progress"),
            ]
            .concat(),
            next_steps: queue.iter().map(|next| next.task.title.clone()).collect(),
            ready_task_ids: Some(ready.map(|next| next.task.id.clone()).collect()),
            format_version: Some(FORMAT_VERSION),
            tasks: Some(tasks),
            ..self
        }
    }

    /// Drops what is known only while the session is being read, so that the snapshot equals its file.
    pub(crate) fn into_stored(mut self) -> Self {
        for task in self.tasks.iter_mut().flatten() {
            task.claim = Claim::default();
        }
        if let Some(run) = &mut self.run {
            run.may_restart = false;
            run.is_local = false;
        }
        self
    }

    pub(crate) fn time(&self) -> DateTime<Utc> {
        time_of(self.timestamp)
    }

    pub(crate) fn cost(&self) -> Option<f64> {
        (self.cost_known == Some(true) || self.cost_spent > 0.0).then_some(self.cost_spent)
    }

    /// A file of Bernstein's has none.
    pub(crate) fn all_tasks(&self) -> &[Task] {
        self.tasks.as_deref().unwrap_or_default()
    }

    /// The tasks that are not carried from an earlier run.
    pub(crate) fn own_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().flatten().filter(|task| !task.is_carried)
    }

    /// This tells the snapshots of one run from those of another. A night that has run nothing has none.
    pub(crate) fn first_task_id(&self) -> Option<&str> {
        Some(&self.own_tasks().next()?.id)
    }

    /// This run together with the earlier ones.
    pub(crate) fn runs_so_far(&self) -> EarlierRuns {
        let earlier = self.earlier_runs.unwrap_or_default();
        let has_run = self.first_task_id().is_some();
        let is_partial = self.cost_partial || (has_run && self.cost().is_none());
        EarlierRuns {
            count: earlier.count.saturating_add(usize::from(has_run)),
            cost_spent: earlier.cost_spent + self.cost_spent,
            cost_partial: earlier.cost_partial || is_partial,
        }
    }

    pub(crate) fn run_state(&self) -> RunState {
        self.run.as_ref().map(|run| run.state).unwrap_or_default()
    }

    pub(crate) fn run_branch(&self) -> Option<Branch> {
        Some(Branch::new(self.run.as_ref()?.git_branch.as_deref()?))
    }

    /// Whether the tasks were read from a source of this `kind`.
    pub(crate) fn is_from(&self, kind: &str) -> bool {
        self.source.as_ref().is_some_and(|it| it.kind == kind)
    }

    /// The gates that matched when its night ended.
    pub(crate) fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.night.iter().flat_map(|it| &it.verdict).flatten()
    }

    pub(crate) fn cannot_go_on(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.cannot_go_on)
    }

    /// Whether nothing moved from `self` to `later`. When and from where they were taken is no movement.
    pub(crate) fn still_stands(&self, later: &Self) -> bool {
        self.has_same_work_as(later)
            && (&self.goal, &self.git_sha, &self.git_branch)
                == (&later.goal, &later.git_sha, &later.git_branch)
            && self.cost_spent == later.cost_spent
            && self.notes == later.notes
            && (self.details || !later.details)
    }

    /// Whether no task moved, and the run did not start or stop.
    pub(crate) fn has_same_work_as(&self, later: &Self) -> bool {
        let (Some(before), Some(after)) = (&self.tasks, &later.tasks) else {
            return false;
        };
        self.run_state() == later.run_state()
            && before.len() == after.len()
            && before
                .iter()
                .zip(after)
                .all(|(before, after)| task_still_stands(before, after))
    }
}

/// Whether `later` tells nothing new. Not every source has every fact, so a fact that is missing is no change.
fn task_still_stands(before: &Task, later: &Task) -> bool {
    let mut known = later.clone();
    // Only some listings name the holder, and only a journal keeps the time of a claim over a restart.
    if before.holder.is_none() != later.holder.is_none()
        && later.holder_alive == before.holder_alive
    {
        known.holder = before.holder.clone();
    }
    known.claimed_at = later.claimed_at.or(before.claimed_at);
    known.extras.edit(|known| {
        let before = &before.extras;
        if known.description.is_none() {
            known.description = before.description.clone();
            known.owned_files = before.owned_files.clone();
        }
        if known.completion_signals.is_empty() {
            known.completion_signals = before.completion_signals.clone();
        }
        let mut settings = before.agent_settings.clone();
        settings.append(&mut known.agent_settings);
        known.agent_settings = settings;
        if known.last_lines.is_empty() {
            known.last_lines = before.last_lines.clone();
        }
    });
    if later.code.is_none() {
        known.code = before.code.clone();
    }
    known.left_edits = later.left_edits.or(before.left_edits);
    known.cost_usd = before.cost_usd;
    known.claim = before.claim.clone();
    *before == known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_schema_is_the_records_own() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/snapshot.schema.json");
        let schema = schemars::schema_for!(PartialState).to_value();
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            crate::support::atomic::replace(path.as_ref(), &schema).unwrap();
        }
        let published: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert_eq!(
            published, schema,
            "run the test with UPDATE_SCHEMA=1 to publish the change"
        );
    }
}
