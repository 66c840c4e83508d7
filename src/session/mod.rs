//! Follows the sessions of agent clients: records their turns, lists and takes back their steps, and tells the recap.
//! Nothing here writes a note.

pub mod captures;
pub mod changes;
pub mod failure;
mod follower;
pub mod recap;
mod reminder;
pub mod retention;
pub mod revert;
pub mod step_summary;
pub mod travel;
pub mod undo;

pub use follower::{Arrival, CommandOutcome, Follower, Prompt, StepNews, ToolCall};
