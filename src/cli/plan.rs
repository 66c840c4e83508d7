use std::path::PathBuf;

use serde::Serialize;

use super::options::{Format, SourceArgs};
use super::ui::{self, Ui};
use crate::error::Result;
use crate::snapshot::plan::{self, Plan};
use crate::{folder, input, render};

/// Write a Bernstein plan of the unfinished jobs, for a new run to go on from
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd plan --output rest.yaml && bernstein run rest.yaml\n  sdd plan latest"
)]
pub struct Args {
    /// A snapshot that was taken with --details [default: the tasks as they are now]
    #[arg(value_name = "REF", conflicts_with_all = ["server", "from", "offline", "local"])]
    reference: Option<String>,
    /// Write the plan to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Serialize)]
struct WrittenPlan<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    #[serde(serialize_with = "folder::serialize_optional_path")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(self.source)?;
        let plan = ui.wait(&project, || plan::plan(&project, self.reference.as_deref()))?;
        let yaml = render::plan::yaml(&plan);
        let output = self.output.filter(|path| !input::is_stdin(path));
        match &output {
            Some(path) => super::output::write(&project, path, &yaml)?,
            None if ui.format() == Format::Text => return ui::write_stdout(&yaml),
            None => {}
        }
        ui.show(
            &WrittenPlan {
                plan: &plan,
                output: output.clone(),
            },
            || render::plan::summary(&plan, output.as_deref()),
        )
    }
}
