//! The list of captures, as a story: each prompt, and under it the steps that changed something.

use chrono::{DateTime, Utc};

use super::doc::{ASIDE, Doc, Item, Tone};
use super::units;
use crate::git::short;
use crate::session::captures::{CaptureList, ListedCapture, ListedPrompt};
use crate::session::step_summary::{StepKind, StepSummary, cause_in_words, on_one_line};
use crate::support::words::{client_name, some_of};

pub fn list(list: &CaptureList) -> Doc<'_> {
    let mut doc = Doc::plain();
    if list.has_more {
        doc.text(
            "There are older ones, which a higher --last shows.",
            Tone::Quiet,
        );
    } else if list.captures.is_empty() {
        doc.text("No captures yet. Saving a note makes one.", Tone::Plain);
    }
    let mut others = list.other_prompts.iter().peekable();
    for captures in by_turn(&list.captures) {
        let first = &captures[captures.len() - 1];
        let step = first.step.as_ref().map(|step| &step.summary);
        let start = step.map_or(first.made_at, |step| step.at);
        while let Some(ListedPrompt { client, at, prompt }) = others.next_if(|it| it.at < start) {
            add_prompt(&mut doc, client, *at, prompt);
        }
        match step.and_then(|it| Some((it.client.as_ref()?, it.prompted_at?, it.prompt.as_ref()?)))
        {
            Some((client, at, prompt)) => add_prompt(&mut doc, client, at, prompt),
            None => doc.heading(units::local_time(first.made_at), Tone::Quiet),
        }
        let row = move |at: usize| row(&captures[captures.len() - 1 - at]);
        doc.items(captures.len(), captures.len(), row);
    }
    others.for_each(|it| add_prompt(&mut doc, &it.client, it.at, &it.prompt));
    doc
}

/// What a step was, in a few words.
pub fn action(step: &StepSummary) -> String {
    match step.kind {
        StepKind::Hand => "by hand".to_owned(),
        StepKind::Note => "a note".to_owned(),
        StepKind::Edit => format!("{} {}", step.short_command(), some_of(&step.edited, 2)),
        StepKind::Command | StepKind::Sdd => step.short_command(),
    }
}

/// Each part is one turn with what others did in the middle of it, or what lies between turns. The oldest comes first.
fn by_turn(mut captures: &[ListedCapture]) -> Vec<&[ListedCapture]> {
    let mut parts = Vec::new();
    while let Some(oldest) = captures.last() {
        let turn = prompted_at(oldest);
        let is_of_another = |it: &ListedCapture| prompted_at(it).is_some_and(|at| Some(at) != turn);
        let start = captures
            .iter()
            .rposition(is_of_another)
            .map_or(0, |at| at + 1);
        let others = captures[start..]
            .iter()
            .take_while(|it| prompted_at(it) != turn);
        let (later, part) = captures.split_at(start + others.count());
        parts.push(part);
        captures = later;
    }
    parts
}

fn prompted_at(capture: &ListedCapture) -> Option<DateTime<Utc>> {
    capture.step.as_ref()?.summary.prompted_at
}

fn add_prompt(doc: &mut Doc<'_>, client: &str, at: DateTime<Utc>, prompt: &str) {
    let (time, client) = (units::local_time(at), client_name(client));
    let heading = format!("{time}, to {client}: \"{}\"", on_one_line(prompt, 100));
    doc.heading(heading, Tone::Plain);
}

fn row(capture: &ListedCapture) -> Item {
    let step = capture.step.as_ref();
    let what = step.map_or_else(
        || cause_in_words(capture.cause).to_owned(),
        |it| action(&it.summary),
    );
    let mut facts = match capture.file_count {
        0 => Vec::new(),
        _ if step.is_some_and(|it| it.summary.edited == capture.files) => Vec::new(),
        1..=3 => vec![some_of(&capture.files, 3)],
        many => vec![format!("{many} files: {}", some_of(&capture.files, 2))],
    };
    if let Some(step) = step {
        facts.extend((!step.refs.is_empty()).then(|| some_of(&step.refs, 3)));
        facts.extend((!step.summary.has_ended).then(|| "did not end".to_owned()));
        facts.extend(step.is_taken_back.then(|| "taken back".to_owned()));
    }
    if !capture.left_out.is_empty() {
        facts.push(format!("{} left out", capture.left_out.len()));
    }
    if !capture.cause.is_automatic()
        && let Some(id) = &capture.task_id
    {
        facts.push(format!("by {} on task {id}", capture.agent));
    }
    let text = format!("{} {what}", short(&capture.commit));
    Item {
        facts,
        ..Item::of(text).marked(ASIDE.0, ASIDE.1)
    }
}
