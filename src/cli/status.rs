use serde::Serialize;

use super::options::SourceArgs;
use super::ui::Ui;
use crate::render;
use crate::run::snapshot::summary::Counts;
use crate::run::snapshot::{self, PartialState, SnapshotOptions};
use crate::session::recap::{self, SessionRecap};
use crate::support::error::Result;
use crate::sync::auto_sync;

/// Show where the tasks stand now, and save nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdd status\n  sdd status --offline --all")]
pub struct Args {
    /// Show every job, in full
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Serialize)]
struct CurrentState<'a> {
    counts: Counts,
    #[serde(flatten)]
    state: &'a PartialState,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    client_sessions: &'a [SessionRecap],
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(self.source)?;
        if let Some(failure) = auto_sync::troubles_of_hooks(&project) {
            project.warnings.add(failure);
        }
        let sessions = recap::for_command(&project);
        let taken = ui.wait(|| snapshot::take(&project, &SnapshotOptions::default()));
        let state = &match taken {
            Ok(state) => state,
            Err(error) => return ui.show_recap_in_place_of(error, &project, &sessions),
        };
        let current = CurrentState {
            counts: Counts::of(state),
            state,
            client_sessions: &sessions,
        };
        ui.show(&current, || {
            let mut doc = render::snapshot::status(state, ui.caps(self.all));
            render::recap::add(&mut doc, &sessions);
            doc
        })
    }
}
