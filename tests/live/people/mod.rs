//! A seeded model test. People pass two tasks between three clones and a worktree, and use git as they like in between.
//!
//! `SDD_SEEDS=0..2000` chooses the seeds. A failure prints the story of its seed as a script.

mod oracle;
mod pushes;
mod steps;
mod world;

use std::panic::catch_unwind;
use std::sync::Mutex;

use world::World;

const SEEDS: &str = "0..16";
const HAND_OVERS: usize = 4;

fn play(seed: u64) {
    let mut world = World::new(seed);
    for _ in 0..HAND_OVERS {
        for _ in 0..world.dice.usize(1..=3) {
            world.work_for_a_while();
        }
        world.hand_over();
    }
}

#[test]
fn the_taker_gets_the_givers_changes_and_no_others_and_can_undo_that() {
    let range = std::env::var("SDD_SEEDS").unwrap_or(SEEDS.to_owned());
    let (first, end) = range.split_once("..").expect("SDD_SEEDS is like 0..2000");
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let next_seed = || seeds.lock().unwrap().next();
    let failed = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    if catch_unwind(|| play(seed)).is_err() {
                        failed.lock().unwrap().push(seed);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
