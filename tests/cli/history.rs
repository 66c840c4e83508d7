//! list, show, diff and prune.

use serde_json::{Value, json};

use crate::support::run_files::RUN;
use crate::support::*;

/// Puts a snapshot of Bernstein's kind into the project, taken `hours` ago. Returns its id.
fn plant(project: &Sandbox, hours: f64, more: Value) -> String {
    let timestamp = chrono::Utc::now().timestamp() - (hours * 3600.0) as i64;
    let snapshot = with(
        json!({"timestamp": timestamp, "goal": format!("{hours}h")}),
        more,
    );
    project.write(
        &format!(".sdd/sessions/{timestamp}-checkpoint.json"),
        snapshot.to_string(),
    );
    timestamp.to_string()
}

fn aged(hours: &[f64]) -> Sandbox {
    let project = Sandbox::new();
    for hours in hours {
        plant(&project, *hours, json!({}));
    }
    project
}

#[test]
fn the_list_reads_as_a_burn_up_chart_and_names_a_corrupt_file() {
    let project = Sandbox::new();
    project.sdd("list").ok().says("no snapshots");
    for statuses in [["open", "open"], ["done", "claimed"], ["done", "closed"]] {
        project.snapshot_of(&many(2, &statuses));
    }
    project.write(".sdd/sessions/1700000000-checkpoint.json", "{\"timest");
    project.write(".sdd/sessions/1700000000-wrapup.json", "Bernstein's");
    let run = project
        .sdd("list")
        .ok()
        .warns("1700000000-checkpoint.json")
        .never_says("wrapup");
    let bars: Vec<&str> = run
        .stdout
        .lines()
        .skip(1)
        .map(|row| row.split_whitespace().nth(4).unwrap())
        .collect();
    assert_eq!(bars, ["░░░░░░░░", "████░░░░", "████████"]);
    let counts =
        json!({"done": 1, "in_flight": 1, "next": 0, "attention": 0, "other": 0, "total": 2});
    assert_eq!(project.json("list")["snapshots"][1]["counts"], counts);
    project
        .sdd("list --format markdown")
        .ok()
        .says("| Id | Time |")
        .says("| ████████ 2/2 |");
    project
        .sdd("show 1700000000")
        .fails(1, "not a readable snapshot");
}

#[cfg(unix)]
#[test]
fn times_are_local() {
    let project = Sandbox::new();
    project.write(
        ".sdd/sessions/1798177422-checkpoint.json",
        r#"{"timestamp": 1798177422}"#,
    );
    Run::of(project.command("list").env("TZ", "JST-9"))
        .ok()
        .says("2026-12-25 14:43");
}

#[test]
fn show_takes_every_kind_of_reference_and_marks_a_stale_snapshot() {
    let project = aged(&[0.4, 5.0]);
    let id = plant(&project, 0.6, json!({}));
    let path = format!(".sdd/sessions/{id}-checkpoint.json");
    for (reference, goal) in [
        ("", "0.4h"),
        ("latest", "0.4h"),
        ("latest~2", "5h"),
        (&id, "0.6h"),
        (&path, "0.6h"),
    ] {
        assert_eq!(project.json(&format!("show {reference}"))["goal"], goal);
    }
    project
        .sdd("show")
        .ok()
        .says("minutes ago")
        .never_says("stale");
    project.sdd("show latest~1").ok().says("(stale)");
    project.sdd("show latest~3").fails(1, "only 3 snapshots");
    project.sdd("show latest~x").fails(2, "needs a number");
    project.sdd("show 123").fails(1, "no snapshot `123`");
    Sandbox::new().sdd("show").fails(1, "sdd checkpoint");
}

