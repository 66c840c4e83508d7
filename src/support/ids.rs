//! Task and agent ids, which end up in paths, URLs and headers.

use super::advice::Advice;
use super::error::{Error, Result};
use super::record;

pub const TASK_KEY_PREFIX: &str = "task-";

/// These are the server's own limits.
const LONGEST_TASK_ID: usize = 1000;
const LONGEST_AGENT_ID: usize = 255;

/// Refuses only what percent-encoding cannot make safe: the server decodes `%2F` before it routes.
pub fn check_task(id: &str) -> Result<()> {
    let is_path_like = id.contains(['/', '\\']) || matches!(id, "." | "..");
    if id.trim().is_empty()
        || id.len() > LONGEST_TASK_ID
        || is_path_like
        || id.contains(char::is_control)
    {
        return Err(Error::invalid(
            "`task_id` is blank, too long, or holds a slash or a control character",
        )
        .advise(Advice::FindTask));
    }
    Ok(())
}

pub fn check_agent(id: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    if matches!(id, "" | "." | "..") || id.len() > LONGEST_AGENT_ID || !id.chars().all(is_allowed) {
        return Err(Error::invalid(
            "an agent id may hold only letters, digits, `_`, `.` and `-`, and up to 255 of them",
        ));
    }
    Ok(())
}

/// The name that stands for a task in folders and refs. It is valid and distinct on every file system, also on one
/// that ignores case.
pub fn task_key(task_id: &str) -> String {
    let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-');
    if task_id.len() <= 64 && task_id.chars().all(is_plain) {
        return format!("{TASK_KEY_PREFIX}{task_id}");
    }
    let readable: String = task_id
        .to_lowercase()
        .chars()
        .filter(|c| is_plain(*c))
        .take(32)
        .collect();
    format!(
        "{TASK_KEY_PREFIX}{readable}.{}",
        record::short_digest(task_id)
    )
}
