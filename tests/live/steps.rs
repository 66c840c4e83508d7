//! A seeded model test. Two sessions and a person work in one checkout, and then walk back with `undo`.
//!
//! Its oracle is a plain copy of the files and refs before each action. `SDD_SEEDS=0..500` chooses the seeds.

use std::collections::BTreeMap;

use crate::support::seeds::play_seeds;
use crate::support::session::Session;
use crate::support::*;

const CLIENTS: [&str; 2] = ["claude", "codex"];
const ACTIONS: usize = 10;

/// The files that the person types in start with `typed`, and no command of an agent's names them.
const COPY: &str = "grep -rs '' shared || true; git rev-parse HEAD --symbolic-full-name HEAD
    git for-each-ref refs/heads; git stash list --format='%H %gs'";
const EVERYTHING: &str = "grep -r '' typed*; git ls-files --stage";

const START: &str = "mkdir shared; for n in 0 1 2; do seq 20 > shared/$n; done; touch shared/kept; git add -A; git commit -qm Start
    for n in 1 2; do echo $n >> shared/kept; git commit -qam More; done
    git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q
    git switch -qc side; sed -i 1s/$/-side/ shared/0; git commit -qam Side; git switch -qc work main; echo Mine > typed";

/// `FILE`, `LINE` and `MARK` are chosen anew each time. A command that fails has changed nothing, or is a step as it stands.
const COMMANDS: [&str; 19] = [
    "sed -i LINEs/$/-MARK/ FILE",
    "echo MARK > shared/MARK; echo MARK >> FILE",
    "rm FILE",
    "git add -A shared; git commit -qm MARK",
    "echo MARK >> FILE; git add -A shared; git commit -qm MARK",
    "git add -A shared; git commit -q --amend -m MARK",
    "git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git reset -q HEAD~",
    "git switch -qc MARK",
    "git switch -q side",
    "git switch -q work",
    "git stash -q -m MARK",
    "git stash -qu -m MARK -- shared",
    "git diff --quiet HEAD; git stash pop -q || git reset -q --merge",
    "git stash drop -q",
    "git branch -D $(git branch --format='%(refname:short)' | grep -v main | head -n 1)",
    "git rebase -q side",
    "git push -qf origin HEAD",
];

struct Action {
    author: usize,
    /// Its session was killed, so only the person can take it back.
    is_orphan: bool,
    before: String,
    after: String,
    /// It pushed, or gave a branch commits that a remote had.
    may_be_refused: bool,
}

struct Play {
    dice: fastrand::Rng,
    project: Sandbox,
    sessions: Vec<Session>,
    actions: Vec<Action>,
    typed: BTreeMap<String, String>,
    story: Vec<String>,
    outcomes: Vec<String>,
}

impl Play {
    fn new(seed: u64) -> Self {
        let project = Sandbox::using("");
        project.shell(START).ok();
        let mut sessions = Vec::from(CLIENTS.map(|client| Session::start(&project, client)));
        for session in &mut sessions {
            session.prompt("Go");
        }
        Self {
            dice: fastrand::Rng::with_seed(seed),
            project,
            sessions,
            actions: Vec::new(),
            typed: BTreeMap::new(),
            story: vec![format!("seed {seed}")],
            outcomes: Vec::new(),
        }
    }

    fn copy(&self) -> String {
        let copy = self.project.shell(COPY).stdout;
        // Within a file, and among the stashes, the order matters.
        let mut lines: Vec<&str> = copy.lines().collect();
        lines.sort_by_key(|line| {
            line.strip_prefix("shared/")
                .and_then(|it| it.split(':').next())
        });
        lines.join("\n")
    }

    fn person_may_type(&mut self) {
        if self.dice.usize(..3) == 0 {
            let (file, text) = (
                format!("typed-{}", self.dice.usize(..3)),
                self.story.len().to_string(),
            );
            self.story.push(format!("the person writes {file}"));
            self.project.write(&file, &text);
            self.typed.insert(file, text);
        }
    }

