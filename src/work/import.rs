//! Writes trees and commits.
//!
//! `git fast-import` builds them from the changed files alone. That needs no index, so it costs the same in a
//! repository of any size, and works in a sparse checkout and in the middle of a merge.

use anyhow::Context;
use chrono::Utc;

use super::checkout::Checkout;
use super::entry::TreeEntry;
use super::stored::CaptureRef;
use super::trees::Differences;
use crate::git::{self, OUR_ADDRESS};

/// A commit must be made on some ref. This one is reset before git writes it.
const UNKEPT: &str = "refs/sdd/unkept";

#[derive(Default)]
pub struct NewCommit<'a> {
    pub parent: Option<&'a str>,
    pub agent: &'a str,
    pub message: &'a str,
    /// It is a task's work, which a sync may push.
    pub is_work: bool,
    /// These refs are to point to it, and each gets an entry in its reflog.
    pub kept_by: &'a [String],
    /// This ref goes in the same step.
    pub replaces: Option<&'a CaptureRef>,
}

impl NewCommit<'_> {
    /// Makes the commit from its parent's files and the `changes`. Returns its id and that of its tree.
    pub fn write(
        &self,
        checkout: &Checkout,
        changes: &Differences,
    ) -> anyhow::Result<(String, String)> {
        let start = self.parent.map(|parent| format!("from {parent}\n"));
        self.import(checkout, &start.unwrap_or_default(), changes)
    }

    fn import(
        &self,
        checkout: &Checkout,
        start: &str,
        changes: &Differences,
    ) -> anyhow::Result<(String, String)> {
        let Self { agent, message, .. } = self;
        let now = Utc::now().timestamp();
        let mut script = format!("commit {UNKEPT}\nmark :1\n");
        let address = if self.is_work {
            git::committer_address(checkout.top())
        } else {
            OUR_ADDRESS.to_owned()
        };
        script += &format!("author {agent} <{OUR_ADDRESS}> {now} +0000\n");
        // Version 1 takes the committer's name for the agent.
        script += &format!("committer {agent} <{address}> {now} +0000\n");
        script += &format!("data {}\n{message}\n{start}", message.len());
        // A deletion must come before a file takes the place of its folder.
        for (path, _) in changes.iter().filter(|(_, change)| change.new.is_none()) {
            script += &format!("D {}\n", path.quoted());
        }
        for (path, change) in changes {
            if let Some(TreeEntry { mode, id }) = &change.new {
                script += &format!("M {mode:o} {id} {}\n", path.quoted());
            }
        }
        script += &format!("\nget-mark :1\nls :1 \"\"\nreset {UNKEPT}\n\n");
        for reference in self.kept_by {
            script += &format!("reset {reference}\nfrom :1\n\n");
        }
        if let Some(replaced) = self.replaces {
            // Git writes refs in no order, and the new ones must be there first.
            let nothing = "0".repeat(replaced.commit.len());
            let reference = &replaced.reference;
            script += &format!("checkpoint\n\nreset {reference}\nfrom {nothing}\n\n");
        }
        script += "done\n";

        let logged = "core.logAllRefUpdates=always";
        let import = checkout.git(&["-c", logged, "fast-import", "--quiet", "--done", "--force"]);
        let output = import.input(script.into_bytes()).text()?;
        let words: Vec<&str> = output.split_whitespace().collect();
        let (commit, tree) = (words.first().zip(words.get(3))).context("git named no commit")?;
        Ok(((*commit).to_owned(), (*tree).to_owned()))
    }
}

/// The tree that `tree` becomes when each path of `changes` gets its new entry.
pub fn edit_tree(checkout: &Checkout, tree: &str, changes: &Differences) -> anyhow::Result<String> {
    if changes.is_empty() {
        return Ok(tree.to_owned());
    }
    let commit = NewCommit {
        agent: "sdd",
        ..NewCommit::default()
    };
    let (_, edited) = commit.import(checkout, &format!("M 040000 {tree} \"\"\n"), changes)?;
    Ok(edited)
}
