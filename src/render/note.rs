//! Notes, the inbox and takeovers. These are plain text, since agents read them too.

use chrono::TimeDelta;

use super::doc::{Doc, IN_FLIGHT, Item, NEXT, Tone};
use super::{units, work};
use crate::git;
use crate::notes::accept::Accepted;
use crate::notes::inbox::{Inbox, OthersTask, ReadyTasks};
use crate::notes::notice::{NoticeKind, TakeoverNotice};
use crate::notes::read::{NoteLog, NoteView, TaskWithNote};
use crate::notes::records::{NoteText, TakeoverStep};
use crate::notes::save::SaveReceipt;
use crate::notes::takeover::Takeover;
use crate::notes::waiting::NamedTask;
use crate::support::words::{count, quoted};

pub const EARLIER: &str = "Earlier decisions, which this note does not repeat";
const DROPPED: &str = "Dropped decisions, which the previous note had";
const MAY_BE_BEHIND: &str = "this may be behind, since the server's notes could not be fetched";

pub fn shown(task: &TaskWithNote) -> Doc<'_> {
    let mut doc = Doc::plain();
    add_task(&mut doc, task);
    doc
}

pub fn accepted(accepted: &Accepted) -> Doc<'_> {
    let mut doc = Doc::plain();
    let news = if accepted.newly_claimed {
        "Accepted."
    } else {
        "You hold this task already."
    };
    doc.text(news, Tone::Good);
    add_task(&mut doc, &accepted.task);
    add_way_to_the_edits(&mut doc, &accepted.task, "");
    doc
}

pub fn saved(receipt: &SaveReceipt) -> Doc<'_> {
    let mut doc = Doc::plain();
    let SaveReceipt {
        sequence,
        task_id,
        state,
        ..
    } = receipt;
    doc.text(
        format!("Saved note {sequence} on task {task_id}, which is {state}."),
        Tone::Good,
    );
    match (&receipt.local_only_reason, receipt.sent_earlier) {
        (Some(reason), _) => doc.text(format!("It is local only: {reason}."), Tone::Busy),
        (None, 0) => doc.text("It is shared through the server.", Tone::Plain),
        (None, earlier) => {
            let earlier = count(earlier, "earlier note");
            let news = format!("It is shared through the server, with {earlier}.");
            doc.text(news, Tone::Plain);
        }
    }
    if let Some(holder) = &receipt.outranked_by {
        doc.text(
            format!(
                "It is not the latest: {holder} has saved under a later claim. It stays in the log."
            ),
            Tone::Bad,
        );
    }
    work::add_receipt(&mut doc, &receipt.captured);
    let without_drops = doc.blocks.len();
    add_list(&mut doc, DROPPED, Tone::Bad, &receipt.dropped_decisions);
    for (heading, texts) in [
        ("Dropped next steps", &receipt.dropped_next_steps),
        ("Dropped open questions", &receipt.dropped_open_questions),
        ("Dropped files", &receipt.dropped_files_touched),
    ] {
        add_list(&mut doc, heading, Tone::Busy, texts);
    }
    if doc.blocks.len() > without_drops {
        doc.text(
            "To put back what still holds, save it with --amend.",
            Tone::Quiet,
        );
    }
    doc
}

