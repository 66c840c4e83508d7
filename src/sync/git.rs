//! The other place where checkouts meet: refs under `refs/sdd/` on a git remote. It does not decide what to send.
//!
//! The records are the files of one ref, whose commits only ever add some. Each capture has a ref of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use chrono::Utc;

use crate::git::is_commit_id;
use crate::git::program::{GitCall, GitProgram};
use crate::input::MIB;
use crate::record::short_digest;

const RECORDS: &str = "refs/sdd/records";
const LARGEST_RECORD: usize = MIB;
/// This is time enough to type a password, and to send a large first capture.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// This many refs fit on a command line of every system.
const REFS_AT_ONCE: usize = 100;

pub struct GitRemote {
    git: GitProgram,
    /// A remote's name, a URL or a path.
    pub name: String,
}

/// The remote's refs at one moment.
#[derive(PartialEq)]
pub struct RemoteRefs {
    records: Option<String>,
    pub other_refs: BTreeSet<String>,
}

impl GitRemote {
    /// With no `name` it is the current branch's remote, else `origin`, else the only one.
    pub fn open(top: &Path, name: Option<&str>) -> anyhow::Result<Option<Self>> {
        let git = GitProgram {
            top: top.to_owned(),
            patience: PATIENCE,
            may_prompt: true,
        };
        if let Some(name) = name {
            return Ok(Some(Self {
                git,
                name: name.to_owned(),
            }));
        }
        let remotes = git.call(&["remote"]).text()?;
        let remotes: Vec<&str> = remotes.lines().collect();
        let branch = git
            .call(&["symbolic-ref", "--short", "-q", "HEAD"])
            .text_if_any()?
            .unwrap_or_default();
        let upstream = git
            .call(&["config", &format!("branch.{branch}.remote")])
            .text_if_any()?
            .unwrap_or_default();
        let name = [&*upstream, "origin"]
            .into_iter()
            .find(|name| remotes.contains(name))
            .or(remotes.first().copied().filter(|_| remotes.len() == 1));
        Ok(name.map(|name| Self {
            git,
            name: name.to_owned(),
        }))
    }

    pub fn list(&self) -> anyhow::Result<RemoteRefs> {
        let lines = self.ask(&["ls-remote", "--refs"], &["refs/sdd/*"]).text()?;
        let refs = lines
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .filter(|(id, _)| is_commit_id(id));
        let (records, others): (Vec<_>, Vec<_>) = refs.partition(|(_, name)| *name == RECORDS);
        let records = records.first().map(|(id, _)| (*id).to_owned());
        Ok(RemoteRefs {
            records,
            other_refs: others
                .into_iter()
                .map(|(_, name)| name.to_owned())
                .collect(),
        })
    }

    /// The id of each record's content, by its path.
    pub fn records(&self, there: &RemoteRefs) -> anyhow::Result<BTreeMap<String, String>> {
        let Some(commit) = &there.records else {
            return Ok(BTreeMap::new());
        };
        if self
            .git
            .call(&["rev-parse", "--verify", "-q", &self.tracking_ref()])
            .text_if_any()?
            .as_ref()
            != Some(commit)
        {
            self.fetch(&[], &[RECORDS])?;
            self.track(commit)?;
        }
        files_of(&self.git, commit)
    }

    pub fn read(&self, ids: &[&str]) -> anyhow::Result<Vec<Option<String>>> {
        read_texts(&self.git, ids)
    }

    /// Adds `records`, each a plain path and its text. This fails if the remote has moved on from the refs that were `there`.
    pub fn add_records(
        &self,
        there: &RemoteRefs,
        records: &[(String, String)],
    ) -> anyhow::Result<()> {
        let parent = there.records.as_deref();
        let commit = commit_files(&self.git, parent.as_slice(), None, records)?;
        self.push(&[&format!("{commit}:{RECORDS}")])?;
        self.track(&commit)
    }

    /// Fetches each ref under the name that it has on the remote.
    pub fn fetch_refs(&self, names: &[&str]) -> anyhow::Result<()> {
        in_batches(names, |refspecs| self.fetch(&[], refspecs))
    }

    pub fn push_refs(&self, names: &[&str]) -> anyhow::Result<()> {
        in_batches(names, |refspecs| self.push(refspecs))
    }

    /// Fetches this many more commits behind those that a shallow clone has.
    pub fn deepen(&self, commits: u32) -> anyhow::Result<()> {
        let deeper = match commits {
            u32::MAX => "--unshallow".to_owned(),
            _ => format!("--deepen={commits}"),
        };
        self.fetch(&[&deeper], &["HEAD"])
            .context("cannot deepen this shallow clone")
    }

