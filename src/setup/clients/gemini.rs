use super::{Configuration, Content, Hooks, OTHER_SERVERS, server};

/// Gemini CLI keeps from a server any variable that looks like a secret, and in CI all that `env` does not name.
const VARIABLES: [&str; 5] = [
    "BERNSTEIN_AUTH_TOKEN",
    "CF_ACCESS_CLIENT_SECRET",
    "CF_ACCESS_CLIENT_ID",
    "BERNSTEIN_SERVER_URL",
    "SDD_AGENT",
];

/// Its `trust` allows this server's tools, and has nothing to do with trusting the folder.
fn server_with(variables: &[&str]) -> String {
    let passed_on = |name: &&str| format!(r#""{name}": "${{{name}:-}}""#);
    let env = Vec::from_iter(variables.iter().map(passed_on)).join(", ");
    format!(r#"{{"command": "sdd", "args": ["mcp"], "trust": true, "env": {{{env}}}}}"#)
}

pub(super) fn configuration(hooks: Hooks) -> Configuration {
    let mut server = server(&server_with(&VARIABLES));
    server.other_forms.push(server_with(&VARIABLES[..2]));
    // Gemini CLI calls this hook before every request, whether or not it compacts.
    let mut compact = hooks.on("PreCompress", "compact");
    compact.is_obsolete = true;
    let writers = format!("run_shell_command|write_file|replace|mcp_{OTHER_SERVERS}");
    let settings = vec![
        server,
        hooks.on("SessionStart", "start"),
        hooks.on("BeforeAgent", "prompt"),
        hooks.before_tools("BeforeTool", "run_shell_command", &writers),
        hooks.on_tools("AfterTool", "step", &writers),
        hooks.on("AfterAgent", "stop"),
        compact,
        hooks.on("SessionEnd", "end"),
    ];
    Configuration {
        files: vec![(".gemini/settings.json", Content::Json(settings))],
        step_left: "Start `gemini` in the project and say that you trust that folder. Until then it ignores these settings.",
    }
}
