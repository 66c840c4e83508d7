//! A git bundle that has one commit of ours. Its files are records, and its parents are the commits to be carried.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chrono::Utc;

use super::remote::PATIENCE;
use crate::git::program::GitProgram;
use crate::git::{Checkout, CommitId, is_commit_id};
use crate::support::input::MIB;
use crate::support::record;

pub struct Bundle<'a> {
    checkout: &'a Checkout,
    git: GitProgram,
    path: PathBuf,
}

impl<'a> Bundle<'a> {
    pub fn at(path: &Path, checkout: &'a Checkout) -> anyhow::Result<Self> {
        let git = GitProgram {
            patience: PATIENCE,
            ..GitProgram::new(checkout.top())
        };
        let path = std::path::absolute(path)?;
        Ok(Self {
            checkout,
            git,
            path,
        })
    }

    /// Writes the `files` and the history of the `commits`, as far back as the commits that every reader `has`.
    pub fn write(
        &self,
        files: &[(String, String)],
        commits: &[&str],
        has: &[CommitId],
    ) -> anyhow::Result<()> {
        let commit = self.checkout.commit_texts(None, commits, files)?;
        // Git bundles only what a ref names.
        let reference = format!("refs/sdd/archive/{}", record::new_id(Utc::now()));
        self.checkout.set_ref(&reference, &commit)?;
        let excluded: Vec<String> = has.iter().map(|commit| format!("^{commit}")).collect();
        let create = self.git.call(&["bundle", "create", "--quiet"]);
        let written = create
            .arg(&self.path)
            .arg(&reference)
            .args(&excluded)
            .bytes();
        written.and(self.checkout.remove_ref(&reference))
    }

    /// The commits that a repository must have before it can take the bundle in.
    pub fn prerequisites(&self) -> anyhow::Result<Vec<String>> {
        let header = BufReader::new(File::open(&self.path)?.take(MIB as u64));
        let mut commits = Vec::new();
        for line in header.split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            let first_word = line.split(' ').next().unwrap_or_default();
            match first_word.strip_prefix('-') {
                Some(commit) if is_commit_id(commit) => commits.push(commit.to_owned()),
                _ if line.is_empty() => break,
                _ => {}
            }
        }
        Ok(commits)
    }

    /// Stores the bundle's objects, which changes no ref and no file. Returns each of its files with its text.
    pub fn take_in(&self) -> anyhow::Result<Vec<(String, String)>> {
        let unbundle = self.git.call(&["bundle", "unbundle"]).arg(&self.path);
        let refs = unbundle.text()?;
        let (commit, name) = refs.split_once(' ').unwrap_or_default();
        ensure!(
            is_commit_id(commit) && name.starts_with("refs/sdd/archive/"),
            "sdd did not write it"
        );
        // Git checks each object that a bundle has, but not that it has them all.
        let walk = ["rev-list", "--objects", "--quiet", commit, "--not", "--all"];
        self.git.call(&walk).bytes()?;

        let mut texts = Vec::new();
        for (path, id) in self.checkout.plain_files_of(commit)? {
            let text = self.checkout.short_text(&id)?;
            let text = text.with_context(|| format!("its {path} is over 1 MiB, or not UTF-8"))?;
            texts.push((path, text));
        }
        Ok(texts)
    }
}
