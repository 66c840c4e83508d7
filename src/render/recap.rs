//! What the last sessions in a checkout left open.

use chrono::Utc;

use super::doc::{ASIDE, Block, Doc, Item, Items, TROUBLE, Tone};
use super::{units, work};
use crate::git;
use crate::words::{client_name, quoted};
use crate::workflow::turns::changes::{Changes, GoneEdits};
use crate::workflow::turns::recap::{SessionRecap, SessionState};

const MOST_PATHS: usize = 40;

pub fn view(sessions: &[SessionRecap]) -> Doc<'_> {
    let mut doc = Doc::plain();
    add(&mut doc, sessions);
    doc
}

pub fn add<'a>(doc: &mut Doc<'a>, sessions: &'a [SessionRecap]) {
    for session in sessions {
        add_heading(doc, session);
        for turn in &session.turns {
            doc.text("The user asked:", Tone::Quiet);
            doc.blocks.push(Block::Quote(turn.prompt.clone()));
            if let Some(reply) = &turn.reply {
                doc.text("The agent's last reply:", Tone::Quiet);
                doc.blocks.push(Block::Quote(reply.clone()));
            }
        }
        if let Some(turn) = session.turns.last() {
            let heading = "Commands of the last turn that changed files";
            doc.list(heading, ASIDE, &turn.commands, |command| item(command));
        }
        if let Some(command) = &session.running_command {
            doc.text("It had begun this command:", Tone::Quiet);
            doc.blocks.push(Block::Quote(command.clone()));
        }
        add_changes(doc, session);
        add_losses(doc, &session.changes);
    }
}

fn add_heading(doc: &mut Doc<'_>, session: &SessionRecap) {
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
        SessionState::Finished => (
            format!("A session in {client} finished its last turn, and left edits"),
            Tone::Plain,
        ),
    };
    doc.blocks.push(Block::Heading(heading, tone));

    let mut facts = vec!["This is what the hooks recorded, and not a note.".to_owned()];
    if session.state != SessionState::Own {
        let age = units::age(Utc::now() - session.last_heard_at);
        facts.push(format!("It was last heard of {age}."));
    }
    facts.extend((session.error.iter()).map(|error| format!("Its client reported {error}.")));
    facts.extend((session.worktree.iter()).map(|top| format!("It went to the worktree {top}.")));
    facts.extend((session.task_id.iter()).map(|id| format!("Its task is {id}.")));
    doc.text(facts.join(" "), Tone::Plain);
    if let Some(task_id) = &session.task_id
        && session.state == SessionState::AtWork
    {
        let intro = "Leave that task alone, unless the user wants it taken up here";
        doc.command(intro, format!("sdd resume {}", quoted(task_id)), tone);
    }
}

fn add_changes<'a>(doc: &mut Doc<'a>, session: &'a SessionRecap) {
    let changes = &session.changes;
    let files = &changes.changed_files;
    let count = changes.changed_file_count;
    let Some(since) = changes.changed_since.as_deref().filter(|_| count > 0) else {
        return;
    };
    let heading = if changes.is_since_note {
        format!("Files changed since the note, which does not tell of them ({count})")
    } else if changes.has_later_changes {
        format!("Files changed in that session, or since it was last heard of ({count})")
    } else {
        format!("Files changed in that session ({count})")
    };
    doc.blocks.push(Block::Heading(heading, Tone::Busy));
    let file = |at: usize| item(&files[at]);
    doc.blocks.push(Block::Items(Items::new(files.len(), file)));
    if count > files.len() {
        doc.blocks.push(Block::More(count - files.len()));
    }
    let mut command = format!("sdd work diff {}", git::short(since));
    command.extend((session.worktree.iter()).map(|top| format!(" -C {}", quoted(top))));
    doc.command("To see how", command, Tone::Quiet);
}

fn add_losses<'a>(doc: &mut Doc<'a>, changes: &'a Changes) {
    let left_out = &changes.not_captured;
    work::add_files(
        doc,
        "Changed too, and in no capture",
        left_out,
        left_out.len(),
    );
    if let Some(GoneEdits { capture, files }) = &changes.gone {
        let heading = "Uncommitted edits that were discarded or stashed";
        doc.list(heading, TROUBLE, files, |path| item(path));
        doc.command(
            "To bring them back",
            restore_command(capture, files),
            Tone::Busy,
        );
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
    Item {
        marker: ASIDE.0.to_owned(),
        tone: ASIDE.1,
        text: text.to_owned(),
        ..Item::default()
    }
}
