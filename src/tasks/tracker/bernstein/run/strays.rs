//! Finds the commits that agents made on branches of their own naming or on none, which the orchestrator never merges.
//!
//! Nothing but their times ties those to a task. So each is put down to the done jobs that were in flight then, and that
//! are the likeliest to have made it.

use std::collections::{HashMap, HashSet};

use super::on_branch::{Left, OnBranch};
use super::unreached::Unreached;
use super::{RunFiles, RunLog};
use crate::git::{Checkout, REMOTES, Ref};
use crate::tasks::Task;

/// Git's times are whole seconds.
const SLACK: f64 = 2.0;

pub struct Stray {
    left: Left,
    /// When those of its commits were made that are not the user's.
    times: Vec<f64>,
    /// The agents whose last merged commit it goes on from.
    goes_on_from: Vec<String>,
    /// It is there if the commits are on no branch.
    unreached: Option<Unreached>,
}

/// How likely an agent is to have made some commits, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    MergedOtherCode,
    MergedNothing,
    /// They go on from the last commit that it has had merged.
    MadeItsStart,
}

/// Those of the `other_branches` and the `unreached` commits that have code which the run's `branch` lacks.
pub fn find(
    checkout: &Checkout,
    files: &RunFiles,
    log: &RunLog,
    branch: &OnBranch,
    other_branches: Vec<Ref>,
    unreached: Vec<Unreached>,
) -> anyhow::Result<Vec<Stray>> {
    let others = other_branches.iter().map(|it| (branch.left(it), None));
    let unreached = unreached
        .into_iter()
        .map(|it| (branch.left(&it.left), Some(it)));
    let mut places = Vec::from_iter(others.chain(unreached));
    // What names its agent comes before what is only put down to one.
    places.sort_by_key(|(_, it)| it.as_ref().is_none_or(|it| it.agent.is_none()));
    places.retain(|(left, _)| !left.lacking.is_empty());
    if places.is_empty() {
        return Ok(Vec::new());
    }
    let on_branches = checkout.committed_in_log("--branches")?;
    let by_user = commits_by_user(checkout, files)?;
    let mut agents_by_tip: HashMap<&str, Vec<String>> = HashMap::new();
    for (agent, merge) in &log.merges {
        let merge = merge.as_ref().and_then(|id| branch.commits.get(id));
        for tip in merge.iter().flat_map(|merge| merge.parents().skip(1)) {
            agents_by_tip.entry(tip).or_default().push(agent.clone());
        }
    }
    let mut strays = Vec::new();
    for (left, unreached) in places {
        let mut own = Vec::from_iter(branch.beside(&left.commit));
        let fork = own.last().and_then(|first| first.parents().next());
        let has_log = unreached.is_none() && !left.name.starts_with(REMOTES);
        own.retain(|it| (!has_log || on_branches.contains(it.id())) && !by_user.contains(it.id()));
        let goes_on_from = fork.and_then(|fork| agents_by_tip.get(fork));
        strays.push(Stray {
            left,
            times: own.iter().map(|commit| commit.time()).collect(),
            goes_on_from: goes_on_from.cloned().unwrap_or_default(),
            unreached,
        });
    }
    Ok(strays)
}

/// Gives the places by the id of their task. `done` has the done tasks, each with its agent. A task's first place is
/// the work that `resume` brings, so each place comes first for some task, as long as there are enough of those.
pub fn by_task<'a, 't>(
    strays: &'a [Stray],
    log: &RunLog,
    done: impl Iterator<Item = (&'t Task, &'t str)> + Clone,
) -> HashMap<String, Vec<&'a Left>> {
    let mut by_task: HashMap<String, Vec<&Left>> = HashMap::new();
    let mut with_own_place = HashSet::new();
    for stray in strays {
        let was_in_flight = |task: &Task| {
            let began = task.claimed_at.or(log.started_at).unwrap_or(0.0) - SLACK;
            let ended = task.completed_at.unwrap_or(f64::MAX) + SLACK;
            stray.times.iter().any(|time| (began..ended).contains(time))
        };
        let mut suspects = Vec::new();
        for (task, agent) in done.clone().filter(|(task, _)| was_in_flight(task)) {
            let merge = log.merges.get(agent);
            let likelihood = match merge {
                _ if stray.goes_on_from.iter().any(|it| it == agent) => Likelihood::MadeItsStart,
                Some(Some(_)) => Likelihood::MergedOtherCode,
                _ => Likelihood::MergedNothing,
            };
            // Every amend and every stash that is taken back leaves a commit on no branch, beside the code that was merged.
            let is_possible = stray.unreached.as_ref().is_none_or(|it| {
                it.agent.as_ref().is_none_or(|own| own == agent)
                    && (it.is_stashed
                        || (merge.is_some() && likelihood > Likelihood::MergedOtherCode))
            });
            suspects.extend(is_possible.then_some((task, likelihood)));
        }
        let highest = suspects.iter().map(|(_, likelihood)| *likelihood).max();
        let mut is_given = false;
        for (task, _) in suspects.into_iter().filter(|(_, it)| Some(*it) == highest) {
            let places = by_task.entry(task.id.clone()).or_default();
            let is_its_own = !is_given && with_own_place.insert(&task.id);
            places.insert(if is_its_own { 0 } else { places.len() }, &stray.left);
            is_given |= is_its_own;
        }
    }
    by_task
}

/// The commits that were made in the user's own checkouts.
fn commits_by_user(checkout: &Checkout, files: &RunFiles) -> anyhow::Result<HashSet<String>> {
    let mut commits = HashSet::new();
    for users in checkout.other_worktrees()?.iter().chain([checkout]) {
        if !users.top().starts_with(files.0.join("worktrees")) {
            commits.extend(users.committed_in_log("HEAD")?);
        }
    }
    Ok(commits)
}
