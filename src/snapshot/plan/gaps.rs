//! Warns of what a new run would lack although the plan has every unfinished job.

use std::collections::BTreeSet;

use crate::git;
use crate::project::Project;
use crate::snapshot::PartialState;
use crate::task::{CodeState, JobIndex, Phase};
use crate::words::{count, some_of};

/// The plan leaves out the jobs that are done, so the new run can only build on their code if HEAD has it.
pub fn warn_of_code(project: &Project, state: &PartialState) {
    let index = JobIndex::of(state.tasks.as_deref().unwrap_or_default());
    let done = || {
        index
            .jobs
            .iter()
            .filter(|job| job.phase == Phase::Done)
            .map(|job| job.task)
    };
    let git = project.git();
    let merged = done().filter(|task| task.code_state() == CodeState::Merged);
    let merges: BTreeSet<&String> = merged
        .filter_map(|task| task.code.as_ref()?.commit.as_ref())
        .collect();
    let is_lacking = |commit: &&String| !git.distance_to(commit).is_some_and(|it| it.is_ancestor);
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

/// `latest` is the project's latest snapshot, which fills the gaps of a journal if it was taken from the server.
pub fn warn_of_signals(project: &Project, state: &PartialState, latest: Option<&PartialState>) {
    let is_from_journal =
        |state: &PartialState| state.source.as_ref().is_some_and(|it| it.kind == "journal");
    let first_id = |state: &PartialState| Some(state.tasks.as_ref()?.first()?.id.clone());
    let fills_gaps = |latest: &PartialState| {
        latest.details && !is_from_journal(latest) && first_id(latest) == first_id(state)
    };
    if is_from_journal(state) && !latest.is_some_and(fills_gaps) {
        project.warnings.add(
            "a journal has no completion signals, and no step's model, cli or effort; \
             if the old plan set any, copy them into this one",
        );
    }
}
