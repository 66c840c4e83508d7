//! The README and the docs do what they say.

use std::path::{Path, PathBuf};

use crate::support::stand_in::StandIn;
use crate::support::*;

fn with_sample(project: Sandbox) -> Sandbox {
    project.write(
        "fixtures/sample-run.jsonl",
        std::fs::read(fixture("sample-run.jsonl")).unwrap(),
    );
    project
}

#[test]
fn the_first_command_prints_the_panel_that_the_readme_shows() {
    let commands = docs::blocks("README.md", "Try it", "sh").concat();
    let first = commands
        .lines()
        .next()
        .unwrap()
        .replace("cargo run --", "sdd");
    let printed = with_sample(Sandbox::new()).shell(&first).ok().stdout;
    // The time and the commit are this run's own.
    let lasting = |panel: &str| -> Vec<String> {
        steady(panel)
            .lines()
            .filter(|line| !line.contains("Saved") && !line.contains("Git"))
            .map(str::to_owned)
            .collect()
    };
    assert_eq!(
        lasting(&printed),
        lasting(&docs::blocks("README.md", "Try it", "text")[0])
    );
}

#[test]
fn the_readmes_path_beside_bernstein_runs() {
    let project = StandIn::new(many(3, &["done", "open"])).sandbox();
    project
        .shell(&docs::blocks("README.md", "Beside Bernstein", "sh").concat())
        .ok()
        .says("2 of 3 jobs done");
    project
        .shell(&docs::blocks("docs/snapshots.md", "A report", "sh").concat())
        .ok()
        .says("Wrote the report");
    assert!(project.read("../rest.yaml").contains("stages"));
}

#[test]
fn the_readmes_path_for_one_agent_runs() {
    let script = docs::blocks("README.md", "One agent, in any repository", "sh").concat();
    Sandbox::using("")
        .shell(&script)
        .ok()
        .says("Added and accepted")
        .says("1. Handle accents")
        .says("Marked task");
}

#[test]
fn the_documented_payload_is_saved() {
    let project = StandIn::new(vec![task("5b04e3e6341d", "open")]).sandbox();
    project.sdd("accept 5b04").ok();
    let payload = &docs::blocks("docs/notes.md", "Writing one", "json")[0];
    Run::fed(&mut project.command("note save --input -"), payload).ok();
    project.sdd("note show 5b04").ok().says("Full refunds work");
}

#[test]
fn one_agent_in_any_repository_works_as_documented() {
    let project = Sandbox::using("");
    project
        .shell("git clone -q --bare . ../origin.git; git remote add origin ../origin.git")
        .ok();
    project
        .shell(&docs::blocks("docs/clients.md", "Setting one up", "sh")[0])
        .ok()
        .says("set up");
    project
        .shell(&docs::blocks("docs/local.md", "The local list", "sh")[0])
        .ok()
        .says("Digits stay");
    project
        .shell(&docs::blocks("docs/local.md", "Syncing through git", "sh")[0])
        .ok()
        .says("1 note, 1 capture");
}

#[test]
fn the_documented_way_to_go_on_ends_the_task() {
    let project = StandIn::new(vec![task("5b04e3e6341d", "open")]).sandbox();
    project
        .shell(&docs::blocks("docs/resume.md", "Going on with a task", "sh")[0])
        .ok()
        .says("Marked task 5b04e3e6341d done");
}

#[test]
fn the_documented_cleaning_and_corrections_run() {
    Sandbox::using("")
        .shell(&docs::blocks("docs/records.md", "Where records are kept", "sh")[0])
        .ok()
        .says("Digits stay");
    let (project, task) = Sandbox::with_local_task("Refunds");
    project
        .shell(&docs::blocks("docs/resume.md", "Correcting a task", "sh")[0].replace("5b04", &task))
        .ok()
        .says("Reopened task");
}

#[test]
fn the_documented_gate_fails_a_run_that_died_or_had_no_tasks() {
    let judge = docs::scripts(&docs::blocks("docs/ci.md", "GitHub Actions", "yaml")[0]).remove(1);
    let judge = format!("GITHUB_WORKFLOW=Nightly GITHUB_STEP_SUMMARY=/dev/stdout\n{judge}");
    let project = Sandbox::new();
    project.write_journal(&[]);
    project
        .shell(&judge)
        .fails(6, "empty")
        .says("There is no task at all.");
    project.write_died_run();
    project
        .shell(&judge)
        .fails(6, "died")
        .says(", died")
        .says("Last attempt failed: The agent died.");
}

#[test]
fn the_documented_baseline_and_watch_run() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "done")]);
    project
        .sdd("checkpoint --offline --output last-night/")
        .ok();
    project.write_died_run();
    project
        .shell(&docs::blocks("docs/ci.md", "Gates", "sh")[0])
        .ok()
        .warns("paired by title");
    project
        .shell(&docs::blocks("docs/snapshots.md", "Watching a run", "sh")[0])
        .fails(6, "died");
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn matches(pattern: &str, text: &str) -> Vec<String> {
    regex::Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn imports_point_down_the_documented_layout() {
    let rows = matches(
        r"(?m)^\| ((?:`[a-z_]+`(?:, )?)+) \|",
        &read("docs/development.md"),
    );
    let row_of = |module: &str| {
        rows.iter()
            .position(|row| row.contains(&format!("`{module}`")))
    };
    let source = repository().join("src");
    for file in files_in(&source) {
        let top = file.strip_prefix(&source).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let row = row_of(module).unwrap_or_else(|| panic!("the layout lacks {module}"));
        let imports = matches(r"crate::(\{[^}]*\}|\w+)", &read(&file)).join(" ");
        for other in matches(r"(\w+)", &imports)
            .iter()
            .filter(|other| *other != module)
        {
            assert!(
                row_of(other).is_none_or(|below| below > row),
                "{} imports {other}",
                file.display()
            );
        }
    }
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let pages = files_in(&repository().join("docs"))
        .into_iter()
        .chain([repository().join("README.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|kind| kind == "md")) {
        for link in matches(r"\]\(([^):]+)\)", &read(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_anchor = || {
                matches(r"(?m)^#+ (.*)", &read(&target))
                    .iter()
                    .any(|heading| heading.to_lowercase().replace(' ', "-") == anchor)
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{link} in {}",
                page.display()
            );
        }
    }
}

#[test]
fn the_example_of_captures_takes_its_last_step_back() {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project.sdd(&format!("accept {task}")).ok();
    let section = "Looking back, and taking a step back";
    project
        .shell(&docs::blocks("docs/captures.md", section, "sh")[0])
        .ok()
        .says("+Refunds are in dollars.");
    assert_eq!(project.read("refunds.md"), "Refunds are in cents.\n");
}
