//! Each session of a client keeps to its own task, and is followed into a worktree.

use serde_json::json;

use crate::support::session::Session;
use crate::support::*;
use crate::turns::assert_has;

fn add(session: &mut Session, title: &str) -> String {
    let added = session.ok(&format!("sdd task add {title} --local --accept --json"));
    let added: serde_json::Value = serde_json::from_str(&added).unwrap();
    added["task_id"].as_str().unwrap().to_owned()
}

#[test]
fn a_second_session_is_told_of_the_first_and_leaves_its_task_alone() {
    let project = Sandbox::using("");
    let mut first = Session::start(&project, "claude");
    let task = add(first.prompt("Add refunds"), "Refunds");
    let mut second = Session::start(&project, "gemini");
    assert_has(
        &second.brief,
        &["you hold no task", "Another session, in Claude Code", &task],
    );
    second.prompt("Fix a typo").write("typo", "Fixed");
    assert_eq!(second.stop("Fixed."), None);
    assert_eq!(project.git("for-each-ref refs/sdd/work"), "");
    for command in ["task done", "note save --progress Mine", "resume"] {
        let (code, text) = second.run(&format!("sdd {command}"));
        assert_eq!(code, 5, "{text}");
        assert_has(&text, &["another one is at work on"]);
    }

    first.kill();
    assert_has(&second.ok("sdd resume"), &["You hold this task"]);
}

#[test]
fn each_of_two_sessions_saves_and_is_reminded_of_its_own_task() {
    let project = Sandbox::using("");
    let mut sessions = ["claude", "gemini"].map(|client| Session::start(&project, client));
    let titles = ["Refunds", "Typos"];
    let tasks = [0, 1].map(|at| add(sessions[at].prompt("Go"), titles[at]));
    for (at, session) in sessions.iter_mut().enumerate() {
        session.write(titles[at], "Words");
        let reminder = session.stop("Done.").unwrap();
        assert!(reminder.contains(&tasks[at]) && !reminder.contains(&tasks[1 - at]));
        session.ok(&format!("sdd note save --progress {}", titles[at]));
        assert_eq!(project.progress(&tasks[at]), titles[at]);
    }
    project
        .sdd("note save --progress Whose")
        .fails(2, "more than one task");
}

#[test]
fn sessions_that_share_a_process_are_told_apart_by_their_ids() {
    let project = Sandbox::using("");
    let mut daemon = Session::start(&project, "codex");
    for id in ["one", "two"] {
        daemon.hook("prompt", json!({"session_id": id, "prompt": "Go"}));
        daemon.ok(&format!(
            "CODEX_SESSION_ID={id} sdd task add {id} --local --accept"
        ));
    }
    assert_has(
        &daemon.ok("CODEX_SESSION_ID=one sdd task done"),
        &["done", "one"],
    );
}

#[test]
fn a_session_that_enters_a_worktree_keeps_its_task_in_hooks_tools_and_commands() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    let task = add(session.prompt("Add refunds"), "Refunds");
    session.shell("git worktree add -q ../inner");
    session.go_to("../inner");
    session.write("by-hook", "One");
    assert!(session.stop("Done.").unwrap().contains(&task));
    assert_has(
        &session.ok("sdd note save --progress Shell"),
        &["with 1 uncommitted file"],
    );

    session.write("by-tool", "Two");
    let calls = [
        json!({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "tools/call", "params": {"name": "checkpoint", "arguments": {"checkpoint": {"progress": "Tool"}}}}),
    ];
    let calls = journal(&calls.map(|call| with(call, json!({"jsonrpc": "2.0"}))));
    let answer = session.ok(&format!("cd ../project; sdd mcp <<'END'\n{calls}END"));
    assert_has(&answer, &[r#""files":["by-hook","by-tool"]"#]);

    session.prompt("Go on").write("last", "Three");
    session.kill();
    assert_has(
        &Session::start(&project, "codex").brief,
        &["Tool", "It went to the worktree", "(1)\n· last"],
    );
    project.sdd("resume").ok().says("Restored 3 files");
}

#[test]
fn a_session_stays_where_it_is_for_a_subagents_worktree_or_another_repository() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    add(session.prompt("Add refunds"), "Refunds");
    session.shell("git worktree add -q ../inner; touch ../inner/its; git init -q ../another");
    let cwd = project.root.with_file_name("inner");
    session.hook("step", json!({"agent_id": "helper", "cwd": cwd}));
    session.go_to("../another");
    session.write("../project/own", "One");
    assert_eq!(project.json("resume")["work"]["state"], "already_here");
    assert!(!project.root.join("its").exists());
    assert_eq!(project.git("-C ../another for-each-ref"), "");
}

#[test]
fn with_no_terminal_claude_is_reminded_before_its_answer_and_is_not_sent_back() {
    let project = Sandbox::using("");
    project.add("Refunds --local --accept");
    let headless = [("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")];
    let mut session = Session::start_with(&project, "claude", &headless);
    assert_has(
        &session.prompt("Go").write("file", "One"),
        &["before you give your answer"],
    );
    assert_eq!(session.write("file", "Two"), "");
    assert_eq!(session.stop("The answer."), None);
}

#[test]
fn the_reminder_can_be_left_out() {
    let project = Sandbox::using("");
    project.add("Refunds --local --accept");
    project
        .shell("sdd setup codex; cp .codex/hooks.json ../with")
        .ok();
    project
        .shell("sdd setup codex --no-reminder; sdd setup codex --check")
        .ok()
        .never_says("old");
    let hooks = read_json(project.root.join(".codex/hooks.json"))["hooks"].take();
    project.write("file", "One");
    let stop = hooks["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    assert_eq!(
        project.shell(&format!("echo {{}} | {stop}")).ok().stdout,
        ""
    );
    assert_eq!(project.git("for-each-ref refs/sdd/work").lines().count(), 1);
    project
        .shell("sdd setup codex; cmp .codex/hooks.json ../with")
        .ok();
}
