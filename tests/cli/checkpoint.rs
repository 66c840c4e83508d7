//! What a snapshot holds, and how the tasks get into it.

use serde_json::{Value, json};

use crate::support::socket::{reply, stall};
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

#[test]
fn the_file_has_bernsteins_seven_keys_and_every_task() {
    let server = StandIn::new(vec![
        task("working", "in_progress"),
        task("merged", "closed"),
        with(
            task("waits", "open"),
            json!({"priority": 0, "depends_on": ["taken"]}),
        ),
        task("taken", "claimed"),
        with(
            task("late", "open"),
            json!({"priority": 3, "depends_on": ["merged"]}),
        ),
        with(
            task("finished", "done"),
            json!({"result_summary": "All good", "description": "Not kept"}),
        ),
        task("soon", "open"),
        with(
            task("broken", "failed"),
            json!({"result_summary": "Out of turns"}),
        ),
        task("novel", "Quarantined"),
    ]);
    server.state().spent_usd = 1.25;
    let project = server.sandbox();
    let head = project.commit("Second commit");
    let run = project.sdd("checkpoint --goal 'Ship it' --json").ok();
    assert_eq!(run.stderr, "");

    let [path] = &project.snapshots()[..] else {
        panic!("not one file")
    };
    let file = read_json(path);
    assert_eq!(run.json(), with(file.clone(), json!({"path": path})));
    let seconds = file["timestamp"].as_f64().unwrap() as u64;
    assert!(path.ends_with(format!(".sdd/sessions/{seconds}-checkpoint.json")));
    assert_eq!(file["goal"], "Ship it");
    assert_eq!(file["completed_task_ids"], json!(["merged", "finished"]));
    assert_eq!(file["in_flight_task_ids"], json!(["taken", "working"]));
    assert_eq!(
        file["next_steps"],
        json!(["Task soon", "Task late", "Task waits"])
    );
    assert_eq!(file["ready_task_ids"], json!(["soon", "late"]));
    assert_eq!(file["cost_spent"], 1.25);
    assert_eq!(file["git_sha"], head);
    assert_eq!(file["git_branch"], "main");
    assert_eq!(file["format_version"], 1);
    assert_eq!(
        file["source"],
        json!({"kind": "server", "location": server.url})
    );
    assert_eq!(
        file["tasks"][5],
        json!({"id": "finished", "title": "Task finished", "status": "done", "priority": 2, "result_summary": "All good"})
    );
    assert_eq!(file["tasks"][7]["reason"], "Out of turns");
    assert_eq!(file["tasks"][8]["status"], "Quarantined");
    project.sdd("show").ok().says("Quarantined").says("$1.25");
}

#[test]
fn a_small_session_takes_one_listing_and_a_large_one_two() {
    for (size, graphql) in [(0, 0), (5, 0), (6, 1), (2000, 1)] {
        let server = StandIn::new(many(size, &["done", "open"]));
        assert_eq!(
            column(&server.sandbox().json("checkpoint")["tasks"], "id").len(),
            size
        );
        let state = server.state();
        assert_eq!(
            [
                state.hits("/tasks"),
                state.hits("/graphql"),
                state.requests.len()
            ],
            [1, graphql, 3 + graphql]
        );
    }
}

#[test]
fn any_doubt_about_the_shortcut_leads_to_paging_and_the_same_record() {
    let tasks = many(1106, &["done", "open", "claimed", "failed"]);
    let expected = StandIn::new(tasks.clone()).sandbox().json("checkpoint")["tasks"].take();
    let rows = |change: fn(&mut Vec<Value>)| {
        let mut rows = tasks.clone();
        change(&mut rows);
        (200, json!({"data": {"tasks": rows}}))
    };
    for (status, answer) in [
        (403, json!({"detail": "agent token"})),
        (429, json!({"detail": "slow down"})),
        (
            200,
            json!({"errors": [{"message": "Could not parse query"}]}),
        ),
        (200, json!({"data": {"tasks": vec![json!({}); 1106]}})),
        rows(|rows| rows.truncate(1000)),
        rows(|rows| rows.reverse()),
        rows(|rows| rows[900] = rows[901].clone()),
        rows(|rows| rows[900]["tenant_id"] = json!("another")),
    ] {
        let server = StandIn::faulty(
            tasks.clone(),
            on("/graphql", move || reply(status, &[], &answer)),
        );
        assert_eq!(server.sandbox().json("checkpoint")["tasks"], expected);
        assert_eq!(server.state().hits("/tasks"), 4);
    }
}

#[test]
fn other_tenants_in_an_old_servers_shortcut_are_left_out() {
    let tasks = many(150, &["open"]);
    let rows = [
        vec![with(
            task("theirs", "open"),
            json!({"tenant_id": "another"}),
        )],
        tasks.clone(),
    ]
    .concat();
    let server = StandIn::faulty(
        tasks.clone(),
        on("/graphql", move || {
            reply(200, &[], json!({"data": {"tasks": rows}}))
        }),
    );
    assert_eq!(
        column(&server.sandbox().json("checkpoint")["tasks"], "id"),
        column(&json!(tasks), "id")
    );
    assert_eq!(server.state().hits("/tasks"), 1);
}

#[test]
fn a_task_created_between_pages_is_recorded() {
    let server = StandIn::faulty(many(600, &["open"]), |request, state| {
        (request.path() == "/graphql").then(|| {
            state.tasks.push(task("new", "open"));
            reply(405, &[], "{}")
        })
    });
    assert_eq!(
        server.sandbox().json("checkpoint")["tasks"][600]["id"],
        "new"
    );
}

