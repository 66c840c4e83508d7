//! The cost of each job.

use super::{left_out, line};
use crate::render::units;
use crate::run::snapshot::job::cost_of;
use crate::tasks::Job;

const MOST_ROWS: usize = 15;

pub struct Spending {
    pub title: String,
    pub dollars: String,
    pub width: String,
}

/// The dearest jobs, and a word on the others.
pub fn spending(jobs: &[Job<'_>]) -> (Vec<Spending>, String) {
    let mut costs: Vec<(f64, &str)> = jobs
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
    let rows = Vec::from_iter(costs.iter().take(MOST_ROWS).map(row));
    let others = left_out([
        (costs.len() - rows.len(), "job", "that cost less"),
        (jobs.len() - costs.len(), "job", "with no cost on record"),
    ]);
    (rows, others)
}
