//! What the quick suite, the live suite and the benchmark share.
#![allow(dead_code)] // Each of them uses only a part.

pub mod background;
pub mod bernstein;
#[cfg(target_os = "linux")]
pub mod clients;
pub mod docs;
#[cfg(target_os = "linux")]
pub mod isolation;
pub mod model;
#[cfg(target_os = "linux")]
pub mod orchestrator;
pub mod reports;
pub mod run_files;
pub mod sandbox;
pub mod seeds;
pub mod session;
pub mod socket;
pub mod stand_in;
pub mod team;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub use sandbox::{Run, Sandbox};

pub const TOKEN: &str = "test-token-7c1f9a";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(name: &str) -> String {
    repository()
        .join("fixtures")
        .join(name)
        .display()
        .to_string()
}

pub fn read_json(path: impl Into<PathBuf>) -> Value {
    serde_json::from_slice(&std::fs::read(path.into()).unwrap()).unwrap()
}

/// A task with the fields that sdd reads.
pub fn task(id: &str, status: &str) -> Value {
    json!({
        "id": id, "title": format!("Task {id}"), "status": status, "priority": 2,
        "depends_on": [], "metadata": {}, "tenant_id": "default",
    })
}

/// `base` with some keys changed.
pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    base
}

pub fn retry(id: &str, status: &str, of: &str) -> Value {
    with(
        task(id, status),
        json!({"title": format!("Task {of}"), "metadata": {"retry_of": of}}),
    )
}

/// A task that `session` has claimed.
pub fn held(id: &str, session: &str) -> Value {
    with(
        task(id, "claimed"),
        json!({"claimed_by_session": session, "claimed_at": 1_700_000_000}),
    )
}

/// A roster as the orchestrator writes it, from each agent's id, status and task.
pub fn roster(agents: &[(&str, &str, &str)]) -> Value {
    let agent = |(id, status, task): &(&str, &str, &str)| json!({"id": id, "role": "backend", "status": status, "exit_code": null, "model": "mock", "task_ids": [task], "pid": 0, "spawn_ts": 1.0});
    json!({"ts": 1.0, "agents": agents.iter().map(agent).collect::<Vec<_>>()})
}

/// `count` tasks that take `statuses` in turn.
pub fn many(count: usize, statuses: &[&str]) -> Vec<Value> {
    (0..count)
        .map(|n| task(&format!("{n:012x}"), statuses[n % statuses.len()]))
        .collect()
}

pub fn journal(tasks: &[Value]) -> String {
    tasks.iter().map(|task| format!("{task}\n")).collect()
}

/// The strings under `key` in each object of a list.
pub fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
        .iter()
        .map(|row| row[key].as_str().unwrap())
        .collect()
}

/// Built at run time, so that secret scanners leave the tests alone.
pub fn github_token() -> String {
    format!("ghp_{}", "a1B2c3".repeat(6))
}

/// `output` with ages, commits and snapshot ids masked. What follows an age on its line goes too, since its width varies.
pub fn steady(output: &str) -> String {
    let masks = [
        (r"(?-u:\b)[0-9a-f]{7} on main", "COMMIT on main"),
        (r"(captured as|capture|--source) [0-9a-f]{7}", "$1 COMMIT"),
        (r"(?m)  [0-9a-f]{7}$", "  COMMIT"),
        (r"just now|[0-9]+ minutes? ago", "AGE"),
        (r"[0-9]{10}-checkpoint", "1234567890-checkpoint"),
        (
            r"(?m)(^(?:│ |- \*\*)Moved.*?[0-9]{2}:[0-9]{2}).*(?:\n│ {7}.*)?$",
            "$1, AGE",
        ),
    ];
    masks
        .iter()
        .fold(output.to_owned(), |text, (pattern, mask)| {
            regex::Regex::new(pattern)
                .unwrap()
                .replace_all(&text, *mask)
                .into_owned()
        })
}
