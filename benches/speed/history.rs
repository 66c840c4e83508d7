//! Looking back over a long history beside `cat` of its files, and showing a huge snapshot.

use serde_json::json;

use crate::measure::Cost;
use crate::rivals::session;
use crate::support::sandbox::SDD;
use crate::support::*;

const SNAPSHOTS: usize = 1000;
const ROUNDS: usize = 11;
const FIRST_SECOND: usize = 1_700_000_000;

fn long_history() -> Sandbox {
    let project = Sandbox::new();
    let snapshot = project.snapshot_of(&session(2000));
    std::fs::remove_file(snapshot["path"].as_str().unwrap()).unwrap();
    let text = format!("{:#}", with(snapshot, json!({"timestamp": "SECOND"})));
    for second in (FIRST_SECOND..).step_by(60).take(SNAPSHOTS) {
        project.write(
            &format!(".sdd/sessions/{second}-checkpoint.json"),
            text.replace("\"SECOND\"", &second.to_string()),
        );
    }
    project
}

fn beside_cat() {
    let project = long_history();
    let (first_call, _) = Cost::of(&project, &[SDD, "list"]);
    let oldest = FIRST_SECOND.to_string();
    let commands: [(&str, &[&str], &str); 4] = [
        (
            "`cat` of the files",
            &["sh", "-c", "cat .sdd/sessions/*.json > /dev/null"],
            "",
        ),
        ("`sdd list`", &[SDD, "list"], &oldest),
        (
            "`sdd diff --since` the oldest",
            &[SDD, "diff", "--since", "2023-11-14T22:13:30Z"],
            &oldest,
        ),
        (
            "`sdd prune --keep-last 1000`",
            &[SDD, "prune", "--keep-last", "1000"],
            "kept 1000",
        ),
    ];
    let mut costs = commands.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, words, expected), costs) in commands.iter().zip(&mut costs) {
            let (cost, output) = Cost::of(&project, words);
            assert!(output.contains(expected), "no `{expected}` in:\n{output}");
            costs.push(cost);
        }
    }
    println!("| Command | Wall ms | Peak MB |\n|---|---|---|");
    let rows = commands
        .iter()
        .zip(&costs)
        .map(|((name, ..), costs)| (*name, Cost::typical(costs)));
    for (
        name,
        Cost {
            wall_ms, peak_mb, ..
        },
    ) in rows.chain([("`sdd list`, the first time", first_call)])
    {
        println!("| {name} | {wall_ms:.0} | {peak_mb:.0} |");
    }
}

fn showing_everything() {
    println!("\n| `show --all` of | File MB | Wall ms | Peak MB |\n|---|---|---|---|");
    let tall = vec![with(
        task("tall", "open"),
        json!({"title": "line\n".repeat(250_000)}),
    )];
    for (name, tasks) in [
        ("200,000 tasks", session(200_000)),
        ("a title of 250,000 lines", tall),
    ] {
        let project = Sandbox::new();
        project.write_journal(&tasks);
        project.sdd("checkpoint --offline").ok();
        let file_mb = project.snapshots()[0].metadata().unwrap().len() as f64 / 1e6;
        let (
            Cost {
                wall_ms, peak_mb, ..
            },
            output,
        ) = Cost::of(&project, &[SDD, "show", "--all"]);
        assert!(output.lines().count() > 200_000);
        println!("| {name} | {file_mb:.0} | {wall_ms:.0} | {peak_mb:.0} |");
    }
    println!();
}

pub fn report() {
    beside_cat();
    showing_everything();
}
