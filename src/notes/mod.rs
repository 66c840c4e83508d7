//! What an agent does with its tasks and their notes. The command line, MCP and the hooks all call these operations.

// What the operations share.
pub mod agent;
pub mod caller;
pub mod candidate;
pub mod capturing;
pub mod job_work;
pub mod latest;
pub mod lineage;
pub mod open;
pub mod records;
mod rules;
pub mod share;
mod tasks;
pub mod waiting;

// The operations.
pub mod accept;
pub mod add;
pub mod audit;
pub mod budget;
pub mod correct;
pub mod finish;
pub mod inbox;
pub mod notice;
pub mod read;
pub mod resume;
pub mod save;
pub mod search;
pub mod takeover;
