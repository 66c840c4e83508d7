//! The captures and branches that a repository has.

use anyhow::{Context, ensure};

use super::REFS;
use super::checkout::Checkout;
use super::take::GOES_ON_FROM;
use super::trees::{MergeBase, differences};
use crate::git::is_commit_id;

/// A ref, and what its commit says of itself.
pub struct CaptureRef {
    pub reference: String,
    pub commit: String,
    pub agent: String,
    /// When it was made, in Unix seconds.
    pub made_at: i64,
}

/// A commit with work in it: a capture, or the tip of a branch.
pub struct Capture {
    pub commit: String,
    pub(super) tree: String,
    pub parent: Option<String>,
    /// When it was made, in Unix seconds.
    pub made_at: i64,
    /// The earlier states of the job that its checkout has had, oldest first.
    pub(super) goes_on_from: Vec<String>,
}

impl CaptureRef {
    /// What sorts it among its task's captures.
    pub fn name(&self) -> &str {
        self.reference.rsplit('/').next().unwrap_or_default()
    }

    /// What stands for its task.
    pub fn key(&self) -> &str {
        self.reference.rsplit('/').nth(1).unwrap_or_default()
    }

    pub fn is_in_history_of(&self, checkout: &Checkout, commit: &str) -> bool {
        matches!(
            checkout
                .git(&["merge-base", "--is-ancestor", &self.commit, commit])
                .text_if_any(),
            Ok(Some(_))
        )
    }
}

/// The captures of the task of `key`, or of every task.
pub fn refs(checkout: &Checkout, key: Option<&str>) -> anyhow::Result<Vec<CaptureRef>> {
    branches(
        checkout,
        &[key.map_or(REFS.to_owned(), |key| format!("{REFS}/{key}"))],
    )
}

/// Git frees their space in a later garbage collection.
pub fn remove(checkout: &Checkout, captures: &[CaptureRef]) -> anyhow::Result<()> {
    let script: String = captures
        .iter()
        .map(|kept| format!("delete {} {}\n", kept.reference, kept.commit))
        .collect();
    checkout
        .git(&["update-ref", "--no-deref", "--stdin"])
        .input(script.into_bytes())
        .bytes()
        .map(drop)
}

/// The refs that match one of `patterns`, by name.
pub fn branches(checkout: &Checkout, patterns: &[String]) -> anyhow::Result<Vec<CaptureRef>> {
    let options = [
        "for-each-ref",
        "--format=%(refname) %(objectname) %(committerdate:unix) %(committername)",
    ];
    let args: Vec<&str> = options
        .into_iter()
        .chain(patterns.iter().map(String::as_str))
        .collect();
    let parse = |line: &str| {
        let mut fields = line.splitn(4, ' ').map(str::to_owned);
        let reference = fields.next()?;
        let commit = fields.next()?;
        let made_at = fields.next()?.parse().ok()?;
        Some(CaptureRef {
            reference,
            commit,
            made_at,
            agent: fields.next().unwrap_or_default(),
        })
    };
    Ok(checkout
        .git(&args)
        .text()?
        .lines()
        .filter_map(parse)
        .collect())
}

impl Capture {
    pub fn read(checkout: &Checkout, commit: &str) -> anyhow::Result<Self> {
        // It may come from a file, and must not reach git as an option.
        ensure!(is_commit_id(commit), "its id is malformed");
        let text = checkout.git(&["cat-file", "commit", commit]).text()?;
        let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let ids_after = |lines: &str, start: &str| -> Vec<String> {
            let rest = lines
                .lines()
                .find_map(|line| line.strip_prefix(start))
                .unwrap_or_default();
            rest.split(' ')
                .filter(|word| is_commit_id(word))
                .map(str::to_owned)
                .collect()
        };
        let committer = header.lines().find(|line| line.starts_with("committer "));
        Ok(Self {
            made_at: committer
                .and_then(|line| line.rsplit(' ').nth(1)?.parse().ok())
                .unwrap_or(0),
            commit: commit.to_owned(),
            tree: ids_after(header, "tree ").pop().context("it has no tree")?,
            parent: ids_after(header, "parent ").pop(),
            goes_on_from: ids_after(message, GOES_ON_FROM),
        })
    }

    /// Whether it changes anything, beyond the history that it shares with this checkout.
    pub fn has_changes(&self, checkout: &Checkout) -> anyhow::Result<bool> {
        Ok(!differences(
            checkout,
            &MergeBase::of(checkout, &self.commit)?.base,
            &self.commit,
        )?
        .is_empty())
    }

    /// Whether its checkout had the job's earlier work, so that what it lacks of that was committed or dropped on purpose.
    pub fn follows_earlier_work(&self) -> bool {
        !self.goes_on_from.is_empty()
    }

    pub fn was_ever_in(&self, checkout: &Checkout) -> bool {
        checkout.trees_had(None).contains(&self.tree)
    }

    pub fn has_same_files_as(&self, other: &Self) -> bool {
        self.tree == other.tree
    }
}
