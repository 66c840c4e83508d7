//! A plan of the unfinished jobs, from which Bernstein starts a new run.

mod gaps;
mod order;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Context;
use indexmap::IndexSet;
use serde::Serialize;

use super::earlier;
use super::snapshot::store;
use super::snapshot::{Details, PartialState, SnapshotOptions, take};
use crate::notes::records::{NoteText, Revision};
use crate::notes::share::NoteExchange;
use crate::project::Project;
use crate::secrets::REDACTED;
use crate::support::advice::Advice;
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::ids;
use crate::support::words::{count, some_of, without_colour};
use crate::tasks::continuation::{Description, marked_title, split_title};
use crate::tasks::queue::urgency;
use crate::tasks::{Job, JobIndex, Phase, RunState, Signal, Task};
pub use gaps::warn_of_code;
use order::{PlacedJob, order};

/// Of the tasks that one step goes on from.
const MOST_EARLIER_TASKS: usize = 30;
/// Each task's notes take a request, and the server allows another host 300 a minute.
const MOST_PULLED: usize = 200;

#[derive(Debug, Serialize)]
pub struct Plan {
    pub name: String,
    /// Each comes after those that it depends on.
    pub jobs: Vec<Step>,
}

#[derive(Debug, Serialize)]
pub struct Step {
    /// In the run that it is taken from.
    pub task_id: String,
    pub title: String,
    pub description: String,
    pub role: Option<String>,
    /// From 1 to 5, which is all that a plan takes.
    pub priority: i64,
    pub repo: Option<String>,
    pub files: Vec<String>,
    pub completion_signals: Vec<Signal>,
    /// Its `model`, `cli`, `effort`, `scope` and `complexity`, where they are not the usual.
    pub agent_settings: BTreeMap<String, String>,
    /// The `task_id` of each step that must come first.
    pub depends_on: Vec<String>,
    pub has_note: bool,
    /// A secret was taken out of one of its completion signals, which then checks something else.
    #[serde(skip)]
    pub has_redacted_check: bool,
}

impl Plan {
    pub fn require_true_checks(&self) -> Result<()> {
        let altered = self.jobs.iter().filter(|step| step.has_redacted_check);
        let titles = Vec::from_iter(altered.map(|step| &step.title));
        if titles.is_empty() {
            return Ok(());
        }
        let why = format!(
            "a completion signal has {REDACTED} in place of a secret, and so would check something else, in: {}",
            some_of(&titles, 10)
        );
        Err(Error::other(why).hint(
            "put the signal right in the plan, best with the secret in an environment variable",
        ))
    }

    /// Has the snapshots of this plan's run carry the jobs that are open in `state`.
    pub fn remember_open_jobs(&self, project: &Project, state: &PartialState) -> Result<()> {
        let planned = self.jobs.iter().map(|step| step.task_id.clone());
        earlier::remember(project, state, planned.collect())
    }
}

/// From the snapshot that `reference` names, or else from the tasks as they are now.
pub fn plan(project: &Project, reference: Option<&str>) -> Result<Plan> {
    let (mut state, file) = match reference {
        Some(reference) => {
            let snapshot = store::find(project, reference)?;
            if !snapshot.state.details {
                let why = "that snapshot has no descriptions, since it was taken without --details";
                return Err(Error::invalid(why).advise(keep_details()));
            }
            (snapshot.state, Some(snapshot.path))
        }
        None => (present_state(project)?, None),
    };
    if let Some(checkout) = project.checkout() {
        earlier::settle(&checkout, &mut state, None, &[])?;
    }
    let plan = of_state(project, &state, file.as_deref())?;
    if plan.jobs.is_empty() {
        return Err(Error::other(
            "no job is unfinished, so there is nothing to plan",
        ));
    }
    warn_of_code(project, &state);
    plan.remember_open_jobs(project, &state)?;
    // With its note, a job's next agent learns that there were edits, even where those are not in this repository.
    for carried in state.notes.iter().filter(|_| reference.is_some()) {
        keep_note(project, &carried.note);
    }
    Ok(plan)
}

