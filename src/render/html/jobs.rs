//! Jobs as the report lists them: one by one, as what needs a person, as a chain, and by cost.

use super::{Look, left_out, line, text};
use crate::error::Result;
use crate::note::Revision;
use crate::render::{job, units};
use crate::snapshot::job::JobRow;
use crate::snapshot::overview::Overview;
use crate::snapshot::report::Report;
use crate::snapshot::summary::Counts;
use crate::snapshot::{PartialState, chain};
use crate::tasks::Phase;
use crate::tasks::jobs::{Group, Job};
use crate::tasks::run::RunState;
use crate::words::{count, some_of, without_colour};

const LONGEST_TEXT: usize = 2000;
const MOST_ENTRIES: usize = 20;

/// A job in one line.
pub struct Heading {
    pub look: Look,
    pub title: String,
    /// Its state, holder and id.
    pub facts: String,
}

pub struct Entry {
    pub heading: Heading,
    pub parts: Vec<Part>,
}

/// Paragraphs, or with `is_list` a list.
pub struct Part {
    pub name: String,
    pub texts: Vec<String>,
    pub is_list: bool,
}

pub struct Concern {
    pub heading: Heading,
    pub text: String,
}

pub struct Spending {
    pub title: String,
    pub dollars: String,
    pub width: String,
}

impl Heading {
    pub fn of(job: &Job<'_>, overview: &Overview<'_>) -> Self {
        let row = JobRow::of(job, overview);
        let state = if row.group != Group::Next {
            row.state
        } else if row.ready {
            "ready"
        } else {
            "waiting"
        };
        let holder = row.holder.map(|agent| units::agent(agent, row.holder_alive));
        let facts = [Some(state.replace('_', " ")), units::attempt(row.attempt), holder, Some(row.task_id.to_owned())];
        let facts: Vec<String> = facts.into_iter().flatten().map(|fact| line(&fact, 60)).collect();
        Self { look: Look::of_group(row.group), title: line(&units::title(row.title), 300), facts: facts.join(" · ") }
    }

    /// For a file of Bernstein's, which has only an id or only a title.
    pub fn bare(look: Look, name: &str) -> Self {
        Self { look, title: line(&units::title(name), 300), facts: look.name.to_owned() }
    }
}

impl Entry {
    pub fn of(job: &Job<'_>, overview: &Overview<'_>, report: &Report) -> Result<Self> {
        let mut entry = Self { heading: Heading::of(job, overview), parts: Vec::new() };
        entry.add("Description", false, job.attempts().find_map(|task| task.description.clone()));
        entry.add("Result", false, job.task.result_summary.as_deref().map(without_colour));
        let attempts = job.others.iter().copied().chain([job.task]);
        entry.add("Why attempts stopped", true, attempts.filter_map(|task| task.reason.as_deref().map(without_colour)));
        entry.add("Waits on", true, overview.waits_of(job).iter().map(job::link));
        if let Some((latest, earlier_decisions)) = report.note_of(job, &overview.index)? {
            let Revision { author, saved_at, checkpoint: note, .. } = latest;
            entry.add(
                &format!("Note by {}, {}", line(&author, 60), units::local_time(saved_at)),
                false,
                [note.progress],
            );
            entry.add("Decisions", true, note.decisions);
            entry.add("Earlier decisions, which this note does not repeat", true, earlier_decisions);
            entry.add("Next steps", true, note.next_steps);
            entry.add("Open questions", true, note.open_questions);
        }
        Ok(entry)
    }

    fn add(&mut self, name: &str, is_list: bool, texts: impl IntoIterator<Item = String>) {
        let all: Vec<String> = texts.into_iter().collect();
        let mut texts: Vec<String> = all.iter().take(MOST_ENTRIES).map(|one| text(one, LONGEST_TEXT)).collect();
        texts.extend((all.len() > MOST_ENTRIES).then(|| format!("… and {} more", all.len() - MOST_ENTRIES)));
        self.parts.extend((!texts.is_empty()).then(|| Part { name: name.to_owned(), texts, is_list }));
    }
}

