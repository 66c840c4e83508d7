//! The command line. Only this module prints, or reads settings from the environment.

mod accept;
mod advice;
mod audit;
mod checkpoint;
mod completions;
mod diff;
mod given;
mod help;
mod hook;
mod inbox;
mod list;
mod mcp;
mod note;
mod options;
mod output;
mod plan;
mod prune;
mod redraw;
mod report;
mod resume;
mod run;
mod setup;
mod show;
mod signals;
mod status;
mod sync;
mod takeover;
mod task;
mod text_values;
mod times;
mod ui;
mod watch;
mod work;

use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::secrets::Secrets;
use crate::support::error::{Error, Result};
use given::GivenOptions;
use ui::Ui;

/// Record where work by AI agents stands, and pick it up again
#[derive(Parser)]
#[command(
    name = "sdd",
    bin_name = "sdd",
    version,
    max_term_width = 100,
    after_help = "Examples:
  sdd checkpoint --goal \"Ship the orders API\"
  sdd setup claude
  sdd resume --take

Exit codes: 0 done, 1 other failure, 2 wrong usage or input, 3 task server trouble, \
4 credentials rejected, 5 refused by a rule, 6 --fail-on matched"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    general: options::General,
}

#[derive(Subcommand)]
enum Command {
    Checkpoint(checkpoint::Args),
    Status(status::Args),
    Watch(watch::Args),
    Run(run::Args),
    #[command(subcommand)]
    Task(task::Command),
    List(list::Args),
    Show(show::Args),
    Diff(diff::Args),
    Report(report::Args),
    Plan(plan::Args),
    Prune(prune::Args),
    Resume(resume::Args),
    Inbox(inbox::Args),
    Accept(accept::Args),
    #[command(subcommand)]
    Note(note::Command),
    #[command(subcommand)]
    Work(work::Command),
    Undo(work::UndoArgs),
    Redo(work::RedoArgs),
    #[command(subcommand)]
    Takeover(takeover::Command),
    Audit(audit::Args),
    Sync(sync::Args),
    Setup(setup::Args),
    Mcp(mcp::Args),
    #[command(hide = true)]
    Hook(hook::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self, ui: &mut Ui) -> Result<()> {
        match self {
            Self::Checkpoint(args) => args.run(ui),
            Self::Status(args) => args.run(ui),
            Self::Watch(args) => args.run(ui),
            Self::Run(args) => args.run(ui),
            Self::Task(command) => command.run(ui),
            Self::List(args) => args.run(ui),
            Self::Show(args) => args.run(ui),
            Self::Diff(args) => args.run(ui),
            Self::Report(args) => args.run(ui),
            Self::Plan(args) => args.run(ui),
            Self::Prune(args) => args.run(ui),
            Self::Resume(args) => args.run(ui),
            Self::Inbox(args) => args.run(ui),
            Self::Accept(args) => args.run(ui),
            Self::Note(command) => command.run(ui),
            Self::Work(command) => command.run(ui),
            Self::Undo(args) => args.run(ui),
            Self::Redo(args) => args.run(ui),
            Self::Takeover(command) => command.run(ui),
            Self::Audit(args) => args.run(ui),
            Self::Sync(args) => args.run(ui),
            Self::Setup(args) => args.run(ui),
            Self::Mcp(args) => args.run(ui),
            Self::Hook(args) => args.run(ui.dir()),
            Self::Completions(args) => args.run(),
        }
    }
}

/// Runs the process's command line.
pub fn run_cli() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    let is_hook = args.get(1).is_some_and(|command| command == "hook");
    let mut command = if is_hook {
        only_hook()
    } else {
        // The patterns compile while the command starts, or else when they are first needed. Most hooks never need them.
        let _ = std::thread::Builder::new().spawn(Secrets::prepare);
        help::grouped(Cli::command())
    };
    let parsed = command
        .try_get_matches_from_mut(&args)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let outcome = match parsed {
        // A set-up by a later sdd may name an event that this one lacks.
        Err(stop) if stop.use_stderr() && is_hook => Ok(()),
        Err(stop) => usage(&stop),
        Ok((cli, matches)) => match text_values::check(&command, &matches, &args) {
            Ok(()) => {
                let mut ui = Ui::new(cli.general);
                ui.given = GivenOptions::of(command, &matches);
                let outcome = cli.command.run(&mut ui);
                return ui.finish(outcome);
            }
            refusal => refusal,
        },
    };
    Ui::new(options::General::guess()).finish(outcome)
}

/// Building all the commands would be a tenth of a hook's time.
fn only_hook() -> clap::Command {
    let hook = hook::Args::augment_args(clap::Command::new("hook"));
    options::General::augment_args(clap::Command::new("sdd")).subcommand(hook)
}

/// clap stops for `--help` and `--version` too. Its errors quote arguments, so they go out like ours.
fn usage(stop: &clap::Error) -> Result<()> {
    let text = stop.to_string();
    if !stop.use_stderr() {
        return ui::write_stdout(&text);
    }
    let Some(message) = text.strip_prefix("error: ") else {
        return Err(Error::invalid(format!("a command is needed\n\n{text}")));
    };
    let mut paragraphs = message.trim_end().split("\n\n").map(str::trim);
    let error = Error::invalid(paragraphs.next().unwrap_or_default());
    Err(paragraphs.fold(error, |error, hint| {
        error.hint(hint.trim_start_matches("tip: "))
    }))
}
