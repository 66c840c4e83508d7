//! Writes commits with no index, so that one costs the same in a repository of any size.

use chrono::Utc;

use super::library::Library;
use super::{Checkout, CommitId, OUR_ADDRESS, TreeId};

/// A commit must be made on some ref. This one is reset before git writes it.
const UNKEPT: &str = "refs/sdd/unkept";
/// Each ref gets a log, and names that differ only in case stay apart.
const SETTINGS: [&str; 4] = [
    "-c",
    "core.logAllRefUpdates=always",
    "-c",
    "core.ignoreCase=false",
];

#[derive(Default)]
pub struct NewCommit<'a> {
    pub parent: Option<&'a CommitId>,
    pub agent: &'a str,
    /// The committer's address, in place of ours.
    pub address: Option<String>,
    pub message: &'a str,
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
    /// Makes the commit on no ref. `time` is in Unix seconds.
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

    /// The address that the user commits under, since some remotes take only commits by whoever pushes them.
    pub fn committer_address(&self) -> String {
        let by_program = || {
            let user = [
                "-c",
                "user.useConfigOnly=true",
                "var",
                "GIT_COMMITTER_IDENT",
            ];
            let user = self.git(&user).text().ok()?;
            user.split(['<', '>']).nth(1).map(str::to_owned)
        };
        let library = self.library().filter(|it| it.has_all_settings);
        let address = library.map_or_else(by_program, Library::committer_address);
        let is_usable = |it: &String| !it.is_empty() && !it.contains(char::is_control);
        address.filter(is_usable).unwrap_or(OUR_ADDRESS.to_owned())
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
            address: Some(self.committer_address()),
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
        let import = self.git(&[&SETTINGS[..], &import].concat());
        import.input(script + "done\n").text()
    }
}
