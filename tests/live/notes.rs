//! Each rule for notes, on the real server.

use serde_json::json;

use crate::support::bernstein::Bernstein;
use crate::support::*;

/// Rules 2 to 6, for an agent that holds `id` and runs its commands with `flags`.
fn the_rules_hold(server: &Bernstein, id: &str, agent: &str, flags: &str) {
    let project = &server.project;
    let save = |note: &str| project.sdd(&format!("note save {id} {flags} {note}"));
    let inbox = || project.json(&format!("inbox {flags}"))["tasks"].take();
    assert_eq!(
        project.json(&format!("accept {id} {flags}"))["newly_claimed"],
        false
    );
    assert_eq!(
        (column(&inbox(), "task_id"), column(&inbox(), "state")),
        (vec![id], vec!["accepted"])
    );
    project
        .save(id, "stranger", "Not mine")
        .fails(5, &format!("held by {agent}"));
    project
        .sdd(&format!("accept {id} --agent stranger"))
        .fails(5, "only an open task");

    save(&format!("--progress 'Use {}'", github_token()))
        .fails(5, "`progress` holds a GitHub token");
    assert!(
        project
            .files(".sdd/notes")
            .iter()
            .all(|path| !std::fs::read_to_string(path).unwrap().contains("progress"))
    );
    save("--progress Begun").ok();
    save("--progress 'Private words' --file a.rs --next One --next Two").ok();
    let entry = inbox()[0].take();
    assert_eq!(
        [
            &entry["state"],
            &entry["status"],
            &entry["note"]["checkpoint"]["progress"]
        ],
        ["working", "claimed", "Private words"]
    );
    project
        .sdd("checkpoint --fail-on missing-notes")
        .ok()
        .says("working")
        .says("↳ Private words");
    project
        .sdd("audit")
        .ok()
        .says(agent)
        .says(id)
        .says("1 file, 2 next steps")
        .never_says("Private");

    server.step(id, "complete");
    save("--progress Late").fails(5, "has ended");
    assert_eq!(inbox(), json!([]));
    assert_eq!(project.progress(id), "Private words");
}

#[test]
fn the_rules_hold_for_an_agents_own_claim() {
    let server = Bernstein::seeded(
        &[task("plan", "planned"), task("review", "pending_approval")],
        &[],
    );
    let project = &server.project;
    let id = server.create("Add refunds", json!({}));
    let later = server.create("Email receipts", json!({"depends_on": [id]}));
    project
        .save(&id, "backend-1", "Too soon")
        .fails(5, "accept it first");
    project
        .sdd(&format!("accept {later} --agent backend-1"))
        .fails(
            5,
            &format!("it waits on a task that is not done: {id} (Add refunds, open)"),
        );
    for absent in ["absent", "counts"] {
        project
            .sdd(&format!("accept {absent} --agent backend-1"))
            .fails(1, "no task");
    }
    for waiting in ["plan", "review"] {
        project
            .save(waiting, "backend-1", "Too soon")
            .fails(5, "awaits approval");
        project
            .sdd(&format!("accept {waiting} --agent backend-1"))
            .fails(5, "awaits approval");
    }
    assert_eq!(
        project.json(&format!("accept {id} --agent backend-1"))["newly_claimed"],
        true
    );
    assert_eq!(
        column(&server.get("/tasks?claimed_by_session=backend-1"), "id"),
        [&id]
    );
    the_rules_hold(&server, &id, "backend-1", "--agent backend-1");
}

#[test]
fn the_rules_hold_for_an_agent_that_the_orchestrator_spawned() {
    let server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    server.claim(&id, "3f9c2a7be41d08c5");
    server.project.write(
        ".sdd/runtime/agents.json",
        roster(&[("backend-c0ffee01", "working", &id)]).to_string(),
    );
    server
        .project
        .git("worktree add -q .sdd/worktrees/backend-c0ffee01");
    assert_eq!(
        Sandbox::using(&server.project.url).json(&format!("note show {id}"))["holder"],
        "backend-c0ffee01"
    );
    the_rules_hold(
        &server,
        &id,
        "backend-c0ffee01",
        "-C .sdd/worktrees/backend-c0ffee01",
    );
    assert_eq!(server.get(&format!("/tasks/{id}/artifacts")), json!([]));
}

