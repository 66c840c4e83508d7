//! What happens on Ctrl-C, or when a CI job is cancelled.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Ends the process as the signal would have, once its drafts are removed.
#[cfg(unix)]
pub fn clean_up_on_interrupt() {
    use signal_hook::consts::{SIGINT, SIGTERM};

    // Without the handler a draft may stay behind, which is no reason not to save.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else {
        return;
    };
    std::thread::spawn(move || {
        for signal in signals.forever() {
            crate::support::atomic::discard_drafts(|| {
                drop(signal_hook::low_level::emulate_default_handler(signal))
            });
        }
    });
}

#[cfg(not(unix))]
pub fn clean_up_on_interrupt() {}

/// For a command that has to put things in order before it ends.
pub struct Interruption(Arc<AtomicUsize>);

#[cfg(unix)]
const STOPPING: [(i32, &str); 3] = {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    [(SIGINT, "SIGINT"), (SIGTERM, "SIGTERM"), (SIGHUP, "SIGHUP")]
};
#[cfg(not(unix))]
const STOPPING: [(i32, &str); 0] = [];

impl Interruption {
    pub fn listen() -> anyhow::Result<Self> {
        let place = Arc::new(AtomicUsize::new(usize::MAX));
        #[cfg(unix)]
        for (at, (signal, name)) in STOPPING.iter().enumerate() {
            // To listen for a hang-up would undo `nohup`, which leaves a command no terminal.
            if *name != "SIGHUP" || std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                signal_hook::flag::register_usize(*signal, place.clone(), at)?;
            }
        }
        Ok(Self(place))
    }

    /// The name of the last signal that has come, if any.
    pub fn signal(&self) -> Option<&'static str> {
        Some(STOPPING.get(self.0.load(Ordering::Relaxed))?.1)
    }
}
