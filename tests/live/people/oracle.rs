//! What a `resume` must end in, by the rules in the reference. It is worked out from files and git, and never from sdd.

use std::collections::BTreeSet;

use super::files::{self, Files, merge, merge_file};
use super::world::World;

#[derive(Clone, PartialEq)]
pub struct State {
    pub branch: String,
    pub head: String,
    pub files: Files,
}

/// A reason for which `resume` has to refuse.
pub type Cause = &'static str;

#[derive(Clone, PartialEq)]
pub enum Route {
    Switch,
    Stay,
    NewBranch(String),
}

/// What the taker had before it resumed.
pub struct Taker {
    pub state: State,
    /// Where it had the work's branch, if at all.
    pub tip: Option<String>,
    pub is_branch_in_other_worktree: bool,
    pub is_in_a_conflict: bool,
    /// The state in which the task last left this checkout.
    pub handed: Option<State>,
}

impl State {
    #[track_caller]
    pub fn must_be(&self, right: &Self, promise: &str) {
        assert_eq!(
            (&self.branch, &self.head),
            (&right.branch, &right.head),
            "{promise}"
        );
        assert!(
            self.files == right.files,
            "{promise}, but the files lack {:?} and have {:?}",
            files::only_in(&right.files, &self.files),
            files::only_in(&self.files, &right.files)
        );
    }
}

impl Taker {
    pub fn gets_edits(&self, route: &Route) -> bool {
        *route == Route::Stay || (*route == Route::Switch && self.is_branch_in_other_worktree)
    }
}

impl World {
    pub fn right_state(&self, taker: &Taker, work: &State, route: &Route) -> Result<State, Cause> {
        if taker.is_in_a_conflict {
            return Err("git is in the middle of something");
        }
        if taker.gets_edits(route) {
            return self.as_edits(&taker.state, work);
        }
        let (branch, head) = match route {
            Route::NewBranch(name) => (name.clone(), work.head.clone()),
            _ => (work.branch.clone(), self.right_tip(taker, work)?),
        };
        let target = self.work_on(&head, work, taker.handed.as_ref());
        let target = target.map_err(|_| "the taker's commits conflict")?;
        let files = merge(&self.ancestor(taker), &taker.state.files, &target);
        let files = files.map_err(|_| "the taker's edits conflict")?;
        Ok(State {
            branch,
            head,
            files,
        })
    }

    fn right_tip(&self, taker: &Taker, work: &State) -> Result<String, Cause> {
        let Some(tip) = &taker.tip else {
            return Ok(work.head.clone());
        };
        let beyond =
            |tip: &str, known: &str| self.look(&format!("git rev-list {tip} --not {known}"));
        let known = format!(
            "{} {}",
            work.head,
            taker.handed.as_ref().unwrap_or(work).head
        );
        let own = beyond(tip, &known);
        if own.is_empty() {
            Ok(work.head.clone())
        } else if beyond(&work.head, tip).is_empty() && beyond(tip, &work.head) == own {
            Ok(tip.clone())
        } else if beyond(tip, &format!("{known} --remotes")).is_empty() {
            Ok(work.head.clone())
        } else {
            Err("the branch has commits of its own")
        }
    }

    /// The work's edits on `tip`, in place of those that were handed over.
    fn work_on(
        &self,
        tip: &str,
        work: &State,
        handed: Option<&State>,
    ) -> Result<Files, files::Conflict> {
        if tip == work.head {
            return Ok(work.files.clone());
        }
        let [start, tip] = [&work.head, tip].map(|commit| self.files_in(commit));
        match handed.filter(|handed| handed.head == work.head) {
            Some(handed) => {
                let as_handed_over = merge(&start, &tip, &handed.files)?;
                merge(&handed.files, &as_handed_over, &work.files)
            }
            None => merge(&start, &tip, &work.files),
        }
    }

    /// HEAD, and each edit that was handed over and that its file still has.
    fn ancestor(&self, taker: &Taker) -> Files {
        let mut ancestor = self.files_in(&taker.state.head);
        let Some(handed) = &taker.handed else {
            return ancestor;
        };
        let start = self.files_in(&handed.head);
        for name in BTreeSet::from_iter(start.keys().chain(handed.files.keys())) {
            let [old, new, on_disk] =
                [&start, &handed.files, &taker.state.files].map(|it| it.get(name));
            let in_head = ancestor.get(name);
            let has_edit = merge_file([old, on_disk, new]).is_ok_and(|it| it.as_ref() == on_disk);
            if on_disk != in_head && (old.is_none() || has_edit) {
                match merge_file([old, in_head, new]) {
                    Ok(Some(file)) => _ = ancestor.insert(name.clone(), file),
                    Ok(None) => _ = ancestor.remove(name),
                    Err(_) => {}
                }
            }
        }
        ancestor
    }

    fn as_edits(&self, here: &State, work: &State) -> Result<State, Cause> {
        if here.files == work.files {
            return Ok(here.clone());
        }
        let shared = |with: &str| self.look(&format!("git merge-base {} {with}", work.head));
        let lacking = format!("git rev-list {} --not {}", shared("origin/main"), here.head);
        if !self.look(&lacking).is_empty() {
            return Err("edits cannot bring the commits of main");
        }
        let files = merge(
            &self.files_in(&shared(&here.head)),
            &here.files,
            &work.files,
        );
        Ok(State {
            files: files.map_err(|_| "the taker's changes conflict with the edits")?,
            ..here.clone()
        })
    }
}
