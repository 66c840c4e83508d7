//! Who holds a task, from its claim and the orchestrator's roster of agents.

use super::Task;
use super::roster::Roster;
use super::run::RunState;
use crate::secrets::Texts;

#[derive(Debug, Clone, PartialEq)]
pub enum Holder {
    /// An agent that claimed the task in its own name.
    Claimant(String),
    /// An agent that the orchestrator spawned. The claim is in the orchestrator's name.
    Spawned {
        agent: String,
        is_alive: Option<bool>,
    },
    /// The orchestrator, for an agent that is not on record yet. This is the name that it claims under.
    Orchestrator(String),
}

impl Holder {
    /// Who holds `task`, or held it when it ended. `None` if nobody does, or the source does not say.
    pub fn of(task: &Task, roster: &Roster) -> Option<Self> {
        if !task.can_be_held() && !task.has_ended() {
            return None;
        }
        let (session, assigned) = (
            task.claim.session.as_deref(),
            task.claim.assigned_agent.as_deref(),
        );
        let claimant = |agent: &str| Self::Claimant(agent.to_owned());
        // The roster goes on naming an agent whose task has moved, so a claim that is plainly
        // an agent's, and not the orchestrator's, comes before it.
        if let Some(agent) = session.filter(|id| assigned == Some(id) || roster.has(id)) {
            return Some(claimant(agent));
        }
        match (roster.agent_for(task), session, assigned) {
            (Some((_, Some(false))), None, Some(agent)) => Some(claimant(agent)),
            (Some((agent, is_alive)), ..) => Some(Self::Spawned {
                agent: agent.to_owned(),
                is_alive,
            }),
            (None, Some(session), _) if is_orchestrators(session) => {
                Some(Self::Orchestrator(session.to_owned()))
            }
            // A restart leaves `assigned_agent` behind, so like the server we put the session first.
            (None, ..) => session.or(assigned).map(claimant),
        }
    }

    pub fn agent(&self) -> Option<&str> {
        match self {
            Self::Claimant(agent) | Self::Spawned { agent, .. } => Some(agent),
            Self::Orchestrator(_) => None,
        }
    }

    pub fn name(&self) -> &str {
        let (Self::Claimant(name) | Self::Spawned { agent: name, .. } | Self::Orchestrator(name)) =
            self;
        name
    }

    pub fn is_dead(&self) -> bool {
        self.is_alive(RunState::Unknown) == Some(false)
    }

    /// `None` if nothing tells, as for any agent that the orchestrator did not spawn.
    pub fn is_alive(&self, run: RunState) -> Option<bool> {
        match self {
            Self::Claimant(_) => None,
            Self::Spawned {
                is_alive: Some(is_alive),
                ..
            } => Some(*is_alive),
            Self::Spawned { .. } | Self::Orchestrator(_) => run.is_over().then_some(false),
        }
    }
}

/// The orchestrator claims under a name of 16 random hex digits.
fn is_orchestrators(session: &str) -> bool {
    session.len() == 16
        && session
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// A task, with who holds it.
#[derive(Debug, Clone)]
pub struct HeldTask {
    pub task: Task,
    /// `None` if nobody does, or the tracker will not say.
    pub holder: Option<Holder>,
}

impl HeldTask {
    pub fn new(task: Task, roster: &Roster) -> Self {
        Self {
            holder: Holder::of(&task, roster).filter(|_| task.can_be_held()),
            task,
        }
    }

    /// A direct claim can look like the orchestrator's, so the name on the claim always counts too.
    pub fn is_held_by(&self, agent: &str) -> bool {
        let is_the_holder = self
            .holder
            .as_ref()
            .is_some_and(|holder| holder.agent() == Some(agent) && !holder.is_dead());
        self.task.can_be_held()
            && (is_the_holder || self.task.claim.session.as_deref() == Some(agent))
    }

    /// Whether the claim is in the name of `agent`, which is whom the server takes artifacts from.
    pub fn is_claimed_by(&self, agent: &str) -> bool {
        self.task.claim.session.as_deref() == Some(agent)
            || matches!(&self.holder, Some(Holder::Claimant(name)) if name == agent)
    }

    pub fn holder_name(&self) -> Option<&str> {
        self.holder.as_ref().map(Holder::name)
    }
}

impl Texts for HeldTask {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let name = self.holder.as_mut().map(|holder| {
            let (Holder::Claimant(name)
            | Holder::Spawned { agent: name, .. }
            | Holder::Orchestrator(name)) = holder;
            name
        });
        self.task.texts_mut().chain(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::Claim;
    use crate::tasks::roster::Spawned;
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
        let agents: Vec<Spawned> =
            serde_json::from_value(agents.iter().map(entry).collect()).unwrap();
        Holder::of(
            &Task {
                claim,
                ..task("t", "claimed")
            },
            &Roster::new(&agents, None, RunState::Running),
        )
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
