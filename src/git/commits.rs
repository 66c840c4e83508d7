//! Questions about how commits stand to each other.

use std::collections::HashSet;

use super::path::records;
use super::{Checkout, CommitId, Paths, TreeId, TreePath};

/// A fresh runner has no identity. This is not the address of captures, since a merge is none.
const NOBODY: [&str; 4] = ["-c", "user.name=sdd", "-c", "user.email=merge@sdd.invalid"];

impl Checkout {
    /// A commit counts as its own ancestor.
    pub fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> anyhow::Result<bool> {
        if older == newer {
            return Ok(true);
        }
        let call = self.git(&["merge-base", "--is-ancestor", older, newer]);
        Ok(call.text_if_any()?.is_some())
    }

    /// The newest commit in the history of `commit` that one of the `others` has too.
    pub fn merge_base(
        &self,
        commit: &CommitId,
        others: &[CommitId],
    ) -> anyhow::Result<Option<CommitId>> {
        if others.is_empty() || others.contains(commit) {
            return Ok(others.contains(commit).then(|| commit.clone()));
        }
        let others: Vec<&str> = others.iter().map(|other| &**other).collect();
        let call = self.git(&["merge-base", commit]).args(&others);
        call.text_if_any()?.map(CommitId::try_from).transpose()
    }

    /// The commits that `new` has and `old` lacks, newest first.
    pub fn commits_between(&self, old: &CommitId, new: &CommitId) -> anyhow::Result<Vec<CommitId>> {
        // In a linked worktree libgit2 does not know where a shallow clone's history ends.
        match self.library().filter(|_| !self.is_shallow()) {
            Some(library) => library.commits_between(old, new),
            None => ids(&self.git(&["rev-list", new, "--not", old, "--"]).text()?),
        }
    }

    /// Counts the commits up to `tip` that none of the `known` has. These are ids, or options such as `--remotes`.
    pub fn count_beyond(&self, tip: &CommitId, known: &[&str]) -> anyhow::Result<usize> {
        if known.contains(&&**tip) {
            return Ok(0);
        }
        let count = self.git(&["rev-list", "--count", tip, "--not"]);
        Ok(count.args(known).arg("--").text()?.parse()?)
    }

    /// Whether there is any such commit. This stops at the first.
    pub fn has_beyond(&self, tip: &CommitId, known: &[&str]) -> anyhow::Result<bool> {
        Ok(self.count_beyond(tip, &[&["--max-count=1"], known].concat())? > 0)
    }

    /// The oldest commits of a shallow clone, whose parents it lacks. Any other clone has none.
    pub fn shallow_ends(&self, tip: &CommitId) -> anyhow::Result<Vec<CommitId>> {
        if !self.is_shallow() {
            return Ok(Vec::new());
        }
        ids(&self.git(&["rev-list", "--max-parents=0", tip]).text()?)
    }

    pub fn is_shallow(&self) -> bool {
        self.common_folder().join("shallow").exists()
    }

