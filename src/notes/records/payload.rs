//! What an agent writes, and what makes it acceptable.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::secrets::{Secrets, texts};
use crate::support::error::{Error, Result};
use crate::support::{fields, ids};

const MAX_BYTES: usize = 64 * 1024;
pub const FIELDS: [&str; 5] = [
    "progress",
    "decisions",
    "files_touched",
    "next_steps",
    "open_questions",
];

/// What an agent asks to have saved. It is the argument of the tool `checkpoint`, whose caller reads these comments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Payload {
    /// May be left out if you hold only one task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    /// Where a task stands, written for a teammate who has none of your context. `progress` is required, unless you amend.
    #[schemars(extend("required" = [], "additionalProperties" = false))]
    pub checkpoint: NoteText,
    /// Keep the latest note and add to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub amend: bool,
    /// Do not capture your edits with the note.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_work: bool,
}

/// Where a task stands, written for a teammate who has none of your context.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct NoteText {
    /// What is done and what is not.
    pub progress: String,
    /// Choices made, each with its reason.
    #[serde(default)]
    pub decisions: Vec<String>,
    /// Paths from the top of the checkout.
    #[serde(default)]
    pub files_touched: Vec<String>,
    /// What to do next, in order.
    #[serde(default)]
    pub next_steps: Vec<String>,
    /// What you could not settle.
    #[serde(default)]
    pub open_questions: Vec<String>,
}

texts!(NoteText { progress, decisions, files_touched, next_steps, open_questions } beside {});

impl Payload {
    /// With `amend` it is an amendment, whatever the text says.
    pub fn from_text(text: &str, amend: bool) -> Result<Self> {
        let invalid = |error| Error::invalid(format!("the note is not valid JSON: {error}"));
        let mut value: Value = serde_json::from_str(text).map_err(invalid)?;
        if let Some(fields) = value.as_object_mut().filter(|_| amend) {
            fields.insert("amend".to_owned(), true.into());
        }
        let payload = Self::from_json(value)?;
        // A `Value` keeps only the last of a repeated key, which would lose text in silence.
        match serde_json::from_str::<Self>(text) {
            Err(error) if error.to_string().starts_with("duplicate field") => Err(invalid(error)),
            _ => Ok(payload),
        }
    }

    pub fn from_json(mut value: Value) -> Result<Self> {
        let payload = known_fields(
            &mut value,
            "the payload",
            &["task_id", "checkpoint", "amend", "no_work"],
        )?;
        let is_amendment = payload.get("amend").is_some_and(|amend| *amend != false);
        let note = known_fields(&mut value["checkpoint"], "`checkpoint`", &FIELDS)?;
        note.entry("progress")
            .or_insert(if is_amendment { "".into() } else { Value::Null });
        fields::parse(&value)
    }

    /// Makes every check that is possible before anything is stored or asked.
    pub fn check(&self, secrets: &Secrets) -> Result<()> {
        if let Some(id) = &self.task_id {
            ids::check_task(id)?;
            if secrets.kind_in(id).is_some() {
                let why = "a note must hold no secret, and `task_id` holds one";
                return Err(Error::refused(why));
            }
        }
        if self.amend {
            self.checkpoint.check_texts(secrets)
        } else {
            self.checkpoint.check(secrets)
        }
    }
}

impl NoteText {
    pub fn from_json(mut value: Value) -> Result<Self> {
        known_fields(&mut value, "`checkpoint`", &FIELDS)?;
        fields::parse(&value)
    }

    /// The checks that every note passes, typed or fetched.
    pub fn check(&self, secrets: &Secrets) -> Result<()> {
        if self.progress.trim().is_empty() {
            return Err(
                Error::invalid("`progress` is blank").hint("say what is done and what is not")
            );
        }
        self.check_texts(secrets)
    }

    fn check_texts(&self, secrets: &Secrets) -> Result<()> {
        // A byte between entries, so that a list of empty ones is not free.
        let size = |texts: &[String]| {
            texts.iter().map(String::len).sum::<usize>() + texts.len().saturating_sub(1)
        };
        let sizes = self.fields().map(|(field, texts)| (size(texts), field));
        let total: usize = sizes.iter().map(|(size, _)| size).sum();
        if let Some((size, field)) = sizes.iter().max().filter(|_| total > MAX_BYTES) {
            return Err(Error::invalid(format!(
                "the note has {total} bytes, over the limit of 64 KiB; `{field}` has {size}"
            ))
            .hint("put long material in a file, and name the file in the note"));
        }
        for (field, texts) in self.fields() {
            for (at, text) in texts.iter().enumerate() {
                let Some(kind) = secrets.kind_in(text) else {
                    continue;
                };
                let place = match field {
                    "progress" => field.to_owned(),
                    _ => format!("{field}[{at}]"),
                };
                return Err(Error::refused(format!("a note must hold no secret, and `{place}` holds {kind}"))
                    .hint("nothing was stored; say where the secret is kept in place of its value, and save again"));
            }
        }
        Ok(())
    }

