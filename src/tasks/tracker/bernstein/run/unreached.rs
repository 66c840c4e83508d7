//! Finds what agents left on no branch: commits on a detached HEAD, and stashes.
//!
//! A worktree takes its reflog along when it goes, and the orchestrator clears the list of stashes. So only the commits
//! themselves are left.

use std::collections::HashSet;

use crate::git::{Checkout, CommitId, CommitObject, NewCommit, OUR_ADDRESS, Ref, Stash};

/// With these, git leaves out the commits that a ref of the user's or of the orchestrator's has.
const KEEPERS: [&str; 4] = ["--branches", "--remotes", "--tags", "--glob=refs/graveyard"];

pub struct Unreached {
    /// In place of a ref's name it has the words for where it was left.
    pub left: Ref,
    /// A stash names its agent.
    pub agent: Option<String>,
    /// It is still in the list of stashes, so nobody has taken it back or given it up.
    pub is_stashed: bool,
}

/// The last commit of each such line that was made since `time`, in Unix seconds.
pub fn since(checkout: &Checkout, time: f64) -> anyhow::Result<Vec<Unreached>> {
    let written = checkout.objects_written_since(time)?;
    let mut commits = Vec::new();
    for id in checkout.commits_beyond(&Vec::from_iter(&written), &KEEPERS)? {
        commits.extend(
            checkout
                .commit(&id)?
                .filter(|it| it.author.address != OUR_ADDRESS),
        );
    }
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let stashes = checkout.stashes()?;
    let parents: HashSet<&CommitId> = commits.iter().flat_map(|it| &it.parents).collect();
    let mut found = Vec::new();
    for tip in commits.iter().filter(|it| !parents.contains(&it.id)) {
        if tip.parents.len() == 1 {
            let (name, commit) = ("a detached HEAD".to_owned(), tip.id.clone());
            found.push(Unreached {
                left: Ref { name, commit },
                agent: None,
                is_stashed: false,
            });
        } else if let Some(agent) = agent_of_stash(&tip.message) {
            found.push(stashed(checkout, tip, agent, &stashes)?);
        }
    }
    Ok(found)
}

fn agent_of_stash(subject: &str) -> Option<&str> {
    let rest = subject
        .strip_prefix("WIP on agent/")
        .or(subject.strip_prefix("On agent/"))?;
    Some(rest.split_once(':')?.0)
}

/// A stash has its untracked files in a commit apart, so one commit is made of all that it has.
fn stashed(
    checkout: &Checkout,
    tip: &CommitObject,
    agent: &str,
    listed: &[Stash],
) -> anyhow::Result<Unreached> {
    let stash = Stash {
        commit: tip.id.clone(),
        subject: tip.message.trim_end().to_owned(),
    };
    let [_, _, untracked] = checkout.stashed_changes(&stash)?;
    let whole = NewCommit {
        parent: tip.parents.first(),
        agent: "sdd",
        message: "What an agent has stashed\n",
        ..NewCommit::default()
    };
    let tree = checkout.edit_tree(&tip.tree, &untracked)?;
    Ok(Unreached {
        left: Ref {
            name: "a stash".to_owned(),
            commit: checkout.write_commit(&whole, &tree, tip.committer.time)?,
        },
        agent: Some(agent.to_owned()),
        is_stashed: listed.contains(&stash),
    })
}
