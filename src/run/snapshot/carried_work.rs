//! A job that goes on from an earlier run is not done while the work that was carried over for it is left behind.

use crate::git::{self, Checkout, Ref};
use crate::project::Project;
use crate::tasks::{CodeState, Run, Task};
use crate::work::{Capture, compare, kept};

/// Marks such a job as lost if its own agent had nothing to merge. One that merged anything may have done the work anew.
pub fn mark_lost(project: &Project, tasks: &mut [Task], run: &Run) {
    let (Some(checkout), Some(branch)) = (project.checkout(), &run.git_branch) else {
        return;
    };
    for task in tasks {
        if task.code_state() != CodeState::NothingToMerge {
            continue;
        }
        match left_behind(&checkout, task, branch) {
            Ok(None) => {}
            Ok(Some((kept, files))) => {
                task.reason = Some(format!(
                    "Its agent merged nothing, and the run's branch lacks the work of an earlier run ({}).",
                    git::short(&kept.commit)
                ));
                let code = task.code.get_or_insert_default();
                code.state = CodeState::Lost;
                code.commit = Some(kept.commit.to_string());
                code.location = Some(kept.name);
                code.set_files(&files);
            }
            Err(error) => project.warnings.add(format!(
                "the earlier work on task {} cannot be read: {error:#}",
                task.id
            )),
        }
    }
}

/// The latest capture of the nearest earlier task that has any, if `branch` lacks some of its files.
fn left_behind(
    checkout: &Checkout,
    task: &Task,
    branch: &str,
) -> anyhow::Result<Option<(Ref, Vec<String>)>> {
    for id in task.planned_from() {
        let Some(kept) = kept::refs(checkout, Some(id))?.pop() else {
            continue;
        };
        let Some(tip) = checkout.commit_of(&format!("refs/heads/{branch}"))? else {
            break;
        };
        let lacking = compare::lacking_in(checkout, &Capture::read(checkout, &kept.commit)?, &tip)?;
        return Ok((!lacking.is_empty()).then_some((kept, lacking)));
    }
    Ok(None)
}
