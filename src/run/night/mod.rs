//! `sdd run`: starts Bernstein, follows its run to the end, and judges it. It schedules nothing itself.
//!
//! Whatever happens, the night ends with no process left and with its record in the folder.

mod bernstein;
mod branch;
mod checks;
mod folder;
mod go_on;
mod plan_file;
mod replan;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::earlier;
use super::gate::{Condition, Gate};
use super::plan::Plan;
use super::report::Report;
use super::snapshot::checkpoint::{self, Outcome};
use super::snapshot::night::Night;
use super::snapshot::{self, Details, PartialState, SnapshotOptions, store};
use super::watch::{News, Watcher};
use crate::git::branch_in_words;
use crate::project::Project;
use crate::support::atomic;
use crate::support::error::{Error, Result};
use crate::support::words::sentence;
use crate::tasks::tracker::{Origin, Session};
use crate::tasks::{Run, RunState, Task};
use bernstein::Bernstein;
use folder::Folder;
use go_on::NightBefore;
use plan_file::PlanFile;

/// A look costs a few calls of `stat`, unless something has moved.
const PAUSE: Duration = Duration::from_millis(250);
/// Agents edit files while no job moves, so the folder is written again when it is this old.
const FOLDER_AGE: Duration = Duration::from_secs(60);

pub struct Request {
    pub plan: Option<PathBuf>,
    pub output: PathBuf,
    /// The folder of the night to go on from.
    pub earlier: Option<PathBuf>,
    pub time_limit: Option<Duration>,
    /// With an archive, these are the files that pass the screen.
    pub with_work: Option<Vec<PathBuf>>,
    pub goal: Option<String>,
    pub gates: Vec<Condition>,
    pub bernstein_arguments: Vec<OsString>,
    /// The URLs of a GitHub and a GitLab of the user's own.
    pub own_hosts: [Option<String>; 2],
    pub writers: Writers,
}

/// They give the text of the files that a night writes.
#[derive(Clone, Copy)]
pub struct Writers {
    pub plan: fn(&Plan) -> String,
    /// The summary, the report and the JUnit file.
    pub pages: fn(&Report) -> Result<[String; 3]>,
}

/// Whoever has started the night.
pub trait Audience {
    /// The name of the signal that has asked for the night to end, if one has.
    fn interruption(&self) -> Option<&'static str>;
    fn hear(&mut self, watcher: &Watcher, news: &News) -> Result<()>;
}

pub struct Ending {
    pub outcome: Outcome,
    /// Why the night did not start, or why its work is not archived.
    pub failure: Option<Error>,
}

/// How the run came to its end.
enum End {
    /// The nights before have left nothing to do.
    NothingToRun,
    ByItself,
    Stopped(String),
}

struct Supervisor<'a> {
    project: Project,
    request: &'a Request,
    began: Instant,
    folder: Folder<'a>,
    contents: SnapshotOptions,
    night: Night,
    /// The tasks as the server has them. Its journal lacks their completion signals and their agents' settings.
    served: HashMap<String, Task>,
    /// The files that had uncommitted edits when Bernstein was started.
    edited_before: Vec<String>,
}

pub fn run(project: &Project, request: &Request, audience: &mut dyn Audience) -> Result<Ending> {
    checks::arguments(&request.bernstein_arguments)?;
    let project = checks::of_this_checkout(project)?;
    let _lock = checks::lock(&project)?;
    let gate = Gate::new(&project, &request.gates, None)?;
    let mut supervisor = Supervisor {
        folder: Folder::open(&project, request)?,
        began: Instant::now(),
        contents: SnapshotOptions {
            goal: request.goal.clone().unwrap_or_default(),
            details: Details::OfUnfinishedJobs,
            ..SnapshotOptions::default()
        },
        night: Night::default(),
        served: HashMap::new(),
        edited_before: Vec::new(),
        request,
        project,
    };
    let end = supervisor.see_through(audience);
    supervisor.finish(end, &gate)
}

