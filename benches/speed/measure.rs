//! The cost of one process.

use std::fs::File;
use std::process::Command;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use wait4::Wait4;

use crate::support::bernstein::Bernstein;
use crate::support::{Run, Sandbox};

pub const LAUNCH: &str = "launch";
const OUTPUT: &str = "../output";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cost {
    pub wall_ms: f64,
    pub cpu_ms: f64,
    pub peak_mb: f64,
}

impl Cost {
    /// Runs `words`, and returns what that cost and what it printed. A fresh copy of this program
    /// starts it, since Linux counts the parent's memory into a child's peak.
    pub fn of(project: &Sandbox, words: &[&str]) -> (Self, String) {
        let run = Run::of(
            project
                .program(std::env::current_exe().unwrap())
                .arg(LAUNCH)
                .args(words),
        )
        .ok();
        (
            serde_json::from_str(&run.stdout).unwrap(),
            std::fs::read_to_string(project.root.join(OUTPUT)).unwrap(),
        )
    }

    /// The median times, and the highest peak.
    pub fn typical(costs: &[Self]) -> Self {
        let sorted = |pick: fn(&Self) -> f64| {
            let mut values: Vec<f64> = costs.iter().map(pick).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        Self {
            wall_ms: sorted(|cost| cost.wall_ms)[costs.len() / 2],
            cpu_ms: sorted(|cost| cost.cpu_ms)[costs.len() / 2],
            peak_mb: sorted(|cost| cost.peak_mb)[costs.len() - 1],
        }
    }
}

pub fn launch(words: &[String]) {
    let output = File::create(OUTPUT).unwrap();
    let start = Instant::now();
    let child = Command::new(&words[0])
        .args(&words[1..])
        .stdout(output)
        .spawn()
        .unwrap();
    let end = child.wait4().unwrap();
    let wall_ms = start.elapsed().as_secs_f64() * 1e3;
    assert!(end.status.success(), "{words:?} failed");
    let cpu_ms = (end.rusage.utime + end.rusage.stime).as_secs_f64() * 1e3;
    println!(
        "{}",
        serde_json::json!(Cost {
            wall_ms,
            cpu_ms,
            peak_mb: end.rusage.maxrss as f64 / 1e6
        })
    );
}

/// The time that all threads of the server have run so far.
pub fn server_cpu_ms(server: &Bernstein) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.pid()))
        .expect("the benchmark needs Linux");
    // User and system time, which Linux counts in ticks of 10 ms.
    stat.rsplit_once(") ")
        .unwrap()
        .1
        .split(' ')
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
        .sum()
}
