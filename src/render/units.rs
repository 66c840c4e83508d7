//! Times, amounts and names as people read them.

use chrono::{DateTime, Local, Utc};

use crate::git;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::summary::{Counts, SnapshotSummary};
use crate::support::words::count;
pub use crate::support::words::{age, span};

pub fn local_time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local)
        .format("%Y-%m-%d %H:%M")
        .to_string()
}

/// As in "45s", "12m 05s" and "1h 40m".
pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// It is `None` if the cost is unknown.
pub fn cost_at(snapshot: &SnapshotSummary) -> Option<String> {
    let words = cost(snapshot.cost_spent, snapshot.cost_partial);
    snapshot.cost_known.then_some(words)
}

/// It is empty if the cost is unknown, and ends in a plus if there may be more.
pub fn cost_in_a_row(snapshot: &SnapshotSummary) -> String {
    match (snapshot.cost_known, snapshot.cost_partial) {
        (false, _) => String::new(),
        (true, false) => format!("${:.2}", snapshot.cost_spent),
        (true, true) => format!("${:.2}+", snapshot.cost_spent),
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
    match title.trim() {
        "" => "(untitled)".to_owned(),
        _ => title.to_owned(),
    }
}

/// For the middle of a sentence, where a line break would be kept.
pub fn inline_title(text: &str) -> String {
    title(text).replace('\n', " ")
}

/// The filled and the empty part of a bar. It is full only when everything is done.
pub fn bar(Counts { done, total, .. }: Counts, width: usize) -> (String, String) {
    let filled = (done * width).checked_div(total).unwrap_or(0).min(width);
    ("█".repeat(filled), "░".repeat(width - filled))
}

pub fn progress(Counts { done, total, .. }: Counts, noun: &str) -> String {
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

/// The cost of this run, and of all the runs that it goes on from. It is empty if there was none.
pub fn cost_of_runs(state: &PartialState) -> String {
    let known = |dollars: f64, is_partial| match is_partial && dollars == 0.0 {
        true => "unknown".to_owned(),
        false => cost(dollars, is_partial),
    };
    let all = state.runs_so_far();
    let total = known(all.cost_spent, all.cost_partial);
    let own = known(
        state.cost_spent,
        state.cost_partial || state.cost().is_none(),
    );
    match (all.count, state.first_task_id()) {
        (0, _) => String::new(),
        (1, Some(_)) => own,
        (runs, Some(_)) if total == "unknown" => format!("unknown for all {runs} runs"),
        (runs, Some(_)) => format!("{own} for this run, and {total} for all {runs}"),
        (runs, None) => format!("{total} for {}", count(runs, "earlier run")),
    }
}
