//! The record files of a project, by their paths in the store, and the checks that one passes to leave or enter.

use std::collections::BTreeSet;

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::git::Paths;
use crate::notes::records::{Revision, TakeoverEvent, TakeoverStep};
use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::support::input::MIB;
use crate::support::record::{self, is_id};
use crate::tasks::tracker::ListRecord;
use crate::work::CaptureSummary;

#[derive(Clone, Copy, PartialEq)]
pub enum RecordKind {
    Note,
    Takeover,
    Task,
}

pub fn paths(project: &Project) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::from_iter(project.local_list().paths()?);
    for notes in project.notes().tasks()? {
        paths.extend(notes.paths()?);
    }
    Ok(paths)
}

/// The record as it may leave. Of the files of its capture a note then names only those that are `leaving` too.
pub fn read(project: &Project, path: &str, leaving: &Paths) -> Result<(RecordKind, String)> {
    project.store.read(path, |text| {
        if text.len() > MIB {
            return Err(Error::invalid("it is over 1 MiB"));
        }
        let kind = check(project, path, text)?;
        let mut record: Value = record::parse(text)?;
        if kind != RecordKind::Note || record["work"].is_null() {
            return Ok((kind, text.to_owned()));
        }
        let summary = CaptureSummary::deserialize(&record["work"]).context("it is corrupt")?;
        record["work"] = json!(summary.naming_only(leaving));
        Ok((kind, format!("{record:#}\n")))
    })
}

/// A path that passes is the one that the record itself would be given, and so is safe to write to.
pub fn check(project: &Project, path: &str, text: &str) -> Result<RecordKind> {
    let secrets = &project.secrets;
    let (folder, name) = match path.split('/').collect::<Vec<_>>()[..] {
        ["tasks", name] => {
            return ListRecord::check(text, name, secrets).map(|()| RecordKind::Task);
        }
        ["notes", folder, name] => (folder, name),
        _ => return Err(Error::invalid("its path is not that of a record")),
    };
    let record: Value = record::parse(text)?;
    let task_id = record["task_id"].as_str().unwrap_or_default();
    ids::check_task(task_id)?;
    let (kind, own_name) = if name.starts_with("note-") {
        let revision = Revision::from_foreign(text, task_id, secrets)?;
        (RecordKind::Note, revision.rank().file_name())
    } else {
        let event = check_event(project, text)?;
        (RecordKind::Takeover, event.file_name())
    };
    if ids::task_key(task_id) == folder && name == own_name {
        Ok(kind)
    } else {
        Err(Error::invalid("it is not the record that its path says"))
    }
}

fn check_event(project: &Project, text: &str) -> Result<TakeoverEvent> {
    let mut event: TakeoverEvent = record::parse(text)?;
    ids::check_agent(&event.agent)?;
    // A request that does not say where it was made could be answered in any checkout.
    if !is_id(&event.id) || (event.kind == TakeoverStep::Requested && event.made_in.is_none()) {
        return Err(Error::invalid(
            "it has no proper id, or does not say where it was made",
        ));
    }
    if project.secrets.redact_all(&mut event).is_empty() {
        Ok(event)
    } else {
        Err(Error::invalid("it holds a secret"))
    }
}
