//! Plays the seeds of a model test on all cores. `SDD_SEEDS=0..500` chooses them.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::Mutex;

const SEEDS: &str = "0..16";

pub fn chosen(usual: &str) -> std::ops::Range<u64> {
    let range = std::env::var("SDD_SEEDS").unwrap_or(usual.to_owned());
    let (first, end) = range.split_once("..").expect("SDD_SEEDS is like 0..500");
    first.parse().unwrap()..end.parse().unwrap()
}

/// `play` returns the outcomes of one seed, which are counted and printed.
pub fn play_seeds(play: fn(u64) -> Vec<String>) {
    let seeds = Mutex::new(chosen(SEEDS));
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
