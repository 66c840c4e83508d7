//! A cost is this run's, and is right or says that it may not be.

use serde_json::{Value, json};

use crate::support::run_files::{NO_PROCESS, RUN, START};
use crate::support::stand_in::StandIn;
use crate::support::*;

fn write_cost(project: &Sandbox, run: &str, spent: f64, usages: &[Value]) {
    let file = json!({"run_id": run, "spent_usd": spent, "usages": usages});
    project.write(&format!(".sdd/runtime/costs/{run}.json"), file.to_string());
}

fn usage(task: &str, cost: f64) -> Value {
    json!({"task_id": task, "cost_usd": cost, "tenant_id": "default"})
}

/// The amount, whether it is known, and whether it is partial.
fn cost(project: &Sandbox, source: &str) -> (f64, bool, bool) {
    let status = project.json(&format!("status {source}"));
    (
        status["cost_spent"].as_f64().unwrap(),
        status["cost_known"] == true,
        status["cost_partial"] == true,
    )
}

#[test]
fn of_several_cost_files_it_is_this_runs_whichever_was_written_last() {
    let tasks = vec![task("a", "done")];
    let server = StandIn::new(tasks.clone());
    server.state().spent_usd = 9.0;
    let project = server.sandbox();
    project.write_journal(&tasks);
    write_cost(&project, RUN, 2.0, &[usage("a", 0.5), usage("a", 1.5)]);
    write_cost(&project, "20270101-000000", 7.0, &[usage("other", 7.0)]);
    write_cost(&project, "20250101-000000", 9.0, &[usage("old", 9.0)]);
    assert_eq!(cost(&project, "--offline"), (2.0, true, false));
    project.write_run(NO_PROCESS, &[]);
    assert_eq!(
        [cost(&project, "--offline"), cost(&project, "")],
        [(2.0, true, false); 2]
    );
    assert_eq!(project.json("status")["tasks"][0]["cost_usd"], 2.0);

    std::fs::remove_file(project.root.join(format!(".sdd/runtime/costs/{RUN}.json"))).unwrap();
    assert_eq!(cost(&project, ""), (0.0, false, false));
}

#[test]
fn where_rows_were_dropped_the_total_stands_and_no_task_gets_a_share() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "done")]);
    write_cost(&project, RUN, 120.0, &vec![usage("a", 0.01); 10_000]);
    assert_eq!(cost(&project, "--offline"), (120.0, true, false));
    assert_eq!(
        project.json("status --offline")["tasks"][0]["cost_usd"],
        Value::Null
    );
}

#[test]
fn the_servers_figure_is_a_lower_bound_and_its_zero_without_a_run_is_unknown() {
    let server = StandIn::new(vec![task("a", "done")]);
    let project = server.sandbox();
    assert_eq!(cost(&project, ""), (0.0, false, false));
    server.state().spent_usd = 100.0;
    assert_eq!(cost(&project, ""), (100.0, true, true));
    project.sdd("status").ok().says("at least $100.00");
}

#[test]
fn a_restarted_orchestrator_has_only_part_of_the_cost() {
    let project = Sandbox::new();
    project.write_journal(&[with(task("a", "done"), json!({"claimed_at": START - 100}))]);
    project.write_run(NO_PROCESS, &[]);
    write_cost(&project, RUN, 1.0, &[]);
    assert_eq!(cost(&project, "--offline"), (1.0, true, true));
}

#[test]
fn a_tenant_has_its_own_share() {
    let project = Sandbox::new();
    let acme = json!({"tenant_id": "acme"});
    project.write_journal(&[task("a", "done"), with(task("b", "done"), acme.clone())]);
    write_cost(
        &project,
        RUN,
        3.0,
        &[usage("a", 1.0), with(usage("b", 2.0), acme)],
    );
    assert_eq!(
        [
            cost(&project, "--offline").0,
            cost(&project, "--offline --tenant acme").0
        ],
        [1.0, 2.0]
    );
}
