//! Finds the commits that agents made on branches of their own naming or on none, which the orchestrator never merges.
//!
//! Nothing but their times ties those to a task. So each is put down to the done jobs that were in flight then, and that
//! are the likeliest to have made it.

use std::collections::{HashMap, HashSet};

use super::branch::RunBranch;
use super::{RunFiles, RunLog};
use crate::git::{Checkout, Ref};
use crate::tasks::Task;

/// Git's times are whole seconds.
const SLACK: f64 = 2.0;

/// How likely an agent is to have made some commits, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    MergedOtherCode,
    MergedNothing,
    /// They go on from the last commit that it has had merged.
    MadeItsStart,
}

/// Gives the places by the id of their task. `done` has the done tasks, each with its agent.
pub fn by_task(
    files: &RunFiles,
    log: &RunLog,
    branch: &RunBranch,
    done: &[(&Task, &str)],
) -> anyhow::Result<HashMap<String, Vec<Ref>>> {
    let others = branch.others.iter().map(|other| (other, None));
    let unreached = branch.unreached.iter().map(|it| (&it.left, Some(it)));
    let mut places = Vec::from_iter(others.chain(unreached));
    places.retain(|(left, _)| !branch.lacks_of(&left.commit).is_empty());
    let mut strays: HashMap<String, Vec<Ref>> = HashMap::new();
    if places.is_empty() {
        return Ok(strays);
    }
    let checkout = Checkout::new(files.top());
    let on_branches = checkout.committed_in_log("--branches")?;
    let by_user = commits_by_user(&checkout, files)?;
    for (left, unreached) in places {
        let (mut own, fork) = branch.commits_beside(&left.commit);
        own.retain(|(id, _)| {
            (unreached.is_some() || on_branches.contains(*id)) && !by_user.contains(*id)
        });
        let was_in_flight = |task: &Task| {
            let began = task.claimed_at.or(log.started_at).unwrap_or(0.0) - SLACK;
            let ended = task.completed_at.unwrap_or(f64::MAX) + SLACK;
            own.iter().any(|(_, time)| (began..ended).contains(time))
        };
        let mut suspects = Vec::new();
        for (task, agent) in done.iter().filter(|(task, _)| was_in_flight(task)) {
            let merge = log.merges.get(*agent);
            let likelihood = match merge {
                Some(Some(merge)) if branch.was_merged_by(merge, fork) => Likelihood::MadeItsStart,
                Some(Some(_)) => Likelihood::MergedOtherCode,
                _ => Likelihood::MergedNothing,
            };
            // Every amend and every stash that is taken back leaves a commit on no branch, beside the code that was merged.
            let is_possible = unreached.is_none_or(|it| {
                it.agent.as_ref().is_none_or(|own| own == agent)
                    && (it.is_stashed
                        || (merge.is_some() && likelihood > Likelihood::MergedOtherCode))
            });
            suspects.extend(is_possible.then_some((task, likelihood)));
        }
        let highest = suspects.iter().map(|(_, likelihood)| *likelihood).max();
        for (task, _) in suspects.iter().filter(|(_, it)| Some(*it) == highest) {
            strays
                .entry(task.id.clone())
                .or_default()
                .push(left.clone());
        }
    }
    Ok(strays)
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
