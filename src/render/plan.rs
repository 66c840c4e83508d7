//! A plan as Bernstein reads it, and as a person checks it.
//!
//! The YAML is written here, since Python's reader is stricter than the writers in crates: it refuses
//! unprintable characters, and takes more bare words for numbers and booleans.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::path::Path;

use super::clean;
use super::doc::{Doc, Item, NEXT, Tone};
use crate::git;
use crate::run::archive::Restored;
use crate::run::plan::{Plan, Step};
use crate::support::words::{self, count, some_of};

const MOST_LISTED: usize = 25;

/// A stage for each job, since only stages can depend on each other.
pub fn yaml(plan: &Plan) -> String {
    let mut out = format!("name: {}\nstages:\n", quoted(&plan.name));
    for step in &plan.jobs {
        out += &format!("  - name: {}\n", quoted(&step.task_id));
        out += &list("    depends_on", &step.depends_on);
        out += &format!("    steps:\n      - title: {}\n", quoted(&step.title));
        out += &setting("role", step.role.as_ref());
        out += &setting("repo", step.repo.as_ref());
        out += &format!("        priority: {}\n", step.priority);
        for key in ["model", "cli", "effort", "scope", "complexity"] {
            out += &setting(key, step.agent_settings.get(key));
        }
        out += &list("        files", &step.files);
        if !step.completion_signals.is_empty() {
            out += "        completion_signals:\n";
        }
        for signal in &step.completion_signals {
            let (kind, value) = (quoted(&signal.kind), quoted(&signal.value));
            out += &format!("          - {{type: {kind}, value: {value}}}\n");
        }
        let description = block(&step.description, "          ");
        out += &format!("        description: {description}\n");
    }
    out
}

pub fn restored<'a>(restored: &Restored) -> Doc<'a> {
    let mut doc = Doc::plain();
    let commit = git::short(&restored.commit);
    let merge = match (restored.merged, &restored.files[..]) {
        (false, _) => format!("HEAD has the run's commits already ({commit})."),
        (true, []) => format!("Merged the run's commits ({commit}), which changed no file."),
        (true, files) => format!(
            "Merged the run's commits ({commit}), which changed {}.",
            some_of(files, 10)
        ),
    };
    doc.text(merge, Tone::Plain);
    let jobs: HashSet<&String> = restored.work.iter().map(|work| &work.task_id).collect();
    let notes = count(restored.notes, "note");
    let jobs = count(jobs.len(), "job");
    let kept = format!("Kept {notes}, and the unfinished work on {jobs}.");
    doc.text(kept, Tone::Plain);
    doc
}

pub fn summary<'a>(plan: &'a Plan, from: Option<&Restored>, output: Option<&Path>) -> Doc<'a> {
    let mut doc = from.map_or_else(Doc::plain, restored);
    if plan.jobs.is_empty() {
        doc.text("No job is unfinished, so no plan was written.", Tone::Good);
    }
    let titles: HashMap<&str, &str> = plan
        .jobs
        .iter()
        .map(|step| (&*step.task_id, &*step.title))
        .collect();
    let item = move |step: &Step| {
        let waits: Vec<&str> = step.depends_on.iter().map(|id| titles[&**id]).collect();
        Item::of(&step.title)
            .fact(&step.task_id)
            .facts(step.has_note.then(|| "with its note".to_owned()))
            .details((!waits.is_empty()).then(|| format!("After: {}", some_of(&waits, 5))))
    };
    if let Some(path) = output {
        let jobs = count(plan.jobs.len(), "job");
        doc.text(
            format!("Wrote a plan of {jobs}. To run it, in the project's folder:"),
            Tone::Good,
        );
        let path = words::quoted(&path.to_string_lossy());
        doc.text(format!("bernstein run {path}"), Tone::Plain);
    }
    doc.list_first(MOST_LISTED, "Unfinished jobs", NEXT, &plan.jobs, item);
    doc
}

/// A line of a step, unless there is no value.
fn setting(key: &str, value: Option<&String>) -> String {
    let line = value.map(|value| format!("        {key}: {}\n", quoted(value)));
    line.unwrap_or_default()
}

fn list(key: &str, values: &[String]) -> String {
    let values: Vec<String> = values.iter().map(|value| quoted(value)).collect();
    if values.is_empty() {
        String::new()
    } else {
        format!("{key}: [{}]\n", values.join(", "))
    }
}

/// On lines of its own, for a person to read and edit, if it needs no escape.
fn block(text: &str, indentation: &str) -> String {
    let is_plain = |line: &str| {
        !line.contains(needs_escape)
            && clean::log_line(&clean::line(line)) == line
            && line.trim_end() == line
    };
    if text.is_empty()
        || text.starts_with(char::is_whitespace)
        || text.ends_with('\n')
        || !text.split('\n').all(is_plain)
    {
        return quoted(text);
    }
    let indented = |line: &str| {
        if line.is_empty() {
            "\n".to_owned()
        } else {
            format!("\n{indentation}{line}")
        }
    };
    format!("|-{}", text.split('\n').map(indented).collect::<String>())
}

fn quoted(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out += "\\n",
            c if needs_escape(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
            c => out.push(c),
        }
    }
    // CI runners act on these anywhere in a line.
    format!(
        "\"{}\"",
        out.replace("##[", "##\\x5b")
            .replace("##vso[", "##vso\\x5b")
    )
}

fn needs_escape(c: char) -> bool {
    clean::is_disruptive(c) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use yaml_rust2::YamlLoader;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_read_back_exactly(text in r#"(.|[a-c :#'"\\\n\t\r\x1b\u{85}\u{2028}\u{feff}-]|##\[|::|\n\n|---){0,12}"#) {
            let yaml = format!("a: {}\nb: {}\nc: end\n", quoted(&text), block(&text, "  "));
            let read = &YamlLoader::load_from_str(&yaml).unwrap()[0];
            prop_assert_eq!([read["a"].as_str(), read["b"].as_str()], [Some(&*text); 2], "{}", yaml);
            prop_assert!(yaml.lines().all(|line| clean::log_line(&clean::line(line)) == line), "{yaml}");
        }
    }
}