    /// The options keep the user's settings from touching any other ref.
    fn fetch(&self, more_options: &[&str], refspecs: &[&str]) -> anyhow::Result<()> {
        let options = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--refmap=",
            "--no-filter",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-gc",
        ];
        self.ask(&[&options, more_options].concat(), refspecs)
            .bytes()
            .map(drop)
    }

    fn push(&self, refspecs: &[&str]) -> anyhow::Result<()> {
        let mirror = self
            .git
            .call(&[
                "config",
                "--type=bool",
                &format!("remote.{}.mirror", self.name),
            ])
            .text_if_any();
        if mirror.ok().flatten().as_deref() == Some("true") {
            bail!("git would force every ref onto a mirror; name the remote by its URL");
        }
        self.ask(
            &[
                "push",
                "--quiet",
                "--no-follow-tags",
                "--recurse-submodules=no",
            ],
            refspecs,
        )
        .bytes()
        .map(drop)
    }

    fn ask(&self, command: &[&str], refs: &[&str]) -> GitCall {
        self.git
            .call(&[command, &["--end-of-options", &self.name], refs].concat())
    }

    /// Keeps the remote's commit in a ref, so that the next fetch gets only what is new.
    fn track(&self, commit: &str) -> anyhow::Result<()> {
        self.git
            .call(&["update-ref", &self.tracking_ref(), commit])
            .bytes()
            .map(drop)
            .context("cannot keep the remote's records")
    }

    fn tracking_ref(&self) -> String {
        format!("refs/sdd/remotes/{}", short_digest(&self.name))
    }
}

fn in_batches(
    names: &[&str],
    transfer: impl Fn(&[&str]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let refspecs: Vec<String> = names.iter().map(|name| format!("{name}:{name}")).collect();
    refspecs
        .chunks(REFS_AT_ONCE)
        .try_for_each(|batch| transfer(&batch.iter().map(String::as_str).collect::<Vec<_>>()))
}

/// The id of the content of each plain file in `commit`, by its path.
pub fn files_of(git: &GitProgram, commit: &str) -> anyhow::Result<BTreeMap<String, String>> {
    let files = git.call(&["ls-tree", "-r", "-z", commit]).text()?;
    let plain = files
        .split('\0')
        .filter_map(|line| line.strip_prefix("100644 blob ")?.split_once('\t'));
    Ok(plain
        .map(|(id, path)| (path.to_owned(), id.to_owned()))
        .collect())
}

/// Reads these blobs. One that is too large or is not text comes back as `None`.
pub fn read_texts(git: &GitProgram, ids: &[&str]) -> anyhow::Result<Vec<Option<String>>> {
    let ask = |option, ids: &[&str]| {
        let lines: String = ids.iter().flat_map(|id| [*id, "\n"]).collect();
        git.call(&["cat-file", option]).input(lines.into())
    };
    let sizes = ask("--batch-check=%(objectsize)", ids).text()?;
    let sizes: Vec<Option<usize>> = sizes
        .lines()
        .map(|size| size.parse().ok().filter(|size| *size <= LARGEST_RECORD))
        .collect();
    let small: Vec<&str> = ids
        .iter()
        .zip(&sizes)
        .filter(|(_, size)| size.is_some())
        .map(|(id, _)| *id)
        .collect();
    let contents = ask("--batch=-", &small).bytes()?;
    // Each is the line `-`, the content, and a line break.
    let mut rest = &contents[..];
    let mut next = |size: usize| {
        let (whole, after) = rest.split_at_checked(size + 3)?;
        rest = after;
        String::from_utf8(whole[2..size + 2].to_vec()).ok()
    };
    Ok(sizes.into_iter().map(|size| next(size?)).collect())
}

/// Makes a commit, on no ref, of the first parent's files and `files`. `start` is a command of `git fast-import` that
/// comes before them.
pub fn commit_files(
    git: &GitProgram,
    parents: &[&str],
    start: Option<&str>,
    files: &[(String, String)],
) -> anyhow::Result<String> {
    let now = Utc::now().timestamp();
    let mut script = format!(
        "commit refs/sdd/unkept\nmark :1\ncommitter sdd <sdd@invalid> {now} +0000\ndata 12\nAdd records\n"
    );
    for (place, parent) in parents.iter().enumerate() {
        let command = if place == 0 { "from" } else { "merge" };
        script += &format!("{command} {parent}\n");
    }
    script.extend(start.map(|command| format!("{command}\n")));
    for (path, text) in files {
        script += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
    }
    script += "\nget-mark :1\nreset refs/sdd/unkept\n\ndone\n";
    let import = git.call(&["fast-import", "--quiet", "--done"]);
    let commit = import.input(script.into_bytes()).text()?;
    ensure!(is_commit_id(&commit), "git did not name the commit");
    Ok(commit)
}
