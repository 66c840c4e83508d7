//! Who may do what to a task. The rules prevent mistakes, and are not a security boundary.
//!
//! A refusal names the rule, the facts and the way out.

use super::records::{Revision, TakeoverEvent, TakeoverStep};
use crate::secrets::Secrets;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::quoted;
use crate::tasks::tracker::Correction;
use crate::tasks::{HeldTask, Phase, Task};

/// A task together with an agent that wants to act on it.
#[derive(Debug, Clone)]
pub struct TaskAccess {
    pub held: HeldTask,
    pub agent: String,
    /// The agent has asked to take the task over, and has no answer yet.
    pub awaits_approval: bool,
    /// Another agent holds the task, and that was a worktree which has been removed. Nobody is left to ask for it.
    pub is_abandoned: bool,
}

impl TaskAccess {
    pub fn task(&self) -> &Task {
        &self.held.task
    }

    pub fn is_holder(&self) -> bool {
        self.held.is_held_by(&self.agent)
    }

    /// The server takes notes only from the agent in whose name a task is claimed.
    pub fn is_claimant(&self) -> bool {
        self.held.is_claimed_by(&self.agent)
    }

    pub fn may_save(&self) -> Result<()> {
        self.may_work("takes no note")?;
        if self.task().phase() == Phase::Open {
            let id = &self.task().id;
            let error = Error::refused(format!(
                "a note needs an accepted task, and nobody holds {id}"
            ));
            return Err(error.advise(Advice::Accept(id.clone())));
        }
        self.require_holder("only the agent that holds a task saves its note")
    }

    /// Returns whether the task has yet to be claimed.
    pub fn may_accept(&self) -> Result<bool> {
        self.may_work("cannot be accepted")?;
        if self.task().phase() == Phase::Open {
            return Ok(true);
        }
        self.require_holder("only an open task can be accepted")?;
        Ok(false)
    }

    pub fn may_finish(&self) -> Result<()> {
        self.require_live("cannot be finished or released")?;
        self.require_holder("only the agent that holds a task finishes or releases it")?;
        if self.task().phase() != Phase::InFlight {
            return Err(self
                .refusal("only a task in flight can be finished or released")
                .advise(self.reopen()));
        }
        Ok(())
    }

    pub fn may_request_takeover(&self) -> Result<()> {
        self.require_movable()?;
        if self.is_holder() {
            let facts = format!("{} holds {}", self.agent, self.task().id);
            let error = Error::refused(format!("there is nothing to take over: {facts}"));
            return Err(error.hint("go on with the task, and save notes as usual"));
        }
        Ok(())
    }

    /// An approval may go on from each state that an interrupted one can leave, so running it again recovers.
    pub fn may_approve(&self, request: &TakeoverEvent) -> Result<()> {
        self.require_movable()?;
        // The time tells a claim best, since its holder may have had no name yet at the request.
        let is_same_name =
            request.holder.is_some() && request.holder.as_deref() == self.held.holder_name();
        if self.is_holder()
            || self.task().phase() == Phase::Open
            || self.is_claim_of(request)
            || is_same_name
        {
            return Ok(());
        }
        let hint = format!(
            "{} can request the takeover again, against the present holder",
            self.agent
        );
        Err(self
            .refusal("the holder has changed since the request")
            .hint(hint))
    }

    /// Says why a correction is not allowed, if it is not. An agent may not cancel another's task, since by reopening
    /// and accepting it the agent would take it over without approval.
    pub fn obstacle_to(&self, correction: &Correction, is_a_person: bool) -> Option<String> {
        let task = self.task();
        let is_anothers = self.held.is_anothers(&self.agent);
        let has_stopped = task.has_ended() || task.phase() == Phase::Blocked;
        let holder = self.held.holder_name().unwrap_or("another agent");
        match correction {
            Correction::Cancel if matches!(task.phase(), Phase::Done | Phase::Cancelled) => {
                Some(format!("it is {} already", task.status))
            }
            Correction::Cancel if is_anothers && !is_a_person => Some(format!(
                "it is held by {holder}, so only that agent or a person can cancel it"
            )),
            Correction::Reopen if task.phase() == Phase::InFlight => {
                Some(format!("it is held by {holder}, who can release it"))
            }
            Correction::Reopen if !has_stopped => {
                Some(format!("it is {}, and has not ended", task.status))
            }
            _ => None,
        }
    }

