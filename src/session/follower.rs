//! What each hook of a session records and captures.

use std::path::{Path, PathBuf};

use chrono::{TimeDelta, Utc};

use super::changes::FilesNow;
use super::{failure, reminder};
use crate::git::{Branch, Checkout, GitStatus, TreePath};
use crate::notes::caller::session::{ClientSession, FailedCommand, SessionTask, TurnEnding};
use crate::notes::caller::store::SessionStore;
use crate::notes::open::{Need, Workflow};
use crate::notes::{agent, caller, capturing};
use crate::project::{Project, Source};
use crate::support::error::Result;
use crate::support::process;
use crate::support::record::short_digest;
use crate::support::threads::both;
use crate::support::words::{clip_middle, last_lines};
use crate::tasks::tracker::Search;
use crate::tasks::{HeldTask, Task};
use crate::work::steps::calls::{Caller, Tool};
use crate::work::steps::hook::{self, CapturedStep, Moment};
use crate::work::task::{self, Turn};
use crate::work::{self, HeldHere, fingerprint, log};

/// These are counted in characters.
const LONGEST_PROMPT: usize = 4000;
const LONGEST_REPLY: usize = 2000;
const LONGEST_COMMAND: usize = 200;
/// A command that has failed is kept at greater length, since the next agent needs to run it.
const LONGEST_CHECK: usize = 1000;
const MOST_LINES: usize = 10;
/// A text is cut to this before it is searched for secrets, which is far beyond what is kept of it.
const LONGEST_SEARCHED: usize = 50_000;
/// Two copies of one hook are called within this time.
const ONE_MOMENT: TimeDelta = TimeDelta::seconds(3);

/// One call of a hook, in a git checkout.
pub struct Follower<'a> {
    project: &'a Project,
    checkout: Checkout,
    store: SessionStore,
    /// It is as this call found it.
    session: ClientSession,
    subagent: String,
    /// The checkout that the session was in until this call, if that is another.
    came_from: Option<PathBuf>,
}

/// The tool that a hook is about.
pub struct ToolCall<'a> {
    /// It is the same in the hook before the tool and in the one after it.
    pub key: String,
    pub name: &'a str,
    pub command: Option<&'a str>,
    /// If there are any, the tool writes no others.
    pub files: Vec<PathBuf>,
    /// It is there if the command has ended, and the client tells how.
    pub outcome: Option<CommandOutcome<'a>>,
}

pub struct CommandOutcome<'a> {
    /// If it has failed, this is what it printed.
    pub failure: Option<&'a str>,
    /// The client has said so itself.
    pub is_certain: bool,
}

pub enum Prompt<'a> {
    Users(&'a str),
    /// The client has sent a notice of its own.
    Clients,
    None,
}

/// How a session comes to the checkout that a hook is called for.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// Nothing is written until [`Follower::start`], since a second write would delay the brief.
    Starts,
    Works,
    /// The session stays where it is, as when a subagent or a single command acts elsewhere.
    Visits,
}

/// What the agent should hear of after a step.
#[derive(Default)]
pub struct StepNews {
    pub step: CapturedStep,
    /// The tasks that it should save a note on.
    pub to_note: Vec<Task>,
    /// The id of its task, and the branch that this is on, if the step's changes were made on another.
    pub elsewhere: Option<(String, Option<Branch>)>,
}

/// The tasks that a session's agent holds, and the workflow that found them.
struct OwnTasks<'a> {
    agent: String,
    workflow: Option<Workflow<'a>>,
    held: Vec<HeldTask>,
}

impl<'a> Follower<'a> {
    /// Returns `None` outside git.
    pub fn open(
        project: &'a Project,
        client: &str,
        [session_id, subagent]: [&str; 2],
        arrival: Arrival,
    ) -> Result<Option<Self>> {
        let Some((checkout, store)) = project.checkout().zip(SessionStore::of(project)) else {
            return Ok(None);
        };
        let arrive = |session: &mut ClientSession| {
            if arrival != Arrival::Visits {
                session.move_to(checkout.top());
            }
            client.clone_into(&mut session.client);
            session.heard_at = Utc::now();
            session.clone()
        };
        let mut known = store.get(session_id);
        let came_from = Some(known.checkout.clone())
            .filter(|top| top != checkout.top() && arrival == Arrival::Works);
        let is_settled = known.process.is_some() && known.checkout == checkout.top();
        // Each call writes the session when it ends, so an earlier write is only for a newcomer.
        let session = if is_settled || arrival == Arrival::Starts {
            arrive(&mut known)
        } else {
            store.update(session_id, |session| {
                // A hook that outlives its client gets another parent, so only a start may change this.
                session.process = session.process.or_else(|| process::callers().next());
                arrive(session)
            })?
        };
        Ok(Some(Self {
            project,
            checkout,
            store,
            session,
            subagent: subagent.to_owned(),
            came_from,
        }))
    }

