//! Replays Bernstein's journal: a record a line, the last word on each task standing.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use crate::support::advice::Advice;
use crate::support::error::{Error, Result, Warnings};
use crate::support::folder;
use crate::support::input::{self, MIB};
use crate::support::words::some_of;
use crate::tasks::continuation::Description;
use crate::tasks::tracker::bernstein::wire::{self, TaskRecord, TenantTask};
use crate::tasks::{Detail, MAX_TASKS};

/// The server caps a task's fields at well under 2 MiB in all.
const MAX_LINE: usize = 16 * MIB;
/// A crash tears one line. Past this many, the file is something else.
const MAX_TORN_LINES: usize = 1000;
/// Bounds the search for records glued to a torn one, which would otherwise be quadratic.
const MAX_GLUED_RECORDS: usize = 32;

/// A journal, as far as it has been replayed.
#[derive(Default)]
pub struct Replay {
    pub rows: Vec<TenantTask>,
    /// The lines that were torn, counted from 1.
    pub torn_lines: Vec<usize>,
    /// The latest that any record gave, even one that a later record overwrote.
    pub latest_time: Option<f64>,
    index: HashMap<String, usize>,
    detail: Detail,
}

pub fn read(
    mut reader: impl BufRead,
    detail: Detail,
    name: &str,
    warnings: &Warnings,
) -> Result<Replay> {
    let mut replay = Replay {
        detail,
        ..Replay::default()
    };
    let mut first_torn = None;
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        reader
            .by_ref()
            .take(MAX_LINE as u64 + 1)
            .read_until(b'\n', &mut line)
            .context("reading failed")?;
        if line.is_empty() {
            break;
        }
        if line.len() > MAX_LINE {
            return Err(Error::invalid(format!(
                "line {number} is over the limit of {} MiB",
                MAX_LINE / MIB
            )));
        }
        if !replay
            .take_line(line.trim_ascii())
            .map_err(|error| error.context(format!("line {number}")))?
        {
            replay.torn_lines.push(number);
            first_torn.get_or_insert_with(|| line.clone());
        }
        if replay.torn_lines.len() > MAX_TORN_LINES {
            let error = Error::invalid(format!(
                "over {MAX_TORN_LINES} of its lines are not task records"
            ));
            return Err(first_torn
                .and_then(|line| other_file(&line))
                .unwrap_or(error));
        }
        if replay.rows.len() > MAX_TASKS {
            return Err(Error::invalid(wire::too_many()));
        }
    }
    if let Some(line) = first_torn.filter(|_| replay.rows.is_empty()) {
        let error = Error::invalid("it is neither a Bernstein journal nor a /tasks reply").hint(
            "a journal has one JSON task a line, in UTF-8 or in UTF-16 with a byte-order mark",
        );
        return Err(other_file(&line).unwrap_or(error));
    }
    let torn = &replay.torn_lines;
    if !torn.is_empty() {
        let lines = if torn.len() == 1 { "line" } else { "lines" };
        warnings.add(format!(
            "{name}: skipped the torn record on {lines} {}",
            some_of(torn, 20)
        ));
    }
    Ok(replay)
}

