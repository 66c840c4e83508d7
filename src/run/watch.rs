//! Follows a run until it is over, and saves a snapshot whenever a job moves.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::diff::Changes;
use super::gate::Gate;
use super::snapshot::checkpoint::{self, Outcome, Request};
use super::snapshot::{PartialState, take};
use crate::project::Project;
use crate::store::NOTES;
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::folder;
use crate::tasks::tracker::Pulse;
use crate::tasks::{Run, RunState};

/// The pulse misses some changes, such as the cost, so the tasks are read this often regardless.
const MINUTE: Duration = Duration::from_secs(60);
/// A listing is a POST. The server allows 30 a minute, and agents on the same host need theirs.
const LOOKS_A_MINUTE: usize = 15;
/// A server may be away for this many times the time-out.
const OUTAGE_TIMEOUTS: u32 = 4;

pub struct Watcher {
    project: Project,
    request: Request,
    gate: Gate,
    pub latest: Option<PartialState>,
    /// As it was just before `latest` was read.
    pulse: Option<Pulse>,
    /// The looks of the last minute, oldest first.
    looks: VecDeque<Instant>,
    away_since: Option<Instant>,
    dead_since: Option<Instant>,
    awaited: Option<NextRun>,
}

/// A run that has not started yet.
#[derive(Default)]
struct NextRun {
    has_looked: bool,
    /// The id of the run that was on record at the first look, and was over.
    earlier_id: Option<String>,
}

/// What one poll found.
#[derive(Default)]
pub struct News {
    /// This was the first look.
    pub is_first: bool,
    pub changes: Changes,
    pub run_has_changed: bool,
    /// An outage began, and there is a warning about it.
    pub has_lost_source: bool,
    pub saved: Option<PathBuf>,
    /// The second copy of that snapshot.
    pub copy: Option<PathBuf>,
    /// The run is over, and this is its last snapshot.
    pub ending: Option<Outcome>,
}

impl Watcher {
    pub fn new(project: Project, request: Request) -> Result<Self> {
        let gate = request.prepare(&project)?;
        Ok(Self {
            project,
            request,
            gate,
            latest: None,
            pulse: None,
            looks: VecDeque::new(),
            away_since: None,
            dead_since: None,
            awaited: None,
        })
    }

