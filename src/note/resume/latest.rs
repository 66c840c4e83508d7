//! Finds the latest work on a job: in a capture, or where an agent left it behind.

use schemars::JsonSchema;
use serde::Serialize;

use crate::ids;
use crate::note::capture::name_of;
use crate::note::context::Context;
use crate::note::revision::Revision;
use crate::tasks::holder::HeldTask;
use crate::tasks::spawns::{Spawn, spawns_for};
use crate::tasks::tracker::Search;
use crate::work::{self, Capture, Checkout, Kept, Label, LeftOut};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Capture,
    /// The worktree of an agent that no longer holds the task.
    Worktree,
    /// The branch that the orchestrator kept of such a worktree.
    Branch,
}

pub enum Latest {
    Found(Found),
    /// This note's capture is not in this repository.
    Elsewhere(Box<Revision>),
    None,
}

pub struct Found {
    pub capture: Capture,
    pub place: Place,
    pub agent: String,
    /// Of a worktree that was captured only now.
    pub left_out: Vec<LeftOut>,
}

enum Trace {
    Captured(Kept),
    LeftBy(String),
}

/// `task_ids` are nearest first. An attempt that changed nothing is passed over for the one before.
pub fn latest(
    context: &Context<'_>,
    checkout: &Checkout,
    task_ids: &[String],
) -> anyhow::Result<Latest> {
    let spawns = spawns_for(
        task_ids,
        &context.project.workspace,
        &context.project.warnings,
    );
    // A hook may have captured this checkout before it got its predecessor's work. That must not hide the work.
    let mut unnoted = None;
    for task_id in task_ids {
        let notes = context.store.task(task_id);
        let (key, note) = (notes.name(), notes.latest()?);
        let traces = traces(
            work::kept(checkout, Some(key))?,
            note.as_ref(),
            spawns.iter().filter(|spawn| spawn.task_id == *task_id),
        );
        for trace in &traces {
            let found = match trace {
                Trace::LeftBy(agent) => left_behind(context, checkout, key, agent, &traces)
                    .unwrap_or_else(|error| {
                        context.project.warnings.add(format!(
                            "{agent} may have left later work, which cannot be read: {error:#}"
                        ));
                        None
                    }),
                Trace::Captured(kept) => {
                    let commit = match &note {
                        Some(note) if !context.has_commit(&kept.commit) => {
                            match stand_in(context, note) {
                                Some("") => continue,
                                Some(commit) => commit,
                                None => return Ok(Latest::Elsewhere(Box::new(note.clone()))),
                            }
                        }
                        _ => &kept.commit,
                    };
                    let capture = Capture::read(checkout, commit)?;
                    let is_telling =
                        capture.follows_earlier_work() || capture.has_changes(checkout)?;
                    is_telling.then(|| Found {
                        capture,
                        place: Place::Capture,
                        agent: kept.agent.clone(),
                        left_out: Vec::new(),
                    })
                }
            };
            let Some(found) = found else { continue };
            let is_noted = note.as_ref().is_some_and(|note| note.author == found.agent);
            match (found.capture.was_ever_in(checkout), unnoted.take()) {
                (true, own) if !is_noted && found.place == Place::Capture => {
                    unnoted = own.or(Some(found))
                }
                (true, Some(own)) => return Ok(Latest::Found(own)),
                _ => return Ok(Latest::Found(found)),
            }
        }
    }
    Ok(unnoted.map_or(Latest::None, Latest::Found))
}

/// With nothing uncommitted, the commit that a note was written on is as good as its capture. It is empty before the first.
fn stand_in<'a>(context: &Context<'_>, note: &'a Revision) -> Option<&'a str> {
    let was_clean = note.work.as_ref().is_some_and(|work| work.file_count == 0);
    (was_clean && (note.git_sha.is_empty() || context.has_commit(&note.git_sha)))
        .then_some(&note.git_sha)
}

/// Where there may be work on one task, latest first.
fn traces<'a>(
    mut captures: Vec<Kept>,
    note: Option<&Revision>,
    spawns: impl Iterator<Item = &'a Spawn>,
) -> Vec<Trace> {
    if let Some((note, work)) = note.and_then(|note| Some((note, note.work.as_ref()?)))
        && captures.iter().all(|kept| kept.commit != work.commit)
    {
        let (reference, made_at) = (
            name_of(note.claimed_at_ms, &note.id),
            note.saved_at.timestamp(),
        );
        captures.push(Kept {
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
    let mut traces: Vec<Trace> = captures.into_iter().map(Trace::Captured).collect();
    for (began_at, agent) in agents {
        if traces
            .iter()
            .any(|trace| matches!(trace, Trace::LeftBy(known) if *known == agent))
        {
            continue;
        }
        // What an agent left is later than its own captures, and than all from before it began.
        let is_earlier = |trace: &Trace| match trace {
            Trace::Captured(kept) => kept.agent == agent || kept.made_at < began_at,
            Trace::LeftBy(_) => true,
        };
        traces.insert(
            traces.iter().position(is_earlier).unwrap_or(traces.len()),
            Trace::LeftBy(agent),
        );
    }
    traces
}

/// What `agent` left in its worktree or, once that is gone, on a branch. Nothing, if it has gone on to another task there.
fn left_behind(
    context: &Context<'_>,
    here: &Checkout,
    key: &str,
    agent: &str,
    traces: &[Trace],
) -> anyhow::Result<Option<Found>> {
    let worktree = context.project.workspace.worktrees().join(agent);
    let found = |commit: &str, place, left_out| -> anyhow::Result<Option<Found>> {
        let capture = Capture::read(here, commit)?;
        Ok(capture.has_changes(here)?.then(|| Found {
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
        let is_another = |held: &HeldTask| context.store.task(&held.task.id).name() != key;
        if context
            .tracker
            .held_by(agent, Search::Quick)?
            .iter()
            .any(is_another)
        {
            return Ok(None);
        }
        let work = work::capture(
            &here.beside(&worktree),
            None,
            &Label {
                key,
                agent,
                name: None,
            },
            &context.project.secrets,
        )?;
        return found(&work.commit, Place::Worktree, work.left_out);
    }
    let last_capture = traces.iter().find_map(|trace| match trace {
        Trace::Captured(kept) if kept.agent == agent => Some(kept),
        _ => None,
    });
    let is_later = |branch: &Kept| {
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
    let branches = work::branches(
        here,
        &patterns.map(|pattern| format!("refs/{}", pattern.replace('%', agent))),
    )?;
    // Only a salvage branch has the edits that were not committed.
    let best = branches
        .into_iter()
        .filter(is_later)
        .max_by_key(|branch| (branch.reference.contains("/salvage/"), branch.made_at));
    best.map_or(Ok(None), |branch| {
        found(&branch.commit, Place::Branch, Vec::new())
    })
}
