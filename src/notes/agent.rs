//! Who an agent is, and which tasks it has had to do with in this checkout.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use chrono::{DateTime, Utc};

use super::caller::{self, ClientSession};
use super::records::TaskNotes;
use crate::project::Project;
use crate::store::{NOTES, Store};
use crate::support::error::Result;
use crate::support::{atomic, git_folder, ids, record};
use crate::tasks::tracker::Memos;
use crate::tasks::tracker::bernstein::roster;

/// Where the project's main checkout is, as a path from the project's root.
const MAIN_CHECKOUT: &str = "";
/// The path of each file that has a checkout's name starts with this.
const NAME_FILES: &str = ".local/checkout-";
/// This file in a linked worktree's git folder has a random id, which stays when the worktree is moved and goes when it
/// is removed. Neither its path nor git's name for it would do, since the next worktree may get the same.
const MARK: &str = "sdd-worktree";

/// The agent that the caller acts as.
pub fn of_caller(project: &Project) -> Result<String> {
    of_session(project, || caller::calling_session(project))
}

/// The agent that was named, or else the one that has taken the task of the `session`, or else the checkout's own.
pub fn of_session(
    project: &Project,
    session: impl FnOnce() -> Option<ClientSession>,
) -> Result<String> {
    let in_session = || session()?.agent_in(project.workspace.checkout());
    let Some(agent) = project.settings().agent.clone().or_else(in_session) else {
        return of_checkout(project);
    };
    ids::check_agent(&agent)?;
    // An agent is named after its folder, which may be that of its dead predecessor.
    let is_folders_name = project.workspace.agent().as_ref() == Some(&agent);
    let successor = is_folders_name.then(|| roster::successor_of(&agent, &project.workspace));
    Ok(successor.flatten().unwrap_or(agent))
}

/// The name that the checkout goes by. Each linked worktree has its own.
pub fn of_checkout(project: &Project) -> Result<String> {
    let workspace = &project.workspace;
    let checkout = workspace.checkout();
    let is_root_here = workspace.root.starts_with(checkout);
    let place = if is_root_here {
        MAIN_CHECKOUT.to_owned()
    } else {
        place_by_path(project, checkout)
    };
    if !git_folder::is_linked_worktree(checkout) {
        return name_of(&project.store, &place, || new_name(checkout));
    }
    let unmarked = unmarked_place(checkout);
    let marked = mark(&git_folder::own(checkout));
    name_of(&project.store, marked.as_ref().unwrap_or(&unmarked), || {
        let in_sdd =
            fs::read(workspace.sdd().join(NOTES).join(name_file(&place))).unwrap_or_default();
        let name_at = |place: &str| project.store.read_lasting(&name_file(place));
        name_at(&unmarked)
            .or_else(|| serde_json::from_slice(&in_sdd).ok())
            .or_else(|| name_at(&place).filter(|_| !is_root_here))
            .unwrap_or_else(|| new_name(checkout))
    })
}

/// Gives a worktree its mark if it has none, and returns that. A sandbox may not allow it.
fn mark(git_folder: &Path) -> Option<String> {
    read_mark(git_folder).or_else(|| {
        // Of two processes that race, both read the mark that was written first.
        let _ = atomic::create_at(&git_folder.join(MARK), &record::new_id(Utc::now()));
        read_mark(git_folder)
    })
}

fn read_mark(git_folder: &Path) -> Option<String> {
    serde_json::from_slice(&fs::read(git_folder.join(MARK)).ok()?).ok()
}

/// What a worktree is known by for as long as it has no mark.
fn unmarked_place(worktree: &Path) -> String {
    format!("worktree:{}", worktree.display())
}

/// Earlier releases kept a worktree's name in `.sdd/`, by its path.
fn place_by_path(project: &Project, worktree: &Path) -> String {
    let path = worktree.strip_prefix(&project.workspace.root);
    path.unwrap_or(worktree).to_string_lossy().into_owned()
}

