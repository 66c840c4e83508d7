//! The CI recipes as they are written, from the install on, after a run that died. The live tests run Bernstein's part.

use yaml_rust2::{Yaml, YamlLoader};

use crate::support::*;
use crate::{shell, wheel};

/// With the wheel in `tools/`, and a virtual environment in place of a runner's own Python.
fn after_a_run_that_died() -> Sandbox {
    let project = Sandbox::new();
    project.write_died_run();
    Run::of(&mut shell(
        &project,
        &format!(
            "mkdir tools; cp '{}' tools; python3 -m venv ../python",
            wheel()
        ),
    ))
    .ok();
    project
}

fn step(project: &Sandbox, script: &str) -> Run {
    let runner = "PATH=$HOME/.local/bin:$PATH GITHUB_WORKFLOW=Nightly GITHUB_STEP_SUMMARY=../summary.md CI_JOB_NAME=Nightly";
    Run::of(&mut shell(
        project,
        &format!(". ../python/bin/activate; {runner}\n{script}"),
    ))
}

fn recipe(section: &str) -> Yaml {
    YamlLoader::load_from_str(&docs::blocks("docs/ci.md", section, "yaml")[0])
        .unwrap()
        .remove(0)
}

#[test]
fn the_readmes_path_is_red_and_keeps_the_snapshot() {
    let project = after_a_run_that_died();
    step(&project, &docs::blocks("README.md", "In CI", "sh")[0]).fails(6, "died");
    assert_eq!(
        read_json(&project.files("snapshots")[0])["goal"],
        "Nightly run"
    );
}

#[test]
fn githubs_recipe_installs_judges_and_reports() {
    let (project, steps) = (after_a_run_that_died(), recipe("GitHub Actions"));
    let [install, judge, report] =
        [0, 2, 3].map(|at| step(&project, steps[at]["run"].as_str().unwrap()));
    install.ok();
    judge.fails(6, "died");
    report.ok();
    assert!(
        project
            .read("snapshots/report.html")
            .contains("The run died")
    );
}

#[test]
fn gitlabs_recipe_installs_judges_and_reports() {
    let (project, recipe) = (after_a_run_that_died(), recipe("GitLab CI"));
    let script = |key: &str| recipe["agents"][key][0].as_str().unwrap();
    step(&project, script("before_script")).ok();
    step(
        &project,
        script("script").split_once("|| true\n").unwrap().1,
    )
    .fails(6, "died");
    step(&project, script("after_script")).ok();
    assert!(
        project
            .read("snapshots/report.html")
            .contains("The run died")
    );
}
