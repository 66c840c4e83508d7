//! What became of each job's code, and how a failed attempt ended. The files are in the shapes that the live tests see.

use serde_json::{Value, json};

use crate::support::background::Background;
use crate::support::run_files::{Lookalike, NO_PROCESS, ORCHESTRATOR, RUN, START};
use crate::support::*;

/// A run on `main` that spawned the agent `qa-ID` for each task. Each committed `ID.txt` on its own branch.
pub fn run_of(pid: u32, tasks: &[Value]) -> Sandbox {
    let project = Sandbox::new();
    project.write(".gitignore", ".sdd/\nnight*/\n");
    let start = project.commit("Start");
    project.write_run(pid, &[]);
    project.log_event(json!({"event": "run_started", "git_sha": start, "git_branch": "main"}));
    let mut claimed = Vec::new();
    for task in tasks {
        let id = task["id"].as_str().unwrap();
        if task["status"] == "open" {
            claimed.push(task.clone());
            continue;
        }
        project.log_event(json!({"event": "task_claimed", "task_id": id, "agent_id": format!("qa-{id}"), "model": "sonnet"}));
        project
            .shell(&format!("git switch -qc agent/qa-{id}; echo {id} > {id}.txt; git add -A; git commit -qm Work; git switch -q main"))
            .ok();
        claimed.push(with(
            task.clone(),
            json!({"claimed_by_session": ORCHESTRATOR, "claimed_at": START + 5}),
        ));
    }
    project.write_journal(&claimed);
    project
}

pub fn merge(project: &Sandbox, id: &str) -> String {
    project.git(&format!("merge -q --no-ff --no-edit agent/qa-{id}"));
    project.git(&format!("branch -D agent/qa-{id}"));
    let commit = project.git("rev-parse HEAD");
    project.log_event(json!({"event": "task_merged", "task_id": id, "agent_id": format!("qa-{id}"), "merge_commit": commit, "reason": "dead_agent"}));
    commit
}

pub fn bury(project: &Sandbox, id: &str) {
    project.git(&format!(
        "update-ref refs/graveyard/qa-{id}-20260301T090500Z agent/qa-{id}"
    ));
    project.git(&format!("branch -D agent/qa-{id}"));
}

fn code(project: &Sandbox, id: &str) -> Value {
    project.json(&format!("task show {id} --offline"))["code"].take()
}

#[test]
fn a_job_whose_merge_failed_is_lost_in_every_view_and_gate_and_is_planned() {
    let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
    let commit = merge(&project, "a");
    project.sdd("checkpoint --offline").ok();
    bury(&project, "b");
    project.end_run("completed");

    assert_eq!(
        code(&project, "a"),
        json!({"state": "merged", "commit": commit, "files": ["a.txt"], "file_count": 1, "model": "sonnet"})
    );
    let location = "refs/graveyard/qa-b-20260301T090500Z";
    for gate in ["unmerged", "unfinished"] {
        project
            .sdd(&format!("checkpoint --offline --details --fail-on {gate}"))
            .fails(6, &format!("{gate}: 1 job\n  - Task b"))
            .says("1 of 2 jobs done")
            .says("1 merged, 1 lost")
            .says(location);
    }
    let snapshot = project.json("show");
    assert_eq!(snapshot["completed_task_ids"], json!(["a", "b"]));
    assert_eq!(snapshot["tasks"][1]["code"]["location"], location);
    project.sdd("task list --offline").ok().says("lost");
    project
        .sdd("report --output -")
        .ok()
        .says(location)
        .never_says("Nothing needs");
    let planned = project.json("plan latest")["jobs"].take();
    assert_eq!(column(&planned, "task_id"), ["b"]);

    let next = with(
        task("b2", "claimed"),
        json!({"description": planned[0]["description"], "claimed_by_session": "x"}),
    );
    project.write_journal(&[next]);
    project.sdd("resume b2 --offline --agent x").ok();
    assert_eq!(project.read("b.txt"), "b\n");
}

