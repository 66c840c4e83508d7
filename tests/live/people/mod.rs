//! A seeded model test. People pass two tasks between three clones and a worktree, and use git as they like in all four.
//!
//! `SDD_SEEDS=0..500` chooses the seeds. A failure prints the story of its seed as a script.

mod files;
mod giving;
mod oracle;
mod steps;
mod taking;
mod world;

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::Mutex;

use world::World;

const SEEDS: &str = "0..16";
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
    let range = std::env::var("SDD_SEEDS").unwrap_or(SEEDS.to_owned());
    let (first, end) = range.split_once("..").expect("SDD_SEEDS is like 0..500");
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let next_seed = || seeds.lock().unwrap().next();
    let failed = Mutex::new(Vec::new());
    let outcomes = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    match catch_unwind(|| play(seed)) {
                        Ok(of_seed) => outcomes.lock().unwrap().extend(of_seed),
                        Err(_) => failed.lock().unwrap().push(seed),
                    }
                }
            });
        }
    });
    let mut tally = BTreeMap::<String, usize>::new();
    for outcome in outcomes.into_inner().unwrap() {
        *tally.entry(outcome).or_default() += 1;
    }
    for (outcome, times) in tally {
        println!("{times:6} {outcome}");
    }
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
