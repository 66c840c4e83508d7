//! Follows the commits that a job amends, rebases or resets away.
//!
//! Another checkout may have pulled one before that. It is an earlier state of the job there, and no change of its own.

use super::base;
use super::checkout::Checkout;
use super::facts::WorkFacts;
use super::history::{JobCommit, MOST_DROPPED};
use super::memory::{ReflogSeen, Stint};
use super::stored::Capture;

const MOST_TIPS: usize = 100;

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
        let Some(last) = last else { return Ok(()) };
        // A commit may have come and gone since, and left HEAD where it was.
        let is_unmoved = |seen: &ReflogSeen| seen.head_bytes == checkout.reflog_bytes();
        if last.commit == head && self.reflog_seen.as_ref().is_none_or(is_unmoved) {
            return Ok(());
        }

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
    fn tips_since(&mut self, checkout: &Checkout, last: &str) -> anyhow::Result<Vec<String>> {
        let seen = self
            .reflog_seen
            .take()
            .filter(|seen| Some(&seen.branch) == self.branch.as_ref());
        let mut tips = self.read_reflog(checkout)?;
        let unseen = seen.map_or(0, |seen| tips.len().saturating_sub(seen.entries));
        let after_last = tips.iter().position(|tip| tip == last).unwrap_or(0);
        tips.truncate(unseen.max(after_last).min(MOST_TIPS));
        tips.push(last.to_owned());
        Ok(tips)
    }

    /// Gives the commits that the stint's branch has been at, newest first, and remembers that it has seen them.
    pub(super) fn read_reflog(&mut self, checkout: &Checkout) -> anyhow::Result<Vec<String>> {
        let Some(branch) = self.branch.clone() else {
            return Ok(Vec::new());
        };
        let head_bytes = checkout.reflog_bytes();
        let tips = checkout.positions_of(&branch)?;
        self.reflog_seen = Some(ReflogSeen {
            branch,
            entries: tips.len(),
            head_bytes,
        });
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
