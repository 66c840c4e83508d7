//! The local list: tasks in `.sdd/tasks/`, for a project with no server.

mod changes;
mod list;
mod record;

pub use list::LocalList;
pub use record::ListRecord;
