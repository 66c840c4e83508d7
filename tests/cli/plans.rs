//! Going on after a run: a plan of its unfinished jobs, or the old plan once more.

use serde_json::{Value, json};

use crate::support::stand_in::StandIn;
use crate::support::*;

fn titled(id: &str, status: &str, title: &str) -> Value {
    with(task(id, status), json!({"title": title}))
}

fn after(task: Value, ids: &[&str]) -> Value {
    with(task, json!({"depends_on": ids}))
}

/// The open tasks that Bernstein makes of a plan, with `prefix` before each old id.
fn tasks_of(plan: &Value, prefix: &str) -> Vec<Value> {
    let task = |job: &Value| {
        let id = format!("{prefix}{}", job["task_id"].as_str().unwrap());
        with(
            task(&id, "open"),
            json!({"title": job["title"], "description": job["description"]}),
        )
    };
    plan["jobs"].as_array().unwrap().iter().map(task).collect()
}

#[test]
fn a_dead_run_is_planned_from_its_journal_with_no_flag() {
    let project = Sandbox::new();
    project.write_died_run();
    // A server on another port than the project's is not that of this run.
    project.sdd("plan").fails(3, "--offline");
    project.sdd("watch --timeout 0.1").fails(3, "gave up");
    project.write_port();
    assert_panel!(
        "died",
        project
            .sdd("plan")
            .ok()
            .warns("made from its journal")
            .stdout
    );
    project
        .sdd("plan --output 'the rest.yaml'")
        .ok()
        .says("5 jobs")
        .says("bernstein run 'the rest.yaml'")
        .says("After: Task basket");
    assert_eq!(
        project.read("the rest.yaml"),
        project.sdd("plan --offline").ok().stdout
    );

    let unknown = Sandbox::new();
    unknown.write_journal(&[task("t", "open")]);
    unknown.sdd("plan").fails(3, "--offline");
}

#[test]
fn a_job_keeps_what_its_agent_needs_from_a_server_a_journal_and_a_snapshot() {
    let signals = json!([{"type": "path_exists", "value": "table.sql"}]);
    let details = json!({"description": "Add it.", "role": "qa", "priority": 0, "owned_files": ["table.sql"], "completion_signals": signals});
    let server = StandIn::new(vec![
        task("over", "done"),
        with(after(held("t", "a"), &["over"]), details),
    ]);
    server
        .sandbox()
        .sdd("note save t --agent a --progress Half --next Onward --question Why")
        .ok();
    let project = server.sandbox();
    let from_server = project.sdd("plan").ok().stdout;
    assert_panel!("details", from_server);

    project.sdd("checkpoint").ok();
    project.sdd("plan latest").fails(2, "checkpoint --details");
    project
        .sdd("checkpoint --details --skip-unchanged --output ../archived.json")
        .ok();
    let archived = project.root.with_file_name("archived.json");
    assert_eq!(
        Sandbox::new()
            .sdd(&format!("plan {}", archived.display()))
            .ok()
            .stdout,
        from_server
    );
    project.write_journal(
        &server
            .state()
            .tasks
            .iter()
            .map(|task| with(task.clone(), json!({"completion_signals": null})))
            .collect::<Vec<_>>(),
    );
    assert_eq!(project.sdd("plan --offline").ok().stdout, from_server);
}

#[test]
fn dependencies_follow_retries_and_splits_and_come_first() {
    let part = |id, status| with(task(id, status), json!({"parent_task_id": "whole"}));
    let project = Sandbox::new();
    project.write_journal(&[
        after(
            task("last", "blocked_by_failed_dep"),
            &["flaky", "whole", "redone", "dropped"],
        ),
        task("flaky", "failed"),
        retry("flaky-2", "open", "flaky"),
        task("redone", "failed"),
        retry("redone-2", "done", "redone"),
        task("whole", "refused"),
        part("part-1", "done"),
        part("part-2", "claimed"),
        task("dropped", "cancelled"),
    ]);
    let jobs = project
        .sdd("plan --offline --json")
        .ok()
        .warns("waited on dropped")
        .json()["jobs"]
        .take();
    assert_eq!(column(&jobs, "task_id"), ["flaky-2", "part-2", "last"]);
    assert_eq!(jobs[2]["depends_on"], json!(["flaky-2", "part-2"]));
    assert!(
        jobs[1]["description"]
            .as_str()
            .unwrap()
            .contains("from task part-2, whole.")
    );

    project.write_journal(&[
        after(task("a", "open"), &["b"]),
        after(task("b", "open"), &["a"]),
    ]);
    project.sdd("plan --offline").fails(2, "in a circle: a, b");
    project.write_journal(&[task("a", "done")]);
    project
        .sdd("plan --offline --output rest.yaml")
        .fails(1, "nothing to plan");
    assert!(!project.root.join("rest.yaml").exists());
}

