//! Options that several commands share, and the environment that stands in for them.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::notes::takeover::Answerer;
use crate::project::{Project, Settings};
use crate::render::terminal::Screen;
use crate::support::input;
use crate::tasks::tracker::bernstein::http::Connection;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum ColorWhen {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Args, Default)]
#[command(next_help_heading = "General options")]
pub struct General {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub dir: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
    /// Short for --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// When to use colour; `auto` honours NO_COLOR
    #[arg(long, value_name = "WHEN", value_enum, default_value_t, global = true)]
    color: ColorWhen,
}

impl General {
    /// For a command line that did not parse: a program that asked for JSON still gets it.
    pub fn guess() -> Self {
        let args: Vec<_> = std::env::args_os().collect();
        let json = args
            .iter()
            .any(|arg| arg == "--json" || arg == "--format=json")
            || args.windows(2).any(|pair| pair == ["--format", "json"]);
        Self {
            json,
            ..Self::default()
        }
    }

    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    pub fn screen(&self) -> Screen {
        let stdout = std::io::stdout();
        let columns = variable("COLUMNS")
            .and_then(|columns| columns.parse().ok())
            .filter(|columns| *columns > 0);
        let measured =
            || terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0));
        let color = match self.color {
            ColorWhen::Always => true,
            ColorWhen::Never => false,
            ColorWhen::Auto => {
                stdout.is_terminal() && variable("NO_COLOR").is_none() && !is_dumb_terminal()
            }
        };
        Screen {
            width: columns.or_else(measured),
            color,
        }
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Where tasks come from")]
pub struct SourceArgs {
    /// The task server [default: BERNSTEIN_SERVER_URL, the project's port, or 127.0.0.1:8052]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// A file that holds the server's token [default: BERNSTEIN_AUTH_TOKEN, or the project's token file]
    #[arg(long, value_name = "PATH")]
    token_file: Option<PathBuf>,
    /// Trust these PEM certificates in place of the system's
    #[arg(long, value_name = "PATH")]
    ca_file: Option<PathBuf>,
    /// The time for all requests and retries together [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Read a Bernstein journal or a saved /tasks reply, and ask no server; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["server", "offline"])]
    from: Option<PathBuf>,
    /// Read the project's own journal, and ask no server
    #[arg(long, conflicts_with = "server")]
    offline: bool,
    /// Use the local list in .sdd/tasks, and ask no server [default: where there is one, and no Bernstein]
    #[arg(long, conflicts_with_all = ["server", "from", "offline"])]
    local: bool,
    /// Whose tasks to read, where a server or journal has several tenants [default: the token's own]
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
}

impl SourceArgs {
    pub fn reads_stdin(&self) -> bool {
        self.from.as_deref().is_some_and(input::is_stdin)
    }

    pub fn settings(self, dir: Option<PathBuf>) -> Settings {
        let connection = Connection {
            url: self.server.or_else(|| variable("BERNSTEIN_SERVER_URL")),
            token_file: self.token_file,
            token: variable("BERNSTEIN_AUTH_TOKEN"),
            access: variable("CF_ACCESS_CLIENT_ID").zip(variable("CF_ACCESS_CLIENT_SECRET")),
            ca_file: self.ca_file,
            tenant: self.tenant,
            timeout: self.timeout.unwrap_or(Connection::default().timeout),
            is_impatient: false,
        };
        Settings {
            dir,
            from: self.from,
            offline: self.offline,
            local: self.local,
            connection,
            client_session: SESSION_IDS.into_iter().find_map(variable),
            agent: variable("SDD_AGENT"),
        }
    }
}

// These are the options of a command that acts as an agent.
#[derive(Args, Default)]
pub struct CallerArgs {
    /// The agent to act as [default: SDD_AGENT, the agent whose worktree this is, or this checkout's own name]
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
    #[command(flatten)]
    pub source: SourceArgs,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().unwrap_or(0.0);
    Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|duration| !duration.is_zero())
        .ok_or("it must be a number of seconds above zero")
}

/// An environment variable. CI systems set one that has no value to an empty string.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// Whoever runs this command, as the one who answers a takeover request. The name is for the audit.
pub fn answerer(project: &Project, for_agent: Option<String>) -> Answerer {
    let name = ["USER", "USERNAME", "LOGNAME"]
        .into_iter()
        .find_map(variable);
    Answerer {
        person: name.unwrap_or("a person".to_owned()),
        acting_as: acting_as(project),
        for_agent,
    }
}

pub fn is_dumb_terminal() -> bool {
    variable("TERM").is_some_and(|term| term == "dumb")
}

/// What each client sets for the commands that its agent runs.
const CLIENTS: [(&str, &str); 4] = [
    ("CLAUDECODE", "Claude Code"),
    ("CODEX_THREAD_ID", "Codex"),
    ("GEMINI_CLI", "Gemini CLI"),
    ("CURSOR_AGENT", "Cursor"),
];

/// Gemini CLI has no such variable, so its session is known by its process alone.
const SESSION_IDS: [&str; 2] = ["CODEX_SESSION_ID", "CLAUDE_CODE_SESSION_ID"];

/// Names the agent that runs this command, or the client that it runs in. A person has neither.
pub fn acting_as(project: &Project) -> Option<String> {
    let client = CLIENTS.iter().find(|(mark, _)| variable(mark).is_some());
    let client = client.map(|(_, name)| format!("in {name}"));
    project.settings().agent.clone().or(client)
}