    /// Refuses a save whose claim was ended by an approved takeover after the task was looked up.
    pub fn require_no_takeover(&self, events: &[TakeoverEvent]) -> Result<()> {
        let has_ended_the_claim = |event: &&TakeoverEvent| {
            event.kind == TakeoverStep::Approved
                && self.is_claim_of(event)
                && event.agent != self.agent
        };
        let Some(takeover) = events.iter().find(has_ended_the_claim) else {
            return Ok(());
        };
        let id = &self.task().id;
        let facts = format!("{} has taken over {id}", takeover.agent);
        let error = Error::refused(format!(
            "only the agent that holds a task saves its note, and {facts}"
        ));
        Err(error.advise(Advice::RequestTakeover(id.clone())))
    }

    /// Says what status the task has, and who holds it.
    pub fn describe(&self) -> String {
        let holder = match &self.held.holder {
            Some(holder) if holder.is_dead() => format!("held by {}, who is dead", holder.name()),
            Some(holder) => format!("held by {}", holder.name()),
            None if self.task().phase() == Phase::InFlight => "under another name".to_owned(),
            None => "held by nobody".to_owned(),
        };
        let Task { id, status, .. } = self.task();
        format!("task {id} is {status}, {holder}")
    }

    fn refusal(&self, rule: &str) -> Error {
        Error::refused(format!("{rule}: {}", self.describe()))
    }

    fn reopen(&self) -> Advice {
        let reopen = format!("sdd task reopen {}", quoted(&self.task().id));
        Advice::run("to take this task up again, reopen it: {}", reopen)
    }

    fn is_claim_of(&self, event: &TakeoverEvent) -> bool {
        event.claimed_at_ms.is_some() && event.claimed_at_ms == self.task().claimed_at_ms()
    }

    fn require_holder(&self, rule: &str) -> Result<()> {
        if self.is_holder() {
            return Ok(());
        }
        let id = self.task().id.clone();
        let error = Error::refused(format!(
            "{}, and you are {}",
            self.refusal(rule),
            self.agent
        ));
        Err(match self.task().phase() {
            Phase::InFlight if !self.is_abandoned => error.advise(Advice::RequestTakeover(id)),
            Phase::InFlight | Phase::Open => error.advise(Advice::Accept(id)),
            _ => error.advise(self.reopen()),
        })
    }

    fn may_work(&self, or_else: &str) -> Result<()> {
        self.require_live(or_else)?;
        if self.awaits_approval {
            let id = &self.task().id;
            let facts = format!("{} has none yet for {id}", self.agent);
            let error =
                Error::refused(format!("a takeover needs a person's approval, and {facts}"));
            return Err(error.advise(Advice::AnswerTakeover(id.clone())));
        }
        Ok(())
    }

    /// `or_else` says what a task that is not live cannot do, as in "takes no note".
    fn require_live(&self, or_else: &str) -> Result<()> {
        let Task { id, status, .. } = self.task();
        let refused = |kind| {
            Error::refused(format!(
                "a task that {kind} {or_else}, and {id} is {status}"
            ))
        };
        if self.task().phase() == Phase::AwaitsApproval {
            return Err(
                refused("awaits approval").hint("wait until a person has approved or reopened it")
            );
        }
        if self.task().has_ended() {
            let hint = "go on with its retry if it has one; on the local list, add a failed task again under its title";
            return Err(refused("has ended")
                .hint(hint)
                .advise(self.reopen())
                .advise(Advice::FindTask));
        }
        Ok(())
    }

    /// The server releases only a task in flight.
    fn require_movable(&self) -> Result<()> {
        self.require_live("cannot be taken over")?;
        if matches!(self.task().phase(), Phase::Open | Phase::InFlight) {
            return Ok(());
        }
        let rule = "only a task that is open or in flight can be taken over";
        Err(self.refusal(rule).advise(self.reopen()))
    }
}

