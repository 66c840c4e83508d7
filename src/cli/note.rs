use std::path::{Path, PathBuf};

use super::options::{CallerArgs, SourceArgs};
use super::ui::Ui;
use crate::notes::records::{NoteText, Payload, UnsavedNote};
use crate::notes::{agent, read, save, search};
use crate::render;
use crate::secrets::Texts;
use crate::support::error::{Error, Result};
use crate::support::input::{self, MIB};

/// Room for a note of 64 KiB with every character escaped.
const LARGEST_PAYLOAD: usize = MIB;
const MOST_MATCHES: usize = 20;

/// Save and read notes: an agent's own account of where a task stands
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  sdd note show 5b04e3e6341d")]
pub enum Command {
    Save(Save),
    /// Show a task's latest note, and whether it still holds in this checkout
    #[command(after_help = "Example:\n  sdd note show 5b04e3e6341d")]
    Show(Read),
    /// Show every revision of a task's note, oldest first
    #[command(after_help = "Example:\n  sdd note log 5b04e3e6341d")]
    Log(Read),
    Search(SearchArgs),
}

/// Save a new revision of the note on a task that you hold, and capture your unfinished edits with it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sdd note save 5b04e3e6341d --progress \"Full refunds work\" --next \"Add partial refunds\"
  sdd note save --amend --decision \"One idempotency key per refund\"
  sdd note save --input note.json")]
pub struct Save {
    /// The task's id, or the start of it [default: the one task that you hold]
    task: Option<String>,
    /// What is done and what is not; here and below, - is standard input
    #[arg(long, value_name = "TEXT", required_unless_present_any = ["input", "amend"], allow_hyphen_values = true)]
    progress: Option<String>,
    /// A choice that was made, and why; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    decision: Vec<String>,
    /// A file that was touched; repeatable
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// A next step; repeat it in order
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    next: Vec<String>,
    /// An open question; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    question: Vec<String>,
    /// Keep the latest note and add to it
    #[arg(long)]
    amend: bool,
    /// Do not capture the checkout's files with this note; hooks and syncs still do
    #[arg(long)]
    no_work: bool,
    /// Read {"task_id": ..., "checkpoint": {...}} from this file; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["progress", "decision", "file", "next", "question"])]
    input: Option<PathBuf>,
    #[command(flatten)]
    caller: CallerArgs,
}

#[derive(clap::Args)]
pub struct Read {
    /// The task's id, or the start of it [default: the task that you hold, or else the one that is begun]
    task: Option<String>,
    #[command(flatten)]
    caller: CallerArgs,
}

/// Find words in every revision that this checkout has, such as a decision that was since dropped
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd note search idempotency key")]
pub struct SearchArgs {
    /// An entry must have all of them, in any case
    #[arg(required = true)]
    words: Vec<String>,
    /// List every match, and not only the newest 20
    #[arg(long)]
    all: bool,
}

impl Command {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        match self {
            Self::Save(args) => args.run(ui),
            Self::Show(Read { task, caller }) => {
                let project = ui.open_as(caller)?;
                let task = ui.wait(|| read::show(&project, task.as_deref()))?;
                ui.show(&task, || render::note::shown(&task))
            }
            Self::Search(SearchArgs { words, all }) => {
                let project = ui.open(SourceArgs::default())?;
                let most = if all { usize::MAX } else { MOST_MATCHES };
                let found = search::search(&project, &words.join(" "), most)?;
                ui.show(&found, || render::search::view(&found))
            }
            Self::Log(Read { task, caller }) => {
                let project = ui.open_as(caller)?;
                let log = ui.wait(|| read::log(&project, task.as_deref()))?;
                ui.show(&log, || render::note::log(&log))
            }
        }
    }
}

impl Save {
    fn run(self, ui: &mut Ui) -> Result<()> {
        let mut note = NoteText {
            progress: self.progress.unwrap_or_default(),
            decisions: self.decision,
            files_touched: self.file,
            next_steps: self.next,
            open_questions: self.question,
        };
        let mut piped = Vec::new();
        note.each_text(&mut |text| piped.extend((text == "-").then_some(text)));
        let reads_input = self.input.as_deref().is_some_and(input::is_stdin);
        let reads_tasks = self.caller.source.reads_stdin();
        if piped.len() + usize::from(reads_input) + usize::from(reads_tasks) > 1 {
            return Err(Error::invalid("only one option can read standard input"));
        }
        if let Some(text) = piped.pop() {
            *text = read_text("-".as_ref())?
                .trim_end_matches(['\r', '\n'])
                .to_owned();
        }
        let project = ui.open_as(self.caller)?;
        let mut payload = match &self.input {
            Some(path) => {
                Payload::from_text(&read_text(&project.workspace.resolve(path))?, self.amend)?
            }
            None => Payload {
                task_id: None,
                checkpoint: note,
                amend: self.amend,
                no_work: false,
            },
        };
        payload.no_work |= self.no_work;
        match (&payload.task_id, self.task) {
            // A wrong id may be the very reason that this text was not saved.
            (_, Some(named)) if self.input.as_deref().is_some_and(UnsavedNote::is_one) => {
                payload.task_id = Some(named)
            }
            (Some(in_file), Some(named))
                if !in_file.starts_with(&named) && !named.starts_with(in_file) =>
            {
                return Err(Error::invalid(format!(
                    "`task_id` is {in_file}, but the command names {named}"
                )));
            }
            (in_file, named) => payload.task_id = in_file.clone().max(named),
        }
        let agent = agent::of_caller(&project)?;
        let receipt = ui.wait(|| save::save(&project, &agent, &payload))?;
        ui.show(&receipt, || render::note::saved(&receipt))
    }
}

fn read_text(path: &Path) -> Result<String> {
    input::read_all(input::open(path)?, LARGEST_PAYLOAD).map_err(|error| {
        Error::invalid(format!(
            "cannot take a note from {}: {error}",
            input::name(path)
        ))
        .hint("a note has up to 64 KiB of text")
    })
}
