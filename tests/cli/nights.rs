//! A folder of downloaded artifacts, as `list`, `diff` and `report` read it.

use serde_json::json;

use crate::support::reports::nights;
use crate::support::*;

#[test]
fn each_run_has_a_row_and_the_jobs_that_fail_now_and_then_are_named() {
    let project = nights(4);
    let listed = project.json("list nights --runs");
    assert_eq!(
        column(&listed["runs"], "outcome"),
        ["finished", "unfinished", "finished", "died"]
    );
    let first = &listed["runs"][0];
    assert_eq!(
        [
            &first["snapshot_count"],
            &first["duration_seconds"],
            &first["cost_spent"],
            &first["counts"]["done"]
        ],
        [&json!(2), &json!(1200.0), &json!(3.0), &json!(4)]
    );
    assert_eq!(
        listed["flaky_jobs"],
        json!([{"title": "Run the browser tests", "runs": 4, "failed": 1, "retried": 1}])
    );
    for format in ["text", "markdown"] {
        project
            .sdd(&format!("list nights --runs --format {format}"))
            .ok()
            .says("$3.00")
            .says("failed in 1 and needed a retry in 1 of 4 runs");
    }
    let last = project.json("list nights --runs --last 1");
    assert_eq!(column(&last["runs"], "outcome"), ["died"]);
    let snapshots = project.json("list nights")["snapshots"].take();
    assert_eq!(snapshots.as_array().unwrap().len(), 8);
}

#[test]
fn a_folder_is_read_as_it_lies() {
    let project = nights(3);
    project.write(
        "nights/package.json",
        r#"{"name": "other", "version": "1.0.0"}"#,
    );
    project.write("nights/9/1772000000-checkpoint.json", "{");
    project.write("nights/cut.json", r#"{"in_flight_task_ids": ["#);
    project.write("nights/old.zip", "PK");
    project
        .shell(
            "cd nights; cp -r night-0 'night-0 (1)'
            mv \"$(ls night-2/sdd-snapshot/* | tail -n 1)\" renamed.json",
        )
        .ok();
    let listed = project
        .sdd("list nights --runs --json")
        .ok()
        .warns("1772000000-checkpoint.json")
        .warns("cut.json")
        .warns("old.zip")
        .never_says("package.json");
    let runs = listed.json()["runs"].take();
    assert_eq!(
        column(&runs, "outcome"),
        ["finished", "unfinished", "finished"]
    );
    assert_eq!(runs[0]["snapshot_count"], 2);
    project.sdd("list missing --runs").fails(1, "missing");
}

#[test]
fn a_diff_of_the_folder_compares_its_last_two_runs() {
    let diff = nights(2).json("diff nights");
    assert_eq!(diff["different_runs"], true);
    assert_eq!(
        column(&diff["regressed"], "title"),
        ["Run the browser tests"]
    );
    nights(1)
        .sdd("diff nights")
        .ok()
        .says("Update the dependencies");
}

#[test]
fn a_job_that_is_now_only_auto_completed_has_changed() {
    let project = Sandbox::new();
    let job = |id, summary| {
        with(
            task(id, "done"),
            json!({"title": "Docs", "result_summary": summary}),
        )
    };
    project.snapshot_of(&[job("first", "Written")]);
    project.snapshot_of(&[job("second", "Auto-completed: it died")]);
    assert_eq!(column(&project.json("diff")["changed"], "id"), ["second"]);
}

#[test]
fn the_report_of_the_folder_has_every_run() {
    let report = |runs| nights(runs).sdd("report nights --output -").ok();
    report(4)
        .says("Jobs, run by run")
        .says("From $3.00 to $")
        .says("Duration of each run")
        .says("The run died");
    report(1).never_says("Jobs, run by run");
}
