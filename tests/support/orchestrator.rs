//! The real orchestrator, with scripted agents.
//!
//! It starts daemons, takes Bernstein's default port and runs whatever `claude` it finds. So a test that
//! uses it runs in a network and a PID namespace of its own, and everything ends with that test.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::background::{Background, wait_until};
use super::bernstein::installed;
use super::model::Model;
use super::{Run, Sandbox, clients, isolation, repository, sandbox};

pub struct Orchestrator {
    pub project: Sandbox,
    /// The scripted `claude`, its scripts and its log. Scripts know it as `$SHARED`.
    pub shared: PathBuf,
}

impl Orchestrator {
    /// A project whose `plan.yaml` has `stages`. `scripts` maps a title to a shell script for each attempt.
    pub fn prepare(stages: Value, scripts: Value) -> Self {
        assert!(
            isolation::is_isolated(),
            "the orchestrator runs only inside `isolated`"
        );
        let project = Sandbox::using("");
        let tuning = "tuning: {orchestrator: {tick_interval_s: 1}}";
        project.write(
            "bernstein.yaml",
            format!("goal: A test\ncli: claude\nmodel: sonnet\nmax_agents: 4\n{tuning}\n"),
        );
        project.write(
            "plan.yaml",
            json!({"name": "test", "stages": stages}).to_string(),
        );
        project.write(".gitignore", ".sdd/\nsnapshots/\n");
        project.write("README.md", "A scratch project.\n");
        project.write(
            "../.gitconfig",
            "[user]\nname = test\nemail = test@example.com\n",
        );
        project.commit("Add the plan");

        let shared = project.root.with_file_name("shared");
        project.write("../shared/scripts.json", scripts.to_string());
        for file in ["agent.py", "sitecustomize.py"] {
            fs::copy(
                repository().join("tests/live").join(file),
                shared.join(file),
            )
            .unwrap();
        }
        let launcher = format!(
            "#!/bin/sh\nexec '{}' -S '{}/agent.py' \"$@\"\n",
            installed("python").display(),
            shared.display()
        );
        project.write("../shared/claude", launcher);
        fs::set_permissions(shared.join("claude"), fs::Permissions::from_mode(0o755)).unwrap();
        Self { project, shared }
    }

    /// From now on the agents are the real Claude Code, with `model`. Bernstein's probes still get the scripted one.
    pub fn use_real_claude(&self, model: &Model) {
        let claude = clients::programs().join("claude");
        // Bernstein has it skip its permissions, which it does not do for root.
        let launcher = format!(
            "#!/bin/sh\ncase \"$*\" in *stream-json*) ;; *) echo '2.1.0 (Claude Code)'; exit ;; esac\n\
             export ANTHROPIC_BASE_URL={} ANTHROPIC_API_KEY=made-up CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1\n\
             exec unshare --map-user=1000 --map-group=1000 '{}' \"$@\"\n",
            model.url,
            claude.display()
        );
        fs::write(self.shared.join("claude"), launcher).unwrap();
    }

    /// A shell that has `bernstein`, the scripted `claude` and `sdd`.
    pub fn shell(&self, script: &str) -> Command {
        let (bernstein, sdd) = (installed("bernstein"), Path::new(sandbox::SDD));
        let folders = [
            &self.shared,
            bernstein.parent().unwrap(),
            sdd.parent().unwrap(),
            "/usr/bin".as_ref(),
            "/bin".as_ref(),
        ];
        let mut command = self.project.program("bash");
        command
            .args(["-e", "-c", script])
            .env("PATH", std::env::join_paths(folders).unwrap());
        command
            .env("PYTHONPATH", &self.shared)
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("LANG", "C.UTF-8");
        command.env("BERNSTEIN_QUIESCENCE_SETTLE_S", "0.2");
        command
    }

    /// Starts `script`, which runs Bernstein, and returns once there is a new orchestrator.
    pub fn start(&self, script: &str) -> Background {
        let before = self.pid("spawner");
        let cli = Background::start(self.shell(script));
        let has_started = || self.pid("spawner").is_some_and(|pid| Some(pid) != before);
        wait_until(
            || has_started() || !cli.is_running(),
            || "the orchestrator did not start".to_owned(),
        );
        assert!(has_started(), "{}", cli.output());
        cli
    }

    pub fn runtime(&self, name: &str) -> String {
        fs::read_to_string(self.project.root.join(".sdd/runtime").join(name)).unwrap_or_default()
    }

    pub fn pid(&self, daemon: &str) -> Option<u32> {
        self.runtime(&format!("{daemon}.pid")).trim().parse().ok()
    }

