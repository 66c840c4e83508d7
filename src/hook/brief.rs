//! What an agent is told when its session starts.

use crate::error::Result;
use crate::project::{Project, Source};
use crate::render::{self, clean, terminal};
use crate::words::clip;
use crate::workflow::inbox::{self, Inbox};
use crate::workflow::{budget, turns};

const HOW_TO_BEGIN: &str = "\
sdd keeps the state of your work, and you hold no task. Before work of several steps, begin one: the tool `add_task` with accept, or `sdd task add TITLE --accept`.
To go on with a task that is there already, `check_inbox` or `sdd inbox` names the ready ones, and `resume_task` or `sdd resume TASK` takes one.
";
const HOW_TO_GO_ON: &str = "\
sdd keeps the state of your work. Save a note after each meaningful step, with the tool `checkpoint` or `sdd note save`, and end a task with `finish_task` or `sdd task done`.

";

/// A hook that fails tells the model nothing, so trouble is part of the text.
pub fn text(project: &Project, agent: impl Fn() -> Result<String>) -> String {
    if project.source() == Source::DefaultPort {
        return HOW_TO_BEGIN.to_owned();
    }
    let mut text = of_inbox(project, agent);
    if let Some(warning) = project.hidden_list_warning() {
        text += &format!("Note that {warning}, as in `sdd inbox --local`.\n");
    }
    if let Some(failure) = turns::failure::last(project) {
        text += &format!("Note that {}\n", clean::line(&failure));
    }
    text
}

fn of_inbox(project: &Project, agent: impl Fn() -> Result<String>) -> String {
    match agent().and_then(|agent| inbox::gather_own(project, &agent)) {
        Ok(inbox) if inbox.tasks.is_empty() && inbox.takeovers.is_empty() => {
            HOW_TO_BEGIN.to_owned()
        }
        Ok(inbox) => {
            let opening = if inbox.tasks.is_empty() {
                HOW_TO_BEGIN
            } else {
                HOW_TO_GO_ON
            };
            format!(
                "{opening}{}",
                plain(&budget::fit(inbox, |inbox| plain(inbox).len()))
            )
        }
        Err(error) => {
            let why = clean::line(&clip(&project.secrets.redacted(error.to_string()), 500));
            format!("sdd could not read your tasks: {why}\n")
        }
    }
}

fn plain(inbox: &Inbox) -> String {
    let screen = terminal::Screen {
        width: None,
        color: false,
    };
    render::in_memory(|out| terminal::write(&render::note::inbox(inbox), screen, out))
}
