//! The rules for notes, and that none is ever lost.

use serde_json::{Value, json};

use crate::support::run_files::ORCHESTRATOR;
use crate::support::socket::reply;
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

#[test]
fn accepting_comes_first_and_the_first_note_means_working() {
    let server = StandIn::new(vec![
        task("t", "open"),
        with(task("later", "open"), json!({"depends_on": ["t"]})),
    ]);
    let project = server.sandbox();
    project.save("t", "a", "Too soon").fails(5, "sdd accept t");
    assert_eq!(
        [0, 1].map(|_| project.json("accept t --agent a")["newly_claimed"].take()),
        [true, false]
    );
    project.sdd("accept t --agent b").fails(5, "held by a");
    project
        .sdd("accept later --agent a")
        .fails(5, "not done: t (Task t, accepted)");
    project
        .sdd("accept absent --agent a")
        .fails(1, "no task absent");
    project
        .save("t", "b", "Not mine")
        .fails(5, "only the agent that holds")
        .warns("sdd takeover request t");
    assert!(
        project
            .files(".sdd/notes")
            .iter()
            .all(|path| !std::fs::read_to_string(path).unwrap().contains("progress"))
    );

    let everywhere = [
        "inbox --agent a",
        "note show t",
        "accept t --agent a",
        "checkpoint",
        "show",
    ];
    for line in everywhere {
        project
            .sdd(line)
            .ok()
            .says("accepted")
            .never_says("working");
    }
    project
        .save("t", "a", "Half way\nSecond line")
        .ok()
        .says("working");
    for line in everywhere {
        project
            .sdd(line)
            .ok()
            .says("working")
            .says("Half way")
            .never_says("accepted");
    }
    project.sdd("show").ok().never_says("Second line");
    assert_eq!(server.state().tasks[0]["status"], "claimed");
}

#[test]
fn a_task_that_awaits_approval_or_has_ended_takes_no_note() {
    let project = Sandbox::new();
    let save = |status: &str| {
        project.write_journal(&[with(held("t", "a"), json!({"status": status}))]);
        project.sdd("note save t --offline --agent a --progress Words")
    };
    for status in ["planned", "pending_approval"] {
        save(status).fails(5, "awaits approval").warns("hint:");
    }
    for status in [
        "done",
        "closed",
        "failed",
        "cancelled",
        "abandoned",
        "refused",
        "orphaned",
    ] {
        save(status).fails(5, "has ended").warns("hint:");
    }
    for status in [
        "in_progress",
        "blocked",
        "suspended",
        "waiting_for_subtasks",
    ] {
        save(status).ok().says("local only");
    }
    project.write_journal(&[task("t", "open")]);
    project
        .sdd("accept t --offline --agent a")
        .fails(2, "only on the server");
}

#[test]
fn a_roster_that_lags_the_claim_is_waited_for() {
    let server = StandIn::faulty(vec![held("t", "orchestrator")], |_, state| {
        if state.hits("/status") == 2 {
            state.agents = roster(&[("qa-1", "working", "t")])["agents"]
                .as_array()
                .unwrap()
                .clone();
        }
        None
    });
    let project = server.sandbox();
    project.write(".sdd/worktrees/qa-1/file", "");
    project
        .sdd("-C .sdd/worktrees/qa-1 note save t --progress Begun")
        .ok();
}

#[test]
fn a_spawned_agent_is_known_by_its_worktree_before_the_roster_has_it() {
    let tasks = ["t", "u", "theirs"]
        .map(|id| held(id, ORCHESTRATOR))
        .to_vec();
    let project = StandIn::new(tasks.clone()).sandbox();
    project.write_journal(&tasks);
    project.write(
        ".sdd/runtime/agents.json",
        roster(&[("qa-0", "dead", "t")]).to_string(),
    );
    project.write(
        ".sdd/worktrees/qa-1/CLAUDE.md",
        "## Assigned tasks\n### Task 1: Fix (id=x) parsing (id=t)\n",
    );
    project.write(
        ".sdd/worktrees/qa-1/.sdd/skills/activations.jsonl",
        r#"{"skill": "tests", "task_id": "u"}"#,
    );
    assert_eq!(
        column(
            &project.json("-C .sdd/worktrees/qa-1 inbox")["tasks"],
            "task_id"
        ),
        ["t", "u"]
    );
    project
        .sdd("-C .sdd/worktrees/qa-1 note save t --progress Begun")
        .ok()
        .says("local only");
    project
        .sdd("status")
        .ok()
        .says("In flight (3)")
        .says("qa-1");

    let down = format!(
        "-C .sdd/worktrees/qa-1 note save --server {} --progress Words",
        socket::refusing_url()
    );
    project.sdd(&format!("{down} u")).ok().says("local only");
    project
        .sdd(&format!("{down} theirs"))
        .fails(5, "only the agent that holds");
}

