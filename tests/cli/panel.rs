//! What people see.

use serde_json::{Value, json};

use crate::support::*;

fn frozen() -> String {
    format!(
        "show '{}'",
        fixture("formats/v1/1798181269-checkpoint.json")
    )
}

fn columns(line: &str) -> usize {
    rich_rust::cells::cell_len(line)
}

#[test]
fn the_sample_run_reads_well_narrow_wide_and_as_markdown() {
    let project = Sandbox::without_git();
    project.write(
        "run.jsonl",
        std::fs::read(fixture("sample-run.jsonl")).unwrap(),
    );
    for (name, width, format) in [
        ("narrow", "40", "text"),
        ("wide", "120", "text"),
        ("markdown", "80", "markdown"),
    ] {
        let mut command = project.command(&format!(
            "checkpoint --goal 'Ship the orders API' --from run.jsonl --format {format}"
        ));
        let run = Run::of(command.env("COLUMNS", width)).ok();
        assert_eq!(run.stderr, "");
        assert_panel!(name, run.stdout);
        std::fs::remove_file(&project.snapshots()[0]).unwrap();
    }
}

#[test]
fn two_thousand_tasks_fit_a_screen_and_all_lifts_the_caps() {
    let project = Sandbox::new();
    project.write_journal(&many(
        2000,
        &["done", "open", "claimed", "failed", "cancelled"],
    ));
    let run = project
        .sdd("checkpoint --offline")
        .ok()
        .says("Next steps (400)")
        .says("… and 395 more")
        .says("400 cancelled");
    assert!(run.stdout.lines().count() <= 40, "{}", run.stdout);
    assert_eq!(run.stdout.matches('→').count(), 5);
    assert_eq!(
        project
            .sdd("show --all")
            .ok()
            .never_says("more")
            .stdout
            .matches("Task 0")
            .count(),
        2000
    );
}

#[test]
fn attempts_are_counted_as_jobs() {
    let run = Sandbox::new()
        .sdd(&format!(
            "checkpoint --from '{}'",
            fixture("retried-run.jsonl")
        ))
        .ok();
    run.says("3 of 4 jobs done")
        .says("Needs attention (1)")
        .says("failed · attempt 6")
        .says("stopped before it was done");
}

#[test]
fn colour_is_for_terminals_or_on_request() {
    let project = Sandbox::new();
    project.sdd(&frozen()).ok().never_says("\x1b");
    Run::of(
        project
            .command(&format!("{} --color always", frozen()))
            .env("NO_COLOR", "1"),
    )
    .ok()
    .says("\x1b[32m✓");
}

#[test]
fn awkward_titles_are_saved_exactly_and_shown_as_text() {
    let titles = read_json(fixture("awkward-titles.json"));
    let project = Sandbox::new();
    project.snapshot_of(&[]);
    let awkward = |(n, title): (usize, &Value)| {
        [("open", "o"), ("failed", "f")].map(|(status, prefix)| {
            with(
                task(&format!("{prefix}{n}"), status),
                json!({"title": title, "result_summary": title}),
            )
        })
    };
    let tasks: Vec<Value> = titles
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
        .flat_map(awkward)
        .collect();
    assert_eq!(project.snapshot_of(&tasks)["next_steps"], titles);
    assert_eq!(
        read_json(project.snapshots().pop().unwrap())["next_steps"],
        titles
    );

    let everything = project.sdd("show --all").ok();
    everything
        .says("Fix the [/api/login] route")
        .says("app/[id]/page.tsx :smile:")
        .says("red \\u{1b}[31mtext")
        .says("(untitled)");
    let mut gate = project.command("checkpoint --offline --fail-on failed");
    let mut runs = vec![
        Run::of(gate.arg("--goal").arg("two\n::error::lines \x1b[2J"))
            .fails(6, "line one line two"),
    ];
    for line in ["show --all", "show", "diff latest~2 --all", "list"] {
        runs.extend(
            ["text", "markdown", "json"]
                .map(|format| project.sdd(&format!("{line} --format {format}")).ok()),
        );
    }
    for text in runs.iter().flat_map(|run| [&run.stdout, &run.stderr]) {
        assert!(
            !text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'),
            "{text}"
        );
        assert!(
            !text.contains("##[") && !text.lines().any(|line| line.trim_start().starts_with("::")),
            "{text}"
        );
    }
    project
        .sdd("show --all --format markdown")
        .ok()
        .never_says("<img")
        .never_says("@team")
        .never_says("#12")
        .never_says("[e](");

    for width in [1, 24, 40, 61, 120, 500] {
        for line in ["show", "show --all", "diff latest~2"] {
            let panel = Run::of(project.command(line).env("COLUMNS", width.to_string()))
                .ok()
                .stdout;
            let first = columns(panel.lines().next().unwrap());
            assert!(
                first <= width.max(24) && panel.lines().all(|line| columns(line) == first),
                "{panel}"
            );
        }
    }
}
