//! An agent is killed at any moment, with or without a task, and the next one is told the truth.

use serde_json::json;

use crate::support::run_files::ORCHESTRATOR;
use crate::support::session::Session;
use crate::support::stand_in::StandIn;
use crate::support::team::Team;
use crate::support::*;

const CUT_OFF: &str = "was cut off in the middle of a turn";

#[track_caller]
pub fn assert_has(text: &str, all: &[&str]) {
    for words in all {
        assert!(text.contains(words), "no `{words}` in:\n{text}");
    }
}

/// Its server refuses connections, so that a command which looks for tasks never tries the default port.
fn person_at(project: &Sandbox, line: &str) -> Run {
    project.sdd(&format!("{line} --server {}", socket::refusing_url()))
}

fn brief(project: &Sandbox) -> String {
    Session::start(project, "codex").brief.clone()
}

fn captures(project: &Sandbox) -> Vec<String> {
    let listed = project.json("work list --last 100");
    let commits = column(&listed["captures"], "commit");
    commits.into_iter().map(str::to_owned).collect()
}

#[test]
fn a_killed_agent_with_no_task_leaves_its_request_and_every_step() {
    let project = Sandbox::using("");
    let mut first = Session::start(&project, "claude");
    first.prompt("Add refunds").write("refunds", "One");
    first.stop("Full refunds work.");
    first.prompt("Now partial ones").shell("echo Two > refunds");
    first.shell("ls");
    first.ok("echo Unseen > cents");
    first.kill();

    let told = [
        "Claude Code",
        CUT_OFF,
        "Add refunds",
        "Full refunds work.",
        "Now partial ones",
        "echo Two > refunds",
        "Files changed in that session, or since it was last heard of (2)",
        "cents",
    ];
    assert_has(&brief(&project), &told);
    for command in ["status", "resume"] {
        assert_has(&person_at(&project, command).stdout, &told);
    }
    let sessions = person_at(&project, "status --json").json()["client_sessions"].take();
    assert_eq!(sessions[0]["changed_files"], json!(["cents", "refunds"]));

    let kept = captures(&project);
    assert_eq!(kept.len(), 3, "the prompt's, and one for each change");
    assert_eq!(project.git(&format!("show {}:refunds", kept[1])), "One");
    assert_eq!(
        project.git("status --short --ignored"),
        "?? cents\n?? refunds"
    );
}

#[test]
fn edits_after_the_note_are_named_and_are_sent_but_the_turns_words_never_leave() {
    for ending in ["error", "interrupt", "killed"] {
        let team = Team::new();
        let project = &team.sandbox;
        team.ok("a", "give");
        team.ok("project", "take");
        let mut first = Session::start_with(project, "claude", &[("SDD_AGENT", "project")]);
        first.prompt("Whispered words").write("noted", "One");
        first.shell("sdd note save --progress Half --next 'An old step'");
        first.write("one", "One");
        first.shell("echo Two > two # Whispered command");
        if ending != "killed" {
            first.hook(ending, json!({"error": "rate_limit"}));
        }
        // A client stays open at a usage limit.
        let _open = (ending == "error").then_some(first);

        let next = Session::start_with(project, "gemini", &[("SDD_AGENT", "project")]);
        let told = ["An old step", CUT_OFF, "Whispered words", "since the note"];
        assert_has(&next.brief, &told);
        assert_has(&next.brief, &["(2)\n· one\n· two"]);
        assert_eq!(next.brief.contains("rate_limit"), ending == "error");
        assert_has(&team.ok("project", "sdd resume").stdout, &told);

        team.ok(
            "project",
            "sdd checkpoint --with-work --output ../night/; sdd task release --no-work; sdd sync",
        );
        assert_eq!(team.take("b")["files"], json!(["noted", "one", "two"]));
        let everything =
            "git cat-file --batch-all-objects --batch; cat ../night/*.json; grep -r '' .sdd";
        team.ok("project", &format!("({everything}) | tr -cd '[:print:]'"))
            .never_says("Whispered");
    }
}

