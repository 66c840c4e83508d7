//! A file as git has it in a tree.

use std::fmt;
use std::path::{Path, PathBuf};

pub const FILE: u32 = 0o100644;
pub const EXECUTABLE: u32 = 0o100755;
pub const LINK: u32 = 0o120000;
pub const SUBMODULE: u32 = 0o160000;

/// A path from the top of the checkout, with `/` between names. It need not be UTF-8.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TreePath(pub Vec<u8>);

#[derive(Debug, Clone, PartialEq)]
pub struct TreeEntry {
    pub mode: u32,
    pub id: String,
}

impl TreeEntry {
    /// Reads two fields of git's output. A mode of zero means that there is no file.
    pub fn parse(mode: &str, id: &str) -> Option<Self> {
        Some(Self {
            mode: parse_mode(mode)?,
            id: id.to_owned(),
        })
    }
}

pub fn parse_mode(field: &str) -> Option<u32> {
    u32::from_str_radix(field, 8).ok().filter(|mode| *mode != 0)
}

impl TreePath {
    pub fn under(&self, top: &Path) -> PathBuf {
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&self.0);
        #[cfg(not(unix))]
        let path = self.to_string();
        top.join(path)
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|byte| *byte == b'/')
    }

    /// The folders that it is in, outermost first.
    pub fn folders(&self) -> impl Iterator<Item = Self> {
        (0..self.0.len())
            .filter(|at| self.0[*at] == b'/')
            .map(|at| Self(self.0[..at].to_vec()))
    }

    /// Git makes no other path, but a commit from elsewhere can be made to hold one.
    pub fn stays_in_the_checkout(&self) -> bool {
        self.names()
            .all(|name| !matches!(name, b"" | b"." | b"..") && !name.eq_ignore_ascii_case(b".git"))
    }

    /// A project may start below the top, so at any depth.
    pub fn is_in_sdd(&self) -> bool {
        self.names().any(|name| name == b".sdd")
    }

    /// Quotes the path so that git can read it from a line, whatever bytes it has.
    pub fn quoted(&self) -> String {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        let spell = |byte: &u8| {
            if is_plain(*byte) {
                char::from(*byte).to_string()
            } else {
                format!("\\{byte:03o}")
            }
        };
        format!("\"{}\"", self.0.iter().map(spell).collect::<String>())
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

/// Returns `None` for a folder, a pipe or a device.
pub fn mode_of(file: &std::fs::Metadata) -> Option<u32> {
    #[cfg(unix)]
    let is_executable = std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0;
    #[cfg(not(unix))]
    let is_executable = false;
    if file.is_symlink() {
        Some(LINK)
    } else {
        file.is_file()
            .then_some(if is_executable { EXECUTABLE } else { FILE })
    }
}
