//! What the last sessions in a checkout left open.

use std::collections::BTreeSet;

use chrono::Utc;

use super::doc::{ASIDE, Doc, Item, TROUBLE, Tone};
use super::{units, work};
use crate::git::{self, branch_in_words};
use crate::session::changes::GoneEdits;
use crate::session::recap::{SessionRecap, SessionState};
use crate::support::words::{client_name, quoted};

const MOST_PATHS: usize = 40;

pub fn view(sessions: &[SessionRecap]) -> Doc<'_> {
    let mut doc = Doc::plain();
    add(&mut doc, sessions);
    doc
}

/// Sessions that have followed each other on the same files are told as one story. The latest comes first in `sessions`.
pub fn add<'a>(doc: &mut Doc<'a>, sessions: &'a [SessionRecap]) {
    let is_one_story = |later: &SessionRecap, earlier: &SessionRecap| {
        ![later.state, earlier.state].contains(&SessionState::AtWork)
            && (&later.worktree, &later.task_id) == (&earlier.worktree, &earlier.task_id)
    };
    for story in sessions.chunk_by(is_one_story) {
        let latest = &story[0];
        add_heading(doc, story);
        if let Some(operation) = &latest.operation {
            doc.text(
                format!("A {operation} is unfinished here. `git status` says how it stands."),
                Tone::Bad,
            );
        }
        if let Some(operation) = &latest.operation_left_behind {
            let words = format!(
                "A {operation} was unfinished on the other machine. Nothing that was done since it began is here."
            );
            doc.text(super::clean::line(&words), Tone::Bad);
        }
        let turns = story.iter().rev().flat_map(|session| &session.turns);
        let mut prompts = Vec::from_iter(turns.clone().map(|turn| &turn.prompt));
        prompts.dedup();
        for (at, prompt) in prompts.into_iter().enumerate() {
            match at {
                0 => quote(doc, "The user asked:", prompt),
                _ => quote(doc, "And later:", prompt),
            }
        }
        add_branch(doc, latest);
        add_changes(doc, story);
        add_losses(doc, story);
        add_commands(doc, story);
        let mut replies = turns.rev().map(|turn| turn.reply.as_ref());
        if let Some(reply) = replies.next().flatten() {
            quote(doc, "The agent's last reply:", reply);
        } else if let Some(reply) = replies.flatten().next() {
            quote(
                doc,
                "The last request has no reply. An earlier one got this:",
                reply,
            );
        }
    }
}

fn quote(doc: &mut Doc<'_>, intro: &str, words: &str) {
    doc.text(intro, Tone::Quiet);
    doc.quote(words);
}

fn add_heading(doc: &mut Doc<'_>, story: &[SessionRecap]) {
    let session = &story[0];
    let client = client_name(&session.client);
    let (heading, tone) = match session.state {
        SessionState::Own => ("This session so far".to_owned(), Tone::Plain),
        SessionState::AtWork => (
            format!("Another session, in {client}, is open here"),
            Tone::Busy,
        ),
        SessionState::CutOff => (
            format!("A session in {client} was cut off in the middle of a turn"),
            Tone::Bad,
        ),
        SessionState::Finished if story.iter().any(|it| it.changes.is_open) => (
            format!("A session in {client} finished its last turn, and left edits"),
            Tone::Plain,
        ),
        SessionState::Finished => (
            format!("A session in {client} finished its last turn"),
            Tone::Plain,
        ),
    };
    doc.heading(heading, tone);

    let mut facts = vec!["This is what the hooks recorded, and not a note.".to_owned()];
    if session.state != SessionState::Own {
        let age = units::age(Utc::now() - session.last_heard_at);
        facts.push(format!("It was last heard of {age}."));
    }
    if let Some(error) = &session.error {
        facts.push(format!("Its client reported {error}."));
    }
    if let Some(top) = &session.worktree {
        facts.push(format!("It went to the worktree {top}."));
    }
    if let Some(id) = &session.task_id {
        facts.push(format!("Its task is {id}."));
    }
    if story.len() > 1 {
        facts.push(format!(
            "What follows covers the last {} sessions.",
            story.len()
        ));
    }
    if let Some(machine) = story.iter().find_map(|it| it.machine.as_ref()) {
        facts.push(format!(
            "The quoted words are a record from another machine, {machine}."
        ));
    }
    doc.text(super::clean::line(&facts.join(" ")), Tone::Plain);
    if let Some(task_id) = &session.task_id
        && session.state == SessionState::AtWork
    {
        let intro = "Leave that task alone, unless the user wants it taken up here";
        doc.command(intro, format!("sdd resume {}", quoted(task_id)), tone);
    }
}

