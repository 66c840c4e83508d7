//! Runs in rows, and the jobs that fail now and then.

use super::doc::{Block, Caps, Doc, Item, TROUBLE, Table, Tone};
use super::units;
use crate::run::runs::{FlakyJob, RunSummary, Runs};
use crate::support::words::{clip, count};

pub fn list(Runs { runs, flaky_jobs }: &Runs) -> Doc<'_> {
    let mut doc = Doc::plain();
    if runs.is_empty() {
        doc.text("No snapshot of any run was found.", Tone::Plain);
        return doc;
    }
    doc.blocks.push(Block::Table(Table {
        head: &[
            "Snapshot", "Started", "Outcome", "Done", "Attn", "Took", "Cost", "Run", "Goal",
        ],
        rows: runs.iter().map(row).collect(),
        gives_way: Some(&["Run", "Attn", "Snapshot", "Took", "Cost", "Done"]),
    }));
    let cause = |run: &RunSummary| Some((run.last.id.clone(), run.last.run.clone()?.cause?));
    let causes = Vec::from_iter(runs.iter().filter_map(cause));
    doc.list("Runs that stopped short", TROUBLE, causes, |(id, cause)| {
        Item::of(id).detail(cause)
    });
    let shown = Caps::Page.shown(flaky_jobs.len());
    doc.list_first(
        shown,
        "Jobs that fail now and then",
        TROUBLE,
        flaky_jobs,
        |job| Item::of(units::title(&job.title)).fact(how_often(job)),
    );
    doc
}

fn row(run: &RunSummary) -> Vec<String> {
    let last = &run.last;
    vec![
        last.id.clone(),
        units::local_time(run.start()),
        run.outcome.words().to_owned(),
        format!("{}/{}", last.counts.done, last.counts.total),
        last.counts.attention.to_string(),
        run.duration_seconds
            .map(units::duration)
            .unwrap_or_default(),
        units::cost_in_a_row(last),
        last.run
            .as_ref()
            .and_then(|run| run.id.clone())
            .unwrap_or_default(),
        clip(&last.goal, 200),
    ]
}

fn how_often(job: &FlakyJob) -> String {
    let ways = [("failed", job.failed), ("needed a retry", job.retried)];
    let ways = ways.iter().filter(|(_, times)| *times > 0);
    let ways: Vec<String> = ways
        .map(|(way, times)| format!("{way} in {times}"))
        .collect();
    format!("{} of {}", ways.join(" and "), count(job.runs, "run"))
}
