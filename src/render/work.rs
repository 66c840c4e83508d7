//! Captured work, in a receipt and beside a note.

use super::doc::{ASIDE, Doc, Item, Tone};
use crate::git;
use crate::notes::capturing::WorkReceipt;
use crate::notes::read::CaptureView;
use crate::support::words::{count, quoted, some_of};
use crate::work::LeftOut;

const MOST_NAMED: usize = 20;
const MOST_WRITTEN: usize = 30;

pub fn add_receipt<'a>(doc: &mut Doc<'a>, receipt: &'a WorkReceipt) {
    if let Some(why) = &receipt.no_work_reason {
        doc.text(format!("The files were not captured: {why}."), Tone::Busy);
    }
    let Some(work) = &receipt.work else { return };
    let captured = captured_as(&work.commit, work.file_count);
    doc.text(format!("The checkout is {captured}."), Tone::Plain);
    if !work.ignored.is_empty() {
        let ignored = some_of(&work.ignored, 5);
        doc.text(
            format!("Ignored, and so not captured: {ignored}"),
            Tone::Quiet,
        );
    }
    add_left_out(doc, &work.left_out, work.left_out_count);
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
    doc.list_first(MOST_WRITTEN, heading, ASIDE, files, item);
}

pub fn add_field(doc: &mut Doc<'_>, work: &CaptureView) {
    let captured = captured_as(&work.commit, work.file_count);
    match (work.is_here, work.file_count) {
        (true, _) => doc.field("Work", captured),
        (false, 0) => {}
        _ if work.has_later_work => doc.field("Work", "captured again since this note"),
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
    let item = |at: usize| Item::of(with_reason(&files[at])).marked("-", Tone::Plain);
    doc.heading(heading, Tone::Bad);
    doc.items(files.len(), total, item);
}

pub fn with_reason(file: &LeftOut) -> String {
    let mut text = format!("{}: {}", file.path, file.reason);
    if file.is_older {
        text += ", so the capture has an older version";
    }
    text
}

pub fn captured_as(commit: &str, file_count: usize) -> String {
    let uncommitted = match file_count {
        0 => "nothing uncommitted".to_owned(),
        files => count(files, "uncommitted file"),
    };
    format!("captured as {}, with {uncommitted}", git::short(commit))
}
