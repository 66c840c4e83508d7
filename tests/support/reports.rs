//! Projects whose latest snapshot makes each kind of report.

use serde_json::{Value, json};

use super::run_files::{NO_PROCESS, ORCHESTRATOR, RUN, START};
use super::*;

pub fn died() -> Sandbox {
    let project = Sandbox::new();
    project.write_died_run();
    project
        .sdd("checkpoint --offline --goal 'Ship the checkout page'")
        .ok();
    project
}

/// A run that ended with a failure, a retry that finished, a job that an outside agent holds, and costs.
pub fn ended() -> Sandbox {
    let attempt = |id: &str, title: &str, status: &str, (from, to): (u64, u64), words: &str| {
        let times = json!({"claimed_at": START + from * 60, "completed_at": START + to * 60, "claimed_by_session": ORCHESTRATOR});
        with(
            with(task(id, status), times),
            json!({"title": title, "result_summary": words}),
        )
    };
    let waiting = |id: &str, title: &str, on: &str| {
        with(
            task(id, "open"),
            json!({"title": title, "depends_on": [on]}),
        )
    };
    let refunds = json!({"title": "Issue refunds through the payment provider", "description": "Full and partial ones.", "claimed_at": START + 1500});
    let tasks = [
        attempt(
            "6ea1b78aab40",
            "Add the orders table and its migration",
            "done",
            (0, 9),
            "Migration 0007 is reversible.",
        ),
        attempt(
            "5caa269cfaed",
            "Serve GET /orders with cursor paging",
            "done",
            (10, 27),
            "Pages of 50, by creation time.",
        ),
        attempt(
            "901243e3d9db",
            "Validate the body of POST /orders",
            "failed",
            (10, 18),
            "Two tests timed out.",
        ),
        with(
            attempt(
                "77c0e1f2a9b3",
                "Validate the body of POST /orders",
                "done",
                (20, 34),
                "Every field is checked.",
            ),
            json!({"metadata": {"retry_of": "901243e3d9db"}}),
        ),
        attempt(
            "a0426fe0856b",
            "Deploy to staging",
            "failed",
            (35, 41),
            "The staging database refused the connection.",
        ),
        with(held("5b04e3e6341d", "payments"), refunds),
        waiting("09a541546d5a", "Load-test the orders list", "a0426fe0856b"),
        waiting("43e941b0e404", "Release the orders API", "09a541546d5a"),
    ];
    let agents = [
        "backend-3f9a",
        "backend-c41d",
        "qa-77b0",
        "qa-e2d5",
        "devops-19c8",
    ];
    let spawns: Vec<(&str, &str)> = tasks
        .iter()
        .map(|task| task["id"].as_str().unwrap())
        .zip(agents)
        .collect();
    let usage = |((task, agent), cost): (&(&str, &str), f64)| json!({"task_id": task, "agent_id": agent, "cost_usd": cost, "tenant_id": "default"});
    let usages: Vec<Value> = spawns
        .iter()
        .zip([0.42, 1.31, 0.55, 0.98, 0.21])
        .map(usage)
        .collect();
    let project = Sandbox::new();
    project.write_journal(&tasks);
    project.write_run(NO_PROCESS, &spawns);
    project.end_run("completed");
    project.write(
        &format!(".sdd/runtime/costs/{RUN}.json"),
        json!({"run_id": RUN, "spent_usd": 3.47, "usages": usages}).to_string(),
    );
    project
        .shell(
            "sdd note save --offline --agent payments --progress 'Full refunds work. Partial ones are not begun.' \
           --decision 'One idempotency key per refund, since the provider retries' --next 'Add partial refunds' \
           --question 'Who may approve a refund over $500?'
         sdd checkpoint --offline --details --goal 'Ship the orders API'",
        )
        .ok();
    project
}

pub fn empty() -> Sandbox {
    let project = Sandbox::new();
    project.snapshot_of(&[]);
    project
}

