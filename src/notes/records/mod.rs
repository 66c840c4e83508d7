//! Notes, which are an agent's own account of one task, and the store that keeps them.

mod event;
mod files;
mod freshness;
mod payload;
mod revision;
mod store;
mod unsaved;

pub use event::{TakeoverEvent, TakeoverStep, pending};
pub use files::{TouchedFile, name_from_the_top};
pub use freshness::Freshness;
pub use payload::{FIELDS, NoteText, Payload};
pub use revision::Revision;
pub use store::{NoteStore, TaskNotes};
pub use unsaved::UnsavedNote;
