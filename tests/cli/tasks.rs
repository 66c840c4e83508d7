//! `task list`, `task show`, and ids by their start.

use serde_json::json;

use crate::support::run_files::RUN;
use crate::support::stand_in::StandIn;
use crate::support::*;

#[test]
fn the_list_has_the_unfinished_jobs_in_the_order_to_look_at_them() {
    let project = StandIn::new(vec![
        task("finished", "closed"),
        with(task("waits", "open"), json!({"depends_on": ["busy"]})),
        task("later", "open"),
        with(task("urgent", "open"), json!({"priority": 1})),
        held("busy", "backend-1"),
        task("first", "failed"),
        retry("second", "failed", "first"),
    ])
    .sandbox();
    assert_panel!("list", project.sdd("task list").ok().stdout);
    let ids = |options: &str| {
        column(
            &project.json(&format!("task list {options}"))["tasks"],
            "task_id",
        )
        .join(" ")
    };
    assert_eq!(ids("--ready"), "urgent later");
    assert_eq!(ids("--status Closed,accepted"), "busy finished");
    assert_eq!(ids("--all"), "second busy urgent later waits finished");
    project.sdd("task list --status faild").fails(2, "failed");
    project
        .sdd("task list --status cancelled")
        .ok()
        .says("There is no such job.");
    assert!(project.snapshots().is_empty());
}

#[test]
fn one_job_is_shown_with_every_attempt_and_what_it_holds_up() {
    let project = Sandbox::without_git();
    project.write_journal(&[held("basket", "backend-1")]);
    project
        .sdd("note save basket --offline --agent backend-1 --progress 'The cause is found' --next 'Add a test'")
        .ok();
    project.write_died_run();
    let more = json!({"id": "basket", "description": "The last row is skipped.\nKeep the routes.", "role": "backend"});
    let journal = std::fs::read_to_string(project.root.join(".sdd/runtime/tasks.jsonl")).unwrap();
    project.write(".sdd/runtime/tasks.jsonl", format!("{journal}{more}\n"));
    let cost = json!({"spent_usd": 0.5, "usages": [{"task_id": "basket", "cost_usd": 0.5}]});
    project.write(&format!(".sdd/runtime/costs/{RUN}.json"), cost.to_string());

    assert_panel!("job", project.sdd("task show basket --offline").ok().stdout);
    let job = project.json("task show basket --offline");
    assert_eq!(
        (&job["task_id"], column(&job["attempts"], "task_id")),
        (&json!("basket-2"), vec!["basket", "basket-2"])
    );
    assert_eq!(
        column(
            &project.json("task show tag --offline")["waits_on"],
            "title"
        ),
        ["Task paging", "Task tax"]
    );
    project
        .sdd("task show tag --offline --format markdown")
        .ok()
        .says("### Waits on (2)\n\n- Task paging (paging, open)");
}

#[test]
fn every_command_takes_the_start_of_an_id() {
    let server = StandIn::new(vec![task("ab12", "open"), task("ac34", "open")]);
    let project = server.sandbox();
    let commands = [
        "accept {} --agent a",
        "note save {} --agent a --progress Begun",
        "note show {}",
        "note log {}",
        "task show {}",
        "takeover request {} --agent b",
    ];
    for command in commands {
        project
            .sdd(&command.replace("{}", "a"))
            .fails(2, "- ab12 Task ab12\n  - ac34 Task ac34");
        project
            .sdd(&command.replace("{}", "x"))
            .fails(1, "there is no task x");
        project.sdd(&command.replace("{}", "ab")).ok().says("ab12");
    }
    assert_eq!(project.json("takeover approve ab")["task"]["holder"], "b");
    assert_eq!(
        column(&project.json("audit ab")["entries"], "task_id"),
        ["ab12"; 3]
    );
}
