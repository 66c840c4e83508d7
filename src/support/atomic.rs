//! Writes files that are complete or absent, whenever the process or the machine stops.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail};
use serde::Serialize;
use tempfile::NamedTempFile;

use super::input::{MAX_DOCUMENT, MIB};

const DRAFT_PREFIX: &str = ".sdd-draft-";
/// No write takes this long, so the process of an older draft is gone.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The drafts that this process has begun. Their names are random, so one that is long gone does no harm.
static DRAFTS: Mutex<VecDeque<PathBuf>> = Mutex::new(VecDeque::new());
/// No process ever writes this many files at once.
const REMEMBERED_DRAFTS: usize = 64;

/// Writes `value` into `folder` under the first of `names` that is free. Never replaces a file.
pub fn create(
    folder: &Path,
    names: impl IntoIterator<Item = String>,
    value: &impl Serialize,
) -> anyhow::Result<PathBuf> {
    let failed = || format!("cannot write to {}", folder.display());
    let mut draft = durable_draft(folder, |file| write_json(file, value)).with_context(failed)?;
    for name in names {
        let path = folder.join(name);
        match draft.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => draft = taken.file,
            Err(other) => return Err(other.error).with_context(failed),
        }
    }
    bail!("{}: the file name is taken", failed())
}

/// Writes `value` to `path`, which must not exist yet.
pub fn create_at(path: &Path, value: &impl Serialize) -> anyhow::Result<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    create(path.parent().unwrap_or(path), [name.into_owned()], value)
}

/// Writes `value` to `path`, in place of what is there.
pub fn replace(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    replace_by(path, |file| write_json(file, value))
}

pub fn replace_content(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    replace_by(path, |mut file| file.write_all(content.as_ref()))
}

/// Writes a file whose content is safe elsewhere, and so does not wait for the disk.
pub fn copy_text(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    draft(folder, |mut file| file.write_all(text.as_bytes()))?.persist(path)?;
    Ok(())
}

fn replace_by(path: &Path, fill: impl Fn(&fs::File) -> io::Result<()>) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let existing = fs::metadata(path).ok();
        // A rename would put a plain file in the place of a device, a pipe or a link.
        if existing.as_ref().is_some_and(|it| !it.is_file()) {
            return fill(&fs::OpenOptions::new().write(true).open(path)?);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let fill = |file: &fs::File| {
            // The draft of a private file must be private before it has any content.
            if let Some(existing) = &existing {
                file.set_permissions(existing.permissions())?;
            }
            fill(file)
        };
        durable_draft(target.parent().unwrap_or(&target), fill)?.persist(&target)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Puts a folder's list of names on disk, where the system has a way to.
pub fn sync_folder(folder: &Path) {
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
}

/// Removes the drafts of a process that is told to stop, and lets no new one begin before `exit` has run.
#[cfg(unix)]
pub fn discard_drafts(exit: impl FnOnce()) {
    let drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    for draft in drafts.iter() {
        let _ = fs::remove_file(draft);
    }
    exit();
}

/// The drafts that killed processes left anywhere under `folder`, but for under `except`.
pub fn abandoned_drafts(folder: &Path, except: &Path) -> Vec<PathBuf> {
    let mut drafts = Vec::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.extend(Some(entry.path()).filter(|path| path != except));
            } else if is_abandoned(&entry) {
                drafts.push(entry.path());
            }
        }
    }
    drafts
}

fn is_abandoned(file: &fs::DirEntry) -> bool {
    let name = file.file_name();
    let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
    name.to_string_lossy().starts_with(DRAFT_PREFIX) && age() > Some(ABANDONED_AFTER)
}

fn durable_draft(
    folder: &Path,
    fill: impl Fn(&fs::File) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let file = draft(folder, fill)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Writes the full content under a hidden name that no reader takes for a record.
fn draft(folder: &Path, fill: impl Fn(&fs::File) -> io::Result<()>) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    // A plain create gives the mode by umask, where tempfile's own would give 0600.
    let file = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .make_in(folder, |path| {
            let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
            drafts.truncate(REMEMBERED_DRAFTS);
            fs::File::create_new(path).inspect(|_| drafts.push_front(path.to_owned()))
        })?;
    fill(file.as_file())?;
    if file.as_file().metadata()?.len() > MAX_DOCUMENT as u64 {
        return Err(io::Error::other(format!(
            "the record is over the {} MiB that can be read back",
            MAX_DOCUMENT / MIB
        )));
    }
    Ok(file)
}

fn write_json(file: &fs::File, value: &impl Serialize) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(64 * 1024, file);
    serde_json::to_writer_pretty(&mut writer, value)?;
    writer.write_all(b"\n")?;
    writer.flush()
}
