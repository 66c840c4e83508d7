//! Tells who holds a task, from its claim and the orchestrator's roster of agents.

use super::roster::Roster;
use crate::support::record::is_hex;
use crate::tasks::{HeldTask, Holder, Task};

impl Roster<'_> {
    /// Finds who holds `task`, or held it when it ended. Returns `None` if nobody does or nothing tells.
    pub fn holder_of(&self, task: &Task) -> Option<Holder> {
        if !task.can_be_held() && !task.has_ended() {
            return None;
        }
        let session = task.claim.session.as_deref();
        let assigned = task.claim.assigned_agent.as_deref();
        let claimant = |agent: &str| Holder::Claimant(agent.to_owned());
        // The roster goes on naming an agent whose task has moved, so a claim that is plainly
        // an agent's, and not the orchestrator's, comes before it.
        if let Some(agent) = session.filter(|id| assigned == Some(id) || self.has(id)) {
            return Some(claimant(agent));
        }
        match (self.agent_for(task), session, assigned) {
            (Some((_, Some(false))), None, Some(agent)) => Some(claimant(agent)),
            (Some((agent, is_alive)), ..) => Some(Holder::Spawned {
                agent: agent.to_owned(),
                is_alive,
            }),
            // The orchestrator claims under a name of 16 random digits.
            (None, Some(session), _) if is_hex(session, 16) => {
                Some(Holder::Orchestrator(session.to_owned()))
            }
            // A restart leaves `assigned_agent` behind, so like the server we put the session first.
            (None, ..) => session.or(assigned).map(claimant),
        }
    }

    pub fn with_holder(&self, task: Task) -> HeldTask {
        let holder = self.holder_of(&task).filter(|_| task.can_be_held());
        HeldTask { task, holder }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::Claim;
    use crate::tasks::RunState;
    use crate::tasks::tracker::bernstein::roster::RosterEntry;

    use crate::tasks::samples::task;

    const ORCHESTRATOR: &str = "5c362eecaf094f16";

    fn holder(
        session: Option<&str>,
        assigned: Option<&str>,
        agents: &[(&str, &str)],
    ) -> Option<Holder> {
        let claim = Claim {
            session: session.map(str::to_owned),
            assigned_agent: assigned.map(str::to_owned),
        };
        let entry = |(id, status): &(&str, &str)| serde_json::json!({"id": id, "status": status, "task_ids": ["t"]});
        let agents: Vec<RosterEntry> =
            serde_json::from_value(agents.iter().map(entry).collect()).unwrap();
        Roster::new(&agents, None, RunState::Running).holder_of(&Task {
            claim,
            ..task("t", "claimed")
        })
    }

    #[test]
    fn an_agents_own_claim_comes_before_the_roster() {
        let claimant = Some(Holder::Claimant("a".to_owned()));
        assert_eq!(
            holder(Some("a"), Some("a"), &[("qa-1", "working")]),
            claimant
        );
        assert_eq!(holder(Some("a"), Some("left-by-a-restart"), &[]), claimant);
        assert_eq!(holder(None, Some("a"), &[("qa-1", "dead")]), claimant);
    }

    #[test]
    fn the_orchestrators_claim_is_its_living_agents_or_else_its_latest() {
        let spawned = |agent: &str, is_alive| {
            Some(Holder::Spawned {
                agent: agent.to_owned(),
                is_alive: Some(is_alive),
            })
        };
        assert_eq!(
            holder(
                Some(ORCHESTRATOR),
                None,
                &[("qa-1", "working"), ("qa-2", "dead")]
            ),
            spawned("qa-1", true)
        );
        assert_eq!(
            holder(
                Some(ORCHESTRATOR),
                None,
                &[("qa-1", "dead"), ("qa-2", "dead")]
            ),
            spawned("qa-2", false)
        );
        assert_eq!(
            holder(Some(ORCHESTRATOR), None, &[]),
            Some(Holder::Orchestrator(ORCHESTRATOR.to_owned()))
        );
        assert_eq!(holder(None, None, &[]), None);
    }
}
