//! Small helpers for the sentences that every layer writes.

use std::sync::LazyLock;

use chrono::TimeDelta;
use regex::Regex;

/// Gives "1 task" or "2 tasks".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn span(length: TimeDelta) -> String {
    let (amount, unit) = match length.num_seconds().unsigned_abs() {
        seconds @ 0..60 => (seconds, "second"),
        seconds @ 60..7200 => (seconds / 60, "minute"),
        seconds @ 7200..172_800 => (seconds / 3600, "hour"),
        seconds => (seconds / 86_400, "day"),
    };
    count(amount as usize, unit)
}

pub fn age(age: TimeDelta) -> String {
    match age.num_minutes() {
        0 => "just now".to_owned(),
        ..0 => format!("{} ahead of this clock", span(age)),
        _ => format!("{} ago", span(age)),
    }
}

/// The name that a client's makers give it, from our word for it.
pub fn client_name(client: &str) -> &str {
    match client {
        "claude" | "bernstein" => "Claude Code",
        "codex" => "Codex",
        "gemini" => "Gemini CLI",
        "cursor" => "Cursor",
        other => other,
    }
}

/// Cuts `text` to at most `most` characters, the last of them an ellipsis.
pub fn clip(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(most.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// Gives "a, b, c and 4 more".
pub fn some_of<T: ToString>(items: &[T], most: usize) -> String {
    let shown: Vec<String> = items.iter().take(most).map(T::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// `text` without the escape codes that set a colour or a style, as a failed command's output has them.
pub fn without_colour(text: &str) -> String {
    static CODES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;:]*[mK]").expect("the pattern is tested"));
    if text.contains('\x1b') {
        CODES.replace_all(text, "").into_owned()
    } else {
        text.to_owned()
    }
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
}

/// A message as a sentence of its own.
pub fn sentence(message: &str) -> String {
    capitalised(message.trim_end_matches('.')) + "."
}

/// As [`clip`], but the end stays too. A request often ends in what matters most.
pub fn clip_middle(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let end: String = text.chars().skip(length - most / 3).collect();
    clip(text, most - most / 3) + &end
}

/// Cuts `text` to at most `most` bytes, the last of them an ellipsis.
pub fn clip_bytes(text: &str, most: usize) -> String {
    if text.len() <= most {
        text.to_owned()
    } else {
        format!(
            "{}…",
            &text[..text.floor_char_boundary(most.saturating_sub('…'.len_utf8()))]
        )
    }
}

/// `text` as one word for a shell.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// The last `most` lines of a program's output that are not blank, each cut to `length` characters.
pub fn last_lines(output: &str, most: usize, length: usize) -> Vec<String> {
    let output = without_colour(output);
    let lines = output.lines().map(str::trim_end);
    let lines = Vec::from_iter(lines.filter(|line| !line.is_empty()));
    let last = &lines[lines.len().saturating_sub(most)..];
    last.iter().map(|line| clip(line, length)).collect()
}
