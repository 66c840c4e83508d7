//! What the recap tells the next agent, and in which order.

use serde_json::{Value, json};

use crate::support::session::Session;
use crate::support::team::Team;
use crate::support::*;

pub fn brief(project: &Sandbox) -> String {
    Session::start(project, "codex").brief.clone()
}

/// Calls the hooks around `command`, which ends as the fields of `ending` say.
pub fn ran(session: &mut Session, command: &str, ending: Value) {
    let input = session.begin(command);
    session.hook("step", with(input, ending));
}

#[track_caller]
fn has_in_order(text: &str, all: &[&str]) {
    let mut rest = text;
    for words in all {
        (_, rest) =
            (rest.split_once(words)).unwrap_or_else(|| panic!("no `{words}` in its place: {text}"));
    }
}

#[test]
fn it_has_the_rebase_the_request_the_commits_the_files_the_failure_and_the_reply_in_that_order() {
    let project = Sandbox::using("");
    project
        .shell("echo Main > both; git add both; git commit -qm Main; git switch -qc feature HEAD~")
        .ok();
    let mut session = Session::start(&project, "claude");
    session.prompt("Add refunds");
    session
        .shell("echo Mine > both; echo One > refunds; git add -A; git commit -qm 'Start refunds'");
    session.stop("Half is done.");
    session.prompt("Go on");
    let token = github_token();
    ran(
        &mut session,
        "make check",
        json!({"error": format!("Exit code 2\n{}\x1b[31mrefunds: 1 failed with {token}", "noise\n".repeat(50))}),
    );
    session.attempt("git merge main");
    session.kill();
    for _ in 0..4 {
        Session::start(&project, "gemini").prompt("go on");
    }
    let told = brief(&project);
    has_in_order(
        &told,
        &[
            "A merge is unfinished",
            "Add refunds",
            "go on",
            "branch feature",
            "Start refunds",
            "· both",
            "· refunds",
            "has not passed since",
            "make check",
            "refunds: 1 failed with [REDACTED]",
            "Half is done.",
        ],
    );
    assert!(told.matches("noise").count() < 10, "{told}");
}

#[test]
fn each_clients_failure_is_read_and_a_pass_in_a_later_session_counts() {
    let gemini = |text: &str| json!({"tool_response": {"llmContent": format!("<untrusted_context>\nOutput: {text}\nProcess Group PGID: 4\n</untrusted_context>")}});
    for (failure, pass, words) in [
        (
            json!({"error": "Exit code 1\nBroken"}),
            json!({"tool_response": {"stdout": "Fine"}}),
            "that failed",
        ),
        (
            gemini("Broken\nExit Code: 1"),
            gemini("Fine"),
            "that failed",
        ),
        (
            json!({"tool_response": "Broken: 1 failed\n"}),
            json!({"tool_response": "0 failed\n"}),
            "seems to have failed",
        ),
    ] {
        let project = Sandbox::using("");
        let mut first = Session::start(&project, "claude");
        first.prompt("Mend it").write("file", "One");
        ran(&mut first, "make check", failure);
        ran(&mut first, "ls", pass.clone());
        first.kill();
        let told = brief(&project);
        has_in_order(&told, &[words, "make check", "Broken"]);
        assert!(
            !told.contains("has passed") && !told.contains("have passed"),
            "{told}"
        );

        let mut second = Session::start(&project, "claude");
        ran(second.prompt("Check again"), "make check", pass);
        second.stop("Fine.");
        second.end();
        let told = brief(&project);
        assert!(
            told.contains("passed since") && !told.contains("not passed"),
            "{told}"
        );
    }
}

#[test]
fn a_notice_of_the_clients_goes_on_with_the_last_turn() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    session.prompt("Add refunds").write("refunds", "One");
    for at in 0..12 {
        session.stop(&format!("Reply {at}"));
        session.prompt("<task-notification>A command has ended</task-notification>");
    }
    session.kill();
    let told = brief(&project);
    has_in_order(&told, &["was cut off", "Add refunds", "Reply 11"]);
    assert!(!told.contains("task-notification"), "{told}");
}

#[test]
fn a_turn_that_ends_in_a_commit_is_told_until_later_work_is() {
    let project = Sandbox::using("");
    for name in ["first", "second"] {
        let mut session = Session::start(&project, "claude");
        session
            .prompt(&format!("Write the {name}"))
            .write(name, "One");
        session.shell(&format!("git add {name}; git commit -qm 'Add it'"));
        session.stop("Done.");
        session.end();
        has_in_order(
            &brief(&project),
            &[&format!("Write the {name}"), "Add it", &format!("· {name}")],
        );
    }
    assert!(!brief(&project).contains("Write the first"));
}

