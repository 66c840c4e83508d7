//! Reads a whole session: its tasks, who holds them, their run and its cost.

use std::io::{BufRead, Read};

use serde::Deserialize;

use super::bernstein::cost::{self, Cost};
use super::bernstein::http::{RunInquiry, Server};
use super::bernstein::roster::{Roster, RosterEntry};
use super::bernstein::run::{RunFiles, RunTraces};
use super::source::{Listing, Origin, Source};
use crate::error::{Result, Warnings};
use crate::input::{self, MIB};
use crate::task::holder::Holder;
use crate::task::run::Run;
use crate::task::{Detail, Task, queue};
use crate::workspace::Workspace;

pub struct Session {
    pub tasks: Vec<Task>,
    pub origin: Origin,
    pub run: Run,
    pub cost: Option<Cost>,
}

impl Session {
    pub fn read(
        source: &Source,
        detail: Detail,
        workspace: &Workspace,
        warnings: &Warnings,
    ) -> Result<Self> {
        let server = source.server();
        let files = source.run_files(workspace);
        // Before the tasks, so that a run which is seen to be over has no later change to them.
        let traces = files
            .as_ref()
            .map(|files| files.traces(warnings))
            .unwrap_or_default();
        let inquiry = server
            .filter(|_| !workspace.journal().exists())
            .map(Server::inquire_about_run);
        let Listing {
            mut tasks,
            origin,
            tenant,
            written_at,
        } = source.list(detail, workspace, warnings)?;

        let files =
            files.filter(|files| server.is_none() || has_same_tasks(files, &traces, &tasks));
        let (traces, server_cost) = match (server, &files) {
            (Some(server), None) => ask(
                inquiry.unwrap_or_else(|| server.inquire_about_run()),
                warnings,
            ),
            (Some(server), Some(_)) => (confirm_death(traces, server), None),
            (None, _) => (traces, None),
        };
        let is_earlier = traces.are_of_an_earlier_run(&tasks);
        let traces = if is_earlier {
            traces.of_successor()
        } else {
            traces
        };
        let run = traces.run(&tasks, written_at);
        let cost = match &files {
            _ if is_earlier => None,
            Some(files) => cost::read(
                &files.runtime("costs"),
                run.id.as_deref(),
                &tasks,
                tenant.as_deref(),
            ),
            None => server_cost,
        };

        let roster_path = files
            .as_ref()
            .map_or(workspace.runtime("agents.json"), |files| {
                files.runtime("agents.json")
            });
        let agents = RosterEntry::read_all(&roster_path, warnings)
            .or_else(|| servers_roster(server.filter(|_| files.is_none())?, &tasks, warnings));
        let roster = Roster::new(&agents.unwrap_or_default(), traces.log.as_ref(), run.state)
            .with_worktrees(&workspace.worktrees());
        for task in &mut tasks {
            let holder = roster.holder_of(task);
            task.holder = holder.as_ref().and_then(Holder::agent).map(str::to_owned);
            task.holder_alive = holder
                .filter(|_| task.can_be_held())
                .and_then(|holder| holder.is_alive(run.state));
            task.cost_usd = cost
                .as_ref()
                .and_then(|cost| cost.by_task.get(&task.id))
                .copied()
                .map(cost::rounded);
        }
        queue::find_shared_files(&mut tasks);
        let cost = cost.map(|cost| Cost {
            is_partial: cost.is_partial || was_restarted(&traces, &tasks),
            ..cost
        });
        Ok(Self {
            tasks,
            origin,
            run: Run {
                is_local: files.is_some(),
                ..run
            },
            cost,
        })
    }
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

fn ask(inquiry: RunInquiry, warnings: &Warnings) -> (RunTraces, Option<Cost>) {
    let (traces, cost) = inquiry.answers();
    let warn = |error| warnings.add(format!("the state of the run is unknown: {error}"));
    (traces.map_err(warn).unwrap_or_default(), cost)
}

/// From another container the orchestrator's process cannot be seen, but its server sees it.
fn confirm_death(mut traces: RunTraces, server: &Server) -> RunTraces {
    if traces.is_alive == Some(false) && !traces.log.as_ref().is_some_and(|log| log.is_complete) {
        traces.is_alive = Some(matches!(server.is_orchestrator_alive(), Ok(Some(true))));
    }
    traces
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

/// A restarted orchestrator keeps the tasks, and counts the cost anew.
fn was_restarted(traces: &RunTraces, tasks: &[Task]) -> bool {
    let started_at = traces.log.as_ref().and_then(|log| log.started_at);
    started_at.is_some_and(|start| {
        tasks
            .iter()
            .any(|task| task.claimed_at.is_some_and(|claimed| claimed < start))
    })
}
