//! Takes a snapshot.

use std::collections::{BTreeMap, HashSet};

use chrono::Utc;

use super::{PartialState, lost_work, notes};
use crate::git::Head;
use crate::notes::share::NoteExchange;
use crate::project::Project;
use crate::run::earlier;
use crate::secrets::Secrets;
use crate::support::error::Result;
use crate::support::threads::both;
use crate::support::words::{last_lines, some_of};
use crate::tasks::tracker::Session;
use crate::tasks::{Detail, Job, JobIndex, RunState, Task, jobs};

/// Of an agent's words, and as many of its errors.
const MOST_LAST_LINES: usize = 5;
const LONGEST_LAST_LINE: usize = 300;

/// What goes into a snapshot beside the tasks.
#[derive(Clone, Default)]
pub struct SnapshotOptions {
    pub goal: String,
    pub details: Details,
    /// First fetch the server's notes on the jobs in flight.
    pub pull_notes: bool,
    /// The run that this one goes on from. Without it, that is the one which `plan` has remembered, if any.
    pub earlier: Option<PartialState>,
}

/// Whose description, files and completion signals to keep.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Details {
    #[default]
    None,
    OfUnfinishedJobs,
    OfEveryTask,
}

/// Reads the session, its notes and git HEAD into a record, which is not saved yet.
pub fn take(project: &Project, contents: &SnapshotOptions) -> Result<PartialState> {
    let tracker = project.tracker()?;
    let detail = if contents.details == Details::None && !earlier::is_remembered(project) {
        Detail::Outline
    } else {
        Detail::Full
    };
    // Local work fits into the time that the server takes to answer.
    let read_head = || {
        Secrets::prepare();
        project.head()
    };
    let (session, head) = both(|| tracker.session(detail), read_head)?;
    let session = session?;
    if contents.pull_notes
        && let Some(exchange) = NoteExchange::open(&project.notes(), &*tracker)
    {
        notes::pull(&exchange, &session.tasks, &project.warnings)?;
    }
    record(project, session, head, contents)
}

/// Makes the record of a session that has been read.
pub fn record(
    project: &Project,
    session: Session,
    head: Head,
    contents: &SnapshotOptions,
) -> Result<PartialState> {
    let time = Utc::now();
    let Session {
        mut tasks,
        origin,
        mut run,
        cost,
    } = session;
    let remembered = earlier::of_run(project, &tasks)?;
    let earlier = contents.earlier.as_ref().or(remembered.as_ref());
    lost_work::mark_lost(project, &mut tasks, &run, earlier);
    run.cannot_go_on = run.state == RunState::Running && JobIndex::of(&tasks).cannot_go_on();
    let with_jobs = earlier.filter(|earlier| !earlier.all_tasks().is_empty());
    let earlier_runs = with_jobs.map(|earlier| earlier::carry(earlier, &mut tasks));
    let mut notes = notes::carry(&project.notes(), &mut tasks)?;
    notes::drop_private_names(project, &mut notes);
    keep_details(&mut tasks, contents.details);
    redact(project, &mut tasks)?;
    // A log is cut only once it has been redacted, since part of a secret would not be known for one.
    let cut = |log: &String| last_lines(log, MOST_LAST_LINES, LONGEST_LAST_LINE);
    for task in &mut tasks {
        task.extras
            .edit(|it| it.last_lines = it.last_lines.iter().flat_map(cut).collect());
    }
    let mut goal = contents.goal.clone();
    if let Some(kind) = project.secrets.redact(&mut goal) {
        project.warnings.add(format!("redacted {kind} in the goal"));
    }
    let mut heading = PartialState {
        goal,
        cost_spent: cost.as_ref().map_or(0.0, |cost| cost.dollars),
        cost_known: Some(cost.is_some()),
        cost_partial: cost.is_some_and(|cost| cost.is_partial),
        git_sha: head.sha,
        git_branch: head.branch,
        source: Some(origin),
        run: Some(run),
        earlier_runs,
        details: contents.details != Details::None,
        ..PartialState::default()
    };
    project.secrets.redact_all(&mut heading);
    Ok(PartialState {
        notes,
        ..heading.with_tasks(tasks, time)
    })
}

/// Takes the secrets out of `tasks`, with one warning for each kind found.
fn redact(project: &Project, tasks: &mut [Task]) -> Result<()> {
    let secrets = &project.secrets;
    let redact_each = |tasks: &mut [Task]| {
        let mut found = Vec::new();
        for task in tasks {
            let kinds = secrets.redact_all(task);
            found.extend(kinds.into_iter().map(|kind| (kind, task.id.clone())));
        }
        found
    };
    let (first, second) = tasks.split_at_mut(tasks.len() / 2);
    let (first, second) = both(|| redact_each(first), || redact_each(second))?;
    let mut found: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (kind, id) in first.into_iter().chain(second) {
        found.entry(kind).or_default().push(id);
    }
    for (kind, ids) in found {
        project
            .warnings
            .add(format!("redacted {kind} in task {}", some_of(&ids, 5)));
    }
    Ok(())
}

fn keep_details(tasks: &mut [Task], details: Details) {
    let kept: HashSet<String> = match details {
        Details::None => HashSet::new(),
        Details::OfUnfinishedJobs => jobs(tasks)
            .into_iter()
            .filter(Job::is_unfinished)
            .map(|job| job.task.id.clone())
            .collect(),
        Details::OfEveryTask => return,
    };
    for task in tasks.iter_mut().filter(|task| !kept.contains(&task.id)) {
        task.extras.edit(|it| {
            it.description = None;
            it.owned_files = Vec::new();
            it.completion_signals = Vec::new();
            it.agent_settings.clear();
        });
    }
}
