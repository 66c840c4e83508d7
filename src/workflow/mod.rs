//! What an agent does. The command line, MCP and the hooks all call these operations.

// What the operations share.
pub mod agent;
mod candidate;
pub mod capturing;
mod job_work;
mod latest;
mod lineage;
mod open;
mod rules;
mod tasks;
pub mod waiting;

// The operations.
pub mod accept;
pub mod add;
pub mod archive;
pub mod audit;
pub mod auto_sync;
pub mod budget;
pub mod captures;
pub mod correct;
pub mod finish;
pub mod inbox;
pub mod notice;
pub mod read;
pub mod resume;
pub mod retention;
pub mod revert;
pub mod save;
pub mod search;
pub mod sharing;
pub mod step_summary;
pub mod story;
pub mod sync;
pub mod take;
pub mod takeover;
pub mod turns;
pub mod undo;
