//! The clones `a`, `b` and `c` of one remote, which share a local list with one task.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Run, Sandbox};

pub const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// What the scripts can say. `$T` is the task.
const WORDS: &str = r#"
    save() { sdd note save $T --progress Half; }
    give() { sdd task release $T "$@"; sdd sync; }
    take() { sdd sync > /dev/null; sdd resume $T "$@"; }
    stop() { echo '{"session_id": "s"}' | sdd hook gemini stop; }
    tool() { echo '{"session_id": "s", "tool_input": {"command": "make"}}' | sdd hook gemini $1 > /dev/null; }
    step() { tool shell; eval "$1"; tool step; }
    brief() { echo '{"session_id": "s"}' | sdd hook gemini start; }
    commit() { git add -A; git commit -qm "${1:-Commit}"; }
"#;

const VIEW: &str = r#"
    files() { find . -name .git -prune -o -name .sdd -prune -o -type f "$@" | sort; }
    files -exec cksum {} +; files -perm -100 -print; git rev-parse HEAD --symbolic-full-name HEAD"#;

/// A command after which the script's programs see the time `offset` away, as in `-1h`. The `faketime` wrapper would do
/// that too, but fails where a killed process with its id has left a semaphore.
pub fn shift_clock(offset: &str) -> String {
    let library = "LD_PRELOAD='/usr/$LIB/faketime/libfaketime.so.1'";
    format!("export {library} FAKETIME={offset} NO_FAKE_STAT=1 DONT_FAKE_MONOTONIC=1")
}

pub struct Team {
    /// Its own checkout is the maintainer's, who only pushes to `main`.
    pub sandbox: Sandbox,
    pub task: String,
}

impl Team {
    /// `a` has accepted the task. The clones are made once, and each test gets a copy of them.
    pub fn new() -> Self {
        static PACKED: LazyLock<(Vec<u8>, String)> = LazyLock::new(|| {
            let Team { sandbox, task } = Team::cloned_after("true");
            let pack = ["--exclude=*.sample", "-cC..", "."];
            let tar = sandbox.program("tar").args(pack).output();
            (tar.unwrap().stdout, task)
        });
        let (packed, task) = &*PACKED;
        let sandbox = Sandbox::without_git().with_url("");
        Run::fed(sandbox.program("tar").arg("-xC.."), packed).ok();
        let team = Self {
            sandbox,
            task: task.clone(),
        };
        let move_origin = r#"sed -i "s|url = .*|url = $HOME/origin.git|" ../[abc]/.git/config"#;
        team.ok("a", &format!("{move_origin}; sdd accept $T"));
        team
    }

    /// As [`Self::new`], but the maintainer runs `script` before anyone clones.
    pub fn after(script: &str) -> Self {
        let team = Self::cloned_after(script);
        team.ok("a", "sdd accept $T");
        team
    }

    fn cloned_after(script: &str) -> Self {
        let (sandbox, task) = Sandbox::with_local_task("Refunds");
        sandbox.write("lines", LINES);
        sandbox.write("old", "Old\n");
        sandbox.write(".gitignore", ".sdd/\n");
        let team = Self { sandbox, task };
        team.ok(
            "project",
            &format!(
                "
            git config --global maintenance.auto false; git config --global receive.autogc false
            commit; {script}
            git clone -q --bare . ../origin.git; git remote add origin ../origin.git; sdd sync
            for name in a b c; do git clone -q ../origin.git ../$name; sdd sync -C ../$name; done"
            ),
        );
        team
    }

    /// Runs `script` in a checkout, as the agent of that name.
    pub fn run(&self, checkout: &str, script: &str) -> Run {
        let task = &self.task;
        let agent = checkout.split('/').next().unwrap();
        let start = format!("cd ../{checkout}; export SDD_AGENT={agent}; T={task}");
        self.sandbox.shell(&format!("{start}\n{WORDS}\n{script}"))
    }

    #[track_caller]
    pub fn ok(&self, checkout: &str, script: &str) -> Run {
        self.run(checkout, script).ok()
    }

    /// The JSON that `script` prints.
    #[track_caller]
    pub fn json(&self, checkout: &str, script: &str) -> Value {
        self.ok(checkout, &format!("{script} --json")).json()
    }

    /// Takes the task in `checkout`, and returns what became of its work.
    #[track_caller]
    pub fn take(&self, checkout: &str) -> Value {
        self.json(checkout, "take")["work"].take()
    }

    #[track_caller]
    pub fn read(&self, checkout: &str, path: &str) -> String {
        self.sandbox.read(&format!("../{checkout}/{path}"))
    }

    /// What `git status` lists, on one line.
    pub fn status(&self, checkout: &str) -> String {
        let status = self.ok(checkout, "git status --short --untracked-files=all");
        let lines: Vec<&str> = status.stdout.lines().map(str::trim).collect();
        lines.join(", ")
    }

    /// The branch, HEAD, and the name, mode and content of each file.
    pub fn view(&self, checkout: &str) -> String {
        self.ok(checkout, VIEW).stdout
    }

    /// That view, with the other branches and the index.
    pub fn state(&self, checkout: &str) -> String {
        let script = format!("{VIEW}; git for-each-ref refs/heads; git ls-files --stage");
        self.ok(checkout, &script).stdout
    }

    /// Pastes the command that `run` printed after `intro`.
    #[track_caller]
    pub fn paste(&self, checkout: &str, run: &Run, intro: &str) -> Run {
        let output = format!("{}{}", run.stdout, run.stderr);
        let line = output.lines().find(|line| line.contains(intro));
        let line = line.unwrap_or_else(|| panic!("no `{intro}` in:\n{output}"));
        let between_backticks = line.split('`').nth(1);
        let command = between_backticks.or_else(|| Some(line.split_once(": ")?.1));
        self.run(checkout, command.unwrap())
    }
}
