//! Finds the session that a command or a tool was called from, and the task that it works on.

pub mod session;
pub mod store;

use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::process;
use crate::support::words::some_of;
use crate::work::steps::SessionTurn;
use session::SessionTask;
pub use session::{ClientSession, TurnEnding};
use store::SessionStore;
pub use store::has_sessions;

/// It is a session of the nearest client that this process runs under. A sandbox hides that, and leaves only the id.
pub fn calling_session(project: &Project) -> Option<ClientSession> {
    let mut sessions = SessionStore::of(project)?.all();
    sessions.retain(|session| !session.has_ended);
    if sessions.is_empty() {
        return None;
    }
    let id = project.settings().client_session.as_ref();
    sessions.sort_by_key(|session| Some(&session.id) != id);
    let of_process = |caller| {
        let is_its = |session: &&ClientSession| session.process.is_some_and(|it| it.is(caller));
        sessions.iter().find(is_its)
    };
    let named = sessions.first().filter(|session| Some(&session.id) == id);
    process::callers().find_map(of_process).or(named).cloned()
}

pub fn calling_turn(project: &Project) -> Option<SessionTurn> {
    calling_session(project).map(|session| session.current_turn())
}

/// The project in the checkout that the calling session is in now. A client leaves its MCP server where it began.
pub fn follow(project: Project) -> Project {
    let here = project.workspace.checkout();
    let has_left = |session: &ClientSession| session.began_in == here && session.checkout != here;
    match calling_session(&project).filter(has_left) {
        // If that worktree is gone, the session is back where it began.
        Some(session) => project.seen_from(&session.checkout).unwrap_or(project),
        None => project,
    }
}

/// Those of an agent's `tasks` that a command with no id may mean. A person at a terminal may mean any.
pub fn of_caller<T>(project: &Project, tasks: Vec<T>, id: impl Fn(&T) -> &str) -> Result<Vec<T>> {
    let Some(session) = calling_session(project).filter(|_| !tasks.is_empty()) else {
        return Ok(tasks);
    };
    let ids: Vec<String> = tasks.iter().map(|task| id(task).to_owned()).collect();
    let own = of_session(project, &session, tasks, id);
    if own.is_empty() {
        let why = format!(
            "this session has no task, and another one is at work on {}",
            some_of(&ids, 10)
        );
        return Err(Error::refused(why).advise(Advice::NameTask));
    }
    Ok(own)
}

/// The session's own task if that is among `tasks`, and else those that no other session is at work on.
pub fn of_session<T>(
    project: &Project,
    session: &ClientSession,
    mut tasks: Vec<T>,
    id: impl Fn(&T) -> &str,
) -> Vec<T> {
    let is_own = |task: &T| session.task_id() == Some(id(task));
    if tasks.iter().any(is_own) {
        tasks.retain(is_own);
    } else if !tasks.is_empty() {
        let taken = taken_by_others(project, &session.id);
        tasks.retain(|task| taken.iter().all(|taken| taken != id(task)));
    }
    tasks
}

/// The ids of the tasks that sessions other than `session_id` are at work on.
pub fn taken_by_others(project: &Project, session_id: &str) -> Vec<String> {
    let sessions = store::all(project);
    sessions
        .into_iter()
        .filter(|other| other.id != session_id && other.task.is_some() && other.is_at_work())
        .filter_map(|other| Some(other.task?.id))
        .collect()
}

/// Records that the calling session works on this task from now on.
pub fn take_up(project: &Project, agent: &str, task_id: &str) {
    // A command that was sent to another checkout does not change what the session works on.
    let is_news = |session: &ClientSession| {
        session.checkout == project.workspace.checkout() && session.task_id() != Some(task_id)
    };
    if let Some(session) = calling_session(project).filter(is_news) {
        update(project, &session.id, |session| {
            session.task = Some(SessionTask {
                id: task_id.to_owned(),
                agent: agent.to_owned(),
            });
        });
    }
}

/// Records that no session works on this task any more. If it is done, they have left nothing open.
pub fn put_down(project: &Project, task_id: &str, is_done: bool) {
    let sessions = store::all(project);
    for session in sessions.iter().filter(|it| it.task_id() == Some(task_id)) {
        update(project, &session.id, |session| {
            session.task = None;
            if is_done {
                session.forget_files();
            }
            if is_done && !session.is_at_work() {
                session.turns.clear();
            }
        });
    }
}

/// A sandbox may not let a command write to the git folder. Its session then works on the tasks that no other has.
fn update(project: &Project, id: &str, change: impl FnOnce(&mut ClientSession)) {
    let checkout = project.checkout();
    if checkout.is_some_and(|checkout| checkout.require_writable().is_ok())
        && let Some(store) = SessionStore::of(project)
        && let Err(error) = store.update(id, change)
    {
        let warning = format!("the session's task could not be recorded: {error:#}");
        project.warnings.add(warning);
    }
}
