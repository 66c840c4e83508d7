//! What people do who also share their commits through the remote: they push branches, and land work on `main`.

use super::oracle::Lines;
use super::steps::{COMMIT, START_AFRESH};
use super::world::World;

impl World {
    pub fn push(&mut self) {
        if self.one_in(2) {
            self.push_branch();
        } else {
            self.land();
        }
    }

    fn push_branch(&mut self) {
        self.ok(&format!(
            "{COMMIT}; git push -qf origin HEAD:refs/heads/pr-{}",
            self.task
        ));
        self.tasks[self.task].has_pushed_branch = true;
    }

    /// All of the work so far goes into `main`, and the task goes on.
    fn land(&mut self) {
        self.pull();
        self.push_branch();
        let merge = self.one_of(&["--ff-only", "--no-ff --no-edit", "--squash"]);
        self.as_maintainer(&format!(
            "git fetch -q origin pr-{}; git merge -q {merge} FETCH_HEAD
            git diff --quiet --cached || commit Squashed; git push -q origin main",
            self.task
        ));
        let landed = self.ask("git ls-remote origin refs/heads/main | cut -f1");
        self.tasks[self.task].landed = Some(landed);
        self.tasks[self.task].lines_on_main = self.lines().of_task(self.task);
        match self.dice.u32(..4) {
            0 => self.pull(),
            1 => _ = self.ok(&format!("git fetch -q; {START_AFRESH}")),
            // Git itself cannot tell what is new on a branch that goes on after its squash.
            _ if merge == "--squash" => self.pull(),
            2 => _ = self.ok("git fetch -q"),
            _ => {}
        }
    }

    /// The taker may look at the pushed branch first, which is often an older state of the work.
    pub fn maybe_follow_pushed_branch(&mut self) {
        if self.tasks[self.task].has_pushed_branch && self.one_in(2) {
            let follow = self.one_of(&[
                "git merge -q --ff-only FETCH_HEAD || true",
                "git reset -q --hard FETCH_HEAD; git clean -qfd",
            ]);
            self.ok(&format!("git fetch -q origin pr-{}; {follow}", self.task));
        }
    }

    /// A checkout that lacks what has landed cannot always be given the work. Then it has to be told, and pulls.
    pub fn catch_up_with_landed_work(&mut self) {
        let task = &self.tasks[self.task];
        let (Some(landed), work) = (task.landed.clone(), task.lines.clone()) else {
            return;
        };
        if self.succeeds(&format!("git merge-base --is-ancestor {landed} HEAD")) {
            return;
        }
        let before = self.lines();
        let run = self.run("sdd resume $T");
        let after: Lines = self.lines();
        if run.code != Some(0) {
            run.fails(5, "which this checkout lacks");
            after.must_be(&before, "a refusal changes nothing");
        } else if !run.stderr.contains("which this checkout lacks") {
            after.of_task(self.task).must_be(&work, "the work arrives");
        }
        let others = before.of_others(self.task);
        after
            .of_others(self.task)
            .must_be(&others, "nothing else changes");
        self.pull();
    }
}
