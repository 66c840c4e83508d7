//! Times, amounts and names as people read them.

use chrono::{DateTime, Local, TimeDelta, Utc};

use crate::git;
use crate::words::count;

pub fn local_time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local)
        .format("%Y-%m-%d %H:%M")
        .to_string()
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

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.005 {
        "under $0.01".to_owned()
    } else {
        format!("${amount:.2}")
    }
}

/// "1a2b3c4 on main"; empty outside a repository.
pub fn commit(sha: &str, branch: Option<&str>) -> String {
    match (sha, branch) {
        ("", None) => String::new(),
        ("", Some(branch)) => format!("no commit yet on {branch}"),
        (sha, None) => git::short(sha),
        (sha, Some(branch)) => format!("{} on {branch}", git::short(sha)),
    }
}

pub fn title(title: &str) -> String {
    if title.trim().is_empty() {
        "(untitled)"
    } else {
        title
    }
    .to_owned()
}

/// The filled and the empty part of a bar. It is full only when everything is done.
pub fn bar(done: usize, total: usize, width: usize) -> (String, String) {
    let filled = (done * width).checked_div(total).unwrap_or(0).min(width);
    ("█".repeat(filled), "░".repeat(width - filled))
}

pub fn progress(done: usize, total: usize, noun: &str) -> String {
    format!("{done} of {} done", count(total, noun))
}

pub fn auto_completed(was: bool) -> Option<String> {
    was.then(|| "auto-completed".to_owned())
}

pub fn attempt(number: usize) -> Option<String> {
    (number > 1).then(|| format!("attempt {number}"))
}

pub fn agent(name: &str, is_alive: Option<bool>) -> String {
    match is_alive {
        Some(true) => format!("{name} (alive)"),
        Some(false) => format!("{name} (dead)"),
        None => name.to_owned(),
    }
}

pub fn cost(amount: f64, is_partial: bool) -> String {
    if is_partial {
        format!("at least ${amount:.2}")
    } else {
        dollars(amount)
    }
}
