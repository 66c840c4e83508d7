//! Each tool: its arguments, what an agent is told about it, and the call that it makes.
//!
//! No tool approves a takeover, since that is for a person.

use std::sync::Arc;

use anyhow::Context;
use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema;
use crate::notes::budget::{self, HasNotes};
use crate::notes::records::Payload;
use crate::notes::{accept, add, finish, inbox, read, resume, save, takeover};
use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::support::fields;
use crate::tasks::tracker::{Ending, NewTask, Search};

const HOW_TO_GET_TASKS: &str =
    "no tasks yet: begin one with add_task, or fetch those of another clone with `sdd sync`";

/// What a tool answers. An error comes beside the result if that is only a part of what was asked for.
type ToolResult<T> = Result<(T, Option<Error>)>;

/// A call takes the project, the agent and the arguments.
type ToolCall = dyn Fn(&Project, &str, Value) -> ToolResult<Value> + Send;

pub struct ToolDefinition {
    pub tool: Tool,
    pub run: Box<ToolCall>,
}

// The type of a tool's arguments gives both the schema and the parsing, and the model reads its comments.

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

// A payload has checks of its own, and so is left to `Payload::from_json`.
#[derive(Deserialize, JsonSchema)]
#[schemars(with = "Payload")]
struct UnparsedPayload(Value);

