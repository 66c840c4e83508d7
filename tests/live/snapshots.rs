//! A snapshot is complete and true.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::bernstein::{Bernstein, installed};
use crate::support::socket::reply;
use crate::support::*;

const MIXED: [&str; 7] = [
    "done",
    "open",
    "closed",
    "failed",
    "blocked",
    "cancelled",
    "planned",
];

fn ids_in(tasks: &[Value], statuses: &[&str]) -> Value {
    tasks
        .iter()
        .filter(|task| statuses.iter().any(|status| task["status"] == *status))
        .map(|task| task["id"].clone())
        .collect()
}

/// How many requests the server's log shows for `route`.
fn logged(server: &Bernstein, route: &str) -> usize {
    std::fs::read_to_string(server.project.root.with_file_name("server.log"))
        .unwrap()
        .matches(route)
        .count()
}

#[test]
fn a_plain_session_gives_bernsteins_own_seven_fields_and_its_loader_opens_them() {
    let server = Bernstein::start();
    let project = &server.project;
    let ids = [
        "Add the table",
        "Serve the café menu",
        "Write the guide",
        "Add rate limiting",
    ]
    .map(|title| server.create(title, json!({})));
    server.finish(&ids[0], "complete");
    server.claim(&ids[1], "worker");

    Run::of(
        project
            .program(installed("bernstein"))
            .args(["checkpoint", "--goal", "Ship it"]),
    )
    .ok();
    let theirs = read_json(&project.snapshots()[0]);
    let ours = project.json("checkpoint --goal 'Ship it'");
    assert_eq!(theirs.as_object().unwrap().len(), 7);
    assert_eq!(
        (&theirs["completed_task_ids"], &theirs["in_flight_task_ids"]),
        (&json!([ids[0]]), &json!([ids[1]]))
    );
    assert!(ours["timestamp"].as_f64() > theirs["timestamp"].as_f64());
    let expected = with(theirs, json!({"timestamp": ours["timestamp"]}));
    assert_eq!(with(ours.clone(), expected.clone()), ours);

    let load = "import json, pathlib, sys; from bernstein.core.session import load_checkpoint; \
                print(json.dumps(load_checkpoint(pathlib.Path(sys.argv[1])).to_dict()))";
    assert_eq!(
        server
            .python(&["-c", load, ours["path"].as_str().unwrap()])
            .ok()
            .json(),
        expected
    );
    project.sdd("show latest~1").ok().says("Write the guide");

    let count = project.snapshots().len();
    Run::of(
        project
            .command("checkpoint")
            .env("BERNSTEIN_AUTH_TOKEN", "a-wrong-token"),
    )
    .fails(4, "401");
    assert_eq!(project.snapshots().len(), count);
}

#[test]
fn two_thousand_tasks_are_all_recorded_by_the_shortcut_by_paging_and_from_the_journal() {
    let mut tasks = many(2000, &MIXED);
    let links = json!({"priority": 1, "repo": "api", "depends_on": [tasks[0]["id"]], "result_summary": "Out of turns"});
    tasks[1998] = with(
        tasks[1998].clone(),
        with(links, json!({"metadata": {"retry_of": tasks[3]["id"]}})),
    );
    let foreign = with(task("foreign", "open"), json!({"tenant_id": "another"}));
    let mut server = Bernstein::seeded(&[&tasks[..1000], &[foreign], &tasks[1000..]].concat(), &[]);
    let by_shortcut = server.project.json("checkpoint");
    assert_eq!(
        [
            logged(&server, "\"POST /graphql"),
            logged(&server, "\"GET /tasks?")
        ],
        [1, 1]
    );
    assert_eq!(
        column(&by_shortcut["tasks"], "id"),
        column(&json!(tasks), "id")
    );
    assert_eq!(
        column(&by_shortcut["tasks"], "status"),
        column(&json!(tasks), "status")
    );
    assert_eq!(
        by_shortcut["completed_task_ids"],
        ids_in(&tasks, &["done", "closed"])
    );

    assert_eq!(by_shortcut["tasks"][1998]["reason"], "Out of turns");
    let in_detail = server.project.json("checkpoint --details");

    server.restart(&[("BERNSTEIN_READONLY", "1")]);
    let by_paging = server.project.json("checkpoint");
    assert_eq!(logged(&server, "\"GET /tasks?"), 5);
    assert_eq!(
        server.project.json("checkpoint --details")["tasks"],
        in_detail["tasks"]
    );
    let from_journal = server.project.json("checkpoint --offline");
    assert_eq!(by_paging["tasks"], by_shortcut["tasks"]);
    for key in ["completed_task_ids", "in_flight_task_ids", "next_steps"] {
        assert_eq!(
            [&by_paging[key], &from_journal[key]],
            [&by_shortcut[key]; 2],
            "{key}"
        );
    }
    // Bernstein 1.9.3 forgets the retry link when it starts, while the journal keeps it.
    let mut expected = by_shortcut["tasks"].clone();
    expected[1998]["retry_of"] = tasks[3]["id"].clone();
    assert_eq!(from_journal["tasks"], expected);
}

