//! A track is one checkout's work on one task. It is on one branch at a time, and its captures follow each other in a row.

use serde::{Deserialize, Serialize};

use super::vector::VersionVector;
use crate::git::{Branch, Checkout, CommitId, Position};

/// The id of the job of a checkout's state starts so.
pub const STATE_JOB: &str = "sdd-state-";

pub fn is_state_job(id: &str) -> bool {
    id.starts_with(STATE_JOB)
}

/// A task that the agent of this checkout holds.
#[derive(Clone, Default)]
pub struct HeldHere {
    pub task_id: String,
    pub claimed_at_ms: u64,
    /// The tasks that it goes on from, nearest first, as far as the caller knows them.
    pub earlier_tasks: Vec<String>,
    /// The agent has only just claimed it, so nothing here was done for it yet.
    pub is_newly_claimed: bool,
    /// It is the one that the caller's session works on.
    pub is_sessions_own: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Track {
    pub id: String,
    pub task_id: String,
    /// The agent that it was last taken or captured for.
    pub agent: String,
    /// `None` stands for a detached HEAD.
    pub branch: Option<Branch>,
    /// The branches that it has been on since the last `resume`.
    pub earlier_branches: Vec<EarlierBranch>,
    /// The captures of the job that this checkout has made or been given.
    pub had: VersionVector,
    /// See [`WorkFacts::follows`](super::capture::WorkFacts::follows). It has those that came with the work.
    pub follows: VersionVector,
    pub progress: Progress,
    /// The order of its first state.
    pub began: u64,
    pub last: LastState,
    /// The next chance to capture is taken, even if nothing has changed by then.
    pub is_owed: bool,
    /// The stashes that were there before the task was.
    pub earlier_stashes: Vec<CommitId>,
    /// The capture of the latest note whose edits it has had.
    pub noted: Option<CommitId>,
    /// The ref of its latest capture. If that is automatic, the next one takes its place.
    pub current_ref: Option<String>,
    pub is_current_automatic: bool,
    /// What is known of the other branch that HEAD was last seen on.
    pub away: Option<Away>,
}

impl Track {
    /// Where its branch is now. A deleted branch has no tip, and nor has a detached HEAD.
    pub fn tip(&self, checkout: &Checkout) -> anyhow::Result<Option<CommitId>> {
        let branch = self.branch.as_ref();
        branch.map_or(Ok(None), |branch| checkout.tip_of(branch))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// The job has had no edit or commit, here or in what this checkout was given.
    Unbegun,
    /// The state is what `resume` made it.
    AsGiven,
    #[default]
    Changed,
}

/// The state in which the task was last captured, taken or resumed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastState {
    pub order: u64,
    pub head: Option<CommitId>,
    /// A digest of the uncommitted edits.
    pub edits: String,
    /// A digest of what a taker would be told has not come.
    pub caveats: String,
    /// See [`WorkFacts::as_noted`](super::capture::WorkFacts::as_noted).
    pub as_noted: Option<CommitId>,
    pub is_mid_turn: bool,
    pub is_hand_over: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EarlierBranch {
    pub branch: Branch,
    /// Where it was when the task left it.
    pub tip: Option<CommitId>,
    /// It had commits that did not come along.
    pub has_other_commits: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Away {
    pub position: Position,
    pub facts: Option<BranchFacts>,
    /// The agent has been told that its changes on this branch are not the task's.
    pub was_told: bool,
}

/// What git says of another branch than the task's. It holds for as long as HEAD stays where it is.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct BranchFacts {
    /// It was made since the task's last capture.
    pub is_new: bool,
    pub contains_last_head: bool,
    /// It is the task's own branch, under a new name.
    #[serde(default)]
    pub is_renamed: bool,
    /// The task's own branch has moved since its last capture.
    pub has_uncaptured_commits: bool,
    /// It lacks some of those commits, which no remote has.
    #[serde(default)]
    pub lacks_commits: bool,
    /// It is older than the task's last capture, and has unpushed commits that the task's own branch lacks.
    #[serde(default)]
    pub has_older_work: bool,
    pub is_default: bool,
    /// Its tip is somebody else's commit, which no default branch has.
    pub is_somebody_elses: bool,
}
