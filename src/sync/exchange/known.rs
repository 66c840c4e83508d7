//! Tells which of a remote's captures are no news to this repository.

use std::collections::HashMap;

use crate::git::{Checkout, Ref};
use crate::work::Capture;
use crate::work::kept::{COPIES, RefName};

/// For each task and track, the highest order that a capture here has, or a copy that was made here.
pub struct KnownCaptures(HashMap<(String, String), u64>);

impl KnownCaptures {
    pub fn read(checkout: &Checkout, kept: &[Ref]) -> anyhow::Result<Self> {
        let mut known = Self(HashMap::new());
        for name in kept.iter().map(|it| RefName(&it.name)) {
            known.add(name, name.order());
        }
        for Ref { name, commit } in checkout.refs(&[COPIES])? {
            let edition = Capture::find(checkout, &commit)?.and_then(|it| it.facts.edition);
            known.add(RefName(&name), edition.unwrap_or(0));
        }
        Ok(known)
    }

    /// Whether this repository has that capture, or a later one of its track.
    pub fn covers(&self, name: &str) -> bool {
        let name = RefName(name);
        let order = self.0.get(&track_of(name));
        order.is_some_and(|order| *order >= name.order())
    }

    fn add(&mut self, name: RefName<'_>, order: u64) {
        let highest = self.0.entry(track_of(name)).or_default();
        *highest = order.max(*highest);
    }
}

fn track_of(name: RefName<'_>) -> (String, String) {
    (name.key().to_owned(), name.track().to_owned())
}
