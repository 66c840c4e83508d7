//! Plays an agent and a person who keep private things in a checkout, and then searches all that has left it.
//!
//! Each private file has a mark in its name and another in its content. The oracle knows only what was done to each
//! file: a mark must be in no object of the remote, reachable or not, and in none of an archive. What is ordinary must
//! arrive, and a file that stayed behind must still be there when the work comes back.

use crate::support::seeds::play_seeds;
use crate::support::team::Team;

const ACTIONS: usize = 22;
const EVERY_OBJECT: &str = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'";
const BACKGROUND: &str = "cp ../auto .git/sdd/private/.local/auto-sync.json; sdd sync --auto now; rm .git/sdd/private/.local/auto-sync.json";

struct Play {
    team: Team,
    random: fastrand::Rng,
    story: Vec<String>,
    /// These may never leave.
    marks: Vec<String>,
    /// These may leave only when a person syncs or archives.
    by_hand: Vec<String>,
    is_stashed: bool,
    is_away: bool,
    has_ended: bool,
    outcomes: Vec<String>,
}

impl Play {
    fn word(&mut self) -> String {
        let letters: String = (0..10).map(|_| self.random.lowercase()).collect();
        format!("mark{letters}")
    }

    fn token(&mut self) -> String {
        let random: String = (0..36).map(|_| self.random.alphanumeric()).collect();
        self.marks.push(random.clone());
        format!("ghp_{random}")
    }

    /// A file whose name and content must both stay. Returns its name, and the command that makes it.
    fn private_file(&mut self, folder: &str) -> (String, String) {
        let (name, content) = (self.word(), self.word());
        self.marks.extend([name.clone(), content.clone()]);
        let path = format!("{folder}{name}.txt");
        (
            path.clone(),
            format!("mkdir -p ./{folder}; echo {content} > {path}"),
        )
    }

    fn run(&mut self, script: &str) -> crate::support::Run {
        self.story.push(script.to_owned());
        self.team.run("a", script)
    }

    /// Runs a script that only looks, and so is no part of the story.
    fn look(&self, script: &str) -> String {
        self.team.ok("a", script).stdout
    }

    fn ok(&mut self, script: &str) -> String {
        let run = self.run(script);
        assert_eq!(run.code, Some(0), "{run:?}\n{}", self.story.join("\n"));
        run.stdout
    }

    /// The agent runs `command`, or the person does, and then some capture may be made.
    fn by_anyone(&mut self, command: &str) {
        let script = match self.random.u8(..4) {
            0 => command.to_owned(),
            1 => format!("{command}; stop"),
            2 if !self.has_ended => format!("{command}; save"),
            _ => format!("tool shell; {command}; tool step"),
        };
        self.ok(&script);
    }

    /// The rule has only the start of the name, since `.gitignore` is an ordinary file.
    fn ignore(&mut self, path: &str) -> String {
        let pattern = &path[..10];
        let file = ["'.gitignore'", ".git/info/exclude", "~/.config/git/ignore"];
        let file = self.random.choice(file).unwrap();
        format!("mkdir -p ~/.config/git; echo '/{pattern}*' >> {file}")
    }

