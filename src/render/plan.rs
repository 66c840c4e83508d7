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
use crate::support::words::{count, some_of};

/// A stage for each job, since only stages can depend on each other.
pub fn yaml(plan: &Plan) -> String {
    let mut out = format!("name: {}\nstages:\n", quoted(&plan.name));
    for step in &plan.jobs {
        let _ = writeln!(out, "  - name: {}", quoted(&step.task_id));
        out += &list("    depends_on", &step.depends_on);
        let _ = writeln!(out, "    steps:\n      - title: {}", quoted(&step.title));
        for (key, value) in [("role", &step.role), ("repo", &step.repo)] {
            out.extend(
                value
                    .as_deref()
                    .map(|value| format!("        {key}: {}\n", quoted(value))),
            );
        }
        let _ = writeln!(out, "        priority: {}", step.priority);
        for key in ["model", "cli", "effort", "scope", "complexity"] {
            if let Some(value) = step.agent_settings.get(key) {
                let _ = writeln!(out, "        {key}: {}", quoted(value));
            }
        }
        out += &list("        files", &step.files);
        out.extend(
            (!step.completion_signals.is_empty()).then_some("        completion_signals:\n"),
        );
        for signal in &step.completion_signals {
            let _ = writeln!(
                out,
                "          - {{type: {}, value: {}}}",
                quoted(&signal.kind),
                quoted(&signal.value)
            );
        }
        let _ = writeln!(
            out,
            "        description: {}",
            block(&step.description, "          ")
        );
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
    doc.text(
        format!(
            "Kept {notes}, and the unfinished work on {}.",
            count(jobs.len(), "job")
        ),
        Tone::Plain,
    );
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
        Item {
            text: step.title.clone(),
            facts: [step.task_id.clone()]
                .into_iter()
                .chain(step.has_note.then(|| "with its note".to_owned()))
                .collect(),
            details: (!waits.is_empty())
                .then(|| format!("After: {}", some_of(&waits, 5)))
                .into_iter()
                .collect(),
            ..Item::default()
        }
    };
    if let Some(path) = output.map(Path::to_string_lossy) {
        doc.text(
            format!(
                "Wrote a plan of {}. To run it:",
                count(plan.jobs.len(), "job")
            ),
            Tone::Good,
        );
        doc.text(
            format!(
                "bernstein run {}",
                shlex::try_quote(&path).unwrap_or_default()
            ),
            Tone::Plain,
        );
    }
    doc.list_first(
        plan.jobs.len().min(25),
        "Unfinished jobs",
        NEXT,
        &plan.jobs,
        item,
    );
    doc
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
