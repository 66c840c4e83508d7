//! Reads and writes refs: branches, those of remotes, and our own.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;

use anyhow::Context;

use super::checkout::being_rebased;
use super::commits::ids;
use super::path::records;
use super::{Branch, Checkout, CommitId};
use crate::support::git_folder;
use crate::support::record::short_digest;
use crate::support::stamp::stamp;

pub const REMOTES: &str = "refs/remotes/";
/// A command line has room for this many entries of a reflog on every system.
const ENTRIES_PER_CALL: usize = 500;
const UPDATE_REFS: [&str; 4] = ["update-ref", "--no-deref", "--create-reflog", "--stdin"];

#[derive(Clone)]
pub struct Ref {
    pub name: String,
    pub commit: CommitId,
}

impl Checkout {
    /// The refs that these patterns of `git for-each-ref` select, by name.
    pub fn refs(&self, patterns: &[impl AsRef<str>]) -> anyhow::Result<Vec<Ref>> {
        let patterns = Vec::from_iter(patterns.iter().map(AsRef::as_ref));
        if let Some(library) = self.library() {
            return library.refs(&patterns);
        }
        let listing = self.git(&["for-each-ref", "--format=%(objectname) %(refname)"]);
        let parse = |line: &str| {
            let (commit, name) = line.split_once(' ').unwrap_or_default();
            Ok(Ref {
                name: name.to_owned(),
                commit: CommitId::parse(commit)?,
            })
        };
        listing.args(&patterns).text()?.lines().map(parse).collect()
    }

    /// The ref that `reference` leads to, if it is symbolic.
    pub(super) fn target_of(&self, reference: &str) -> anyhow::Result<Option<String>> {
        match self.library() {
            Some(library) => library.target_of(reference),
            None => self.git(&["symbolic-ref", "-q", reference]).text_if_any(),
        }
    }

    pub fn tip_of(&self, branch: &Branch) -> anyhow::Result<Option<CommitId>> {
        if !branch.is_valid() {
            return Ok(None);
        }
        self.commit_of(&branch.reference())
    }

    pub fn branches(&self) -> anyhow::Result<BTreeMap<Branch, CommitId>> {
        let named = |it: Ref| Some((Branch::of_reference(&it.name)?, it.commit));
        let refs = self.refs(&["refs/heads"])?;
        Ok(refs.into_iter().filter_map(named).collect())
    }

    /// What stands for `branch` on each remote, under a name such as `origin/main`.
    pub fn on_remotes(&self, branch: &Branch) -> anyhow::Result<Vec<Ref>> {
        let mut refs = self.refs(&[format!("{REMOTES}*/{branch}")])?;
        for found in &mut refs {
            found.name.drain(..REMOTES.len());
        }
        Ok(refs)
    }

    /// The default branch of each remote, or with no remote the local one. A remote that was added by hand has no
    /// `HEAD` to tell which that is, so `main` and `master` come next.
    pub fn default_branches(&self) -> anyhow::Result<Vec<(Branch, CommitId)>> {
        let remote = ["HEAD", "main", "master"].map(|name| format!("{REMOTES}*/{name}"));
        let local = ["main", "master"].map(|name| format!("refs/heads/{name}"));
        let mut of_remotes = BTreeMap::new();
        let mut own = None;
        // The refs come sorted by name, which is the order of preference too.
        for Ref { name, commit } in self.refs(&[&remote[..], &local].concat())? {
            let name = self.target_of(&name)?.unwrap_or(name);
            let on_remote = name.strip_prefix(REMOTES);
            match on_remote.and_then(|name| name.split_once('/')) {
                Some((remote, name)) => {
                    let default = (Branch::new(name), commit);
                    of_remotes.entry(remote.to_owned()).or_insert(default);
                }
                None => own = own.or(Branch::of_reference(&name).map(|name| (name, commit))),
            }
        }
        let own = own.filter(|_| of_remotes.is_empty());
        Ok(of_remotes.into_values().chain(own).collect())
    }

    /// Whether other checkouts share this one's branches and stashes.
    pub fn has_other_worktrees(&self) -> bool {
        self.common_folder().join("worktrees").exists()
    }

    /// Git does not know where the main checkout is if its git folder is kept apart, so that one is left out.
    pub fn other_worktrees(&self) -> anyhow::Result<Vec<Checkout>> {
        let tops = self.worktrees()?.into_iter().map(|(top, _)| top);
        let others = tops.filter(|top| top != self.top() && top.join(".git").exists());
        Ok(others.map(|top| self.worktree(&top)).collect())
    }

