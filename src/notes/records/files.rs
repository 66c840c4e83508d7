//! The content of the files that a note lists. Nothing outside the checkout is ever read.

use std::fs;
use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::git::Checkout;
use crate::secrets::texts;
use crate::store::workspace::Workspace;
use crate::support::input::MIB;
use crate::work::CaptureSummary;

const LARGEST_HASHED: u64 = 64 * MIB as u64;

/// A touched file at the time of a save.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Fingerprint")]
pub struct TouchedFile {
    /// The path as the note lists it.
    pub listed: String,
    /// The path from the top of the checkout. It is null for a file that is outside, a folder, unreadable, over 64 MiB or kept out of the capture.
    pub path: Option<String>,
    /// The hash of the content, with CRLF read as LF. It is null if there was no such file.
    pub sha256: Option<String>,
    /// It differed from the file in HEAD.
    pub uncommitted: bool,
}

texts!(TouchedFile { listed, path, sha256 } beside { uncommitted });

pub enum FileContent {
    Hash(String),
    Absent,
    Unchecked,
}

impl TouchedFile {
    pub fn take(
        listed: &str,
        workspace: &Workspace,
        checkout: Option<&Checkout>,
        head: &str,
    ) -> Self {
        let top = workspace.checkout();
        let path = inside(top, &top.join(listed));
        let (path, sha256) = match content(top, path.as_deref()) {
            FileContent::Hash(hash) => (path, Some(hash)),
            FileContent::Absent => (path, None),
            FileContent::Unchecked => (None, None),
        };
        let differs = |(checkout, path): (&Checkout, &str)| {
            checkout.file_at(head, path).map(|it| content_hash(&it)) != sha256
        };
        let uncommitted = checkout.zip(path.as_deref()).is_some_and(differs);
        Self {
            listed: listed.to_owned(),
            path,
            sha256,
            uncommitted,
        }
    }

    /// A note leaves the machine, and a short secret can be guessed from its hash.
    pub fn unless_kept_out_of(mut self, capture: Option<&CaptureSummary>) -> Self {
        let is_kept_out = |(capture, path): (&CaptureSummary, &String)| {
            let is_whole_list = capture.files.len() == capture.file_count;
            capture.left_out.iter().any(|file| file.path == *path)
                || (is_whole_list && !capture.files.contains(path) && self.uncommitted)
        };
        if self.sha256.is_some() && capture.zip(self.path.as_ref()).is_some_and(is_kept_out) {
            (self.path, self.sha256) = (None, None);
        }
        self
    }
}

/// A note names its files from the top, since its reader may be anywhere. A path is taken to be from the current folder
/// if that has such a file, on disk or in HEAD.
pub fn name_from_the_top(
    listed: &str,
    workspace: &Workspace,
    is_in_head: impl Fn(&str) -> bool,
) -> String {
    let (top, place) = (workspace.checkout(), workspace.cwd.join(listed));
    let is_whole = Path::new(listed).is_absolute();
    let from_here = || {
        let name = place.file_name()?.to_str()?;
        let path = format!("{}/{name}", inside(top, place.parent()?)?);
        let path = path.trim_matches('/').replace("//", "/");
        (is_whole || place.symlink_metadata().is_ok() || is_in_head(&path)).then_some(path)
    };
    let path = (is_whole || workspace.cwd != top).then(from_here);
    path.flatten().unwrap_or_else(|| listed.to_owned())
}

/// What is at `path` in the checkout now. The path may come from a foreign note.
pub fn content(top: &Path, path: Option<&str>) -> FileContent {
    let Some(path) = path.and_then(|path| inside(top, &top.join(path))) else {
        return FileContent::Unchecked;
    };
    let path = top.join(path);
    match fs::metadata(&path) {
        Ok(file) if file.is_file() && file.len() <= LARGEST_HASHED => fs::read(path)
            .map_or(FileContent::Unchecked, |bytes| {
                FileContent::Hash(content_hash(&bytes))
            }),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => FileContent::Absent,
        _ => FileContent::Unchecked,
    }
}

/// Returns `path` relative to `top`, with `/` between names, if it is still inside once links are followed.
fn inside(top: &Path, path: &Path) -> Option<String> {
    // The file, and folders above it, may have been deleted.
    let real: PathBuf = path.ancestors().find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(dunce::canonicalize(existing).ok()?.join(rest))
    })?;
    let names = real
        .strip_prefix(top)
        .ok()?
        .components()
        .map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
    Some(names.collect::<Option<Vec<_>>>()?.join("/"))
}

/// Line endings do not count, since git may change them from one checkout to another.
fn content_hash(bytes: &[u8]) -> String {
    let mut hasher = Sha256::new();
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(text) => hasher.update([text, b"\n"].concat()),
            None => hasher.update(line),
        }
    }
    hex::encode(hasher.finalize())
}
