//! A git bundle that has one commit of ours. Its files are records, and its parents are the commits to be carried.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chrono::Utc;

use super::git::{self, PATIENCE};
use crate::git::program::GitProgram;
use crate::git::{CommitId, is_commit_id};
use crate::support::input::MIB;
use crate::support::record;

pub struct Bundle {
    git: GitProgram,
    path: PathBuf,
}

impl Bundle {
    pub fn at(path: &Path, top: &Path) -> anyhow::Result<Self> {
        let git = GitProgram {
            patience: PATIENCE,
            ..GitProgram::new(top)
        };
        let path = std::path::absolute(path)?;
        Ok(Self { git, path })
    }

    /// Writes the `files` and the history of the `commits`, as far back as the commits that every reader `has`.
    pub fn write(
        &self,
        files: &[(String, String)],
        commits: &[&str],
        has: &[CommitId],
    ) -> anyhow::Result<()> {
        let commit = git::commit_files(&self.git, commits, Some("deleteall"), files)?;
        // Git bundles only what a ref names.
        let reference = format!("refs/sdd/archive/{}", record::new_id(Utc::now()));
        self.git
            .call(&["update-ref", &reference, &commit])
            .bytes()?;
        let excluded: Vec<String> = has.iter().map(|commit| format!("^{commit}")).collect();
        let create = self.git.call(&["bundle", "create", "--quiet"]);
        let written = create
            .arg(&self.path)
            .arg(&reference)
            .args(&excluded)
            .bytes();
        let removed = self.git.call(&["update-ref", "-d", &reference]).bytes();
        written.and(removed).map(drop)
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

        let files = git::files_of(&self.git, commit)?;
        let ids: Vec<&str> = files.values().map(String::as_str).collect();
        let mut texts = Vec::new();
        for (path, text) in files.keys().zip(git::read_texts(&self.git, &ids)?) {
            let text = text.with_context(|| format!("its {path} is over 1 MiB, or not UTF-8"))?;
            texts.push((path.clone(), text));
        }
        Ok(texts)
    }
}
