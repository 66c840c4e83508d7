//! A panel that is drawn again in its place. It hides no cursor and changes no mode, so however the
//! process ends, the terminal needs no repair.

use super::ui::write_stdout;
use crate::support::error::Result;

#[derive(Default)]
pub struct Redraw {
    shown: String,
}

impl Redraw {
    /// Replaces what was drawn before. An empty `panel` erases it.
    pub fn draw(&mut self, panel: &str) -> Result<()> {
        // Lines that have scrolled off the top cannot be reached again.
        let rows = terminal_size::terminal_size_of(std::io::stdout())
            .map_or(24, |(_, height)| usize::from(height.0));
        let panel = fit(panel, rows.saturating_sub(1).max(3));
        if panel == self.shown {
            return Ok(());
        }
        let erase = match self.shown.lines().count() {
            0 => String::new(),
            lines => format!("\r\x1b[{lines}A\x1b[J"),
        };
        self.shown = panel;
        write_stdout(&(erase + &self.shown))
    }
}

fn fit(panel: &str, rows: usize) -> String {
    let lines: Vec<&str> = panel.split_inclusive('\n').collect();
    match lines.last() {
        Some(bottom) if lines.len() > rows => {
            [&lines[..rows - 2], &[bottom, "… more: sdd status\n"]]
                .concat()
                .concat()
        }
        _ => panel.to_owned(),
    }
}
