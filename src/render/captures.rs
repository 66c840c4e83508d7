//! The list of captures, a comparison of two, and what `work restore` and `undo` did.

use super::doc::{ASIDE, Block, Doc, Item, Table, Tone};
use super::{units, work};
use crate::git::{ChangedPath, branch_in_words, short};
use crate::words::{count, some_of};
use crate::work::Cause;
use crate::workflow::captures::{CaptureList, Comparison, ListedCapture};
use crate::workflow::revert::{EarlierHead, Reverted};

pub fn list(list: &CaptureList) -> Doc<'_> {
    let mut doc = Doc::plain();
    if list.captures.is_empty() && !list.has_more {
        doc.text("No captures yet. Saving a note makes one.", Tone::Plain);
        return doc;
    }
    doc.blocks.push(Block::Table(Table {
        head: &["Capture", "When", "Why", "By", "Task", "Branch", "Changed"],
        rows: list.captures.iter().map(row).collect(),
        gives_way: Some(&["By", "Task"]),
    }));
    if list.has_more {
        doc.text(
            "There are older ones, which a higher --last shows.",
            Tone::Quiet,
        );
    }
    doc
}

pub fn diff(comparison: &Comparison) -> Doc<'_> {
    let mut doc = Doc::plain();
    let old = comparison
        .old
        .as_deref()
        .map_or("nothing".to_owned(), short);
    let new = comparison.new.as_deref();
    let new = new.map_or("the files now".to_owned(), short);
    let files = count(comparison.files.len(), "file");
    doc.text(
        format!("From {old} to {new}: {files} changed."),
        Tone::Plain,
    );
    match &comparison.patch {
        _ if comparison.files.is_empty() => {}
        Some(patch) => doc.blocks.push(Block::Patch(patch)),
        None => doc.list("Files", ASIDE, &comparison.files, counted),
    }
    work::add_left_out(&mut doc, &comparison.left_out, comparison.left_out.len());
    doc
}

pub fn restored(restored: &Reverted) -> Doc<'_> {
    let capture = short(restored.commit.as_deref().unwrap_or_default());
    let files = count(restored.files.len(), "file");
    let news = match restored {
        _ if restored.files.is_empty() => {
            format!("No file needs to change for the capture {capture}.")
        }
        Reverted { dry_run: true, .. } => {
            format!("This would change {files}, from the capture {capture}.")
        }
        _ => format!("Restored {files} from the capture {capture}."),
    };
    let mut doc = reverted(restored, news);
    if !restored.dry_run && !restored.files.is_empty() {
        doc.command("To take this back", "sdd undo", Tone::Quiet);
    }
    doc
}

pub fn undone(undone: &Reverted) -> Doc<'_> {
    let files = count(undone.files.len(), "file");
    let (Some(capture), Some(cause)) = (&undone.commit, undone.cause) else {
        return reverted(
            undone,
            format!("Took back a command that was cut off, in {files}."),
        );
    };
    let verb = if undone.dry_run {
        "This would take"
    } else {
        "Took"
    };
    let step = format!("the step that ended in {} ({})", short(capture), why(cause));
    let mut doc = reverted(undone, format!("{verb} back {step}, in {files}."));
    if let Some(EarlierHead { commit, branch }) = &undone.earlier_head {
        let verb = if undone.dry_run { "would go" } else { "is" };
        let branch = branch_in_words(branch.as_deref());
        doc.text(
            format!("HEAD {verb} back on {branch}, at {}.", short(commit)),
            Tone::Plain,
        );
    }
    if !undone.dry_run {
        doc.command("To take this back in turn", "sdd undo", Tone::Quiet);
    }
    doc
}

fn reverted(reverted: &Reverted, news: String) -> Doc<'_> {
    let mut doc = Doc::plain();
    doc.text(news, Tone::Good);
    work::add_written(&mut doc, "Files", &reverted.files, &reverted.removed);
    work::add_files(
        &mut doc,
        "Not brought back",
        &reverted.skipped,
        reverted.skipped.len(),
    );
    doc
}

fn row(capture: &ListedCapture) -> Vec<String> {
    let mut changed = match capture.file_count {
        0 => "nothing".to_owned(),
        1..=3 => some_of(&capture.files, 3),
        many => format!("{many} files: {}", some_of(&capture.files, 2)),
    };
    if !capture.left_out.is_empty() {
        changed += &format!("; {} left out", capture.left_out.len());
    }
    vec![
        short(&capture.commit),
        units::local_time(capture.made_at),
        why(capture.cause).to_owned(),
        capture.agent.clone(),
        capture.task_id.clone().unwrap_or_default(),
        capture.branch.clone().unwrap_or_default(),
        changed,
    ]
}

fn why(cause: Cause) -> &'static str {
    match cause {
        Cause::Note => "note",
        Cause::HandOver => "hand-over",
        Cause::Hook => "hook",
        Cause::BeforeTask => "before a task",
        Cause::BeforeWrite => "before a write",
        Cause::Resume => "resume",
        Cause::Restore => "restore",
        Cause::Undo => "undo",
        Cause::Archive => "from an archive",
        Cause::Unknown => "not recorded",
    }
}

fn counted(file: &ChangedPath) -> Item {
    let lines = match (file.lines_added, file.lines_removed) {
        (Some(added), Some(removed)) => format!("+{added} -{removed}"),
        _ => "binary".to_owned(),
    };
    Item {
        text: file.path.clone(),
        facts: vec![file.change.to_owned(), lines],
        ..Item::default()
    }
}
