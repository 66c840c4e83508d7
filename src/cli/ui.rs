//! Results to stdout; warnings, progress and errors to stderr.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Context;
use indicatif::ProgressBar;
use serde::Serialize;

use super::advice;
use super::given::GivenOptions;
use super::options::{CallerArgs, Format, General, SourceArgs, is_dumb_terminal};
use crate::notes::{agent, caller};
use crate::project::Project;
use crate::render::{self, Block, Caps, Doc, clean, markdown, terminal};
use crate::secrets::Secrets;
use crate::session::recap::SessionRecap;
use crate::setup::Client;
use crate::support::advice::Advice;
use crate::support::error::{Error, ErrorKind, Result};

const PATIENCE: Duration = Duration::from_secs(1);
const SPINNER_TICK: Duration = Duration::from_millis(100);

pub struct Ui {
    pub given: GivenOptions,
    general: General,
    secrets: Secrets,
    project: Option<Project>,
    summarises_failure: bool,
}

impl Ui {
    pub fn new(general: General) -> Self {
        // Until a project is open, the token in the environment is the one that could be echoed.
        let secrets = Secrets::new(SourceArgs::default().settings(None).connection.token);
        Self {
            given: GivenOptions::default(),
            general,
            secrets,
            project: None,
            summarises_failure: false,
        }
    }

    /// Opens the project, whose warnings and secrets are this command's from now on.
    pub fn open(&mut self, source: SourceArgs) -> Result<Project> {
        self.open_as(CallerArgs {
            agent: None,
            source,
        })
    }

    pub fn open_as(&mut self, CallerArgs { agent, source }: CallerArgs) -> Result<Project> {
        let mut settings = source.settings(self.dir());
        settings.agent = agent.or(settings.agent);
        let project = Project::open(settings)?;
        self.adopt(&project);
        Ok(project)
    }

    pub fn dir(&self) -> Option<std::path::PathBuf> {
        self.general.dir.clone()
    }

    pub fn adopt(&mut self, project: &Project) {
        self.secrets = project.secrets.clone();
        self.project = Some(project.clone());
    }

    pub fn take_warnings(&self) -> Vec<String> {
        let word = |advice: &_| advice::word(advice, &self.given);
        self.project
            .iter()
            .flat_map(|project| project.warnings.take(word, &self.secrets))
            .collect()
    }

    /// Has a failure said in the Markdown too. That is a job summary, and would otherwise be blank.
    pub fn summarise_failure(&mut self) {
        self.summarises_failure = self.format() == Format::Markdown;
    }

    pub fn format(&self) -> Format {
        self.general.format()
    }

    pub fn caps(&self, all: bool) -> Caps {
        match self.format() {
            _ if all => Caps::None,
            Format::Markdown => Caps::Page,
            _ => Caps::Screen,
        }
    }

