//! Whether a process still runs, which ones started this one, and which it has started. The only user of `sysinfo`.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// How long a process may take to write its id down, in seconds.
const START_UP: f64 = 300.0;
/// Start times are whole seconds, counted from a boot time that is rounded too.
const ROUNDING: f64 = 2.0;

/// A chain of parents can have a loop where ids were used again.
const MOST_ANCESTORS: usize = 32;
const SHELLS: [&str; 9] = [
    "sh",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "fish",
    "cmd",
    "powershell",
    "pwsh",
];

/// Ids are used again, so a process is known by its id and its start.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ProcessId {
    pid: u32,
    started_at: u64,
}

impl ProcessId {
    pub fn is(self, other: Self) -> bool {
        self.pid == other.pid && self.started_at.abs_diff(other.started_at) as f64 <= ROUNDING
    }

    pub fn is_running(self) -> bool {
        lineage(self.pid).next().is_some_and(|(id, _)| self.is(id))
    }
}

/// The programs that started this process, nearest first, without the shells between them.
pub fn callers() -> impl Iterator<Item = ProcessId> {
    let ancestors = lineage(std::process::id()).skip(1);
    let is_shell = |name: &str| SHELLS.contains(&name.to_lowercase().trim_end_matches(".exe"));
    ancestors.filter_map(move |(id, name)| (!is_shell(&name)).then_some(id))
}

pub fn machine() -> String {
    System::host_name().unwrap_or("a machine with no name".to_owned())
}

/// The living process `pid` and then its ancestors, each with its name.
fn lineage(pid: u32) -> impl Iterator<Item = (ProcessId, String)> {
    let mut system = System::new().ok();
    let mut next = Some(Pid::from_u32(pid));
    let step = move || {
        let system = system.as_mut()?;
        let pid = next?;
        let basics = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, basics);
        let process = system.process(pid).filter(|process| !has_ended(process))?;
        next = process.parent();
        let id = ProcessId {
            pid: pid.as_u32(),
            started_at: process.start_time(),
        };
        Some((id, process.name().to_string_lossy().into_owned()))
    };
    std::iter::from_fn(step).take(MOST_ANCESTORS)
}

fn has_ended(process: &sysinfo::Process) -> bool {
    matches!(
        process.status(),
        ProcessStatus::Zombie | ProcessStatus::Dead
    )
}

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
        let is_named = process
            .cmd()
            .iter()
            .any(|argument| argument.to_string_lossy().contains(word));
        let started_then = recorded_at
            .is_some_and(|at| (-ROUNDING..START_UP).contains(&(at - process.start_time() as f64)));
        !has_ended(process) && process.thread_kind().is_none() && (is_named || started_then)
    })
}

/// The processes that this one starts from now on, and all that those start.
pub struct Offspring {
    /// A shell may have left this process some children of its own.
    older: Vec<Pid>,
}

impl Offspring {
    pub fn from_now_on() -> anyhow::Result<Self> {
        // A daemon whose parent ends then becomes a child of this process, and can still be found.
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let older = Self { older: Vec::new() }.living(&all_processes()?, &[]);
        Ok(Self { older })
    }

    pub fn collect_orphans(&self) {
        #[cfg(unix)]
        while let Ok(Some(_)) = rustix::process::wait(rustix::process::WaitOptions::NOHANG) {}
    }

    /// Kills those in `at_once`. The rest, and the `others` with theirs, get a moment to remove their locks.
    pub fn end(&self, at_once: &[u32], others: &[u32]) -> anyhow::Result<()> {
        const MOMENT: Duration = Duration::from_secs(1);
        let mut system = all_processes()?;
        let at_once = Vec::from_iter(at_once.iter().copied().map(Pid::from_u32));
        let others = others.iter().copied().map(Pid::from_u32);
        let mut left = self.living(&system, &Vec::from_iter(others.chain(at_once.clone())));
        let send = |system: &System, pids: &[Pid], signal| {
            for process in pids.iter().filter_map(|pid| system.process(*pid)) {
                process.kill_with(signal);
            }
        };
        send(&system, &at_once, Signal::Kill);
        send(&system, &left, Signal::Term);
        let since = Instant::now();
        while !left.is_empty() {
            anyhow::ensure!(
                since.elapsed() < MOMENT * 5,
                "the processes {left:?} cannot be ended"
            );
            if since.elapsed() > MOMENT {
                send(&system, &left, Signal::Kill);
            }
            std::thread::sleep(MOMENT / 50);
            system = all_processes()?;
            left = self.living(&system, &left);
        }
        self.collect_orphans();
        Ok(())
    }

    /// With them come the `roots` and their own offspring.
    fn living(&self, system: &System, roots: &[Pid]) -> Vec<Pid> {
        let this = Pid::from_u32(std::process::id());
        let is_ours = |pid: &Pid| {
            let line = std::iter::successors(Some(*pid), |pid| system.process(*pid)?.parent());
            let mut line = line
                .take(MOST_ANCESTORS)
                .take_while(|it| !self.older.contains(it));
            *pid != this && line.any(|it| it == this || roots.contains(&it))
        };
        let living = system.processes().iter().filter(|(_, it)| !has_ended(it));
        living.map(|(pid, _)| *pid).filter(is_ours).collect()
    }
}

fn all_processes() -> anyhow::Result<System> {
    let mut system = System::new()?;
    let basics = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, basics);
    Ok(system)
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
