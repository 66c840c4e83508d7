//! Takes arguments as real clients send them: JSON in a string, an empty string for nothing, and extras of their own.

use serde_json::{Map, Value, json};

use crate::error::Warnings;
use crate::note::payload::FIELDS;
use crate::words::{clip, some_of};

/// The arguments as an object, where they are one in a string, or nothing at all.
pub fn unwrapped(arguments: Value) -> Value {
    match parsed(arguments, '{') {
        Value::Null => json!({}),
        other => other,
    }
}

/// Keeps the `known` arguments, each in the shape that the tool's schema has.
pub fn tidy(mut arguments: Map<String, Value>, known: &[&str], warnings: &Warnings) -> Value {
    // A part of the note that stands beside `checkpoint` would be lost, so it stays and is refused.
    let is_kept = |name: &str| {
        known.contains(&name) || (known.contains(&"checkpoint") && FIELDS.contains(&name))
    };
    let extras: Vec<String> = arguments
        .keys()
        .filter(|name| !is_kept(name))
        .map(|name| format!("`{}`", clip(name, 40)))
        .collect();
    if !extras.is_empty() {
        warnings.add(format!(
            "ignored the unknown argument {}",
            some_of(&extras, 3)
        ));
    }
    arguments.retain(|name, value| is_kept(name) && *value != "" && !value.is_null());
    for (name, value) in &mut arguments {
        match (&**name, value.as_str()) {
            ("checkpoint", _) => *value = note(parsed(value.take(), '{')),
            ("after", _) => *value = parsed(value.take(), '['),
            (
                "amend" | "no_work" | "full" | "accept" | "dry_run",
                Some(word @ ("true" | "false")),
            ) => *value = (word == "true").into(),
            _ => {}
        }
    }
    Value::Object(arguments)
}

fn note(mut note: Value) -> Value {
    for (_, list) in note
        .as_object_mut()
        .into_iter()
        .flatten()
        .filter(|(field, _)| *field != "progress")
    {
        *list = parsed(list.take(), '[');
    }
    note
}

/// What a string holds, if that is nothing or is JSON that starts with `opening`. Any other value stays.
fn parsed(value: Value, opening: char) -> Value {
    match value.as_str().map(str::trim) {
        Some("") => Value::Null,
        Some(text) if text.starts_with(opening) => serde_json::from_str(text).unwrap_or(value),
        _ => value,
    }
}
