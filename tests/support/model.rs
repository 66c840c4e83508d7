//! A model that follows a script, behind the three APIs that the real clients speak.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::socket::{self, Reply, Request, reply};

#[derive(Clone)]
pub enum Step {
    /// Calls a tool of the MCP server `sdd`.
    Tool(&'static str, Value),
    Shell(String),
    /// Writes a new file of one line, with the client's own tool.
    Write(PathBuf, String),
    /// Calls any other tool of Claude Code's.
    ClaudeTool(&'static str, Value),
    /// From here on every request is refused, as at a usage limit.
    UsageLimit,
    /// Writes a file with no call of a tool, and goes straight on to the next step.
    Edit(PathBuf, &'static str),
    /// Has the next answer report so many tokens that the client compacts its context.
    FillContext,
    /// Ends the turn, as the script's end does too.
    Stop,
}

#[derive(Default)]
struct State {
    script: VecDeque<Step>,
    /// The body of each request of the agent's own loop.
    requests: Vec<String>,
    answers: usize,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

/// One answer, before it is put into an API's form.
struct Answer {
    id: String,
    step: Step,
    /// What it says, if the step is no call.
    words: String,
    input_tokens: u64,
}

/// The answer to any request that is not of the agent's loop, in tags that each client takes a summary from.
pub const SUMMARY: &str = "A scripted summary.";

impl Model {
    pub fn start(script: Vec<Step>) -> Self {
        let state = Arc::new(Mutex::new(State {
            script: script.into(),
            ..State::default()
        }));
        let shared = state.clone();
        Self {
            url: socket::serve(None, move |request| shared.lock().unwrap().answer(&request)),
            state,
        }
    }

    pub fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.clone()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let path = request.path();
        self.answers += 1;
        // A hook that never lets go must end the test.
        if request.method != "POST" || self.answers > 60 {
            return reply(400, &[], "{}");
        }
        if path.to_lowercase().replace('_', "").contains("counttokens") {
            return as_json(json!({"input_tokens": 100, "totalTokens": 100}));
        }
        let (body, mut answer) = (
            request.json(),
            Answer {
                id: self.answers.to_string(),
                step: Step::Stop,
                words: format!("<summary><state_snapshot>{SUMMARY}</state_snapshot></summary>"),
                input_tokens: 100,
            },
        );
        if is_of_the_loop(path, &body) {
            self.requests.push(request.body.clone());
            answer.words = "That is all.".to_owned();
            loop {
                match self.script.pop_front().unwrap_or(Step::Stop) {
                    Step::Edit(path, content) => std::fs::write(path, content).unwrap(),
                    Step::FillContext => answer.input_tokens = 2_000_000,
                    Step::UsageLimit => {
                        self.script.push_front(Step::UsageLimit);
                        return usage_limit();
                    }
                    step => break answer.step = step,
                }
            }
        }
        match path {
            _ if path.contains("/messages") => answer.for_claude(body["stream"] == true),
            _ if path.contains("/responses") => {
                answer.for_codex(request.body.contains(r#""name":"exec""#))
            }
            _ => answer.for_gemini(path.contains("stream")),
        }
    }
}

/// As opposed to a request for a title, a route or a summary.
fn is_of_the_loop(path: &str, body: &Value) -> bool {
    let turns = ["messages", "input", "contents"]
        .iter()
        .find_map(|key| body[key].as_array());
    let latest: String = turns
        .into_iter()
        .flatten()
        .rev()
        .take(2)
        .map(Value::to_string)
        .collect();
    let wants_summary = ["create a detailed summary", "CONTEXT CHECKPOINT COMPACTION"]
        .iter()
        .any(|words| latest.contains(words));
    !wants_summary
        && (path.contains("/responses")
            || body["tools"]
                .as_array()
                .is_some_and(|tools| !tools.is_empty()))
}

impl Answer {
    fn for_claude(&self, streams: bool) -> Reply {
        let call = |name: String, input: Value| json!({"type": "tool_use", "id": format!("toolu_{}", self.id), "name": name, "input": input});
        let block = match &self.step {
            Step::Tool(name, arguments) => call(format!("mcp__sdd__{name}"), arguments.clone()),
            Step::Shell(command) => call("Bash".to_owned(), json!({"command": command})),
            Step::Write(path, line) => call(
                "Write".to_owned(),
                json!({"file_path": path, "content": line}),
            ),
            Step::ClaudeTool(name, input) => call((*name).to_owned(), input.clone()),
            _ => json!({"type": "text", "text": self.words}),
        };
        let (reason, blank, delta) = if block["type"] == "text" {
            (
                "end_turn",
                json!({"text": ""}),
                json!({"type": "text_delta", "text": self.words}),
            )
        } else {
            (
                "tool_use",
                json!({"input": {}}),
                json!({"type": "input_json_delta", "partial_json": block["input"].to_string()}),
            )
        };
        let usage = json!({"input_tokens": self.input_tokens, "output_tokens": 1});
        let message = json!({"id": format!("msg_{}", self.id), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage});
        if !streams {
            return as_json(super::with(
                message,
                json!({"content": [block], "stop_reason": reason}),
            ));
        }
        as_events(&[
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": super::with(block, blank)}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ])
    }

    /// With some models Codex has every tool called from JavaScript.
    fn for_codex(&self, uses_scripts: bool) -> Reply {
        let call = |namespace: Option<&str>, name: &str, arguments: &Value| {
            let call = if uses_scripts {
                let prefix = namespace
                    .map(|namespace| format!("{namespace}__"))
                    .unwrap_or_default();
                json!({"type": "custom_tool_call", "name": "exec", "input": format!("text(await tools.{prefix}{name}({arguments}))")})
            } else {
                json!({"type": "function_call", "namespace": namespace, "name": name, "arguments": arguments.to_string()})
            };
            super::with(call, json!({"call_id": format!("call_{}", self.id)}))
        };
        let item = match &self.step {
            Step::Tool(name, arguments) => call(Some("mcp__sdd"), name, arguments),
            Step::Shell(command) => call(
                None,
                "exec_command",
                &json!({"cmd": command, "login": false}),
            ),
            Step::Write(path, line) => {
                let patch = format!(
                    "*** Begin Patch\n*** Add File: {}\n+{line}\n*** End Patch",
                    path.display()
                );
                let call = call(None, "apply_patch", &json!(patch));
                if uses_scripts {
                    call
                } else {
                    json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch, "call_id": call["call_id"]})
                }
            }
            _ => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": self.words}]})
            }
        };
        let usage = json!({"input_tokens": self.input_tokens, "output_tokens": 1, "total_tokens": self.input_tokens + 1});
        as_events(&[
            json!({"type": "response.created", "response": {"id": self.id}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": self.id, "usage": usage}}),
        ])
    }

    fn for_gemini(&self, streams: bool) -> Reply {
        let part = match &self.step {
            Step::Tool(name, arguments) => {
                json!({"functionCall": {"name": format!("mcp_sdd_{name}"), "args": arguments}})
            }
            Step::Shell(command) => {
                json!({"functionCall": {"name": "run_shell_command", "args": {"command": command}}})
            }
            Step::Write(path, line) => {
                json!({"functionCall": {"name": "write_file", "args": {"file_path": path, "content": line}}})
            }
            _ => json!({"text": self.words}),
        };
        let answer = json!({
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": self.input_tokens, "totalTokenCount": self.input_tokens},
        });
        if streams {
            as_events(&[answer])
        } else {
            as_json(answer)
        }
    }
}

/// Each client finds in this the words by which it knows a limit that no retry will get past.
fn usage_limit() -> Reply {
    let quota = json!({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]});
    let error = json!({"type": "usage_limit_reached", "code": 429, "message": "No more for today.", "details": [quota]});
    reply(
        429,
        &["Content-Type: application/json"],
        json!({"type": "error", "error": error}),
    )
}

fn as_json(body: Value) -> Reply {
    reply(200, &["Content-Type: application/json"], body)
}

fn as_events(events: &[Value]) -> Reply {
    let event = |data: &Value| {
        format!(
            "{}data: {data}\n\n",
            data["type"]
                .as_str()
                .map(|name| format!("event: {name}\n"))
                .unwrap_or_default()
        )
    };
    reply(
        200,
        &["Content-Type: text/event-stream"],
        events.iter().map(event).collect::<String>(),
    )
}
