//! The HTTP client of Bernstein's task server.

mod artifacts;
mod changes;
mod claims;
mod client;
mod endpoint;
mod holds;
mod listing;
mod reply;
mod rows;
mod run;

pub use artifacts::Delivery;
pub use client::{Activity, Server};
pub use endpoint::{Connection, Endpoint};
