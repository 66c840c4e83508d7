//! A stand-in for Bernstein's task server, with a hook for faults.
//! A live test holds its answers to the real server's.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::socket::{self, Reply, Request, reply};
use super::{Sandbox, TOKEN, with};

#[derive(Default)]
pub struct State {
    pub tasks: Vec<Value>,
    pub requests: Vec<Request>,
    pub spent_usd: f64,
    /// The id of the run that has a cost file, and whether its log says that it ended.
    pub run: Option<(&'static str, bool)>,
    /// What `/health` says of the orchestrator: `ok` or `down`.
    pub orchestrator: Option<&'static str>,
    /// The roster that `/status` gives.
    pub agents: Vec<Value>,
    pub artifacts: Vec<Value>,
    /// What keeps the run from ending.
    pub holds: Vec<Value>,
    /// Seconds; one passes with each claim.
    clock: u64,
}

pub struct StandIn {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl StandIn {
    pub fn new(tasks: Vec<Value>) -> Self {
        Self::faulty(tasks, |_, _| None)
    }

    /// `fault` sees each request first, and may answer it.
    pub fn faulty(
        tasks: Vec<Value>,
        fault: impl Fn(&Request, &mut State) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        Self::start(None, tasks, fault)
    }

    pub fn start(
        tls: Option<Arc<rustls::ServerConfig>>,
        tasks: Vec<Value>,
        fault: impl Fn(&Request, &mut State) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new(Mutex::new(State {
            tasks,
            clock: 1_800_000_000,
            ..State::default()
        }));
        let shared = state.clone();
        let url = socket::serve(tls, move |request| {
            let mut state = shared.lock().unwrap();
            state.requests.push(request.clone());
            fault(&request, &mut state).unwrap_or_else(|| {
                let (status, body) = state.answer(&request);
                reply(status, &[], body)
            })
        });
        Self { url, state }
    }