#[test]
fn code_is_told_by_where_its_commits_are() {
    let event = |name: &str| {
        format!(
            r#"echo '{{"event": "{name}", "task_id": "a", "agent_id": "qa-a"}}' >> .sdd/runs/{RUN}/journal.jsonl"#
        )
    };
    let gate_says = |decision: &str| {
        let push = "git update-ref refs/remotes/origin/bernstein/task-a agent/qa-a";
        format!(
            "{push}; {}; echo 'INFO Approval gate decision: task=a decision={decision}' > .sdd/runtime/spawner.log",
            event("task_completed")
        )
    };
    let salvage = "git branch -m agent/qa-a salvage/qa-a";
    let no_branch = "git branch -qD agent/qa-a";
    let failed_merge = r#"mkdir .sdd/metrics; echo '{"labels": {"task_id": "a", "success": "False"}}' > .sdd/metrics/merge_result_1.jsonl"#;
    let orchestrator = Lookalike::start();
    for (script, while_running, once_dead) in [
        ("true".to_owned(), "pending", "lost"),
        (salvage.to_owned(), "lost", "lost"),
        (format!("{salvage}; git merge -q --no-ff --no-edit salvage/qa-a"), "merged", "merged"),
        (format!("{salvage}; git merge -q --squash salvage/qa-a; git commit -qm Squashed"), "merged", "merged"),
        (format!("{no_branch}; {}", event("task_merged")), "nothing_to_merge", "nothing_to_merge"),
        (format!("{salvage}; {}", event("task_merged")), "lost", "lost"),
        (format!("{no_branch}; {}", event("task_completed")), "unknown", "unknown"),
        (format!("{no_branch}; {failed_merge}"), "lost", "lost"),
        ("git branch -f agent/qa-a main; git worktree add -q .sdd/worktrees/qa-a agent/qa-a; touch .sdd/worktrees/qa-a/new".to_owned(), "pending", "lost"),
        ("mkdir .sdd/runtime/pending_approvals; touch .sdd/runtime/pending_approvals/a.json".to_owned(), "held_for_review", "held_for_review"),
        (gate_says("pr_created pr_url=https://example.com/pull/1"), "pull_request", "pull_request"),
        (format!("{}; {salvage}", gate_says("pr_created pr_url=https://example.com/1")), "lost", "lost"),
        (format!("{}; git worktree add -q .sdd/worktrees/qa-a agent/qa-a; touch .sdd/worktrees/qa-a/new", gate_says("pr_created pr_url=https://example.com/1")), "lost", "lost"),
        (gate_says("no_pr reason=pr_create_failed"), "lost", "lost"),
        (format!("{}; git update-ref -d refs/remotes/origin/bernstein/task-a", gate_says("pr_created pr_url=https://example.com/1")), "pull_request", "pull_request"),
        (format!("{salvage}; git branch -m main renamed"), "lost", "lost"),
        ("rm -rf .git".to_owned(), "pending", "unknown"),
    ] {
        let project = run_of(orchestrator.pid(), &[task("a", "done")]);
        project.shell(&script).ok();
        assert_eq!(code(&project, "a")["state"], while_running, "{script}");
        project.end_run("completed");
        assert_eq!(code(&project, "a")["state"], once_dead, "{script}");
        let is_unmerged = !["merged", "nothing_to_merge"].contains(&once_dead);
        let gate = project.sdd("checkpoint --offline --fail-on unmerged");
        assert_eq!(gate.code, Some(if is_unmerged { 6 } else { 0 }), "{script}");
        assert_eq!(gate.stderr.contains("do not show"), once_dead == "unknown");
    }
}

#[test]
fn a_merge_counts_while_the_branch_has_it_in_any_form() {
    for (script, state) in [
        ("git reset -q --hard HEAD~", "lost"),
        (
            "git reset -q --soft HEAD~; git commit -qm Squashed",
            "merged",
        ),
        (
            "git reset -q --soft HEAD~; echo More >> a.txt; git commit -qam Reworked",
            "unknown",
        ),
        (
            "git switch -q --detach HEAD~; git branch -qD main",
            "unknown",
        ),
        ("git branch -m main renamed", "merged"),
        ("rm -rf .git", "unknown"),
    ] {
        let project = run_of(NO_PROCESS, &[task("a", "done")]);
        merge(&project, "a");
        project.shell(script).ok();
        assert_eq!(code(&project, "a")["state"], state, "{script}");
    }
}

