//! Makes foreign text harmless: to a terminal, to a CI log, and in Markdown.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde::Serialize;

/// Characters that move the cursor, start an escape sequence, or reorder what is shown.
pub fn is_disruptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with whatever would act spelled out.
pub fn line(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => out.push(' '),
            c if is_disruptive(c) => out.extend(c.escape_unicode()),
            c => out.push(c),
        }
    }
    // CI runners act on these anywhere in a line.
    out.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// The lines of `text`, each cleaned, with tabs kept as indentation.
pub fn lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|text| line(&text.replace('\t', "    ")))
}

/// A finished line of output. GitHub's runner takes one that starts with `::` for a command.
pub fn log_line(line: &str) -> String {
    if line.trim_start().starts_with("::") {
        line.replacen("::", ": :", 1)
    } else {
        line.to_owned()
    }
}

/// `text` if it is the address of a web page, with nothing in it that could end a link.
pub fn url(text: &str) -> Option<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/%+".contains(c);
    let is_web = text.starts_with("https://") || text.starts_with("http://");
    (is_web && text.chars().all(is_plain)).then(|| text.to_owned())
}

/// Writes `value` as JSON that has nothing in it that would act, on one line or indented.
pub fn write_json(
    value: &impl Serialize,
    is_indented: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    /// serde writes each stretch of a string between two escapes in one piece.
    struct Cleaning<'a>(&'a mut dyn Write);

    impl Write for Cleaning<'_> {
        fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
            if piece.iter().all(|byte| *byte < 0x7f && *byte != b'#') {
                self.0.write_all(piece)?;
            } else {
                self.0
                    .write_all(json(&String::from_utf8_lossy(piece)).as_bytes())?;
            }
            Ok(piece.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }
    let write = if is_indented {
        serde_json::to_writer_pretty
    } else {
        serde_json::to_writer
    };
    write(Cleaning(out), value)?;
    out.write_all(b"\n")
}

fn json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        // serde has escaped the ASCII controls inside strings; those that are left are layout.
        if c != '\n' && is_disruptive(c) {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out.replace("##[", "##\\u005b")
        .replace("##vso[", "##vso\\u005b")
}

/// `text` as one line of Markdown that renders as those very words.
pub fn markdown(text: &str) -> String {
    // A backslash does not stop mentions, issue links, autolinks or emoji, which are found after
    // the Markdown is parsed. An invisible word joiner does.
    const JOINER: &str = "&#8288;";
    let text = line(text.trim());
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let before = &text[..at];
        let after = &text[at + c.len_utf8()..];
        let follows = |word: &str| {
            before
                .get(at.saturating_sub(word.len())..)
                .is_some_and(|end| end.eq_ignore_ascii_case(word))
        };
        let is_before = |test: fn(char) -> bool| after.starts_with(test);
        let opens_list = match c {
            '-' | '+' | '=' | '/' | ':' => at == 0,
            '.' | ')' => (1..10).contains(&at) && before.bytes().all(|byte| byte.is_ascii_digit()),
            _ => false,
        };
        let is_inside_word =
            before.ends_with(char::is_alphanumeric) && is_before(char::is_alphanumeric);
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '_' if is_inside_word => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => out.extend(['\\', c]),
            _ if opens_list => out.extend(['\\', c]),
            _ => out.push(c),
        }
        let needs_joiner = match c {
            '@' => true,
            '#' | '!' | '&' | '%' | '~' => is_before(char::is_alphanumeric),
            ':' => is_before(|next| !next.is_whitespace() && !next.is_ascii_digit()),
            '.' => follows("www"),
            '-' => follows("GH"),
            _ => false,
        };
        if needs_joiner {
            out.push_str(JOINER);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    fn awkward() -> impl Strategy<Value = String> {
        let pieces = prop_oneof![
            "[ -~]{1,3}",
            "[\\x00-\\x1f\\x7f-\\x9f\u{202e}\u{2066}日é]",
            "::|##\\[|##vso\\[|<b>|&lt;|@a|#1|1\\. |- |---|~~|__|\\*\\*|!\\[a\\]\\(b\\)|http://a|www\\.a",
        ];
        prop::collection::vec(pieces, 0..8).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_cleaned_line_holds_nothing_that_acts(text in awkward()) {
            let clean = log_line(&line(&text));
            prop_assert!(!clean.chars().any(is_disruptive));
            prop_assert!(!clean.contains("##[") && !clean.contains("##vso[") && !clean.trim_start().starts_with("::"));
        }

        #[test]
        fn cleaned_json_has_the_same_value(text in awkward()) {
            let mut written = Vec::new();
            write_json(&text, false, &mut written).unwrap();
            let clean = String::from_utf8(written).unwrap().trim_end().to_owned();
            prop_assert!(!clean.chars().any(is_disruptive) && !clean.contains("##["));
            prop_assert_eq!(serde_json::from_str::<String>(&clean).unwrap(), text);
        }

        #[test]
        fn markdown_renders_as_the_plain_words(text in awkward()) {
            let source = markdown(&text);
            let mut rendered = String::new();
            for event in Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH) {
                match event {
                    Event::Text(words) => rendered.push_str(&words),
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{source:?} gave {other:?}"),
                }
            }
            prop_assert!(["@a", "#1", "://", "www.a"].iter().all(|live| !rendered.contains(live)), "{rendered}");
            prop_assert_eq!(rendered.replace('\u{2060}', ""), line(text.trim()));
        }
    }
}