#[test]
fn a_session_that_left_nothing_open_costs_the_next_brief_nothing() {
    for (has_task, turn) in [
        (false, "true"),
        (true, "echo One > file; sdd note save --progress Saved"),
        (true, "echo One > file; sdd task done"),
    ] {
        let project = Sandbox::using("");
        if has_task {
            project.add("Refunds --local --accept");
        }
        let mut session = Session::start(&project, "claude");
        session.prompt("Go").shell(turn);
        session.stop("Done.");
        session.end();
        let told = brief(&project);
        project.shell("rm -r .git/sdd-sessions").ok();
        assert_eq!(told, brief(&project), "{turn}");
    }
}

#[test]
fn a_question_or_a_second_death_in_between_does_not_hide_the_first_request() {
    let project = Sandbox::using("");
    let mut first = Session::start(&project, "claude");
    first.prompt("Add refunds").write("refunds", "One");
    first.kill();
    let mut second = Session::start(&project, "gemini");
    second.prompt("Go on").write("cents", "One");
    second.kill();
    let mut asker = Session::start(&project, "claude");
    asker.prompt("What time is it?").stop("Noon.");
    asker.end();

    let told = brief(&project);
    assert_has(&told, &["Add refunds", "Go on", "refunds", "cents"]);
    assert!(!told.contains("Noon"), "{told}");
    project.commit("All of it");
    for _ in 0..5 {
        Session::start(&project, "codex").prompt("Continue");
    }
    assert_has(&brief(&project), &["Add refunds", "Continue"]);

    let mut finisher = Session::start(&project, "claude");
    finisher.prompt("Finish it").write("refunds", "Two");
    finisher.stop("Done.");
    finisher.end();
    project.commit("The rest");
    assert_eq!(brief(&project).lines().count(), 2);
}

#[test]
fn after_a_compaction_the_session_is_told_of_itself_within_the_budget() {
    let project = Sandbox::using("");
    project.add(&format!(
        "Refunds --local --accept --description {}",
        "é".repeat(30_000)
    ));
    let token = github_token();
    let mut session = Session::start(&project, "claude");
    session.prompt(&format!("First, with {token} {}", "日".repeat(9000)));
    for turn in 0..12 {
        session.stop(&"\u{1b}".repeat(3000));
        session.prompt(&format!("Turn {turn} {}", "\u{202e}".repeat(9000)));
    }
    session.shell(&format!("touch {}-{{1..300}}", "long".repeat(50)));
    let told = session.context("start", json!({"source": "compact"}));
    assert!(told.len() < 10_000, "{}", told.len());
    assert_has(
        &told,
        &[
            "This session so far",
            "First, with [REDACTED]",
            "Turn 11",
            "ééé",
        ],
    );
    project
        .shell("cat .git/sdd-sessions/*")
        .ok()
        .never_says(&token);
}

#[test]
fn a_task_that_is_added_later_takes_the_edits_on() {
    let project = Sandbox::using("");
    project.git("worktree add -q ../other");
    let mut session = Session::start(&project, "claude");
    session.prompt("Add refunds").write("refunds", "One");
    session.kill();
    let task = project.add("Refunds --local --accept");
    project
        .sdd("resume")
        .ok()
        .says("has the work already")
        .says("Add refunds");
    project.sdd("task release --no-work").ok();
    project.sdd(&format!("resume {task} -C ../other")).ok();
    assert_eq!(project.read("../other/refunds"), "One\n");
}