/// Not every record has a time, so the file's is the better one, unless the file is a copy.
pub fn last_write(path: &Path, latest_in_records: Option<f64>) -> Option<f64> {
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

/// A whole record. One that we cannot read is not torn, and skipping it would lose a task.
#[derive(Deserialize)]
struct WholeRecord {
    #[serde(rename = "id")]
    _id: String,
}

impl Replay {
    /// Applies what the line holds. False if any part of it was torn.
    fn take_line(&mut self, line: &[u8]) -> Result<bool> {
        if line.is_empty() {
            return Ok(true);
        }
        let (text, is_utf8) = match std::str::from_utf8(line) {
            Ok(text) => (text.into(), true),
            Err(_) => (String::from_utf8_lossy(line), false),
        };
        match input::json::<TaskRecord>(&text) {
            // Whole, so not torn: the file was saved in another encoding, and titles would be wrong.
            Ok(_) if !is_utf8 => {
                Err(Error::invalid("it is not UTF-8").hint("save the file as UTF-8"))
            }
            Ok(record) => record
                .check_origin()
                .map(|()| self.apply(record))
                .map_err(Error::invalid),
            Err(error) if input::json::<WholeRecord>(&text).is_ok() => {
                Err(Error::invalid(format!("it is not a valid task: {error}")).caused_by(error))
            }
            Err(_) => Ok(self.salvage(&text)),
        }
    }

    /// After a crash the server appends its next record straight onto the torn one.
    fn salvage(&mut self, line: &str) -> bool {
        let mut end = line.len();
        let mut whole = Vec::new();
        for (start, _) in line.rmatch_indices("{\"id\"").take(MAX_GLUED_RECORDS) {
            // An object nested in the torn record can have an id too, but is no task.
            let is_task = |record: &TaskRecord| {
                record.status.is_some()
                    && (record.title.is_some() || self.index.contains_key(&record.id))
            };
            if let Some(record) = input::json(&line[start..end]).ok().filter(is_task) {
                whole.push(record);
                end = start;
            }
        }
        for record in whole.into_iter().rev() {
            self.apply(record);
        }
        end == 0
    }

    fn apply(&mut self, mut record: TaskRecord) -> bool {
        self.latest_time = self
            .latest_time
            .into_iter()
            .chain(record.times())
            .reduce(f64::max);
        if self.detail == Detail::Outline {
            // A description that names an earlier run's task tells whose work must be merged.
            let is_plain = |text: &mut String| Description::parse(text).earlier_ids.is_empty();
            record.description.take_if(is_plain);
            record.drop_agent_settings();
        }
        if let Some(&at) = self.index.get(&record.id) {
            let row = &mut self.rows[at];
            row.tenant = record.tenant_id.take().or(row.tenant.take());
            record.update(&mut row.task);
            return true;
        }
        let Ok(row) = TenantTask::try_from(record) else {
            return false;
        };
        self.index.insert(row.task.id.clone(), self.rows.len());
        self.rows.push(row);
        true
    }
}

/// Bernstein writes other files of JSON lines, which are easy to take for the journal.
fn other_file(line: &[u8]) -> Option<Error> {
    let line: Value = input::json(&String::from_utf8_lossy(line)).ok()?;
    let what = match (line.get("event"), line.get("task_id")) {
        (Some(_), _) => "it is a run's log of events, which has no task records",
        (None, Some(_)) => "it is Bernstein's archive, which has only the tasks that ended",
        (None, None) => return None,
    };
    Some(Error::invalid(what).advise(Advice::ReadJournal))
}

#[cfg(test)]
mod tests {
    use super::*;
    use indexmap::IndexMap;
    use proptest::prelude::*;
    use serde_json::json;

    fn replayed(journal: &[u8]) -> (Vec<(String, String, String)>, Vec<usize>) {
        let contents = read(journal, Detail::Outline, "journal", &Warnings::default()).unwrap();
        let tasks = contents
            .rows
            .into_iter()
            .map(|TenantTask { task, .. }| (task.id, task.title, task.status.to_string()));
        (tasks.collect(), contents.torn_lines)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_torn_record_costs_only_itself(
            records in prop::collection::vec((0..5u8, "\\PC{0,9}", "open|done|failed"), 2..12),
            victim: prop::sample::Index,
            cut: prop::sample::Index,
            glued: bool,
        ) {
            let victim = victim.index(records.len());
            let mut journal = Vec::new();
            let mut expected = IndexMap::new();
            for (at, (id, title, status)) in records.iter().enumerate() {
                let line = format!(r#"{{"id": "{id}", "title": {}, "status": "{status}"}}"#, json!(title));
                if at == victim {
                    journal.extend(&line.as_bytes()[..1 + cut.index(line.len() - 1)]);
                } else {
                    journal.extend(line.as_bytes());
                    expected.insert(id, (id.to_string(), title.clone(), status.clone()));
                }
                if !(at == victim && glued) {
                    journal.push(b'\n');
                }
            }
            prop_assert_eq!(replayed(&journal), (expected.into_values().collect(), vec![victim + 1]));
        }

        #[test]
        fn any_bytes_are_read_or_refused(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
            if let Ok(contents) = read(&bytes[..], Detail::Outline, "journal", &Warnings::default()) {
                prop_assert!(contents.rows.is_empty());
            }
        }
    }
}
