//! Exchanges records with the two places where checkouts meet: the server, and a git remote.

pub mod exchange;
mod git;
mod plan;
pub mod records;
pub mod share;
