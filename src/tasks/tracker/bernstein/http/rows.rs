//! Reads the tasks of a GraphQL reply while it arrives.
//!
//! `serde_json` reads a stream half as fast as a slice, and a whole reply would add a fifth to the peak of memory. So
//! each task is parsed from a window that moves over the reply.

use std::io::Read;

use serde::Deserialize;

use crate::tasks::MAX_TASKS;
use crate::tasks::tracker::bernstein::wire::{Page, TenantTask};

/// The window grows by at least this many bytes at a time.
pub const WINDOW: usize = 128 * 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)] // Such as `errors`.
struct GraphQlReply {
    data: Page,
}

/// Gives `None` for anything but a whole and valid list. Room is made for the `expected` number of rows at once.
pub fn read(mut reply: impl Read, expected: usize, least_growth: usize) -> Option<Vec<TenantTask>> {
    let mut grow = |window: &mut Vec<u8>| {
        let more = least_growth.max(window.len()) as u64;
        let read = reply.by_ref().take(more).read_to_end(window);
        read.ok().filter(|bytes| *bytes > 0)
    };
    let mut window = Vec::new();
    grow(&mut window)?;
    let mut at = window.iter().position(|byte| *byte == b'[')? + 1;
    let mut around_rows = window[..at].to_vec();

    let mut rows = Vec::with_capacity(expected.min(MAX_TASKS));
    while rows.len() <= MAX_TASKS {
        let rest = window[at..].trim_ascii_start();
        if rest.starts_with(b"]") {
            break;
        }
        let rest = rest.strip_prefix(b",").unwrap_or(rest);
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
        match values.next() {
            Some(Ok(row)) => {
                rows.push(row);
                at = window.len() - rest.len() + values.byte_offset();
            }
            // A row that the window cuts short may fail in any way, so only the end of the reply settles it.
            _ => {
                window.drain(..std::mem::take(&mut at));
                grow(&mut window)?;
            }
        }
    }

    // Without its rows, the reply must be that for an empty list.
    while grow(&mut window).is_some() {}
    around_rows.extend(&window[at..]);
    let empty: GraphQlReply = serde_json::from_slice(&around_rows).ok()?;
    (empty.data.tasks.is_empty() && rows.len() <= MAX_TASKS).then_some(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"data": {"tasks": [ {"id": "a", "title": "é \u00e9 ]", "status": "open", "priority": -1.5e0} ,
        {"id": "b", "status": "done", "metadata": {"retry_of": "a", "x": [true, 1.25]}, "claimed_at": 10.25, "role": null} ]}}"#;

    #[test]
    fn the_window_may_end_anywhere() {
        for growth in 20..REPLY.len() + 2 {
            let rows = read(REPLY.as_bytes(), 2, growth).unwrap_or_else(|| panic!("{growth}"));
            let [first, second] = &rows[..] else {
                panic!("{rows:?}")
            };
            assert_eq!(first.task.title, "é é ]");
            assert_eq!(second.task.extras.retry_of.as_deref(), Some("a"));
            assert_eq!(second.task.claimed_at, Some(10.25));
        }
    }

    #[test]
    fn a_reply_that_is_cut_short_or_has_errors_gives_no_list() {
        for end in 0..REPLY.len() {
            assert!(read(&REPLY.as_bytes()[..end], 2, 32).is_none(), "{end}");
        }
        let with_errors = REPLY.replace("]}}", r#"]}, "errors": []}"#);
        assert!(read(with_errors.as_bytes(), 2, WINDOW).is_none());
    }
}
