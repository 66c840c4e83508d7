//! A comparison of two captures, and what `work restore`, `undo` and `redo` did.

use super::doc::{ASIDE, Block, Doc, Item, TROUBLE, Tone};
use super::{steps, work};
use crate::git::{ChangedPath, branch_in_words, short};
use crate::session::captures::Comparison;
use crate::session::revert::{EarlierHead, Reverted};
use crate::support::words::count;

pub fn diff(comparison: &Comparison) -> Doc<'_> {
    let mut doc = Doc::plain();
    let name = |id: &Option<String>, or_else: &str| id.as_deref().map_or(or_else.to_owned(), short);
    let old = name(&comparison.old, "nothing");
    let new = name(&comparison.new, "the files now");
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
        _ if restored.files.is_empty() && !restored.skipped.is_empty() => {
            format!("No file can be restored from the capture {capture}.")
        }
        _ if restored.files.is_empty() => {
            format!("No file needs to change for the capture {capture}.")
        }
        Reverted { dry_run: true, .. } => {
            format!("This would change {files}, from the capture {capture}.")
        }
        _ => format!("Restored {files} from the capture {capture}."),
    };
    let mut doc = Doc::plain();
    doc.text(news, Tone::Good);
    add_files(&mut doc, restored);
    if !restored.dry_run && !restored.files.is_empty() {
        doc.command("To take this back", "sdd undo", Tone::Quiet);
    }
    doc
}

pub fn undone(undone: &Reverted) -> Doc<'_> {
    let subject = undone.subject();
    let changes_nothing =
        undone.files.is_empty() && undone.refs.is_empty() && undone.earlier_head.is_none();
    let news = match (undone.dry_run, undone.is_redo) {
        _ if changes_nothing => format!("Nothing here needs to change for {subject}."),
        (true, false) => format!("This would take back {subject}."),
        (true, true) => format!("This would bring back {subject}."),
        (false, false) => format!("Took back {subject}."),
        (false, true) => format!("Brought back {subject}."),
    };
    let mut doc = Doc::plain();
    doc.text(news, Tone::Good);
    if let Some(EarlierHead { commit, branch }) = &undone.earlier_head {
        let verb = if undone.dry_run { "would go" } else { "is" };
        let branch = branch_in_words(branch.as_deref());
        let at = match &**commit {
            "" => "with no commit".to_owned(),
            commit => format!("at {}", short(commit)),
        };
        doc.text(format!("HEAD {verb} back on {branch}, {at}."), Tone::Plain);
    }
    if undone.steps.len() > 1 || undone.is_turn {
        doc.list("Steps", ASIDE, &undone.steps, |step| {
            Item::of(steps::action(step))
        });
    }
    add_files(&mut doc, undone);
    doc.list("Branches and stashes", ASIDE, &undone.refs, |it| {
        Item::of(it)
    });
    doc.list("Not taken back", TROUBLE, &undone.stays, |it| Item::of(it));
    if !undone.dry_run && !undone.is_redo && !undone.steps.is_empty() && !changes_nothing {
        doc.command("To have it again", "sdd redo", Tone::Quiet);
    }
    doc
}

fn add_files<'a>(doc: &mut Doc<'a>, reverted: &'a Reverted) {
    work::add_written(doc, "Files", &reverted.files, &reverted.removed);
    let skipped = &reverted.skipped;
    work::add_files(doc, "Not brought back", skipped, skipped.len());
}

fn counted(file: &ChangedPath) -> Item {
    let lines = match (file.lines_added, file.lines_removed) {
        (Some(added), Some(removed)) => format!("+{added} -{removed}"),
        _ => "binary".to_owned(),
    };
    Item::of(&file.path).fact(file.change).fact(lines)
}
