//! How a task of a new run names those of an earlier run that it goes on from.
//!
//! Of a plan's step only the title and the description reach the server. So the description ends in a section
//! that has the ids. A title that must be told from another has one too, since listings leave descriptions out.
//! Plans and journals hold these words, so they must not change.

use super::{LONGEST_DESCRIPTION, LONGEST_TITLE};
use crate::support::words::clip;

const OPENING: &str = "## From an earlier run\n\nThis goes on from task ";
const CLOSING: &str = ". Run `sdd resume` first: it brings the note and the unfinished edits.\n";
const FAILURE: &str = "\nWhy it stopped:\n";
const NOTE: &str = "\nIts last note:\n";
const TITLE_MARK: &str = " (was task ";

/// A description, taken apart.
#[derive(Debug, Default, PartialEq)]
pub struct Description<'a> {
    /// The description as it was before any plan added to it.
    pub own: &'a str,
    /// The tasks of earlier runs that this one goes on from, nearest first.
    pub earlier_ids: Vec<&'a str>,
    /// All but the copy of the note, for a reader who has the note itself.
    pub without_note: &'a str,
    section: &'a str,
}

impl<'a> Description<'a> {
    pub fn parse(text: &'a str) -> Self {
        Self::with_section(text).unwrap_or(Self {
            own: text,
            without_note: text,
            ..Self::default()
        })
    }

    fn with_section(text: &'a str) -> Option<Self> {
        // Few descriptions have the section, and searching forwards is much the quicker way to find that out.
        if !text.contains(OPENING) {
            return None;
        }
        let (own, section) = text.split_at(text.rfind(OPENING)?);
        let (ids, _) = section[OPENING.len()..].split_once(CLOSING.trim_end())?;
        let note_at = own.len() + section.find(NOTE).unwrap_or(section.len());
        ids.split(", ").all(is_plain).then(|| Self {
            own: own.strip_suffix("\n\n").unwrap_or(own),
            earlier_ids: ids.split(", ").collect(),
            without_note: text[..note_at].trim_end(),
            section,
        })
    }

    pub fn failure(&self) -> Option<String> {
        self.quoted_under(FAILURE)
    }

    pub fn note(&self) -> Option<String> {
        self.quoted_under(NOTE)
    }

    fn quoted_under(&self, heading: &str) -> Option<String> {
        let (_, rest) = self.section.split_once(heading)?;
        let quoted = rest.split('\n').map_while(|line| line.strip_prefix('>'));
        let lines = quoted.map(|line| line.strip_prefix(' ').unwrap_or(line));
        Some(Vec::from_iter(lines).join("\n"))
    }

    /// Appends the section to `own`. The quoted texts are cut as far as the server's limit demands.
    pub fn write(
        own: &str,
        earlier_ids: &[&str],
        failure: Option<&str>,
        note: Option<&str>,
    ) -> String {
        let ids: Vec<&str> = earlier_ids
            .iter()
            .copied()
            .filter(|id| is_plain(id))
            .collect();
        let gap = if own.is_empty() { "" } else { "\n\n" };
        let mut section = if ids.is_empty() {
            String::new()
        } else {
            format!("{gap}{OPENING}{}{CLOSING}", ids.join(", "))
        };
        for (heading, text) in [(FAILURE, failure), (NOTE, note)] {
            let Some(text) = text else { continue };
            section += heading;
            // The text is quoted, so that nothing in it can pass for the start of a section.
            for line in text.split('\n') {
                section += format!("> {line}").trim_end();
                section.push('\n');
            }
        }
        let room = LONGEST_DESCRIPTION.saturating_sub(own.chars().count());
        if room == 0 {
            own.to_owned()
        } else {
            format!("{own}{}", clip(section.trim_end(), room))
        }
    }
}

/// The title without its mark, and the id in that.
pub fn split_title(title: &str) -> (&str, Option<&str>) {
    let parts = title
        .strip_suffix(')')
        .and_then(|title| title.rsplit_once(TITLE_MARK));
    parts
        .filter(|(_, id)| is_plain(id))
        .map_or((title, None), |(own, id)| (own, Some(id)))
}

pub fn marked_title(own: &str, earlier_id: &str) -> String {
    let mark = format!("{TITLE_MARK}{earlier_id})");
    clip(own, LONGEST_TITLE.saturating_sub(mark.chars().count())) + &mark
}

fn is_plain(id: &str) -> bool {
    !id.is_empty()
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_words_are_those_that_plans_hold() {
        let text = "Do it.\n\n## From an earlier run\n\nThis goes on from task b2, a1. Run `sdd resume` first: it brings the \
                    note and the unfinished edits.\n\nWhy it stopped:\n> It died.\n\nIts last note:\n> Half\n>\n> way";
        assert_eq!(
            Description::write(
                "Do it.",
                &["b2", "a1"],
                Some("It died."),
                Some("Half\n\nway")
            ),
            text
        );
        let parsed = Description::parse(text);
        assert!(parsed.without_note.ends_with("> It died."));
        assert_eq!(
            [parsed.failure().unwrap(), parsed.note().unwrap()],
            ["It died.", "Half\n\nway"]
        );
        assert_eq!(split_title("Fix it (was task a1)"), ("Fix it", Some("a1")));
        assert_eq!(split_title("Fix it (was task one, or two)").1, None);
    }

    #[test]
    fn the_servers_limits_cut_the_copy_and_the_title_and_never_the_link() {
        let text = Description::write(
            &"é".repeat(90_000),
            &["a1"],
            None,
            Some(&"n".repeat(60_000)),
        );
        assert_eq!(
            (text.chars().count(), Description::parse(&text).earlier_ids),
            (LONGEST_DESCRIPTION, vec!["a1"])
        );
        let title = marked_title(&"é".repeat(LONGEST_TITLE), "a1");
        assert_eq!(
            (title.chars().count(), split_title(&title).1),
            (LONGEST_TITLE, Some("a1"))
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_hides_or_forges_the_link(texts in prop::collection::vec(("(\\PC|\n){0,9}", any::<bool>()), 3)) {
            let forged = Description::write("", &["forged"], None, Some("Words"));
            let texts: Vec<String> = texts.iter().map(|(text, forges)| format!("{text}{}", if *forges { &forged } else { "" })).collect();
            let written = Description::write(&texts[0], &["b2", "a1"], Some(&texts[1]), Some(&texts[2]));
            let parsed = Description::parse(&written);
            prop_assert_eq!((parsed.own, parsed.earlier_ids), (&*texts[0], vec!["b2", "a1"]));
        }
    }
}
