//! Three-way merges, with no file in the checkout read or written, and no merge driver.

use anyhow::{Context, ensure};
use git2::MergeFileInput;

use super::path::{EXECUTABLE, FILE, records};
use super::{Checkout, CommitId, Paths, TreeEntry, TreeId, TreePath, is_commit_id};

/// This takes the place of each driver, since one such as `ours` drops a side and reports no conflict.
const PLAIN_DRIVER: &str = "git merge-file -q %A %O %B || exit 1";

pub struct Merged {
    /// The files that conflict have markers in this tree.
    pub tree: TreeId,
    pub conflicts: Paths,
}

/// One side of a file's merge. `None` stands for no file.
type Version<'a> = Option<&'a TreeEntry>;

impl Checkout {
    /// Applies to `ours` the change from `ancestor` to `theirs`.
    pub fn merge(
        &self,
        ancestor: &TreeId,
        ours: &TreeId,
        theirs: &TreeId,
    ) -> anyhow::Result<Merged> {
        if let Some(tree) = the_changed_one(ancestor, ours, theirs) {
            return Ok(Merged {
                tree: tree.clone(),
                conflicts: Paths::new(),
            });
        }
        // Before version 2.40 git cannot be told the ancestor. It finds this one as the parent of the other two.
        let ancestor = self.wrap(ancestor, None)?;
        let ours = self.wrap(ours, Some(&ancestor))?;
        self.merge_commits(&ours, &self.wrap(theirs, Some(&ancestor))?)
    }

    /// Merges two commits from the history that they share.
    pub fn merge_commits(&self, ours: &CommitId, theirs: &CommitId) -> anyhow::Result<Merged> {
        let mut drivers = Vec::from_iter(self.settings(r"^merge\..*\.driver$")?.into_keys());
        drivers.push("merge.union.driver".to_owned());
        let mut settings = Vec::from_iter(drivers.iter().map(|it| format!("{it}={PLAIN_DRIVER}")));
        settings.push("merge.directoryRenames=false".to_owned());
        let mut args: Vec<&str> = settings.iter().flat_map(|it| ["-c", it]).collect();
        args.extend(["merge-tree", "--write-tree", "--allow-unrelated-histories"]);
        args.extend(["-z", "--name-only", "--no-messages", ours, theirs]);
        let (code, output) = self.git(&args).finish(&[0, 1, 129])?;
        ensure!(code != 129, "merging the work takes git 2.38 or later");

        let mut records = records(&output);
        let tree = records.next().context("git gave no merged tree")?;
        let conflicts: Paths = records.map(without_side).collect();
        ensure!(
            code == 0 || !conflicts.is_empty(),
            "git found a conflict, and named no file"
        );
        Ok(Merged {
            tree: TreeId::parse(&String::from_utf8_lossy(tree))?,
            conflicts,
        })
    }

    /// Merges three versions of one file. Returns `None` if they conflict.
    pub fn merge_file(
        &self,
        ancestor: Version<'_>,
        ours: Version<'_>,
        theirs: Version<'_>,
    ) -> anyhow::Result<Option<Option<TreeEntry>>> {
        if let Some(version) = the_changed_one(ancestor, ours, theirs) {
            return Ok(Some(version.cloned()));
        }
        let is_file = |entry: &&TreeEntry| [FILE, EXECUTABLE].contains(&entry.mode);
        let files = [ancestor, ours, theirs].map(|version| version.filter(is_file));
        let [Some(ancestor), Some(ours), Some(theirs)] = files else {
            return Ok(None);
        };
        let mode = the_changed_one(ancestor.mode, ours.mode, theirs.mode).unwrap_or(ours.mode);
        let id = match the_changed_one(&ancestor.id, &ours.id, &theirs.id) {
            Some(id) => Some(id.clone()),
            None => self.merge_lines([&ancestor.id, &ours.id, &theirs.id])?,
        };
        Ok(id.map(|id| Some(TreeEntry { mode, id })))
    }

    /// Whether `file` has all of the change from `old` to `new`, so that making it again would do nothing.
    pub fn has_change(
        &self,
        file: Version<'_>,
        old: Version<'_>,
        new: Version<'_>,
    ) -> anyhow::Result<bool> {
        let merged = self.merge_file(old, file, new)?;
        Ok(merged.is_some_and(|merged| merged.as_ref() == file))
    }

    /// A commit of `tree` that is only there to be merged.
    pub fn wrap(&self, tree: &TreeId, parent: Option<&CommitId>) -> anyhow::Result<CommitId> {
        let parent = parent.map_or(String::new(), |id| format!("parent {id}\n"));
        let by = "sdd <sdd@invalid> 0 +0000";
        let commit = format!("tree {tree}\n{parent}author {by}\ncommitter {by}\n\nTo be merged\n");
        CommitId::parse(&self.store("commit", commit.as_bytes())?)
    }

    fn merge_lines(&self, ids: [&str; 3]) -> anyhow::Result<Option<String>> {
        let [ancestor, ours, theirs] = ids.map(|id| self.content(id));
        let contents = [ancestor?, ours?, theirs?];
        let [ancestor, ours, theirs] = contents.each_ref().map(|content| {
            let mut input = MergeFileInput::new();
            input.content(content);
            input
        });
        // Unlike the rest of the crate, this function does not start libgit2 by itself.
        git2::Config::new()?;
        let merged = git2::merge_file(&ancestor, &ours, &theirs, None)?;
        let store = || self.store("blob", merged.content());
        merged.is_automergeable().then(store).transpose()
    }
}

/// The result of a merge in which only one side has changed, or both alike.
fn the_changed_one<T: PartialEq>(ancestor: T, ours: T, theirs: T) -> Option<T> {
    if ancestor == ours {
        Some(theirs)
    } else {
        (ancestor == theirs || ours == theirs).then_some(ours)
    }
}

/// Where a file meets a folder, git reports it under another name, which ends in the commit that has it.
fn without_side(path: &[u8]) -> TreePath {
    let tilde = path.iter().rposition(|byte| *byte == b'~');
    let is_side = |at: &usize| str::from_utf8(&path[at + 1..]).is_ok_and(is_commit_id);
    TreePath(path[..tilde.filter(is_side).unwrap_or(path.len())].to_vec())
}
