//! The files that an orchestrator leaves, in the shapes that the live tests see.

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Sandbox, journal, retry, roster, task, with};

pub const RUN: &str = "20260301-090000";
/// The name that the orchestrator claims under.
pub const ORCHESTRATOR: &str = "0f1e2d3c4b5a6978";
/// When [`RUN`] started, in Unix seconds.
pub const START: u64 = 1_772_355_600;
/// Above any system's highest.
pub const NO_PROCESS: u32 = 1 << 30;

impl Sandbox {
    /// Starts the record of [`RUN`], in which each of `spawns` is a task and its agent.
    pub fn write_run(&self, pid: u32, spawns: &[(&str, &str)]) {
        self.write(
            ".sdd/runtime/spawner-run-owner.json",
            json!({"pid": pid, "run_id": RUN}).to_string(),
        );
        self.write(".sdd/runtime/spawner.pid", pid.to_string());
        let claimed = |(task, agent): &(&str, &str)| json!({"ts": START + 5, "event": "task_claimed", "task_id": task, "agent_id": agent});
        let mut events = vec![json!({"ts": START, "event": "run_started", "run_id": RUN})];
        events.extend(spawns.iter().map(claimed));
        events.push(json!({"ts": START + 9000, "event": "tick_start"}));
        self.write(&format!(".sdd/runs/{RUN}/journal.jsonl"), journal(&events));
    }

    pub fn log_event(&self, event: Value) {
        let path = format!(".sdd/runs/{RUN}/journal.jsonl");
        let event = with(json!({"ts": START}), event);
        self.write(&path, self.read(&path) + &journal(&[event]));
    }

    pub fn end_run(&self, outcome: &str) {
        self.log_event(json!({"ts": START + 600, "event": "run_completed", "outcome": outcome}));
    }

    /// Makes the sandbox's server the project's own, as a run does.
    pub fn write_port(&self) {
        let port = self.url.rsplit(':').next().unwrap();
        self.write(".sdd/runtime/server.port", port);
    }

    /// A run that was killed: nothing is done, three jobs wait for a retry, and two wait on others.
    pub fn write_died_run(&self) {
        let failed = |task: Value, reason: &str| {
            let times = json!({"claimed_at": START + 5, "completed_at": START + 60});
            with(
                with(task, times),
                json!({"status": "failed", "result_summary": reason, "claimed_by_session": ORCHESTRATOR}),
            )
        };
        self.write_journal(&[
            failed(task("basket", "open"), "One file was left uncommitted."),
            failed(task("tax", "open"), "The agent died."),
            failed(task("status", "open"), "No agent could be started."),
            with(task("paging", "open"), json!({"depends_on": ["basket"]})),
            with(
                task("tag", "open"),
                json!({"depends_on": ["paging", "tax"]}),
            ),
            failed(
                retry("status-2", "open", "status"),
                "\x1b[31mThe tests timed out.\x1b[0m",
            ),
            retry("basket-2", "open", "basket"),
            retry("tax-2", "open", "tax"),
            with(
                retry("status-3", "open", "status"),
                json!({"metadata": {"retry_of": "status-2"}}),
            ),
        ]);
        self.write_run(
            NO_PROCESS,
            &[
                ("basket", "backend-1"),
                ("tax", "backend-2"),
                ("status-2", "qa-1"),
            ],
        );
        self.write(
            ".sdd/runtime/agents.json",
            roster(&[
                ("backend-1", "dead", "basket"),
                ("qa-1", "dead", "status-2"),
            ])
            .to_string(),
        );
    }
}

/// A process that passes for one of Bernstein's, until it is dropped.
pub struct Lookalike(Child);

impl Lookalike {
    pub fn start() -> Self {
        Self(
            Command::new("sh")
                .args(["-c", "read -r line", "bernstein"])
                .stdin(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Lookalike {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
