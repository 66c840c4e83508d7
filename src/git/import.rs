//! Writes a commit and its refs in one step.
//!
//! `git fast-import` builds it from the changed files alone. That needs no index, so it costs the same in a repository
//! of any size, and works in a sparse checkout and in the middle of a merge.

use anyhow::Context;
use chrono::Utc;

use super::{Checkout, CommitId, Differences, OUR_ADDRESS, TreeEntry, TreeId, committer_address};

/// A commit must be made on some ref. This one is reset before git writes it.
const UNKEPT: &str = "refs/sdd/unkept";
/// Each ref gets a log, and names that differ only in case stay apart.
const SETTINGS: [&str; 2] = ["core.logAllRefUpdates=always", "core.ignoreCase=false"];
/// Git writes a pack, and takes it apart again unless it has 100 objects. A script this short has fewer, as a rule.
const SHORT_SCRIPT: usize = 8 * 1024;

#[derive(Default)]
pub struct NewCommit<'a> {
    pub parent: Option<&'a CommitId>,
    pub agent: &'a str,
    /// The committer's address, in place of ours.
    pub address: Option<String>,
    pub message: &'a str,
    /// These refs are to point to it, and each gets an entry in its reflog.
    pub kept_by: &'a [String],
    /// This ref goes once those are there.
    pub replaces: Option<&'a str>,
}

impl NewCommit<'_> {
    fn signatures(&self, time: i64) -> String {
        let (agent, address) = (self.agent, self.address.as_deref().unwrap_or(OUR_ADDRESS));
        format!(
            "author {agent} <{OUR_ADDRESS}> {time} +0000\ncommitter {agent} <{address}> {time} +0000\n"
        )
    }
}

impl Checkout {
    /// Makes the commit from its parent's files and the `changes`.
    pub fn import(
        &self,
        commit: &NewCommit<'_>,
        changes: &Differences,
    ) -> anyhow::Result<(CommitId, TreeId)> {
        let message = commit.message;
        let mut script = format!("commit {UNKEPT}\nmark :1\n");
        script += &commit.signatures(Utc::now().timestamp());
        script += &format!("data {}\n{message}\n", message.len());
        script.extend(commit.parent.map(|parent| format!("from {parent}\n")));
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
        for reference in commit.kept_by {
            script += &format!("reset {reference}\nfrom :1\n\n");
        }
        // Git writes refs in no order, and the new ones must be there first. A deletion is spelled as an id of zeros,
        // whose length only the parent tells.
        if let Some((replaced, parent)) = commit.replaces.zip(commit.parent) {
            let nothing = "0".repeat(parent.len());
            script += &format!("checkpoint\n\nreset {replaced}\nfrom {nothing}\n\n");
        }
        let output = self.run_import(script)?;
        let words: Vec<&str> = output.split_whitespace().collect();
        let (id, tree) = (words.first().zip(words.get(3))).context("git named no commit")?;
        if let Some(replaced) = commit.replaces.filter(|_| commit.parent.is_none()) {
            self.remove_ref(replaced)?;
        }
        Ok((CommitId::parse(id)?, TreeId::parse(tree)?))
    }

    /// Makes the commit alone, and on no ref. Many of these need only one process. `time` is in Unix seconds.
    pub fn write_commit(
        &self,
        commit: &NewCommit<'_>,
        tree: &TreeId,
        time: i64,
    ) -> anyhow::Result<CommitId> {
        let mut text = format!("tree {tree}\n");
        text.extend(commit.parent.map(|parent| format!("parent {parent}\n")));
        text += &format!("{}\n{}", commit.signatures(time), commit.message);
        CommitId::parse(&self.store("commit", text.as_bytes())?)
    }

    /// Makes a commit, on no ref, of these `files`, each a plain path and its text. It also has the files of `base`, and
    /// keeps the commits that are `carried`.
    pub fn commit_texts(
        &self,
        base: Option<&str>,
        carried: &[&str],
        files: &[(String, String)],
    ) -> anyhow::Result<CommitId> {
        let commit = NewCommit {
            agent: "sdd",
            address: Some(committer_address(self.top())),
            ..NewCommit::default()
        };
        let mut script = format!("commit {UNKEPT}\nmark :1\n");
        script += &commit.signatures(Utc::now().timestamp());
        script += "data 12\nAdd records\n";
        script.extend(base.map(|base| format!("from {base}\n")));
        script.extend(carried.iter().map(|commit| format!("merge {commit}\n")));
        for (path, text) in files {
            script += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
        }
        CommitId::parse(&self.run_import(script + &format!("\nget-mark :1\nreset {UNKEPT}\n\n"))?)
    }

    /// Makes `reference` keep these commits and blobs from git's garbage collection.
    pub fn keep_objects(
        &self,
        reference: &str,
        commits: &[CommitId],
        blobs: &[&str],
    ) -> anyhow::Result<()> {
        let now = Utc::now().timestamp();
        let message = "Kept for sdd undo\n";
        let mut script = format!("commit {reference}\ncommitter sdd <{OUR_ADDRESS}> {now} +0000\n");
        script += &format!("data {}\n{message}", message.len());
        script.extend(commits.iter().map(|commit| format!("merge {commit}\n")));
        script.extend(blobs.iter().map(|blob| format!("M 100644 {blob} {blob}\n")));
        self.run_import(script + "\n").map(drop)
    }

    /// Gives `reference` a new log, of these `commits` alone. The oldest comes first.
    pub fn write_log(&self, reference: &str, commits: &[CommitId]) -> anyhow::Result<()> {
        self.remove_ref(reference)?;
        let entry = |commit| format!("reset {reference}\nfrom {commit}\n\ncheckpoint\n\n");
        let script = commits.iter().map(entry).collect();
        self.run_import(script).map(drop)
    }

    /// This works also where the ref's commit is gone.
    pub fn set_ref(&self, reference: &str, commit: &CommitId) -> anyhow::Result<()> {
        self.git(&["update-ref", reference, commit])
            .bytes()
            .map(drop)
    }

    /// This works also where the ref's commit is gone.
    pub fn remove_ref(&self, reference: &str) -> anyhow::Result<()> {
        self.git(&["update-ref", "-d", reference]).bytes().map(drop)
    }

    fn run_import(&self, script: String) -> anyhow::Result<String> {
        let import = ["fast-import", "--quiet", "--done", "--force"];
        let uncompressed = (script.len() < SHORT_SCRIPT).then_some("pack.compression=0");
        let settings = SETTINGS
            .into_iter()
            .chain(uncompressed)
            .flat_map(|it| ["-c", it]);
        let import = self.git(&Vec::from_iter(settings.chain(import)));
        import.input((script + "done\n").into_bytes()).text()
    }
}