    pub fn came_from(&self) -> Option<&Path> {
        self.came_from.as_deref()
    }

    pub fn agent(&self) -> Result<String> {
        agent::of_session(self.project, || Some(self.session.clone()))
    }

    /// Records the session, and how the files stand, so that a stop can tell whether any has changed.
    pub fn start(&self, files: &FilesNow<'_>) -> Result<()> {
        let files = files
            .status()
            .map(|status| fingerprint(&self.checkout, status));
        self.update(|session| {
            session.move_to(&self.session.checkout);
            session.has_ended = false;
            session.process = process::callers().next();
            files.map(|files| session.reminders.turn_began = Some((files, Utc::now())))
        })??;
        Ok(self.store.expire(TimeDelta::days(log::MOST_DAYS))?)
    }

    /// Leaves out of the agent's `tasks` those that another session is at work on. If one is left, it is this session's.
    pub fn claim<T>(&self, agent: &str, tasks: &mut Vec<T>, id: impl Fn(&T) -> &str) -> Result<()> {
        let own = self.session.task_id();
        let taken = caller::taken_by_others(self.project, &self.session.id);
        tasks.retain(|task| own == Some(id(task)) || taken.iter().all(|it| it != id(task)));
        if let [only] = &tasks[..]
            && own != Some(id(only))
        {
            let task = SessionTask {
                id: id(only).to_owned(),
                agent: agent.to_owned(),
            };
            self.update(|session| session.task = Some(task))?;
        }
        Ok(())
    }

    /// Records that the session is to get `brief`. Returns false if another copy of the hook has just given it.
    pub fn is_new_brief(&self, brief: &str) -> Result<bool> {
        let digest = short_digest(brief);
        self.update(|session| {
            let last = session.briefed.replace((digest.clone(), Utc::now()));
            last.is_none_or(|(given, at)| given != digest || Utc::now() - at > ONE_MOMENT)
        })
    }

    /// The prompt is recorded first, so that it is kept whatever becomes of the capture.
    pub fn prompt(&self, prompt: Prompt<'_>) -> Result<()> {
        match prompt {
            Prompt::Users(prompt) => {
                let prompt = self.kept(prompt, LONGEST_PROMPT);
                self.update(|session| session.begin_turn(prompt))?;
            }
            Prompt::Clients => self.update(ClientSession::go_on_with_turn)?,
            Prompt::None => {}
        }
        let (own, status) = self.tasks_and_status()?;
        let files = fingerprint(&self.checkout, &status);
        let step = self.capture(&own, status, Moment::Between, Turn::Within)?;
        self.update(|session| {
            session.has_ended = false;
            session.briefed = None;
            session.running = None;
            session.reminders.turn_began = Some((files, Utc::now()));
            // What has changed since the last turn is not this session's doing.
            session.first_capture.get_or_insert(step.commit.clone());
            session.last_capture = Some(step.commit);
        })
    }

    /// What has changed since the session's last step is captured, and is not that session's doing.
    pub fn before_tool(&self, tool: Option<&ToolCall<'_>>) -> Result<()> {
        let moment = tool.map_or(Moment::Between, |tool| Moment::Before(self.tool(tool)));
        let (own, status) = self.tasks_and_status()?;
        let step = self.capture(&own, status, moment, Turn::Unknown)?;
        if !self.is_here() {
            return self
                .update(|session| _ = session.visited.insert(self.checkout.top().to_owned()));
        }
        let command = tool.and_then(|tool| tool.command);
        let command = command.map(|command| self.kept(command, LONGEST_COMMAND));
        self.update(|session| {
            session.first_capture.get_or_insert(step.commit.clone());
            session.last_capture = Some(step.commit);
            session.running = command;
        })
    }

