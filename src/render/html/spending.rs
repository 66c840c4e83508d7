//! The cost of each job.

use super::{left_out, line};
use crate::render::units;
use crate::run::overview::Overview;
use crate::tasks::Job;

pub struct Spending {
    pub title: String,
    pub dollars: String,
    pub width: String,
}

/// The dearest jobs, and a word on the others.
pub fn spending(overview: &Overview<'_>, most: usize) -> (Vec<Spending>, String) {
    let cost_of = |job: &Job<'_>| {
        job.attempts()
            .filter_map(|task| task.cost_usd)
            .reduce(|a, b| a + b)
    };
    let mut costs: Vec<(f64, &str)> = overview
        .index
        .jobs
        .iter()
        .filter_map(|job| Some((cost_of(job)?, &*job.task.title)))
        .collect();
    costs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let highest = costs
        .first()
        .map_or(0.0, |(cost, _)| *cost)
        .max(f64::MIN_POSITIVE);
    let row = |(cost, title): &(f64, &str)| Spending {
        title: line(&units::title(title), 120),
        dollars: units::dollars(*cost),
        width: format!("{:.1}%", cost / highest * 100.0),
    };
    let others = [
        (costs.len().saturating_sub(most), "that cost less"),
        (
            overview.index.jobs.len() - costs.len(),
            "with no cost on record",
        ),
    ];
    (
        costs.iter().take(most).map(row).collect(),
        left_out("job", others),
    )
}
