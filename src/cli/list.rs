use std::path::PathBuf;

use chrono::{DateTime, Utc};

use super::options::SourceArgs;
use super::times;
use super::ui::Ui;
use crate::render;
use crate::run::history;
use crate::run::runs::Runs;
use crate::support::error::Result;

/// List the snapshots, oldest first
///
/// Done, Busy, Next and Attn count the jobs that are finished, in flight, open and in need of attention.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd list\n  sdd list --since 3d --last 10\n  sdd list nights/ --runs"
)]
pub struct Args {
    /// A folder of downloaded artifacts, which is searched at any depth [default: the project's own snapshots]
    folder: Option<PathBuf>,
    /// Give a row to each run, and name the jobs that fail now and then
    #[arg(long)]
    runs: bool,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// Only those from this time on: 6h, 09:00, 2026-03-01 or "2026-03-01 09:00"
    #[arg(long, value_name = "WHEN", value_parser = times::past)]
    since: Option<DateTime<Utc>>,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let folder = self.folder.map(|folder| project.workspace.resolve(&folder));
        if self.runs {
            let runs = history::runs(&project, folder.as_deref(), self.last, self.since)?;
            let runs = Runs::of(runs);
            return ui.show(&runs, || render::runs::list(&runs));
        }
        let snapshots = history::briefs(&project, folder.as_deref(), self.last, self.since)?;
        let is_filtered = folder.is_some() || self.last.is_some() || self.since.is_some();
        ui.show_list("snapshots", &snapshots, |it| {
            render::history::list(it, is_filtered)
        })
    }
}
