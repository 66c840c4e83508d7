//! Finds the latest work on a job: in a capture, or where an agent left it behind.

use schemars::JsonSchema;
use serde::Serialize;

use crate::capture::{self, Capture, CaptureLabel, CaptureRef, Checkout, LeftOut, name_of};
use crate::ids;
use crate::note::revision::Revision;
use crate::task::holder::HeldTask;
use crate::tracker::Search;
use crate::tracker::bernstein::spawns::{Spawn, spawns_for};
use crate::workflow::context::Workflow;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkSource {
    Capture,
    /// The worktree of an agent that no longer holds the task.
    Worktree,
    /// The branch that the orchestrator kept of such a worktree.
    Branch,
}

pub enum LatestWork {
    Found(FoundWork),
    /// This note's capture is not in this repository.
    Elsewhere(Box<Revision>),
    None,
}

pub struct FoundWork {
    pub capture: Capture,
    pub place: WorkSource,
    pub agent: String,
    /// Of a worktree that was captured only now.
    pub left_out: Vec<LeftOut>,
}

enum WorkTrace {
    Captured(CaptureRef),
    LeftBy(String),
}

/// `task_ids` are nearest first. An attempt that changed nothing is passed over for the one before.
pub fn latest(
    workflow: &Workflow<'_>,
    checkout: &Checkout,
    task_ids: &[String],
) -> anyhow::Result<LatestWork> {
    let spawns = spawns_for(
        task_ids,
        &workflow.project.workspace,
        &workflow.project.warnings,
    );
    // A hook may have captured this checkout before it got its predecessor's work. That must not hide the work.
    let mut unnoted = None;
    for task_id in task_ids {
        let notes = workflow.store.task(task_id);
        let (key, note) = (notes.name(), notes.latest()?);
        let traces = traces(
            capture::kept(checkout, Some(key))?,
            note.as_ref(),
            spawns.iter().filter(|spawn| spawn.task_id == *task_id),
        );
        for trace in &traces {
            let found = match trace {
                WorkTrace::LeftBy(agent) => left_behind(workflow, checkout, key, agent, &traces)
                    .unwrap_or_else(|error| {
                        workflow.project.warnings.add(format!(
                            "{agent} may have left later work, which cannot be read: {error:#}"
                        ));
                        None
                    }),
                WorkTrace::Captured(kept) => {
                    let commit = match &note {
                        Some(note) if !workflow.has_commit(&kept.commit) => {
                            match stand_in(workflow, note) {
                                Some("") => continue,
                                Some(commit) => commit,
                                None => return Ok(LatestWork::Elsewhere(Box::new(note.clone()))),
                            }
                        }
                        _ => &kept.commit,
                    };
                    let capture = Capture::read(checkout, commit)?;
                    let is_telling =
                        capture.follows_earlier_work() || capture.has_changes(checkout)?;
                    is_telling.then(|| FoundWork {
                        capture,
                        place: WorkSource::Capture,
                        agent: kept.agent.clone(),
                        left_out: Vec::new(),
                    })
                }
            };
            let Some(found) = found else { continue };
            let is_noted = note.as_ref().is_some_and(|note| note.author == found.agent);
            match (found.capture.was_ever_in(checkout), unnoted.take()) {
                (true, own) if !is_noted && found.place == WorkSource::Capture => {
                    unnoted = own.or(Some(found))
                }
                (true, Some(own)) => return Ok(LatestWork::Found(own)),
                _ => return Ok(LatestWork::Found(found)),
            }
        }
    }
    Ok(unnoted.map_or(LatestWork::None, LatestWork::Found))
}

/// With nothing uncommitted, the commit that a note was written on is as good as its capture. It is empty before the first.
fn stand_in<'a>(workflow: &Workflow<'_>, note: &'a Revision) -> Option<&'a str> {
    let was_clean = note.work.as_ref().is_some_and(|work| work.file_count == 0);
    (was_clean && (note.git_sha.is_empty() || workflow.has_commit(&note.git_sha)))
        .then_some(&note.git_sha)
}

