//! Turns the blocks of a [`Doc`] into lines of a given width.

use std::io;

use rich_rust::color::Color;
use rich_rust::segment::Segment;
use rich_rust::style::Style;

use super::cells::{pad, shorten, width_of, wrap};
use crate::render::doc::{Block, Item, Items, Table, Tone};
use crate::render::{Caps, Doc, clean, units};
use crate::run::snapshot::summary::Counts;

/// With less room than this beside the facts, a title gets the line to itself.
const MIN_TITLE: usize = 24;
const MIN_LAST_COLUMN: usize = 12;
/// Between two columns.
const GAP: usize = 2;
const MAX_FIELD_LINES: usize = 4;

pub type Line = Vec<Segment<'static>>;
type Sink<'a> = &'a mut dyn FnMut(Line) -> io::Result<()>;

pub fn lay_out(doc: &Doc<'_>, width: usize, sink: Sink<'_>) -> io::Result<()> {
    let label_width = doc.blocks.iter().fold(0, |widest, block| match block {
        Block::Field { label, .. } => widest.max(label.len()),
        _ => widest,
    });
    let mut layout = Layout {
        is_panel: doc.title.is_some(),
        caps: doc.caps,
        width,
        label_width,
        sink,
    };
    for (at, block) in doc.blocks.iter().enumerate() {
        let stands_apart = at > 0
            && match block {
                Block::Title(_)
                | Block::Heading(..)
                | Block::Progress(..)
                | Block::Patch(_)
                | Block::Table(_) => true,
                Block::Text(..) | Block::Command { .. } => {
                    !matches!(doc.blocks[at - 1], Block::Text(..) | Block::Command { .. })
                }
                _ => false,
            };
        if stands_apart {
            (layout.sink)(Vec::new())?;
        }
        layout.block(block)?;
    }
    Ok(())
}

struct Layout<'a> {
    is_panel: bool,
    caps: Caps,
    width: usize,
    label_width: usize,
    sink: Sink<'a>,
}

