//! A file as git has it in a tree.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

pub const FILE: u32 = 0o100644;
pub const EXECUTABLE: u32 = 0o100755;
pub const LINK: u32 = 0o120000;
pub const SUBMODULE: u32 = 0o160000;

/// New files wait in this folder, at the top of the checkout, until all of them can take their places.
pub const STAGING: &str = ".sdd-writing";

/// These names in a `.sdd/` belong to sdd or to Bernstein. Other tools use such a folder too.
const RESERVED_IN_SDD: &str = "notes tasks sessions sandbox project.json .gitignore \
    agents archive artifacts attestations audit auth backlog cache caching cas config config.yaml cost default \
    evidence graveyard identity lineage logs metrics project.md routing runs runtime skills state traces worktrees";

/// A path from the top of the checkout, with `/` between names. It need not be UTF-8.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct TreePath(pub Vec<u8>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

    /// The line of `git update-index --index-info` that puts it at `path`.
    pub(super) fn index_line(&self, path: &TreePath) -> String {
        format!("{:o} {}\t{}\n", self.mode, self.id, path.quoted())
    }
}

pub fn parse_mode(field: &str) -> Option<u32> {
    match u32::from_str_radix(field, 8).ok()? {
        0 => None,
        // Very old repositories have this mode, which git reads as that of a plain file.
        0o100664 => Some(FILE),
        mode => Some(mode),
    }
}

impl TreePath {
    pub fn under(&self, top: &Path) -> PathBuf {
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&self.0);
        #[cfg(not(unix))]
        let path = self.to_string();
        top.join(path)
    }

    /// What is at this path on disk. A link is not followed.
    pub fn metadata(&self, top: &Path) -> io::Result<Metadata> {
        self.under(top).symlink_metadata()
    }

    /// Returns `None` unless there is a file or a link at this path.
    pub fn mode_on_disk(&self, top: &Path) -> Option<u32> {
        mode_of(&self.metadata(top).ok()?)
    }

    /// The path of `place`, which has no `..` in it. Returns `None` if that is outside the checkout.
    pub fn of(place: &Path, top: &Path) -> Option<Self> {
        let inside = place.strip_prefix(top).ok()?;
        let names: Vec<&[u8]> = inside.iter().map(|name| name.as_encoded_bytes()).collect();
        Some(Self(names.join(&b'/')))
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

    /// Whether it is `other`, or in the folder `other`. The empty path is the top of the checkout.
    pub fn is_within(&self, other: &Self) -> bool {
        let folder = other.0.strip_suffix(b"/").unwrap_or(&other.0);
        let rest = self.0.strip_prefix(folder);
        folder.is_empty() || rest.is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
    }

    /// The path as far as the first name inside a `.sdd/`, if it has one. A project may start at any depth.
    pub fn start_in_sdd(&self) -> Option<Self> {
        let depth = self.names().position(|name| name == b".sdd")?;
        let names: Vec<&[u8]> = self.names().take(depth + 2).collect();
        Some(Self(names.join(&b'/')))
    }

    /// Whether it is a file of sdd's or Bernstein's own, which is never part of anyone's work.
    pub fn is_reserved(&self) -> bool {
        let mut from_sdd = self.names().skip_while(|name| *name != b".sdd");
        let is_reserved_name = |name: &[u8]| {
            let mut reserved = RESERVED_IN_SDD.split(' ');
            name.is_empty() || reserved.any(|reserved| reserved.as_bytes() == name)
        };
        from_sdd.nth(1).is_some_and(is_reserved_name)
            || self.names().next() == Some(STAGING.as_bytes())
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

/// JSON can hold only UTF-8, so a path is percent-encoded there.
impl From<TreePath> for String {
    fn from(path: TreePath) -> Self {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
        percent_encode(&path.0, ESCAPED).to_string()
    }
}

impl From<String> for TreePath {
    fn from(encoded: String) -> Self {
        Self(percent_decode_str(&encoded).collect())
    }
}

pub fn names<'a>(paths: impl IntoIterator<Item = &'a TreePath>) -> Vec<String> {
    paths.into_iter().map(TreePath::to_string).collect()
}

/// The records of git's output with `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
}

/// Returns `None` for a folder, a pipe or a device.
pub fn mode_of(file: &Metadata) -> Option<u32> {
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
