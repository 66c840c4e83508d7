//! Whether a process that a file names still runs. The only user of `sysinfo`.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// How long a process may take to write its id down, in seconds.
const START_UP: f64 = 300.0;
/// Start times are whole seconds, counted from a boot time that is rounded too.
const ROUNDING: f64 = 2.0;

/// Ids are used again, and mean nothing on another machine. So the process must also have `word` in
/// its command line, or have started just before its id was `recorded_at`, in Unix seconds.
pub fn is_running(pid: u32, word: &str, recorded_at: Option<f64>) -> bool {
    let Ok(mut system) = System::new() else {
        return false;
    };
    let pid = Pid::from_u32(pid);
    let command_line = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, command_line);
    system.process(pid).is_some_and(|process| {
        let has_ended = matches!(
            process.status(),
            ProcessStatus::Zombie | ProcessStatus::Dead
        );
        let is_named = process
            .cmd()
            .iter()
            .any(|argument| argument.to_string_lossy().contains(word));
        let started_then = recorded_at
            .is_some_and(|at| (-ROUNDING..START_UP).contains(&(at - process.start_time() as f64)));
        !has_ended && process.thread_kind().is_none() && (is_named || started_then)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_known_by_its_command_line_or_its_start() {
        let me = std::process::id();
        let now = chrono::Utc::now().timestamp() as f64;
        assert!(is_running(me, "sdd_checkpoint", None));
        assert!(is_running(me, "another program", Some(now)));
        assert!(!is_running(me, "another program", Some(now - 3600.0)));
        assert!(!is_running(u32::MAX / 2, "", Some(now)));
    }
}
