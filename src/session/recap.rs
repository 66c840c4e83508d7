//! Tells the next agent, or a person, what the last sessions in this checkout left open.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::changes::{Changes, FilesNow};
use crate::git::{Checkout, Commit, CommitId, Position};
use crate::notes::caller::session::{ClientSession, FailedCommand, Origin, Turn, TurnEnding};
use crate::notes::caller::{calling_session, store};
use crate::project::Project;
use crate::support::words::{clip, clip_middle};

const MOST_SESSIONS: usize = 4;
const MOST_COMMITS: usize = 10;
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
    /// The machine that it was on, if that is another.
    pub machine: Option<String>,
    /// What git is in the middle of here, such as `rebase`. Only the latest session has this and the branch.
    pub operation: Option<String>,
    /// What git was in the middle of on that other machine. The files here are from before that.
    pub operation_left_behind: Option<String>,
    pub branch: Option<BranchRecap>,
    pub failed_command: Option<FailedCommand>,
    /// Its first turn, its last two, and the first of those that have not finished since. Only the latest reply is there.
    pub turns: Vec<Turn>,
    #[serde(flatten)]
    pub changes: Changes,
}

#[derive(Clone, Serialize)]
pub struct BranchRecap {
    /// It is null where HEAD is on no branch.
    pub name: Option<String>,
    /// The latest of those that no default branch has. On a default branch they are those since the sessions began.
    pub commits: Vec<Commit>,
    pub commit_count: usize,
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
pub fn for_brief(files: &FilesNow<'_>, own_id: &str, is_compacted: bool) -> Vec<SessionRecap> {
    let state_of = |session: &ClientSession| match (session.id == own_id, is_compacted) {
        (true, true) => SessionState::Own,
        (true, false) => SessionState::at_rest(session),
        (false, _) => SessionState::of(session),
    };
    with_branch(files, gather(files, None, state_of))
}

/// A session that runs the command is not told of itself.
pub fn for_command(project: &Project) -> Vec<SessionRecap> {
    let own_id = calling_session(project).map(|session| session.id);
    let recaps = |files| with_branch(&files, gather(&files, own_id, SessionState::of));
    FilesNow::of(project).map(recaps).unwrap_or_default()
}

/// As they would be told if every session here ended now.
pub(super) fn with_sessions(project: &Project) -> Vec<(ClientSession, SessionRecap)> {
    let sessions = |files| gather(&files, None, SessionState::at_rest);
    FilesNow::of(project).map(sessions).unwrap_or_default()
}

fn with_branch(
    files: &FilesNow<'_>,
    told: Vec<(ClientSession, SessionRecap)>,
) -> Vec<SessionRecap> {
    let (project, checkout) = (files.project, &files.checkout);
    let mut recaps = Vec::from_iter(told.into_iter().map(|(_, recap)| recap));
    let first_head = recaps
        .iter()
        .rev()
        .find_map(|it| it.changes.first_head.clone());
    if let Some(latest) = recaps.iter_mut().find(|it| it.worktree.is_none()) {
        latest.operation = checkout.operation();
        match BranchRecap::of(project, checkout, first_head) {
            Ok(branch) => latest.branch = Some(branch),
            Err(error) => project
                .warnings
                .add(format!("the branch cannot be told: {error:#}")),
        }
    }
    recaps
}

impl BranchRecap {
    fn of(
        project: &Project,
        checkout: &Checkout,
        first_head: Option<CommitId>,
    ) -> anyhow::Result<Self> {
        let Position { head, branch } = checkout.position()?;
        let default = checkout.default_branches()?.into_iter().next();
        let default = default.filter(|(name, _)| Some(name) != branch.as_ref());
        let range = default.map(|(_, tip)| tip).or(first_head).zip(head);
        let commits = range.and_then(|(start, head)| checkout.log_between(&start, &head));
        let mut commits = commits.unwrap_or_default();
        let commit_count = commits.len();
        commits.truncate(MOST_COMMITS);
        project.secrets.redact_all(&mut commits);
        Ok(Self {
            name: branch.map(|name| project.secrets.redacted(&*name)),
            commits,
            commit_count,
        })
    }
}

/// The sessions that are at work or have left something open, the latest first.
fn gather(
    files: &FilesNow<'_>,
    except: Option<String>,
    state_of: impl Fn(&ClientSession) -> SessionState,
) -> Vec<(ClientSession, SessionRecap)> {
    let (project, checkout) = (files.project, &files.checkout);
    let mut sessions = store::all(project);
    sessions.retain(|session| {
        let was_here = session.began_in == checkout.top() || session.checkout == checkout.top();
        // What has come from another machine is about the branch that it came to.
        let is_on_its_branch = |origin: &Origin| {
            checkout
                .branch()
                .is_ok_and(|it| it == origin.position.branch)
        };
        was_here
            && session.has_begun()
            && except.as_ref() != Some(&session.id)
            && session.origin.as_ref().is_none_or(is_on_its_branch)
    });
    sessions.truncate(MOST_LOOKED_AT);

    let mut recaps: Vec<(ClientSession, SessionRecap)> = Vec::new();
    // A later session that has left its own work in order has dealt with all before it but their uncommitted edits.
    // Its note on a task covers those too.
    let mut in_order: Option<&ClientSession> = None;
    let mut has_finished_since = false;
    for (at, session) in sessions.iter().enumerate() {
        let state = state_of(session);
        let is_dealt_with =
            |later: &ClientSession| later.task.is_some() || !files.has_edits_of(session);
        let matters_anyway = match state {
            SessionState::Own | SessionState::AtWork => true,
            _ if in_order.is_some_and(is_dealt_with) => continue,
            SessionState::CutOff => session.has_changed_files() || !has_finished_since,
            SessionState::Finished => recaps.is_empty() && checkout.operation().is_some(),
        };
        let is_last = !has_finished_since
            && recaps
                .iter()
                .all(|(_, it)| it.state == SessionState::AtWork);
        let is_unsure = is_last && matches!(state, SessionState::Own | SessionState::CutOff);
        let changes = files.changes_of(session, &sessions[..at], is_unsure, matters_anyway);
        let changes = changes.unwrap_or_else(|error| {
            let warning = format!("the files that a session changed cannot be told: {error:#}");
            project.warnings.add(warning);
            Changes::default()
        });
        has_finished_since |= state == SessionState::Finished;
        // Of the sessions that have committed all their work, only the latest is told.
        let is_latest_work =
            !changes.is_empty() && recaps.iter().all(|(_, it)| it.changes.is_empty());
        if matters_anyway || changes.is_open || is_latest_work {
            let mut recap = SessionRecap::of(checkout, session, state, changes);
            if let Some(failed) = &mut recap.failed_command {
                failed.has_passed_since |= sessions.iter().any(|it| it.has_passed_since(failed));
            }
            recaps.push((session.clone(), recap));
        } else if session.has_changed_files() {
            in_order = Some(session);
        }
        // The latest tells how things stand, and the oldest may be all that has the request.
        if recaps.len() > MOST_SESSIONS {
            let middle = &recaps[1..MOST_SESSIONS];
            let idle = middle.iter().position(|(_, it)| it.changes.is_empty());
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
            machine: session.origin.as_ref().map(|it| it.machine.clone()),
            operation: None,
            operation_left_behind: session.origin.as_ref().and_then(|it| it.unfinished.clone()),
            branch: None,
            failed_command: session.failed.clone(),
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
        if let Some(branch) = &mut self.branch {
            branch.commits.truncate(entries / 4);
            for commit in &mut branch.commits {
                commit.subject = clip(&commit.subject, characters.min(100));
            }
        }
        if let Some(failed) = &mut self.failed_command {
            failed.command = clip_middle(&failed.command, characters);
            failed.output = clip_middle(&failed.output, characters / 2);
        }
        for turn in &mut self.turns {
            turn.prompt = clip_middle(&turn.prompt, characters);
            turn.reply = turn.reply.as_ref().map(|it| clip(it, characters / 2));
            turn.commands
                .drain(..turn.commands.len().saturating_sub(entries / 5));
        }
    }
}
