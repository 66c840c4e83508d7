//! Real runs, with `watch` and `checkpoint` beside them.

use serde_json::{Value, json};

use crate::support::background::Background;
use crate::support::isolation::isolated;
use crate::support::orchestrator::{COMMIT, Orchestrator, until_told};
use crate::support::*;

const GATES: &str = "--fail-on died,empty,unfinished";
const RUN: &str = "git switch -qC work; bernstein run plan.yaml --auto-approve";
const JUDGE: &str = "sdd checkpoint --offline --details --output snapshots/ --format markdown \
    --fail-on died,empty,failed,blocked,unfinished,unmerged,auto-completed > ../summary.md";

fn text_of(run: &Orchestrator, path: &str) -> String {
    std::fs::read_to_string(run.project.root.join(path)).unwrap()
}

/// The status as a checkout on another machine gets it: from the server alone.
fn from_afar(run: &Orchestrator) -> Value {
    let token = run.project.root.join(".sdd/runtime/auth.token");
    Sandbox::using("").json(&format!(
        "status --server 127.0.0.1:{} --token-file {}",
        run.runtime("server.port"),
        token.display()
    ))
}

/// "Table", and then "Guide", which waits on it.
fn two_stages() -> Value {
    let signal = json!([{"type": "path_exists", "value": "README.md"}]);
    json!([
        {"name": "first", "steps": [{"title": "Table", "role": "backend", "description": "Add the table.", "files": ["table.sql"], "completion_signals": signal}]},
        {"name": "second", "depends_on": ["first"], "steps": [{"title": "Guide", "role": "qa", "description": "Write the guide."}]},
    ])
}

fn has_living_holder(status: &Value) -> bool {
    status["tasks"][0]["holder_alive"] == true
}

#[test]
fn a_run_that_ends_is_green_though_an_attempt_failed() {
    isolated(|| {
        let stages = json!([{"name": "all", "steps": [{"title": "Table", "role": "backend"}, {"title": "Flaky", "role": "qa"}]}]);
        let table = format!("{}; {COMMIT}", until_told("go"));
        let run = Orchestrator::prepare(
            stages,
            json!({"Table": [table], "Flaky": ["echo half >> README.md; false", COMMIT]}),
        );
        let cli = run.start(RUN);
        let watch = Background::start(run.project.command(&format!("watch --interval 1s {GATES}")));

        let status =
            run.wait_for_status(|status| has_living_holder(status) && status["cost_known"] == true);
        let afar = from_afar(&run);
        assert_eq!(
            [&status["run"]["state"], &afar["run"]["state"]],
            ["running"; 2]
        );
        assert_eq!(
            [&afar["run"]["id"], &afar["tasks"][0]["holder"]],
            [&status["run"]["id"], &status["tasks"][0]["holder"]]
        );

        watch.wait_for("Last attempt failed");
        run.tell("go");
        let watched = watch
            .finish()
            .ok()
            .says("finished  Table")
            .says(", ended")
            .says("2 of 2 jobs done");
        watched
            .says("tasks.jsonl (journal)")
            .never_says(&run.runtime("auth.token"));
        cli.finish().ok();

        Run::of(&mut run.shell(JUDGE)).ok();
        let summary = text_of(&run, "../summary.md");
        assert!(
            summary.contains("2 of 2 jobs done")
                && summary.contains("2 merged")
                && !summary.contains("Gate failed"),
            "{summary}"
        );
        let report = run.project.sdd("report snapshots/ --output -").ok();
        report
            .says("The run ended with 2 of 2 jobs done, after 1 failed attempt.")
            .says("As counted in")
            .says("bar bad");
        let flaky = read_json(&run.project.files("snapshots")[0])["tasks"][1]["id"].take();
        let attempts = run.project.json(&format!(
            "task show {} --offline",
            &flaky.as_str().unwrap()[..8]
        ))["attempts"]
            .take();
        assert!(
            column(&attempts, "agent")
                .iter()
                .all(|agent| agent.starts_with("qa-")),
            "{attempts}"
        );
        assert!(
            attempts[0]["reason"].is_string() && attempts[1]["result_summary"].is_string(),
            "{attempts}"
        );
        assert!(
            attempts[0]["cost_usd"].as_f64() > Some(0.0) && attempts[1]["completed_at"].is_f64(),
            "{attempts}"
        );
    });
}

#[test]
fn a_run_that_is_killed_is_red() {
    isolated(|| {
        let run = Orchestrator::prepare(two_stages(), json!({"Table": [until_told("never")]}));
        let cli = run.start(RUN);
        let watch = Background::start(run.project.command(&format!("watch --interval 1s {GATES}")));
        run.wait_for_status(has_living_holder);
        watch.wait_for("Table");
        let details = run.project.json("checkpoint --details")["tasks"][0].take();
        assert_eq!(
            [
                &details["owned_files"][0],
                &details["completion_signals"][0]["type"]
            ],
            ["table.sql", "path_exists"]
        );

        cli.finish().ok();
        run.crash(&[]);
        watch
            .finish()
            .fails(6, "the orchestrator is gone")
            .says(", died")
            .says("(dead)");
        Run::of(&mut run.shell(JUDGE)).fails(6, "the orchestrator is gone");
        let summary = text_of(&run, "../summary.md");
        for expected in [
            "### Gate failed: died (1)\n\n- Table",
            "No living agent",
            "Waits on: Table",
        ] {
            assert!(summary.contains(expected), "{summary}");
        }
        assert_eq!(
            run.project.json("show snapshots")["tasks"][1]["description"],
            "Write the guide."
        );
    });
}

#[test]
fn a_run_that_times_out_is_red_and_is_watched_through_restarts() {
    isolated(|| {
        let run = Orchestrator::prepare(two_stages(), json!({"Table": [until_told("never")]}));
        run.start(&format!("{RUN} --wait 3")).finish().ok();
        Run::of(&mut run.shell(JUDGE)).fails(6, "the run is still going");

        let first_run = run.wait_for_status(has_living_holder)["run"]["id"].take();
        let watch = Background::start(
            run.project
                .command(&format!("watch --interval 1s --timeout 120 {GATES}")),
        );
        watch.wait_for("watching");
        let kill = |daemon| {
            Run::of(&mut run.shell(&format!("kill -KILL {}", run.pid(daemon).unwrap()))).ok()
        };
        kill("server");
        watch.wait_for("still watching");
        background::wait_until(
            || run.project.sdd("status").code == Some(0),
            || "no new server".to_owned(),
        );
        kill("spawner");
        let second_run = run.wait_for_status(|status| {
            status["run"]["id"] != first_run && status["run"]["state"] == "running"
        })["run"]["id"]
            .take();
        watch.wait_for(&format!("{}, running", second_run.as_str().unwrap()));

        run.wait_for_status(|status| status["cost_known"] == true);
        kill("watchdog");
        kill("spawner");
        watch.finish().fails(6, "the orchestrator is gone");
        assert_eq!(from_afar(&run)["run"]["state"], "died");
    });
}
