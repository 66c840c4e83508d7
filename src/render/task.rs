//! Jobs in rows, one job in full, and receipts for changes to a task.

use chrono::TimeDelta;

use super::doc::{ASIDE, Block, Doc, Item, NEXT, TROUBLE, Table, Tone};
use super::{job, note, units, work};
use crate::notes::add::Added;
use crate::notes::correct::Corrected;
use crate::notes::finish::Finished;
use crate::notes::waiting::NamedTask;
use crate::run::overview::Link;
use crate::run::snapshot::job::JobRow;
use crate::run::snapshot::time_of;
use crate::run::story::{Attempt, JobStory};
use crate::support::words::{capitalised, clip, without_colour};
use crate::tasks::Group;

pub fn list<'a>(rows: &[JobRow<'_>], is_filtered: bool) -> Doc<'a> {
    let mut doc = Doc::plain();
    let cells = |row: &JobRow<'_>| {
        vec![
            row.task_id.to_owned(),
            state(row),
            row.priority
                .map(|priority| priority.to_string())
                .unwrap_or_default(),
            if row.attempt > 1 {
                row.attempt.to_string()
            } else {
                String::new()
            },
            holder(row),
            clip(&units::title(row.title), 200),
        ]
    };
    match (rows, is_filtered) {
        ([], true) => doc.text("There is no such job.", Tone::Plain),
        ([], false) => doc.text("No job is unfinished. --all lists the others.", Tone::Plain),
        _ => doc.blocks.push(Block::Table(Table {
            head: &["Id", "State", "Pri", "Try", "Holder", "Title"],
            rows: rows.iter().map(cells).collect(),
            gives_way: Some(&["Pri", "Try", "Holder"]),
        })),
    }
    doc
}

pub fn story<'a>(story: &'a JobStory<'a>) -> Doc<'a> {
    let mut doc = Doc::plain();
    let job = &story.job;
    doc.title(format!("Task {}: {}", job.task_id, units::title(job.title)));
    doc.toned_field(
        "State",
        state(job),
        if job.group == Group::Attention {
            Tone::Bad
        } else {
            Tone::Plain
        },
    );
    doc.field("Code", job.code.as_ref().map(job::code).unwrap_or_default());
    doc.field("Holder", holder(job));
    doc.field("Role", job.role.unwrap_or_default());
    doc.field(
        "Priority",
        job.priority
            .map(|priority| priority.to_string())
            .unwrap_or_default(),
    );
    doc.field("Cost", job.cost_usd.map(units::dollars).unwrap_or_default());
    doc.field("Owns", story.owned_files.join(", "));
    if let Some(description) = story.description {
        doc.heading("Description", Tone::Plain);
        doc.quote(description);
    }
    doc.list("Done when", ASIDE, story.completion_signals, |signal| {
        Item::of(format!("{}: {}", signal.kind, signal.value))
    });
    doc.heading(format!("Attempts ({})", story.attempts.len()), Tone::Plain);
    doc.items(story.attempts.len(), story.attempts.len(), |at| {
        attempt(at + 1, &story.attempts[at])
    });
    if let Some(code) = &job.code {
        doc.list("Files", ASIDE, &code.files, |path: &String| Item::of(path));
    }
    doc.list("Waits on", NEXT, &job.waits_on, link);
    doc.list("Holds up", NEXT, &story.holds_up, link);
    if let Some(view) = &story.note {
        doc.heading("Latest note", Tone::Plain);
        note::add_view(&mut doc, view);
    }
    doc
}

pub fn added(added: &Added) -> Doc<'_> {
    let mut doc = Doc::plain();
    if added.started_local_list {
        doc.text("Started a local list of tasks in .sdd/tasks.", Tone::Plain);
    }
    let verb = if added.holder.is_some() {
        "Added and accepted"
    } else {
        "Added"
    };
    doc.text(
        format!(
            "{verb} task {}: {}",
            added.task_id,
            added.title.replace('\n', " ")
        ),
        Tone::Good,
    );
    doc.field("Retries", added.retry_of.as_deref().unwrap_or_default());
    doc.field("After", added.depends_on.join(", "));
    doc
}

pub fn finished(finished: &Finished) -> Doc<'_> {
    let mut doc = Doc::plain();
    let Finished {
        task_id,
        title,
        outcome,
        ..
    } = finished;
    doc.text(
        format!(
            "Marked task {task_id} {outcome}: {}",
            units::title(title).replace('\n', " ")
        ),
        Tone::Good,
    );
    work::add_receipt(
        &mut doc,
        finished.work.as_ref(),
        finished.no_work_reason.as_deref(),
    );
    doc
}

pub fn corrected(corrected: &Corrected) -> Doc<'_> {
    let mut doc = Doc::plain();
    let Corrected {
        task_id,
        title,
        outcome,
        ..
    } = corrected;
    let title = units::title(title).replace('\n', " ");
    doc.text(
        format!("{} task {task_id}: {title}", capitalised(outcome)),
        Tone::Good,
    );
    work::add_receipt(
        &mut doc,
        corrected.work.as_ref(),
        corrected.no_work_reason.as_deref(),
    );
    let item = |task: &NamedTask| Item::of(units::title(&task.title)).fact(&task.task_id);
    doc.list(
        "Cannot start without it",
        TROUBLE,
        &corrected.holds_up,
        item,
    );
    doc
}

pub fn state(row: &JobRow<'_>) -> String {
    let state = match row.group {
        Group::Next if row.ready => "ready",
        Group::Next => "waiting",
        _ => row.state,
    };
    let unmerged = row.code.as_ref().and_then(|code| job::unmerged(code.state));
    let marks = unmerged
        .map(str::to_owned)
        .into_iter()
        .chain(units::auto_completed(row.auto_completed));
    marks.fold(state.to_owned(), |text, mark| format!("{text}, {mark}"))
}

fn holder(row: &JobRow<'_>) -> String {
    match (row.holder, row.holder_alive) {
        (Some(agent), is_alive) => units::agent(agent, is_alive),
        (None, Some(false)) => "(no living agent)".to_owned(),
        (None, _) => String::new(),
    }
}

fn attempt(number: usize, attempt: &Attempt<'_>) -> Item {
    let times = match (
        attempt.claimed_at.map(time_of),
        attempt.completed_at.map(time_of),
    ) {
        (Some(start), Some(end)) => Some(format!(
            "{}, for {}",
            units::local_time(start),
            units::span((end - start).max(TimeDelta::zero()))
        )),
        (Some(start), None) => Some(format!("from {}", units::local_time(start))),
        (None, end) => end.map(|end| format!("until {}", units::local_time(end))),
    };
    let facts = [
        Some(attempt.task_id.to_owned()),
        attempt.agent.map(str::to_owned),
        times,
        attempt.cost_usd.map(units::dollars),
    ];
    Item {
        marker: format!("{number}."),
        text: attempt.status.to_owned(),
        facts: facts.into_iter().flatten().collect(),
        details: attempt
            .reason
            .or(attempt.result_summary)
            .map(without_colour)
            .into_iter()
            .chain(job::ending(
                attempt.last_lines,
                attempt.left_edits,
                usize::MAX,
            ))
            .collect(),
        ..Item::default()
    }
}

fn link(link: &Link<'_>) -> Item {
    let facts = [link.task_id.filter(|_| link.title.is_some()), link.state]
        .into_iter()
        .flatten()
        .map(str::to_owned)
        .collect();
    Item {
        text: job::link(link),
        facts,
        ..Item::default()
    }
}
