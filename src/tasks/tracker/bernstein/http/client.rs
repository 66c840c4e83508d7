//! Sends requests: one deadline for a whole command, a few retries, no redirects.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Context;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Method, StatusCode, redirect};
use serde_json::Value;

use super::endpoint::{Connection, Endpoint, is_loopback};
use super::reply::Reply;
use crate::store::workspace::Workspace;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::input::{MAX_DOCUMENT, MIB};

/// The pause before each retry, unless the server names its own.
const BACKOFF: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(300),
    Duration::from_millis(900),
];

/// A longer time limit could overflow the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) type Query<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    /// The command can do without this request, so it is tried once.
    Never,
    /// A change is repeated only after a 429, when the server is sure not to have acted on it.
    IfUnseen,
    /// A read is repeated after a 429, a 502 to 504, or a dropped connection.
    Transient,
}

/// What the client is doing, for a caller that shows progress. Clones share it.
#[derive(Clone, Default)]
pub struct Activity(Arc<Mutex<Option<String>>>);

impl Activity {
    pub fn get(&self) -> Option<String> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub(super) fn set(&self, text: String) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(text);
    }
}

#[derive(Clone)]
pub struct Server {
    pub endpoint: Arc<Endpoint>,
    pub(super) activity: Activity,
    client: Client,
    timeout: Duration,
    deadline: Instant,
    longest_pause: Duration,
}

/// A request that got no whole reply.
struct TransportError {
    error: Error,
    was_dropped: bool,
}

impl Server {
    pub fn new(connection: &Connection, workspace: &Workspace, activity: Activity) -> Result<Self> {
        let endpoint = Endpoint::find(connection, workspace)?;
        let mut builder = Client::builder()
            .user_agent(concat!("sdd/", env!("CARGO_PKG_VERSION")))
            .default_headers(endpoint.headers.clone())
            // A redirect would carry the credentials to wherever it points.
            .redirect(redirect::Policy::none());
        if is_loopback(&endpoint.url) {
            // Otherwise HTTP_PROXY would get the token of a server on this machine.
            builder = builder.no_proxy();
        }
        if endpoint.url.scheme() == "http" {
            // Loading the system's roots takes 8 ms, and fails where there are none.
            builder = builder.tls_certs_only([]);
        } else if let Some(path) = &connection.ca_file {
            let path = workspace.resolve(path);
            let pem =
                std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let roots = Certificate::from_pem_bundle(&pem)
                .ok()
                .filter(|roots| !roots.is_empty());
            let no_roots =
                || Error::invalid(format!("{} holds no PEM certificate", path.display()));
            builder = builder.tls_certs_only(roots.ok_or_else(no_roots)?);
        }
        let client = builder.build().context("cannot set up the HTTP client")?;
        activity.set(format!("Asking {}", endpoint.name()));
        let server = Self {
            endpoint: Arc::new(endpoint),
            activity,
            client,
            timeout: connection.timeout,
            deadline: Instant::now() + connection.timeout.min(LONGEST_TIMEOUT),
            longest_pause: Duration::MAX,
        };
        Ok(if connection.is_impatient {
            server.impatient()
        } else {
            server
        })
    }

    /// This server with half of the time that is left, for a request that has a fallback.
    pub(super) fn hurried(&self) -> Self {
        Self {
            deadline: Instant::now() + self.time_left() / 2,
            ..self.clone()
        }
    }

    /// This server for a caller that can do without an answer, and so does not wait out a rate limit.
    pub fn impatient(&self) -> Self {
        Self {
            longest_pause: Duration::from_millis(500),
            ..self.clone()
        }
    }

    pub(super) fn get(&self, path: &[&str], query: Query<'_>) -> Result<Reply> {
        self.send(self.request(Method::GET, path, query), Retry::Transient)
    }

    pub(super) fn post(&self, path: &[&str], query: Query<'_>, body: Value) -> Result<Reply> {
        let request = with_json(self.request(Method::POST, path, query), body);
        self.send(request, Retry::IfUnseen)
    }

    pub(super) fn request(
        &self,
        method: Method,
        path: &[&str],
        query: Query<'_>,
    ) -> RequestBuilder {
        let mut url = self.endpoint.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let request = self.client.request(method, url);
        match &self.endpoint.login {
            Some((user, password)) => request.basic_auth(user, Some(password)),
            None => request,
        }
    }

