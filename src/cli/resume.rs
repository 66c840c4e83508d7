use super::options::CallerArgs;
use super::ui::Ui;
use crate::error::Result;
use crate::render;
use crate::workflow::resume;

/// Take a task, get its description and note, and bring its unfinished edits here
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd resume\n  sdd resume 5b04 --dry-run\n  sdd resume 5b04 --switch"
)]
pub struct Args {
    /// The task's id, or the start of it [default: the one task in your inbox]
    task: Option<String>,
    /// Bring this capture in place of the task's current one; `sdd work list` has the ids
    #[arg(long, value_name = "CAPTURE")]
    capture: Option<String>,
    /// Go to the work's branch, and bring its commits as commits
    #[arg(long)]
    switch: bool,
    /// Say what would happen, and claim and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    caller: CallerArgs,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let (project, agent) = self.caller.open(ui)?;
        let options = resume::ResumeOptions {
            dry_run: self.dry_run,
            capture: self.capture,
            switch: self.switch,
        };
        let (resumed, error) = ui.wait(&project, || {
            resume::resume(&project, &agent, self.task.as_deref(), &options)
        })?;
        ui.show(&resumed, || render::resume::view(&resumed))?;
        error.map_or(Ok(()), Err)
    }
}
