//! Notes, the inbox and takeovers. These are plain text, since agents read them too.

use chrono::TimeDelta;

use super::doc::{Doc, IN_FLIGHT, Item, NEXT, Tone};
use super::{units, work};
use crate::git;
use crate::notes::accept::Accepted;
use crate::notes::inbox::{Inbox, OthersTask, ReadyTask, ReadyTasks};
use crate::notes::notice::{NoticeKind, TakeoverNotice};
use crate::notes::read::{NoteLog, NoteView, TaskWithNote};
use crate::notes::records::{Freshness, NoteText, TakeoverStep};
use crate::notes::save::SaveReceipt;
use crate::notes::takeover::Takeover;
use crate::support::words::{count, quoted};

pub fn shown(task: &TaskWithNote) -> Doc<'_> {
    let mut doc = Doc::plain();
    add_task(&mut doc, task);
    doc
}

pub fn accepted(accepted: &Accepted) -> Doc<'_> {
    let mut doc = Doc::plain();
    doc.text(
        if accepted.newly_claimed {
            "Accepted."
        } else {
            "You hold this task already."
        },
        Tone::Good,
    );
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
        (None, earlier) => doc.text(
            format!(
                "It is shared through the server, with {}.",
                count(earlier, "earlier note")
            ),
            Tone::Plain,
        ),
    }
    if let Some(holder) = &receipt.outranked_by {
        doc.text(
            format!(
                "It is not the latest: {holder} has saved under a later claim. It stays in the log."
            ),
            Tone::Bad,
        );
    }
    work::add_receipt(
        &mut doc,
        receipt.work.as_ref(),
        receipt.no_work_reason.as_deref(),
    );
    let without_drops = doc.blocks.len();
    add_list(&mut doc, DROPPED, &receipt.dropped_decisions);
    add_list(
        &mut doc,
        ("Dropped next steps", Tone::Busy),
        &receipt.dropped_next_steps,
    );
    add_list(
        &mut doc,
        ("Dropped open questions", Tone::Busy),
        &receipt.dropped_open_questions,
    );
    add_list(
        &mut doc,
        ("Dropped files", Tone::Busy),
        &receipt.dropped_files_touched,
    );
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
        let command = format!("sdd note save --input {}", quoted(path));
        doc.command("A later note was not saved. To save it", command, Tone::Bad);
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
    let TaskWithNote {
        task_id,
        holder,
        note,
        ..
    } = task;
    let is_foreign =
        |note: &NoteView| Some(&note.author) != holder.as_ref() || note.inherited_from.is_some();
    let has_come = |note: &NoteView| note.work.as_ref().is_some_and(|it| it.has_come);
    if note
        .as_ref()
        .is_some_and(|note| is_foreign(note) && !note.matched_by_title && !has_come(note))
    {
        doc.command(
            "To get the edits that go with this note",
            format!("sdd resume {}{options}", quoted(task_id)),
            Tone::Busy,
        );
    }
}

fn add_ready<'a>(doc: &mut Doc<'a>, ReadyTasks { tasks, has_more }: &'a ReadyTasks) {
    let item = |task: &ReadyTask| Item::of(units::title(&task.title)).fact(&task.task_id);
    doc.list("Ready to start", NEXT, tasks, item);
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

fn notice(
    TakeoverNotice {
        task_id,
        title,
        kind,
        agent,
    }: &TakeoverNotice,
    reader: &str,
) -> String {
    let task = format!(
        "task {task_id} ({})",
        units::title(title).replace('\n', " ")
    );
    match (kind, agent == reader) {
        (NoticeKind::Requested, true) => {
            format!("Your takeover of {task} awaits your owner's approval.")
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
    doc.text(
        format!(
            "Task {} has {}.",
            log.task_id,
            count(log.revisions.len(), "note revision")
        ),
        Tone::Plain,
    );
    doc.toned_field("Warning", behind(log.may_be_behind.as_deref()), Tone::Bad);
    for entry in &log.revisions {
        let revision = &entry.revision;
        let origin = if entry.inherited {
            format!(", inherited from {}", revision.task_id)
        } else {
            String::new()
        };
        doc.title(format!(
            "Note {} by {}{origin}",
            revision.sequence, revision.author
        ));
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
        add_list(&mut doc, DROPPED, &entry.dropped_decisions);
    }
    doc
}

pub fn takeovers(takeovers: &[Takeover]) -> Doc<'_> {
    let mut doc = Doc::plain();
    if takeovers.is_empty() {
        doc.text("No takeover request is open.", Tone::Plain);
    }
    for Takeover {
        takeover,
        note_changed,
        task,
    } in takeovers
    {
        let agent = &takeover.agent;
        let id = &takeover.task_id;
        let from = takeover
            .holder
            .as_ref()
            .map(|holder| format!(" from {holder}"))
            .unwrap_or_default();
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
            let answer = |verb| format!("sdd takeover {verb} {}", quoted(id));
            doc.command("A person approves with", answer("approve"), tone);
            doc.command("Or denies with", answer("deny"), tone);
        }
        if *note_changed {
            doc.text("The note below was saved after the request.", Tone::Busy);
        }
        add_task(&mut doc, task);
        if takeover.kind == TakeoverStep::Approved {
            add_way_to_the_edits(&mut doc, task, &format!(" --agent {agent}"));
        }
    }
    doc
}

