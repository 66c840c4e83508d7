//! Notes between checkouts that have only the server in common.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::{Value, json};

use crate::support::socket::{raw, reply};
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

fn attach(server: &StandIn, body: impl ToString) {
    server
        .state()
        .artifacts
        .push(json!({"task_id": "t", "key": "checkpoint", "verified": true, "content": {"body": body.to_string()}}));
}

fn first_revision(server: &StandIn) -> Value {
    serde_json::from_str(
        server.state().artifacts[0]["content"]["body"]
            .as_str()
            .unwrap(),
    )
    .unwrap()
}

#[test]
fn every_reader_merges_in_the_servers_notes_but_a_plain_checkpoint_does_not() {
    let server = StandIn::new(vec![held("t", "a")]);
    server
        .sandbox()
        .save("t", "a", "From afar")
        .ok()
        .says("shared through the server");
    for line in [
        "note show t",
        "note log t",
        "inbox --agent a",
        "takeover request t --agent b",
        "checkpoint --pull-notes",
    ] {
        let reader = server.sandbox();
        reader.sdd(line).ok().says("From afar");
        reader.sdd("note show t --offline").ok().says("From afar");
    }
    server.state().requests.clear();
    server
        .sandbox()
        .sdd("checkpoint")
        .ok()
        .never_says("From afar");
    assert_eq!(server.state().hits("/artifacts"), 0);
}

#[test]
fn a_save_succeeds_where_sharing_fails_and_a_later_save_sends_what_is_owed() {
    // 0 stands for a dropped connection.
    for (method, status) in [
        ("POST", 429),
        ("POST", 403),
        ("POST", 0),
        ("GET", 503),
        ("GET", 404),
    ] {
        let fault = Arc::new(AtomicU16::new(status));
        let current = fault.clone();
        let server =
            StandIn::faulty(
                vec![held("t", "a"), held("u", "a")],
                move |request, _| match current.load(Ordering::Relaxed) {
                    _ if request.method != method || !request.path().ends_with("/artifacts") => {
                        None
                    }
                    200 => None,
                    0 => Some(raw("")),
                    status => Some(reply(status, &["Retry-After: 20"], "{}")),
                },
            );
        let project = server.sandbox();
        for id in ["t", "u"] {
            project.save(id, "a", "Owed").ok().says("local only");
        }
        server.state().change("u", json!({"status": "done"}));
        fault.store(200, Ordering::Relaxed);
        project
            .save("t", "a", "Later")
            .ok()
            .says("with 2 earlier notes");
        project
            .save("t", "a", "Last")
            .ok()
            .says("shared through the server.");
        assert_eq!(
            column(&json!(server.state().artifacts), "task_id"),
            ["t", "t", "u", "t"]
        );
        assert!(
            server
                .state()
                .requests
                .iter()
                .filter_map(|request| request.headers.get("x-bernstein-agent-id"))
                .all(|id| id == "a")
        );
    }
}

