//! Draws a [`Doc`] for a terminal or a log. The only user of `rich_rust`.
//!
//! `Console` is not used: it reads `[id]` as markup, hides write errors and guesses at terminals.

mod cells;
mod layout;

use std::io::{self, Write};

use rich_rust::color::{Color, ColorSystem};
use rich_rust::renderables::Panel;
use rich_rust::segment::Segment;
use rich_rust::style::Style;
use rich_rust::text::Text;

use super::clean;
use super::doc::Doc;
use layout::{Line, indent, lay_out, line_width};

const PANEL_WIDTHS: std::ops::RangeInclusive<usize> = 24..=120;
/// Borders and padding.
const FRAME: usize = 4;

#[derive(Clone, Copy)]
pub struct Screen {
    /// `None` when the output is not a terminal and no width was set.
    pub width: Option<usize>,
    pub color: bool,
}

/// Each line goes out as it is laid out, so that memory does not grow with the output.
pub fn write(doc: &Doc<'_>, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    let mut print = |line: &[Segment<'_>]| {
        let painted: String = line.iter().map(|segment| paint(segment, screen)).collect();
        writeln!(out, "{}", clean::log_line(painted.trim_end()))
    };
    let Some(title) = doc.title else {
        return lay_out(doc, screen.width.unwrap_or(usize::MAX), &mut |line| {
            print(&line)
        });
    };
    let room = screen
        .width
        .unwrap_or(100)
        .clamp(*PANEL_WIDTHS.start(), *PANEL_WIDTHS.end())
        - FRAME;
    let mut widest = 0;
    lay_out(doc, room, &mut |line| {
        widest = widest.max(line_width(&line));
        Ok(())
    })?;

    let border = Style::new().color(Color::from_ansi(4));
    let panel = Panel::new(vec![indent(widest)])
        .rounded()
        .expand(false)
        .border_style(border.clone());
    let frame = panel
        .title(Text::styled(title, Style::new().bold()))
        .render(room + FRAME);
    let mut rows = frame.split(|segment| segment.text == "\n");
    print(rows.next().unwrap_or_default())?;
    lay_out(doc, room, &mut |line| {
        let side = || vec![Segment::styled("│", border.clone())];
        let padding = indent(widest.saturating_sub(line_width(&line)) + 1);
        let framed: Line = [side(), indent(1), line, padding, side()]
            .into_iter()
            .flatten()
            .collect();
        print(&framed)
    })?;
    print(rows.nth(1).unwrap_or_default())
}

fn paint(segment: &Segment<'_>, screen: Screen) -> String {
    match &segment.style {
        Some(style) if screen.color && !segment.text.trim().is_empty() => {
            style.render(&segment.text, ColorSystem::Standard)
        }
        _ => segment.text.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::cells::width_of;
    use super::*;
    use crate::render::doc::{Caps, Item, Tone};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_panel_is_a_rectangle_that_fits(text in "([ /\n]{1,30}|.{1,9}|[a-z日]{1,40}){0,8}", width in 24..130usize, all: bool) {
            let mut doc = Doc::panel("Title", if all { Caps::None } else { Caps::Screen });
            doc.field("Label", &text);
            let item = |text: &String| Item { text: text.clone(), facts: vec![text.clone()], details: vec![text.clone()], ..Item::default() };
            doc.list("Heading", ("-", Tone::Plain), std::slice::from_ref(&text), item);
            let mut drawn = Vec::new();
            write(&doc, Screen { width: Some(width), color: false }, &mut drawn).unwrap();
            let widths: Vec<usize> = String::from_utf8(drawn).unwrap().lines().map(width_of).collect();
            prop_assert!(widths.iter().all(|line| *line == widths[0] && *line <= width), "{widths:?}");
        }
    }
}
