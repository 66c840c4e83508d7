//! A snapshot knows its run, and who is at work in it.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::run_files::{Lookalike, NO_PROCESS, ORCHESTRATOR, RUN, START};
use crate::support::socket::reply;
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

fn state(project: &Sandbox, source: &str) -> Value {
    project.json(&format!("status {source}"))["run"]["state"].take()
}

#[test]
fn a_run_that_died_says_so_and_each_job_why_it_failed_or_what_it_waits_on() {
    let project = Sandbox::without_git();
    project.write_died_run();
    let run = project.json("status --offline")["run"].take();
    assert_eq!(
        run,
        json!({"id": RUN, "state": "died", "started_at": START as f64, "last_activity": START as f64 + 60.0})
    );
    assert_panel!("died", project.sdd("status --offline").ok().stdout);
    assert!(project.snapshots().is_empty());

    let elsewhere = Sandbox::new();
    assert_eq!(
        state(
            &elsewhere,
            &format!(
                "--from '{}/.sdd/runtime/tasks.jsonl'",
                project.root.display()
            )
        ),
        "died"
    );
}

#[test]
fn a_run_is_running_while_its_process_lives_and_ended_once_its_log_says_so() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "done")]);
    assert_eq!(state(&project, "--offline"), "unknown");
    let orchestrator = Lookalike::start();
    project.write_run(orchestrator.pid(), &[("a", "qa-1")]);
    assert_eq!(state(&project, "--offline"), "running");
    drop(orchestrator);
    assert_eq!(state(&project, "--offline"), "died");
    project.end_run("failed");
    project
        .sdd("status --offline")
        .ok()
        .says(&format!("{RUN}, ended as failed"));
    assert_eq!(
        project.json("status --offline")["tasks"][0]["holder"],
        "qa-1"
    );

    // The next run has replaced the tasks, and not yet the record of the run.
    project.write_journal(&[task("b", "open")]);
    assert_eq!(project.json("status --offline")["run"]["id"], Value::Null);
    assert_eq!(state(&project, "--offline"), "unknown");
}

#[test]
fn another_process_with_the_old_id_is_not_the_orchestrator() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "open")]);
    project.write_run(std::process::id(), &[]);
    set_modified(
        &project,
        ".sdd/runtime/spawner.pid",
        SystemTime::UNIX_EPOCH + Duration::from_secs(START),
    );
    assert_eq!(state(&project, "--offline"), "died");
}

#[test]
fn damaged_run_files_are_a_warning_and_lead_nowhere_else() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "open")]);
    for owner in ["{\"pid", r#"{"pid": 1, "run_id": "../../elsewhere"}"#] {
        project.write(".sdd/runtime/spawner-run-owner.json", owner);
        project
            .sdd("status --offline")
            .ok()
            .warns("the state of the run may be wrong");
    }
}

#[test]
fn a_server_tells_of_a_run_whose_files_are_elsewhere() {
    let server = StandIn::new(vec![task("a", "open")]);
    let project = server.sandbox();
    // This project's own run is another one.
    project.write_died_run();
    for (orchestrator, run, expected) in [
        (None, None, "unknown"),
        (Some("ok"), Some((RUN, false)), "running"),
        (Some("down"), Some((RUN, false)), "died"),
        (Some("down"), Some((RUN, true)), "ended"),
    ] {
        server.state().orchestrator = orchestrator;
        server.state().run = run;
        assert_eq!(state(&project, ""), expected);
    }
    let unwell = StandIn::faulty(
        vec![task("a", "open")],
        on("/health", || reply(500, &[], "{}")),
    );
    unwell
        .sandbox()
        .sdd("status")
        .ok()
        .warns("the state of the run is unknown");
}

#[test]
fn the_server_can_see_an_orchestrator_that_is_in_another_container() {
    let tasks = vec![task("a", "open")];
    let server = StandIn::new(tasks.clone());
    let project = server.sandbox();
    project.write_journal(&tasks);
    project.write_run(NO_PROCESS, &[]);
    assert_eq!(state(&project, ""), "died");
    server.state().orchestrator = Some("ok");
    assert_eq!(state(&project, ""), "running");
}

