//! Captured work, in a receipt and beside a note.

use super::doc::{Block, Doc, Item, Items, Tone};
use crate::capture::{CaptureSummary, LeftOut};
use crate::git;
use crate::words::{count, some_of};
use crate::workflow::read::CaptureView;

const MOST_NAMED: usize = 20;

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
    if !work.conflicted_files.is_empty() {
        let files = some_of(&work.conflicted_files, MOST_NAMED);
        doc.text(
            format!("A merge is unfinished, so these are as they stand, markers and all: {files}"),
            Tone::Busy,
        );
    }
    add_left_out(doc, &work.left_out, work.left_out_count);
}

pub fn add_field(doc: &mut Doc<'_>, work: &CaptureView) {
    let captured = format!(
        "captured as {}, with {}",
        git::short(&work.commit),
        uncommitted(work.file_count)
    );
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
        text: format!("{}: {}", files[at].path, files[at].reason),
        ..Item::default()
    };
    doc.blocks
        .push(Block::Heading(heading.to_owned(), Tone::Bad));
    doc.blocks.push(Block::Items(Items::new(files.len(), item)));
    doc.blocks
        .extend((total > files.len()).then(|| Block::More(total - files.len())));
}

fn uncommitted(files: usize) -> String {
    if files == 0 {
        "nothing uncommitted".to_owned()
    } else {
        count(files, "uncommitted file")
    }
}
