//! Decides which of the files on disk a capture takes.

use std::collections::BTreeMap;
use std::fs;

use crate::git::path::{FILE, LINK, mode_of};
use crate::git::{ChangedFile, Checkout, TreePath, short};
use crate::support::input::MIB;
use crate::work::screen::Screen;

const LARGEST_FILE: u64 = 10 * MIB as u64;
/// These two are reached where a folder of dependencies or build output is not ignored.
const MOST_FILES: usize = 5000;
const MOST_BYTES: u64 = 200 * MIB as u64;

pub struct FileFilter<'a> {
    screen: &'a Screen<'a>,
    files: usize,
    bytes: u64,
}

/// A file that may enter git.
pub struct Admitted {
    pub bytes: u64,
    /// It has no special mode and no carriage return, so git reads it the same whatever the index has for it.
    pub is_plain: bool,
}

impl<'a> FileFilter<'a> {
    pub fn new(screen: &'a Screen<'a>) -> Self {
        Self {
            screen,
            files: 0,
            bytes: 0,
        }
    }

    /// The error says why the file may not enter git.
    pub fn admit(&mut self, path: &TreePath, change: &ChangedFile) -> Result<Admitted, String> {
        if change.is_repository {
            return Err(match &change.in_index {
                Some(staged) if change.in_index != change.in_head => {
                    let commit = short(&staged.id);
                    format!("it is a submodule, which was staged at commit {commit}")
                }
                _ => "it is a repository of its own".to_owned(),
            });
        }
        let place = path.under(self.screen.checkout.top());
        let unreadable = |error| format!("it cannot be read ({error})");
        let file = place.symlink_metadata().map_err(unreadable)?;
        let mode = mode_of(&file).ok_or("it is no plain file")?;
        self.check_size(file.len())?;
        let mut content = Vec::new();
        if mode == LINK {
            let target = fs::read_link(place).map_err(unreadable)?;
            if let Some(kind) = self.screen.secrets.kind_in(&target.to_string_lossy()) {
                return Err(format!("it is a link whose target holds {kind}"));
            }
        } else {
            content = fs::read(place).map_err(unreadable)?;
            let secret = self.screen.on_disk(path, &content, change.in_head.as_ref());
            if let Some(why) = secret.map_err(|error| format!("{error:#}"))? {
                return Err(why);
            }
        }
        self.files += 1;
        self.bytes += file.len();
        let mode_in_index = change.in_index.as_ref().map_or(FILE, |entry| entry.mode);
        Ok(Admitted {
            bytes: file.len(),
            is_plain: mode == FILE && mode_in_index == FILE && !content.contains(&b'\r'),
        })
    }

    fn check_size(&self, bytes: u64) -> Result<(), String> {
        if bytes > LARGEST_FILE {
            return Err(format!("it is over {} MiB", LARGEST_FILE / MIB as u64));
        }
        if self.files == MOST_FILES || self.bytes + bytes > MOST_BYTES {
            return Err(format!(
                "a capture takes at most {MOST_FILES} files and {} MiB",
                MOST_BYTES / MIB as u64
            ));
        }
        Ok(())
    }
}

/// If the `changes` are too many, this is the new folder to leave out whole, with the number of its untracked files.
/// It is the smallest that is too large by itself, or else the largest.
pub fn crowded_folder(
    checkout: &Checkout,
    changes: &[(&TreePath, &ChangedFile)],
) -> anyhow::Result<Option<(TreePath, usize)>> {
    let kept = || changes.iter().filter(|(_, change)| !change.is_deletion());
    if kept().count() <= MOST_FILES {
        return Ok(None);
    }
    let mut counts: BTreeMap<TreePath, usize> = BTreeMap::new();
    let untracked = kept().filter(|(_, change)| change.is_untracked);
    for folder in untracked.flat_map(|(path, _)| path.folders()) {
        *counts.entry(folder).or_default() += 1;
    }
    let mut folders = Vec::from_iter(counts);
    folders.sort_by_key(|(_, files)| (*files <= MOST_FILES, files.abs_diff(MOST_FILES)));
    for (mut folder, files) in folders {
        if checkout.object(&format!("HEAD:{folder}"))?.is_none() {
            folder.0.push(b'/');
            return Ok(Some((folder, files)));
        }
    }
    Ok(None)
}

pub fn is_crowded(files: usize) -> String {
    format!("it has {files} new files, and a capture takes at most {MOST_FILES} in all")
}