#[test]
fn a_restarted_orchestrator_keeps_what_the_one_before_merged_or_lost() {
    let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
    let commit = merge(&project, "a");
    let started =
        json!({"event": "run_started", "ts": START + 900, "git_sha": commit, "git_branch": "main"});
    project.write(
        ".sdd/runs/20260301-091500/journal.jsonl",
        journal(&[started]),
    );
    project.write(
        ".sdd/runtime/spawner-run-owner.json",
        r#"{"run_id": "20260301-091500"}"#,
    );
    for number in 0..30 {
        project.write(&format!(".sdd/runs/task-{number}/journal.jsonl"), "");
    }
    assert_eq!(
        [&code(&project, "a")["files"], &code(&project, "b")["state"]],
        [&json!(["a.txt"]), &json!("lost")]
    );
}

#[test]
fn an_auto_completed_job_is_marked_in_every_view() {
    let project = run_of(NO_PROCESS, &[task("a", "claimed")]);
    project.sdd("checkpoint --offline").ok();
    let summary = "Auto-completed: agent qa-a made git commits on branch (no signals to verify)";
    project.write_journal(&[with(task("a", "done"), json!({"result_summary": summary}))]);
    merge(&project, "a");
    project
        .sdd("checkpoint --offline --fail-on unfinished,auto-completed")
        .fails(6, "matched\n  auto-completed: 1 job");
    for view in [
        "show",
        "show --format markdown",
        "diff",
        "task list --all --offline",
        "task show a --offline",
        "report --output -",
    ] {
        project.sdd(view).ok().says("auto-completed");
    }
    assert_eq!(project.json("show")["tasks"][0]["auto_completed"], true);
}

#[test]
fn a_failed_attempt_has_its_agents_last_lines_redacted_and_says_whether_it_left_edits() {
    let failed = |id| {
        with(
            task(id, "failed"),
            json!({"result_summary": "deferred death judgment re-evaluated"}),
        )
    };
    let project = run_of(NO_PROCESS, &[failed("a"), failed("b")]);
    project.git("branch -D agent/qa-b");
    let token = github_token();
    let long = format!("{} {token}", "x".repeat(280));
    let log = format!(
        "{}{long}\n\x1b[31mconnection refused on staging-db\x1b[0m\n\n",
        "Working\n".repeat(9000)
    );
    project.write(".sdd/runtime/agent_logs/qa-a/qa-a.log", log);
    project.write(".sdd/runtime/agent_logs/qa-a/qa-a.stderr.log", b"caf\xe9\n");

    let tasks = project.json("checkpoint --offline --details")["tasks"].take();
    let redacted = long.replace(&token, "[REDACTED]");
    assert_eq!(
        tasks[0]["last_lines"],
        json!([
            "Working",
            "Working",
            "Working",
            redacted,
            "connection refused on staging-db",
            "caf\u{fffd}"
        ])
    );
    assert_eq!(
        [&tasks[0]["left_edits"], &tasks[1]["left_edits"]],
        [true, false]
    );
    for view in [
        "show",
        "task show a --offline",
        "report --output -",
        "plan latest",
    ] {
        project
            .sdd(view)
            .ok()
            .says("connection refused on staging-db");
    }
}

#[test]
fn a_run_that_cannot_go_on_says_so_and_ends_the_watch() {
    let orchestrator = Lookalike::start();
    let after = |id, other: &str| with(task(id, "open"), json!({"depends_on": [other]}));
    let stuck = [task("a", "failed"), after("b", "a"), after("c", "b")];
    let project = run_of(orchestrator.pid(), &stuck);
    project
        .sdd("watch --offline --interval 50ms --timeout 0.2 --fail-on blocked")
        .fails(6, "blocked: 2 jobs; the run cannot go on")
        .says("running, but it cannot go on");
    for way_on in [
        retry("a2", "open", "a"),
        task("d", "claimed"),
        task("d", "open"),
    ] {
        project.write_journal(&[&stuck[..], &[way_on]].concat());
        project
            .sdd("status --offline")
            .ok()
            .never_says("cannot go on");
    }
}

#[test]
fn an_agent_that_is_gone_is_dead_though_a_living_orchestrator_lists_it() {
    let orchestrator = Lookalike::start();
    let project = run_of(orchestrator.pid(), &[task("a", "claimed")]);
    let mut agents = roster(&[("qa-a", "working", "a")]);
    agents["agents"][0]["pid"] = json!(NO_PROCESS);
    project.write(".sdd/runtime/agents.json", agents.to_string());
    assert_eq!(
        project.json("status --offline")["tasks"][0]["holder_alive"],
        false
    );
}