#[test]
fn an_agents_own_token_is_enough_though_it_has_no_graphql() {
    let server = Bernstein::start();
    let [spawned, own] =
        ["Add refunds", "Email receipts"].map(|title| server.create(title, json!({})));
    server.claim(&spawned, "3f9c2a7be41d08c5");
    server.project.write(
        ".sdd/runtime/agents.json",
        roster(&[("backend-1", "working", &spawned)]).to_string(),
    );
    let elsewhere = Sandbox::using(&server.project.url);
    elsewhere.write("token", server.agent_token("backend-1", &[&spawned, &own]));
    let as_agent =
        |line: &str| elsewhere.sdd(&format!("{line} --agent backend-1 --token-file token"));

    as_agent(&format!("accept {own}")).ok();
    as_agent(&format!("note save {own} --progress Mine"))
        .ok()
        .says("shared");
    as_agent(&format!("note save {spawned} --progress Handed"))
        .ok()
        .says("local only");
    as_agent("inbox").ok().says("Mine").says("Handed");
    elsewhere
        .sdd(&format!(
            "note save {own} --progress No --agent other --token-file token"
        ))
        .fails(5, "held by backend-1");
    elsewhere
        .sdd("checkpoint --token-file token --pull-notes")
        .ok()
        .says("In flight (2)");
}

#[test]
fn a_note_outlives_a_restart_and_follows_a_retry() {
    let mut server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    server.project.sdd(&format!("accept {id} --agent a")).ok();
    server.project.save(&id, "a", "Found the cause").ok();
    server.stop();
    server
        .project
        .sdd(&format!("note show {id}"))
        .ok()
        .says("Found the cause")
        .warns("cannot reach");
    server.restart(&[]);

    let project = &server.project;
    project
        .sdd("inbox --agent a")
        .ok()
        .says("reopened")
        .says("Found the cause");
    project
        .save(&id, "a", "Unaccepted")
        .fails(5, "accept it first");
    // The restart has left `a` in assigned_agent.
    server.claim(&id, "b");
    project.save(&id, "a", "Stale").fails(5, "held by b");
    server.step(&id, "fail");
    let again = server.create(
        "Add refunds",
        json!({"metadata": {"retry_of": id, "original_task_id": id}}),
    );
    server.claim(&again, "c");
    let note = Sandbox::using(&project.url).json("inbox --agent c")["tasks"][0]["note"].take();
    assert_eq!(
        [&note["inherited_from"], &note["checkpoint"]["progress"]],
        [&id, "Found the cause"]
    );
}

#[test]
fn fifty_parallel_saves_reach_the_server_once_each() {
    let server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    server.claim(&id, "a");
    let saves = (0..50).map(|n| {
        server.project.command(&format!(
            "note save {id} --agent a --progress {n} --timeout 300"
        ))
    });
    for run in Run::together(saves) {
        run.ok().says("shared");
    }
    assert_eq!(
        column(&server.get(&format!("/tasks/{id}/artifacts")), "key").len(),
        50
    );
    Sandbox::using(&server.project.url)
        .sdd(&format!("note log {id}"))
        .ok()
        .says("50 note revisions");
}

#[test]
fn the_official_mcp_client_goes_through_inbox_accept_checkpoint_and_inbox() {
    let server = Bernstein::start();
    let id = server.create("Add refunds", json!({}));
    let note = json!({
        "progress": "Refunds work.\n\n**Partial** ones do not: 日本語", "decisions": ["One key a refund"],
        "files_touched": ["src/refund.rs"], "next_steps": ["Add partial refunds"], "open_questions": ["Who approves?"],
    });
    let payload = json!({"task_id": id, "checkpoint": note});
    let calls = json!([
        ["check_inbox", {}], ["checkpoint", payload], ["accept_task", {"task_id": id}],
        ["checkpoint", payload], ["check_inbox", {}], ["read_checkpoint", {"task_id": id}],
    ]);
    let script = repository().join("tests/live/mcp_client.py");
    let results = server
        .python(&[script.to_str().unwrap(), "backend-1", &calls.to_string()])
        .ok()
        .json();
    let result = |n: usize| &results[n]["structuredContent"];
    assert_eq!(result(0)["tasks"], json!([]));
    assert_eq!(results[1]["isError"], true);
    assert_eq!(
        [
            &result(2)["state"],
            &result(3)["state"],
            &result(4)["tasks"][0]["state"]
        ],
        ["accepted", "working", "working"]
    );
    assert_eq!(
        [
            &result(4)["tasks"][0]["note"]["checkpoint"],
            &result(5)["note"]["checkpoint"]
        ],
        [&note, &note]
    );
}
