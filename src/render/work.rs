//! Captured work, in a receipt and beside a note.

use std::collections::BTreeMap;

use super::doc::{ASIDE, Block, Doc, Item, Items, Tone};
use crate::git;
use crate::words::{count, quoted, some_of};
use crate::work::{CaptureSummary, LeftOut, OtherTasksEdit};
use crate::workflow::read::CaptureView;

const MOST_NAMED: usize = 20;
const MOST_WRITTEN: usize = 30;

pub fn add_receipt<'a>(doc: &mut Doc<'a>, work: Option<&'a CaptureSummary>, failure: Option<&str>) {
    if let Some(why) = failure {
        doc.text(format!("The files were not captured: {why}."), Tone::Busy);
    }
    let Some(work) = work else { return };
    doc.text(
        format!(
            "The checkout is captured as {}, with {}.",
            git::short(&work.commit),
            uncommitted(work.file_count)
        ),
        Tone::Plain,
    );
    if let Some(operation) = &work.operation {
        let news = format!(
            "A {operation} is unfinished, so the capture may lack what that has yet to apply."
        );
        doc.text(news, Tone::Busy);
    }
    if !work.conflicted_files.is_empty() {
        let files = some_of(&work.conflicted_files, MOST_NAMED);
        doc.text(
            format!("These files conflict, and are as they stand, markers and all: {files}"),
            Tone::Busy,
        );
    }
    add_other_tasks_edits(doc, &work.of_other_tasks);
    if !work.ignored.is_empty() {
        let ignored = some_of(&work.ignored, 5);
        doc.text(
            format!("Ignored, and so not captured: {ignored}"),
            Tone::Quiet,
        );
    }
    add_left_out(doc, &work.left_out, work.left_out_count);
}

pub fn add_other_tasks_edits(doc: &mut Doc<'_>, edits: &[OtherTasksEdit]) {
    let mut by_task: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for edit in edits {
        by_task.entry(&edit.task_id).or_default().push(&edit.path);
    }
    for (task_id, paths) in by_task {
        let paths = some_of(&paths, MOST_NAMED);
        doc.text(
            format!("It has uncommitted edits of task {task_id} too: {paths}"),
            Tone::Busy,
        );
    }
}

pub fn add_gone_files(doc: &mut Doc<'_>, work: &CaptureView) {
    if work.gone_files.is_empty() {
        return;
    }
    let files = some_of(&work.gone_files, MOST_NAMED);
    doc.text(
        format!("Edits that this note had are gone from: {files}"),
        Tone::Bad,
    );
    let from_top = |path: &String| quoted(&format!(":/{path}"));
    let paths: Vec<String> = work.gone_files.iter().map(from_top).collect();
    let command = format!(
        "sdd work restore {} -- {}",
        git::short(&work.commit),
        paths.join(" ")
    );
    doc.command("To bring them back", command, Tone::Bad);
}

/// Lists the `files` that a command changed. Those that it `removed` are marked.
pub fn add_written<'a>(
    doc: &mut Doc<'a>,
    heading: &str,
    files: &'a [String],
    removed: &'a [String],
) {
    let item = |path: &String| Item {
        text: path.clone(),
        facts: Vec::from_iter(removed.contains(path).then(|| "removed".to_owned())),
        ..Item::default()
    };
    doc.list_first(MOST_WRITTEN.min(files.len()), heading, ASIDE, files, item);
}

pub fn add_field(doc: &mut Doc<'_>, work: &CaptureView) {
    let captured = captured_as(&work.commit, work.file_count);
    match (work.is_here, work.file_count) {
        (true, _) => doc.field("Work", captured),
        (false, 0) => {}
        (false, _) => doc.toned_field(
            "Work",
            captured + ", but this repository does not have it",
            Tone::Bad,
        ),
    }
}

pub fn add_left_out<'a>(doc: &mut Doc<'a>, files: &'a [LeftOut], total: usize) {
    add_files(doc, "Left out of the capture", files, total);
}

pub fn add_files<'a>(doc: &mut Doc<'a>, heading: &str, files: &'a [LeftOut], total: usize) {
    if files.is_empty() {
        return;
    }
    let item = |at: usize| Item {
        marker: "-".to_owned(),
        text: match &files[at] {
            LeftOut {
                path,
                reason,
                is_older: false,
            } => format!("{path}: {reason}"),
            LeftOut { path, reason, .. } => {
                format!("{path}: {reason}, so the capture has an older version")
            }
        },
        ..Item::default()
    };
    doc.blocks
        .push(Block::Heading(heading.to_owned(), Tone::Bad));
    doc.blocks.push(Block::Items(Items::new(files.len(), item)));
    doc.blocks
        .extend((total > files.len()).then(|| Block::More(total - files.len())));
}

pub fn captured_as(commit: &str, file_count: usize) -> String {
    format!(
        "captured as {}, with {}",
        git::short(commit),
        uncommitted(file_count)
    )
}

fn uncommitted(files: usize) -> String {
    if files == 0 {
        "nothing uncommitted".to_owned()
    } else {
        count(files, "uncommitted file")
    }
}