fn add_branch<'a>(doc: &mut Doc<'a>, session: &'a SessionRecap) {
    let Some(branch) = &session.branch else {
        return;
    };
    let name = branch_in_words(branch.name.as_deref());
    if branch.commits.is_empty() {
        return doc.text(format!("HEAD is on {name}."), Tone::Plain);
    }
    let count = branch.commit_count;
    let heading = format!("Commits on {name}, the latest first");
    let commits = branch.commits.iter();
    let commits = commits.map(|it| format!("{} {}", git::short(&it.sha), it.subject));
    add_list(doc, &heading, Tone::Plain, commits.collect(), count);
}

fn add_list(doc: &mut Doc<'_>, heading: &str, tone: Tone, shown: Vec<String>, count: usize) {
    doc.heading(format!("{heading} ({count})"), tone);
    doc.items(shown.len(), count, move |at| item(&shown[at]));
}

fn add_changes(doc: &mut Doc<'_>, story: &[SessionRecap]) {
    let all = || story.iter().map(|session| &session.changes);
    let count = BTreeSet::from_iter(all().flat_map(|it| &it.all_files)).len();
    let Some(first) = all().rfind(|it| it.changed_file_count > 0) else {
        return;
    };
    let sessions = if story.len() > 1 {
        "those sessions"
    } else {
        "that session"
    };
    let heading = if all().all(|it| it.is_since_note || it.changed_file_count == 0) {
        "Files changed since the note, which does not tell of them".to_owned()
    } else if all().any(|it| it.has_later_changes) {
        format!("Files changed in {sessions}, or since it was last heard of")
    } else {
        format!("Files changed in {sessions}")
    };
    let shown = BTreeSet::from_iter(all().flat_map(|it| it.changed_files.clone()));
    add_list(doc, &heading, Tone::Busy, Vec::from_iter(shown), count);
    if let Some(since) = &first.changed_since {
        let mut command = format!("sdd work diff {}", git::short(since));
        command.extend((story[0].worktree.iter()).map(|top| format!(" -C {}", quoted(top))));
        doc.command("To see how", command, Tone::Quiet);
    }
}

fn add_losses<'a>(doc: &mut Doc<'a>, story: &'a [SessionRecap]) {
    for SessionRecap { changes, .. } in story {
        let left_out = &changes.not_captured;
        let heading = "Changed too, and in no capture";
        work::add_files(doc, heading, left_out, left_out.len());
        if let Some(GoneEdits { capture, files }) = &changes.gone {
            let heading = "Uncommitted edits that were discarded or stashed";
            doc.list(heading, TROUBLE, files, |path| item(path));
            let command = restore_command(capture, files);
            doc.command("To bring them back", command, Tone::Busy);
        }
    }
}

fn add_commands<'a>(doc: &mut Doc<'a>, story: &'a [SessionRecap]) {
    if let Some(turn) = story[0].turns.last() {
        let heading = "Commands of the last turn that changed files";
        doc.list(heading, ASIDE, &turn.commands, |command| item(command));
    }
    if let Some(failed) = story.iter().find_map(|it| it.failed_command.as_ref()) {
        let intro = match (failed.is_certain, failed.has_passed_since) {
            (true, false) => "The last command that failed, which has not passed since:",
            (true, true) => "The last command that failed, which has passed since:",
            (false, false) => "The last command that seems to have failed, going by its output:",
            (false, true) => {
                "The last command that seems to have failed, and to have passed since, going by its output:"
            }
        };
        quote(doc, intro, &failed.command);
        if !failed.output.is_empty() {
            quote(doc, "The last lines of that failure:", &failed.output);
        }
    }
    if let Some(command) = &story[0].running_command {
        quote(doc, "It had begun this command:", command);
    }
}

/// The command works in any folder of the checkout. It names no more files than a brief has room for.
pub fn restore_command(capture: &str, files: &[String]) -> String {
    let paths = files.iter().take(MOST_PATHS);
    let paths: String = paths
        .map(|path| format!(" {}", quoted(&format!(":/{path}"))))
        .collect();
    format!("sdd work restore {}{paths}", git::short(capture))
}

fn item(text: &str) -> Item {
    Item::of(text).marked(ASIDE.0, ASIDE.1)
}
