//! A whole reply, and what it means when it is not the one we wanted.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Endpoint;
use crate::support::advice::Advice;
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::input;

const CHECK_ACCESS: &str =
    "behind Cloudflare Access, set CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET";
/// A longer explanation is left out, not cut: a cut could split a token, and hide it from redaction.
const MAX_DETAIL: usize = 1000;

pub(super) struct Reply {
    pub status: StatusCode,
    /// It is empty if the reply was not UTF-8, which JSON must be.
    pub body: String,
    headers: HeaderMap,
    url: String,
    endpoint: Arc<Endpoint>,
}

impl Reply {
    pub fn new(endpoint: Arc<Endpoint>, response: &Response, body: Vec<u8>) -> Self {
        let (text, is_malformed) = encoding_rs::UTF_8.decode_with_bom_removal(&body);
        let body = if is_malformed {
            String::new()
        } else {
            text.into_owned()
        };
        Self {
            status: response.status(),
            body,
            headers: response.headers().clone(),
            url: response.url().to_string(),
            endpoint,
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?;
        let until_date = || {
            (DateTime::parse_from_rfc2822(value).ok()?.to_utc() - Utc::now())
                .to_std()
                .ok()
        };
        value
            .parse()
            .ok()
            .map(Duration::from_secs)
            .or_else(until_date)
    }

    /// The server's own words about an error.
    pub fn detail(&self) -> Option<String> {
        let body = Some(&self.body).filter(|body| body.len() <= MAX_DETAIL)?;
        match input::json::<Value>(body).ok()?.get("detail")? {
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        }
    }

    /// Whether the server knows the route, but not the task that was asked about.
    pub fn lacks_task(&self) -> bool {
        self.status == 404
            && self
                .detail()
                .is_some_and(|detail| detail.starts_with("Task "))
    }

    /// The status, with the server's own words if it has any.
    pub fn status_and_detail(&self) -> String {
        match self.detail() {
            Some(detail) => format!("{} ({detail})", self.status),
            None => self.status.to_string(),
        }
    }

    /// This reply if it is a success, and else the error that its status stands for.
    pub fn ok(self) -> Result<Self> {
        let answer = format!("{} answered {}", self.url, self.status_and_detail());
        Err(match self.status.as_u16() {
            200..=299 => return Ok(self),
            300..=399 => {
                // A login redirect carries tokens in its query.
                let target = self
                    .header("location")
                    .and_then(|url| url.split(['?', '#']).next());
                Error::server(format!(
                    "{answer}, a redirect to {}",
                    target.unwrap_or("nowhere")
                ))
                .hint("redirects are not followed, since the credentials would go along")
                .advise(Advice::NameServer)
                .hint(CHECK_ACCESS)
            }
            401 | 403 => Error::new(
                ErrorKind::Credentials,
                format!("the credentials were rejected: {answer}"),
            )
            .hint(&self.endpoint.token_story)
            .advise(Advice::GiveToken),
            429 => {
                let error = Error::server(format!("the server is limiting requests: {answer}"));
                match self.retry_after() {
                    Some(wait) => error.advise(Advice::WaitOutLimit(wait.as_secs())),
                    None => error.hint("try again later"),
                }
            }
            500..=599 => Error::server(format!("the task server failed: {answer}"))
                .hint("its log has the cause"),
            _ => Error::server(answer).advise(Advice::CheckUrl),
        })
    }

    /// Reads the body of a successful reply, which should be `expected`.
    pub fn parse<T>(
        self,
        expected: &str,
        parse: impl FnOnce(&str) -> serde_json::Result<T>,
    ) -> Result<T> {
        let reply = self.ok()?;
        let url = &reply.url;
        parse(&reply.body).map_err(|error| {
            let explained = if reply.body.trim_start().starts_with('<') {
                Error::server(format!(
                    "{url} sent a web page, perhaps a login page, in place of {expected}"
                ))
                .advise(Advice::CheckUrl)
                .hint(CHECK_ACCESS)
            } else if error.is_eof() && !reply.body.is_empty() {
                Error::server(format!("{url} sent JSON that is cut short: {error}"))
                    .hint("try again, and check any proxy in between")
            } else {
                Error::server(format!(
                    "{url} sent something other than {expected}: {error}"
                ))
                .advise(Advice::CheckUrl)
            };
            explained.caused_by(error)
        })
    }
}
