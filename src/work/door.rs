//! The one place that decides what of a job's work leaves this repository, by a sync or in an archive.
//!
//! A capture itself never leaves. A copy is made at that moment, without the files that are private or have a secret.
//! It says how many files stayed behind, and names none that its reader does not know of.

use std::collections::BTreeMap;

use super::capture::{Capture, Cause, FORMAT_VERSION, Facts, LeftOutFile};
use super::privacy::{Occasion, Privacy};
use super::screen::{Screen, Verdict};
use super::{files, kept, repair};
use crate::git::path::SUBMODULE;
use crate::git::{
    Checkout, CommitId, Differences, NewCommit, OUR_ADDRESS, Paths, Ref, TreePath, removals,
};
use crate::secrets::Secrets;

pub(super) const IGNORED: &str = "git ignores it, or once did";
const BY_HAND: &str = "no agent wrote it, so only a sync by hand sends it";

pub struct Door<'a> {
    pub(super) screen: Screen<'a>,
    worktrees: Vec<Checkout>,
    occasion: Occasion,
    /// Whether each path that has been asked about is private.
    private: BTreeMap<TreePath, bool>,
    /// The new copies, by the refs that are to keep them.
    copies: BTreeMap<String, CommitId>,
}

/// Work that is ready to leave.
pub struct Leaving {
    pub copy: Capture,
    /// Its uncommitted files.
    pub files: Paths,
    /// Those of them that are in no commit, and have not left before.
    pub new_files: Paths,
    /// The first of the files that stay behind.
    pub stays: Vec<LeftOutFile>,
    pub in_lfs: Paths,
}

impl<'a> Door<'a> {
    pub fn open(
        checkout: &'a Checkout,
        secrets: &'a Secrets,
        occasion: Occasion,
    ) -> anyhow::Result<Self> {
        let mut worktrees = checkout.other_worktrees()?;
        worktrees.push(checkout.clone());
        Ok(Self {
            screen: Screen::new(checkout, secrets, Privacy::read(checkout)?.on(occasion)),
            worktrees,
            occasion,
            private: BTreeMap::new(),
            copies: BTreeMap::new(),
        })
    }

    /// `there` is the last capture of the same track that the destination has. Work that is a copy goes on as it is, if
    /// it was screened for such a destination.
    pub fn pass(&mut self, work: &Capture, there: Option<&Capture>) -> anyhow::Result<Leaving> {
        let checkout = self.screen.checkout;
        let mut changes = edits_of(checkout, Some(work))?;
        let sent = match there {
            Some(it) if it.tree == work.tree && it.head() == work.head() => changes.clone(),
            _ => edits_of(checkout, there)?,
        };
        let given = self.given(work)?;
        let is_copy = work.facts.edition.is_some();
        let has_left = |path: &TreePath| sent.contains_key(path) || given.contains_key(path);

        let uncommitted = changes.iter().filter(|(_, change)| change.old.is_none());
        let uncommitted = uncommitted.map(|(path, _)| path.clone());
        let private = self.private_among(uncommitted.filter(|_| !is_copy).collect())?;
        let (mut stays, mut in_lfs) = (Vec::new(), Paths::new());
        for (path, change) in &changes {
            let is_in =
                |edits: &Differences| edits.get(path).is_some_and(|it| it.new == change.new);
            let is_unasked = self.occasion == Occasion::Unasked
                && change.old.is_none()
                && !has_left(path)
                && self.screen.privacy.was_made_by_hand(path);
            let verdict = match is_in(&sent) {
                true => Verdict::default(),
                false => self.screen.stored(path, change)?,
            };
            let why = match verdict.secret {
                _ if (is_copy && self.was_screened(work)) || is_in(&given) => None,
                secret if is_copy => secret,
                _ if private.contains(path) => Some(IGNORED.to_owned()),
                _ if is_unasked && !self.is_added(path)? => Some(BY_HAND.to_owned()),
                secret => secret,
            };
            match why {
                Some(why) => stays.push(LeftOutFile::new(path, why)),
                None => in_lfs.extend(verdict.is_in_lfs.then(|| path.clone())),
            }
        }
        let stayed: Paths = stays.iter().map(|file| file.path.clone()).collect();
        changes.retain(|path, _| !stayed.contains(path));

        // Absent is not deleted, so a file that came from elsewhere goes on as it came.
        let head = checkout.tree_of(work.head())?;
        for (path, change) in given.iter().filter(|(_, change)| change.new.is_some()) {
            if !changes.contains_key(path)
                && (stayed.contains(path) || work.facts.omits(path))
                && checkout.entry_at(&head, path)? == change.old
            {
                changes.insert(path.clone(), change.clone());
            }
        }
        stays.retain(|file| work.facts.left_out.iter().all(|it| it.path != file.path));
        let copy = match there {
            _ if is_copy && stayed.is_empty() => work.clone(),
            Some(it) if it.facts.copy_of.as_ref() == Some(&work.commit) && changes == sent => {
                it.clone()
            }
            _ => self.copy(work, &changes, stays.len(), there)?,
        };
        stays.extend(work.facts.left_out.iter().cloned());

        let edits = edits_of(checkout, Some(&copy))?;
        let new = edits
            .iter()
            .filter(|(path, it)| it.old.is_none() && !has_left(path));
        Ok(Leaving {
            new_files: new.map(|(path, _)| path.clone()).collect(),
            files: edits.into_keys().collect(),
            copy,
            stays,
            in_lfs,
        })
    }

