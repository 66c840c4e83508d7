//! What people do, and what each `resume` has to give them.

use super::oracle::{Lines, SHARED};
use super::world::{NAMES, World};

/// Git's autostash gives up where an untracked file is in its way.
const PULLS: [&str; 2] = [
    "git add -A; git pull -q --autostash --rebase origin main",
    "git add -A; git pull -q --autostash --no-rebase --no-edit origin main",
];
pub const COMMIT: &str = "git add -A; git commit -q --allow-empty -m Task";
const WIPE: &str = "git reset -q --hard; git clean -qfd";
pub const START_AFRESH: &str = "git reset -q --hard origin/main; git clean -qfd";
const HAS_OWN_COMMIT: &str = "git log -1 --format=%s | grep -q ^Task && ! git -C ../origin.git merge-base --is-ancestor $(git rev-parse HEAD) main";

/// Where the giver left the work.
struct Left {
    branch: String,
    head: String,
}

impl World {
    pub fn work_for_a_while(&mut self) {
        self.turn_to_a_task();
        self.edit();
        for _ in 0..self.dice.usize(..4) {
            match self.dice.u32(..if self.has_pushes { 27 } else { 17 }) {
                0..=2 => self.edit(),
                3..=5 => self.commit(),
                6 | 7 => self.pull(),
                8 => self.rewrite_history(),
                9 => self.branch_off(),
                10 => self.make_a_detour(),
                11 => self.lose_edits(),
                12 => _ = self.ok(WIPE),
                13 => self.restore_and_undo(),
                14 => self.checkouts[self.here].clock_minutes = self.dice.i32(-90..90),
                15 => self.capture(),
                16 => self.go_on_and_read_the_note(),
                _ => self.push(),
            }
        }
        self.remember_lines();
    }

    pub fn hand_over(&mut self) {
        self.turn_to_a_task();
        let left = self.give();
        self.tidy_up();

        self.here = (self.here + self.dice.usize(1..NAMES.len())) % NAMES.len();
        let task = &self.tasks[self.task];
        let has_work = task.lines != task.lines_on_main;
        let switch = has_work && self.one_in(3);
        if switch && self.one_in(2) {
            self.leave_branch();
        } else {
            self.go_to_branch();
            self.maybe_follow_pushed_branch();
        }
        if self.one_in(3) {
            self.pull();
        }
        self.ok("sdd sync");
        if !(switch && self.take_with_switch(&left)) {
            self.go_to_branch();
            self.resume();
        }
        self.tasks[self.task].holder = self.here;
        self.checkouts[self.here].stashes[self.task] = None;
    }

    fn turn_to_a_task(&mut self) {
        self.task = self.dice.usize(..self.tasks.len());
        self.here = self.tasks[self.task].holder;
        if self.checkouts[self.here].at == Some(self.task) {
            return;
        }
        self.go_to_branch();
        let task = self.task;
        match self.checkout().stashes[task].take() {
            Some(stash) if self.one_in(2) => _ = self.ok(&format!("git stash apply -q {stash}")),
            _ => self.resume(),
        }
    }

    fn remember_lines(&mut self) {
        self.tasks[self.task].lines = self.lines().of_task(self.task);
    }

    fn file(&mut self) -> String {
        format!("t{}/{}", self.task, self.dice.u32(..4))
    }

    fn edit(&mut self) {
        let file = self.file();
        let other = self.file();
        match self.dice.u32(..6) {
            0 => _ = self.ok(&format!("rm -f {file}")),
            1 => _ = self.run(&format!("mv -n {file} {other}")),
            _ => self.write(),
        }
    }

    /// Writes something that no checkout has had.
    fn write(&mut self) {
        let owner = format!("t{}", self.task);
        let script = if self.one_in(2) {
            self.change_shared_line(&owner)
        } else {
            let file = self.file();
            format!("mkdir -p {owner}; echo Text {} > {file}", self.fresh())
        };
        self.ok(&script);
    }

    fn change_shared_line(&mut self, owner: &str) -> String {
        let places = (0..SHARED.len()).filter(|place| SHARED[*place] == owner);
        let place = self.dice.choice(places.collect::<Vec<_>>()).unwrap();
        let line = 4 * place + 1;
        format!("sed -i '{line}s/.*/{owner} text {}/' shared", self.fresh())
    }

    fn commit(&mut self) {
        let some = "git commit -q --allow-empty -am Task";
        let script = self.one_of(&[COMMIT, COMMIT, some, "git add -A"]);
        self.ok(script);
    }

