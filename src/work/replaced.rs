//! Keeps what git does not of the files that a write replaces: their permissions, and what a clean filter drops.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::on_disk::OnDisk;
use crate::git::path::LINK;
use crate::git::{Checkout, Differences, LFS_POINTER, TreeEntry, TreePath};

#[derive(Clone, Serialize, Deserialize)]
pub struct Replaced {
    pub path: TreePath,
    /// What git made of the file.
    pub entry: TreeEntry,
    /// The id of its very bytes, where that is another.
    pub raw: Option<String>,
    /// Its permissions, if it was removed and not everyone could read it.
    pub permissions: Option<u32>,
}

/// Returns only the files that their entries do not give back.
pub fn keep(
    checkout: &Checkout,
    changes: &Differences,
    disk: &OnDisk,
) -> anyhow::Result<Vec<Replaced>> {
    let mut replaced = Vec::new();
    for (path, change) in changes {
        let Some(entry) = disk.entry(path).filter(|entry| entry.mode != LINK) else {
            continue;
        };
        let is_pointer = || -> anyhow::Result<bool> {
            let blob = checkout.object(&entry.id)?;
            Ok(blob.is_some_and(|blob| blob.content.starts_with(LFS_POINTER)))
        };
        let is_filtered = checkout.raw_id(path)? != entry.id && !is_pointer()?;
        let is_private = |bits: &u32| change.new.is_none() && bits & 0o004 == 0;
        let permissions = permissions_of(&path.under(checkout.top())).filter(is_private);
        if is_filtered || permissions.is_some() {
            replaced.push(Replaced {
                path: path.clone(),
                entry: entry.clone(),
                raw: is_filtered.then(|| checkout.store_raw(path)).transpose()?,
                permissions,
            });
        }
    }
    Ok(replaced)
}

/// Finishes the file `new`, which git has written to take the place of `old`. If it is to be as a file that was
/// replaced earlier, it gets that one's bytes.
pub fn finish(
    checkout: &Checkout,
    new: &Path,
    old: &Path,
    earlier: Option<&Replaced>,
) -> anyhow::Result<()> {
    if let Some(raw) = earlier.and_then(|it| it.raw.as_ref()) {
        fs::write(new, checkout.content(raw)?)?;
    }
    #[cfg(unix)]
    if let Some((by_git, kept)) =
        permissions_of(new).zip(permissions_of(old).or(earlier.and_then(|it| it.permissions)))
    {
        let bits = match (by_git & 0o100, kept & 0o100) {
            (0, 0o100) => kept & !0o111,
            // Whoever may read a file that becomes a program may run it.
            (0o100, 0) => kept | (kept & 0o444) >> 2,
            _ => kept,
        };
        fs::set_permissions(new, std::os::unix::fs::PermissionsExt::from_mode(bits))?;
    }
    Ok(())
}

/// Returns `None` for anything but a plain file, and where files have no such bits.
fn permissions_of(file: &Path) -> Option<u32> {
    let file = file.symlink_metadata().ok().filter(fs::Metadata::is_file);
    #[cfg(unix)]
    return file.map(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o777);
    #[cfg(not(unix))]
    file.and(None)
}
