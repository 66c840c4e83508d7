//! What an agent is told when its session starts.

use super::{HookCall, or_record};
use crate::notes::inbox::{self, Inbox};
use crate::notes::resume::{self, Resumed};
use crate::notes::{agent, budget};
use crate::project::{Project, Source};
use crate::render;
use crate::render::doc::Doc;
use crate::render::{clean, terminal};
use crate::session::Follower;
use crate::session::changes::FilesNow;
use crate::session::recap::{self, SessionRecap};
use crate::support::error::{Error, Result};
use crate::support::words::{clip, clip_bytes, some_of};
use crate::sync::auto_sync;

/// The recap gets at most this many bytes of the brief.
const RECAP_BUDGET: usize = 4000;
/// The characters of a text and the entries of a list that the recap keeps. Each is tried in turn.
const RECAP_ALLOWANCES: [(usize, usize); 4] = [(2000, 40), (1000, 25), (400, 10), (150, 5)];
const LONGEST_TROUBLE: usize = 600;

const HOW_TO_BEGIN: &str = "\
sdd keeps the state of your work, and you hold no task. Before work of several steps, begin one: the tool `add_task` with accept, or `sdd task add TITLE --accept`.
To go on with a task that is there already, `check_inbox` or `sdd inbox` names the ready ones, and `resume_task` or `sdd resume TASK` takes one.
";
const HOW_TO_GO_ON: &str = "\
sdd keeps the state of your work. Save a note after each meaningful step, with the tool `checkpoint` or `sdd note save`, and end a task with `finish_task` or `sdd task done`.

";

/// Gives `None` where another copy of this hook gives the brief. A hook that fails tells the model nothing, so trouble
/// is part of the text.
pub fn text(project: &Project, call: &HookCall, follower: Option<&Follower<'_>>) -> Option<String> {
    let is_compacted = call.is_after_compaction();
    let files = FilesNow::of(project);
    let files = files.as_ref();
    let text = std::thread::scope(|scope| {
        if let Some((follower, files)) = follower.zip(files).filter(|_| !is_compacted) {
            let start = || or_record(project, follower.start(files));
            if std::thread::Builder::new()
                .spawn_scoped(scope, start)
                .is_err()
            {
                start();
            }
        }
        let recaps = files.map(|files| recap::for_brief(files, call.session_id(), is_compacted));
        let rest = fitted(recaps.unwrap_or_default()) + &troubles(project);
        let tasks = of_tasks(project, call, follower, files, rest.len()).unwrap_or_else(|error| {
            let why = trouble(project, &error);
            format!("sdd could not read your tasks: {why}\n")
        });
        tasks + &rest
    });
    let follower = follower.filter(|_| call.input["hook_event_name"].is_string());
    let is_new = follower.and_then(|follower| or_record(project, follower.is_new_brief(&text)));
    (is_new != Some(false)).then_some(text)
}

