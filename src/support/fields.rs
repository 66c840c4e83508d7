//! Reads JSON that a person or an agent wrote into a type, with errors that name the field.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::error::{Error, Result};

/// serde's own messages quote the wrong value, which may be long or a secret, so they are worded anew.
pub fn parse<T: DeserializeOwned>(value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let message = error.inner().to_string();
        let Some((_, expected)) = message.rsplit_once(", expected ") else {
            return Error::invalid(message);
        };
        let mut field = String::new();
        let mut found = value;
        for segment in error.path() {
            match segment {
                Segment::Map { key } => {
                    field.clone_from(key);
                    found = &found[key];
                }
                Segment::Seq { index } => {
                    field += &format!("[{index}]");
                    found = &found[index];
                }
                Segment::Enum { .. } | Segment::Unknown => {}
            }
        }
        let expected = match expected {
            "a sequence" => "a list of strings",
            "u32" => "a whole number from 0",
            other => other,
        };
        wrong_type(&format!("`{field}`"), expected, found)
    })
}

pub fn wrong_type(what: &str, expected: &str, value: &Value) -> Error {
    let found = match value {
        Value::Null => "missing or null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    };
    Error::invalid(format!("{what} must be {expected}, and is {found}"))
}
