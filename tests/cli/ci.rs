//! Archiving, skipping and gating.

use serde_json::{Value, json};

use crate::support::run_files::ORCHESTRATOR;
use crate::support::stand_in::StandIn;
use crate::support::*;

#[test]
fn output_is_a_file_or_a_folder() {
    let project = Sandbox::new();
    project.write_journal(&many(2, &["done"]));
    project.write("out/latest.json", "replaced");
    let report = project.json("checkpoint --offline --output out/latest.json");
    assert_eq!(
        read_json(report["output"].as_str().unwrap()),
        read_json(&project.snapshots()[0])
    );
    for target in ["archive/deep/", "archive/deep", ".sdd/sessions"] {
        project
            .sdd(&format!("checkpoint --offline --output {target}"))
            .ok()
            .says("Copy");
    }
    assert_eq!(
        [
            project.files("out").len(),
            project.files("archive").len(),
            project.snapshots().len()
        ],
        [1, 2, 4]
    );
    project
        .sdd("checkpoint --offline --output out/latest.json/x")
        .fails(1, "the snapshot itself is saved");
}

#[test]
fn the_copy_is_current_even_if_nothing_is_saved() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "open")]);
    project.json("checkpoint --offline --output latest.json");
    project.snapshot_of(&[task("a", "failed")]);
    for output in ["latest.json", "copies/"] {
        let outcome = project.json(&format!(
            "checkpoint --offline --skip-unchanged --output {output}"
        ));
        assert_eq!(outcome["skipped"], true);
        assert_eq!(
            project.json(&format!("show {output}"))["tasks"][0]["status"],
            "failed"
        );
    }
}

#[test]
fn skip_unchanged_saves_only_after_something_moved() {
    let project = Sandbox::new();
    let is_skipped = |goal: &str| {
        project.json(&format!(
            "checkpoint --offline --skip-unchanged --output copies/ --goal {goal}"
        ))["skipped"]
            == true
    };
    project.write_journal(&[with(
        task("a", "claimed"),
        json!({"claimed_by_session": "me"}),
    )]);
    assert_eq!(
        [is_skipped("one"), is_skipped("one"), is_skipped("two")],
        [false, true, false]
    );
    project.commit("Work");
    assert_eq!([is_skipped("two"), is_skipped("two")], [false, true]);
    project.write_journal(&[task("a", "failed")]);
    assert!(!is_skipped("two"));
    project
        .sdd("checkpoint --offline --skip-unchanged --goal two --fail-on failed")
        .fails(6, "Task a")
        .says("unchanged");
    assert_eq!(
        [project.snapshots().len(), project.files("copies").len()],
        [4, 4]
    );
}

#[test]
fn a_gate_saves_names_the_jobs_and_exits_6() {
    let project = Sandbox::new();
    project.snapshot_of(&[task("back", "done")]);
    project.write_journal(&[
        task("back", "open"),
        task("bad", "failed"),
        task("stuck", "blocked_by_failed_dep"),
        task("dropped", "cancelled"),
    ]);
    let run = project
        .sdd("checkpoint --offline --fail-on failed,blocked,unfinished,regressed --json")
        .fails(6, "Task stuck (stuck)");
    let violations = &run.json()["violations"];
    assert_eq!(
        column(violations, "condition"),
        ["failed", "blocked", "unfinished", "regressed"]
    );
    let jobs = [0, 1, 2, 3].map(|n| column(&violations[n]["jobs"], "id"));
    assert_eq!(
        jobs,
        [
            vec!["bad"],
            vec!["stuck"],
            vec!["back", "bad", "stuck"],
            vec!["back"]
        ]
    );
    assert_eq!(project.snapshots().len(), 2);
    project
        .sdd("checkpoint --offline --fail-on failed --format markdown")
        .fails(6, "bad")
        .says("### Gate failed: failed (1)");
}

#[test]
fn a_failure_that_was_retried_and_finished_is_none() {
    let project = Sandbox::new();
    let gate = format!(
        "checkpoint --from '{}' --fail-on failed",
        fixture("retried-run.jsonl")
    );
    project
        .sdd(&gate)
        .fails(6, "failed: 1 job\n  - Steady the flaky login test");
    project.write_journal(&[task("a", "failed"), retry("b", "done", "a")]);
    project
        .sdd("checkpoint --offline --fail-on failed,unfinished")
        .ok();
    let fresh = Sandbox::new();
    fresh.write_journal(&[]);
    fresh
        .sdd("checkpoint --offline --fail-on regressed")
        .ok()
        .warns("no earlier snapshot");
}

#[test]
fn markdown_stays_within_githubs_limits() {
    let project = Sandbox::new();
    let hostile = |task| {
        with(
            task,
            json!({"title": "@".repeat(500), "result_summary": "<".repeat(500)}),
        )
    };
    project.write_journal(
        &many(600, &["done", "failed", "claimed"])
            .into_iter()
            .map(hostile)
            .collect::<Vec<_>>(),
    );
    assert!(
        project
            .sdd("checkpoint --offline --format markdown")
            .ok()
            .stdout
            .len()
            < 65_536
    );
    assert!(
        project
            .sdd("show --all --format markdown")
            .ok()
            .says("cut here")
            .stdout
            .len()
            < 1 << 20
    );
}

#[test]
fn a_retry_that_is_cancelled_after_its_sibling_finished_undoes_nothing() {
    let project = Sandbox::new();
    let finished = [task("a", "failed"), retry("b", "done", "a")];
    project.snapshot_of(&finished);
    project.write_journal(&[&finished[..], &[retry("c", "cancelled", "a")]].concat());
    project
        .sdd("checkpoint --offline --fail-on regressed,unfinished")
        .ok()
        .says("1 of 1 job done")
        .says("attempt 2");
    project.sdd("diff").ok().says("No job moved.");
}

