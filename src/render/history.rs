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
    doc.text(
        format!(
            "Wrote the report on snapshot {snapshot} to {}.",
            output.display()
        ),
        Tone::Good,
    );
    if jobs_left_out > 0 {
        doc.text(
            format!("Its list of jobs leaves out {jobs_left_out}."),
            Tone::Quiet,
        );
    }
    doc
}

pub fn pruned<'a>(
    Pruned {
        dry_run,
        removed,
        kept,
        drafts_removed,
    }: &'a Pruned,
    work: Option<&PrunedWork>,
) -> Doc<'a> {
    let mut doc = Doc::plain();
    let (verb, keep) = if *dry_run {
        ("Would remove", "keep")
    } else {
        ("Removed", "kept")
    };
    doc.text(
        format!(
            "{verb} {} and {keep} {}.",
            count(removed.len(), "snapshot"),
            kept.len()
        ),
        Tone::Plain,
    );
    if let Some(work) = work {
        let removed = count(work.removed.len() + work.expired.len(), "capture");
        let kept = work.kept;
        doc.text(
            format!(
                "{verb} {removed} that no job needs, and {keep} {kept} that jobs may still need."
            ),
            Tone::Plain,
        );
    }
    if *drafts_removed > 0 {
        doc.text(
            format!(
                "{verb} {} that a killed process left.",
                count(*drafts_removed, "draft")
            ),
            Tone::Plain,
        );
    }
    add_table(&mut doc, removed);
    doc
}

fn add_table(doc: &mut Doc<'_>, snapshots: &[SnapshotSummary]) {
    let row = |brief: &SnapshotSummary| {
        let counts = brief.counts;
        let run = brief.run.as_ref();
        let (filled, empty) = units::bar(counts.done, counts.total, 8);
        vec![
            brief.id.clone(),
            units::local_time(brief.time()),
            git::short(&brief.git_sha),
            format!(
                "{filled}{empty} {}/{}{}",
                counts.done,
                counts.total,
                if brief.complete { "" } else { "*" }
            ),
            counts.in_flight.to_string(),
            counts.next.to_string(),
            if brief.complete {
                counts.attention.to_string()
            } else {
                "?".to_owned()
            },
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
