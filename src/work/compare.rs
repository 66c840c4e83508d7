//! Shows what differs between captures.

use std::collections::HashMap;

use serde::Serialize;

use super::checkout::Checkout;
use super::entry::{TreePath, names, records};
use super::stored::Capture;

#[derive(Serialize)]
pub struct ChangedPath {
    pub path: String,
    /// It is `added`, `modified` or `deleted`.
    pub change: &'static str,
    /// Both are null for a binary file.
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
}

/// `old` and `new` are trees or commits.
pub fn changed_paths(
    checkout: &Checkout,
    old: &str,
    new: &str,
) -> anyhow::Result<Vec<ChangedPath>> {
    let args = [
        "diff-tree",
        "-r",
        "-z",
        "--no-renames",
        "--numstat",
        old,
        new,
        "--",
    ];
    let output = checkout.git(&args).bytes()?;
    let differences = checkout.all_differences(old, new)?;
    let parse = |record: &[u8]| {
        let mut fields = record.splitn(3, |byte| *byte == b'\t');
        let mut number = || str::from_utf8(fields.next()?).ok()?.parse().ok();
        let lines_added = number();
        let lines_removed = number();
        let path = TreePath(fields.next()?.to_vec());
        let difference = differences.get(&path)?;
        let change = match (&difference.old, &difference.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        };
        Some(ChangedPath {
            path: path.to_string(),
            change,
            lines_added,
            lines_removed,
        })
    };
    Ok(records(&output).filter_map(parse).collect())
}

/// The files whose changes in `work` the commit `tip` does not have.
pub fn lacking_in(checkout: &Checkout, work: &Capture, tip: &str) -> anyhow::Result<Vec<String>> {
    let base = checkout.tree_of(work.base().as_deref().or(work.head()))?;
    let remains = checkout.remains(&base, &work.tree, &checkout.tree_of(Some(tip))?)?;
    Ok(names(remains.gone.union(&remains.rewritten)))
}

/// The files whose uncommitted edits in `then` are gone from `now`, a later capture of the same branch.
pub fn gone_edits(
    checkout: &Checkout,
    then: &Capture,
    now: &Capture,
) -> anyhow::Result<Vec<String>> {
    if then.facts.position.branch != now.facts.position.branch {
        return Ok(Vec::new());
    }
    let head = checkout.tree_of(then.head())?;
    Ok(names(&checkout.remains(&head, &then.tree, &now.tree)?.gone))
}

pub fn patch(checkout: &Checkout, old: &str, new: &str) -> anyhow::Result<Vec<u8>> {
    let args = ["diff-tree", "-r", "--no-renames", "--patch", old, new, "--"];
    checkout.git(&args).bytes()
}

/// The paths that each capture changed since the one before it, or since its HEAD if this repository has no such one.
pub fn changed_in_steps(
    checkout: &Checkout,
    captures: &[Capture],
) -> anyhow::Result<HashMap<String, Vec<String>>> {
    let previous: Vec<String> = captures
        .iter()
        .map(|capture| {
            capture
                .facts
                .previous
                .clone()
                .unwrap_or(capture.commit.clone())
        })
        .collect();
    let are_here = checkout.have_objects(&previous)?;
    let mut input = String::new();
    for ((capture, previous), is_here) in captures.iter().zip(&previous).zip(are_here) {
        input += &capture.commit;
        if is_here && *previous != capture.commit {
            input += &format!(" {previous}");
        }
        input += "\n";
    }
    let args = [
        "diff-tree",
        "--stdin",
        "-r",
        "-z",
        "--root",
        "--no-renames",
        "--name-only",
    ];
    let output = checkout.git(&args).input(input.into_bytes()).bytes()?;

    let mut changed: HashMap<String, Vec<String>> = captures
        .iter()
        .map(|capture| (capture.commit.clone(), Vec::new()))
        .collect();
    let mut commit = String::new();
    for record in records(&output).map(String::from_utf8_lossy) {
        if changed.contains_key(&*record) {
            commit = record.into_owned();
        } else if let Some(paths) = changed.get_mut(&commit) {
            paths.push(record.into_owned());
        }
    }
    Ok(changed)
}
