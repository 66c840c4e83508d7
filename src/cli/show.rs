use chrono::Utc;
use serde::Serialize;

use super::options::SourceArgs;
use super::ui::Ui;
use crate::render;
use crate::run::snapshot::store::{self, StoredSnapshot};
use crate::run::snapshot::summary::{Counts, is_stale};
use crate::support::error::Result;

/// Show a snapshot again
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdd show\n  sdd show latest~2 --all")]
pub struct Args {
    /// latest, latest~N, an id from `sdd list`, or a path
    #[arg(value_name = "REF", default_value = "latest")]
    reference: String,
    /// Show every job, in full
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct ShownSnapshot<'a> {
    id: String,
    age_seconds: i64,
    stale: bool,
    counts: Counts,
    #[serde(flatten)]
    snapshot: &'a StoredSnapshot,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let snapshot = &store::find(&project, &self.reference)?;
        let age = Utc::now() - snapshot.state.time();
        let counts = Counts::of(&snapshot.state);
        let report = ShownSnapshot {
            id: snapshot.id(),
            age_seconds: age.num_seconds(),
            stale: is_stale(age),
            counts,
            snapshot,
        };
        let path = project.workspace.shorten(&snapshot.path);
        ui.show(&report, || {
            render::snapshot::shown(&snapshot.state, path, age, ui.caps(self.all))
        })
    }
}
