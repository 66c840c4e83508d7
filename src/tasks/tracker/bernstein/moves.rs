//! Moves a task on the server, in as many requests as that takes beside an orchestrator.

use super::BernsteinTracker;
use super::reservation::Reservation;
use crate::support::error::{Error, Result};
use crate::tasks::tracker::change::CreatedTask;
use crate::tasks::tracker::{Correction, Ending, NewTask, TaskChanges, TaskEdit, Verdict};
use crate::tasks::{HeldTask, Phase, Task};

/// The statuses from which the server reopens a task. It must not be asked about any other: when it refuses, it also
/// drops the task from its lists by status, and so no longer counts a closed one as finished.
const REOPENED_FROM: [&str; 6] = [
    "done",
    "failed",
    "orphaned",
    "blocked",
    "blocked_by_abandon",
    "blocked_by_failed_dep",
];

impl TaskChanges for BernsteinTracker {
    /// The server counts a finished retry only for the first attempt and the one just before it. So a dependency on any
    /// attempt is stored as one on the first.
    fn add(&self, task: &NewTask) -> Result<CreatedTask> {
        let mut task = task.clone();
        for id in &mut task.depends_on {
            if let Some(first) = self
                .server
                .task(id)?
                .and_then(|attempt| attempt.extras.unpack().original_task_id)
            {
                *id = first;
            }
        }
        Ok(CreatedTask {
            id: self.server.create(&task)?,
            depends_on: task.depends_on,
            ..CreatedTask::default()
        })
    }

    fn give(&self, task: &Task, agent: &str) -> Result<Verdict> {
        let must_reserve = self.has_orchestrator()?;
        let claim = || self.claim(&task.id, agent, must_reserve);
        if task.reserved {
            return self.lift_reservation(task, claim);
        }
        if task.phase() == Phase::InFlight {
            let reason = format!("Taken over by {agent}, with a person's approval.");
            if let declined @ Verdict::Declined(_) =
                self.server.change(&task.id, "release", &reason)?
            {
                return Ok(declined);
            }
        }
        claim()
    }

    fn protect(&self, held: &mut HeldTask, agent: &str) -> Result<()> {
        let is_exposed = held.task.status.phase() == Phase::InFlight && held.is_claimed_by(agent);
        if is_exposed && self.has_orchestrator()? {
            let verdict = self.reserve(&held.task, agent)?;
            // Another process of this agent may have reserved the task first, so the task itself is asked.
            let task = self
                .server
                .task(&held.task.id)?
                .filter(|task| task.reserved && task.claim.session.as_deref() == Some(agent));
            held.task = match (task, verdict) {
                (Some(task), _) => task,
                (None, Verdict::Declined(why)) => return Err(Error::refused(why)),
                (None, Verdict::Done) => return Err(Error::refused("it has just been moved on")),
            };
        }
        self.keep_run_going(&held.task);
        Ok(())
    }

    fn keep_run_going(&self, task: &Task) {
        if task.reserved
            && let Err(error) = self.server.impatient().keep_run_going(&task.id)
        {
            self.warnings.add(format!(
                "the run may end without waiting for task {}: {error}",
                task.id
            ));
        }
    }

    fn finish(&self, task: &Task, agent: &str, ending: &Ending) -> Result<Verdict> {
        let server = &self.server;
        let id = &task.id;
        let verdict = match ending {
            Ending::Failed { reason } => server.change(id, "fail", reason)?,
            Ending::Released if task.reserved => {
                self.lift_reservation(task, || Ok(Verdict::Done))?
            }
            Ending::Released => server.change(id, "release", &format!("Released by {agent}."))?,
            Ending::Done { summary } => {
                let unsaid = format!("Finished by {agent}.");
                self.complete(task, agent, summary.as_ref().unwrap_or(&unsaid))?
            }
        };
        self.let_run_end(task, &verdict);
        Ok(verdict)
    }

