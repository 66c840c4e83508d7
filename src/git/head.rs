//! Moves HEAD, branches and the index, once the files are in place. Each move can be taken back from any point.

use serde::{Deserialize, Serialize};

use super::{Branch, Checkout, CommitId, Position, StagedFile, TreeEntry, TreePath};
use crate::support::stamp::stamp;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeadMove {
    pub from: Position,
    pub to: Position,
    pub branches: Vec<BranchMove>,
}

/// `None` stands for no such branch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BranchMove {
    pub name: Branch,
    pub old: Option<CommitId>,
    pub new: Option<CommitId>,
}

/// Makes the index as HEAD is, but for some paths.
#[derive(Serialize, Deserialize)]
pub struct IndexReset {
    kept: Vec<TreePath>,
    /// What was staged and is not kept.
    unstaged: Vec<(TreePath, Option<TreeEntry>)>,
    stamp_before: String,
}

impl HeadMove {
    /// Puts HEAD on `branch`, and that on `new`. The branch is at `old` now.
    pub fn onto(from: &Position, branch: &Branch, old: Option<CommitId>, new: &CommitId) -> Self {
        let new = Some(new.clone());
        Self {
            from: from.clone(),
            to: Position {
                head: new.clone(),
                branch: Some(branch.clone()),
            },
            branches: Vec::from_iter((old != new).then(|| BranchMove {
                name: branch.clone(),
                old,
                new,
            })),
        }
    }

    /// A branch changes before HEAD comes to it and after HEAD has left it, so HEAD is always at `from` or at `to`.
    pub fn carry_out(&self, checkout: &Checkout) -> anyhow::Result<()> {
        let is_left = |it: &&BranchMove| {
            self.from.branch != self.to.branch && self.from.branch.as_ref() == Some(&it.name)
        };
        let (last, first): (Vec<_>, _) = self.branches.iter().partition(is_left);
        move_branches(checkout, &first)?;
        self.point_head(checkout)?;
        move_branches(checkout, &last)
    }

    /// Takes back as much as has been done, unless the user has moved HEAD or a branch on since.
    pub fn take_back(&self, checkout: &Checkout) -> anyhow::Result<()> {
        let mut back = Self {
            from: checkout.position()?,
            to: self.from.clone(),
            branches: Vec::new(),
        };
        for BranchMove { name, old, new } in self.branches.iter().cloned() {
            if checkout.tip_of(&name)? == new {
                back.branches.push(BranchMove {
                    name,
                    old: new,
                    new: old,
                });
            }
        }
        if back.from == self.from || back.from == self.to {
            back.carry_out(checkout)?;
        }
        Ok(())
    }

    fn point_head(&self, checkout: &Checkout) -> anyhow::Result<()> {
        let Self { from, to, .. } = self;
        if from == to || (from.branch == to.branch && to.branch.is_some()) {
            return Ok(());
        }
        // `git switch -` finds the way back by these very words.
        let reason = format!("checkout: moving from {} to {}", name(from), name(to));
        let point = match &to.branch {
            Some(branch) => {
                checkout.git(&["symbolic-ref", "-m", &reason, "HEAD", &branch.reference()])
            }
            None => checkout.git(&["update-ref", "--no-deref", "-m", &reason, "HEAD", name(to)]),
        };
        point.bytes().map(drop)
    }
}

/// All of them move, or none does.
fn move_branches(checkout: &Checkout, moves: &[&BranchMove]) -> anyhow::Result<()> {
    let mut script = String::new();
    for BranchMove { name, old, new } in moves {
        let reference = name.reference();
        script += &match (old, new) {
            (Some(old), Some(new)) => format!("update {reference} {new} {old}\n"),
            (None, Some(new)) => format!("create {reference} {new}\n"),
            (Some(old), None) => format!("delete {reference} {old}\n"),
            (None, None) => continue,
        };
    }
    if !script.is_empty() {
        let update = checkout.git(&["update-ref", "-m", "sdd", "--stdin"]);
        update.input(script).bytes()?;
    }
    Ok(())
}

impl IndexReset {
    pub fn new(checkout: &Checkout, kept: Vec<StagedFile>, unstaged: Vec<StagedFile>) -> Self {
        Self {
            kept: kept.into_iter().map(|file| file.path).collect(),
            unstaged: unstaged.into_iter().map(|it| (it.path, it.entry)).collect(),
            stamp_before: index_stamp(checkout),
        }
    }

    pub fn carry_out(&self, checkout: &Checkout) -> anyhow::Result<()> {
        let mut paths = b":/\0".to_vec();
        for path in &self.kept {
            paths.extend([b":(top,exclude,literal)", &path.0[..], b"\0"].concat());
        }
        let reset = [
            "reset",
            "-q",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        checkout.git(&reset).input(paths).bytes().map(drop)
    }

    /// HEAD must be back where it was.
    pub fn take_back(&self, checkout: &Checkout) -> anyhow::Result<()> {
        if index_stamp(checkout) == self.stamp_before {
            return Ok(());
        }
        self.carry_out(checkout)?;
        // An entry of mode zero removes its path, whatever its id.
        let any_id = checkout.tree_of(None)?;
        let line = |(path, entry): &(TreePath, Option<TreeEntry>)| match entry {
            Some(entry) => entry.index_line(path),
            None => format!("0 {any_id}\t{}\n", path.quoted()),
        };
        let lines: String = self.unstaged.iter().map(line).collect();
        let stage = checkout.git(&["update-index", "--index-info"]);
        stage.input(lines).bytes().map(drop)
    }
}

fn index_stamp(checkout: &Checkout) -> String {
    stamp(&checkout.git_folder().join("index"))
}

fn name(position: &Position) -> &str {
    let name = position.branch.as_deref().or(position.head.as_deref());
    name.unwrap_or_default()
}
