//! Finds the commits that agents made on branches of their own naming, which the orchestrator never merges.
//!
//! Nothing but their times ties those to a task. So each such branch is put down to the done jobs that were in flight
//! then, and that are the likeliest to have made it.

use std::collections::{HashMap, HashSet};

use super::branch::{Ref, RunBranch};
use super::{RunFiles, RunLog};
use crate::git::Checkout;
use crate::tasks::Task;

/// Git's times are whole seconds.
const SLACK: f64 = 2.0;

/// Gives the branches by the id of their task. `done` has the done tasks, each with its agent.
pub fn by_task(
    files: &RunFiles,
    log: &RunLog,
    branch: &RunBranch,
    done: &[(&Task, &str)],
) -> anyhow::Result<HashMap<String, Vec<Ref>>> {
    let mut others = branch.others.clone();
    others.retain(|other| !branch.lacks_of(&other.commit).is_empty());
    let mut strays: HashMap<String, Vec<Ref>> = HashMap::new();
    if others.is_empty() {
        return Ok(strays);
    }
    let by_agents = commits_by_agents(files)?;
    for other in others {
        let (own, fork) = branch.commits_beside(&other.commit);
        let own = own.into_iter().filter(|(id, _)| by_agents.contains(*id));
        let times = Vec::from_iter(own.map(|(_, time)| time));
        let was_in_flight = |(task, _): &&(&Task, &str)| {
            let began = task.claimed_at.or(log.started_at).unwrap_or(0.0) - SLACK;
            let ended = task.completed_at.unwrap_or(f64::MAX) + SLACK;
            times.iter().any(|time| (began..ended).contains(time))
        };
        // The likeliest has made the commit that the branch forks from, or else has merged nothing.
        let unlikelihood = |(_, agent): &(&Task, &str)| {
            let merge = log.merges.get(*agent).and_then(Option::as_deref);
            let is_forked = merge.is_some_and(|merge| branch.was_merged_by(merge, fork));
            (!is_forked, merge.is_some())
        };
        let candidates = done.iter().filter(was_in_flight);
        let least = candidates.clone().map(unlikelihood).min();
        for (task, _) in candidates.filter(|it| Some(unlikelihood(it)) == least) {
            strays
                .entry(task.id.clone())
                .or_default()
                .push(other.clone());
        }
    }
    Ok(strays)
}

/// The commits that were made in this repository, and in none of the user's own checkouts.
fn commits_by_agents(files: &RunFiles) -> anyhow::Result<HashSet<String>> {
    let checkout = Checkout::new(files.top());
    let mut commits = checkout.committed_in_log("--branches")?;
    for users in checkout.other_worktrees()?.iter().chain([&checkout]) {
        if !users.top().starts_with(files.0.join("worktrees")) {
            commits = &commits - &users.committed_in_log("HEAD")?;
        }
    }
    Ok(commits)
}
