//! Snapshots: the whole session at one moment.

pub mod artifacts;
pub mod checkpoint;
pub mod index;
pub mod job;
mod lost_work;
mod name;
pub mod night;
pub mod notes;
pub mod record;
pub mod retention;
pub mod store;
mod stored_task;
pub mod summary;
mod take;

pub use record::{CheckpointState, PartialState, time_of};
pub use take::{Details, SnapshotOptions, record, take};
