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

/// Runs the example that a page opens with, and holds the page to its output.
#[track_caller]
fn opens_with_an_example(project: &Sandbox, page: &str, title: &str) -> Run {
    let file = format!("docs/{page}.md");
    let run = project.shell(&docs::blocks(&file, title, "sh")[0]);
    docs::shows(&file, title, 0, &run);
    run
}

#[test]
fn each_page_opens_with_an_example_and_its_real_output() {
    for (page, title, code) in [
        ("snapshots", "Snapshots", 0),
        ("ci", "Gates", 6),
        ("notes", "Notes", 0),
        ("records", "Where records are kept", 0),
        ("clients", "Agent clients", 0),
    ] {
        let project = with_sample(Sandbox::using(""));
        project.commit("Add the sample");
        let run = opens_with_an_example(&project, page, title);
        assert_eq!(run.code, Some(code), "{page}");
    }
    let project = Sandbox::new();
    let unreachable = project.sdd(&format!("status --server {}", project.url));
    docs::shows("docs/server.md", "The task server", 0, &unreachable);

    let project = Sandbox::using("");
    opens_with_an_example(&project, "captures", "Captures").ok();
    assert_eq!(project.read("refunds.md"), "Refunds are in cents.\n");
}

/// The project has a task with a note, a commit and a new file, and `../desktop` is another clone.
fn laptop() -> (Sandbox, String) {
    let project = Sandbox::using("");
    project
        .shell("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git clone -q ../origin.git ../desktop; git switch -qc slugify")
        .ok();
    let task = project.add("'Harden slugify' --accept");
    project
        .shell("echo 1 > slug.py; sdd note save --progress Half; git add slug.py; git commit -qm Digits; echo 2 > test_slug.py")
        .ok();
    (project, task)
}

#[test]
fn the_documented_way_to_another_machine_works() {
    let title = "Syncing, and going to another machine";
    let (project, _) = laptop();
    opens_with_an_example(&project, "local", title).ok();
    project
        .shell(&docs::blocks("docs/local.md", "With no task", "sh")[0])
        .ok();
    let take = &docs::blocks("docs/local.md", title, "sh")[1];
    let taken = project.shell(&format!("cd ../desktop; {take}")).ok();
    docs::shows("docs/local.md", title, 1, &taken);
}

#[test]
fn the_documented_ways_to_go_on_and_to_correct_a_task_work() {
    let (file, title) = ("docs/resume.md", "Picking work up again");
    let (project, task) = laptop();
    project.shell("sdd task release; sdd sync").ok();
    let example = docs::blocks(file, title, "sh")[0].replace("50b9", &task);
    let run = project.shell(&format!("cd ../desktop; sdd sync; {example}"));
    docs::shows(file, title, 0, &run.ok().says("Marked task"));

    project
        .shell(&docs::blocks(file, "Correcting a task", "sh")[0].replace("5b04", &task))
        .ok()
        .says("Reopened task");
}

#[test]
fn the_documented_baseline_and_watch_run() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "done")]);
    project
        .sdd("checkpoint --offline --output last-night/")
        .ok();
    project.write_died_run();
    project.write_port();
    project
        .shell(&docs::blocks("docs/ci.md", "Gates", "sh")[1])
        .ok()
        .warns("paired by title");
    project
        .shell(&docs::blocks("docs/snapshots.md", "Watching a run", "sh")[0])
        .fails(6, "died");
}

#[test]
fn the_documented_ways_to_carry_a_run_and_to_look_at_many_work() {
    let project = Sandbox::new();
    project.write_journal(&[task("a", "done")]);
    project.sdd("checkpoint --offline --output nights/1/").ok();
    project.write_died_run();
    project.sdd("checkpoint --offline --output nights/2/").ok();
    project
        .shell(&docs::blocks("docs/snapshots.md", "Many nights", "sh")[0])
        .ok();
    assert!(project.read("nights.html").contains("<svg"));
    project
        .shell(&docs::blocks("docs/resume.md", "On another machine", "sh")[0])
        .ok();
    assert!(project.read("../rest.yaml").contains("stages"));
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
        read("docs/development.md")
            .split("| Command |")
            .next()
            .unwrap(),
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
                row_of(other).is_none_or(|below| below >= row),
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
                    .any(|heading| {
                        heading.to_lowercase().replace(',', "").replace(' ', "-") == anchor
                    })
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{link} in {}",
                page.display()
            );
        }
    }
}
