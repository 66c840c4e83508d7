//! Who may do what to a task. These are pure, and prevent mistakes; they are not a security boundary.

use crate::advice::Advice;
use crate::error::Error;
use crate::note::event::{TakeoverEvent, TakeoverStep};
use crate::note::revision::Revision;
use crate::task::holder::HeldTask;
use crate::task::{Phase, Task};

/// A task together with an agent that wants to act on it.
#[derive(Debug)]
pub struct TaskAccess {
    pub held: HeldTask,
    pub agent: String,
    /// The agent has asked to take the task over, and has no answer yet.
    pub awaits_approval: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Save,
    Accept,
    TakeOver,
    Finish,
}

/// The rule that forbids an action.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    TaskAwaitsApproval(Action),
    TaskHasEnded(Action),
    TakeoverIsUnanswered,
    NotAccepted,
    NotTheHolder(Action),
    AlreadyTheHolder,
    CannotMove,
    NotInFlight,
    HolderHasChanged,
}

/// What the server must still do for the agent to hold the task.
#[derive(Debug, PartialEq)]
pub enum Move {
    Nothing,
    Claim,
    ReleaseAndClaim,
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

    pub fn may_save(&self) -> Result<(), Rule> {
        self.may_work(Action::Save)?;
        match self.task().phase() {
            Phase::Open => Err(Rule::NotAccepted),
            _ if self.is_holder() => Ok(()),
            _ => Err(Rule::NotTheHolder(Action::Save)),
        }
    }

    pub fn may_accept(&self) -> Result<Move, Rule> {
        self.may_work(Action::Accept)?;
        match self.task().phase() {
            _ if self.is_holder() => Ok(Move::Nothing),
            Phase::Open => Ok(Move::Claim),
            _ => Err(Rule::NotTheHolder(Action::Accept)),
        }
    }

    pub fn may_finish(&self) -> Result<(), Rule> {
        self.is_live(Action::Finish)?;
        match self.task().phase() {
            _ if !self.is_holder() => Err(Rule::NotTheHolder(Action::Finish)),
            Phase::InFlight => Ok(()),
            _ => Err(Rule::NotInFlight),
        }
    }

    pub fn may_request_takeover(&self) -> Result<(), Rule> {
        self.can_move()?;
        if self.is_holder() {
            Err(Rule::AlreadyTheHolder)
        } else {
            Ok(())
        }
    }

    /// Each state that an interrupted approval can leave has its move, so running it again recovers.
    pub fn may_approve(&self, request: &TakeoverEvent) -> Result<Move, Rule> {
        self.can_move()?;
        // The time tells a claim best: its holder may have had no name yet, or another than now.
        let is_same_claim =
            request.claimed_at_ms.is_some() && request.claimed_at_ms == self.task().claimed_at_ms();
        let is_same_name =
            request.holder.is_some() && request.holder.as_deref() == self.held.holder_name();
        match self.task().phase() {
            _ if self.is_holder() => Ok(Move::Nothing),
            Phase::Open => Ok(Move::Claim),
            _ if is_same_claim || is_same_name => Ok(Move::ReleaseAndClaim),
            _ => Err(Rule::HolderHasChanged),
        }
    }

    /// Refuses a save whose claim was ended by an approved takeover after the task was looked up.
    pub fn require_no_takeover(&self, events: &[TakeoverEvent]) -> Result<(), Error> {
        let task = self.task();
        let ends_claim = |event: &&TakeoverEvent| {
            let is_same_claim =
                event.claimed_at_ms.is_some() && event.claimed_at_ms == task.claimed_at_ms();
            event.kind == TakeoverStep::Approved && is_same_claim && event.agent != self.agent
        };
        let Some(takeover) = events.iter().find(ends_claim) else {
            return Ok(());
        };
        let error = Error::refused(format!(
            "only the agent that holds a task saves its note, and {} has taken over {}",
            takeover.agent, task.id
        ));
        Err(error.advise(Advice::RequestTakeover(task.id.clone())))
    }

    /// "task ID is STATUS, held by NAME".
    pub fn describe(&self) -> String {
        let Task { id, status, .. } = self.task();
        match &self.held.holder {
            Some(holder) if holder.is_dead() => {
                format!(
                    "task {id} is {status}, held by {}, who is dead",
                    holder.name()
                )
            }
            Some(holder) => format!("task {id} is {status}, held by {}", holder.name()),
            None if self.task().phase() == Phase::InFlight => {
                format!("task {id} is {status}, under another name")
            }
            None => format!("task {id} is {status}, held by nobody"),
        }
    }

