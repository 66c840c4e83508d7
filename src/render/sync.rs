//! What a sync received and sent.

use super::doc::{Doc, Tone};
use super::units;
use crate::sync::exchange::{LostTask, Synced, Tally};
use crate::words::{count, some_of};

pub fn view(synced: &Synced) -> Doc<'_> {
    let mut doc = Doc::plain();
    doc.field("Remote", &synced.remote);
    doc.field("Received", tally(&synced.received));
    doc.field("Sent", synced.sent.as_ref().map(tally).unwrap_or_default());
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
    for LostTask {
        task_id,
        title,
        agent,
        status,
        holder,
    } in &synced.lost_tasks
    {
        let title = units::title(title).replace('\n', " ");
        let by = holder
            .as_ref()
            .map(|holder| format!(" by {holder}"))
            .unwrap_or_default();
        doc.text(
            format!("{agent} no longer holds task {task_id} ({title}): it is {status}{by}. Its notes stay in the log."),
            Tone::Bad,
        );
    }
    doc
}

fn tally(
    Tally {
        notes,
        takeover_events,
        task_records,
        captures,
    }: &Tally,
) -> String {
    let kinds = [
        (*task_records, "task record"),
        (*notes, "note"),
        (*takeover_events, "takeover event"),
        (captures.len(), "capture"),
    ];
    let counts: Vec<String> = kinds
        .into_iter()
        .filter(|(n, _)| *n > 0)
        .map(|(n, noun)| count(n, noun))
        .collect();
    if counts.is_empty() {
        "nothing".to_owned()
    } else {
        counts.join(", ")
    }
}
