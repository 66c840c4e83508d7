//! A sync of a long history, and of one ten times as long; and the memory that large commits take.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::measure::Cost;
use crate::support::sandbox::SDD;
use crate::support::*;

const ROUNDS: usize = 5;
const CAPTURES: [usize; 2] = [1000, 10_000];
const CAPTURES_OF_A_TASK: usize = 10;

/// Each task has a note with a capture, and nine earlier captures. They are copies of one task's, under other ids.
fn with_history(captures: usize) -> Sandbox {
    let project = Sandbox::using("");
    project.write(".gitignore", ".sdd/\n");
    project.commit("Ignore the records");
    let first = project.add("First --local --accept");
    for step in 0..CAPTURES_OF_A_TASK {
        project.write("file", step.to_string());
        project.sdd("note save --progress Words").ok();
    }
    project.sdd("task release --no-work").ok();
    let records = [project.files(".sdd/tasks"), project.files(".sdd/notes")].concat();
    let refs = project.git("for-each-ref '--format=create %(refname) %(objectname)' refs/sdd/work");
    let mut copied_refs = String::new();
    for number in 1..captures / CAPTURES_OF_A_TASK {
        let renamed = |text: &str| text.replace(&first, &format!("{number:012x}"));
        for record in &records {
            let path = record.to_str().unwrap();
            project.write(&renamed(path), renamed(&project.read(path)));
        }
        copied_refs += &(renamed(&refs) + "\n");
    }
    let mut create = project.program("git");
    Run::fed(create.args(["update-ref", "--stdin"]), copied_refs).ok();
    project.shell("git pack-refs --all; sdd status").ok();
    let kept = project.git("for-each-ref refs/sdd/work");
    assert_eq!(kept.lines().count(), captures);
    project
}

/// What the first push, the first pull and a push of one more note cost, with a new remote.
fn round(project: &Sandbox, tasks: usize, round: usize) -> [Cost; 3] {
    let remote = format!("../remote-{round}.git");
    let clone = format!("../clone-{round}");
    let prepare = format!(
        "git init -qb main --bare {remote}; git push -q {remote} main; git clone -q {remote} {clone}"
    );
    project.shell(&prepare).ok();
    let sync = |arguments: &[&str], tally: &str| {
        let (cost, output) = Cost::of(project, &[&[SDD, "sync", "--json"], arguments].concat());
        let synced: serde_json::Value = serde_json::from_str(&output).unwrap();
        (cost, synced[tally]["captures"].as_array().unwrap().len())
    };
    let (push, sent) = sync(&[&remote], "sent");
    let (pull, received) = sync(&["-C", &clone], "received");
    assert!(sent >= tasks && received == sent);

    let task = project.add("Another --accept");
    project.write("file", &task);
    let save = "sdd note save --progress Words; sdd task release --no-work";
    project.shell(save).ok();
    let (next, sent) = sync(&[&remote], "sent");
    assert_eq!(sent, 1);
    [push, pull, next]
}

/// The memory that the processes in `folder` have taken for themselves, in MB. Files that git has mapped do not count,
/// since the system can drop those at any time.
fn memory_in(folder: &Path) -> f64 {
    let kilobytes = |process: PathBuf| {
        fs::read_link(process.join("cwd"))
            .ok()
            .filter(|cwd| cwd == folder)?;
        let status = fs::read_to_string(process.join("status")).ok()?;
        let (_, rest) = status.split_once("RssAnon:")?;
        rest.split_whitespace().next()?.parse::<f64>().ok()
    };
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes.filter_map(|it| kilobytes(it.path())).sum::<f64>() / 1e3
}

/// It looks every 5 ms, at sdd and all that it has started but the remote's git.
fn memory() {
    println!("| 300 MiB in unpushed commits | A dry run: peak MB | A sync |\n|---|---|---|");
    for (files, mib) in [(300, 1), (10, 30), (1, 300)] {
        let team = team::Team::new();
        let commit = format!("head -c {mib}M /dev/urandom > data-$n; commit");
        team.ok("a", &format!("for n in $(seq {files}); do {commit}; done"));
        let folder = team.sandbox.root.with_file_name("a");
        let peak = |command: &str| {
            std::thread::scope(|scope| {
                let sync = scope.spawn(|| team.ok("a", command));
                let mut peak = 0.0;
                while !sync.is_finished() {
                    peak = memory_in(&folder).max(peak);
                    std::thread::sleep(Duration::from_millis(5));
                }
                sync.join()
                    .unwrap()
                    .says(&format!("{files} unpushed commit"));
                peak
            })
        };
        let [dry_run, sync] = ["sdd sync --dry-run", "sdd sync"].map(peak);
        println!("| {files} of {mib} MiB | {dry_run:.0} | {sync:.0} |");
    }
    println!();
}

pub fn report() {
    memory();
    let projects = CAPTURES.map(with_history);
    let mut costs = [const { Vec::new() }; 2];
    for number in 0..ROUNDS {
        for (size, project) in projects.iter().enumerate() {
            costs[size].push(round(project, CAPTURES[size] / CAPTURES_OF_A_TASK, number));
        }
    }
    println!("| `sdd sync` | With 1,000 captures: ms | With 10,000 |\n|---|---|---|");
    let kinds = ["The first push", "The first pull", "One more note"];
    for (at, kind) in kinds.into_iter().enumerate() {
        let [few, many] = costs.each_ref().map(|rounds| {
            let costs: Vec<Cost> = rounds.iter().map(|round| round[at]).collect();
            Cost::typical(&costs).wall_ms
        });
        println!("| {kind} | {few:.0} | {:.1}x |", many / few);
    }
    println!();
}
