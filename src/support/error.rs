//! The one error type, and the warnings that do not stop a command.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::json;

use super::advice::Advice;
use crate::secrets::Secrets;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of a failure. Each has its own exit code on the command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The disk, a corrupt file, or no such snapshot, task or note.
    Other,
    /// Wrong usage or invalid input.
    InvalidInput,
    /// The task server is unreachable, failed, or sent something unusable.
    Server,
    /// The task server rejected the credentials.
    Credentials,
    /// A rule for notes or takeovers forbids the action.
    Refused,
    /// A `--fail-on` condition matched.
    Gate,
}

impl ErrorKind {
    pub(crate) fn exit_code(self) -> u8 {
        match self {
            Self::Other => 1,
            Self::InvalidInput => 2,
            Self::Server => 3,
            Self::Credentials => 4,
            Self::Refused => 5,
            Self::Gate => 6,
        }
    }
}

/// What failed, and what to do next.
///
/// Its message is whole by itself. [`source`](std::error::Error::source) is the error of the
/// system or the JSON parser behind it, unless that would give a credential away.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<anyhow::Error>>,
    hints: Vec<String>,
    /// Hints that an adapter has yet to word.
    advice: Vec<Advice>,
}

impl Error {
    /// The class of this failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Ways out, in words meant for a person.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            source: None,
            hints: Vec::new(),
            advice: Vec::new(),
        }
    }

    pub(crate) fn other(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn server(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Server, message)
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    pub(crate) fn advise(mut self, advice: impl Into<Option<Advice>>) -> Self {
        self.advice.extend(advice.into());
        self
    }

    pub(crate) fn advises(&self, advice: &Advice) -> bool {
        self.advice.contains(advice)
    }

    /// The same failure with another message, and with `advice` ahead of what it had.
    pub(crate) fn reworded(
        mut self,
        message: &str,
        advice: impl IntoIterator<Item = Advice>,
    ) -> Self {
        self.message = message.to_owned();
        self.advice.splice(..0, advice);
        self
    }

    /// Whether the server gave no usable answer, as opposed to an answer that was no.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self.kind, ErrorKind::Server | ErrorKind::Credentials)
    }

    pub(crate) fn caused_by(mut self, source: impl Into<anyhow::Error>) -> Self {
        self.source = Some(Arc::new(source.into()));
        self
    }

    /// The error as programs get it.
    pub(crate) fn report(&self, warnings: Vec<String>) -> serde_json::Value {
        let Self { kind, hints, .. } = self;
        let error = json!({ "kind": kind, "exit_code": kind.exit_code(), "message": self.to_string(), "hints": hints });
        json!({ "error": error, "warnings": warnings })
    }

    /// The error as an adapter hands it out: with its advice in that adapter's words, and no secret.
    pub(crate) fn presented(
        self,
        word: impl Fn(&Advice) -> Option<String>,
        secrets: &Secrets,
    ) -> Self {
        let hints = self
            .hints
            .into_iter()
            .chain(self.advice.iter().filter_map(word));
        Self {
            kind: self.kind,
            message: secrets.redacted(self.message),
            // A source cannot be redacted, so it goes if it would have to be.
            source: self
                .source
                .filter(|source| secrets.kind_in(&format!("{source:#}")).is_none()),
            hints: hints.map(|hint| secrets.redacted(hint)).collect(),
            advice: Vec::new(),
        }
    }

    /// Puts what was being done in front of the message.
    pub(crate) fn context(mut self, context: impl Into<String>) -> Self {
        self.message = format!("{}: {}", context.into(), self.message);
        self
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::other(format!("{error:#}")).caused_by(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        // Our own words about it are in the message already.
        let is_foreign = |cause: &&(dyn std::error::Error + 'static)| {
            cause.is::<std::io::Error>()
                || cause.is::<serde_json::Error>()
                || cause.source().is_none()
        };
        self.source.as_ref()?.chain().find(is_foreign)
    }
}

/// Collects warnings for the caller to show. Clones share one list.
#[derive(Debug, Clone, Default)]
pub(crate) struct Warnings(Arc<Mutex<Vec<Error>>>);

impl Warnings {
    pub fn add(&self, warning: impl Into<String>) {
        self.advise(warning, None);
    }

    /// Adds a warning with its way out.
    pub fn advise(&self, warning: impl Into<String>, advice: impl Into<Option<Advice>>) {
        let mut list = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        list.push(Error::other(warning).advise(advice));
    }

    /// Empties the list, for an adapter to hand out in its own words. A warning that was raised twice is returned once.
    pub fn take(&self, word: impl Fn(&Advice) -> Option<String>, secrets: &Secrets) -> Vec<String> {
        let mut list = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let warnings = list.drain(..).map(|it| it.presented(&word, secrets));
        let lines = warnings.map(|it| [vec![it.message], it.hints].concat().join("; "));
        indexmap::IndexSet::<String>::from_iter(lines)
            .into_iter()
            .collect()
    }
}
