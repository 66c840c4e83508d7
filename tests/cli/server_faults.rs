//! A server that misbehaves: each way has its message and exit code, and leaves no file.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::socket::{Reply, raw, reply, stall};
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

type Fault = fn() -> Reply;

#[track_caller]
fn assert_refused(server: &StandIn, options: &str, code: i32, message: &str) {
    let project = server.sandbox();
    let run = project
        .sdd(&format!("checkpoint {options}"))
        .fails(code, message);
    assert_eq!((run.stdout.as_str(), project.snapshots()), ("", vec![]));
}

/// 700 tasks without the shortcut, and `fault` in place of the second page.
fn second_page(fault: impl Fn(&[Value]) -> Reply + Send + Sync + 'static) -> StandIn {
    StandIn::faulty(many(700, &["done"]), move |request, state| {
        match request.path() {
            "/graphql" => Some(reply(405, &[], "{}")),
            _ => (request.offset() > 0).then(|| fault(&state.tasks)),
        }
    })
}

#[test]
fn an_unreachable_server_is_no_reason_to_read_the_journal_unasked() {
    let project = Sandbox::new();
    project
        .sdd("checkpoint")
        .fails(3, "cannot reach the task server")
        .never_says("--offline");
    project.write_journal(&many(1, &["open"]));
    project.sdd("checkpoint").fails(3, "--offline");
    assert!(project.snapshots().is_empty());
}

