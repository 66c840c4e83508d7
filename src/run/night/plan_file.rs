//! Reads a plan of Bernstein's, and its `bernstein.yaml`. Whether they are valid is for Bernstein to say.

use std::collections::HashMap;
use std::path::Path;

use yaml_rust2::{Yaml, YamlLoader};

use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::support::input::{self, MIB};
use crate::tasks::{Extras, Signal, Task};

const LARGEST: usize = 16 * MIB;

pub struct PlanFile {
    name: Option<String>,
    /// Each is the open task that it would become, but it depends on titles and not on ids.
    pub steps: Vec<Task>,
}

impl PlanFile {
    pub fn read(project: &Project, path: &Path) -> Result<Self> {
        let plan = load(path)?;
        let mut steps = Vec::new();
        let mut stages: HashMap<String, Vec<String>> = HashMap::new();
        for stage in list(&plan["stages"]) {
            let before = texts(&stage["depends_on"]);
            let before = before.iter().filter_map(|name| stages.get(name));
            let depends_on = Vec::from_iter(before.flatten().cloned());
            for step in list(&stage["steps"]) {
                let mut task = task_of(step, stage);
                task.id = format!("step-{}", steps.len() + 1);
                task.depends_on.clone_from(&depends_on);
                // The titles are compared with those in a snapshot.
                project.secrets.redact(&mut task.title);
                let titles = stages.entry(text(&stage["name"]).unwrap_or_default());
                titles.or_default().push(task.title.clone());
                steps.push(task);
            }
        }
        let name = text(&plan["name"]);
        Ok(Self { name, steps })
    }

    pub fn titles(&self) -> impl Iterator<Item = String> {
        self.steps.iter().map(|step| step.title.clone())
    }
}

/// What the night is for, if its user has not said.
pub fn goal(project: &Project, plan: Option<&PlanFile>) -> String {
    let goal = plan.map_or_else(|| setting(project, "goal"), |plan| plan.name.clone());
    goal.unwrap_or_default().trim().to_owned()
}

/// A value in `bernstein.yaml`.
pub fn setting(project: &Project, key: &str) -> Option<String> {
    text(&load(&project.workspace.root.join("bernstein.yaml")).ok()?[key])
}

fn load(path: &Path) -> Result<Yaml> {
    let documents = YamlLoader::load_from_str(&input::read(path, LARGEST)?)
        .map_err(|error| Error::invalid(format!("{} is not YAML: {error}", path.display())))?;
    Ok(documents.into_iter().next().unwrap_or(Yaml::Null))
}

fn task_of(step: &Yaml, stage: &Yaml) -> Task {
    let title = text(&step["title"]).or(text(&step["goal"]));
    let setting = |key: &str| Some((key.to_owned(), text(&step[key])?));
    let settings = ["model", "cli", "effort", "scope", "complexity"].map(setting);
    let extras = Extras {
        description: text(&step["description"]).or(title.clone()),
        repo: text(&step["repo"]).or(text(&stage["repo"])),
        owned_files: texts(&step["files"]),
        completion_signals: list(&step["completion_signals"])
            .filter_map(signal)
            .collect(),
        agent_settings: settings.into_iter().flatten().collect(),
        ..Extras::default()
    };
    Task {
        title: title.unwrap_or_default(),
        status: "open".to_owned().into(),
        role: text(&step["role"]),
        priority: step["priority"].as_i64(),
        extras: extras.into(),
        ..Task::default()
    }
}

fn signal(signal: &Yaml) -> Option<Signal> {
    let [value, path, contains, command] =
        ["value", "path", "contains", "command"].map(|key| text(&signal[key]));
    let in_file = path.clone().zip(contains);
    let in_file = in_file.map(|(path, words)| format!("{path} :: {words}"));
    Some(Signal {
        kind: text(&signal["type"])?,
        value: value.or(in_file).or(path).or(command)?,
    })
}

fn list(value: &Yaml) -> impl Iterator<Item = &Yaml> {
    value.as_vec().into_iter().flatten()
}

fn texts(value: &Yaml) -> Vec<String> {
    list(value).filter_map(text).collect()
}

fn text(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        _ => None,
    }
}
