//! Answers the hooks of agent clients.

mod brief;
mod notices;
mod outcome;
mod tool;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::notes::caller::TurnEnding;
use crate::project::Project;
use crate::session::{Arrival, Follower, Prompt, ToolCall, failure};
use crate::setup::ignore;
use crate::support::error::{Error, Result};
use crate::support::words::clip;

/// The moments that `sdd setup` asks a client to tell of.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum HookEvent {
    /// A session starts, or goes on after a compaction
    Start,
    /// A turn begins
    Prompt,
    /// A tool that may write files is about to run
    Shell,
    /// A tool has run that may have written files
    Step,
    /// A turn ends
    Stop,
    /// A turn ends in an error, such as a usage limit
    Error,
    /// A person breaks a turn off
    Interrupt,
    /// The context is about to be compacted
    Compact,
    /// The session ends
    End,
}

pub struct HookCall {
    pub event: HookEvent,
    /// Cursor has words of its own. The other clients share theirs.
    pub client: String,
    /// What the client sent; null if that was not JSON.
    pub input: Value,
    pub is_spawned: bool,
    pub reminds: bool,
    /// The client prints only the agent's last reply, so a reminder at the stop would cost the answer.
    pub is_headless: bool,
}

/// What to print for the client, if anything.
pub fn answer(project: &Project, call: &HookCall) -> Result<Option<Value>> {
    let is_subagent = call.text(&["agent_id"]).is_some();
    let arrival = match call.event {
        _ if is_subagent => Arrival::Visits,
        HookEvent::Start if !call.is_after_compaction() => Arrival::Starts,
        _ => Arrival::Works,
    };
    let follower = Follower::open(project, &call.client, call.ids(), arrival);
    if call.event == HookEvent::Start {
        let ignored = ignore::for_user_set_up(project.workspace.checkout());
        or_record(project, ignored.map_err(Into::into));
        let follower = or_record(project, follower).flatten();
        let text = brief::text(project, call, follower.as_ref());
        return Ok(text.map(|text| call.with_context("SessionStart", &text)));
    }
    let Some(follower) = follower? else {
        return Ok(None);
    };
    let may_remind = call.reminds && !call.is_spawned && !is_subagent;
    let tool = tool::read(&call.input, call.cwd(project));
    match call.event {
        HookEvent::Start => {}
        HookEvent::Prompt => {
            let prompt = if is_subagent {
                Prompt::None
            } else {
                call.prompt()
            };
            or_record(project, follower.prompt(prompt));
            return Ok(call.is_cursor().then(|| json!({"continue": true})));
        }
        // A client can be killed before it has said which session calls. The files are then captured as no session's doing.
        _ if !call.input.is_object() => follower.before_tool(None)?,
        HookEvent::Step => {
            let news = follower.step(Some(&tool), true, may_remind && call.is_headless)?;
            let mut notices = notices::after_step(&news, None);
            let came_from = follower.came_from();
            in_other_worktrees(project, call, &tool, came_from, |follower, top| {
                let news = follower.step(Some(&tool), false, false)?;
                notices.extend(notices::after_step(&news, Some(top)));
                Ok(())
            })?;
            let event = call.text(&["hook_event_name"]).unwrap_or("PostToolUse");
            return Ok((!notices.is_empty()).then(|| call.with_context(event, &notices.join("\n"))));
        }
        HookEvent::Shell => {
            follower.before_tool(Some(&tool))?;
            in_other_worktrees(project, call, &tool, None, |follower, _| {
                follower.before_tool(Some(&tool))
            })?;
        }
        HookEvent::Stop => return stop(&follower, call, may_remind && !call.is_headless),
        HookEvent::Compact => drop(follower.step(None, false, false)?),
        HookEvent::Error => follower.break_off(call.error(project))?,
        HookEvent::Interrupt => follower.break_off(TurnEnding::Interrupted)?,
        HookEvent::End => follower.end()?,
    }
    Ok(None)
}

/// The folders that the tool of a hook's `input` works in, as far as it names them.
pub fn folders_of_tool(input: &Value, cwd: &Path) -> Vec<PathBuf> {
    tool::folders(&tool::read(input, cwd), cwd)
}

