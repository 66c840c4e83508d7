//! Doing two things at once.

use std::sync::mpsc;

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

/// Runs `work` on a thread that nobody has to wait for. The receiver fails if the thread cannot start, or panics.
pub fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> mpsc::Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || sender.send(work()));
    receiver
}
