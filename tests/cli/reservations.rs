//! Holding a task beside an orchestrator, which fails every claim that is not its own.

use serde_json::{Value, json};

use crate::support::run_files::ORCHESTRATOR;
use crate::support::socket::reply;
use crate::support::stand_in::StandIn;
use crate::support::*;

pub fn orchestrated(tasks: Vec<Value>) -> StandIn {
    let server = StandIn::new(tasks);
    server.state().orchestrator = Some("ok");
    server
}

fn status_and_holds(server: &StandIn) -> (Value, usize) {
    let state = server.state();
    (state.tasks[0]["status"].clone(), state.holds.len())
}

#[test]
fn a_task_is_blocked_only_where_an_orchestrator_lives() {
    for (orchestrator, status, holds) in [
        (None, "claimed", 0),
        (Some("down"), "claimed", 0),
        (Some("ok"), "blocked", 1),
    ] {
        let server = StandIn::new(vec![task("t", "open")]);
        server.state().orchestrator = orchestrator;
        let project = server.sandbox();
        project
            .sdd("accept t --agent a")
            .ok()
            .says("accepted, held by a");
        project.sdd("accept t --agent a").ok().says("already");
        assert_eq!(status_and_holds(&server), (json!(status), holds));
    }
}

#[test]
fn one_request_comes_between_a_claim_and_its_block() {
    let server = orchestrated(vec![task("t", "open")]);
    let project = server.sandbox();
    for command in [
        "sdd accept t --agent a",
        "sdd takeover request t --agent b; sdd takeover approve t",
    ] {
        server.state().requests.clear();
        project.shell(command).ok();
        let paths: Vec<String> = server
            .state()
            .requests
            .iter()
            .map(|request| request.path().to_owned())
            .collect();
        let claim = paths
            .iter()
            .position(|path| path == "/tasks/claim-batch")
            .unwrap();
        assert_eq!(
            paths[claim + 1..=claim + 2],
            ["/tasks/t", "/tasks/t/block"],
            "{command}"
        );
    }
}

#[test]
fn a_spawned_agents_task_is_left_as_it_is() {
    let server = orchestrated(vec![held("t", ORCHESTRATOR)]);
    let project = server.sandbox();
    project.write(
        ".sdd/runtime/agents.json",
        roster(&[("qa-1", "working", "t")]).to_string(),
    );
    project.sdd("accept t --agent qa-1").ok();
    assert_eq!(status_and_holds(&server), (json!("claimed"), 0));
}

#[test]
fn a_reserved_task_is_in_flight_in_every_view_and_gate() {
    let stuck = with(
        task("stuck", "blocked"),
        json!({"result_summary": "Waits for a review."}),
    );
    let server = orchestrated(vec![task("t", "open"), stuck]);
    let project = server.sandbox();
    project.sdd("accept t --agent a").ok();
    project
        .save("t", "a", "Half way")
        .ok()
        .says("working")
        .says("shared");

    let snapshot = project
        .sdd("checkpoint --fail-on blocked --json")
        .fails(6, "blocked")
        .json();
    assert_eq!(
        (
            &snapshot["in_flight_task_ids"],
            column(&snapshot["violations"][0]["jobs"], "id")
        ),
        (&json!(["t"]), vec!["stuck"])
    );
    assert_eq!(
        column(
            &project.json("task list --status blocked")["tasks"],
            "task_id"
        ),
        ["stuck"]
    );
    project.write_journal(&server.state().tasks);
    for command in ["show", "status --offline"] {
        project
            .sdd(command)
            .ok()
            .says("In flight (1)")
            .says("t · working · a")
            .never_says("Held through");
    }
}

#[test]
fn a_reservation_outlasts_a_restart_and_an_outage() {
    let server = orchestrated(vec![task("t", "open")]);
    let project = server.sandbox();
    project.sdd("accept t --agent a").ok();
    let claim = |project: &Sandbox| {
        project.json("note log t")["revisions"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["claimed_at_ms"]
            .clone()
    };
    project.save("t", "a", "Before").ok();
    let before = claim(&project);

    server.state().restart();
    for checkout in [&project, &server.sandbox()] {
        checkout
            .sdd("note save --agent a --progress After")
            .ok()
            .says("shared");
        checkout.sdd("accept t --agent b").fails(5, "held by a");
        assert_eq!(claim(checkout), before);
    }
    assert_eq!(status_and_holds(&server), (json!("blocked"), 1));
    project
        .sdd(&format!(
            "note save --agent a --progress Alone --server {}",
            socket::refusing_url()
        ))
        .ok()
        .says("working");
}

#[test]
fn a_save_renews_a_hold_on_the_run_once_that_has_aged() {
    let server = orchestrated(vec![task("t", "open")]);
    let project = server.sandbox();
    project.sdd("accept t --agent a").ok();
    project.save("t", "a", "One").ok();
    assert_eq!(server.state().hits("/renew"), 0);
    server.state().holds[0]["expires_at"] = json!(chrono::Utc::now().timestamp() + 600);
    project.save("t", "a", "Two").ok();
    assert_eq!(server.state().hits("/renew"), 1);
}

#[test]
fn a_takeover_moves_the_reservation_and_keeps_the_priority() {
    let server = orchestrated(vec![with(task("t", "open"), json!({"priority": 4}))]);
    let project = server.sandbox();
    project.sdd("accept t --agent a").ok();
    project.sdd("takeover request t --agent b").ok();
    project.sdd("takeover approve t").ok().says("held by b");
    project.save("t", "a", "Too late").fails(5, "held by b");
    assert_eq!(status_and_holds(&server), (json!("blocked"), 1));
    assert_eq!(server.state().tasks[0]["priority"], 4);
}

#[test]
fn an_accept_whose_block_fails_says_so_and_can_be_repeated() {
    let server = StandIn::faulty(vec![task("t", "open")], |request, state| {
        (request.path().ends_with("/block") && state.hits("/block") <= 2)
            .then(|| reply(500, &[], "{}"))
    });
    server.state().orchestrator = Some("ok");
    let project = server.sandbox();
    project
        .sdd("accept t --agent a")
        .fails(3, "not safe from an orchestrator")
        .warns("sdd accept t");
    project.sdd("accept t --agent a").ok();
    assert_eq!(status_and_holds(&server), (json!("blocked"), 1));
}
