//! Adds entries to a JSON file that may have comments, and takes them out again.
//!
//! Adding only inserts text, and removing deletes that same text, so the rest keeps its bytes. A container that is
//! left empty goes too, unless it was there before. To tell the two apart on any machine, an entry that is put
//! into an empty container gets a blank line before it.

use std::ops::Range;

use anyhow::{Context, anyhow, bail};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::Value;

use super::line_ending;

pub struct JsonEntry {
    /// The keys that lead to its object or list.
    pub path: Vec<&'static str>,
    pub role: Role,
    /// As JSON, on one line.
    pub value: String,
    /// Values that are ours too, from an earlier release or with other options. Adding puts `value` in their place.
    pub other_forms: Vec<String>,
    pub release: Release,
}

/// Which releases of sdd write an entry.
#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    All,
    /// A set-up that lacks it is old, and works all the same.
    NotTheFirst,
    /// Adding takes it out.
    OnlyTheFirst,
}

pub enum Role {
    Member(&'static str),
    /// A member that a client demands of an object which we make. It is never added beside the user's own. A space
    /// before its colon tells it from the same member that the user wrote.
    Companion(&'static str),
    /// An element of a list. One that holds this text is taken to be it.
    Element(String),
}

/// An object or a list, by where it is in the text.
struct Container {
    range: Range<usize>,
    children: Vec<Child>,
}

struct Child {
    key: Option<String>,
    /// With its key.
    range: Range<usize>,
    value: Value,
}

impl JsonEntry {
    pub fn new(path: &[&'static str], role: Role, value: impl Into<String>) -> Self {
        Self {
            path: path.to_vec(),
            role,
            value: value.into(),
            other_forms: Vec::new(),
            release: Release::All,
        }
    }

    fn key(&self) -> Option<&'static str> {
        if let Role::Member(key) | Role::Companion(key) = self.role {
            Some(key)
        } else {
            None
        }
    }

    /// Where `container` has this entry, perhaps as the user has changed it. Of a repeated key, clients take the last.
    fn position_in(&self, container: &Container) -> Option<usize> {
        container
            .children
            .iter()
            .rposition(|child| match &self.role {
                Role::Element(mark) => child.value.to_string().contains(mark),
                _ => child.key.as_deref() == self.key(),
            })
    }

    fn is(&self, child: &Child) -> bool {
        let mut forms = std::iter::once(&self.value).chain(&self.other_forms);
        forms.any(|form| child.is(form))
    }

    /// What `text` has in this entry's place.
    fn find(&self, text: &str) -> anyhow::Result<Option<Child>> {
        let container = self.containers(text)?.into_iter().nth(self.path.len());
        Ok(container.and_then(|mut container| {
            let at = self.position_in(&container)?;
            Some(container.children.swap_remove(at))
        }))
    }

    /// Whether `text` has it in a form that is not ours.
    pub fn was_changed_in(&self, text: &str) -> anyhow::Result<bool> {
        let is_changed = self.find(text)?.is_some_and(|child| !self.is(&child));
        Ok(is_changed && !matches!(self.role, Role::Companion(_)))
    }

    /// The server that `text` has under our name, if this is the entry of ours.
    pub fn server_in(&self, text: &str) -> anyhow::Result<Option<String>> {
        let is_server = matches!(self.role, Role::Member(_));
        let found = self.find(text)?.filter(|_| is_server);
        Ok(found.map(|child| child.value.to_string()))
    }

    /// Whether `text` lacks it, and did not work without it in any release.
    pub fn is_missed_in(&self, text: &str) -> anyhow::Result<bool> {
        let is_needed = self.release == Release::All && !matches!(self.role, Role::Companion(_));
        Ok(is_needed && self.find(text)?.is_none())
    }

    /// The containers on its path that `text` has, outermost first.
    fn containers(&self, text: &str) -> anyhow::Result<Vec<Container>> {
        let root = parse_to_ast(text, &CollectOptions::default(), &DIALECT)
            .map_err(|error| anyhow!("it is not valid JSON: {error}"))?
            .value;
        let mut chain = Vec::new();
        let mut next = root.as_ref();
        while let Some(node) = next {
            let span = |node: &dyn Ranged| node.start()..node.end();
            let depth = chain.len();
            let child = |key, range, value: &Node<'_>| Child {
                key,
                range,
                value: value.clone().into(),
            };
            let is_list = depth == self.path.len() && self.key().is_none();
            let children = match node {
                Node::Array(list) if is_list => list
                    .elements
                    .iter()
                    .map(|element| child(None, span(element), element))
                    .collect(),
                Node::Object(object) if !is_list => object
                    .properties
                    .iter()
                    .map(|member| {
                        child(
                            Some(member.name.as_str().to_owned()),
                            span(member),
                            &member.value,
                        )
                    })
                    .collect(),
                _ if depth == 0 => bail!("it is not a JSON object"),
                _ => bail!(
                    "its `{}` is not {}",
                    self.path[..depth].join("."),
                    if is_list { "a list" } else { "an object" }
                ),
            };
            chain.push(Container {
                range: span(node),
                children,
            });
            let member = |key: &&str| {
                node.as_object()?
                    .properties
                    .iter()
                    .rfind(|member| member.name.as_str() == *key)
            };
            next = self
                .path
                .get(depth)
                .and_then(member)
                .map(|member| &member.value);
        }
        Ok(chain)
    }

    /// `None` is a file that is not there.
    pub fn add(&self, text: Option<&str>) -> anyhow::Result<String> {
        let whole = text.unwrap_or_default();
        if self.release == Release::OnlyTheFirst {
            return Ok(self.remove(whole)?.unwrap_or_default());
        }
        // It keeps its place, since Codex trusts each hook by its position.
        if let Some(child) = self.find(whole)?
            && self.is(&child)
            && !child.is(&self.value)
        {
            let key = self.key().map(|key| format!("\"{key}\": "));
            let mut replaced = whole.to_owned();
            replaced.replace_range(child.range, &(key.unwrap_or_default() + &self.value));
            return Ok(replaced);
        }
        let chain = self.containers(whole)?;
        let layout = JsonLayout::of(whole);
        let Some(container) = chain.last() else {
            let gap = if whole.trim().is_empty() || whole.ends_with('\n') {
                ""
            } else {
                layout.eol
            };
            let ending = if text.is_none() { layout.eol } else { "" };
            return Ok(format!(
                "{whole}{gap}{}{ending}",
                self.wrapped(0, "", &layout)
            ));
        };
        let depth = chain.len() - 1;
        let is_needless = matches!(self.role, Role::Companion(_)) && !container.children.is_empty();
        if depth == self.path.len() && (is_needless || self.position_in(container).is_some()) {
            return Ok(whole.to_owned());
        }
        Ok(container.with_child(whole, &layout, |indentation| {
            self.child_text(depth, indentation, &layout)
        }))
    }

    /// What goes into the container at `depth`: the entry, or the containers that it still lacks.
    fn child_text(&self, depth: usize, indentation: &str, layout: &JsonLayout) -> String {
        match (self.path.get(depth), self.key()) {
            (Some(key), _) => format!(
                "\"{key}\": {}",
                self.wrapped(depth + 1, indentation, layout)
            ),
            (None, Some(key)) if matches!(self.role, Role::Companion(_)) => {
                format!("\"{key}\" : {}", self.value)
            }
            (None, Some(key)) => format!("\"{key}\": {}", self.value),
            (None, None) => self.value.clone(),
        }
    }

    fn wrapped(&self, depth: usize, indentation: &str, layout: &JsonLayout) -> String {
        let (open, close) = if depth == self.path.len() && self.key().is_none() {
            ('[', ']')
        } else {
            ('{', '}')
        };
        let eol = layout.eol;
        let inner = format!("{indentation}{}", layout.step);
        format!(
            "{open}{eol}{inner}{}{eol}{indentation}{close}",
            self.child_text(depth, &inner, layout)
        )
    }

    /// An entry that the user has changed stays. `None` if the file was ours alone.
    pub fn remove(&self, text: &str) -> anyhow::Result<Option<String>> {
        let chain = self.containers(text)?;
        let found = chain
            .get(self.path.len())
            .and_then(|container| Some((container, self.position_in(container)?)));
        let is_ours = |(container, at): &(&Container, usize)| {
            let child = &container.children[*at];
            let is_our_companion =
                container.children.len() == 1 && text[child.range.clone()].contains("\" :");
            self.is(child) && (is_our_companion || !matches!(self.role, Role::Companion(_)))
        };
        let Some((_, mut at)) = found.filter(is_ours) else {
            return Ok(Some(text.to_owned()));
        };
        for (depth, container) in chain.iter().enumerate().rev() {
            if let Some(rest) = container.without_child(text, at) {
                self.containers(&rest)
                    .context("its layout does not let our entry be taken out")?;
                return Ok(Some(rest));
            }
            let parent = depth.checked_sub(1).map(|depth| &chain[depth]);
            at = parent
                .and_then(|parent| {
                    parent
                        .children
                        .iter()
                        .position(|child| child.range.end == container.range.end)
                })
                .unwrap_or(0);
        }
        let before = &text[..chain[0].range.start];
        let after = &text[chain[0].range.end..];
        let is_ours_alone = before.is_empty() && matches!(after, "\n" | "\r\n");
        // A file with no object in it is not one that a client can read.
        Ok((!is_ours_alone).then(|| format!("{before}{{}}{after}")))
    }
}

/// Some clients take comments and trailing commas, and none takes more.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Child {
    fn is(&self, json: &str) -> bool {
        serde_json::from_str::<Value>(json).is_ok_and(|value| value == self.value)
    }
}

