//! Prepares commits and work to leave this repository in an archive.

use chrono::Utc;

use super::capture::{Capture, Cause, FORMAT_VERSION, Facts, LeftOutFile, TRACK_DIGITS, WorkFacts};
use super::commit_screen::{LFS_POINTER, screen_commits};
use super::kept;
use super::screen::FileFilter;
use crate::git::path::SUBMODULE;
use crate::git::{Checkout, CommitId, Differences, NewCommit, Ref, TreePath, committer_address};
use crate::record::short_digest;
use crate::secrets::Secrets;

/// Bernstein pushes branches of these names for one task, and they may be gone tomorrow.
const SHORT_LIVED: [&str; 3] = ["/agent/", "/bernstein/", "/salvage/"];

/// The commits that an archive carries: those up to `tip` that any clone may lack.
pub struct Unpublished<'a> {
    checkout: &'a Checkout,
    secrets: &'a Secrets,
    pub tip: CommitId,
    /// Any clone has these commits, or can fetch them.
    pub published: Vec<CommitId>,
    /// The tips of the remotes' branches that those commits are on.
    lasting: Vec<CommitId>,
    /// The files of which git has only a pointer, since their content is in LFS.
    pub in_lfs: Vec<String>,
}

/// Work that was made ready for an archive.
pub struct WorkCopy {
    pub kept: Ref,
    pub left_out: Vec<TreePath>,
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
            secrets,
            tip,
            published,
            lasting,
            in_lfs: Vec::new(),
        })
    }

    /// Says where the first secret is, in any message or in any version of any file.
    pub fn find_secret(&mut self) -> anyhow::Result<Option<String>> {
        let findings = screen_commits(self.checkout, self.secrets, &[&self.tip], &self.published)?;
        self.in_lfs.extend(findings.in_lfs);
        Ok(findings.secret)
    }

    /// Makes one capture of all that `work` adds to these commits. Its own commits stay behind, since a secret that a
    /// later one removes would still be in an earlier one. Gives `None` if it adds nothing.
    pub fn copy(
        &mut self,
        work: &Capture,
        task_id: &str,
        claimed_at_ms: u64,
        is_current: bool,
    ) -> anyhow::Result<Option<WorkCopy>> {
        let checkout = self.checkout;
        let parent = self.start_of(work)?;
        let mut changes = checkout.differences(&checkout.tree_of(parent.as_ref())?, &work.tree)?;
        if changes.is_empty() && work.facts.left_out.is_empty() {
            return Ok(None);
        }
        let mut left_out = self.screen(&mut changes)?;
        left_out.extend(work.facts.left_out.iter().cloned());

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
            left_out: left_out.clone(),
            ignored: work.facts.ignored.clone(),
            has_cut_lists: work.facts.has_cut_lists,
            work: Some(WorkFacts {
                task_id: task_id.to_owned(),
                track,
                goes_on_from,
                ..work.facts.work.clone().unwrap_or_default()
            }),
            ..Facts::default()
        };
        let commit = NewCommit {
            parent: parent.as_ref(),
            agent: &work.agent,
            address: Some(committer_address(checkout.top())),
            message: &facts.message(&work.agent, self.secrets)?,
            ..NewCommit::default()
        };
        let (commit, _) = checkout.import(&commit, &changes)?;
        Ok(Some(WorkCopy {
            kept: Ref { name, commit },
            left_out: left_out.into_iter().map(|file| file.path).collect(),
        }))
    }

    /// The newest commit behind `work` that the reader of the archive will have.
    fn start_of(&mut self, work: &Capture) -> anyhow::Result<Option<CommitId>> {
        let Some(head) = work.head() else {
            return Ok(None);
        };
        let on_remote = self.checkout.merge_base(head, &self.lasting)?;
        let on_branch = self
            .checkout
            .merge_base(head, std::slice::from_ref(&self.tip))?;
        self.published.extend(
            on_remote
                .clone()
                .filter(|commit| !self.published.contains(commit)),
        );
        match (&on_branch, &on_remote) {
            (Some(older), Some(newer)) if self.checkout.is_ancestor(older, newer)? => Ok(on_remote),
            _ => Ok(on_branch.or(on_remote)),
        }
    }

    /// Takes out of `changes` the files that no capture may have, and returns them.
    fn screen(&mut self, changes: &mut Differences) -> anyhow::Result<Vec<LeftOutFile>> {
        let mut filter = FileFilter::new(self.checkout, self.secrets);
        let mut left_out = Vec::new();
        for (path, change) in changes.iter() {
            let Some(new) = change.new.as_ref().filter(|new| new.mode != SUBMODULE) else {
                continue;
            };
            let content = self.checkout.content(&new.id)?;
            let committed = change.old.as_ref().map(|old| &*old.id);
            match filter.admit_stored(path, &content, committed) {
                Err(reason) => left_out.push(LeftOutFile {
                    path: path.clone(),
                    reason,
                    is_older: false,
                }),
                Ok(()) if content.starts_with(LFS_POINTER) => self.in_lfs.push(path.to_string()),
                Ok(()) => {}
            }
        }
        for file in &left_out {
            changes.remove(&file.path);
        }
        Ok(left_out)
    }
}
