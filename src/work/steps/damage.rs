//! Tells from a command's steps what it has thrown away. This only ever chooses a message.

use std::collections::HashSet;

use super::Step;
use super::calls::Call;
use super::select::Steps;
use crate::git::path::names;
use crate::git::{BranchMove, Checkout, CommitId, Differences, TreeEntry, TreeId, TreePath, short};
use crate::support::words::{clip, count, some_of};
use crate::work::capture::Capture;
use crate::work::recorder::Recorder;
use crate::work::undo::Plan;

#[derive(Default)]
pub struct Damage {
    /// The files whose uncommitted edits are gone, and in no commit or stash.
    pub discarded: Vec<String>,
    /// The same for files that had been left out, so that no capture has their last edits.
    pub discarded_for_good: Vec<String>,
    /// What it did to commits, branches and stashes, in words that can follow "that command".
    pub dropped: Vec<String>,
    pub way_back: WayBack,
}

#[derive(Default)]
pub enum WayBack {
    #[default]
    Undo,
    /// `undo` takes the step back only if it is given this capture.
    Named(CommitId),
    /// `undo` would refuse. This capture has the edits, and the dropped commits are named by their ids.
    Restore(CommitId),
}

pub(super) fn of(recorder: &Recorder<'_>, call: &Call) -> anyhow::Result<Damage> {
    let checkout = recorder.checkout;
    let mut damage = Damage::default();
    let steps = Steps::new(&recorder.memory.steps);
    let Some(last) = steps.last(|step| step.call().is_some_and(|it| it.began_at == call.began_at))
    else {
        return Ok(damage);
    };
    let selection = steps.action_of(last);
    let may_have_any = |step: &Step| {
        step.ends_edits || !step.left_out.is_empty() || step.refs.former_commits().next().is_some()
    };
    let mut ends = None;
    let spans = selection.spans.iter();
    for span in spans.filter(|it| it.iter().any(may_have_any)) {
        let before = Capture::read(checkout, &span[0].before)?;
        let after = Capture::read(checkout, &span[span.len() - 1].after)?;
        // A merge or a rebase may yet give everything back.
        if after.facts.operation.is_none() {
            damage.add_edits(checkout, span, &before, &after)?;
            damage.add_commits(checkout, span, &after.tree)?;
            damage.add_stashes(checkout, span, &after.tree)?;
            ends = Some((before, after));
        }
    }
    if let Some((before, after)) =
        ends.filter(|_| !(damage.discarded.is_empty() && damage.dropped.is_empty()))
    {
        let plan = Plan::of(recorder, &after.tree, &after.facts.position, &selection);
        damage.way_back = match plan.map(|plan| plan.objection) {
            Ok(None) => WayBack::Undo,
            Ok(Some(_)) => WayBack::Named(last.after.clone()),
            Err(_) => WayBack::Restore(before.commit),
        };
    }
    Ok(damage)
}

impl Damage {
    fn add_edits(
        &mut self,
        checkout: &Checkout,
        span: &[Step],
        before: &Capture,
        after: &Capture,
    ) -> anyhow::Result<()> {
        if span.iter().any(|step| !step.refs.made_stashes.is_empty()) {
            return Ok(());
        }
        let old_head = checkout.tree_of(before.head())?;
        let mut gone = checkout.differences(&old_head, &before.tree)?;
        let mut for_good: Vec<_> = span.iter().flat_map(|step| &step.left_out).collect();
        for_good.retain(|path| before.facts.omits(path) && !after.facts.omits(path));

        // An edit is not gone while its file has another, and its content is not gone while any file has it.
        let mut kept = vec![after.edits(checkout)?];
        let moved = span.iter().flat_map(|step| &step.refs.branches);
        let detached = after.head().filter(|_| after.branch().is_none());
        for tip in moved.flat_map(|it| &it.new).chain(detached) {
            if was_made_since(checkout, tip, before)? {
                kept.push(checkout.changes_between(before.head(), Some(tip))?);
            }
        }
        let is_kept = |path: &TreePath| {
            kept.iter()
                .any(|files| files.get(path).is_some_and(|it| it.new.is_some()))
        };
        let now = checkout.differences(&old_head, &after.tree)?;
        let versions = kept.iter().chain([&now]).flat_map(Differences::values);
        let contents: HashSet<&str> = versions.flat_map(|it| &it.new).map(|it| &*it.id).collect();
        gone.retain(|path, edit| {
            let is_lost = |entry: &TreeEntry| !contents.contains(&*entry.id);
            edit.new.as_ref().is_some_and(is_lost) && !is_kept(path) && !after.facts.omits(path)
        });
        self.discarded.extend(names(gone.keys()));
        self.discarded_for_good
            .extend(names(for_good.into_iter().filter(|path| !is_kept(path))));
        Ok(())
    }