impl Container {
    fn with_child(
        &self,
        text: &str,
        layout: &JsonLayout,
        child: impl Fn(&str) -> String,
    ) -> String {
        let eol = layout.eol;
        let close = self.range.end - 1;
        let Some(last) = self.children.last() else {
            let outer = indentation_at(text, self.range.start);
            let inner = format!("{outer}{}", layout.step);
            return format!(
                "{}{eol}{eol}{inner}{}{eol}{outer}{}",
                &text[..close],
                child(&inner),
                &text[close..]
            );
        };
        // After any comment on the last child, which so stays beside it.
        let tail = text[last.range.end..close].trim_end();
        let indentation = indentation_at(text, last.range.start);
        let starts_its_line = text[..last.range.start]
            .trim_end_matches([' ', '\t'])
            .ends_with('\n');
        let gap = if starts_its_line || tail.contains("//") {
            format!("{eol}{indentation}")
        } else {
            " ".to_owned()
        };
        let (comma_before, comma_after) = if comma_in(tail).is_some() {
            ("", ",")
        } else {
            (",", "")
        };
        let head = &text[..last.range.end];
        let rest = &text[last.range.end + tail.len()..];
        format!(
            "{head}{comma_before}{tail}{gap}{}{comma_after}{rest}",
            child(indentation)
        )
    }