pub fn inbox(inbox: &Inbox) -> Doc<'_> {
    let mut doc = Doc::plain();
    if inbox.no_tasks_yet {
        doc.text("No tasks yet.", Tone::Plain);
        return doc;
    }
    let tasks = inbox.tasks.len() + inbox.tasks_left_out;
    doc.text(
        format!("Inbox of {}: {}.", inbox.agent, count(tasks, "task")),
        Tone::Plain,
    );
    if inbox.local_only {
        doc.text(
            "The server gave no answer, so this is only what this checkout knows.",
            Tone::Bad,
        );
    }
    for entry in &inbox.takeovers {
        doc.text(notice(entry, &inbox.agent), Tone::Busy);
    }
    for path in &inbox.unsaved_notes {
        let (intro, task) = match inbox.unsaved_without_task.contains(path) {
            true => (
                "A note was not saved. If it still holds, name its task",
                " TASK",
            ),
            false => ("A later note was not saved. To save it", ""),
        };
        let command = format!("sdd note save{task} --input {}", quoted(path));
        doc.command(intro, command, Tone::Bad);
    }
    for entry in &inbox.tasks {
        add_task(&mut doc, &entry.task);
        let id = quoted(&entry.task.task_id);
        if entry.reopened {
            let intro = "This task was reopened. To go on with it";
            doc.command(intro, format!("sdd resume {id}"), Tone::Busy);
        } else {
            add_way_to_the_edits(&mut doc, &entry.task, "");
        }
        if !entry.task.left_out.is_empty() {
            let intro = format!(
                "Left out: {}. For all of it",
                entry.task.left_out.join(", ")
            );
            doc.command(intro, format!("sdd note show {id}"), Tone::Quiet);
        }
    }
    if let Some(ready) = &inbox.ready {
        add_ready(&mut doc, ready);
        add_others_tasks(&mut doc, &inbox.held_by_others);
        if ready.tasks.is_empty() && !ready.has_more && inbox.held_by_others.is_empty() {
            let intro = "No task is ready to start. To add one";
            doc.command(intro, "sdd task add TITLE --accept", Tone::Quiet);
        }
    }
    if inbox.tasks_left_out > 0 {
        let intro = format!(
            "Left out: {}. For all of them",
            count(inbox.tasks_left_out, "more task")
        );
        doc.command(intro, "sdd inbox --all", Tone::Quiet);
    }
    doc
}

/// For a holder whose note is another's, or an earlier attempt's.
fn add_way_to_the_edits(doc: &mut Doc<'_>, task: &TaskWithNote, options: &str) {
    let Some(note) = &task.note else { return };
    let is_foreign = Some(&note.author) != task.holder.as_ref() || note.inherited_from.is_some();
    let has_come = note.work.as_ref().is_some_and(|it| it.has_come);
    if is_foreign && !note.matched_by_title && !has_come {
        let command = format!("sdd resume {}{options}", quoted(&task.task_id));
        doc.command(
            "To get the edits that go with this note",
            command,
            Tone::Busy,
        );
    }
}

pub(super) fn named_task(task: &NamedTask) -> Item {
    Item::of(units::title(&task.title)).fact(&task.task_id)
}

pub(super) fn add_title(doc: &mut Doc<'_>, task_id: &str, title: &str) {
    doc.title(format!("Task {task_id}: {}", units::title(title)));
}

fn add_ready<'a>(doc: &mut Doc<'a>, ReadyTasks { tasks, has_more }: &'a ReadyTasks) {
    doc.list("Ready to start", NEXT, tasks, named_task);
    if !tasks.is_empty() {
        doc.command("To take one", "sdd resume TASK", Tone::Plain);
    }
    if *has_more {
        doc.command(
            "For every task that is ready",
            "sdd task list --ready",
            Tone::Quiet,
        );
    }
}

fn add_others_tasks<'a>(doc: &mut Doc<'a>, tasks: &'a [OthersTask]) {
    let item = |task: &OthersTask| {
        Item::of(units::title(&task.title))
            .fact(&task.task_id)
            .fact(&task.holder)
    };
    doc.list("Held by others", IN_FLIGHT, tasks, item);
    if let Some(first) = tasks.first() {
        let command = format!("sdd resume {} --take", quoted(&first.task_id));
        doc.command("A person can take one over", command, Tone::Plain);
    }
}

fn notice(notice: &TakeoverNotice, reader: &str) -> String {
    let agent = &notice.agent;
    let title = units::inline_title(&notice.title);
    let task = format!("task {} ({title})", notice.task_id);
    match (notice.kind, agent == reader) {
        (NoticeKind::Requested, true) => {
            format!("Your takeover of {task} awaits a person's approval.")
        }
        (NoticeKind::Requested, false) => format!("{agent} has asked to take over {task}."),
        (NoticeKind::Approved, true) => format!("Your takeover of {task} was approved."),
        (NoticeKind::Denied, _) => format!("Your takeover of {task} was denied."),
        (NoticeKind::Approved | NoticeKind::Moved, _) => {
            format!("Your {task} was taken over by {agent}.")
        }
    }
}

