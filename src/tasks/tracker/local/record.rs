//! One record of the local list, and the name of its file.

use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};

use crate::secrets::{Secrets, texts};
use crate::store::TASKS;
use crate::support::error::{Error, Result};
use crate::support::input::MIB;
use crate::support::record::{self, FORMAT_VERSION, is_id, new_id};
use crate::support::{ids, words};
use crate::tasks::tracker::TaskEdit;

/// What a record does. Of two records under one claim, the kind that comes later here decides the task's state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ListEvent {
    #[default]
    Added,
    Edited,
    Reopened,
    Claimed,
    Released,
    Failed,
    Cancelled,
    Done,
}

const KINDS: [(ListEvent, &str); 8] = [
    (ListEvent::Added, "added"),
    (ListEvent::Edited, "edited"),
    (ListEvent::Reopened, "reopened"),
    (ListEvent::Claimed, "claimed"),
    (ListEvent::Released, "released"),
    (ListEvent::Failed, "failed"),
    (ListEvent::Cancelled, "cancelled"),
    (ListEvent::Done, "done"),
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ListRecord {
    pub format_version: u64,
    pub id: String,
    pub task_id: String,
    pub kind: ListEvent,
    pub at: DateTime<Utc>,
    /// The time of the claim that it makes or ends, in Unix milliseconds. It is 0 for `added`. An edit
    /// belongs to no claim, and has a time here that puts it after the edits before it.
    pub claimed_at_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// For a claim, the address that its checkout commits under. It tells one person's tasks from another's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// The summary of a task that is done, or why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    /// Only the record that adds a task has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskDefinition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<TaskEdit>,
    /// The ids of the records, done or cancelled, that a reopening takes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<String>,
}

texts!(ListRecord {
    id, task_id, agent, address, report, task, edit, undoes
} beside { format_version, kind, at, claimed_at_ms });

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskDefinition {
    pub title: String,
    pub description: String,
    pub priority: i64,
    pub depends_on: Vec<String>,
    /// The earlier attempts at this job, nearest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retries: Vec<String>,
}

texts!(TaskDefinition { title, description, depends_on, retries } beside { priority });

/// What a record's file name says, which is enough to find a task's state without opening the others.
#[derive(Debug, Clone, PartialEq)]
pub struct RecordName {
    pub task_id: String,
    pub claimed_at_ms: u64,
    pub kind: ListEvent,
    pub id: String,
}

impl RecordName {
    pub fn parse(name: &str) -> Option<Self> {
        let mut parts = name.strip_suffix(".json")?.splitn(4, '-');
        let task_id = parts.next().filter(|id| record::is_hex(id, 12))?.to_owned();
        let claimed_at_ms = parts
            .next()
            .filter(|time| time.len() == 13 && !time.starts_with('+'))?
            .parse()
            .ok()?;
        let word = parts.next()?;
        let kind = KINDS.iter().find(|(_, known)| *known == word)?.0;
        Some(Self {
            task_id,
            claimed_at_ms,
            kind,
            id: parts.next().filter(|id| is_id(id))?.to_owned(),
        })
    }

    pub fn file_name(&self) -> String {
        format!(
            "{}-{:013}-{}-{}.json",
            self.task_id, self.claimed_at_ms, KINDS[self.kind as usize].1, self.id
        )
    }

    pub fn path(&self) -> String {
        format!("{TASKS}/{}", self.file_name())
    }

    /// The highest gives the task's state. A task that is done or cancelled stays so, whoever claimed it meanwhile, and
    /// work that is done outweighs a cancellation.
    pub fn rank(&self) -> (Option<ListEvent>, u64, ListEvent, &str) {
        (
            self.is_final().then_some(self.kind),
            self.claimed_at_ms,
            self.kind,
            &self.id,
        )
    }

    pub fn is_final(&self) -> bool {
        matches!(self.kind, ListEvent::Done | ListEvent::Cancelled)
    }
}

impl ListRecord {
    pub fn new(task_id: &str, kind: ListEvent, claimed_at_ms: u64, agent: Option<&str>) -> Self {
        let now = Utc::now();
        Self {
            format_version: FORMAT_VERSION,
            id: new_id(now),
            task_id: task_id.to_owned(),
            kind,
            at: now.trunc_subsecs(6),
            claimed_at_ms,
            agent: agent.map(str::to_owned),
            ..Self::default()
        }
    }

    pub fn name(&self) -> RecordName {
        RecordName {
            task_id: self.task_id.clone(),
            claimed_at_ms: self.claimed_at_ms,
            kind: self.kind,
            id: self.id.clone(),
        }
    }

    /// Reads the file of this `name`. It may have come from anywhere.
    pub fn parse(text: &str, name: &RecordName) -> Result<Self> {
        let record: Self = record::parse(text)?;
        let is_whole = match record.kind {
            ListEvent::Added => record.task.is_some(),
            ListEvent::Edited => record.agent.is_some() && record.edit.is_some(),
            _ => record.agent.is_some(),
        };
        if text.len() > MIB || record.name() != *name || !is_whole {
            return Err(Error::invalid("it is not the record that its name says"));
        }
        record.agent.as_deref().map_or(Ok(()), ids::check_agent)?;
        Ok(record)
    }

    /// Checks a record that is about to leave this repository or enter it.
    pub fn check(text: &str, file_name: &str, secrets: &Secrets) -> Result<()> {
        let name = RecordName::parse(file_name)
            .ok_or_else(|| Error::invalid("its name is not that of a record"))?;
        let kinds = secrets.redact_all(&mut Self::parse(text, &name)?);
        if kinds.is_empty() {
            Ok(())
        } else {
            Err(Error::invalid(format!(
                "it holds {}",
                words::some_of(&Vec::from_iter(kinds), 2)
            )))
        }
    }
}

pub fn new_task_id() -> String {
    record::short_digest(&new_id(Utc::now()))[..12].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_claim_counts_with_its_ending_unless_the_task_is_done() {
        use ListEvent::*;
        for (records, expected) in [
            (vec![(Added, 0)], (Added, 0)),
            (vec![(Added, 0), (Claimed, 1), (Claimed, 2)], (Claimed, 2)),
            (vec![(Claimed, 1), (Released, 1)], (Released, 1)),
            (vec![(Claimed, 1), (Failed, 1), (Claimed, 2)], (Claimed, 2)),
            (
                vec![(Claimed, 1), (Claimed, 2), (Released, 2)],
                (Released, 2),
            ),
            (
                vec![(Claimed, 1), (Done, 1), (Claimed, 2), (Failed, 2)],
                (Done, 1),
            ),
            (vec![(Cancelled, 0), (Claimed, 2)], (Cancelled, 0)),
            (vec![(Done, 1), (Cancelled, 2)], (Done, 1)),
            (vec![(Failed, 1), (Reopened, 2)], (Reopened, 2)),
        ] {
            let mut names: Vec<RecordName> = records
                .iter()
                .map(|(kind, claim)| ListRecord::new(&new_task_id(), *kind, *claim, None).name())
                .collect();
            for _ in 0..2 {
                let latest = names.iter().max_by(|a, b| a.rank().cmp(&b.rank())).unwrap();
                assert_eq!((latest.kind, latest.claimed_at_ms), expected);
                assert_eq!(
                    RecordName::parse(&latest.file_name()).as_ref(),
                    Some(latest)
                );
                names.reverse();
            }
        }
    }
}
