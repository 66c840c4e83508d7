//! Questions about how commits stand to each other.

use super::{Checkout, CommitId, TreeId, TreePath};

/// A fresh runner has no identity. This is not the address of captures, since a merge is none.
const NOBODY: [&str; 4] = ["-c", "user.name=sdd", "-c", "user.email=merge@sdd.invalid"];

/// What some commits add to those that are published.
pub struct NewObjects {
    /// Each has its id and, for a file, its path.
    pub objects: Vec<(String, String)>,
    pub newest_published: Option<CommitId>,
}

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

    /// Counts the commits up to `tip` that none of the `known` has. These are ids, or options such as `--remotes`.
    pub fn count_beyond(&self, tip: &CommitId, known: &[&str]) -> anyhow::Result<usize> {
        if known.contains(&&**tip) {
            return Ok(0);
        }
        let count = self.git(&["rev-list", "--count", tip, "--not"]);
        Ok(count.args(known).arg("--").text()?.parse()?)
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
        for path in paths.filter(|path| !path.0.contains(&b'\n')) {
            input.extend([b":(top,literal)", &path.0[..], b"\n"].concat());
        }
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
        ids(&walk
            .args(known)
            .arg("--")
            .input(input.into_bytes())
            .text()?)
    }

    pub fn new_objects(
        &self,
        tips: &[&CommitId],
        published: &[CommitId],
    ) -> anyhow::Result<NewObjects> {
        let walk = |option: &str| {
            let tips = tips.iter().map(|tip| format!("{tip}\n"));
            let published = published.iter().map(|commit| format!("^{commit}\n"));
            let input: String = tips.chain(published).collect();
            let walk = self.git(&["rev-list", option, "--stdin"]);
            walk.input(input.into_bytes()).text()
        };
        let boundary = walk("--boundary")?;
        let newest_published = boundary.lines().find_map(|line| line.strip_prefix('-'));
        let named = |line: &str| {
            let (id, path) = line.split_once(' ').unwrap_or((line, ""));
            (id.to_owned(), path.to_owned())
        };
        Ok(NewObjects {
            objects: walk("--objects")?.lines().map(named).collect(),
            newest_published: newest_published.map(CommitId::parse).transpose()?,
        })
    }

    /// Whether this repository has each of the `commits`, with all the files that it adds to its parent.
    pub fn are_whole(&self, commits: &[CommitId]) -> anyhow::Result<bool> {
        let input: String = commits.iter().map(|id| format!("{id}^!\n")).collect();
        let walk = self.git(&["rev-list", "--objects", "--quiet", "--stdin"]);
        Ok(walk.input(input.into_bytes()).run()?.code == Some(0))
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

pub(super) fn ids(lines: &str) -> anyhow::Result<Vec<CommitId>> {
    lines.lines().map(CommitId::parse).collect()
}
