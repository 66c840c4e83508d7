//! What goes into each client's configuration: a file a client.

mod bernstein;
mod claude;
mod codex;
mod cursor;
mod gemini;

use serde::Serialize;

use super::formats::Content;
use super::formats::json::{JsonEntry, Role};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    /// Claude Code
    Claude,
    Codex,
    /// Gemini CLI
    Gemini,
    Cursor,
    /// The agents that Bernstein's orchestrator spawns
    Bernstein,
}

pub struct Configuration {
    /// Each by its path from the top of the project.
    pub files: Vec<(&'static str, Content)>,
    /// What only a person may do.
    pub step_left: &'static str,
}

impl Client {
    pub(super) fn configuration(self) -> Configuration {
        match self {
            Self::Claude => claude::configuration(),
            Self::Codex => codex::configuration(),
            Self::Gemini => gemini::configuration(),
            Self::Cursor => cursor::configuration(),
            Self::Bernstein => bernstein::configuration(),
        }
    }
}

fn server(value: &str) -> JsonEntry {
    JsonEntry {
        path: vec!["mcpServers"],
        role: Role::Member("sdd"),
        value: value.to_owned(),
    }
}

fn word(path: &[&'static str], word: &str) -> JsonEntry {
    let value = format!("\"{word}\"");
    JsonEntry {
        path: path.to_vec(),
        role: Role::Element(value.clone()),
        value,
    }
}

/// `names` are the client's own for our events, in the order below. `shape` is a hook with `%` for its command.
fn hooks(client: &str, names: [&'static str; 5], shape: &str) -> Vec<JsonEntry> {
    let hook = |(name, event)| {
        let command = format!("sdd hook {client} {event}");
        // Where sdd is not installed, a client would take the shell's exit code for an order to go on.
        let value = shape.replace('%', &format!("{command} || true"));
        JsonEntry {
            path: vec!["hooks", name],
            role: Role::Element(command),
            value,
        }
    };
    names
        .into_iter()
        .zip(["start", "prompt", "stop", "compact", "end"])
        .map(hook)
        .collect()
}

/// As Claude Code, Codex and Gemini CLI all take one.
const NESTED_HOOK: &str = r#"{"hooks": [{"type": "command", "command": "%"}]}"#;
