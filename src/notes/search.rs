//! Finds words in every revision that this checkout has.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::tasks::tracker::Tracker;

#[derive(Debug, Serialize)]
pub struct SearchResult {
    /// The newest match comes first.
    pub matches: Vec<SearchMatch>,
    pub matches_left_out: usize,
}

/// One entry of a note, as the last revision that had it has it.
#[derive(Debug, Serialize)]
pub struct SearchMatch {
    pub task_id: String,
    pub title: String,
    /// The part of the note, such as `decisions`.
    pub field: &'static str,
    pub text: String,
    pub author: String,
    pub saved_at: DateTime<Utc>,
    pub revision: String,
    /// Whether the task's latest note still has it.
    pub in_latest: bool,
}

/// Finds the entries that have every word of `query`, in any case. The task's title may supply all words but one.
pub fn search(project: &Project, query: &str, most: usize) -> Result<SearchResult> {
    let words: Vec<String> = query.split_whitespace().map(str::to_lowercase).collect();
    if words.is_empty() {
        return Err(Error::invalid("there are no words to search for"));
    }
    let list = project.local_list();
    let mut matches = Vec::new();
    for notes in project.notes().tasks()? {
        let mut seen = HashSet::new();
        let mut revisions = notes.revisions()?.rev().peekable();
        let Some(latest) = revisions.peek() else {
            continue;
        };
        // Only a task of the local list can have been renamed since its note.
        let title = match list.get(&latest.task_id)? {
            Some(task) => project.secrets.redacted(task.title),
            None => latest.task_title.clone(),
        };
        for (age, revision) in revisions.enumerate() {
            for (field, text) in revision.checkpoint.entries() {
                if has_words(text, &title, &words) && seen.insert((field, text.trim().to_owned())) {
                    matches.push(SearchMatch {
                        task_id: revision.task_id.clone(),
                        title: title.clone(),
                        field,
                        text: text.clone(),
                        author: revision.author.clone(),
                        saved_at: revision.saved_at,
                        revision: revision.id.clone(),
                        in_latest: age == 0,
                    });
                }
            }
        }
    }
    matches.sort_by_key(|found| std::cmp::Reverse(found.saved_at));
    let matches_left_out = matches.len().saturating_sub(most);
    matches.truncate(most);
    Ok(SearchResult {
        matches,
        matches_left_out,
    })
}

fn has_words(text: &str, title: &str, words: &[String]) -> bool {
    let text = text.to_lowercase();
    let title = title.to_lowercase();
    words.iter().any(|word| text.contains(word))
        && words
            .iter()
            .all(|word| text.contains(word) || title.contains(word))
}