pub fn log(log: &NoteLog) -> Doc<'_> {
    let mut doc = Doc::plain();
    let revisions = count(log.revisions.len(), "note revision");
    doc.text(
        format!("Task {} has {revisions}.", log.task_id),
        Tone::Plain,
    );
    if log.may_be_behind.is_some() {
        doc.toned_field("Warning", MAY_BE_BEHIND, Tone::Bad);
    }
    for entry in &log.revisions {
        let revision = &entry.revision;
        let mut title = format!("Note {} by {}", revision.sequence, revision.author);
        if entry.inherited {
            title += &format!(", inherited from {}", revision.task_id);
        }
        doc.title(title);
        doc.field("Saved", units::local_time(revision.saved_at));
        doc.field(
            "Git",
            units::commit(&revision.git_sha, revision.git_branch.as_deref()),
        );
        if let Some(capture) = &revision.work {
            doc.field(
                "Work",
                work::captured_as(&capture.commit, capture.file_count),
            );
        }
        add_note(&mut doc, &revision.checkpoint);
        add_list(&mut doc, DROPPED, Tone::Bad, &entry.dropped_decisions);
    }
    doc
}

pub fn takeovers(takeovers: &[Takeover]) -> Doc<'_> {
    let mut doc = Doc::plain();
    if takeovers.is_empty() {
        doc.text("No takeover request is open.", Tone::Plain);
    }
    for entry in takeovers {
        let (takeover, task) = (&entry.takeover, &entry.task);
        let (agent, id) = (&takeover.agent, &takeover.task_id);
        let from = match &takeover.holder {
            Some(holder) => format!(" from {holder}"),
            None => String::new(),
        };
        let (news, tone) = match takeover.kind {
            TakeoverStep::Requested => (
                format!("{agent} asks to take over task {id}{from}."),
                Tone::Busy,
            ),
            TakeoverStep::Approved => (
                format!("Approved: {agent} has taken over task {id}{from}."),
                Tone::Good,
            ),
            TakeoverStep::Denied => (
                format!("Denied: {agent} does not take over task {id}."),
                Tone::Plain,
            ),
        };
        doc.text(news, tone);
        if takeover.kind == TakeoverStep::Requested {
            let answer = |verb| format!("sdd takeover {verb} {} --for {agent}", quoted(id));
            doc.command("A person approves with", answer("approve"), tone);
            doc.command("Or denies with", answer("deny"), tone);
        }
        if entry.note_changed {
            doc.text("The note below was saved after the request.", Tone::Busy);
        }
        add_task(&mut doc, task);
        if takeover.kind == TakeoverStep::Approved {
            add_way_to_the_edits(&mut doc, task, &format!(" --agent {agent}"));
        }
    }
    doc
}

fn add_task<'a>(doc: &mut Doc<'a>, task: &'a TaskWithNote) {
    add_task_with(doc, task, |_| {});
}

/// `add_more` adds what goes between the description and the note.
pub(super) fn add_task_with<'a>(
    doc: &mut Doc<'a>,
    task: &'a TaskWithNote,
    add_more: impl FnOnce(&mut Doc<'a>),
) {
    add_title(doc, &task.task_id, &task.title);
    if let Some(mut state) = task.state.clone() {
        if let Some(holder) = &task.holder {
            let if_dead = task.holder_alive.filter(|is_alive| !is_alive);
            state += &format!(", held by {}", units::agent(holder, if_dead));
        }
        doc.field("State", state);
    }
    let is_behind = task.may_be_behind.is_some();
    if is_behind {
        doc.toned_field("Warning", MAY_BE_BEHIND, Tone::Bad);
    }
    match task.note {
        None if is_behind => doc.field("Note", "none in this checkout"),
        None => doc.field("Note", "none yet"),
        Some(_) => {}
    }
    let with_fields = doc.blocks.len();
    if let Some(description) = &task.description {
        doc.heading("Description", Tone::Plain);
        doc.quote(description);
    }
    add_more(doc);
    if let Some(view) = &task.note {
        if doc.blocks.len() > with_fields {
            doc.heading("Latest note", Tone::Plain);
        }
        add_view(doc, view);
    }
}

