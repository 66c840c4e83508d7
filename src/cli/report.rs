use std::path::PathBuf;

use serde::Serialize;

use super::options::SourceArgs;
use super::ui::{self, Ui};
use crate::error::Result;
use crate::render::{self, html};
use crate::snapshot::report::Report;
use crate::{folder, input};

/// Write a snapshot as one HTML file, for people without a terminal
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd report --output report.html\n  sdd report last-night/ --output report.html"
)]
pub struct Args {
    /// latest, latest~N, an id from `sdd list`, or a path
    #[arg(value_name = "REF", default_value = "latest")]
    reference: String,
    /// The file to write; - is standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Serialize)]
struct WrittenReport {
    #[serde(serialize_with = "folder::serialize_path")]
    output: PathBuf,
    /// The snapshot's id.
    snapshot: String,
    bytes: usize,
    jobs_left_out: usize,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let report = Report::gather(&project, &self.reference)?;
        let html::Html {
            text,
            jobs_left_out,
        } = html::write(&report)?;
        if input::is_stdin(&self.output) {
            return ui::write_stdout(&text);
        }
        super::output::write(&project, &self.output, &text)?;
        let written = WrittenReport {
            output: self.output,
            snapshot: report.snapshot.id(),
            bytes: text.len(),
            jobs_left_out,
        };
        ui.show(&written, || {
            render::history::reported(&written.snapshot, &written.output, jobs_left_out)
        })
    }
}
