//! A command whose task has one candidate needs no id.

use crate::support::stand_in::StandIn;
use crate::support::*;

#[test]
fn a_whole_takeover_needs_no_id() {
    let server = StandIn::new(vec![task("old", "done"), task("t", "open")]);
    for project in [server.sandbox(), Sandbox::with_local_task("Refunds").0] {
        project
            .sdd("takeover approve")
            .fails(5, "no such takeover request");
        project
            .sdd("takeover request --agent b")
            .fails(1, "no task that another agent holds");
        project.sdd("accept --agent a").ok().says("Accepted.");
        project
            .sdd("accept --agent a")
            .ok()
            .says("You hold this task already.");
        project.sdd("note save --agent a --progress Half").ok();
        for line in ["note show", "note log", "task show"] {
            project.sdd(line).ok().says("Half");
        }
        project
            .shell(
                "sdd takeover request --agent b; sdd takeover deny; sdd takeover request --agent b",
            )
            .ok();
        project.sdd("takeover approve").ok().says("held by b");
        project
            .shell("sdd task done --agent b; sdd note show")
            .ok()
            .says("Half");
    }
}

#[test]
fn a_reader_means_its_own_task_and_is_never_given_a_guess() {
    let project = StandIn::new(vec![
        held("t", "a"),
        held("u", "b"),
        task("v", "open"),
        task("w", "open"),
    ])
    .sandbox();
    for line in ["note show", "task show"] {
        assert_eq!(project.json(&format!("{line} --agent b"))["task_id"], "u");
        project
            .sdd(line)
            .fails(2, "more than one task")
            .warns("- t Task t")
            .warns("- u Task u");
    }
    project.sdd("accept").fails(2, "- v Task v");
    project
        .sdd("takeover request --agent c")
        .fails(2, "more than one task");
    project
        .shell("sdd takeover request --agent a; sdd takeover request --agent b")
        .ok();
    project.sdd("takeover deny").fails(2, "- u asked for by a");
    assert_eq!(
        project.json("takeover deny --for b")["takeover"]["task_id"],
        "t"
    );
    StandIn::new(Vec::new())
        .sandbox()
        .sdd("note show")
        .fails(1, "there is no task");
}

#[test]
fn tasks_from_a_pipe_or_from_memory_are_enough() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    project.save("t", "a", "Half").ok();
    for line in ["note show --from -", "task show --from -"] {
        Run::fed(&mut project.command(line), journal(&[held("t", "a")]))
            .ok()
            .says("Half");
    }
    project
        .sdd(&format!("note show --server {}", socket::refusing_url()))
        .ok()
        .says("Half");
}
