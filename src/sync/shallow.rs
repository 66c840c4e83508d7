//! Gives a shallow clone the history that some commits need.

use super::remote::GitRemote;
use crate::git::Checkout;

/// Each fetch goes this many commits further back. The last one fetches all that are left.
const STEPS: [u32; 4] = [32, 256, 4096, u32::MAX];

/// Fetches older commits until each of `commits` shares history with HEAD, or there are no more to fetch.
pub fn deepen_to(
    checkout: &Checkout,
    remote: Option<&str>,
    commits: &[String],
) -> anyhow::Result<()> {
    if commits.is_empty() || !checkout.is_shallow() {
        return Ok(());
    }
    let Some(head) = checkout.commit_of("HEAD")? else {
        return Ok(());
    };
    let mut unrelated: Vec<&String> = commits.iter().collect();
    for step in STEPS {
        for commit in std::mem::take(&mut unrelated) {
            let found = checkout.commit_of(commit)?;
            if checkout.merge_base(&head, found.as_slice())?.is_none() {
                unrelated.push(commit);
            }
        }
        if unrelated.is_empty() || !checkout.is_shallow() {
            break;
        }
        if let Some(remote) = GitRemote::find(checkout, remote)? {
            remote.deepen(step)?;
        }
    }
    Ok(())
}
