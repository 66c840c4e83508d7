//! Ways out of an error that take a command, a flag or a tool. Each adapter words them for its own caller.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub enum Advice {
    /// A command that is the way out for every caller, with the words around it.
    Run {
        before: String,
        command: String,
        after: String,
    },

    StartServer,
    CheckUrl,
    /// The form that a server's URL has.
    FixUrl,
    NameServer,
    GiveToken,
    NameAuthority,
    AllowMoreTime,
    /// The rate limit lifts in this many seconds.
    WaitOutLimit(u64),
    ReadJournal,
    NameTaskFile,
    NameTenant,
    UseServer,
    StartLocalList,
    UseLocalList,
    OpenSnapshot,

    FindTask,
    FindReadyTask,
    NameTask,
    /// These four have a task's id.
    Resume(String),
    Accept(String),
    RequestTakeover(String),
    AnswerTakeover(String),
    /// The note could not be saved, and its text is in this file.
    SaveKeptNote {
        path: PathBuf,
        agent: String,
        /// The text names no task and none was found for it, so a later save could put it on the wrong one.
        needs_task: bool,
    },
}

impl Advice {
    /// The first `{}` in `words` stands for the `command`.
    pub fn run(words: &str, command: impl Into<String>) -> Self {
        let (before, after) = words.split_once("{}").unwrap_or((words, ""));
        Self::Run {
            before: before.to_owned(),
            command: command.into(),
            after: after.to_owned(),
        }
    }
}