    /// `None` if this container was made for that child, and so goes with it.
    fn without_child(&self, text: &str, at: usize) -> Option<String> {
        let Range { start, end } = self.children[at].range.clone();
        let close = self.range.end - 1;
        let head = text[..start].trim_end();
        let tail = &text[end..close];
        let cut = |text: &str, comma: usize| format!("{}{}", &text[..comma], &text[comma + 1..]);
        if let Some(comma) = comma_in(tail) {
            return Some(format!("{head}{}", cut(&text[end..], comma)));
        }
        if let Some(previous) = at.checked_sub(1).map(|at| self.children[at].range.end) {
            return Some(format!(
                "{}{}",
                cut(head, previous + comma_in(&head[previous..])?),
                &text[end..]
            ));
        }
        let gap = &text[head.len()..start];
        let second_last_break = gap
            .rmatch_indices('\n')
            .nth(1)
            .map(|(at, _)| gap[..at].strip_suffix('\r').unwrap_or(&gap[..at]));
        match second_last_break {
            Some(own_gap) if tail.trim().is_empty() => {
                Some(format!("{head}{own_gap}{}", &text[close..]))
            }
            None if head.len() == self.range.start + 1 && tail.trim().is_empty() => None,
            _ => Some(format!("{head}{}", &text[end..])),
        }
    }
}

