//! A day on the real server, looked back on after it has stopped.

use serde_json::json;

use crate::support::bernstein::Bernstein;
use crate::support::*;

#[test]
fn a_day_is_listed_compared_gated_and_pruned() {
    let mut server = Bernstein::start();
    let checkpoint = |goal: &str, gate: &str| {
        server
            .project
            .sdd(&format!("checkpoint --goal {goal} {gate}"))
    };
    let schema = server.create("Add the schema", json!({}));
    let api = server.create("Serve the API", json!({"depends_on": [schema]}));
    let guide = server.create("Write the guide", json!({}));
    let tests = server.create("Test the API", json!({}));
    checkpoint("planned", "--fail-on failed,blocked")
        .ok()
        .says("waiting");

    server.finish(&schema, "complete");
    server.claim(&api, "worker");
    server.finish(&guide, "complete");
    server.finish(&tests, "fail");
    server.project.commit("Add the schema");
    checkpoint("noon", "--fail-on failed")
        .fails(6, "Test the API")
        .says("The test said fail.");

    server.step(&schema, "close");
    server.step(&api, "complete");
    let again = server.create(
        "Test the API",
        json!({"metadata": {"retry_of": tests, "original_task_id": tests}}),
    );
    server.finish(&again, "complete");
    checkpoint("afternoon", "--fail-on failed,blocked,unfinished,regressed")
        .ok()
        .says("4 of 4 jobs done");

    server.step(&guide, "reopen");
    let deploy = server.create("Deploy", json!({}));
    server.finish(&deploy, "block");
    checkpoint("evening", "--fail-on regressed").fails(6, "Write the guide");
    server.stop();

    let project = &server.project;
    project.sdd("checkpoint").fails(3, "--offline");
    assert_eq!(
        project.json("checkpoint --offline --goal evening --skip-unchanged")["skipped"],
        true
    );
    let list = project.json("list")["snapshots"].take();
    assert_eq!(
        column(&list, "goal"),
        ["planned", "noon", "afternoon", "evening"]
    );
    let progress = [0, 1, 2, 3].map(|n| {
        format!(
            "{}/{}",
            list[n]["counts"]["done"], list[n]["counts"]["total"]
        )
    });
    assert_eq!(progress, ["0/4", "2/4", "4/4", "3/5"]);

    let changes = |range: &str| {
        let diff = project.json(&format!("diff {range}"));
        let lists = [
            "finished",
            "started",
            "added",
            "failed",
            "retried",
            "regressed",
            "gone",
        ];
        let line = |list| format!("{list}: {}", column(&diff[list], "title").join(", "));
        lists
            .into_iter()
            .filter(|list| diff[list] != json!([]))
            .map(line)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        changes("latest~3 latest~2"),
        [
            "finished: Add the schema, Write the guide",
            "started: Serve the API",
            "failed: Test the API"
        ]
    );
    assert_eq!(
        changes("latest~2 latest~1"),
        [
            "finished: Serve the API, Test the API",
            "retried: Test the API"
        ]
    );
    assert_eq!(changes(""), ["added: Deploy", "regressed: Write the guide"]);
    assert_eq!(
        column(&project.json("diff --since 6h")["commits"], "subject"),
        ["Add the schema"]
    );

    assert_eq!(
        column(&project.json("prune --keep-last 2")["removed"], "goal"),
        ["planned", "noon"]
    );
    assert_eq!(
        column(&project.json("list")["snapshots"], "goal"),
        ["afternoon", "evening"]
    );
}

#[test]
fn the_readmes_path_beside_bernstein_runs() {
    let server = Bernstein::start();
    let schema = server.create("Add the schema", json!({}));
    server.create("Serve the API", json!({"depends_on": [schema]}));
    server.finish(&schema, "complete");
    server
        .project
        .shell(&docs::blocks("README.md", "Beside Bernstein", "sh")[0])
        .ok()
        .says("1 of 2 jobs done");
    assert!(
        server
            .project
            .read("../report.html")
            .contains("Add the schema")
    );
    assert!(
        server
            .project
            .read("../rest.yaml")
            .contains("Serve the API")
    );
}