    /// `tool` is the one that has just run, if one has. Only news that `is_heard` reaches the agent.
    pub fn step(
        &self,
        tool: Option<&ToolCall<'_>>,
        is_heard: bool,
        may_remind: bool,
    ) -> Result<StepNews> {
        let (own, status) = self.tasks_and_status()?;
        let moment = tool.map_or(Moment::Between, |tool| Moment::After(self.tool(tool)));
        let step = self.capture(&own, status, moment, Turn::Within)?;
        self.record(&step, tool)?;
        let mut elsewhere = None;
        if is_heard && !step.is_work && !step.written.is_empty() && !own.held.is_empty() {
            let held = self.to_capture(&own);
            let mut recorder = self.project.recorder(&self.checkout, &own.agent)?;
            elsewhere = hook::task_to_tell_of(&mut recorder, &held)?;
        }
        let mut to_note = Vec::new();
        if may_remind && step.has_changed {
            to_note = self.to_note(own, &step)?;
        }
        Ok(StepNews {
            step,
            to_note,
            elsewhere,
        })
    }

    /// Ends a turn that did not finish.
    pub fn break_off(&self, ending: TurnEnding) -> Result<()> {
        self.update(|session| session.end_turn(ending, None))?;
        self.step(None, false, false).map(drop)
    }

    pub fn end(&self) -> Result<()> {
        self.update(|session| session.has_ended = true)?;
        if self.session.is_within_a_turn() {
            return self.step(None, false, false).map(drop);
        }
        self.before_tool(None)
    }

    /// Ends a turn. Returns the tasks for which the agent is to be sent back to save a note.
    pub fn stop(&self, reply: Option<&str>, may_send_back: bool) -> Result<Vec<Task>> {
        let reply = reply.map(|reply| self.kept(reply, LONGEST_REPLY));
        self.update(|session| session.end_turn(TurnEnding::Finished, reply))?;
        let status = GitStatus::of(&self.checkout)?;
        let files = fingerprint(&self.checkout, &status);
        let is_clean = status.is_clean();
        let is_due =
            self.update(|session| session.reminders.stop(&files, is_clean))? && may_send_back;

        // Only a reminder needs to be sure that the agent still holds its task.
        let own = self.own_tasks(if is_due { Need::ToRead } else { Need::AtOnce })?;
        let step = self.capture(&own, status, Moment::Between, Turn::Ended)?;
        self.record(&step, None)?;
        if !is_due || (is_clean && !step.is_work) {
            return Ok(Vec::new());
        }
        let tasks = self.to_note(own, &step)?;
        if !tasks.is_empty() {
            self.update(|session| session.reminders.was_just_sent_back = true)?;
        }
        Ok(tasks)
    }

    /// An agent that did not save when it was asked to is not asked again about the same notes.
    fn to_note(&self, own: OwnTasks<'_>, step: &CapturedStep) -> Result<Vec<Task>> {
        let here = Some(self.checkout.branch()?);
        let mut held = own.held;
        held.retain(|it| !step.is_work || task::branch_here(&self.checkout, &it.task.id) == here);
        let held = caller::of_session(self.project, &self.session, held, |it| &it.task.id);
        let Some(workflow) = own.workflow.filter(|_| !held.is_empty()) else {
            return Ok(Vec::new());
        };
        let began = self.session.reminders.turn_began.as_ref();
        let began_at = began.map(|(_, at)| *at);
        let stale =
            reminder::stale_notes(&workflow, &self.checkout, &held, &step.commit, began_at)?;
        let Some(stale) = stale else {
            return Ok(Vec::new());
        };
        let earlier = self.update(|session| session.reminders.given_for.replace(stale.clone()))?;
        if earlier == Some(stale) {
            return Ok(Vec::new());
        }
        Ok(held.into_iter().map(|held| held.task).collect())
    }

    fn tasks_and_status(&self) -> Result<(OwnTasks<'a>, GitStatus)> {
        let checkout = &self.checkout;
        let (own, status) = both(|| self.own_tasks(Need::AtOnce), || GitStatus::of(checkout))?;
        Ok((own?, status?))
    }