#[test]
fn no_task_is_lost_or_doubled_while_a_writer_claims_and_completes() {
    let tasks = json!(many(2000, &["open"]));
    let ids = column(&tasks, "id");
    let server = Bernstein::seeded(tasks.as_array().unwrap(), &[]);
    let without_shortcut = server.proxy(&[], |request| {
        (request.path() == "/graphql").then(|| reply(403, &[], "{}"))
    });
    let is_over = AtomicBool::new(false);
    let runs: Vec<Run> = std::thread::scope(|scope| {
        scope.spawn(|| {
            // From both ends, so that every page sees movement.
            let order = (0..1000).flat_map(|n| [ids[n], ids[1999 - n]]);
            order
                .take_while(|_| !is_over.load(Ordering::Relaxed))
                .for_each(|id| server.finish(id, "complete"));
        });
        let urls = [&server.project.url, &without_shortcut]
            .into_iter()
            .cycle()
            .take(10);
        let runs = urls
            .map(|url| {
                server
                    .project
                    .sdd(&format!("checkpoint --json --timeout 120 --server {url}"))
            })
            .collect();
        is_over.store(true, Ordering::Relaxed);
        runs
    });
    let mut done = Vec::new();
    for snapshot in runs.into_iter().map(|run| run.ok().json()) {
        assert_eq!(column(&snapshot["tasks"], "id"), ids);
        let lengths = ["completed_task_ids", "in_flight_task_ids", "next_steps"]
            .map(|key| snapshot[key].as_array().unwrap().len());
        assert_eq!(lengths.iter().sum::<usize>(), 2000);
        done.push(lengths[0]);
    }
    assert!(
        done.is_sorted() && done[0] < done[9],
        "the writer did not overlap the snapshots: {done:?}"
    );
}

#[test]
fn our_ready_tasks_are_those_that_the_server_calls_open() {
    let after = |id: &str, ids: &[&str], repo: Option<&str>| {
        with(
            task(id, "open"),
            json!({"depends_on": ids, "depends_on_repo": repo}),
        )
    };
    let lineage = json!({"metadata": {"retry_of": "second", "original_task_id": "first"}});
    let server = Bernstein::seeded(
        &[
            with(task("done", "done"), json!({"repo": "api"})),
            task("closed", "closed"),
            task("failed", "failed"),
            task("first", "failed"),
            retry("second", "failed", "first"),
            with(task("third", "done"), lineage),
            after("free", &[], None),
            after("after-done", &["done"], None),
            after("after-closed", &["done", "closed"], None),
            after("after-open", &["done", "free"], None),
            after("after-failed", &["failed"], None),
            after("after-unknown", &["unknown"], None),
            after("after-retries", &["first", "second"], None),
            after("right-repo", &["done"], Some("api")),
            after("wrong-repo", &["done", "closed"], Some("api")),
            after("repo-has-work", &[], Some("api")),
            after("repo-has-none", &[], Some("web")),
        ],
        &[],
    );
    let ours = server.project.json("checkpoint");
    assert_eq!(
        ours["ready_task_ids"],
        json!(column(&server.get("/tasks?status=open"), "id"))
    );
    assert_eq!(
        ours["ready_task_ids"],
        json!([
            "free",
            "after-done",
            "after-closed",
            "after-retries",
            "right-repo",
            "repo-has-work"
        ])
    );
    assert_eq!(ours["next_steps"].as_array().unwrap().len(), 11);
}

