//! Decides whether a task goes along to the branch that HEAD is on.

use super::files::Files;
use super::keep;
use super::memory::Memory;
use super::recorder::Recorder;
use super::track::{Away, BranchFacts, EarlierBranch, Progress, Track};
use crate::git::{Branch, Checkout};

/// All that the decision depends on.
#[derive(Debug, Clone, Copy, Default)]
struct Arrival {
    branch: BranchFacts,
    /// No capture has seen an edit or a commit of the task.
    is_unbegun: bool,
    /// The task was on this branch before, and the branch has changed since, or the task's own has been deleted.
    is_back: bool,
    /// An edit or a commit has been made here since the checkout's last capture.
    is_worked_on: bool,
    is_another_tasks: bool,
    /// Edits of the task are in a stash.
    has_stash: bool,
}

fn goes_along(arrival: Arrival) -> bool {
    let Arrival { branch, .. } = arrival;
    let is_barred = branch.is_default || branch.is_somebody_elses || arrival.is_another_tasks;
    let has_all_work = branch.contains_last_head && !branch.lacks_commits && !arrival.has_stash;
    let is_branched_off = branch.is_renamed || (branch.is_new && has_all_work);
    let has_nothing_yet =
        arrival.is_unbegun && !branch.has_uncaptured_commits && !arrival.has_stash;
    let is_only_visited = branch.has_older_work && !arrival.is_worked_on;
    !is_barred && (is_branched_off || (has_nothing_yet && !is_only_visited) || arrival.is_back)
}

/// Whether the task moves by itself to the branch of `files`, which is another than its own. The `memory` is that of the
/// worktree which has the `track`.
pub fn moves(
    recorder: &Recorder<'_>,
    memory: &Memory,
    track: &mut Track,
    files: &Files,
) -> anyhow::Result<bool> {
    let position = &files.position;
    let before = track.away.take();
    let before = before.filter(|away| away.position.branch == position.branch);
    let mut away = Away {
        position: position.clone(),
        facts: None,
        was_told: before.as_ref().is_some_and(|away| away.was_told),
    };
    let mut is_moving = false;
    if let (Some(branch), None) = (&position.branch, &files.unfinished) {
        let known = before.filter(|away| away.position == *position);
        let facts = match known.and_then(|away| away.facts) {
            Some(facts) => facts,
            None => read_facts(recorder.checkout, memory, track, branch, files)?,
        };
        away.facts = Some(facts);
        let is_rival = |other: &Track| other.id != track.id && other.branch == position.branch;
        is_moving = goes_along(Arrival {
            branch: facts,
            is_unbegun: track.progress == Progress::Unbegun,
            is_back: is_back(recorder.checkout, memory, track, files)?,
            is_worked_on: has_new_edit(memory, files)
                || files.head().is_some_and(|head| !memory.refs.has_tip(head)),
            is_another_tasks: memory.tracks_of_tasks().any(is_rival),
            has_stash: !keep::caveats(recorder, track).stashes.is_empty(),
        });
    }
    track.away = Some(away);
    Ok(is_moving)
}

/// Puts the task on the branch of `files`.
pub fn move_to(checkout: &Checkout, track: &mut Track, files: &Files) -> anyhow::Result<()> {
    let left = std::mem::replace(&mut track.branch, files.position.branch.clone());
    track.away = None;
    let earlier = &mut track.earlier_branches;
    earlier.retain(|earlier| Some(&earlier.branch) != files.position.branch.as_ref());
    let Some(branch) = left else { return Ok(()) };
    let tip = checkout.tip_of(&branch)?;
    let has_other_commits = match tip.as_ref().zip(files.head()) {
        Some((tip, head)) if track.progress != Progress::Unbegun => {
            !checkout.is_ancestor(tip, head)?
        }
        _ => false,
    };
    earlier.push(EarlierBranch {
        branch,
        tip,
        has_other_commits,
    });
    Ok(())
}

/// Edits that only came along from the last capture are no change to the branch.
fn has_new_edit(memory: &Memory, files: &Files) -> bool {
    let was = |path| Some(&memory.last.as_ref()?.changes.get(path)?.new);
    let mut edits = files.changes.iter();
    edits.any(|(path, edit)| was(path) != Some(&edit.new))
}

