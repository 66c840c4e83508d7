//! Reads and writes single objects.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;

use anyhow::Context;

use super::batch::Batch;
use super::{Checkout, CommitId, TreeId, is_commit_id};
use crate::support::folder;
use crate::support::input::MIB;

pub struct GitObject {
    pub id: String,
    pub content: Vec<u8>,
}

pub struct CommitObject {
    pub id: CommitId,
    pub tree: TreeId,
    pub parents: Vec<CommitId>,
    pub author: Signature,
    pub committer: Signature,
    pub message: String,
}

pub struct Signature {
    pub name: String,
    pub address: String,
    /// It is in Unix seconds.
    pub time: i64,
}

impl Checkout {
    /// `name` is an id, or anything else that git takes for an object.
    pub fn object(&self, name: &str) -> anyhow::Result<Option<GitObject>> {
        // What the library lacks, the program may fetch into a partial clone.
        if let Some(library) = self.library().filter(|_| is_commit_id(name))
            && let Ok(object) = library.object(name)
        {
            return Ok(Some(object));
        }
        if name.contains('\n') {
            return Ok(None);
        }
        self.with_batch(&["cat-file", "--batch"], |batch| {
            let Some((id, size)) = ask_for(batch, name)? else {
                return Ok(None);
            };
            let content = batch.content(size)?;
            Ok(Some(GitObject { id, content }))
        })
    }

    pub fn content(&self, id: &str) -> anyhow::Result<Vec<u8>> {
        let object = self.object(id)?;
        let lacking = || format!("this repository lacks the object {id}");
        Ok(object.with_context(lacking)?.content)
    }

    /// Hands a blob to `take` in parts that overlap, so that one of any size needs little memory.
    pub fn read_in_parts(&self, id: &str, take: impl FnMut(&[u8])) -> anyhow::Result<()> {
        self.with_batch(&["cat-file", "--batch"], |batch| {
            let lacking = || format!("this repository lacks the object {id}");
            let (_, size) = ask_for(batch, id)?.with_context(lacking)?;
            batch.content_in_parts(size, take)
        })
    }

    /// Gives `None` for a blob that is over 1 MiB, or is not UTF-8.
    pub fn short_text(&self, id: &str) -> anyhow::Result<Option<String>> {
        let mut start = None;
        self.read_in_parts(id, |part| _ = start.get_or_insert_with(|| part.to_vec()))?;
        let whole = start.filter(|bytes| bytes.len() <= MIB);
        Ok(whole.and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// The id of the content of each plain file in `commit`, by its path.
    pub fn plain_files_of(&self, commit: &str) -> anyhow::Result<BTreeMap<String, String>> {
        let files = self.git(&["ls-tree", "-r", "-z", commit]).text()?;
        let plain = |line: &str| {
            let (id, path) = line.strip_prefix("100644 blob ")?.split_once('\t')?;
            Some((path.to_owned(), id.to_owned()))
        };
        Ok(files.split('\0').filter_map(plain).collect())
    }

    pub fn commit(&self, name: &str) -> anyhow::Result<Option<CommitObject>> {
        let found = match self.library().map(|library| library.commit(name)) {
            Some(Ok(found)) => found,
            _ => self.object(&format!("{name}^{{commit}}"))?,
        };
        let Some(object) = found else {
            return Ok(None);
        };
        let text = String::from_utf8_lossy(&object.content);
        let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let field = |name| header.lines().find_map(|line| line.strip_prefix(name));
        let parents = header.lines().filter_map(|it| it.strip_prefix("parent "));
        Ok(Some(CommitObject {
            id: CommitId::parse(&object.id)?,
            tree: TreeId::parse(field("tree ").unwrap_or_default())?,
            parents: parents.map(CommitId::parse).collect::<Result<_, _>>()?,
            author: Signature::parse(field("author ").unwrap_or_default()),
            committer: Signature::parse(field("committer ").unwrap_or_default()),
            message: message.to_owned(),
        }))
    }

    pub fn commit_of(&self, name: &str) -> anyhow::Result<Option<CommitId>> {
        Ok(self.commit(name)?.map(|commit| commit.id))
    }

    pub fn has_commit(&self, name: &str) -> anyhow::Result<bool> {
        Ok(self.commit(name)?.is_some())
    }

    /// Those of the commits that this repository has.
    pub fn those_here(&self, names: &[impl Deref<Target = str>]) -> anyhow::Result<Vec<CommitId>> {
        let found = names.iter().map(|name| self.commit_of(name).transpose());
        found.flatten().collect()
    }

    /// The objects of any kind that were written one by one since `time`, in Unix seconds, and have not been packed yet.
    pub fn objects_written_since(&self, time: f64) -> anyhow::Result<Vec<CommitId>> {
        let is_new = |path: &Path| {
            let written_at = path.metadata().and_then(|it| it.modified());
            folder::unix_seconds(written_at) >= Some(time.floor())
        };
        let objects = self.common_folder().join("objects");
        let mut ids = Vec::new();
        for start in folder::names(&objects)? {
            let inner = objects.join(&start);
            if start.len() == 2 && is_new(&inner) {
                for rest in folder::names(&inner)? {
                    if is_new(&inner.join(&rest)) {
                        ids.extend(CommitId::parse(&format!("{start}{rest}")).ok());
                    }
                }
            }
        }
        Ok(ids)
    }

    /// With no commit this is the empty tree.
    pub fn tree_of(&self, commit: Option<&CommitId>) -> anyhow::Result<TreeId> {
        let Some(id) = commit else {
            return TreeId::parse(&self.store("tree", &[])?);
        };
        let lacking = || format!("this repository lacks the commit {id}");
        Ok(self.commit(id)?.with_context(lacking)?.tree)
    }

    /// Writes an object of this `kind`, and returns its id.
    pub(super) fn store(&self, kind: &str, content: &[u8]) -> anyhow::Result<String> {
        if let Some(library) = self.library().filter(|it| it.may_write) {
            return library.store(kind, content);
        }
        let file = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        std::fs::write(&file, content).context("cannot write a temporary file")?;
        let name = file.path().as_os_str().as_encoded_bytes();
        self.hash_raw(name, &["-w", "-t", kind])
    }
}

/// Gives the id and the size of the object, whose content is to be read next.
fn ask_for(batch: &mut Batch, name: &str) -> anyhow::Result<Option<(String, usize)>> {
    let header = batch.ask(name.as_bytes())?;
    Ok(match header.split(' ').collect::<Vec<_>>()[..] {
        [id, _, size] => size.parse().ok().map(|size| (id.to_owned(), size)),
        _ => None,
    })
}

impl Signature {
    fn parse(line: &str) -> Self {
        let (name, rest) = line.split_once(" <").unwrap_or_default();
        let (address, time) = rest.split_once("> ").unwrap_or_default();
        let seconds = time.split(' ').next().and_then(|time| time.parse().ok());
        Self {
            name: name.to_owned(),
            address: address.to_owned(),
            time: seconds.unwrap_or(0),
        }
    }
}
