//! The longest chain of unfinished jobs in which each waits on the one before. No run can end sooner than it does.

use std::collections::{BTreeSet, HashMap};

use super::overview::Overview;
use crate::tasks::sorted;

pub struct Chain {
    /// Positions in the overview's jobs, starting with the one that waits on no other.
    pub jobs: Vec<usize>,
    /// How many jobs wait on that first one, directly or not.
    pub held_up: usize,
}

/// `None` if no job waits on another. Jobs that wait in a circle are in no chain.
pub fn longest(overview: &Overview<'_>) -> Option<Chain> {
    let jobs = &overview.index.jobs;
    let position: HashMap<&str, usize> = jobs
        .iter()
        .enumerate()
        .filter(|(_, job)| job.is_unfinished())
        .map(|(at, job)| (&*job.task.id, at))
        .collect();
    let waits_of = |job| {
        let waits = overview.waits_of(job);
        waits
            .iter()
            .filter_map(|wait| position.get(wait.task_id?).copied())
            .collect()
    };
    let waits: Vec<BTreeSet<usize>> = jobs.iter().map(waits_of).collect();
    let order = sorted(&waits);

    // For each job: the length of the longest chain that ends in it, and the job before it there.
    let mut best: Vec<(usize, Option<usize>)> = vec![(1, None); jobs.len()];
    for at in &order {
        let longest = waits[*at]
            .iter()
            .map(|other| (best[*other].0 + 1, Some(*other)));
        best[*at] = longest.max().unwrap_or(best[*at]);
    }
    let last = (0..jobs.len())
        .rev()
        .filter(|at| best[*at].0 > 1)
        .max_by_key(|at| best[*at].0)?;
    let mut chain: Vec<usize> = std::iter::successors(Some(last), |at| best[*at].1).collect();
    chain.reverse();

    let mut held_up = BTreeSet::from([chain[0]]);
    for at in order {
        held_up.extend((!waits[at].is_disjoint(&held_up)).then_some(at));
    }
    Some(Chain {
        jobs: chain,
        held_up: held_up.len() - 1,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::snapshot::PartialState;
    use crate::tasks::Task;
    use crate::tasks::samples::{retry, task};

    fn chain(tasks: Vec<Task>) -> Option<(Vec<String>, usize)> {
        let state = PartialState {
            tasks: Some(tasks),
            ..PartialState::default()
        };
        let overview = Overview::of(&state);
        longest(&overview).map(|chain| {
            (
                chain
                    .jobs
                    .iter()
                    .map(|at| overview.index.jobs[*at].task.id.clone())
                    .collect(),
                chain.held_up,
            )
        })
    }

    #[test]
    fn it_goes_through_retries_and_past_what_is_done_or_in_a_circle() {
        let after = |id, ids: &[&str]| Task {
            depends_on: ids.iter().map(ToString::to_string).collect(),
            ..task(id, "open")
        };
        let start = vec![
            task("over", "done"),
            task("a", "failed"),
            retry("a2", "claimed", "a"),
            after("free", &["over"]),
        ];
        assert_eq!(chain(start.clone()), None);
        let rest = vec![
            after("c", &["a", "b"]),
            after("b", &["a"]),
            after("side", &["a"]),
            after("x", &["y"]),
            after("y", &["x"]),
        ];
        assert_eq!(
            chain([start, rest].concat()),
            Some((["a2", "b", "c"].map(String::from).to_vec(), 3))
        );
    }
}
