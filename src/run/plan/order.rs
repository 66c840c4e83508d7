//! Which jobs go into a plan, and what each waits on there.

use std::collections::{BTreeSet, HashMap};

use crate::support::error::{Error, Result, Warnings};
use crate::support::words::some_of;
use crate::tasks::{Job, JobIndex, Phase, sorted};

pub struct PlacedJob<'i, 'a> {
    pub job: &'i Job<'a>,
    /// The ids of the jobs that it waits on, which all come before it in the plan.
    pub after: Vec<String>,
}

/// The unfinished jobs, each after those that it waits on. The parts of a split job stand in for it.
pub fn order<'i, 'a>(
    index: &'i JobIndex<'a>,
    warnings: &Warnings,
) -> Result<Vec<PlacedJob<'i, 'a>>> {
    let mut parts: HashMap<&str, Vec<&Job<'_>>> = HashMap::new();
    for job in index.jobs.iter().filter(|job| job.is_unfinished()) {
        if let Some(whole) = job
            .parent_id()
            .and_then(|id| index.get(id))
            .filter(|whole| whole.phase == Phase::Delegated)
        {
            parts.entry(&whole.task.id).or_default().push(job);
        }
    }
    let jobs: Vec<&Job<'_>> = index
        .jobs
        .iter()
        .filter(|job| job.is_unfinished() && !parts.contains_key(&*job.task.id))
        .collect();
    let number: HashMap<&str, usize> = jobs
        .iter()
        .enumerate()
        .map(|(at, job)| (&*job.task.id, at))
        .collect();

    let waits_of = |job: &&Job<'a>| {
        let mut pending: Vec<&str> = job
            .attempts()
            .flat_map(|attempt| &attempt.depends_on)
            .map(String::as_str)
            .collect();
        let mut seen = BTreeSet::new();
        let mut waits = BTreeSet::new();
        while let Some(id) = pending.pop() {
            match index.get(id) {
                _ if !seen.insert(id) => {}
                Some(other) if other.phase == Phase::Done || other.task.id == job.task.id => {}
                Some(other) if other.is_unfinished() => {
                    waits.extend(number.get(&*other.task.id));
                    pending.extend(parts.get(&*other.task.id).into_iter().flatten().map(|part| &*part.task.id));
                }
                _ => warnings.add(format!(
                    "task {} waited on {id}, which is cancelled or unknown, and in the plan it does not",
                    job.task.id
                )),
            }
        }
        waits
    };
    let waits: Vec<BTreeSet<usize>> = jobs.iter().map(waits_of).collect();
    let sequence = sorted(&waits);
    let id_of = |at: &usize| jobs[*at].task.id.clone();
    if sequence.len() < jobs.len() {
        let stuck = &BTreeSet::from_iter(0..jobs.len()) - &BTreeSet::from_iter(sequence);
        return Err(Error::invalid(format!(
            "no plan can hold these tasks, since some wait on each other in a circle: {}",
            some_of(&Vec::from_iter(stuck.iter().map(id_of)), 10)
        )));
    }
    let place = |at: usize| PlacedJob {
        job: jobs[at],
        after: waits[at].iter().map(id_of).collect(),
    };
    Ok(sequence.into_iter().map(place).collect())
}
