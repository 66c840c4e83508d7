//! A client takes some exit codes as an order to go on without end. So a hook exits 0, whatever happens.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;

use super::options::{SourceArgs, variable};
use super::sync::start_in_background;
use super::ui;
use crate::hook::{self, HookCall, HookEvent};
use crate::project::Project;
use crate::session::failure;
use crate::setup;
use crate::support::error::Result;
use crate::support::{git_folder, threads};
use crate::sync::auto_sync;

/// A little under the two seconds that are promised.
const SERVER_PATIENCE: Duration = Duration::from_millis(1800);
const INPUT_PATIENCE: Duration = Duration::from_secs(1);
/// For all of it, in case git or the disk hangs.
const PATIENCE: Duration = Duration::from_secs(20);

/// Answer a hook of an agent client; `sdd setup` installs these
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd hook claude start")]
pub struct Args {
    /// claude, codex, gemini, cursor or bernstein
    client: String,
    /// What has happened
    event: HookEvent,
    /// Never remind the agent to save a note
    #[arg(long)]
    no_reminder: bool,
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
        // The first value is enough, so the client need not close its end.
        let read = || {
            let values = serde_json::Deserializer::from_reader(std::io::stdin().lock());
            let text: Box<RawValue> = values.into_iter().next()?.ok()?;
            crate::support::input::json::<Value>(text.get()).ok()
        };
        let input = within(INPUT_PATIENCE, read).flatten().unwrap_or_default();
        let Some(project) = self.project(dir, &input)? else {
            return Ok(None);
        };
        let project = opened.get_or_init(|| project);
        // Cursor runs the hooks of Claude Code too.
        let client = if input["cursor_version"].is_string() {
            "cursor".to_owned()
        } else {
            self.client
        };
        let entry_point = variable("CLAUDE_CODE_ENTRYPOINT").unwrap_or_default();
        let call = HookCall {
            event: self.event,
            input,
            is_spawned: project.workspace.agent().is_some()
                || variable("BERNSTEIN_RUN_ID").is_some(),
            reminds: !self.no_reminder,
            is_headless: client == "claude" && entry_point.starts_with("sdk"),
            client,
        };
        let push = |at_once| {
            if auto_sync::remote(project).is_some()
                && let Err(error) = start_in_background(project, at_once)
            {
                failure::record_sync(project, &error.to_string());
            }
        };
        // A client gives its closing hook little time, and may end it before the capture is made.
        if call.event == HookEvent::End {
            push(true);
        }
        let answer = hook::answer(project, &call);
        match call.event {
            HookEvent::Step | HookEvent::Prompt => push(false),
            HookEvent::Stop | HookEvent::Error | HookEvent::Interrupt | HookEvent::End => {
                push(true)
            }
            HookEvent::Start | HookEvent::Shell | HookEvent::Compact => {}
        }
        answer
    }

    /// The project in the checkout that the session is in. Gives `None` where this hook has nothing to do.
    fn project(&self, dir: Option<PathBuf>, input: &Value) -> Result<Option<Project>> {
        let folder = |name: Option<&str>| name.map(PathBuf::from).filter(|dir| dir.is_dir());
        let roots = input["workspace_roots"].as_array().into_iter().flatten();
        let roots = Vec::from_iter(roots.filter_map(|root| folder(root.as_str())));
        let shell_in = folder(input["cwd"].as_str());
        let start = shell_in.as_ref().or(roots.first()).cloned();
        let mut worked_in = hook::folders_of_tool(input, &start.unwrap_or_default());
        worked_in.extend(shell_in.clone());
        let root_of = |place: &PathBuf| roots.iter().find(|root| place.starts_with(root));
        let root = worked_in.iter().find_map(root_of).or(roots.first());
        let cwd = root.cloned().or(shell_in);
        // Claude Code runs a hook wherever the agent has gone with `cd`, which may be another repository.
        let began_in = variable("CLAUDE_PROJECT_DIR").filter(|_| self.client == "claude");
        let now_in = cwd.clone().filter(|_| dir.is_none());
        let own = folder(began_in.as_deref()).or(cwd);
        // A session that has begun above the repositories is in the one that it works in.
        let is_in_git = |dir: &&PathBuf| {
            dunce::canonicalize(dir).is_ok_and(|it| git_folder::top_of(&it).is_some())
        };
        let in_git = own.iter().chain(&worked_in).find(is_in_git).cloned();
        let dir = dir.or(in_git).or(own);

        let mut settings = SourceArgs::default().settings(dir);
        settings.connection.timeout = SERVER_PATIENCE;
        let mut project = Project::open(settings)?;
        if let Some(top) = now_in.and_then(|cwd| project.workspace.other_checkout_at(&cwd)) {
            project = project.seen_from(&top)?;
        }
        let workspace = &project.workspace;
        // A spawned agent gets one brief, though the project is set up for both Bernstein and Claude Code.
        let is_for_bernstein = self.event == HookEvent::Start
            && workspace.agent().is_some()
            && (self.client == "bernstein"
                || setup::Client::Bernstein.is_set_up_in(workspace.checkout()));
        let is_its_call = is_for_bernstein == (self.client == "bernstein");
        Ok((is_its_call && workspace.is_a_project()).then_some(project))
    }
}

/// `None` if `work` takes longer, or panics.
fn within<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    threads::in_background(work).recv_timeout(patience).ok()
}
