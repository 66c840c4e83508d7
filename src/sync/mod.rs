//! Keeps two sets of immutable records alike. It knows records only by their ids and their text.

pub mod exchange;
pub mod git;
pub mod remote;
pub mod share;
