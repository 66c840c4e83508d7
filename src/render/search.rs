//! What a search of the notes found.

use chrono::Utc;

use super::doc::{Doc, Tone};
use super::{note, units};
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
        let age = units::age(Utc::now() - entry.saved_at);
        note::add_title(&mut doc, &entry.task_id, &entry.title);
        doc.field(what, format!("by {}, {age}{dropped}", entry.author));
        doc.quote(clip(&entry.text, LONGEST_TEXT));
    }
    if found.matches_left_out > 0 {
        let rest = count(found.matches_left_out, "older result");
        let news = format!("Left out: {rest}. For all of them, add --all.");
        doc.text(news, Tone::Quiet);
    }
    doc
}
