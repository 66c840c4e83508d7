//! Chooses a job's current work, brings it into this checkout, and tells what became of that.

use super::work::{OtherWork, ResumedWork, WorkState};
use super::{MOST_COMMITS, ResumeOptions};
use crate::advice::Advice;
use crate::error::Error;
use crate::git;
use crate::note::Revision;
use crate::tracker::Search;
use crate::words::some_of;
use crate::work::choose::Reason;
use crate::work::{self, BringReport, Bringing, Capture, Checkout, Conflict, HeldHere};
use crate::work::{Outcome, Recorder, SwitchRefused};
use crate::workflow::capturing::{Writer, conflict_error};
use crate::workflow::job_work::{FoundWork, JobWork, WorkSource};
use crate::workflow::lineage::Lineage;
use crate::workflow::open::Workflow;

const MOST_OTHERS: usize = 3;
/// These make an agent's client or a shell run commands, so whoever wrote them can run code here.
const RUN_COMMANDS: [&str; 9] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".mcp.json",
    ".envrc",
];

/// A conflict or a failure comes beside the result, since the rest of the brief is still worth having.
#[derive(Default)]
pub struct Brought {
    pub work: ResumedWork,
    /// The files in which the latest note had an edit that is gone.
    pub gone_files: Vec<String>,
    pub error: Option<Error>,
}

pub struct Bringer<'a> {
    pub workflow: &'a Workflow<'a>,
    pub lineage: &'a Lineage,
    pub task: &'a HeldHere,
    pub agent: &'a str,
    pub options: &'a ResumeOptions,
    /// The capture that the caller named.
    pub named: Option<Capture>,
}

