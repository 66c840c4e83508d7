use super::{Configuration, Content, JsonEntry, Role, hooks, server, word};

pub fn configuration() -> Configuration {
    let companion = |path: &[&'static str], key, value: &str| JsonEntry {
        path: path.to_vec(),
        role: Role::Companion(key),
        value: value.to_owned(),
    };
    let mut all_hooks = vec![companion(&[], "version", "1")];
    all_hooks.extend(hooks(
        "cursor",
        [
            "sessionStart",
            "beforeSubmitPrompt",
            "stop",
            "preCompact",
            "sessionEnd",
        ],
        r#"{"command": "%"}"#,
    ));
    let permissions = vec![
        companion(&["permissions"], "deny", "[]"),
        word(&["permissions", "allow"], "Mcp(sdd:*)"),
    ];
    Configuration {
        files: vec![
            (
                ".cursor/mcp.json",
                Content::Json(vec![server(
                    r#"{"command": "sdd", "args": ["mcp", "-C", "${workspaceFolder}"]}"#,
                )]),
            ),
            (".cursor/cli.json", Content::Json(permissions)),
            (".cursor/hooks.json", Content::Json(all_hooks)),
        ],
        step_left: "Trust this workspace in Cursor, switch the sdd server on in its MCP settings, and in the editor allow its tools.",
    }
}
