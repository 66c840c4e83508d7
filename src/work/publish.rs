//! Prepares commits and work to leave this repository in an archive.

use chrono::Utc;

use super::base;
use super::checkout::Checkout;
use super::commit_screen::{LFS_POINTER, READ_AT_ONCE, screen_commits};
use super::entry::{SUBMODULE, TreePath};
use super::facts::{Cause, FORMAT_VERSION, Facts, LeftOutFile, WorkFacts};
use super::import::NewCommit;
use super::screen::FileFilter;
use super::stored::{Capture, CaptureRef, REFS, STINT_DIGITS, name_of};
use super::trees::Differences;
use crate::ids;
use crate::record::short_digest;
use crate::secrets::Secrets;

/// Bernstein pushes branches of these names for one task, and they may be gone tomorrow.
const SHORT_LIVED: [&str; 3] = ["/agent/", "/bernstein/", "/salvage/"];

/// The commits that an archive carries: those up to `tip` that any clone may lack.
pub struct Unpublished<'a> {
    checkout: &'a Checkout,
    secrets: &'a Secrets,
    pub tip: String,
    /// Any clone has these commits, or can fetch them.
    pub published: Vec<String>,
    /// The branches of the remotes that those commits are on.
    lasting: Vec<String>,
    /// The files of which git has only a pointer, since their content is in LFS.
    pub in_lfs: Vec<String>,
}

/// Work that was made ready for an archive.
pub struct WorkCopy {
    pub kept: CaptureRef,
    pub left_out: Vec<TreePath>,
}

impl<'a> Unpublished<'a> {
    /// `branch` is the one that `tip` is on, and `start` the commit that its run began on.
    pub fn up_to(
        checkout: &'a Checkout,
        secrets: &'a Secrets,
        tip: String,
        branch: Option<&str>,
        start: Option<&str>,
    ) -> anyhow::Result<Self> {
        let is_lasting = |name: &String| {
            !SHORT_LIVED.iter().any(|part| name.contains(part))
                && branch.is_none_or(|branch| !name.ends_with(&format!("/{branch}")))
        };
        let mut other_branches = checkout.references("%(refname)", &["refs/remotes"])?;
        other_branches.retain(is_lasting);
        // The start comes last: it is on no remote if the run went on from an earlier archive.
        let start = Vec::from_iter(start.map(str::to_owned));
        let mut published = Vec::new();
        let mut lasting = Vec::new();
        for names in [base::trunks(checkout)?, other_branches, start] {
            let names = checkout.those_here(names)?;
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            if let Some(shared) = checkout.merge_base(&tip, &names)? {
                published.push(shared);
                lasting = names.into_iter().map(str::to_owned).collect();
                break;
            }
        }
        if checkout.is_shallow()? {
            let oldest = checkout
                .git(&["rev-list", "--max-parents=0", &tip])
                .text()?;
            published.extend(oldest.lines().map(str::to_owned));
        }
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
        let mut changes =
            checkout.differences(&checkout.tree_of(parent.as_deref())?, &work.tree)?;
        if changes.is_empty() && work.facts.left_out.is_empty() {
            return Ok(None);
        }
        let mut left_out = self.screen(&mut changes)?;
        left_out.extend(work.facts.left_out.iter().cloned());

        let mut goes_on_from = work.history();
        goes_on_from.hand_overs += u32::from(is_current);
        let now = Utc::now().timestamp_millis().unsigned_abs();
        let order = now.max(goes_on_from.next_order());
        let stint = short_digest(&format!("{task_id} {}", work.tree))[..STINT_DIGITS].to_owned();
        let name = name_of(claimed_at_ms, &format!("{order:011x}{stint}"));
        let facts = Facts {
            format_version: FORMAT_VERSION,
            cause: Cause::Archive,
            order,
            operation: work.facts.operation.clone(),
            left_out: left_out.clone(),
            ignored: work.facts.ignored.clone(),
            has_cut_lists: work.facts.has_cut_lists,
            work: Some(WorkFacts {
                task_id: task_id.to_owned(),
                stint,
                base: parent.clone(),
                goes_on_from,
                ..WorkFacts::default()
            }),
            ..Facts::default()
        };
        let message = Capture::message(
            &work.agent,
            &facts.redacted(self.secrets),
            std::slice::from_ref(&work.tree),
        )?;
        let commit = NewCommit {
            parent: parent.as_deref(),
            agent: &work.agent,
            message: &message,
            is_work: true,
            ..NewCommit::default()
        };
        let (commit, _) = commit.write(checkout, &changes)?;
        let reference = format!("{REFS}/{}/{name}", ids::task_key(task_id));
        Ok(Some(WorkCopy {
            kept: CaptureRef { reference, commit },
            left_out: left_out.into_iter().map(|file| file.path).collect(),
        }))
    }

    /// The newest commit behind `work` that the reader of the archive will have.
    fn start_of(&mut self, work: &Capture) -> anyhow::Result<Option<String>> {
        let Some(head) = work.head() else {
            return Ok(None);
        };
        let lasting: Vec<&str> = self.lasting.iter().map(String::as_str).collect();
        let on_remote = self.checkout.merge_base(head, &lasting)?;
        let on_branch = self.checkout.merge_base(head, &[&self.tip])?;
        self.published.extend(
            on_remote
                .clone()
                .filter(|commit| !self.published.contains(commit)),
        );
        self.checkout.advanced(on_branch, on_remote)
    }

    /// Takes out of `changes` the files that no capture may have, and returns them.
    fn screen(&mut self, changes: &mut Differences) -> anyhow::Result<Vec<LeftOutFile>> {
        let mut files = Vec::new();
        for (path, change) in changes.iter() {
            if let Some(new) = change.new.as_ref().filter(|new| new.mode != SUBMODULE) {
                files.push((path, &*new.id, change.old.as_ref().map(|old| &*old.id)));
            }
        }
        let mut filter = FileFilter::new(self.checkout, self.secrets);
        let mut left_out = Vec::new();
        for files in files.chunks(READ_AT_ONCE) {
            let ids: Vec<&str> = files.iter().map(|(_, id, _)| *id).collect();
            let objects = self.checkout.objects(&ids)?;
            anyhow::ensure!(objects.len() == ids.len(), "git lacks a file of the work");
            for (object, (path, _, committed)) in objects.iter().zip(files) {
                match filter.admit_stored(path, &object.content, *committed) {
                    Err(reason) => left_out.push(LeftOutFile {
                        path: (*path).clone(),
                        reason,
                        is_older: false,
                    }),
                    Ok(()) if object.content.starts_with(LFS_POINTER) => {
                        self.in_lfs.push(path.to_string())
                    }
                    Ok(()) => {}
                }
            }
        }
        for file in &left_out {
            changes.remove(&file.path);
        }
        Ok(left_out)
    }
}