/// A run that stopped short, and the first `most` each of failures, open questions and takeover requests.
/// With them, how many are left out.
pub fn concerns(overview: &Overview<'_>, report: &Report, most: usize) -> (Vec<Concern>, usize) {
    let jobs = &overview.index.jobs;
    let stuck = overview.positions_in(Group::Attention).into_iter().map(|at| &jobs[at]);
    let retrying = jobs
        .iter()
        .filter(|job| matches!(job.group(), Group::Next | Group::InFlight) && job.earlier_failure().is_some());
    let failures = stuck.chain(retrying).map(|job| (job, Look::TROUBLE, trouble(job, overview)));
    let questions = overview.open_questions().into_iter().filter_map(|question| {
        let words = format!("{} asks: {}", question.asked_in.note.author, question.text);
        Some((overview.index.get(&question.asked_in.task_id)?, Look::QUESTION, words))
    });
    let requests = report.requests.iter().filter_map(|request| {
        let words = format!(
            "{} asks to take this over. Its owner answers with: sdd takeover approve|deny {}",
            request.agent, request.task_id
        );
        Some((overview.index.get(&request.task_id)?, Look::QUESTION, words))
    });
    let kinds: [Vec<_>; 3] = [failures.collect(), questions.collect(), requests.collect()];
    let concern = |(job, look, words): &(&Job<'_>, Look, String)| Concern {
        heading: Heading { look: *look, ..Heading::of(job, overview) },
        text: text(words, 600),
    };
    let of_jobs = kinds.iter().flat_map(|kind| kind.iter().take(most)).map(concern);
    (
        stopped_run(&report.snapshot.state, jobs).into_iter().chain(of_jobs).collect(),
        kinds.iter().map(|kind| kind.len().saturating_sub(most)).sum(),
    )
}

/// No job need have failed for a run to die, or to end at its time limit.
fn stopped_run(state: &PartialState, jobs: &[Job<'_>]) -> Option<Concern> {
    let to_do = Counts::of_jobs(jobs).next;
    let title = match state.run_state() {
        RunState::Died => "The run died",
        RunState::Ended if to_do > 0 => "The run ended with work left",
        _ => return None,
    };
    let text = match to_do {
        0 => "Its orchestrator stopped without ending it, so finished work may not be merged.".to_owned(),
        _ => format!("It will not start the {} still to do. For a plan of the rest: sdd plan", count(to_do, "job")),
    };
    Some(Concern { heading: Heading { look: Look::TROUBLE, title: title.to_owned(), facts: String::new() }, text })
}

fn trouble(job: &Job<'_>, overview: &Overview<'_>) -> String {
    let waits: Vec<String> = overview.waits_of(job).iter().map(job::link).collect();
    match (&job.task.reason, job.earlier_failure()) {
        _ if job.is_unattended() => "No living agent is working on it.".to_owned(),
        (Some(reason), _) => without_colour(reason),
        _ if job.phase == Phase::AwaitsApproval => "It awaits approval.".to_owned(),
        (None, Some(failed)) => format!(
            "Its last attempt failed: {}",
            without_colour(failed.reason.as_deref().unwrap_or("no reason was given."))
        ),
        (None, None) if !waits.is_empty() => format!("It waits on {}.", some_of(&waits, 3)),
        (None, None) => "No reason was given.".to_owned(),
    }
}

/// All that a file of Bernstein's has.
pub fn bare_entries(state: &PartialState) -> impl Iterator<Item = Entry> {
    let lists = [
        (&state.in_flight_task_ids, Look::IN_FLIGHT),
        (&state.next_steps, Look::NEXT),
        (&state.completed_task_ids, Look::DONE),
    ];
    let names = lists
        .into_iter()
        .filter(|_| state.tasks.is_none())
        .flat_map(|(names, look)| names.iter().map(move |name| (name, look)));
    names.map(|(name, look)| Entry { heading: Heading::bare(look, name), parts: Vec::new() })
}

/// The start of the longest chain, and a caption.
pub fn chain(overview: &Overview<'_>, most: usize) -> Option<(Vec<Heading>, String)> {
    let chain = chain::longest(overview)?;
    let (length, held_up) = (count(chain.jobs.len(), "job"), count(chain.held_up, "job"));
    let mut caption =
        format!("The longest chain has {length}, each waiting on the one before. The first holds up {held_up}.");
    if chain.jobs.len() > most {
        caption += &format!(" Only its first {most} are shown.");
    }
    Some((chain.jobs.iter().take(most).map(|at| Heading::of(&overview.index.jobs[*at], overview)).collect(), caption))
}

/// The dearest jobs, and a word on the others.
pub fn spending(overview: &Overview<'_>, most: usize) -> (Vec<Spending>, String) {
    let cost_of = |job: &Job<'_>| job.attempts().filter_map(|task| task.cost_usd).reduce(|a, b| a + b);
    let mut costs: Vec<(f64, &str)> =
        overview.index.jobs.iter().filter_map(|job| Some((cost_of(job)?, &*job.task.title))).collect();
    costs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let highest = costs.first().map_or(0.0, |(cost, _)| *cost).max(f64::MIN_POSITIVE);
    let row = |(cost, title): &(f64, &str)| Spending {
        title: line(&units::title(title), 120),
        dollars: units::dollars(*cost),
        width: format!("{:.1}%", cost / highest * 100.0),
    };
    let others = [
        (costs.len().saturating_sub(most), "that cost less"),
        (overview.index.jobs.len() - costs.len(), "with no cost on record"),
    ];
    (costs.iter().take(most).map(row).collect(), left_out("job", others))
}