    /// This note with whatever `more` adds to it. New progress becomes a further paragraph.
    pub fn amended(mut self, more: &Self) -> Self {
        let addition = more.progress.trim();
        let mut paragraphs = self.progress.split("\n\n").map(str::trim);
        if !addition.is_empty() && paragraphs.all(|paragraph| paragraph != addition) {
            let gap = if self.progress.is_empty() { "" } else { "\n\n" };
            self.progress = format!("{}{gap}{}", self.progress, more.progress);
        }
        let added = more.drops(&self);
        self.decisions.extend(added.decisions);
        self.files_touched.extend(added.files_touched);
        self.next_steps.extend(added.next_steps);
        self.open_questions.extend(added.open_questions);
        self
    }

    /// The entries of this note's lists that would be lost if `next` took its place.
    pub fn drops(&self, next: &Self) -> Self {
        let lost = |ours: &[String], theirs: &[String]| -> Vec<String> {
            let kept: HashSet<&str> = theirs.iter().map(|text| text.trim()).collect();
            ours.iter()
                .filter(|text| !kept.contains(text.trim()))
                .cloned()
                .collect()
        };
        Self {
            progress: String::new(),
            decisions: lost(&self.decisions, &next.decisions),
            files_touched: lost(&self.files_touched, &next.files_touched),
            next_steps: lost(&self.next_steps, &next.next_steps),
            open_questions: lost(&self.open_questions, &next.open_questions),
        }
    }

    /// Each text of the note, with the name of its field.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, &String)> {
        self.fields()
            .into_iter()
            .flat_map(|(field, texts)| texts.iter().map(move |text| (field, text)))
    }

    fn fields(&self) -> [(&'static str, &[String]); 5] {
        let progress = std::slice::from_ref(&self.progress);
        let texts = [
            progress,
            &self.decisions,
            &self.files_touched,
            &self.next_steps,
            &self.open_questions,
        ];
        std::array::from_fn(|at| (FIELDS[at], texts[at]))
    }
}

/// Returns the fields of an object, without those that are null. An unknown field is refused, as its text would be lost.
fn known_fields<'a>(
    value: &'a mut Value,
    what: &str,
    known: &[&str],
) -> Result<&'a mut Map<String, Value>> {
    let Value::Object(object) = value else {
        return Err(fields::wrong_type(what, "an object", value));
    };
    if let Some(unknown) = object.keys().find(|key| !known.contains(&key.as_str())) {
        return Err(
            Error::invalid(format!("{what} has an unknown field `{unknown}`"))
                .hint(suggestion(unknown, known)),
        );
    }
    object.retain(|_, value| !value.is_null());
    Ok(object)
}

fn suggestion(unknown: &str, known: &[&str]) -> String {
    if FIELDS.contains(&unknown) {
        return format!("put `{unknown}` inside `checkpoint`");
    }
    let spelling: String = unknown.to_lowercase().chars().take(100).collect();
    let likeness = |field: &str| {
        let is_part = spelling.len() >= 3 && field.contains(&spelling);
        strsim::jaro_winkler(field, &spelling).max(if is_part { 0.9 } else { 0.0 })
    };
    match known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        Some(nearest) if likeness(nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        _ => format!("its fields are: {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(progress: &str, decisions: &[&str]) -> NoteText {
        NoteText {
            progress: progress.to_owned(),
            decisions: decisions.iter().map(ToString::to_string).collect(),
            ..NoteText::default()
        }
    }

    #[test]
    fn an_amendment_adds_what_is_new_and_is_safe_to_repeat() {
        let more = note("Two", &["b ", "c"]);
        let amended = note("One", &["a", "b"]).amended(&more);
        assert_eq!(amended, note("One\n\nTwo", &["a", "b", "c"]));
        assert_eq!(amended.clone().amended(&more), amended);
        assert_eq!(amended.clone().amended(&NoteText::default()), amended);
    }
}
