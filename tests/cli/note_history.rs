//! Nothing drops out of sight: receipts, earlier decisions, amending and searching.

use serde_json::json;

use crate::support::stand_in::StandIn;
use crate::support::*;

const FIRST: &str = "note save t --agent a --progress 'Full refunds work' --decision 'Cache in Redis' --decision 'One key a refund' \
                     --file refund.rs --next 'Add partial refunds' --question 'Who approves?'";

#[test]
fn a_receipt_names_all_that_a_save_dropped_and_readers_still_see_the_decisions() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    project.sdd(FIRST).ok();
    assert_panel!(
        "receipt",
        project
            .sdd("note save t --agent a --progress 'Nearly there' --decision 'One key a refund'")
            .ok()
            .stdout
    );
    project
        .sdd("note save t --agent a --progress Last --decision 'No cache'")
        .ok();
    assert_panel!("shown", project.sdd("note show t").ok().stdout);

    server.state().change("t", json!({"status": "failed"}));
    server.state().tasks.push(retry("again", "open", "t"));
    let fresh = server.sandbox();
    fresh.sdd("accept again --agent b").ok();
    fresh.save("again", "b", "Starting over").ok();
    let note = server.sandbox().json("inbox --agent b")["tasks"][0]["note"].take();
    assert_eq!(
        note["earlier_decisions"],
        json!(["No cache", "One key a refund", "Cache in Redis"])
    );
}

#[test]
fn amending_keeps_the_latest_note_and_adds_to_it() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    project
        .sdd("note save t --agent a --amend --next More")
        .fails(2, "no note to amend");
    project.sdd(FIRST).ok();
    project
        .sdd("note save --agent a --amend --decision 'Retry twice' --decision 'Cache in Redis'")
        .ok()
        .never_says("Dropped");
    Run::fed(
        &mut project.command("note save --agent a --amend --input -"),
        r#"{"checkpoint": {"progress": "Tests pass"}}"#,
    )
    .ok();
    let expected = json!({
        "progress": "Full refunds work\n\nTests pass", "decisions": ["Cache in Redis", "One key a refund", "Retry twice"],
        "files_touched": ["refund.rs"], "next_steps": ["Add partial refunds"], "open_questions": ["Who approves?"],
    });
    assert_eq!(project.json("note show t")["note"]["checkpoint"], expected);

    for run in Run::together((0..10).map(|n| {
        project.command(&format!(
            "note save t --agent a --amend --next {n} --timeout 300"
        ))
    })) {
        run.ok();
    }
    assert_eq!(
        project.json("note show t")["note"]["checkpoint"]["next_steps"]
            .as_array()
            .unwrap()
            .len(),
        11
    );
}

#[test]
fn the_task_may_be_left_out_if_the_agent_holds_one() {
    let project = StandIn::new(vec![held("t", "a"), held("u", "b"), held("v", "b")]).sandbox();
    assert_eq!(
        project.json("note save --agent a --progress Words")["task_id"],
        "t"
    );
    project
        .sdd("note save --agent b --progress Words")
        .fails(2, "more than one task: u, v");
    project
        .sdd("note save --agent c --progress Words")
        .fails(5, "c holds none");
}

#[test]
fn with_no_agent_named_it_is_the_checkout_and_that_is_no_agent_to_a_takeover() {
    let server = StandIn::new(vec![task("t", "open")]);
    let (here, there) = (server.sandbox(), server.sandbox());
    let names: Vec<_> = Run::together((0..5).map(|_| here.command("inbox --json")))
        .into_iter()
        .map(|run| run.ok().json()["agent"].take())
        .collect();
    let name = here.json("accept t")["holder"].take();
    assert!(
        name.as_str().unwrap().starts_with("project-") && names.iter().all(|racer| *racer == name),
        "{names:?}"
    );
    here.write("src/file", "");
    here.sdd("-C src note save --progress Mine").ok();

    there
        .sdd("note save t --progress No")
        .fails(5, "only the agent that holds");
    there.sdd("takeover request t").ok();
    there.sdd("takeover approve t").ok();
    there.sdd("note save --progress Yes").ok();
    let repository = git2::Repository::open(&here.root).unwrap();
    assert!(
        here.files(".sdd/notes/.local")
            .iter()
            .all(|path| repository.is_path_ignored(path).unwrap())
    );
}

#[test]
fn search_finds_an_old_decision_with_its_tasks_title() {
    let project = StandIn::new(vec![
        with(held("t", "a"), json!({"title": "Issue refunds"})),
        held("u", "a"),
    ])
    .sandbox();
    project.sdd(FIRST).ok();
    project.sdd(FIRST).ok();
    project.save("t", "a", "Done but for the docs").ok();
    project.save("u", "a", "Moved off redis").ok();
    assert_panel!("search", project.sdd("note search REDIS").ok().stdout);
    assert_eq!(
        column(
            &project.json("note search 'redis refunds'")["matches"],
            "text"
        ),
        ["Cache in Redis"]
    );
    project
        .sdd("note search postgres")
        .ok()
        .says("No note in this checkout has those words.");
    project.sdd("note search ' '").fails(2, "no words");
    project
        .sdd("audit absent")
        .ok()
        .says("Task absent has no note")
        .never_says("has been saved yet");
}

#[test]
fn a_search_says_how_many_results_it_leaves_out() {
    let (project, task) = Sandbox::with_local_task("Refunds");
    let decisions = String::from_iter((0..22).map(|it| format!(" --decision 'Redis {it}'")));
    project.sdd(&format!("accept {task}")).ok();
    project
        .sdd(&format!("note save {task} --progress Half{decisions}"))
        .ok();
    project
        .sdd("note search redis")
        .ok()
        .says("Left out: 2 older results");
    let all = project.json("note search redis --all");
    assert_eq!(all["matches"].as_array().unwrap().len(), 22);
}