#[test]
fn a_task_whose_only_agent_is_dead_needs_attention() {
    let accepted = with(
        held("taken-over", "outside"),
        json!({"assigned_agent": "outside"}),
    );
    let tasks = vec![
        held("left", ORCHESTRATOR),
        held("busy", ORCHESTRATOR),
        held("just-claimed", ORCHESTRATOR),
        accepted,
    ];
    let agents = roster(&[
        ("qa-1", "dead", "left"),
        ("qa-2", "dead", "busy"),
        ("qa-3", "working", "busy"),
        ("qa-4", "dead", "taken-over"),
    ]);
    let server = StandIn::new(tasks.clone());
    server.state().agents = agents["agents"].as_array().unwrap().clone();
    let local = Sandbox::new();
    local.write_journal(&tasks);
    local.write(".sdd/runtime/agents.json", agents.to_string());
    for status in [
        server.sandbox().json("status"),
        local.json("status --offline"),
    ] {
        let holders = [0, 1, 2, 3].map(|n| {
            json!([
                status["tasks"][n]["holder"],
                status["tasks"][n]["holder_alive"]
            ])
        });
        assert_eq!(
            json!(holders),
            json!([
                ["qa-1", false],
                ["qa-3", true],
                [null, null],
                ["outside", null]
            ])
        );
        assert_eq!(
            [
                &status["counts"]["attention"],
                &status["counts"]["in_flight"]
            ],
            [1, 3]
        );
    }
    local
        .sdd("status --offline")
        .ok()
        .says("Needs attention (1)")
        .says("qa-1 (dead)")
        .says("qa-3 (alive)");

    // A crash leaves the roster as it was.
    local.write_run(NO_PROCESS, &[]);
    assert_eq!(local.json("status --offline")["counts"]["attention"], 3);
}

fn set_modified(project: &Sandbox, path: &str, time: SystemTime) {
    std::fs::File::options()
        .write(true)
        .open(project.root.join(path))
        .unwrap()
        .set_modified(time)
        .unwrap();
}

#[test]
fn an_old_journal_says_when_it_last_moved_and_so_does_a_fresh_copy_of_one() {
    let project = Sandbox::new();
    let then = SystemTime::now() - Duration::from_secs(3 * 86_400 + 60);
    project.write_journal(&[task("a", "claimed")]);
    set_modified(&project, ".sdd/runtime/tasks.jsonl", then);
    project.sdd("checkpoint --offline").ok().says("3 days ago");

    let seconds = then
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap()
        .as_secs();
    project.write(
        "copy.jsonl",
        journal(&[with(task("a", "claimed"), json!({"claimed_at": seconds}))]),
    );
    project
        .sdd("checkpoint --from copy.jsonl")
        .ok()
        .says("3 days ago");
    project.write(
        "odd.jsonl",
        journal(&[with(task("a", "claimed"), json!({"claimed_at": 1e300}))]),
    );
    project
        .sdd("checkpoint --from odd.jsonl")
        .ok()
        .says("ahead of this clock");
}

#[test]
fn an_open_task_whose_files_are_taken_waits_on_their_owner() {
    let owning = |id: &str, status: &str, files: &[&str]| {
        with(task(id, status), json!({"owned_files": files}))
    };
    let tasks = vec![
        owning("busy", "claimed", &["a.rs", "b.rs"]),
        owning("held-up", "open", &["b.rs"]),
        owning("free", "open", &["c.rs"]),
    ];
    let project = StandIn::new(tasks).sandbox();
    assert_eq!(
        project.json("checkpoint")["ready_task_ids"],
        json!(["free"])
    );
    project
        .sdd("show")
        .ok()
        .says("held-up · waiting")
        .says("Waits on: Task busy (same files)");
}

#[test]
fn open_questions_get_a_section_while_their_job_is_unfinished() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    project
        .sdd("note save t --agent a --progress Half --question 'Who may approve a large refund?'")
        .ok();
    project
        .sdd("status")
        .ok()
        .says("Open questions (1)")
        .says("? Who may approve a large refund?")
        .says("a on t: Task t");
    server.state().change("t", json!({"status": "done"}));
    project.sdd("status").ok().never_says("Open questions");
}

#[test]
fn details_are_kept_on_request_for_unfinished_jobs_only_and_redacted() {
    let details = json!({
        "description": format!("Push with {}", github_token()),
        "owned_files": ["a.rs"],
        "completion_signals": [{"type": "path_exists", "value": "a.rs"}],
    });
    let tasks = [
        task("done", "done"),
        task("first", "failed"),
        retry("second", "open", "first"),
    ]
    .map(|task| with(task, details.clone()));
    // Over one page, so that the shortcut is taken.
    let server = StandIn::new([&tasks[..], &many(30, &["done"])].concat());
    let project = server.sandbox();
    project.write("tasks.jsonl", journal(&tasks));
    for source in ["", "--from tasks.jsonl"] {
        let plain = project
            .sdd(&format!("checkpoint --json {source}"))
            .ok()
            .never_says("a.rs")
            .never_says("Push with");
        assert_eq!(plain.stderr, "");
        let run = project
            .sdd(&format!(
                "checkpoint --details --skip-unchanged --json {source}"
            ))
            .ok();
        let kept = run.warns("a GitHub token in task second").json()["tasks"].take();
        assert_eq!(
            [&kept[0]["description"], &kept[1]["description"]],
            [&Value::Null; 2]
        );
        assert_eq!(
            with(
                kept[2].clone(),
                with(
                    details.clone(),
                    json!({"description": "Push with [REDACTED]"})
                )
            ),
            kept[2]
        );
    }
}
