//! Records where a [Bernstein](https://bernstein.run) session stands.
//!
//! This is the library behind the `sdd` command. It takes snapshots and opens them; everything
//! else is reached through the command line, whose `--json` output is as stable as this API.
//!
//! ```
//! use sdd_checkpoint::{Checkpoint, Group, PartialState};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let project = tempfile::tempdir()?;
//! let journal = project.path().join("tasks.jsonl");
//! std::fs::write(&journal, r#"{"id": "a1", "title": "Write the guide", "status": "open"}"#)?;
//!
//! // Without `tasks_file`, the project's task server is asked.
//! let saved = Checkpoint::new(project.path()).goal("Ship the docs").tasks_file(&journal).save()?;
//!
//! let snapshot = PartialState::load(&saved.path)?;
//! assert_eq!(snapshot.goal, "Ship the docs");
//! assert_eq!(snapshot.next_steps, ["Write the guide"]);
//! assert_eq!(snapshot.jobs()[0].group, Group::Next);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod api;
mod cli;
mod git;
mod hook;
mod mcp;
mod notes;
mod project;
mod render;
mod run;
mod secrets;
mod session;
mod setup;
mod store;
mod support;
mod sync;
mod tasks;
mod work;

pub use api::{Checkpoint, Job, Note, Saved};
#[doc(hidden)] // For the `sdd` binary alone.
pub use cli::run_cli;
pub use run::snapshot::{CheckpointState, PartialState};
pub use support::error::{Error, ErrorKind};
pub use tasks::{Group, Run, RunState};

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        cases: 512,
        failure_persistence: None,
        ..Config::default()
    }
}