#[test]
fn a_split_job_is_done_when_its_parts_are_and_they_inherit_its_note() {
    let server = StandIn::new(vec![held("whole", "a")]);
    let project = server.sandbox();
    project.save("whole", "a", "Too large for one").ok();
    server.state().change("whole", json!({"status": "refused"}));
    project
        .sdd("checkpoint --fail-on failed")
        .fails(6, "Task whole");

    server
        .state()
        .tasks
        .extend(["x", "y"].map(|id| with(task(id, "open"), json!({"parent_task_id": "whole"}))));
    assert_eq!(
        project.json("accept x --agent b")["note"]["inherited_from"],
        "whole"
    );
    project
        .sdd("inbox --agent b")
        .ok()
        .says("Too large for one");
    assert_eq!(
        column(
            &project.json("checkpoint --fail-on failed")["notes"],
            "task_id"
        ),
        ["whole", "x", "y"]
    );
    ["x", "y"]
        .iter()
        .for_each(|id| server.state().change(id, json!({"status": "done"})));
    project
        .sdd("checkpoint --fail-on failed,unfinished")
        .ok()
        .says("3 of 3 jobs done");
}

#[test]
fn died_matches_a_dead_run_and_a_dead_agent_and_empty_a_run_without_tasks() {
    let project = Sandbox::new();
    let gate = || project.sdd("checkpoint --offline --fail-on died,empty --format markdown");
    project.write_journal(&[]);
    gate()
        .fails(6, "empty: there is no task at all")
        .says("### Gate failed: empty\n\n> There is no task at all.");
    project.write_journal(&[held("t", ORCHESTRATOR)]);
    gate().fails(6, "died: no orchestrator is on record");
    project.write(
        ".sdd/runtime/agents.json",
        roster(&[("qa-1", "dead", "t")]).to_string(),
    );
    gate().fails(6, "died: 1 job").warns("\n  - Task t");

    project.write_died_run();
    gate()
        .fails(6, "died: the orchestrator is gone")
        .says("### Gate failed: died\n")
        .never_says("Checkpoint failed");
    project.end_run("completed");
    assert_eq!(gate().ok().stderr, "");
}

#[test]
fn the_markdown_says_why_no_snapshot_was_taken() {
    let project = Sandbox::new();
    project
        .sdd("checkpoint --offline --format markdown")
        .fails(1, "no journal")
        .says("## Checkpoint failed\n\nThis project has no journal");
    project
        .sdd("checkpoint --format markdown")
        .fails(3, "cannot reach")
        .says("Cannot reach the task server");
    assert_eq!(
        project.sdd("checkpoint").fails(3, "cannot reach").stdout,
        ""
    );
}

/// The jobs of one plan as run `number` has them, each with its title and status.
fn run_of(number: u8, jobs: &[(&str, &str)]) -> Vec<Value> {
    let job = |(at, (title, status)): (usize, &(&str, &str))| {
        with(
            task(&format!("{number}-{at}"), status),
            json!({"title": title}),
        )
    };
    jobs.iter().enumerate().map(job).collect()
}

#[test]
fn two_runs_are_paired_by_title_and_never_between_equal_ones() {
    let project = Sandbox::new();
    project.snapshot_of(&run_of(
        1,
        &[
            ("Same", "done"),
            ("Broke", "done"),
            ("Mended", "failed"),
            ("Twin", "done"),
            ("Twin", "open"),
            ("Old", "done"),
        ],
    ));
    project.snapshot_of(&run_of(
        2,
        &[
            ("Mended", "done"),
            ("Broke", "failed"),
            ("Same", "closed"),
            ("Twin", "failed"),
            ("New", "open"),
        ],
    ));
    let diff = project.json("diff");
    let lists = ["regressed", "finished", "retried", "added", "gone"]
        .map(|list| column(&diff[list], "title"));
    assert_eq!(
        lists,
        [
            vec!["Broke"],
            vec!["Mended"],
            vec![],
            vec!["Twin", "New"],
            vec!["Twin", "Twin", "Old"]
        ]
    );
    let pairing = json!({"different_runs": true, "paired_by_title": 3, "ambiguous_titles": ["Twin"], "cost_spent": null});
    assert_eq!(
        (
            with(diff.clone(), pairing),
            &diff["regressed"][0]["previous_id"]
        ),
        (diff.clone(), &json!("1-1"))
    );
    project
        .sdd("diff")
        .ok()
        .says("two different runs; 3 jobs paired by title")
        .says("share a title: Twin");
}

#[test]
fn with_a_baseline_regressed_gives_the_same_verdict_every_time() {
    let project = Sandbox::new();
    project.write_journal(&run_of(1, &[("Broke", "done")]));
    let last_night = project.json("checkpoint --offline --output artifact/")["output"].take();
    project.write_journal(&run_of(2, &[("Broke", "failed")]));
    for baseline in [last_night.as_str().unwrap(), "artifact", "artifact/"] {
        project
            .sdd(&format!(
                "checkpoint --offline --fail-on regressed --baseline {baseline}"
            ))
            .fails(6, "Broke")
            .warns("paired by title");
    }
    project.sdd("checkpoint --offline --fail-on regressed").ok();
    project
        .sdd("checkpoint --offline --fail-on regressed --baseline absent")
        .fails(1, "cannot read the baseline");
    project
        .sdd("checkpoint --offline --baseline artifact")
        .ok()
        .warns("the baseline is not used");
}
