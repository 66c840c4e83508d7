//! Tasks are cancelled, reopened and edited.

use serde_json::{Value, json};

use crate::support::stand_in::StandIn;
use crate::support::*;

#[track_caller]
fn shown(project: &Sandbox, line: &str) -> Value {
    project.json(&format!("task show {line}"))
}

/// A project with one task, and the clone `../b`, which has it too.
fn two_clones() -> (Sandbox, String) {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project
        .shell(
            "git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git clone -q ../origin.git ../b",
        )
        .ok();
    converge(&project);
    (project, task)
}

fn converge(project: &Sandbox) {
    project.shell("sdd sync; sdd sync -C ../b; sdd sync").ok();
}

#[test]
fn a_cancelled_task_keeps_its_note_and_its_work_for_when_it_is_reopened() {
    let project = Sandbox::using("");
    let task = project.add("Refunds --accept");
    project
        .shell("echo Noted > file; sdd note save --progress Half; echo Later >> file")
        .ok();
    project
        .sdd("task cancel")
        .ok()
        .says(&format!("Cancelled task {task}: Refunds"))
        .says("1 uncommitted file");
    project.sdd("checkpoint --fail-on failed,unfinished").ok();
    project
        .sdd(&format!("resume {task}"))
        .fails(5, "has ended")
        .warns(&format!("sdd task reopen {task}"));
    project
        .sdd(&format!("task cancel {task}"))
        .fails(5, "it is cancelled already");

    project
        .shell("git clean -qfd; sdd task reopen")
        .ok()
        .says("Reopened task");
    project.sdd("resume").ok().says("Accepted.").says("Half");
    assert_eq!(project.read("file"), "Noted\nLater\n");
}

#[test]
fn a_task_can_end_and_be_reopened_any_number_of_times() {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project
        .sdd(&format!("task reopen {task}"))
        .fails(5, "it is open, and has not ended");
    for (round, ending) in ["done", "cancel", "fail --reason No", "done", "cancel"]
        .iter()
        .enumerate()
    {
        project
            .shell(&format!(
                "sdd accept; sdd note save --progress 'Round {round}'"
            ))
            .ok();
        project
            .sdd(&format!("task reopen {task}"))
            .fails(5, "who can release it");
        project
            .shell(&format!("sdd task {ending}; sdd task reopen"))
            .ok();
        let job = shown(&project, "");
        let reason = if round == 2 {
            json!("It failed before it was reopened: No")
        } else {
            Value::Null
        };
        assert_eq!(
            (&job["status"], &job["holder"], &job["reason"]),
            (&json!("open"), &Value::Null, &reason)
        );
        assert_eq!(
            job["note"]["checkpoint"]["progress"],
            format!("Round {round}")
        );
    }
}

#[test]
fn a_mistyped_task_that_waits_names_its_blocker_and_can_be_cancelled() {
    let (project, first) = Sandbox::with_local_task("Add the table");
    let typo = project.add(&format!("Tpyo --after {first}"));
    for command in [
        "accept",
        "resume",
        "resume --dry-run",
        "task done",
        "task fail --reason Typo",
    ] {
        let refusal = project
            .sdd(&format!("{command} {typo}"))
            .fails(5, &format!("{first} (Add the table, open)"));
        refusal.warns(&format!("`sdd task cancel {typo}`"));
    }
    project
        .sdd("task cancel")
        .fails(2, "more than one task")
        .warns("Tpyo");
    project
        .sdd(&format!("task cancel {first}"))
        .ok()
        .says("Cannot start without it")
        .says("Tpyo");
    project
        .sdd(&format!("accept {typo}"))
        .fails(5, "Add the table, cancelled");
    project.sdd(&format!("task cancel {typo}")).ok();
    project.sdd("task list").ok().says("No job is unfinished");
}

#[test]
fn an_edit_changes_only_what_it_names_and_is_checked_like_a_new_task() {
    let project = Sandbox::using("");
    project.add("Tpyo --description Words --priority 3 --accept");
    project
        .shell(
            "sdd note save --progress Half; sdd task edit --title Typo; sdd task edit --priority 1",
        )
        .ok();
    let job = shown(&project, "");
    assert_eq!(
        [&job["title"], &job["description"], &job["state"]],
        ["Typo", "Words", "working"]
    );
    assert_eq!(job["priority"], 1);
    assert_eq!(
        project.json("task edit --description ''")["description"],
        Value::Null
    );

    project.sdd("task edit").fails(2, "--title");
    project
        .sdd("task edit --title ' '")
        .fails(2, "`title` is blank");
    project
        .sdd(&format!("task edit --title {}", "x".repeat(501)))
        .fails(2, "500 characters");
    project
        .sdd(&format!("task edit --description {}", github_token()))
        .fails(5, "holds a GitHub token");
    project
        .sdd("task edit --title Other --offline")
        .fails(2, "only on the server or the local list");
    assert_eq!(shown(&project, "")["title"], "Typo");
}

