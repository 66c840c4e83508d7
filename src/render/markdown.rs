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
    let title = doc.title.map(|title| format!("## {title}\n"));
    let mut writer = Writer {
        out: title.unwrap_or_default(),
        is_capped: doc.caps != Caps::None,
    };
    let mut was_in_list = false;
    for block in &doc.blocks {
        let is_in_list = matches!(
            block,
            Block::Field { .. } | Block::Items(_) | Block::More(_)
        );
        if !(writer.out.is_empty() || is_in_list && was_in_list) {
            writer.out.push('\n');
        }
        was_in_list = is_in_list;
        if let Err(Full) = writer.block(block) {
            return writer.out
                + "\n… cut here to keep within GitHub's size limit. The JSON output has everything.\n";
        }
    }
    writer.out
}

struct Writer {
    out: String,
    is_capped: bool,
}

/// The budget has no room for the next line.
struct Full;

impl Writer {
    fn block(&mut self, block: &Block<'_>) -> Result<(), Full> {
        match block {
            Block::Field {
                label, value, url, ..
            } => {
                let value = linked(self.escape(value), url.as_deref());
                self.line(format!("- **{label}:** {value}"))
            }
            Block::Progress(counts, noun) => {
                let (filled, empty) = units::bar(*counts, 20);
                let words = units::progress(*counts, noun);
                self.line(format!("`{filled}{empty}` {words}"))
            }
            Block::Title(text) => self.line(format!("## {}", self.escape(text))),
            Block::Heading(text, _) => self.line(format!("### {}", self.escape(text))),
            Block::Items(items) => items.iter().try_for_each(|item| self.item(&item)),
            Block::More(count) => self.line(format!("- … and {count} more")),
            Block::Quote(text) => self.line(format!("> {}", self.paragraph(text))),
            Block::Text(text, _) => self.line(self.paragraph(text)),
            Block::Command { intro, command, .. } => {
                self.line(format!("{}:\n", self.paragraph(intro)))?;
                self.code(command)
            }
            Block::Patch(patch) => self.code(patch),
            Block::Table(table) => {
                let columns = table.columns();
                self.row(&columns, table.head)?;
                self.line(format!("| {} |", vec!["---"; columns.len()].join(" | ")))?;
                table.rows.iter().try_for_each(|it| self.row(&columns, it))
            }
        }
    }

    fn item(&mut self, item: &Item) -> Result<(), Full> {
        let is_numbered = item.marker.ends_with('.');
        let marker = if is_numbered { &item.marker } else { "-" };
        let text = match self.is_capped {
            true => self.escape(&item.text),
            false => self.paragraph(&item.text),
        };
        let mut line = format!("{marker} {}", linked(text, item.url.as_deref()));
        if !item.facts.is_empty() {
            line += &format!(" ({})", self.escape(&item.facts.join(", ")));
        }
        self.line(line)?;
        for detail in &item.details {
            self.line(format!("  - {}", self.escape(detail)))?;
        }
        Ok(())
    }

    fn row(&mut self, columns: &[usize], cells: &[impl AsRef<str>]) -> Result<(), Full> {
        let cells = columns.iter().map(|at| self.escape(cells[*at].as_ref()));
        self.line(format!("| {} |", Vec::from_iter(cells).join(" | ")))
    }

    /// Code that is set in by four spaces has no fence that its own text could close.
    fn code(&mut self, text: &str) -> Result<(), Full> {
        clean::lines(text).try_for_each(|line| self.line(format!("    {}", clean::log_line(&line))))
    }

    fn line(&mut self, line: String) -> Result<(), Full> {
        let budget = match self.is_capped {
            true => COMMENT_BUDGET,
            false => SUMMARY_BUDGET,
        };
        if self.out.len() + line.len() > budget {
            return Err(Full);
        }
        self.out += &line;
        self.out.push('\n');
        Ok(())
    }

    fn escape(&self, text: &str) -> String {
        let most = match self.is_capped {
            true => LONGEST_TEXT,
            false => SUMMARY_BUDGET,
        };
        clean::markdown(&clip(text, most))
    }

    fn paragraph(&self, text: &str) -> String {
        Vec::from_iter(text.trim().lines().map(|line| self.escape(line))).join("<br>")
    }
}

fn linked(text: String, url: Option<&str>) -> String {
    match url.and_then(clean::url) {
        Some(url) => format!("[{text}]({url})"),
        None => text,
    }
}
