//! What a task's holder does, up to handing it over. Nobody runs a command that captures but by the throw of the dice.

use super::oracle::State;
use super::steps::{COMMIT, STASH, WIPE};
use super::world::World;
use crate::support::github_token;

pub struct Given {
    pub work: State,
    /// The giver still holds the task, as after a crash.
    pub is_held: bool,
}

impl World {
    pub fn turn_to_a_task(&mut self) {
        self.task = self.dice.usize(..self.tasks.len());
        self.here = self.task().holder;
        self.captured = None;
        self.give_up_conflict();
        let branch = self.task().branch.clone();
        if self.state().branch != branch {
            self.set_edits_aside();
            // A worktree and its clone cannot be on one branch.
            let other = format!("again-{}", self.fresh());
            self.ok(&format!(
                "git switch -q {branch} || git switch -qc {other} {branch}"
            ));
        }
    }

    pub fn work_for_a_while(&mut self) {
        for _ in 0..self.dice.usize(..9) {
            match self.dice.u32(..20) {
                0 => self.save(),
                1 | 2 => self.end_a_turn(),
                3 => self.branch_off(),
                4 => self.make_a_detour(),
                5 => self.resume_own_work(),
                _ => self.use_git(),
            }
        }
    }

    pub fn give(&mut self) -> Given {
        // A new holder who changes nothing yields to what a former one has added.
        if std::mem::take(&mut self.task().has_forked) {
            self.write();
            self.captured = None;
        }
        let way = self.dice.u32(..10);
        let is_held = way < 3;
        let work = match way {
            _ if is_held => self.sync_and_vanish(),
            3 => self.give_from_another_branch(),
            4 => self.give_in_a_rebase(),
            5 => self.give_with_a_secret(),
            _ => self.release(),
        };
        let here = self.here;
        self.task().handed[here] = Some(work.clone());
        Given { work, is_held }
    }

    /// Runs `script`. A person who is told that the task is on another branch moves it here, and runs it again.
    fn capture_with(&mut self, script: &str) {
        let run = self.run(script);
        let way_out = format!("`sdd accept {}`", self.task().id);
        if run.stdout.contains(&way_out) || run.stderr.contains(&way_out) {
            self.outcomes
                .push("told that the task is on another branch".to_owned());
            self.ok(&format!("sdd accept $T; {script}"));
        } else {
            self.require_success(run);
        }
    }

    fn save(&mut self) {
        self.capture_with("save");
        self.captured = Some(self.state());
    }

    /// Only after a note on this branch is it certain that the hook captures for the task.
    fn end_a_turn(&mut self) {
        self.ok("stop");
        let state = self.state();
        let known = self.captured.take();
        self.captured = known
            .filter(|it| it.branch == state.branch)
            .and(Some(state));
    }

    fn branch_off(&mut self) {
        let branch = format!("next-{}", self.fresh());
        self.ok(&format!("git switch -qc {branch}"));
        self.captured = None;
    }

    fn make_a_detour(&mut self) {
        let branch = format!("side-{}", self.fresh());
        self.set_edits_aside();
        self.ok(&format!("git switch -qc {branch} origin/main"));
        self.write();
        let capture = self.one_of(&["stop", "save", "sdd sync", "true"]);
        self.ok(capture);
        self.set_edits_aside();
        self.ok("git switch -q -");
        self.captured = None;
    }

    /// Nothing is written over the checkout's own work, unless that is clean and at the captured commit.
    fn resume_own_work(&mut self) {
        let Some(captured) = self.captured.take() else {
            return;
        };
        if self.one_in(2) {
            self.ok(WIPE);
        }
        let mut right = self.state();
        if right.head == captured.head && right.files == self.files_in("HEAD") {
            right = captured;
        }
        self.ok("sdd resume $T");
        self.state()
            .must_be(&right, "a checkout keeps its own work");
        self.outcomes.push("resumed its own work".to_owned());
    }

    fn release(&mut self) -> State {
        self.capture_with("sdd task release $T");
        self.ok("sdd sync");
        self.state()
    }

    fn sync_and_vanish(&mut self) -> State {
        self.write();
        self.capture_with("sdd sync");
        self.state()
    }

    /// People turn to something else, and only then remember to hand the task back.
    fn give_from_another_branch(&mut self) -> State {
        // A task that has no edit yet goes along to any branch.
        let has_edits = |it: &State| it.files != self.files_in(&it.head);
        let Some(captured) = self.captured.clone().filter(has_edits) else {
            return self.release();
        };
        let before = self.state();
        self.set_edits_aside();
        let left = self.state();
        let has_new_commits = left.head != captured.head;
        self.ok(&format!("git switch -q aside-{}", self.name()));
        if has_new_commits {
            let release = self.run("sdd task release $T");
            if release.code == Some(0) {
                assert!(left.files == before.files, "the tip is not all of the work");
                self.ok("sdd sync");
                self.ok("git switch -q -");
                return left;
            }
            release.fails(5, &captured.branch);
            let has_cause = self.may_have_edits_beside(&captured.branch);
            assert!(has_cause, "the tip is all of the work");
            self.ok("git switch -q -");
            return self.release();
        }
        self.ok("give");
        self.ok("git switch -q -");
        captured
    }

    fn give_in_a_rebase(&mut self) -> State {
        if !self.commit_a_conflict() {
            return self.release();
        }
        let before = self.state();
        self.run("git pull -q --rebase origin main")
            .fails(1, "conflict");
        self.release();
        before
    }

    fn give_with_a_secret(&mut self) -> State {
        let work = self.state();
        self.ok(&format!("echo {} > token", github_token()));
        self.release();
        self.ok("rm token");
        work
    }

    pub fn set_edits_aside(&mut self) {
        let script = self.one_of(&[COMMIT, STASH]);
        self.ok(script);
    }
}