#[test]
fn a_diff_of_two_runs_has_both_costs() {
    let project = Sandbox::new();
    for (id, dollars) in [("a", 1.5), ("b", 2.25)] {
        project.write_run(NO_PROCESS, &[(id, "qa-1")]);
        project.write(
            &format!(".sdd/runtime/costs/{RUN}.json"),
            json!({"spent_usd": dollars}).to_string(),
        );
        project.snapshot_of(&[task(id, "done")]);
    }
    project.sdd("diff").ok().says("$1.50, and now $2.25");
}

#[test]
fn a_plan_from_an_artifact_says_what_a_fresh_clone_lacks() {
    let held = with(
        held("b", "x"),
        json!({"scope": "small", "complexity": "medium", "model": "opus"}),
    );
    let project = run_of(NO_PROCESS, &[task("a", "done"), held]);
    project.git("clone -q --no-local --single-branch . ../fresh");
    let commit = merge(&project, "a");
    let tasks = project
        .read(".sdd/runtime/tasks.jsonl")
        .replace(ORCHESTRATOR, "x");
    project.write(".sdd/runtime/tasks.jsonl", tasks);
    project.write("draft", "Draft\n");
    project
        .sdd("note save b --offline --agent x --progress Half")
        .ok();
    project
        .sdd("checkpoint --offline --details --output ../night/")
        .ok();
    project.sdd("plan ../night").ok().never_says("HEAD lacks");

    project
        .sdd("plan -C ../fresh ../night")
        .ok()
        .warns(&format!(
            "HEAD lacks 1 commit with the code of finished jobs ({})",
            &commit[..7]
        ))
        .warns("no completion signals")
        .says("        model: \"opus\"\n        scope: \"small\"\n")
        .never_says("complexity");
    let planned = project.json("plan -C ../fresh ../night")["jobs"].take();
    let next = with(
        crate::support::held("b2", "y"),
        json!({"description": planned[0]["description"]}),
    );
    project.write("../fresh/.sdd/runtime/tasks.jsonl", journal(&[next]));
    assert_eq!(
        project.json("resume b2 -C ../fresh --offline --agent y")["work"]["state"],
        "unavailable"
    );
    project
        .sdd("report ../night --output -")
        .ok()
        .never_says("rest: sdd plan<");
}

#[test]
fn the_jobs_of_a_snapshot_are_listed_and_shown_as_they_were() {
    let project = Sandbox::new();
    project.write_journal(&[held("a", "x")]);
    project
        .sdd("note save a --offline --agent x --progress Earlier")
        .ok();
    project.sdd("checkpoint --offline --output ../night/").ok();
    project
        .sdd("note save a --offline --agent x --progress Later")
        .ok();
    project.write_journal(&[task("a", "done")]);
    assert_eq!(
        project.json("task list --at latest")["tasks"][0]["state"],
        "working"
    );
    for show in ["task show a --at latest", "task show -C .. --at night"] {
        project.sdd(show).ok().says("Earlier").never_says("Later");
    }
    let legacy = fixture("formats/bernstein");
    project
        .sdd(&format!("task list --at '{legacy}'"))
        .fails(2, "Bernstein's format");
}

#[test]
fn watch_can_wait_for_the_next_run() {
    for has_run_before in [false, true] {
        let project = Sandbox::new();
        if has_run_before {
            project.write_died_run();
        }
        let watch = Background::start(
            project.command("watch --next --offline --interval 50ms --fail-on died,unfinished"),
        );
        watch.wait_for("waiting for a run to start");
        project.write_journal(&[task("new", "done")]);
        let events = [
            json!({"event": "run_started"}),
            json!({"event": "run_completed"}),
        ];
        project.write(".sdd/runs/20260302-090000/journal.jsonl", journal(&events));
        project.write("owner", r#"{"run_id": "20260302-090000"}"#);
        project
            .shell("mv owner .sdd/runtime/spawner-run-owner.json")
            .ok();
        watch.finish().ok().says("1 of 1 job");
        assert_eq!(project.snapshots().len(), 1);
    }
}
