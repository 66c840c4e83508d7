//! Notes, which are an agent's own account of one task, and the store that keeps them.

pub mod event;
pub mod files;
pub mod freshness;
pub mod payload;
pub mod revision;
pub mod store;
pub mod unsaved;