const DROPPED: (&str, Tone) = ("Dropped decisions, which the previous note had", Tone::Bad);

fn add_task<'a>(doc: &mut Doc<'a>, task: &'a TaskWithNote) {
    add_task_with(doc, task, |_| {});
}

/// `add_more` adds what goes between the description and the note.
pub(super) fn add_task_with<'a>(
    doc: &mut Doc<'a>,
    task: &'a TaskWithNote,
    add_more: impl FnOnce(&mut Doc<'a>),
) {
    doc.title(format!(
        "Task {}: {}",
        task.task_id,
        units::title(&task.title)
    ));
    let holder = task
        .holder
        .as_ref()
        .map(|holder| {
            format!(
                ", held by {}",
                units::agent(holder, task.holder_alive.filter(|is_alive| !is_alive))
            )
        })
        .unwrap_or_default();
    doc.field(
        "State",
        task.state
            .as_ref()
            .map(|state| format!("{state}{holder}"))
            .unwrap_or_default(),
    );
    doc.toned_field("Warning", behind(task.may_be_behind.as_deref()), Tone::Bad);
    if task.note.is_none() {
        doc.field(
            "Note",
            if task.may_be_behind.is_some() {
                "none in this checkout"
            } else {
                "none yet"
            },
        );
    }
    let with_fields = doc.blocks.len();
    if let Some(description) = &task.description {
        doc.heading("Description", Tone::Plain);
        doc.quote(description);
    }
    add_more(doc);
    if task.note.is_some() && doc.blocks.len() > with_fields {
        doc.heading("Latest note", Tone::Plain);
    }
    if let Some(view) = &task.note {
        add_view(doc, view);
    }
}

fn behind(why: Option<&str>) -> &'static str {
    why.map_or(
        "",
        |_| "this may be behind, since the server's notes could not be fetched",
    )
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
    add_list(
        doc,
        (
            "Earlier decisions, which this note does not repeat",
            Tone::Quiet,
        ),
        &view.earlier_decisions,
    );
    if let Some(work) = &view.work {
        work::add_left_out(doc, &work.left_out, work.left_out_count);
        work::add_gone_files(doc, work);
    }
}

fn add_freshness(doc: &mut Doc<'_>, view: &NoteView) {
    let Freshness {
        commits_since,
        changed_files,
        missing_files,
        uncommitted_files,
        unchecked_files,
        ..
    } = &view.freshness;
    let since = commits_since
        .map(|commits| format!(", {} since", count(commits, "commit")))
        .unwrap_or_default();
    doc.field(
        "Git",
        units::commit(&view.git_sha, view.git_branch.as_deref()) + &since,
    );
    if let Some(work) = &view.work {
        work::add_field(doc, work);
    }
    if !view.checkpoint.files_touched.is_empty()
        && [changed_files, missing_files, unchecked_files]
            .iter()
            .all(|list| list.is_empty())
    {
        doc.toned_field("Files", "as they were when it was saved", Tone::Good);
    }
    doc.toned_field("Changed", changed_files.join(", "), Tone::Busy);
    doc.toned_field("Missing", missing_files.join(", "), Tone::Bad);
    doc.field("Unchecked", unchecked_files.join(", "));
    if !uncommitted_files.is_empty() {
        let label = if view
            .work
            .as_ref()
            .is_some_and(|work| work.is_here || work.has_later_work)
        {
            "Edits"
        } else {
            "Warning"
        };
        doc.toned_field(
            label,
            format!(
                "the work was uncommitted in {}",
                uncommitted_files.join(", ")
            ),
            Tone::Busy,
        );
    }
    if view.freshness.commit_missing {
        let sha = git::short(&view.git_sha);
        doc.toned_field(
            "Warning",
            format!("HEAD here lacks commit {sha}, which the note was written on"),
            Tone::Bad,
        );
    }
}

fn add_note<'a>(doc: &mut Doc<'a>, note: &'a NoteText) {
    add_items(doc, ("Next steps", Tone::Next), &note.next_steps, |at| {
        format!("{}.", at + 1)
    });
    doc.heading("Progress", Tone::Good);
    doc.quote(&note.progress);
    add_list(doc, ("Open questions", Tone::Busy), &note.open_questions);
    add_list(doc, ("Decisions", Tone::Plain), &note.decisions);
    add_list(doc, ("Files touched", Tone::Plain), &note.files_touched);
}

fn add_list<'a>(doc: &mut Doc<'a>, heading: (&str, Tone), texts: &'a [String]) {
    add_items(doc, heading, texts, |_| "-".to_owned());
}

fn add_items<'a>(
    doc: &mut Doc<'a>,
    (heading, tone): (&str, Tone),
    texts: &'a [String],
    marker: fn(usize) -> String,
) {
    if !texts.is_empty() {
        let item = move |at: usize| Item::of(&texts[at]).marked(marker(at), tone);
        doc.heading(heading, tone);
        doc.items(texts.len(), texts.len(), item);
    }
}