    /// The error for a broken rule: the rule, the facts, and the way out.
    pub fn refusal(&self, rule: Rule) -> Error {
        let Task { id, status, .. } = self.task();
        let agent = &self.agent;
        let facts = self.describe();
        let consequence = |action| match action {
            Action::Save => "takes no note",
            Action::Accept => "cannot be accepted",
            Action::TakeOver => "cannot be taken over",
            Action::Finish => "cannot be finished or released",
        };
        match rule {
            Rule::TaskAwaitsApproval(action) => {
                Error::refused(format!("a task that awaits approval {}, and {id} is {status}", consequence(action)))
                    .hint("wait until a person has approved or reopened it")
            }
            Rule::TaskHasEnded(action) => Error::refused(format!(
                "a task that has ended {}, and {id} is {status}",
                consequence(action)
            ))
            .hint(
                "go on with its retry, or have it reopened; on the local list, add a failed task again under its title",
            )
            .advise(Advice::FindTask),
            Rule::TakeoverIsUnanswered => {
                Error::refused(format!("a takeover needs its owner's approval, and {agent} has none yet for {id}"))
                    .advise(Advice::AnswerTakeover(id.clone()))
            }
            Rule::NotAccepted => Error::refused(format!("a note needs an accepted task, and nobody holds {id}"))
                .advise(Advice::Accept(id.clone())),
            Rule::NotTheHolder(action) => {
                let rule = match action {
                    Action::Save => "only the agent that holds a task saves its note",
                    Action::Finish => "only the agent that holds a task finishes or releases it",
                    Action::Accept | Action::TakeOver => "only an open task can be accepted",
                };
                let error = Error::refused(format!("{rule}: {facts}, and you are {agent}"));
                match self.task().phase() {
                    Phase::InFlight => error.advise(Advice::RequestTakeover(id.clone())),
                    Phase::Open => error.advise(Advice::Accept(id.clone())),
                    _ => error.hint("have it reopened, and then accept it"),
                }
            }
            Rule::AlreadyTheHolder => Error::refused(format!("there is nothing to take over: {agent} holds {id}"))
                .hint("go on with the task, and save notes as usual"),
            Rule::CannotMove => {
                Error::refused(format!("only a task that is open or in flight can be taken over: {facts}"))
                    .hint("have it reopened first")
            }
            Rule::NotInFlight => Error::refused(format!("only a task in flight can be finished or released: {facts}"))
                .hint("have it reopened, and then accept it"),
            Rule::HolderHasChanged => Error::refused(format!("the holder has changed since the request: {facts}"))
                .hint(format!("{agent} can request the takeover again, against the present holder")),
        }
    }

    /// Applies one of the `may_` rules, and words a refusal.
    pub fn require<T>(&self, rule: impl FnOnce(&Self) -> Result<T, Rule>) -> Result<T, Error> {
        rule(self).map_err(|broken| self.refusal(broken))
    }

    fn may_work(&self, action: Action) -> Result<(), Rule> {
        self.is_live(action)?;
        if self.awaits_approval {
            Err(Rule::TakeoverIsUnanswered)
        } else {
            Ok(())
        }
    }

    fn is_live(&self, action: Action) -> Result<(), Rule> {
        match self.task().phase() {
            Phase::AwaitsApproval => Err(Rule::TaskAwaitsApproval(action)),
            _ if self.task().has_ended() => Err(Rule::TaskHasEnded(action)),
            _ => Ok(()),
        }
    }

    /// The server releases only a task in flight.
    fn can_move(&self) -> Result<(), Rule> {
        self.is_live(Action::TakeOver)?;
        if matches!(self.task().phase(), Phase::Open | Phase::InFlight) {
            Ok(())
        } else {
            Err(Rule::CannotMove)
        }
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

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::*;
    use crate::task::holder::Holder;
    use crate::task::samples::held;

    fn mine(held: HeldTask) -> TaskAccess {
        TaskAccess {
            held,
            agent: "me".to_owned(),
            awaits_approval: false,
        }
    }

    fn request(against: &HeldTask, agent: &str) -> TakeoverEvent {
        TakeoverEvent::request(
            against,
            agent,
            None,
            "here".to_owned(),
            DateTime::UNIX_EPOCH,
        )
    }

    #[test]
    fn only_the_holder_of_a_live_task_saves_and_only_an_open_one_is_accepted() {
        use {Action::*, Rule::*};
        for (status, holder, save, accept) in [
            ("claimed", "me", Ok(()), Ok(Move::Nothing)),
            ("blocked", "me", Ok(()), Ok(Move::Nothing)),
            (
                "claimed",
                "other",
                Err(NotTheHolder(Save)),
                Err(NotTheHolder(Accept)),
            ),
            ("open", "me", Err(NotAccepted), Ok(Move::Claim)),
            (
                "done",
                "me",
                Err(TaskHasEnded(Save)),
                Err(TaskHasEnded(Accept)),
            ),
            (
                "pending_approval",
                "me",
                Err(TaskAwaitsApproval(Save)),
                Err(TaskAwaitsApproval(Accept)),
            ),
        ] {
            let access = mine(held(status, holder, 1.0));
            assert_eq!(
                (access.may_save(), access.may_accept()),
                (save, accept),
                "{status} {holder}"
            );
        }
        let asking = TaskAccess {
            awaits_approval: true,
            ..mine(held("open", "", 1.0))
        };
        assert_eq!(asking.may_accept(), Err(TakeoverIsUnanswered));
        let dead = Some(Holder::Spawned {
            agent: "me".to_owned(),
            is_alive: Some(false),
        });
        assert_eq!(
            mine(HeldTask {
                holder: dead,
                ..held("claimed", "", 1.0)
            })
            .may_save(),
            Err(NotTheHolder(Save))
        );
    }

    #[test]
    fn an_approval_goes_on_from_any_state_but_a_new_holder() {
        let request = request(&held("claimed", "other", 1.0), "me");
        for (now, expected) in [
            (held("claimed", "other", 1.0), Ok(Move::ReleaseAndClaim)),
            (
                held("claimed", "named-only-now", 1.0),
                Ok(Move::ReleaseAndClaim),
            ),
            (held("open", "", 1.0), Ok(Move::Claim)),
            (held("claimed", "me", 2.0), Ok(Move::Nothing)),
            (held("claimed", "third", 2.0), Err(Rule::HolderHasChanged)),
            (held("blocked", "other", 1.0), Err(Rule::CannotMove)),
        ] {
            assert_eq!(mine(now).may_approve(&request), expected);
        }
    }

    #[test]
    fn a_note_under_the_old_claim_does_not_undo_a_takeover() {
        let old_claim = held("claimed", "me", 1.0);
        let events = [request(&old_claim, "other").answer(
            TakeoverStep::Approved,
            "owner",
            None,
            DateTime::UNIX_EPOCH,
        )];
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