#[test]
fn only_its_holder_or_a_person_cancels_a_task_in_flight() {
    let project = Sandbox::using("");
    project.add("Refunds --accept --agent a");
    project.sdd("task cancel --agent b").fails(5, "held by a");
    project
        .shell("CLAUDECODE=1 sdd task cancel")
        .fails(5, "held by a");
    assert_eq!(project.json("task cancel")["work"], Value::Null);
    project
        .sdd("note save --agent a --progress Late")
        .fails(5, "holds none")
        .warns("text is kept");
}

#[test]
fn a_job_is_corrected_on_its_latest_attempt() {
    let project = Sandbox::using("");
    let first = project.add("Flaky --accept");
    project.sdd("task fail --reason No").ok();
    let second = project.add("Flaky --accept");
    project.sdd("task fail --reason No").ok();
    for command in ["cancel", "reopen", "edit --priority 1"] {
        project
            .sdd(&format!("task {command} {first}"))
            .fails(5, &format!("gone on as task {second}"));
    }
    project
        .shell("sdd task cancel; sdd checkpoint --fail-on failed,unfinished")
        .ok();
}

#[test]
fn corrections_in_two_clones_merge() {
    for (here, there, status) in [
        ("sdd task cancel", "sdd accept", "cancelled"),
        ("sdd task cancel", "sdd accept; sdd task done", "done"),
        ("sdd task cancel; sdd task reopen", "sdd accept", "claimed"),
        (
            "sdd task cancel; sdd task reopen",
            "sdd accept; sdd task done",
            "done",
        ),
        ("sdd accept; sdd task done; sdd task reopen", "true", "open"),
    ] {
        let (project, task) = two_clones();
        project.shell(&format!("(cd ../b; {there}); {here}")).ok();
        converge(&project);
        for folder in [".", "../b"] {
            assert_eq!(
                shown(&project, &format!("{task} -C {folder}"))["status"],
                status,
                "{here} | {there}"
            );
        }
    }

    let (project, _) = two_clones();
    project
        .shell("sdd task edit --title First --priority 1; sdd task edit -C ../b --title Second --description Words")
        .ok();
    converge(&project);
    for job in [shown(&project, ""), shown(&project, "-C ../b")] {
        assert_eq!(
            (&job["title"], &job["description"], &job["priority"]),
            (&json!("Second"), &json!("Words"), &json!(1))
        );
    }
}

#[test]
fn a_job_that_went_on_in_two_clones_has_one_attempt_that_counts() {
    let retry = "sdd task add Refunds";
    let retry_and_accept = "sdd task add Refunds --accept";
    let reopen_and_accept = "sdd task reopen; sdd accept";
    for (here, there) in [
        (retry_and_accept, retry),
        (retry_and_accept, "sdd task reopen"),
        (
            retry_and_accept,
            "sdd task add Refunds --accept; sdd task release",
        ),
        (reopen_and_accept, retry),
        (
            reopen_and_accept,
            "sdd task add Refunds --accept; sdd task fail --reason Again",
        ),
    ] {
        let (project, _) = two_clones();
        project
            .shell("sdd accept; sdd task fail --reason Stuck")
            .ok();
        converge(&project);
        project.shell(&format!("{here}; cd ../b; {there}")).ok();
        let [own, spare] =
            [".", "../b"].map(|folder| shown(&project, &format!("-C {folder}"))["task_id"].take());
        converge(&project);
        let all_see = |status: &str, ready: &[&Value]| {
            for folder in [".", "../b"] {
                let job = shown(&project, &format!("-C {folder}"));
                assert_eq!(
                    (&job["task_id"], &job["status"]),
                    (&own, &json!(status)),
                    "{here} | {there}"
                );
            }
            let inbox = project.json("inbox -C ../b");
            assert_eq!(
                json!(column(&inbox["ready"]["tasks"], "task_id")),
                json!(ready)
            );
        };
        all_see("claimed", &[]);
        project
            .sdd(&format!("accept {} -C ../b", spare.as_str().unwrap()))
            .fails(5, "cancelled");

        project.sdd("task done").ok();
        converge(&project);
        all_see("done", &[]);

        project.sdd("task reopen").ok();
        converge(&project);
        all_see("open", &[&own]);
    }
}

