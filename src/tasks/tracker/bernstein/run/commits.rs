//! What each commit since the start of a run has changed.
//!
//! A commit never changes, so a long listing is kept, and git is asked only about the commits that it lacks.

use std::collections::HashMap;
use std::fs;

use super::RunFiles;
use crate::git::program::GitProgram;
use crate::support::atomic;

const KEPT: &str = "sdd-run-commits";
/// Git lists fewer commits than this in about the time that it takes to start.
const WORTH_KEEPING: usize = 100;

pub type Commits = HashMap<String, CommitChanges>;

#[derive(Default)]
pub struct CommitChanges {
    /// It is in Unix seconds.
    pub time: f64,
    pub parents: Vec<String>,
    /// Each path that differs from the first parent, with the id of its content.
    pub files: Vec<(String, String)>,
    /// It adds a repository that is no submodule, and so has none of the files in that.
    pub embeds_a_repository: bool,
}

/// The commits from `start` up to the run's `tip` and the `others`. Returns `None` if git lacks `start`.
pub fn since<'a>(
    files: &RunFiles,
    start: &str,
    tip: &'a str,
    others: impl Iterator<Item = &'a str>,
) -> Option<Commits> {
    // The file has the start and the tip of its day on a line, and then all that git has listed.
    let kept = fs::read_to_string(files.runtime(KEPT)).unwrap_or_default();
    let kept = kept
        .strip_prefix(start)
        .and_then(|it| it.trim_start().split_once('\n'));
    let kept = kept.and_then(|(tip, listing)| Some((tip, listing, parse(listing)?)));
    let (kept_tip, kept_listing, mut commits) = kept.unwrap_or((start, "", Commits::new()));

    let unknown = others.chain([tip]).filter(|id| !commits.contains_key(*id));
    let unknown: String = unknown.map(|id| format!("{id}\n")).collect();
    if unknown.is_empty() {
        return Some(commits);
    }
    let listing = list(&GitProgram::new(files.top()), start, kept_tip, unknown)?;
    let new = parse(&listing)?;
    if new.len() >= WORTH_KEEPING {
        // If it cannot be written, the next command only asks git for more.
        let text = format!("{start} {tip}\n{kept_listing}\0{listing}");
        let _ = atomic::replace_text(&files.runtime(KEPT), &text);
    }
    commits.extend(new);
    Some(commits)
}

/// `start` comes before `--ignore-missing`, so that git fails if it lacks that one.
fn list(git: &GitProgram, start: &str, known: &str, tips: String) -> Option<String> {
    let (start, known) = (format!("^{start}"), format!("^{known}"));
    let range = ["log", &start, "--ignore-missing", &known, "--stdin"];
    let form = [
        "--format=%H %ct %P",
        "--no-show-signature",
        "--raw",
        "-z",
        "--no-abbrev",
    ];
    let changes = [
        "--no-renames",
        "--no-relative",
        "--diff-merges=first-parent",
    ];
    let call = git.call(&[&range[..], &form, &changes].concat());
    call.input(tips.into_bytes()).text().ok()
}

fn parse(listing: &str) -> Option<Commits> {
    let mut commits = Commits::new();
    let mut records = listing.split('\0').map(str::trim).peekable();
    while let Some(record) = records.next() {
        if record.is_empty() {
            continue;
        }
        let mut fields = record.split(' ');
        let id = fields.next()?.to_owned();
        let mut commit = CommitChanges {
            time: fields.next()?.parse().ok()?,
            parents: fields.map(str::to_owned).collect(),
            ..CommitChanges::default()
        };
        while let Some(change) = records.next_if(|it| it.starts_with(':')) {
            // Git lists this file before the folders that it names.
            let is_declared = || commit.files.iter().any(|(path, _)| path == ".gitmodules");
            commit.embeds_a_repository |= change.starts_with(":000000 160000") && !is_declared();
            let content = change.split(' ').nth(3)?.to_owned();
            commit.files.push((records.next()?.to_owned(), content));
        }
        commit.parents.shrink_to_fit();
        commit.files.shrink_to_fit();
        commits.insert(id, commit);
    }
    Some(commits)
}
