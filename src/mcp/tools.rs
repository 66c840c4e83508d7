//! Each tool: what an agent is told about it, and the call that it makes.
//! Approving a takeover is left out on purpose: that is for a person.
#![expect(
    dead_code,
    reason = "the argument types are for their schemas; the values are read by hand, for messages that name the field"
)]

use std::sync::Arc;

use anyhow::Context;
use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{read, schema};
use crate::error::{Error, Result};
use crate::note::payload::{self, Payload};
use crate::project::Project;
use crate::tracker::Search;
use crate::workflow::accept::Accepted;
use crate::workflow::add::Added;
use crate::workflow::budget::{self, HasNotes};
use crate::workflow::finish::Finished;
use crate::workflow::inbox::{self, Inbox};
use crate::workflow::read::TaskWithNote;
use crate::workflow::resume::{self, Resumed};
use crate::workflow::save::SaveReceipt;
use crate::workflow::takeover::{self, Takeover};
use crate::workflow::{self};

/// Takes the project, the agent and the arguments. A result may come with an error, if it is only a part.
pub type Run = fn(&Project, &str, &Value) -> Result<(Value, Option<Error>)>;

#[derive(JsonSchema)]
struct Nothing {}

#[derive(JsonSchema)]
struct OneTask {
    task_id: String,
}

#[derive(JsonSchema)]
struct ReadArguments {
    task_id: String,
    /// Leave nothing out, however long.
    #[schemars(default)]
    full: bool,
}

#[derive(JsonSchema)]
struct SaveArguments {
    /// May be left out if you hold only one task.
    #[schemars(default)]
    task_id: String,
    checkpoint: NoteArguments,
    /// Keep the latest note and add to it.
    #[schemars(default)]
    amend: bool,
    /// Do not capture your edits with the note.
    #[schemars(default)]
    no_work: bool,
}

/// Where a task stands, written for a teammate who has none of your context.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct NoteArguments {
    /// What is done and what is not. Required, unless you amend.
    #[schemars(default)]
    progress: String,
    /// Choices made, each with its reason.
    #[schemars(default)]
    decisions: Vec<String>,
    /// Paths from the top of the checkout.
    #[schemars(default)]
    files_touched: Vec<String>,
    /// What to do next, in order.
    #[schemars(default)]
    next_steps: Vec<String>,
    /// What you could not settle.
    #[schemars(default)]
    open_questions: Vec<String>,
}

#[derive(JsonSchema)]
struct ResumeArguments {
    /// May be left out if your inbox has only one task.
    #[schemars(default)]
    task_id: String,
    /// Say what would happen, and change nothing.
    #[schemars(default)]
    dry_run: bool,
}

#[derive(JsonSchema)]
struct AddArguments {
    title: String,
    /// All that its agent needs to know.
    #[schemars(default)]
    description: String,
    /// The lowest number goes first; 2 is usual.
    #[schemars(default = "usual_priority")]
    priority: u32,
    /// The ids of tasks that must be finished first.
    #[schemars(default)]
    after: Vec<String>,
    /// Take it yourself at once.
    #[schemars(default)]
    accept: bool,
}

fn usual_priority() -> u32 {
    2
}

#[derive(JsonSchema)]
struct FinishArguments {
    /// May be left out if you hold only one task.
    #[schemars(default)]
    task_id: String,
    #[schemars(extend("enum" = ["done", "failed", "released"]))]
    outcome: String,
    /// What came of a task that is done.
    #[schemars(default)]
    summary: String,
    /// Why it failed; required for that outcome.
    #[schemars(default)]
    reason: String,
}

