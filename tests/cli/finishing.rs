//! Adding a task, and ending one's own.

use serde_json::json;

use crate::reservations::orchestrated;
use crate::support::socket::{raw, refusing_url};
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

#[test]
fn the_holder_ends_its_task_with_its_priority_kept_beside_an_orchestrator_or_not() {
    for start in [StandIn::new, orchestrated] {
        for (command, status, words) in [
            ("done", "done", Some("Finished by a.")),
            ("done t --summary '- It works'", "done", Some("- It works")),
            ("fail --reason 'No sandbox'", "failed", Some("No sandbox")),
            ("release", "open", None),
        ] {
            let server = start(vec![with(task("t", "open"), json!({"priority": 4}))]);
            let project = server.sandbox();
            project.sdd("accept t --agent a").ok();
            assert_eq!(
                project.json(&format!("task {command} --agent a"))["status"],
                status
            );
            let seen = project.json("status")["tasks"][0].take();
            assert_eq!(seen["priority"], 4, "{command}");
            assert_eq!(
                seen["reason"].as_str().or(seen["result_summary"].as_str()),
                words
            );
            assert_eq!(seen["holder"].as_str(), words.and(Some("a")), "{command}");
            assert!(server.state().holds.is_empty(), "{command}");
        }
    }
}

#[test]
fn nobody_else_ends_it() {
    let stuck = with(held("stuck", "a"), json!({"status": "blocked"}));
    let server = StandIn::new(vec![
        held("t", "b"),
        task("free", "open"),
        task("over", "done"),
        stuck,
    ]);
    let project = server.sandbox();
    for verb in ["done", "fail --reason No", "release"] {
        project
            .sdd(&format!("task {verb} t --agent a"))
            .fails(5, "held by b")
            .warns("takeover request");
        project
            .sdd(&format!("task {verb} free --agent a"))
            .fails(5, "sdd accept free");
        project
            .sdd(&format!("task {verb} over --agent a"))
            .fails(5, "has ended");
        project
            .sdd(&format!("task {verb} stuck --agent a"))
            .fails(5, "only a task in flight");
        project
            .sdd(&format!("task {verb} --agent c"))
            .fails(5, "c holds none");
    }
    assert!(
        server
            .state()
            .requests
            .iter()
            .all(|request| request.method == "GET" || request.path() == "/graphql")
    );
}

#[test]
fn bad_words_are_refused_before_any_request() {
    let project = Sandbox::new();
    let secret = github_token();
    project
        .sdd("task done t --summary ' '")
        .fails(2, "`summary` is blank");
    project
        .sdd(&format!("task fail t --reason {}", "x".repeat(10_001)))
        .fails(2, "over the limit");
    project.sdd("task add ''").fails(2, "`title` is blank");
    for line in [
        "fail t --reason",
        "done t --summary",
        "add",
        "add Title --description",
    ] {
        project
            .sdd(&format!("task {line} {secret}"))
            .fails(5, "a GitHub token")
            .never_says(&secret);
    }
    project.write_journal(&[held("t", "a")]);
    project
        .sdd("task done t --agent a --offline")
        .fails(2, "only on the server");
}

#[test]
fn notes_that_are_owed_go_out_before_the_task_is_handed_back() {
    let server = StandIn::new(vec![task("t", "open")]);
    let project = server.sandbox();
    project.sdd("accept t").ok();
    project
        .sdd(&format!(
            "note save --progress Alone --server {}",
            refusing_url()
        ))
        .ok()
        .says("local only");
    project
        .sdd("task release")
        .ok()
        .says("Marked task t released");
    assert_eq!(server.sandbox().progress("t"), "Alone");
    project.sdd("inbox").ok().says("0 tasks");
    server.state().claim("t", "b");
    project.sdd("inbox").ok().never_says("taken over");
}

#[test]
fn a_finish_that_breaks_off_keeps_the_priority_and_can_be_repeated() {
    let server = StandIn::faulty(vec![task("t", "open")], |request, state| {
        (state.hits("/complete") == 1)
            .then(|| on("/complete", || raw(""))(request, state))
            .flatten()
    });
    server.state().orchestrator = Some("ok");
    let project = server.sandbox();
    project.sdd("accept t").ok();
    project.sdd("task done").fails(3, "may or may not be done");
    assert_eq!(server.state().tasks[0]["priority"], 2);
    assert_eq!(server.state().tasks[0]["status"], "blocked");
    let claims = server.state().hits("/claim-batch");
    project.sdd("task done").ok();
    assert_eq!(server.state().hits("/claim-batch"), claims);
    assert!(server.state().holds.is_empty());
}

#[test]
fn a_task_is_added_after_others_or_taken_at_once() {
    let server = orchestrated(vec![task("first", "open")]);
    let project = server.sandbox();
    let added =
        project.json("task add 'Write it up' --description '- Briefly' --priority 1 --after fi");
    let shown = project.json(&format!("task show {}", added["task_id"].as_str().unwrap()));
    assert_eq!(
        [
            &shown["description"],
            &shown["priority"],
            &shown["waits_on"][0]["task_id"]
        ],
        [&json!("- Briefly"), &json!(1), &json!("first")]
    );

    project
        .sdd("task add Mine --accept --agent a")
        .ok()
        .says("Added and accepted task new2: Mine");
    project
        .sdd("inbox --agent a")
        .ok()
        .says("accepted, held by a");
    project
        .sdd("task add Later --after first --accept")
        .fails(5, "task new3 was added, but not accepted");
    project
        .sdd("task add Never --after absent")
        .fails(1, "there is no task absent");
    assert_eq!(server.state().tasks.len(), 4);
    StandIn::new(many(100, &["done"]))
        .sandbox()
        .sdd("task add More")
        .fails(5, "takes no more tasks");
}
