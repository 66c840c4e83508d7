//! Keeps a checkout's steps, in its git folder, where no capture, sync or archive looks.
//!
//! The latest are in its memory, so that a step and the write that it records are saved as one. The older ones are
//! moved to a file of their own now and then, since every hook reads the memory. That file is compressed, as each step
//! repeats its turn.

use std::io::{self, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::Step;
use super::select::Steps;
use crate::git::Checkout;
use crate::support::atomic;
use crate::support::error::Warnings;
use crate::support::folder::read_if_there;
use crate::work::log::MOST_CAPTURES;
use crate::work::memory::Memory;

const FILE: &str = "sdd-steps.gz";
/// So many stay in the memory, where the hook that ends a call looks for its earlier steps.
const RECENT: usize = 20;

/// The oldest comes first.
pub fn all(checkout: &Checkout, memory: &Memory, warnings: &Warnings) -> anyhow::Result<Vec<Step>> {
    let recent = &memory.steps;
    let bytes = read_if_there(&checkout.git_folder().join(FILE))?;
    let damaged = |_| warnings.add("the record of this checkout's older steps is damaged");
    let older = bytes.and_then(|bytes| unpack(&bytes).map_err(damaged).ok());
    let mut steps: Vec<Step> = older.unwrap_or_default();
    // The file has the recent ones too, as they were when it was written. If the memory was lost, so is what they led to.
    let first_recent = steps
        .iter()
        .position(|it| recent.first().is_none_or(|first| first.after == it.after));
    steps.truncate(first_recent.unwrap_or(0));
    steps.extend(recent.iter().cloned());
    Ok(steps)
}

/// The last step of `session` that stands in each other worktree, with the top of that.
pub fn last_elsewhere(
    checkout: &Checkout,
    session: &str,
    warnings: &Warnings,
) -> anyhow::Result<Vec<(String, Step)>> {
    let mut found = Vec::new();
    for other in checkout.other_worktrees()? {
        let steps = Memory::read(&other, warnings)?.steps;
        let last = Steps::new(&steps).last(|step| step.session() == Some(session));
        found.extend(last.map(|step| (other.top().display().to_string(), step.clone())));
    }
    Ok(found)
}

/// Drops the steps that were made before `oldest_kept` or are too many. The caller saves the memory.
pub(in crate::work) fn file_away(
    checkout: &Checkout,
    memory: &mut Memory,
    mut steps: Vec<Step>,
    oldest_kept: i64,
) -> anyhow::Result<()> {
    let too_old = steps
        .iter()
        .take_while(|it| it.at.timestamp() < oldest_kept)
        .count();
    let mut too_many = steps.len().saturating_sub(MOST_CAPTURES);
    // Half a turn could not be taken back.
    if let Some(turn) = steps.get(too_many).and_then(Step::turn) {
        too_many = steps
            .iter()
            .position(|it| it.turn() == Some(turn))
            .unwrap_or(0);
    }
    steps.drain(..too_old.max(too_many));
    atomic::replace_content(&checkout.git_folder().join(FILE), &pack(&steps)?)?;
    memory.steps = steps.split_off(steps.len().saturating_sub(RECENT));
    Ok(())
}

fn pack(steps: &[Step]) -> io::Result<Vec<u8>> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    packed.write_all(&serde_json::to_vec(steps)?)?;
    packed.finish()
}

fn unpack(bytes: &[u8]) -> io::Result<Vec<Step>> {
    let json = io::read_to_string(GzDecoder::new(bytes))?;
    Ok(serde_json::from_str(&json)?)
}