pub fn all() -> [(Tool, Run); 8] {
    // Every tool talks to the task server, where other agents write; none removes anything.
    let hints = |read_only, idempotent| {
        ToolAnnotations::new()
            .read_only(read_only)
            .idempotent(idempotent)
            .destructive(false)
            .open_world(true)
    };
    [
        (
            describe::<Nothing, Inbox>(
                "check_inbox",
                "List your tasks, each with its latest note and whether that still holds. Call this first.",
                hints(true, true),
            ),
            |project, agent, _| {
                let (inbox, outage) = inbox::gather(project, agent, Search::Quick)?;
                Ok((fitted(inbox)?.0, outage))
            },
        ),
        (
            describe::<OneTask, Accepted>(
                "accept_task",
                "Claim an open task as yours, and get any note left on it. Safe to repeat.",
                hints(false, true),
            ),
            |project, agent, arguments| {
                fitted(workflow::accept::accept(
                    project,
                    agent,
                    &task_id(arguments)?,
                )?)
            },
        ),
        (
            describe::<SaveArguments, SaveReceipt>(
                "checkpoint",
                "Save where a task that you hold stands. Write for a teammate who must go on without you. \
                 Your edits are captured with it. It replaces the note before, unless you set amend. No secrets.",
                hints(false, false),
            ),
            |project, agent, arguments| {
                whole(workflow::save::save(
                    project,
                    agent,
                    &Payload::from_json(arguments)?,
                )?)
            },
        ),
        (
            describe::<ReadArguments, TaskWithNote>(
                "read_checkpoint",
                "Read any task's latest note, and whether it still holds in this checkout.",
                hints(true, true),
            ),
            |project, _, arguments| {
                let reading = workflow::read::show(project, &task_id(arguments)?)?;
                if arguments["full"] == true {
                    whole(reading)
                } else {
                    fitted(reading)
                }
            },
        ),
        (
            describe::<OneTask, Takeover>(
                "request_takeover",
                "Ask to take over a task that another agent holds. Your owner must approve; \
                 until the task is in your inbox, leave it alone.",
                hints(false, true),
            ),
            |project, agent, arguments| {
                fitted(takeover::request(project, agent, &task_id(arguments)?)?)
            },
        ),
        (
            describe::<ResumeArguments, Resumed>(
                "resume_task",
                "Start or go on with a task: takes it if it is open, gives its description, failed attempts and note, \
                 and brings its unfinished edits into this checkout. It overwrites none of yours. Safe to repeat.",
                hints(false, true),
            ),
            |project, agent, arguments| {
                let (task_id, dry_run) = (
                    read::optional_text(arguments, "task_id")?,
                    read::flag(arguments, "dry_run")?,
                );
                let (resumed, error) = resume::resume(project, agent, task_id.as_deref(), dry_run)?;
                Ok((fitted(resumed)?.0, error))
            },
        ),
        (
            describe::<AddArguments, Added>(
                "add_task",
                "Add a task, for yourself or for another agent.",
                hints(false, false),
            ),
            |project, agent, arguments| {
                let taker = read::flag(arguments, "accept")?.then_some(agent);
                whole(workflow::add::add(
                    project,
                    read::new_task(arguments)?,
                    taker,
                )?)
            },
        ),
        (
            describe::<FinishArguments, Finished>(
                "finish_task",
                "End a task that you hold: done, failed, or released for another agent. Save a checkpoint first unless it is done.",
                hints(false, false),
            ),
            |project, agent, arguments| {
                let task_id = read::optional_text(arguments, "task_id")?;
                whole(workflow::finish::finish(
                    project,
                    agent,
                    task_id.as_deref(),
                    &read::ending(arguments)?,
                    false,
                )?)
            },
        ),
    ]
}

fn describe<Input: JsonSchema, Output: JsonSchema>(
    name: &'static str,
    description: &'static str,
    hints: ToolAnnotations,
) -> Tool {
    Tool::new(name, description, schema::of::<Input>())
        .with_raw_output_schema(Arc::new(schema::of_result::<Output>()))
        .annotate(hints)
}

fn task_id(arguments: &Value) -> Result<String> {
    payload::text(arguments.get("task_id"), "task_id")
}

fn whole(result: impl Serialize) -> Result<(Value, Option<Error>)> {
    Ok((
        serde_json::to_value(result).context("cannot write JSON")?,
        None,
    ))
}

/// Cut to fit an agent's context, with the way to the rest beside what was left out.
fn fitted<T: HasNotes + Serialize>(result: T) -> Result<(Value, Option<Error>)> {
    let with_way_to_the_rest = |mut result: T| {
        for reading in result
            .readings_mut()
            .filter(|reading| !reading.left_out.is_empty())
        {
            reading
                .left_out
                .push("for all of it, call read_checkpoint with full: true".to_owned());
        }
        result
    };
    let size = |result: &T| {
        serde_json::to_vec(&with_way_to_the_rest(result.clone())).map_or(0, |json| json.len())
    };
    whole(with_way_to_the_rest(budget::fit(result, size)))
}
