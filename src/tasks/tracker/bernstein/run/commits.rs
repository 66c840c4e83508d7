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

/// A run may have tens of thousands, so they stay as git has listed them, and each is read when it is asked for.
#[derive(Default)]
pub struct Commits {
    listing: String,
    /// Where each starts in the listing, by the first digits of its id.
    places: HashMap<u64, usize>,
}

#[derive(Clone, Copy)]
pub struct CommitChanges<'a> {
    /// Where it is in the listing.
    pub place: usize,
    /// Its id, its time and its parents.
    heading: &'a str,
    /// The rest of the listing, which starts with its changes.
    rest: &'a str,
}

impl Commits {
    /// The commits from `start` up to the run's `tip` and the `others`.
    pub fn since<'a>(
        files: &RunFiles,
        start: &str,
        tip: &'a str,
        others: impl Iterator<Item = &'a str>,
    ) -> anyhow::Result<Self> {
        // The file has the start and the tip of its day on a line, and then all that git has listed.
        let mut kept = fs::read_to_string(files.runtime(KEPT)).unwrap_or_default();
        let heading: String = kept.drain(..kept.find('\n').unwrap_or(0)).collect();
        let kept_tip = heading.strip_prefix(start).map(str::trim);
        let mut commits = Self::default();
        if kept_tip.is_some() {
            commits.listing = kept;
            commits.index_from(0);
        }

        let unknown = others
            .chain([tip])
            .filter(|id| commits.place_of(id).is_none());
        let unknown: String = unknown.map(|id| format!("{id}\n")).collect();
        if unknown.is_empty() {
            return Ok(commits);
        }
        let git = GitProgram::new(files.top());
        let more = list(&git, start, kept_tip.unwrap_or(start), unknown)?;
        let (end, known) = (commits.listing.len(), commits.places.len());
        commits.listing.extend(["\0", &more]);
        commits.index_from(end);
        if commits.places.len() - known >= WORTH_KEEPING {
            // If it cannot be written, the next command only asks git for more.
            let text = format!("{start} {tip}\n{}", commits.listing.trim_start());
            let _ = atomic::replace_content(&files.runtime(KEPT), &text);
        }
        Ok(commits)
    }

    pub fn get(&self, id: &str) -> Option<CommitChanges<'_>> {
        Some(self.at(self.place_of(id)?))
    }

    pub fn at(&self, place: usize) -> CommitChanges<'_> {
        let (heading, rest) = self.listing[place..].split_once('\0').unwrap_or_default();
        CommitChanges {
            place,
            heading: heading.trim_ascii(),
            rest,
        }
    }

    fn place_of(&self, id: &str) -> Option<usize> {
        let place = *self.places.get(&key_of(id)?)?;
        (self.listing[place..].trim_ascii_start().starts_with(id)).then_some(place)
    }

    /// A record is the heading of a commit, or a change, which a path follows.
    fn index_from(&mut self, mut place: usize) {
        let mut is_path = false;
        for record in self.listing[place..].split('\0') {
            if !is_path && let Some(key) = key_of(record.trim_start()) {
                self.places.insert(key, place);
            }
            is_path = !is_path && record.trim_start().starts_with(':');
            place += record.len() + 1;
        }
    }
}

impl<'a> CommitChanges<'a> {
    pub fn id(self) -> &'a str {
        self.heading.split(' ').next().unwrap_or_default()
    }

    /// It is in Unix seconds.
    pub fn time(self) -> f64 {
        let time = self.heading.split(' ').nth(1);
        time.and_then(|time| time.parse().ok()).unwrap_or(f64::MAX)
    }

    pub fn parents(self) -> impl DoubleEndedIterator<Item = &'a str> {
        let parents = self.heading.splitn(3, ' ').nth(2);
        parents.into_iter().flat_map(|ids| ids.split(' '))
    }

    /// Each path that differs from the first parent, with the id of its content.
    pub fn files(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.changes()
            .filter_map(|(change, path)| Some((path, change.split(' ').nth(3)?)))
    }

    /// Each path that it points at a commit of another repository, with that commit. Git has none of the files there.
    pub fn pointers(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_pointer = |(change, _): &(&str, &str)| change.split(' ').nth(1) == Some("160000");
        (self.changes().filter(is_pointer))
            .filter_map(|(change, path)| Some((path, change.split(' ').nth(3)?)))
    }

    fn changes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut records = self.rest.split('\0');
        std::iter::from_fn(move || {
            records
                .next()?
                .trim_start()
                .strip_prefix(':')
                .zip(records.next())
        })
    }
}

fn key_of(id: &str) -> Option<u64> {
    u64::from_str_radix(id.get(..16)?, 16).ok()
}

fn list(git: &GitProgram, start: &str, known: &str, tips: String) -> anyhow::Result<String> {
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
    call.input(tips).text()
}
