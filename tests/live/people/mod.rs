//! A seeded model test. People pass two tasks between three clones and a worktree, and use git as they like in all four.
//!
//! `SDD_SEEDS=0..500` chooses the seeds. A failure prints the story of its seed as a script.

mod files;
mod giving;
mod oracle;
mod steps;
mod taking;
mod world;

use crate::support::seeds::play_seeds;
use world::World;

const HAND_OVERS: usize = 5;

/// Returns how each `resume` ended.
fn play(seed: u64) -> Vec<String> {
    let mut world = World::new(seed);
    for _ in 0..HAND_OVERS {
        world.turn_to_a_task();
        world.work_for_a_while();
        let given = world.give();
        world.take(&given);
    }
    std::mem::take(&mut world.outcomes)
}

#[test]
fn the_taker_has_the_givers_state_beside_its_own_edits_or_a_refusal_whose_hint_works() {
    play_seeds(play);
}
