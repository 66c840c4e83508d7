//! What must be on disk. It is known from the people's own files and from git, and never from sdd.
//!
//! Each line has one owner: a task, or anyone else. A task owns the files in its folder, and some lines of `shared`.
//! Only the task's holder edits those, so no two sides ever change the same line, and any conflict is a fault.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The owner of each fourth line of `shared`. The lines between keep the edits apart.
pub const SHARED: [&str; 6] = ["t0", "up", "t1", "t0", "up", "t1"];

/// Every line of a checkout, as `path:number:text`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lines(BTreeSet<String>);

impl Lines {
    pub fn on_disk(top: &Path) -> Self {
        let mut lines = BTreeSet::new();
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                let name = path.strip_prefix(top).unwrap().display().to_string();
                if name == ".git" || name == ".sdd" {
                    continue;
                }
                if path.is_dir() {
                    folders.push(path);
                    continue;
                }
                let text = fs::read_to_string(&path).unwrap();
                assert!(text.ends_with('\n'), "{name} is cut short");
                let numbered = text.lines().zip(1..);
                lines.extend(numbered.map(|(line, number)| format!("{name}:{number}:{line}")));
            }
        }
        Self(lines)
    }

    /// Reads the output of `git grep -n '' HEAD`.
    pub fn in_head(output: &str) -> Self {
        let lines = output.lines().filter_map(|line| line.strip_prefix("HEAD:"));
        Self(lines.map(str::to_owned).collect())
    }

    pub fn of_task(&self, task: usize) -> Self {
        self.only(|line| is_owned_by(task, line))
    }

    pub fn of_others(&self, task: usize) -> Self {
        self.only(|line| !is_owned_by(task, line))
    }

    /// The lines that git never has.
    pub fn private(&self) -> Self {
        self.only(|line| line.starts_with(".env:"))
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    #[track_caller]
    pub fn must_be(&self, right: &Self, promise: &str) {
        let lacking: Vec<_> = right.0.difference(&self.0).collect();
        let surplus: Vec<_> = self.0.difference(&right.0).collect();
        assert!(
            self == right,
            "{promise}, but the files lack {lacking:?} and have {surplus:?}"
        );
    }

    fn only(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let kept = self.0.iter().filter(|line| is_kept(line));
        Self(kept.cloned().collect())
    }
}

fn is_owned_by(task: usize, line: &str) -> bool {
    line.starts_with(&format!("t{task}/")) || line.contains(&format!(":t{task} "))
}
