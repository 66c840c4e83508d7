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
    /// The outline of the area under the jobs that are done.
    pub area: String,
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
        let (first, last) = (points.first()?, points.last()?);
        let x = Axis::of_times(first.0, last.0);
        let y = Axis::of_counts(points.iter().map(|point| point.2).max()?, "Jobs");
        let every = points.len().div_ceil(MOST_POINTS);
        let thinned = Vec::from_iter(points.iter().step_by(every).chain([last]));
        let steps = |value: fn(&Point) -> usize| {
            let corner = |time: f64, of: &Point| {
                format!("{:.2},{:.2}", x.percent(time), y.percent(value(of) as f64))
            };
            let pairs = thinned.windows(2);
            let corners = pairs.flat_map(|it| [corner(it[0].0, it[0]), corner(it[1].0, it[0])]);
            Vec::from_iter(corners.chain([corner(last.0, last)])).join(" ")
        };
        let done = steps(|point| point.1);
        let (left, right) = (x.percent(first.0), x.percent(last.0));
        Some(Self {
            area: format!("{left:.2},100 {done} {right:.2},100"),
            done,
            total: steps(|point| point.2),
            x,
            y,
            caption,
        })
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
    let mut points = vec![(first, 0, jobs.len())];
    for (before, time) in finished.iter().enumerate() {
        points.push((*time, before + 1, jobs.len()));
    }
    points.push((last, finished.len(), jobs.len()));
    let mut caption = "By when each job finished, against the jobs that there are now.".to_owned();
    if done > finished.len() {
        let untimed = count(done - finished.len(), "job");
        caption += &format!(" Not drawn: {untimed} whose finish time is unknown.");
    }
    Some((points, caption))
}
