//! Tells the next agent, or a person, what the last sessions in this checkout left open.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::caller::calling_session;
use super::session::{ClientSession, Turn, TurnEnding};
use super::store::SessionStore;
use crate::capture::{self, Capture, Checkout, GitStatus};
use crate::project::Project;
use crate::words::clip;
use crate::workflow::work::Writer;

/// This many sessions are looked at, since each may take several calls of git.
const MOST_SESSIONS: usize = 4;
const MOST_FILES: usize = 100;

#[derive(Clone, Serialize)]
pub struct SessionRecap {
    pub client: String,
    pub state: SessionState,
    /// The client's word for the error that ended its last turn.
    pub error: Option<String>,
    pub last_heard_at: DateTime<Utc>,
    pub task_id: Option<String>,
    /// The worktree that it went to, if that is not this checkout.
    pub worktree: Option<String>,
    /// Its first turn and its last two. Only the latest reply is there.
    pub turns: Vec<Turn>,
    #[serde(flatten)]
    pub changes: Changes,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    /// It is the one that is being briefed, after a compaction.
    Own,
    AtWork,
    /// Its last turn began and did not finish.
    CutOff,
    Finished,
}

#[derive(Clone, Default, Serialize)]
pub struct Changes {
    pub changed_files: Vec<String>,
    pub changed_file_count: usize,
    /// The capture that they have changed since. It is that of the task's note, or else from the session's start.
    pub changed_since: Option<String>,
    pub is_since_note: bool,
}

/// For the brief of the session `own_id`. With `is_compacted` that has lost its context in the middle of its work.
pub fn for_brief(project: &Project, own_id: &str, is_compacted: bool) -> Vec<SessionRecap> {
    gather(project, None, |session| match session {
        _ if session.id == own_id && is_compacted => SessionState::Own,
        _ if session.id == own_id => SessionState::at_rest(session),
        _ => SessionState::of(session),
    })
}

/// A session that runs the command is not told of itself.
pub fn for_command(project: &Project) -> Vec<SessionRecap> {
    let own_id = calling_session(project).map(|session| session.id);
    gather(project, own_id, SessionState::of)
}

/// The sessions that are at work or have left something open, the latest first.
fn gather(
    project: &Project,
    except: Option<String>,
    state_of: impl Fn(&ClientSession) -> SessionState,
) -> Vec<SessionRecap> {
    let Some((store, checkout)) = SessionStore::of(project).zip(project.checkout()) else {
        return Vec::new();
    };
    let mut sessions = store.all();
    sessions.retain(|session| {
        let was_here = session.began_in == checkout.top() || session.checkout == checkout.top();
        was_here && session.has_begun() && except.as_ref() != Some(&session.id)
    });

    let mut recaps = Vec::new();
    let mut is_last = true;
    let mut is_settled = false;
    for session in sessions.iter().take(MOST_SESSIONS) {
        let state = state_of(session);
        let matters_anyway = match state {
            SessionState::Own | SessionState::AtWork => true,
            SessionState::CutOff => is_last,
            SessionState::Finished => false,
        };
        if is_settled && !matters_anyway {
            continue;
        }
        let changes = open_changes(project, &checkout, session, matters_anyway);
        let changes = changes.unwrap_or_else(|error| {
            let warning = format!("the files that a session changed cannot be told: {error:#}");
            project.warnings.add(warning);
            Changes::default()
        });
        if matters_anyway || changes.changed_file_count > 0 {
            recaps.push(SessionRecap::of(&checkout, session, state, changes));
        } else {
            // A session that did some work and left it in order has dealt with what came before it.
            is_settled = session.has_changed_files;
        }
        is_last &= state == SessionState::AtWork;
    }
    recaps
}

/// With `until_now`, the files as they are count, and not as the session's last hook saw them.
fn open_changes(
    project: &Project,
    checkout: &Checkout,
    session: &ClientSession,
    until_now: bool,
) -> anyhow::Result<Changes> {
    if !until_now && !session.has_changed_files {
        return Ok(Changes::default());
    }
    let note = match session.task_id() {
        Some(task_id) => project.notes().task(task_id).latest()?,
        None => None,
    };
    if !until_now
        && note
            .as_ref()
            .is_some_and(|it| it.saved_at > session.heard_at)
    {
        return Ok(Changes::default());
    }
    let noted = note.and_then(|note| note.work).map(|work| work.commit);
    if !until_now && noted.is_some() && noted == session.last_capture {
        return Ok(Changes::default());
    }
    let starts: Vec<&String> = noted.iter().chain(&session.first_capture).collect();
    let Some(start) = Capture::read_all(checkout, &starts)?.into_iter().next() else {
        return Ok(Changes::default());
    };

    let is_here = session.checkout == checkout.top();
    let looker = Writer::new(checkout.clone(), true)?;
    let end = match &session.last_capture {
        Some(commit) if !(until_now && is_here) => commit.clone(),
        _ if is_here => looker.recorder(project, "sdd")?.look()?.commit,
        _ => return Ok(Changes::default()),
    };
    let changed = capture::changed_paths(&looker.checkout, &start.commit, &end)?;
    let mut files: Vec<String> = changed.into_iter().map(|file| file.path).collect();
    // With no task, what has been committed or dropped since has been dealt with.
    if !until_now && session.task.is_none() && is_here && !files.is_empty() {
        let status = GitStatus::of_watched_files(checkout)?;
        files.retain(|path| status.is_uncommitted(path));
    }
    let first = files.iter().take(MOST_FILES);
    Ok(Changes {
        changed_files: first.map(|path| project.secrets.redacted(path)).collect(),
        changed_file_count: files.len(),
        is_since_note: noted.as_ref() == Some(&start.commit),
        changed_since: Some(start.commit),
    })
}

impl SessionState {
    fn of(session: &ClientSession) -> Self {
        if session.is_at_work() {
            return Self::AtWork;
        }
        Self::at_rest(session)
    }

    fn at_rest(session: &ClientSession) -> Self {
        if session.is_within_a_turn() {
            Self::CutOff
        } else {
            Self::Finished
        }
    }
}

impl SessionRecap {
    fn of(
        checkout: &Checkout,
        session: &ClientSession,
        state: SessionState,
        changes: Changes,
    ) -> Self {
        let mut turns = session.turns.clone();
        if turns.len() > 3 {
            turns.drain(1..turns.len() - 2);
        }
        let last_reply = turns.iter().rposition(|turn| turn.reply.is_some());
        for turn in &mut turns[..last_reply.unwrap_or(0)] {
            turn.reply = None;
        }
        let error = match session.last_ending() {
            Some(TurnEnding::Error(error)) => Some(error.clone()),
            _ => None,
        };
        let elsewhere = Some(&session.checkout).filter(|top| *top != checkout.top());
        Self {
            client: session.client.clone(),
            state,
            error,
            last_heard_at: session.heard_at,
            task_id: session.task_id().map(str::to_owned),
            worktree: elsewhere.map(|top| top.display().to_string()),
            turns,
            changes,
        }
    }

    /// Cuts each text to so many characters, and each list to so many entries.
    pub fn cut(&mut self, characters: usize, entries: usize) {
        self.changes.changed_files.truncate(entries);
        for turn in &mut self.turns {
            turn.prompt = clip(&turn.prompt, characters);
            turn.reply = turn.reply.as_ref().map(|it| clip(it, characters / 2));
            turn.commands
                .drain(..turn.commands.len().saturating_sub(entries / 5));
        }
    }
}