/// This changes nothing. `state` must have the details of its unfinished jobs, and `file` is where it was read from.
pub fn of_state(project: &Project, state: &PartialState, file: Option<&Path>) -> Result<Plan> {
    let index = JobIndex::of(state.all_tasks());
    let placed = order(&index, &project.warnings)?;
    let unapproved = placed
        .iter()
        .filter(|placed| placed.job.phase == Phase::AwaitsApproval)
        .count();
    if unapproved > 0 {
        project.warnings.add(format!(
            "the plan has {} that awaited approval, which the new run will not ask for",
            count(unapproved, "job")
        ));
    }
    // Bernstein finds a dependency by its title, in any case. Finished jobs count too, so that a diff can pair the two runs.
    let mut namesakes: HashMap<String, usize> = HashMap::new();
    for job in &index.jobs {
        *namesakes.entry(job.task.title.to_lowercase()).or_default() += 1;
    }
    let store = project.notes();
    let last_snapshot = gaps::from_server(project, state, file)?;
    // A journal has no completion signals, and a restarted server forgets them.
    let remembered = last_snapshot.iter().flat_map(|it| it.state.all_tasks());
    let remembered: HashMap<&str, &Task> = remembered.map(|task| (&*task.id, task)).collect();
    if !placed.is_empty() && last_snapshot.is_none() {
        gaps::warn_of_signals(project, state);
    }
    if let Some(file) = file {
        gaps::warn_of_dropped_jobs(project, state, file)?;
    }

    let step = |PlacedJob { job, after }: &PlacedJob<'_, '_>| -> Result<Step> {
        let task = job.task;
        let mut ids = index.ids_behind(task);
        ids.truncate(MOST_EARLIER_TASKS);
        let carried = state.notes.iter().find(|it| it.task_id == task.id);
        let kept = store.first_latest(&ids)?;
        let notes = kept.iter().chain(carried.map(|it| &it.note));
        let note = notes.max_by_key(|note| note.rank());
        // What an earlier plan said stands, unless this run has something later.
        let described = first_description(job);
        let note = note
            .map(|note| as_text(&note.checkpoint))
            .or_else(|| described.note());
        let failure = why_it_stopped(job).or_else(|| described.failure());
        let as_remembered = |attempt: &Task| remembered.get(&*attempt.id).copied();
        let known = || {
            job.attempts()
                .chain(job.attempts().filter_map(as_remembered))
        };
        let mut files = known().map(|it| it.extras.owned_files.clone());
        let mut signals = known().map(|it| it.extras.completion_signals.clone());
        let signals = signals.find(|it| !it.is_empty()).unwrap_or_default();
        // The orchestrator gives a retry a stronger model of its own accord, so the first attempt's settings count.
        let first = job.others.first().copied().unwrap_or(task);
        let settings = as_remembered(first).into_iter().chain([first]);
        let settings = settings.flat_map(|task| task.extras.agent_settings.clone());
        Ok(Step {
            task_id: task.id.clone(),
            title: title(task, namesakes[&task.title.to_lowercase()] > 1),
            description: Description::write(
                described.own,
                &ids,
                failure.as_deref(),
                note.as_deref(),
            ),
            role: task.role.clone(),
            priority: urgency(task).clamp(1, 5),
            repo: task.extras.repo.clone(),
            files: files.find(|it| !it.is_empty()).unwrap_or_default(),
            has_redacted_check: signals.iter().any(|it| it.value.contains(REDACTED)),
            completion_signals: signals,
            agent_settings: settings.collect(),
            depends_on: after.clone(),
            has_note: note.is_some(),
        })
    };
    let name = match state.goal.trim() {
        "" => "Finish the jobs of an earlier run",
        _ => &state.goal,
    };
    Ok(Plan {
        name: name.to_owned(),
        jobs: placed.iter().map(step).collect::<Result<_>>()?,
    })
}

