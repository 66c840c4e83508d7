//! The patch that the orchestrator writes of an agent's uncommitted edits before it removes the worktree.
//!
//! It is the only copy if those could not be committed, as when a git hook rejects them.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::RunFiles;
use crate::git::TreePath;
use crate::support::folder;
use crate::support::input::{self, MAX_DOCUMENT};

/// The orchestrator puts these into every worktree itself.
const NOT_THE_AGENTS: [&str; 3] = [".sdd/", ".claude/", "CLAUDE.md"];

pub struct Salvage {
    /// What `git diff HEAD` printed.
    pub patch: Vec<u8>,
    pub new_files: Vec<(TreePath, Vec<u8>)>,
    /// A patch is written only if there are edits, and leaves out new folders. So one with nothing in it stands for those.
    pub is_blank: bool,
}

#[derive(Deserialize)]
struct UntrackedFiles {
    files: Vec<UntrackedFile>,
}

#[derive(Deserialize)]
struct UntrackedFile {
    path: String,
    base64: String,
}

impl RunFiles {
    /// The folder of each agent's latest patch. Its name is the agent's, and a time.
    pub fn salvage_folders(&self) -> Vec<(String, PathBuf)> {
        let all = self.runtime("salvage");
        let mut names = folder::names(&all).unwrap_or_default();
        names.sort();
        let of_agent = |name: &String| Some((name.rsplit_once('-')?.0.to_owned(), all.join(name)));
        names.iter().filter_map(of_agent).collect()
    }
}

impl Salvage {
    pub fn read(folder: &std::path::Path) -> anyhow::Result<Self> {
        let unreadable = || format!("cannot read the patch in {}", folder.display());
        let listing = input::read(&folder.join("untracked.json"), MAX_DOCUMENT)?;
        let untracked: UntrackedFiles = input::json(&listing).with_context(unreadable)?;
        let patch = fs::read(folder.join("diff.patch")).with_context(unreadable)?;
        let is_blank = patch.is_empty() && untracked.files.is_empty();
        let mut new_files = Vec::new();
        for UntrackedFile { path, base64 } in untracked.files {
            if !NOT_THE_AGENTS.iter().any(|start| path.starts_with(start)) {
                let content = BASE64_STANDARD.decode(base64).with_context(unreadable)?;
                new_files.push((TreePath(path.into_bytes()), content));
            }
        }
        Ok(Self {
            patch,
            new_files,
            is_blank,
        })
    }

    /// The ids of the contents that it gives to files. Those in a patch are cut short.
    pub fn versions(&self) -> anyhow::Result<Vec<String>> {
        let patch = String::from_utf8_lossy(&self.patch);
        let ids = patch.lines().filter_map(|line| line.strip_prefix("index "));
        let new_ids = ids.filter_map(|ids| ids.split_once("..")?.1.split(' ').next());
        let mut versions = Vec::from_iter(new_ids.map(str::to_owned));
        for (_, content) in &self.new_files {
            versions.push(git2::Oid::hash_object(git2::ObjectType::Blob, content)?.to_string());
        }
        Ok(versions)
    }
}