#[test]
fn awkward_titles_and_the_cost_come_through() {
    let server = Bernstein::start();
    let titles = read_json(fixture("awkward-titles.json"));
    for title in titles.as_array().unwrap() {
        server.create(title.as_str().unwrap(), json!({}));
    }
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "model": "m", "cost_usd": 0.75, "agent_id": "a", "task_id": "t", "tenant_id": "default"});
    server.project.write(
        ".sdd/runtime/costs/run.json",
        json!({"run_id": "run", "spent_usd": 0.75, "usages": [usage]}).to_string(),
    );
    for source in [
        String::new(),
        format!("--server {}/api/v1/", server.project.url),
        "--offline".to_owned(),
    ] {
        let snapshot = server.project.json(&format!("checkpoint {source}"));
        assert_eq!(
            (&snapshot["next_steps"], &snapshot["cost_spent"]),
            (&titles, &json!(0.75)),
            "{source}"
        );
    }
}

#[test]
fn the_servers_rate_limit_fails_the_snapshot_and_says_how_long_to_wait() {
    let server = Bernstein::seeded(&many(3, &["open"]), &[]);
    let url = server.rate_limited();
    let is_limited = |_| {
        server
            .call("GET", &format!("{url}/tasks?limit=1"), &[], &Value::Null)
            .0
            == 429
    };
    assert!((0..1000).any(is_limited));
    server
        .project
        .sdd(&format!("checkpoint --timeout 1 --server {url}"))
        .fails(3, "limiting requests")
        .warns("try again in");
    assert!(server.project.snapshots().is_empty());
}

#[test]
fn a_task_whose_files_are_taken_waits_and_the_server_agrees() {
    let server = Bernstein::start();
    let [busy, held_up] = ["Busy", "Held up"]
        .map(|title| server.create(title, json!({"owned_files": ["a.rs", title]})));
    server.project.sdd(&format!("accept {busy} --agent a")).ok();
    assert_eq!(server.project.json("status")["ready_task_ids"], json!([]));
    server
        .project
        .sdd(&format!("accept {held_up} --agent b"))
        .fails(5, "a.rs");
    server.step(&busy, "complete");
    assert_eq!(
        server.project.json("status")["ready_task_ids"],
        json!([held_up])
    );
    server
        .project
        .sdd(&format!("accept {} --agent b", &held_up[..7]))
        .ok();
}

#[test]
fn twelve_thousand_usage_rows_give_the_whole_cost_here_and_a_lower_bound_elsewhere() {
    let server = Bernstein::start();
    let id = server.create("Costly", json!({}));
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "model": "m", "cost_usd": 0.01, "agent_id": "a", "task_id": id, "tenant_id": "default"});
    let file = json!({"run_id": "run", "spent_usd": 120.0, "usages": vec![usage; 12_000]});
    server
        .project
        .write(".sdd/runtime/costs/run.json", file.to_string());
    server.project.sdd("status").ok().says("Cost  $120.00");
    // A snapshot waits only a second for the server's sum, which a busy machine can miss.
    let elsewhere = Sandbox::using(&server.project.url);
    let panel = || elsewhere.sdd("status").ok().stdout;
    background::wait_until(|| panel().contains("at least $100.00"), panel);
}

#[test]
fn another_tenant_is_never_answered_with_the_tokens_own() {
    let server = Bernstein::seeded(
        &[
            task("ours", "open"),
            with(task("theirs", "open"), json!({"tenant_id": "acme"})),
        ],
        &[],
    );
    server.project.sdd("status --tenant acme").fails(4, "403");
    assert_eq!(
        column(
            &server.project.json("status --tenant default")["tasks"],
            "id"
        ),
        ["ours"]
    );
    assert_eq!(
        column(
            &server.project.json("status --tenant acme --offline")["tasks"],
            "id"
        ),
        ["theirs"]
    );
}