#[test]
fn each_new_task_finds_its_own_note_and_work_though_titles_are_equal_and_over_two_plans() {
    let project = Sandbox::new();
    let twin = |id, title| {
        with(
            held(id, id),
            json!({"title": title, "description": "Fix them."}),
        )
    };
    project.snapshot_of(&[
        twin("a", "Fix tests"),
        twin("b", "FIX TESTS"),
        titled("c", "open", "Alone"),
        titled("d", "open", " "),
    ]);
    for id in ["a", "b"] {
        project
            .shell(&format!(
                "echo {id} > file-{id}; sdd note save --offline --agent {id} --progress 'By {id}'; rm file-{id}"
            ))
            .ok();
    }
    let plan = project.json("plan --offline");
    assert_eq!(
        column(&plan["jobs"], "title"),
        [
            "Fix tests (was task a)",
            "FIX TESTS (was task b)",
            "Alone",
            "Untitled (was task d)"
        ]
    );
    project.snapshot_of(&tasks_of(&plan, "2"));
    let diff = project.json("diff");
    assert_eq!(
        (&diff["paired_by_title"], &diff["added"], &diff["gone"]),
        (&json!(4), &json!([]), &json!([]))
    );

    let plan = project.json("plan --offline");
    assert_eq!(
        plan["jobs"][1]["description"]
            .as_str()
            .unwrap()
            .matches("From an earlier run")
            .count(),
        1
    );
    let server = StandIn::new(tasks_of(&plan, "3"));
    let brief = project
        .sdd(&format!("resume 32b --server {}", server.url))
        .ok()
        .says("from an earlier run, on task b\n")
        .stdout;
    assert_eq!(brief.matches("By b").count(), 1, "{brief}");
    assert_eq!(project.git("status --short -- file-a file-b"), "?? file-b");
    project
        .sdd(&format!(
            "note save --server {} --amend --next More",
            server.url
        ))
        .ok();
    assert_eq!(
        project.json(&format!("task show 32b --server {}", server.url))["note"]["checkpoint"]["progress"],
        "By b"
    );
    server
        .sandbox()
        .sdd("note show 32a")
        .ok()
        .says("none yet")
        .says("> By a");
    server.sandbox().sdd("plan").ok().says("> By a");
}

/// A project whose earlier run had `old`, with a note and an edit on the task `old`, and whose run now has `new`.
fn run_again(old: &[Value], new: &[Value]) -> (StandIn, Sandbox) {
    let server = StandIn::new(new.to_vec());
    let project = server.sandbox();
    project.write_journal(&[with(held("old", "a"), json!({"title": "Table"}))]);
    project
        .shell("echo Half > file; sdd note save --offline --agent a --progress Half; rm file")
        .ok();
    project.write(
        ".sdd/default/backlog/tasks.jsonl",
        journal(&[old, new].concat()),
    );
    project.write_journal(new);
    (server, project)
}

#[test]
fn the_old_plan_run_again_is_offered_the_note_and_the_work_of_an_unfinished_namesake() {
    let (_server, project) = run_again(
        &[titled("old", "claimed", "Table")],
        &[titled("new", "open", "Table")],
    );
    let brief = project
        .sdd("resume new")
        .ok()
        .says("from an earlier run, on task old of the same title")
        .says("not restored")
        .stdout;
    for command in ["inbox", "task show new", "note show new --offline"] {
        project
            .sdd(command)
            .ok()
            .says("from an earlier run")
            .says("Half");
    }
    assert!(!project.root.join("file").exists());
    project
        .shell(&brief[brief.rfind("sdd resume").unwrap()..])
        .ok();
    assert_eq!(project.read("file"), "Half\n");
    project
        .sdd("note save --progress Afresh")
        .ok()
        .never_says("Dropped");
    project.sdd("note show new").ok().never_says("earlier run");
}

#[test]
fn a_namesake_that_was_finished_or_cannot_be_told_from_another_offers_nothing() {
    let (unfinished, new) = (
        titled("old", "failed", "Table"),
        titled("new", "open", "Table"),
    );
    let described = |task: &Value, text| with(task.clone(), json!({"description": text}));
    for (old, new) in [
        (vec![titled("old", "done", "Table")], vec![new.clone()]),
        (
            vec![
                unfinished.clone(),
                with(retry("again", "done", "old"), json!({"title": "Table"})),
            ],
            vec![new.clone()],
        ),
        (
            vec![unfinished.clone(), titled("second-run", "done", "Table")],
            vec![new.clone()],
        ),
        (
            vec![unfinished.clone()],
            vec![new.clone(), titled("twin", "open", "Table")],
        ),
        (vec![], vec![unfinished.clone(), new.clone()]),
        (
            vec![
                described(&unfinished, "Users"),
                described(&titled("twin", "open", "Table"), "Orders"),
            ],
            vec![described(&new, "Orders")],
        ),
    ] {
        run_again(&old, &new)
            .1
            .sdd("note show new")
            .ok()
            .says("none yet");
    }
}
