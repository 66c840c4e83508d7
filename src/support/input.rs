//! Reads text and JSON as they really come: with a BOM, as UTF-16, or from Python.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

pub const MIB: usize = 1024 * 1024;

/// The most that is held in memory as one piece: a reply, a file or a journal line.
pub const MAX_DOCUMENT: usize = 256 * MIB;

/// Opens `path`, or standard input for `-`, as a stream of UTF-8.
pub fn open(path: &Path) -> anyhow::Result<impl BufRead + use<>> {
    let bytes: Box<dyn Read> = if is_stdin(path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| format!("cannot open {}", name(path)))?)
    };
    // Bad UTF-8 passes through, so that it is reported and not replaced in silence.
    let decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    Ok(BufReader::with_capacity(32 * 1024, decoder))
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// How messages refer to `path`.
pub fn name(path: &Path) -> String {
    if is_stdin(path) {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

/// The whole text of `path`, which may hold up to `limit` bytes.
pub fn read(path: &Path, limit: usize) -> anyhow::Result<String> {
    read_all(open(path)?, limit).with_context(|| format!("cannot read {}", name(path)))
}

pub fn read_all(reader: impl Read, limit: usize) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= limit,
        "it is over the limit of {} MiB",
        limit / MIB
    );
    ensure!(
        !bytes.contains(&0),
        "it is binary, or UTF-16 without a byte-order mark; save it as UTF-8"
    );
    String::from_utf8(bytes).map_err(|error| {
        anyhow!(
            "it is not UTF-8 at byte {}; save it as UTF-8",
            error.utf8_error().valid_up_to()
        )
    })
}

/// Parses JSON, allowing what Python's `json` module writes beyond the standard.
pub fn json<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&standard_json(text)))
}

/// Replaces lone surrogate escapes with U+FFFD, and `NaN` and `Infinity` with `null`.
pub fn standard_json(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut in_string = false;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (length, replacement) = match first {
            '\\' if in_string => escape(rest),
            '-' | 'I' | 'N' if !in_string => ["NaN", "Infinity", "-Infinity"]
                .iter()
                .find(|word| rest.starts_with(*word))
                .map_or((1, None), |word| (word.len(), Some("null"))),
            _ => (first.len_utf8(), None),
        };
        in_string ^= first == '"';
        out.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}

/// The length of the escape that starts `text`, and its replacement if it needs one.
fn escape(text: &str) -> (usize, Option<&'static str>) {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match (unit(0), unit(6)) {
        (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
        (Some(0xD800..=0xDFFF), _) => (6, Some("\\ufffd")),
        _ => (text.chars().take(2).map(char::len_utf8).sum(), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn python_extensions_are_read_and_nothing_else_changes() {
        let text = r#"["caf\udce9", "\ud83d\ude80", "\\ud800", "a \" NaN", NaN, -Infinity, -1]"#;
        let expected = json!(["caf\u{fffd}", "🚀", "\\ud800", "a \" NaN", null, null, -1]);
        assert_eq!(json::<Value>(text).unwrap(), expected);
    }

    #[test]
    fn the_limit_is_inclusive() {
        assert_eq!(read_all(&b"abc"[..], 3).unwrap(), "abc");
        assert!(read_all(&b"abcd"[..], 3).is_err());
    }
}