fn is_back(
    checkout: &Checkout,
    memory: &Memory,
    track: &Track,
    files: &Files,
) -> anyhow::Result<bool> {
    let mut earlier = track.earlier_branches.iter();
    let Some(earlier) = earlier.find(|it| files.position.branch.as_ref() == Some(&it.branch))
    else {
        return Ok(false);
    };
    let is_deleted = track.branch.is_some() && track.tip(checkout)?.is_none();
    Ok(is_deleted || earlier.tip != files.position.head || has_new_edit(memory, files))
}

/// Questions of ancestry can take long on an old branch, so they are asked only where the answer could matter.
fn read_facts(
    checkout: &Checkout,
    memory: &Memory,
    track: &Track,
    branch: &Branch,
    files: &Files,
) -> anyhow::Result<BranchFacts> {
    let is_new = memory.refs.is_newer(branch, track.last.order);
    let contains_last_head = match (&track.last.head, files.head()) {
        (Some(last), Some(head)) if is_new => {
            checkout.has_commit(last)? && checkout.is_ancestor(last, head)?
        }
        (last, _) => last.is_none(),
    };
    let is_renamed = is_new && checkout.was_renamed(track.branch.as_ref(), branch)?;
    let mut facts = BranchFacts {
        is_new,
        contains_last_head,
        is_renamed,
        ..BranchFacts::default()
    };
    let was_here = track.earlier_branches.iter().any(|it| it.branch == *branch);
    if !(contains_last_head || is_renamed || was_here || track.progress == Progress::Unbegun) {
        return Ok(facts);
    }
    let own_tip = track.tip(checkout)?;
    if let Some(tip) = &own_tip
        && own_tip != track.last.head
    {
        facts.has_uncaptured_commits = true;
        if let Some(head) = files.head() {
            facts.lacks_commits = checkout.has_beyond(tip, &[head, "--remotes"])?;
        }
    }
    let defaults = checkout.default_branches()?;
    facts.is_default = defaults.iter().any(|(name, _)| name == branch);
    let is_users = |address: &str| address.eq_ignore_ascii_case(&checkout.committer_address());
    let Some(head) = files
        .head()
        .filter(|head| Some(*head) != track.last.head.as_ref())
    else {
        return Ok(facts);
    };
    let mut known: Vec<&str> = defaults.iter().map(|(_, tip)| &**tip).collect();
    if checkout
        .commit(head)?
        .is_some_and(|tip| !is_users(&tip.committer.address))
    {
        facts.is_somebody_elses = checkout.has_beyond(head, &known)?;
    }
    if !is_new && track.progress == Progress::Unbegun {
        known.push("--remotes");
        known.extend(own_tip.as_deref());
        facts.has_older_work = checkout.has_beyond(head, &known)?;
    }
    Ok(facts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_moves_by_itself_in_three_cases_and_never_onto_a_branch_that_is_taken() {
        let arrival = |words: &str| {
            let has = |word| words.split(' ').any(|it| it == word);
            Arrival {
                branch: BranchFacts {
                    is_new: has("new"),
                    contains_last_head: has("contains"),
                    is_renamed: has("renamed"),
                    has_uncaptured_commits: has("committed"),
                    lacks_commits: has("lacks"),
                    has_older_work: has("older"),
                    is_default: has("default"),
                    is_somebody_elses: has("colleague"),
                },
                is_unbegun: has("unbegun"),
                is_back: has("back"),
                is_worked_on: has("worked"),
                is_another_tasks: has("task"),
                has_stash: has("stash"),
            }
        };
        for words in [
            "new contains",
            "new contains committed",
            "renamed",
            "unbegun",
            "unbegun older worked",
            "back",
        ] {
            assert!(goes_along(arrival(words)), "{words}");
            for bar in ["default", "colleague", "task"] {
                let words = format!("{words} {bar}");
                assert!(!goes_along(arrival(&words)), "{words}");
            }
        }
        for words in [
            "",
            "new",
            "contains",
            "unbegun committed",
            "unbegun stash",
            "unbegun older",
            "new contains lacks",
            "new contains stash",
        ] {
            assert!(!goes_along(arrival(words)), "{words}");
        }
    }
}
