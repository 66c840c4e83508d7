//! Answers the hooks of agent clients.

mod brief;

use serde_json::{Value, json};

use crate::error::Result;
use crate::project::{Project, Source};
use crate::render::clean;
use crate::task::Task;
use crate::words::{clip, some_of};
use crate::workflow::{agent, turns};

/// The moments that `sdd setup` asks a client to tell of.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum HookEvent {
    /// A session starts, or goes on after a compaction
    Start,
    /// A turn begins
    Prompt,
    /// A turn ends
    Stop,
    Compact,
    /// The session ends
    End,
}

pub struct HookCall {
    pub event: HookEvent,
    /// Cursor has words of its own. The other clients share theirs.
    pub is_cursor: bool,
    /// What the client sent; null if that was not JSON.
    pub input: Value,
    /// If no agent is named, the checkout's own name is used.
    pub agent: Option<String>,
    pub is_spawned: bool,
}

/// What to print for the client, if anything.
pub fn answer(project: &Project, call: &HookCall) -> Result<Option<Value>> {
    let session = ["session_id", "conversation_id"]
        .iter()
        .find_map(|key| call.input[key].as_str())
        .unwrap_or_default();
    let agent = || agent::or_checkout(call.agent.clone(), project);
    match call.event {
        HookEvent::Start => {
            let text = std::thread::scope(|scope| {
                // A compaction can come in the middle of a turn.
                if call.input["source"] != "compact" {
                    scope.spawn(|| begin_turn(project, session));
                }
                brief::text(project, agent)
            });
            let for_others = || json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}});
            Ok(Some(if call.is_cursor {
                json!({"additional_context": text})
            } else {
                for_others()
            }))
        }
        HookEvent::Prompt => {
            begin_turn(project, session);
            Ok(call.is_cursor.then(|| json!({"continue": true})))
        }
        _ if project.source() == Source::DefaultPort => Ok(None),
        HookEvent::Compact | HookEvent::End => turns::keep_work(project, &agent()?).map(|()| None),
        HookEvent::Stop => {
            let was_sent_back = call.input["stop_hook_active"] == true
                || call.input["loop_count"].as_u64() > Some(0);
            let was_broken_off = matches!(call.input["status"].as_str(), Some("aborted" | "error"));
            let may_send_back =
                call.input.is_object() && !(call.is_spawned || was_sent_back || was_broken_off);
            let stale = turns::end(project, &agent()?, session, may_send_back)?;
            let reason = reminder(&stale);
            let answer = if call.is_cursor {
                json!({"followup_message": reason})
            } else {
                json!({"decision": "block", "reason": reason})
            };
            Ok((!stale.is_empty()).then_some(answer))
        }
    }
}

/// The client needs its answer whether or not this works.
fn begin_turn(project: &Project, session: &str) {
    if let Err(error) = turns::begin(project, session)
        && project.source() != Source::DefaultPort
    {
        turns::failure::record(project, &error.to_string());
    }
}

fn reminder(tasks: &[Task]) -> String {
    let named: Vec<String> = tasks
        .iter()
        .map(|task| clean::line(&format!("{} ({})", task.id, clip(&task.title, 80))))
        .collect();
    format!(
        "You have changed files since your last note on task {}. Save one now, with the sdd tool `checkpoint` or with \
         `sdd note save --progress TEXT --next TEXT`: what is done, what you decided and what comes next. \
         If the task is finished, call `finish_task` in its place. Then stop; you will not be asked twice.",
        some_of(&named, 3)
    )
}
