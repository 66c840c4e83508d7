use clap::ArgGroup;
use clap::builder::PossibleValuesParser;

use super::options::{self, CallerArgs, SourceArgs};
use super::ui::Ui;
use crate::notes::correct::{self, Corrector};
use crate::notes::{add, agent, finish};
use crate::project::Project;
use crate::render;
use crate::run::snapshot::job::{self, Selection};
use crate::run::snapshot::{self, Details, PartialState, SnapshotOptions};
use crate::run::story;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::tasks::Status;
use crate::tasks::tracker::{Correction, Ending, NewTask, TaskEdit};

/// List the jobs or look into one; add, correct or finish a task
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  sdd task list --ready")]
pub enum Command {
    List(List),
    Show(Show),
    Add(Add),
    /// Mark a task that you hold as done
    #[command(mut_arg("no_work", |arg| arg.hide(true)))] // Nobody goes on with it, so nothing is captured.
    #[command(after_help = "Example:\n  sdd task done --summary \"Full and partial refunds work\"")]
    Done {
        /// What came of it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: Option<String>,
        #[command(flatten)]
        own: Own,
    },
    /// Mark a task that you hold as failed; an orchestrator then retries it
    #[command(after_help = "Example:\n  sdd task fail --reason \"The sandbox is down\"")]
    Fail {
        /// Why, for whoever tries next
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
        #[command(flatten)]
        own: Own,
    },
    /// Hand back a task that you hold, so that it is open again
    #[command(after_help = "Example:\n  sdd task release 5b04")]
    Release(Own),
    /// Cancel a task that is not to be done; its notes are kept, and the next sync takes its work off the remote
    #[command(after_help = "Example:\n  sdd task cancel 5b04")]
    Cancel(Target),
    /// Open a task again that is done, failed or cancelled
    #[command(after_help = "Example:\n  sdd task reopen 5b04")]
    Reopen(Target),
    Edit(Edit),
}

/// List the unfinished jobs: those that need attention, then in flight, then next
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd task list --ready\n  sdd task list --status failed,blocked"
)]
pub struct List {
    /// Only those that can start now
    #[arg(long)]
    ready: bool,
    /// Only those with one of these statuses, such as open, claimed, done, failed or cancelled. Ready and waiting tasks are open
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = statuses(), ignore_case = true, hide_possible_values = true)]
    status: Vec<String>,
    /// Those that are done or cancelled too
    #[arg(long)]
    all: bool,
    /// Read a snapshot, as `sdd show` takes one, in place of the tasks as they are now
    #[arg(long, value_name = "REF", conflicts_with_all = ["server", "from", "offline", "local"])]
    at: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
}

/// Show one job: its description, every attempt, what it waits on and holds up, and its note
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd task show 5b04")]
pub struct Show {
    /// The id of any of its attempts, or the start of one [default: the task that you hold, or else the only unfinished one]
    task: Option<String>,
    /// Read a snapshot, as `sdd show` takes one, in place of the tasks as they are now
    #[arg(long, value_name = "REF", conflicts_with_all = ["server", "from", "offline", "local"])]
    at: Option<String>,
    #[command(flatten)]
    caller: CallerArgs,
}

/// Add a task; in a project with no Bernstein, to a local list
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sdd task add \"Harden slugify\" --description \"It drops digits\" --accept"
)]
pub struct Add {
    /// What is to be done, in a line
    title: String,
    /// All that its agent needs to know
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// The lowest number goes first [default: 2]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<u32>,
    /// A task that must be finished first; repeatable
    #[arg(long, value_name = "TASK")]
    after: Vec<String>,
    /// Take it yourself at once
    #[arg(long)]
    accept: bool,
    #[command(flatten)]
    caller: CallerArgs,
}

#[derive(clap::Args)]
pub struct Own {
    /// The task's id, or the start of it [default: the one task that you hold]
    task: Option<String>,
    /// Do not capture the checkout's files for whoever goes on; earlier captures still go to them
    #[arg(long)]
    no_work: bool,
    #[command(flatten)]
    caller: CallerArgs,
}