    pub fn sandbox(&self) -> Sandbox {
        Sandbox::using(&self.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    /// How many requests went to a path with this ending.
    pub fn hits(&self, path: &str) -> usize {
        self.requests
            .iter()
            .filter(|request| request.path().ends_with(path))
            .count()
    }

    pub fn change(&mut self, id: &str, changes: Value) {
        let task = self.tasks.iter_mut().find(|task| task["id"] == id).unwrap();
        *task = with(task.take(), changes);
    }

    pub fn claim(&mut self, id: &str, session: &str) {
        self.clock += 1;
        self.change(
            id,
            json!({"status": "claimed", "claimed_by_session": session, "claimed_at": self.clock}),
        );
    }

    /// Forgets what the real server does when it starts again.
    pub fn restart(&mut self) {
        self.holds.clear();
        for task in &mut self.tasks {
            let status = if task["status"] == "claimed" {
                json!("open")
            } else {
                task["status"].take()
            };
            *task = with(
                task.take(),
                json!({"status": status, "claimed_by_session": null, "claimed_at": null}),
            );
        }
    }

    pub fn answer(&mut self, request: &Request) -> (u16, Value) {
        if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return problem(401, "Invalid or expired authentication token");
        }
        let path = request.path().trim_start_matches("/api/v1");
        let decode = |part| {
            percent_encoding::percent_decode_str(part)
                .decode_utf8_lossy()
                .into_owned()
        };
        let parts: Vec<String> = path.split('/').skip(1).map(decode).collect();
        match (
            &*request.method,
            &parts.iter().map(String::as_str).collect::<Vec<_>>()[..],
        ) {
            ("GET", ["tasks"]) => (200, self.page(request)),
            ("GET", ["tasks", "counts"]) => (200, self.counts()),
            ("GET", ["costs", "live"]) => {
                let run = self.run.map_or(json!({}), |(id, _)| json!({"run_id": id}));
                (200, with(run, json!({"spent_usd": self.spent_usd})))
            }
            ("GET", ["health"]) => (
                200,
                json!({"components": {"spawner": {"status": self.orchestrator.unwrap_or("unknown")}}}),
            ),
            ("GET", ["review-board", "runs"]) => {
                let id = self
                    .run
                    .map(|(id, _)| id)
                    .or(self.orchestrator.map(|_| super::run_files::RUN));
                let of_tasks = self
                    .artifacts
                    .iter()
                    .map(|one| format!("task-{}", one["task_id"].as_str().unwrap()));
                let runs: std::collections::BTreeSet<String> =
                    of_tasks.chain(id.map(String::from)).collect();
                (
                    200,
                    json!({"runs": runs.into_iter().rev().collect::<Vec<_>>()}),
                )
            }
            ("GET", ["review-board", "runs", id]) => {
                match self.run.filter(|(known, _)| known == id) {
                    Some((_, completed)) => (
                        200,
                        json!({"board": {"run": {"completed": completed}, "columns": {}}}),
                    ),
                    None => problem(404, "no journal for run"),
                }
            }
            ("GET", ["status"]) => (200, json!({"agents": {"items": self.agents}})),
            ("POST", ["graphql"]) => (200, self.graphql(request)),
            ("POST", ["tasks", "claim-batch"]) => (200, self.claim_batch(&request.json())),
            ("POST", ["tasks"]) => self.create(request.json()),
            (_, ["orchestrator", "holds", rest @ ..]) => self.about_holds(rest, request),
            (_, ["tasks", id, rest @ ..]) => self.about_task(id, rest, request),
            _ => problem(404, "Not Found"),
        }
    }

    fn page(&self, request: &Request) -> Value {
        let matches = |task: &&Value| {
            ["claimed_by_session", "status"]
                .iter()
                .all(|key| request.query(key).is_none_or(|wanted| task[key] == *wanted))
        };
        let all: Vec<&Value> = self.tasks.iter().filter(matches).collect();
        let limit = request
            .query("limit")
            .map(|limit| limit.parse::<usize>().unwrap().min(500));
        let tasks: Vec<Value> = all
            .iter()
            .skip(request.offset())
            .take(limit.unwrap_or(500))
            .map(|task| public(task))
            .collect();
        match limit {
            Some(limit) => {
                json!({"tasks": tasks, "total": all.len(), "limit": limit, "offset": request.offset()})
            }
            None => json!(tasks),
        }
    }

    fn counts(&self) -> Value {
        let count = |status: &str| {
            self.tasks
                .iter()
                .filter(|task| task["status"] == status)
                .count()
        };
        let by_status = ["open", "claimed", "done", "failed"].map(|status| (status, count(status)));
        by_status
            .into_iter()
            .chain([("total", self.tasks.len())])
            .collect()
    }

    fn graphql(&self, request: &Request) -> Value {
        let query = request.json()["query"].as_str().unwrap().to_owned();
        let shape =
            regex::Regex::new(r#"^\{ tasks(?:\(status: "([a-z_]+)"\))? \{ (.*) \} \}$"#).unwrap();
        let Some((status, fields)) = shape
            .captures(&query)
            .map(|parts| (parts.get(1), parts.get(2).unwrap().as_str()))
        else {
            return json!({"errors": [{"message": "Could not parse query"}]});
        };
        let row = |task: &Value| -> Value {
            fields
                .split_whitespace()
                .map(|field| (field, task[field].clone()))
                .collect()
        };
        json!({"data": {"tasks": self.tasks.iter().filter(|task| status.is_none_or(|status| task["status"] == status.as_str())).map(row).collect::<Vec<_>>()}})
    }

    fn is_claimable(&self, id: &str) -> bool {
        let find = |id: &Value| self.tasks.iter().find(|task| task["id"] == *id);
        let is_done = |id: &Value| {
            find(id).is_some_and(|task| task["status"] == "done" || task["status"] == "closed")
        };
        find(&json!(id)).is_some_and(|task| {
            task["status"] == "open" && task["depends_on"].as_array().unwrap().iter().all(is_done)
        })
    }

    fn claim_batch(&mut self, body: &Value) -> Value {
        let id = body["task_ids"][0].as_str().unwrap();
        if !self.is_claimable(id) {
            return json!({"claimed": [], "failed": [id]});
        }
        self.claim(id, "");
        self.change(id, json!({"assigned_agent": body["agent_id"], "claimed_by_session": body["claimed_by_session"]}));
        json!({"claimed": [id], "failed": []})
    }

    fn create(&mut self, body: Value) -> (u16, Value) {
        if self.tasks.len() >= 100 {
            return problem(429, "Tenant default has reached max_tasks limit (100)");
        }
        let id = format!("new{}", self.tasks.len());
        self.tasks.push(with(super::task(&id, "open"), body));
        (201, public(&self.tasks[self.tasks.len() - 1]))
    }

    fn about_holds(&mut self, rest: &[&str], request: &Request) -> (u16, Value) {
        match (&*request.method, rest) {
            ("GET", []) => (200, json!({"holds": self.holds})),
            ("POST", []) => {
                let expires_at = chrono::Utc::now().timestamp()
                    + request.json()["ttl_seconds"].as_i64().unwrap();
                self.clock += 1;
                let hold = json!({"id": self.clock.to_string(), "reason": request.json()["reason"], "expires_at": expires_at});
                self.holds.push(hold.clone());
                (200, hold)
            }
            (method, [id, ..]) if self.holds.iter().any(|hold| hold["id"] == *id) => {
                self.holds
                    .retain(|hold| method != "DELETE" || hold["id"] != *id);
                (200, json!({}))
            }
            _ => problem(404, "Hold not found"),
        }
    }

    fn about_task(&mut self, id: &str, rest: &[&str], request: &Request) -> (u16, Value) {
        let Some(at) = self.tasks.iter().position(|task| task["id"] == id) else {
            return problem(404, &format!("Task '{id}' not found"));
        };
        let task = self.tasks[at].clone();
        let is_one_of = |statuses: &[&str]| statuses.iter().any(|status| task["status"] == *status);
        let stop =
            |status, words| json!({"status": status, "result_summary": request.json()[words]});
        match (&*request.method, rest) {
            ("GET", []) => {}
            ("PATCH", []) => self.change(id, request.json()),
            ("POST", ["block"]) if is_one_of(&["claimed", "in_progress"]) => self.change(id, stop("blocked", "reason")),
            ("POST", ["fail"]) if is_one_of(&["open", "claimed", "in_progress", "blocked", "done"]) => {
                self.change(id, stop("failed", "reason"))
            }
            ("POST", ["complete"]) if is_one_of(&["open", "claimed", "in_progress"]) => {
                self.change(id, stop("done", "result_summary"))
            }
            ("POST", ["force-claim"]) if is_one_of(&["open", "claimed", "in_progress", "blocked"]) => self
                .change(id, json!({"status": "open", "priority": 0, "claimed_by_session": null, "claimed_at": null})),
            ("POST", ["claim"]) if self.is_claimable(id) => {
                self.claim(id, &request.query("claimed_by_session").unwrap())
            }
            ("POST", ["claim"]) if task["status"] == "open" => {
                return problem(409, &format!("task {id} has unresolved dependencies"));
            }
            ("POST", ["release"]) if is_one_of(&["claimed", "in_progress"]) => {
                self.change(
                    id,
                    json!({"status": "open", "claimed_by_session": null, "assigned_agent": null, "claimed_at": null}),
                );
            }
            ("POST", ["cancel"]) if is_one_of(&["open", "claimed", "in_progress", "blocked"]) => self.change(id, stop("cancelled", "reason")),
            ("POST", ["reopen"]) if is_one_of(&["done", "failed", "blocked"]) => self.change(
                id,
                json!({"status": "open", "priority": 0, "result_summary": null, "claimed_by_session": null, "assigned_agent": null, "claimed_at": null}),
            ),
            ("POST", ["claim" | "release" | "block" | "fail" | "complete" | "force-claim" | "cancel" | "reopen"]) => {
                return problem(409, "the task's status does not allow that");
            }
            ("GET", ["artifacts"]) => {
                return (200, self.artifacts.iter().filter(|one| one["task_id"] == id).cloned().collect());
            }
            ("POST", ["artifacts"]) => {
                let holder = task["claimed_by_session"].as_str().or(task["assigned_agent"].as_str());
                if holder.is_none() || holder != request.headers.get("x-bernstein-agent-id").map(String::as_str) {
                    return problem(403, &format!("caller does not hold an active claim for task '{id}'"));
                }
                let body = request.json();
                let version =
                    1 + self.artifacts.iter().filter(|one| one["task_id"] == id && one["key"] == body["key"]).count();
                let artifact = json!({"task_id": id, "key": body["key"], "version": version, "verified": true, "content": {"body": body["body"]}});
                self.artifacts.push(artifact.clone());
                return (201, artifact);
            }
            _ => return problem(404, "Not Found"),
        }
        (200, public(&self.tasks[at]))
    }
}

/// A task's own JSON does not say which session claimed it.
fn public(task: &Value) -> Value {
    let mut task = task.clone();
    task.as_object_mut().unwrap().remove("claimed_by_session");
    task
}

fn problem(status: u16, detail: &str) -> (u16, Value) {
    (status, json!({"detail": detail}))
}

/// A stand-in that drops every connection while the flag is set.
pub fn restartable(tasks: Vec<Value>) -> (StandIn, Arc<AtomicBool>) {
    let is_down = Arc::new(AtomicBool::new(false));
    let flag = is_down.clone();
    (
        StandIn::faulty(tasks, move |_, _| {
            flag.load(Ordering::Relaxed).then(|| socket::raw(""))
        }),
        is_down,
    )
}

/// A fault that answers the requests to paths with this ending.
pub fn on(
    path: &'static str,
    answer: impl Fn() -> Reply,
) -> impl Fn(&Request, &mut State) -> Option<Reply> {
    move |request, _| request.path().ends_with(path).then(&answer)
}
