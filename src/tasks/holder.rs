//! Who holds a task.

use super::run::RunState;
use super::{Phase, Task};
use crate::secrets::{Texts, texts};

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

    /// Returns `None` if nothing tells, as for any agent that the orchestrator did not spawn.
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

impl Texts for Holder {
    fn each_text<'a>(&'a mut self, visit: &mut impl FnMut(&'a mut String)) {
        let (Self::Claimant(name) | Self::Spawned { agent: name, .. } | Self::Orchestrator(name)) =
            self;
        visit(name);
    }
}

/// A task, with who holds it.
#[derive(Debug, Clone)]
pub struct HeldTask {
    pub task: Task,
    /// It is `None` if nobody holds the task, or if the tracker will not say who does.
    pub holder: Option<Holder>,
}

texts!(HeldTask { task, holder } beside {});

impl HeldTask {
    /// A direct claim can look like the orchestrator's, so the name on the claim always counts too.
    pub fn is_held_by(&self, agent: &str) -> bool {
        let is_the_holder = self
            .holder
            .as_ref()
            .is_some_and(|holder| holder.agent() == Some(agent) && !holder.is_dead());
        self.task.can_be_held()
            && (is_the_holder || self.task.claim.session.as_deref() == Some(agent))
    }

    /// Whether the task is in flight, and `agent` is not its holder.
    pub fn is_anothers(&self, agent: &str) -> bool {
        self.task.phase() == Phase::InFlight && !self.is_held_by(agent)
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
