//! Makes a commit of a checkout's files.
//!
//! `git fast-import` builds it on HEAD from the changed files alone. That needs no index, so it costs the
//! same in a repository of any size, and works in a sparse checkout and in the middle of a merge.

use anyhow::bail;
use chrono::Utc;

use super::checkout::Checkout;
use super::entry::{TreeEntry, TreePath};
use super::record::{CaptureSummary, LeftOut};
use super::screen::FileFilter;
use super::status::GitStatus;
use crate::record::is_id;
use crate::secrets::Secrets;

pub const REFS: &str = "refs/sdd/work";
/// This starts the line of a capture's message that lists the earlier trees of the job that were in its checkout.
pub const GOES_ON_FROM: &str = "Goes-on-from:";
const NO_TASK: &str = "-";
const MOST_EARLIER_TREES: usize = 50;
/// A summary must fit in a note, so each of its lists has at most this many paths.
const MOST_LISTED: usize = 100;

/// Says whose work a capture is. Each part must be fit for the name of a ref.
pub struct CaptureLabel<'a> {
    /// The key of the task.
    pub key: &'a str,
    pub agent: &'a str,
    /// The name sorts the task's captures. Without one this is only a look at another checkout, and no ref keeps it.
    pub name: Option<&'a str>,
}

/// Captures the checkout. `status` is read now, unless the caller has just done so.
pub fn take(
    checkout: &Checkout,
    status: Option<GitStatus>,
    label: &CaptureLabel<'_>,
    secrets: &Secrets,
) -> anyhow::Result<CaptureSummary> {
    let status = status.map_or_else(|| GitStatus::of(checkout), Ok)?;
    let (changed, mut left_out) = store_files(checkout, &status, secrets)?;
    let trees_had = checkout.trees_had(Some(label.key));
    let script = script(label, status.head.as_deref(), &changed, &trees_had);
    let import = checkout.git(&["fast-import", "--quiet", "--done"]);
    let output = import.input(script.into_bytes()).text()?;
    let [commit, _mode, _kind, tree, ..] = output.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("git did not name the commit");
    };
    if label.name.is_some() {
        // A later capture must not seem to have dropped edits on purpose, where there were none.
        let key = (!changed.is_empty()).then_some(label.key);
        checkout.remember(key.unwrap_or(NO_TASK), &[tree.to_owned()]);
    }
    let conflicted = status.changes.iter().filter(|(_, file)| file.is_conflicted);
    let left_out_count = left_out.len();
    left_out.truncate(MOST_LISTED);
    Ok(CaptureSummary {
        commit: commit.to_owned(),
        files: listed(changed.iter().map(|(path, _)| *path)),
        file_count: changed.len(),
        left_out,
        left_out_count,
        conflicted_files: listed(conflicted.map(|(path, _)| path)),
    })
}

fn listed<'a>(paths: impl Iterator<Item = &'a TreePath>) -> Vec<String> {
    paths.take(MOST_LISTED).map(TreePath::to_string).collect()
}

/// Each changed path has its new entry, or `None` if it was deleted.
type Changed<'a> = Vec<(&'a TreePath, Option<TreeEntry>)>;

fn store_files<'a>(
    checkout: &Checkout,
    status: &'a GitStatus,
    secrets: &Secrets,
) -> anyhow::Result<(Changed<'a>, Vec<LeftOut>)> {
    let mut changes: Vec<_> = status.changes.iter().collect();
    // What is likeliest to be someone's own work comes first, in case there is too much.
    changes.sort_by_key(|(path, change)| (change.is_untracked, path.names().count()));
    let mut changed = Vec::new();
    let mut admitted = Vec::new();
    let mut left_out = Vec::new();
    let mut screen = FileFilter::new(checkout, secrets);
    for (path, change) in changes {
        let is_on_disk = || path.under(checkout.top()).symlink_metadata().is_ok();
        if change.is_deletion() && !change.is_repository {
            changed.push((path, None));
        } else if change.staged.is_some() && !change.is_repository && !is_on_disk() {
            changed.push((path, change.staged.clone()));
        } else {
            match screen.admit(path, change) {
                Ok(mode) => admitted.push((path, mode)),
                Err(reason) => left_out.push(LeftOut {
                    path: path.to_string(),
                    reason,
                }),
            }
        }
    }
    for ((path, _), entry) in admitted.iter().zip(checkout.hash(&admitted, true)?) {
        changed.push((path, Some(entry)));
    }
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
    script += &format!("data {}\n{message}", message.len());
    script.extend(head.map(|head| format!("from {head}\n")));
    // A deletion must come before a file takes the place of its folder.
    for (path, _) in changed.iter().filter(|(_, entry)| entry.is_none()) {
        script += &format!("D {}\n", path.quoted());
    }
    for (path, entry) in changed {
        if let Some(TreeEntry { mode, id }) = entry {
            script += &format!("M {mode:o} {id} {}\n", path.quoted());
        }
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