/// The names that worktrees of this repository went by, which have been removed since.
pub fn of_removed_worktrees(project: &Project) -> BTreeSet<String> {
    let Some(common) = git_folder::common(project.workspace.checkout()) else {
        return BTreeSet::new();
    };
    let read = |file| serde_json::from_slice::<String>(&fs::read(file).ok()?).ok();
    let files = project.store.private_files(NAME_FILES).into_iter();
    let mut names: BTreeSet<String> = files.filter_map(read).collect();

    let mut places = vec![MAIN_CHECKOUT.to_owned()];
    for worktree in git_folder::linked_worktrees(&common) {
        if !worktree.is_removed() {
            places.extend(read_mark(&worktree.git_folder));
            places.push(unmarked_place(&worktree.top));
            places.push(place_by_path(project, &worktree.top));
        }
    }
    for place in places {
        if let Some(name) = project.store.read_lasting::<String>(&name_file(&place)) {
            names.remove(&name);
        }
    }
    names
}

/// The name under which takeover requests are made here, whichever worktree asks.
pub fn project_name(project: &Project) -> Result<String> {
    name_of(&project.store, MAIN_CHECKOUT, || {
        new_name(&project.workspace.root)
    })
}

/// As [`project_name`], but it makes no name where there is none yet.
pub fn known_project_name(project: &Project) -> Option<String> {
    project.store.read_lasting(&name_file(MAIN_CHECKOUT))
}

/// The name of the checkout at `place`, which is made on first use.
fn name_of(store: &Store, place: &str, make: impl FnOnce() -> String) -> Result<String> {
    let file = name_file(place);
    if let Some(name) = store.read_lasting(&file) {
        return Ok(name);
    }
    let name = make();
    store.write_private(&file, |path| match atomic::create_at(path, &name) {
        // Of two processes that race, both go by the name that was written first.
        Err(_) if path.exists() => Ok(()),
        written => written.map(drop),
    })?;
    Ok(store.read_lasting(&file).unwrap_or(name))
}

fn name_file(place: &str) -> String {
    format!("{NAME_FILES}{}.json", record::short_digest(place))
}

/// The start of a folder's name, as far as an agent's id may hold it, and six random digits.
fn new_name(folder: &Path) -> String {
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let stem = if words.is_empty() {
        "checkout".to_owned()
    } else {
        words.join("-")
    };
    let random = record::short_digest(&record::new_id(Utc::now()));
    format!("{stem:.24}-{random:.6}")
}

/// A task that an agent has held, written a note on or asked for in this checkout.
pub struct PastTask {
    pub task_id: String,
    /// The time of its latest record. It has none if it has only been accepted so far.
    pub last_record_at: Option<DateTime<Utc>>,
    pub was_holder: bool,
    /// It had ended when it was last seen.
    pub is_over: bool,
}

impl PastTask {
    pub fn of(notes: &TaskNotes<'_>, memos: &Memos, agent: &str) -> Result<Option<Self>> {
        let memo = memos.by_key(&notes.key);
        let latest = notes.latest()?;
        let events = notes.events()?;
        let was_holder =
            memo.agents.contains(agent) || latest.as_ref().is_some_and(|note| note.author == agent);
        let has_takeover = events
            .iter()
            .any(|event| event.agent == agent || event.holder.as_deref() == Some(agent));
        if !was_holder && !has_takeover {
            return Ok(None);
        }
        let last_event_at = events.iter().map(|event| event.at).max();
        let last_record_at = last_event_at.max(latest.as_ref().map(|note| note.saved_at));
        let task_id = (memo.last_seen.map(|seen| seen.task_id))
            .or(latest.map(|note| note.task_id))
            .or(events.last().map(|event| event.task_id.clone()))
            .filter(|id| notes.is_of(id));
        Ok(task_id.map(|task_id| Self {
            task_id,
            last_record_at,
            was_holder,
            is_over: memo.is_over,
        }))
    }
}

/// Whether this checkout has known `agent` to hold the task whose id starts with `typed`, or with `None` any task.
pub fn has_held(project: &Project, agent: &str, typed: Option<&str>) -> bool {
    let notes = project.notes();
    let memos = project.memos();
    let typed = typed.unwrap_or_default();
    let was_held = |key: String| {
        let past = PastTask::of(&notes.by_key(key), &memos, agent).unwrap_or_default();
        past.is_some_and(|past| past.was_holder && past.task_id.starts_with(typed))
    };
    if notes.task(typed).exists() || memos.of(typed).last_seen.is_some() {
        return was_held(ids::task_key(typed));
    }
    project
        .known_keys()
        .unwrap_or_default()
        .into_iter()
        .any(was_held)
}
