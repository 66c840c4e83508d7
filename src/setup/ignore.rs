//! Keeps records out of `git add -A` and pull requests, unless the project commits them.

use std::fs;
use std::path::Path;

use super::formats::{Content, has_heading_of};
use super::{Client, Edit, Goal};
use crate::git::program::GitProgram;
use crate::support::git_folder;

pub const FILE: &str = ".gitignore";

/// Other programs keep files in `.sdd/tasks/` too, so the patterns match only the names of records.
const RULES: &str =
    "# The records of sdd, which `sdd sync` shares. To commit them, delete these lines.
**/.sdd/notes/task-*/*.json
**/.sdd/tasks/????????????-?????????????-*.json";
pub const CONTENT: Content = Content::Section(RULES);
const SAMPLE_RECORD: &str = ".sdd/notes/task-0/note-0.json";

/// Whether the set-up of `client` in `top`, or its removal, has to edit the project's `.gitignore`.
pub fn needs_edit(top: &Path, client: Client, goal: Goal) -> anyhow::Result<bool> {
    if goal == Goal::Remove {
        let is_last = Client::set_up_in(top).all(|other| other == client);
        return Ok(is_last && has_rules(&top.join(FILE)));
    }
    if git_folder::top_of(top).is_none() || commits_records(top)? {
        return Ok(false);
    }
    // Only a rule in the project's own files reaches other clones.
    let options = ["-c", "core.excludesFile=", "check-ignore", "--verbose"];
    let rule = GitProgram::new(top).call(&options).arg(SAMPLE_RECORD);
    let rule = rule.text_if_any()?;
    Ok(rule.is_none_or(|rule| rule.contains("info/exclude:")))
}

/// A set-up for the user has no file in any project. So its start hook puts the rules into the clone's own list of
/// what git ignores.
pub fn for_user_set_up(top: &Path) -> anyhow::Result<()> {
    let Some(common) = git_folder::common(top) else {
        return Ok(());
    };
    let file = common.join("info/exclude");
    if has_rules(&file) || Client::set_up_in(top).next().is_some() || commits_records(top)? {
        return Ok(());
    }
    Edit::of(&common, file, &CONTENT, Goal::Add)?.apply()
}

/// The first line is enough, so that a user who deletes only the patterns does not get them again.
fn has_rules(file: &Path) -> bool {
    let text = fs::read(file).unwrap_or_default();
    has_heading_of(&String::from_utf8_lossy(&text), RULES)
}

fn commits_records(top: &Path) -> anyhow::Result<bool> {
    let patterns = RULES.lines().skip(1);
    let patterns: Vec<String> = patterns.map(|it| format!(":(glob){it}")).collect();
    let tracked = GitProgram::new(top).call(&["ls-files", "--"]);
    Ok(!tracked.args(&patterns).bytes()?.is_empty())
}
