//! Tells which of a remote's captures are no news to this repository.

use std::collections::HashMap;

use crate::git::{Checkout, Ref};
use crate::work::Capture;
use crate::work::kept::{COPIES, REFS, RefName};

#[derive(Default)]
pub struct KnownCaptures {
    /// The refs of the work that is here, and those of the last copies that were made of it.
    pub kept: Vec<Ref>,
    pub copies: Vec<Ref>,
    /// For each task and track, the highest order that one of those has.
    orders: HashMap<(String, String), u64>,
}

impl KnownCaptures {
    /// The `unkept` captures count as if they had their refs.
    pub fn read(checkout: &Checkout, unkept: &[Ref]) -> anyhow::Result<Self> {
        let mut known = Self::default();
        for found in checkout.refs(&[REFS, COPIES])?.iter().chain(unkept) {
            let name = RefName(&found.name);
            if name.is_valid() {
                known.add(name, name.order());
                known.kept.push(found.clone());
            } else if found.name.starts_with(COPIES) {
                let copy = Capture::find(checkout, &found.commit)?;
                known.add(name, copy.and_then(|it| it.facts.edition).unwrap_or(0));
                known.copies.push(found.clone());
            }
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
        let is_its = |copy: &Ref| track_of(RefName(&copy.name)) == track_of(RefName(name));
        self.copies.iter().any(is_its)
    }

    fn add(&mut self, name: RefName<'_>, order: u64) {
        let highest = self.orders.entry(track_of(name)).or_default();
        *highest = order.max(*highest);
    }
}

fn track_of(name: RefName<'_>) -> (String, String) {
    (name.key().to_owned(), name.track().to_owned())
}
