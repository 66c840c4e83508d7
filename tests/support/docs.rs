//! Takes commands out of the docs, so that tests run them as they are written.

use regex::Regex;

use super::{Run, repository};

/// The fenced blocks of `language` under the heading `section` of a Markdown file.
pub fn blocks(file: &str, section: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(file)).unwrap();
    let (_, rest) = text
        .split_once(&format!("# {section}\n"))
        .unwrap_or_else(|| panic!("{file} lacks {section}"));
    let section = rest.split("\n## ").next().unwrap();
    let opening = format!("```{language}\n");
    let blocks: Vec<String> = section
        .split(&opening)
        .skip(1)
        .map(|block| block.split("```").next().unwrap().to_owned())
        .collect();
    assert!(!blocks.is_empty(), "no {language} block in {file}");
    blocks
}

/// Holds the `example`th block of output on a page to what `run` printed. Each line must be there, in that order.
#[track_caller]
pub fn shows(file: &str, section: &str, example: usize, run: &Run) {
    // Ids and times differ from run to run, and the width of a column with them.
    let varying = Regex::new(r"[\w-]*[0-9a-f]{6,}|\d{4}-\d\d-\d\d \d\d:\d\d").unwrap();
    let lasting = |line: &str| {
        let line = varying.replace_all(line, "#");
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let output = format!("{}{}", run.stdout, run.stderr);
    let mut printed = output.lines().map(lasting);
    for line in blocks(file, section, "text")[example].lines() {
        let is_printed = line.is_empty() || printed.any(|it| it == lasting(line));
        assert!(is_printed, "{file} shows `{line}`, but:\n{output}");
    }
}

/// The shell scripts of a CI recipe: each is a YAML block scalar, the lines indented under a `|`.
pub fn scripts(recipe: &str) -> Vec<String> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<&str> = recipe.lines().collect();
    let script_at = |at: usize| -> String {
        let margin = depth(lines[at + 1]);
        lines[at + 1..]
            .iter()
            .take_while(|line| depth(line) >= margin)
            .map(|line| format!("{}\n", &line[margin..]))
            .collect()
    };
    (0..lines.len())
        .filter(|at| lines[*at].ends_with(" |"))
        .map(script_at)
        .collect()
}
