//! Turns records into text, Markdown or HTML.
//!
//! A view describes a record as a [`Doc`]. The two writers treat every string in a `Doc` as
//! foreign, so no view can forget to make one harmless.

pub mod audit;
pub mod captures;
pub mod clean;
pub mod diff;
pub mod doc;
pub mod github;
pub mod history;
pub mod html;
mod job;
pub mod junit;
pub mod markdown;
pub mod night;
pub mod note;
pub mod plan;
pub mod recap;
pub mod resume;
pub mod runs;
pub mod search;
pub mod setup;
pub mod snapshot;
pub mod steps;
pub mod sync;
pub mod task;
pub mod terminal;
mod units;
pub mod watch;
mod work;

use std::io;

pub use doc::{Block, Caps, Doc};

pub fn in_memory(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    // Only a writer can fail, and this one cannot.
    let _ = write(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}