#[test]
fn a_session_is_told_while_its_edits_are_uncommitted_whatever_others_have_done_since() {
    let project = Sandbox::using("");
    let mut killed = Session::start(&project, "claude");
    killed.prompt("Add refunds").write("refunds", "One");
    killed.kill();
    let mut later = Session::start(&project, "claude");
    later.prompt("Try this").write("scratch", "One");
    later.shell("rm scratch");
    later.stop("It works.");
    later.end();
    has_in_order(&brief(&project), &["cut off", "Add refunds", "· refunds"]);
    project.commit("Refunds");
    assert!(!brief(&project).contains("Add refunds"));
}

#[test]
fn discarded_edits_come_back_as_the_last_session_left_them() {
    let project = Sandbox::using("");
    project.add("Refunds --accept");
    let mut killed = Session::start(&project, "claude");
    killed.prompt("Start").shell("echo One > first");
    killed.kill();
    let mut later = Session::start(&project, "claude");
    later
        .prompt("More")
        .shell("echo Two >> first; touch second");
    later.stop("Done.");
    later.end();
    project.shell("rm first second").ok();
    let told = brief(&project);
    let hint = told
        .lines()
        .find_map(|it| it.strip_prefix("To bring them back: "));
    project
        .shell(&format!("{}; test -e second", hint.unwrap()))
        .ok();
    assert_eq!(project.read("first"), "One\nTwo\n");
}

#[test]
fn edits_that_resume_has_just_brought_back_are_not_called_discarded() {
    let project = Sandbox::using("");
    project.add("Refunds --accept");
    let mut killed = Session::start(&project, "claude");
    killed.prompt("Start").shell("echo One > first");
    killed.kill();
    project
        .shell("rm first; sdd resume")
        .ok()
        .says("Restored 1 file")
        .never_says("discarded");
}

#[test]
fn the_reply_to_an_earlier_request_does_not_pass_for_that_to_the_last() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    session.prompt("Add refunds").write("refunds", "One");
    session.stop("All done.");
    session.prompt("Rewrite the parser").write("parser", "One");
    session.kill();
    has_in_order(
        &brief(&project),
        &["has no reply. An earlier one", "All done."],
    );
}

#[test]
fn the_brief_warns_where_the_files_have_changed_since_the_note_and_says_who_has_a_task_that_has_moved()
 {
    let team = Team::new();
    let caution = "The files here differ from those of the note";
    team.ok(
        "a",
        "echo One > new; sdd note save $T --progress Half --next Test; brief",
    )
    .never_says(caution);
    team.ok("a", "chmod +x new; brief; chmod -x new")
        .says(caution);
    team.ok("a", "rm old; brief; git restore old").says(caution);
    team.ok("a", "commit; brief").never_says(caution);
    team.ok("a", "echo Two > new; brief").says(caution);

    team.ok("a", "stop; sdd sync");
    team.ok("b", "unset SDD_AGENT; sdd resume --take");
    team.ok("a", "sdd sync").says("no longer holds");
    for command in [
        "brief",
        "sdd resume",
        "sdd resume $T",
        "sdd resume $T --dry-run",
        "sdd inbox",
    ] {
        let run = team.run("a", command);
        let said = run.stdout + &run.stderr;
        assert!(
            said.contains("b-") && !said.contains("ou hold this task"),
            "{command}: {said}"
        );
    }
}

#[test]
fn with_no_task_status_and_resume_show_the_recap_and_say_nothing_of_bernstein() {
    let project = Sandbox::using("");
    project.sdd("setup claude").ok();
    // With no task these would ask the default port, so they get a network of their own.
    let run = |command: &str| {
        project.shell(&format!(
            "unshare --map-root-user --net sh -c 'ip link set lo up; sdd {command}'"
        ))
    };
    run("status").ok().says("There is no task here");
    Session::start(&project, "claude")
        .prompt("Add refunds")
        .write("refunds", "One");
    for command in ["status", "resume", "status --json"] {
        assert_eq!(
            run(command)
                .ok()
                .says("Add refunds")
                .never_says("Bernstein")
                .stderr,
            ""
        );
    }
}

#[test]
fn half_of_a_surrogate_pair_costs_only_itself() {
    let project = Sandbox::using("");
    let input = r#"{"session_id": "s", "prompt": "Add \ud83d refunds"}"#;
    Run::fed(&mut project.command("hook claude prompt"), input).ok();
    assert!(brief(&project).contains("Add \u{fffd} refunds"));
}

#[test]
fn a_session_above_the_repository_or_in_a_second_root_is_captured_where_it_works() {
    for (client, place) in [("claude", "cwd"), ("cursor", "workspace_roots")] {
        let project = Sandbox::using("");
        let above = project.root.parent().unwrap();
        project.shell("git init -q ../first").ok();
        let places = json!({"cwd": above, "workspace_roots": [above.join("first"), project.root]});
        let tool = json!({"file_path": project.root.join("refunds")});
        let input = json!({"session_id": "s", "tool_name": "Write", "tool_input": tool, place: places[place]});
        let call = |event| {
            let mut command = project.command(&format!("hook {client} {event}"));
            command.current_dir(above).env("CLAUDE_PROJECT_DIR", above);
            Run::fed(&mut command, input.to_string()).ok();
        };
        call("shell");
        project.write("refunds", "One");
        call("step");
        project.sdd("undo").ok();
        assert!(!project.root.join("refunds").exists(), "{client}");
    }
}

