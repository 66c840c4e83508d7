//! Runs the `git` program, for what libgit2 lacks: filters such as LFS, sparse checkouts and the newer formats.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, bail};
use wait_timeout::ChildExt;

/// Whole lines are kept, since a cut could split a token and hide it from redaction.
const MOST_ERROR_LINES: usize = 8;
/// How long one call may take, unless its caller needs longer.
const PATIENCE: Duration = Duration::from_secs(30);
/// Inside a git hook these name the hook's repository, which need not be this one.
const OF_ANOTHER_REPOSITORY: [&str; 4] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
];

/// Runs `git` in one checkout. A filter or a hook may hang, so each call has a time limit.
pub struct GitProgram {
    pub top: PathBuf,
    pub patience: Duration,
    /// Whether git may ask for a password on the terminal.
    pub may_prompt: bool,
    /// Whether git runs the user's hooks. One of those may stash and rewrite the checkout's files.
    pub runs_hooks: bool,
}

pub struct GitCall {
    pub(super) command: Command,
    pub(super) name: String,
    input: Vec<u8>,
    patience: Duration,
}

pub struct GitEnding {
    pub code: Option<i32>,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
    /// What to say if that code is a failure.
    pub complaint: String,
}

impl GitProgram {
    pub fn new(top: &Path) -> Self {
        Self {
            top: top.to_owned(),
            patience: PATIENCE,
            may_prompt: false,
            runs_hooks: true,
        }
    }

    pub fn call(&self, args: &[&str]) -> GitCall {
        let mut command = Command::new("git");
        if !self.runs_hooks {
            command.args(["-c", "core.hooksPath=/dev/null"]);
        }
        command.current_dir(&self.top).args(args);
        for variable in OF_ANOTHER_REPOSITORY {
            command.env_remove(variable);
        }
        // Without this, `git status` would rewrite the user's index.
        command.env("GIT_OPTIONAL_LOCKS", "0");
        // Git frees its compressor after each object, and glibc would give that memory back to the system each time.
        // With this much slack it does not, which saves a tenth of a capture.
        command.env("MALLOC_TOP_PAD_", "4000000");
        if !self.may_prompt {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        let name = args
            .iter()
            .find(|arg| !arg.starts_with('-') && !arg.contains('='))
            .unwrap_or(&"");
        GitCall {
            command,
            name: format!("git {name}"),
            input: Vec::new(),
            patience: self.patience,
        }
    }
}

impl GitCall {
    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        let input = input.into();
        Self { input, ..self }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args(&[arg])
    }

    pub fn args(mut self, args: &[impl AsRef<OsStr>]) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn bytes(self) -> anyhow::Result<Vec<u8>> {
        self.finish(&[0]).map(|(_, output)| output)
    }

    pub fn text(self) -> anyhow::Result<String> {
        self.bytes().map(|output| text_of(&output))
    }

    /// Returns `None` if git exits with 1, which is how it says that there is no such thing.
    pub fn text_if_any(self) -> anyhow::Result<Option<String>> {
        self.finish(&[0, 1])
            .map(|(code, output)| (code == 0).then(|| text_of(&output)))
    }

    /// The exit code, if it is one of `expected`, and the output.
    pub fn finish(self, expected: &[i32]) -> anyhow::Result<(i32, Vec<u8>)> {
        let ended = self.run()?;
        match ended.code.filter(|code| expected.contains(code)) {
            Some(code) => Ok((code, ended.output)),
            None => bail!(ended.complaint),
        }
    }

    /// Fails only if git could not be run to its end.
    pub fn run(mut self) -> anyhow::Result<GitEnding> {
        let name = &self.name;
        // With files in place of pipes nothing can fill up, and a filter that outlives git holds nothing open.
        let file = || tempfile::tempfile().context("cannot make a temporary file");
        let input = &mut file()?;
        let output = &mut file()?;
        let errors = &mut file()?;
        input
            .write_all(&self.input)
            .and_then(|()| input.rewind())
            .context("cannot write a temporary file")?;
        self.command
            .stdin(input.try_clone()?)
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?);
        let mut child = spawn(&mut self.command)?;
        let Some(status) = child.wait_timeout(self.patience)? else {
            child.kill()?;
            child.wait()?;
            let seconds = self.patience.as_secs_f64();
            bail!("`{name}` did not end within {seconds} s");
        };
        Ok(GitEnding {
            code: status.code(),
            output: read_back(output)?,
            errors: read_back(errors)?,
            complaint: complaint(name, status, errors)?,
        })
    }
}

/// The system gives the same error for a program that is missing and for a checkout that has just been removed.
pub(super) fn spawn(command: &mut Command) -> anyhow::Result<Child> {
    command
        .spawn()
        .with_context(|| match command.get_current_dir() {
            Some(top) if !top.exists() => format!("the checkout {} is gone", top.display()),
            _ => "cannot run the `git` program".to_owned(),
        })
}

/// What to say of a call that has failed, given the file of its `errors`.
pub(super) fn complaint(name: &str, status: ExitStatus, errors: &mut File) -> io::Result<String> {
    let errors = text_of(&read_back(errors)?);
    let lines = errors
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("hint:"));
    let mut cause = lines.take(MOST_ERROR_LINES).collect::<Vec<_>>().join("; ");
    if cause.is_empty() {
        cause = status.to_string();
    }
    Ok(format!("`{name}` failed: {cause}"))
}

fn read_back(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(bytes)
}

fn text_of(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_hangs_is_ended() {
        let git = GitProgram {
            patience: Duration::from_millis(50),
            ..GitProgram::new(&std::env::temp_dir())
        };
        let error = git
            .call(&["-c", "alias.hang=!sleep 5", "hang"])
            .text()
            .unwrap_err();
        assert_eq!(error.to_string(), "`git hang` did not end within 0.05 s");
    }
}