#[test]
fn diff_names_what_happened_to_each_job() {
    let project = Sandbox::new();
    let cost = |spent: f64| {
        project.write(
            ".sdd/runtime/costs/run.json",
            json!({"spent_usd": spent}).to_string(),
        )
    };
    cost(0.0);
    let states = [
        ("finish", "claimed", "done"),
        ("merge", "done", "closed"),
        ("start", "open", "claimed"),
        ("fail", "claimed", "failed"),
        ("retry", "claimed", "failed"),
        ("reopen", "done", "open"),
        ("block", "open", "blocked"),
        ("idle", "open", "open"),
    ];
    project.snapshot_of(
        &[
            &states.map(|(id, old, _)| task(id, old))[..],
            &[task("vanish", "open")],
        ]
        .concat(),
    );
    project.sdd("diff").fails(1, "only 1 snapshot");
    project.commit("Add paging");
    cost(1.1);
    project.snapshot_of(
        &[
            &states.map(|(id, _, new)| task(id, new))[..],
            &[retry("again", "open", "retry"), task("new", "open")],
        ]
        .concat(),
    );

    let diff = project.json("diff");
    let lists = [
        "finished",
        "started",
        "failed",
        "retried",
        "regressed",
        "changed",
        "added",
        "gone",
    ];
    let expected = [
        "finish", "start", "fail", "again", "reopen", "block", "new", "vanish",
    ];
    assert_eq!(
        lists.map(|list| column(&diff[list], "id")),
        expected.map(|id| vec![id])
    );
    assert_eq!(
        (&diff["cost_spent"], column(&diff["commits"], "subject")),
        (&json!(1.1), vec!["Add paging"])
    );
    project
        .sdd("diff")
        .ok()
        .says("Task reopen  reopen · done → open")
        .says("$1.10")
        .says("Add paging");
    project
        .sdd("diff --format markdown")
        .ok()
        .says("### Finished (1)\n\n- Task finish");
    project.sdd("diff latest latest").ok().says("No job moved.");
}

#[test]
fn a_reopened_task_that_fails_again_has_failed_again() {
    let (project, _) = Sandbox::with_local_task("Deploy");
    let fail = |why| format!("sdd accept; sdd task fail --reason {why}; sdd checkpoint");
    project
        .shell(&format!(
            "{}; sdd task reopen; {}",
            fail("First"),
            fail("Second")
        ))
        .ok();
    assert_eq!(
        column(&project.json("diff")["failed"], "reason"),
        ["Second"]
    );
}

#[test]
fn since_starts_where_things_stood_then() {
    let project = aged(&[30.0, 7.0, 5.0, 1.0]);
    assert_eq!(project.json("diff --since 6h")["old"]["goal"], "7h");
    assert_eq!(
        project
            .sdd("diff --since 9d --json")
            .ok()
            .warns("oldest")
            .json()["old"]["goal"],
        "30h"
    );
    project
        .sdd("diff --since 30m")
        .fails(1, "no snapshot has been taken since then");
    project.snapshot_of(&[]);
    project.sdd("diff --since 09:00").ok();
    project.sdd("diff --since teatime").fails(2, "such as 6h");
}

#[test]
fn since_goes_by_the_times_of_the_tasks_where_no_snapshot_is_that_old() {
    let project = Sandbox::new();
    let hours_ago = |hours: i64| chrono::Utc::now().timestamp() - hours * 3600;
    let done = |id, hours| {
        with(
            task(id, "done"),
            json!({"claimed_at": hours_ago(9), "completed_at": hours_ago(hours)}),
        )
    };
    project.snapshot_of(&[done("early", 8), done("late", 2), task("next", "open")]);
    let diff = project.json("diff --since 6h");
    assert_eq!(column(&diff["finished"], "id"), ["late"]);
    assert_eq!([&diff["added"], &diff["changed"]], [&json!([]); 2]);
}

