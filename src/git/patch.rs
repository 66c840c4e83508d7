//! Shows what differs between two trees, line by line.

use serde::Serialize;

use super::path::records;
use super::{Checkout, TreeId, TreePath};
use crate::secrets::texts;

#[derive(Serialize)]
pub struct ChangedPath {
    pub path: String,
    /// It is `added`, `modified` or `deleted`.
    pub change: &'static str,
    /// Both are null for a binary file.
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
}

texts!(ChangedPath { path } beside { change, lines_added, lines_removed });

impl Checkout {
    pub fn changed_paths(&self, old: &TreeId, new: &TreeId) -> anyhow::Result<Vec<ChangedPath>> {
        let counts = self.git(&["diff-tree", "-r", "-z", "--no-renames", "--numstat"]);
        let output = counts.args(&[old, new, "--"]).bytes()?;
        let differences = self.all_differences(old, new)?;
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

    /// The lines that were added and removed in each file. A renamed file is one file, with the lines that changed in it.
    pub fn changed_lines(&self, old: &TreeId, new: &TreeId) -> anyhow::Result<Vec<(u64, u64)>> {
        let counts = self.git(&["diff-tree", "-r", "--find-renames", "--numstat"]);
        let parse = |line: &str| {
            // A binary file has dashes in place of its numbers.
            let mut numbers = line.split('\t').map(|it| it.parse().unwrap_or(0));
            (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
        };
        let listing = counts.args(&[old, new, "--"]).text()?;
        Ok(listing.lines().map(parse).collect())
    }

    pub fn patch(&self, old: &TreeId, new: &TreeId) -> anyhow::Result<Vec<u8>> {
        let args = ["diff-tree", "-r", "--no-renames", "--patch", old, new, "--"];
        self.git(&args).bytes()
    }
}