#[test]
fn holders_are_told_apart_without_graphql() {
    let batch = with(task("batch", "claimed"), json!({"assigned_agent": "a"}));
    let project = StandIn::faulty(
        vec![held("t", "a"), batch],
        on("/graphql", || reply(403, &[], "{}")),
    )
    .sandbox();
    for id in ["t", "batch"] {
        project.save(id, "a", "Mine").ok().says("shared");
        project
            .save(id, "b", "Not mine")
            .fails(5, "only the agent that holds");
    }
    assert_eq!(
        column(&project.json("inbox --agent a")["tasks"], "task_id"),
        ["t", "batch"]
    );
}

#[test]
fn every_save_is_a_revision_and_a_dropped_decision_is_named() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    project
        .sdd("note save t --agent a --progress One --decision Redis --decision Cursors --file a --next x --next y")
        .ok()
        .never_says("Dropped");
    project
        .sdd("note save t --agent a --progress Two --decision Cursors")
        .ok()
        .says("Dropped decisions")
        .says("- Redis");
    let log = project.json("note log t")["revisions"].take();
    assert_eq!(
        [0, 1].map(|n| log[n]["checkpoint"]["progress"].clone()),
        ["One", "Two"]
    );
    assert_eq!(
        [0, 1].map(|n| log[n]["dropped_decisions"].clone()),
        [json!([]), json!(["Redis"])]
    );
    project
        .sdd("note log t --format markdown")
        .ok()
        .says("## Note 1 by a")
        .says("1. x\n2. y");

    let entry = project.json("audit")["entries"][0].take();
    let expected = json!({
        "event": "note_saved", "by": "a", "task_id": "t", "files_touched": 1, "next_steps": 2,
        "at": log[0]["saved_at"], "revision": log[0]["id"],
    });
    assert_eq!(entry, expected);
    project
        .sdd("audit")
        .ok()
        .says("saved a note: 1 file, 2 next steps")
        .never_says("One")
        .never_says("Redis");
}

#[test]
fn a_note_is_read_with_no_server_and_no_journal() {
    let mut project = StandIn::new(vec![held("t", "a")]).sandbox();
    project.save("t", "a", "Kept").ok();
    project.url = socket::refusing_url();
    project
        .sdd("note show t")
        .ok()
        .says("Task t: Task t")
        .says("Kept")
        .warns("only this checkout's notes");
    assert_eq!(
        project.sdd("note log t --offline").ok().says("Kept").stderr,
        ""
    );
    project.sdd("note show u").fails(1, "no note on task u");
    assert!(
        project.json("note show t")["may_be_behind"]
            .as_str()
            .unwrap()
            .contains("cannot reach")
    );
}

#[test]
fn fifty_parallel_saves_all_survive() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    for run in Run::together((0..50).map(|n| {
        project.command(&format!(
            "note save t --agent a --progress {n} --timeout 300"
        ))
    })) {
        run.ok();
    }
    let log = project.json("note log t")["revisions"].take();
    let numbers =
        |pick: fn(&Value) -> u64| log.as_array().unwrap().iter().map(pick).collect::<Vec<_>>();
    assert_eq!(
        numbers(|revision| revision["sequence"].as_u64().unwrap()),
        (1..=50).collect::<Vec<_>>()
    );
    let mut progress = numbers(|revision| {
        revision["checkpoint"]["progress"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    });
    progress.sort();
    assert_eq!(progress, (0..50).collect::<Vec<_>>());
    assert_eq!(
        [
            column(&project.json("audit")["entries"], "by").len(),
            server.state().artifacts.len()
        ],
        [50, 50]
    );
}

#[test]
fn a_note_follows_its_job_into_retries_and_snapshots() {
    let server = StandIn::new(vec![held("first", "a"), held("finished", "a")]);
    let project = server.sandbox();
    project
        .sdd("checkpoint --fail-on missing-notes")
        .fails(6, "missing-notes: 2 jobs");
    project
        .sdd("note save first --agent a --progress 'Found the cause' --decision Lock")
        .ok();
    project.save("finished", "a", "All done").ok();
    project.sdd("checkpoint --fail-on missing-notes").ok();
    server.state().change("first", json!({"status": "failed"}));
    server.state().change("finished", json!({"status": "done"}));
    server.state().tasks.extend([
        retry("second", "failed", "first"),
        retry("third", "open", "second"),
    ]);

    project
        .sdd("accept third --agent b")
        .ok()
        .says("inherited from the earlier attempt first")
        .says("Found the cause");
    let entry = project.json("inbox --agent b")["tasks"][0].take();
    assert_eq!(
        [
            &entry["state"],
            &entry["note"]["inherited_from"],
            &entry["note"]["author"]
        ],
        ["accepted", "first", "a"]
    );
    project
        .sdd("checkpoint --fail-on missing-notes")
        .fails(6, "third")
        .says("↳ (inherited) Found the cause");
    let snapshot = project.json("show");
    assert_eq!(
        (
            column(&snapshot["notes"], "task_id"),
            &snapshot["notes"][0]["inherited"]
        ),
        (vec!["third"], &json!(true))
    );
    jsonschema::validate(
        &read_json(repository().join("docs/snapshot.schema.json")),
        &snapshot,
    )
    .unwrap();

    project.save("third", "b", "Fixed").ok().says("- Lock");
    assert_eq!(
        project.json("checkpoint --skip-unchanged")["notes"][0]["note"]["checkpoint"]["progress"],
        "Fixed"
    );
    assert_eq!(
        column(&project.json("note log third")["revisions"], "task_id"),
        ["first", "third"]
    );
}

