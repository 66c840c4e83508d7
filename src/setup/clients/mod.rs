//! What goes into each client's configuration: a file a client.

mod bernstein;
mod claude;
mod codex;
mod cursor;
mod gemini;

use std::path::Path;

use clap::ValueEnum;
use serde::Serialize;

use super::formats::Content;
use super::formats::json::{JsonEntry, Role};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ValueEnum)]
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
    /// Each by its path from the top of the project, or from the home folder.
    pub files: Vec<(&'static str, Content)>,
    /// What only a person may do.
    pub step_left: &'static str,
}

impl Client {
    /// The clients whose hooks are in the project files under `top`.
    pub fn set_up_in(top: &Path) -> impl Iterator<Item = Self> {
        let all = Self::value_variants().iter().copied();
        all.filter(|client| client.is_set_up_in(top))
    }

    pub fn is_set_up_in(self, top: &Path) -> bool {
        let (name, file) = match self {
            Self::Claude => ("claude", ".claude/settings.json"),
            Self::Codex => ("codex", ".codex/hooks.json"),
            Self::Gemini => ("gemini", ".gemini/settings.json"),
            Self::Cursor => ("cursor", ".cursor/hooks.json"),
            Self::Bernstein => ("bernstein", ".claude/settings.json"),
        };
        let text = std::fs::read_to_string(top.join(file));
        text.is_ok_and(|text| text.contains(&format!("sdd hook {name} start")))
    }

    /// With `is_for_user` the files are those of the home folder.
    pub(super) fn configuration(self, is_for_user: bool, reminds: bool) -> Configuration {
        let hooks = |client| Hooks { client, reminds };
        match self {
            Self::Claude => claude::configuration(hooks("claude"), is_for_user),
            Self::Codex => codex::configuration(hooks("codex")),
            Self::Gemini => gemini::configuration(hooks("gemini")),
            Self::Cursor => cursor::configuration(hooks("cursor"), is_for_user),
            Self::Bernstein => bernstein::configuration(hooks("bernstein")),
        }
    }
}

fn server(value: &str) -> JsonEntry {
    JsonEntry::new(&["mcpServers"], Role::Member("sdd"), value)
}

fn word(path: &[&'static str], word: &str) -> JsonEntry {
    let value = format!("\"{word}\"");
    JsonEntry::new(path, Role::Element(value.clone()), value)
}

/// After the prefix of MCP tools, this matches any server's name but ours. Codex's patterns cannot look ahead.
const OTHER_SERVERS: &str = "([^s]|s[^d]|sd[^d]|sdd[^_]).*";

/// The hooks of one client.
struct Hooks {
    client: &'static str,
    reminds: bool,
}

impl Hooks {
    /// `name` is the client's word for our `event`.
    fn on(&self, name: &'static str, event: &str) -> JsonEntry {
        self.on_tools(name, event, "")
    }

    /// The hook before each of the `writers`. Set-ups that have it only for the `shells` are ours too.
    fn before_tools(&self, name: &'static str, shells: &str, writers: &str) -> JsonEntry {
        let mut entry = self.on_tools(name, "shell", writers);
        entry
            .other_forms
            .extend(self.on_tools(name, "shell", shells).other_forms);
        entry
    }

    /// `tools` is a pattern for the names of the tools that it is for.
    fn on_tools(&self, name: &'static str, event: &str, tools: &str) -> JsonEntry {
        let command = format!("sdd hook {} {event}", self.client);
        let matcher = match tools {
            "" => String::new(),
            tools => format!(r#""matcher": "^({tools})$", "#),
        };
        // Where sdd is not installed, a client would take the shell's exit code for an order to go on.
        let form_with = |flag: &str, otherwise: &str, more: &str| match self.client {
            "cursor" => format!(r#"{{{matcher}"command": "{command}{flag} || {otherwise}"}}"#),
            _ => format!(
                r#"{{{matcher}"hooks": [{{"type": "command", "command": "{command}{flag} || {otherwise}"{more}}}]}}"#
            ),
        };
        // Codex reports a broken pipe if nothing reads the input.
        let otherwise = if self.client == "codex" {
            "cat > /dev/null"
        } else {
            "true"
        };
        // These two would cancel a closing hook after a second or so. Codex allows three at most.
        let timeout = match (self.client, event) {
            ("claude", "end") => r#", "timeout": 20"#,
            ("codex", "end") => r#", "timeout": 3"#,
            _ => "",
        };
        let form = |flag: &str| form_with(flag, otherwise, timeout);
        let mut entry = JsonEntry::new(&["hooks", name], Role::Element(command.clone()), form(""));
        if event == "stop" || (event == "step" && self.client == "claude") {
            entry.other_forms.push(form(" --no-reminder"));
            if !self.reminds {
                std::mem::swap(&mut entry.value, &mut entry.other_forms[0]);
            }
        }
        let stored_forms = ["", " --no-reminder"].map(|flag| form_with(flag, "true", ""));
        entry.other_forms.extend(stored_forms);
        entry
    }
}
