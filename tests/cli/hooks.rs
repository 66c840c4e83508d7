//! The hooks, called as a client calls them. The live suite has the real clients.

use serde_json::{Value, json};

use crate::support::run_files::ORCHESTRATOR;
use crate::support::stand_in::{StandIn, restartable};
use crate::support::*;

/// The answer, or null. Whatever happens, a hook exits 0 and is silent on stderr.
#[track_caller]
fn call(project: &Sandbox, line: &str, input: Value) -> Value {
    let run = Run::fed(
        &mut project.command(&format!("hook {line}")),
        with(json!({"session_id": "s"}), input).to_string(),
    )
    .ok();
    assert_eq!(run.stderr, "");
    if run.stdout.is_empty() {
        Value::Null
    } else {
        run.json()
    }
}

#[track_caller]
fn hook(project: &Sandbox, event: &str) -> Value {
    call(
        project,
        &format!("gemini {event}"),
        json!({"stop_hook_active": false}),
    )
}

fn brief(project: &Sandbox) -> String {
    hook(project, "start")["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn is_sent_back(project: &Sandbox) -> bool {
    hook(project, "stop")["decision"] == "block"
}

/// A session has started in a checkout that holds a task.
fn at_work() -> (Sandbox, String) {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project.sdd(&format!("accept {task}")).ok();
    brief(&project);
    (project, task)
}

fn captures(project: &Sandbox) -> usize {
    project.git("for-each-ref refs/sdd/work").lines().count()
}

#[test]
fn with_no_task_the_brief_is_two_lines_and_no_file_is_made() {
    let project = Sandbox::using("");
    assert_eq!(brief(&project).lines().count(), 2);
    project.write("file", "Words");
    assert_eq!(
        ["prompt", "compact", "stop", "end"].map(|event| hook(&project, event)),
        [const { Value::Null }; 4]
    );
    assert!(!project.root.join(".sdd").exists());
    assert_eq!(brief(&Sandbox::with_local_task("Open").0), brief(&project));
}

#[test]
fn the_brief_has_the_task_and_its_note_within_10000_bytes_with_the_server_down_too() {
    let (server, is_down) = restartable(vec![with(
        task("t", "open"),
        json!({"description": "é".repeat(30_000)}),
    )]);
    let project = server.sandbox();
    project
        .shell(&format!(
            "sdd accept t; sdd note save --progress {} --next Onward",
            "日".repeat(10_000)
        ))
        .ok();
    for down in [false, true] {
        is_down.store(down, std::sync::atomic::Ordering::Relaxed);
        let brief = brief(&project);
        assert!(
            brief.len() < 10_000 && brief.contains("1. Onward") && brief.contains("ééé"),
            "{brief}"
        );
        assert_eq!(brief.contains("gave no answer"), down);
    }
    let stalled = StandIn::faulty(vec![], |_, _| Some(socket::stall()));
    let run = Run::fed(
        project
            .command("hook cursor start")
            .env("BERNSTEIN_SERVER_URL", &stalled.url),
        "{}",
    )
    .ok();
    assert!(
        run.json()["additional_context"]
            .as_str()
            .unwrap()
            .contains("1. Onward")
    );
}

#[test]
fn an_agent_that_changed_files_is_sent_back_once_for_each_note() {
    let (project, task) = at_work();
    project.write("file", "One");
    assert!(
        hook(&project, "stop")["reason"]
            .as_str()
            .unwrap()
            .contains(&format!("{task} (Refunds)"))
    );
    for content in ["Two.", "Three"] {
        project.write("file", content);
        assert!(
            !is_sent_back(&project),
            "it has not saved, and is not asked again"
        );
    }
    assert_eq!(
        project.json(&format!("note show {task}"))["note"],
        Value::Null
    );

    project
        .shell("sdd note save --progress Saved; echo Four > file")
        .ok();
    assert!(is_sent_back(&project));
    project
        .shell("sdd note save --progress Again; echo Five > file")
        .ok();
    assert!(!is_sent_back(&project), "not twice in a row");
    project.shell("rm file; echo Six > other").ok();
    assert!(is_sent_back(&project));
}

#[test]
fn a_turn_that_changed_nothing_or_has_its_note_may_end() {
    for turn in [
        "true",
        "cat file; git add file",
        "echo Two > file; sdd note save --progress Saved",
        "echo Two > file; sdd note save --progress Saved; git add file; git commit -qm Two",
        "echo Two > file; sdd note save --progress Saved --no-work",
        "echo Two > file; sdd task done",
        "echo ignored > .git/info/exclude; echo Two > ignored",
    ] {
        let (project, _) = at_work();
        project.write("file", "A person's edit, from before the turn");
        hook(&project, "prompt");
        project.shell(turn).ok();
        assert!(!is_sent_back(&project), "{turn}");
    }
}

#[test]
fn a_compaction_or_another_session_does_not_hide_a_change() {
    let (project, _) = at_work();
    project
        .shell("echo One > file; git add file; git commit -qm One")
        .ok();
    hook(&project, "compact");
    assert!(
        call(&project, "claude start", json!({"source": "compact"}))
            .to_string()
            .contains("Refunds")
    );
    call(&project, "claude start", json!({"session_id": "other"}));
    assert_eq!(
        call(&project, "claude stop", json!({"session_id": "other"})),
        Value::Null
    );
    assert!(is_sent_back(&project));
}

#[test]
fn each_client_says_in_its_own_way_that_the_agent_must_be_let_go() {
    for (client, input, answer) in [
        ("claude", json!({"stop_hook_active": true}), None),
        ("cursor", json!({"loop_count": 1}), None),
        ("cursor", json!({"status": "aborted"}), None),
        (
            "cursor",
            json!({"status": "completed", "loop_count": 0}),
            Some("followup_message"),
        ),
        ("codex", json!({}), Some("decision")),
    ] {
        let (project, _) = at_work();
        project.write("file", "One");
        let got = call(&project, &format!("{client} stop"), input);
        assert_eq!(
            (
                got.as_object()
                    .and_then(|fields| fields.keys().next())
                    .map(String::as_str),
                captures(&project)
            ),
            (answer, 1)
        );
    }
}

#[test]
fn a_spawned_agent_is_never_sent_back_and_its_work_is_captured() {
    let project = StandIn::new(vec![held("t", ORCHESTRATOR)]).sandbox();
    project.write_journal(&[held("t", ORCHESTRATOR)]);
    project.git("worktree add -q .sdd/worktrees/qa-1");
    project.write(
        ".sdd/worktrees/qa-1/CLAUDE.md",
        "### Task 1: Task t (id=t)\n",
    );
    let input = json!({"cwd": project.root.join(".sdd/worktrees/qa-1")});
    assert!(
        call(&project, "claude start", input.clone())
            .to_string()
            .contains("Task t")
    );
    project.write(".sdd/worktrees/qa-1/file", "One");
    assert_eq!(
        (call(&project, "claude stop", input), captures(&project)),
        (Value::Null, 1)
    );
}

#[test]
fn work_is_captured_once_for_each_change_and_resumed_as_later_than_the_note() {
    let (project, task) = at_work();
    project.git("worktree add -q ../other");
    project
        .shell("echo One > file; sdd note save --progress Half")
        .ok();
    for (at, event) in ["compact", "stop", "end"].into_iter().enumerate() {
        project.write("file", event);
        let before = project.git("status --short");
        [event, "compact"]
            .iter()
            .for_each(|event| drop(hook(&project, event)));
        assert_eq!(
            (captures(&project), project.git("status --short")),
            (2, before)
        );
        assert_eq!(
            column(&project.json("work list")["captures"], "cause").len(),
            at + 3
        );
    }
    project.sdd("task release --no-work").ok();
    project
        .sdd(&format!("resume {task} -C ../other"))
        .ok()
        .says("later than the note");
    assert_eq!(project.read("../other/file"), "end");
    assert_eq!(
        project.json(&format!("note log {task}"))["revisions"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_capture_from_before_a_resume_does_not_hide_the_predecessors_work() {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project.git("worktree add -q ../other");
    project
        .shell(&format!(
            "cd ../other; sdd accept {task}; echo Theirs > file; sdd note save --progress Half; sdd task release"
        ))
        .ok();
    project
        .shell(&format!("sdd accept {task}; echo Mine > unrelated"))
        .ok();
    hook(&project, "end");
    project.sdd("resume").ok().says("Restored 1 file");
    project.write("file", "Further");
    hook(&project, "end");
    project
        .sdd("resume")
        .ok()
        .says("has the work already")
        .never_says("Changed here since");
}

#[test]
fn nothing_that_goes_wrong_traps_the_client() {
    let (project, _) = at_work();
    project.write("file", "One");
    for line in [
        "hook",
        "hook claude",
        "hook claude later-event",
        "hook claude stop --later-flag",
        "hook claude stop -C absent",
    ] {
        assert_eq!(
            Run::fed(&mut project.command(line), "{}").ok().stdout,
            "",
            "{line}"
        );
    }
    for input in ["", "not JSON", "[1]", "{\"session_id\": "] {
        project.write("file", input);
        assert_eq!(
            Run::fed(&mut project.command("hook claude stop"), input)
                .ok()
                .stdout,
            "",
            "{input}"
        );
    }
    let mut silent = project
        .command("hook claude start")
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let _left_open = silent.stdin.take();
    assert!(silent.wait().unwrap().success());

    project
        .shell("rm -r .git/sdd-sessions; touch .git/sdd-sessions; echo Two > file")
        .ok();
    assert!(!is_sent_back(&project), "it could not have remembered that");
    project
        .shell("for file in {.sdd,.git/sdd}/tasks/*claimed*; do echo damaged > $file; done")
        .ok();
    assert!(brief(&project).contains("could not read your tasks"));
    assert!(!is_sent_back(&project));
}