#[test]
fn the_hooks_drain_their_input_without_sdd_and_the_closing_one_gets_time() {
    let project = Sandbox::using("");
    project.shell("sdd setup codex; sdd setup claude").ok();
    let hook = |file, event: &str| {
        read_json(project.root.join(file))["hooks"][event][0]["hooks"][0].take()
    };
    let command = hook(".codex/hooks.json", "PostToolUse")["command"].take();
    project
        .shell(&format!(
            "set -o pipefail; head -c 1000000 /dev/zero | PATH=/usr/bin:/bin sh -c {command}"
        ))
        .ok();
    assert_eq!(hook(".codex/hooks.json", "SessionEnd")["timeout"], 3);
    assert_eq!(hook(".claude/settings.json", "SessionEnd")["timeout"], 20);
}

#[test]
fn a_session_whose_hooks_run_in_a_shell_of_windows_is_open() {
    for shell in ["bash.exe", "cmd.exe", "powershell.exe"] {
        let project = Sandbox::using("");
        let mut client = Session::start(&project, "gemini");
        client.ok(&format!(
            r#"cp /bin/bash ../{shell}; for event in start prompt; do
                 ../{shell} -c "echo '{{\"session_id\": \"s\", \"prompt\": \"Go\"}}' | sdd hook claude $event; true"
               done"#
        ));
        assert!(
            brief(&project).contains("in Claude Code, is open here"),
            "{shell}"
        );
    }
}

#[test]
fn a_brief_reads_the_files_once_for_its_session_its_recap_and_its_notes() {
    let team = Team::new();
    let cut_off = r#"echo '{"session_id": "s", "prompt": "Go"}' | sdd hook gemini prompt"#;
    team.ok("a", &format!("save; {cut_off}; echo One > new"));
    team.ok("a", "export GIT_TRACE=$PWD/../trace; brief")
        .says("differ from those of the note")
        .says("Files changed");
    assert_eq!(team.read("a", "../trace").matches("git status").count(), 1);
}

#[test]
fn a_reminder_and_a_caution_name_only_the_tasks_that_they_are_about() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc one; echo One > new; commit; save; git switch -qc two main",
    );
    let two = team.json("a", "sdd task add Two --accept")["task_id"].take();
    let (one, two) = (&team.task, two.as_str().unwrap());
    team.ok("a", &format!("sdd note save {two} --progress Half; brief"))
        .says(&format!("differ from those of the note on task {one}, so"));
    team.ok("a", "echo Two > old; stop")
        .says(two)
        .never_says(one);
}

#[test]
fn a_resume_that_leaves_a_branch_does_not_say_that_head_is_on_it() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    session.prompt("Go");
    session.shell("git switch -qc one; sdd task add One --local --accept");
    session.shell("echo One > new; git add new; git commit -qm One");
    session.kill();
    project.git("switch -q main");
    project
        .sdd("resume")
        .ok()
        .says("now on the branch one")
        .says("The user asked")
        .never_says("on the branch main");
}

#[test]
fn a_secret_that_colour_splits_is_redacted_in_a_failures_last_lines() {
    let (project, token) = (Sandbox::using(""), github_token());
    let mut session = Session::start(&project, "claude");
    session.prompt("Go");
    let (start, rest) = token.split_at(4);
    let error = format!("Exit code 1\nfound \u{1b}[31m{start}\u{1b}[0m{rest}");
    ran(
        &mut session,
        "make",
        json!({"hook_event_name": "PostToolUseFailure", "error": error}),
    );
    session.kill();
    let brief = brief(&project);
    assert!(brief.contains("found [REDACTED]"), "{brief}");
    assert_eq!(
        project
            .shell(&format!("grep -rl {rest} .git || true"))
            .stdout,
        ""
    );
}

#[test]
fn a_hook_whose_client_died_before_it_sent_anything_is_no_session_of_its_own() {
    for event in ["prompt", "shell", "step", "stop", "error", "compact", "end"] {
        for sent in ["", "{\"session_id\": \"cut"] {
            let project = Sandbox::using("");
            let mut session = Session::start(&project, "claude");
            session.prompt("Number the pages");
            session.write("first", "One");
            session.begin_edit("second");
            project.write("second", "Two");
            session.kill();
            Run::fed(&mut project.command(&format!("hook claude {event}")), sent).ok();

            let last = project.json("work list")["captures"][0]["commit"].take();
            let captured = project.git(&format!("show {}:second", last.as_str().unwrap()));
            assert_eq!(captured, "Two", "{event}");
            let told = brief(&project);
            let all = ["was cut off", "Number the pages", "· first", "· second"];
            has_in_order(&told, &all);
            let sessions_told = told.matches("what the hooks recorded").count();
            assert_eq!(sessions_told, 1, "{event}: {told}");
            assert!(!told.contains("2 sessions"), "{event}: {told}");
        }
    }
}