#[test]
fn a_server_with_only_a_bare_array_is_enough() {
    for size in [0, 3, 5, 20, 500, 505, 700] {
        for (knows_queries, pages) in [(false, false), (true, false), (true, true)] {
            let tasks = many(size, &["done"]);
            let url = socket::serve(None, move |request| {
                let limit = request
                    .query("limit")
                    .filter(|_| pages)
                    .map_or(usize::MAX, |limit| limit.parse().unwrap());
                let tasks: Vec<_> = tasks
                    .iter()
                    .skip(if pages { request.offset() } else { 0 })
                    .take(limit)
                    .collect();
                match if knows_queries {
                    request.path()
                } else {
                    &request.target
                } {
                    "/tasks" => reply(200, &[], json!(tasks)),
                    _ => reply(404, &[], "no such route"),
                }
            });
            let snapshot = Sandbox::using(&url).json("checkpoint");
            assert_eq!(
                snapshot["completed_task_ids"].as_array().unwrap().len(),
                size
            );
        }
    }
}

#[test]
fn cost_is_never_a_reason_to_fail() {
    for fault in [
        || reply(500, &[], "oops"),
        || reply(200, &[], r#"{"spent_usd": "a lot"}"#),
        stall,
    ] {
        let project = StandIn::faulty(many(2, &["open"]), on("/costs/live", fault)).sandbox();
        project.sdd("checkpoint").ok().never_says("Cost");
        assert_eq!(read_json(&project.snapshots()[0])["cost_spent"], 0.0);
    }
}

#[test]
fn parallel_runs_keep_a_file_each() {
    let project = StandIn::new(many(3, &["open"])).sandbox();
    for run in Run::together((0..20).map(|n| project.command(&format!("checkpoint --goal {n}")))) {
        run.ok();
    }
    let goal = |path| {
        read_json(path)["goal"]
            .as_str()
            .unwrap()
            .parse::<u32>()
            .unwrap()
    };
    let mut goals: Vec<u32> = project.snapshots().into_iter().map(goal).collect();
    goals.sort();
    assert_eq!(goals, (0..20).collect::<Vec<_>>());
    assert_eq!(column(&project.json("list")["snapshots"], "id").len(), 20);
}

#[test]
fn secrets_are_redacted_with_a_warning() {
    let secret = github_token();
    let project = StandIn::new(vec![
        with(
            task("a", "open"),
            json!({"title": format!("Rotate {secret} today")}),
        ),
        with(
            task("b", "failed"),
            json!({"result_summary": format!("401 for {TOKEN}")}),
        ),
        with(
            task("c", "open"),
            json!({"title": "Send <TOKEN> when apiKey == \"\""}),
        ),
    ])
    .sandbox();
    let run = project
        .sdd("checkpoint --goal 'Move to postgres://app:hunter2@db/shop'")
        .ok();
    run.warns("a GitHub token in task a")
        .warns("in task b")
        .warns("in the goal")
        .never_says(&secret)
        .never_says("hunter2");
    let file = read_json(&project.snapshots()[0]);
    assert_eq!(file["goal"], "Move to postgres://app:[REDACTED]@db/shop");
    assert_eq!(
        file["next_steps"],
        json!([
            "Rotate [REDACTED] today",
            "Send <TOKEN> when apiKey == \"\""
        ])
    );
    assert_eq!(file["tasks"][1]["reason"], "401 for [REDACTED]");
    assert!(!file.to_string().contains(&secret));
}

#[test]
fn real_output_fits_the_published_schema() {
    let schema =
        jsonschema::validator_for(&read_json(repository().join("docs/snapshot.schema.json")))
            .unwrap();
    let project = Sandbox::new();
    let printed = project.json(&format!(
        "checkpoint --from '{}'",
        fixture("sample-run.jsonl")
    ));
    let bernsteins = read_json(fixture("formats/bernstein/1798177422-checkpoint.json"));
    for snapshot in [&printed, &read_json(&project.snapshots()[0]), &bernsteins] {
        schema.validate(snapshot).unwrap();
    }
    assert!(!schema.is_valid(&with(printed, json!({"tasks": [{"id": 1}]}))));
}

#[test]
fn output_replaces_no_saved_snapshot_and_no_source_of_tasks() {
    let project = Sandbox::new();
    let saved = project.snapshot_of(&many(3, &["open"]))["path"].take();
    let (saved, journal) = (saved.as_str().unwrap(), ".sdd/runtime/tasks.jsonl");
    project.write("copy.jsonl", project.read(journal));
    project.write("1-checkpoint-work.bundle", "The only copy");
    for (source, output) in [
        ("--offline", saved),
        ("--offline", "1-checkpoint-work.bundle"),
        ("--offline", journal),
        ("--from copy.jsonl", journal),
        ("--from copy.jsonl", "./copy.jsonl"),
    ] {
        let before = project.read(output);
        for command in ["checkpoint --goal Other", "plan"] {
            project
                .sdd(&format!("{command} {source} --output '{output}'"))
                .fails(2, "which --output would replace");
        }
        assert_eq!(project.read(output), before);
    }
    for goal in ["First", "Second"] {
        project.json(&format!(
            "checkpoint --offline --goal {goal} --output latest.json"
        ));
        assert!(project.read("latest.json").contains(goal));
    }
}
