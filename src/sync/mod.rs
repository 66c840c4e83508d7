//! Exchanges records with the places where checkouts meet: the server, a git remote, and a bundle.

pub mod bundle;
pub mod exchange;
mod git;
mod plan;
pub mod records;
pub mod shallow;
pub mod share;
