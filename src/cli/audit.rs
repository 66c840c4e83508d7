use serde::Serialize;

use super::options::SourceArgs;
use super::ui::Ui;
use crate::notes::audit::{self, AuditEntry};
use crate::render;
use crate::support::error::Result;

/// List who saved notes and who asked for or answered takeovers; never a note's text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd audit")]
pub struct Args {
    /// Only this task
    task: Option<String>,
}

#[derive(Serialize)]
struct AuditLog {
    entries: Vec<AuditEntry>,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let report = AuditLog {
            entries: audit::entries(&project, self.task.as_deref())?,
        };
        ui.show(&report, || {
            render::audit::view(&report.entries, self.task.as_deref())
        })
    }
}