impl Bringer<'_> {
    pub fn bring(&self) -> Brought {
        let mut brought = self.try_to_bring().unwrap_or_else(|error| {
            let error = match error.downcast::<SwitchRefused>() {
                Ok(refusal) => self.switch_refusal(refusal),
                Err(error) => Error::from(error).context("the work could not be brought here"),
            };
            let mut failed = Brought::default();
            failed.work.state = WorkState::Failed;
            failed.error = Some(error);
            failed
        });
        if let Some(base) = &brought.work.missing_base {
            let branch = base.branch.as_deref().unwrap_or("its branch");
            self.workflow.project.warnings.add(format!(
                "the work starts from commit {}, which this checkout lacks and {branch} has; only the work's own changes are brought, so pull that commit if it has been pushed",
                git::short(&base.commit)
            ));
        }
        self.workflow.project.secrets.redact_all(&mut brought.work);
        brought
    }

    fn switch_refusal(&self, refusal: SwitchRefused) -> Error {
        let error = Error::refused(format!(
            "the task is yours, but no file or branch was changed, since {refusal}"
        ));
        let without_switch = Advice::ResumeWithoutSwitch(self.task.task_id.clone());
        let ways_out = refusal.way_out.into_iter().chain([without_switch]);
        ways_out.fold(error, Error::advise)
    }

    fn try_to_bring(&self) -> anyhow::Result<Brought> {
        let project = self.workflow.project;
        let task_ids = self.lineage.certain_ids();
        let note = self.workflow.notes.first_latest(&task_ids)?;
        let Some(checkout) = project.checkout() else {
            let has_edits =
                |note: &Revision| note.work.as_ref().is_some_and(|it| it.file_count > 0);
            let note = note.filter(has_edits);
            return Ok(note.map(|note| self.unavailable(&note)).unwrap_or_default());
        };
        let writer = Writer::new(checkout, self.options.dry_run)?;
        let checkout = &writer.checkout;
        let mut recorder = writer.recorder(project, self.agent)?;
        recorder.take_up(self.task)?;

        let job = self.gather(checkout, &task_ids)?;
        let (found, mut work) = match (&self.named, &job.elsewhere) {
            (Some(named), _) => self.take_named(named),
            (None, Some(note)) => return Ok(self.unavailable(note)),
            (None, None) => match self.choose(&job, checkout, &recorder)? {
                Some(chosen) => chosen,
                None => {
                    let mut brought = self.offer(checkout)?;
                    brought.work.missing_base =
                        recorder.go_on_from_nothing(self.task, &job.empty)?;
                    self.add_work_of_rivals(&mut brought.work, checkout, &recorder)?;
                    return Ok(brought);
                }
            },
        };
        if self.named.is_none() {
            self.add_work_of_rivals(&mut work, checkout, &recorder)?;
        }
        let noted = note.as_ref().and_then(|note| note.work.as_ref());
        let noted = match noted {
            Some(noted) => Capture::find(checkout, &noted.commit)?,
            None => None,
        };
        work.is_later_than_note = note
            .as_ref()
            .is_some_and(|note| is_later_than(&found, note, noted.as_ref()));
        self.warn_of_absent_work(checkout, &task_ids, &found.capture)?;

        let report = recorder.bring(&Bringing {
            task: self.task,
            work: &found.capture,
            is_named: self.named.is_some(),
            switch: self.options.switch,
            hand_overs: job.most_hand_overs(),
            noted: noted.as_ref().filter(|_| self.named.is_none()),
        });
        let has_arrived = |report: &BringReport| matches!(report.outcome, Outcome::Written(_));
        if self.options.switch && !report.as_ref().is_ok_and(has_arrived) {
            recorder.forget_unbegun(&self.task.task_id)?;
        }
        let report = report?;
        writer.require_done(&report.outcome, report.has_switched)?;
        let brought = self.report(work, report);
        if found.place == WorkSource::Capture {
            self.warn_of_commands(checkout, &found.capture, &brought.work);
        }
        Ok(brought)
    }

    fn gather(&self, checkout: &Checkout, task_ids: &[String]) -> anyhow::Result<JobWork> {
        let tasks_of = |agent: &str| {
            let held = self.workflow.held_by(agent, Search::Quick)?;
            Ok(held.into_iter().map(|held| held.task.id).collect())
        };
        JobWork::gather(self.workflow.project, checkout, task_ids, &tasks_of)
    }

    fn take_named(&self, named: &Capture) -> (FoundWork, ResumedWork) {
        let mut capture = named.clone();
        if !capture.is_capture {
            capture = capture.into_work_of(&named.agent, None);
        }
        let place = WorkSource::Capture;
        let found = FoundWork { capture, place };
        let work = self.describe(&found, Reason::Named);
        (found, work)
    }

    fn choose(
        &self,
        job: &JobWork,
        checkout: &Checkout,
        recorder: &Recorder<'_>,
    ) -> anyhow::Result<Option<(FoundWork, ResumedWork)>> {
        let Some(choice) = job.choose(checkout)? else {
            return Ok(None);
        };
        let found = job.found[choice.current].clone();
        let mut work = self.describe(&found, choice.reason);
        let others = choice.others.iter().map(|place| &job.found[*place].capture);
        let unseen = others.filter(|other| !recorder.has_here(self.task, other));
        work.other_work
            .extend(unseen.take(MOST_OTHERS).map(|other| OtherWork {
                commit: other.commit.clone(),
                agent: other.agent.clone(),
            }));
        Ok(Some((found, work)))
    }

    /// Two clones may each have made an attempt at the job. The other's work is named, and not brought.
    fn add_work_of_rivals(
        &self,
        work: &mut ResumedWork,
        checkout: &Checkout,
        recorder: &Recorder<'_>,
    ) -> anyhow::Result<()> {
        for rival in self.workflow.tracker.rival_attempts(&self.task.task_id)? {
            let job = self.gather(checkout, &[rival])?;
            let Some(choice) = job.choose(checkout)? else {
                continue;
            };
            let other = &job.found[choice.current].capture;
            if !recorder.has_here(self.task, other) {
                work.reason = work.reason.and(Some(Reason::TakenUpLast));
                work.other_work.push(OtherWork {
                    commit: other.commit.clone(),
                    agent: other.agent.clone(),
                });
            }
        }
        Ok(())
    }

    fn offer(&self, checkout: &Checkout) -> anyhow::Result<Brought> {
        let mut brought = Brought::default();
        if self.lineage.is_by_title {
            let job = self.gather(checkout, &self.lineage.earlier_runs)?;
            if let Some(choice) = job.choose(checkout)? {
                brought.work = self.describe(&job.found[choice.current], choice.reason);
                brought.work.state = WorkState::Offered;
            }
        }
        Ok(brought)
    }

    fn unavailable(&self, note: &Revision) -> Brought {
        self.warn_of_absent(note);
        let noted = note.work.clone().unwrap_or_default();
        let work = ResumedWork {
            state: WorkState::Unavailable,
            commit: Some(noted.commit),
            agent: Some(note.author.clone()),
            branch: note.git_branch.clone(),
            files: noted.files,
            ..ResumedWork::default()
        };
        Brought {
            work,
            ..Brought::default()
        }
    }

    fn describe(&self, FoundWork { capture, place }: &FoundWork, reason: Reason) -> ResumedWork {
        let git = self.workflow.git();
        let between = |old: &str| git.commits_between(old, capture.head()?);
        let mut commits = between(&git.head().sha).unwrap_or_default();
        let facts = capture.facts.work.clone().unwrap_or_default();
        if let Some(own) = facts.base.as_deref().and_then(between) {
            commits.retain(|commit| own.iter().any(|other| other.sha == commit.sha));
        }
        commits.truncate(MOST_COMMITS);
        ResumedWork {
            commit: Some(capture.commit.clone()),
            found_in: Some(*place),
            reason: Some(reason),
            agent: Some(capture.agent.clone()),
            captured_at: chrono::DateTime::from_timestamp(capture.made_at, 0),
            branch: capture.facts.position.branch.clone(),
            skipped: capture.facts.left_out.iter().map(Into::into).collect(),
            commits,
            operation: capture.facts.operation.clone(),
            before_operation: facts.before_operation,
            of_other_tasks: facts.of_other_tasks,
            ..ResumedWork::default()
        }
    }

    fn report(&self, mut work: ResumedWork, report: BringReport) -> Brought {
        work.missing_base = report.missing_base;
        work.own_edits = report.own_edits;
        work.switched = report.has_switched;
        // Bernstein merges only the branch that it gave to a spawned agent.
        work.could_switch =
            report.could_switch && self.workflow.project.workspace.agent().is_none();
        let mut error = None;
        match report.outcome {
            Outcome::Conflict(conflict) => {
                work.state = WorkState::Conflict;
                work.files = conflict.files();
                error = Some(refusal(&self.task.task_id, &work, conflict));
            }
            Outcome::Written(written) => {
                let is_unnamed =
                    |file: &work::LeftOut| work.skipped.iter().all(|it| it.path != file.path);
                let skipped: Vec<_> = written.skipped.into_iter().filter(is_unnamed).collect();
                work.skipped.extend(skipped);
                if written.files.is_empty() && !work.switched {
                    work.state = WorkState::AlreadyHere;
                    work.files = report.different;
                    work.commits.clear();
                } else {
                    work.state = WorkState::Restored;
                    work.files = written.files;
                    work.removed = written.removed;
                }
            }
        }
        Brought {
            work,
            gone_files: report.gone,
            error,
        }
    }

    /// Work that began afresh must not hide that an earlier holder's edits never reached this repository.
    fn warn_of_absent_work(
        &self,
        checkout: &Checkout,
        task_ids: &[String],
        chosen: &Capture,
    ) -> anyhow::Result<()> {
        if chosen.history().hand_overs > 0 || !chosen.has_facts() || self.named.is_some() {
            return Ok(());
        }
        for task_id in task_ids {
            let mut notes = self.workflow.notes.task(task_id).revisions()?;
            if let Some(note) = notes.rfind(|note| note.author != chosen.agent)
                && let Some(noted) = note.work.as_ref().filter(|noted| noted.file_count > 0)
                && Capture::find(checkout, &noted.commit)?.is_none()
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

    fn warn_of_commands(&self, checkout: &Checkout, capture: &Capture, work: &ResumedWork) {
        let runs_commands = |path: &&String| {
            let from_root = format!("/{}", path.to_lowercase());
            let is_such = |name: &&str| from_root.ends_with(&format!("/{name}"));
            RUN_COMMANDS.iter().any(is_such) && !work.removed.contains(path)
        };
        let files: Vec<&String> = work.files.iter().filter(runs_commands).collect();
        if work.state == WorkState::Restored
            && !files.is_empty()
            && !work::logged(checkout, usize::MAX).is_ok_and(|own| own.contains(&capture.commit))
        {
            self.workflow.project.warnings.add(format!(
                "this work from another clone has {}; such files make programs run commands, so read them first",
                some_of(&files, 10)
            ));
        }
    }
}

fn is_later_than(found: &FoundWork, note: &Revision, noted: Option<&Capture>) -> bool {
    let capture = &found.capture;
    let is_copy = note
        .work
        .as_ref()
        .is_some_and(|work| capture.is_copy_of(&work.commit));
    if is_copy
        || note.git_sha == capture.commit
        || noted.is_some_and(|noted| noted.has_same_files_as(capture))
    {
        return false;
    }
    match noted {
        _ if found.place != WorkSource::Capture => true,
        Some(noted) if noted.has_facts() && capture.has_facts() => {
            capture.history().includes(&noted.history())
        }
        _ => capture.made_at >= note.saved_at.timestamp(),
    }
}

fn refusal(task_id: &str, work: &ResumedWork, conflict: Conflict) -> Error {
    let commit = work.commit.clone().unwrap_or_default();
    let mut error = conflict_error(&format!("the work {}", git::short(&commit)), &conflict);
    let is_only_behind = work.missing_base.is_some() && conflict.files() == conflict.with_commits;
    if is_only_behind && work.could_switch && work.reason != Some(Reason::Named) {
        error = error.advise(Advice::ResumeWithSwitch(task_id.to_owned()));
    }
    let way_on = match &work.missing_base {
        _ if conflict.with_commits.is_empty() && conflict.with_edits.is_empty() => None,
        Some(base) => Some(Advice::MergeBase(base.commit.clone())),
        None if conflict.with_commits.is_empty() => None,
        None => Some(Advice::MergeByHand(commit)),
    };
    let in_the_way = match way_on {
        Some(_) => conflict.in_the_way_of_merge,
        None => conflict.with_edits,
    };
    if !in_the_way.is_empty() {
        error = error.advise(Advice::SetEditsAside(in_the_way));
    }
    way_on.into_iter().fold(error, Error::advise)
}
