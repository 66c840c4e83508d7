//! Decides which files may enter git.

use std::borrow::Cow;
use std::fs;

use crate::git::path::{FILE, LINK, mode_of};
use crate::git::{ChangedFile, Checkout, TreePath, short};
use crate::input::MIB;
use crate::secrets::{Secrets, is_file_of_secrets};

const LARGEST_FILE: u64 = 10 * MIB as u64;
/// These two are reached where a folder of dependencies or build output is not ignored.
const MOST_FILES: usize = 5000;
const MOST_BYTES: u64 = 200 * MIB as u64;

const NAMED_LIKE_A_SECRET: &str = "it is named like a file of secrets";

pub struct FileFilter<'a> {
    checkout: &'a Checkout,
    secrets: &'a Secrets,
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
    pub fn new(checkout: &'a Checkout, secrets: &'a Secrets) -> Self {
        Self {
            checkout,
            secrets,
            files: 0,
            bytes: 0,
        }
    }

    /// The error says why the file may not enter git.
    pub fn admit(&mut self, path: &TreePath, change: &ChangedFile) -> Result<Admitted, String> {
        if change.is_repository {
            let staged = change
                .in_index
                .as_ref()
                .filter(|it| Some(*it) != change.in_head.as_ref());
            return Err(match staged {
                Some(entry) => format!(
                    "it is a submodule, which was staged at commit {}",
                    short(&entry.id)
                ),
                None => "it is a repository of its own".to_owned(),
            });
        }
        let place = path.under(self.checkout.top());
        let unreadable = |error| format!("it cannot be read ({error})");
        let file = place.symlink_metadata().map_err(unreadable)?;
        let mode = mode_of(&file).ok_or("it is no plain file")?;
        if mode != LINK && has_secret_name(path) {
            return Err(NAMED_LIKE_A_SECRET.to_owned());
        }
        self.check_size(file.len())?;
        let content = match mode {
            LINK => Vec::new(),
            _ => fs::read(place).map_err(unreadable)?,
        };
        let committed = change.in_head.as_ref().map(|entry| &*entry.id);
        if let Some(kind) = self.new_secret(&content, committed) {
            return Err(format!("it holds {kind}"));
        }
        self.count(file.len());
        let mode_in_index = change.in_index.as_ref().map_or(FILE, |entry| entry.mode);
        Ok(Admitted {
            bytes: file.len(),
            is_plain: mode == FILE && mode_in_index == FILE && !content.contains(&b'\r'),
        })
    }

    /// As [`Self::admit`], for a file that git has already. `committed` names the object that it takes the place of.
    pub fn admit_stored(
        &mut self,
        path: &TreePath,
        content: &[u8],
        committed: Option<&str>,
    ) -> Result<(), String> {
        self.check_size(content.len() as u64)?;
        if has_secret_name(path) {
            return Err(NAMED_LIKE_A_SECRET.to_owned());
        }
        if let Some(kind) = self.new_secret(content, committed) {
            return Err(format!("it holds {kind}"));
        }
        self.count(content.len() as u64);
        Ok(())
    }

    /// Says why a file in someone's own commit is taken for secret. Its name says nothing if `committed` has it already.
    pub fn secret_in_commit(
        &self,
        path: &TreePath,
        content: &[u8],
        committed: Option<&str>,
    ) -> anyhow::Result<Option<String>> {
        let earlier = || committed.and_then(|name| self.checkout.object(name).transpose());
        if has_secret_name(path) && earlier().transpose()?.is_none() {
            return Ok(Some(NAMED_LIKE_A_SECRET.to_owned()));
        }
        let secret = self.new_secret(content, committed);
        Ok(secret.map(|kind| format!("it holds {kind}")))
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

    fn count(&mut self, bytes: u64) {
        self.files += 1;
        self.bytes += bytes;
    }

    /// One that is committed already, such as a test's made-up key, is no reason to lose the edits around it.
    fn new_secret(&self, content: &[u8], committed: Option<&str>) -> Option<&'static str> {
        let mut found = self.secrets.in_file(&text_of(content));
        found.first()?;
        let read = |name| self.checkout.content(name).ok();
        let committed = committed.and_then(read).unwrap_or_default();
        found.retain(|(secret, _)| !text_of(&committed).contains(secret));
        Some(found.first()?.1)
    }
}

fn has_secret_name(path: &TreePath) -> bool {
    let name = path.names().next_back().unwrap_or_default();
    is_file_of_secrets(&String::from_utf8_lossy(name))
}

pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    text
}
