use std::path::PathBuf;

use serde::Serialize;

use super::options::SourceArgs;
use super::ui::{self, Ui};
use crate::render;
use crate::render::{html, junit};
use crate::run::report::Report;
use crate::support::error::Result;
use crate::support::{folder, input};

/// Write a snapshot as one HTML file, or as a JUnit test report
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd report --output report.html\n  sdd report last-night/ --output junit.xml"
)]
pub struct Args {
    /// latest, latest~N, an id from `sdd list`, or a path
    #[arg(value_name = "REF", default_value = "latest")]
    reference: String,
    /// The file to write; the ending .xml chooses JUnit, and - is standard output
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
        let ending = self.output.extension().unwrap_or_default();
        let (text, jobs_left_out) = if ending.eq_ignore_ascii_case("xml") {
            (junit::write(&report.snapshot.state)?, 0)
        } else {
            let page = html::write(&report)?;
            (page.text, page.jobs_left_out)
        };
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