    /// What the agents' scripts have printed.
    pub fn agents_log(&self) -> String {
        fs::read_to_string(self.shared.join("agents.log")).unwrap_or_default()
    }

    /// The title of each task that an agent has begun, in order.
    pub fn started_jobs(&self) -> Vec<String> {
        let title = |line: &str| Some(line.split_once(" starts ")?.1.to_owned());
        self.agents_log().lines().filter_map(title).collect()
    }

    /// Waits for an agent's script to write `name` into `$SHARED`, and returns what it wrote.
    #[track_caller]
    pub fn wait_for_file(&self, name: &str) -> String {
        let read = || fs::read_to_string(self.shared.join(name)).unwrap_or_default();
        let is_whole = || !read().is_empty() && !is_open(&self.shared.join(name));
        wait_until(is_whole, || format!("no {name}:\n{}", self.agents_log()));
        read()
    }

    /// Lets a script go on that waits with [`until_told`].
    pub fn tell(&self, word: &str) {
        fs::write(self.shared.join(word), "").unwrap();
    }

    /// Polls `sdd status` until `holds`, and returns that status.
    #[track_caller]
    pub fn wait_for_status(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let mut status = Value::Null;
        let look = || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            status = serde_json::from_str(&self.project.sdd("status --offline --json").stdout)
                .unwrap_or_default();
            holds(&status)
        };
        wait_until(look, || {
            format!(
                "{}{}",
                self.project.sdd("status --offline --all").stdout,
                self.agents_log()
            )
        });
        status
    }

    /// Runs `step` while the orchestrator is stopped. A step of several requests loses a race with a tick now and then,
    /// and here the ticks sweep eighteen times as often as they do by default.
    pub fn between_ticks<T>(&self, step: impl FnOnce() -> T) -> T {
        let signal = |name| {
            Run::of(&mut self.shell(&format!("kill -{name} {}", self.pid("spawner").unwrap()))).ok()
        };
        signal("STOP");
        let outcome = step();
        signal("CONT");
        outcome
    }

    /// Like a power cut: kills the daemons and the agents, by the ids that Bernstein wrote down, and `others`.
    pub fn crash(&self, others: &[u32]) {
        let roster: Value = serde_json::from_str(&self.runtime("agents.json")).unwrap_or_default();
        let living = roster["agents"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|agent| agent["status"] != "dead");
        // Each agent leads a process group.
        let agents = living.map(|agent| format!("-{}", agent["pid"]));
        let daemons: Vec<u32> = ["watchdog", "spawner", "server"]
            .into_iter()
            .filter_map(|name| self.pid(name))
            .collect();
        let signal = |name: &str, ids: Vec<String>| {
            Run::of(&mut self.shell(&format!("kill -{name} -- {}", ids.join(" "))))
        };
        let words = |pids: &[u32]| pids.iter().map(u32::to_string).collect::<Vec<_>>();
        // The others go last, so that what waits on them never finds a daemon that is still dying.
        signal("STOP", words(others));
        signal("KILL", words(&daemons).into_iter().chain(agents).collect());
        let is_gone = |pid: &u32| {
            fs::read_to_string(format!("/proc/{pid}/status"))
                .ok()
                .is_none_or(|status| status.contains("zombie"))
        };
        wait_until(
            || daemons.iter().all(is_gone),
            || "a daemon lives on".to_owned(),
        );
        signal("KILL", words(others));
    }
}

/// Whether a process of this namespace has `file` open.
fn is_open(file: &Path) -> bool {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let mut descriptors = entries("/proc".into()).flat_map(|process| entries(process.join("fd")));
    descriptors.any(|descriptor| fs::read_link(descriptor).is_ok_and(|target| target == file))
}

/// A line for a script, which waits there for [`Orchestrator::tell`].
pub fn until_told(word: &str) -> String {
    format!("until [ -e \"$SHARED/{word}\" ]; do sleep 0.2; done")
}

/// A line for a script, which leaves work for the orchestrator to merge.
pub const COMMIT: &str = "echo work > \"work-$TASK.txt\"; git add \"work-$TASK.txt\"; git commit -qm 'feat: add the work'";

/// The agent completes its task and lives on, until the orchestrator reaps it.
pub const LINGER: &str = r#"curl -sf -H "Authorization: Bearer $BERNSTEIN_AUTH_TOKEN" -H 'Content-Type: application/json' \
    -d '{"result_summary": "Done."}' "$BERNSTEIN_SERVER_URL/tasks/$TASK/complete"; sleep 300"#;
