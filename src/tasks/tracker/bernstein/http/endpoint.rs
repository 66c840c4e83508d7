//! Finds the server's address and credentials, in the places where Bernstein keeps them.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use yaml_rust2::{Yaml, YamlLoader};

use crate::store::workspace::Workspace;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::input::{self, MIB};

const DEFAULT_PORT: u16 = 8052;
const RUN_TOKEN_FILE: &str = "auth.token";

/// What the caller says about the server. The project's files fill the gaps.
#[derive(Clone)]
pub struct Connection {
    pub url: Option<String>,
    pub token_file: Option<PathBuf>,
    pub token: Option<String>,
    /// Cloudflare Access client id and secret.
    pub access: Option<(String, String)>,
    pub ca_file: Option<PathBuf>,
    /// Whose tasks to read, in place of the token's own.
    pub tenant: Option<String>,
    /// The time for all the requests of one command together.
    pub timeout: Duration,
    /// The caller can do without an answer, so a rate limit is not waited out.
    pub is_impatient: bool,
}

impl Default for Connection {
    fn default() -> Self {
        Self {
            url: None,
            token_file: None,
            token: None,
            access: None,
            ca_file: None,
            tenant: None,
            timeout: Duration::from_secs(30),
            is_impatient: false,
        }
    }
}

impl Connection {
    /// Puts the token file's content in the token's place. It is read once, since it may be a pipe.
    pub fn load_token_file(&mut self, workspace: &Workspace) -> Result<()> {
        if let Some(path) = &self.token_file {
            self.token = Some(read_token(&workspace.resolve(path))?);
        }
        Ok(())
    }

    /// Every credential within reach, whether or not it is the one that gets sent.
    pub fn credentials(&self, workspace: &Workspace) -> Vec<String> {
        let run_token = read_token(&workspace.runtime(RUN_TOKEN_FILE)).ok();
        let access_secret = self.access.clone().map(|(_, secret)| secret);
        let password = self
            .url
            .as_deref()
            .and_then(|url| login(&parse_url(url).ok()?))
            .map(|(_, password)| password);
        [self.token.clone(), run_token, access_secret, password]
            .into_iter()
            .flatten()
            .collect()
    }
}

pub struct Endpoint {
    /// Holds no credentials, so it can be shown and saved.
    pub url: Url,
    pub(super) headers: HeaderMap,
    /// A user and password from the URL, for a proxy in front. A token takes their place.
    pub(super) login: Option<(String, String)>,
    /// Which token was sent, or why none was.
    pub(super) token_story: String,
}

impl Endpoint {
    pub fn find(connection: &Connection, workspace: &Workspace) -> Result<Self> {
        let mut url = match &connection.url {
            Some(url) => parse_url(url)?,
            None => parse_url(&format!("127.0.0.1:{}", port(workspace)?))?,
        };
        let login = login(&url);
        // These fail only for a URL without a host, which parse_url refuses.
        let _ = (url.set_username(""), url.set_password(None));

        let (token, token_story) = token(connection, workspace, &url)?;
        let mut headers = HeaderMap::new();
        let mut add = |name: &'static str, value: &str, what: &str| -> Result<()> {
            headers.insert(name, secret_header(value, what)?);
            Ok(())
        };
        if let Some(token) = &token {
            add("authorization", &format!("Bearer {token}"), "the token")?;
        }
        if let Some((id, secret)) = &connection.access {
            add("cf-access-client-id", id, "CF_ACCESS_CLIENT_ID")?;
            add("cf-access-client-secret", secret, "CF_ACCESS_CLIENT_SECRET")?;
        }
        if let Some(tenant) = &connection.tenant {
            add("x-tenant-id", tenant, "the tenant")?;
        }
        Ok(Self {
            url,
            headers,
            login: login.filter(|_| token.is_none()),
            token_story,
        })
    }

    /// Whether the caller or the project's files tell of a server. A damaged file does.
    pub fn is_known(connection: &Connection, workspace: &Workspace) -> bool {
        connection.url.is_some()
            || workspace.journal().exists()
            || !matches!(named_port(workspace), Ok(None))
    }

    /// Whether this is where the project's own server would be, for when it cannot be asked.
    pub fn may_belong_to(&self, workspace: &Workspace) -> bool {
        is_loopback(&self.url) && port(workspace).ok() == self.url.port_or_known_default()
    }

    /// The base URL as messages and snapshots give it.
    pub fn name(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|ip| ip.to_canonical().is_loopback() || ip.is_unspecified())
}