#[test]
fn each_wrong_answer_has_its_own_message() {
    let cases: [(Fault, i32, &str); 11] = [
        (
            || reply(401, &[], json!({"detail": format!("bad token {TOKEN}")})),
            4,
            "bad token [REDACTED]",
        ),
        (|| reply(403, &[], "{}"), 4, "403 Forbidden"),
        (|| reply(404, &[], "{}"), 3, "404 Not Found"),
        (|| reply(500, &[], "boom"), 3, "the task server failed"),
        (
            || reply(302, &["Location: /login?session=abc"], ""),
            3,
            "a redirect to /login\n",
        ),
        (
            || reply(200, &[], "<!doctype html><h1>Sign in</h1>"),
            3,
            "login page",
        ),
        (
            || reply(200, &[], r#"{"tasks": [{"id": "a", "sta"#),
            3,
            "cut short",
        ),
        (
            || reply(200, &[], r#"{"status": "ok"}"#),
            3,
            "other than a task list",
        ),
        (
            || reply(200, &[], r#"[{"id": "a", "name": "no status"}]"#),
            3,
            "task a has no status",
        ),
        (
            || reply(200, &[], "[".repeat(100_000)),
            3,
            "other than a task list",
        ),
        (
            || raw("HTTP/1.1 200 OK\r\nContent-Length: 999999999999\r\n\r\n["),
            3,
            "over the limit of 256 MiB",
        ),
    ];
    for (fault, code, message) in cases {
        assert_refused(
            &StandIn::faulty(Vec::new(), on("/tasks", fault)),
            "",
            code,
            message,
        );
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = StandIn::new(Vec::new());
    let location = format!("Location: {}/tasks", elsewhere.url);
    assert_refused(
        &StandIn::faulty(Vec::new(), move |_, _| Some(reply(307, &[&location], ""))),
        "",
        3,
        &elsewhere.url,
    );
    assert!(elsewhere.state().requests.is_empty());
}

#[test]
fn a_later_page_can_fail_the_snapshot() {
    let page =
        |tasks: &[Value], total: usize| reply(200, &[], json!({"tasks": tasks, "total": total}));
    assert_refused(&second_page(|_| reply(500, &[], "")), "", 3, "500");
    assert_refused(
        &second_page(|_| raw("")),
        "",
        3,
        "broke before the reply was whole",
    );
    assert_refused(
        &second_page(move |tasks| page(&tasks[..5], 700)),
        "",
        3,
        "twice",
    );
    assert_refused(
        &second_page(move |_| page(&[], 700)),
        "",
        3,
        "counts 700 tasks, but listed 5",
    );
    assert_refused(
        &second_page(move |tasks| page(&tasks[5..], 300)),
        "",
        3,
        "count fell",
    );
    assert_refused(
        &second_page(move |tasks| page(&tasks[5..], 1 << 40)),
        "",
        3,
        "limit of 1000000",
    );
    let wrong_offset = |tasks: &[Value]| {
        reply(
            200,
            &[],
            json!({"tasks": tasks[200..], "total": 700, "offset": 200}),
        )
    };
    assert_refused(&second_page(wrong_offset), "", 3, "another page");
}

#[test]
fn a_list_must_be_as_long_as_its_count() {
    let too_many = || reply(200, &[], json!({"tasks": many(3, &["open"]), "total": 2}));
    assert_refused(
        &StandIn::faulty(Vec::new(), on("/tasks", too_many)),
        "",
        3,
        "counts 2 tasks, but listed 3",
    );
    let cut = || reply(200, &["X-Total-Count: 1106"], json!(many(500, &["open"])));
    assert_refused(
        &StandIn::faulty(Vec::new(), on("/tasks", cut)),
        "",
        3,
        "does not add up",
    );
}

#[test]
fn a_server_that_stalls_or_drips_times_out() {
    let drip = || -> Reply {
        Box::new(|stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n[")?;
            (0..1200).try_for_each(|_| {
                std::thread::sleep(Duration::from_millis(50));
                stream.write_all(b" ")
            })
        })
    };
    for fault in [stall, drip] {
        assert_refused(
            &StandIn::faulty(Vec::new(), on("/tasks", fault)),
            "--timeout 0.5",
            3,
            "timed out after 0.5 s",
        );
    }
}

#[test]
fn a_stalled_shortcut_leaves_time_for_paging() {
    let project = StandIn::faulty(many(101, &["done"]), on("/graphql", stall)).sandbox();
    project
        .sdd("checkpoint --timeout 6")
        .ok()
        .says("101 of 101");
}

#[cfg(target_os = "linux")]
#[test]
fn an_endless_reply_is_refused_within_a_memory_cap() {
    let flood = || -> Reply {
        Box::new(|stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n[")?;
            (0..4096).try_for_each(|_| stream.write_all(&[b' '; 1 << 20]))
        })
    };
    let project = StandIn::faulty(Vec::new(), on("/tasks", flood)).sandbox();
    project
        .shell("ulimit -d 700000 -t 60; sdd checkpoint --timeout 120")
        .fails(3, "over the limit of 256 MiB");
    assert!(project.snapshots().is_empty());
}

#[test]
fn passing_trouble_is_retried() {
    let faults: [Fault; 6] = [
        || reply(429, &[], "{}"),
        || reply(502, &[], ""),
        || reply(503, &[], ""),
        || reply(504, &[], ""),
        || raw(""),
        || raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n["),
    ];
    for fault in faults {
        let server = StandIn::faulty(many(1, &["done"]), move |request, state| {
            (request.path() == "/tasks" && state.hits("/tasks") <= 2).then(fault)
        });
        server.sandbox().sdd("checkpoint").ok().says("1 of 1");
        assert_eq!(server.state().hits("/tasks"), 3);
    }
}

#[test]
fn lasting_trouble_is_tried_four_times_and_a_500_once() {
    for (status, tries) in [(503, 4), (500, 1)] {
        let server = StandIn::faulty(Vec::new(), on("/tasks", move || reply(status, &[], "")));
        assert_refused(&server, "", 3, &status.to_string());
        assert_eq!(server.state().hits("/tasks"), tries);
    }
}

#[test]
fn retry_after_is_waited_out_if_the_timeout_allows() {
    let first_request = std::sync::OnceLock::new();
    let server = StandIn::faulty(Vec::new(), move |request, _| {
        let is_early = request.path() == "/tasks"
            && first_request
                .get_or_init(std::time::Instant::now)
                .elapsed()
                .as_secs()
                < 2;
        is_early.then(|| reply(429, &["Retry-After: 2"], "{}"))
    });
    server.sandbox().sdd("checkpoint").ok();
    assert_eq!(server.state().hits("/tasks"), 2);

    let server = StandIn::faulty(
        Vec::new(),
        on("/tasks", || reply(429, &["Retry-After: 60"], "{}")),
    );
    assert_refused(&server, "--timeout 20", 3, "try again in 60 s");
    assert_eq!(server.state().hits("/tasks"), 1);
}
