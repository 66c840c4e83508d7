//! A save and a start-up brief on the local list, beside Backlog.md, and at ten times the tasks or the history.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::measure::Cost;
use crate::support::sandbox::SDD;
use crate::support::*;

const ROUNDS: usize = 11;
const DESCRIPTION: &str =
    "Make the change, test it, and say in the notes what was decided and why.";

fn repository() -> Sandbox {
    let project = Sandbox::using("");
    (0..200).for_each(|n| {
        project.write(
            &format!("src/{}/{n}.txt", n / 20),
            format!("File {n}\n").repeat(100),
        )
    });
    project.write(".gitignore", ".sdd/\n");
    project
}

/// Three in five of the other tasks are done and have a note.
fn is_done(n: usize) -> bool {
    n % 5 < 3
}

fn local_list(tasks: usize, revisions: usize) -> Sandbox {
    let project = repository();
    project.commit("Add the files");
    let add = format!("sdd task add Held --local --description '{DESCRIPTION}' --accept");
    project
        .shell(&format!(
            "{add}; sdd note save --progress Done; sdd task done"
        ))
        .ok();
    let (records, id) = (
        [project.files(".sdd/tasks"), project.files(".sdd/notes")].concat(),
        project.json("status")["tasks"][0]["id"].take(),
    );
    let records: Vec<(&str, String)> = records
        .iter()
        .map(|path| {
            (
                path.to_str().unwrap(),
                std::fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    for n in 2..tasks {
        let (old, new) = (id.as_str().unwrap(), format!("{n:012x}"));
        let wanted = records
            .iter()
            .filter(|(path, _)| path.contains(old) && (is_done(n) || path.contains("-added-")));
        wanted.for_each(|(path, text)| {
            project.write(&path.replace(old, &new), text.replace(old, &new))
        });
    }
    project.shell(&add).ok();
    for n in 0..revisions {
        project.write("src/0/0.txt", format!("Revision {n}"));
        project
            .sdd(&format!(
                "note save --progress Words --decision 'Decision {n}'"
            ))
            .ok();
    }
    assert_eq!(
        project.json("status")["tasks"].as_array().map(Vec::len),
        Some(tasks)
    );
    project
}

fn backlog(tasks: usize) -> Sandbox {
    let project = repository();
    // So it asks no remote, which would only cost it time.
    project.write(
        "backlog/config.yml",
        "project_name: bench\nstatuses: [\"To Do\", \"In Progress\", \"Done\"]\nremote_operations: false\n",
    );
    for n in 1..=tasks {
        let (status, assignee) = if n == 1 {
            ("In Progress", json!(["@a"]))
        } else {
            (if is_done(n) { "Done" } else { "To Do" }, json!([]))
        };
        let section = |heading, mark, text| {
            format!(
                "## {heading}\n\n<!-- SECTION:{mark}:BEGIN -->\n{text}\n<!-- SECTION:{mark}:END -->\n\n"
            )
        };
        let notes = if status == "To Do" {
            String::new()
        } else {
            section("Implementation Notes", "NOTES", "Done")
        };
        let head = format!(
            "---\nid: TASK-{n}\ntitle: Held\nstatus: {status}\nassignee: {assignee}\ncreated_date: '2026-03-01 09:00'\n---\n\n"
        );
        project.write(
            &format!("backlog/tasks/task-{n} - Held.md"),
            head + &section("Description", "DESCRIPTION", DESCRIPTION) + &notes,
        );
    }
    project.commit("Add the files");
    project
}

/// A project, and its commands to save and to brief.
type Side<'a> = (&'a Sandbox, [Vec<&'a str>; 2]);

fn sdd(project: &Sandbox) -> Side<'_> {
    (
        project,
        [
            vec![SDD, "note", "save", "--progress", "Words"],
            vec![SDD, "hook", "claude", "start"],
        ],
    )
}

/// The median milliseconds of each side's save and brief. They take turns, and three files are edited before each.
fn race(sides: &[Side<'_>]) -> Vec<[f64; 2]> {
    let mut costs = vec![[Vec::new(), Vec::new()]; sides.len()];
    for round in 0..ROUNDS {
        for ((project, commands), costs) in sides.iter().zip(&mut costs) {
            (0..3).for_each(|n| {
                project.write(
                    &format!("src/0/{n}.txt"),
                    format!("Round {round}\n").repeat(100),
                )
            });
            let [(save, receipt), (brief, text)] =
                commands.each_ref().map(|words| Cost::of(project, words));
            assert!(
                receipt.contains("with 3 uncommitted files") || receipt.contains("Updated task"),
                "{receipt}"
            );
            assert!(
                text.contains("Held")
                    && (commands[1][0] != SDD || serde_json::from_str::<Value>(&text).is_ok()),
                "{text}"
            );
            costs[0].push(save);
            costs[1].push(brief);
        }
    }
    costs
        .iter()
        .map(|costs| costs.each_ref().map(|costs| Cost::typical(costs).wall_ms))
        .collect()
}

pub fn report() {
    let program = PathBuf::from(std::env::var_os("SDD_BACKLOG").expect("run scripts/benchmark.sh"))
        .join("backlog");
    let program = program.to_str().unwrap();
    println!("| Tasks | Job | sdd ms | Backlog.md ms | Faster |\n|---|---|---|---|---|");
    for tasks in [100, 2000] {
        let (ours, theirs) = (local_list(tasks, 1), backlog(tasks));
        let commands = [
            vec![program, "task", "edit", "1", "--append-notes", "Words"],
            vec![program, "task", "list", "--assignee", "@a", "--plain"],
        ];
        let times = race(&[sdd(&ours), (&theirs, commands)]);
        for (at, job) in ["Save", "Brief"].into_iter().enumerate() {
            println!(
                "| {tasks} | {job} | {:.0} | {:.0} | {:.0}x |",
                times[0][at],
                times[1][at],
                times[1][at] / times[0][at]
            );
        }
    }
    println!("\n| Input | Job | ms | At ten times the input |\n|---|---|---|---|");
    for (input, sizes) in [
        ("2,000 tasks", [(2000, 1), (20_000, 1)]),
        ("100 notes on the task", [(100, 100), (100, 1000)]),
    ] {
        let projects = sizes.map(|(tasks, revisions)| local_list(tasks, revisions));
        let times = race(&projects.each_ref().map(sdd));
        for (at, job) in ["Save", "Brief"].into_iter().enumerate() {
            println!(
                "| {input} | {job} | {:.0} | {:.1}x |",
                times[0][at],
                times[1][at] / times[0][at]
            );
        }
    }
    println!();
}
