//! The report: one HTML file that loads nothing and needs no script. The template escapes every value.

mod axis;
mod burn_up;
mod concerns;
mod header;
mod jobs;
mod runs;
mod spending;
mod timeline;

use anyhow::Context;
use askama::Template;

use super::night::Fact;
use super::{clean, units};
use crate::run::overview::Overview;
use crate::run::report::Report;
use crate::run::snapshot::summary::Counts;
use crate::support::error::Result;
use crate::support::words::{clip, count};
use crate::tasks::{Group, Phase, Task};
use burn_up::BurnUp;
use concerns::{Concern, concerns};
use jobs::{Heading, JobEntry, Part};
use runs::RunHistory;
use spending::{Spending, spending};
use timeline::Timeline;

/// Under the 2 MB that any mail server takes.
const LARGEST: usize = 1_900_000;
const MOST_JOBS: usize = 500;

/// How a status is shown: never by its colour alone.
#[derive(Clone, Copy, PartialEq)]
pub struct Look {
    class: &'static str,
    sign: &'static str,
    name: &'static str,
}

impl Look {
    const DONE: Self = Self::new("done", "✓", "done");
    const IN_FLIGHT: Self = Self::new("busy", "●", "in flight");
    const NEXT: Self = Self::new("next", "→", "to do");
    const TROUBLE: Self = Self::new("bad", "!", "needing attention");
    const RETRIED: Self = Self::new("busy", "↻", "done after a retry");
    const QUESTION: Self = Self::new("busy", "?", "asked");
    const OTHER: Self = Self::new("other", "–", "other");

    const fn new(class: &'static str, sign: &'static str, name: &'static str) -> Self {
        Self { class, sign, name }
    }

    fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    fn of_group(group: Group) -> Self {
        match group {
            Group::Done => Self::DONE,
            Group::InFlight => Self::IN_FLIGHT,
            Group::Next => Self::NEXT,
            Group::Attention => Self::TROUBLE,
            Group::Other => Self::OTHER,
        }
    }

    fn of_attempt(task: &Task) -> Self {
        match task.phase() {
            Phase::Done => Self::DONE,
            Phase::InFlight => Self::IN_FLIGHT.named("not ended"),
            Phase::Failed => Self::TROUBLE.named("failed"),
            _ => Self::OTHER.named("stopped"),
        }
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage {
    goal: String,
    look: Look,
    outcome: String,
    facts: Vec<Fact>,
    tally: Vec<(usize, Look)>,
    /// False for a file of Bernstein's.
    is_whole: bool,
    is_from_here: bool,
    concerns: Vec<Concern>,
    concerns_left_out: usize,
    history: Option<RunHistory>,
    burn_up: Option<BurnUp>,
    timeline: Option<Timeline>,
    chain: Vec<Heading>,
    chain_caption: String,
    cost: Option<String>,
    spending: Vec<Spending>,
    spending_left_out: String,
    jobs: Vec<JobEntry>,
    job_count: usize,
}

pub struct Html {
    pub text: String,
    pub jobs_left_out: usize,
}

pub fn write(report: &Report) -> Result<Html> {
    let mut page = ReportPage::of(report)?;
    loop {
        let text = page.render().context("cannot write the report")?;
        if text.len() <= LARGEST || page.jobs.is_empty() {
            return Ok(Html {
                text,
                jobs_left_out: page.job_count - page.jobs.len(),
            });
        }
        page.jobs
            .truncate((page.jobs.len() * LARGEST / text.len()).min(page.jobs.len() * 9 / 10));
    }
}

impl ReportPage {
    fn of(report: &Report) -> Result<Self> {
        let state = &report.snapshot.state;
        let overview = Overview::of(state);
        let all = &overview.index.jobs;
        let counts = match state.tasks {
            Some(_) => Counts::of_jobs(all),
            None => Counts::of(state),
        };
        let (concerns, concerns_left_out) = concerns(&overview, report);
        let (spending, spending_left_out) = spending(all);
        let (look, outcome) = header::outcome(state, counts);
        let (chain, chain_caption) = jobs::chain(&overview).unwrap_or_default();
        Ok(Self {
            goal: header::goal(state),
            look,
            outcome,
            facts: header::facts(state, all),
            tally: header::tally(counts),
            is_whole: state.tasks.is_some(),
            is_from_here: report.is_from_here,
            concerns,
            concerns_left_out,
            history: RunHistory::of(&report.runs),
            burn_up: BurnUp::of(report, all),
            timeline: Timeline::of(state, all),
            chain,
            chain_caption,
            cost: state
                .cost()
                .map(|cost| units::cost(cost, state.cost_partial)),
            spending,
            spending_left_out,
            jobs: overview
                .by_urgency()
                .map(|job| JobEntry::of(job, &overview, report))
                .chain(jobs::bare_entries(state).map(Ok))
                .take(MOST_JOBS)
                .collect::<Result<_>>()?,
            job_count: counts.total,
        })
    }
}

/// As in "2 jobs that cost less, and 1 job with no cost on record". Empty if nothing is left out.
fn left_out(kinds: [(usize, &str, &str); 2]) -> String {
    let kinds = kinds.into_iter().filter(|(n, ..)| *n > 0);
    let kinds = kinds.map(|(n, noun, which)| format!("{} {which}", count(n, noun)));
    Vec::from_iter(kinds).join(", and ")
}

/// Someone's words on one line, with whatever would reorder the page spelled out.
fn line(words: &str, most: usize) -> String {
    clip(&clean::line(&clip(words, most)), most)
}

fn text(words: &str, most: usize) -> String {
    let lines = Vec::from_iter(clean::lines(&clip(words, most)));
    clip(&lines.join("\n"), most)
}
