//! The CI recipes as they are written, from the install on, on a runner that lacks Bernstein. The live tests have one.

use yaml_rust2::{Yaml, YamlLoader};

use crate::support::*;
use crate::{shell, wheel};

/// The runner has the wheel in `tools/`, and a virtual environment in place of its own Python.
fn is_red_and_leaves_its_folder(script: &str) {
    let project = Sandbox::new();
    project.write("plan.yaml", "name: Orders");
    let runner = format!(
        "mkdir tools; cp '{}' tools; python3 -m venv ../python; . ../python/bin/activate; PATH=$HOME/.local/bin:$PATH",
        wheel()
    );
    Run::of(&mut shell(&project, &format!("{runner}\n{script}")))
        .fails(1, "cannot run `bernstein`");
    assert!(
        project
            .read("night/summary.md")
            .starts_with("## Red: the run did not start")
    );
}

fn recipe(section: &str) -> Yaml {
    YamlLoader::load_from_str(&docs::blocks("docs/ci.md", section, "yaml")[0])
        .unwrap()
        .remove(0)
}

#[test]
fn the_readmes_path_installs_and_runs() {
    is_red_and_leaves_its_folder(&docs::blocks("README.md", "In CI", "sh")[0]);
}

#[test]
fn githubs_recipe_installs_and_runs() {
    let steps = &recipe("GitHub Actions")["jobs"]["agents"]["steps"];
    let scripts = [2, 4].map(|at| steps[at]["run"].as_str().unwrap());
    is_red_and_leaves_its_folder(&scripts.join("\n"));
}

#[test]
fn gitlabs_recipe_installs_and_runs() {
    let job = &recipe("GitLab CI")["agents"];
    let scripts = ["before_script", "script"].map(|key| job[key][0].as_str().unwrap());
    is_red_and_leaves_its_folder(&scripts.join("\n"));
}
