use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;

use super::checkpoint::verdict;
use super::options::{Format, SourceArgs, variable};
use super::signals::Interruption;
use super::ui::{self, Ui};
use super::watch::{Progress, length_of_time};
use crate::render::{self, Caps, github, markdown};
use crate::run::gate::Condition;
use crate::run::night::{self, Audience, Ending, Request};
use crate::run::report::Report;
use crate::run::snapshot::PartialState;
use crate::run::watch::{News, Watcher};
use crate::support::error::{Error, Result};
use crate::tasks::{CodeState, Task};

const TO_SETTLE: &str = "a job that is auto-completed or stays lost is settled once the default branch has its code, or the plan no longer has its step";

/// Run Bernstein from start to end, and leave a folder with the verdict
///
/// The folder gets the last snapshot, summary.md, report.html and junit.xml, and is kept current during the run.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sdd run plan.yaml --output night/
  sdd run plan.yaml --continue last-night/ --output night/ --with-work --time-limit 5h
  sdd run --output night/ -- --budget 20")]
pub struct Args {
    /// A plan of Bernstein's [default: the goal in bernstein.yaml]
    plan: Option<PathBuf>,
    /// The folder to fill
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Go on from the run in this folder, unless that was green or there is none
    #[arg(long = "continue", value_name = "DIR")]
    earlier: Option<PathBuf>,
    /// Stop the run after this long, such as 90m or 5h
    #[arg(long, value_name = "TIME", value_parser = length_of_time)]
    time_limit: Option<Duration>,
    /// Add a git bundle with the run's commits, the notes and the unfinished work. It holds source code
    #[arg(long)]
    with_work: bool,
    /// Let this file go into that bundle as it is, though it looks like a secret
    #[arg(long, value_name = "PATH", requires = "with_work")]
    allow: Vec<PathBuf>,
    /// What the summary says that the run is for [default: the plan's name]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal: Option<String>,
    /// Exit 6 if any of these holds [default: all but regressed, missing-notes and unmerged]
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Option<Vec<Condition>>,
    /// More arguments for `bernstein run`
    #[arg(last = true, value_name = "BERNSTEIN_ARGS")]
    bernstein_arguments: Vec<OsString>,
}

struct Terminal<'a> {
    ui: &'a mut Ui,
    progress: Progress,
    interruption: Interruption,
}

impl Audience for Terminal<'_> {
    fn interruption(&self) -> Option<&'static str> {
        self.interruption.signal()
    }

    fn hear(&mut self, watcher: &Watcher, news: &News) -> Result<()> {
        self.ui.adopt(watcher.project());
        self.progress.show(self.ui, watcher, news)
    }
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let request = Request {
            plan: self.plan,
            output: self.output,
            earlier: self.earlier,
            time_limit: self.time_limit,
            with_work: self.with_work.then_some(self.allow),
            goal: self.goal,
            gates: self.fail_on.unwrap_or(Condition::OF_A_NIGHT.into()),
            bernstein_arguments: self.bernstein_arguments,
            own_hosts: ["GITHUB_SERVER_URL", "CI_SERVER_URL"].map(variable),
            writers: night::Writers {
                plan: render::plan::yaml,
                pages,
            },
        };
        let mut terminal = Terminal {
            progress: Progress::default(),
            interruption: Interruption::listen()?,
            ui,
        };
        let Ending { outcome, failure } = night::run(&project, &request, &mut terminal)?;
        terminal.progress.erase()?;
        let state = &outcome.snapshot.state;
        tell_github(state)?;
        let folder = request.output.display();
        if ui.format() == Format::Json {
            ui::write_json_line(&render::watch::WatchEvent::end(&outcome))?;
        } else {
            ui.show(&outcome, || {
                let mut doc = render::night::summary(state, ui.caps(false));
                if ui.format() == Format::Text {
                    let words = format!("The summary and the report are in {folder}");
                    doc.text(words, Default::default());
                }
                doc
            })?;
        }
        let go_on = format!("to go on, run this again with {folder} as the folder of --continue");
        let is_stuck = |it: &Task| it.was_auto_completed() || it.code_state() == CodeState::Lost;
        let with_hints = |error: Error| match state.all_tasks().iter().any(is_stuck) {
            true => error.hint(go_on).hint(TO_SETTLE),
            false => error.hint(go_on),
        };
        failure.map_or(verdict(&outcome).map_err(with_hints), Err)
    }
}

fn pages(report: &Report) -> Result<[String; 3]> {
    let state = &report.snapshot.state;
    let summary = markdown::write(&render::night::summary(state, Caps::None));
    Ok([
        summary,
        render::html::write(report)?.text,
        render::junit::write(state)?,
    ])
}

fn tell_github(state: &PartialState) -> Result<()> {
    if variable("GITHUB_ACTIONS").is_none() {
        return Ok(());
    }
    ui::write_stderr(&github::annotations(state));
    if let Some(path) = variable("GITHUB_STEP_SUMMARY") {
        let summary = markdown::write(&render::night::summary(state, Caps::None));
        let file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&path);
        file.and_then(|mut file| file.write_all(summary.as_bytes()))
            .with_context(|| format!("cannot write the step summary to {path}"))?;
    }
    Ok(())
}
