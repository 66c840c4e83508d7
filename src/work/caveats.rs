//! Finds out what a taker must be told: where the files will still differ from the work, and what it has left behind.

use super::apply::Written;
use super::base;
use super::bring::{Bringing, Groundwork, Progress};
use super::entry::{TreePath, names, records};
use super::stored::Capture;
use super::take::Recorder;
use super::trees::Paths;
use crate::git;
use crate::words::some_of;

impl Recorder<'_> {
    /// The files of the work that are not as it has them.
    pub(super) fn different_files(
        &self,
        ground: &Groundwork,
        work: &Capture,
    ) -> anyhow::Result<Vec<String>> {
        let checkout = self.checkout;
        // HEAD may have the work's commits, and a later one that has changed or reverted them.
        let mut changed = checkout.differences(&ground.base.tree, &work.tree)?;
        if let Some(its_base) = work.base() {
            changed.extend(checkout.differences(&its_base, &work.tree)?);
        }
        let mut different = checkout.differences(&ground.present.tree, &work.tree)?;
        different.retain(|path, _| changed.contains_key(path));
        Ok(names(different.keys()))
    }

    /// The files that this checkout has changed by itself, and that will still differ from the work.
    pub(super) fn own_edits(
        &self,
        ground: &Groundwork,
        work: &Capture,
        target: &str,
    ) -> anyhow::Result<Vec<String>> {
        let checkout = self.checkout;
        let mut edits = checkout.differences(&work.tree, target)?;
        if !edits.is_empty() {
            let own_base = ground
                .stint
                .clone()
                .base(checkout, ground.present.files.head())?;
            let given = self.with_work_here(ground, own_base.as_deref())?;
            let own = checkout.differences(&given, &ground.present.tree)?;
            edits.retain(|path, _| own.contains_key(path));
        }
        Ok(names(edits.keys()))
    }

    /// The work's branch here may have gone on after the capture. A switch never moves a branch back, so a commit that
    /// was dropped elsewhere stays on it too. One that was pulled is meant to.
    pub(super) fn warn_of_surplus_commits(
        &self,
        bringing: &Bringing<'_>,
        ground: &Groundwork,
    ) -> anyhow::Result<()> {
        let checkout = self.checkout;
        let work = bringing.work;
        let (Some(branch), Some(its_head)) = (&work.facts.position.branch, work.head()) else {
            return Ok(());
        };
        let Some(tip) = checkout.commit_of(&format!("refs/heads/{branch}"))? else {
            return Ok(());
        };
        if checkout.is_ancestor(&tip, its_head)? || base::is_on_trunk(checkout, &tip)? {
            return Ok(());
        }
        let has_dropped = !work.history().dropped.is_empty();
        if bringing.switch {
            let mut stints = self.memory.stints_of(&bringing.task.task_id);
            let has_had = stints.any(|stint| stint.history.includes(&work.history()));
            if !ground.was_here
                && !has_had
                && (has_dropped || !checkout.made_here(its_head, &tip)?.is_empty())
            {
                self.warnings.add(format!(
                    "the branch {branch} here has commits that the work lacks; if they were dropped on purpose, \
                     `git reset {}` takes them off it and keeps the files",
                    git::short(its_head)
                ));
            }
        } else if ground.present.files.position.branch.as_ref() != Some(branch)
            && checkout.is_ancestor(its_head, &tip)?
        {
            self.warnings.add(format!(
                "the branch {branch} has gone on since this capture, and its later commits are not brought; \
                 to go on with them, resume on that branch"
            ));
        }
        Ok(())
    }

    /// Whoever committed some of the work's edits after its capture may have dropped the others on purpose.
    pub(super) fn warn_of_outdated_edits(
        &self,
        work: &Capture,
        head: Option<&str>,
        target: &str,
    ) -> anyhow::Result<()> {
        let checkout = self.checkout;
        if head.is_none() || head == work.head() {
            return Ok(());
        }
        let its_head = checkout.tree_of(work.head())?;
        let head = checkout.tree_of(head)?;
        let edits = checkout.remains(&its_head, &work.tree, &head)?;
        let uncommitted = checkout.differences(&head, target)?;
        let left_over = names(
            edits
                .gone
                .iter()
                .filter(|path| uncommitted.contains_key(path)),
        );
        if !edits.present.is_empty() && !left_over.is_empty() {
            self.warnings.add(format!(
                "commits here have some of the capture's edits, and not those to {}; \
                 if the commits are the later work, those edits were dropped on purpose and should go again",
                some_of(&left_over, 10)
            ));
        }
        Ok(())
    }

    /// The giver may have pushed more after its last sync. `head` is where HEAD will be.
    pub(super) fn warn_of_pushed_commits(
        &self,
        work: &Capture,
        head: Option<&str>,
    ) -> anyhow::Result<()> {
        let checkout = self.checkout;
        let (Some(branch), Some(its_head), Some(head)) =
            (&work.facts.position.branch, work.head(), head)
        else {
            return Ok(());
        };
        for pushed in base::on_remotes(checkout, branch)? {
            if let Some(tip) = checkout.commit_of(&pushed)?.filter(|tip| tip != its_head)
                && checkout.is_ancestor(its_head, &tip)?
                && !checkout.is_ancestor(&tip, head)?
                && !base::trunks(checkout)?.contains(&pushed)
            {
                self.warnings.add(format!(
                    "{} has gone on since this capture, and its later commits are not brought; `git log -p {}..{}` shows them",
                    pushed.trim_start_matches("refs/remotes/"),
                    git::short(its_head),
                    git::short(&tip)
                ));
            }
        }
        Ok(())
    }

    /// A file that the giver added by force arrives ignored, and the next commit would lack it.
    pub(super) fn warn_of_ignored_files(&self, written: &Written) {
        let files = written
            .files
            .iter()
            .filter(|path| !written.removed.contains(path));
        let input: String = files.map(|path| format!("./{path}\0")).collect();
        if input.is_empty() || self.is_only_looking() {
            return;
        }
        let check = self.checkout.git(&["check-ignore", "-z", "--stdin"]);
        match check.input(input.into_bytes()).text_if_any() {
            Ok(None) => {}
            Ok(Some(listing)) => {
                let ignored: Vec<&str> = listing
                    .split_terminator('\0')
                    .map(|it| it.trim_start_matches("./"))
                    .collect();
                self.warnings.add(format!(
                    "git ignores {} here, so a commit lacks that part of the work unless you add it by force",
                    some_of(&ignored, 10)
                ));
            }
            Err(error) => self
                .warnings
                .add(format!("git may ignore some of the work here: {error:#}")),
        }
    }

    /// The work may come with other rules for what git ignores. The next capture would then take private files.
    pub(super) fn warn_of_exposed_files(&self, ignored: &[TreePath], written: &Written) {
        let has_new_rules = written.files.iter().any(|it| it.ends_with(".gitignore"));
        if !has_new_rules || self.is_only_looking() {
            return;
        }
        let untracked = ["ls-files", "--others", "--exclude-standard", "-z"];
        let warning = match self.checkout.git(&untracked).bytes() {
            Ok(listing) => {
                let mut exposed: Paths = records(&listing)
                    .map(|path| TreePath(path.to_vec()))
                    .collect();
                exposed.retain(|path| ignored.iter().any(|it| path.is_within(it)));
                if exposed.is_empty() {
                    return;
                }
                format!(
                    "git no longer ignores {}; what is to stay out of this task's work must now go into .git/info/exclude",
                    some_of(&names(&exposed), 10)
                )
            }
            Err(error) => format!("git may no longer ignore some files here: {error:#}"),
        };
        self.warnings.add(warning);
    }

    pub(super) fn gone_since_note(
        &self,
        bringing: &Bringing<'_>,
        ground: &Groundwork,
        files: &str,
    ) -> anyhow::Result<Vec<String>> {
        let went_on = ground.progress == Progress::WentOn;
        let is_earlier = |noted: &&Capture| went_on || !noted.has_same_files_as(bringing.work);
        let Some(noted) = bringing.noted.filter(is_earlier) else {
            return Ok(Vec::new());
        };
        let work = if went_on { files } else { &bringing.work.tree };
        // What the work's own base has of the note's edits was committed, and is not gone from the work.
        let noted_base = noted.base_beside(self.checkout, bringing.work.base().as_deref())?;
        let mut gone = Paths::new();
        // Either all of the note's change to a file is gone, or else just the part that was not committed.
        for start in [noted_base.as_deref().or(noted.head()), noted.head()] {
            let start = self.checkout.tree_of(start)?;
            let gone_from = |tree| self.checkout.remains(&start, &noted.tree, tree);
            let from_work = gone_from(work)?.gone;
            gone.extend(gone_from(files)?.gone.intersection(&from_work).cloned());
        }
        Ok(names(&gone))
    }
}
