//! Warns of what a new run would lack although the plan has every unfinished job.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::git;
use crate::project::Project;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::store::{self, StoredSnapshot};
use crate::support::error::Result;
use crate::support::words::{count, some_of};
use crate::tasks::continuation::split_title;
use crate::tasks::{CodeState, Job, Phase, Task, jobs};

/// The plan leaves out the jobs that are done, so the new run can only build on their code if HEAD has it.
pub fn warn_of_code(project: &Project, state: &PartialState) {
    let mut done = jobs(state.all_tasks());
    done.retain(|job| job.phase == Phase::Done);
    let done = || done.iter().map(|job| job.task);
    let checkout = project.readable_checkout();
    let merged = done().filter(|task| task.code_state() == CodeState::Merged);
    let merges: BTreeSet<&String> = merged
        .filter_map(|task| task.code.as_ref()?.commit.as_ref())
        .collect();
    let distance_to = |commit: &str| checkout.as_ref()?.distance_to(commit);
    let is_lacking = |commit: &&String| !distance_to(commit).is_some_and(|it| it.is_ancestor);
    let lacking: Vec<String> = merges
        .into_iter()
        .filter(is_lacking)
        .map(|id| git::short(id))
        .collect();
    if !lacking.is_empty() {
        project.warnings.add(format!(
            "HEAD lacks {} with the code of finished jobs ({}), and the plan does not repeat those jobs; \
             merge the run's branch first, or add --restore if the snapshot was taken with --with-work",
            count(lacking.len(), "commit"),
            some_of(&lacking, 5)
        ));
    }
    let unmerged = done().filter(|task| task.code_state().is_unmerged());
    let unmerged: Vec<&String> = unmerged.map(|task| &task.id).collect();
    if !unmerged.is_empty() {
        project.warnings.add(format!(
            "the plan leaves out {} whose code is not merged yet: {}",
            count(unmerged.len(), "done job"),
            some_of(&unmerged, 5)
        ));
    }
}

/// The latest snapshot of the same run that was taken from the server with its details. It is looked for beside `file`,
/// and in the project.
pub fn from_server(
    project: &Project,
    state: &PartialState,
    file: Option<&Path>,
) -> Result<Option<StoredSnapshot>> {
    let beside = file.map(store::files_beside).transpose()?;
    for files in [beside.unwrap_or_default(), store::files(project)?] {
        let mut of_run = newest_first(project, files)
            .skip_while(|other| other.state.timestamp > state.timestamp)
            .take_while(|other| other.state.first_task_id() == state.first_task_id());
        let found = of_run.find(|other| other.state.details && !other.state.is_from("journal"));
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

pub fn warn_of_signals(project: &Project, state: &PartialState) {
    // `sdd run` has added them from the server.
    if state.is_from("journal") && state.night.is_none() {
        project.warnings.add(
            "a journal has no completion signals, and no step's model, cli or effort; \
             if the old plan set any, copy them into this one",
        );
    }
}

/// A run that dies while it adds the tasks of a plan has only some of them.
pub fn warn_of_dropped_jobs(project: &Project, state: &PartialState, file: &Path) -> Result<()> {
    let tasks = state.all_tasks();
    let carried: HashSet<&str> = tasks.iter().flat_map(Task::planned_from).collect();
    if carried.is_empty() {
        return Ok(());
    }
    let mut others = newest_first(project, store::files_beside(file)?);
    let Some(before) = others.find(|other| {
        other.state.timestamp < state.timestamp
            && other.state.first_task_id() != state.first_task_id()
    }) else {
        return Ok(());
    };
    let titles: HashSet<&str> = tasks.iter().map(|it| split_title(&it.title).0).collect();
    let mut left = jobs(before.state.all_tasks());
    left.retain(Job::is_unfinished);
    let dropped = left.iter().map(|job| split_title(&job.task.title).0);
    let dropped: Vec<&str> = dropped.filter(|title| !titles.contains(title)).collect();
    if !dropped.is_empty() && left.iter().any(|job| carried.contains(&*job.task.id)) {
        project.warnings.add(format!(
            "this run lacks {} that the run before left unfinished, and so does the plan: {}; {} has them",
            count(dropped.len(), "job"),
            some_of(&dropped, 5),
            project.workspace.shorten(&before.path).display()
        ));
    }
    Ok(())
}

fn newest_first(project: &Project, files: Vec<PathBuf>) -> impl Iterator<Item = StoredSnapshot> {
    store::newest_first(project, files).map(|snapshot| snapshot.redacted(project))
}