    /// What was allowed into an archive passes only into archives.
    fn was_screened(&self, copy: &Capture) -> bool {
        copy.facts.cause != Cause::Archive || self.occasion == Occasion::Archive
    }

    /// The edits that `work` was given from another repository, and that may go on as they came.
    fn given(&self, work: &Capture) -> anyhow::Result<Differences> {
        let checkout = self.screen.checkout;
        let copy = last_given(checkout, work)?;
        let was_screened = copy.iter().chain([work]).all(|it| self.was_screened(it));
        let mut given = Differences::new();
        for (path, change) in edits_of(checkout, copy.as_ref())? {
            if was_screened || self.screen.stored(&path, &change)?.secret.is_none() {
                given.insert(path, change);
            }
        }
        Ok(given)
    }

    /// Keeps the copies before they leave, since work that goes on from one may come back.
    pub fn keep_copies(&self) -> anyhow::Result<()> {
        let checkout = self.screen.checkout;
        repair::remove_stale_locks(checkout, self.copies.keys().map(String::as_str))?;
        let copies = self.copies.clone().into_iter();
        let copies = copies.map(|(name, commit)| Ref { name, commit });
        checkout.set_refs(&Vec::from_iter(copies))
    }

    /// Those of the `paths` that git ignores in some worktree or once did, and that have not been added since.
    pub fn private_among(&mut self, mut paths: Paths) -> anyhow::Result<Paths> {
        let unknown = Vec::from_iter(paths.iter().filter(|it| !self.private.contains_key(it)));
        let mut ignored = Paths::new();
        for worktree in &self.worktrees {
            ignored.extend(worktree.ignored_among(&unknown)?);
        }
        if self.occasion != Occasion::DryRun {
            self.screen.privacy.note_ignored(&ignored)?;
        }
        for path in unknown {
            let is_ignored = ignored.contains(path) || self.screen.privacy.was_ignored(path);
            let is_private = is_ignored && !self.is_added(path)?;
            self.private.insert(path.clone(), is_private);
        }
        paths.retain(|path| self.private[path]);
        Ok(paths)
    }

