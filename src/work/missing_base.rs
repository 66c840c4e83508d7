//! Tells whether a checkout lacks the commits that some work starts from, and whether the work can do without them.

use schemars::JsonSchema;
use serde::Serialize;

use super::bring::Groundwork;
use super::stored::Capture;
use super::take::Recorder;
use super::trees::Paths;

/// The work starts from commits that this checkout lacks.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MissingBase {
    pub commit: String,
    /// A branch that has them.
    pub branch: Option<String>,
}

impl Recorder<'_> {
    /// The files of `target` that only seem to have the work, since this checkout lacks its base. A pull would undo the
    /// work in them, or meet an edit of the job that the base has replaced.
    pub(super) fn in_need_of_base(
        &self,
        ground: &Groundwork,
        work: &Capture,
        target: &str,
    ) -> anyhow::Result<Paths> {
        let checkout = self.checkout;
        let base = &ground.base;
        let fork = checkout.shared_commit(ground.present.files.head(), base.commit.as_deref())?;
        let fork = checkout.tree_of(fork.as_deref())?;
        let pulled = checkout.merge_or_take([&fork, target, &base.tree], &work.tree)?;
        let mut paths = checkout.remains(&base.tree, &work.tree, &pulled.tree)?.gone;
        if let Some(shared) = &ground.shared {
            let its_base = shared.base_tree_beside(checkout, base.commit.as_deref())?;
            let replaced = checkout
                .merge(&its_base, &base.tree, &shared.tree)?
                .conflicts;
            let still_here = checkout.remains(&its_base, &shared.tree, target)?.present;
            paths.extend(replaced.intersection(&still_here).cloned());
        }
        Ok(paths)
    }

    /// Commits that were rebased or squashed have other ids, so it is their changes that HEAD must lack.
    pub(super) fn missing_base(
        &self,
        work: &Capture,
        head: Option<&str>,
    ) -> anyhow::Result<Option<MissingBase>> {
        let checkout = self.checkout;
        let Some(commit) = work.base() else {
            return Ok(None);
        };
        let shared = checkout.shared_commit(head, Some(&commit))?;
        if shared.as_ref() == Some(&commit) || (shared.is_none() && checkout.is_shallow()?) {
            return Ok(None);
        }
        let [shared, base, head] =
            [shared.as_deref(), Some(&commit), head].map(|it| checkout.tree_of(it));
        let remains = checkout.remains(&shared?, &base?, &head?)?;
        if remains.gone.is_empty() && remains.rewritten.is_empty() {
            return Ok(None);
        }
        let selection = ["--contains", &commit, "refs/remotes", "refs/heads"];
        let branches = checkout.references(
            "%(if)%(symref)%(then)%(else)%(refname:short)%(end)",
            &selection,
        )?;
        let branch = branches.into_iter().rfind(|branch| !branch.is_empty());
        Ok(Some(MissingBase {
            branch: branch.or(work.facts.position.branch.clone()),
            commit,
        }))
    }
}