impl Supervisor<'_> {
    fn see_through(&mut self, audience: &mut dyn Audience) -> Result<End> {
        let project = &self.project.clone();
        let before = go_on::find(project, self.request.earlier.as_deref())?;
        if let Some(NightBefore { snapshot, .. }) = &before {
            self.folder.hand_on(snapshot)?;
            self.contents.earlier = Some(snapshot.state.clone());
        }
        let starting = self.without_a_run(RunState::Running, None)?;
        self.folder.keep(project, starting)?;

        let plan = self.request.plan.as_ref();
        let plan = plan.map(|path| project.workspace.resolve(path));
        let file = plan.as_deref().map(|path| PlanFile::read(project, path));
        let file = file.transpose()?;
        if self.request.goal.is_none() {
            self.contents.goal = plan_file::goal(project, file.as_ref());
        }
        checks::before_start(project, plan.as_deref())?;
        branch::enter(project)?;
        self.night.steps = file.iter().flat_map(PlanFile::titles).collect();
        earlier::forget(project)?;
        let Some(NightBefore { snapshot, is_over }) = before else {
            return self.follow(plan.as_deref(), audience);
        };
        let ways_on = format!(
            "settle any conflict on {} and push that, or leave out --continue to start afresh",
            branch_in_words(snapshot.state.git_branch.as_deref())
        );
        let taken = go_on::take_over(project, snapshot, file.as_ref(), &mut self.night);
        let (mut state, rest) = taken.map_err(|error| error.hint(ways_on))?;
        if is_over {
            // Every step runs again, also one whose code has just been found to be gone.
            earlier::retain_jobs(&mut state, |job| {
                earlier::is_open(job.task) && !job.is_unfinished()
            });
            self.contents.earlier = Some(state);
            return self.follow(plan.as_deref(), audience);
        }
        self.contents.earlier = Some(state);
        if rest.jobs.is_empty() {
            self.night.has_started = true;
            return Ok(End::NothingToRun);
        }
        rest.require_true_checks()?;
        let path = project.workspace.runtime("sdd-plan.yaml");
        atomic::replace_content(&path, (self.request.writers.plan)(&rest))?;
        self.follow(Some(&path), audience)
    }

    fn follow(&mut self, plan: Option<&Path>, audience: &mut dyn Audience) -> Result<End> {
        let arguments = &self.request.bernstein_arguments;
        self.edited_before = branch::edited_files(&self.project)?;
        let mut bernstein = Bernstein::start(&self.project, plan, arguments)?;
        while !bernstein.is_up(&self.project)? {
            if let Some(why) = self.reason_to_stop(audience) {
                return Err(Error::other(why));
            }
            std::thread::sleep(PAUSE);
        }
        self.night.has_started = true;
        let request = checkpoint::Request {
            contents: self.contents.clone(),
            ..checkpoint::Request::default()
        };
        let mut watcher = Watcher::new(self.project.offline(), request)?;
        let mut written_at = Instant::now();
        loop {
            bernstein.collect_orphans();
            // A run is worth more than one look at it, so it goes on after a look that fails.
            let mut news = watcher.poll().unwrap_or_else(|error| {
                self.project.warnings.add(error.to_string());
                News::default()
            });
            self.project = self.project.refreshed();
            let ending = news.ending.take();
            let is_due = news.is_first || news.saved.is_some() || written_at.elapsed() > FOLDER_AGE;
            if let Some(state) = watcher.latest.clone().filter(|_| is_due) {
                written_at = Instant::now();
                if let Err(error) = self.keep_current(state) {
                    self.project.warnings.add(error.to_string());
                }
            }
            audience.hear(&watcher, &news)?;
            match (ending, self.reason_to_stop(audience)) {
                (Some(ending), _) if ending.snapshot.state.cannot_go_on() => {
                    let why = "every job that was left waited on one that had stopped";
                    return Ok(End::Stopped(why.to_owned()));
                }
                (Some(_), _) => {
                    bernstein.let_finish();
                    return Ok(End::ByItself);
                }
                (None, Some(why)) => return Ok(End::Stopped(why)),
                (None, None) => std::thread::sleep(PAUSE),
            }
        }
    }

    fn reason_to_stop(&self, audience: &dyn Audience) -> Option<String> {
        if let Some(signal) = audience.interruption() {
            return Some(format!("sdd got {signal}"));
        }
        let limit = self.request.time_limit?;
        let words = humantime::format_duration(limit);
        (self.began.elapsed() >= limit).then(|| format!("the time limit of {words} was reached"))
    }

    fn keep_current(&mut self, state: PartialState) -> Result<()> {
        let is_new =
            |task: &Task| task.extras.description.is_some() && !self.served.contains_key(&task.id);
        if state.own_tasks().any(is_new) && state.run_state() == RunState::Running {
            match snapshot::take(&self.project, &self.contents) {
                Ok(served) => {
                    let tasks = served.tasks.into_iter().flatten();
                    self.served.extend(tasks.map(|it| (it.id.clone(), it)));
                }
                Err(error) => self.project.warnings.add(format!(
                    "the snapshot may lack completion signals and agents' settings: {error}"
                )),
            }
        }
        let state = self.completed(state);
        let kept = self.folder.keep(&self.project, state)?;
        kept.failure.map_or(Ok(()), Err)
    }

    /// Adds what the journal does not have.
    fn completed(&self, mut state: PartialState) -> PartialState {
        let tasks = state.tasks.iter_mut().flatten();
        for task in tasks.filter(|task| task.extras.description.is_some()) {
            if let Some(served) = self.served.get(&task.id) {
                task.extras.edit(|it| {
                    it.completion_signals = served.extras.completion_signals.clone();
                    it.agent_settings
                        .extend(served.extras.agent_settings.clone());
                });
            }
        }
        state.night = Some(self.night.clone());
        state
    }

    /// The record of a night that has no tasks of its own.
    fn without_a_run(&self, state: RunState, cause: Option<String>) -> Result<PartialState> {
        let head = self.project.head();
        let session = Session {
            tasks: Vec::new(),
            origin: Origin {
                kind: "journal".to_owned(),
                location: String::new(),
                torn_lines: Vec::new(),
            },
            run: Run {
                state,
                cause,
                git_branch: head.branch.clone(),
                ..Run::default()
            },
            cost: None,
        };
        let mut state = snapshot::record(&self.project, session, head, &self.contents)?;
        state.source = None;
        Ok(self.completed(state))
    }

    /// No process of the run is left by now, so nothing can move any more.
    fn finish(mut self, end: Result<End>, gate: &Gate) -> Result<Ending> {
        self.project = self.project.refreshed();
        let project = &self.project.clone();
        let (mut state, failure) = match end {
            Err(error) if !self.night.has_started => {
                let hints = error
                    .hints()
                    .iter()
                    .map(|hint| format!("\n{}", sentence(hint)));
                let cause = Some(sentence(&error.to_string()) + &String::from_iter(hints));
                let state = self.without_a_run(RunState::Died, cause)?;
                (state, Some(error.context("the run did not start")))
            }
            Ok(End::NothingToRun) => (self.without_a_run(RunState::Ended, None)?, None),
            Ok(End::ByItself) => (self.last_look(None)?, None),
            Ok(End::Stopped(why)) => (self.last_look(Some(why))?, None),
            Err(error) => (self.last_look(Some(error.to_string()))?, Some(error)),
        };
        if self.night.has_started && branch::has_merged_code(&state) {
            // A runner that is being cancelled may not live to see the end of the push.
            self.folder.keep(project, state.clone())?;
            branch::push(project, &state, &self.request.own_hosts, &mut self.night)?;
            state.night = Some(self.night.clone());
        }
        let violations = gate.check(&state, &project.warnings);
        self.night.verdict = Some(violations.clone());
        state.night = Some(self.night.clone());
        let kept = self.folder.keep(project, state)?;
        Ok(Ending {
            outcome: Outcome {
                snapshot: store::save(project, kept.snapshot.state)?,
                output: Some(kept.snapshot.path),
                archive: kept.archive,
                skipped: None,
                violations: Some(violations),
            },
            failure: failure.or(kept.failure),
        })
    }

    fn last_look(&self, why_stopped: Option<String>) -> Result<PartialState> {
        let mut state = snapshot::take(&self.project.offline(), &self.contents)?;
        branch::doubt_jobs_without_code(&self.project, &mut state, &self.edited_before)?;
        if let Some((run, why)) = state.run.as_mut().zip(why_stopped)
            && run.state != RunState::Ended
        {
            run.state = RunState::Ended;
            run.outcome = Some("stopped".to_owned());
            run.cause = Some(sentence(&format!("the run was stopped, since {why}")));
        }
        Ok(self.completed(state))
    }
}
