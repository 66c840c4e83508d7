//! Just enough of an HTTP server to misbehave with.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use reqwest::Url;
use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// The path and query as they were sent.
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn query(&self, key: &str) -> Option<String> {
        let url = Url::parse(&format!("http://localhost{}", self.target)).unwrap();
        url.query_pairs()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.into_owned())
    }

    pub fn offset(&self) -> usize {
        self.query("offset")
            .map_or(0, |offset| offset.parse().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Writes the bytes of a reply; the connection closes when it returns.
pub type Reply = Box<dyn FnOnce(&mut dyn Write) -> std::io::Result<()>>;

pub fn reply(status: u16, headers: &[&str], body: impl ToString) -> Reply {
    let body = body.to_string();
    let headers: String = headers
        .iter()
        .map(|header| format!("{header}\r\n"))
        .collect();
    let length = body.len();
    raw(format!(
        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
    ))
}

pub fn raw(bytes: impl Into<Vec<u8>>) -> Reply {
    let bytes = bytes.into();
    Box::new(move |stream| stream.write_all(&bytes))
}

/// Says nothing for longer than any test waits.
pub fn stall() -> Reply {
    Box::new(|_| {
        std::thread::sleep(std::time::Duration::from_secs(60));
        Ok(())
    })
}

/// Serves on a free loopback port until the test process ends, and returns the URL.
pub fn serve(
    tls: Option<Arc<rustls::ServerConfig>>,
    handler: impl Fn(Request) -> Reply + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "{}://{}",
        if tls.is_some() { "https" } else { "http" },
        listener.local_addr().unwrap()
    );
    let handler = Arc::new(handler);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (handler, tls) = (handler.clone(), tls.clone());
            std::thread::spawn(move || match tls {
                Some(tls) => answer(
                    rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream),
                    &*handler,
                ),
                None => answer(stream, &*handler),
            });
        }
    });
    url
}

fn answer(stream: impl Read + Write, handler: &dyn Fn(Request) -> Reply) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let headers: HashMap<String, String> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = String::new();
    let length = headers
        .get("content-length")
        .map_or(0, |length| length.parse().unwrap());
    reader
        .by_ref()
        .take(length)
        .read_to_string(&mut body)
        .ok()?;
    let stream = reader.get_mut();
    handler(Request {
        method: words.next()?,
        target: words.next()?,
        headers,
        body,
    })(stream)
    .ok()?;
    stream.flush().ok()
}

/// A loopback URL where nothing listens, nor can start to: the port is one end of a connection that stays open.
pub fn refusing_url() -> String {
    static HELD: std::sync::LazyLock<(TcpListener, TcpStream)> = std::sync::LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        (listener, stream)
    });
    format!("http://{}", HELD.1.local_addr().unwrap())
}
