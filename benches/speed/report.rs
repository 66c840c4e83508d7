//! The report on a huge session.

use crate::measure::Cost;
use crate::support::reports;
use crate::support::sandbox::SDD;

const ROUNDS: usize = 11;

pub fn report() {
    let project = reports::huge();
    let costs: Vec<Cost> = (0..ROUNDS)
        .map(|_| Cost::of(&project, &[SDD, "report", "--output", "report.html"]).0)
        .collect();
    let (
        Cost {
            wall_ms, peak_mb, ..
        },
        html,
    ) = (Cost::typical(&costs), project.read("report.html"));
    assert!(html.contains("of 20000 jobs done"));
    println!("| `report` on | Wall ms | Peak MB | File MB |\n|---|---|---|---|");
    println!(
        "| 20,000 tasks | {wall_ms:.0} | {peak_mb:.0} | {:.2} |\n",
        html.len() as f64 / 1e6
    );
}