    /// Where another worktree that still exists has `branch` checked out, or is rebasing it.
    pub fn worktree_with(&self, branch: &Branch) -> anyhow::Result<Option<String>> {
        let mut all = self.worktrees()?.into_iter();
        let found = all.find(|(top, its)| its.as_ref() == Some(branch) && top.exists());
        Ok(found.map(|(top, _)| top.display().to_string()))
    }

    /// The top and the branch of each, if there are several. A bare repository is none.
    fn worktrees(&self) -> anyhow::Result<Vec<(PathBuf, Option<Branch>)>> {
        let mut all: Vec<(PathBuf, Option<Branch>)> = Vec::new();
        if !self.has_other_worktrees() {
            return Ok(all);
        }
        let listing = self.git(&["worktree", "list", "--porcelain", "-z"]);
        for record in records(&listing.bytes()?).map(String::from_utf8_lossy) {
            let (key, value) = record.split_once(' ').unwrap_or((&record, ""));
            match (key, all.last_mut()) {
                ("worktree", _) => all.push((value.into(), None)),
                ("bare", _) => drop(all.pop()),
                ("branch", Some((_, branch))) => *branch = Branch::of_reference(value),
                ("detached", Some((top, branch))) => *branch = being_rebased(&git_folder::own(top)),
                _ => {}
            }
        }
        Ok(all)
    }

    pub fn set_upstream(&self, branch: &Branch, upstream: &str) -> anyhow::Result<()> {
        let upstream = format!("--set-upstream-to=refs/remotes/{upstream}");
        self.git(&["branch", &upstream, branch]).bytes().map(drop)
    }

    /// What has been pushed since `time`, as the name of each remote's branch and the commit that it got.
    pub fn pushes_since(&self, time: i64) -> anyhow::Result<Vec<(String, CommitId)>> {
        let since = format!("--since=@{time} +0000");
        let pushes = [&since, "--grep-reflog=^update by push", "--remotes"];
        let push = |(commit, entry): (CommitId, String)| {
            let (reference, _) = entry.rsplit_once("@{")?;
            Some((reference.trim_start_matches(REMOTES).to_owned(), commit))
        };
        let entries = self.reflog("%gD", &pushes)?;
        Ok(entries.into_iter().filter_map(push).collect())
    }