    /// The commits after `base` on the first-parent line of `tip` that change one of the `paths`, oldest first.
    pub fn commits_changing<'a>(
        &self,
        base: &CommitId,
        tip: &CommitId,
        paths: impl Iterator<Item = &'a TreePath>,
    ) -> anyhow::Result<Vec<CommitId>> {
        let mut input = format!("{tip}\n^{base}\n--\n").into_bytes();
        input.extend(paths.flat_map(pathspec_line));
        let walk = self.git(&["rev-list", "--first-parent", "--reverse", "--stdin"]);
        ids(&walk.input(input).text()?)
    }

    /// Whether a remote has any of the commits up to `tip` that `base` lacks.
    pub fn has_published_beyond(
        &self,
        tip: &CommitId,
        base: Option<&CommitId>,
    ) -> anyhow::Result<bool> {
        let mut known = Vec::from_iter(base.map(|base| &**base));
        let all = self.count_beyond(tip, &known)?;
        known.push("--remotes");
        Ok(all > 0 && self.count_beyond(tip, &known)? < all)
    }

    /// The commits up to any of the `tips` that none of the `known` has. These are options such as `--branches`.
    pub fn commits_beyond(
        &self,
        tips: &[&CommitId],
        known: &[&str],
    ) -> anyhow::Result<Vec<CommitId>> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let input: String = tips.iter().map(|tip| format!("{tip}\n")).collect();
        let walk = self.git(&["rev-list", "--ignore-missing", "--stdin", "--not"]);
        ids(&walk.args(known).arg("--").input(input).text()?)
    }

    /// The commits up to `tip` that none of the `published` ones has, oldest first, and the ids of the objects that
    /// they add.
    pub fn unpublished(
        &self,
        tip: &CommitId,
        published: &[CommitId],
    ) -> anyhow::Result<(Vec<CommitId>, HashSet<String>)> {
        let known: String = published.iter().map(|it| format!("^{it}\n")).collect();
        let walk = self.git(&["rev-list", "--reverse", "--objects", "--stdin", tip]);
        let (mut commits, mut objects) = (Vec::new(), HashSet::new());
        let listing = walk.input(known).bytes()?;
        for line in String::from_utf8_lossy(&listing).lines() {
            match line.split_once(' ') {
                Some((id, _path)) => _ = objects.insert(id.to_owned()),
                None => commits.push(CommitId::parse(line)?),
            }
        }
        Ok((commits, objects))
    }

    /// Those of the `paths` that a commit up to `tip` has deleted.
    pub fn deleted_among(&self, tip: &CommitId, paths: &Paths) -> anyhow::Result<Paths> {
        let mut input = format!("{tip}\n--\n").into_bytes();
        input.extend(paths.iter().flat_map(pathspec_line));
        let log = [
            "log",
            "--no-show-signature",
            "--format=",
            "--name-only",
            "-z",
        ];
        let deletions = ["--no-renames", "--no-follow", "--diff-filter=D", "--stdin"];
        let listing = self.git(&log).args(&deletions).input(input).bytes()?;
        let deleted = records(&listing).map(|path| TreePath(path.to_vec()));
        Ok(deleted.filter(|path| paths.contains(path)).collect())
    }

    /// Each version that any commit has of a file at or in `path`, as its id and its path.
    pub fn versions_of(&self, path: &TreePath) -> anyhow::Result<Vec<(String, TreePath)>> {
        let input = [b"--\n".to_vec(), pathspec_line(path)].concat();
        let walk = self.git(&[
            "rev-list",
            "--all",
            "--full-history",
            "--objects",
            "--stdin",
        ]);
        let listing = walk.input(input).bytes()?;
        let version = |line: &[u8]| {
            let (id, file) = line.split_at(line.iter().position(|byte| *byte == b' ')?);
            let file = TreePath(file[1..].to_vec());
            (file.is_within(path)).then(|| (String::from_utf8_lossy(id).into_owned(), file))
        };
        let lines = listing.split(|byte| *byte == b'\n');
        Ok(lines.filter_map(version).collect())
    }

    /// Whether this repository has each of the `commits`, with all the files that it adds to its parent.
    pub fn are_whole(&self, commits: &[CommitId]) -> anyhow::Result<bool> {
        let input: String = commits.iter().map(|id| format!("{id}^!\n")).collect();
        let walk = self.git(&["rev-list", "--objects", "--quiet", "--stdin"]);
        Ok(walk.input(input).run()?.code == Some(0))
    }

    /// Makes a merge commit in the user's name, and moves no branch.
    pub fn commit_merge(
        &self,
        tree: &TreeId,
        [ours, theirs]: [&CommitId; 2],
        message: &str,
    ) -> anyhow::Result<CommitId> {
        let has_identity = self.git(&["var", "GIT_COMMITTER_IDENT"]).bytes().is_ok();
        let identity = if has_identity { &[][..] } else { &NOBODY };
        let commit = ["commit-tree", "-p", ours, "-p", theirs, "-m", message, tree];
        CommitId::parse(&self.git(&[identity, &commit].concat()).text()?)
    }
}

/// Git reads no name with a line break from its input.
fn pathspec_line(path: &TreePath) -> Vec<u8> {
    match path.0.contains(&b'\n') {
        true => Vec::new(),
        false => [b":(top,literal)", &path.0[..], b"\n"].concat(),
    }
}

pub(super) fn ids(lines: &str) -> anyhow::Result<Vec<CommitId>> {
    lines.lines().map(CommitId::parse).collect()
}
