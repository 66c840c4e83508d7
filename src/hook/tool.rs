//! Reads from a hook's input which tool it is about, and which files that names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::session::ToolCall;
use crate::support::record::short_digest;

/// In a patch of Codex, a line that names a file starts with one of these.
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

/// `cwd` is the folder that the tool's paths are seen from.
pub fn read<'a>(input: &'a Value, cwd: &Path) -> ToolCall<'a> {
    let name = input["tool_name"].as_str().unwrap_or("a tool");
    let arguments = &input["tool_input"];
    let text = arguments["command"].as_str();
    // Codex calls a patch a command too.
    let is_patch = name == "apply_patch";
    let mut named: Vec<&str> = Vec::new();
    if is_patch {
        let file_of = |line: &'a str| {
            PATCH_HEADERS
                .iter()
                .find_map(|it| line.trim().strip_prefix(it))
        };
        named.extend(text.unwrap_or_default().lines().filter_map(file_of));
    // Nobody knows what else the tool of an MCP server writes.
    } else if !name.starts_with("mcp_") {
        named.extend(arguments["file_path"].as_str());
        named.extend(arguments["notebook_path"].as_str());
    }
    let files: Vec<PathBuf> = named
        .iter()
        .flat_map(|path| places_of(&cwd.join(path)))
        .collect();
    let command = text.filter(|_| !is_patch);
    // Gemini CLI gives a call no id.
    let key = match input["tool_use_id"].as_str() {
        Some(id) => short_digest(id),
        None => short_digest(&format!("{name} {command:?} {:?}", files.first())),
    };
    ToolCall {
        key,
        name,
        command,
        files,
        outcome: command.and_then(|_| super::outcome::read(input)),
    }
}

/// The folders of the files that it names, and those that its command goes to.
pub fn folders(tool: &ToolCall<'_>, cwd: &Path) -> Vec<PathBuf> {
    let words = shlex::split(tool.command.unwrap_or_default()).unwrap_or_default();
    let moves = words
        .windows(2)
        .filter(|pair| pair[0].ends_with("cd") || pair[0] == "-C");
    let after_cd = moves.map(|pair| cwd.join(pair[1].trim_end_matches(';')));
    tool.files
        .iter()
        .filter_map(|file| folder_of(file))
        .chain(after_cd)
        .collect()
}

/// As [`folders`], with the folder of each word of its command that may be a path.
pub fn named_folders(tool: &ToolCall<'_>, cwd: &Path) -> BTreeSet<PathBuf> {
    let words = shlex::split(tool.command.unwrap_or_default()).unwrap_or_default();
    let named = words
        .iter()
        .filter_map(|word| folder_of(&cwd.join(word.trim_end_matches(';'))));
    named.chain(folders(tool, cwd)).collect()
}

fn folder_of(path: &Path) -> Option<PathBuf> {
    Some(path.ancestors().find(|it| it.is_dir())?.to_owned())
}

/// Where a write to `path` may land: at that name, and where it leads if it is a link. It need not exist.
fn places_of(path: &Path) -> Vec<PathBuf> {
    let through = |existing: &Path| {
        let real = dunce::canonicalize(existing).ok()?;
        Some(real.join(path.strip_prefix(existing).ok()?))
    };
    let named = path.ancestors().skip(1).find_map(through);
    named.into_iter().chain(dunce::canonicalize(path)).collect()
}
