use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::checkpoint::{SnapshotArgs, add_work, verdict};
use super::options::{Format, SourceArgs, is_dumb_terminal};
use super::redraw::Redraw;
use super::signals;
use super::ui::{self, Ui};
use crate::render;
use crate::render::watch::WatchEvent;
use crate::run::archive;
use crate::run::snapshot::PartialState;
use crate::run::watch::{News, Watcher};
use crate::support::error::{Error, Result};
use crate::support::folder::remove_if_there;

/// With two requests a poll, and the listings, this stays under the server's 300 reads a minute.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// Agents edit files while no job moves, so an archive is written again when it is this old.
const ARCHIVE_AGE: Duration = Duration::from_secs(60);

/// Follow a run until it ends or dies, saving a snapshot whenever a job moves
///
/// A terminal gets a live panel, and anything else a line for each change. --fail-on is checked on the last snapshot.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd watch\n  sdd watch --fail-on died,empty,unfinished | tee run.log"
)]
pub struct Args {
    /// How often to check for changes; a server is checked once a second at most
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = length_of_time)]
    interval: Duration,
    /// Wait for a run to start, if the one on record is over or there is none
    #[arg(long)]
    next: bool,
    #[command(flatten)]
    snapshot: SnapshotArgs,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn length_of_time(text: &str) -> Result<Duration, &'static str> {
    let in_seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let length = humantime::parse_duration(text).ok().or_else(in_seconds);
    length
        .filter(|length| !length.is_zero())
        .ok_or("give a length of time such as 5s or 1m")
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        ui.summarise_failure();
        signals::clean_up_on_interrupt();
        if self.source.reads_stdin() {
            return Err(Error::invalid(
                "standard input cannot be watched, since it is read only once",
            ));
        }
        let project = ui.open(self.source)?;
        let interval = if project.source_is_server() {
            self.interval.max(SHORTEST_INTERVAL)
        } else {
            self.interval
        };
        let mut archiver = self.snapshot.with_work.then(|| Archiver {
            allowed: self.snapshot.allow.clone(),
            ..Archiver::default()
        });
        let mut watcher = Watcher::new(project, self.snapshot.request()?)?;
        if self.next {
            watcher.wait_for_next_run();
        }
        let mut progress = Progress::default();
        loop {
            let news = watcher.poll();
            ui.adopt(watcher.project());
            let mut news = news?;
            let archived = match &mut archiver {
                Some(archiver) => archiver.follow(&watcher, &mut news),
                None => Ok(()),
            };

            progress.show(ui, &watcher, &news)?;
            if let Some(ending) = &news.ending {
                if ui.format() != Format::Json {
                    let workspace = &watcher.project().workspace;
                    ui.show(ending, || {
                        render::snapshot::checkpoint(ending, workspace, ui.caps(false))
                    })?;
                }
                return archived.and(verdict(ending));
            }
            std::thread::sleep(interval);
        }
    }
}

/// Shows how a run goes: as a live panel on a terminal, and else as a line for each change.
#[derive(Default)]
pub struct Progress {
    panel: Redraw,
    said: Vec<String>,
}

impl Progress {
    pub fn show(&mut self, ui: &Ui, watcher: &Watcher, news: &News) -> Result<()> {
        // A fault that lasts, such as a torn line, is raised by every look.
        let mut warnings = ui.take_warnings();
        warnings.retain(|warning| !self.said.contains(warning) || news.has_lost_source);
        if !warnings.is_empty() || news.ending.is_some() {
            self.erase()?;
        }
        ui::write_warnings(&warnings);
        self.said.extend(warnings);

        let is_live =
            ui.format() == Format::Text && std::io::stdout().is_terminal() && !is_dumb_terminal();
        let workspace = &watcher.project().workspace;
        let last = news.ending.as_ref().map(|ending| &ending.snapshot.state);
        match last.or(watcher.latest.as_ref()) {
            Some(state) if !is_live => report(
                ui,
                &render::watch::events(news, state, |path| workspace.shorten(path)),
            ),
            Some(state) if news.ending.is_none() => self.panel.draw(&ui.render(state, || {
                render::snapshot::watched(state, watcher.is_cut_off())
            })),
            _ => Ok(()),
        }
    }

    pub fn erase(&mut self) -> Result<()> {
        self.panel.draw("")
    }
}

/// Keeps an archive beside the latest copy alone, since each has all the run's commits.
#[derive(Default)]
struct Archiver {
    allowed: Vec<PathBuf>,
    latest: Option<PathBuf>,
    /// The latest copy, what it holds, and when its archive is to be written again.
    copy: Option<(PathBuf, PartialState, Instant)>,
}

impl Archiver {
    /// Only a failure at the end of the run is an error. An earlier one is a warning, and the watch goes on.
    fn follow(&mut self, watcher: &Watcher, news: &mut News) -> Result<()> {
        let project = watcher.project();
        if let Some((copy, state)) = news.copy.clone().zip(watcher.latest.as_ref()) {
            self.copy = Some((copy, state.clone(), Instant::now()));
        }
        let mut written = None;
        if let Some(ending) = &mut news.ending {
            add_work(project, ending, &self.allowed)?;
            written.clone_from(&ending.archive);
        } else if let Some((copy, state, due)) = &mut self.copy
            && *due <= Instant::now()
        {
            *due = Instant::now() + ARCHIVE_AGE;
            match archive::pack(project, state, copy, &self.allowed) {
                Ok(path) => written = Some(path),
                Err(error) => project.warnings.add(error.to_string()),
            }
        }
        if let Some(written) = written
            && let Some(earlier) = self.latest.replace(written.clone())
            && earlier != written
            && let Err(error) = remove_if_there(&earlier)
        {
            project.warnings.add(format!("{error:#}"));
        }
        Ok(())
    }
}

fn report(ui: &Ui, events: &[WatchEvent<'_>]) -> Result<()> {
    let lines = || String::from_iter(events.iter().filter_map(WatchEvent::line));
    match ui.format() {
        Format::Json => events.iter().try_for_each(ui::write_json_line),
        Format::Text => ui::write_stdout(&lines()),
        // The Markdown is a summary of the end, so the changes go to the log.
        Format::Markdown => {
            ui::write_stderr(&lines());
            Ok(())
        }
    }
}