    /// The entries that the `options` select, newest first. Each is its commit, and one `field` of `git log --format`.
    pub(super) fn reflog(
        &self,
        field: &str,
        options: &[&str],
    ) -> anyhow::Result<Vec<(CommitId, String)>> {
        let format = format!("--format=%H {field}");
        let log = self.git(&["log", "--walk-reflogs", "--no-show-signature", &format]);
        let listing = log.args(options).arg("--").text()?;
        let entry = |line: &str| {
            let (commit, text) = line.split_once(' ')?;
            Some((CommitId::parse(commit).ok()?, text.to_owned()))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }

    /// This changes when a branch is made, moved or deleted, and takes no call of git.
    pub fn branches_stamp(&self) -> String {
        self.stamp_of_refs("refs/heads")
    }

    /// The same for the branches of remotes.
    pub fn remotes_stamp(&self) -> String {
        self.stamp_of_refs("refs/remotes")
    }

    /// This changes with each `git gc`. It is `None` while one is running.
    pub fn collection_stamp(&self) -> Option<String> {
        let is_running = self.common_folder().join("gc.pid").exists();
        (!is_running).then(|| self.stamp_of(&["packed-refs", "objects/info"]))
    }

    pub fn set_refs(&self, refs: &[Ref]) -> anyhow::Result<()> {
        self.update_refs(refs, |it| format!("update {} {}\n", it.name, it.commit))
    }

    /// Points the `refs` to `commit`, each with an entry in its log, and only then removes the one that they replace.
    /// That fails while another git has locked the packed refs, and the ref then stays as an earlier capture.
    pub fn keep_under(
        &self,
        commit: &CommitId,
        refs: &[String],
        replaced: Option<&str>,
    ) -> anyhow::Result<()> {
        // libgit2 reads the packed refs before it locks them, so it could undo what a `git gc` has just packed.
        let is_loose = replaced.is_none_or(|name| self.common_folder().join(name).exists());
        if let Some(library) = self.library().filter(|it| it.may_write && is_loose) {
            let kept = library.keep_under(commit, refs, replaced);
            return kept.context("cannot write a ref to the git folder");
        }
        let updates = refs.iter().map(|name| format!("update {name} {commit}\n"));
        let mut script = format!("start\n{}commit\n", String::from_iter(updates));
        script.extend(replaced.map(|name| format!("start\ndelete {name}\ncommit\n")));
        let ended = self.git(&UPDATE_REFS).input(script).run()?;
        let is_kept = String::from_utf8_lossy(&ended.output).contains("commit: ok");
        anyhow::ensure!(is_kept, ended.complaint);
        Ok(())
    }

    /// Git frees their space in a later garbage collection.
    pub fn remove_refs(&self, refs: &[Ref]) -> anyhow::Result<()> {
        self.update_refs(refs, |it| format!("delete {} {}\n", it.name, it.commit))
    }

    /// The latest commits that one of our own refs has been at, newest first. Those that git lacks are left out.
    pub fn log_of(&self, reference: &str, most: usize) -> anyhow::Result<Vec<CommitId>> {
        let most = format!("--max-count={}", most.min(i32::MAX as usize));
        let walk = self.git(&["rev-list", "--walk-reflogs", &most, reference, "--"]);
        ids(&walk.text()?)
    }

    /// Whether the branch `old` is gone, and the log of the branch `new` says that it was once called that.
    pub fn was_renamed(&self, old: Option<&Branch>, new: &Branch) -> anyhow::Result<bool> {
        let Some(old) = old else { return Ok(false) };
        if self.tip_of(old)?.is_some() {
            return Ok(false);
        }
        let entry = format!("--grep-reflog=Branch: renamed refs/heads/{old} to ");
        let walk = self.git(&["rev-list", "--walk-reflogs", "--fixed-strings", &entry]);
        Ok(!walk.args(&[&new.reference(), "--"]).text()?.is_empty())
    }

    /// The commits that the logs of the `refs` record as newly made. That is a ref, or an option such as `--branches`.
    pub fn committed_in_log(&self, refs: &str) -> anyhow::Result<HashSet<String>> {
        let walk = [
            "rev-list",
            "--walk-reflogs",
            "--ignore-missing",
            "--extended-regexp",
        ];
        let made = "--grep-reflog=^(commit|cherry-pick|revert|rebase|am)";
        let listing = self.git(&walk).args(&[made, refs, "--"]).text()?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// The time up to which `git gc` drops the entries in the logs of our refs, if the user has set one.
    pub fn logs_expire_until(&self) -> anyhow::Result<Option<u64>> {
        let keys = r"^gc\.(refs/sdd/\*\.)?reflogexpire(unreachable)?$";
        let settings = self.git(&["config", "--type=expiry-date", "--get-regexp", keys]);
        let settings = settings.text_if_any()?.unwrap_or_default();
        let mut times: BTreeMap<&str, &str> =
            settings.lines().flat_map(|it| it.split_once(' ')).collect();
        // A setting for a pattern of refs takes the place of both general ones.
        if times.keys().any(|key| key.contains('*')) {
            times.retain(|key, _| key.contains('*'));
        }
        Ok(times.values().flat_map(|time| time.parse().ok()).max())
    }

    /// Removes these entries of a ref's log, where 0 is the newest.
    pub fn cut_log(&self, reference: &str, entries: std::ops::Range<usize>) -> anyhow::Result<()> {
        // The oldest goes first, so that the numbers of the others stay as they are.
        let name = |number| format!("{reference}@{{{number}}}");
        let names: Vec<String> = entries.rev().map(name).collect();
        for names in names.chunks(ENTRIES_PER_CALL) {
            let delete = self.git(&["reflog", "delete", "--rewrite"]);
            delete.args(names).bytes()?;
        }
        Ok(())
    }

    fn update_refs(&self, refs: &[Ref], command: fn(&Ref) -> String) -> anyhow::Result<()> {
        if refs.is_empty() {
            return Ok(());
        }
        let script: String = refs.iter().map(command).collect();
        let update = self.git(&UPDATE_REFS);
        update.input(script).bytes().map(drop)
    }

    fn stamp_of_refs(&self, folder: &str) -> String {
        let mut stamps = self.stamp_of(&["packed-refs", "reftable"]);
        let mut folders = vec![self.common_folder().join(folder)];
        while let Some(folder) = folders.pop() {
            stamps += &stamp(&folder);
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
            folders.extend(inner.map(|entry| entry.path()));
        }
        short_digest(&stamps)
    }

    pub(super) fn stamp_of(&self, files: &[&str]) -> String {
        let common = self.common_folder();
        files.iter().map(|file| stamp(&common.join(file))).collect()
    }
}
