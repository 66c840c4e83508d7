use super::{Configuration, Content, Hooks, OTHER_SERVERS};

/// Codex passes on only the variables that are named, and runs no tool that writes unless it is approved.
const SERVER: &str = r#"[mcp_servers.sdd]
command = "sdd"
args = ["mcp"]
env_vars = ["SDD_AGENT", "BERNSTEIN_SERVER_URL", "BERNSTEIN_AUTH_TOKEN", "CF_ACCESS_CLIENT_ID", "CF_ACCESS_CLIENT_SECRET"]
default_tools_approval_mode = "approve""#;

pub(super) fn configuration(hooks: Hooks) -> Configuration {
    let writers = format!("Bash|apply_patch|mcp__{OTHER_SERVERS}");
    let hooks = vec![
        hooks.on("SessionStart", "start"),
        hooks.on("UserPromptSubmit", "prompt"),
        hooks.before_tools("PreToolUse", "Bash", &writers),
        hooks.on_tools("PostToolUse", "step", &writers),
        hooks.on("Stop", "stop"),
        hooks.on("Interrupt", "interrupt"),
        hooks.on("PreCompact", "compact"),
        hooks.on("SessionEnd", "end"),
    ];
    Configuration {
        files: vec![
            (".codex/config.toml", Content::Toml(SERVER)),
            (".codex/hooks.json", Content::Json(hooks)),
        ],
        step_left: "Start `codex` in the project, trust that, and then trust each of the eight sdd hooks. It skips an untrusted hook in silence.",
    }
}