/// Where the comma is, if one comes before anything but spaces and comments.
fn comma_in(text: &str) -> Option<usize> {
    let mut rest = text.trim_start();
    while let Some(end) = [("//", "\n"), ("/*", "*/")]
        .iter()
        .find(|(start, _)| rest.starts_with(start))
        .map(|(_, end)| end)
    {
        rest = rest[2..].split_once(end)?.1.trim_start();
    }
    rest.starts_with(',').then(|| text.len() - rest.len())
}

fn indentation_at(text: &str, position: usize) -> &str {
    let line = &text[text[..position].rfind('\n').map_or(0, |at| at + 1)..position];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

struct JsonLayout {
    eol: &'static str,
    /// One level of indentation.
    step: String,
}

impl JsonLayout {
    fn of(text: &str) -> Self {
        let indentations = text
            .lines()
            .filter(|line| line.trim_start().starts_with('"'))
            .map(|line| indentation_at(line, line.len()));
        Self {
            eol: line_ending(text),
            step: indentations
                .into_iter()
                .find(|step| !step.is_empty())
                .unwrap_or("  ")
                .to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn entries() -> [JsonEntry; 4] {
        let entry = JsonEntry::new;
        [
            entry(&["a"], Role::Companion("version"), "1"),
            entry(&["a"], Role::Member("sdd"), r#"{"command": "sdd"}"#),
            entry(
                &["a", "b"],
                Role::Element("\"ours\"".to_owned()),
                "\"ours\"",
            ),
            entry(&["c"], Role::Element("\"ours\"".to_owned()), "\"ours\""),
        ]
    }

    /// Objects with any of the entries' containers, laid out in any way.
    fn file() -> impl Strategy<Value = String> {
        let gap = || {
            prop::sample::select(vec![
                "",
                " ",
                "\n",
                "\n\n",
                "\n  ",
                "\n\t",
                " /* a, } */ ",
                " // b, ]\n",
            ])
        };
        let container =
            move |brackets: (char, char), children: BoxedStrategy<Vec<Option<String>>>| {
                (children, prop::collection::vec(gap(), 8), any::<bool>()).prop_map(
                    move |(children, gaps, trails)| {
                        let spaced = children
                            .iter()
                            .flatten()
                            .enumerate()
                            .map(|(at, child)| format!("{}{child}{}", gaps[at], gaps[at + 3]));
                        let spaced: Vec<String> = spaced.collect();
                        let comma = if trails && !spaced.is_empty() {
                            ","
                        } else {
                            ""
                        };
                        format!(
                            "{}{}{comma}{}{}",
                            brackets.0,
                            spaced.join(","),
                            gaps[7],
                            brackets.1
                        )
                    },
                )
            };
        let member = |key: &'static str, value: BoxedStrategy<String>| {
            prop::option::of(value.prop_map(move |value| format!("\"{key}\": {value}"))).boxed()
        };
        let word = || Just("\"é, //\"".to_owned()).boxed();
        let list = || {
            container(
                ('[', ']'),
                prop::collection::vec(prop::option::of(word()), 0..3).boxed(),
            )
            .boxed()
        };
        let inner = container(
            ('{', '}'),
            vec![member("b", list()), member("x", word())].boxed(),
        )
        .boxed();
        let root = container(
            ('{', '}'),
            vec![member("x", word()), member("a", inner), member("c", list())].boxed(),
        );
        (gap(), root, gap(), any::<bool>()).prop_map(|(before, root, after, is_crlf)| {
            format!("{before}{root}{after}").replace('\n', if is_crlf { "\r\n" } else { "\n" })
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn adding_twice_is_adding_once_and_removing_gives_back_the_same_bytes(
            original in prop::option::weighted(0.95, file()),
        ) {
            let add_all = |text: Option<String>| entries().iter().fold(text, |text, entry| Some(entry.add(text.as_deref()).unwrap()));
            let added = add_all(original.clone());
            prop_assert_eq!(&add_all(added.clone()), &added);
            for entry in &entries()[1..] {
                let chain = entry.containers(added.as_ref().unwrap()).unwrap();
                prop_assert!(entry.position_in(&chain[entry.path.len()]).is_some());
            }
            let removed = entries().iter().rev().fold(added.clone(), |text, entry| entry.remove(&text?).unwrap());
            prop_assert_eq!(removed, original, "{}", added.unwrap());
        }
    }
}
