//! Gathers the work that there is on a job: in captures, and where an agent left it behind.

mod left_behind;

use schemars::JsonSchema;
use serde::Serialize;

use super::records::Revision;
use crate::git::Checkout;
use crate::project::Project;
use crate::support::ids;
use crate::tasks::tracker::bernstein::spawns::{Spawn, spawns_for};
use crate::work::choose::{Choice, choose};
use crate::work::{Capture, CaptureSummary, compare, kept};
use left_behind::LeftBehind;

/// Gives the ids of the tasks that an agent holds.
pub type TasksOf<'a> = &'a dyn Fn(&str) -> crate::support::error::Result<Vec<String>>;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkSource {
    Capture,
    /// The worktree of an agent that no longer holds the task.
    Worktree,
    /// The branch or the patch that is left of such a worktree.
    Branch,
}

#[derive(Clone)]
pub struct FoundWork {
    pub capture: Capture,
    pub place: WorkSource,
}

impl From<Capture> for FoundWork {
    fn from(capture: Capture) -> Self {
        let place = WorkSource::Capture;
        Self { capture, place }
    }
}

#[derive(Default)]
pub struct JobWork {
    /// The last state of each checkout's work, in the order of their claims.
    pub found: Vec<FoundWork>,
    /// The capture of this note is later than all of that, and is not in this repository.
    pub elsewhere: Option<Revision>,
}

impl JobWork {
    /// `task_ids` are nearest first.
    pub fn gather(
        project: &Project,
        checkout: &Checkout,
        task_ids: &[String],
        tasks_of: TasksOf<'_>,
    ) -> anyhow::Result<Self> {
        let spawns = spawns_for(task_ids, &project.workspace, &project.warnings);
        let mut job = Self::default();
        for task_id in task_ids.iter().rev() {
            let note = project.notes().task(task_id).latest()?;
            let mut task = Self::captured(checkout, task_id, note.as_ref())?;
            for (began_at, agent) in agents(task_id, note.as_ref(), &spawns) {
                let left = LeftBehind {
                    project,
                    tasks_of,
                    checkout,
                    task_id,
                    agent: &agent,
                };
                if let Some(found) = left.find_or_warn(&task.found) {
                    task.add_left_behind(found, began_at);
                }
            }
            if !task.found.is_empty() || task.elsewhere.is_some() {
                job.found.extend(task.found);
                job.elsewhere = task.elsewhere;
            }
        }
        let captures = job.found.iter_mut().map(|found| &mut found.capture);
        compare::defend_what_was_taken(checkout, &mut Vec::from_iter(captures))?;
        Ok(job)
    }

    pub fn choose(&self) -> Option<Choice<'_, FoundWork>> {
        choose(&self.found, |found| &found.capture)
    }

    pub fn most_hand_overs(&self) -> u32 {
        let vectors = self.found.iter().map(|found| found.capture.vector());
        vectors.map(|vector| vector.hand_overs).max().unwrap_or(0)
    }

    fn captured(
        checkout: &Checkout,
        task_id: &str,
        note: Option<&Revision>,
    ) -> anyhow::Result<Self> {
        let refs = kept::refs(checkout, Some(task_id))?;
        let mut captures = kept::last_of_each_track(checkout, &refs)?;
        let mut task = Self::default();
        if let Some(note) = note
            && let Some(noted) = &note.work
            && refs.iter().all(|kept| *kept.commit != noted.commit)
            && captures.iter().all(|it| !it.stands_for(&noted.commit))
            && !kept::has_later(&refs, noted, note.claimed_at_ms, &note.id)
        {
            match stand_in_for(checkout, note, noted, captures.last())? {
                Some(capture) => captures.push(capture),
                None if noted.file_count == 0 && note.git_sha.is_empty() => {}
                None => task.elsewhere = Some(note.clone()),
            }
        }
        task.found.extend(captures.into_iter().map(FoundWork::from));
        Ok(task)
    }

    /// What an agent left is later than its own captures, and than all from before it began.
    fn add_left_behind(&mut self, found: FoundWork, began_at: i64) {
        let agent = &found.capture.agent;
        self.elsewhere.take_if(|note| note.author == *agent);
        let is_earlier =
            |other: &FoundWork| other.capture.agent == *agent || other.capture.made_at < began_at;
        let last_earlier = self.found.iter().rposition(is_earlier);
        self.found
            .insert(last_earlier.map_or(0, |place| place + 1), found);
    }
}

/// The note's capture, which no ref keeps. If nothing was uncommitted, the commit that it was written on is as good.
fn stand_in_for(
    checkout: &Checkout,
    note: &Revision,
    noted: &CaptureSummary,
    last: Option<&Capture>,
) -> anyhow::Result<Option<Capture>> {
    let capture = Capture::find(checkout, &noted.commit)?;
    if capture.is_some() || noted.file_count > 0 {
        return Ok(capture);
    }
    let last = last.filter(|last| last.agent == note.author);
    let commit = Capture::find(checkout, &note.git_sha)?;
    Ok(commit.map(|commit| commit.into_work_of(&note.author, last)))
}

/// The agents that have worked on the task, each once and with the time when it began, earliest first.
fn agents(task_id: &str, note: Option<&Revision>, spawns: &[Spawn]) -> Vec<(i64, String)> {
    let its_spawns = spawns.iter().filter(|spawn| spawn.task_id == task_id);
    let mut agents: Vec<(i64, String)> = its_spawns
        .map(|spawn| (spawn.at as i64, spawn.agent.clone()))
        .collect();
    agents.extend(note.map(|note| (note.saved_at.timestamp(), note.author.clone())));
    agents.sort();
    let mut seen = std::collections::HashSet::new();
    agents.retain(|(_, agent)| ids::check_agent(agent).is_ok() && seen.insert(agent.clone()));
    agents
}
