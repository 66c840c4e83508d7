//! Makes a commit of a checkout's files.
//!
//! `git fast-import` builds it on HEAD from the changed files alone. That needs no index, so it costs the
//! same in a repository of any size, and works in a sparse checkout and in the middle of a merge.

use std::fmt::Write;

use anyhow::Context;
use chrono::Utc;

use super::checkout::Checkout;
use super::entry::{TreeEntry, TreePath};
use super::record::{CaptureSummary, LeftOut};
use super::screen::FileFilter;
use super::status::GitStatus;
use crate::record::is_id;
use crate::secrets::Secrets;

pub const REFS: &str = "refs/sdd/work";
/// Starts the line of a capture's message that names the earlier trees of the job which its checkout has had.
pub const GOES_ON_FROM: &str = "Goes-on-from:";
const NO_TASK: &str = "-";
const MOST_EARLIER_TREES: usize = 50;
/// Of each list in the record, which must fit a note.
const MOST_LISTED: usize = 100;

/// Whose work it is. All of these must be fit for the name of a ref.
pub struct CaptureLabel<'a> {
    /// Stands for the task.
    pub key: &'a str,
    pub agent: &'a str,
    /// Sorts the task's captures. With `None` this is only a look at another's checkout, and no ref keeps it.
    pub name: Option<&'a str>,
}

/// `status` is read now, unless the caller has just done so.
pub fn take(
    checkout: &Checkout,
    status: Option<GitStatus>,
    label: &CaptureLabel<'_>,
    secrets: &Secrets,
) -> anyhow::Result<CaptureSummary> {
    let status = status.map_or_else(|| GitStatus::of(checkout), Ok)?;
    let (changed, left_out) = store_files(checkout, &status, secrets)?;
    let script = script(
        label,
        status.head.as_deref(),
        &changed,
        &checkout.trees_had(Some(label.key)),
    );
    let output = checkout
        .git(&["fast-import", "--quiet", "--done"])
        .input(script.into_bytes())
        .text()?;
    // The commit's id, and then `040000 tree ID`.
    let words: Vec<&str> = output.split_whitespace().collect();
    let (commit, tree) = words
        .first()
        .zip(words.get(3))
        .context("git did not name the commit")?;
    if label.name.is_some() {
        // A later capture must not seem to have dropped edits on purpose, where there were none.
        checkout.remember(
            if changed.is_empty() {
                NO_TASK
            } else {
                label.key
            },
            &[tree.to_string()],
        );
    }
    let conflicted = status
        .changes
        .iter()
        .filter(|(_, change)| change.is_conflicted);
    Ok(CaptureSummary {
        commit: commit.to_string(),
        files: changed
            .iter()
            .take(MOST_LISTED)
            .map(|(path, _)| path.to_string())
            .collect(),
        file_count: changed.len(),
        left_out_count: left_out.len(),
        left_out: left_out.into_iter().take(MOST_LISTED).collect(),
        conflicted_files: conflicted
            .take(MOST_LISTED)
            .map(|(path, _)| path.to_string())
            .collect(),
    })
}

/// Each with its new entry, or `None` if it was deleted.
type Changed<'a> = Vec<(&'a TreePath, Option<TreeEntry>)>;

fn store_files<'a>(
    checkout: &Checkout,
    status: &'a GitStatus,
    secrets: &Secrets,
) -> anyhow::Result<(Changed<'a>, Vec<LeftOut>)> {
    let mut changes: Vec<_> = status.changes.iter().collect();
    // What is likeliest to be someone's own work comes first, in case there is too much.
    changes.sort_by_key(|(path, change)| (change.is_untracked, path.names().count()));
    let (mut changed, mut admitted, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
    let mut screen = FileFilter::new(checkout, secrets);
    for (path, change) in changes {
        let mut leave_out = |reason| {
            left_out.push(LeftOut {
                path: path.to_string(),
                reason,
            })
        };
        if change.is_repository {
            leave_out("it is a repository of its own".to_owned());
        } else if change.is_deletion() {
            changed.push((path, None));
        } else if change.staged.is_some() && path.under(checkout.top()).symlink_metadata().is_err()
        {
            changed.push((path, change.staged.clone()));
        } else {
            screen
                .admit(path, change)
                .map_or_else(leave_out, |mode| admitted.push((path, mode)));
        }
    }
    changed.extend(
        admitted
            .iter()
            .zip(checkout.hash(&admitted, true)?)
            .map(|((path, _), entry)| (*path, Some(entry))),
    );
    changed.retain(|(path, entry)| status.changes[*path].in_head != *entry);
    changed.sort_by_key(|(path, _)| *path);
    Ok((changed, left_out))
}

fn script(
    label: &CaptureLabel<'_>,
    head: Option<&str>,
    changed: &Changed<'_>,
    trees_had: &[String],
) -> String {
    let CaptureLabel { key, agent, name } = label;
    let reference = format!("{REFS}/{key}/{}", name.unwrap_or("unkept"));
    let earlier = trees_had[trees_had.len().saturating_sub(MOST_EARLIER_TREES)..].join(" ");
    let message = format!("Work of {agent} on {key}\n\n{GOES_ON_FROM} {earlier}\n");
    let mut script = format!(
        "commit {reference}\nmark :1\ncommitter {agent} <sdd@invalid> {} +0000\n",
        Utc::now().timestamp()
    );
    let _ = write!(script, "data {}\n{message}", message.len());
    script.extend(head.map(|head| format!("from {head}\n")));
    // A deletion must come before a file takes the place of its folder.
    script.extend(
        changed
            .iter()
            .filter(|(_, entry)| entry.is_none())
            .map(|(path, _)| format!("D {}\n", path.quoted())),
    );
    for (path, TreeEntry { mode, id }) in changed
        .iter()
        .filter_map(|(path, entry)| Some((path, entry.as_ref()?)))
    {
        let _ = writeln!(script, "M {mode:o} {id} {}", path.quoted());
    }
    script += "\nget-mark :1\nls :1 \"\"\n";
    script.extend(name.is_none().then(|| format!("reset {reference}\n\n")));
    script + "done\n"
}

/// Captures sort as notes do: a former holder's never outranks that of the present one.
pub fn name_of(claimed_at_ms: u64, id: &str) -> String {
    format!("{claimed_at_ms:013}-{id}")
}

pub fn is_name(name: &str) -> bool {
    name.split_once('-').is_some_and(|(claim, id)| {
        claim.parse().is_ok_and(|claim| name_of(claim, id) == name) && is_id(id)
    })
}
