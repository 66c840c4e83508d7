//! Carries MCP over standard input and output, so that every request is answered and the calls go in order.
//!
//! rmcp's own transport drops a line that it cannot parse, runs calls side by side, and ends with its input.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OwnedMutexGuard, mpsc};

use crate::support::input::{self, MIB};

/// This is several times the largest note with every character escaped twice.
const LONGEST_LINE: usize = 4 * MIB;
const TOO_LONG: &str = "the line is over 4 MiB, and a note has up to 64 KiB of text";
const BROKEN_TEXT: &str = "a text holds half of a surrogate pair or is not UTF-8; \
    nothing was done, so send it again without that character";

pub struct Stdio {
    messages: mpsc::UnboundedReceiver<(ClientJsonRpcMessage, Option<Turn>)>,
    current: Option<Turn>,
}

/// A request holds the lock until it has been answered, and the next one waits for that.
struct Turn {
    id: Value,
    _lock: OwnedMutexGuard<()>,
}

impl Stdio {
    pub fn start() -> Self {
        let (sender, messages) = mpsc::unbounded_channel();
        std::thread::spawn(move || pass_on(io::stdin().lock(), sender));
        Self {
            messages,
            current: None,
        }
    }
}

fn pass_on(
    mut input: impl BufRead,
    sender: mpsc::UnboundedSender<(ClientJsonRpcMessage, Option<Turn>)>,
) {
    let lock = Arc::new(Mutex::new(()));
    let mut line = Vec::new();
    while input
        .by_ref()
        .take(LONGEST_LINE as u64)
        .read_until(b'\n', &mut line)
        .is_ok_and(|length| length > 0)
    {
        if line.len() == LONGEST_LINE && !line.ends_with(b"\n") {
            let _ = input.skip_until(b'\n');
        }
        match parse(&std::mem::take(&mut line)) {
            Ok(None) => {}
            Ok(Some((message, id))) => {
                let turn = id.map(|id| Turn {
                    id,
                    _lock: lock.clone().blocking_lock_owned(),
                });
                if sender.send((message, turn)).is_err() {
                    return;
                }
            }
            Err(reply) => drop(write_line(&reply)),
        }
    }
    // The session ends when the sender is dropped, which must not be before the last save has ended.
    drop(lock.blocking_lock());
}

/// The message and, if it must wait its turn, its id. The error is the reply to send.
fn parse(line: &[u8]) -> Result<Option<(ClientJsonRpcMessage, Option<Value>)>, Value> {
    let text = String::from_utf8_lossy(line);
    let text = text.trim().trim_start_matches('\u{feff}');
    if text.is_empty() {
        return Ok(None);
    }
    let refusal = |code: ErrorCode, why: &str| {
        let id = input::json::<Value>(text)
            .ok()
            .and_then(|request| request.get("id").cloned());
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": code.0, "message": why}})
    };
    let unreadable = |error: serde_json::Error| match input::json::<Value>(text) {
        Ok(_) => refusal(ErrorCode::INVALID_PARAMS, BROKEN_TEXT),
        Err(_) if line.len() == LONGEST_LINE => refusal(ErrorCode::INVALID_REQUEST, TOO_LONG),
        Err(_) => refusal(
            ErrorCode::PARSE_ERROR,
            &format!("the line is not JSON: {error}"),
        ),
    };
    // The bytes are parsed and not `text`, in which anything that is not UTF-8 has been replaced.
    let bytes = line
        .trim_ascii()
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line);
    let mut message: Value = serde_json::from_slice(bytes).map_err(unreadable)?;
    // A save that has begun ends, and is answered.
    if message["method"] == "notifications/cancelled" {
        return Ok(None);
    }
    // That version alone demands batches, which no client sends. Whoever speaks it speaks the one before too.
    if let Some(version) = message.pointer_mut("/params/protocolVersion")
        && version == "2025-03-26"
    {
        *version = "2024-11-05".into();
    }
    if let Some(arguments) = message.pointer_mut("/params/arguments") {
        *arguments = super::arguments::unwrapped(arguments.take());
    }
    let is_request =
        message.get("method").is_some() && message.get("id").is_some_and(|id| !id.is_null());
    let id = (is_request && message["method"] != "ping").then(|| message["id"].clone());
    match serde_json::from_value(message.clone()) {
        Ok(request @ ClientJsonRpcMessage::Request(_)) => Ok(Some((request, id))),
        Ok(other) if !is_request => Ok(Some((other, None))),
        _ if !is_request && message.get("method").is_some() => Ok(None),
        _ => Err(refusal(
            ErrorCode::INVALID_REQUEST,
            "this is not a JSON-RPC 2.0 request of MCP",
        )),
    }
}

fn write_line(message: &Value) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{message}").and_then(|()| stdout.flush())
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let message = serde_json::to_value(message).unwrap_or_default();
        let written = write_line(&message);
        self.current.take_if(|turn| turn.id == message["id"]);
        std::future::ready(written)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let (message, turn) = self.messages.recv().await?;
        self.current = turn.or(self.current.take());
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
