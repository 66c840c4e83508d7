//! `sdd checkpoint` beside `bernstein checkpoint` and the floor, on the real server.

use serde_json::{Value, json};

use crate::measure::{Cost, server_cpu_ms};
use crate::support::bernstein::{Bernstein, installed};
use crate::support::run_files::{NO_PROCESS, RUN};
use crate::support::stand_in::StandIn;
use crate::support::*;

const SERVERS: usize = 5;
const ROUNDS: usize = 9;
const CLAIMED: usize = 6;

#[derive(Default)]
struct Series {
    costs: Vec<Cost>,
    server_cpu_ms: f64,
    recorded: usize,
}

impl Series {
    fn run(&mut self, server: &Bernstein, words: &[&str]) -> String {
        let before = server_cpu_ms(server);
        let (cost, output) = Cost::of(&server.project, words);
        self.server_cpu_ms += server_cpu_ms(server) - before;
        self.costs.push(cost);
        output
    }

    fn print(&self, size: usize, name: &str) -> Cost {
        let cost @ Cost {
            wall_ms,
            cpu_ms,
            peak_mb,
        } = Cost::typical(&self.costs);
        let (server, recorded) = (self.server_cpu_ms / self.costs.len() as f64, self.recorded);
        println!(
            "| {size} | {name} | {wall_ms:.0} | {cpu_ms:.0} | {peak_mb:.0} | {server:.0} | {recorded} |"
        );
        cost
    }
}

/// Half done, a tenth closed, a tenth failed and the rest open, some of them waiting on another.
pub fn session(size: usize) -> Vec<Value> {
    let statuses = [
        "open", "done", "done", "open", "done", "closed", "done", "open", "failed", "done",
    ];
    let flesh_out = |(n, task): (usize, Value)| {
        let summary = (task["status"] != "open")
            .then(|| format!("Committed on the agent's branch, with {n} tests."));
        let depends_on = (n % 10 == 7).then(|| format!("{:012x}", n - 4));
        let title = format!("Handle case {n} of the orders API, with a test");
        let start = summary
            .is_some()
            .then_some(1_772_355_600.123_456 + n as f64);
        let times = json!({"claimed_at": start, "completed_at": start.map(|start| start + 97.25), "role": "backend"});
        with(
            with(task, times),
            json!({"title": title, "result_summary": summary, "depends_on": depends_on.as_slice()}),
        )
    };
    many(size, &statuses)
        .into_iter()
        .enumerate()
        .map(flesh_out)
        .collect()
}

/// The GraphQL request that sdd itself sends, so that the floor fetches the same fields.
fn shortcut_request() -> String {
    let server = StandIn::new(many(1000, &["done"]));
    server.sandbox().sdd("checkpoint").ok();
    server
        .state()
        .requests
        .iter()
        .find(|request| request.path() == "/graphql")
        .unwrap()
        .body
        .clone()
}

fn take_snapshot(project: &Sandbox) -> Value {
    let path = project.snapshots().pop().unwrap();
    let snapshot = read_json(&path);
    std::fs::remove_file(path).unwrap();
    snapshot
}

/// Gives each of the `ids` a commit on a branch of its own, and merges that into `work`. Returns the merges.
fn merge_each(project: &Sandbox, ids: &[&str]) -> Vec<String> {
    let head = "committer test <test@example.com> 1772355600 +0000\ndata 4\nWork\n";
    let mut stream = "reset refs/heads/work\nfrom refs/heads/main\n".to_owned();
    let mut tip = "refs/heads/main".to_owned();
    for (at, id) in ids.iter().enumerate() {
        let (own, merge) = (2 * at + 1, 2 * at + 2);
        let file = format!(
            "M 644 inline part-{}/{id}\ndata {}\n{id}\n",
            at % 100,
            id.len()
        );
        stream += &format!("commit refs/heads/work\nmark :{own}\n{head}from {tip}\n{file}");
        stream += &format!(
            "commit refs/heads/work\nmark :{merge}\n{head}from {tip}\nmerge :{own}\n{file}"
        );
        tip = format!(":{merge}");
    }
    Run::fed(
        project.program("git").args(["fast-import", "--quiet"]),
        &stream,
    )
    .ok();
    project.git("repack -adfq");
    let merges = project.git("rev-list --first-parent --reverse main..work");
    merges.lines().map(str::to_owned).collect()
}

