//! Keeps track of the tools that are running in a checkout, which tells whose a change is.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{Author, SessionTurn};
use crate::git::{Paths, TreePath};
use crate::support::process::ProcessId;

/// Clients give up on a command by then. One that is older gets the changes up to the next capture, and no more.
const LONGEST_CALL: TimeDelta = TimeDelta::minutes(10);

/// An agent, as a hook sees it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Caller {
    pub turn: SessionTurn,
    /// It is empty for the session's main agent.
    pub subagent: String,
    pub process: Option<ProcessId>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tool {
    /// It is the same in the hook before the tool and in the one after it.
    pub key: String,
    /// The shell command, or else the tool's name.
    pub command: String,
    /// An edit changes only the files that it names. Each has its stamp. A command may change anything.
    pub edits: Option<BTreeMap<TreePath, String>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Call {
    /// No two calls in a checkout begin at the same time, so this is also its id.
    pub began_at: DateTime<Utc>,
    pub caller: Caller,
    pub tool: Tool,
    pub state: CallState,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    /// It is running, or was killed.
    #[default]
    Open,
    /// Its agent has been heard of again with no word of its end, as when a person denies it or breaks it off.
    Abandoned,
    Ended,
    /// No hook saw it begin.
    OnlyEnded,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpenCalls(Vec<Call>);

impl Caller {
    fn is(&self, other: &Self) -> bool {
        self.turn.session == other.turn.session && self.subagent == other.subagent
    }

    fn is_alive(&self) -> bool {
        self.process.is_none_or(ProcessId::is_running)
    }
}

impl Call {
    pub fn is_edit(&self) -> bool {
        self.tool.edits.is_some()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, CallState::Ended | CallState::OnlyEnded)
    }

    pub fn edited_files(&self) -> Paths {
        let edits = self.tool.edits.iter();
        edits.flat_map(BTreeMap::keys).cloned().collect()
    }
}

impl OpenCalls {
    pub fn edits(&mut self) -> impl Iterator<Item = &mut Call> {
        self.0.iter_mut().filter(|call| call.is_edit())
    }

    pub fn latest_of(&self, caller: &Caller) -> Option<&Call> {
        self.0.iter().rfind(|call| call.caller.is(caller))
    }

    /// A hook of `caller` has come. If its client was killed and started again, its calls were not abandoned.
    pub fn hear_of(&mut self, caller: &Caller) {
        for call in &mut self.0 {
            if call.caller.is(caller) && call.caller.is_alive() {
                call.state = CallState::Abandoned;
            }
        }
    }

    /// A client may run several tools at once, so the agent's other calls stay. An edit that has not ended must not
    /// take a file from the step of a later command, though.
    pub fn begin(&mut self, caller: &Caller, tool: Tool) {
        let is_replaced =
            |call: &Call| call.tool.key == tool.key || (call.is_edit() && tool.edits.is_none());
        self.0
            .retain(|call| !(call.caller.is(caller) && is_replaced(call)));
        self.add(caller, tool, CallState::Open);
    }

    /// Makes the call the latest one. It is still open for the capture that follows.
    pub fn end(&mut self, caller: &Caller, tool: Tool) {
        let is_it = |call: &Call| call.caller.is(caller) && call.tool.key == tool.key;
        match self.0.iter().position(is_it).map(|at| self.0.remove(at)) {
            Some(call) => self.0.push(Call {
                state: CallState::Ended,
                ..call
            }),
            None => self.add(caller, tool, CallState::OnlyEnded),
        }
    }

    pub fn close(&mut self, is_closed: impl Fn(&Call) -> bool) {
        self.0.retain(|call| !is_closed(call));
    }

    pub fn close_those_of(&mut self, caller: &Caller) {
        self.close(|call| call.caller.is(caller));
    }

    /// Closes the calls that can change nothing after the capture that has just been made.
    pub fn close_finished(&mut self) {
        let is_old = |call: &Call| Utc::now() - call.began_at > LONGEST_CALL;
        self.close(|call| call.has_ended() || is_old(call) || !call.caller.is_alive());
    }

    /// The tool that made a change. `files` are the paths that it changed, unless it changed more than files.
    pub fn author_of(&self, files: Option<&Paths>) -> Option<Author> {
        let has_named = |call: &&Call| files.is_some_and(|it| it.is_subset(&call.edited_files()));
        if let Some(edit) = self.0.iter().filter(|call| call.is_edit()).rfind(has_named) {
            let (call, rivals) = (edit.clone(), Vec::new());
            return Some(Author::Tool { call, rivals });
        }
        let mut commands = self.0.iter().filter(|call| !call.is_edit());
        let call = commands.next_back()?.clone();
        let sessions = commands.map(|other| other.caller.turn.session.clone());
        let rivals = sessions
            .filter(|it| *it != call.caller.turn.session)
            .collect();
        Some(Author::Tool { call, rivals })
    }

    /// When the first tool began that a file which has just appeared is the doing of, beyond doubt.
    pub fn first_to_bring(&self, path: &TreePath) -> Option<DateTime<Utc>> {
        let start = |call: &Call| match (&call.tool.edits, call.state) {
            // An edit is known by its file, also where no hook saw it begin.
            (Some(edits), _) => edits.contains_key(path).then_some(DateTime::UNIX_EPOCH),
            (None, CallState::Ended) => Some(call.began_at),
            (None, CallState::Open) => call.caller.is_alive().then_some(call.began_at),
            (None, CallState::Abandoned | CallState::OnlyEnded) => None,
        };
        self.0.iter().filter_map(start).min()
    }

    fn add(&mut self, caller: &Caller, tool: Tool, state: CallState) {
        self.0.push(Call {
            began_at: Utc::now(),
            caller: caller.clone(),
            tool,
            state,
        });
    }
}
