//! A client takes some exit codes as an order to go on without end. So a hook exits 0, whatever happens.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use anyhow::Context;
use serde_json::Value;

use super::options::{self, SourceArgs, variable};
use super::ui;
use crate::error::Result;
use crate::hook::{self, HookCall, HookEvent};
use crate::project::{Project, Source};
use crate::secrets::Secrets;
use crate::workflow::turns::failure;

/// A little under the two seconds that are promised.
const SERVER_PATIENCE: Duration = Duration::from_millis(1800);
const INPUT_PATIENCE: Duration = Duration::from_secs(1);
/// For all of it, in case git or the disk hangs.
const PATIENCE: Duration = Duration::from_secs(20);

/// Answer a hook of an agent client; `sdd setup` installs these
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd hook claude start")]
pub struct Args {
    /// claude, codex, gemini or cursor
    client: String,
    /// What has happened
    event: HookEvent,
}

impl Args {
    pub fn run(self, dir: Option<PathBuf>) -> Result<()> {
        let opened = Arc::new(OnceLock::new());
        let opened_by_hook = Arc::clone(&opened);
        let failure = match within(PATIENCE, move || self.answer(dir, &opened_by_hook)) {
            Some(Ok(answer)) => {
                let _ = answer.map(|answer| ui::write_json_line(&answer));
                return Ok(());
            }
            Some(Err(error)) => error.to_string(),
            None => format!("it did not end within {} s", PATIENCE.as_secs()),
        };
        within(INPUT_PATIENCE, move || {
            opened
                .get()
                .map(|project| failure::record(project, &failure))
        });
        Ok(())
    }

    /// `opened` gets the project as soon as there is one, so that a failure can be recorded there.
    fn answer(self, dir: Option<PathBuf>, opened: &OnceLock<Project>) -> Result<Option<Value>> {
        // The patterns compile while git scans the files. Only a prompt's hook needs none.
        if self.event != HookEvent::Prompt {
            std::thread::Builder::new()
                .spawn(Secrets::prepare)
                .context("cannot start a thread")?;
        }
        // The first value is enough, so the client need not close its end.
        let read = || {
            serde_json::Deserializer::from_reader(std::io::stdin().lock())
                .into_iter::<Value>()
                .next()?
                .ok()
        };
        let input = within(INPUT_PATIENCE, read).flatten().unwrap_or_default();
        // Claude Code runs a hook wherever the agent has gone with `cd`, and its MCP server in the project.
        let project_dir = variable("CLAUDE_PROJECT_DIR").filter(|_| self.client == "claude");
        let named = [input["workspace_roots"][0].as_str(), input["cwd"].as_str()]
            .into_iter()
            .flatten()
            .map(str::to_owned);
        let dir = dir.or_else(|| {
            project_dir
                .into_iter()
                .chain(named)
                .map(PathBuf::from)
                .find(|dir| dir.is_dir())
        });

        let mut settings = SourceArgs::default().settings(dir);
        settings.connection.timeout = SERVER_PATIENCE;
        let project = Project::open(settings)?;
        if !project.workspace.is_a_project() && project.source() != Source::DefaultPort {
            return Ok(None);
        }
        let project = opened.get_or_init(|| project);
        let agent = options::named_agent(None, project)?;
        let is_spawned =
            project.workspace.agent().is_some() || variable("BERNSTEIN_RUN_ID").is_some();
        hook::answer(
            project,
            &HookCall {
                event: self.event,
                is_cursor: self.client == "cursor",
                input,
                agent,
                is_spawned,
            },
        )
    }
}

/// `None` if `work` takes longer, or panics.
fn within<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || sender.send(work()))
        .ok()?;
    receiver.recv_timeout(patience).ok()
}
