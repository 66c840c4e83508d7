//! Tells a journal from a saved reply, and reads either.

use std::io::{BufRead, Cursor, Read};
use std::path::Path;

use anyhow::Context;

use super::journal::{self, FileContents};
use super::{reply, tenants};
use crate::support::advice::Advice;
use crate::support::error::{Error, Result, Warnings};
use crate::support::folder;
use crate::support::input::{self, MAX_DOCUMENT};
use crate::tasks::Detail;

/// This much of a file's start is enough to tell its format.
const SNIFFED_BYTES: u64 = 4096;

/// What to keep of a file.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    pub tenant: Option<&'a str>,
    pub detail: Detail,
}

/// Reads either format. An empty file is refused: it is what a failed download leaves.
pub fn read(path: &Path, choice: Filter<'_>, warnings: &Warnings) -> Result<FileContents> {
    let name = input::name(path);
    let mut rest = input::open(path)?;
    let mut start = Vec::new();
    rest.by_ref()
        .take(SNIFFED_BYTES)
        .read_to_end(&mut start)
        .with_context(|| format!("cannot read {name}"))?;
    let is_empty = start.trim_ascii().is_empty() && (start.len() as u64) < SNIFFED_BYTES;
    let is_reply = is_reply(&start);
    let whole = Cursor::new(start).chain(rest);
    let contents = if is_empty {
        Err(Error::invalid("it is empty"))
    } else if is_reply {
        read_reply(whole)
    } else {
        journal::read(whole, choice.detail, &name, warnings)
    };
    finish(contents, path, choice, warnings)
}

/// Reads the project's own journal, which is empty until the first task is created.
pub fn read_journal(path: &Path, choice: Filter<'_>, warnings: &Warnings) -> Result<FileContents> {
    if !path.exists() {
        return Err(
            Error::other(format!("this project has no journal at {}", path.display()))
                .advise(Advice::NameTaskFile),
        );
    }
    finish(
        journal::read(
            input::open(path)?,
            choice.detail,
            &input::name(path),
            warnings,
        ),
        path,
        choice,
        warnings,
    )
}

fn finish(
    contents: Result<FileContents>,
    path: &Path,
    choice: Filter<'_>,
    warnings: &Warnings,
) -> Result<FileContents> {
    let name = input::name(path);
    let failed = |error: Error| error.context(format!("cannot take tasks from {name}"));
    let mut contents = contents.map_err(failed)?;
    contents.rows =
        tenants::keep_one(contents.rows, choice.tenant, &name, warnings).map_err(failed)?;
    if contents.is_journal {
        contents.written_at = last_write(path, contents.written_at);
    }
    Ok(contents)
}

/// Not every record has a time, so the file's is the better one, unless the file is a copy.
fn last_write(path: &Path, latest_in_records: Option<f64>) -> Option<f64> {
    let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else {
        return latest_in_records;
    };
    let modified = folder::unix_seconds(file.modified());
    let created = folder::unix_seconds(file.created());
    let was_written_at_once = modified
        .zip(created)
        .is_none_or(|(modified, created)| (modified - created).abs() < 1.0);
    if was_written_at_once {
        latest_in_records.or(modified)
    } else {
        modified
    }
}

fn read_reply(reader: impl BufRead) -> Result<FileContents> {
    let text = input::read_all(reader, MAX_DOCUMENT)
        .map_err(|error| Error::invalid(error.to_string()).caused_by(error))?;
    Ok(FileContents {
        rows: reply::parse(&text)?,
        is_journal: false,
        torn_lines: Vec::new(),
        written_at: None,
    })
}

/// A journal's first line may be torn and look like anything, so it is replies that are recognised.
fn is_reply(start: &[u8]) -> bool {
    let compact: Vec<u8> = start
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    let opens_with = |key: &str| compact.starts_with(format!("{{\"{key}\":").as_bytes());
    let first_line = start
        .trim_ascii_start()
        .split(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default();
    let is_indented = first_line.trim_ascii() == b"{" && compact.starts_with(b"{\"");
    compact.starts_with(b"[")
        || is_indented
        || ["tasks", "total", "limit", "offset", "detail"]
            .into_iter()
            .any(opens_with)
}