/// `taken` is the room that the rest of the brief needs.
fn of_tasks(
    project: &Project,
    call: &HookCall,
    follower: Option<&Follower<'_>>,
    files: Option<&FilesNow<'_>>,
    taken: usize,
) -> Result<String> {
    if project.source() == Source::DefaultPort {
        return Ok(HOW_TO_BEGIN.to_owned());
    }
    let agent = match follower {
        Some(follower) => follower.agent()?,
        None => agent::of_caller(project)?,
    };
    let mut inbox = inbox::gather_own(project, &agent)?;
    if let Some(follower) = follower {
        let claimed = follower.claim(&agent, &mut inbox.tasks, |entry| &entry.task.task_id);
        or_record(project, claimed);
    }
    let is_fresh = matches!(call.text(&["source"]), None | Some("startup"));
    let mut brought = String::new();
    if is_fresh && let Some((resumed, error)) = resume::for_new_agent(project, &mut inbox)? {
        let why = error.map(|error| format!("Note that {}\n", trouble(project, &error)));
        let why = why.unwrap_or_default();
        // The agent's other tasks need at least a line.
        let taken = taken + why.len() + if inbox.tasks.is_empty() { 0 } else { 2000 };
        let view = |resumed: &Resumed| plain(&render::resume::view(resumed));
        brought = view(&budget::fit(resumed, |it| view(it).len() + taken)) + &why;
    }

    let has_task = !inbox.tasks.is_empty() || !brought.is_empty();
    let opening = if has_task { HOW_TO_GO_ON } else { HOW_TO_BEGIN };
    let mut text = format!("{opening}{brought}");
    if !inbox.tasks.is_empty() || !inbox.takeovers.is_empty() {
        let view = |inbox: &Inbox| plain(&render::note::inbox(inbox));
        let taken = taken + brought.len();

        // Work that has just been brought came after the files were read.
        let read_anew = FilesNow::of(project).filter(|_| !brought.is_empty());
        let files = read_anew.as_ref().or(files);
        let caution = files
            .and_then(|files| of_stale_notes(files, &inbox))
            .unwrap_or_default();
        text += &view(&budget::fit(inbox, |it| {
            view(it).len() + taken + caution.len()
        }));
        text += &caution;
    }
    Ok(text)
}

/// Names the tasks whose notes were saved with other files than these. If that cannot be told, they may have been.
fn of_stale_notes(files: &FilesNow<'_>, inbox: &Inbox) -> Option<String> {
    let tasks = inbox.tasks.iter().map(|entry| &entry.task);
    let mut noted = tasks.filter_map(|task| Some((task, task.note.as_ref()?.work.as_ref()?)));
    let stale: Vec<String> = noted
        .clone()
        .filter(|(_, work)| !files.are_those_of(&work.commit).unwrap_or(false))
        .map(|(task, _)| clean::line(&clip(&task.task_id, 40)))
        .collect();
    if stale.is_empty() {
        return None;
    }
    let ids = some_of(&stale, 3);
    let differ = if noted.all(|(_, work)| work.is_here) {
        "differ"
    } else {
        "may differ"
    };
    let caution = "so look at them before you trust its next steps";
    Some(format!(
        "\nThe files here {differ} from those of the note on task {ids}, {caution}.\n"
    ))
}

/// Cuts the recap until it fits, and last of all leaves sessions out. The oldest may have the request, and so stays.
fn fitted(mut sessions: Vec<SessionRecap>) -> String {
    let mut allowances = RECAP_ALLOWANCES.into_iter();
    while !sessions.is_empty() {
        match allowances.next() {
            Some((characters, entries)) => {
                for session in &mut sessions {
                    session.cut(characters, entries);
                }
            }
            None if sessions.len() > 1 => drop(sessions.remove(sessions.len() - 2)),
            None => return clip_bytes(&plain(&render::recap::view(&sessions)), RECAP_BUDGET),
        }
        let text = plain(&render::recap::view(&sessions));
        if text.len() < RECAP_BUDGET {
            return format!("\n{text}");
        }
    }
    String::new()
}

fn troubles(project: &Project) -> String {
    let mut text = String::new();
    if let Some(warning) = project.hidden_list_warning() {
        text += &format!("Note that {warning}, as in `sdd inbox --local`.\n");
    }
    if let Some(failure) = auto_sync::troubles_of_hooks(project) {
        let failure = clip_bytes(&clean::line(&failure), LONGEST_TROUBLE);
        text += &format!("Note that {failure}\n");
    }
    text
}

fn trouble(project: &Project, error: &Error) -> String {
    let why = project.secrets.redacted(error.to_string());
    clip_bytes(&clean::line(&clip(&why, 500)), LONGEST_TROUBLE)
}

fn plain(doc: &Doc<'_>) -> String {
    let screen = terminal::Screen {
        width: None,
        color: false,
    };
    render::in_memory(|out| terminal::write(doc, screen, out))
}
