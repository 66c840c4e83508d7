//! Captures the checkout for the task that an agent holds.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use chrono::Utc;

use super::open::Workflow;
use crate::capture::{self, CaptureLabel, CaptureSummary, Checkout, GitStatus};
use crate::record;
use crate::task::Task;

/// Files may have changed since a scan that began longer ago than this.
const STALE_AFTER: Duration = Duration::from_secs(1);

/// Returns the capture, or why there is none. A missing capture is never a reason for the caller to fail.
pub fn capture(
    workflow: &Workflow<'_>,
    task: &Task,
    agent: &str,
    status: Option<GitStatus>,
) -> Result<CaptureSummary, String> {
    let secrets = &workflow.project.secrets;
    let checkout = workflow
        .project
        .checkout()
        .ok_or("this is no git checkout")?;
    let notes = workflow.notes.task(&task.id);
    let latest_notes_claim = || Some(notes.ranks().ok()?.last()?.claimed_at_ms);
    let claim = task
        .claimed_at_ms()
        .or_else(latest_notes_claim)
        .unwrap_or(0);
    let name = capture::name_of(claim, &record::new_id(Utc::now()));
    let label = CaptureLabel {
        key: &notes.key,
        agent,
        name: Some(&name),
    };
    match capture::take(&checkout, status, &label, secrets) {
        Ok(summary) => Ok(secrets.redacted_record(summary)),
        Err(error) => Err(secrets.redacted(format!("{error:#}"))),
    }
}

/// A `git status` that runs in the background, while the tracker is asked.
pub struct StatusScan {
    started: Instant,
    thread: JoinHandle<Option<GitStatus>>,
}

impl StatusScan {
    pub fn start(checkout: Checkout) -> Self {
        Self {
            started: Instant::now(),
            thread: std::thread::spawn(move || GitStatus::of(&checkout).ok()),
        }
    }

    /// Returns `None` if the scan failed or is stale. The capture then scans again, and reports any error.
    pub fn finish(self) -> Option<GitStatus> {
        if self.started.elapsed() > STALE_AFTER {
            return None;
        }
        self.thread.join().ok()?
    }
}
