//! A bar for each attempt, in lanes by agent.

use std::collections::HashSet;

use super::axis::Axis;
use super::{Look, left_out, line};
use crate::render::units;
use crate::run::snapshot::{PartialState, time_of};
use crate::support::words::count;
use crate::tasks::{Job, Phase, Task};

const MOST_LANES: usize = 40;
const MOST_BARS: usize = 1000;
/// In percent, so that the shortest attempt can still be seen.
const NARROWEST: f64 = 0.6;

pub struct Timeline {
    pub x: Axis,
    pub lanes: Vec<Lane>,
    /// Of the statuses that are drawn.
    pub legend: Vec<Look>,
    pub left_out: String,
}

pub struct Lane {
    /// Of its latest attempt.
    pub title: String,
    pub agent: String,
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub x: String,
    pub width: String,
    pub look: Look,
    pub tip: String,
}

/// A task whose times are known, in Unix seconds.
#[derive(Clone, Copy)]
struct TimedAttempt<'a> {
    task: &'a Task,
    /// The same for every attempt at one job.
    job: usize,
    start: f64,
    end: f64,
}

impl Timeline {
    /// `None` if no attempt's times are known.
    pub fn of(state: &PartialState, jobs: &[Job<'_>]) -> Option<Self> {
        // Nobody worked between a run's end and its snapshot.
        let run_ended_at = state
            .run
            .as_ref()
            .filter(|run| run.state.is_over())
            .and_then(|run| run.last_activity);
        let now = run_ended_at.unwrap_or(state.timestamp);
        let (mut attempts, mut untimed) = (Vec::new(), 0);
        for job in jobs.iter().filter(|job| !job.task.is_carried) {
            for task in job.attempts() {
                match (TimedAttempt::of(task, job.position, now), task.phase()) {
                    (Some(attempt), _) => attempts.push(attempt),
                    (None, Phase::InFlight | Phase::Done | Phase::Failed) => untimed += 1,
                    (None, _) => {}
                }
            }
        }

        let timed = attempts.len();
        let lanes = in_lanes(attempts);
        let drawn = || lanes.iter().flatten();
        let first = drawn().map(|one| one.start).reduce(f64::min)?;
        let last = drawn().map(|one| one.end).reduce(f64::max)?;
        let x = Axis::of_times(first, last);
        let mut legend: Vec<Look> = drawn().map(|one| Look::of_attempt(one.task)).collect();
        legend.sort_by_key(|look| look.name);
        legend.dedup();
        let undrawn = timed - drawn().count();
        Some(Self {
            lanes: lanes.iter().map(|lane| Lane::of(lane, &x)).collect(),
            x,
            legend,
            left_out: left_out([
                (undrawn, "attempt", "that began before those drawn"),
                (untimed, "attempt", "whose times are unknown"),
            ]),
        })
    }
}

/// A lane for each job of each agent, so that every bar has its title. Where those are too many, an agent's jobs
/// share lanes. Agents come in the order in which they began.
fn in_lanes(mut attempts: Vec<TimedAttempt<'_>>) -> Vec<Vec<TimedAttempt<'_>>> {
    attempts.sort_by(|a, b| a.start.total_cmp(&b.start));
    let mut lanes = fill(&attempts, |one, next| one.job == next.job);
    if lanes.iter().flatten().count() < attempts.len() {
        lanes = fill(&attempts, |one, next| {
            one.job == next.job || one.task.holder.is_some()
        });
    }
    lanes.sort_by_cached_key(|lane| {
        let TimedAttempt { task, job, .. } = lane[0];
        attempts.iter().position(|other| {
            other.task.holder == task.holder && (task.holder.is_some() || other.job == job)
        })
    });
    lanes
}

/// As many of the latest `attempts` as fit. Each lane has its latest first, and no bar covers another.
fn fill<'a>(
    attempts: &[TimedAttempt<'a>],
    may_share: fn(&TimedAttempt<'_>, &TimedAttempt<'_>) -> bool,
) -> Vec<Vec<TimedAttempt<'a>>> {
    let mut lanes: Vec<Vec<TimedAttempt<'_>>> = Vec::new();
    for attempt in attempts.iter().rev().take(MOST_BARS) {
        let fits_before = |next: &TimedAttempt<'_>| {
            attempt.end <= next.start
                && attempt.task.holder == next.task.holder
                && may_share(attempt, next)
        };
        match lanes
            .iter()
            .position(|lane| lane.last().is_some_and(fits_before))
        {
            Some(at) => lanes[at].push(*attempt),
            None if lanes.len() < MOST_LANES => lanes.push(vec![*attempt]),
            None => break,
        }
    }
    lanes.reverse();
    lanes
}

impl<'a> TimedAttempt<'a> {
    fn of(task: &'a Task, job: usize, now: f64) -> Option<Self> {
        let start = task.claimed_at?;
        let end = task
            .completed_at
            .or((task.phase() == Phase::InFlight).then_some(now))?;
        Some(Self {
            task,
            job,
            start,
            end: end.max(start),
        })
    }

    fn bar(&self, axis: &Axis) -> Bar {
        let look = Look::of_attempt(self.task);
        let took = units::span(time_of(self.end) - time_of(self.start));
        let title = line(&units::title(&self.task.title), 60);
        let (left, right) = (axis.percent(self.start), axis.percent(self.end));
        Bar {
            x: format!("{left:.2}%"),
            width: format!("{:.2}%", (right - left).max(NARROWEST)),
            tip: format!("{title}: {}, {took}", look.name),
            look,
        }
    }
}

impl Lane {
    fn of(attempts: &[TimedAttempt<'_>], axis: &Axis) -> Self {
        let latest = attempts[0].task;
        let agent = latest
            .holder
            .as_deref()
            .map_or("agent unknown".to_owned(), |agent| line(agent, 40));
        let jobs: HashSet<usize> = attempts.iter().map(|attempt| attempt.job).collect();
        Self {
            title: line(&units::title(&latest.title), 60),
            agent: match (jobs.len(), attempts.len()) {
                (_, 1) => agent,
                (1, attempts) => format!("{agent} · {attempts} attempts"),
                (jobs, _) => format!("{agent} · this and {}", count(jobs - 1, "earlier job")),
            },
            bars: attempts.iter().map(|attempt| attempt.bar(axis)).collect(),
        }
    }
}
