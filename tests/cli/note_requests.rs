//! What the note commands ask of the server: the tasks that they need, no listing, and no POST to read.

use serde_json::{Value, json};

use crate::support::run_files::ORCHESTRATOR;
use crate::support::stand_in::StandIn;
use crate::support::*;

/// The requests that `line` makes, without their paging.
fn requests(server: &StandIn, project: &Sandbox, line: &str) -> Vec<String> {
    server.state().requests.clear();
    project.sdd(line).ok();
    let describe = |request: &socket::Request| {
        format!(
            "{} {}",
            request.method,
            request.target.split("&limit").next().unwrap()
        )
    };
    server.state().requests.iter().map(describe).collect()
}

fn among_many(tasks: &[Value]) -> Vec<Value> {
    [&many(600, &["done", "open"]), tasks].concat()
}

#[test]
fn an_agents_own_task_takes_a_few_small_requests() {
    let server = StandIn::new(among_many(&[
        task("first", "failed"),
        retry("t", "open", "first"),
    ]));
    let (project, reader) = (server.sandbox(), server.sandbox());
    let commands = [
        (&project, "accept t --agent a"),
        (&project, "note save t --agent a --progress One"),
        (&project, "note save --agent a --progress Two"),
        (&project, "inbox --agent a"),
        (&reader, "note show t"),
        (&reader, "inbox --agent nobody"),
    ];
    let asked = commands.map(|(project, line)| {
        format!(
            "sdd {line}\n  {}\n",
            requests(&server, project, line).join("\n  ")
        )
    });
    assert_panel!("own", asked.concat());
}

#[test]
fn the_log_of_a_task_with_a_note_is_not_taken_for_a_run() {
    let server = StandIn::new(vec![held("noted", "a"), task("t", "open")]);
    server
        .sandbox()
        .sdd("note save noted --agent a --progress One")
        .ok();
    let asked = requests(&server, &server.sandbox(), "accept t --agent b");
    assert!(
        asked.contains(&"GET /review-board/runs".into()) && !asked.contains(&"GET /health".into()),
        "{asked:#?}"
    );
}

#[test]
fn a_spawned_agent_needs_neither_the_servers_roster_nor_graphql() {
    let server = StandIn::new(among_many(&[held("t", ORCHESTRATOR)]));
    let project = server.sandbox();
    project.write(
        ".sdd/runtime/agents.json",
        roster(&[("qa-1", "working", "t")]).to_string(),
    );
    let asked = [
        "inbox",
        "accept t",
        "note save t --progress One",
        "note show t",
    ]
    .map(|line| {
        format!(
            "sdd {line}\n  {}\n",
            requests(&server, &project, &format!("{line} --agent qa-1")).join("\n  ")
        )
    });
    assert_panel!("spawned", asked.concat());
}

#[test]
fn an_agents_past_does_not_add_to_its_inbox() {
    let past = many(30, &["claimed"])
        .into_iter()
        .map(|task| with(task, json!({"claimed_by_session": "a"})));
    let server = StandIn::new(
        past.chain([with(held("t", "a"), json!({"status": "blocked"}))])
            .collect(),
    );
    let project = server.sandbox();
    project.sdd("inbox --agent a").ok().says("30 tasks");
    project.sdd("inbox --agent a --all").ok().says("31 tasks");
    project.sdd("inbox --agent a").ok().says("31 tasks");
    server.state().tasks[..30]
        .iter_mut()
        .for_each(|task| task["status"] = json!("done"));
    [&project, &server.sandbox()]
        .iter()
        .for_each(|checkout| drop(checkout.sdd("inbox --agent a").ok().says("1 task.")));
    let asked = requests(&server, &project, "inbox --agent a");
    assert_eq!(
        asked
            .iter()
            .filter(|request| request.starts_with("GET /tasks/0"))
            .count(),
        3,
        "{asked:#?}"
    );
}

#[test]
fn a_save_builds_on_the_notes_from_elsewhere() {
    let server = StandIn::new(vec![held("t", "a")]);
    let (here, there) = (server.sandbox(), server.sandbox());
    here.save("t", "a", "Mine").ok();
    for decision in ["One", "Two"] {
        there
            .sdd(&format!(
                "note save t --agent a --amend --decision {decision}"
            ))
            .ok();
    }
    here.sdd("note save t --agent a --amend --decision Three")
        .ok()
        .says("shared");
    let decisions =
        |project: &Sandbox| project.json("note show t")["note"]["checkpoint"]["decisions"].take();
    assert_eq!(
        [&here, &there].map(decisions),
        [(); 2].map(|()| json!(["One", "Two", "Three"]))
    );
}