/// A tool can write in another worktree while its session stays, as with `cd ../other && make` or `rm -r ../other`. One
/// that has taken the session along must still end where it `came_from`.
fn in_other_worktrees(
    project: &Project,
    call: &HookCall,
    tool: &ToolCall<'_>,
    came_from: Option<&Path>,
    mut visit: impl FnMut(&Follower<'_>, &Path) -> Result<()>,
) -> Result<()> {
    let workspace = &project.workspace;
    let folders = tool::named_folders(tool, call.cwd(project));
    let folders = folders.iter().map(AsRef::as_ref).chain(came_from);
    let tops = folders.filter_map(|folder| workspace.other_checkout_at(folder));
    for top in BTreeSet::from_iter(tops) {
        let there = project.seen_from(&top)?;
        if let Some(follower) = Follower::open(&there, &call.client, call.ids(), Arrival::Visits)? {
            visit(&follower, &top)?;
        }
    }
    Ok(())
}

fn stop(follower: &Follower<'_>, call: &HookCall, may_remind: bool) -> Result<Option<Value>> {
    if matches!(call.text(&["status"]), Some("aborted" | "error")) {
        return follower.break_off(TurnEnding::Interrupted).map(|()| None);
    }
    let was_sent_back =
        call.input["stop_hook_active"] == true || call.input["loop_count"].as_u64() > Some(0);
    let reply = call.text(&["last_assistant_message", "prompt_response"]);
    let to_note = follower.stop(reply, may_remind && !was_sent_back)?;
    let reason = notices::at_stop(&to_note);
    let answer = if call.is_cursor() {
        json!({"followup_message": reason})
    } else {
        json!({"decision": "block", "reason": reason})
    };
    Ok((!to_note.is_empty()).then_some(answer))
}

/// For where the client needs its answer whether or not this has worked.
fn or_record<T>(project: &Project, outcome: Result<T>) -> Option<T> {
    let record = |error: Error| failure::record(project, &error.to_string());
    outcome.map_err(record).ok()
}

impl HookCall {
    fn is_cursor(&self) -> bool {
        self.client == "cursor"
    }

    /// A compaction can come in the middle of a turn, and its hook is that of a start.
    fn is_after_compaction(&self) -> bool {
        self.input["source"] == "compact"
    }

    /// The first of these fields of the input that has any words.
    fn text(&self, keys: &[&str]) -> Option<&str> {
        let mut texts = keys.iter().filter_map(|key| self.input[key].as_str());
        texts.find(|text| !text.trim().is_empty())
    }

    fn session_id(&self) -> &str {
        let id = self.text(&["conversation_id", "session_id"]);
        id.unwrap_or_default()
    }

    /// The ids of the session and of its subagent.
    fn ids(&self) -> [&str; 2] {
        let subagent = self.text(&["agent_id"]).unwrap_or_default();
        [self.session_id(), subagent]
    }

    fn cwd<'a>(&'a self, project: &'a Project) -> &'a Path {
        self.text(&["cwd"])
            .map_or(&project.workspace.cwd, Path::new)
    }

    /// The user's own words. Gemini CLI puts the brief in front of them, and some clients send a reminder as a prompt.
    fn prompt(&self) -> Prompt<'_> {
        let mut prompt = self.text(&["prompt"]).unwrap_or_default();
        if prompt.starts_with("<hook_context>") {
            (_, prompt) = prompt.split_once("</hook_context>").unwrap_or_default();
        }
        match prompt.trim_start() {
            words if words.is_empty() || words.starts_with(notices::REMINDER) => Prompt::None,
            words if words.starts_with("<task-notification>") => Prompt::Clients,
            _ => Prompt::Users(prompt),
        }
    }

    fn error(&self, project: &Project) -> TurnEnding {
        let error = self.text(&["error"]).unwrap_or("an error");
        TurnEnding::Error(clip(&project.secrets.redacted(error), 100))
    }

    /// The answer that puts `text` before the model.
    fn with_context(&self, event: &str, text: &str) -> Value {
        if self.is_cursor() {
            return json!({"additional_context": text});
        }
        json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
    }
}