#[test]
fn pulling_notes_fails_the_snapshot_unless_the_server_just_has_none() {
    let project = StandIn::faulty(
        vec![held("t", "a")],
        on("/artifacts", || reply(500, &[], "")),
    )
    .sandbox();
    project.sdd("checkpoint --pull-notes").fails(3, "500");
    assert!(project.snapshots().is_empty());
    project
        .sdd("note show t")
        .ok()
        .warns("the server may have newer notes");
    let old = StandIn::faulty(
        vec![held("t", "a")],
        on("/artifacts", || {
            reply(404, &[], r#"{"detail": "Not Found"}"#)
        }),
    );
    old.sandbox()
        .sdd("checkpoint --pull-notes")
        .ok()
        .warns("keeps no artifacts");
}

#[test]
fn a_task_whose_id_fits_no_url_does_not_stop_the_others_notes_being_pulled() {
    let server = StandIn::new(vec![held("docs/intro", "b"), held("t", "a")]);
    server.sandbox().save("t", "a", "From afar").ok();
    assert_eq!(
        server
            .sandbox()
            .sdd("checkpoint --pull-notes")
            .ok()
            .says("From afar")
            .stderr,
        ""
    );
}

#[test]
fn a_clock_that_is_far_ahead_cannot_bury_a_later_note() {
    let server = StandIn::new(vec![held("t", "a")]);
    let (here, there) = (server.sandbox(), server.sandbox());
    here.save("t", "a", "First").ok();
    let ahead = json!({"id": "f".repeat(20), "saved_at": "2999-01-01T00:00:00Z", "sequence": 2, "checkpoint": {"progress": "Ahead"}});
    attach(&server, with(first_revision(&server), ahead));
    there
        .sdd("note show t")
        .ok()
        .says("Ahead")
        .says("ahead of this clock");
    here.save("t", "a", "Third").ok();
    server.state().artifacts.reverse();
    assert_eq!(
        [&here, &there, &server.sandbox()].map(|project| project.progress("t")),
        ["Third"; 3]
    );
}

#[test]
fn a_bad_fetched_note_is_skipped_with_a_warning() {
    let server = StandIn::new(vec![held("t", "a")]);
    server.sandbox().save("t", "a", "Sound").ok();
    let later = with(
        first_revision(&server),
        json!({"id": "f".repeat(20), "sequence": 9}),
    );
    let secret = github_token();
    let cases = [
        (json!({"checkpoint": {"progress": ""}}), "is blank"),
        (
            json!({"checkpoint": {"progress": "p", "decisions": [1]}}),
            "`decisions[0]`",
        ),
        (
            json!({"checkpoint": {"progress": secret}}),
            "holds a GitHub token",
        ),
        (
            json!({"checkpoint": {"progress": "x".repeat(70_000)}}),
            "64 KiB",
        ),
        (json!({"git_branch": secret}), "holds a secret"),
        (json!({"id": "../../../escape"}), "id is malformed"),
        (json!({"author": "a\x1b[2J"}), "an agent id"),
        (json!({"task_id": "another"}), "another task"),
        (json!({"git_sha": "--output=x"}), "commit id"),
        (
            json!({"files": [{"listed": "x", "path": "../x", "sha256": null, "uncommitted": false}]}),
            "files that it lists",
        ),
        (json!({"sequence": -1}), "lacks a revision's fields"),
        (json!({"format_version": 2}), "upgrade sdd"),
    ];
    for (change, _) in &cases {
        attach(&server, with(later.clone(), change.clone()));
    }
    attach(&server, "Just words");
    server
        .state()
        .artifacts
        .push(json!({"task_id": "t", "key": "checkpoint", "verified": false, "content": null}));
    server.state().artifacts.push(
        json!({"task_id": "t", "key": "coverage", "verified": true, "content": {"rows": []}}),
    );

    let reader = server.sandbox();
    let run = reader
        .sdd("note show t")
        .ok()
        .says("Sound")
        .never_says(&secret)
        .warns("not JSON")
        .warns("cannot verify");
    assert_eq!(run.stderr.lines().count(), cases.len() + 2);
    cases
        .iter()
        .fold(run, |run, (_, message)| run.warns(message));
    assert_eq!(reader.files(".git/sdd/notes/task-t").len(), 1);
}

#[test]
fn the_server_gets_no_name_of_a_file_that_stays() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    project.shell("printf 'private-*\n' > .git/info/exclude; touch private-once; sdd note save t --agent a --progress One
        echo private-now > .git/info/exclude; touch private-now private.pem open").ok();
    project
        .save("t", "a", "Two")
        .ok()
        .says("private.pem")
        .says("private-now");
    let sent = json!(server.state().artifacts).to_string();
    assert!(sent.contains("open") && !sent.contains("private"), "{sent}");
}

#[test]
fn edits_after_a_release_are_not_the_tasks_work() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    let script = "export SDD_AGENT=a; git init -q --bare ../origin.git; git remote add origin ../origin.git
        touch before; sdd note save --progress Half; sdd task release; touch after; sdd sync --json > ../sent";
    project.shell(script).ok();
    assert_eq!(
        read_json(project.root.join("../sent"))["work"][0]["files"],
        json!(["before"])
    );
}

#[test]
fn a_sync_by_hand_sends_no_edits_for_a_task_that_the_server_has_failed_or_given_to_another() {
    for is_taken in [false, true] {
        let server = StandIn::new(vec![held("t", "a")]);
        let project = server.sandbox();
        let start = "git init -q --bare ../origin.git; git remote add origin ../origin.git
            touch before; sdd note save --agent a --progress Half";
        project.shell(start).ok();
        match is_taken {
            true => server.state().claim("t", "b"),
            false => server.state().change("t", json!({"status": "failed"})),
        }
        let sync = project.shell("touch after; SDD_AGENT=a sdd sync --json > ../sent");
        sync.ok().warns("a no longer holds task t");
        let sent = read_json(project.root.join("../sent"));
        assert_eq!(sent["work"][0]["files"], json!(["before"]), "{is_taken}");
    }
}

#[test]
fn a_checkout_that_has_had_a_servers_tasks_starts_no_local_list_unasked() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    project.save("t", "a", "Half").ok();
    let project = project.with_url("");
    project
        .sdd("task add Next")
        .fails(2, "has had tasks on a server");
    assert_eq!(
        project.json("task add Next --local")["started_local_list"],
        true
    );
}