    /// `git add -N` leaves an empty entry, and releases nothing.
    fn is_added(&self, path: &TreePath) -> anyhow::Result<bool> {
        for worktree in &self.worktrees {
            let staged = worktree.object(&format!(":0:{path}"))?;
            if staged.is_some_and(|it| !it.content.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An earlier copy with the same files serves again.
    fn copy(
        &mut self,
        work: &Capture,
        changes: &Differences,
        stayed: usize,
        there: Option<&Capture>,
    ) -> anyhow::Result<Capture> {
        let checkout = self.screen.checkout;
        let reference = kept::name_of_copies(work);
        let last = Capture::if_any(checkout, checkout.commit_of(&reference)?.as_ref())?;
        let earlier = there.into_iter().chain(&last);
        let latest = earlier.max_by_key(|it| it.facts.edition.unwrap_or(it.facts.order));
        if let Some(latest) = latest
            && latest.facts.copy_of.as_ref() == Some(&work.commit)
            && edits_of(checkout, Some(latest))? == *changes
        {
            return Ok(latest.clone());
        }

        let next = latest.map(|it| it.facts.edition.unwrap_or(it.facts.order).saturating_add(1));
        // A reader is told which commit a submodule is at, since no file can bring that.
        let head = checkout.tree_of(work.head())?;
        let mut submodules = Vec::new();
        for file in &work.facts.left_out {
            let entry = checkout.entry_at(&head, &file.path)?;
            if entry.is_some_and(|it| it.mode == SUBMODULE) {
                submodules.push(file.clone());
            }
        }
        let facts = Facts {
            format_version: FORMAT_VERSION,
            cause: match work.facts.cause {
                Cause::Unknown => Cause::Archive,
                cause => cause,
            },
            order: work.facts.order,
            position: work.facts.position.clone(),
            operation: work.facts.operation.clone(),
            left_out: submodules,
            left_out_count: work.facts.left_out_count + stayed,
            ignored: taken_out_of_git(checkout, work, changes)?,
            work: work.facts.work.clone(),
            copy_of: Some(work.commit.clone()),
            edition: Some(work.place_in_time().max(next.unwrap_or(0))),
            ..Facts::default()
        };
        let copy = self.commit(work, work.head(), facts, changes)?;
        if self.occasion != Occasion::DryRun && work.facts.cause != Cause::Unknown {
            self.copies.insert(reference, copy.commit.clone());
        }
        Ok(copy)
    }

    /// Makes a capture by the agent of `work`, and of its time.
    pub(super) fn commit(
        &self,
        work: &Capture,
        parent: Option<&CommitId>,
        mut facts: Facts,
        changes: &Differences,
    ) -> anyhow::Result<Capture> {
        let Screen {
            checkout, secrets, ..
        } = self.screen;
        let is_clean = |branch: &str| secrets.kind_in(branch).is_none();
        facts.position.branch.take_if(|branch| !is_clean(branch));
        let tree = checkout.edit_tree(&checkout.tree_of(parent)?, changes)?;
        if let Some(work) = &mut facts.work {
            work.caveats.earlier_branches.retain(|it| is_clean(it));
            for session in work.recap.iter_mut().flat_map(|it| &mut it.sessions) {
                for name in std::mem::take(&mut session.changed_files) {
                    let path = TreePath(name.clone().into_bytes());
                    let is_leaving =
                        changes.contains_key(&path) || checkout.entry_at(&tree, &path)?.is_some();
                    session.changed_files.extend(is_leaving.then_some(name));
                }
            }
        }
        // Some remotes take only commits by whoever pushes them.
        let address = Some(work.address.clone()).filter(|it| work.is_capture && it != OUR_ADDRESS);
        let commit = NewCommit {
            parent,
            agent: &work.agent,
            address: address.or_else(|| Some(checkout.committer_address())),
            message: &facts.message(&work.agent, secrets)?,
        };
        let commit = checkout.write_commit(&commit, &tree, work.made_at)?;
        Capture::read(checkout, &commit)
    }
}

/// The files that `work` deletes from git and still has on disk. A reader knows these names, and must keep the files.
fn taken_out_of_git(
    checkout: &Checkout,
    work: &Capture,
    changes: &Differences,
) -> anyhow::Result<Vec<TreePath>> {
    let mut paths: Paths = removals(changes).cloned().collect();
    let left_out = work.facts.left_out.iter();
    let ignored = left_out.filter(|it| it.reason == files::IGNORED);
    let ignored: Paths = ignored.map(|file| file.path.clone()).collect();
    if let Some(head) = work.head().filter(|_| !ignored.is_empty()) {
        paths.extend(checkout.deleted_among(head, &ignored)?);
    }
    paths.retain(|it| work.facts.omits(it));
    Ok(Vec::from_iter(paths))
}

/// The last copy from another repository that `work` goes on from.
fn last_given(checkout: &Checkout, work: &Capture) -> anyhow::Result<Option<Capture>> {
    let had = work.facts.work.iter().map(|it| &it.goes_on_from.latest);
    let copies = had
        .flat_map(|it| it.values())
        .filter(|it| it.edition.is_some());
    let last = copies.max_by_key(|mark| mark.order);
    Capture::if_any(checkout, last.map(|mark| &mark.commit))
}

fn edits_of(checkout: &Checkout, capture: Option<&Capture>) -> anyhow::Result<Differences> {
    capture.map_or(Ok(Differences::new()), |it| it.edits(checkout))
}
