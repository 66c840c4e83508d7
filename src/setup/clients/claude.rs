use super::{Configuration, Content, NESTED_HOOK, hooks, server, word};

pub fn configuration() -> Configuration {
    let mut settings = vec![
        word(&["enabledMcpjsonServers"], "sdd"),
        word(&["permissions", "allow"], "mcp__sdd"),
    ];
    settings.extend(hooks(
        "claude",
        [
            "SessionStart",
            "UserPromptSubmit",
            "Stop",
            "PreCompact",
            "SessionEnd",
        ],
        NESTED_HOOK,
    ));
    Configuration {
        files: vec![
            (
                ".mcp.json",
                Content::Json(vec![server(r#"{"command": "sdd", "args": ["mcp"]}"#)]),
            ),
            (".claude/settings.json", Content::Json(settings)),
        ],
        step_left: "Start `claude` here and say that you trust this folder. Until then it asks before each tool.",
    }
}