#[test]
fn the_server_does_what_its_routes_allow_and_the_rest_is_refused() {
    let server = StandIn::new(vec![
        with(task("t", "done"), json!({"priority": 4})),
        task("u", "closed"),
    ]);
    let project = server.sandbox();
    let reopened = project.json("task reopen t");
    assert_eq!(
        (&reopened["status"], &reopened["priority"]),
        (&json!("open"), &json!(4))
    );
    project
        .sdd("task edit t --title New --priority 1")
        .fails(5, "only its priority");
    assert_eq!(server.state().tasks[0]["priority"], 4);
    assert_eq!(project.json("task edit --priority 1")["priority"], 1);
    assert_eq!(project.json("task cancel")["status"], "cancelled");
    project
        .sdd("task reopen t")
        .fails(5, "reopens no task that is cancelled");
    project
        .sdd("task reopen u")
        .fails(5, "reopens no task that is closed");
    assert_eq!(server.state().hits("/reopen"), 1);
}

#[test]
fn cancelling_a_reserved_task_lets_the_run_end() {
    let server = StandIn::new(vec![task("t", "open")]);
    server.state().orchestrator = Some("ok");
    let project = server.sandbox();
    project.sdd("accept").ok();
    assert_eq!(server.state().holds.len(), 1);
    project.sdd("task cancel").ok();
    assert!(server.state().holds.is_empty());
}

#[test]
fn the_frozen_corrections_open_whole() {
    let project = Sandbox::using("");
    project
        .shell(&format!(
            "mkdir .sdd; cp -r '{}' .sdd/tasks",
            fixture("formats/v1-corrections")
        ))
        .ok();
    let tasks = project.json("checkpoint --local --details")["tasks"].take();
    assert_eq!(column(&tasks, "status"), ["open", "cancelled"]);
    assert_eq!(
        [&tasks[0]["title"], &tasks[0]["description"]],
        ["Issue refunds", "Full and partial"]
    );
}

#[test]
fn a_reopened_task_still_says_why_it_failed() {
    let project = Sandbox::using("");
    project
        .shell("sdd task add Deploy --accept; sdd task fail --reason 'DB refused'; sdd task reopen")
        .ok();
    for line in ["task show", "status", "resume"] {
        project.sdd(line).ok().says("DB refused");
    }
}

#[test]
fn a_retry_waits_on_what_its_job_did_and_never_on_itself() {
    let project = Sandbox::using("");
    let first = project.add("First --accept");
    project.sdd("task done").ok();
    let flaky = project.add(&format!("Flaky --after {first} --accept"));
    let last = project.add(&format!("Last --after {flaky}"));
    project
        .shell(&format!(
            "sdd task fail --reason No; sdd task reopen {first}"
        ))
        .ok();
    for id in [&flaky, &last] {
        project
            .sdd(&format!("task add Flaky --after {id}"))
            .fails(2, "would wait on itself");
    }
    let retry = project.json("task add 'Flaky '");
    assert_eq!(
        (&retry["retry_of"], &retry["depends_on"]),
        (&json!(flaky), &json!([first]))
    );
}

#[test]
fn the_kept_text_of_a_finished_task_does_not_land_on_the_next_one() {
    let project = Sandbox::using("");
    project
        .shell("sdd task add First --accept; sdd task done")
        .ok();
    let error = project
        .sdd("note save --progress 'About the first'")
        .fails(5, "text is kept")
        .stderr;
    project.add("Second --accept");
    project
        .shell(
            error
                .split('`')
                .find(|part| part.starts_with("sdd note save"))
                .unwrap(),
        )
        .fails(1, "no task TASK");
}

#[test]
fn a_search_knows_a_task_by_its_present_title() {
    let project = Sandbox::using("");
    project.add("Refunds --accept");
    let script = "sdd note save --progress Needle; sdd task edit --title Returns";
    project.shell(script).ok();
    let found = project.sdd("note search 'returns needle'").ok();
    found.says("Returns").never_says("Refunds");
}