/// 20,000 tasks with long titles and reasons, a third of them in one chain.
pub fn huge() -> Sandbox {
    let flesh_out = |(n, task): (usize, Value)| {
        let words = "The check of <orders> & their totals failed. ".repeat(9);
        let more = match task["status"].as_str() {
            Some("open") => json!({"depends_on": [format!("{:012x}", n.max(3) - 3)]}),
            _ => {
                json!({"claimed_at": START + n as u64 * 9, "completed_at": START + n as u64 * 9 + 70, "claimed_by_session": format!("agent-{}", n % 12), "result_summary": words})
            }
        };
        with(
            with(task, more),
            json!({"title": format!("Case {n} of the orders API {}", &words[..n % 60])}),
        )
    };
    let project = Sandbox::new();
    project.snapshot_of(
        &many(20_000, &["failed", "open", "done"])
            .into_iter()
            .enumerate()
            .map(flesh_out)
            .collect::<Vec<_>>(),
    );
    project
}

pub const MARKUP: &str = "</title></style></svg><script>document.title='run'</script><img src=//absent.invalid/x onerror=alert(1)>\"'";

/// With each awkward text as a title, a reason, an agent and a note, and as the goal.
pub fn awkward() -> Sandbox {
    let mut texts: Vec<String> =
        serde_json::from_value(read_json(fixture("awkward-titles.json"))).unwrap();
    texts.push(MARKUP.to_owned());
    let failed = |(n, text): (usize, &String)| {
        let times = json!({"claimed_at": START + n as u64, "completed_at": START + 30, "claimed_by_session": text});
        with(
            with(task(&format!("t{n}"), "failed"), times),
            json!({"title": text, "result_summary": text, "description": text}),
        )
    };
    let project = Sandbox::new();
    project.write_journal(
        &texts
            .iter()
            .enumerate()
            .map(failed)
            .chain([with(held("noted", "a"), json!({"claimed_at": null}))])
            .collect::<Vec<_>>(),
    );
    let payload =
        json!({"checkpoint": {"progress": MARKUP, "decisions": texts, "open_questions": [MARKUP]}});
    Run::fed(
        &mut project.command("note save noted --offline --agent a --input -"),
        payload.to_string(),
    )
    .ok();
    Run::of(
        project
            .command("checkpoint --offline --details --goal")
            .arg(MARKUP),
    )
    .ok();
    project
}

pub fn bernsteins_own() -> Sandbox {
    let (project, name) = (Sandbox::new(), "1798177428-checkpoint.json");
    project.write(
        &format!(".sdd/sessions/{name}"),
        std::fs::read(fixture(&format!("formats/bernstein/{name}"))).unwrap(),
    );
    project
}

/// `nights/` has an artifact for each of `count` runs, with a snapshot from the start and one from the end. In turn
/// the runs finish, have a job that fails, finish after a retry of it, and die.
pub fn nights(count: u64) -> Sandbox {
    let project = Sandbox::new();
    let titles = [
        "Update the dependencies",
        "Run the browser tests",
        "Translate the new strings of the checkout page into German and French",
        "Write the release notes",
    ];
    for night in 0..count {
        let start = START + night * 86_400;
        let end = start + 1200 + night * 7 % 11 * 240;
        let id = |job: usize| format!("{night}-{job}");
        let job = |job: usize, status: &str| {
            let mut task = with(task(&id(job), status), json!({"title": titles[job]}));
            if status != "open" {
                task = with(task, json!({"claimed_at": start, "completed_at": end}));
            }
            task
        };
        let statuses = match night % 4 {
            0 => ["done"; 4],
            1 | 2 => ["done", "failed", "done", "done"],
            _ => ["done", "done", "claimed", "open"],
        };
        let mut tasks: Vec<Value> = (0..4).map(|at| job(at, statuses[at])).collect();
        if night % 4 == 2 {
            let again = json!({"id": id(9), "metadata": {"retry_of": id(1)}});
            tasks.push(with(job(1, "done"), again));
        }
        let run = json!({
            "id": format!("run-{night}"), "state": if night % 4 == 3 { "died" } else { "ended" },
            "started_at": start, "last_activity": end,
        });
        let cost = 3.0 + (night * 5 % 7) as f64 * 0.8;
        let at_start = (0..4).map(|at| job(at, "open")).collect();
        for (second, tasks) in [(start, at_start), (end, tasks)] {
            let facts = json!({"timestamp": second, "goal": "Nightly", "run": run, "cost_spent": cost, "cost_known": true});
            project.write(
                &format!("nights/night-{night}/sdd-snapshot/{second}-checkpoint.json"),
                format!("{:#}", with(project.snapshot_of(&tasks), facts)),
            );
        }
    }
    std::fs::remove_dir_all(project.root.join(".sdd")).unwrap();
    project
}