#[derive(Deserialize, JsonSchema)]
struct OneTask {
    /// May be left out if only one task could be meant.
    task_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ReadArguments {
    /// May be left out if you hold only one task.
    task_id: Option<String>,
    /// Leave nothing out, however long.
    #[serde(default)]
    full: bool,
}

#[derive(Deserialize, JsonSchema)]
struct ResumeArguments {
    /// May be left out if your inbox has only one task.
    task_id: Option<String>,
    /// Say what would happen, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
struct AddArguments {
    title: String,
    /// All that its agent needs to know.
    #[serde(default)]
    description: String,
    /// The lowest number goes first; 2 is usual.
    priority: Option<u32>,
    /// The ids of tasks that must be finished first.
    #[serde(default)]
    after: Vec<String>,
    /// Take it yourself at once.
    #[serde(default)]
    accept: bool,
}

#[derive(Deserialize, JsonSchema)]
struct FinishArguments {
    /// May be left out if you hold only one task.
    task_id: Option<String>,
    #[schemars(extend("enum" = ["done", "failed", "released"]))]
    outcome: String,
    /// What came of a task that is done.
    summary: Option<String>,
    /// Why it failed; required for that outcome.
    reason: Option<String>,
}

impl FinishArguments {
    /// Models also use the command line's verbs, and mix up `summary` and `reason`, so all of those are understood.
    fn ending(&self) -> Result<Ending> {
        let words = match (&self.reason, &self.summary) {
            (Some(reason), Some(summary)) => Some(format!("{reason}\n\n{summary}")),
            (reason, summary) => reason.clone().or(summary.clone()),
        };
        match (self.outcome.as_str(), words) {
            ("done", summary) => Ok(Ending::Done { summary }),
            ("failed" | "fail", Some(reason)) => Ok(Ending::Failed { reason }),
            ("failed" | "fail", None) => Err(Error::invalid("a task that failed needs a `reason`")),
            ("released" | "release", None) => Ok(Ending::Released),
            ("released" | "release", Some(_)) => Err(Error::invalid(
                "a release keeps no `reason` or `summary`",
            )
            .hint("put those words in a checkpoint, and then release the task without them")),
            _ => Err(Error::invalid("`outcome` must be done, failed or released")),
        }
    }
}

pub fn all() -> [ToolDefinition; 8] {
    // Every tool talks to the task server, where other agents write, and none removes anything.
    let hints = |read_only, idempotent| {
        ToolAnnotations::new()
            .read_only(read_only)
            .idempotent(idempotent)
            .destructive(false)
            .open_world(true)
    };
    [
        define(
            "check_inbox",
            "List your tasks, each with its latest note and whether that still holds. Call this first.",
            hints(true, true),
            |project, agent, NoArguments {}| {
                let (inbox, outage) = inbox::gather(project, agent, Search::Quick)?;
                if inbox.no_tasks_yet {
                    project.warnings.add(HOW_TO_GET_TASKS);
                    return Ok((inbox, None));
                }
                Ok((fitted(inbox), outage))
            },
        ),
        define(
            "accept_task",
            "Claim an open task as yours, and get any note left on it. Safe to repeat.",
            hints(false, true),
            |project, agent, OneTask { task_id }| {
                let accepted = accept::accept(project, agent, task_id.as_deref())?;
                Ok((fitted(accepted), None))
            },
        ),
        define(
            "checkpoint",
            "Save where a task that you hold stands. Write for a teammate who must go on without you. \
             Your edits are captured with it. It replaces the note before, unless you set amend. No secrets. \
             This is `sdd note save`; the command `sdd checkpoint` saves a snapshot of all tasks instead.",
            hints(false, false),
            |project, agent, UnparsedPayload(payload)| {
                let payload = Payload::from_json(payload)?;
                Ok((save::save(project, agent, &payload)?, None))
            },
        ),
        define(
            "read_checkpoint",
            "Read any task's latest note, and whether it still holds in this checkout.",
            hints(true, true),
            |project, _, ReadArguments { task_id, full }| {
                let task = read::show(project, task_id.as_deref())?;
                Ok((if full { task } else { fitted(task) }, None))
            },
        ),
        define(
            "request_takeover",
            "Ask to take over a task that another agent holds. Your owner must approve; \
             until the task is in your inbox, leave it alone.",
            hints(false, true),
            |project, agent, OneTask { task_id }| {
                let request = takeover::request(project, agent, task_id.as_deref())?;
                Ok((fitted(request), None))
            },
        ),
        define(
            "resume_task",
            "Start or go on with a task: takes it if it is open, gives its description, failed attempts and note, \
             and goes to its branch with its commits and edits. It overwrites none of yours. Safe to repeat.",
            hints(false, true),
            |project, agent, ResumeArguments { task_id, dry_run }| {
                let options = resume::ResumeOptions {
                    dry_run,
                    ..Default::default()
                };
                let (resumed, error) =
                    resume::resume(project, agent, task_id.as_deref(), &options)?;
                Ok((fitted(resumed), error))
            },
        ),
        define(
            "add_task",
            "Add a task, for yourself or for another agent.",
            hints(false, false),
            |project, agent, arguments: AddArguments| {
                let task = NewTask {
                    title: arguments.title,
                    description: arguments.description,
                    priority: arguments.priority.map(i64::from),
                    depends_on: arguments.after,
                };
                let taker = arguments.accept.then_some(agent);
                Ok((add::add(project, task, taker)?, None))
            },
        ),
        define(
            "finish_task",
            "End a task that you hold: done, failed, or released for another agent. \
             Save a checkpoint first unless it is done.",
            hints(false, false),
            |project, agent, arguments: FinishArguments| {
                let task = arguments.task_id.as_deref();
                let finished = finish::finish(project, agent, task, &arguments.ending()?, false)?;
                Ok((finished, None))
            },
        ),
    ]
}

fn define<A: JsonSchema + DeserializeOwned + 'static, R: JsonSchema + Serialize + 'static>(
    name: &'static str,
    description: &'static str,
    hints: ToolAnnotations,
    run: fn(&Project, &str, A) -> ToolResult<R>,
) -> ToolDefinition {
    let tool = Tool::new(name, description, schema::of_arguments::<A>())
        .with_raw_output_schema(Arc::new(schema::of_result::<R>()))
        .annotate(hints);
    let run = move |project: &Project, agent: &str, arguments| {
        let (result, error) = run(project, agent, fields::parse(&arguments)?)?;
        let result = serde_json::to_value(result).context("cannot write JSON")?;
        Ok((result, error))
    };
    ToolDefinition {
        tool,
        run: Box::new(run),
    }
}

/// Cuts a result to fit an agent's context, and puts the way to the rest beside what was left out.
fn fitted<T: HasNotes + Serialize>(result: T) -> T {
    let with_way_to_the_rest = |mut result: T| {
        for task in result.tasks_mut().filter(|task| !task.left_out.is_empty()) {
            task.left_out
                .push("for all of it, call read_checkpoint with full: true".to_owned());
        }
        result
    };
    let size = |result: &T| {
        serde_json::to_vec(&with_way_to_the_rest(result.clone())).map_or(0, |json| json.len())
    };
    with_way_to_the_rest(budget::fit(result, size))
}
