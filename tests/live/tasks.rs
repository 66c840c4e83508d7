//! Tasks are added and corrected on the real server.

use serde_json::json;

use crate::support::bernstein::Bernstein;
use crate::support::*;

#[test]
fn a_task_is_cancelled_reopened_and_given_a_priority() {
    let seeded = [
        task("t", "open"),
        task("u", "failed"),
        task("closed", "closed"),
        with(task("v", "open"), json!({"depends_on": ["closed"]})),
    ];
    let server = Bernstein::seeded(&seeded, &[]);
    let project = &server.project;
    project.shell("sdd accept t; sdd note save --progress Half; sdd task edit t --priority 4; sdd task done; sdd task reopen t").ok();
    let reopened = server.get("/tasks/t");
    assert_eq!(
        (&reopened["status"], &reopened["priority"]),
        (&json!("open"), &json!(4))
    );
    project.sdd("resume t").ok().says("Half");
    project
        .sdd("task edit t --title New")
        .fails(5, "only its priority");
    project.sdd("task cancel t").ok();
    assert_eq!(server.get("/tasks/t")["status"], "cancelled");
    project.sdd("note show t").ok().says("Half");

    project.sdd("task cancel u").fails(5, "cannot be cancelled");
    project.sdd("task reopen u").ok();
    // Had the server been asked, it would no longer count the closed task as finished.
    project
        .sdd("task reopen closed")
        .fails(5, "reopens no task that is closed");
    project.sdd("accept v").ok();
}

#[test]
fn a_task_that_is_added_after_a_middle_attempt_starts_when_the_job_is_done() {
    let attempt = |id, status, of| {
        with(
            task(id, status),
            json!({"metadata": {"retry_of": of, "original_task_id": "one"}}),
        )
    };
    let stranded = with(task("stranded", "open"), json!({"depends_on": ["two"]}));
    let job = [
        task("one", "failed"),
        attempt("two", "failed", "one"),
        attempt("three", "failed", "two"),
        attempt("four", "open", "three"),
        stranded,
    ];
    let server = Bernstein::seeded(&job, &[]);
    let project = &server.project;
    let release = project.add("Release --after two");
    project
        .sdd(&format!("accept {release}"))
        .fails(5, "four (Task four, open)");
    project
        .shell(&format!(
            "sdd accept four; sdd task done; sdd accept {release}"
        ))
        .ok();

    // Another program has made this one wait on the middle attempt itself.
    project
        .sdd("status")
        .ok()
        .warns("task stranded is ready, but Bernstein will not start it");
    project
        .sdd("accept stranded")
        .fails(5, "cannot be taken yet");
}

/// Such a project asks Bernstein's default port, so this runs in a network of its own.
#[cfg(target_os = "linux")]
#[test]
fn a_new_project_says_that_it_has_no_tasks_yet() {
    isolation::isolated(|| {
        let project = Sandbox::using("");
        project.sdd("setup claude").ok();
        for line in ["status", "resume"] {
            project.sdd(line).ok().says("There is no task here");
        }
        for line in [
            "inbox",
            "task list",
            "note show",
            "checkpoint",
            "note save --progress Words",
        ] {
            let run = project
                .sdd(line)
                .fails(3, "sdd task add TITLE")
                .warns("sdd sync")
                .never_says("cannot reach");
            assert!(
                run.stderr.starts_with("error: no tasks yet"),
                "{line}: {run:?}"
            );
            assert!(
                ["", "No tasks yet.\n"].contains(&run.stdout.as_str()),
                "{line}: {run:?}"
            );
        }
        let messages = [
            json!({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}),
            json!({"method": "notifications/initialized"}),
            json!({"id": 2, "method": "tools/call", "params": {"name": "check_inbox"}}),
        ];
        let replies = Run::fed(
            &mut project.command("mcp"),
            journal(&messages.map(|message| with(message, json!({"jsonrpc": "2.0"})))),
        )
        .ok()
        .stdout;
        let reply: serde_json::Value =
            serde_json::from_str(replies.lines().last().unwrap()).unwrap();
        assert_eq!(
            (
                &reply["result"]["isError"],
                &reply["result"]["structuredContent"]["no_tasks_yet"]
            ),
            (&json!(false), &json!(true))
        );
        assert!(
            replies.contains("add_task") && replies.contains("sdd sync"),
            "{replies}"
        );
    });
}