fn present_state(project: &Project) -> Result<PartialState> {
    let contents = SnapshotOptions {
        details: Details::OfEveryTask,
        ..SnapshotOptions::default()
    };
    let state = match take(project, &contents) {
        // A run's server goes with it. The journal of a run that is over cannot be behind.
        Err(outage) if outage.kind() == ErrorKind::Server && project.may_own_server() => {
            let state = take(&project.offline(), &contents)
                .ok()
                .filter(|state| state.run_state().is_over())
                .ok_or(outage)?;
            project.warnings.add(
                "the run is over and its server is gone, so the plan is made from its journal",
            );
            return Ok(state);
        }
        state => state?,
    };
    if state.run_state() == RunState::Running {
        project
            .warnings
            .add("the run is still going, so it may yet finish jobs that are in this plan");
    }
    if let Some(exchange) = NoteExchange::open(&project.notes(), &*project.tracker()?) {
        pull_notes(project, &exchange, state.all_tasks())?;
    }
    Ok(state)
}

/// The next run's server will not have them.
fn pull_notes(project: &Project, exchange: &NoteExchange<'_>, tasks: &[Task]) -> Result<()> {
    let index = JobIndex::of(tasks);
    let unfinished = index.jobs.iter().filter(|job| job.is_unfinished());
    let mut sources: Vec<&Task> = unfinished.flat_map(|job| index.lineage(job.task)).collect();
    if sources.len() > MOST_PULLED {
        sources.retain(|task| task.phase() != Phase::Open);
        project.warnings.add("there are too many open tasks to ask the server for a note on each, so theirs come from this checkout alone");
    }
    let ids: IndexSet<&str> = sources.iter().map(|task| &*task.id).collect();
    exchange.pull_each(ids)
}

/// A snapshot may come from anywhere, so its note is checked as one from a remote is.
fn keep_note(project: &Project, note: &Revision) {
    let store = project.notes();
    let keep = || -> Result<()> {
        ids::check_task(&note.task_id)?;
        let text = serde_json::to_string(note).context("cannot write JSON")?;
        let note = Revision::from_foreign(&text, &note.task_id, &project.secrets)?;
        let notes = store.task(&note.task_id);
        if notes.ranks()?.contains(&note.rank()) {
            return Ok(());
        }
        notes.receive(note)
    };
    if let Err(error) = keep() {
        project
            .warnings
            .add(format!("a note of the snapshot was not kept: {error}"));
    }
}

fn title(task: &Task, has_namesake: bool) -> String {
    match split_title(&task.title) {
        (own, _) if own.trim().is_empty() => marked_title("Untitled", &task.id),
        (own, None) if !has_namesake => own.to_owned(),
        (own, _) => marked_title(own, &task.id),
    }
}

/// The first attempt's, since the orchestrator adds to that of a retry.
fn first_description<'a>(job: &Job<'a>) -> Description<'a> {
    let mut oldest_first = job.others.iter().copied().chain([job.task]);
    let text = oldest_first.find_map(|attempt| attempt.extras.description.as_deref());
    Description::parse(text.unwrap_or_default())
}

fn why_it_stopped(job: &Job<'_>) -> Option<String> {
    let attempt = Some(job.task).filter(|task| task.reason.is_some());
    let attempt = attempt.or(job.earlier_failure())?;
    let mut why = without_colour(attempt.reason.as_deref()?);
    if !attempt.extras.last_lines.is_empty() {
        why += &format!(
            "\nIts agent's last lines:\n{}",
            attempt.extras.last_lines.join("\n")
        );
    }
    Some(why)
}

fn as_text(note: &NoteText) -> String {
    let lists = [
        ("Next steps", &note.next_steps),
        ("Open questions", &note.open_questions),
        ("Decisions", &note.decisions),
        ("Files touched", &note.files_touched),
    ];
    let lists = lists.into_iter().filter(|(_, entries)| !entries.is_empty());
    lists.fold(note.progress.clone(), |text, (heading, entries)| {
        format!("{text}\n\n{heading}:\n- {}", entries.join("\n- "))
    })
}

/// The way out where a snapshot lacks what a plan needs.
pub fn keep_details() -> Advice {
    let words = "plan from the server or the journal, or from a snapshot of {}";
    Advice::run(words, "sdd checkpoint --details")
}
