//! What a sync received and sent.

use std::collections::BTreeSet;

use super::doc::{ASIDE, Doc, Item, TROUBLE, Tone};
use super::{units, work};
use crate::git::branch_in_words;
use crate::support::words::{count, some_of};
use crate::sync::exchange::{Synced, Tally};

const MOST_NAMED: usize = 100;

pub fn view(synced: &Synced) -> Doc<'_> {
    let mut doc = Doc::plain();
    doc.field("Remote", &synced.remote);
    let sent = synced.sent.as_ref().map(tally).unwrap_or_default();
    let removed = Some(synced.removed.len()).filter(|removed| *removed > 0);
    let removed = removed.map(|removed| count(removed, "old capture") + " there");
    if synced.dry_run {
        doc.field("To send", sent);
        doc.field("To remove", removed.unwrap_or_default());
    } else {
        doc.field("Received", tally(&synced.received));
        doc.field("Sent", sent);
        doc.field("Removed", removed.unwrap_or_default());
    }
    for sent in &synced.work {
        let parts = [
            (sent.commits, "unpushed commit"),
            (sent.files.len(), "uncommitted file"),
        ];
        let mut parts = counts(&parts).join(" and ");
        if parts.is_empty() {
            parts = "no new commit, and no uncommitted file".to_owned();
        }
        let branch = branch_in_words(sent.branch.as_deref());
        let what = match sent.is_state {
            true => "A checkout's state and recap".to_owned(),
            false => format!("Task {}", sent.task_id),
        };
        doc.text(format!("{what}, on {branch}: {parts}."), Tone::Plain);
    }
    let new_files = synced.work.iter().flat_map(|sent| &sent.new_files);
    let new_files = Vec::from_iter(new_files.collect::<BTreeSet<_>>());
    doc.list(
        "New files, which are in no commit",
        ASIDE,
        new_files,
        |path| Item::of(*path),
    );
    doc.list("Held back", TROUBLE, &synced.held_back, |held| {
        Item::of(&held.capture).detail(&held.reason)
    });
    let stays = &synced.stays[..synced.stays.len().min(MOST_NAMED)];
    let heading = format!("Not sent ({})", count(synced.left_out_count, "file"));
    work::add_files(&mut doc, &heading, stays, synced.stays.len());
    if !stays.is_empty() {
        let way = "To send a file that git ignored, add it to git. To send one that looks like a secret, use --allow PATH.";
        doc.text(way, Tone::Quiet);
    }
    if synced.has_edits_of_no_task {
        let intro =
            "You hold no task on this branch, so this sync has not captured your edits. To add one";
        doc.command(intro, "sdd task add TITLE --accept", Tone::Busy);
    }
    if synced.auto {
        doc.text(
            "Your clients' hooks, from `sdd setup`, push in the background.",
            Tone::Quiet,
        );
    }
    if synced.sessions {
        doc.text("Syncs with this remote carry your sessions.", Tone::Quiet);
    }
    if !synced.other_projects.is_empty() {
        let folders = some_of(&synced.other_projects, 10);
        doc.text(
            format!("The remote also has the records of other projects of this repository, in: {folders}"),
            Tone::Plain,
        );
        doc.text(
            "To get one's, run from the top: mkdir -p FOLDER/.sdd && sdd sync -C FOLDER",
            Tone::Quiet,
        );
    }
    for lost in &synced.lost_tasks {
        let (agent, task_id, status) = (&lost.agent, &lost.task_id, &lost.status);
        let title = units::inline_title(&lost.title);
        let by = lost.holder.as_ref().map(|holder| format!(" by {holder}"));
        let by = by.unwrap_or_default();
        doc.text(
            format!("{agent} no longer holds task {task_id} ({title}): it is {status}{by}. Its notes stay in the log."),
            Tone::Bad,
        );
    }
    doc
}

pub fn auto_is_off<'a>() -> Doc<'a> {
    let mut doc = Doc::plain();
    doc.text("The hooks of this clone do not push.", Tone::Plain);
    doc
}

fn tally(tally: &Tally) -> String {
    let counts = counts(&[
        (tally.task_records, "task record"),
        (tally.notes, "note"),
        (tally.takeover_events, "takeover event"),
        (tally.captures.len(), "capture"),
    ]);
    if counts.is_empty() {
        "nothing".to_owned()
    } else {
        counts.join(", ")
    }
}

/// Words each number with its noun, and leaves out those that are zero.
fn counts(numbers: &[(usize, &str)]) -> Vec<String> {
    let some = numbers.iter().filter(|(n, _)| *n > 0);
    some.map(|(n, noun)| count(*n, noun)).collect()
}
