//! Tells which of a remote's captures are no news to this repository.

use std::collections::{HashMap, HashSet};

use crate::git::{Checkout, Ref};
use crate::work::Capture;
use crate::work::kept::{COPIES, RefName};

/// For each task and track, the highest order that a capture here has, or a copy that was made here.
#[derive(Default)]
pub struct KnownCaptures {
    orders: HashMap<(String, String), u64>,
    copied: HashSet<(String, String)>,
}

impl KnownCaptures {
    pub fn read(checkout: &Checkout, kept: &[Ref]) -> anyhow::Result<Self> {
        let mut known = Self::default();
        for name in kept.iter().map(|it| RefName(&it.name)) {
            known.add(name, name.order());
        }
        for Ref { name, commit } in checkout.refs(&[COPIES])? {
            let edition = Capture::find(checkout, &commit)?.and_then(|it| it.facts.edition);
            known.add(RefName(&name), edition.unwrap_or(0));
            known.copied.insert(track_of(RefName(&name)));
        }
        Ok(known)
    }

    /// Whether this repository has that capture, or a later one of its track.
    pub fn covers(&self, name: &str) -> bool {
        let name = RefName(name);
        let order = self.orders.get(&track_of(name));
        order.is_some_and(|order| *order >= name.order())
    }

    pub fn was_sent_from_here(&self, name: &str) -> bool {
        self.copied.contains(&track_of(RefName(name)))
    }

    fn add(&mut self, name: RefName<'_>, order: u64) {
        let highest = self.orders.entry(track_of(name)).or_default();
        *highest = order.max(*highest);
    }
}

fn track_of(name: RefName<'_>) -> (String, String) {
    (name.key().to_owned(), name.track().to_owned())
}
