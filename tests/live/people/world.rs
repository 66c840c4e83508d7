//! The checkouts and tasks of one seed, and the story of what was done in them.

use std::path::PathBuf;

use super::files::{self, Files};
use super::oracle::State;
use crate::support::Run;
use crate::support::team::{Team, shift_clock};

/// `w` is a worktree of `a`.
pub const NAMES: [&str; 4] = ["a", "b", "c", "w"];
/// This is more than any list in a capture may have.
const MANY_IGNORED: usize = 1100;
/// Each checkout goes by its own name, and has a client's session of its own. `timeout` stands for that client, since
/// without it the test would be taken for one, and the person for its agent.
const AS_A_PERSON: &str = r#"unset SDD_AGENT
    stop() { echo "{\"session_id\": \"in-${PWD##*/}\"}" | timeout 60 sdd hook gemini stop; }"#;

#[derive(Default)]
pub struct Task {
    pub id: String,
    pub holder: usize,
    /// The branch on which its holder means to work on it.
    pub branch: String,
    /// The state in which it last left each checkout.
    pub handed: [Option<State>; 4],
    /// A former holder has gone on with it since it was taken over.
    pub has_forked: bool,
}

pub struct World {
    pub dice: fastrand::Rng,
    pub tasks: [Task; 2],
    /// The checkout that acts now, and the task that it acts for.
    pub here: usize,
    pub task: usize,
    /// The state at that task's last capture, where the person can know it.
    pub captured: Option<State>,
    pub clock_minutes: [i32; 4],
    pub outcomes: Vec<String>,
    pub seed: u64,
    team: Team,
    story: String,
    last_output: String,
    count: usize,
}

impl World {
    /// `a` holds the first task, on `main` or a branch, and `b` holds the second.
    pub fn new(seed: u64) -> Self {
        let creations = (0..5).map(|id| files::creation(&format!("first{id}"), id) + "; ");
        let team = Team::after(&format!(
            "{} printf '.env\\n*.o\\n' >> .gitignore; git rm -q lines old; commit",
            creations.collect::<String>()
        ));
        team.ok("a", "give --no-work; git worktree add -q ../w");
        let mut world = Self {
            dice: fastrand::Rng::with_seed(seed),
            tasks: Default::default(),
            here: 0,
            task: 0,
            captured: None,
            clock_minutes: [0; 4],
            outcomes: Vec::new(),
            seed,
            story: String::new(),
            last_output: String::new(),
            count: 10,
            team,
        };
        let ignored = if seed.is_multiple_of(4) {
            MANY_IGNORED
        } else {
            1
        };
        world.ok(&format!(
            "for name in a b c w; do
                echo $name > ../$name/.env; mkdir ../$name/built; (cd ../$name/built; seq -f %g.o {ignored} | xargs touch)
                git -C ../$name branch aside-$name
            done"
        ));
        world.tasks[0].id = world.team.task.clone();
        let branch = world.one_of(&["main", "task-0", "task-0"]);
        world.ok(&format!("git switch -qC {branch}; sdd accept $T"));
        world.tasks[0].branch = branch.to_owned();

        world.here = 1;
        let added = world.ok("git switch -qc task-1; sdd task add Second --accept --json");
        world.tasks[1] = Task {
            id: added.json()["task_id"].as_str().unwrap().to_owned(),
            holder: 1,
            branch: "task-1".to_owned(),
            ..Task::default()
        };
        world
    }

    /// Runs `script` as a person, and adds it to the story.
    pub fn run(&mut self, script: &str) -> Run {
        let minutes = self.clock_minutes[self.here];
        let mut start = format!("{AS_A_PERSON}; T={}", self.tasks[self.task].id);
        if minutes != 0 {
            start += &format!("; {}", shift_clock(&format!("{minutes:+}m")));
        }
        let run = self.team.run(self.name(), &format!("{start}\n{script}"));
        let (name, task, code) = (self.name(), self.task, run.code);
        self.story += &format!("{name} t{task} {minutes:+}m $ {script}  # {code:?}\n");
        self.last_output = format!("{}{}", run.stdout, run.stderr);
        run
    }

    #[track_caller]
    pub fn ok(&mut self, script: &str) -> Run {
        let run = self.run(script);
        self.require_success(run)
    }

    /// People leave branches with commits that nothing has captured. A sync then sends the rest and fails, and they go on.
    #[track_caller]
    pub fn require_success(&mut self, run: Run) -> Run {
        let failure = "error: the latest edits are not sent: the latest commits on ";
        let Some((_, rest)) = run.stderr.split_once(failure) else {
            return run.ok();
        };
        let branch = rest.split(' ').next().unwrap();
        assert!(
            self.may_have_edits_beside(branch),
            "the tip of {branch} is all that there is of it"
        );
        self.outcomes
            .push("told that a sync left commits behind".to_owned());
        run.fails(1, "switch to that branch")
    }

    /// Whether git shows a place in this repository where an edit of `branch` could be.
    pub fn may_have_edits_beside(&self, branch: &str) -> bool {
        let places = format!(
            "git rev-parse --verify refs/heads/{branch} > /dev/null; git stash list
            git for-each-ref --format='%(worktreepath)' refs/heads/{branch}
            git worktree list --porcelain | sed -n 's/^worktree //p' | xargs -I TOP git -C TOP status --short"
        );
        !self.look(&places).is_empty()
    }

    /// The output of a `script` that changes nothing.
    #[track_caller]
    pub fn look(&self, script: &str) -> String {
        self.team.ok(self.name(), script).stdout.trim().to_owned()
    }

    pub fn as_maintainer(&mut self, script: &str) {
        self.story += &format!("maintainer $ {script}\n");
        self.team.ok("project", script);
    }

    pub fn state(&self) -> State {
        let position = self.look("git rev-parse HEAD --abbrev-ref HEAD");
        let (head, branch) = position.split_once('\n').unwrap();
        State {
            branch: branch.to_owned(),
            head: head.to_owned(),
            files: self.files(),
        }
    }

    /// Every file, ignored or not, with the index and all branches.
    pub fn everything(&self) -> String {
        self.team.state(self.name())
    }

    pub fn files(&self) -> Files {
        files::on_disk(&self.top(self.name()))
    }

    pub fn files_on_main(&self) -> Files {
        files::on_disk(&self.top("project"))
    }

    pub fn files_in(&self, commit: &str) -> Files {
        files::in_commit(&self.look(&format!("git grep '' {commit}")))
    }

    /// What the checkout has that git ignores.
    pub fn private(&self) -> String {
        self.look("cat .env; ls built | cksum")
    }

    pub fn name(&self) -> &'static str {
        NAMES[self.here]
    }

    pub fn task(&mut self) -> &mut Task {
        &mut self.tasks[self.task]
    }

    /// A number that this world has not used yet.
    pub fn fresh(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.dice.u32(..times) == 0
    }

    pub fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.dice.usize(..choices.len())]
    }

    fn top(&self, name: &str) -> PathBuf {
        self.team.sandbox.root.with_file_name(name)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (story, output) = (&self.story, &self.last_output);
            eprintln!("The story of seed {}:\n{story}\n{output}", self.seed);
        }
    }
}