/// Where there may be work on one task, latest first.
fn traces<'a>(
    mut captures: Vec<CaptureRef>,
    note: Option<&Revision>,
    spawns: impl Iterator<Item = &'a Spawn>,
) -> Vec<WorkTrace> {
    if let Some((note, work)) = note.and_then(|note| Some((note, note.work.as_ref()?)))
        && captures.iter().all(|kept| kept.commit != work.commit)
    {
        let (reference, made_at) = (
            name_of(note.claimed_at_ms, &note.id),
            note.saved_at.timestamp(),
        );
        captures.push(CaptureRef {
            reference,
            commit: work.commit.clone(),
            agent: note.author.clone(),
            made_at,
        });
    }
    captures.sort_by(|a, b| b.name().cmp(a.name()));

    let mut agents: Vec<(i64, String)> = spawns
        .map(|spawn| (spawn.at as i64, spawn.agent.clone()))
        .collect();
    agents.extend(note.map(|note| (note.saved_at.timestamp(), note.author.clone())));
    agents.retain(|(_, agent)| ids::check_agent(agent).is_ok());
    agents.sort();
    let mut traces: Vec<WorkTrace> = captures.into_iter().map(WorkTrace::Captured).collect();
    for (began_at, agent) in agents {
        if traces
            .iter()
            .any(|trace| matches!(trace, WorkTrace::LeftBy(known) if *known == agent))
        {
            continue;
        }
        // What an agent left is later than its own captures, and than all from before it began.
        let is_earlier = |trace: &WorkTrace| match trace {
            WorkTrace::Captured(kept) => kept.agent == agent || kept.made_at < began_at,
            WorkTrace::LeftBy(_) => true,
        };
        traces.insert(
            traces.iter().position(is_earlier).unwrap_or(traces.len()),
            WorkTrace::LeftBy(agent),
        );
    }
    traces
}

/// What `agent` left in its worktree or, once that is gone, on a branch. Nothing, if it has gone on to another task there.
fn left_behind(
    workflow: &Workflow<'_>,
    here: &Checkout,
    key: &str,
    agent: &str,
    traces: &[WorkTrace],
) -> anyhow::Result<Option<FoundWork>> {
    let worktree = workflow.project.workspace.worktrees().join(agent);
    let found = |commit: &str, place, left_out| -> anyhow::Result<Option<FoundWork>> {
        let capture = Capture::read(here, commit)?;
        Ok(capture.has_changes(here)?.then(|| FoundWork {
            capture,
            place,
            agent: agent.to_owned(),
            left_out,
        }))
    };
    if worktree == here.top() {
        return Ok(None);
    }
    if worktree.join(".git").exists() {
        let is_another = |held: &HeldTask| workflow.store.task(&held.task.id).name() != key;
        if workflow
            .tracker
            .held_by(agent, Search::Quick)?
            .iter()
            .any(is_another)
        {
            return Ok(None);
        }
        let work = capture::take(
            &here.beside(&worktree),
            None,
            &CaptureLabel {
                key,
                agent,
                name: None,
            },
            &workflow.project.secrets,
        )?;
        return found(&work.commit, WorkSource::Worktree, work.left_out);
    }
    let last_capture = traces.iter().find_map(|trace| match trace {
        WorkTrace::Captured(kept) if kept.agent == agent => Some(kept),
        _ => None,
    });
    let is_later = |branch: &CaptureRef| {
        last_capture.is_none_or(|kept| {
            branch.made_at >= kept.made_at && !branch.is_in_history_of(here, &kept.commit)
        })
    };
    let patterns = [
        "heads/salvage/%",
        "remotes/*/salvage/%",
        "heads/agent/%",
        "graveyard/%-????????T??????Z",
    ];
    let branches = capture::branches(
        here,
        &patterns.map(|pattern| format!("refs/{}", pattern.replace('%', agent))),
    )?;
    // Only a salvage branch has the edits that were not committed.
    let best = branches
        .into_iter()
        .filter(is_later)
        .max_by_key(|branch| (branch.reference.contains("/salvage/"), branch.made_at));
    best.map_or(Ok(None), |branch| {
        found(&branch.commit, WorkSource::Branch, Vec::new())
    })
}
