use super::{Configuration, Content, NESTED_HOOK, hooks};

/// Codex passes on only the variables that are named, and runs no tool that writes unless it is approved.
const SERVER: &str = r#"[mcp_servers.sdd]
command = "sdd"
args = ["mcp"]
env_vars = ["SDD_AGENT", "BERNSTEIN_SERVER_URL", "BERNSTEIN_AUTH_TOKEN", "CF_ACCESS_CLIENT_ID", "CF_ACCESS_CLIENT_SECRET"]
default_tools_approval_mode = "approve""#;

pub fn configuration() -> Configuration {
    let hooks = hooks(
        "codex",
        [
            "SessionStart",
            "UserPromptSubmit",
            "Stop",
            "PreCompact",
            "SessionEnd",
        ],
        NESTED_HOOK,
    );
    Configuration {
        files: vec![
            (".codex/config.toml", Content::Toml(SERVER)),
            (".codex/hooks.json", Content::Json(hooks)),
        ],
        step_left: "Start `codex` here, trust this project, and then trust each of the five sdd hooks. It skips the others in silence.",
    }
}
