use super::{Configuration, Content, Hooks, JsonEntry, Role, server, word};

pub(super) fn configuration(hooks: Hooks, is_for_user: bool) -> Configuration {
    let hooks = vec![
        JsonEntry::new(&[], Role::Companion("version"), "1"),
        hooks.on("sessionStart", "start"),
        hooks.on("beforeSubmitPrompt", "prompt"),
        hooks.before_tools("preToolUse", "Shell", "Shell|Write|Delete"),
        hooks.on_tools("postToolUse", "step", "Shell|Write|Delete"),
        hooks.on("stop", "stop"),
        hooks.on("preCompact", "compact"),
        hooks.on("sessionEnd", "end"),
    ];
    let servers = vec![server(
        r#"{"command": "sdd", "args": ["mcp", "-C", "${workspaceFolder}"]}"#,
    )];
    let permissions = vec![
        JsonEntry::new(&["permissions"], Role::Companion("deny"), "[]"),
        word(&["permissions", "allow"], "Mcp(sdd:*)"),
    ];
    let mut files = vec![
        (".cursor/mcp.json", Content::Json(servers)),
        (".cursor/hooks.json", Content::Json(hooks)),
    ];
    if !is_for_user {
        files.insert(1, (".cursor/cli.json", Content::Json(permissions)));
    }
    Configuration {
        files,
        step_left: "Trust the workspace in Cursor, switch the sdd server on in its MCP settings, and in the editor allow its tools.",
    }
}