    fn act(&mut self) {
        match self.random.u8(..20) {
            0 | 1 => {
                let (name, content) = (self.word(), self.word());
                self.ok(&format!(
                    "step 'echo {content} > {name}; echo {content} >> lines'"
                ));
            }
            2 => {
                // Some capture sees it while git ignores it.
                let folder = if self.random.bool() {
                    format!("{}/", self.word())
                } else {
                    String::new()
                };
                let (path, make) = self.private_file(&folder);
                let ignore = self.ignore(if folder.is_empty() { &path } else { &folder });
                self.ok(&format!("{ignore}; {make}; stop"));
            }
            3 | 4 => {
                // It is captured, perhaps with a note, and only then ignored. The next sync is the first to see that.
                let (path, make) = self.private_file("");
                self.by_anyone(&make);
                if self.random.u8(..4) == 0 {
                    self.end();
                }
                let ignore = self.ignore(&path);
                self.ok(&ignore);
                self.sync();
                self.ok("stop");
            }
            5 => {
                let (token, name) = (self.token(), self.word());
                let command = [
                    format!("echo {token} > {name}.py"),
                    format!("echo Plain > {token}.txt"),
                    format!("echo {name} > {name}.tfvars"),
                    format!("ln -s {token} {name}"),
                ];
                self.marks.push(name);
                let command = self.random.choice(command).unwrap();
                self.by_anyone(&command);
            }
            6 => {
                let (name, content) = (self.word(), self.word());
                self.ok(&format!("echo {content} > {name}.csv"));
                self.by_hand.extend([name, content]);
            }
            7 | 8 if !self.is_away => {
                let verb = if self.is_stashed {
                    "pop -q --index || git reset -q --hard"
                } else {
                    "-q -u"
                };
                self.is_stashed = !self.is_stashed;
                self.by_anyone(&format!("git stash {verb}"));
            }
            9 => {
                let to = if self.is_away { "feature" } else { "main" };
                self.is_away = !self.is_away;
                self.by_anyone(&format!("git switch -qf {to}"));
            }
            10 => self.by_anyone("git checkout -q HEAD .gitignore; : > .git/info/exclude"),
            11 if !self.is_away => {
                let amend = if self.random.bool() { "--amend" } else { "" };
                self.by_anyone(&format!("git commit -qam Work --allow-empty {amend}"));
            }
            12 if !self.is_away => self.commit_by_mistake(),
            13 => self.end(),
            14 if self.has_ended => {
                self.ok("sdd task reopen $T; git switch -qf feature; sdd accept $T");
                (self.has_ended, self.is_away) = (false, false);
            }
            15 if !self.has_ended => self.archive(),
            _ => self.sync(),
        }
    }

    /// A commit with something private holds the work back until it is amended.
    fn commit_by_mistake(&mut self) {
        let commit = "git commit -q --allow-empty -m";
        let (command, commits) = match self.random.u8(..3) {
            0 => (format!("git reset -q; {commit} {}", self.token()), 1),
            1 => (
                format!(
                    "echo {} > key.py; git add key.py; {commit} Key key.py",
                    self.token()
                ),
                1,
            ),
            _ => {
                let (path, make) = self.private_file("");
                let ignore = self.ignore(&path);
                (
                    format!(
                        "{make}; git add {path}; {commit} In; git rm -q --cached {path}; {ignore}; {commit} Out"
                    ),
                    2,
                )
            }
        };
        self.ok(&format!("{command}; stop"));
        self.sync();
        if !self.has_ended && self.random.bool() {
            self.archive();
        }
        self.ok(&format!("git reset -q HEAD~{commits}; rm -f key.py; stop"));
    }

    fn end(&mut self) {
        if !std::mem::replace(&mut self.has_ended, true) {
            let ending = self.random.choice(["cancel", "done"]).unwrap();
            self.ok(&format!("sdd task {ending} $T"));
        }
    }

    fn sync(&mut self) {
        if self.random.bool() {
            self.ok(BACKGROUND);
            self.outcomes.push("a push in the background".to_owned());
        } else {
            let refs = "git -C ../origin.git for-each-ref refs/sdd/work";
            let before = self.look(refs);
            let foretold = self.run("sdd sync --dry-run --json").json();
            assert_eq!(self.look(refs), before);
            let run = self.run("sdd sync --json");
            let told = run.json();
            let story = self.story.join("\n");
            let is_held_back = told["held_back"][0].is_object();
            let is_refused = is_held_back || self.lacks_a_commit(&run);
            assert_eq!(run.code, Some(is_refused.into()), "{run:?}\n{story}");
            for key in ["/work/0/files", "/work/0/new_files", "/left_out"] {
                assert_eq!(foretold.pointer(key), told.pointer(key), "{key}\n{story}");
            }
            if let Some(commit) = told["work"][0]["commit"].as_str() {
                let sent = self.look(&format!(
                    "git -C ../origin.git diff --name-only --no-renames {commit}^!"
                ));
                assert_eq!(
                    serde_json::json!(Vec::from_iter(sent.lines())),
                    told["work"][0]["files"],
                    "{story}"
                );
                self.by_hand.retain(|mark| !sent.contains(mark.as_str()));
                let contents = self.look(&format!("git -C ../origin.git diff {commit}^!"));
                self.by_hand
                    .retain(|mark| !contents.contains(mark.as_str()));
            }
            assert!(!self.has_ended || self.look(refs).is_empty(), "{story}");
            let outcome = if is_held_back {
                "a sync that was held back"
            } else {
                "a sync by hand"
            };
            self.outcomes.push(outcome.to_owned());
        }
        let objects = self.team.ok("origin.git", EVERY_OBJECT).stdout;
        self.search(&objects, self.marks.iter().chain(&self.by_hand));
    }

