//! Finds a task by the start of its id.

use std::collections::BTreeMap;

use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::{clip, count};

const MOST_LISTED: usize = 10;

/// The one id among the `known` ids and titles that is `typed` or starts with it. A whole id always wins.
pub fn resolve<'a>(
    typed: &str,
    known: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<Option<&'a str>> {
    let candidates: BTreeMap<&str, &str> = known
        .into_iter()
        .filter(|(id, _)| id.starts_with(typed))
        .collect();
    // A whole id sorts before every longer one.
    let first = candidates.keys().next().copied();
    if candidates.len() <= 1 || first == Some(typed) {
        return Ok(first);
    }
    let tasks = count(candidates.len(), "task");
    let message = format!(
        "the ids of {tasks} start with `{typed}`{}",
        as_lines(&candidates)
    );
    Err(Error::invalid(message).hint("give more of the id"))
}

/// Lists the first of these ids and titles for a message, each after a line break.
pub fn as_lines(candidates: &BTreeMap<&str, &str>) -> String {
    let mut lines = String::new();
    for (id, title) in candidates.iter().take(MOST_LISTED) {
        lines += format!(
            "\n- {id} {}",
            clip(title.lines().next().unwrap_or_default(), 80)
        )
        .trim_end();
    }
    if candidates.len() > MOST_LISTED {
        lines += &format!("\n- … and {} more", candidates.len() - MOST_LISTED);
    }
    lines
}

pub fn no_such_task(id: &str) -> Error {
    Error::other(format!("there is no task {id}")).advise(Advice::FindTask)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_id_wins_and_a_shared_prefix_lists_its_tasks() {
        let known = [("ab12", "One"), ("ab", "Two"), ("ac34", "Three")];
        assert_eq!(
            ["ab", "ab1", "ac", "b"].map(|typed| resolve(typed, known).unwrap()),
            [Some("ab"), Some("ab12"), Some("ac34"), None]
        );
        let message = resolve("a", known).unwrap_err().to_string();
        assert_eq!(
            message,
            "the ids of 3 tasks start with `a`\n- ab Two\n- ab12 One\n- ac34 Three"
        );
    }
}
