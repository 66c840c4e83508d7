//! Decides whether a version of a file has a secret that is news.
//!
//! One that the version before it has too, such as a test's made-up key, is no reason to keep back the edits around it.

use super::privacy::Privacy;
use crate::git::path::{LINK, SUBMODULE};
use crate::git::{Checkout, Difference, LFS_POINTER, TreeEntry, TreePath};
use crate::secrets::{Secrets, is_file_of_secrets};

const NAMED_LIKE_A_SECRET: &str = "it is named like a file of secrets";

pub struct Screen<'a> {
    pub checkout: &'a Checkout,
    pub secrets: &'a Secrets,
    pub privacy: Privacy,
}

/// What the screen says of a version that git has.
#[derive(Default)]
pub struct Verdict {
    /// Why it may not leave.
    pub secret: Option<String>,
    /// Git has only a pointer, and LFS has the content.
    pub is_in_lfs: bool,
}

impl<'a> Screen<'a> {
    pub fn new(checkout: &'a Checkout, secrets: &'a Secrets, privacy: Privacy) -> Self {
        Self {
            checkout,
            secrets,
            privacy,
        }
    }

    /// Says why the file may not be captured. `committed` is its version in HEAD.
    pub fn on_disk(
        &self,
        path: &TreePath,
        content: &[u8],
        committed: Option<&TreeEntry>,
    ) -> anyhow::Result<Option<String>> {
        let why = match has_secret_name(path) {
            true => Some(NAMED_LIKE_A_SECRET.to_owned()),
            false => self.first_new(self.secrets.in_file(&text_of(content)), committed)?,
        };
        let is_allowed = why.is_some()
            && self.privacy.allows_some(path)
            && self.privacy.allows(&self.checkout.raw_id(path)?, path);
        Ok(why.filter(|_| !is_allowed))
    }

    /// Screens the name and the content that `change` gives a file.
    pub fn stored(&self, path: &TreePath, change: &Difference) -> anyhow::Result<Verdict> {
        let mut verdict = Verdict::default();
        let Some(new) = change.new.as_ref().filter(|it| it.mode != SUBMODULE) else {
            return Ok(verdict);
        };
        let mut found = Vec::new();
        self.checkout.read_in_parts(&new.id, |part| {
            verdict.is_in_lfs |= part.starts_with(LFS_POINTER);
            found.extend(self.secrets.in_file(&text_of(part)));
        })?;
        let is_new_file = change.old.is_none() && new.mode != LINK;
        verdict.secret = match self.in_name(path, change) {
            _ if self.privacy.allows(&new.id, path) => None,
            None if is_new_file && has_secret_name(path) => Some(NAMED_LIKE_A_SECRET.to_owned()),
            None => self.first_new(found, change.old.as_ref())?,
            in_name => in_name,
        };
        Ok(verdict)
    }

    /// Says so if `change` brings a path that has a secret in it.
    pub fn in_name(&self, path: &TreePath, change: &Difference) -> Option<String> {
        let new = change.new.as_ref().filter(|_| change.old.is_none())?;
        let kind = self.secrets.kind_in(&path.to_string())?;
        (!self.privacy.allows(&new.id, path)).then(|| format!("its name holds {kind}"))
    }

    fn first_new(
        &self,
        mut found: Vec<(String, &'static str)>,
        before: Option<&TreeEntry>,
    ) -> anyhow::Result<Option<String>> {
        if let Some(before) = before.filter(|it| !found.is_empty() && it.mode != SUBMODULE) {
            self.checkout.read_in_parts(&before.id, |part| {
                let text = text_of(part);
                found.retain(|(secret, _)| !text.contains(secret));
            })?;
        }
        Ok(found.first().map(|(_, kind)| format!("it holds {kind}")))
    }
}

fn has_secret_name(path: &TreePath) -> bool {
    let name = path.names().next_back().unwrap_or_default();
    is_file_of_secrets(&String::from_utf8_lossy(name))
}

fn text_of(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    text
}
