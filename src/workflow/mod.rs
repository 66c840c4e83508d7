//! What an agent does. The command line, MCP and the hooks all call these operations.

// What the operations share.
pub mod agent;
mod lineage;
mod open;
mod rules;
mod tasks;
mod work;

// The operations.
pub mod accept;
pub mod add;
pub mod audit;
pub mod budget;
pub mod finish;
pub mod inbox;
pub mod notice;
pub mod read;
pub mod resume;
pub mod retention;
pub mod save;
pub mod search;
pub mod story;
pub mod takeover;
pub mod turns;