#[test]
fn against_bernsteins_file_only_the_certain_is_claimed() {
    let project = Sandbox::new();
    let lists = json!({"completed_task_ids": ["old"], "in_flight_task_ids": ["busy"], "next_steps": ["Task next"]});
    plant(&project, 1.0, with(lists, json!({"git_sha": "--output=x"})));
    project.snapshot_of(&[
        task("old", "open"),
        task("busy", "closed"),
        task("next", "failed"),
        task("who", "closed"),
        task("knows", "failed"),
    ]);
    let diff = project.json("diff");
    let lists = ["regressed", "finished", "failed", "added"].map(|list| column(&diff[list], "id"));
    assert_eq!(lists, [vec!["old"], vec!["busy"], vec!["next"], vec![]]);
    assert_eq!(
        [&diff["undetermined"], &diff["cost_spent"], &diff["commits"]],
        [&json!(1), &Value::Null, &Value::Null]
    );
    project.sdd("diff").ok().says("only certain changes");
}

#[test]
fn prune_rules_add_up_and_spare_what_is_not_a_readable_snapshot() {
    let project = aged(&[500.0, 400.0, 100.0, 2.0, 1.0]);
    let spared = [
        ("1-checkpoint.json", "{"),
        (
            "2-checkpoint.json",
            r#"{"timestamp": 2, "format_version": 9}"#,
        ),
        ("3-wrapup.json", r#"{"timestamp": 3}"#),
    ];
    for (name, content) in spared {
        project.write(&format!(".sdd/sessions/{name}"), content);
    }
    for rule in ["", "--dry-run", "--keep-last 0", "--keep-within 0s"] {
        project
            .sdd(&format!("prune {rule}"))
            .fails(2, "needs a rule");
    }
    project
        .sdd("prune --keep-last 1 --dry-run")
        .ok()
        .says("Would remove 4 snapshots and keep 1.");
    assert_eq!(project.snapshots().len(), 8);
    assert_eq!(
        column(
            &project.json("prune --keep-last 4 --keep-within 3h")["removed"],
            "goal"
        ),
        ["500h"]
    );
    assert_eq!(
        column(
            &project.json("prune --keep-last 1 --keep-within 14d")["removed"],
            "goal"
        ),
        ["400h"]
    );
    project
        .sdd("prune --keep-within 1m --format markdown")
        .ok()
        .says("Removed 3 snapshots");
    assert_eq!(
        project.snapshots(),
        spared.map(|(name, _)| project.root.join(".sdd/sessions").join(name))
    );
}

#[test]
fn the_frozen_snapshot_of_format_1_opens_whole() {
    let path = fixture("formats/v1/1798181269-checkpoint.json");
    let shown = Sandbox::new().json(&format!("show '{path}'"));
    assert_eq!(with(shown.clone(), read_json(path)), shown);
}

#[test]
fn list_takes_the_last_few_or_the_recent_and_shows_cost_and_run() {
    let project = aged(&[30.0, 7.0, 5.0, 1.0]);
    let goals = |options: &str| {
        column(
            &project.json(&format!("list {options}"))["snapshots"],
            "goal",
        )
        .join(" ")
    };
    assert_eq!(
        ["--last 2", "--since 8h", "--since 8h --last 1", "--last 0"].map(goals),
        ["5h 1h", "7h 5h 1h", "1h", ""]
    );
    project
        .sdd("list --since 1m")
        .ok()
        .says("No snapshot is in that range");

    project.write_died_run();
    project.write(
        &format!(".sdd/runtime/costs/{RUN}.json"),
        r#"{"spent_usd": 12.5}"#,
    );
    project.sdd("checkpoint --offline").ok();
    project
        .sdd("list")
        .ok()
        .says(&format!("$12.50  {RUN}  died"));
    assert_eq!(
        project.json("list --last 1")["snapshots"][0]["run"]["state"],
        "died"
    );
}

#[test]
fn the_rows_of_the_list_fit_the_screen() {
    let project = Sandbox::new();
    project.write_died_run();
    project.write(
        &format!(".sdd/runtime/costs/{RUN}.json"),
        r#"{"spent_usd": 12.5}"#,
    );
    let snapshot =
        project.json("checkpoint --offline --goal 'Ship the orders API, with refunds and a guide'");
    project.write(
        ".sdd/sessions/1700000000_002-checkpoint.json",
        snapshot.to_string(),
    );
    for width in [1, 20, 40, 60, 80, 100, 200] {
        let list = Run::of(project.command("list").env("COLUMNS", width.to_string()))
            .ok()
            .stdout;
        assert!(
            list.lines().all(|row| row.chars().count() <= width.max(2)),
            "{list}"
        );
        assert!(
            width < 80
                || ["1700000000_002", "$12.50", "died", "Ship the"]
                    .iter()
                    .all(|text| list.contains(text)),
            "{list}"
        );
    }
}

#[test]
fn the_snapshot_written_last_is_the_latest_whatever_a_clock_said() {
    let project = Sandbox::new();
    let ahead = plant(&project, -1.0, json!({}));
    project.write_journal(&[]);
    for goal in ["second", "third"] {
        project
            .sdd(&format!("checkpoint --offline --goal {goal}"))
            .ok()
            .warns(&format!("snapshot {ahead} was dated by a clock"));
        assert_eq!(
            project
                .sdd("show --json")
                .ok()
                .warns("the one written last")
                .json()["goal"],
            goal
        );
    }
    let latest = project.json("list")["snapshots"][2].take();
    assert_eq!(
        project.json(&format!("show {}", latest["id"].as_str().unwrap()))["goal"],
        "third"
    );
    assert_eq!(
        column(&project.json("prune --keep-last 1")["removed"], "goal"),
        ["-1h", "second"]
    );
}

#[test]
fn the_index_is_disposable_and_never_hides_a_change() {
    let project = Sandbox::new();
    let padding = json!({"next_steps": ["x".repeat(500_000)]});
    let ids = [4.0, 3.0, 2.0].map(|hours| plant(&project, hours, padding.clone()));
    let file = |id: &str| {
        project
            .root
            .join(format!(".sdd/sessions/{id}-checkpoint.json"))
    };
    let index = project.root.join(".sdd/sessions/.index/rows.json");
    let goals = || column(&project.json("list")["snapshots"], "goal").join(" ");
    // A file that has only just been written is not indexed.
    assert!((0..1000).any(|_| goals() == "4h 3h 2h" && index.exists()));
    let indexed = std::fs::read_to_string(&index).unwrap();
    std::fs::write(&index, indexed.replace("\"4h\"", "\"from the index\"")).unwrap();
    assert_eq!(goals(), "from the index 3h 2h");

    // The same size and the same time of modification.
    let modified = file(&ids[0]).metadata().unwrap().modified().unwrap();
    std::fs::write(
        file(&ids[0]),
        std::fs::read_to_string(file(&ids[0]))
            .unwrap()
            .replace("4h", "9h"),
    )
    .unwrap();
    if cfg!(unix) {
        std::fs::File::options()
            .write(true)
            .open(file(&ids[0]))
            .unwrap()
            .set_modified(modified)
            .unwrap();
    }
    std::fs::remove_file(file(&ids[1])).unwrap();
    plant(&project, 1.0, json!({}));
    assert_eq!(goals(), "9h 2h 1h");
    std::fs::write(file(&ids[2]), "{").unwrap();
    project
        .sdd("prune --keep-last 2")
        .ok()
        .says("Removed 0")
        .warns("not a readable snapshot");
    std::fs::write(&index, "[").unwrap();
    assert_eq!(goals(), "9h 1h");
}

#[test]
fn a_folder_of_the_projects_own_copies_is_not_compared_with_itself() {
    let project = Sandbox::new();
    for status in ["open", "done"] {
        project.write_journal(&many(1, &[status]));
        project.json("checkpoint --offline --output ../nights/");
    }
    project.sdd("diff ../nights/").ok().says("Finished (1)");
}
