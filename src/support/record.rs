//! What all immutable records share: their ids, their format version, and how one is read.

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::error::{Error, Result};

pub const FORMAT_VERSION: u64 = 1;
const ID_LENGTH: usize = 20;

/// An id that sorts by `now`, and that no other process or machine will make.
pub fn new_id(now: DateTime<Utc>) -> String {
    use std::hash::{BuildHasher, RandomState};
    let random = RandomState::new().hash_one(std::process::id());
    format!("{:011x}{random:016x}", now.timestamp_millis().max(0))[..ID_LENGTH].to_owned()
}

pub fn is_id(text: &str) -> bool {
    is_hex(text, ID_LENGTH)
}

/// Whether `text` is so many hexadecimal digits, in small letters.
pub fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Refuses a record that a later sdd wrote, before it can be mistaken for a corrupt one.
pub fn check_version(record: &Value) -> Result<()> {
    match record["format_version"].as_u64() {
        Some(version) if version > FORMAT_VERSION => Err(Error::other(format!(
            "its format_version {version} is newer than this sdd reads, so upgrade sdd"
        ))),
        _ => Ok(()),
    }
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let corrupt = |error: serde_json::Error| Error::other(format!("it is corrupt ({error})"));
    let record = serde_json::from_str(text).map_err(corrupt)?;
    check_version(&record)?;
    T::deserialize(record).map_err(corrupt)
}

pub fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
