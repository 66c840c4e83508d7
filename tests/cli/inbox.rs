//! The inbox: whose tasks, and how much of them.

use serde_json::json;

use crate::support::stand_in::StandIn;
use crate::support::*;

#[test]
fn it_has_the_agents_tasks_and_those_it_left_a_note_on_that_are_open_again() {
    let ids = ["mine", "reopened", "unnoted", "finished"];
    let server = StandIn::new([&ids.map(|id| held(id, "a"))[..], &[held("theirs", "b")]].concat());
    let project = server.sandbox();
    for (id, agent) in [("reopened", "a"), ("finished", "a"), ("theirs", "b")] {
        project.save(id, agent, "Words").ok();
    }
    for (id, status) in [
        ("reopened", "open"),
        ("unnoted", "open"),
        ("finished", "done"),
        ("theirs", "open"),
    ] {
        server.state().change(id, json!({"status": status}));
    }
    let tasks = project.json("inbox --agent a")["tasks"].take();
    assert_eq!(
        (column(&tasks, "task_id"), &tasks[1]["reopened"]),
        (vec!["mine", "reopened"], &json!(true))
    );
    project
        .sdd("inbox --agent a")
        .ok()
        .says("none yet")
        .says("sdd resume reopened");
    project.sdd("inbox --agent c").ok().says("0 tasks");
}

#[test]
fn it_fits_10000_bytes_keeps_next_steps_and_says_what_it_left_out() {
    let project = Sandbox::new();
    project.write_journal(&[held("t", "a"), held("u", "a")]);
    let list = |word: &str, length: usize| {
        (0..40)
            .map(|n| format!("{word} {n} {}", "é<".repeat(length)))
            .collect::<Vec<_>>()
    };
    for id in ["t", "u"] {
        let note = json!({"progress": "p".repeat(20_000), "decisions": list("Decision", 100), "next_steps": list("Step", 2)});
        let payload = json!({"task_id": id, "checkpoint": note}).to_string();
        Run::fed(
            &mut project.command("note save --offline --agent a --input -"),
            payload,
        )
        .ok();
    }
    for format in ["text", "json", "markdown"] {
        let text = project
            .sdd(&format!("inbox --offline --agent a --format {format}"))
            .ok()
            .says(" decisions")
            .stdout;
        assert!(text.len() < 10_000, "{format}");
        assert_eq!(text.matches("Step 39").count(), 2, "{text}");
    }
    let text = project
        .sdd("inbox --offline --agent a")
        .ok()
        .says("long text")
        .says("sdd note show u")
        .stdout;
    assert!(text.find("Next steps") < text.find("Progress"));
    project
        .sdd("inbox --offline --agent a --all")
        .ok()
        .says("Decision 39")
        .never_says("Left out");
}

#[test]
fn tasks_that_do_not_fit_are_counted() {
    let project = Sandbox::new();
    project.write_journal(
        &(0..500)
            .map(|n| held(&format!("{n:060}"), "a"))
            .collect::<Vec<_>>(),
    );
    let inbox = project.json("inbox --offline --agent a");
    assert_eq!(
        column(&inbox["tasks"], "task_id").len() as u64 + inbox["tasks_left_out"].as_u64().unwrap(),
        500
    );
    assert!(
        project
            .sdd("inbox --offline --agent a")
            .ok()
            .says("500 tasks")
            .says("more tasks")
            .stdout
            .len()
            < 10_000
    );
    assert_eq!(
        column(
            &project.json("inbox --offline --agent a --all")["tasks"],
            "task_id"
        )
        .len(),
        500
    );
}

#[test]
fn the_description_comes_with_the_task_within_the_budget_and_in_an_outage() {
    let description = format!("Issue refunds.\n{}\nThe end.", "é".repeat(50_000));
    let server = StandIn::new(vec![with(
        task("t", "open"),
        json!({"description": description}),
    )]);
    let project = server.sandbox();
    assert_eq!(project.json("accept t")["description"], description);
    project.sdd("note save --progress Words --next Step").ok();
    project.sdd("note show t").ok().says("The end.");
    let inbox = project
        .sdd("inbox")
        .ok()
        .says("Issue refunds.")
        .says("Step")
        .says("the end of the description");
    assert!(inbox.stdout.len() < 10_000);
    project
        .sdd(&format!("inbox --server {}", socket::refusing_url()))
        .fails(3, "cannot reach")
        .says("Issue refunds.");
}

#[test]
fn an_empty_one_names_the_ready_tasks() {
    let waiting = with(task("waiting", "open"), json!({"depends_on": ["later"]}));
    let server = StandIn::new(vec![
        task("later", "open"),
        waiting,
        with(task("urgent", "open"), json!({"priority": 1})),
    ]);
    let project = server.sandbox();
    assert_panel!("empty", project.sdd("inbox --agent a").ok().stdout);
    project.sdd("accept urgent --agent a").ok();
    assert_eq!(project.json("inbox --agent a")["ready"], json!(null));
    StandIn::new(vec![])
        .sandbox()
        .sdd("inbox")
        .ok()
        .says("No task is ready");
}

#[test]
fn in_a_large_session_it_looks_at_both_ends_unless_the_journal_is_at_hand() {
    let mut tasks = many(600, &["done"]);
    [10, 300, 590]
        .into_iter()
        .for_each(|at| tasks[at]["status"] = json!("open"));
    let project = StandIn::new(tasks.clone()).sandbox();
    let ready = |line| {
        let ready = project.json(line)["ready"].take();
        (
            column(&ready["tasks"], "task_id").len(),
            ready["has_more"] == true,
        )
    };
    assert_eq!(
        [ready("inbox"), ready("inbox --all")],
        [(2, true), (3, false)]
    );
    project.write_journal(&tasks);
    assert_eq!(ready("inbox"), (3, false));
}

#[test]
fn an_unsaved_note_that_names_no_task_is_not_offered_for_whichever_is_left() {
    let project = Sandbox::using("");
    project.add("One --accept");
    let two = project.add("Two --accept");
    project
        .sdd("note save --progress 'Of two'")
        .fails(2, "more than one task");
    project.sdd(&format!("task done {two}")).ok();
    project.sdd("inbox").ok().says("sdd note save TASK --input");
}
