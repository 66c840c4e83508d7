//! Finds the latest work on a job: in a capture, or where an agent left it behind.

use schemars::JsonSchema;
use serde::Serialize;

use crate::capture::{self, Capture, CaptureLabel, CaptureRef, Checkout, LeftOut};
use crate::ids;
use crate::note::Revision;
use crate::task::HeldTask;
use crate::tracker::Search;
use crate::tracker::bernstein::spawns::{Spawn, spawns_for};
use crate::workflow::open::Workflow;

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
    /// The files that were left out, if the work is in a worktree and was captured only now.
    pub left_out: Vec<LeftOut>,
}

enum WorkTrace {
    Captured(CaptureRef),
    LeftBy(String),
}

/// `task_ids` are nearest first. An attempt that changed nothing is passed over for the one before it.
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
    // A hook may have captured this checkout before it got its predecessor's work. That capture must not hide the work,
    // so it is set aside until it is known whether the checkout has had the work.
    let mut own_unnoted = None;
    for task_id in task_ids {
        let notes = workflow.notes.task(task_id);
        let note = notes.latest()?;
        let its_spawns = spawns.iter().filter(|spawn| spawn.task_id == *task_id);
        let traces = traces(
            capture::refs(checkout, Some(&notes.key))?,
            note.as_ref(),
            its_spawns,
        );
        for trace in &traces {
            let candidate = match trace {
                WorkTrace::LeftBy(agent) => {
                    left_behind_or_warn(workflow, checkout, &notes.key, agent, &traces)
                }
                WorkTrace::Captured(reference) => {
                    captured(workflow, checkout, reference, note.as_ref())?
                }
            };
            let found = match candidate {
                LatestWork::Found(found) => found,
                LatestWork::None => continue,
                elsewhere @ LatestWork::Elsewhere(_) => return Ok(elsewhere),
            };
            if !found.capture.was_ever_in(checkout) {
                return Ok(LatestWork::Found(found));
            }
            let is_noted = note.as_ref().is_some_and(|note| note.author == found.agent);
            if is_noted || found.place != WorkSource::Capture {
                return Ok(LatestWork::Found(own_unnoted.unwrap_or(found)));
            }
            own_unnoted.get_or_insert(found);
        }
    }
    Ok(own_unnoted.map_or(LatestWork::None, LatestWork::Found))
}

fn captured(
    workflow: &Workflow<'_>,
    checkout: &Checkout,
    reference: &CaptureRef,
    note: Option<&Revision>,
) -> anyhow::Result<LatestWork> {
    let mut commit = &reference.commit;
    let is_here = workflow.git().has_commit(commit);
    if !is_here && let Some(note) = note {
        // If nothing was uncommitted, the commit that the note was written on is as good as its capture.
        let was_clean = note.work.as_ref().is_some_and(|work| work.file_count == 0);
        if was_clean && note.git_sha.is_empty() {
            return Ok(LatestWork::None);
        }
        if !was_clean || !workflow.git().has_commit(&note.git_sha) {
            return Ok(LatestWork::Elsewhere(Box::new(note.clone())));
        }
        commit = &note.git_sha;
    }
    let capture = Capture::read(checkout, commit)?;
    if !capture.follows_earlier_work() && !capture.has_changes(checkout)? {
        return Ok(LatestWork::None);
    }
    Ok(LatestWork::Found(FoundWork {
        capture,
        place: WorkSource::Capture,
        agent: reference.agent.clone(),
        left_out: Vec::new(),
    }))
}

fn left_behind_or_warn(
    workflow: &Workflow<'_>,
    here: &Checkout,
    key: &str,
    agent: &str,
    traces: &[WorkTrace],
) -> LatestWork {
    match left_behind(workflow, here, key, agent, traces) {
        Ok(found) => found.map_or(LatestWork::None, LatestWork::Found),
        Err(error) => {
            workflow.project.warnings.add(format!(
                "{agent} may have left later work, which cannot be read: {error:#}"
            ));
            LatestWork::None
        }
    }
}

/// Where there may be work on one task, latest first.
fn traces<'a>(
    mut captures: Vec<CaptureRef>,
    note: Option<&Revision>,
    spawns: impl Iterator<Item = &'a Spawn>,
) -> Vec<WorkTrace> {
    if let Some((note, work)) = note.and_then(|note| Some((note, note.work.as_ref()?)))
        && captures.iter().all(|capture| capture.commit != work.commit)
    {
        let reference = capture::name_of(note.claimed_at_ms, &note.id);
        let made_at = note.saved_at.timestamp();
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
            WorkTrace::Captured(capture) => capture.agent == agent || capture.made_at < began_at,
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
        let is_another = |held: &HeldTask| ids::task_key(&held.task.id) != key;
        if workflow
            .held_by(agent, Search::Quick)?
            .iter()
            .any(is_another)
        {
            return Ok(None);
        }
        let work = capture::take(
            &Checkout::new(&worktree),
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
        WorkTrace::Captured(capture) if capture.agent == agent => Some(capture),
        _ => None,
    });
    let is_later = |branch: &CaptureRef| {
        last_capture.is_none_or(|capture| {
            branch.made_at >= capture.made_at && !branch.is_in_history_of(here, &capture.commit)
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
