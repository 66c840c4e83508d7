use chrono::{DateTime, Utc};

use super::options::SourceArgs;
use super::times;
use super::ui::Ui;
use crate::project::Project;
use crate::render;
use crate::run::diff::Diff;
use crate::run::history;
use crate::run::snapshot::store::{self, StoredSnapshot};
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};

/// Show what happened between two snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdd diff\n  sdd diff --since 09:00\n  sdd diff nights/")]
pub struct Args {
    /// The earlier snapshot: latest~N, an id from `sdd list`, or a path. A folder of downloaded artifacts alone compares its last two runs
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
        let [old, new] = self.sides(&project)?;
        let diff = Diff::between(&project, &old, &new);
        ui.show(&diff, || render::diff::view(&diff, ui.caps(self.all)))
    }

    fn sides(&self, project: &Project) -> Result<[StoredSnapshot; 2]> {
        // One artifact is compared with the project's latest snapshot, unless it ends in a copy of that.
        if let Some(folder) = store::folder_named(project, &self.old).filter(|_| self.new.is_none())
        {
            let time_of = |reference| store::find(project, reference).map(|it| it.state.timestamp);
            if !store::has_own_snapshots(&folder)?
                || !store::has_own_snapshots(&project.workspace.sessions())?
                || time_of(&self.old)? == time_of("latest")?
            {
                return history::last_two_under(project, &folder);
            }
        }
        let old = match self.since {
            Some(time) => history::find_at(project, time)?,
            None => store::find(project, &self.old)?,
        };
        let new = store::find(project, self.new.as_deref().unwrap_or("latest"))?;
        if self.since.is_some_and(|time| new.state.time() <= time) {
            return Err(Error::other("no snapshot has been taken since then")
                .advise(Advice::run("take one with {}", "sdd checkpoint")));
        }
        Ok([old, new])
    }
}
