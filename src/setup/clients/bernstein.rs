use super::{Configuration, Content, Hooks};

/// Bernstein puts this file into every agent's prompt. It names commands, since only its Claude adapter passes MCP servers on.
const SECTION: &str = "## Keeping your work with sdd

Before you start a task, run `sdd resume`. It gives you the note and the unfinished edits of any earlier attempt.
After each meaningful step, run `sdd note save --progress \"what is done and what is not\" --next \"the next step\"`.
If you have several tasks, name the one you mean after `resume` or `save`. The MCP tools of sdd do the same.";

pub(super) fn configuration(hooks: Hooks) -> Configuration {
    // Bernstein has no hook of its own that reaches a retry, but a committed file is in each agent's worktree.
    let start = hooks.on("SessionStart", "start");
    Configuration {
        files: vec![
            (
                "bernstein.yaml",
                Content::Yaml("sdd: {command: sdd, args: [mcp]}"),
            ),
            (".sdd/project.md", Content::Section(SECTION)),
            (".claude/settings.json", Content::Json(vec![start])),
        ],
        step_left: "Commit .claude/settings.json, and have `sdd` on the PATH of the shell that starts `bernstein run`.",
    }
}
