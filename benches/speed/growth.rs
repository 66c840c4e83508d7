//! Time and memory at one size and at ten times that.

use serde_json::{Value, json};

use crate::measure::Cost;
use crate::support::bernstein::in_full;
use crate::support::*;

const ROUNDS: usize = 11;

/// Fills a project for a size, and returns text that the command's output must hold.
type Setup = fn(&Sandbox, usize) -> String;

/// Half the tasks are one chain of dependencies, and half are retries of one job.
fn chained_journal(project: &Sandbox, size: usize) -> String {
    let link = |n: usize| {
        let (id, before) = (n.to_string(), n.saturating_sub(2).to_string());
        match n {
            0 | 1 => task(&id, "done"),
            _ if n.is_multiple_of(2) => with(task(&id, "open"), json!({"depends_on": [before]})),
            _ => retry(&id, "failed", &before),
        }
    };
    let numbers: Vec<usize> = (0..size).collect();
    let lines = |chunk: &[usize]| {
        journal(&in_full(
            &chunk.iter().copied().map(link).collect::<Vec<_>>(),
        ))
    };
    project.write(
        ".sdd/runtime/tasks.jsonl",
        numbers.chunks(1000).map(lines).collect::<String>(),
    );
    format!("1 of {} jobs done", size / 2 + 1)
}

fn snapshots(project: &Sandbox, size: usize) -> String {
    let snapshot = project.snapshot_of(&many(50, &["done", "open"]));
    for second in 1_700_000_001..1_700_000_000 + size {
        let copy = with(snapshot.clone(), json!({"timestamp": second}));
        project.write(
            &format!(".sdd/sessions/{second}-checkpoint.json"),
            format!("{copy:#}"),
        );
    }
    (1_700_000_000 + size - 1).to_string()
}

fn revisions(project: &Sandbox, tasks: usize, each: usize) -> String {
    project.write_journal(
        &(0..tasks)
            .map(|n| held(&n.to_string(), "a"))
            .collect::<Vec<Value>>(),
    );
    let saved =
        project.json("note save 0 --offline --agent a --progress First --file a.rs --next One");
    let first = read_json(saved["path"].as_str().unwrap());
    for (task, sequence) in (0..tasks)
        .flat_map(|task| (1..=each).map(move |sequence| (task, sequence)))
        .skip(1)
    {
        let mut revision = with(
            first.clone(),
            json!({"task_id": task.to_string(), "sequence": sequence}),
        );
        revision["checkpoint"]["progress"] = json!(format!("Revision {sequence}."));
        let name = format!(
            "note-{}-{sequence:06}-{}.json",
            first["claimed_at_ms"],
            first["id"].as_str().unwrap()
        );
        project.write(
            &format!(".sdd/notes/task-{task}/{name}"),
            format!("{revision:#}"),
        );
    }
    format!("Revision {each}.")
}

/// The two sizes take turns, so that a machine whose speed drifts slows both alike.
fn measure(setup: Setup, size: usize, line: &str) -> [Cost; 2] {
    let words: Vec<&str> = [sandbox::SDD].into_iter().chain(line.split(' ')).collect();
    let mut sides = [size, size * 10].map(|size| {
        let project = Sandbox::new();
        (setup(&project, size), project, Vec::new())
    });
    for _ in 0..ROUNDS {
        for (expected, project, costs) in &mut sides {
            let (cost, output) = Cost::of(project, &words);
            assert!(output.contains(&*expected), "no `{expected}` in:\n{output}");
            costs.push(cost);
        }
    }
    sides.map(|(_, _, costs)| Cost::typical(&costs))
}

pub fn report() {
    let inbox = "inbox --offline --agent a";
    let cases: [(&str, &str, usize, Setup); 4] = [
        (
            "checkpoint --offline",
            "tasks in a journal",
            20_000,
            chained_journal,
        ),
        ("list", "snapshots of 50 tasks", 1000, snapshots),
        (inbox, "revisions on one task", 1000, |project, size| {
            revisions(project, 1, size)
        }),
        (inbox, "revisions, ten a task", 1000, |project, size| {
            revisions(project, size / 10, 10)
        }),
    ];
    println!(
        "| Command | Input | Wall ms | Peak MB | At ten times the input: wall ms | Peak MB |\n|---|---|---|---|---|---|"
    );
    for (line, input, size, setup) in cases {
        let [small, large] = measure(setup, size, line);
        let grown = |small: f64, large: f64| format!("{large:.0} ({:.1}x)", large / small);
        println!(
            "| `{}` | {size} {input} | {:.0} | {:.0} | {} | {} |",
            line.split(' ').next().unwrap(),
            small.wall_ms,
            small.peak_mb,
            grown(small.wall_ms, large.wall_ms),
            grown(small.peak_mb, large.peak_mb),
        );
    }
}
