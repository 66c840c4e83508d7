//! Reads and writes refs and objects inside this process. Each of these would otherwise be a call of git.
//!
//! libgit2 cannot open reftable and SHA-256 repositories, so every caller has the `git` program to turn to.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use git2::{ErrorCode, ObjectType, Oid, Repository};

use super::objects::GitObject;
use super::{CommitId, Ref};

pub struct Library {
    repository: Mutex<Repository>,
    /// libgit2 reads git's usual files of settings, and not the variables that add to them or name others.
    pub has_all_settings: bool,
    /// Only the program sets the permissions that a repository of several users needs, and keeps the log of one ref
    /// where logs are turned off.
    pub may_write: bool,
}

impl Library {
    pub fn open(top: &Path) -> Result<Self, git2::Error> {
        let repository = Repository::open(top)?;
        let settings = repository.config()?;
        let is_usual = settings.get_string("core.sharedRepository").is_err()
            && settings.get_bool("core.logAllRefUpdates") != Ok(false);
        let mut variables = std::env::vars_os().map(|(name, _)| name.into_encoded_bytes());
        let has_all_settings = !variables.any(|name| name.starts_with(b"GIT_CONFIG"));
        Ok(Self {
            has_all_settings,
            repository: Mutex::new(repository),
            may_write: has_all_settings && is_usual,
        })
    }

    pub fn object(&self, id: &str) -> Result<GitObject, git2::Error> {
        let repository = self.repository();
        let content = repository.odb()?.read(Oid::from_str(id)?)?.data().to_vec();
        let id = id.to_owned();
        Ok(GitObject { id, content })
    }

    /// `name` is anything that git takes for a commit.
    pub fn commit(&self, name: &str) -> Result<Option<GitObject>, git2::Error> {
        let find = |it: &Repository| Ok(it.revparse_single(name)?.peel(ObjectType::Commit)?.id());
        let found: Result<Oid, git2::Error> = find(&self.repository());
        match found {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            found => self.object(&found?.to_string()).map(Some),
        }
    }

    pub fn store(&self, kind: &str, content: &[u8]) -> anyhow::Result<String> {
        let kind = ObjectType::from_str(kind).context("git has no such kind of object")?;
        let written = self.repository().odb()?.write(kind, content);
        let id = written.context("cannot write to the git folder")?;
        Ok(id.to_string())
    }

    /// See [`super::Checkout::keep_under`].
    pub fn keep_under(
        &self,
        commit: &str,
        refs: &[String],
        replaced: Option<&str>,
    ) -> Result<(), git2::Error> {
        let repository = self.repository();
        for name in refs {
            repository.reference_ensure_log(name)?;
            repository.reference(name, Oid::from_str(commit)?, true, "sdd")?;
        }
        let _ = replaced.map(|name| repository.find_reference(name)?.delete());
        Ok(())
    }

    pub fn commits_between(&self, old: &str, new: &str) -> anyhow::Result<Vec<CommitId>> {
        let repository = self.repository();
        let mut walk = repository.revwalk()?;
        walk.push_range(&format!("{old}..{new}"))?;
        walk.map(|id| CommitId::parse(&id?.to_string())).collect()
    }

    /// Selects and sorts as `git for-each-ref` does: a plain name stands for all under it too, and a wildcard for no slash.
    pub fn refs(&self, patterns: &[&str]) -> anyhow::Result<Vec<Ref>> {
        let repository = self.repository();
        let mut refs = BTreeMap::new();
        for pattern in patterns {
            let is_plain = !pattern.contains(['*', '?']);
            let name = pattern.trim_end_matches('/');
            // libgit2 reads only the folder that comes before a glob's first wildcard.
            let glob = format!("{name}{}", if is_plain { "/*" } else { "" });
            let itself = repository.find_reference(name).ok().map(Ok);
            for found in repository.references_glob(&glob)?.chain(itself) {
                let found = found?;
                let name = String::from_utf8_lossy(found.name_bytes()).into_owned();
                let is_selected =
                    is_plain || name.matches('/').count() == glob.matches('/').count();
                // Git too passes over a symbolic ref that leads nowhere.
                let commit = found.target().or_else(|| found.resolve().ok()?.target());
                if let Some(commit) = commit.filter(|_| is_selected) {
                    refs.insert(name, CommitId::parse(&commit.to_string())?);
                }
            }
        }
        let refs = refs.into_iter();
        Ok(refs.map(|(name, commit)| Ref { name, commit }).collect())
    }

    pub fn target_of(&self, reference: &str) -> anyhow::Result<Option<String>> {
        let repository = self.repository();
        let found = repository.find_reference(reference)?;
        let target = found.symbolic_target_bytes();
        Ok(target.map(|name| String::from_utf8_lossy(name).into_owned()))
    }

    pub fn committer_address(&self) -> Option<String> {
        let user = self.repository().committer_from_env().ok()?;
        Some(String::from_utf8_lossy(user.email_bytes()).into_owned())
    }

    fn repository(&self) -> MutexGuard<'_, Repository> {
        self.repository
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use crate::git::Checkout;

    #[test]
    fn the_library_selects_the_refs_that_the_program_does() {
        let folder = tempfile::tempdir().unwrap();
        git2::Repository::init(folder.path()).unwrap();
        let library = Checkout::new(folder.path());
        let commit = library.wrap(&library.tree_of(None).unwrap(), None).unwrap();
        let names = "heads/a heads/a-b heads/b/a headsets/a remotes/o/a remotes/o/b/a remotes/o/ab";
        for name in names.split(' ') {
            library.set_ref(&format!("refs/{name}"), &commit).unwrap();
        }
        let program = library.with_scratch_objects().unwrap();
        for (pattern, count) in [
            ("refs/heads", 3),
            ("refs/heads/", 3),
            ("refs/heads/a", 1),
            ("refs/heads/b", 1),
            ("refs/heads/c", 0),
            ("refs/remotes/*/a", 1),
            ("refs/remotes/*/a?", 1),
            ("refs/remotes/*/b/a*", 1),
        ] {
            let [ours, gits] = [&library, &program].map(|checkout| {
                let refs = checkout.refs(&[pattern]).unwrap();
                Vec::from_iter(refs.into_iter().map(|it| it.name))
            });
            assert_eq!((&ours, ours.len()), (&gits, count), "{pattern}");
        }
    }
}
