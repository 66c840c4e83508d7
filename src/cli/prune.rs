use chrono::TimeDelta;
use serde::Serialize;

use super::options::SourceArgs;
use super::times;
use super::ui::Ui;
use crate::render;
use crate::run::snapshot::retention::{Pruned, Retention};
use crate::session::retention::{PrunedWork, prune_work};
use crate::support::error::{Error, Result};

/// Remove the snapshots that no rule keeps, or the captures that no job needs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd prune --keep-last 20 --keep-within 14d --dry-run\n  sdd prune --keep-work 30d"
)]
pub struct Args {
    /// Keep the newest N snapshots
    #[arg(long, value_name = "N")]
    keep_last: Option<usize>,
    /// Keep those taken within this time before now, such as 12h or 14d
    #[arg(long, value_name = "TIME", value_parser = times::length)]
    keep_within: Option<TimeDelta>,
    /// Remove the captures that are older than this; an unfinished job keeps its latest one and those of its notes
    #[arg(long, value_name = "TIME", value_parser = times::length)]
    keep_work: Option<TimeDelta>,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Serialize)]
struct AllPruned {
    #[serde(flatten)]
    snapshots: Pruned,
    #[serde(skip_serializing_if = "Option::is_none")]
    work: Option<PrunedWork>,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let keep_work = self.keep_work.filter(|within| !within.is_zero());
        let rules = Retention::new(self.keep_last, self.keep_within)
            .or(keep_work.map(|_| Retention::KEEP_ALL))
            .ok_or_else(|| {
                Error::invalid("prune needs a rule that keeps something").hint(
                    "add --keep-last N, --keep-within 14d or both for snapshots, and --keep-work 30d for captured work",
                )
            })?;
        let project = ui.open(self.source)?;
        // This may find no server, and then nothing has been removed yet.
        let work = keep_work
            .map(|within| ui.wait(|| prune_work(&project, within, self.dry_run)))
            .transpose()?;
        let report = AllPruned {
            snapshots: rules.apply(&project, self.dry_run)?,
            work,
        };
        ui.show(&report, || {
            render::history::pruned(&report.snapshots, report.work.as_ref())
        })
    }
}
