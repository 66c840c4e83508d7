use super::{Configuration, Content, NESTED_HOOK, hooks, server};

/// Gemini CLI keeps a variable that looks like a secret from a server, unless `env` names it.
/// Its `trust` allows this server's tools, and has nothing to do with trusting the folder.
const SERVER: &str = concat!(
    r#"{"command": "sdd", "args": ["mcp"], "trust": true, "env": {"#,
    r#""BERNSTEIN_AUTH_TOKEN": "${BERNSTEIN_AUTH_TOKEN:-}", "CF_ACCESS_CLIENT_SECRET": "${CF_ACCESS_CLIENT_SECRET:-}"}}"#
);

pub fn configuration() -> Configuration {
    let mut settings = vec![server(SERVER)];
    settings.extend(hooks(
        "gemini",
        [
            "SessionStart",
            "BeforeAgent",
            "AfterAgent",
            "PreCompress",
            "SessionEnd",
        ],
        NESTED_HOOK,
    ));
    Configuration {
        files: vec![(".gemini/settings.json", Content::Json(settings))],
        step_left: "Start `gemini` here and say that you trust this folder. Until then it ignores these settings.",
    }
}
