//! Snapshots in rows: the list, and what was pruned or reported on.

use std::path::Path;

use super::doc::{Block, Doc, Table, Tone};
use super::units;
use crate::git;
use crate::run::snapshot::retention::Pruned;
use crate::run::snapshot::summary::SnapshotSummary;
use crate::session::retention::PrunedWork;
use crate::support::words::{clip, count};
use crate::tasks::RunState;

pub fn list(snapshots: &[SnapshotSummary], is_filtered: bool) -> Doc<'_> {
    let mut doc = Doc::plain();
    match (snapshots, is_filtered) {
        ([], true) => doc.text("No snapshot is in that range or folder.", Tone::Plain),
        ([], false) => doc.text(
            "There are no snapshots yet. Take one with `sdd checkpoint`.",
            Tone::Plain,
        ),
        _ => add_table(&mut doc, snapshots),
    }
    doc
}

pub fn reported<'a>(snapshot: &str, output: &Path, jobs_left_out: usize) -> Doc<'a> {
    let mut doc = Doc::plain();
    let output = output.display();
    let words = format!("Wrote the report on snapshot {snapshot} to {output}.");
    doc.text(words, Tone::Good);
    if jobs_left_out > 0 {
        let words = format!("Its list of jobs leaves out {jobs_left_out}.");
        doc.text(words, Tone::Quiet);
    }
    doc
}

pub fn pruned<'a>(pruned: &Pruned, work: Option<&PrunedWork>) -> Doc<'a> {
    let mut doc = Doc::plain();
    let (verb, keep) = match pruned.dry_run {
        true => ("Would remove", "keep"),
        false => ("Removed", "kept"),
    };
    let mut tell = |what: String| doc.text(format!("{verb} {what}."), Tone::Plain);
    let removed = count(pruned.removed.len(), "snapshot");
    tell(format!("{removed} and {keep} {}", pruned.kept.len()));
    if let Some(work) = work {
        let removed = count(work.removed.len() + work.expired.len(), "capture");
        tell(format!(
            "{removed} that no job needs, and {keep} {} that jobs may still need",
            work.kept
        ));
    }
    if pruned.drafts_removed > 0 {
        let removed = count(pruned.drafts_removed, "draft");
        tell(format!("{removed} that a killed process left"));
    }
    add_table(&mut doc, &pruned.removed);
    doc
}

fn add_table(doc: &mut Doc<'_>, snapshots: &[SnapshotSummary]) {
    let row = |brief: &SnapshotSummary| {
        let counts = brief.counts;
        let run = brief.run.as_ref();
        let (filled, empty) = units::bar(counts, 8);
        let (footnote, attention) = match brief.complete {
            true => ("", counts.attention.to_string()),
            false => ("*", "?".to_owned()),
        };
        vec![
            brief.id.clone(),
            units::local_time(brief.time()),
            git::short(&brief.git_sha),
            format!("{filled}{empty} {}/{}{footnote}", counts.done, counts.total),
            counts.in_flight.to_string(),
            counts.next.to_string(),
            attention,
            units::cost_in_a_row(brief),
            run.and_then(|run| run.id.clone()).unwrap_or_default(),
            run.map(|run| run.state)
                .filter(|state| *state != RunState::Unknown)
                .map_or("", RunState::name)
                .to_owned(),
            clip(&brief.goal, 200),
        ]
    };
    if !snapshots.is_empty() {
        doc.blocks.push(Block::Table(Table {
            head: &[
                "Id", "Time", "Commit", "Done", "Busy", "Next", "Attn", "Cost", "Run", "State",
                "Goal",
            ],
            rows: snapshots.iter().map(row).collect(),
            gives_way: Some(&[
                "Commit", "Next", "Busy", "Run", "Attn", "Time", "Cost", "State", "Done",
            ]),
        }));
    }
    if snapshots.iter().any(|brief| !brief.complete) {
        doc.text(
            "* In Bernstein's format, which may leave tasks out.",
            Tone::Quiet,
        );
    }
}
