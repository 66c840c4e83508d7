//! Writes a [`Doc`] as Markdown, for a job summary or a pull-request comment.

use super::doc::{Block, Caps, Doc, Item};
use super::{clean, units};
use crate::support::words::clip;

/// GitHub takes 65,536 characters in a comment.
const COMMENT_BUDGET: usize = 60_000;
/// GitHub takes 1 MiB in a step summary.
const SUMMARY_BUDGET: usize = 1_000_000;
const LONGEST_TEXT: usize = 200;

pub fn write(doc: &Doc<'_>) -> String {
    let is_capped = doc.caps != Caps::None;
    let budget = if is_capped {
        COMMENT_BUDGET
    } else {
        SUMMARY_BUDGET
    };
    let escape =
        |text: &str| clean::markdown(&clip(text, if is_capped { LONGEST_TEXT } else { budget }));
    let paragraph = |text: &str| {
        text.trim()
            .lines()
            .map(escape)
            .collect::<Vec<_>>()
            .join("<br>")
    };
    let item_lines = |Item {
                          marker,
                          text,
                          facts,
                          details,
                          url,
                          ..
                      }| {
        let marker = if marker.ends_with('.') { &marker } else { "-" };
        let text = if is_capped {
            escape(&text)
        } else {
            paragraph(&text)
        };
        let facts = if facts.is_empty() {
            String::new()
        } else {
            format!(" ({})", escape(&facts.join(", ")))
        };
        let details = details
            .into_iter()
            .map(|detail| format!("  - {}", escape(&detail)));
        std::iter::once(format!("{marker} {}{facts}", linked(text, url.as_deref()))).chain(details)
    };

    let mut out = doc
        .title
        .map(|title| format!("## {title}\n"))
        .unwrap_or_default();
    let mut was_in_list = false;
    for block in &doc.blocks {
        let is_in_list = matches!(
            block,
            Block::Field { .. } | Block::Items(_) | Block::More(_)
        );
        if !(out.is_empty() || is_in_list && was_in_list) {
            out.push('\n');
        }
        was_in_list = is_in_list;
        let lines: Box<dyn Iterator<Item = String>> = match block {
            Block::Field {
                label, value, url, ..
            } => one(format!(
                "- **{label}:** {}",
                linked(escape(value), url.as_deref())
            )),
            Block::FinishedWork { done, total, noun } => {
                let (filled, empty) = units::bar(*done, *total, 20);
                one(format!(
                    "`{filled}{empty}` {}",
                    units::progress(*done, *total, noun)
                ))
            }
            Block::Title(text) => one(format!("## {}", escape(text))),
            Block::Heading(text, _) => one(format!("### {}", escape(text))),
            // Lazily, since the budget may run out long before the list does.
            Block::Items(items) => Box::new(items.iter().flat_map(item_lines)),
            Block::More(count) => one(format!("- … and {count} more")),
            Block::Quote(text) => one(format!("> {}", paragraph(text))),
            Block::Text(text, _) => one(paragraph(text)),
            Block::Command { intro, command, .. } => {
                Box::new(one(format!("{}:\n", paragraph(intro))).chain(code(command)))
            }
            Block::Patch(patch) => Box::new(code(patch)),
            Block::Table(table) => {
                let columns = table.columns();
                let row = move |cell: &dyn Fn(usize) -> String| {
                    format!(
                        "| {} |",
                        columns
                            .iter()
                            .map(|column| cell(*column))
                            .collect::<Vec<_>>()
                            .join(" | ")
                    )
                };
                let top = [
                    row(&|column| escape(table.head[column])),
                    row(&|_| "---".to_owned()),
                ];
                Box::new(
                    top.into_iter().chain(
                        table
                            .rows
                            .iter()
                            .map(move |cells| row(&|column| escape(&cells[column]))),
                    ),
                )
            }
        };
        for line in lines {
            if out.len() + line.len() > budget {
                return out
                    + "\n… cut here to keep within GitHub's size limit. The JSON output has everything.\n";
            }
            out.push_str(&line);
            out.push('\n');
        }
    }
    out
}

fn linked(text: String, url: Option<&str>) -> String {
    match url.and_then(clean::url) {
        Some(url) => format!("[{text}]({url})"),
        None => text,
    }
}

fn one<'a>(line: String) -> Box<dyn Iterator<Item = String> + 'a> {
    Box::new(std::iter::once(line))
}

/// Code that is set in by four spaces has no fence that its own text could close.
fn code(text: &str) -> impl Iterator<Item = String> {
    clean::lines(text).map(|line| format!("    {}", clean::log_line(&line)))
}
