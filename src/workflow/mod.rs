//! What an agent does. The command line, MCP and the hooks all call these operations.

pub mod accept;
pub mod add;
pub mod audit;
pub mod budget;
pub mod context;
pub mod finish;
pub mod inbox;
pub mod lineage;
pub mod notice;
pub mod own_task;
pub mod read;
pub mod ready;
pub mod recall;
pub mod resume;
pub mod retention;
pub mod rules;
pub mod save;
pub mod search;
pub mod story;
pub mod takeover;
pub mod turns;
pub mod work;
