//! File locks, which end with their handle or their process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(2);

/// Locks `path`, which is made if need be. Returns `None` if another process still holds it after `patience`.
pub fn acquire(path: &Path, patience: Duration) -> io::Result<Option<File>> {
    // A lock needs only the right to read, so a sandboxed process can take the same one as a process outside.
    let file = File::options()
        .append(true)
        .read(true)
        .create(true)
        .open(path);
    let file = file.or_else(|error| File::open(path).or(Err(error)))?;
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                std::thread::sleep(PAUSE)
            }
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