#[test]
fn a_journal_on_standard_input_serves_a_command_that_looks_twice() {
    let project = Sandbox::new();
    let run = |line: &str, tasks: &[Value]| {
        Run::fed(
            &mut project.command(&format!("{line} --from -")),
            journal(tasks),
        )
        .ok()
    };
    run(
        "note save first --agent a --progress Begun",
        &[held("first", "a")],
    );
    let again = with(
        held("second", "b"),
        json!({"metadata": {"retry_of": "first"}}),
    );
    run("accept second --agent b", &[task("first", "failed"), again])
        .says("inherited")
        .says("Begun");
}

#[test]
fn a_corrupt_or_newer_revision_is_named_and_left_alone() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    project.save("t", "a", "Sound").ok();
    let name = |n| {
        format!(
            ".sdd/notes/task-t/note-9999999999999-00000{n}-{}.json",
            "f".repeat(20)
        )
    };
    project.write(&name(1), "{\"form");
    project.write(&name(2), r#"{"format_version": 2}"#);
    project
        .sdd("note show t")
        .ok()
        .says("Sound")
        .warns("it is corrupt")
        .warns("format_version 2 is newer");
    project.save("t", "a", "Later").ok();
    assert_eq!(project.progress("t"), "Later");
}

#[test]
fn the_frozen_notes_of_format_1_open_whole() {
    let project = Sandbox::new();
    let folder = "task-5b04e3e6341d";
    let mut revisions = Vec::new();
    for entry in std::fs::read_dir(fixture(&format!("formats/v1/notes/{folder}"))).unwrap() {
        let (path, name) = entry
            .map(|entry| (entry.path(), entry.file_name().into_string().unwrap()))
            .unwrap();
        project.write(
            &format!(".sdd/notes/{folder}/{name}"),
            std::fs::read(&path).unwrap(),
        );
        revisions.extend(name.starts_with("note-").then(|| read_json(path)));
    }
    let logged = project.json("note log 5b04e3e6341d --offline")["revisions"][0].take();
    assert_eq!(with(logged.clone(), revisions.pop().unwrap()), logged);
    let events = [
        "note_saved",
        "takeover_requested",
        "takeover_denied",
        "takeover_requested",
    ];
    assert_eq!(column(&project.json("audit")["entries"], "event"), events);
    assert_eq!(
        project.json("takeover list --offline")["requests"][0]["takeover"]["agent"],
        "backend-3"
    );
}

#[test]
fn a_resumed_agent_in_its_dead_predecessors_folder_saves_as_itself() {
    let claimed = json!({"claimed_by_session": run_files::ORCHESTRATOR, "claimed_at": chrono::Utc::now().timestamp()});
    let same_task = vec![with(task("t", "claimed"), claimed.clone())];
    let its_retry = vec![
        task("t", "failed"),
        with(retry("u", "claimed", "t"), claimed),
    ];
    for (tasks, id) in [(same_task, "t"), (its_retry, "u")] {
        let (dead, living) = (("qa-1", "dead", "t"), ("qa-resume-2", "working", id));
        // Bernstein may leave the folder's name, or rename it some seconds before its roster has the new agent.
        for (folder, agents) in [("qa-1", vec![dead, living]), ("qa-resume-2", vec![dead])] {
            let project = StandIn::new(tasks.clone()).sandbox();
            project.write(".sdd/runtime/agents.json", roster(&agents).to_string());
            project.write(".sdd/worktrees/qa-1/CLAUDE.md", "### Task 1: Fix (id=t)\n");
            project
                .shell(&format!(
                    "cd .sdd/worktrees; touch -t 202001010000 qa-1/CLAUDE.md; test -e {folder} || mv qa-1 {folder}"
                ))
                .ok();
            for typed in ["", id] {
                project
                    .sdd(&format!(
                        "note save {typed} -C .sdd/worktrees/{folder} --progress Onward"
                    ))
                    .ok();
            }
            assert_eq!(
                column(&project.json(&format!("audit {id}"))["entries"], "by"),
                ["qa-resume-2"; 2]
            );
            project
                .save(id, "qa-1", "From the grave")
                .fails(5, "you are qa-1");
        }
    }
}

#[test]
fn a_dead_agent_is_not_taken_for_a_living_one_that_has_its_own_folder() {
    let project = StandIn::new(vec![held("t", run_files::ORCHESTRATOR)]).sandbox();
    project.write(
        ".sdd/runtime/agents.json",
        roster(&[("qa-1", "dead", "t"), ("qa-2", "working", "t")]).to_string(),
    );
    project.shell("mkdir -p .sdd/worktrees/qa-{1,2}").ok();
    project
        .sdd("note save t -C .sdd/worktrees/qa-1 --progress Late")
        .fails(5, "you are qa-1");
}