/// Who wrote a task's latest note, unless the task has been handed over since.
pub fn last_owner<'a>(
    latest: Option<&'a Revision>,
    events: &'a [TakeoverEvent],
) -> Option<&'a str> {
    // The old holder may have saved once more while the approval ran.
    let is_later = |event: &TakeoverEvent| {
        latest.is_none_or(|note| {
            event.revision.as_ref() == Some(&note.id)
                || event.claimed_at_ms >= Some(note.claimed_at_ms)
        })
    };
    let handover = events
        .iter()
        .rfind(|event| event.kind == TakeoverStep::Approved && is_later(event));
    handover
        .map(|event| &*event.agent)
        .or(latest.map(|note| &*note.author))
}

/// Checks a text that goes to the tracker, where everyone can read it.
pub fn check_text(
    field: &str,
    text: &str,
    most_characters: usize,
    secrets: &Secrets,
) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("`{field}` is blank")));
    }
    if text.chars().nth(most_characters).is_some() {
        return Err(Error::invalid(format!(
            "`{field}` is over the limit of {most_characters} characters"
        )));
    }
    match secrets.kind_in(text) {
        Some(kind) => Err(Error::refused(format!(
            "a task must hold no secret, and `{field}` holds {kind}"
        ))
        .hint("nothing was sent; say where the secret is kept in place of its value")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::Holder;
    use crate::tasks::samples::held;

    fn mine(held: HeldTask) -> TaskAccess {
        TaskAccess {
            held,
            agent: "me".to_owned(),
            awaits_approval: false,
            is_abandoned: false,
        }
    }

    fn request(against: &HeldTask, agent: &str) -> TakeoverEvent {
        TakeoverEvent::request(against, agent, None, "here".to_owned())
    }

    #[track_caller]
    fn check<T>(outcome: Result<T>, expected: &str) {
        let said = outcome.map_or_else(|error| error.to_string(), |_| "allowed".to_owned());
        assert!(said.contains(expected), "`{said}` lacks `{expected}`");
    }

    #[test]
    fn only_the_holder_of_a_live_task_saves_and_only_an_open_one_is_accepted() {
        for (status, holder, save, accept) in [
            ("claimed", "me", "allowed", "allowed"),
            ("blocked", "me", "allowed", "allowed"),
            ("claimed", "other", "only the agent", "only an open task"),
            ("open", "me", "nobody holds", "allowed"),
            ("done", "me", "has ended", "has ended"),
            ("pending_approval", "me", "awaits", "awaits"),
        ] {
            let access = mine(held(status, holder, 1.0));
            check(access.may_save(), save);
            check(access.may_accept(), accept);
            assert_eq!(access.may_accept().unwrap_or(false), status == "open");
        }
        let mut asking = mine(held("open", "", 1.0));
        asking.awaits_approval = true;
        check(asking.may_accept(), "a person's approval");
        let mut dead = mine(held("claimed", "", 1.0));
        dead.held.holder = Some(Holder::Spawned {
            agent: "me".to_owned(),
            is_alive: Some(false),
        });
        check(dead.may_save(), "who is dead");
    }

    #[test]
    fn an_approval_goes_on_from_any_state_but_a_new_holder() {
        let request = request(&held("claimed", "other", 1.0), "me");
        for (now, expected) in [
            (held("claimed", "other", 1.0), "allowed"),
            (held("claimed", "named-only-now", 1.0), "allowed"),
            (held("open", "", 1.0), "allowed"),
            (held("claimed", "me", 2.0), "allowed"),
            (held("claimed", "third", 2.0), "holder has changed"),
            (held("blocked", "other", 1.0), "open or in flight"),
        ] {
            check(mine(now).may_approve(&request), expected);
        }
    }

    #[test]
    fn a_note_under_the_old_claim_does_not_undo_a_takeover() {
        let old_claim = held("claimed", "me", 1.0);
        let events = [request(&old_claim, "other").answer(TakeoverStep::Approved, "owner", None)];
        let note = |claimed_at_ms| Revision {
            author: "me".to_owned(),
            claimed_at_ms,
            ..Revision::default()
        };
        assert_eq!(
            [1000, 3000].map(|claim| last_owner(Some(&note(claim)), &events).unwrap().to_owned()),
            ["other", "me"]
        );
        assert!(
            mine(old_claim).require_no_takeover(&events).is_err()
                && mine(held("claimed", "me", 3.0))
                    .require_no_takeover(&events)
                    .is_ok()
        );
    }
}
