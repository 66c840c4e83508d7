//! Chooses a job's current work, brings it into this checkout, and tells what became of that.

use super::deliver::Brought;
use super::report;
use super::request::Delivery;
use super::work::{OtherWork, ResumedWork, WorkState};
use crate::git::Checkout;
use crate::notes::agent;
use crate::notes::capturing::{self, Writer};
use crate::notes::job_work::{FoundWork, JobWork, WorkSource};
use crate::notes::lineage::Lineage;
use crate::notes::open::Workflow;
use crate::notes::records::Revision;
use crate::support::error::{Error, Result};
use crate::tasks::tracker::Search;
use crate::work::choose::Reason;
use crate::work::resume::{self, JobFacts};
use crate::work::{Capture, Recorder, kept, left_on_branch, task};

const MOST_OTHERS: usize = 3;

pub struct Bringer<'a> {
    pub workflow: &'a Workflow<'a>,
    pub lineage: &'a Lineage,
    /// The capture that the caller named.
    pub named: Option<Capture>,
    pub delivery: Delivery<'a>,
}

impl Bringer<'_> {
    /// The task is claimed only if its work comes, or if it has none here. A claim that fails is the one error.
    pub fn bring(&self) -> Result<Brought> {
        let mut brought = match self.try_to_bring() {
            Ok(brought) => brought,
            Err(error) => {
                let error = match error.downcast::<Error>() {
                    Ok(of_claim) => return Err(of_claim),
                    Err(error) => Error::from(error).context("the work could not be brought here"),
                };
                let mut failed = Brought::default();
                failed.work.state = WorkState::Failed;
                failed.error = Some(error);
                failed
            }
        };
        self.workflow.project.secrets.redact_all(&mut brought.work);
        Ok(brought)
    }

    fn try_to_bring(&self) -> anyhow::Result<Brought> {
        let project = self.workflow.project;
        let task_ids = self.lineage.certain_ids();
        let note = self.workflow.notes.first_latest(&task_ids)?;
        let Some(checkout) = project.checkout() else {
            let has_edits =
                |note: &Revision| note.work.as_ref().is_some_and(|it| it.file_count > 0);
            let work = note.filter(has_edits).map(|note| self.unavailable(&note));
            return self.take_without_work(work.unwrap_or_default());
        };
        let writer = Writer::new(checkout, self.delivery.options.dry_run)?;
        let checkout = &writer.checkout;
        let mut job = self.gather(checkout, &task_ids)?;
        let mut recorder = writer.recorder(project, self.delivery.agent)?;
        let task = self.delivery.task;
        if job.found.is_empty() && !task.is_newly_claimed {
            job.found
                .extend(task::capture_tip(&mut recorder, task)?.map(FoundWork::from));
        }
        let (found, reason, mut others) = match (&self.named, &job.elsewhere, job.choose()) {
            (Some(named), _, _) => (named_work(named), Reason::Named, Vec::new()),
            (None, Some(note), _) => {
                drop(recorder);
                return self.take_without_work(self.unavailable(note));
            }
            (None, None, None) => {
                drop(recorder);
                let mut work = self.offer(checkout)?;
                let rivals = self.work_of_rivals(checkout)?;
                work.other_work = rivals.iter().map(OtherWork::of).collect();
                return self.take_without_work(work);
            }
            (None, None, Some(choice)) => {
                let others = choice.others.iter().map(|it| it.capture.clone()).collect();
                let found = self.as_it_was_left(checkout, choice.current)?;
                (found, choice.reason, others)
            }
        };
        let noted = note.as_ref().map(|note| capture_of(checkout, note));
        let noted = noted.transpose()?.flatten();
        let mut work = report::describe(&found, reason);
        work.is_later_than_note =
            note.is_some_and(|note| is_later_than(&found, &note, noted.as_ref()));

        if self.named.is_none() {
            others.extend(self.work_of_rivals(checkout)?);
            self.warn_of_absent_work(checkout, &task_ids, &found.capture)?;
        }
        self.name_others(&recorder, &others, &mut work)?;
        let job = JobFacts {
            is_named: self.named.is_some(),
            is_from_branch: found.place == WorkSource::Branch,
            hand_overs: job.most_hand_overs(),
            noted: noted.as_ref().filter(|_| self.named.is_none()),
        };
        self.delivery.deliver(&writer, recorder, &found, job, work)
    }

    fn as_it_was_left(&self, checkout: &Checkout, found: &FoundWork) -> anyhow::Result<FoundWork> {
        let removed = agent::of_removed_worktrees(self.workflow.project);
        if removed.contains(&found.capture.agent)
            && let Some(capture) = left_on_branch(checkout, &found.capture)?
        {
            let place = WorkSource::Branch;
            return Ok(FoundWork { capture, place });
        }
        Ok(found.clone())
    }

    /// A task that the agent held already stays on the branch that it has here.
    fn take_without_work(&self, work: ResumedWork) -> anyhow::Result<Brought> {
        let project = self.workflow.project;
        (self.delivery.claim)()?;
        let task = self.delivery.task;
        let is_placed = |checkout| task::branch_here(&checkout, &task.task_id).is_some();
        let stays = !task.is_newly_claimed && project.checkout().is_some_and(is_placed);
        if !stays && !self.delivery.options.dry_run {
            capturing::take_up(project, self.delivery.agent, task, false);
        }
        Ok(Brought {
            work,
            ..Brought::default()
        })
    }

    fn gather(&self, checkout: &Checkout, task_ids: &[String]) -> anyhow::Result<JobWork> {
        let tasks_of = |agent: &str| {
            let held = self.workflow.held_by(agent, Search::Quick)?;
            Ok(held.into_iter().map(|held| held.task.id).collect())
        };
        JobWork::gather(self.workflow.project, checkout, task_ids, &tasks_of)
    }

    fn name_others(
        &self,
        recorder: &Recorder<'_>,
        others: &[Capture],
        work: &mut ResumedWork,
    ) -> anyhow::Result<()> {
        for other in others {
            if work.other_work.len() < MOST_OTHERS
                && !resume::has_here(recorder, &self.delivery.task.task_id, other)?
            {
                work.other_work.push(OtherWork::of(other));
            }
        }
        let is_alone = |reason| ![Reason::CameFirst, Reason::TakenUpLast].contains(&reason);
        if !work.other_work.is_empty() && work.reason.is_some_and(is_alone) {
            work.reason = Some(Reason::TakenUpLast);
        }
        Ok(())
    }

    /// Two clones may each have made an attempt at the job. The other's work is named, and not brought.
    fn work_of_rivals(&self, checkout: &Checkout) -> anyhow::Result<Vec<Capture>> {
        let mut captures = Vec::new();
        let task_id = &self.delivery.task.task_id;
        for rival in self.workflow.tracker.rival_attempts(task_id)? {
            let job = self.gather(checkout, &[rival])?;
            captures.extend(job.choose().map(|it| it.current.capture.clone()));
        }
        Ok(captures)
    }

    fn offer(&self, checkout: &Checkout) -> anyhow::Result<ResumedWork> {
        let mut work = ResumedWork::default();
        if self.lineage.is_by_title {
            let job = self.gather(checkout, &self.lineage.earlier_runs)?;
            if let Some(choice) = job.choose() {
                work = report::describe(choice.current, choice.reason);
                work.state = WorkState::Offered;
            }
        }
        Ok(work)
    }

    fn unavailable(&self, note: &Revision) -> ResumedWork {
        self.warn_of_absent(note);
        let noted = note.work.clone().unwrap_or_default();
        ResumedWork {
            state: WorkState::Unavailable,
            commit: Some(noted.commit),
            agent: Some(note.author.clone()),
            branch: note.git_branch.clone(),
            files: noted.files,
            ..ResumedWork::default()
        }
    }

    /// Work that began afresh must not hide that an earlier holder's edits never reached this repository.
    fn warn_of_absent_work(
        &self,
        checkout: &Checkout,
        task_ids: &[String],
        chosen: &Capture,
    ) -> anyhow::Result<()> {
        if chosen.vector().hand_overs > 0 {
            return Ok(());
        }
        for task_id in task_ids {
            let mut notes = self.workflow.notes.task(task_id).revisions()?;
            if let Some(note) = notes.rfind(|note| note.author != chosen.agent)
                && note.work.as_ref().is_some_and(|noted| noted.file_count > 0)
                && capture_of(checkout, &note)?.is_none()
                && kept::work_of(checkout, task_id)?
                    .iter()
                    .all(|other| other.agent != note.author)
            {
                self.warn_of_absent(&note);
            }
        }
        Ok(())
    }

    fn warn_of_absent(&self, note: &Revision) {
        self.workflow.project.warnings.add(format!(
            "the edits that {} made for this task are not in this repository",
            note.author
        ));
    }
}

fn capture_of(checkout: &Checkout, note: &Revision) -> anyhow::Result<Option<Capture>> {
    match &note.work {
        Some(noted) => kept::find(checkout, &note.task_id, &noted.commit),
        None => Ok(None),
    }
}

fn named_work(named: &Capture) -> FoundWork {
    match named.is_capture {
        true => named.clone().into(),
        false => named.clone().into_work_of(&named.agent, None).into(),
    }
}

fn is_later_than(found: &FoundWork, note: &Revision, noted: Option<&Capture>) -> bool {
    let capture = &found.capture;
    let is_copy = note
        .work
        .as_ref()
        .is_some_and(|work| capture.stands_for(&work.commit));
    if is_copy || note.git_sha == *capture.commit || noted.is_some_and(|it| it.tree == capture.tree)
    {
        return false;
    }
    match noted {
        _ if found.place != WorkSource::Capture => true,
        Some(noted) if noted.facts.order > 0 => capture.vector().includes(&noted.vector()),
        _ => capture.place_in_time() > note.saved_at.timestamp_millis().unsigned_abs(),
    }
}
