//! Jobs done against all jobs, over time.

use super::axis::Axis;
use crate::run::report::Report;
use crate::run::snapshot::summary::Counts;
use crate::support::words::count;
use crate::tasks::{Job, Phase};

/// More than a chart has room for.
const MOST_POINTS: usize = 500;

pub struct BurnUp {
    pub x: Axis,
    pub y: Axis,
    /// SVG points in a box of 100 by 100.
    pub done: String,
    pub total: String,
    pub caption: String,
}

/// A time in Unix seconds, the jobs done by then, and all jobs.
type Point = (f64, usize, usize);

impl BurnUp {
    /// `None` if there is nothing to draw it from.
    pub fn of(report: &Report, jobs: &[Job<'_>]) -> Option<Self> {
        let Counts { done, total, .. } = Counts::of_jobs(jobs);
        let (points, caption) = if report.earlier.is_empty() {
            by_finish_times(jobs, done)?
        } else {
            let earlier = report
                .earlier
                .iter()
                .map(|brief| (brief.timestamp, brief.counts.done, brief.counts.total));
            let points: Vec<Point> = earlier
                .chain([(report.snapshot.state.timestamp, done, total)])
                .collect();
            let caption = format!(
                "As counted in {} of this run.",
                count(points.len(), "snapshot")
            );
            (points, caption)
        };
        let x = Axis::of_times(points.first()?.0, points.last()?.0);
        let y = Axis::of_counts(points.iter().map(|point| point.2).max()?, "Jobs");
        let thinned: Vec<&Point> = points
            .iter()
            .step_by(points.len().div_ceil(MOST_POINTS))
            .chain(points.last())
            .collect();
        let steps = |value: fn(&Point) -> usize| {
            let corner = |time: f64, of: &Point| {
                format!("{:.2},{:.2} ", x.percent(time), y.percent(value(of) as f64))
            };
            thinned
                .windows(2)
                .map(|pair| corner(pair[0].0, pair[0]) + &corner(pair[1].0, pair[0]))
                .collect::<String>()
        };
        let done = steps(|point| point.1);
        let total = steps(|point| point.2);
        let end = |value: usize| {
            format!(
                "{:.2},{:.2}",
                x.percent(points[points.len() - 1].0),
                y.percent(value as f64)
            )
        };
        let last = points.last()?;
        Some(Self {
            done: done + &end(last.1),
            total: total + &end(last.2),
            x,
            y,
            caption,
        })
    }

    /// The outline of the area under the jobs that are done.
    pub fn area(&self) -> String {
        let x_of = |point: Option<&str>| {
            point
                .and_then(|point| point.split(',').next())
                .unwrap_or("0")
                .to_owned()
        };
        format!(
            "{},100 {} {},100",
            x_of(self.done.split(' ').next()),
            self.done,
            x_of(self.done.rsplit(' ').next())
        )
    }
}

fn by_finish_times(jobs: &[Job<'_>], done: usize) -> Option<(Vec<Point>, String)> {
    let mut finished: Vec<f64> = jobs
        .iter()
        .filter(|job| job.phase == Phase::Done)
        .filter_map(|job| job.task.completed_at)
        .collect();
    finished.sort_by(f64::total_cmp);
    let times = || {
        jobs.iter()
            .flat_map(Job::attempts)
            .flat_map(|task| [task.claimed_at, task.completed_at])
            .flatten()
    };
    let first = times().reduce(f64::min)?;
    let last = times().reduce(f64::max)?;
    // A line at zero would say that nothing is done.
    if finished.is_empty() && done > 0 {
        return None;
    }
    let steps = finished
        .iter()
        .enumerate()
        .map(|(before, time)| (*time, before + 1));
    let points = [(first, 0)]
        .into_iter()
        .chain(steps)
        .chain([(last, finished.len())])
        .map(|(time, done)| (time, done, jobs.len()));
    let untimed = (done > finished.len()).then(|| {
        format!(
            " Not drawn: {} whose finish time is unknown.",
            count(done - finished.len(), "job")
        )
    });
    Some((
        points.collect(),
        format!(
            "By when each job finished, against the jobs that there are now.{}",
            untimed.unwrap_or_default()
        ),
    ))
}