/// The log, the merges and the costs of a run that had an agent for every task that is not open, and has ended.
fn write_run(server: &Bernstein, tasks: &[Value]) {
    let worked_on = tasks
        .iter()
        .filter(|task| task["status"] != "open")
        .map(|task| task["id"].as_str().unwrap());
    let spawns: Vec<(&str, &str)> = worked_on.map(|id| (id, id)).collect();
    let project = &server.project;
    project.write_run(NO_PROCESS, &spawns);
    let start = project.git("rev-parse HEAD");
    project.log_event(json!({"event": "run_started", "git_sha": start, "git_branch": "work"}));
    let done = tasks
        .iter()
        .filter(|it| it["status"] == "done" || it["status"] == "closed");
    let done = Vec::from_iter(done.map(|task| task["id"].as_str().unwrap()));
    let merged = |(id, commit)| json!({"event": "task_merged", "task_id": id, "agent_id": id, "merge_commit": commit});
    let events = Vec::from_iter(done.iter().zip(merge_each(project, &done)).map(merged));
    let log = format!(".sdd/runs/{RUN}/journal.jsonl");
    project.write(&log, project.read(&log) + &journal(&events));
    server.project.end_run("completed");
    let usages: Vec<Value> = spawns
        .iter()
        .take(10_000)
        .map(|(id, _)| json!({"task_id": id, "cost_usd": 0.25}))
        .collect();
    let costs = json!({"run_id": RUN, "spent_usd": spawns.len() as f64 * 0.25, "usages": usages});
    server.project.write(
        &format!(".sdd/runtime/costs/{RUN}.json"),
        format!("{costs:#}"),
    );
}

/// On a server of its own, since `bernstein checkpoint` leaves a large one busy for minutes.
fn race(size: usize, query: &str, [sdd, floor, bernstein]: &mut [Series; 3]) {
    let mut truth = session(size);
    let server = Bernstein::seeded(&truth, &[]);
    write_run(&server, &truth);
    for task in truth.iter_mut().step_by(10).take(CLAIMED) {
        server.claim(task["id"].as_str().unwrap(), "worker");
        task["status"] = json!("claimed");
    }
    let truth = json!(truth);
    let count_if_true = |tasks: &Value| {
        assert!(
            ["id", "title", "status"]
                .iter()
                .all(|key| column(tasks, key) == column(&truth, key))
        );
        column(tasks, "id").len()
    };

    let (bearer, url) = (
        format!("Authorization: Bearer {TOKEN}"),
        format!("{}/graphql", server.project.url),
    );
    let curl = [
        "curl",
        "-fsS",
        "-H",
        &bearer,
        "-H",
        "Content-Type: application/json",
        "-d",
        query,
        &url,
    ];
    // The server's first answer on each route is slow.
    server.project.sdd("checkpoint").ok();
    let merged = take_snapshot(&server.project)
        .to_string()
        .matches(r#""state":"merged""#)
        .count();
    assert_eq!(merged, size * 6 / 10);
    Cost::of(&server.project, &curl);
    for _ in 0..ROUNDS {
        sdd.run(
            &server,
            &[sandbox::SDD, "checkpoint", "--goal", "Benchmark"],
        );
        sdd.recorded = count_if_true(&take_snapshot(&server.project)["tasks"]);
        floor.recorded = count_if_true(
            &serde_json::from_str::<Value>(&floor.run(&server, &curl)).unwrap()["data"]["tasks"],
        );
    }
    bernstein.run(
        &server,
        &[
            installed("bernstein").to_str().unwrap(),
            "checkpoint",
            "--goal",
            "Benchmark",
        ],
    );
    let snapshot = take_snapshot(&server.project);
    let lists = ["completed_task_ids", "in_flight_task_ids", "next_steps"];
    bernstein.recorded = bernstein.recorded.max(
        lists
            .iter()
            .map(|list| snapshot[list].as_array().unwrap().len())
            .sum(),
    );
}

/// The programs take turns, so that a machine whose speed drifts slows all three alike.
fn compare(size: usize, query: &str) -> String {
    let mut series: [Series; 3] = Default::default();
    (0..SERVERS).for_each(|_| race(size, query, &mut series));
    let [sdd, floor, bernstein] = series;
    let sdd = sdd.print(size, "`sdd checkpoint`");
    let (bernstein, floor) = (
        bernstein.print(size, "`bernstein checkpoint`"),
        floor.print(size, "floor (`curl`)"),
    );
    format!(
        "| {size} | {:.0}x | {:.1}x | {:.0} MB |",
        bernstein.wall_ms / sdd.wall_ms,
        sdd.wall_ms / floor.wall_ms,
        sdd.peak_mb
    )
}

pub fn report() {
    println!(
        "| Tasks | Program | Wall ms | Client CPU ms | Peak MB | Server CPU ms | Tasks recorded |"
    );
    println!("|---|---|---|---|---|---|---|");
    let query = shortcut_request();
    let ratios = [100, 2000, 20_000].map(|size| compare(size, &query));
    println!(
        "\n| Tasks | Faster than Bernstein | Against the floor | Peak memory |\n|---|---|---|---|\n{}\n",
        ratios.join("\n")
    );
}
