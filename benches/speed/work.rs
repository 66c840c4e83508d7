//! A capture beside jj's snapshot, and what many captures on record cost.

use crate::measure::Cost;
use crate::support::sandbox::SDD;
use crate::support::*;

const FILES_IN_A_FOLDER: usize = 100;
const ROUNDS: usize = 31;

/// No hook can take less than this, which it runs to learn what has changed.
const STATUS: [&str; 5] = [
    "git",
    "--no-optional-locks",
    "status",
    "-uall",
    "--ignored=matching",
];
const HOOK: [&str; 4] = [SDD, "hook", "claude", "step"];
const SAVE: [&str; 5] = [SDD, "note", "save", "--progress", "Words"];

pub fn repository(files: usize) -> Sandbox {
    let project = Sandbox::using("");
    for number in 0..files {
        let folder = number / FILES_IN_A_FOLDER;
        let file = number % FILES_IN_A_FOLDER;
        let text = format!("File {file} of folder {folder}\n").repeat(40);
        project.write(&format!("src/{folder}/{file}.txt"), text);
    }
    project.write(".gitignore", ".sdd/\n");
    // Git reads every file that is as young as its index.
    project
        .shell("git add -A; git -c gc.auto=0 commit -qm Files; git gc -q; sleep 2; git status")
        .ok();
    project
}

fn with_a_task(files: usize) -> Sandbox {
    let project = repository(files);
    project.add("Held --local --accept");
    project
}

/// The content is new each time, so that there is always something to store.
pub fn edit(project: &Sandbox, files: usize, mark: &str) {
    for folder in 0..files {
        let text = format!("{mark} in folder {folder}\n").repeat(200);
        project.write(&format!("src/{folder}/0.txt"), text);
    }
}

pub fn medians<const N: usize>(costs: [Vec<Cost>; N]) -> [f64; N] {
    costs.map(|costs| Cost::typical(&costs).wall_ms)
}

fn beside_jj(files: usize, branches: usize, jj: &str) {
    let ours = with_a_task(files);
    let saving = with_a_task(files);
    let elsewhere = with_a_task(files);
    elsewhere.write("begun", "The task has begun, and so stays on its branch\n");
    elsewhere
        .shell("git branch other; sdd note save --progress Words; git switch -q other")
        .ok();
    let theirs = repository(files);
    for project in [&ours, &saving, &elsewhere, &theirs] {
        let create = "sed 's|.*|create refs/heads/old-& HEAD|' | git update-ref --stdin";
        project
            .shell(&format!("seq {branches} | {create}; git pack-refs --all"))
            .ok();
    }
    Run::of(theirs.program(jj).args(["git", "init", "--colocate"])).ok();
    let snapshot = [jj, "--quiet", "util", "snapshot"];
    let sides: [(&Sandbox, &[&str]); 5] = [
        (&theirs, &snapshot),
        (&ours, &STATUS),
        (&ours, &HOOK),
        (&elsewhere, &HOOK),
        (&saving, &SAVE),
    ];
    for edited in [1, 0, 25] {
        let mut costs = [const { Vec::new() }; 5];
        for round in 0..ROUNDS {
            for (side, (project, words)) in sides.iter().enumerate() {
                let mark = format!("Edit {edited} {round} {side}");
                edit(project, edited, &mark);
                costs[side].push(Cost::of(project, words).0);
                let stored = match side {
                    1 => continue,
                    0 => format!("{jj} --ignore-working-copy file show src/0/0.txt"),
                    _ => "git show $(git for-each-ref --format='%(refname)' refs/sdd/auto):src/0/0.txt".to_owned(),
                };
                assert_eq!(project.shell(&stored).stdout, project.read("src/0/0.txt"));
            }
        }
        let [jj, ours @ ..] = medians(costs);
        let ours = ours.map(|ms| format!("{ms:.0} ({:.2}x)", ms / jj));
        println!(
            "| {files} | {branches} | {edited} | {jj:.0} | {} |",
            ours.join(" | ")
        );
    }
}

/// One capture in ten is a note's, and the others are a hook's.
fn with_captures(count: usize) -> Sandbox {
    let project = with_a_task(5000);
    // Taking the task has made the first.
    for number in 1..count {
        edit(&project, 3, &format!("Step {number}"));
        Cost::of(&project, if number % 10 == 0 { &SAVE } else { &HOOK });
    }
    let listed = project.json("work list --last 5000");
    assert_eq!(listed["captures"].as_array().unwrap().len(), count);
    project
}

fn with_many_captures() {
    let projects = [10, 1000].map(with_captures);
    let list = [SDD, "work", "list", "--last", "20"];
    println!("| Command | With 10 captures: ms | With 1,000 |\n|---|---|---|");
    for (words, expected) in [
        (&list[..], "src/1/0.txt"),
        (&SAVE, "with 3 uncommitted files"),
        (&[SDD, "resume"], "Restored 3 files"),
    ] {
        let mut costs = [const { Vec::new() }; 2];
        for round in 0..ROUNDS {
            for (project, costs) in projects.iter().zip(&mut costs) {
                match words[1] {
                    "note" => edit(project, 3, &format!("Round {round}")),
                    "resume" => _ = project.git("reset -q --hard"),
                    _ => {}
                }
                let (cost, output) = Cost::of(project, words);
                assert!(output.contains(expected), "no `{expected}` in:\n{output}");
                costs.push(cost);
            }
        }
        let [few, many] = medians(costs);
        let command = words[1..].join(" ");
        println!("| `{command}` | {few:.0} | {:.2}x |", many / few);
    }
}

/// A shell command that rewrites one file of 5,000, with the hook before it and the one after, as a client runs them.
fn a_thousand_steps() {
    let project = repository(5000);
    let megabytes = || {
        let usage = project.shell("du -sk .git | cut -f 1").ok().stdout;
        usage.trim().parse::<f64>().unwrap() / 1000.0
    };
    let before = megabytes();
    let hook = |event: &str| {
        let input = r#"{"session_id": "s", "prompt": "Go", "tool_input": {"command": "make"}}"#;
        let line = format!("echo '{input}' | {SDD} hook claude {event} || true");
        Cost::of(&project, &["sh", "-c", &line]).0
    };
    hook("prompt");
    let mut costs = [const { Vec::new() }; 2];
    for step in 0..1000 {
        costs[0].push(hook("shell"));
        edit(&project, 1, &format!("Step {step}"));
        costs[1].push(hook("step"));
    }
    let listed = project.json("work list --last 5000");
    assert_eq!(listed["captures"].as_array().unwrap().len(), 1001);
    let [shell, step] = medians(costs);
    let loose = megabytes() - before;
    project.git("gc -q");
    let packed = megabytes() - before;
    println!(
        "| Before a command: ms | After it: ms | Disk after 1,000: MB | After `git gc` |\n|---|---|---|---|"
    );
    println!("| {shell:.0} | {step:.0} | {loose:.1} | {packed:.1} |");
}

pub fn report() {
    let jj = std::env::var("SDD_JJ").expect("run scripts/benchmark.sh");
    println!(
        "| Files | Branches | Edited | jj ms | `git status`: ms | A hook: ms | On another branch | `note save`: ms |\n|---|---|---|---|---|---|---|---|"
    );
    for (files, branches) in [(5000, 0), (5000, 2000), (50_000, 0)] {
        beside_jj(files, branches, &jj);
    }
    println!();
    with_many_captures();
    println!();
    a_thousand_steps();
    println!();
}
