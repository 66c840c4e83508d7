//! Fits text to a number of terminal cells.

pub use rich_rust::cells::cell_len_uncached as width_of;
use rich_rust::cells::chop_cells;
use rich_rust::text::Text;

pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(width_of(text))))
}

pub fn shorten(text: &str, width: usize) -> String {
    if width_of(text) <= width {
        text.to_owned()
    } else {
        format!("{}…", chop_cells(text, width - 1).0.trim_end())
    }
}

pub fn wrap(text: &str, width: usize) -> Vec<String> {
    if width_of(text) <= width {
        return vec![text.to_owned()];
    }
    // A path or a URL reads best when it breaks after a slash.
    if !text.contains(' ')
        && let Some(slash) = chop_cells(text, width)
            .0
            .rfind('/')
            .filter(|_| text.len() < 1000)
    {
        return [
            vec![text[..=slash].to_owned()],
            wrap(&text[slash + 1..], width),
        ]
        .concat();
    }
    // `Text::wrap` takes quadratic time, so a huge line goes to it in pieces.
    let mut lines = Vec::new();
    let mut rest = text;
    loop {
        let (piece, tail) = chop_cells(rest, width * 50);
        lines.extend(
            Text::new(piece)
                .wrap(width)
                .iter()
                .map(|line| line.plain().to_owned()),
        );
        if tail.is_empty() {
            return lines;
        }
        rest = tail;
    }
}
