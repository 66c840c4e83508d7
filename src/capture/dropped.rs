//! Follows the commits that a job amends, rebases or resets away.
//!
//! Another checkout may have pulled one before that. It is an earlier state of the job there, and no change of its own.

use super::base;
use super::checkout::Checkout;
use super::facts::WorkFacts;
use super::history::{JobCommit, MOST_DROPPED};
use super::memory::Stint;
use super::stored::Capture;

impl Stint {
    /// Remembers the HEAD of the capture of this `order`, and which commits were dropped since the capture before.
    pub fn follow_head(
        &mut self,
        checkout: &Checkout,
        head: Option<&str>,
        order: u64,
    ) -> anyhow::Result<()> {
        let (Some(base), Some(head)) = (self.base(checkout, head)?, head) else {
            return Ok(());
        };
        let at_start = self.start.clone().map(|start| JobCommit {
            commit: start.clone(),
            base: start,
            order,
        });
        let now = JobCommit {
            commit: head.to_owned(),
            base: base.clone(),
            order,
        };
        let last = self.last_head.replace(now).or(at_start);
        let Some(last) = last.filter(|last| last.commit != head) else {
            return Ok(());
        };

        let most = format!("--max-count={MOST_DROPPED}");
        let dropped = checkout
            .git(&["rev-list", "--ignore-missing", "--reverse", &most])
            .args(&self.tips_since(checkout, &last.commit)?)
            .args(&["--not", &last.base, &base, head, "--"]);
        for commit in dropped.text()?.lines() {
            // It may have merged a pull, and it may itself have been pulled.
            let base = base::moved_up(checkout, Some(&last.base), commit)?;
            if let Some(base) = base.filter(|base| base != commit) {
                let commit = commit.to_owned();
                self.history.add_dropped(JobCommit {
                    commit,
                    base,
                    order: last.order,
                });
            }
        }
        Ok(())
    }

    /// The commit `last`, and each that the stint's branch has been at since, as far as its reflog tells.
    fn tips_since(&self, checkout: &Checkout, last: &str) -> anyhow::Result<Vec<String>> {
        let mut tips = Vec::new();
        if let Some(branch) = &self.branch {
            let reference = format!("refs/heads/{branch}");
            let reflog = [
                "rev-list",
                "--ignore-missing",
                "--walk-reflogs",
                "--max-count=100",
                &reference,
                "--",
            ];
            tips.extend(checkout.git(&reflog).text()?.lines().map(str::to_owned));
        }
        tips.truncate(tips.iter().position(|tip| tip == last).unwrap_or(0));
        tips.push(last.to_owned());
        Ok(tips)
    }
}

/// The newest commit that `work` has dropped and that `head` still has, or has a rebased copy of, as if it were a capture.
pub fn still_in(
    checkout: &Checkout,
    head: Option<&str>,
    work: &Capture,
) -> anyhow::Result<Option<Capture>> {
    let all_dropped = work.history().dropped;
    let Some((head, its_head)) = head.zip(work.head()) else {
        return Ok(None);
    };
    if all_dropped.is_empty() || checkout.is_ancestor(head, its_head)? {
        return Ok(None);
    }
    for JobCommit {
        commit,
        base,
        order,
    } in all_dropped.into_iter().rev()
    {
        if let Some(mut capture) = Capture::find(checkout, &commit)?
            && base::in_history_of(checkout, head, &commit)?.as_ref() == Some(&commit)
        {
            capture.facts.order = order;
            capture.facts.position.head = Some(commit);
            capture.facts.work = Some(WorkFacts {
                base: checkout.commit_of(&base)?,
                ..WorkFacts::default()
            });
            return Ok(Some(capture));
        }
    }
    Ok(None)
}
