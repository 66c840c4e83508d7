//! What the note commands cost the server, in a small session and a large one, and with many agents at once.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::server_cpu_ms;
use crate::rivals::session;
use crate::support::bernstein::Bernstein;
use crate::support::run_files::{NO_PROCESS, ORCHESTRATOR};
use crate::support::*;

const ROUNDS: usize = 60;
const COMMANDS: [&str; 4] = [
    "accept TASK",
    "note save TASK --progress Words",
    "inbox",
    "note show TASK",
];
const CALLERS: [&str; 3] = [
    "the operator's token",
    "an agent's token",
    "a spawned agent",
];
const AGENTS: usize = 30;
const MINUTES: u32 = 3;

/// Of a task that is open and waits on nothing.
fn open_task(nth: usize) -> String {
    format!("{:012x}", nth / 2 * 10 + nth % 2 * 3)
}

/// A server, and for each of [`CALLERS`] a checkout, its flags and its task.
struct Site {
    server: Bernstein,
    checkouts: [Sandbox; 2],
}

impl Site {
    fn start(size: usize) -> Self {
        let server = Bernstein::seeded(&session(size), &[]);
        let checkouts = [(); 2].map(|()| Sandbox::using(&server.project.url));
        checkouts[1].write("token", server.agent_token("agent-1", &[&open_task(1)]));
        server
            .project
            .write("token", server.agent_token("agent-2", &[&open_task(2)]));
        server.claim(&open_task(2), ORCHESTRATOR);
        server.project.write(
            ".sdd/runtime/agents.json",
            roster(&[("agent-2", "working", &open_task(2))]).to_string(),
        );
        Self { server, checkouts }
    }

    fn run(&self, caller: usize, command: &str, flags: &str) {
        let checkout = self.checkouts.get(caller).unwrap_or(&self.server.project);
        let token = if caller == 0 {
            ""
        } else {
            "--token-file token"
        };
        let line = format!(
            "{} --agent agent-{caller} {token} {flags}",
            command.replace("TASK", &open_task(caller))
        );
        checkout.sdd(&line).ok().says(&open_task(caller));
    }

    /// The server's CPU time for one run. An agent's own claim is released first, so that `accept` has to claim.
    fn time(&self, caller: usize, command: &str) -> f64 {
        if command.starts_with("accept") && caller < 2 {
            self.server.step(&open_task(caller), "release");
        }
        let before = server_cpu_ms(&self.server);
        self.run(caller, command, "");
        server_cpu_ms(&self.server) - before
    }

    fn bytes(&self, caller: usize, command: &str) -> f64 {
        self.server.proxied_bytes.store(0, Ordering::Relaxed);
        self.run(
            caller,
            command,
            &format!("--server {}", self.server.proxy(&[], |_| None)),
        );
        self.server.proxied_bytes.load(Ordering::Relaxed) as f64
    }
}

/// The cells of a row. The two sizes take turns, so that a machine whose speed drifts slows both alike.
fn costs(sites: &[Site; 2], caller: usize, command: &str) -> String {
    let [bytes, large_bytes] = [0, 1].map(|at| sites[at].bytes(caller, command));
    let mut times = [0.0; 2];
    for at in (0..ROUNDS).flat_map(|_| [0, 1]) {
        times[at] += sites[at].time(caller, command) / ROUNDS as f64;
    }
    let ([time, large_time], name) = (times, command.split(" TASK").next().unwrap());
    format!(
        "`{name}` | {bytes} | {:.2}x | {time:.1} | {:.2}x",
        large_bytes / bytes,
        large_time / time
    )
}

fn cost_by_size() {
    let sites = [100, 20_000].map(Site::start);
    println!(
        "| Caller | Command | Bytes at 100 | At 20,000 | Server CPU ms at 100 | At 20,000 |\n|---|---|---|---|---|---|"
    );
    let mut rows = Vec::new();
    // Saves come last: each makes the server's later reads of any task's artifacts dearer.
    for command in [0, 2, 3, 1].map(|at| COMMANDS[at]) {
        for (caller, name) in CALLERS.iter().enumerate() {
            if command.starts_with("accept") {
                sites.iter().for_each(|site| {
                    COMMANDS
                        .iter()
                        .for_each(|warm_up| site.run(caller, warm_up, ""))
                });
            }
            rows.push((
                caller,
                format!("| {name} | {} |", costs(&sites, caller, command)),
            ));
        }
    }
    rows.sort_by_key(|(caller, _)| *caller);
    rows.iter().for_each(|(_, row)| println!("{row}"));

    let sites = [100, 20_000].map(Site::start);
    for site in &sites {
        site.server.project.write_run(NO_PROCESS, &[]);
        COMMANDS.iter().for_each(|warm_up| site.run(0, warm_up, ""));
    }
    println!(
        "| {}, once there has been a run | {} |",
        CALLERS[0],
        costs(&sites, 0, COMMANDS[0])
    );
}

