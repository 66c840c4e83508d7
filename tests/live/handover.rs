//! A task changes hands between two checkouts that share nothing but the real server.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::bernstein::Bernstein;
use crate::support::*;

/// The whole handover. The server restarts just before the step numbered `restart_before`.
fn hand_over(restart_before: Option<usize>) {
    let mut server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    let (mut a, mut b) = (Sandbox::new(), Sandbox::new());
    for step in 0..5 {
        if restart_before == Some(step) {
            server.restart(&[]);
        }
        (a.url, b.url) = (server.project.url.clone(), server.project.url.clone());
        match step {
            0 => {
                a.sdd(&format!("accept {id} --agent a")).ok();
                a.write("refund.rs", "fn refund() {}");
                a.commit("Add refunds");
                a.sdd(&format!(
                    "note save {id} --agent a --progress 'Half way' --file refund.rs"
                ))
                .ok()
                .says("shared");
            }
            1 => {
                b.sdd(&format!("note show {id}"))
                    .ok()
                    .says("Half way")
                    .says("Missing  refund.rs")
                    .says("lacks commit");
                b.sdd(&format!("takeover request {id} --agent b")).ok();
            }
            2 => {
                b.save(&id, "b", "Too soon").fails(5, "a person's approval");
                b.sdd(&format!("accept {id} --agent b"))
                    .fails(5, "a person's approval");
                b.sdd("takeover list").ok().says("Half way");
                b.sdd(&format!("takeover approve {id}")).ok();
                assert_eq!(
                    column(&server.get("/tasks?claimed_by_session=b"), "id"),
                    [&id]
                );
            }
            3 => {
                b.sdd("inbox --agent b").ok().says("by a,").says("Half way");
                b.sdd(&format!("accept {id} --agent b")).ok();
                b.save(&id, "b", "Nearly there").ok().says("shared");
            }
            _ => {
                a.save(&id, "a", "Too late").fails(5, "hint:");
                assert_eq!([a.progress(&id), b.progress(&id)], ["Nearly there"; 2]);
                a.sdd("inbox --agent a").ok().says("0 tasks");
            }
        }
    }
    assert_eq!(
        column(&b.json("audit")["entries"], "event"),
        [
            "note_saved",
            "takeover_requested",
            "takeover_approved",
            "note_saved"
        ]
    );
}

#[test]
fn a_task_changes_hands() {
    hand_over(None);
}

#[test]
fn a_task_changes_hands_across_a_restart_at_any_step() {
    (1..5).for_each(|step| hand_over(Some(step)));
}

#[test]
fn a_holder_by_roster_is_refused_after_a_takeover_and_its_unshared_notes_stay_older() {
    let server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    server.claim(&id, "3f9c2a7be41d08c5");
    let (a, b) = (&server.project, Sandbox::using(&server.project.url));
    a.write(
        ".sdd/runtime/agents.json",
        roster(&[("a", "working", &id)]).to_string(),
    );
    for progress in ["One", "Two", "Three"] {
        a.save(&id, "a", progress).ok().says("local only");
    }
    b.sdd(&format!("takeover request {id} --agent b"))
        .ok()
        .says("from a");
    b.sdd(&format!("takeover approve {id}")).ok();
    a.save(&id, "a", "Too late").fails(5, "held by b");
    a.sdd(&format!(
        "note save {id} --agent a --progress Late --offline"
    ))
    .fails(5, "held by b");
    b.save(&id, "b", "Mine now").ok();
    assert_eq!(a.progress(&id), "Mine now");
    let archive = Sandbox::using(&a.url).json("checkpoint --pull-notes");
    assert_eq!(
        archive["notes"][0]["note"]["checkpoint"]["progress"],
        "Mine now"
    );
}

#[test]
fn an_approval_that_is_killed_at_any_request_recovers() {
    let server = Bernstein::start();
    let project = &server.project;
    let id = server.create("Add refunds", json!({}));
    let mut holders = Vec::new();
    for nth in 0.. {
        server.claim(&id, "a");
        project
            .sdd(&format!("takeover request {id} --agent b"))
            .ok();
        let seen = Arc::new(AtomicUsize::new(0));
        let counter = seen.clone();
        let url = server.proxy(&[], move |_| {
            (counter.fetch_add(1, Ordering::Relaxed) == nth).then(socket::stall)
        });
        let mut command = project.command(&format!("takeover approve {id} --server {url}"));
        let mut approval = command.stdout(Stdio::null()).spawn().unwrap();
        while approval.try_wait().unwrap().is_none() && seen.load(Ordering::Relaxed) <= nth {
            std::thread::sleep(Duration::from_millis(10));
        }
        approval.kill().unwrap();
        if approval.wait().unwrap().success() {
            break;
        }
        holders.push(project.json(&format!("note show {id}"))["holder"].take());
        project.sdd(&format!("takeover approve {id}")).ok();
        project.save(&id, "b", "Mine now").ok();
        server.step(&id, "release");
    }
    holders.dedup();
    assert_eq!(json!(holders), json!(["a", null, "b"]));
}

#[test]
fn the_walk_through_in_the_docs_runs_as_written() {
    let server = Bernstein::start();
    let (file, title) = ("docs/handover.md", "Handing over");
    let project = Sandbox::using(&server.project.url);
    let run = project.shell(&docs::blocks(file, title, "sh")[0]).ok();
    docs::shows(file, title, 0, &run.says("Full refunds work"));
    assert_eq!(project.read("machine-b/refunds.txt"), "Full refunds\n");
}
