//! Carries records and work to other machines, through a git remote or a bundle.

pub mod auto_sync;
pub mod bundle;
pub mod by_hand;
pub mod exchange;
pub mod records;
pub mod remote;
pub mod shallow;
pub mod sharing;
pub mod take;
