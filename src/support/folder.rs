//! Folder listings and paths, for the stores.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use serde::{Serialize, Serializer};

/// The names in `folder`, in no order. A folder that does not exist yet is empty.
pub fn names(folder: &Path) -> anyhow::Result<Vec<String>> {
    let list = || -> std::io::Result<Vec<String>> {
        match std::fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
                .collect(),
        }
    };
    list().with_context(|| format!("cannot list {}", folder.display()))
}

/// The paths, from `folder`, of all the files at any depth under it. What cannot be listed is passed over.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = PathBuf::from(entry.file_name());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(
                files_under(&entry.path())
                    .iter()
                    .map(|file| name.join(file)),
            );
        } else {
            files.push(name);
        }
    }
    files
}

pub fn unix_seconds(time: std::io::Result<SystemTime>) -> Option<f64> {
    let since_epoch = time.ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(since_epoch.as_secs_f64())
}

/// When a file or folder last changed, in Unix seconds. On Unix a move counts too, and no copy can set this time back.
pub fn changed_at(file: &std::fs::Metadata) -> Option<f64> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        Some(file.ctime() as f64 + file.ctime_nsec() as f64 / 1e9)
    }
    #[cfg(not(unix))]
    unix_seconds(file.modified())
}

/// serde's own way fails on a path that is not UTF-8.
pub fn serialize_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

pub fn serialize_optional_path<S: Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_ref()
        .map(|path| path.to_string_lossy())
        .serialize(serializer)
}

/// Gives `None` if there is no such file.
pub fn read_if_there(path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Removes a file, unless it is gone already.
pub fn remove_if_there(path: &Path) -> anyhow::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removal => removal.with_context(|| format!("cannot remove {}", path.display())),
    }
}
