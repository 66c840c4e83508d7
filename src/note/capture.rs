//! Captures the checkout for the task that an agent holds.

use std::time::{Duration, Instant};

use chrono::Utc;

use super::context::Context;
use super::rules::Standing;
use crate::record::{is_id, new_id};
use crate::work::{self, Checkout, Label, Status, Work};

/// The capture, or why there is none. That is never a reason for the caller to fail.
pub fn capture(
    context: &Context<'_>,
    standing: &Standing,
    status: Option<Status>,
) -> Result<Work, String> {
    let Context { project, store, .. } = context;
    let checkout = project.checkout().ok_or("this is no git checkout")?;
    let notes = store.task(&standing.task().id);
    let latest_claim = notes
        .ranks()
        .unwrap_or_default()
        .last()
        .map(|rank| rank.claimed_at_ms);
    let name = name_of(
        standing
            .task()
            .claimed_at_ms()
            .or(latest_claim)
            .unwrap_or(0),
        &new_id(Utc::now()),
    );
    let label = Label {
        key: notes.name(),
        agent: &standing.agent,
        name: Some(&name),
    };
    let mut work = work::capture(&checkout, status, &label, &project.secrets)
        .map_err(|error| project.secrets.redacted(format!("{error:#}")))?;
    project.secrets.redact_all(&mut work);
    Ok(work)
}

/// Runs `work` while git looks through the checkout. What git found is dropped if that has become stale meanwhile.
pub fn while_looking<T>(
    checkout: Option<Checkout>,
    work: impl FnOnce() -> T,
) -> (T, Option<Status>) {
    const STALE_AFTER: Duration = Duration::from_secs(1);
    std::thread::scope(|scope| {
        let (start, look) = (Instant::now(), scope.spawn(|| Status::of(&checkout?).ok()));
        let outcome = work();
        let is_fresh = start.elapsed() < STALE_AFTER;
        (outcome, look.join().ok().flatten().filter(|_| is_fresh))
    })
}

/// Captures sort as notes do: a former holder's never outranks that of the present one.
pub fn name_of(claimed_at_ms: u64, id: &str) -> String {
    format!("{claimed_at_ms:013}-{id}")
}

pub fn is_name(name: &str) -> bool {
    name.split_once('-').is_some_and(|(claim, id)| {
        claim.parse().is_ok_and(|claim| name_of(claim, id) == name) && is_id(id)
    })
}
