//! Joins Bernstein's tasks to their run, its cost and its agents, from the run's files or else from its server.

use std::collections::HashSet;
use std::io::{BufRead, Read};

use serde::Deserialize;

use super::BernsteinTracker;
use super::cost::{self, Cost};
use super::http::Server;
use super::roster::{Roster, RosterEntry};
use super::run::{RunBranch, RunFiles, RunTraces, outcomes};
use crate::store::workspace::Workspace;
use crate::support::error::{Result, Warnings};
use crate::support::input::{self, MIB};
use crate::support::threads::both;
use crate::tasks::queue::{self, QueuedTask};
use crate::tasks::tracker::{Listing, Session, Tracker};
use crate::tasks::{Detail, Phase, RunState, Task};

/// Reads the session of a server.
pub fn of_server(tracker: &BernsteinTracker, detail: Detail) -> Result<Session> {
    let BernsteinTracker {
        server,
        workspace,
        warnings,
        ..
    } = tracker;
    let files = RunFiles(workspace.sdd());
    // Without a journal the run is probably on another machine, so its server is asked while the tasks are listed.
    let mut inquiry = None;
    let (listing, mut traces, branch) = list_with_traces(&files, warnings, || {
        inquiry = (!workspace.journal().exists()).then(|| server.inquire_about_run());
        tracker.list(detail)
    })?;
    warn_of_stranded_tasks(&listing.tasks, warnings);
    if has_same_tasks(&files, &traces, &listing.tasks) {
        // From another container the orchestrator's process cannot be seen, but its server sees it.
        let has_ended = traces.log.as_ref().is_some_and(|log| log.is_complete);
        if traces.is_alive == Some(false) && !has_ended {
            traces.is_alive = Some(matches!(server.is_orchestrator_alive(), Ok(Some(true))));
        }
        return Ok(of_local_run(
            listing, traces, branch, &files, workspace, warnings,
        ));
    }

    let (traces, cost) = inquiry
        .unwrap_or_else(|| server.inquire_about_run())
        .answers();
    let mut traces = traces.unwrap_or_else(|error| {
        warnings.add(format!("the state of the run is unknown: {error}"));
        RunTraces::default()
    });
    let agents = files
        .roster(warnings)
        .or_else(|| servers_roster(server, &listing.tasks, warnings));
    Ok(assemble(listing, &mut traces, cost, agents, workspace))
}

/// Reads the run's files and its branch while `list` reads the tasks. The traces are those of a moment before the listing, so that a
/// run which is seen to be over has made no later change to the tasks.
pub fn list_with_traces(
    files: &RunFiles,
    warnings: &Warnings,
    list: impl FnOnce() -> Result<Listing> + Send,
) -> Result<(Listing, RunTraces, anyhow::Result<Option<RunBranch>>)> {
    let moment = files.moment(warnings);
    let read = || {
        let traces = files.traces_as_of(moment, warnings);
        let branch = traces
            .log
            .as_ref()
            .map_or(Ok(None), |log| RunBranch::read(files, log));
        (traces, branch)
    };
    // Each thread has a heap of its own. What is read here is soon freed, and this thread then has use for that room.
    let ((traces, branch), listing) = both(read, list)?;
    Ok((listing?, traces, branch))
}

/// Reads the session of a run whose files are on this machine.
pub fn of_local_run(
    listing: Listing,
    mut traces: RunTraces,
    branch: anyhow::Result<Option<RunBranch>>,
    files: &RunFiles,
    workspace: &Workspace,
    warnings: &Warnings,
) -> Session {
    let cost = cost::read(
        &files.runtime("costs"),
        traces.id.as_deref(),
        &listing.tasks,
        listing.tenant.as_deref(),
    );
    let agents = files.roster(warnings);
    let mut session = assemble(listing, &mut traces, cost, agents, workspace);
    let had_no_agent = traces.log.as_ref().is_none_or(|log| log.spawns.is_empty());
    if session.run.state == RunState::Died && had_no_agent {
        let cause =
            |line| format!("The orchestrator died before its first agent. Its log ends: {line}");
        session.run.cause = files.last_logged_line().map(cause);
    }
    if let Some(log) = traces.log {
        outcomes::add_to(&mut session, files, log, branch, warnings);
    }
    session.run.is_local = true;
    session
}

