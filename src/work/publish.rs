//! Prepares commits and work to leave this repository in an archive.

use chrono::Utc;

use super::capture::{Capture, Cause, FORMAT_VERSION, Facts, LeftOutFile, TRACK_DIGITS, WorkFacts};
use super::commit_screen::Finding;
use super::door::{Door, Leaving};
use super::kept;
use super::privacy::Occasion;
use crate::git::{Checkout, CommitId, Paths, Ref};
use crate::secrets::Secrets;
use crate::support::record::short_digest;

/// Bernstein pushes branches of these names for one task, and they may be gone tomorrow.
const SHORT_LIVED: [&str; 3] = ["/agent/", "/bernstein/", "/salvage/"];

/// The commits that an archive carries: those up to `tip` that any clone may lack.
pub struct Unpublished<'a> {
    checkout: &'a Checkout,
    pub door: Door<'a>,
    pub tip: CommitId,
    /// Any clone has these commits, or can fetch them.
    pub published: Vec<CommitId>,
    /// The tips of the remotes' branches that those commits are on.
    lasting: Vec<CommitId>,
    /// The files of which git has only a pointer, since their content is in LFS.
    pub in_lfs: Paths,
}

impl<'a> Unpublished<'a> {
    /// `branch` is the one that `tip` is on, and `start` the commit that its run began on.
    pub fn up_to(
        checkout: &'a Checkout,
        secrets: &'a Secrets,
        tip: CommitId,
        branch: Option<&str>,
        start: Option<CommitId>,
    ) -> anyhow::Result<Self> {
        let is_lasting = |Ref { name, .. }: &Ref| {
            !SHORT_LIVED.iter().any(|part| name.contains(part))
                && branch.is_none_or(|branch| !name.ends_with(&format!("/{branch}")))
        };
        let on_remotes = checkout.refs(&["refs/remotes"])?;
        let mut defaults = Vec::from_iter(checkout.default_branches()?.into_iter().map(|it| it.1));
        defaults.retain(|tip| on_remotes.iter().any(|it| it.commit == *tip));
        let others = on_remotes
            .into_iter()
            .filter(is_lasting)
            .map(|it| it.commit);
        // The start comes last: it is on no remote if the run went on from an earlier archive.
        let mut published = Vec::new();
        let mut lasting = Vec::new();
        for tips in [defaults, others.collect(), Vec::from_iter(start)] {
            if let Some(shared) = checkout.merge_base(&tip, &tips)? {
                published.push(shared);
                lasting = tips;
                break;
            }
        }
        published.extend(checkout.shallow_ends(&tip)?);
        Ok(Self {
            checkout,
            door: Door::open(checkout, secrets, Occasion::Archive)?,
            tip,
            published,
            lasting,
            in_lfs: Paths::new(),
        })
    }

    /// What keeps these commits from leaving.
    pub fn screen(&mut self) -> anyhow::Result<Vec<Finding>> {
        let screened = self.door.screen_commits(&self.tip, &self.published)?;
        self.in_lfs.extend(screened.in_lfs);
        Ok(screened.findings)
    }

    /// Makes one capture of all that `work` adds to these commits, with the ref that is to keep it. Its own commits stay
    /// behind, since a secret that a later one removes would still be in an earlier one. Gives `None` if it adds nothing.
    pub fn copy(
        &mut self,
        work: &Capture,
        task_id: &str,
        claimed_at_ms: u64,
        is_current: bool,
    ) -> anyhow::Result<Option<(Ref, Leaving)>> {
        let checkout = self.checkout;
        let mut leaving = self.door.pass(work, None)?;
        let work = &leaving.copy;
        let parent = self.start_of(work)?;
        let mut changes = checkout.differences(&checkout.tree_of(parent.as_ref())?, &work.tree)?;
        let mut stayed = Paths::new();
        for (path, change) in &changes {
            let verdict = self.door.screen.stored(path, change)?;
            if let Some(why) = verdict.secret {
                leaving.stays.push(LeftOutFile::new(path, why));
                stayed.insert(path.clone());
            } else if verdict.is_in_lfs {
                self.in_lfs.insert(path.clone());
            }
        }
        changes.retain(|path, _| !stayed.contains(path));
        let left_out_count = work.facts.left_out_count + stayed.len();
        if changes.is_empty() && left_out_count == 0 {
            return Ok(None);
        }

        let mut goes_on_from = work.vector();
        goes_on_from.hand_overs += u32::from(is_current);
        let now = Utc::now().timestamp_millis().unsigned_abs();
        let order = now.max(goes_on_from.next_order());
        let track = short_digest(&format!("{task_id} {}", work.tree))[..TRACK_DIGITS].to_owned();
        let name = kept::name_for(task_id, claimed_at_ms, order, &track);
        let facts = Facts {
            format_version: FORMAT_VERSION,
            cause: Cause::Archive,
            order,
            left_out_count,
            ignored: work.facts.ignored.clone(),
            copy_of: work.facts.copy_of.clone(),
            edition: Some(order),
            work: Some(WorkFacts {
                task_id: task_id.to_owned(),
                track,
                goes_on_from,
                ..work.facts.work.clone().unwrap_or_default()
            }),
            ..Facts::default()
        };
        leaving.copy = self.door.commit(work, parent.as_ref(), facts, &changes)?;
        self.door.keep_copies()?;
        leaving.files = changes.into_keys().collect();
        let commit = leaving.copy.commit.clone();
        Ok(Some((Ref { name, commit }, leaving)))
    }

    /// The newest commit behind `work` that the reader of the archive will have.
    fn start_of(&mut self, work: &Capture) -> anyhow::Result<Option<CommitId>> {
        let Some(head) = work.head() else {
            return Ok(None);
        };
        let on_remote = self.checkout.merge_base(head, &self.lasting)?;
        let tip = std::slice::from_ref(&self.tip);
        let on_branch = self.checkout.merge_base(head, tip)?;
        if let Some(commit) = on_remote.as_ref().filter(|it| !self.published.contains(it)) {
            self.published.push(commit.clone());
        }
        match (&on_branch, &on_remote) {
            (Some(older), Some(newer)) if self.checkout.is_ancestor(older, newer)? => Ok(on_remote),
            _ => Ok(on_branch.or(on_remote)),
        }
    }
}
