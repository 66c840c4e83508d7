//! What happens in a checkout while it waits, and how it then takes a task.

use super::giving::Given;
use super::oracle::{Cause, Route, State, Taker};
use super::steps::{COMMIT, STASH, WIPE};
use super::world::{NAMES, World};

/// A conflict is given up, the edits are stashed, and the work comes on a new branch.
const MOST_REFUSALS: usize = 3;
const REFUSED: i32 = 5;

impl World {
    pub fn take(&mut self, given: &Given) {
        let giver = self.here;
        self.here = (giver + self.dice.usize(1..NAMES.len())) % NAMES.len();
        self.wait(&given.work);
        let mut command = match given.is_held {
            true => "sdd resume $T --take".to_owned(),
            false => {
                self.ok("sdd sync");
                "sdd resume $T".to_owned()
            }
        };
        if self.one_in(8) {
            command += " --no-switch";
        }
        let mut refusals = 0;
        while let Some(hint) = self.try_to_resume(&command, &given.work) {
            refusals += 1;
            assert!(refusals <= MOST_REFUSALS, "the hints lead nowhere");
            if hint.starts_with("sdd resume") {
                command = hint;
            } else {
                self.ok(&hint);
            }
        }
        self.task().holder = self.here;
        self.task().branch = self.state().branch;
        self.here = giver;
        self.go_on_without_the_task(given);
    }

    fn wait(&mut self, work: &State) {
        if self.one_in(2) {
            return;
        }
        self.give_up_conflict();
        if self.one_in(3) {
            self.run(&format!(
                "git fetch -q; git switch -q {}; git pull -q --ff-only",
                work.branch
            ));
        }
        for _ in 0..self.dice.usize(..4) {
            self.use_git();
        }
        if self.one_in(3) {
            self.ok("stop");
        }
    }

    /// A giver who has not heard of a takeover makes a fork.
    fn go_on_without_the_task(&mut self, given: &Given) {
        if self.one_in(2) {
            return;
        }
        self.give_up_conflict();
        match self.one_of(&[
            WIPE,
            STASH,
            COMMIT,
            "git reset -q --hard origin/main",
            "",
            "",
        ]) {
            "" => (0..2).for_each(|_| self.use_git()),
            habit => _ = self.ok(habit),
        }
        self.ok("stop; sdd sync");
        self.task().has_forked = given.is_held;
    }

    /// Returns the command in the first hint, if `resume` refuses.
    fn try_to_resume(&mut self, command: &str, work: &State) -> Option<String> {
        let route = match command.split_once("--branch ") {
            Some((_, name)) => Route::NewBranch(name.to_owned()),
            None if command.contains("--no-switch") => Route::Stay,
            None => Route::Switch,
        };
        let taker = self.taker(work);
        let (everything, private) = (self.everything(), self.private());
        if self.one_in(5) {
            self.fail_to_resume(command, &everything);
        }
        let run = self.run(command);
        let right = self.right_state(&taker, work, &route);

        if run.code == Some(REFUSED) {
            assert_eq!(self.everything(), everything, "a refusal changes nothing");
            let listed = self.ok("sdd inbox --json").json()["tasks"].to_string();
            assert!(
                !listed.contains(&self.task().id),
                "a refusal claims nothing"
            );
            let cause = right
                .err()
                .or_else(|| self.other_cause(&taker, work, &route));
            self.outcomes.push(match cause {
                Some(cause) => format!("refused, since {cause}"),
                None => format!(
                    "refused with no cause, in seed {}: {}",
                    self.seed, run.stderr
                ),
            });
            let hint = run.stderr.lines().find(|line| line.starts_with("hint: "));
            let hint = hint.and_then(|line| line.split('`').nth(1));
            return Some(hint.expect("a refusal has a way out").to_owned());
        }

        run.ok();
        let right = right.unwrap_or_else(|cause| panic!("it was not refused, though {cause}"));
        self.state().must_be(&right, "the work arrives");
        assert_eq!(self.private(), private, "ignored files stay");
        let manner = match (taker.gets_edits(&route), right == *work) {
            (true, _) => "arrived as edits",
            (false, true) => "arrived as it was left",
            (false, false) if route == Route::Switch => "arrived beside the taker's own changes",
            (false, false) => "arrived on a new branch",
        };
        self.outcomes.push(manner.to_owned());
        if right != taker.state && self.one_in(4) {
            self.ok("sdd undo");
            self.state().must_be(&taker.state, "a resume can be undone");
            self.ok(command);
            self.state().must_be(&right, "the work arrives again");
        }
        None
    }

    fn taker(&self, work: &State) -> Taker {
        let format = "--format='%(objectname) %(worktreepath)'";
        let listed = self.look(&format!(
            "git for-each-ref {format} refs/heads/{}",
            work.branch
        ));
        let mut words = listed.split_whitespace();
        let state = self.state();
        // Git does not let a second worktree switch to a branch that is being rebased, though it lists none for that.
        let rebased = self.look(
            "cd $(git rev-parse --git-common-dir); cat {.,worktrees/*}/rebase-merge/head-name 2> /dev/null || true",
        );
        let is_being_rebased = rebased
            .lines()
            .any(|it| it == format!("refs/heads/{}", work.branch));
        Taker {
            tip: words.next().map(str::to_owned),
            is_branch_in_other_worktree: (words.next().is_some() || is_being_rebased)
                && state.branch != work.branch,
            is_in_a_conflict: self.is_in_a_conflict(),
            handed: self.tasks[self.task].handed[self.here].clone(),
            state,
        }
    }

    /// The refusals that depend on more than the files and commits of this task.
    fn other_cause(&self, taker: &Taker, work: &State, route: &Route) -> Option<Cause> {
        let status = self.look("git status --porcelain | tr ' ' .");
        let is_only_staged = |line: &str| !line[..2].contains(['.', '?']);
        let other = &self.tasks[1 - self.task];
        let has_had_other = other.holder == self.here || other.handed[self.here].is_some();
        let is_leaving = *route != Route::Switch || taker.state.branch != work.branch;
        let is_on_others_branch = other.holder == self.here && other.branch == taker.state.branch;
        if taker.gets_edits(route) && *route == Route::Switch && is_on_others_branch {
            Some("it would become another task's work")
        } else if taker.gets_edits(route) {
            let has_had_work = taker.handed.is_some();
            has_had_work.then_some("edits cannot replace earlier work")
        } else if has_had_other && is_leaving && !status.is_empty() {
            Some("another task's edits would go along")
        } else {
            let is_at_risk = status.lines().any(is_only_staged);
            is_at_risk.then_some("a version is only staged")
        }
    }

    fn fail_to_resume(&mut self, command: &str, before: &str) {
        let fault = self.one_of(&["signal=KILL", "error=ENOSPC"]);
        let nth = self.dice.u32(1..12);
        let run = self.run(&format!(
            "exec strace -o /dev/null -e trace=/^rename -e inject=/^rename:{fault}:when={nth} {command}"
        ));
        // strace counts each kind of rename apart, so a second fault may hit while the first is taken back.
        let has_owned_up = run.stderr.contains("the next try will put them back");
        if run.code.is_some_and(|code| code != 0) && !has_owned_up {
            assert_eq!(self.everything(), before, "a failure changes nothing");
        }
    }
}
