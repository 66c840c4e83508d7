//! The real Bernstein server, started in a scratch project.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::socket::{self, Reply, Request};
use super::{Run, Sandbox, TOKEN, fixture, with};

/// A program in the Python environment that has Bernstein.
pub fn installed(program: &str) -> PathBuf {
    let environment = std::env::var_os("SDD_BERNSTEIN_ENV")
        .expect("no Bernstein to test with: run scripts/live-tests.sh");
    PathBuf::from(environment).join("bin").join(program)
}

pub struct Bernstein {
    /// The server's own project.
    pub project: Sandbox,
    process: Option<Child>,
    client: Client,
    /// The size of the replies that have gone through any of its proxies.
    pub proxied_bytes: Arc<AtomicUsize>,
}

impl Bernstein {
    pub fn start() -> Self {
        Self::seeded(&[], &[])
    }

    /// Starts with `tasks` in its journal. Start-up reopens any that are claimed.
    pub fn seeded(tasks: &[Value], environment: &[(&str, &str)]) -> Self {
        let project = Sandbox::new();
        project.write_journal(&in_full(tasks));
        let client = Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(Duration::from_secs(120))
            .build()
            .unwrap();
        let mut server = Self {
            project,
            process: None,
            client,
            proxied_bytes: Arc::default(),
        };
        server.restart(environment);
        server
    }

    /// Comes back on a new port, since another test may have taken the old one meanwhile.
    pub fn restart(&mut self, environment: &[(&str, &str)]) {
        self.stop();
        let log_path = self.project.root.with_file_name("server.log");
        for _attempt in 0..3 {
            let port = TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap()
                .port()
                .to_string();
            self.project.url = format!("http://127.0.0.1:{port}");
            let log = File::create(&log_path).unwrap();
            let mut command = self.project.program(installed("python"));
            command.args([
                "-m",
                "uvicorn",
                "bernstein.core.server:app",
                "--host",
                "127.0.0.1",
                "--port",
                &port,
            ]);
            command
                .envs(environment.iter().copied())
                .stdout(log.try_clone().unwrap())
                .stderr(log);
            let process = self
                .process
                .insert(command.spawn().expect("cannot start Bernstein"));
            let deadline = Instant::now() + Duration::from_secs(120);
            while process.try_wait().unwrap().is_none() && Instant::now() < deadline {
                // The log tells that the port is this server's, and not that of one which won it.
                if fs::read_to_string(&log_path)
                    .unwrap()
                    .contains("Uvicorn running on")
                {
                    return;
                }
                std::thread::sleep(Duration::from_millis(100));
            }
            self.stop();
        }
        panic!(
            "Bernstein did not start:\n{}",
            fs::read_to_string(log_path).unwrap()
        );
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            // First the chance to shut down, as a user would give it.
            let _ = Command::new("kill").arg(process.id().to_string()).status();
            let deadline = Instant::now() + Duration::from_secs(20);
            while process.try_wait().unwrap().is_none() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(20));
            }
            let _ = process.kill();
            process.wait().unwrap();
            self.project.url = socket::refusing_url();
        }
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn call(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> (u16, Value) {
        let mut request = self
            .client
            .request(method.parse().unwrap(), url)
            .bearer_auth(TOKEN);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if matches!(method, "POST" | "PATCH") {
            request = request
                .header("content-type", "application/json")
                .body(body.to_string());
        }
        let response = request.send().unwrap();
        (
            response.status().as_u16(),
            serde_json::from_str(&response.text().unwrap()).unwrap_or_default(),
        )
    }

    #[track_caller]
    fn succeed(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, body) = self.call(method, &format!("{}{path}", self.project.url), &[], body);
        assert!(status < 300, "{method} {path}: {status} {body}");
        body
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.succeed("GET", path, &Value::Null)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.succeed("POST", path, &body)
    }

    /// Creates a task, and returns its id.
    #[track_caller]
    pub fn create(&self, title: &str, more: Value) -> String {
        let task = with(
            json!({"title": title, "description": "A test task.", "role": "backend"}),
            more,
        );
        self.post("/tasks", task)["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn claim(&self, id: &str, session: &str) {
        self.post(
            &format!("/tasks/{id}/claim?claimed_by_session={session}"),
            json!({}),
        );
    }

    /// Moves a task on with `complete`, `close`, `fail`, `block`, `cancel`, `release` or `reopen`.
    #[track_caller]
    pub fn step(&self, id: &str, verb: &str) {
        let words = format!("The test said {verb}.");
        let body = if verb == "complete" {
            json!({"result_summary": words})
        } else {
            json!({"reason": words})
        };
        self.post(&format!("/tasks/{id}/{verb}"), body);
    }

    #[track_caller]
    pub fn finish(&self, id: &str, verb: &str) {
        self.claim(id, "worker");
        self.step(id, verb);
    }

    /// The URL of a proxy in front of the server. It adds `headers`, unless `intercept` answers first.
    pub fn proxy(
        &self,
        headers: &'static [(&str, &str)],
        intercept: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> String {
        let (client, upstream, bytes) = (
            self.client.clone(),
            self.project.url.clone(),
            self.proxied_bytes.clone(),
        );
        socket::serve(None, move |request| {
            intercept(&request).unwrap_or_else(|| {
                let mut forward = client.request(
                    request.method.parse().unwrap(),
                    format!("{upstream}{}", request.target),
                );
                for (name, value) in request
                    .headers
                    .iter()
                    .map(|(name, value)| (&**name, &**value))
                    .chain(headers.iter().copied())
                {
                    forward = forward.header(name, value);
                }
                let response = forward.body(request.body).send().unwrap();
                let wait = response
                    .headers()
                    .get("retry-after")
                    .map(|wait| format!("Retry-After: {}", wait.to_str().unwrap()));
                let (status, body) = (response.status().as_u16(), response.text().unwrap());
                bytes.fetch_add(body.len(), Ordering::Relaxed);
                socket::reply(status, wait.as_deref().as_slice(), body)
            })
        })
    }

    /// The URL of a proxy whose callers the server counts against its rate limits. Only a header makes it so.
    pub fn rate_limited(&self) -> String {
        self.proxy(&[("x-forwarded-for", "203.0.113.7")], |_| None)
    }

    /// A token such as the orchestrator gives an agent. It has no GraphQL, and writes only to `task_ids`.
    pub fn agent_token(&self, agent: &str, task_ids: &[&str]) -> String {
        let mint = "import pathlib, sys; from bernstein.core.identity.agent_jwt import AgentIdentityStore as Store; \
                    print(Store(pathlib.Path('.sdd/auth')).create_identity(sys.argv[1], 'backend', task_ids=sys.argv[2:])[1])";
        self.python(&[&["-c", mint, agent], task_ids].concat())
            .ok()
            .stdout
    }

    pub fn python(&self, args: &[&str]) -> Run {
        Run::of(self.project.program(installed("python")).args(args))
    }
}

impl Drop for Bernstein {
    fn drop(&mut self) {
        self.stop();
    }
}

/// `tasks` with every field that the server writes, and needs to list them.
pub fn in_full(tasks: &[Value]) -> Vec<Value> {
    let sample = fs::read_to_string(fixture("sample-run.jsonl")).unwrap();
    let shape: Value = serde_json::from_str(sample.lines().next().unwrap()).unwrap();
    tasks
        .iter()
        .map(|task| with(shape.clone(), task.clone()))
        .collect()
}