pub(super) fn add_view<'a>(doc: &mut Doc<'a>, view: &'a NoteView) {
    let origin = match &view.inherited_from {
        Some(id) if view.matched_by_title => {
            format!(", from an earlier run, on task {id} of the same title")
        }
        Some(id) if view.from_earlier_run => format!(", from an earlier run, on task {id}"),
        Some(id) => format!(", inherited from the earlier attempt {id}"),
        None => String::new(),
    };
    let age = units::age(TimeDelta::seconds(view.freshness.age_seconds));
    doc.field("Note", format!("by {}, {age}{origin}", view.author));
    add_freshness(doc, view);
    add_note(doc, &view.checkpoint);
    add_list(doc, EARLIER, Tone::Quiet, &view.earlier_decisions);
    if let Some(work) = &view.work {
        work::add_left_out(doc, &work.left_out, work.left_out_count);
        work::add_gone_files(doc, work);
    }
}

fn add_freshness(doc: &mut Doc<'_>, view: &NoteView) {
    let freshness = &view.freshness;
    let mut commit = units::commit(&view.git_sha, view.git_branch.as_deref());
    if let Some(commits) = freshness.commits_since {
        commit += &format!(", {} since", count(commits, "commit"));
    }
    doc.field("Git", commit);
    let work = view.work.as_ref();
    if let Some(work) = work {
        work::add_field(doc, work);
    }
    let differences = [
        ("Changed", &freshness.changed_files, Tone::Busy),
        ("Missing", &freshness.missing_files, Tone::Bad),
        ("Unchecked", &freshness.unchecked_files, Tone::Plain),
    ];
    let are_the_same = differences.iter().all(|(_, files, _)| files.is_empty());
    if are_the_same && !view.checkpoint.files_touched.is_empty() {
        doc.toned_field("Files", "as they were when it was saved", Tone::Good);
    }
    for (label, files, tone) in differences {
        doc.toned_field(label, files.join(", "), tone);
    }
    if !freshness.uncommitted_files.is_empty() {
        let is_safe = work.is_some_and(|work| work.is_here || work.has_later_work);
        let label = if is_safe { "Edits" } else { "Warning" };
        let files = freshness.uncommitted_files.join(", ");
        let news = format!("the work was uncommitted in {files}");
        doc.toned_field(label, news, Tone::Busy);
    }
    if freshness.commit_missing {
        let sha = git::short(&view.git_sha);
        let news = format!("HEAD here lacks commit {sha}, which the note was written on");
        doc.toned_field("Warning", news, Tone::Bad);
    }
}

fn add_note<'a>(doc: &mut Doc<'a>, note: &'a NoteText) {
    let steps = &note.next_steps;
    if !steps.is_empty() {
        let item = |at: usize| Item::of(&steps[at]).marked(format!("{}.", at + 1), Tone::Next);
        doc.heading("Next steps", Tone::Next);
        doc.items(steps.len(), steps.len(), item);
    }
    doc.heading("Progress", Tone::Good);
    doc.quote(&note.progress);
    add_list(doc, "Open questions", Tone::Busy, &note.open_questions);
    add_list(doc, "Decisions", Tone::Plain, &note.decisions);
    add_list(doc, "Files touched", Tone::Plain, &note.files_touched);
}

fn add_list<'a>(doc: &mut Doc<'a>, heading: &str, tone: Tone, texts: &'a [String]) {
    if !texts.is_empty() {
        let item = move |at: usize| Item::of(&texts[at]).marked("-", tone);
        doc.heading(heading, tone);
        doc.items(texts.len(), texts.len(), item);
    }
}
