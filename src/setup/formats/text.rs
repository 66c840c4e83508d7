//! Adds a block of lines to the end of a text file, and takes it out again.

use super::line_ending;

/// With a blank line before it, and the file's own last line break after it. `None` is a file that is not there.
pub fn append(text: Option<&str>, block: &str) -> String {
    let Some(text) = text else {
        return format!("{block}\n");
    };
    let eol = line_ending(text);
    let body = text.strip_suffix(eol).unwrap_or(text);
    format!(
        "{body}{eol}{eol}{}{}",
        block.replace('\n', eol),
        &text[body.len()..]
    )
}

/// `text` without `block`, if it has just that. `None` if the file was ours alone.
pub fn remove(text: &str, block: &str) -> Option<String> {
    let eol = line_ending(text);
    let block = block.replace('\n', eol);
    match text.strip_prefix(&format!("{block}{eol}")) {
        Some("") => None,
        Some(rest) => Some(rest.to_owned()),
        None => Some(text.replacen(&format!("{eol}{eol}{block}"), "", 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_gives_back_the_same_bytes() {
        for text in [
            None,
            Some(""),
            Some("\n"),
            Some("a"),
            Some("a\n"),
            Some("a\n\n"),
            Some("a\r\nb\r\n"),
            Some("a\r\nb"),
        ] {
            assert_eq!(remove(&append(text, "x\ny"), "x\ny").as_deref(), text);
        }
    }
}
