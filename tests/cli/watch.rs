//! Following a run to its end.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use crate::support::background::{Background, wait_until};
use crate::support::run_files::{Lookalike, NO_PROCESS, RUN};
use crate::support::stand_in::{StandIn, restartable};
use crate::support::*;

fn watch(project: &Sandbox, options: &str) -> Background {
    Background::start(project.command(&format!("watch --interval 20ms {options}")))
}

/// As the server does it. A journal that is rewritten could be seen empty.
fn append(project: &Sandbox, records: &[Value]) {
    use std::io::Write;
    let mut file = std::fs::File::options()
        .append(true)
        .open(project.root.join(".sdd/runtime/tasks.jsonl"))
        .unwrap();
    file.write_all(journal(records).as_bytes()).unwrap();
}

fn wait_for_polls(server: &StandIn, more: usize) {
    let enough = server.state().hits("/counts") + more;
    wait_until(
        || server.state().hits("/counts") >= enough,
        || "the polls stopped".to_owned(),
    );
}

#[test]
fn each_change_gets_a_line_and_a_snapshot_and_the_end_the_gates() {
    let (project, orchestrator) = (Sandbox::new(), Lookalike::start());
    project.write_journal(&[task("a", "open"), task("b", "open")]);
    project.write_run(orchestrator.pid(), &[]);
    let watch = watch(
        &project,
        "--offline --goal Nightly --output last.json --fail-on failed",
    );
    watch.wait_for(&format!("watching  run {RUN}, running; 0 of 2 jobs done"));
    append(&project, &[held("a", "qa-1")]);
    watch.wait_for("started   Task a (a, open → accepted, qa-1)");
    append(
        &project,
        &[
            with(
                task("a", "failed"),
                json!({"result_summary": "Out of turns\n::error::no"}),
            ),
            retry("c", "open", "a"),
        ],
    );
    watch.wait_for("retried   Task a (c, accepted → open, attempt 2): Last attempt failed: Out of turns ::error::no");
    append(&project, &[json!("torn"), task("b", "done")]);
    watch.wait_for("finished  Task b");
    watch.wait_for("warning: ");
    append(&project, &[retry("c", "failed", "a")]);
    watch.wait_for("failed    Task a");
    project.end_run("completed");

    let run = watch
        .finish()
        .fails(6, "failed: 1 job")
        .says(&format!("run       {RUN}, ended"))
        .says("Gate failed: failed");
    assert_eq!(
        (
            run.stderr.matches("torn record").count(),
            project.snapshots().len()
        ),
        (1, 6)
    );
    let last = read_json(project.root.join("last.json"));
    assert_eq!([&last["goal"], &last["run"]["state"]], ["Nightly", "ended"]);
}

#[test]
fn an_idle_run_costs_one_small_request_a_poll_and_its_cost_alone_is_not_saved() {
    let tasks = vec![held("a", "qa-1")];
    let (server, orchestrator) = (StandIn::new(tasks.clone()), Lookalike::start());
    let project = server.sandbox();
    project.write_journal(&tasks);
    project.write_run(orchestrator.pid(), &[]);
    let watch = watch(&project, "");
    watch.wait_for("saved");
    server.state().requests.clear();
    wait_for_polls(&server, 2);
    assert!(
        server
            .state()
            .requests
            .iter()
            .all(|request| request.path() == "/tasks/counts")
    );

    project.write(
        &format!(".sdd/runtime/costs/{RUN}.json"),
        r#"{"spent_usd": 3, "usages": [{"task_id": "a", "cost_usd": 3}]}"#,
    );
    append(&project, &tasks);
    wait_for_polls(&server, 3);
    assert_eq!(
        (server.state().hits("/tasks"), project.snapshots().len()),
        (1, 1)
    );
}