#[test]
fn a_step_that_discards_edits_is_told_of_and_can_be_undone() {
    for (command, lost) in [
        ("git reset -q --hard", "src/tracked."),
        ("git reset -q --hard HEAD~", "src/tracked, dropped 1 commit"),
        ("git checkout -q .", "src/tracked."),
        ("git clean -qfd", "src/new."),
        ("rm -rf src", "src/new, src/tracked."),
        ("git stash -qu; git stash drop -q", "src/new, src/tracked."),
        ("git checkout -qf -b forced HEAD~", "src/tracked."),
        ("git add -A; git commit -qm All", ""),
        (
            "git switch -qc other; git add -A; git commit -qm All; git switch -q main",
            "",
        ),
        ("echo More >> src/new; git add -A; git commit -qm All", ""),
        ("git add -A; git commit -q --amend -m All", ""),
        ("git stash -qu", ""),
        ("git switch -qc other", ""),
        ("git reset -q HEAD~", ""),
        ("mv src/new src/renamed", ""),
        ("echo Other > src/tracked", ""),
        ("echo new > .gitignore", ""),
    ] {
        let project = Sandbox::using("");
        for version in ["One\n", "Two\n"] {
            project.write("src/tracked", version);
            project.commit("Add it");
        }
        let mut session = Session::start(&project, "claude");
        session.prompt("Go").write("src/tracked", "Edited");
        project.write("src/new", "By a person, just now\n");
        let notice = session.shell(command);
        if lost.is_empty() {
            assert!(!notice.contains("that command"), "{command}: {notice}");
            continue;
        }
        assert_has(&notice, &[&format!("uncommitted edits in {lost}")]);
        project.write("later", "Later");
        assert_eq!(session.shell(notice.split('`').nth(1).unwrap()), "");
        assert_eq!(
            session.ok("cat src/tracked src/new later"),
            "Edited\nBy a person, just now\nLater",
            "{command}"
        );
    }
}

#[test]
fn the_request_stays_among_later_prompts_and_keeps_its_end() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    session.prompt("Hello").stop("Hello.");
    session.prompt(&format!(
        "Add refunds. {} But not in core.py",
        "A log. ".repeat(9000)
    ));
    for _ in 0..3 {
        session.hook("error", json!({"error": "rate_limit"}));
        session.prompt("Continue");
    }
    session.kill();
    assert_has(&brief(&project), &["Add refunds.", "But not in core.py"]);
}

#[test]
fn what_a_person_or_a_change_of_branch_did_is_not_the_sessions() {
    let project = Sandbox::using("");
    project.shell("git switch -qc other; touch theirs; git add -A; git commit -qm Theirs; git switch -q main").ok();
    let mut session = Session::start(&project, "claude");
    session
        .prompt("Go")
        .shell("echo One > first; git add -A; git commit -qm One");
    session.stop("Done.");
    project.write("by-hand", "Words");
    session.prompt("Go on").shell("git switch -q other");
    session.write("second", "Two");
    session.kill();
    assert_has(
        &brief(&project),
        &["in that session (2)\n· first\n· second\n"],
    );
}

#[test]
fn edits_that_went_with_the_agent_or_after_it_are_named_with_the_way_back() {
    for has_seen_it in [false, true] {
        let project = Sandbox::using("");
        project.write("mine", "By hand\n");
        let mut session = Session::start(&project, "claude");
        if has_seen_it {
            session.prompt("Tidy up").shell("git clean -qf");
        } else {
            let command = json!({"tool_input": {"command": "git clean -qf; sleep 30"}});
            session.prompt("Tidy up").hook("shell", command);
            session.ok("git clean -qf");
        }
        session.kill();
        let told = brief(&project);
        assert_has(&told, &["git clean -qf", "were discarded or stashed (1)"]);
        let (_, command) = told.split_once("To bring them back: ").unwrap();
        project.shell(command.lines().next().unwrap()).ok();
        assert_eq!(project.read("mine"), "By hand\n");
    }
}

#[test]
fn a_file_that_no_capture_may_have_is_named_when_it_is_written_and_when_it_goes() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    let notice = session.prompt("Go").write("settings", &github_token());
    assert_has(
        &notice,
        &["does not capture settings (it holds a GitHub token)"],
    );
    assert_eq!(session.shell("ls"), "");
    session.stop("Done.");
    session.end();
    let mut next = Session::start(&project, "claude");
    assert_has(&next.brief, &["in no capture", "settings"]);
    assert_has(
        &next.prompt("Go").shell("git clean -qf"),
        &["settings, which sdd could not capture"],
    );
}

#[test]
fn a_command_that_goes_to_another_worktree_is_captured_there() {
    let project = Sandbox::using("");
    project.git("worktree add -q ../inner");
    project.write("../inner/mine", "By hand\n");
    let mut session = Session::start(&project, "codex");
    let notice = session.prompt("Go").shell("cd ../inner && git clean -qf");
    project.shell(notice.split('`').nth(1).unwrap()).ok();
    assert_eq!(project.read("../inner/mine"), "By hand\n");
}

