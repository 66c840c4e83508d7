//! What the report says. The browser tests show how it looks.

use serde_json::{Value, json};

use crate::support::run_files::{NO_PROCESS, START};
use crate::support::stand_in::StandIn;
use crate::support::*;

/// The words of the page, a line for each element that has any.
fn words(project: &Sandbox, reference: &str) -> String {
    let html = project
        .sdd(&format!("report {reference} --output -"))
        .ok()
        .stdout;
    let body = &html[html.find("<main>").unwrap()..html.find("<footer>").unwrap()];
    let replace = |pattern, text: &str, by| {
        regex::Regex::new(pattern)
            .unwrap()
            .replace_all(text, by)
            .into_owned()
    };
    let text = replace(
        "<[^>]*>",
        &replace("</(text|title|dt|span|b)>", body, " "),
        "\n",
    );
    let text = replace(
        r"[0-9]+ [A-Za-z]+ 20[0-9]{2}, [0-9:]{5}|20[0-9-]{8} [0-9:]{5}",
        &text,
        "TIME",
    );
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn it_tells_the_outcome_the_troubles_the_chain_the_cost_and_each_job() {
    assert_panel!("ended", words(&reports::ended(), ""));
    assert_panel!("bernsteins_own", words(&reports::bernsteins_own(), ""));
    let died = words(&reports::died(), "");
    for expected in [
        "The run died with 0 of 5 jobs done, after 4 failed attempts.",
        "Last attempt failed: The tests timed out.",
        "The cost is unknown.",
    ] {
        assert!(died.contains(expected), "{died}");
    }
}

#[test]
fn a_run_that_stopped_short_needs_a_person_though_no_job_failed() {
    for (status, has_ended, expected) in [
        (
            "open",
            false,
            "!\nThe run died\nIt will not start the 1 job still to do.",
        ),
        (
            "open",
            true,
            "!\nThe run ended with work left\nIt will not start the 1 job still to do.",
        ),
        (
            "done",
            false,
            "!\nThe run died\nIts orchestrator stopped without ending it",
        ),
        ("done", true, "?\nSome code could not be seen"),
    ] {
        let project = Sandbox::new();
        project.write_journal(&[
            with(task("a", "done"), json!({"claimed_at": START + 5})),
            task("b", status),
        ]);
        project.write_run(NO_PROCESS, &[("a", "backend-1")]);
        if has_ended {
            project.end_run("completed");
        }
        project.sdd("checkpoint --offline").ok();
        let text = words(&project, "");
        assert!(
            text.contains(&format!("What needs a person\n{expected}")),
            "{text}"
        );
    }
}

#[test]
fn what_is_unknown_is_not_drawn() {
    let project = Sandbox::new();
    project.snapshot_of(&[
        task("a", "done"),
        with(
            task("b", "failed"),
            json!({"claimed_at": 100, "completed_at": 200}),
        ),
    ]);
    let text = words(&project, "");
    assert!(
        !text.contains("Progress")
            && text.contains("1 attempt whose times are unknown")
            && !text.contains('$'),
        "{text}"
    );
    assert!(words(&reports::empty(), "").contains("no task at all"));
}

#[test]
fn the_chart_has_this_runs_snapshots_up_to_the_one_asked_for() {
    let project = Sandbox::new();
    for statuses in [["open", "open"], ["done", "open"], ["done", "done"]] {
        project.snapshot_of(&[task("of-another-run", "done")]);
        project.snapshot_of(&[task("a", statuses[0]), task("b", statuses[1])]);
    }
    assert!(words(&project, "").contains("As counted in 3 snapshots"));
    assert!(words(&project, "latest~2").contains("As counted in 2 snapshots"));
    let html = project.sdd("report --output -").ok().stdout;
    let line = html
        .split("<polyline class=\"line-done\" points=\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    let mut heights: Vec<&str> = line
        .split(' ')
        .map(|point| point.split_once(',').unwrap().1)
        .collect();
    heights.dedup();
    assert_eq!(heights, ["100.00", "50.00", "0.00"]);
}

#[test]
fn the_chart_has_the_snapshots_of_an_archive_once_each() {
    let (project, elsewhere) = (Sandbox::new(), Sandbox::new());
    project.snapshot_of(&[task("a", "open")]);
    for (id, status) in [("of-another-run", "done"), ("a", "claimed"), ("a", "done")] {
        project.write_journal(&[task(id, status)]);
        project.sdd("checkpoint --offline --output archive/").ok();
    }
    project.write("archive/1000000000-checkpoint.json", "{");
    let archive = project.root.join("archive").display().to_string();
    assert!(words(&project, &archive).contains("As counted in 3 snapshots"));
    assert!(words(&elsewhere, &archive).contains("As counted in 2 snapshots"));
    elsewhere
        .sdd(&format!("report {archive} --output report.html"))
        .ok()
        .warns("1000000000-checkpoint.json");
}

#[test]
fn the_chart_is_the_same_from_the_index() {
    let project = Sandbox::new();
    for status in ["open", "claimed", "done"] {
        project.snapshot_of(&many(5000, &[status]));
    }
    for _ in 0..2 {
        assert!(words(&project, "").contains("As counted in 3 snapshots"));
        assert!(project.root.join(".sdd/sessions/.index/rows.json").exists());
    }
}

fn timed(task: Value, agent: Option<&str>, from: u64) -> Value {
    with(
        task,
        json!({"claimed_by_session": agent, "claimed_at": from, "completed_at": from + 10}),
    )
}

/// The label of each lane of the timeline, and its number of bars.
fn lanes(tasks: &[Value]) -> Vec<String> {
    let project = Sandbox::new();
    project.snapshot_of(tasks);
    let html = project.sdd("report --output -").ok().stdout;
    let lane = regex::Regex::new(
        r#"<div class="lane"><div class="label"><b>(.*?)</b> <span class="facts">(.*?)<(.*)"#,
    )
    .unwrap();
    lane.captures_iter(&html)
        .map(|lane| {
            format!(
                "{}, {}: {}",
                &lane[1],
                &lane[2],
                lane[3].matches("<rect").count()
            )
        })
        .collect()
}

#[test]
fn each_job_of_each_agent_has_a_lane_with_its_title() {
    let (x, y) = (Some("x"), Some("y"));
    let lanes = lanes(&[
        timed(task("a", "failed"), x, 100),
        timed(task("b", "done"), y, 105),
        timed(retry("a-2", "done", "a"), x, 200),
        timed(task("c", "done"), x, 250),
        timed(task("d", "done"), None, 300),
        timed(task("e", "done"), None, 400),
    ]);
    let expected = [
        "Task a, x · 2 attempts: 2",
        "Task c, x: 1",
        "Task b, y: 1",
        "Task d, agent unknown: 1",
        "Task e, agent unknown: 1",
    ];
    assert_eq!(lanes, expected);
}

#[test]
fn too_many_jobs_share_their_agents_lanes_and_no_bar_covers_another() {
    let mut tasks: Vec<Value> = (0..50)
        .map(|n| timed(task(&format!("t{n}"), "done"), Some("x"), 100 + n * 20))
        .collect();
    tasks.push(timed(task("beside", "done"), Some("x"), 95));
    assert_eq!(
        lanes(&tasks),
        [
            "Task beside, x: 1",
            "Task t49, x · this and 49 earlier jobs: 50"
        ]
    );
}

#[test]
fn it_has_open_takeover_requests_and_the_notes_of_finished_jobs_and_asks_no_server() {
    let server = StandIn::new(vec![held("t", "a"), held("u", "c")]);
    let project = server.sandbox();
    project.shell("sdd note save --agent c --progress Over --decision 'Use tabs'; sdd task done --agent c; sdd takeover request t --agent b; sdd checkpoint").ok();
    project.shell("sdd takeover deny t; sdd checkpoint").ok();
    server.state().requests.clear();
    let (before, after) = (words(&project, "latest~1"), words(&project, "latest"));
    assert!(
        before.contains("b asks to take this over")
            && !after.contains("asks to take")
            && after.contains("Use tabs")
    );
    assert!(server.state().requests.is_empty());
}

#[test]
fn decisions_of_earlier_notes_and_attempts_are_kept_up_to_the_snapshots_time() {
    let project = Sandbox::using("");
    project.shell(
        "sdd task add Slugs --accept; sdd note save --progress One --decision 'No new crate'; sdd task fail --reason Stuck
         sdd task add Slugs --accept; sdd note save --progress Two --decision 'Keep digits'; sdd checkpoint
         sdd note save --progress Three --decision 'Too late'",
    ).ok();
    let text = words(&project, "");
    assert!(
        text.ends_with("Two\nDecisions\nKeep digits\nEarlier decisions, which this note does not repeat\nNo new crate"),
        "{text}"
    );
}

#[test]
fn a_page_made_outside_the_project_says_what_it_lacks() {
    let (project, notice) = (reports::ended(), "made outside the project");
    let copy = project.root.join("copy.json");
    std::fs::rename(&project.snapshots()[0], &copy).unwrap();
    let copy = copy.display().to_string();
    let elsewhere = words(&Sandbox::new(), &copy);
    assert!(
        elsewhere.contains(notice) && elsewhere.contains("One idempotency key"),
        "{elsewhere}"
    );
    assert!(
        !words(&project, &copy).contains(notice) && !words(&reports::died(), "").contains(notice)
    );
}

#[test]
fn notes_that_cannot_be_listed_fail_the_report() {
    let project = Sandbox::new();
    project.snapshot_of(&[task("a", "done")]);
    project.write(".sdd/notes/task-a", "no folder");
    project
        .sdd("report --output report.html")
        .fails(1, "cannot list");
    assert!(!project.root.join("report.html").exists());
}

#[test]
fn a_huge_session_stays_under_2_mb_and_says_what_it_left_out() {
    let project = reports::huge();
    let written = project.json("report --output report.html");
    let html = project.read("report.html");
    assert!(html.len() < 2_000_000 && written["bytes"] == html.len());
    assert!(html.contains(&format!(
        "Left out: {} of 20000 jobs",
        written["jobs_left_out"]
    )));
}

#[test]
fn long_notes_cost_jobs_and_not_size() {
    let project = Sandbox::new();
    let description = "<".repeat(2000);
    project.write_journal(
        &many(400, &["open"])
            .into_iter()
            .map(|task| with(task, json!({"description": description})))
            .collect::<Vec<_>>(),
    );
    project.sdd("checkpoint --offline --details").ok();
    let written = project.json("report --output report.html");
    assert!(
        written["bytes"].as_u64() < Some(2_000_000)
            && (100..300).contains(&written["jobs_left_out"].as_u64().unwrap()),
        "{written}"
    );
}

#[test]
fn no_time_is_too_odd_to_draw_and_no_secret_is_written() {
    let (project, token) = (Sandbox::new(), format!("ghp_{}", "a1B2c3".repeat(6)));
    project.snapshot_of(&[task("a", "done"), task("b", "failed")]);
    let mut state = read_json(&project.snapshots()[0]);
    state["tasks"][1]["reason"] = json!(token);
    for (from, to) in [
        (-1e300, 1e300),
        (1e18, 1e18),
        (0.0, 8.2e12),
        (-8.3e12, -1.0),
        (200.0, 100.0),
    ] {
        for task in state["tasks"].as_array_mut().unwrap() {
            (task["claimed_at"], task["completed_at"]) = (json!(from), json!(to));
        }
        project.write("edited.json", state.to_string());
        let html = Run::of(
            project
                .command("report edited.json --output -")
                .env("TZ", "Asia/Tokyo"),
        )
        .ok()
        .stdout;
        assert!(
            !html.contains("NaN") && !html.contains("inf%") && !html.contains(&token),
            "{from} to {to}"
        );
    }
}

#[test]
fn it_needs_a_snapshot_and_a_file_to_write() {
    let project = Sandbox::new();
    project
        .sdd("report --output report.html")
        .fails(1, "sdd checkpoint");
    project.snapshot_of(&[]);
    project.sdd("report").fails(2, "--output");
    project.write("file", "");
    project
        .sdd("report --output file/report.html")
        .fails(1, "cannot write");
}

#[test]
fn neither_a_report_nor_a_plan_replaces_a_snapshot_or_a_folder() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "open")]);
    project
        .sdd("checkpoint --offline --details --output kept.json")
        .ok();
    for command in ["report", "plan latest"] {
        project
            .sdd(&format!("{command} --output kept.json"))
            .fails(2, "is a snapshot");
        project
            .sdd(&format!("{command} --output .sdd"))
            .fails(2, "is a folder");
        project
            .sdd(&format!("{command} --output new/"))
            .fails(2, "is a folder");
        project.sdd(&format!("{command} --output again")).ok();
    }
    project.sdd("show kept.json").ok();
}
