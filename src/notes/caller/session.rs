//! What the hooks record of one session of a client.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::git::{CommitId, Position};
use crate::secrets::{Texts, texts};
use crate::support::process::ProcessId;
use crate::support::record::short_digest;
use crate::support::words::clip;
use crate::work::LeftOut;
use crate::work::steps::SessionTurn;
use crate::work::steps::hook::CapturedStep;

/// The first turn often says what the work is, so it stays beside the latest ones.
const MOST_TURNS: usize = 10;
const MOST_COMMANDS: usize = 20;
/// Each step has so many characters of its turn's prompt.
const PROMPT_IN_A_STEP: usize = 100;
const MOST_WRITTEN: usize = 1000;
const MOST_PASSED: usize = 50;
const MOST_LEFT_OUT: usize = 20;
/// A client that is left open says nothing when its user turns to another.
const AT_WORK_FOR: TimeDelta = TimeDelta::minutes(30);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientSession {
    pub id: String,
    pub client: String,
    pub process: Option<ProcessId>,
    pub heard_at: DateTime<Utc>,
    pub has_ended: bool,
    /// The top of the checkout that it began in, and of the one that it is in now.
    pub began_in: PathBuf,
    pub checkout: PathBuf,
    pub task: Option<SessionTask>,
    pub turns: Vec<Turn>,
    /// The files of that checkout before the session worked there, and when it was last heard of.
    pub first_capture: Option<String>,
    pub last_capture: Option<String>,
    /// The first of the files that its steps wrote there, and of those that no capture could take.
    pub written: BTreeSet<String>,
    pub left_out: Vec<LeftOut>,
    /// The capture before its last step that threw edits away.
    pub before_discard: Option<String>,
    /// The checkout in which it last changed something, and when.
    pub last_change: Option<(PathBuf, DateTime<Utc>)>,
    /// The other worktrees that its running tool names.
    pub visited: BTreeSet<PathBuf>,
    /// The shell command that has begun and not ended.
    pub running: Option<String>,
    /// The last one that has failed.
    pub failed: Option<FailedCommand>,
    /// A digest of each of the latest that have passed, with the time of that. One may have failed in another session.
    pub passed: Vec<(String, DateTime<Utc>)>,
    /// It is there if the session was on another machine.
    pub origin: Option<Origin>,
    pub reminders: Reminders,
    /// A digest of the brief that it got last, and when that was.
    pub briefed: Option<(String, DateTime<Utc>)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FailedCommand {
    pub command: String,
    /// Its last lines.
    pub output: String,
    pub at: DateTime<Utc>,
    /// If it is false, the client has given no exit code, and the output only looks like that of a failure.
    pub is_certain: bool,
    pub has_passed_since: bool,
}

texts!(FailedCommand { command, output } beside { at, is_certain, has_passed_since });

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub machine: String,
    /// HEAD when the session began.
    pub first_head: Option<CommitId>,
    /// What git was in the middle of there, such as `merge`. Its files are from before that.
    pub unfinished: Option<String>,
    /// When its files came here, and where HEAD was then.
    pub received_at: DateTime<Utc>,
    pub position: Position,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SessionTask {
    pub id: String,
    pub agent: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub began_at: DateTime<Utc>,
    pub prompt: String,
    pub reply: Option<String>,
    /// The latest of its shell commands that changed files.
    pub commands: Vec<String>,
    /// A turn that never got one was cut off.
    pub ending: Option<TurnEnding>,
}

texts!(Turn { prompt, reply, commands, ending } beside { began_at });

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnding {
    Finished,
    Interrupted,
    /// It has the client's word for the error, such as `rate_limit`.
    Error(String),
}

impl Texts for TurnEnding {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        if let Self::Error(error) = self {
            visit(error);
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reminders {
    /// The fingerprint of the files when the turn began, and when that was.
    pub turn_began: Option<(String, DateTime<Utc>)>,
    /// Stands for the notes that the agent had when it was last reminded.
    pub given_for: Option<String>,
    /// It was sent back, and has not stopped since.
    pub was_just_sent_back: bool,
}

impl ClientSession {
    /// A client that was only opened has done nothing.
    pub fn has_begun(&self) -> bool {
        !self.turns.is_empty() || self.has_changed_files()
    }

    pub fn has_changed_files(&self) -> bool {
        !self.written.is_empty() || !self.left_out.is_empty()
    }

    pub fn forget_files(&mut self) {
        self.first_capture = None;
        self.last_capture = None;
        self.before_discard = None;
        self.written.clear();
        self.left_out.clear();
    }

    /// Adds what a step of this session did.
    pub fn add_step(&mut self, step: &CapturedStep) {
        self.first_capture = self.first_capture.take().or(step.start.clone());
        let room = MOST_WRITTEN.saturating_sub(self.written.len());
        self.written.extend(step.written.iter().take(room).cloned());
        self.left_out.extend(step.left_out.iter().cloned());
        self.left_out.truncate(MOST_LEFT_OUT);
        if !step.damage.discarded.is_empty() {
            self.before_discard.clone_from(&step.start);
        }
    }

    pub fn is_at_work(&self) -> bool {
        let has_failed = matches!(self.last_ending(), Some(TurnEnding::Error(_)));
        self.has_begun()
            && !self.has_ended
            && !has_failed
            && Utc::now() - self.heard_at < AT_WORK_FOR
            && self.process.is_some_and(ProcessId::is_running)
    }

    pub fn last_ending(&self) -> Option<&TurnEnding> {
        self.turns.last()?.ending.as_ref()
    }

    pub fn is_within_a_turn(&self) -> bool {
        !self.turns.is_empty() && self.last_ending() != Some(&TurnEnding::Finished)
    }

    pub fn current_turn(&self) -> SessionTurn {
        self.named(self.turns.last().unwrap_or(&Turn::default()))
    }

    pub fn named(&self, turn: &Turn) -> SessionTurn {
        SessionTurn {
            session: short_digest(&self.id),
            client: self.client.clone(),
            began_at: turn.began_at,
            prompt: clip(&turn.prompt, PROMPT_IN_A_STEP),
        }
    }

    pub fn task_id(&self) -> Option<&str> {
        self.task.as_ref().map(|task| &*task.id)
    }

    /// The agent that holds its task, if the session is in that checkout.
    pub fn agent_in(&self, checkout: &Path) -> Option<String> {
        let task = self.task.as_ref().filter(|_| self.checkout == checkout)?;
        Some(task.agent.clone())
    }

    pub fn move_to(&mut self, checkout: &Path) {
        if self.began_in.as_os_str().is_empty() {
            self.began_in = checkout.to_owned();
        }
        if self.checkout != checkout {
            self.checkout = checkout.to_owned();
            self.forget_files();
            self.reminders.turn_began = None;
        }
    }

    /// What it is known by on other machines. A client's own id for it stays here.
    pub fn travelling_id(&self) -> String {
        match self.origin {
            Some(_) => self.id.clone(),
            None => short_digest(&self.id),
        }
    }

    /// What has just come from another machine is later than all that was done here.
    pub fn place_in_time(&self) -> (DateTime<Utc>, DateTime<Utc>) {
        let received_at = self.origin.as_ref().map(|it| it.received_at);
        (received_at.unwrap_or(self.heard_at), self.heard_at)
    }

    pub fn add_passed(&mut self, command: &str) {
        let digest = short_digest(command);
        self.passed.retain(|(known, _)| *known != digest);
        self.passed.push((digest, Utc::now()));
        self.passed
            .drain(..self.passed.len().saturating_sub(MOST_PASSED));
    }

    pub fn has_passed_since(&self, failed: &FailedCommand) -> bool {
        let digest = short_digest(&failed.command);
        let is_later = |(it, at): &(String, _)| *it == digest && *at > failed.at;
        self.passed.iter().any(is_later)
    }

    /// The client has woken the agent by itself, as when a command in the background has ended.
    pub fn go_on_with_turn(&mut self) {
        if let Some(turn) = self.turns.last_mut() {
            turn.ending = None;
        }
    }

    /// A prompt that comes again before its turn has ended is the same turn, as it is when a hook is installed twice.
    pub fn begin_turn(&mut self, prompt: String) {
        let last = self.turns.last();
        if last.is_some_and(|last| last.prompt == prompt && last.ending.is_none()) {
            return;
        }
        if self.turns.len() == MOST_TURNS {
            self.turns.remove(1);
        }
        self.turns.push(Turn {
            began_at: Utc::now(),
            prompt,
            ..Turn::default()
        });
    }

    pub fn add_command(&mut self, command: String) {
        if let Some(turn) = self.turns.last_mut() {
            if turn.commands.len() == MOST_COMMANDS {
                turn.commands.remove(0);
            }
            turn.commands.push(command);
        }
    }

    /// A turn that has ended keeps its reply, since one that follows a reminder only tells of the note.
    pub fn end_turn(&mut self, ending: TurnEnding, reply: Option<String>) {
        if let Some(turn) = self.turns.last_mut() {
            turn.reply = match turn.ending.replace(ending) {
                Some(_) => turn.reply.take().or(reply),
                None => reply.or(turn.reply.take()),
            };
        }
    }
}
