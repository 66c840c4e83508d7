//! A job that goes on from an earlier run is not done while the work that the earlier run has of it is left behind.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::PartialState;
use crate::git::Branch;
use crate::git::{self, Checkout};
use crate::project::Project;
use crate::run::earlier;
use crate::tasks::{Code, CodeState, Run, Task};
use crate::work::{Capture, compare, kept};

/// Marks such a job as lost if its own agent had nothing to merge. One that merged anything may have done the work anew.
pub fn mark_lost(project: &Project, tasks: &mut [Task], run: &Run, earlier: Option<&PartialState>) {
    let (Some(checkout), Some(branch)) = (project.checkout(), &run.git_branch) else {
        return;
    };
    let merged_files = LazyCell::new(|| {
        let merged = tasks
            .iter()
            .filter(|it| it.code_state() == CodeState::Merged);
        HashSet::<&String>::from_iter(merged.flat_map(|it| &it.code).flat_map(|it| &it.files))
    });
    // Where the work has stayed on another machine, only the names of its files tell whether another job has done it.
    let lost_code_of = |id: &str| {
        let mut tasks = earlier?.tasks.iter().flatten();
        let code = tasks.find(|it| it.id == id)?.code.as_deref()?;
        let is_redone = code.files.iter().any(|it| merged_files.contains(it));
        (code.state == CodeState::Lost && !code.files.is_empty() && !is_redone).then_some(code)
    };
    let mut lost = Vec::new();
    for (at, task) in tasks.iter().enumerate() {
        if task.code_state() == CodeState::NothingToMerge {
            match left_behind(&checkout, task, branch, lost_code_of) {
                Ok(code) => lost.extend(code.map(|code| (at, code))),
                Err(error) => project.warnings.add(format!(
                    "the earlier work on task {} cannot be read: {error:#}",
                    task.id
                )),
            }
        }
    }
    drop(merged_files);
    for (at, code) in lost {
        tasks[at].reason = Some(format!(
            "Its agent merged nothing, and the run's branch lacks the work of an earlier run ({}).",
            git::short(code.commit.as_deref().unwrap_or_default())
        ));
        tasks[at].code = Some(Box::new(code));
    }
}

/// The work of the nearest earlier task that has any, if `branch` lacks some of it.
fn left_behind<'a>(
    checkout: &Checkout,
    task: &Task,
    branch: &str,
    lost_code_of: impl Fn(&str) -> Option<&'a Code>,
) -> anyhow::Result<Option<Code>> {
    let earlier_ids = task.planned_from();
    let tip = (!earlier_ids.is_empty()).then(|| checkout.tip_of(&Branch::new(branch)));
    let Some(tip) = tip.transpose()?.flatten() else {
        return Ok(None);
    };
    for id in earlier_ids {
        if let Some(kept) = kept::refs(checkout, Some(id))?.pop() {
            let work = Capture::read(checkout, &kept.commit)?;
            let lacking = compare::lacking_in(checkout, &work, &tip)?;
            let mut code = Code {
                state: CodeState::Lost,
                commit: Some(kept.commit.to_string()),
                location: Some(kept.name),
                ..task.code.as_deref().cloned().unwrap_or_default()
            };
            code.set_files(&lacking);
            return Ok((!lacking.is_empty()).then_some(code));
        }
        if let Some(code) = lost_code_of(id) {
            let commit = code.commit.as_deref().unwrap_or_default();
            return Ok((!earlier::is_in(checkout, commit, &[tip])?).then(|| code.clone()));
        }
    }
    Ok(None)
}