    pub fn pull(&mut self) {
        if !self.one_in(4) {
            let edit = self.change_shared_line("up");
            let name = self.fresh();
            self.as_maintainer(&format!(
                "{edit}; echo Up {name} > up/{name}; commit; git push -q origin main"
            ));
        }
        let pull = self.one_of(&PULLS);
        if self.tasks[self.task].landed.is_none() {
            self.ok(pull);
        } else if !self.succeeds(&format!("{pull}; test -z \"$(git ls-files --unmerged)\"")) {
            // An older state of the work here has met the one that has landed.
            self.ok(&format!(
                "git rebase --abort || git merge --abort || true; {START_AFRESH}"
            ));
        }
    }

    fn rewrite_history(&mut self) {
        let rewrite = self.one_of(&[
            "git add -A; git commit -q --allow-empty --amend -m Task-amended",
            "git reset -q HEAD~",
            "git reset -q --soft HEAD~",
            "git reset -q --hard HEAD~",
        ]);
        self.ok(&format!("if {HAS_OWN_COMMIT}; then {rewrite}; fi"));
    }

    /// A hook follows the task to a new branch if its edits came along, and a note does in any case.
    fn branch_off(&mut self) {
        let has_note = self.one_in(2);
        if !has_note {
            self.write();
            self.capture();
        }
        let task = self.task;
        let branch = format!("task-{task}-{}", self.fresh());
        self.ok(&format!("git switch -qc {branch}"));
        self.arrive();
        self.write();
        self.ok(if has_note { "save" } else { "stop" });
    }

    /// An agent saves a note, or ends a turn in which it wrote something.
    fn capture(&mut self) {
        if self.one_in(2) {
            self.ok("save");
        } else {
            self.write();
            self.ok("stop");
        }
        self.remember_lines();
    }

    /// A task that has no work yet goes along to any branch, so this one gets some first.
    fn make_a_detour(&mut self) {
        self.write();
        self.capture();
        let name = self.fresh();
        let keep = self.one_of(&[COMMIT, "git stash -qu"]);
        self.ok(&format!(
            "git stash -qu; git switch -qc side-{name} origin/main
            echo Side {name} | tee side > up/0; stop; {keep}; stop; git switch -q -"
        ));
        self.resume();
    }

    fn lose_edits(&mut self) {
        self.capture();
        let accident = self.one_of(&[WIPE, "git reset -q --hard", "git stash -qu; stop"]);
        self.ok(accident);
        self.resume();
    }

    /// No hook sees what is committed after the note, and `resume` must not take that back.
    fn go_on_and_read_the_note(&mut self) {
        self.capture();
        self.edit();
        self.write();
        self.ok(COMMIT);
        self.remember_lines();
        self.resume();
    }

    fn restore_and_undo(&mut self) {
        let before = self.lines();
        let listed = self.ok("sdd work list --task $T --json").json();
        let Some(capture) = self.dice.choice(listed["captures"].as_array().unwrap()) else {
            return;
        };
        self.ok(&format!("sdd work restore {}", capture["commit"]));
        if self.lines() != before {
            self.ok("sdd undo");
        }
        self.lines().must_be(&before, "a restore can be undone");
    }

