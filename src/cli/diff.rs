use chrono::{DateTime, Utc};

use super::options::SourceArgs;
use super::times;
use super::ui::Ui;
use crate::render;
use crate::run::diff::Diff;
use crate::run::history;
use crate::support::error::Result;

/// Show what happened between two snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdd diff\n  sdd diff --since 09:00\n  sdd diff nights/")]
pub struct Args {
    /// The earlier snapshot: latest~N, an id from `sdd list`, or a path. Given only a folder of artifacts, each in a subfolder, it compares their last two runs
    #[arg(default_value = "latest~1")]
    old: String,
    /// The later snapshot [default: latest]
    new: Option<String>,
    /// Start where things stood at this time: 6h, 09:00, 2026-03-01 or "2026-03-01 09:00"
    #[arg(long, value_name = "WHEN", conflicts_with = "old", value_parser = times::past)]
    since: Option<DateTime<Utc>>,
    /// Show every change, in full
    #[arg(long)]
    all: bool,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let [old, new] = history::to_compare(&project, &self.old, self.new.as_deref(), self.since)?;
        let diff = Diff::between(&project, &old, &new);
        ui.show(&diff, || render::diff::view(&diff, ui.caps(self.all)))
    }
}
