//! Everything that a tracker knows at one moment: the tasks, who holds them, their run and its cost.

use super::bernstein::cost::{self, Cost};
use super::bernstein::roster::Roster;
use super::bernstein::run::RunTraces;
use super::{Listing, Origin};
use crate::tasks::{Holder, Run, Task, queue};

pub struct Session {
    pub tasks: Vec<Task>,
    pub origin: Origin,
    pub run: Run,
    pub cost: Option<Cost>,
}

impl Session {
    pub fn new(listing: Listing, roster: &Roster<'_>, run: Run, cost: Option<Cost>) -> Self {
        let Listing {
            mut tasks, origin, ..
        } = listing;
        for task in &mut tasks {
            let holder = roster.holder_of(task);
            task.holder = holder.as_ref().and_then(Holder::agent).map(str::to_owned);
            task.holder_alive = holder
                .filter(|_| task.can_be_held())
                .and_then(|holder| holder.is_alive(run.state));
            task.cost_usd = cost
                .as_ref()
                .and_then(|cost| cost.by_task.get(&task.id))
                .copied()
                .map(cost::rounded);
        }
        queue::find_shared_files(&mut tasks);
        Self {
            tasks,
            origin,
            run,
            cost,
        }
    }

    pub fn without_a_run(listing: Listing) -> Self {
        let run = RunTraces::default().run(&listing.tasks, listing.written_at);
        Self::new(listing, &Roster::default(), run, None)
    }
}
