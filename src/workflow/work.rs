//! Captures the checkout for the task that an agent holds.

use std::time::{Duration, Instant};

use chrono::Utc;

use super::context::Workflow;
use super::rules::TaskAccess;
use crate::capture::{self, CaptureLabel, CaptureSummary, Checkout, GitStatus};
use crate::record::new_id;

/// The capture, or why there is none. That is never a reason for the caller to fail.
pub fn capture(
    workflow: &Workflow<'_>,
    access: &TaskAccess,
    status: Option<GitStatus>,
) -> Result<CaptureSummary, String> {
    let Workflow { project, store, .. } = workflow;
    let checkout = project.checkout().ok_or("this is no git checkout")?;
    let notes = store.task(&access.task().id);
    let latest_claim = notes
        .ranks()
        .unwrap_or_default()
        .last()
        .map(|rank| rank.claimed_at_ms);
    let name = capture::name_of(
        access.task().claimed_at_ms().or(latest_claim).unwrap_or(0),
        &new_id(Utc::now()),
    );
    let label = CaptureLabel {
        key: notes.name(),
        agent: &access.agent,
        name: Some(&name),
    };
    let mut work = capture::take(&checkout, status, &label, &project.secrets)
        .map_err(|error| project.secrets.redacted(format!("{error:#}")))?;
    project.secrets.redact_all(&mut work);
    Ok(work)
}

/// Runs `work` while git looks through the checkout. What git found is dropped if that has become stale meanwhile.
pub fn while_looking<T>(
    checkout: Option<Checkout>,
    work: impl FnOnce() -> T,
) -> (T, Option<GitStatus>) {
    const STALE_AFTER: Duration = Duration::from_secs(1);
    std::thread::scope(|scope| {
        let (start, look) = (
            Instant::now(),
            scope.spawn(|| GitStatus::of(&checkout?).ok()),
        );
        let outcome = work();
        let is_fresh = start.elapsed() < STALE_AFTER;
        (outcome, look.join().ok().flatten().filter(|_| is_fresh))
    })
}