    /// Prints a result: `data` as JSON, or else its `view`.
    pub fn show<'a>(&self, data: &impl Serialize, view: impl FnOnce() -> Doc<'a>) -> Result<()> {
        to_stdout(|out| self.write(data, view, out))
    }

    /// As [`Self::show`], for a result whose JSON is an object with one list, under `key`.
    pub fn show_list<'a, T: Serialize>(
        &self,
        key: &str,
        list: &'a [T],
        view: impl FnOnce(&'a [T]) -> Doc<'a>,
    ) -> Result<()> {
        self.show(&BTreeMap::from([(key, list)]), || view(list))
    }

    /// For a command that has found no task to show. Where a client's hooks are at work and there simply is none, the
    /// recap is the answer, and `error` is none.
    pub fn show_recap_in_place_of(
        &self,
        error: Error,
        project: &Project,
        sessions: &[SessionRecap],
    ) -> Result<()> {
        let top = project.workspace.checkout();
        let has_hooks = || caller::has_sessions(project) || Client::set_up_in(top).next().is_some();
        let holds_none = error.kind() == ErrorKind::Refused && error.advises(&Advice::FindTask);
        let is_answer = (project.has_no_tasks_yet(&error) && has_hooks())
            || (holds_none && !sessions.is_empty());
        if is_answer || !sessions.is_empty() {
            self.show(&serde_json::json!({ "client_sessions": sessions }), || {
                let mut doc = render::recap::view(sessions);
                if sessions.is_empty() {
                    doc.text(
                        "There is no task here, and no session has left anything open. `sdd resume --take` looks on the remote.",
                        Default::default(),
                    );
                }
                doc
            })?;
        }
        if is_answer { Ok(()) } else { Err(error) }
    }

    /// What [`Self::show`] would print.
    pub fn render<'a>(&self, data: &impl Serialize, view: impl FnOnce() -> Doc<'a>) -> String {
        render::in_memory(|out| self.write(data, view, out))
    }

    fn write<'a>(
        &self,
        data: &impl Serialize,
        view: impl FnOnce() -> Doc<'a>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let view = || {
            let mut doc = view();
            for block in &mut doc.blocks {
                if let Block::Command { command, .. } = block {
                    *command = self.secrets.redacted(self.given.add_to(command));
                }
            }
            doc
        };
        match self.format() {
            Format::Json => clean::write_json(data, true, out),
            Format::Markdown => out.write_all(markdown::write(&view()).as_bytes()),
            Format::Text => terminal::write(&view(), self.general.screen(), out),
        }
    }

    /// Runs `work`, with a spinner on a terminal's stderr if it takes over a second.
    pub fn wait<T>(&self, work: impl FnOnce() -> T) -> T {
        let can_spin = io::stderr().is_terminal() && !is_dumb_terminal();
        let Some(project) = self.project.as_ref().filter(|_| can_spin) else {
            return work();
        };
        let (running, finished) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut spinner = None;
                let mut pause = PATIENCE;
                while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let activity = project.activity.get().unwrap_or("Reading tasks".into());
                    let spinner = spinner.get_or_insert_with(ProgressBar::new_spinner);
                    spinner.set_message(clean::line(&project.secrets.redacted(activity)));
                    spinner.tick();
                    pause = SPINNER_TICK;
                }
                if let Some(spinner) = spinner {
                    spinner.finish_and_clear();
                }
            });
            let _running = running;
            work()
        })
    }

    /// Prints the warnings and the error, if any. The one place that picks an exit code.
    pub fn finish(self, outcome: Result<()>) -> ExitCode {
        let warnings = self.take_warnings();
        let Err(error) = outcome else {
            write_warnings(&warnings);
            return ExitCode::SUCCESS;
        };
        let error = match &self.project {
            Some(project) => project.explain(error),
            None => error,
        };
        let error = error.presented(|it| advice::word(it, &self.given), &self.secrets);
        if self.summarises_failure && error.kind() != ErrorKind::Gate {
            // Standard output may be the very thing that failed.
            let _ = write_stdout(&markdown::write(&render::snapshot::failure(&error)));
        }
        if self.format() == Format::Json {
            let report = error.report(warnings);
            write_stderr(&render::in_memory(|out| {
                clean::write_json(&report, true, out)
            }));
        } else {
            write_warnings(&warnings);
            write_labelled("error", &error.to_string());
            for hint in error.hints() {
                write_labelled("hint", hint);
            }
        }
        error.kind().exit_code().into()
    }
}

fn write_labelled(label: &str, text: &str) {
    let lines = Vec::from_iter(clean::lines(text).map(|line| clean::log_line(&line)));
    let text = lines.join("\n  ").replace("\n  \n", "\n\n");
    write_stderr(&format!("{label}: {text}\n"));
}

pub fn write_warnings(warnings: &[String]) {
    for warning in warnings {
        write_labelled("warning", warning);
    }
}

/// With stderr gone, the exit code is all that is left to say it.
pub fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn write_json_line(data: &impl Serialize) -> Result<()> {
    to_stdout(|out| clean::write_json(data, false, out))
}

pub fn write_stdout(text: &impl AsRef<[u8]>) -> Result<()> {
    to_stdout(|out| out.write_all(text.as_ref()))
}

/// A reader that has left, such as `head`, is no failure. A full disk is.
fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written.context("cannot write to standard output")?),
    }
}

impl CallerArgs {
    /// Opens the project, and returns it with the agent to act as.
    pub fn open(self, ui: &mut Ui) -> Result<(Project, String)> {
        let project = ui.open_as(self)?;
        let agent = agent::of_caller(&project)?;
        Ok((project, agent))
    }
}