    /// An amend, a rebase or a squash drops commits too. It is told of only if the files lack what those changed.
    fn add_commits(
        &mut self,
        checkout: &Checkout,
        span: &[Step],
        files: &TreeId,
    ) -> anyhow::Result<()> {
        for is_deletion in [false, true] {
            let mut keepers = vec!["--branches", "HEAD"];
            keepers.extend(is_deletion.then_some("--remotes"));
            let moves = span.iter().flat_map(|step| &step.refs.branches);
            let moves: Vec<&BranchMove> =
                moves.filter(|it| it.new.is_none() == is_deletion).collect();
            let tips: Vec<&CommitId> = moves.iter().flat_map(|moved| &moved.old).collect();
            let dropped: HashSet<CommitId> =
                HashSet::from_iter(checkout.commits_beyond(&tips, &keepers)?);
            for BranchMove { name, old, .. } in moves {
                let mut commits = Vec::new();
                let mut base = old.clone();
                while let Some(id) = base.as_ref().filter(|id| dropped.contains(id))
                    && let Some(commit) = checkout.commit(id)?
                {
                    let subject = commit.message.lines().next().unwrap_or_default();
                    commits.push(format!("{} \"{}\"", short(&commit.id), clip(subject, 60)));
                    base = commit.parents.into_iter().next();
                }
                if commits.is_empty() {
                    continue;
                }
                let changes = checkout.changes_between(base.as_ref(), old.as_ref())?;
                if changes.is_empty() || lacks_any(checkout, files, &changes, is_deletion)? {
                    let (number, commits) = (count(commits.len(), "commit"), some_of(&commits, 3));
                    self.dropped.push(if is_deletion {
                        format!("deleted the branch {name}, with {number} of its own ({commits})")
                    } else {
                        format!("dropped {number} from the branch {name} ({commits})")
                    });
                }
            }
        }
        Ok(())
    }

    /// A stash that was popped is in the files.
    fn add_stashes(
        &mut self,
        checkout: &Checkout,
        span: &[Step],
        files: &TreeId,
    ) -> anyhow::Result<()> {
        for (_, stash) in span.iter().flat_map(|step| &step.refs.dropped_stashes) {
            let [mut changes, _, untracked] = checkout.stashed_changes(stash)?;
            changes.extend(untracked);
            if lacks_any(checkout, files, &changes, true)? {
                let (id, subject) = (short(&stash.commit), clip(&stash.subject, 80));
                self.dropped
                    .push(format!("dropped the stash {id} \"{subject}\""));
            }
        }
        Ok(())
    }
}

/// Whether `commit` is one that the step may have made.
fn was_made_since(
    checkout: &Checkout,
    commit: &CommitId,
    before: &Capture,
) -> anyhow::Result<bool> {
    let found = checkout.commit(commit)?;
    let Some(found) = found.filter(|it| it.committer.time >= before.made_at) else {
        return Ok(false);
    };
    match before.head() {
        Some(head) if found.parents.first() != Some(head) => {
            Ok(!checkout.is_ancestor(commit, head)?)
        }
        _ => Ok(true),
    }
}

/// Whether `files` lack one of the `changes`. Other lines in its place count as a lack only if it `must_be_as_it_was`.
fn lacks_any(
    checkout: &Checkout,
    files: &TreeId,
    changes: &Differences,
    must_be_as_it_was: bool,
) -> anyhow::Result<bool> {
    for (path, change) in changes {
        let file = checkout.entry_at(files, path)?;
        let [file, old, new] = [&file, &change.old, &change.new].map(Option::as_ref);
        let is_lacking = if must_be_as_it_was {
            !checkout.has_change(file, old, new)?
        } else {
            checkout.has_change(file, new, old)?
        };
        if is_lacking {
            return Ok(true);
        }
    }
    Ok(false)
}
