//! What `--sessions on` adds to a hook, and how soon the remote has a step.

use std::time::{Duration, Instant};

use crate::measure::Cost;
use crate::support::sandbox::SDD;
use crate::support::*;
use crate::work::{edit, medians, repository};

const ROUNDS: usize = 31;

fn at_work(sessions: &str) -> Sandbox {
    let project = repository(5000);
    project
        .shell("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q")
        .ok();
    project
        .sdd(&format!("sync --auto on --sessions {sessions}"))
        .ok();
    hook(&project, "prompt");
    project
}

fn hook(project: &Sandbox, event: &str) -> Cost {
    let input = r#"{"session_id": "s", "prompt": "Go", "tool_input": {"command": "make"}}"#;
    let line = format!("echo '{input}' | {SDD} hook claude {event}");
    Cost::of(project, &["sh", "-c", &line]).0
}

fn step(project: &Sandbox, mark: &str) -> Cost {
    hook(project, "shell");
    edit(project, 1, mark);
    hook(project, "step")
}

fn seconds_until_the_remote_has(project: &Sandbox, mark: &str) -> f64 {
    let start = Instant::now();
    let show = "cd ../origin.git; git show $(git for-each-ref --format='%(refname):src/0/0.txt' refs/sdd/work)";
    while !project.shell(show).stdout.starts_with(mark) {
        assert!(start.elapsed().as_secs() < 120, "the remote lacks {mark}");
        std::thread::sleep(Duration::from_millis(50));
    }
    start.elapsed().as_secs_f64()
}

pub fn report() {
    let projects = ["off", "on"].map(at_work);
    let mut costs = [const { Vec::new() }; 2];
    for round in 0..ROUNDS {
        for (project, costs) in projects.iter().zip(&mut costs) {
            costs.push(step(project, &format!("Round {round}")));
        }
    }
    let [off, on] = medians(costs);

    let project = &projects[1];
    step(project, "Last");
    hook(project, "stop");
    let end = seconds_until_the_remote_has(project, "Last");
    hook(project, "prompt");
    step(project, "Next");
    let next = seconds_until_the_remote_has(project, "Next");
    for project in &projects {
        project.sdd("sync --auto off").ok();
    }
    println!(
        "| A hook with sessions off: ms | On | A turn's end reaches the remote: s | A step just after that |"
    );
    println!(
        "|---|---|---|---|\n| {off:.0} | {:.2}x | {end:.1} | {next:.1} |\n",
        on / off
    );
}
