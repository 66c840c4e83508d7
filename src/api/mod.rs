//! Taking a snapshot from Rust.

mod job;

use std::path::PathBuf;
use std::time::Duration;

pub use job::{Job, Note};

use crate::project::{Project, Settings};
use crate::run::snapshot::checkpoint::{self, Request};
use crate::run::snapshot::{Details, PartialState};
use crate::secrets::Secrets;
use crate::support::advice::Advice;
use crate::support::error::Result;

/// A snapshot to take, as `sdd checkpoint` would.
///
/// Bernstein's environment variables are not read: the server and its token come from the
/// project's `.sdd/runtime/`, unless they are given here.
#[derive(Clone)]
#[must_use = "nothing happens until `save` is called"]
pub struct Checkpoint {
    settings: Settings,
    request: Request,
}

/// A snapshot that is on disk.
#[derive(Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The new file in `.sdd/sessions/`.
    pub path: PathBuf,
    /// What the file holds.
    pub state: PartialState,
    /// What a person should know, such as a redacted secret or a torn journal line.
    pub warnings: Vec<String>,
}

impl Checkpoint {
    /// A snapshot of the project that `dir` is in.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self {
            settings: Settings {
                dir: Some(dir.into()),
                ..Settings::default()
            },
            request: Request::default(),
        }
    }

    /// Says what the session is for.
    pub fn goal(mut self, goal: impl Into<String>) -> Self {
        self.request.contents.goal = goal.into();
        self
    }

    /// Also keeps the description, files and completion signals of each unfinished job.
    pub fn with_details(mut self) -> Self {
        self.request.contents.details = Details::OfUnfinishedJobs;
        self
    }

    /// Names the task server by its base URL.
    pub fn server(mut self, url: impl Into<String>) -> Self {
        self.settings.connection.url = Some(url.into());
        self
    }

    /// Gives the server's bearer token.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.settings.connection.token = Some(token.into());
        self
    }

    /// Limits the time for all requests together; 30 seconds if not set.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.connection.timeout = timeout;
        self
    }

    /// Reads a Bernstein journal or a saved `/tasks` reply, and asks no server.
    pub fn tasks_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.from = Some(path.into());
        self
    }

    /// Takes the snapshot and saves it. This blocks, so async code should use `spawn_blocking`.
    ///
    /// # Errors
    ///
    /// If not every task could be read, or the file could not be written. No file is left then.
    pub fn save(self) -> Result<Saved> {
        let project = Project::open(self.settings)
            .map_err(|error| error.presented(word, &Secrets::default()))?;
        let outcome = checkpoint::run(&project, &self.request);
        let stored = outcome
            .map_err(|error| project.explain(error).presented(word, &project.secrets))?
            .snapshot;
        Ok(Saved {
            path: stored.path,
            state: stored.state,
            warnings: project.warnings.take(word, &project.secrets),
        })
    }
}

fn word(advice: &Advice) -> Option<String> {
    let hint = match advice {
        Advice::StartServer => {
            "start Bernstein in this project, or name its server with `Checkpoint::server`"
        }
        Advice::CheckUrl | Advice::FixUrl | Advice::NameServer => {
            "give `Checkpoint::server` the task server's URL, as http://HOST:PORT"
        }
        Advice::GiveToken => "give the server's token to `Checkpoint::token`",
        Advice::AllowMoreTime | Advice::WaitOutLimit(_) => {
            "allow more time with `Checkpoint::timeout`"
        }
        Advice::ReadJournal | Advice::NameTaskFile => {
            "`Checkpoint::tasks_file` reads the task journal, .sdd/runtime/tasks.jsonl"
        }
        Advice::OpenSnapshot => "open it with `PartialState::load`",
        _ => return None,
    };
    Some(hint.to_owned())
}