#[test]
fn it_rides_out_a_restart_and_takes_the_end_of_a_dead_run_from_the_journal() {
    let ((server, is_down), orchestrator) =
        (restartable(vec![task("a", "open")]), Lookalike::start());
    let project = server.sandbox();
    project.write_journal(&[task("a", "open")]);
    project.write_run(orchestrator.pid(), &[]);
    let watch = watch(&project, "--json --fail-on died");
    watch.wait_for("saved");
    is_down.store(true, Ordering::Relaxed);
    watch.wait_for("still watching");
    server.state().claim("a", "qa-1");
    is_down.store(false, Ordering::Relaxed);
    watch.wait_for("\"started\"");

    is_down.store(true, Ordering::Relaxed);
    append(&project, &[task("a", "done")]);
    drop(orchestrator);
    let run = watch.finish().fails(6, "the orchestrator is gone");
    let events: Value = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect();
    assert_eq!(
        column(&events, "event"),
        ["start", "saved", "job", "saved", "job", "run", "end"]
    );
    assert_eq!(
        [
            &events[4]["changes"][0],
            &events[6]["source"]["kind"],
            &events[6]["violations"][0]["condition"]
        ],
        ["finished", "journal", "died"]
    );
}

#[test]
fn a_death_is_not_the_end_while_the_watchdog_may_restart_the_run() {
    let (project, watchdog, successor) = (Sandbox::new(), Lookalike::start(), Lookalike::start());
    project.write_journal(&[task("a", "open")]);
    project.write_run(NO_PROCESS, &[]);
    project.write(".sdd/runtime/watchdog.pid", watchdog.pid().to_string());
    project
        .sdd("watch --offline --interval 20ms --timeout 0.1 --fail-on died")
        .fails(6, "died");

    let watch = watch(&project, "--offline --timeout 600 --fail-on died");
    watch.wait_for("died");
    project.write(".sdd/runtime/spawner.pid", successor.pid().to_string());
    watch.wait_for("running");
    drop(watchdog);
    drop(successor);
    watch.finish().fails(6, "died");
}

#[test]
fn a_run_elsewhere_is_followed_through_its_server_alone() {
    let (server, is_down) = restartable(vec![task("a", "open")]);
    server.state().orchestrator = Some("ok");
    server.state().run = Some((RUN, false));
    let project = server.sandbox();
    let following = watch(&project, "--format markdown --fail-on died,unfinished");
    following.wait_for("watching");
    {
        let mut state = server.state();
        state.change("a", json!({"status": "done"}));
        (state.orchestrator, state.run) = (Some("down"), Some((RUN, true)));
    }
    assert!(
        following
            .finish()
            .ok()
            .warns("finished  Task a")
            .stdout
            .starts_with("## Checkpoint\n")
    );

    is_down.store(true, Ordering::Relaxed);
    project
        .sdd("watch --interval 1 --timeout 0.1 --format markdown")
        .fails(3, "gave up")
        .says("Checkpoint failed");
}

#[test]
fn an_outage_is_no_death_where_only_the_server_can_see_the_orchestrator() {
    let (server, is_down) = restartable(vec![task("a", "open")]);
    server.state().orchestrator = Some("ok");
    let project = server.sandbox();
    project.write_journal(&[task("a", "open")]);
    project.write_run(NO_PROCESS, &[]);
    let watch = watch(&project, "--fail-on died");
    watch.wait_for("running");
    is_down.store(true, Ordering::Relaxed);
    watch.wait_for("still watching");
    project.end_run("completed");
    watch.finish().ok().says("ended");
}

#[test]
fn what_cannot_get_better_fails_at_once() {
    let project = StandIn::new(Vec::new()).sandbox();
    Run::of(
        project
            .command("watch")
            .env("BERNSTEIN_AUTH_TOKEN", "a-wrong-token"),
    )
    .fails(4, "401");
    project.sdd("watch --offline").fails(1, "no journal");
    project.sdd("watch --from -").fails(2, "standard input");
    project.sdd("watch --interval 0s").fails(2, "such as 5s");
}
