//! Compares and merges commits, with no file in the checkout read or written.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;

use super::checkout::Checkout;
use super::entry::{TreeEntry, TreePath};

/// A file on two sides. `None` stands for no file.
pub struct Difference {
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

pub type Differences = BTreeMap<TreePath, Difference>;

/// How a commit stands to the checkout's HEAD.
pub struct MergeBase {
    /// The empty tree before the first commit.
    pub head: String,
    /// The last that both have; the empty tree if there is none.
    pub base: String,
}

impl MergeBase {
    pub fn of(checkout: &Checkout, commit: &str) -> anyhow::Result<Self> {
        let empty_tree = || {
            checkout
                .git(&["hash-object", "-t", "tree", "--stdin"])
                .text()
        };
        let head = checkout
            .git(&["rev-parse", "--verify", "-q", "HEAD"])
            .text_if_any()?;
        let base = head
            .as_ref()
            .map(|head| checkout.git(&["merge-base", head, commit]).text_if_any())
            .transpose()?;
        // If the two were taken for unrelated, they would differ in all that was ever changed between them.
        if base == Some(None)
            && checkout
                .git(&["rev-parse", "--is-shallow-repository"])
                .text()?
                == "true"
        {
            anyhow::bail!(
                "this clone is too shallow to tell what the work is based on; `git fetch --unshallow` mends that"
            );
        }
        Ok(Self {
            head: head.map_or_else(empty_tree, Ok)?,
            base: base.flatten().map_or_else(empty_tree, Ok)?,
        })
    }

    /// The tree that has the changes of both, and the paths where they conflict.
    pub fn merge(
        &self,
        checkout: &Checkout,
        commit: &str,
    ) -> anyhow::Result<(String, BTreeSet<TreePath>)> {
        if self.head == self.base {
            return Ok((commit.to_owned(), BTreeSet::new()));
        }
        let options = [
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            "--allow-unrelated-histories",
        ];
        let merged = checkout
            .git(&[&options[..], &[&self.head, commit]].concat())
            .finish(&[0, 1]);
        let (code, output) =
            merged.context("cannot merge it with this HEAD, which takes git 2.38 or later")?;
        let mut records = output
            .split(|byte| *byte == 0)
            .filter(|record| !record.is_empty());
        let tree = String::from_utf8_lossy(records.next().context("git gave no merged tree")?)
            .into_owned();
        let conflicts: BTreeSet<TreePath> = records.map(|path| TreePath(path.to_vec())).collect();
        anyhow::ensure!(
            code == 0 || !conflicts.is_empty(),
            "it conflicts with this HEAD over renamed folders"
        );
        Ok((tree, conflicts))
    }
}

/// What differs between two trees or commits, outside `.sdd/`.
pub fn differences(checkout: &Checkout, old: &str, new: &str) -> anyhow::Result<Differences> {
    let output = checkout
        .git(&[
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            "--ignore-submodules=none",
            old,
            new,
            "--",
        ])
        .bytes()?;
    let records: Vec<&[u8]> = output.split(|byte| *byte == 0).collect();
    let parse = |pair: &[&[u8]]| {
        let fields: Vec<&str> = str::from_utf8(pair[0])
            .ok()?
            .strip_prefix(':')?
            .split(' ')
            .collect();
        let [old_mode, new_mode, old_id, new_id, _] = fields[..] else {
            return None;
        };
        let difference = Difference {
            old: TreeEntry::parse(old_mode, old_id),
            new: TreeEntry::parse(new_mode, new_id),
        };
        Some((TreePath(pair[1].to_vec()), difference))
    };
    let mut differences: Differences = records
        .chunks_exact(2)
        .map(parse)
        .collect::<Option<_>>()
        .context("git gave a diff of an unknown form")?;
    differences.retain(|path, _| !path.is_in_sdd());
    Ok(differences)
}
