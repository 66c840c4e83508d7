//! The live suite: the real binary against the real Bernstein, the real agent clients, git and strace.
//! Run it with scripts/live-tests.sh.

#[path = "../support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod background;
#[cfg(target_os = "linux")]
mod clients;
mod day;
mod git;
mod handover;
#[cfg(target_os = "linux")]
mod kill_test;
#[cfg(target_os = "linux")]
mod kills;
mod leaks;
#[cfg(target_os = "linux")]
mod machines;
#[cfg(target_os = "linux")]
mod merges;
#[cfg(target_os = "linux")]
mod nights;
mod notes;
mod outages;
#[cfg(target_os = "linux")]
mod people;
#[cfg(target_os = "linux")]
mod report;
#[cfg(target_os = "linux")]
mod resume;
#[cfg(target_os = "linux")]
mod runs;
mod snapshots;
mod stand_in;
mod steps;
mod tasks;
mod terminal;
mod work;