fn parse_url(text: &str) -> Result<Url> {
    // The text is not repeated: it may hold a password.
    let invalid = |why: String| {
        Error::invalid(format!("the server URL is not valid: {why}")).advise(Advice::FixUrl)
    };
    let text = text.trim();
    let parse = |text: &str| Url::parse(text).map_err(|error| invalid(error.to_string()));
    let mut url = if text.contains("://") {
        parse(text)?
    } else {
        let plain = parse(&format!("http://{text}"))?;
        if plain.port() == Some(443) {
            parse(&format!("https://{text}"))?
        } else {
            plain
        }
    };
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid("its scheme must be http or https".to_owned()));
    }
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

fn login(url: &Url) -> Option<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(url.username()), decode(url.password()?)))
}

fn port(workspace: &Workspace) -> Result<u16> {
    Ok(named_port(workspace)?.unwrap_or(DEFAULT_PORT))
}

/// Reads the port file, or else the configuration, which is all that `bernstein demo` writes.
/// A damaged file is an error: the default port may belong to another project's server.
fn named_port(workspace: &Workspace) -> Result<Option<u16>> {
    let port_file = workspace.port_file();
    let config = workspace.config();
    let damaged = |path: &Path| {
        Error::other(format!("{} does not hold a port number", path.display()))
            .advise(Advice::NameServer)
    };
    let (path, text) = if port_file.exists() {
        (&port_file, input::read(&port_file, MIB)?)
    } else if config.exists() {
        let documents =
            YamlLoader::load_from_str(&input::read(&config, MIB)?).map_err(|_| damaged(&config))?;
        match documents.first().map(|settings| &settings["server_port"]) {
            None | Some(Yaml::BadValue | Yaml::Null) => return Ok(None),
            Some(Yaml::Integer(port)) => (&config, port.to_string()),
            Some(other) => (&config, other.as_str().unwrap_or_default().to_owned()),
        }
    } else {
        return Ok(None);
    };
    text.trim()
        .parse()
        .ok()
        .filter(|port| *port != 0)
        .map(Some)
        .ok_or_else(|| damaged(path))
}

/// The token to send, if any, and the words for where it came from.
fn token(
    connection: &Connection,
    workspace: &Workspace,
    url: &Url,
) -> Result<(Option<String>, String)> {
    let story = |place: &Path| format!("the token came from {}", place.display());
    if let Some(token) = &connection.token {
        let file = connection.token_file.as_deref();
        let place = file.unwrap_or("BERNSTEIN_AUTH_TOKEN".as_ref());
        return Ok((Some(token.clone()), story(place)));
    }
    let run_file = workspace.runtime(RUN_TOKEN_FILE);
    if !run_file.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok((None, "no token was found".to_owned()));
    }
    if !is_loopback(url) {
        let file = run_file.display();
        let why = format!("no token was sent, since {file} goes only to this machine");
        return Ok((None, why));
    }
    Ok((Some(read_token(&run_file)?), story(&run_file)))
}

fn read_token(path: &Path) -> Result<String> {
    match input::read(path, MIB)?.trim() {
        "" => Err(Error::invalid(format!(
            "the token file {} is empty",
            path.display()
        ))),
        token => Ok(token.to_owned()),
    }
}

fn secret_header(value: &str, what: &str) -> Result<HeaderValue> {
    let mut header = HeaderValue::from_str(value)
        .map_err(|_| Error::invalid(format!("{what} holds a line break or a control character")))?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;
    use reqwest::header::AUTHORIZATION;

    #[test]
    fn base_urls_are_normalised() {
        for (given, expected) in [
            ("localhost:9000", "http://localhost:9000/"),
            (" 127.0.0.1:9000/api/v1// ", "http://127.0.0.1:9000/api/v1"),
            ("tasks.example:443", "https://tasks.example/"),
            ("HTTPS://tasks.example/?token=x#y", "https://tasks.example/"),
            ("[::1]:9000", "http://[::1]:9000/"),
        ] {
            assert_eq!(parse_url(given).unwrap().as_str(), expected);
        }
    }

    #[test]
    fn the_run_token_goes_to_loopback_only_and_the_default_port_is_bernsteins() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join(".sdd/runtime")).unwrap();
        let workspace = Workspace::find(folder.path()).unwrap();
        std::fs::write(workspace.runtime(RUN_TOKEN_FILE), "run-token\n").unwrap();
        let find = |url: Option<&str>| {
            Endpoint::find(
                &Connection {
                    url: url.map(str::to_owned),
                    ..Connection::default()
                },
                &workspace,
            )
            .unwrap()
        };
        assert_eq!(find(None).name(), "http://127.0.0.1:8052");
        for local in ["localhost:1", "127.0.0.9:1", "[::1]:1"] {
            assert_eq!(find(Some(local)).headers[AUTHORIZATION], "Bearer run-token");
        }
        for remote in [
            "tasks.example",
            "localhost.example",
            "127.0.0.1.example",
            "localhost@tasks.example",
        ] {
            assert!(find(Some(remote)).headers.is_empty(), "{remote}");
        }
    }
}
