//! Runs of the orchestrator: their snapshots, what is read from those, and the supervisor of `sdd run`.

pub mod archive;
pub mod chain;
pub mod diff;
pub mod earlier;
pub mod gate;
pub mod history;
pub mod night;
pub mod overview;
pub mod plan;
pub mod report;
pub mod runs;
pub mod snapshot;
pub mod story;
pub mod watch;
