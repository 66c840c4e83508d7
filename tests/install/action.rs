//! The shell steps of `action.yml`, run as GitHub's runner does.

use std::collections::HashMap;
use std::path::PathBuf;

use yaml_rust2::{Yaml, YamlLoader};

use crate::support::stand_in::StandIn;
use crate::support::*;
use crate::{shell, wheel};

struct Job {
    last_step: Run,
    summary: String,
    uploaded: Vec<PathBuf>,
    artifact: String,
}

fn action() -> Yaml {
    YamlLoader::load_from_str(&std::fs::read_to_string(repository().join("action.yml")).unwrap())
        .unwrap()
        .remove(0)
}

fn run(project: &Sandbox, inputs: &[(&str, &str)]) -> Job {
    let (action, temp) = (action(), project.root.with_file_name("runner temp"));
    let defaults = action["inputs"]
        .as_hash()
        .unwrap()
        .iter()
        .filter_map(|(name, input)| Some((name.as_str()?, input["default"].as_str()?)));
    let wheel = wheel();
    let inputs = defaults
        .chain([("wheel", &*wheel), ("goal", "Nightly")])
        .chain(inputs.iter().copied());
    let mut values: HashMap<String, String> = inputs
        .map(|(name, value)| (format!("${{{{ inputs.{name} }}}}"), value.to_owned()))
        .collect();
    let in_matrix = values.get("${{ inputs.job-index }}").cloned();
    values.insert(
        "${{ strategy.job-index }}".to_owned(),
        in_matrix.unwrap_or_default(),
    );
    std::fs::create_dir_all(&temp).unwrap();
    let read = |name: &str| std::fs::read_to_string(temp.join(name)).unwrap_or_default();

    let (mut last_step, mut uploaded) = (None::<Run>, Vec::new());
    for step in action["runs"]["steps"].as_vec().unwrap() {
        last_step.take().map(Run::ok);
        let Some(script) = step["run"].as_str() else {
            uploaded = project.files(&values[step["with"]["path"].as_str().unwrap()]);
            continue;
        };
        assert!(!script.contains("${{"), "{script}");
        let mut command = shell(
            project,
            &format!("PATH='{}':$PATH\n{script}", read("GITHUB_PATH").trim()),
        );
        command.envs(
            step["env"]
                .as_hash()
                .unwrap()
                .iter()
                .map(|(name, value)| (name.as_str().unwrap(), &values[value.as_str().unwrap()])),
        );
        command
            .envs(
                ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"]
                    .map(|name| (name, temp.join(name))),
            )
            .env("GITHUB_ACTIONS", "true")
            .env("RUNNER_TEMP", &temp);
        last_step = Some(Run::of(&mut command));
        let outputs = read("GITHUB_OUTPUT");
        let output = |line: &str| {
            line.split_once('=').map(|(name, value)| {
                (
                    format!("${{{{ steps.snapshot.outputs.{name} }}}}"),
                    value.to_owned(),
                )
            })
        };
        values.extend(outputs.lines().filter_map(output));
    }
    Job {
        last_step: last_step.unwrap(),
        summary: read("GITHUB_STEP_SUMMARY"),
        uploaded,
        artifact: values["${{ steps.snapshot.outputs.name }}"].clone(),
    }
}

#[test]
fn a_run_that_died_is_red_with_its_summary_snapshot_and_report() {
    let project = Sandbox::new();
    project.write_died_run();
    let Job {
        last_step,
        summary,
        uploaded,
        ..
    } = run(&project, &[]);
    last_step.fails(6, "").says("A gate failed");
    assert!(summary.contains("Gate failed: died"), "{summary}");
    let [snapshot, _junit, report] = &uploaded[..] else {
        panic!("{uploaded:?}")
    };
    assert_eq!(read_json(snapshot)["run"]["state"], "died");
    assert!(
        std::fs::read_to_string(report)
            .unwrap()
            .contains("The run died")
    );
}

#[test]
fn a_finished_run_on_a_server_is_green_and_inputs_stay_text() {
    let server = StandIn::new(vec![task("t", "done")]);
    let (project, goal) = (
        Sandbox::new(),
        "--json \"$(touch planted)\" `touch planted`'\n; touch planted",
    );
    project.write("-a folder/file", "");
    let inputs = [
        ("server", &*server.url),
        ("goal", goal),
        ("fail-on", "failed, unfinished"),
        ("working-directory", "-a folder"),
    ];
    let job = run(&project, &inputs);
    job.last_step.ok();
    assert_eq!(read_json(&job.uploaded[0])["goal"], goal);
    assert!(!project.root.join("planted").exists());
}

#[test]
fn the_work_is_uploaded_when_it_is_asked_for() {
    let project = Sandbox::new();
    project.write_died_run();
    let job = run(&project, &[("with-work", "true")]);
    job.last_step.fails(6, "");
    let folder = job.uploaded[0].parent().unwrap().display();
    project
        .sdd(&format!("plan '{folder}' --restore --output rest.yaml"))
        .ok()
        .says("has the run's commits already");
}

#[test]
fn a_run_that_never_started_is_red_and_the_summary_says_why() {
    let Job {
        last_step,
        summary,
        uploaded,
        ..
    } = run(&Sandbox::new(), &[("fail-on", "")]);
    last_step.fails(1, "").says("no snapshot could be taken");
    assert!(
        summary.contains("no journal") && uploaded.is_empty(),
        "{summary}"
    );
}

#[test]
fn with_run_it_does_the_run_and_uploads_the_folder_of_one_that_cannot_start_too() {
    let project = Sandbox::new();
    project.write("-a plan.yaml", "name: Orders");
    let job = run(
        &project,
        &[
            ("run", "true"),
            ("plan", "-a plan.yaml"),
            ("continue", "absent"),
        ],
    );
    job.last_step.fails(1, "").says("The run did not start");
    assert!(
        job.summary.starts_with("## Red") && job.summary.contains("Cannot run"),
        "{}",
        job.summary
    );
    assert_eq!(job.uploaded.len(), 4);
    assert_eq!(project.git("config user.name"), "github-actions[bot]");
}

#[test]
fn each_job_of_a_matrix_has_its_own_artifact() {
    let name = |inputs: &[(&str, &str)]| run(&Sandbox::new(), inputs).artifact;
    assert_eq!(name(&[("job-index", "0")]), "sdd-snapshot");
    assert_eq!(name(&[("job-index", "2")]), "sdd-snapshot-2");
    assert_eq!(
        name(&[("job-index", "2"), ("artifact-name", "ours")]),
        "ours"
    );
}

#[test]
fn the_steps_and_the_documented_workflows_pass_their_linters() {
    let project = Sandbox::new();
    for script in action()["runs"]["steps"]
        .as_vec()
        .unwrap()
        .iter()
        .filter_map(|step| step["run"].as_str())
    {
        Run::fed(
            project.program("shellcheck").args(["--shell=bash", "-"]),
            script,
        )
        .ok();
    }
    let workflow = docs::blocks("docs/ci.md", "GitHub Actions", "yaml").concat();
    let steps = docs::blocks("docs/ci.md", "The action", "yaml").concat();
    let indented: String = steps
        .lines()
        .map(|line| format!("      {line}\n"))
        .collect();
    project.write(".github/workflows/docs.yml", workflow + &indented);
    project.write(
        "tools/sdd/action.yml",
        std::fs::read(repository().join("action.yml")).unwrap(),
    );
    Run::of(&mut project.program("actionlint")).ok();
}
