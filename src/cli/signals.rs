//! What happens on Ctrl-C, or when a CI job is cancelled.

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
            crate::atomic::discard_drafts(|| {
                drop(signal_hook::low_level::emulate_default_handler(signal))
            });
        }
    });
}

#[cfg(not(unix))]
pub fn clean_up_on_interrupt() {}