/// Change a task's title, description or priority; on Bernstein's server, only its priority
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sdd task edit 5b04 --title \"Issue partial refunds\" --priority 1"
)]
#[command(group = ArgGroup::new("change").args(["title", "description", "priority"]).required(true).multiple(true))]
pub struct Edit {
    /// What is to be done, in a line
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// All that its agent needs to know; "" removes it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// The lowest number goes first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<u32>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Target {
    /// The task's id, or the start of it [default: the one task that this could apply to]
    task: Option<String>,
    #[command(flatten)]
    caller: CallerArgs,
}

/// A misspelt status would match nothing, and pass for good news.
fn statuses() -> PossibleValuesParser {
    PossibleValuesParser::new(Status::known_names().chain(["accepted", "working", "split"]))
}

impl Command {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        match self {
            Self::List(args) => args.run(ui),
            Self::Show(Show { task, at, caller }) => {
                let project = ui.open_as(caller)?;
                let contents = SnapshotOptions {
                    details: Details::OfEveryTask,
                    ..SnapshotOptions::default()
                };
                let state = ui.wait(|| tasks_at(&project, at.as_deref(), &contents))?;
                let story =
                    ui.wait(|| story::story(&project, &state, task.as_deref(), at.is_some()))?;
                ui.show(&story, || render::task::story(&story))
            }
            Self::Add(args) => args.run(ui),
            Self::Done { summary, own } => own.finish(ui, &Ending::Done { summary }),
            Self::Fail { reason, own } => own.finish(ui, &Ending::Failed { reason }),
            Self::Release(own) => own.finish(ui, &Ending::Released),
            Self::Cancel(target) => target.correct(ui, &Correction::Cancel),
            Self::Reopen(target) => target.correct(ui, &Correction::Reopen),
            Self::Edit(args) => {
                let edit = TaskEdit {
                    title: args.title,
                    description: args.description,
                    priority: args.priority.map(i64::from),
                };
                args.target.correct(ui, &Correction::Edit(edit))
            }
        }
    }
}

impl List {
    fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(self.source)?;
        let contents = SnapshotOptions::default();
        let state = ui.wait(|| tasks_at(&project, self.at.as_deref(), &contents))?;
        let is_filtered = self.ready || self.all || !self.status.is_empty();
        let selection = Selection {
            only_ready: self.ready,
            statuses: self.status,
            finished_too: self.all,
        };
        let rows = job::rows(&state, &selection);
        ui.show_list("tasks", &rows, |it| render::task::list(it, is_filtered))
    }
}

impl Add {
    fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open_as(self.caller)?;
        let taker = self
            .accept
            .then(|| agent::of_caller(&project))
            .transpose()?;
        let task = NewTask {
            title: self.title,
            description: self.description.unwrap_or_default(),
            priority: self.priority.map(i64::from),
            depends_on: self.after,
        };
        let added = ui.wait(|| add::add(&project, task, taker.as_deref()))?;
        ui.show(&added, || render::task::added(&added))
    }
}

impl Own {
    fn finish(self, ui: &mut Ui, ending: &Ending) -> Result<()> {
        let (project, agent) = self.caller.open(ui)?;
        let finished = ui.wait(|| {
            finish::finish(&project, &agent, self.task.as_deref(), ending, self.no_work)
        })?;
        ui.show(&finished, || render::task::finished(&finished))
    }
}

impl Target {
    fn correct(self, ui: &mut Ui, correction: &Correction) -> Result<()> {
        let (project, agent) = self.caller.open(ui)?;
        let by = Corrector {
            agent: &agent,
            is_a_person: options::acting_as(&project).is_none(),
        };
        let corrected =
            ui.wait(|| correct::correct(&project, &by, self.task.as_deref(), correction))?;
        ui.show(&corrected, || render::task::corrected(&corrected))
    }
}

/// The snapshot that `at` names, or else the session now.
fn tasks_at(
    project: &Project,
    at: Option<&str>,
    contents: &SnapshotOptions,
) -> Result<PartialState> {
    let Some(reference) = at else {
        return snapshot::take(project, contents);
    };
    let state = snapshot::store::find(project, reference)?.state;
    if state.tasks.is_none() {
        let why = "that file is in Bernstein's format, which has only the ids of some tasks";
        return Err(Error::invalid(why).advise(Advice::OpenSnapshot));
    }
    Ok(state)
}
