//! Reads a tool's arguments by hand, for messages that name the field and quote no value.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::note::payload;
use crate::tracker::change::{Ending, NewTask};

pub fn optional_text(arguments: &Value, field: &str) -> Result<Option<String>> {
    arguments
        .get(field)
        .map(|value| payload::text(Some(value), field))
        .transpose()
}

pub fn flag(arguments: &Value, field: &str) -> Result<bool> {
    let wrong = || Error::invalid(format!("`{field}` must be true or false"));
    arguments
        .get(field)
        .map_or(Ok(false), |value| value.as_bool().ok_or_else(wrong))
}

pub fn new_task(arguments: &Value) -> Result<NewTask> {
    let priority = |value: &Value| {
        let number = value
            .as_u64()
            .and_then(|number| number.try_into().ok())
            .or_else(|| value.as_str()?.parse::<u32>().ok());
        number
            .map(i64::from)
            .ok_or_else(|| Error::invalid("`priority` must be a whole number from 0"))
    };
    let after = arguments.get("after").map(|ids| {
        ids.as_array()
            .map_or(std::slice::from_ref(ids), Vec::as_slice)
    });
    Ok(NewTask {
        title: payload::text(arguments.get("title"), "title")?,
        description: optional_text(arguments, "description")?.unwrap_or_default(),
        priority: arguments.get("priority").map(priority).transpose()?,
        depends_on: after
            .into_iter()
            .flatten()
            .map(|id| payload::text(Some(id), "after"))
            .collect::<Result<_>>()?,
    })
}

/// The command line's verbs are taken too, and either name for the words that go with them.
pub fn ending(arguments: &Value) -> Result<Ending> {
    let words = [
        optional_text(arguments, "reason")?,
        optional_text(arguments, "summary")?,
    ];
    let words = words
        .into_iter()
        .flatten()
        .reduce(|reason, summary| format!("{reason}\n\n{summary}"));
    match (&*payload::text(arguments.get("outcome"), "outcome")?, words) {
        ("done", summary) => Ok(Ending::Done { summary }),
        ("failed" | "fail", Some(reason)) => Ok(Ending::Failed { reason }),
        ("failed" | "fail", None) => Err(Error::invalid("a task that failed needs a `reason`")),
        ("released" | "release", None) => Ok(Ending::Released),
        ("released" | "release", Some(_)) => {
            Err(Error::invalid("a release keeps no `reason` or `summary`")
                .hint("put those words in a checkpoint, and then release the task without them"))
        }
        _ => Err(Error::invalid("`outcome` must be done, failed or released")),
    }
}
