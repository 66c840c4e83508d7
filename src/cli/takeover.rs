use super::options::{self, CallerArgs, SourceArgs};
use super::ui::Ui;
use crate::notes::takeover::{self, Answerer, Takeover};
use crate::project::Project;
use crate::render;
use crate::support::error::Result;

/// Move a task to another agent, once a person has approved
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  sdd takeover list")]
pub enum Command {
    /// Ask, as an agent, to take over a task
    #[command(after_help = "Example:\n  sdd takeover request 5b04e3e6341d --agent backend-2")]
    Request(RequestArgs),
    /// List the requests that await an answer, each with its note
    #[command(after_help = "Example:\n  sdd takeover list")]
    List(SourceArgs),
    /// Approve a request, as a person, and give the task to the agent that asked
    #[command(after_help = "Example:\n  sdd takeover approve 5b04e3e6341d")]
    Approve(AnswerArgs),
    /// Deny a request, as a person
    #[command(after_help = "Example:\n  sdd takeover deny 5b04e3e6341d")]
    Deny(AnswerArgs),
}

#[derive(clap::Args)]
pub struct RequestArgs {
    /// The task's id, or the start of it [default: the one task that another agent holds]
    task: Option<String>,
    #[command(flatten)]
    caller: CallerArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("agent", |arg| arg.hide(true)))] // Taken only to be refused by the rule.
pub struct AnswerArgs {
    /// The task's id, or the start of it [default: the one task that has been asked for]
    task: Option<String>,
    /// Whose request to answer, if several agents have asked
    #[arg(long = "for", value_name = "AGENT")]
    for_agent: Option<String>,
    #[command(flatten)]
    caller: CallerArgs,
}

impl Command {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let takeover = match self {
            Self::List(source) => {
                let project = ui.open(source)?;
                let requests = ui.wait(|| takeover::list(&project))?;
                return ui.show_list("requests", &requests, render::note::takeovers);
            }
            Self::Request(RequestArgs { task, caller }) => {
                let (project, agent) = caller.open(ui)?;
                ui.wait(|| takeover::request(&project, &agent, task.as_deref()))?
            }
            Self::Approve(args) => args.run(ui, takeover::approve)?,
            Self::Deny(args) => args.run(ui, takeover::deny)?,
        };
        ui.show(&takeover, || {
            render::note::takeovers(std::slice::from_ref(&takeover))
        })
    }
}

impl AnswerArgs {
    fn run(
        self,
        ui: &mut Ui,
        answer: fn(&Project, Option<&str>, &Answerer) -> Result<Takeover>,
    ) -> Result<Takeover> {
        let project = ui.open_as(self.caller)?;
        let answerer = options::answerer(&project, self.for_agent);
        ui.wait(|| answer(&project, self.task.as_deref(), &answerer))
    }
}
