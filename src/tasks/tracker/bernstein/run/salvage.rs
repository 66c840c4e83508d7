//! The patch that the orchestrator writes of an agent's uncommitted edits before it removes the worktree.
//!
//! It is the only copy if those could not be committed, as when a git hook rejects them.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::RunFiles;
use super::on_branch::OnBranch;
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
    is_blank: bool,
}

/// A patch that stands for edits which the run's branch lacks.
pub enum LeftPatch {
    In(PathBuf),
    /// The edits were only new folders, which no patch has.
    Blank,
}

/// Gives such patches by their agent. One that cannot be read may have anything.
pub(super) fn left_beside(branch: &OnBranch, files: &RunFiles) -> HashMap<String, LeftPatch> {
    let is_merged = |salvage: &Salvage| {
        let versions = salvage.versions();
        versions.is_ok_and(|ids| ids.iter().all(|id| branch.has_version(id)))
    };
    let left = |(agent, folder): (String, PathBuf)| match Salvage::read(&folder) {
        Ok(salvage) if salvage.is_blank => Some((agent, LeftPatch::Blank)),
        Ok(salvage) if is_merged(&salvage) => None,
        _ => Some((agent, LeftPatch::In(folder))),
    };
    let latest = HashMap::<_, _>::from_iter(files.salvage_folders());
    latest.into_iter().filter_map(left).collect()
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
    fn versions(&self) -> anyhow::Result<Vec<String>> {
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
