//! The checkouts and tasks of one seed, and the story of what was done in them.

use super::oracle::{Lines, SHARED};
use crate::support::Run;
use crate::support::team::{Team, shift_clock};

/// `w` is a worktree of `a`.
pub const NAMES: [&str; 4] = ["a", "b", "c", "w"];

#[derive(Default)]
pub struct Checkout {
    /// The task whose branch it is on.
    pub at: Option<usize>,
    pub branches: [Option<String>; 2],
    /// The stash that has a task's edits, while the checkout is on another branch.
    pub stashes: [Option<String>; 2],
    pub clock_minutes: i32,
}

pub struct Task {
    id: String,
    pub holder: usize,
    /// Its lines, as its holder last had them.
    pub lines: Lines,
    /// Its lines on `main`.
    pub lines_on_main: Lines,
    pub has_pushed_branch: bool,
    /// The last commit of `main` that took in some of its work.
    pub landed: Option<String>,
}

pub struct World {
    pub dice: fastrand::Rng,
    pub checkouts: [Checkout; 4],
    pub tasks: Vec<Task>,
    /// The checkout that acts now, and the task that it acts for.
    pub here: usize,
    pub task: usize,
    /// Whether people push their commits.
    pub has_pushes: bool,
    team: Team,
    seed: u64,
    story: String,
    count: usize,
}

impl World {
    /// `a` holds the first task, on `main`. With an even seed `b` holds a second one.
    pub fn new(seed: u64) -> Self {
        let shared = SHARED.iter().enumerate().map(|(place, owner)| {
            format!("{owner} first {place}\nAbove {place}\nBetween {place}\nBelow {place}\n")
        });
        let team = Team::after(&format!(
            "mkdir t0 t1 up; for file in t0/0 t0/1 t1/0 t1/1 up/0; do echo First $file > $file; done
            printf '{}' > shared; git rm -q lines old; commit",
            shared.collect::<String>()
        ));
        let mut world = Self {
            dice: fastrand::Rng::with_seed(seed),
            checkouts: Default::default(),
            tasks: Vec::new(),
            here: 0,
            task: 0,
            has_pushes: seed % 4 >= 2,
            team,
            seed,
            story: String::new(),
            count: 0,
        };
        world.begin(world.team.task.clone(), "main");
        world.ok("git worktree add -q --detach ../w
            for name in a b c; do echo .env >> ../$name/.git/info/exclude; done
            for name in a b c w; do echo KEY=$name > ../$name/.env; done");
        if seed.is_multiple_of(2) {
            world.here = 1;
            let added = world.ok("git switch -qc task-1; sdd task add Second --accept --json");
            world.task = 1;
            world.begin(
                added.json()["task_id"].as_str().unwrap().to_owned(),
                "task-1",
            );
        }
        world
    }

    fn begin(&mut self, id: String, branch: &str) {
        self.checkouts[self.here].at = Some(self.task);
        self.checkouts[self.here].branches[self.task] = Some(branch.to_owned());
        let lines = self.lines().of_task(self.task);
        self.tasks.push(Task {
            id,
            holder: self.here,
            lines_on_main: lines.clone(),
            lines,
            has_pushed_branch: false,
            landed: None,
        });
    }

    pub fn run(&mut self, script: &str) -> Run {
        let name = NAMES[self.here];
        let minutes = self.checkouts[self.here].clock_minutes;
        let mut start = format!("T={}", self.tasks[self.task].id);
        if minutes != 0 {
            start += &format!("; {}", shift_clock(&format!("{minutes:+}m")));
        }
        self.story += &format!("{name} t{} {minutes:+}m $ {script}\n", self.task);
        self.team.run(name, &format!("{start}\n{script}"))
    }

    #[track_caller]
    pub fn ok(&mut self, script: &str) -> Run {
        self.run(script).ok()
    }

    pub fn succeeds(&mut self, script: &str) -> bool {
        self.run(script).code == Some(0)
    }

    #[track_caller]
    pub fn ask(&mut self, script: &str) -> String {
        self.ok(script).stdout.trim().to_owned()
    }

    pub fn as_maintainer(&mut self, script: &str) {
        self.story += &format!("maintainer $ {script}\n");
        self.team.ok("project", script);
    }

    pub fn lines(&self) -> Lines {
        Lines::on_disk(&self.team.sandbox.root.with_file_name(NAMES[self.here]))
    }

    pub fn checkout(&mut self) -> &mut Checkout {
        &mut self.checkouts[self.here]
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
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The story of seed {}:\n{}", self.seed, self.story);
        }
    }
}