/// If the `traces` are of an earlier run, its id and its log are taken out of them.
pub fn assemble(
    listing: Listing,
    traces: &mut RunTraces,
    mut cost: Option<Cost>,
    agents: Option<Vec<RosterEntry>>,
    workspace: &Workspace,
) -> Session {
    if traces.are_of_an_earlier_run(&listing.tasks) {
        *traces = traces.of_successor();
        cost = None;
    }
    if let (Some(cost), Some(log)) = (&mut cost, &traces.log) {
        // A restarted orchestrator keeps the tasks, and counts the cost anew.
        let mut claims = listing.tasks.iter().filter_map(|task| task.claimed_at);
        let was_restarted = claims.any(|time| Some(time) < log.started_at);
        cost.is_partial |= was_restarted || cost.lacks_some_of(&log.spawns);
    }
    cost.take_if(|cost| cost.is_partial && cost.dollars == 0.0);
    let run = traces.run(&listing.tasks, listing.written_at);
    let mut agents = agents.unwrap_or_default();
    if traces.is_visible {
        agents.iter_mut().for_each(RosterEntry::check_process);
    }
    let roster =
        Roster::new(&agents, traces.log.as_ref(), run.state).with_worktrees(&workspace.worktrees());
    Session::new(listing, &roster, run, cost)
}

/// Whether the server that listed `tasks` is the one that writes `files`.
fn has_same_tasks(files: &RunFiles, traces: &RunTraces, tasks: &[Task]) -> bool {
    #[derive(Deserialize)]
    struct FirstRecord {
        id: String,
    }
    let mut first = String::new();
    let journal = input::open(&files.runtime("tasks.jsonl"));
    let has_journal =
        journal.is_ok_and(|journal| journal.take(2 * MIB as u64).read_line(&mut first).is_ok());
    let starts_alike = match input::json::<FirstRecord>(&first) {
        Ok(first) => tasks.iter().any(|task| task.id == first.id),
        Err(_) => has_journal && first.is_empty() && tasks.is_empty(),
    };
    starts_alike
        || traces
            .log
            .as_ref()
            .is_some_and(|log| log.names_any_of(tasks))
}

/// The server lists every task along with its roster, so it is asked only if a claim may be the orchestrator's.
fn servers_roster(
    server: &Server,
    tasks: &[Task],
    warnings: &Warnings,
) -> Option<Vec<RosterEntry>> {
    tasks
        .iter()
        .find(|task| task.can_be_held() && !task.claim.is_an_agents_own())?;
    let warn = |error| warnings.add(format!("which agents are alive is unknown: {error}"));
    server.roster().map_err(warn).ok()
}

/// A task that waits on a middle attempt of a finished job is ready, but the server will never hand it out.
fn warn_of_stranded_tasks(tasks: &[Task], warnings: &Warnings) {
    let done = || tasks.iter().filter(|task| task.phase() == Phase::Done);
    if done().all(|task| task.extras.retry_of == task.extras.original_task_id) {
        return;
    }
    let known_to_server: HashSet<&str> = done()
        .flat_map(|task| task.earlier_attempts().chain([task.id.as_str()]))
        .collect();
    for QueuedTask { task, ready } in queue::queue(tasks) {
        if ready
            && let Some(attempt) = task
                .depends_on
                .iter()
                .find(|id| !known_to_server.contains(id.as_str()))
        {
            warnings.add(format!(
                "task {} is ready, but Bernstein will not start it: the server does not count the job of {attempt} \
                 as done, since a much later retry finished it; cancel the task and add it again",
                task.id
            ));
        }
    }
}
