//! Names a step as a person knows it: by its command, its client and its age.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::git::path::names;
use crate::secrets::texts;
use crate::support::words::{age, client_name, clip, some_of};
use crate::work::Cause;
use crate::work::steps::{Author, Step};

const LONGEST_COMMAND: usize = 80;

#[derive(Clone, Serialize)]
pub struct StepSummary {
    /// The capture that ended it.
    pub capture: String,
    pub at: DateTime<Utc>,
    pub kind: StepKind,
    /// The shell command, the tool's name, or the command of sdd's.
    pub command: Option<String>,
    /// The files that an edit named.
    pub edited: Vec<String>,
    pub client: Option<String>,
    /// The start of the prompt that began its turn, and when that was.
    pub prompt: Option<String>,
    pub prompted_at: Option<DateTime<Utc>>,
    pub has_ended: bool,
}

texts!(StepSummary {
    capture, command, edited, client, prompt
} beside { at, kind, prompted_at, has_ended });

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Command,
    Edit,
    Sdd,
    Note,
    Hand,
}

impl StepSummary {
    pub fn of(step: &Step) -> Self {
        let (kind, command) = match &step.author {
            Author::Hand => (StepKind::Hand, None),
            Author::Note => (StepKind::Note, None),
            Author::Tool { call, .. } if call.is_edit() => {
                (StepKind::Edit, Some(&*call.tool.command))
            }
            Author::Tool { call, .. } => (StepKind::Command, Some(&*call.tool.command)),
            Author::Sdd(write) => (StepKind::Sdd, Some(cause_in_words(write.cause))),
        };
        let call = step.call();
        let prompted = step.turn().filter(|turn| !turn.prompt.is_empty());
        Self {
            capture: step.after.to_string(),
            at: call.map_or(step.at, |call| call.began_at),
            kind,
            command: command.map(str::to_owned),
            edited: names(&call.map(|call| call.edited_files()).unwrap_or_default()),
            client: step.turn().map(|turn| turn.client.clone()),
            prompt: prompted.map(|turn| turn.prompt.clone()),
            prompted_at: prompted.map(|turn| turn.began_at),
            has_ended: call.is_none_or(|call| call.has_ended()),
        }
    }

    /// Gives "`rm -rf tests`, which Claude Code ran 2 minutes ago", or the like.
    pub fn in_words(&self) -> String {
        let when = age(Utc::now() - self.at);
        let who = self.client.as_deref().map(client_name);
        let what = match self.kind {
            StepKind::Hand => return format!("the changes by hand that were captured {when}"),
            StepKind::Note => return format!("the changes up to the note that was saved {when}"),
            StepKind::Edit => format!("the edit of {}", some_of(&self.edited, 3)),
            StepKind::Command | StepKind::Sdd => format!("`{}`", self.short_command()),
        };
        match who {
            None => format!("{what}, which ran {when}"),
            Some(who) if !self.has_ended => {
                format!("{what}, which {who} began {when} and did not end")
            }
            Some(who) if self.kind == StepKind::Edit => format!("{what}, which {who} made {when}"),
            Some(who) => format!("{what}, which {who} ran {when}"),
        }
    }

    pub fn short_command(&self) -> String {
        on_one_line(self.command.as_deref().unwrap_or_default(), LONGEST_COMMAND)
    }
}

pub fn on_one_line(text: &str, most: usize) -> String {
    clip(&Vec::from_iter(text.split_whitespace()).join(" "), most)
}

pub fn cause_in_words(cause: Cause) -> &'static str {
    match cause {
        Cause::Note => "a note",
        Cause::HandOver => "a hand-over",
        Cause::Hook => "captured by a hook or a sync",
        Cause::BeforeTask => "when a task was taken",
        Cause::BeforeWrite => "before a write",
        Cause::Resume => "sdd resume",
        Cause::Restore => "sdd work restore",
        Cause::Undo => "sdd undo",
        Cause::Redo => "sdd redo",
        Cause::MergeRun => "sdd plan --restore",
        Cause::Archive => "from an archive",
        Cause::Unknown => "not recorded",
    }
}
