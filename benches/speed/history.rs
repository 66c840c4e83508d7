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

fn many_nights() {
    let project = Sandbox::new();
    let mut tasks = session(200);
    for task in &mut tasks {
        let id = format!("NIGHT-{}", task["id"].as_str().unwrap());
        *task = with(task.take(), json!({"id": id, "depends_on": []}));
    }
    let snapshot = with(project.snapshot_of(&tasks), json!({"timestamp": "SECOND"}));
    let text = format!("{snapshot:#}");
    for second in (FIRST_SECOND..).step_by(86_400).take(SNAPSHOTS) {
        let second = second.to_string();
        project.write(
            &format!("nights/{second}/{second}-checkpoint.json"),
            text.replace("\"SECOND\"", &second)
                .replace("NIGHT", &second),
        );
    }
    let runs = project.json("list nights --runs")["runs"].take();
    assert_eq!(runs.as_array().unwrap().len(), SNAPSHOTS);
    let costs: Vec<Cost> = (0..ROUNDS)
        .map(|_| Cost::of(&project, &[SDD, "list", "nights", "--runs"]).0)
        .collect();
    let Cost {
        wall_ms, peak_mb, ..
    } = Cost::typical(&costs);
    println!("| `sdd list --runs` on 1,000 artifacts of 200 jobs | {wall_ms:.0} | {peak_mb:.0} |");
}

pub fn report() {
    beside_cat();
    many_nights();
    showing_everything();
}
