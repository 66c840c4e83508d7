use std::path::PathBuf;

use serde::Serialize;

use super::options::{Format, SourceArgs};
use super::output;
use super::ui::{self, Ui};
use crate::render;
use crate::run::archive::{self, Restored};
use crate::run::plan::{self, Plan};
use crate::support::error::Result;
use crate::support::{folder, input};

/// Write a Bernstein plan of the unfinished jobs, for a new run to go on from
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd plan --output rest.yaml && bernstein run rest.yaml\n  sdd plan latest\n  sdd plan last-night/ --restore --output rest.yaml"
)]
pub struct Args {
    /// A snapshot that was taken with --details [default: the tasks as they are now]
    #[arg(value_name = "REF", conflicts_with_all = ["server", "from", "offline", "local"])]
    reference: Option<String>,
    /// First take in what --with-work put beside REF: merge the run's commits into this branch, and keep its notes and work
    #[arg(long, requires = "reference")]
    restore: bool,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    restored: Option<&'a Restored>,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(self.source)?;
        let mut output = self.output.filter(|path| !input::is_stdin(path));
        if let Some(path) = &output {
            output::check(&project, path)?;
        }
        let (restored, plan) = match self.reference.as_deref() {
            Some(reference) if self.restore => {
                let (restored, plan) = ui.wait(|| archive::restore(&project, reference))?;
                (Some(restored), plan)
            }
            reference => (None, ui.wait(|| plan::plan(&project, reference))?),
        };
        let yaml = render::plan::yaml(&plan);
        match &output {
            _ if plan.jobs.is_empty() => output = None,
            Some(path) if restored.is_some() => output::write(&project, path, &yaml)
                .map_err(|it| it.context("the archive is restored, but the plan is not written"))?,
            Some(path) => output::write(&project, path, &yaml)?,
            None if ui.format() == Format::Text => {
                if let Some(restored) = &restored {
                    ui::write_stderr(&ui.render(restored, || render::plan::restored(restored)));
                }
                return ui::write_stdout(&yaml).and(plan.require_true_checks());
            }
            None => {}
        }
        let written = WrittenPlan {
            plan: &plan,
            output: output.clone(),
            restored: restored.as_ref(),
        };
        ui.show(&written, || {
            render::plan::summary(&plan, restored.as_ref(), output.as_deref())
        })?;
        plan.require_true_checks()
    }
}
