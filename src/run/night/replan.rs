//! Fits the jobs of the night before to the plan as it is now. Steps are known by their titles.

use std::collections::HashMap;
use std::path::Path;

use super::plan_file::PlanFile;
use crate::project::Project;
use crate::run::earlier;
use crate::run::plan::{self, Plan, Step};
use crate::run::snapshot::PartialState;
use crate::support::error::Result;
use crate::support::words::some_of;
use crate::tasks::continuation::{Description, split_title};
use crate::tasks::{Phase, Task};

/// To take a step out of the plan is how a person gives up its job.
pub fn drop_jobs(project: &Project, state: &mut PartialState, titles: &[String]) {
    if titles.is_empty() {
        return;
    }
    let names = some_of(titles, 10);
    project
        .warnings
        .add(format!("the plan no longer has these steps: {names}"));
    earlier::retain_jobs(state, |job| {
        let is_dropped = |task: &Task| titles.iter().any(|it| it == split_title(&task.title).0);
        (job.phase == Phase::Done && !earlier::is_open(job.task)) || !job.attempts().any(is_dropped)
    });
}

/// A step is new if no job has its title. It is planned as if it had been an open task.
pub fn with_new_steps(
    project: &Project,
    state: &PartialState,
    file: &PlanFile,
    snapshot: &Path,
) -> Result<Plan> {
    let mut state = state.clone();
    let tasks = state.tasks.get_or_insert_default();
    let title = |task: &Task| split_title(&task.title).0.to_owned();
    let mut places = HashMap::<_, _>::from_iter(tasks.iter().map(title).zip(0..));
    let known = tasks.len();
    for step in &file.steps {
        let place = *places.entry(step.title.clone()).or_insert(tasks.len());
        if place == tasks.len() {
            tasks.push(Task {
                depends_on: Vec::new(),
                ..step.clone()
            });
        }
        for other in step.depends_on.iter().filter_map(|it| places.get(it)) {
            if place.max(*other) >= known {
                let id = tasks[*other].id.clone();
                tasks[place].depends_on.push(id);
            }
        }
    }
    let mut plan = plan::of_state(project, &state, Some(snapshot))?;
    let new_tasks = &state.all_tasks()[known..];
    for step in &mut plan.jobs {
        let title = split_title(&step.title).0;
        let mut namesakes = file.steps.iter().filter(|it| it.title == title);
        if let Some(new) = new_tasks.iter().find(|it| it.id == step.task_id) {
            step.description = new.extras.description.clone().unwrap_or_default();
        } else if let (Some(written), None) = (namesakes.next(), namesakes.next()) {
            update(step, written);
        }
    }
    Ok(plan)
}

/// People may have changed the step since its job began, and a snapshot has its completion signals only redacted.
fn update(step: &mut Step, written: &Task) {
    let extras = &written.extras;
    let own = Description::parse(&step.description).own.len();
    let description = extras.description.as_deref().unwrap_or_default();
    step.description.replace_range(..own, description);
    step.completion_signals = extras.completion_signals.clone();
    step.has_redacted_check = false;
    step.agent_settings = extras.agent_settings.clone();
    step.files = extras.owned_files.clone();
    step.role = written.role.clone().or(step.role.take());
}
