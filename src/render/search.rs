//! What a search of the notes found.

use chrono::Utc;

use super::doc::{Doc, Tone};
use super::units;
use crate::notes::search::SearchResult;
use crate::support::words::{clip, count};

const LONGEST_TEXT: usize = 600;

pub fn view(found: &SearchResult) -> Doc<'_> {
    let mut doc = Doc::plain();
    if found.matches.is_empty() {
        doc.text("No note in this checkout has those words.", Tone::Plain);
    }
    for entry in &found.matches {
        let what = match entry.field {
            "decisions" => "Decision",
            "next_steps" => "Next step",
            "open_questions" => "Question",
            "files_touched" => "File",
            _ => "Progress",
        };
        let dropped = if entry.in_latest {
            ""
        } else {
            "; not in the latest note"
        };
        doc.title(format!(
            "Task {}: {}",
            entry.task_id,
            units::title(&entry.title)
        ));
        doc.field(
            what,
            format!(
                "by {}, {}{dropped}",
                entry.author,
                units::age(Utc::now() - entry.saved_at)
            ),
        );
        doc.quote(clip(&entry.text, LONGEST_TEXT));
    }
    if found.matches_left_out > 0 {
        doc.text(
            format!(
                "Left out: {}. For all of them, add --all.",
                count(found.matches_left_out, "older result")
            ),
            Tone::Quiet,
        );
    }
    doc
}