    fn act(&mut self) {
        self.person_may_type();
        let author = self.dice.usize(..2);
        let before = self.copy();
        let head = self.project.git("rev-parse HEAD");
        let published = || self.project.git("for-each-ref refs/remotes");
        let published_before = published();
        let file = format!("shared/{}", self.dice.usize(..3));
        let is_edit = self.dice.usize(..5) == 0;
        let command = if is_edit {
            "echo MARK >> FILE"
        } else {
            COMMANDS[self.dice.usize(..COMMANDS.len())]
        };
        let command = command
            .replace("FILE", &file)
            .replace("LINE", &[1, 10][self.dice.usize(..2)].to_string())
            .replace("MARK", &format!("m{}", self.story.len()));
        self.story.push(format!("{}: {command}", CLIENTS[author]));

        let input = if is_edit {
            let input = self.sessions[author].begin_edit(&file);
            self.person_may_type();
            input
        } else {
            self.sessions[author].begin(&command)
        };
        self.sessions[author].run(&command);
        let is_rebasing = |project: &Sandbox| project.root.join(".git/rebase-merge").exists();
        let is_killed = !is_rebasing(&self.project) && self.dice.usize(..8) == 0;
        if !is_killed {
            self.sessions[author].hook("step", input);
        }
        let has_rebased = is_rebasing(&self.project);
        while is_rebasing(&self.project) {
            self.person_may_type();
            self.story.push("it settles a conflict".to_owned());
            self.sessions[author]
                .attempt("git add -A shared; GIT_EDITOR=true git rebase --continue");
        }

        let after = self.copy();
        let has_pushed = self.project.git("for-each-ref refs/remotes") != published_before;
        if after != before || has_pushed || has_rebased {
            let gained = |but: &str| self.project.git(&format!("rev-list {head}..HEAD {but}"));
            let has_gained_published =
                command.contains("rebase") && gained("") != gained("--not --remotes");
            self.actions.push(Action {
                author,
                is_orphan: false,
                before,
                after,
                may_be_refused: has_pushed || has_gained_published,
            });
        }
        if is_killed {
            self.story
                .push("it is killed before its hook, and another session starts".to_owned());
            self.sessions[author] = Session::start(&self.project, CLIENTS[author]);
            self.sessions[author].prompt("Go on");
            let own = self.actions.iter_mut().filter(|it| it.author == author);
            own.for_each(|action| action.is_orphan = true);
        }
    }

    /// The other session edits a file of its own, which stays while the first takes its action back and has it again.
    fn undo_out_of_turn(&mut self) {
        let at = self.actions.len() - 1;
        let author = self.actions[at].author;
        self.story.push("the other session edits a file".to_owned());
        self.sessions[1 - author].write("aside", "Aside");
        for command in ["sdd undo", "sdd redo"] {
            let was_done = self.run(Some(author), command);
            self.check(
                was_done && self.project.root.join("aside").exists(),
                "the wrong step has gone",
            );
            let Action { before, after, .. } = &self.actions[at];
            self.expect(if command == "sdd undo" { before } else { after });
        }
        let was_done = self.run(Some(1 - author), "sdd undo");
        self.check(
            was_done && !self.project.root.join("aside").exists(),
            "the edit is still there",
        );
    }

    /// Runs `command` as a session or as the person. Returns whether it was done.
    fn run(&mut self, caller: Option<usize>, command: &str) -> bool {
        self.person_may_type();
        let everything = |play: &Self| play.copy() + &play.project.shell(EVERYTHING).stdout;
        let before = everything(self);
        let (code, output) = match caller {
            Some(session) => self.sessions[session].attempt(command),
            None => {
                let run = self.project.shell(command);
                (run.code.unwrap(), run.stdout + &run.stderr)
            }
        };
        self.story.push(format!("{caller:?}: {command}\n{output}"));
        self.check(
            code == 0 || everything(self) == before,
            "a refusal has changed something",
        );
        self.check([0, 1, 5].contains(&code), "it has failed");
        let is_kept = |(file, text): (&String, &String)| self.project.read(file) == *text;
        self.check(
            self.typed.iter().all(is_kept),
            "the person's typing is gone",
        );
        self.outcomes.push(format!("{command}: exit {code}"));
        code == 0
    }

    #[track_caller]
    fn check(&self, holds: bool, complaint: &str) {
        assert!(holds, "{complaint}\n{}", self.story.join("\n"));
    }

    #[track_caller]
    fn expect(&self, copy: &str) {
        let now = self.copy();
        let lacks = |one: &str, other: &str| {
            Vec::from_iter(
                one.lines()
                    .filter(|it| !other.lines().any(|line| line == *it)),
            )
            .join("\n")
        };
        self.check(
            now == copy,
            &format!(
                "it lacks\n{}\nand has\n{}",
                lacks(copy, &now),
                lacks(&now, copy)
            ),
        );
    }

    /// Returns how many actions are left.
    fn walk_back(&mut self) -> usize {
        for at in (0..self.actions.len()).rev() {
            let Action {
                author,
                is_orphan,
                may_be_refused,
                ..
            } = self.actions[at];
            let caller = Some(author).filter(|_| !is_orphan && self.dice.bool());
            let was_done = self.run(caller, "sdd undo");
            self.check(was_done || may_be_refused, "it was refused with no cause");
            if !was_done {
                return at + 1;
            }
            self.expect(&self.actions[at].before);
        }
        let was_done = self.run(None, "sdd undo");
        self.check(!was_done, "it has taken back more than there was");
        0
    }
}

fn play(seed: u64) -> Vec<String> {
    let mut play = Play::new(seed);
    for _ in 0..ACTIONS {
        play.act();
        let is_plain = play
            .actions
            .last()
            .is_some_and(|it| !it.is_orphan && !it.may_be_refused);
        if is_plain && play.dice.usize(..10) == 0 {
            play.undo_out_of_turn();
        }
    }
    for at in play.walk_back()..play.actions.len() {
        let was_done = play.run(None, "sdd redo");
        play.check(was_done, "redo was refused");
        play.expect(&play.actions[at].after);
    }
    play.outcomes
}

#[test]
fn undo_gives_each_earlier_state_in_turn_and_redo_returns() {
    play_seeds(play);
}
