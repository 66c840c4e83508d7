//! A saved reply of `/tasks`: a bare array, a page, or several pages one after another.

use std::io::Read;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::input::{self, MAX_DOCUMENT};
use crate::tasks::tracker::bernstein::wire::{self, Page, TenantTask};
use crate::tasks::{MAX_TASKS, SERVER_PAGE_CAP};

const USE_ALL_PAGES: &str = "save every page of /tasks?limit=500&offset=N into one file, or use the journal, .sdd/runtime/tasks.jsonl";

#[derive(Deserialize)]
struct Snapshot {
    #[serde(rename = "completed_task_ids")]
    _completed: Vec<String>,
}

/// A journal's first line may be torn and look like anything, so it is replies that are recognised.
pub fn is_reply(start: &[u8]) -> bool {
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

pub fn read(reader: impl Read) -> Result<Vec<TenantTask>> {
    let text = input::read_all(reader, MAX_DOCUMENT)
        .map_err(|error| Error::invalid(error.to_string()).caused_by(error))?;
    let foreign = |error: serde_json::Error| {
        Error::invalid(format!(
            "it is not a whole /tasks reply or a journal: {error}"
        ))
        .caused_by(error)
    };
    let text = input::standard_json(&text);
    // A snapshot has `tasks` too, but in a shape whose retry links and reasons would be lost here.
    if serde_json::from_str::<Snapshot>(&text).is_ok() {
        return Err(
            Error::invalid("it is a snapshot, not a /tasks reply or a journal")
                .advise(Advice::OpenSnapshot),
        );
    }
    let mut rows = Vec::new();
    let mut total = None;
    for document in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let page = Page::parse(document.map_err(foreign)?.get()).map_err(foreign)?;
        total = total.max(page.total);
        rows.extend(page.tasks);
        if rows.len() > MAX_TASKS {
            return Err(Error::invalid(wire::too_many()));
        }
    }
    if let Some(id) = wire::repeated_id(&rows) {
        return Err(Error::invalid(format!("it lists task {id} twice")));
    }
    match total {
        Some(total) if total != rows.len() => {
            Err(Error::invalid(format!("it holds {} tasks, but its total is {total}", rows.len())).hint(USE_ALL_PAGES))
        }
        None if rows.len() == SERVER_PAGE_CAP => Err(Error::invalid(format!(
            "it is a bare list of exactly {SERVER_PAGE_CAP} tasks, which is where the server cuts one off"
        ))
        .hint(USE_ALL_PAGES)),
        _ => Ok(rows),
    }
}
