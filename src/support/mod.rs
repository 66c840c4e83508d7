//! What every layer needs: errors, files that are whole or absent, input, ids and words.

pub mod advice;
pub mod atomic;
pub mod error;
pub mod fields;
pub mod folder;
pub mod git_folder;
pub mod ids;
pub mod input;
pub mod lock;
pub mod process;
pub mod record;
pub mod stamp;
pub mod threads;
pub mod words;
