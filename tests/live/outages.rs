//! Saves through an outage, a restart, a takeover and the rate limit, on the real server.

use serde_json::json;

use crate::support::bernstein::Bernstein;
use crate::support::*;

#[test]
fn a_note_that_is_saved_in_an_outage_reaches_the_server_after_its_restart() {
    let mut server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    let mut checkout = Sandbox::using(&server.project.url);
    checkout.sdd(&format!("accept {id}")).ok();
    server.stop();
    checkout.url.clone_from(&server.project.url);
    checkout
        .sdd("note save --progress 'Found the cause' --decision 'Lock the row'")
        .ok()
        .says("local only");
    checkout
        .sdd("inbox")
        .fails(3, "cannot reach")
        .says("Found the cause");

    server.restart(&[]);
    checkout.url.clone_from(&server.project.url);
    checkout.sdd("inbox").ok().says("reopened");
    checkout
        .sdd(&format!("note save {id} --amend --next 'Add a test'"))
        .fails(5, "accept it first")
        .warns("text is kept");
    checkout.sdd(&format!("accept {id}")).ok();
    Sandbox::using(&server.project.url)
        .sdd(&format!("note show {id}"))
        .ok()
        .says("Lock the row");
}

#[test]
fn a_holder_that_missed_the_takeover_saves_without_outranking_the_new_one() {
    let server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    let [a, b] = [(); 2].map(|()| Sandbox::using(&server.project.url));
    a.sdd(&format!("accept {id} --agent a")).ok();
    b.sdd(&format!("takeover request {id} --agent b"))
        .ok()
        .says("from a");
    b.sdd(&format!("takeover approve {id}")).ok();
    b.save(&id, "b", "The new holder").ok().says("shared");
    for progress in ["Cut off", "Still cut off"] {
        a.sdd(&format!(
            "note save --agent a --progress '{progress}' --server {}",
            socket::refusing_url()
        ))
        .ok();
    }

    assert_eq!([a.progress(&id), b.progress(&id)], ["The new holder"; 2]);
    assert_eq!(
        column(&a.json(&format!("note log {id}"))["revisions"], "author"),
        ["a", "a", "b"]
    );
    a.sdd("inbox --agent a")
        .ok()
        .says("0 tasks")
        .says("taken over by b");
    let next = server.create("Email receipts", json!({}));
    a.sdd(&format!("accept {next} --agent a"))
        .ok()
        .warns("stays in this checkout only: the server answered 403");
    assert_eq!(a.save(&next, "a", "Begun").ok().stderr, "");
}

#[test]
fn thirty_agents_read_behind_the_rate_limit_and_their_saves_go_through() {
    let tasks = json!(many(30, &["open"]));
    let (server, ids) = (
        Bernstein::seeded(tasks.as_array().unwrap(), &[]),
        column(&tasks, "id"),
    );
    let limited = Sandbox::using(&server.rate_limited());
    for id in &ids {
        server.claim(id, &format!("agent-{id}"));
    }
    for id in &ids {
        limited
            .sdd(&format!("inbox --agent agent-{id}"))
            .ok()
            .says("1 task.");
    }
    for id in &ids {
        limited
            .save(id, &format!("agent-{id}"), "Words")
            .ok()
            .says("shared through the server");
    }
}
