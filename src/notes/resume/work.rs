//! What `resume` says of a job's unfinished edits.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::WorkSource;
use crate::git::Commit;
use crate::secrets::texts;
use crate::work::choose::Reason;
use crate::work::{Capture, LeftOut, OtherTasksEdit};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    /// No work is on record.
    #[default]
    None,
    /// It is in the checkout now; in a dry run it would be.
    Restored,
    AlreadyHere,
    /// It was refused, and nothing was changed.
    Conflict,
    /// It was captured in another repository, or has been pruned.
    Unavailable,
    /// It is that of an earlier run's job of the same title, and so was not brought unasked.
    Offered,
    /// Git failed, and nothing was changed.
    Failed,
}

/// The job's unfinished edits.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct ResumedWork {
    pub state: WorkState,
    pub commit: Option<String>,
    pub found_in: Option<WorkSource>,
    /// Why this capture was chosen.
    pub reason: Option<Reason>,
    /// Whose work it is.
    pub agent: Option<String>,
    /// When it was captured, by the clock of that machine.
    pub captured_at: Option<DateTime<Utc>>,
    /// The branch that it was left on.
    pub branch: Option<String>,
    /// The note does not tell of all of it.
    pub is_later_than_note: bool,
    /// The files that were restored, conflict or are missing. If the work is here already, the files that differ from it now.
    pub files: Vec<String>,
    /// Those of the restored files that the work deletes.
    pub removed: Vec<String>,
    /// This checkout's own changes, which go with the task from now on.
    pub own_edits: Vec<String>,
    /// Changes that could not be brought.
    pub skipped: Vec<LeftOut>,
    /// Why there may be later work than this.
    pub caution: Option<String>,
    /// All else that has not come, in a sentence each.
    pub not_brought: Vec<String>,
    /// The latest of its commits that HEAD lacked.
    pub commits: Vec<Commit>,
    pub missing_base: Option<MissingBase>,
    /// What git had begun where the work was made, such as `rebase`.
    pub operation: Option<String>,
    /// It is always null, since the work is itself from before that.
    pub before_operation: Option<String>,
    /// The edits of another task here, for which it was refused.
    pub of_other_tasks: Vec<OtherTasksEdit>,
    /// Other work on the job, which this does not go on from.
    pub other_work: Vec<OtherWork>,
    /// Where HEAD is once the work is here.
    pub here: Option<Here>,
    /// HEAD has moved.
    pub switched: bool,
    /// HEAD had to stay, so the work's commits came as uncommitted edits too.
    pub as_edits: bool,
    /// `sdd resume --switch` would bring its branch and its commits as they are.
    pub could_switch: bool,
}

texts!(ResumedWork {
    commit, agent, branch, files, removed, own_edits, skipped, caution, not_brought, commits,
    missing_base, operation, before_operation, of_other_tasks, other_work, here
} beside {
    state, found_in, reason, captured_at, is_later_than_note, switched, as_edits, could_switch
});

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Here {
    pub branch: Option<String>,
    pub head: Option<String>,
    /// The other worktree that has the work's branch checked out.
    pub branch_is_in: Option<String>,
    /// How many commits that the work lacks have stayed on the branch, and how many have been taken off it.
    pub commits_kept: usize,
    pub commits_replaced: usize,
    /// Where the branch was before, if it has moved.
    pub old_tip: Option<String>,
}

texts!(Here { branch, head, branch_is_in, old_tip } beside { commits_kept, commits_replaced });

/// The work is built on this commit of a default branch, which this checkout lacks.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MissingBase {
    pub commit: String,
    pub branch: Option<String>,
}

texts!(MissingBase { commit, branch } beside {});

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct OtherWork {
    pub commit: String,
    pub agent: String,
}

texts!(OtherWork { commit, agent } beside {});

impl OtherWork {
    pub fn of(capture: &Capture) -> Self {
        Self {
            commit: capture.commit.to_string(),
            agent: capture.agent.clone(),
        }
    }
}