    /// The server's last reply, whatever its status.
    pub(super) fn send(&self, request: RequestBuilder, retry: Retry) -> Result<Reply> {
        let mut backoff = BACKOFF.into_iter();
        loop {
            let copy = request
                .try_clone()
                .ok_or_else(|| Error::other("the request cannot be built"))?;
            let outcome = self.send_once(copy);
            let is_worth_retrying = match &outcome {
                _ if retry == Retry::Never => false,
                Ok(reply) if reply.status == StatusCode::TOO_MANY_REQUESTS => true,
                Ok(reply) => {
                    retry == Retry::Transient && matches!(reply.status.as_u16(), 502..=504)
                }
                Err(failure) => retry == Retry::Transient && failure.was_dropped,
            };
            let asked = outcome.as_ref().ok().and_then(Reply::retry_after);
            let pause = backoff
                .next()
                .map(|usual| usual.max(asked.unwrap_or_default()));
            let patience = self.time_left().min(self.longest_pause);
            let Some(pause) = pause.filter(|pause| is_worth_retrying && *pause < patience) else {
                return outcome.map_err(|failure| failure.error);
            };
            self.activity.set(format!(
                "Waiting {:.1} s to ask the server again",
                pause.as_secs_f64()
            ));
            std::thread::sleep(pause);
        }
    }

    /// The body of a large reply, as it arrives. Returns `None` for any trouble.
    pub(super) fn stream(&self, request: RequestBuilder) -> Option<impl Read + use<>> {
        let response = request
            .timeout(self.time_left())
            .send()
            .ok()
            .filter(|reply| reply.status().is_success())?;
        Some(response.take(MAX_DOCUMENT as u64))
    }

    fn send_once(&self, request: RequestBuilder) -> Result<Reply, TransportError> {
        let mut response = request
            .timeout(self.time_left())
            .send()
            .map_err(|error| self.explain(error))?;
        let too_large = || TransportError {
            error: Error::server(format!(
                "the server's reply is over the limit of {} MiB",
                MAX_DOCUMENT / MIB
            )),
            was_dropped: false,
        };
        let announced = response.content_length().unwrap_or(0);
        if announced > MAX_DOCUMENT as u64 {
            return Err(too_large());
        }
        let mut body = Vec::with_capacity(announced as usize);
        let mut chunk = [0; 64 * 1024];
        loop {
            match response
                .read(&mut chunk)
                .map_err(|error| self.explain(error))?
            {
                0 => return Ok(Reply::new(self.endpoint.clone(), &response, body)),
                length if body.len() + length > MAX_DOCUMENT => return Err(too_large()),
                _ if self.time_left().is_zero() => {
                    return Err(self.explain(io::Error::from(io::ErrorKind::TimedOut)));
                }
                length => body.extend_from_slice(&chunk[..length]),
            }
        }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Turns a transport error into what happened and what to try.
    fn explain(&self, source: impl Into<anyhow::Error>) -> TransportError {
        let source = source.into();
        let root = source.root_cause().to_string();
        let http = source
            .chain()
            .find_map(|cause| cause.downcast_ref::<reqwest::Error>());
        let server = self.endpoint.name();
        let mut was_dropped = false;
        let error = if self.time_left().is_zero() || http.is_some_and(reqwest::Error::is_timeout) {
            Error::server(format!(
                "the task server at {server} timed out after {} s",
                self.timeout.as_secs_f64()
            ))
            .advise(Advice::AllowMoreTime)
        } else if root.contains("certificate") {
            Error::server(format!(
                "the certificate of {server} is not trusted: {root}"
            ))
            .advise(Advice::NameAuthority)
        } else if http.is_some_and(reqwest::Error::is_connect) {
            Error::server(format!("cannot reach the task server at {server}: {root}"))
                .advise(Advice::StartServer)
        } else {
            was_dropped = true;
            Error::server(format!(
                "the connection to {server} broke before the reply was whole: {root}"
            ))
            .hint("see whether the server is still running, and whether it speaks http or https")
        };
        TransportError {
            error: error.caused_by(source),
            was_dropped,
        }
    }
}

pub(super) fn with_json(request: RequestBuilder, body: Value) -> RequestBuilder {
    request
        .header(CONTENT_TYPE, "application/json")
        .body(body.to_string())
}
