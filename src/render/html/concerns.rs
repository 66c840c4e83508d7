//! What needs a person.

use super::jobs::Heading;
use super::{Look, text};
use crate::render::{job, night};
use crate::run::overview::Overview;
use crate::run::report::Report;
use crate::run::snapshot::summary::Counts;
use crate::run::snapshot::{PartialState, store};
use crate::support::words::count;
use crate::tasks::{CodeState, Group, Job, Phase, RunState};

const MOST_OF_A_KIND: usize = 10;

pub struct Concern {
    pub heading: Heading,
    pub text: String,
}

/// A run that stopped short, and the first few each of failures, done jobs to review, open questions and takeover requests.
/// With them, how many are left out.
pub fn concerns(overview: &Overview<'_>, report: &Report) -> (Vec<Concern>, usize) {
    let jobs = &overview.index.jobs;
    let stuck = overview.positions_in(Group::Attention);
    let retrying = jobs.iter().filter(|job| {
        matches!(job.group(), Group::Next | Group::InFlight) && job.earlier_failure().is_some()
    });
    let failures = stuck.iter().map(|at| &jobs[*at]).chain(retrying);
    let failures = failures.map(|job| (job, job::why_or_state(job, overview).join("\n")));
    let to_review = jobs
        .iter()
        .filter_map(|job| Some((job, review(job, overview)?)));
    let questions = overview.open_questions();
    let questions = questions.iter().filter_map(|question| {
        let words = format!("{} asks: {}", question.asked_in.note.author, question.text);
        Some((overview.index.get(&question.asked_in.task_id)?, words))
    });
    let requests = report.requests.iter().filter_map(|request| {
        let words = format!(
            "{} asks to take this over. A person answers with `sdd takeover approve {id}` or `sdd takeover deny {id}`.",
            request.agent, id = request.task_id
        );
        Some((overview.index.get(&request.task_id)?, words))
    });

    let mut concerns = Vec::from_iter(stopped_run(report, jobs));
    concerns.extend(run_troubles(overview.state, jobs));
    let mut left_out = 0;
    for (look, kind) in [
        (Look::TROUBLE, Vec::from_iter(failures)),
        (Look::QUESTION, Vec::from_iter(to_review)),
        (Look::QUESTION, Vec::from_iter(questions)),
        (Look::QUESTION, Vec::from_iter(requests)),
    ] {
        left_out += kind.len().saturating_sub(MOST_OF_A_KIND);
        for (job, words) in kind.iter().take(MOST_OF_A_KIND) {
            let mut heading = Heading::of(job, overview);
            heading.look = look;
            let text = text(words, 600);
            concerns.push(Concern { heading, text });
        }
    }
    (concerns, left_out)
}

/// No job need have failed for a run to die, or to end at its time limit.
fn stopped_run(report: &Report, jobs: &[Job<'_>]) -> Option<Concern> {
    let state = &report.snapshot.state;
    let to_do = Counts::of_jobs(jobs).next;
    let title = match state.run_state() {
        _ if state.night.is_some() => return None,
        RunState::Died => "The run died",
        RunState::Ended if to_do > 0 => "The run ended with work left",
        _ if state.cannot_go_on() => "The run cannot go on",
        _ => return None,
    };
    let plan = match (report.is_archived, state.details) {
        (false, _) => "sdd plan",
        (true, true) if store::archive_beside(&report.snapshot.path).is_file() => {
            "sdd plan FOLDER --restore, where FOLDER has this snapshot"
        }
        (true, true) => "sdd plan FOLDER, where FOLDER has this snapshot",
        (true, false) => "sdd plan, in the checkout where it ran",
    };
    let text = match to_do {
        0 => "Its orchestrator stopped without ending it, so finished work may not be merged."
            .to_owned(),
        _ => format!(
            "It will not start the {} still to do. For a plan of the rest: {plan}",
            count(to_do, "job")
        ),
    };
    Some(of_run(Look::TROUBLE, title, &text))
}

/// A job whose code is unknown is named only where a gate has asked about it. Otherwise it is counted with the run.
fn review(job: &Job<'_>, overview: &Overview<'_>) -> Option<String> {
    let code = job.task.code.as_deref().map(job::code);
    match job.task.code_state() {
        _ if job.phase != Phase::Done => None,
        CodeState::HeldForReview | CodeState::PullRequest => {
            Some(format!("Its code is {}.", code?))
        }
        _ if overview.needs_a_person(job) => Some(job::why(job, overview).join("\n")),
        _ => None,
    }
}

fn of_run(look: Look, title: &str, words: &str) -> Concern {
    let heading = Heading {
        facts: String::new(),
        ..Heading::bare(look, title)
    };
    Concern {
        heading,
        text: text(words, 1500),
    }
}

/// What is the matter with the run as a whole, and what could not be seen of it.
fn run_troubles(state: &PartialState, jobs: &[Job<'_>]) -> Vec<Concern> {
    let troubles = night::troubles(state).into_iter();
    let mut concerns = Vec::from_iter(troubles.map(|it| of_run(Look::TROUBLE, "The run", &it)));
    let is_unseen = |job: &&Job<'_>| {
        job.task.phase() == Phase::Done && job.task.code_state() == CodeState::Unknown
    };
    let unseen = jobs.iter().filter(is_unseen).count();
    if unseen > 0 && state.night.is_none() && state.source.is_some() && !state.is_from("local") {
        let jobs = count(unseen, "done job");
        let words = format!("Nothing showed what became of the code of {jobs}.");
        concerns.push(of_run(
            Look::QUESTION,
            "Some code could not be seen",
            &words,
        ));
    }
    concerns
}
