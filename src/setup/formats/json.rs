//! Adds entries to a JSON file that may have comments, and takes them out again.

use anyhow::{Context, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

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

pub struct JsonEntry {
    /// The keys that lead to its object or list.
    pub path: Vec<&'static str>,
    pub role: Role,
    /// As JSON, on one line.
    pub value: String,
    /// Values that are ours too, from an earlier release or with other options. Adding puts `value` in their place.
    pub other_forms: Vec<String>,
    /// Only an earlier release has written it, so adding takes it out.
    pub is_obsolete: bool,
}

pub enum Role {
    Member(&'static str),
    /// A member that a client demands of an object which we make. It is never beside the user's own, and goes when it
    /// is all that is left.
    Companion(&'static str),
    /// An element of a list. One that holds this text is taken to be it.
    Element(String),
}

impl JsonEntry {
    pub fn new(path: &[&'static str], role: Role, value: impl Into<String>) -> Self {
        Self {
            path: path.to_vec(),
            role,
            value: value.into(),
            other_forms: Vec::new(),
            is_obsolete: false,
        }
    }

    /// Whether `text` has it in a form that is not ours.
    pub fn was_changed_in(&self, text: &str) -> anyhow::Result<bool> {
        let is_changed = self
            .find(&parse(text)?)?
            .is_some_and(|it| !self.is_ours(&it));
        Ok(is_changed && !matches!(self.role, Role::Companion(_)))
    }

    /// The server that `text` has under our name, if this is the entry of ours.
    pub fn server_in(&self, text: &str) -> anyhow::Result<Option<String>> {
        let found = self.find(&parse(text)?)?;
        let server = found.filter(|_| matches!(self.role, Role::Member(_)));
        Ok(server.map(|it| value_of(&it).to_string()))
    }

    pub fn add(&self, text: &str) -> anyhow::Result<String> {
        if self.is_obsolete {
            return Ok(self.remove(text)?.unwrap_or_default());
        }
        let root = parse(text)?;
        let found = self.find(&root)?;
        if let Some(found) = &found
            && (is(found, &self.value) || !self.is_ours(found))
        {
            return Ok(text.to_owned());
        }
        let container = self.container(&root)?;
        // The library writes the text of a number as it is, and so keeps the entry on one line.
        let value = CstInputValue::Number(self.value.clone());
        match (&self.role, container.as_object(), found) {
            (Role::Member(key), Some(object), _) => match member(&object, key) {
                Some(member) => member.set_value(value),
                None => drop(object.append(key, value)),
            },
            (Role::Companion(key), Some(object), _) if object.properties().is_empty() => {
                object.append(key, value);
            }
            // It keeps its place, since Codex trusts each hook by its position.
            (_, _, Some(found)) => drop(found.as_object().map(|it| it.replace_with(value))),
            (_, _, None) if let Some(list) = container.as_array() => {
                list.ensure_multiline();
                list.append(value);
            }
            _ => {}
        }
        Ok(root.to_string())
    }

    /// An entry that the user has changed stays. What is left empty goes too, and `None` says that this is the file.
    pub fn remove(&self, text: &str) -> anyhow::Result<Option<String>> {
        let root = parse(text)?;
        let Some(value) = self.find(&root)?.filter(|it| self.is_ours(it)) else {
            return Ok(Some(text.to_owned()));
        };
        let mut item = member_with(&value).unwrap_or(value);
        if matches!(self.role, Role::Companion(_)) && !is_alone(&item) {
            return Ok(Some(text.to_owned()));
        }
        ensure!(
            !has_comment(&item),
            "a comment is on the line of an sdd entry; move or delete it"
        );
        while let Some(outer) = item.parent().and_then(|it| member_with(&it.into()))
            && is_alone(&item)
            && !has_comment(&outer)
        {
            item = outer;
        }
        item.remove();
        Ok(Some(root.to_string()).filter(|rest| rest.replace(char::is_whitespace, "") != "{}"))
    }

    fn is_ours(&self, found: &CstNode) -> bool {
        let mut forms = std::iter::once(&self.value).chain(&self.other_forms);
        forms.any(|form| is(found, form))
    }

    /// The value in this entry's place, perhaps as the user has changed it.
    fn find(&self, root: &CstRootNode) -> anyhow::Result<Option<CstNode>> {
        let container = self.container(root)?;
        Ok(match &self.role {
            Role::Element(mark) => {
                let mut elements = container.children_exclude_trivia_and_tokens().into_iter();
                elements.rfind(|it| value_of(it).to_string().contains(mark))
            }
            Role::Member(key) | Role::Companion(key) => container
                .as_object()
                .and_then(|it| member(&it, key)?.value()),
        })
    }

    /// The object or list at the end of its path. What `root` lacks of that is made.
    fn container(&self, root: &CstRootNode) -> anyhow::Result<CstNode> {
        let mut object = root
            .object_value_or_create()
            .context("it is not a JSON object")?;
        for (depth, key) in (1..).zip(&self.path) {
            let is_list = depth == self.path.len() && matches!(self.role, Role::Element(_));
            let is_not = |kind| format!("its `{}` is not {kind}", self.path[..depth].join("."));
            let empty = if is_list {
                CstInputValue::Array(Vec::new())
            } else {
                CstInputValue::Object(Vec::new())
            };
            let member = member(&object, key).unwrap_or_else(|| object.append(key, empty));
            if is_list {
                return Ok(member.array_value().context(is_not("a list"))?.into());
            }
            object = member.object_value().context(is_not("an object"))?;
        }
        Ok(object.into())
    }
}

fn parse(text: &str) -> anyhow::Result<CstRootNode> {
    CstRootNode::parse(text, &DIALECT).map_err(|error| anyhow!("it is not valid JSON: {error}"))
}

/// Of a repeated key, clients take the last.
fn member(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    let mut members = object.properties().into_iter();
    members.rfind(|it| it.decoded_name().as_deref() == Some(key))
}

fn value_of(node: &CstNode) -> Value {
    node.to_serde_value().unwrap_or_default()
}

fn is(node: &CstNode, json: &str) -> bool {
    serde_json::from_str::<Value>(json).is_ok_and(|value| value == value_of(node))
}

/// The member of an object that has this `value`, with its key.
fn member_with(value: &CstNode) -> Option<CstNode> {
    Some(value.parent().filter(|it| it.is_object_prop())?.into())
}

fn is_alone(item: &CstNode) -> bool {
    let mut others = item.previous_siblings().chain(item.next_siblings());
    others.all(|it| it.is_trivia() || it.is_token())
}

/// The library takes out the comments in an item and on its lines, along with it.
fn has_comment(item: &CstNode) -> bool {
    fn is_within(node: &CstNode) -> bool {
        node.is_comment() || node.children().iter().any(is_within)
    }
    let is_on_line = |it: &CstNode| !it.is_newline() && (it.is_trivia() || it.is_comma());
    let comma = item.trailing_comma().map_or(item.clone(), CstNode::from);
    let up_to_comma = item
        .next_siblings()
        .take_while(|it| it.child_index() < comma.child_index());
    let before = item.previous_siblings().take_while(is_on_line);
    let mut beside = before
        .chain(up_to_comma)
        .chain(comma.next_siblings().take_while(is_on_line));
    is_within(item) || beside.any(|it| it.is_comment())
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
        fn adding_twice_is_adding_once_and_removing_leaves_the_users_comments_and_values(
            original in prop::option::weighted(0.95, file()),
        ) {
            let add_all = |text: Option<String>| entries().iter().fold(text, |text, entry| Some(entry.add(&text.unwrap_or_default()).unwrap()));
            let added = add_all(original.clone());
            prop_assert_eq!(&add_all(added.clone()), &added);
            for entry in &entries()[1..] {
                prop_assert!(entry.find(&parse(added.as_ref().unwrap()).unwrap()).unwrap().is_some());
            }
            let remove = |text: Option<String>, entry: &JsonEntry| text.map_or(Ok(None), |text| entry.remove(&text));
            let Ok(removed) = entries().iter().rev().try_fold(added.clone(), remove) else {
                // It is refused only where a comment has come to share a line with an entry.
                prop_assert!(added.unwrap().lines().any(|line| line.contains("/*") || line.contains("// b")));
                return Ok(());
            };
            let [original, removed] = [original, removed].map(Option::unwrap_or_default);
            parse(&removed).unwrap();
            for words in ["/* a, } */", "// b, ]", "é", "ours", "sdd"] {
                prop_assert_eq!(removed.matches(words).count(), original.matches(words).count(), "{:?} {:?}", added, removed);
            }
        }
    }
}