    /// Passes over a run that has ended or died, and over a source that is not there yet.
    pub fn wait_for_next_run(&mut self) {
        self.awaited = Some(NextRun::default());
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    pub fn is_cut_off(&self) -> bool {
        self.away_since.is_some()
    }

    pub fn poll(&mut self) -> Result<News> {
        self.project = self.project.refreshed();
        if self.is_still_waiting()? {
            return Ok(News::default());
        }
        let was_cut_off = self.is_cut_off();
        let mut news = self.follow()?;
        news.has_lost_source = self.is_cut_off() && !was_cut_off;
        Ok(news)
    }

    /// A run that is going at the first look is the awaited one, since it may have been started a moment before.
    fn is_still_waiting(&mut self) -> Result<bool> {
        let Some(mut next) = self.awaited.take() else {
            return Ok(false);
        };
        let run = match self.look() {
            Ok(state) => state.and_then(|state| state.run),
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Err(error),
            Err(error) => {
                self.project.warnings.add(format!("so far {error}"));
                None
            }
        };
        let run = run.unwrap_or_default();
        if !std::mem::replace(&mut next.has_looked, true) && run.state != RunState::Running {
            self.project.warnings.add("waiting for a run to start");
            next.earlier_id.clone_from(&run.id);
        }
        let is_another = run.state.is_over() && run.id.is_some() && run.id != next.earlier_id;
        if run.state == RunState::Running || is_another {
            self.pulse = None;
            return Ok(false);
        }
        self.awaited = Some(next);
        Ok(true)
    }

    fn follow(&mut self) -> Result<News> {
        let state = match self.look() {
            Ok(state) => {
                self.away_since = None;
                state
            }
            Err(error) => self.ride_out(error)?,
        };
        let Some(state) = state else {
            return Ok(News::default());
        };
        if !self.is_final(&state) {
            // A journal that is read during an outage tells only whether to go on waiting.
            if self.is_cut_off() {
                return Ok(News::default());
            }
            return self.record(state);
        }
        // The server may be going down with its run, while the journal has the last word.
        let is_local = state.run.as_ref().is_some_and(|run| run.is_local);
        let is_local = is_local && self.project.source_is_server() && !self.is_cut_off();
        let state = if is_local && self.project.workspace.journal().exists() {
            take(&self.project.offline(), &self.request.contents)?
        } else {
            state
        };
        let mut news = self.compare(&state);
        let outcome = checkpoint::conclude(&self.project, &self.request, Some(&self.gate), state)?;
        news.ending = Some(outcome);
        Ok(news)
    }

    /// The session, unless nothing suggests that it has moved.
    fn look(&mut self) -> Result<Option<PartialState>> {
        self.looks.retain(|look| look.elapsed() < MINUTE);
        let pulse = self.take_pulse()?;
        let is_due = self.looks.is_empty()
            || self.dead_since.is_some()
            || self.is_cut_off()
            || self.pulse.as_ref() != Some(&pulse);
        let is_too_often = self.looks.len() >= LOOKS_A_MINUTE && self.project.source_is_server();
        if !is_due || is_too_often {
            return Ok(None);
        }
        self.looks.push_back(Instant::now());
        let state = take(&self.project, &self.request.contents)?;
        self.pulse = Some(pulse);
        Ok(Some(state))
    }

    /// A new note moves its task from accepted to working, so the folders of notes are watched too.
    fn take_pulse(&self) -> Result<Pulse> {
        let mut pulse = self.project.tracker()?.pulse(self.is_local())?;
        for notes in self.project.store.locations(NOTES) {
            let names = folder::names(&notes).unwrap_or_default();
            pulse = pulse.with_files(names.iter().map(|name| notes.join(name)));
        }
        Ok(pulse)
    }

    /// Waits for a source that may come back. Meanwhile the project's own journal tells whether the run is over.
    fn ride_out(&mut self, error: Error) -> Result<Option<PartialState>> {
        // At the start only a server that is not up yet is worth waiting for.
        if self.latest.is_none() && error.kind() != ErrorKind::Server {
            return Err(error);
        }
        if self.away_since.is_none() {
            self.project
                .warnings
                .add(format!("still watching, though {error}"));
        }
        let away_for = self.away_since.get_or_insert_with(Instant::now).elapsed();
        let has_stand_in = self.project.source_is_server() && self.is_local();
        let journal = has_stand_in
            .then(|| take(&self.project.offline(), &self.request.contents).ok())
            .flatten();
        // In another container the orchestrator looked dead all along, while its server saw it run.
        let was_running_unseen = self
            .latest_run()
            .is_some_and(|it| it.state == RunState::Running)
            && self.pulse.as_ref().and_then(|it| it.orchestrator_is_alive) == Some(false);
        let journal =
            journal.filter(|state| !(was_running_unseen && state.run_state() == RunState::Died));
        let is_settled_there = journal.iter().any(|it| it.run_state() != RunState::Unknown);
        if !is_settled_there && away_for > self.timeout().saturating_mul(OUTAGE_TIMEOUTS) {
            return Err(error.context(format!("gave up after {} s", away_for.as_secs())));
        }
        Ok(journal)
    }

    /// Whether the run is over for good. Bernstein's watchdog gets one time-out to restart it, and its orchestrator
    /// gets as long to retry the job that all others wait on.
    fn is_final(&mut self, state: &PartialState) -> bool {
        let may_restart = state.run.as_ref().is_some_and(|run| run.may_restart);
        if !may_restart && !state.cannot_go_on() {
            self.dead_since = None;
            return state.run_state().is_over();
        }
        self.dead_since.get_or_insert_with(Instant::now).elapsed() >= self.timeout()
    }

    fn record(&mut self, state: PartialState) -> Result<News> {
        let mut news = self.compare(&state);
        let latest = self.latest.as_ref();
        if latest.is_none_or(|latest| !latest.has_same_work_as(&state)) {
            let request = Request {
                skip_unchanged: news.is_first,
                ..self.request.clone()
            };
            let outcome = checkpoint::conclude(&self.project, &request, None, state.clone())?;
            news.saved = (outcome.skipped != Some(true)).then_some(outcome.snapshot.path);
            news.copy = outcome.output;
        }
        self.latest = Some(state);
        Ok(news)
    }

    fn compare(&self, state: &PartialState) -> News {
        let Some(latest) = &self.latest else {
            return News {
                is_first: true,
                ..News::default()
            };
        };
        let standing = |run: &Run| (run.id.clone(), run.state, run.cannot_go_on);
        News {
            changes: Changes::between(latest, state),
            run_has_changed: latest.run.as_ref().map(standing) != state.run.as_ref().map(standing),
            ..News::default()
        }
    }

    fn latest_run(&self) -> Option<&Run> {
        self.latest.as_ref()?.run.as_ref()
    }

    /// Whether the run's files are this project's.
    fn is_local(&self) -> bool {
        match self.latest_run() {
            Some(run) => run.is_local,
            None => self.project.may_own_server(),
        }
    }

    fn timeout(&self) -> Duration {
        self.project.settings().connection.timeout
    }
}
