//! Settles a job that went on in two clones at once: both retried it, or one retried it while the other reopened it.
//!
//! One attempt leads, and those that nobody holds are read as cancelled. No record says so, and every clone that has
//! the same records reads them alike.

use std::collections::HashMap;

use super::Histories;
use crate::tasks::{self, Job, Phase, Task};

pub fn cancel(tasks: &mut [Task], histories: &Histories) {
    let mut spares = HashMap::new();
    for job in tasks::jobs(tasks)
        .iter()
        .filter(|job| !job.others.is_empty())
    {
        let Some(leader) = leader(job, histories) else {
            continue;
        };
        for attempt in job.attempts().filter(|attempt| is_spare(attempt, leader)) {
            spares.insert(attempt.id.clone(), leader.id.clone());
        }
    }
    for task in tasks {
        if let Some(leader) = spares.get(&task.id) {
            task.status = "cancelled".to_owned().into();
            task.reason = Some(format!("Its job has gone on as task {leader}."));
        }
    }
}

/// The attempt that has got furthest. Of equals it is the one that was last claimed, released or reopened.
fn leader<'a>(job: &Job<'a>, histories: &Histories) -> Option<&'a Task> {
    let progress = |task: &Task| {
        let phases = [Phase::Open, Phase::InFlight, Phase::Done];
        phases.iter().position(|phase| *phase == task.phase())
    };
    let live = job.attempts().filter(|task| progress(task).is_some());
    live.max_by_key(|task| (progress(task), histories[&task.id].last_move(), &task.id))
}

fn is_spare(attempt: &Task, leader: &Task) -> bool {
    match attempt.phase() {
        Phase::Open => attempt.id != leader.id,
        // A retry would speak for the job in the place of the attempt that it repeats.
        Phase::Failed => attempt.earlier_attempts().any(|id| id == leader.id),
        _ => false,
    }
}
