//! Decides which captures a remote needs, and which of those that it has are of no more use. Nothing here reads git.

use std::collections::{BTreeMap, BTreeSet};

use crate::git::Ref;
use crate::work::kept::RefName;

/// A capture that this repository has a ref of.
pub struct KeptCapture {
    pub kept: Ref,
    /// What the captures of its track have in common.
    pub row: String,
    /// If it is that of its task's latest note, these are the first of its uncommitted files.
    pub noted_files: Option<Vec<String>>,
    /// What git ignored when it was made. A folder ends in `/`.
    pub ignored: Vec<String>,
}

impl KeptCapture {
    pub fn name(&self) -> RefName<'_> {
        RefName(&self.kept.name)
    }

    fn ignores(&self, file: &str) -> bool {
        let covers =
            |path: &String| path == file || (path.ends_with('/') && file.starts_with(path));
        self.ignored.iter().any(covers)
    }
}

/// The last capture of each checkout on each task, and that of each task's latest note. A resume needs no others.
pub fn needed(here: &[KeptCapture]) -> Vec<&Ref> {
    let mut last_of_row: BTreeMap<(&str, &str), &KeptCapture> = BTreeMap::new();
    for capture in here {
        let row = (capture.name().key(), &*capture.row);
        let last = last_of_row.entry(row).or_insert(capture);
        if capture.name().id() > last.name().id() {
            *last = capture;
        }
    }
    let is_needed = |capture: &&KeptCapture| {
        let last = last_of_row[&(capture.name().key(), &*capture.row)];
        // A file that has been ignored since the note was not meant to leave.
        let noted_files = capture.noted_files.as_ref();
        noted_files.is_some_and(|files| !files.iter().any(|file| last.ignores(file)))
            || last.kept.name == capture.kept.name
    };
    let needed = here.iter().filter(is_needed);
    needed.map(|capture| &capture.kept).collect()
}

/// The refs `there` that later captures have replaced. Those of a task stay until the remote has all that it needs.
pub fn superseded<'a>(here: &[KeptCapture], there: &'a BTreeSet<String>) -> Vec<&'a str> {
    let mut needed_by_task: BTreeMap<&str, Vec<&Ref>> = BTreeMap::new();
    for kept in needed(here) {
        needed_by_task
            .entry(RefName(&kept.name).key())
            .or_default()
            .push(kept);
    }
    needed_by_task.retain(|_, needed| needed.iter().all(|it| there.contains(&it.name)));
    let known: BTreeSet<&String> = here.iter().map(|it| &it.kept.name).collect();
    let is_superseded = |reference: &&String| {
        let old = RefName(reference);
        needed_by_task.get(old.key()).is_some_and(|needed| {
            let replaces_it = |new: &&Ref| {
                let new = RefName(&new.name);
                new.track() == old.track() && new.id() > old.id()
            };
            let is_needed = needed.iter().any(|new| new.name == **reference);
            !is_needed && (known.contains(reference) || needed.iter().any(replaces_it))
        })
    };
    there.iter().filter(is_superseded).map(|it| &**it).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `a2` is capture 2 of track a, and a `*` marks that of the latest note.
    fn name(short: &str) -> String {
        let (track, order) = short.trim_end_matches('*').split_at(1);
        format!("refs/sdd/work/task/0-{order}{}", track.repeat(9))
    }

    #[test]
    fn a_ref_goes_only_once_the_remote_has_what_replaces_it() {
        for (here, there, needed_here, gone) in [
            ("a1 a2* a3 b1", "a1 a2 a3 b1", "a2 a3 b1", "a1"),
            ("a3", "a2 a3", "a3", "a2"),
            ("a1 a3", "a1", "a3", ""),
            ("a2", "a2 a3 c1", "a2", ""),
            ("", "a1 a2", "", ""),
        ] {
            let names = |list: &str| list.split_whitespace().map(name).collect::<Vec<_>>();
            let capture = |short: &str| KeptCapture {
                kept: Ref {
                    name: name(short),
                    commit: Default::default(),
                },
                row: short[..1].to_owned(),
                noted_files: short.ends_with('*').then(Vec::new),
                ignored: Vec::new(),
            };
            let here: Vec<KeptCapture> = here.split_whitespace().map(capture).collect();
            let sent: Vec<&str> = needed(&here).iter().map(|it| &*it.name).collect();
            assert_eq!(sent, names(needed_here));
            let there = names(there).into_iter().collect();
            assert_eq!(superseded(&here, &there), names(gone));
        }
    }
}