#[test]
fn a_hook_that_is_installed_twice_gives_one_brief_and_one_record() {
    let project = Sandbox::using("");
    let mut session = Session::start(&project, "claude");
    assert_eq!(session.context("start", json!({"source": "startup"})), "");
    let step = json!({"tool_input": {"command": "touch file"}});
    session.prompt("Once").prompt("Once").shell("touch file");
    session.hook("step", step);
    session.kill();
    let turns = person_at(&project, "status --json").json()["client_sessions"][0]["turns"].take();
    assert_eq!(column(&turns, "prompt"), ["Once"]);
    assert_eq!(turns[0]["commands"], json!(["touch file"]));

    let input =
        json!({"conversation_id": "c", "cursor_version": "3", "hook_event_name": "sessionStart"});
    let start = |line| Run::fed(&mut project.command(line), input.to_string()).ok();
    start("hook claude start").says("additional_context");
    assert_eq!(start("hook cursor start").stdout, "");
}

#[test]
fn the_hooks_are_silent_outside_git_and_write_no_file_where_there_is_no_task() {
    let mut outside = Sandbox::without_git();
    outside.url.clear();
    assert_eq!(Session::start(&outside, "claude").brief, "");

    let server = StandIn::new(vec![]);
    for project in [outside, Sandbox::using(""), server.sandbox()] {
        let mut session = Session::start(&project, "claude");
        session.prompt("Go").shell("touch file");
        session.stop("Done.");
        session.end();
        project
            .shell("test \"$(ls -A | grep -vx .git)\" = file")
            .ok();
    }
}

#[test]
fn turns_go_with_their_captures() {
    let (project, _) = Sandbox::with_local_task("Open");
    for expire in [
        "touch -t 202001010000 .git/sdd-sessions/*; sdd hook claude start",
        "sleep 1.1; sdd prune --keep-work 1s",
    ] {
        Session::start(&project, "claude").prompt("Old words");
        assert_has(&brief(&project), &["Old words"]);
        project.shell(expire).ok();
        project
            .shell("cat .git/sdd-sessions/*")
            .ok()
            .never_says("Old words");
    }
}

#[test]
fn a_retrys_start_hook_brings_the_work_into_a_clean_worktree_and_says_why_the_attempt_failed() {
    for is_clean in [true, false] {
        let failed = with(
            task("t", "failed"),
            json!({"result_summary": "Ran out of time"}),
        );
        let again = with(
            held("t2", ORCHESTRATOR),
            json!({"metadata": {"retry_of": "t"}}),
        );
        let tasks = vec![failed, again];
        let server = StandIn::new(tasks.clone());
        let project = server.sandbox();
        project.write("bernstein.yaml", "goal: Ship it\n");
        project.write(".gitignore", ".sdd/\nCLAUDE.md\n");
        project.shell("sdd setup bernstein; sdd setup claude").ok();
        project.commit("Set up");
        project.write_journal(&tasks);
        project.write_run(std::process::id(), &[("t", "qa-1"), ("t2", "qa-2")]);
        project
            .shell(
                "git worktree add -q .sdd/worktrees/qa-1; git worktree add -q .sdd/worktrees/qa-2",
            )
            .ok();
        project.write(".sdd/worktrees/qa-1/draft", "Draft\n");
        project.write(
            ".sdd/worktrees/qa-2/CLAUDE.md",
            "### Task 1: Task t (id=t2)\n",
        );
        if !is_clean {
            project.write(".sdd/worktrees/qa-2/own", "Own\n");
        }
        let start = |client: &str, folder: &str| {
            let input = json!({"source": "startup", "cwd": project.root.join(folder)});
            Run::fed(
                &mut project.command(&format!("hook {client} start")),
                input.to_string(),
            )
            .ok()
        };
        assert_eq!(start("bernstein", ".").stdout, "");
        assert_eq!(start("claude", ".sdd/worktrees/qa-2").stdout, "");
        let brief = start("bernstein", ".sdd/worktrees/qa-2").says("t2");
        assert_eq!(
            project.root.join(".sdd/worktrees/qa-2/draft").exists(),
            is_clean
        );
        if is_clean {
            brief.says("Ran out of time").says("Restored 1 file");
        }
    }
}