    fn correct(&self, task: &Task, agent: &str, correction: &Correction) -> Result<Verdict> {
        let declined = |why: String| Ok(Verdict::Declined(why));
        match correction {
            Correction::Cancel => {
                let verdict =
                    self.server
                        .change(&task.id, "cancel", &format!("Cancelled by {agent}."))?;
                self.let_run_end(task, &verdict);
                Ok(verdict)
            }
            Correction::Reopen if REOPENED_FROM.contains(&task.status.name()) => {
                let outcome =
                    self.server
                        .change(&task.id, "reopen", &format!("Reopened by {agent}."));
                self.restore_priority(task);
                outcome
            }
            Correction::Reopen => declined(format!(
                "Bernstein's server reopens no task that is {}; add a new one",
                task.status
            )),
            Correction::Edit(TaskEdit {
                title: None,
                description: None,
                priority: Some(priority),
            }) => {
                self.server.set_priority(&task.id, *priority)?;
                Ok(Verdict::Done)
            }
            Correction::Edit(_) => declined(
                "Bernstein's server can change only its priority; cancel it and add a new one"
                    .to_owned(),
            ),
        }
    }
}

impl BernsteinTracker {
    fn claim(&self, task_id: &str, agent: &str, must_reserve: bool) -> Result<Verdict> {
        let verdict = self.server.claim(task_id, agent)?;
        if must_reserve && matches!(verdict, Verdict::Done) {
            // `protect` tries again, and says what went wrong.
            let _ = self.reserve_at_once(task_id, agent);
        }
        Ok(verdict)
    }

    /// The server completes an open task in one request, so a reserved one never shows a sweep a claim.
    fn complete(&self, task: &Task, agent: &str, summary: &str) -> Result<Verdict> {
        let complete = || self.server.complete(&task.id, summary);
        if !task.reserved {
            return complete();
        }
        let outcome = self.lift_reservation(task, complete);
        if outcome.is_err() {
            // If the task was left open, this gives it back to its holder, who is told of the first error and can try again.
            let _ = self.claim(&task.id, agent, true);
        }
        outcome
    }

    fn reserve(&self, task: &Task, agent: &str) -> Result<Verdict> {
        let reservation = Reservation {
            agent: agent.to_owned(),
            claimed_at: task.claimed_at.unwrap_or(0.0),
        };
        self.server.change(&task.id, "block", &reservation.reason())
    }

    /// A sweep that lists a task as claimed fails it even if it is blocked by then. So only the time of the claim is
    /// asked for in between.
    fn reserve_at_once(&self, task_id: &str, agent: &str) -> Result<()> {
        let is_its_claim = |task: &Task| {
            task.status.phase() == Phase::InFlight
                && task.claim.assigned_agent.as_deref() == Some(agent)
        };
        if let Some(task) = self.server.task(task_id)?.filter(is_its_claim) {
            self.reserve(&task, agent)?;
        }
        Ok(())
    }

    /// Opens a reserved task and runs `at_once`, before the orchestrator's next tick can claim it.
    fn lift_reservation(
        &self,
        task: &Task,
        at_once: impl FnOnce() -> Result<Verdict>,
    ) -> Result<Verdict> {
        let outcome = match self.server.force_open(&task.id) {
            Ok(Verdict::Done) => at_once(),
            not_opened => not_opened,
        };
        // The priority is put back after an error too, since a reply can be lost when its request has taken effect.
        self.restore_priority(task);
        outcome
    }

    fn restore_priority(&self, task: &Task) {
        if let Some(priority) = task.priority
            && let Err(error) = self.server.set_priority(&task.id, priority)
        {
            self.warnings.add(format!(
                "task {} may be left with priority 0 in place of {priority}: {error}",
                task.id
            ));
        }
    }

    /// Takes back the request that keeps the run waiting for `task`. A finish that broke off leaves that request and
    /// no reservation, so this goes by the claim.
    fn let_run_end(&self, task: &Task, verdict: &Verdict) {
        let id = &task.id;
        if task.claim.is_an_agents_own()
            && matches!(verdict, Verdict::Done)
            && let Err(error) = self.server.let_run_end(id)
        {
            self.warnings.add(format!(
                "the run may go on waiting for task {id}, for up to an hour: {error}"
            ));
        }
    }

    /// The server goes through every task to answer this, so it is asked only if there is a sign of any run.
    fn has_orchestrator(&self) -> Result<bool> {
        if let Some(known) = self.has_orchestrator.get() {
            return Ok(*known);
        }
        let may_have =
            self.workspace.runtime("spawner.pid").exists() || self.server.may_have_had_a_run()?;
        let is_alive = may_have && self.server.is_orchestrator_alive()? == Some(true);
        Ok(*self.has_orchestrator.get_or_init(|| is_alive))
    }
}
