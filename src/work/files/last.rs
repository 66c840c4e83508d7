//! What a checkout remembers of its last capture, so that the next one is compared with it without git.

use serde::{Deserialize, Serialize};

use crate::git::{CommitId, Differences, Paths, Position, TreePath};

#[derive(Clone, Serialize, Deserialize)]
pub struct LastCapture {
    pub commit: CommitId,
    pub order: u64,
    pub position: Position,
    pub operation: Option<String>,
    /// How it differs from its HEAD.
    pub changes: Differences,
    /// The first of the files that were left out when the checkout was last read.
    #[serde(default)]
    pub left_out: Vec<TreePath>,
    /// Those of its changes that came with a `resume`.
    #[serde(default)]
    pub received: Paths,
}
