//! A capture in a large repository, beside `git status`.

use crate::measure::Cost;
use crate::support::sandbox::SDD;
use crate::support::*;

const FOLDERS: usize = 500;
const FILES_IN_EACH: usize = 100;
const ROUNDS: usize = 21;

fn large_repository() -> Sandbox {
    let project = Sandbox::new();
    for (folder, file) in
        (0..FOLDERS).flat_map(|folder| (0..FILES_IN_EACH).map(move |file| (folder, file)))
    {
        project.write(
            &format!("src/{folder}/{file}.txt"),
            format!("File {file} of folder {folder}\n").repeat(40),
        );
    }
    project.write(".gitignore", ".sdd/\n");
    project.write_journal(&[held("t", "a")]);
    // Git reads every file that is as young as its index.
    project
        .shell("git add -A; git -c gc.auto=0 commit -qm Files; git gc -q; sleep 2; git status")
        .ok();
    project
}

/// Edits 20 files, adds 5 and deletes 5. The content is new each time, so that a capture always has something to store.
fn edit(project: &Sandbox, round: usize) {
    for folder in 0..25 {
        let name = if folder < 20 { "0.txt" } else { "new.txt" };
        project.write(
            &format!("src/{folder}/{name}"),
            format!("Round {round} in folder {folder}\n").repeat(200),
        );
    }
    (25..30).for_each(|folder| {
        _ = std::fs::remove_file(project.root.join(format!("src/{folder}/0.txt")))
    });
}

pub fn report() {
    let project = large_repository();
    let save = [
        SDD,
        "note",
        "save",
        "t",
        "--offline",
        "--agent",
        "a",
        "--progress",
        "Words",
    ];
    let commands: [(&str, &[&str], &str); 3] = [
        ("`git status`", &["git", "status"], "src/24/new.txt"),
        (
            "`sdd note save --no-work`",
            &[&save[..], &["--no-work"]].concat(),
            "Saved note",
        ),
        ("`sdd note save`", &save, "with 30 uncommitted files"),
    ];
    let mut costs = commands.map(|_| Vec::new());
    for round in 0..ROUNDS {
        edit(&project, round);
        for ((_, words, expected), costs) in commands.iter().zip(&mut costs) {
            let (cost, output) = Cost::of(&project, words);
            assert!(output.contains(expected), "no `{expected}` in:\n{output}");
            costs.push(cost);
        }
    }
    println!("| In 50,000 files | Wall ms | Against `git status` |\n|---|---|---|");
    let times = costs.map(|costs| Cost::typical(&costs).wall_ms);
    for ((name, ..), time) in commands.iter().zip(times) {
        println!("| {name} | {time:.0} | {:.2}x |", time / times[0]);
    }
    println!();
}
