use super::{Configuration, Content, Hooks, OTHER_SERVERS, server, word};

pub(super) fn configuration(hooks: Hooks, is_for_user: bool) -> Configuration {
    let writers = format!(
        "Bash|PowerShell|Write|Edit|MultiEdit|NotebookEdit|EnterWorktree|ExitWorktree|mcp__{OTHER_SERVERS}"
    );
    let mut settings = vec![
        word(&["permissions", "allow"], "mcp__sdd"),
        hooks.on("SessionStart", "start"),
        hooks.on("UserPromptSubmit", "prompt"),
        hooks.before_tools("PreToolUse", "Bash|PowerShell", &writers),
        hooks.on_tools("PostToolUse", "step", &writers),
        hooks.on_tools("PostToolUseFailure", "step", &writers),
        hooks.on("Stop", "stop"),
        hooks.on("StopFailure", "error"),
        hooks.on("PreCompact", "compact"),
        hooks.on("SessionEnd", "end"),
    ];
    // In the home folder this would start whatever any project calls sdd.
    if !is_for_user {
        settings.insert(0, word(&["enabledMcpjsonServers"], "sdd"));
    }
    let servers = vec![server(r#"{"command": "sdd", "args": ["mcp"]}"#)];
    let (servers_file, step_left) = if is_for_user {
        (
            ".claude.json",
            "Start Claude Code again wherever it is open.",
        )
    } else {
        (
            ".mcp.json",
            "Start `claude` here and say that you trust this folder. Until then it asks before each tool.",
        )
    };
    Configuration {
        files: vec![
            (servers_file, Content::Json(servers)),
            (".claude/settings.json", Content::Json(settings)),
        ],
        step_left,
    }
}
