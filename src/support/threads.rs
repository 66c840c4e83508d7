//! Doing two things at once.

use anyhow::Context;

/// Runs `here` on this thread and `beside` on another, and waits for both.
pub fn both<A, B: Send>(
    here: impl FnOnce() -> A,
    beside: impl FnOnce() -> B + Send,
) -> anyhow::Result<(A, B)> {
    std::thread::scope(|scope| {
        let other = std::thread::Builder::new().spawn_scoped(scope, beside);
        let other = other.context("cannot start a thread")?;
        let first = here();
        let pass_on = |panic| std::panic::resume_unwind(panic);
        Ok((first, other.join().unwrap_or_else(pass_on)))
    })
}
