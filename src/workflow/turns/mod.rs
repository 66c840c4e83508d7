//! Follows the sessions of agent clients: records their turns, captures their steps, and keeps each to its own task.
//! Nothing here writes a note.

mod caller;
pub mod changes;
pub mod failure;
mod follower;
pub mod recap;
mod reminder;
mod session;
mod store;
pub mod travel;

pub use caller::{
    calling_session, calling_turn, expire, follow, of_caller, put_down, take_up, taken_by_others,
};
pub use follower::{Arrival, CommandOutcome, Follower, Prompt, StepNews, ToolCall};
pub use session::{ClientSession, TurnEnding};
pub use store::{has_sessions, turns_here};
