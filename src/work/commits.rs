//! Questions about how a checkout's commits stand to each other.

use anyhow::Context;

use super::checkout::Checkout;

pub struct GitObject {
    pub id: String,
    /// It is `commit`, `tree`, `blob` or `tag`.
    pub kind: String,
    pub content: Vec<u8>,
}

impl Checkout {
    /// The id of the commit that `name` stands for, if this repository has it.
    pub fn commit_of(&self, name: &str) -> anyhow::Result<Option<String>> {
        let commit = format!("{name}^{{commit}}");
        self.git(&["rev-parse", "--verify", "-q", "--end-of-options", &commit])
            .text_if_any()
    }

    pub fn has_commit(&self, id: &str) -> anyhow::Result<bool> {
        Ok(self.commit_of(id)?.is_some())
    }

    /// With no commit this is the empty tree.
    pub(super) fn tree_of(&self, commit: Option<&str>) -> anyhow::Result<String> {
        match commit {
            Some(commit) => self.git(&["rev-parse", &format!("{commit}^{{tree}}")]),
            None => self.git(&["hash-object", "-w", "-t", "tree", "--stdin"]),
        }
        .text()
    }

    /// A commit counts as its own ancestor.
    pub fn is_ancestor(&self, older: &str, newer: &str) -> anyhow::Result<bool> {
        if older == newer {
            return Ok(true);
        }
        let call = self.git(&["merge-base", "--is-ancestor", older, newer]);
        Ok(call.text_if_any()?.is_some())
    }

    /// The newest commit in the history of `commit` that one of the `others` has too.
    pub fn merge_base(&self, commit: &str, others: &[&str]) -> anyhow::Result<Option<String>> {
        if others.is_empty() || others.contains(&commit) {
            return Ok(others.contains(&commit).then(|| commit.to_owned()));
        }
        self.git(&[&["merge-base", commit], others].concat())
            .text_if_any()
    }

    /// The newest commit that both have, where either may be missing.
    pub(super) fn shared_commit(
        &self,
        one: Option<&str>,
        other: Option<&str>,
    ) -> anyhow::Result<Option<String>> {
        match one {
            Some(one) => self.merge_base(one, other.as_slice()),
            None => Ok(None),
        }
    }

    /// Gives `other` if that descends from `commit`, and else `commit`.
    pub(super) fn advanced(
        &self,
        commit: Option<String>,
        other: Option<String>,
    ) -> anyhow::Result<Option<String>> {
        match (&commit, &other) {
            (Some(older), Some(newer)) if self.is_ancestor(older, newer)? => Ok(other),
            _ => Ok(commit.or(other)),
        }
    }

    /// Whether a remote is known to have the commit that `name` stands for, or there is none.
    pub fn is_pushed(&self, name: &str) -> anyhow::Result<bool> {
        let unpushed = [
            "rev-list",
            "--ignore-missing",
            "-1",
            name,
            "--not",
            "--remotes",
            "--",
        ];
        Ok(self.git(&unpushed).text()?.is_empty())
    }

    /// One line for each ref that `args` select, in the `format` of `git for-each-ref`.
    pub(super) fn references(&self, format: &str, args: &[&str]) -> anyhow::Result<Vec<String>> {
        let format = format!("--format={format}");
        let listing = self.git(&[&["for-each-ref", &format], args].concat());
        Ok(listing.text()?.lines().map(str::to_owned).collect())
    }

    /// Which of the objects that `names` stand for are in this repository.
    pub(super) fn have_objects(&self, names: &[String]) -> anyhow::Result<Vec<bool>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let input = names.join("\n") + "\n";
        let check = self.git(&["cat-file", "--batch-check=found"]);
        let answers = check.input(input.into_bytes()).text()?;
        Ok(answers.lines().map(|answer| answer == "found").collect())
    }

    /// Those of the objects that this repository has.
    pub fn those_here(&self, mut names: Vec<String>) -> anyhow::Result<Vec<String>> {
        let mut are_here = self.have_objects(&names)?.into_iter();
        names.retain(|_| are_here.next() == Some(true));
        Ok(names)
    }

    /// Reads the objects with one call of git, and leaves out those that this repository lacks.
    pub(super) fn objects(&self, ids: &[&str]) -> anyhow::Result<Vec<GitObject>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let input = ids.join("\n") + "\n";
        let batch = self.git(&["cat-file", "--batch"]);
        let output = batch.input(input.into_bytes()).bytes()?;
        let mut rest = &output[..];
        let mut objects = Vec::new();
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let header = String::from_utf8_lossy(&rest[..end]);
            rest = &rest[end + 1..];
            if let [id, kind, size] = header.split(' ').collect::<Vec<_>>()[..] {
                let size: usize = size.parse()?;
                let line = rest.split_off(..=size).context("git cut an object short")?;
                objects.push(GitObject {
                    id: id.to_owned(),
                    kind: kind.to_owned(),
                    content: line[..size].to_vec(),
                });
            }
        }
        Ok(objects)
    }

    pub fn is_shallow(&self) -> anyhow::Result<bool> {
        Ok(self.git(&["rev-parse", "--is-shallow-repository"]).text()? == "true")
    }
}