impl Layout<'_> {
    fn block(&mut self, block: &Block<'_>) -> io::Result<()> {
        match block {
            Block::Field {
                label, value, tone, ..
            } => {
                let label = Segment::styled(pad(label, self.label_width + 2), style(Tone::Quiet));
                // A path is of use only when it is whole.
                let most = if value.contains('/') && !value.contains(' ') {
                    usize::MAX
                } else {
                    MAX_FIELD_LINES
                };
                self.flow(vec![label], value, &style(*tone), most)
            }
            Block::Progress(counts, noun) => self.progress(*counts, noun),
            Block::Title(text) => {
                let style = Style::new().bold().underline();
                self.flow(Vec::new(), &clean::line(text), &style, 1)
            }
            Block::Quote(text) => self.flow(indent(2), text, &Style::new(), usize::MAX),
            Block::Heading(text, tone) => self.flow(Vec::new(), text, &style(*tone).bold(), 1),
            Block::Items(items) => {
                let title_width = self.title_width(items);
                items
                    .iter()
                    .try_for_each(|item| self.item(&item, title_width))
            }
            Block::More(count) => {
                let words = format!("… and {count} more");
                self.flow(indent(2), &words, &style(Tone::Quiet), 1)
            }
            Block::Text(text, tone) => self.paragraph(text, *tone),
            Block::Command {
                intro,
                command,
                tone,
            } => self.paragraph(&format!("{intro}: {command}"), *tone),
            Block::Patch(patch) => patch.lines().try_for_each(|line| {
                let tone = match line.as_bytes().first() {
                    Some(b'+') => Tone::Good,
                    Some(b'-') => Tone::Bad,
                    Some(b' ') => Tone::Plain,
                    _ => Tone::Quiet,
                };
                self.paragraph(line, tone)
            }),
            Block::Table(table) => self.table(table),
        }
    }

    fn paragraph(&mut self, text: &str, tone: Tone) -> io::Result<()> {
        self.flow(Vec::new(), text, &style(tone), usize::MAX)
    }

    /// Writes `text` after `lead`, with later lines under the first. A capped panel stops at `most` lines.
    fn flow(&mut self, lead: Line, text: &str, style: &Style, most: usize) -> io::Result<()> {
        let lead_width = line_width(&lead);
        let room = self.width.saturating_sub(lead_width).max(2);
        let mut lead = Some(lead);
        let mut emit = |text: String| {
            let mut line = lead.take().unwrap_or_else(|| indent(lead_width));
            line.push(Segment::styled(text, style.clone()));
            (self.sink)(line)
        };
        if !self.is_panel {
            // The terminal wraps these, so that they can be copied as they were written.
            clean::lines(text).try_for_each(emit)
        } else if self.caps == Caps::None || most == usize::MAX {
            clean::lines(text)
                .flat_map(|line| wrap(&line, room))
                .try_for_each(emit)
        } else if most == 1 {
            emit(shorten(&clean::line(text), room))
        } else {
            wrap(&shorten(&clean::line(text), room * most), room)
                .into_iter()
                .try_for_each(emit)
        }
    }

    fn progress(&mut self, counts: Counts, noun: &str) -> io::Result<()> {
        let words = units::progress(counts, noun);
        let beside = self.width.saturating_sub(words.len() + 2).min(30);
        let (filled, empty) = units::bar(counts, if beside < 8 { self.width } else { beside });
        let mut bar = vec![
            Segment::styled(filled, style(Tone::Good)),
            Segment::styled(empty, style(Tone::Quiet)),
        ];
        if beside < 8 {
            (self.sink)(std::mem::take(&mut bar))?;
        } else {
            bar.extend(indent(2));
        }
        self.flow(bar, &words, &Style::new(), usize::MAX)
    }

    /// The width that lines up the facts of a list; 0 if they go below.
    fn title_width(&self, items: &Items<'_>) -> usize {
        let (mut text, mut beside) = (0, 0);
        for item in items.iter() {
            text = text.max(width_of(&clean::line(&item.text)));
            beside = beside.max(width_of(&facts(&item)));
        }
        let room = self.width.saturating_sub(beside + 4);
        if room < text.min(MIN_TITLE) {
            0
        } else {
            text.min(room)
        }
    }

    fn item(&mut self, item: &Item, title_width: usize) -> io::Result<()> {
        let marker = Segment::styled(format!("{} ", item.marker), style(item.tone));
        let under = indent(marker.cell_length());
        let text = clean::line(&item.text);
        let facts = facts(item);
        let quiet = style(Tone::Quiet);
        let fits = width_of(&text) <= title_width || (title_width > 0 && self.caps != Caps::None);
        if fits && !facts.is_empty() {
            let text = pad(&shorten(&text, title_width), title_width + 2);
            (self.sink)(vec![
                marker,
                Segment::plain(text),
                Segment::styled(facts, quiet.clone()),
            ])?;
        } else {
            // Text without facts is no title but a sentence, such as a question.
            let most = if facts.is_empty() { 2 } else { 1 };
            self.flow(vec![marker], &item.text, &Style::new(), most)?;
            if !facts.is_empty() {
                self.flow(under.clone(), &facts, &quiet, 2)?;
            }
        }
        let lead = [under, vec![Segment::styled("↳ ", quiet)]].concat();
        item.details
            .iter()
            .try_for_each(|detail| self.flow(lead.clone(), detail, &Style::new().italic(), 1))
    }

    /// Laid out here because a `rich_rust` cell drops what does not fit, without a sign.
    fn table(&mut self, table: &Table) -> io::Result<()> {
        let width = table.gives_way.map_or(usize::MAX, |_| self.width);
        let measured = |column: usize| {
            let cells = table.rows.iter().map(|row| clean::line(&row[column]));
            let widths = cells.map(|cell| width_of(&cell));
            (column, widths.fold(table.head[column].len(), usize::max))
        };
        let mut columns = Vec::from_iter(table.columns().into_iter().map(measured));
        // Only the very last column is prose, which can lose its end.
        let least = |(column, width): &(usize, usize)| {
            if column + 1 == table.head.len() {
                MIN_LAST_COLUMN.min(*width)
            } else {
                *width
            }
        };
        for name in table.gives_way.unwrap_or_default() {
            let needed: usize = columns.iter().map(|column| least(column) + GAP).sum();
            if needed.saturating_sub(GAP) > width {
                columns.retain(|(column, _)| table.head[*column] != *name);
            }
        }
        let head: Vec<String> = table.head.iter().map(ToString::to_string).collect();
        for (number, row) in std::iter::once(&head).chain(&table.rows).enumerate() {
            let line: String = columns
                .iter()
                .map(|(column, width)| pad(&clean::line(&row[*column]), width + GAP))
                .collect();
            let style = if number == 0 {
                Style::new().bold()
            } else {
                Style::new()
            };
            let line = shorten(line.trim_end(), width.max(2));
            (self.sink)(vec![Segment::styled(line, style)])?;
        }
        Ok(())
    }
}

fn facts(item: &Item) -> String {
    clean::line(&item.facts.join(" · "))
}

pub fn indent(width: usize) -> Line {
    vec![Segment::plain(" ".repeat(width))]
}

pub fn line_width(line: &Line) -> usize {
    line.iter().map(|segment| width_of(&segment.text)).sum()
}

fn style(tone: Tone) -> Style {
    let color = |ansi| Style::new().color(Color::from_ansi(ansi));
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet => Style::new().dim(),
        Tone::Bad => color(1),
        Tone::Good => color(2),
        Tone::Busy => color(3),
        Tone::Next => color(6),
    }
}