    /// Puts away what is uncommitted, for the task whose branch this is.
    fn leave_branch(&mut self) {
        let Some(task) = self.checkout().at.take() else {
            return;
        };
        let next = std::mem::replace(&mut self.task, task);
        if self.tasks[task].holder == self.here && task != next {
            self.write();
            self.capture();
        }
        if self.one_in(2) {
            self.ok(COMMIT);
        } else {
            // Git cannot apply a stash in which a file is both staged as deleted and untracked.
            let stash = self.ask(
                "git reset -q
                if [ -n \"$(git status --short)\" ]; then git stash -qu; git rev-parse stash; fi",
            );
            self.checkout().stashes[task] = Some(stash).filter(|stash| !stash.is_empty());
        }
        self.task = next;
        self.ok("git switch -q --detach origin/main");
    }

    fn go_to_branch(&mut self) {
        let task = self.task;
        if self.checkout().at == Some(task) {
            return;
        }
        self.leave_branch();
        let usual = match task {
            0 => self.one_of(&["main", "task-0"]),
            _ => "task-1",
        };
        let known = self.checkout().branches[task].clone();
        let branch = known.unwrap_or(usual.to_owned());
        // The worktree and its clone cannot be on one branch.
        let other = format!("task-{task}-{}", self.fresh());
        self.ok(&format!(
            "git switch -q --no-guess {branch} || git switch -qc {branch} || git switch -qc {other} {branch}"
        ));
        self.arrive();
    }

    fn arrive(&mut self) {
        let task = self.task;
        self.checkout().branches[task] = Some(self.ask("git branch --show-current"));
        self.checkout().at = Some(task);
    }

    fn give(&mut self) -> Left {
        self.remember_lines();
        match self.dice.u32(..6) {
            0 => _ = self.ok("save; give"),
            1 => _ = self.ok("give"),
            2 => self.give_with_a_file_left_out(),
            3 => return self.give_from_another_branch(),
            _ => {
                self.capture();
                self.ok("give --no-work");
            }
        }
        self.left()
    }

    fn left(&mut self) -> Left {
        Left {
            branch: self.ask("git branch --show-current"),
            head: self.ask("git rev-parse HEAD"),
        }
    }

    /// People turn to something else, and only then remember to hand the task back.
    fn give_from_another_branch(&mut self) -> Left {
        self.write();
        self.capture();
        let left = self.left();
        let name = self.fresh();
        self.ok(&format!(
            "git stash -qu; git switch -qc side-{name} origin/main
            echo Side {name} > side; give; rm side; git switch -q -"
        ));
        left
    }

    /// The taker is to get the version from before the file had a password in it.
    fn give_with_a_file_left_out(&mut self) {
        let file = self.file();
        let name = self.fresh();
        self.ok(&format!(
            "mkdir -p t{}; echo Text {name} > {file}; stop",
            self.task
        ));
        self.remember_lines();
        self.ok(&format!(
            "echo postgres://app:devpass@localhost/test >> {file}; give; sed -i /devpass/d {file}"
        ))
        .says(&file);
    }

    fn tidy_up(&mut self) {
        let habits = [
            "true",
            "true",
            "stop",
            WIPE,
            "git stash -qu",
            COMMIT,
            START_AFRESH,
        ];
        let habit = self.one_of(&habits);
        self.ok(habit);
    }

    fn resume(&mut self) {
        self.catch_up_with_landed_work();
        let before = self.lines();
        self.maybe_fail_to_resume("", &before);
        self.ok("sdd resume $T");
        self.check(&before, &before.of_others(self.task));
    }

    /// Returns false if the branch here stands in the way, and `resume` has refused.
    fn take_with_switch(&mut self, Left { branch, head }: &Left) -> bool {
        let is_elsewhere = format!(
            "[ \"$(git branch --show-current)\" != {branch} ] && git worktree list | grep -F '[{branch}]'"
        );
        let has_diverged = format!(
            "git rev-parse -q --verify refs/heads/{branch} &&
            ! git merge-base --is-ancestor {head} {branch} && ! git merge-base --is-ancestor {branch} {head}"
        );
        let is_in_the_way = self.succeeds(&format!("({is_elsewhere}) || ({has_diverged})"));
        // What is staged and in no file would be lost, so a person stages the files as they are.
        self.ok("git add -u");
        let before = self.lines();
        if is_in_the_way {
            self.run("sdd resume $T --switch").fails(5, branch);
            self.lines().must_be(&before, "a refusal changes nothing");
            return false;
        }
        self.maybe_fail_to_resume("--switch", &before);
        self.ok("sdd resume $T --switch");
        self.arrive();
        self.ok(&format!(
            "test $(git branch --show-current) = {branch}; git merge-base --is-ancestor {head} HEAD"
        ));
        let committed = Lines::in_head(&self.ask("git grep -n '' HEAD"));
        self.check(
            &before,
            &committed.of_others(self.task).and(before.private()),
        );
        true
    }

    fn maybe_fail_to_resume(&mut self, option: &str, before: &Lines) {
        if !self.one_in(4) {
            return;
        }
        let fault = self.one_of(&["signal=KILL", "error=ENOSPC"]);
        let nth = self.dice.u32(1..12);
        let run = self.run(&format!(
            "exec strace -o /dev/null -e trace=/^rename -e inject=/^rename:{fault}:when={nth} sdd resume $T {option}"
        ));
        // strace counts each kind of rename apart, so a second fault may hit while the first is taken back.
        let has_owned_up = run.stderr.contains("the next try will put them back");
        if run.code.is_some_and(|code| code != 0) && !has_owned_up {
            self.lines().must_be(before, "a failure changes nothing");
        }
    }

    fn check(&mut self, before: &Lines, of_others: &Lines) {
        let after = self.lines();
        let of_task = after.of_task(self.task);
        of_task.must_be(&self.tasks[self.task].lines, "the work arrives");
        let rest = after.of_others(self.task);
        rest.must_be(of_others, "nothing else changes");
        if after != *before && self.one_in(2) {
            self.ok("sdd undo");
            self.lines().must_be(before, "a resume can be undone");
            self.ok("sdd undo");
            self.lines().must_be(&after, "an undo can be undone");
        }
    }
}