/// Each agent saves and reads once a minute. Returns the seconds of its saves and of its reads, and how many were shared at once.
fn work(checkout: &Sandbox, nth: usize, start: Instant) -> ([Vec<f64>; 2], usize) {
    let (mut times, mut shared) = ([Vec::new(), Vec::new()], 0);
    for minute in 0..MINUTES {
        let due = start
            + Duration::from_secs(60) * minute
            + Duration::from_secs(60) * nth as u32 / AGENTS as u32;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        for (line, times) in [
            format!("note save --progress minute-{minute}"),
            "inbox".to_owned(),
        ]
        .iter()
        .zip(&mut times)
        {
            let begun = Instant::now();
            let run = checkout.sdd(line).ok();
            times.push(begun.elapsed().as_secs_f64());
            shared += usize::from(run.stdout.contains("It is shared"));
        }
    }
    (times, shared)
}

/// Both crowds work at the same time on one server, which limits only the one behind the proxy.
fn crowds() {
    let server = Bernstein::seeded(&session(20_000), &[]);
    let urls = [
        ("direct", server.project.url.clone()),
        ("behind the rate limit", server.rate_limited()),
    ];
    let checkouts: Vec<Sandbox> = (0..urls.len() * AGENTS)
        .map(|nth| Sandbox::using(&urls[nth / AGENTS].1))
        .collect();
    for (nth, checkout) in checkouts.iter().enumerate() {
        checkout
            .sdd(&format!(
                "accept {} --server {}",
                open_task(nth),
                server.project.url
            ))
            .ok();
    }
    let start = Instant::now();
    let results: Vec<_> = std::thread::scope(|scope| {
        let begin = |(nth, checkout)| {
            scope.spawn(move || {
                work(
                    checkout,
                    nth % AGENTS,
                    start + Duration::from_secs((nth / AGENTS) as u64),
                )
            })
        };
        checkouts
            .iter()
            .enumerate()
            .map(begin)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|agent| agent.join().unwrap())
            .collect()
    });

    println!(
        "\n| {AGENTS} agents | Save: median s | Slowest | Read: median s | Slowest | Saves | Shared at once | On the server in the end |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for (crowd, (name, _)) in urls.iter().enumerate() {
        let agents = crowd * AGENTS..(crowd + 1) * AGENTS;
        let spread = |kind: usize| {
            let mut times: Vec<f64> = results[agents.clone()]
                .iter()
                .flat_map(|(times, _)| times[kind].clone())
                .collect();
            times.sort_by(f64::total_cmp);
            format!(
                "{:.3} | {:.2}",
                times[times.len() / 2],
                times[times.len() - 1]
            )
        };
        let shared: usize = results[agents.clone()]
            .iter()
            .map(|(_, shared)| shared)
            .sum();
        let on_the_server = |nth: usize| {
            checkouts[nth]
                .sdd(&format!(
                    "accept {} --server {}",
                    open_task(nth),
                    server.project.url
                ))
                .ok();
            let log = Sandbox::using(&server.project.url)
                .json(&format!("note log {}", open_task(nth)))["revisions"]
                .take();
            let expected: Vec<_> = (0..MINUTES)
                .map(|minute| json!(format!("minute-{minute}")))
                .collect();
            assert!(
                log.as_array()
                    .unwrap()
                    .iter()
                    .map(|revision| &revision["checkpoint"]["progress"])
                    .eq(&expected),
                "{log}"
            );
            expected.len()
        };
        let stored: usize = agents.clone().map(on_the_server).sum();
        println!(
            "| {name} | {} | {} | {} | {shared} | {stored} |",
            spread(0),
            spread(1),
            AGENTS * MINUTES as usize
        );
    }
    println!();
}

pub fn report() {
    cost_by_size();
    crowds();
}
