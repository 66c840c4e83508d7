//! Snapshots: the whole session at one moment.

pub mod artifacts;
mod carried_work;
pub mod chain;
pub mod checkpoint;
pub mod diff;
pub mod earlier;
pub mod gate;
pub mod history;
mod index;
pub mod job;
mod name;
pub mod night;
pub mod notes;
pub mod overview;
pub mod plan;
mod record;
pub mod report;
pub mod retention;
pub mod runs;
pub mod store;
mod stored_task;
pub mod summary;
mod take;
pub mod watch;

pub use record::{CheckpointState, PartialState, time_of};
pub use take::{Details, SnapshotOptions, record, take};
