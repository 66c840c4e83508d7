//! A scratch project, and the real binary run inside it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use git2::{IndexAddOption, Repository, RepositoryInitOptions, Signature};
use serde_json::Value;
use tempfile::TempDir;

use super::{TOKEN, fixture, journal, socket};

pub const SDD: &str = env!("CARGO_BIN_EXE_sdd");

pub struct Sandbox {
    _folder: TempDir,
    pub root: PathBuf,
    pub url: String,
}

impl Sandbox {
    /// A git repository with one commit. Its server URL refuses connections, so no test reaches the default port.
    pub fn new() -> Self {
        let sandbox = Self::without_git();
        Repository::init_opts(
            &sandbox.root,
            RepositoryInitOptions::new().initial_head("main"),
        )
        .unwrap();
        sandbox.commit("First commit");
        sandbox
    }

    pub fn without_git() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self {
            _folder: folder,
            root,
            url: socket::refusing_url(),
        }
    }

    pub fn using(url: &str) -> Self {
        Self::new().with_url(url)
    }

    pub fn with_url(self, url: &str) -> Self {
        let url = url.to_owned();
        Self { url, ..self }
    }

    /// A project with no Bernstein, and a local list that keeps it from the default port. Returns the task on that too.
    pub fn with_local_task(title: &str) -> (Self, String) {
        let project = Self::using("");
        let task_id = project.add(&format!("'{title}' --local"));
        (project, task_id)
    }

    /// Adds a task, and returns its id.
    #[track_caller]
    pub fn add(&self, arguments: &str) -> String {
        self.json(&format!("task add {arguments}"))["task_id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_journal(&self, tasks: &[Value]) {
        self.write(".sdd/runtime/tasks.jsonl", journal(tasks));
    }

    /// Takes a snapshot of `tasks`, and returns it.
    pub fn snapshot_of(&self, tasks: &[Value]) -> Value {
        self.write_journal(tasks);
        self.json("checkpoint --offline")
    }

    /// `program`, with nothing of the caller's environment but the PATH.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let path = std::env::var_os("PATH").unwrap();
        // With a bare name and a changed PATH, Rust forks this whole process, which is far slower than spawning.
        let found = std::env::split_paths(&path)
            .map(|folder| folder.join(&program))
            .find(|file| file.is_file());
        let mut command = Command::new(found.as_deref().unwrap_or(program.as_ref()));
        let path = [Path::new(SDD).parent().unwrap().to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&path));
        command
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::join_paths(path).unwrap());
        command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command
            .env("HOME", self.root.parent().unwrap())
            .env("USER", "owner")
            .env("TZ", "UTC")
            .env("COLUMNS", "100");
        command.env("DO_NOT_TRACK", "1");
        // A project goes without only if it has a local list, or a network of its own with its orchestrator's server.
        if !self.url.is_empty() {
            command
                .env("BERNSTEIN_SERVER_URL", &self.url)
                .env("BERNSTEIN_AUTH_TOKEN", TOKEN);
        }
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command.stdin(Stdio::null());
        command
    }

    /// `sdd` with the arguments of `line`, which is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(SDD);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn sdd(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// The JSON result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.sdd(&format!("{line} --json")).ok().json()
    }

    /// Takes a snapshot in `folder`. Returns the project that it went to, from the sandbox's parent, and the snapshot.
    pub fn checkpoint_in(&self, folder: &str) -> (String, Value) {
        let snapshot = self.json(&format!(
            "checkpoint -C {folder} --from '{}'",
            fixture("sample-run.jsonl")
        ));
        let path = Path::new(snapshot["path"].as_str().unwrap());
        let root = path
            .ancestors()
            .nth(3)
            .unwrap()
            .strip_prefix(self.root.parent().unwrap())
            .unwrap();
        (root.display().to_string().replace('\\', "/"), snapshot)
    }

    /// Saves a note with only a progress line.
    pub fn save(&self, task: &str, agent: &str, progress: &str) -> Run {
        self.sdd(&format!(
            "note save {task} --agent {agent} --progress '{progress}'"
        ))
    }

    /// The progress line of a task's latest note.
    #[track_caller]
    pub fn progress(&self, task: &str) -> Value {
        self.json(&format!("note show {task}"))["note"]["checkpoint"]["progress"].take()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.program("bash").args(["-e", "-c", script]))
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        Run::of(self.program("git").args(shlex::split(line).unwrap()))
            .ok()
            .stdout
            .trim()
            .to_owned()
    }

    /// Commits everything outside `.sdd`, and returns the new HEAD.
    pub fn commit(&self, message: &str) -> String {
        let repository = Repository::open(&self.root).unwrap();
        let mut index = repository.index().unwrap();
        let mut skip_sdd = |path: &Path, _: &[u8]| i32::from(path.starts_with(".sdd"));
        index
            .add_all(["*"], IndexAddOption::DEFAULT, Some(&mut skip_sdd))
            .and_then(|()| index.write())
            .unwrap();
        let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
        let parent = repository
            .head()
            .and_then(|head| head.peel_to_commit())
            .ok();
        let author = Signature::now("test", "test@example.com").unwrap();
        repository
            .commit(
                Some("HEAD"),
                &author,
                &author,
                message,
                &tree,
                parent.as_ref().as_slice(),
            )
            .unwrap()
            .to_string()
    }

    /// Every file under `folder`, hidden ones too, sorted.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        fn walk(folder: &Path) -> Vec<PathBuf> {
            let entries = fs::read_dir(folder)
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path());
            entries
                .flat_map(|path| {
                    if path.is_dir() {
                        walk(&path)
                    } else {
                        vec![path]
                    }
                })
                .collect()
        }
        let mut files = walk(&self.root.join(folder));
        files.sort();
        files
    }

    pub fn snapshots(&self) -> Vec<PathBuf> {
        self.files(".sdd/sessions")
    }
}

#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    /// Holds every run to two promises: no panic, and no token.
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let run = Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(!run.stderr.contains("panicked"), "{run:?}");
        assert!(
            !run.stdout.contains(TOKEN) && !run.stderr.contains(TOKEN),
            "{run:?}"
        );
        run
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
            .into()
    }

    pub fn fed(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command may refuse its input before it has read all of it.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        child.wait_with_output().unwrap().into()
    }

    /// Starts all the commands before waiting for any.
    pub fn together(commands: impl Iterator<Item = Command>) -> Vec<Self> {
        let start = |mut command: Command| {
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        };
        let children: Vec<_> = commands.map(start).collect();
        children
            .into_iter()
            .map(|child| child.wait_with_output().unwrap().into())
            .collect()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.warns(message)
    }

    #[track_caller]
    pub fn warns(self, message: &str) -> Self {
        assert!(
            self.stderr.contains(message),
            "no `{message}` in stderr:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no `{text}` in stdout:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
