//! Works out where a checkout ends once some work has come, or why it cannot come. Nothing here changes anything.

use super::merges;
use super::tip::{Standing, Tip};
use crate::git::{Branch, Checkout, HeadMove, Paths, TreeId};
use crate::work::capture::Capture;
use crate::work::refusal::Refusal;
use crate::work::write::Present;

/// What the caller has asked for.
#[derive(Clone, PartialEq)]
pub enum Route {
    /// HEAD goes to the work's branch.
    Switch,
    /// HEAD stays, and the work arrives as edits.
    Stay,
    NewBranch(Branch),
}

pub struct Plan {
    pub tree: TreeId,
    pub head_move: Option<HeadMove>,
    /// The edits here that the work lacks, and that stay.
    pub own_edits: Paths,
    /// How many commits the branch here has, or had, that the work lacks.
    pub further_commits: usize,
}

impl Plan {
    pub fn no_change(now: &Present) -> Self {
        Self {
            tree: now.tree.clone(),
            head_move: None,
            own_edits: Paths::new(),
            further_commits: 0,
        }
    }

    pub fn changes_nothing(&self, now: &Present) -> bool {
        self.tree == now.tree && self.head_move.is_none()
    }

    /// The work's state on `branch`, beside the checkout's own edits.
    pub fn on_branch(
        checkout: &Checkout,
        now: &Present,
        branch: &Branch,
        work: &Capture,
        handed: Option<&Capture>,
    ) -> anyhow::Result<Self> {
        let its_head = work.head().ok_or(Refusal::NoCommit)?;
        let local = checkout.tip_of(branch)?;
        let standing = match &local {
            Some(local) => {
                Standing::read(checkout, local, its_head, handed.and_then(Capture::head))?
            }
            None => {
                let taken = checkout.branches()?;
                if !branch.is_valid() || taken.keys().any(|other| other.excludes(branch)) {
                    return Err(Refusal::BranchName(branch.clone()).into());
                }
                Standing::default()
            }
        };
        let (tip, target) = match (standing.tip(), &local) {
            (Tip::Refused, _) => return Err(Refusal::Diverged(branch.clone()).into()),
            (Tip::AsItIs, Some(tip)) => {
                (tip, merges::on_later_commits(checkout, tip, work, handed)?)
            }
            _ => (its_head, work.tree.clone()),
        };
        let head_move = HeadMove::onto(&now.files.position, branch, local.clone(), tip);
        Ok(Self {
            further_commits: standing.further,
            ..Self::ending_in(checkout, now, &target, handed, head_move)?
        })
    }

    /// Goes to a branch of this checkout as it is, as `git switch` would.
    pub fn to_own_branch(
        checkout: &Checkout,
        now: &Present,
        branch: &Branch,
        work: &Capture,
    ) -> anyhow::Result<Self> {
        match checkout.tip_of(branch)? {
            Some(tip) if Some(&tip) != work.head() || !now.files.changes.is_empty() => {
                let target = checkout.tree_of(Some(&tip))?;
                let head_move =
                    HeadMove::onto(&now.files.position, branch, Some(tip.clone()), &tip);
                Self::ending_in(checkout, now, &target, None, head_move)
            }
            // A checkout that is clean and at the work's commit has nothing that could be written over.
            _ => Self::on_branch(checkout, now, branch, work, Some(work)),
        }
    }

    pub fn as_edits(checkout: &Checkout, now: &Present, work: &Capture) -> anyhow::Result<Self> {
        let tree = merges::as_edits(checkout, now, work)?;
        Ok(Self {
            own_edits: own_edits(checkout, now, &work.tree, &tree)?,
            tree,
            ..Self::no_change(now)
        })
    }

    fn ending_in(
        checkout: &Checkout,
        now: &Present,
        target: &TreeId,
        handed: Option<&Capture>,
        head_move: HeadMove,
    ) -> anyhow::Result<Self> {
        let tree = merges::with_own_edits(checkout, now, target, handed)?;
        Ok(Self {
            own_edits: own_edits(checkout, now, target, &tree)?,
            head_move: Some(head_move).filter(|it| it.from != it.to),
            tree,
            further_commits: 0,
        })
    }
}

fn own_edits(
    checkout: &Checkout,
    now: &Present,
    work: &TreeId,
    result: &TreeId,
) -> anyhow::Result<Paths> {
    let beside_work = checkout.differences(work, result)?.into_keys();
    Ok(beside_work
        .filter(|path| now.files.changes.contains_key(path))
        .collect())
}
