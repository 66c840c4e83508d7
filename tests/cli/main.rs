//! The quick suite: the real binary, against files and a stand-in server.
//!
//! Its scripts must run on macOS too, so they use no option that only the GNU tools have, such as `sed -i`.

/// Holds a whole output to its file in `snapshots/`, but for what differs from run to run.
macro_rules! assert_panel {
    ($name:expr, $output:expr) => {
        insta::assert_snapshot!($name, crate::support::steady(&$output))
    };
}

#[path = "../support/mod.rs"]
mod support;

#[cfg(unix)]
mod archives;
#[cfg(unix)]
mod branches;
mod captures;
mod checkpoint;
mod ci;
mod connection;
#[cfg(unix)]
mod corrections;
mod costs;
#[cfg(unix)]
mod disk_faults;
mod files;
mod finishing;
mod follow_ups;
mod forks;
#[cfg(unix)]
mod hand_overs;
mod history;
#[cfg(unix)]
mod hooks;
mod inbox;
mod layouts;
mod leaving;
mod library;
#[cfg(unix)]
mod local_list;
#[cfg(unix)]
mod machines;
#[cfg(unix)]
mod manual;
mod mcp;
#[cfg(unix)]
mod merges;
#[cfg(unix)]
mod mishaps;
#[cfg(unix)]
mod nights;
#[cfg(unix)]
mod no_id;
mod note_freshness;
mod note_history;
mod note_input;
mod note_requests;
mod notes;
mod outages;
mod panel;
#[cfg(unix)]
mod plans;
mod projects;
mod proof;
#[cfg(unix)]
mod recap;
#[cfg(unix)]
mod records;
#[cfg(unix)]
mod report;
mod reservations;
#[cfg(unix)]
mod resume;
#[cfg(unix)]
mod round_trips;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod runs;
mod server_faults;
#[cfg(unix)]
mod sessions;
#[cfg(unix)]
mod setup;
mod sharing;
#[cfg(unix)]
mod states;
#[cfg(unix)]
mod steps;
mod stragglers;
#[cfg(unix)]
mod sync;
mod takeover;
mod tasks;
mod three_checkouts;
#[cfg(unix)]
mod travel;
#[cfg(unix)]
mod turns;
mod usage;
#[cfg(unix)]
mod watch;
#[cfg(unix)]
mod work;
#[cfg(unix)]
mod writes;
