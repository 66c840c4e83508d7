//! Tells the next agent, or a person, what the last sessions in this checkout left open.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::caller::calling_session;
use super::changes::{Changes, FilesNow};
use super::session::{ClientSession, Turn, TurnEnding};
use super::store::SessionStore;
use crate::git::Checkout;
use crate::project::Project;
use crate::words::{clip, clip_middle};

const MOST_SESSIONS: usize = 4;
/// Each session may take several calls of git.
const MOST_LOOKED_AT: usize = 12;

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
    /// The command that it had begun when it was last heard of.
    pub running_command: Option<String>,
    /// Its first turn, its last two, and the first of those that have not finished since. Only the latest reply is there.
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
    let files = FilesNow::of(project, &checkout);
    sessions.retain(|session| {
        let was_here = session.began_in == checkout.top() || session.checkout == checkout.top();
        was_here && session.has_begun() && except.as_ref() != Some(&session.id)
    });
    sessions.truncate(MOST_LOOKED_AT);

    let mut recaps: Vec<SessionRecap> = Vec::new();
    // A session that did some work and left it in order has dealt with all that came before it.
    let mut is_settled = false;
    let mut has_finished_since = false;
    for session in &sessions {
        let state = state_of(session);
        let matters_anyway = match state {
            SessionState::Own | SessionState::AtWork => true,
            _ if is_settled => continue,
            SessionState::CutOff => session.has_changed_files() || !has_finished_since,
            SessionState::Finished => false,
        };
        let is_last =
            !has_finished_since && recaps.iter().all(|it| it.state == SessionState::AtWork);
        let is_unsure = is_last && matches!(state, SessionState::Own | SessionState::CutOff);
        let changes = files.changes_of(session, is_unsure, matters_anyway);
        let changes = changes.unwrap_or_else(|error| {
            let warning = format!("the files that a session changed cannot be told: {error:#}");
            project.warnings.add(warning);
            Changes::default()
        });
        has_finished_since |= state == SessionState::Finished;
        if matters_anyway || !changes.is_empty() {
            recaps.push(SessionRecap::of(&checkout, session, state, changes));
        } else {
            is_settled = session.has_changed_files();
        }
        // The latest tells how things stand, and the oldest may be all that has the request.
        if recaps.len() > MOST_SESSIONS {
            let middle = &recaps[1..MOST_SESSIONS];
            let idle = middle.iter().position(|it| it.changes.is_empty());
            recaps.remove(1 + idle.unwrap_or(middle.len() - 1));
        }
    }
    recaps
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
        let all = &session.turns;
        let is_finished = |turn: &Turn| turn.ending == Some(TurnEnding::Finished);
        let first_open = all.iter().rposition(is_finished).map_or(0, |at| at + 1);
        let is_told = |at: &usize| [0, first_open].contains(at) || at + 2 >= all.len();
        let told = (0..all.len()).filter(is_told);
        let mut turns: Vec<Turn> = told.map(|at| all[at].clone()).collect();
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
            running_command: session.running.clone(),
            turns,
            changes,
        }
    }

    /// Cuts each text to so many characters, and each list to so many entries.
    pub fn cut(&mut self, characters: usize, entries: usize) {
        self.changes.changed_files.truncate(entries);
        self.changes.not_captured.truncate(entries);
        if let Some(gone) = &mut self.changes.gone {
            gone.files.truncate(entries);
        }
        for turn in &mut self.turns {
            turn.prompt = clip_middle(&turn.prompt, characters);
            turn.reply = turn.reply.as_ref().map(|it| clip(it, characters / 2));
            turn.commands
                .drain(..turn.commands.len().saturating_sub(entries / 5));
        }
    }
}
