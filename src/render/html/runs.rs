//! Many runs side by side: a grid of jobs by run, and what each run cost and how long it took.

use std::cmp::Reverse;

use chrono::Local;

use super::axis::Axis;
use super::{Look, left_out, line};
use crate::render::units;
use crate::run::runs::{JobHistory, JobResult, Outcome, RunSummary, job_histories};

/// This many columns fit on a printed page.
const MOST_RUNS: usize = 21;
const MOST_JOBS: usize = 40;
const MOST_LABELS: usize = 7;

pub struct RunHistory {
    pub columns: Vec<RunColumn>,
    pub rows: Vec<JobRow>,
    pub legend: Vec<Look>,
    pub left_out: String,
    pub charts: Vec<ColumnChart>,
}

pub struct RunColumn {
    /// The day, or the hour where runs share a day, above and below.
    pub label: [String; 2],
    pub look: Look,
    pub tip: String,
}

pub struct JobRow {
    pub title: String,
    pub cells: Vec<Option<Look>>,
}

pub struct ColumnChart {
    pub title: &'static str,
    pub y: Axis,
    pub bars: Vec<Bar>,
    pub caption: String,
}

/// Its place and size are percentages. A run whose value is unknown has a bar of no height.
pub struct Bar {
    pub x: f64,
    pub width: f64,
    pub top: f64,
    pub is_finished: bool,
    pub label: Option<[String; 2]>,
    pub tip: String,
}

impl RunHistory {
    /// Gives `None` unless there are two runs to compare.
    pub fn of(all: &[RunSummary]) -> Option<Self> {
        if all.len() < 2 {
            return None;
        }
        let earlier = all.len().saturating_sub(MOST_RUNS);
        let runs = &all[earlier..];
        let mut jobs = job_histories(runs);
        jobs.sort_by_key(|job| {
            Reverse((job.times(JobResult::Failed), job.times(JobResult::Retried)))
        });
        let other_jobs = jobs.len().saturating_sub(MOST_JOBS);
        jobs.truncate(MOST_JOBS);

        let results = [
            JobResult::Done,
            JobResult::Retried,
            JobResult::Failed,
            JobResult::Unfinished,
            JobResult::NotBegun,
            JobResult::Cancelled,
        ];
        let shown = results
            .into_iter()
            .filter(|result| jobs.iter().any(|job| job.times(*result) > 0));
        let row = |job: &JobHistory<'_>| JobRow {
            title: line(&units::title(job.title), 120),
            cells: job.results.iter().map(|it| it.map(look_of)).collect(),
        };
        let columns = columns(runs);
        let charts = [cost_chart(runs, &columns), duration_chart(runs, &columns)];
        Some(Self {
            legend: shown.map(look_of).collect(),
            rows: jobs.iter().map(row).collect(),
            left_out: left_out([
                (earlier, "run", "from before these"),
                (other_jobs, "job", "that failed no more often"),
            ]),
            charts: charts.into_iter().flatten().collect(),
            columns,
        })
    }
}

fn columns(runs: &[RunSummary]) -> Vec<RunColumn> {
    let start = |run: &RunSummary| run.start().with_timezone(&Local);
    let shares_a_day = runs
        .windows(2)
        .any(|pair| start(&pair[0]).date_naive() == start(&pair[1]).date_naive());
    let forms = if shares_a_day {
        ["%b %-d", "%H:%M"]
    } else {
        ["%b", "%-d"]
    };
    let column = |run: &RunSummary| RunColumn {
        label: forms.map(|form| start(run).format(form).to_string()),
        look: match run.outcome {
            Outcome::Finished => Look::DONE,
            Outcome::Running => Look::IN_FLIGHT,
            Outcome::Empty | Outcome::Unknown => Look::OTHER,
            _ => Look::TROUBLE,
        },
        tip: format!(
            "{}, {}",
            start(run).format("%-d %B %Y, %H:%M"),
            run.outcome.words()
        ),
    };
    runs.iter().map(column).collect()
}

fn look_of(result: JobResult) -> Look {
    match result {
        JobResult::Done => Look::DONE,
        JobResult::Retried => Look::RETRIED,
        JobResult::Failed => Look::TROUBLE.named("failed or lost"),
        JobResult::Unfinished => Look::IN_FLIGHT.named("unfinished"),
        JobResult::NotBegun => Look::NEXT.named("not begun"),
        JobResult::Cancelled => Look::OTHER.named("cancelled"),
    }
}

fn cost_chart(runs: &[RunSummary], columns: &[RunColumn]) -> Option<ColumnChart> {
    let cost = |run: &RunSummary| Some((run.last.cost_spent, units::cost_at(&run.last)?));
    let axis = |most: f64| {
        let decimals = if most > 2.0 { 0 } else { 2 };
        Axis::of_amounts(most, "US dollars", 0.01, |dollars| {
            format!("${dollars:.decimals$}")
        })
    };
    chart("Cost of each run", runs, cost, columns, axis)
}

fn duration_chart(runs: &[RunSummary], columns: &[RunColumn]) -> Option<ColumnChart> {
    let duration = |run: &RunSummary| {
        run.duration_seconds
            .map(|seconds| (seconds, units::duration(seconds)))
    };
    let axis = |most: f64| {
        let (name, unit) = match most {
            ..180.0 => ("Seconds", 1.0),
            ..10_800.0 => ("Minutes", 60.0),
            _ => ("Hours", 3600.0),
        };
        Axis::of_amounts(most, name, unit, |seconds| format!("{:.0}", seconds / unit))
    };
    chart("Duration of each run", runs, duration, columns, axis)
}

/// Each value comes with its words. Gives `None` if no run has one.
fn chart(
    title: &'static str,
    runs: &[RunSummary],
    value_of: impl Fn(&RunSummary) -> Option<(f64, String)>,
    columns: &[RunColumn],
    axis: impl Fn(f64) -> Axis,
) -> Option<ColumnChart> {
    let values = Vec::from_iter(runs.iter().map(value_of));
    let mut known: Vec<&(f64, String)> = values.iter().flatten().collect();
    known.sort_by(|one, other| one.0.total_cmp(&other.0));
    let (least, most) = known.first().zip(known.last())?;
    let y = axis(most.0);
    let slot = 100.0 / values.len() as f64;
    let width = (slot * 0.7).min(12.0);
    let every = values.len().div_ceil(MOST_LABELS);
    let mut bars = Vec::new();
    for (place, (value, column)) in values.iter().zip(columns).enumerate() {
        let (amount, words) = value.clone().unwrap_or((0.0, "unknown".to_owned()));
        let has_label = (values.len() - 1 - place).is_multiple_of(every);
        bars.push(Bar {
            x: slot * (place as f64 + 0.5),
            width,
            top: y.percent(amount.max(0.0)),
            is_finished: column.look == Look::DONE,
            label: has_label.then(|| column.label.clone()),
            tip: format!("{}: {words}", column.tip),
        });
    }
    let mut caption = format!("From {} to {}.", least.1, most.1);
    let unknown = runs.len() - known.len();
    if unknown > 0 {
        caption += &format!(" It is unknown for {unknown} of the {} runs.", runs.len());
    }
    Some(ColumnChart {
        title,
        y,
        bars,
        caption,
    })
}
