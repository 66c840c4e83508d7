//! Brings one capture into this checkout, as the work of a task or as a checkout's state.

use serde::Serialize;

use super::report;
use super::request::{Delivery, ResumeOptions, route};
use super::work::ResumedWork;
use crate::notes::capturing::{self, Writer};
use crate::notes::job_work::FoundWork;
use crate::notes::latest;
use crate::project::{Project, Source};
use crate::support::error::{Error, Result};
use crate::work::choose::Reason;
use crate::work::resume::{self, JobFacts, Resuming};
use crate::work::{Capture, Recorder, Refusal, state};

/// A refusal or a failure comes beside the result, since the rest of the brief is still worth having.
#[derive(Default)]
pub struct Brought {
    pub work: ResumedWork,
    /// The files in which the latest note had an edit that is gone.
    pub gone_files: Vec<String>,
    pub error: Option<Error>,
}

#[derive(Serialize)]
pub struct ResumedState {
    /// Nothing was changed; the rest says what would be.
    pub dry_run: bool,
    /// The machine that the state is from.
    pub machine: String,
    pub work: ResumedWork,
}

pub fn resume_state(
    project: &Project,
    agent: &str,
    state: &Capture,
    options: &ResumeOptions,
) -> Result<(ResumedState, Option<Error>)> {
    let writer = Writer::new(capturing::checkout(project)?, options.dry_run)?;
    let delivery = Delivery {
        project,
        task: &state::job_of(&writer.checkout, state.branch()),
        agent,
        options,
        route: route(project, options)?,
        claim: &|| Ok(0),
    };
    let recorder = writer.recorder(project, agent)?;
    let found = FoundWork::from(state::as_had(&recorder, state)?.unwrap_or_else(|| state.clone()));
    let work = report::describe(&found, Reason::Only);
    let mut brought = delivery.deliver(&writer, recorder, &found, JobFacts::default(), work)?;
    project.secrets.redact_all(&mut brought.work);
    let resumed = ResumedState {
        dry_run: options.dry_run,
        machine: project
            .secrets
            .redacted(state.recap().map_or("", |it| &it.machine)),
        work: brought.work,
    };
    Ok((resumed, brought.error))
}

impl Delivery<'_> {
    /// `work` has what is known of `found` so far.
    pub fn deliver(
        &self,
        writer: &Writer,
        mut recorder: Recorder<'_>,
        found: &FoundWork,
        job: JobFacts<'_>,
        mut work: ResumedWork,
    ) -> anyhow::Result<Brought> {
        let checkout = &writer.checkout;
        let mut other_tasks = match self.project.source() {
            Source::DefaultPort if found.capture.recap().is_some() => Vec::new(),
            _ => latest::held_by(self.project, self.agent)?,
        };
        other_tasks.retain(|other| other.task_id != self.task.task_id);
        let resuming = Resuming {
            task: self.task,
            other_tasks: &other_tasks,
            work: &found.capture,
            route: &self.route,
            job,
        };
        let claim = || Ok((self.claim)()?);
        let arrival = match resume::resume(&mut recorder, &resuming, claim) {
            Ok(arrival) => arrival,
            Err(error) => {
                let error =
                    report::refused(self, checkout, &error.downcast::<Refusal>()?, &mut work)?;
                return Ok(Brought {
                    work,
                    error: Some(error),
                    ..Brought::default()
                });
            }
        };
        writer.require_done(&arrival.written, arrival.head_move.is_some())?;
        // Where nothing had to be written, there has been no claim yet.
        claim()?;
        let gone_files = arrival.gone.clone();
        report::arrived(self, checkout, found, arrival, &mut work);
        Ok(Brought {
            work,
            gone_files,
            error: None,
        })
    }
}
