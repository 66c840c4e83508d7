//! Takes arguments as real clients send them: JSON in a string, an empty string for nothing, and extras of their own.

use serde_json::{Map, Value, json};

use crate::notes::records::FIELDS;
use crate::support::error::Warnings;
use crate::support::words::{clip, some_of};

/// Names that a model may use for an argument. If they were ignored, a call could act on the wrong task.
const OTHER_NAMES: [(&str, &str); 3] = [
    ("task", "task_id"),
    ("id", "task_id"),
    ("depends_on", "after"),
];

/// The arguments as an object, where they came as one in a string or did not come at all.
pub fn unwrapped(arguments: Value) -> Value {
    if is_blank(&arguments) {
        json!({})
    } else {
        in_shape(arguments, &json!({"type": "object"}))
    }
}

/// Keeps the arguments that the tool's `schema` knows, each in the shape that the schema gives it.
pub fn tidy(mut arguments: Map<String, Value>, schema: &Value, warnings: &Warnings) -> Value {
    let is_known = |name: &str| schema["properties"].get(name).is_some();
    for given in Vec::from_iter(arguments.keys().cloned()) {
        let name = usual_name(&given);
        if is_known(&name)
            && arguments.get(&name).is_none_or(is_blank)
            && let Some(value) = arguments.remove(&given)
        {
            arguments.insert(name, value);
        }
    }
    // A part of a note that stands beside `checkpoint` would be lost, so it stays and is refused.
    let is_kept = |name: &str| is_known(name) || (is_known("checkpoint") && FIELDS.contains(&name));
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
    arguments.retain(|name, _| is_kept(name));
    in_shape(Value::Object(arguments), schema)
}

/// A model may also write a name as `dryRun` or `dry-run`.
fn usual_name(given: &str) -> String {
    let other = OTHER_NAMES.iter().find(|(other, _)| *other == given);
    let letters = other.map_or(given, |(_, name)| name).chars();
    let in_snake_case = letters.map(|letter| match letter {
        'A'..='Z' => format!("_{}", letter.to_ascii_lowercase()),
        '-' => "_".to_owned(),
        _ => letter.to_string(),
    });
    in_snake_case.collect()
}

fn in_shape(value: Value, schema: &Value) -> Value {
    let mut value = match (value.as_str(), schema["type"].as_str()) {
        (Some(text), Some("array")) if !text.trim_start().starts_with('[') => json!([text]),
        (Some(text), Some("array" | "object" | "boolean" | "integer")) => {
            serde_json::from_str(text).unwrap_or(value)
        }
        _ => value,
    };
    if let Value::Object(fields) = &mut value
        && let Some(properties) = schema.get("properties")
    {
        fields.retain(|_, field| !is_blank(field));
        for (name, field) in fields {
            *field = in_shape(field.take(), &properties[name]);
        }
    }
    value
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}
