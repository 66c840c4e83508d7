//! Jobs in rows, one job in full, and receipts for changes to a task.

use chrono::TimeDelta;

use super::doc::{ASIDE, Block, Doc, Item, NEXT, TROUBLE, Table, Tone};
use super::{job, note, units, work};
use crate::notes::add::Added;
use crate::notes::correct::Corrected;
use crate::notes::finish::Finished;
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
            number(row.priority),
            number(Some(row.attempt).filter(|attempt| *attempt > 1)),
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
    note::add_title(&mut doc, job.task_id, job.title);
    let tone = match job.group {
        Group::Attention => Tone::Bad,
        _ => Tone::Plain,
    };
    doc.toned_field("State", state(job), tone);
    doc.field("Code", job.code.as_ref().map(job::code).unwrap_or_default());
    doc.field("Holder", holder(job));
    doc.field("Role", job.role.unwrap_or_default());
    doc.field("Priority", number(job.priority));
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
    let (id, title) = (&added.task_id, units::inline_title(&added.title));
    doc.text(format!("{verb} task {id}: {title}"), Tone::Good);
    doc.field("Retries", added.retry_of.as_deref().unwrap_or_default());
    doc.field("After", added.depends_on.join(", "));
    doc
}

pub fn finished(task: &Finished) -> Doc<'_> {
    let news = format!("Marked task {} {}", task.task_id, task.outcome);
    let mut doc = receipt(&news, &task.title);
    work::add_receipt(&mut doc, &task.captured);
    doc
}

pub fn corrected(task: &Corrected) -> Doc<'_> {
    let news = format!("{} task {}", capitalised(task.outcome), task.task_id);
    let mut doc = receipt(&news, &task.title);
    work::add_receipt(&mut doc, &task.captured);
    let heading = "Cannot start without it";
    doc.list(heading, TROUBLE, &task.holds_up, note::named_task);
    doc
}

fn receipt<'a>(news: &str, title: &str) -> Doc<'a> {
    let mut doc = Doc::plain();
    let title = units::inline_title(title);
    doc.text(format!("{news}: {title}"), Tone::Good);
    doc
}

pub fn state(row: &JobRow<'_>) -> String {
    let state = match row.group {
        Group::Next if row.ready => "ready",
        Group::Next => "waiting",
        _ => row.state,
    };
    let unmerged = row.code.as_ref().and_then(|code| job::unmerged(code.state));
    let mut words = vec![state.to_owned()];
    words.extend(unmerged.map(str::to_owned));
    words.extend(units::auto_completed(row.auto_completed));
    words.join(", ")
}

fn number(number: Option<impl ToString>) -> String {
    number.map(|it| it.to_string()).unwrap_or_default()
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
    let report = attempt.reason.or(attempt.result_summary);
    let ending = job::ending(attempt.last_lines, attempt.left_edits, usize::MAX);
    Item::of(attempt.status)
        .marked(format!("{number}."), Tone::Plain)
        .fact(attempt.task_id)
        .facts(attempt.agent.map(str::to_owned))
        .facts(times)
        .facts(attempt.cost_usd.map(units::dollars))
        .details(report.map(without_colour))
        .details(ending)
}

fn link(link: &Link<'_>) -> Item {
    let id = link.task_id.filter(|_| link.title.is_some());
    let facts = id.into_iter().chain(link.state);
    Item::of(job::link(link)).facts(facts.map(str::to_owned))
}