    fn archive(&mut self) {
        let run = self.run("rm -rf ../night; sdd checkpoint --with-work --output ../night/");
        if run.code != Some(0) && !self.lacks_a_commit(&run) {
            run.fails(1, "--allow");
            return self
                .outcomes
                .push("an archive that was held back".to_owned());
        }
        let objects = self.look(&format!(
            "cd ..; rm -rf reader; git clone -q --no-local origin.git reader; cd reader
             git bundle unbundle ../night/*.bundle; cat ../night/*.json; {EVERY_OBJECT}"
        ));
        self.search(&objects, self.marks.iter());
        self.outcomes.push("an archive".to_owned());
    }

    /// A commit that no hook saw is not captured from another branch while an edit could belong with it. The rest of the
    /// work leaves all the same, and so is searched.
    fn lacks_a_commit(&self, run: &crate::support::Run) -> bool {
        if !run.stderr.contains("the latest commits on feature are not") {
            return false;
        }
        let has_edits = !self.look("git status --short; git stash list").is_empty();
        let captures = self.look("git for-each-ref --contains feature refs/sdd");
        let is_due = self.is_away && has_edits && captures.is_empty();
        assert!(is_due, "{run:?}\n{}", self.story.join("\n"));
        true
    }

    fn search<'a>(&self, objects: &str, mut marks: impl Iterator<Item = &'a String>) {
        let leaked = marks.find(|mark| objects.contains(mark.as_str()));
        assert_eq!(leaked, None, "{}", self.story.join("\n"));
    }

    /// All that is not private arrives, and nothing private is gone once the work is back.
    fn there_and_back(&mut self) {
        if std::mem::take(&mut self.has_ended) {
            self.ok("sdd task reopen $T");
        }
        self.ok("git switch -qf feature; sdd accept $T; step 'echo Last > last'; give");
        let files = "find . -name .git -prune -o -name .sdd -prune -o ! -type d -print | sort";
        let before = self.look(files);
        let is_ordinary = |path: &&str| self.marks.iter().all(|mark| !path.contains(mark.as_str()));
        let ordinary = Vec::from_iter(before.lines().filter(is_ordinary));
        let taken = self.team.ok(
            "b",
            &format!("take; {files} > ../taken; echo More >> last; give"),
        );
        let story = self.story.join("\n");
        assert_eq!(
            Vec::from_iter(self.team.sandbox.read("../taken").lines()),
            ordinary,
            "{story}"
        );
        self.search(&taken.stdout, self.marks.iter());
        self.ok("take");
        assert_eq!(self.look(files), before, "{story}");
        assert_eq!(self.team.read("a", "last"), "Last\nMore\n");
        self.by_hand.clear();
        self.sync();
    }
}

fn play(seed: u64) -> Vec<String> {
    let mut play = Play {
        team: Team::new(),
        random: fastrand::Rng::with_seed(seed),
        story: vec![format!("# seed {seed}")],
        marks: Vec::new(),
        by_hand: Vec::new(),
        is_stashed: false,
        is_away: false,
        has_ended: false,
        outcomes: Vec::new(),
    };
    // The hooks start no push of their own here, so that each one happens at a seeded moment.
    play.ok(
        "git switch -qc feature; git commit -q --allow-empty -m Begin; sdd sync origin --auto on
             mv .git/sdd/private/.local/auto-sync.json ../auto",
    );
    (0..ACTIONS).for_each(|_| play.act());
    play.there_and_back();
    play.outcomes
}

#[test]
fn nothing_private_leaves_and_nothing_ordinary_stays() {
    play_seeds(play);
}