    fn own_tasks(&self, need: Need<'_>) -> Result<OwnTasks<'a>> {
        if self.project.source() == Source::DefaultPort {
            return Ok(OwnTasks {
                agent: self.session.client.clone(),
                workflow: None,
                held: Vec::new(),
            });
        }
        let agent = self.agent()?;
        let (workflow, held) = Workflow::open_or_remember(self.project, need, |workflow| {
            workflow.held_by(&agent, Search::Quick)
        })?;
        Ok(OwnTasks {
            agent,
            workflow: Some(workflow),
            held,
        })
    }

    fn capture(
        &self,
        own: &OwnTasks<'_>,
        status: GitStatus,
        moment: Moment,
        turn: Turn,
    ) -> Result<CapturedStep> {
        let project = self.project;
        let mut recorder = project.recorder(&self.checkout, &own.agent)?;
        let caller = Caller {
            turn: self.session.current_turn(),
            subagent: self.subagent.clone(),
            process: self.session.process,
        };
        let held = self.to_capture(own);
        let mut step = hook::capture(&mut recorder, &held, status, (&caller, moment), turn)?;
        let lists = [
            &mut step.written,
            &mut step.damage.discarded,
            &mut step.damage.discarded_for_good,
            &mut step.damage.dropped,
        ];
        let left_out = step.left_out.iter_mut().map(|file| &mut file.path);
        for path in lists.into_iter().flatten().chain(left_out) {
            project.secrets.redact(path);
        }
        failure::clear(project);
        if recorder.has_unfinished_write() {
            failure::record(project, work::UNFINISHED_WRITE);
        }
        Ok(step)
    }

    fn to_capture(&self, own: &OwnTasks<'_>) -> Vec<HeldHere> {
        match &own.workflow {
            Some(workflow) => capturing::to_capture(workflow, Some(&self.session), &own.held),
            None => Vec::new(),
        }
    }

    fn record(&self, step: &CapturedStep, tool: Option<&ToolCall<'_>>) -> Result<()> {
        let typed = tool.and_then(|tool| tool.command);
        let command = typed.map(|command| self.kept(command, LONGEST_COMMAND));
        let ended = typed.zip(tool.and_then(|tool| tool.outcome.as_ref()));
        let output = |it: &CommandOutcome<'_>| self.redacted(it.failure.unwrap_or_default());
        let ended = ended.map(|(command, outcome)| FailedCommand {
            command: self.kept(command, LONGEST_CHECK),
            output: last_lines(&output(outcome), MOST_LINES, LONGEST_COMMAND).join("\n"),
            at: Utc::now(),
            is_certain: outcome.is_certain,
            has_passed_since: outcome.failure.is_none(),
        });
        self.update(|session| {
            match ended {
                Some(passed) if passed.has_passed_since => session.add_passed(&passed.command),
                Some(failed) => session.failed = Some(failed),
                None => {}
            }
            if step.has_changed && tool.is_some() {
                session.last_change = Some((self.checkout.top().to_owned(), Utc::now()));
            }
            if self.is_here() {
                let mut visited = std::mem::take(&mut session.visited).into_iter();
                if let Some(removed) = visited.find(|top| !top.exists()) {
                    session.last_change = Some((removed, Utc::now()));
                }
                session.add_step(step);
                session.last_capture = Some(step.commit.clone());
            }
            let running = session.running.take();
            if let Some(command) = command.or(running).filter(|_| step.has_changed) {
                session.add_command(command);
            }
        })
    }

    fn tool(&self, tool: &ToolCall<'_>) -> Tool {
        let files = tool
            .files
            .iter()
            .filter_map(|file| TreePath::of(file, self.checkout.top()));
        Tool {
            key: tool.key.clone(),
            command: self.kept(tool.command.unwrap_or(tool.name), LONGEST_COMMAND),
            edits: (!tool.files.is_empty())
                .then(|| files.map(|path| (path, String::new())).collect()),
        }
    }

    fn is_here(&self) -> bool {
        self.session.checkout == self.checkout.top()
    }

    fn kept(&self, text: &str, most: usize) -> String {
        clip_middle(self.redacted(text).trim(), most)
    }

    fn redacted(&self, text: &str) -> String {
        let searched = clip_middle(text, LONGEST_SEARCHED);
        self.project.secrets.redacted(searched)
    }

    fn update<T>(&self, change: impl FnOnce(&mut ClientSession) -> T) -> Result<T> {
        Ok(self.store.update(&self.session.id, |session| {
            session.client.clone_from(&self.session.client);
            session.heard_at = self.session.heard_at;
            change(session)
        })?)
    }
}
