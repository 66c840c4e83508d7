//! A command that goes on while a test acts.

use std::cell::RefCell;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

use super::Run;

/// Far beyond what anything here takes on a busy machine.
const PATIENCE: Duration = Duration::from_secs(300);

/// Polls until `holds`, and fails with `describe` if it never does.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool, describe: impl FnOnce() -> String) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain: {}", describe());
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub struct Background {
    child: RefCell<Child>,
    folder: tempfile::TempDir,
}

impl Background {
    pub fn start(mut command: Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| File::create(folder.path().join(name)).unwrap());
        Self {
            child: RefCell::new(command.stdout(stdout).stderr(stderr).spawn().unwrap()),
            folder,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.borrow().id()
    }

    pub fn is_running(&self) -> bool {
        self.child.borrow_mut().try_wait().unwrap().is_none()
    }

    /// Both of its outputs so far.
    pub fn output(&self) -> String {
        ["stdout", "stderr"]
            .map(|name| String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned())
            .concat()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_until(
            || self.output().contains(text) || !self.is_running(),
            || format!("no `{text}` in:\n{}", self.output()),
        );
        assert!(
            self.output().contains(text),
            "it ended with no `{text}` in:\n{}",
            self.output()
        );
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        wait_until(
            || !self.is_running(),
            || format!("it did not end:\n{}", self.output()),
        );
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| fs::read(self.path(name)).unwrap());
        Output {
            status: self.child.get_mut().wait().unwrap(),
            stdout,
            stderr,
        }
        .into()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.get_mut().kill();
        let _ = self.child.get_mut().wait();
    }
}
