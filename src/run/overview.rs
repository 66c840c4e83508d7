//! How the jobs of a snapshot stand to each other: what waits on what, and which note goes with which.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::snapshot::PartialState;
use super::snapshot::notes::SnapshotNote;
use crate::tasks::queue::{Readiness, Wait, urgency};
use crate::tasks::{Group, Job, JobIndex, Phase};

pub struct Overview<'a> {
    pub state: &'a PartialState,
    pub index: JobIndex<'a>,
    readiness: Readiness<'a>,
    notes: HashMap<&'a str, &'a SnapshotNote>,
    /// The unfinished parts of each task that has any.
    parts: HashMap<&'a str, Vec<&'a str>>,
    /// The ids of the jobs that made a gate of the night match.
    offenders: HashSet<&'a str>,
}

/// One side of a wait: a job, or finished work in a repository.
#[derive(Debug, Serialize)]
pub struct Link<'a> {
    pub kind: LinkKind,
    /// Null for a repository.
    pub task_id: Option<&'a str>,
    /// Or the repository's name. Null for an id that no task has.
    pub title: Option<&'a str>,
    pub state: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    Dependency,
    Files,
    Part,
    Repository,
}

/// A question that a note leaves open.
pub struct OpenQuestion<'a> {
    pub text: &'a str,
    pub asked_in: &'a SnapshotNote,
}

impl<'a> Overview<'a> {
    pub fn of(state: &'a PartialState) -> Self {
        let tasks = state.all_tasks();
        let index = JobIndex::of(tasks);
        let mut parts: HashMap<&str, Vec<&str>> = HashMap::new();
        for job in index.jobs.iter().filter(|job| job.is_unfinished()) {
            if let Some(parent) = job.parent_id() {
                parts.entry(parent).or_default().push(&job.task.id);
            }
        }
        let notes = state.notes.iter().map(|it| (&*it.task_id, it));
        let offenders = state.violations().flat_map(|it| &it.jobs);
        Self {
            state,
            index,
            readiness: Readiness::of(tasks),
            notes: notes.collect(),
            parts,
            offenders: offenders.map(|job| &*job.id).collect(),
        }
    }

    /// Where `index.jobs` has the jobs of `group`, in the order that they are shown.
    pub fn positions_in(&self, group: Group) -> Vec<usize> {
        let jobs = &self.index.jobs;
        let mut positions: Vec<usize> = (0..jobs.len())
            .filter(|at| jobs[*at].group() == group)
            .collect();
        match group {
            // As `next_steps` has them: a retry queues from when it was created, not its job.
            Group::Next => positions.sort_by_cached_key(|at| {
                let job = &jobs[*at];
                (!self.is_ready(job), urgency(job.task), job.position)
            }),
            // A failure is usually the cause of the blocked jobs, so it must not fall behind a cap.
            Group::Attention => positions.sort_by_key(|at| {
                !matches!(
                    jobs[*at].phase,
                    Phase::Failed | Phase::Lost | Phase::InFlight
                )
            }),
            _ => {}
        }
        positions
    }

    /// What needs attention first, then what is in flight, and then what comes next in its order.
    pub fn by_urgency(&self) -> impl Iterator<Item = &Job<'a>> {
        let groups = Group::BY_URGENCY.into_iter();
        let positions = groups.flat_map(|group| self.positions_in(group));
        positions.map(|at| &self.index.jobs[at])
    }

    /// A done job does too, if it may be only a draft or has made a gate match.
    pub fn needs_a_person(&self, job: &Job<'_>) -> bool {
        let is_in_doubt = job.task.was_auto_completed() || self.offenders.contains(&*job.task.id);
        job.group() == Group::Attention || (job.phase == Phase::Done && is_in_doubt)
    }

    /// Where `index.jobs` has the jobs that need a person, the done ones last.
    pub fn in_trouble(&self) -> Vec<usize> {
        let mut done = self.positions_in(Group::Done);
        done.retain(|at| self.needs_a_person(&self.index.jobs[*at]));
        [self.positions_in(Group::Attention), done].concat()
    }

    pub fn note_of(&self, job: &Job<'_>) -> Option<&'a SnapshotNote> {
        self.notes.get(&*job.task.id).copied()
    }

    pub fn is_ready(&self, job: &Job<'_>) -> bool {
        job.phase == Phase::Open && self.readiness.waits_of(job.task).is_empty()
    }

    pub fn waits_of(&self, job: &Job<'a>) -> Vec<Link<'a>> {
        let link = |wait| match wait {
            Wait::Task(id) => self.link(LinkKind::Dependency, id),
            Wait::Files(id) => self.link(LinkKind::Files, id),
            Wait::Repository(name) => Link {
                kind: LinkKind::Repository,
                task_id: None,
                title: Some(name),
                state: None,
            },
        };
        match job.phase {
            Phase::Open | Phase::Blocked | Phase::AwaitsApproval => {
                let waits = self.readiness.waits_of(job.task);
                waits.into_iter().map(link).collect()
            }
            Phase::Delegated => {
                let parts = self.parts.get(&*job.task.id).into_iter().flatten();
                parts.map(|id| self.link(LinkKind::Part, id)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The jobs that wait on `job`.
    pub fn held_up_by(&self, job: &Job<'a>) -> Vec<Link<'a>> {
        let waiting = |other: &Job<'a>| {
            let wait = self
                .waits_of(other)
                .into_iter()
                .find(|wait| wait.task_id == Some(&job.task.id))?;
            Some(self.link(wait.kind, &other.task.id))
        };
        self.index.jobs.iter().filter_map(waiting).collect()
    }

    /// Each once, though the parts of a split job all carry its note.
    pub fn open_questions(&self) -> Vec<OpenQuestion<'a>> {
        let mut seen = HashSet::new();
        let mut questions = Vec::new();
        for job in self.index.jobs.iter().filter(|job| job.is_unfinished()) {
            if let Some(asked_in) = self.note_of(job).filter(|it| seen.insert(&it.note.id)) {
                let texts = asked_in.note.checkpoint.open_questions.iter();
                questions.extend(texts.map(|text| OpenQuestion { text, asked_in }));
            }
        }
        questions
    }

    /// A dependency names one attempt, but it is the whole job that is waited on.
    fn link(&self, kind: LinkKind, task_id: &'a str) -> Link<'a> {
        let job = self.index.get(task_id);
        Link {
            kind,
            task_id: Some(job.map_or(task_id, |job| &job.task.id)),
            title: job.map(|job| &*job.task.title),
            state: job.map(Job::state),
        }
    }
}
