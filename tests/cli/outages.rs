//! A note is never lost to a server that is down, stalls or limits requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::background::{Background, wait_until};
use crate::support::socket::{Reply, Request, reply, stall};
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

fn with_no_server(project: &Sandbox, line: &str) -> Run {
    project.sdd(&format!("{line} --server {}", socket::refusing_url()))
}

/// A stand-in whose `fault` is in force while the flag is set.
fn switchable(
    tasks: Vec<Value>,
    fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
) -> (StandIn, Arc<AtomicBool>) {
    let is_on = Arc::new(AtomicBool::new(false));
    let flag = is_on.clone();
    (
        StandIn::faulty(tasks, move |request, _| {
            flag.load(Ordering::Relaxed)
                .then(|| fault(request))
                .flatten()
        }),
        is_on,
    )
}

fn kept_texts(project: &Sandbox) -> Vec<String> {
    let kept = project
        .files(".git/sdd")
        .into_iter()
        .filter(|path| path.to_string_lossy().contains(".unsaved-"));
    kept.map(|path| {
        read_json(path)["checkpoint"]["progress"]
            .as_str()
            .unwrap()
            .to_owned()
    })
    .collect()
}

#[test]
fn after_an_accept_a_save_needs_no_server_and_is_sent_later() {
    let server = StandIn::new(vec![task("task", "open")]);
    let project = server.sandbox();
    project.sdd("accept task --agent a").ok();
    for (typed, progress) in [("task", "One"), ("ta", "Two"), ("", "Three")] {
        with_no_server(
            &project,
            &format!("note save {typed} --agent a --progress {progress}"),
        )
        .ok()
        .says("local only: cannot reach");
    }
    project
        .sdd("note save task --offline --agent a --progress Four")
        .ok()
        .says("local only");
    with_no_server(&project, "note save task --agent b --progress No").fails(5, "held by a");
    assert!(kept_texts(&project).is_empty() && server.state().artifacts.is_empty());

    // A restart reopens the task.
    server.state().change(
        "task",
        json!({"status": "open", "claimed_by_session": null}),
    );
    project.sdd("accept task --agent a").ok();
    assert_eq!(server.state().artifacts.len(), 4);
    assert_eq!(server.sandbox().progress("task"), "Four");
}

#[test]
fn its_last_note_or_the_journal_vouches_for_an_agent_too() {
    let noted = StandIn::new(vec![held("t", "a")]).sandbox();
    noted.save("t", "a", "First").ok();
    std::fs::remove_dir_all(noted.root.join(".git/sdd/private/.local")).unwrap();
    let journalled = Sandbox::new();
    journalled.write_journal(&[held("t", "a")]);
    for project in [&noted, &journalled] {
        with_no_server(project, "note save t --agent a --progress Kept")
            .ok()
            .says("local only");
        project.write_journal(&[with(held("t", "a"), json!({"status": "done"}))]);
        with_no_server(project, "note save t --agent a --progress Late")
            .fails(5, "has ended")
            .warns("the note's text is kept");
    }
}

#[test]
fn where_nothing_is_known_the_error_says_how_to_save_the_text_later() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let mut save = project.command("note save t --agent a --progress 'Hard won' --next More");
    let error = Run::of(save.env("BERNSTEIN_SERVER_URL", socket::refusing_url()))
        .fails(3, "cannot reach")
        .stderr;
    assert_eq!(kept_texts(&project), ["Hard won"]);
    let command = error
        .split('`')
        .find(|part| part.starts_with("sdd note save"))
        .unwrap();
    project.shell(command).ok().says("shared");
    assert!(kept_texts(&project).is_empty());
    project
        .sdd("note show t")
        .ok()
        .says("Hard won")
        .says("1. More");

    let error = project
        .save("typo", "a", "Misfiled")
        .fails(1, "there is no task typo")
        .stderr;
    project
        .shell(&format!(
            "{} t",
            error
                .split('`')
                .find(|part| part.starts_with("sdd note save"))
                .unwrap()
        ))
        .ok();
    assert_eq!(
        (project.progress("t"), kept_texts(&project).len()),
        (json!("Misfiled"), 0)
    );
}

#[test]
fn a_save_that_is_killed_while_the_server_stalls_has_left_its_text() {
    let (server, is_stalled) = switchable(vec![held("t", "a")], |_| Some(stall()));
    let project = server.sandbox();
    is_stalled.store(true, Ordering::Relaxed);
    let save = Background::start(project.command("note save t --agent a --progress 'Hard won'"));
    wait_until(|| !server.state().requests.is_empty(), || save.output());
    is_stalled.store(false, Ordering::Relaxed);
    project
        .sdd("inbox --agent a")
        .ok()
        .never_says("was not saved");
    drop(save);

    assert_eq!(kept_texts(&project), ["Hard won"]);
    project
        .sdd("inbox --agent a")
        .ok()
        .says("A later note was not saved. To save it: sdd note save --input");
    project.save("t", "a", "Newer").ok();
    project
        .sdd("inbox --agent a")
        .ok()
        .never_says("was not saved");
    assert_eq!(kept_texts(&project), ["Hard won"]);
}

#[test]
fn a_save_that_stalls_holds_up_another_for_half_its_timeout() {
    let is_slow = |request: &Request| request.body.contains("Stuck").then(stall);
    let server = StandIn::faulty(vec![held("t", "a")], move |request, _| is_slow(request));
    let project = server.sandbox();
    let stuck =
        Background::start(project.command("note save t --agent a --progress Stuck --timeout 300"));
    wait_until(
        || {
            server
                .state()
                .requests
                .iter()
                .any(|request| request.method == "POST")
        },
        || stuck.output(),
    );
    project
        .sdd("note save t --agent a --progress Next --timeout 4")
        .ok()
        .says("Saved note 2")
        .says("shared");
    assert!(stuck.is_running());
}

#[test]
fn a_rate_limit_is_not_waited_out_by_a_checkout_that_knows_its_task() {
    let (server, is_limiting) = switchable(vec![task("t", "open")], |_| {
        Some(reply(429, &["Retry-After: 20"], "{}"))
    });
    let project = server.sandbox();
    project.sdd("accept t --agent a").ok();
    is_limiting.store(true, Ordering::Relaxed);
    server.state().requests.clear();
    project
        .sdd("note save t --agent a --progress Kept --timeout 300")
        .ok()
        .says("limiting requests");
    assert_eq!(server.state().requests.len(), 1);
}

#[test]
fn with_no_server_the_inbox_has_what_the_checkout_knows_and_still_fails() {
    let project = StandIn::new(vec![task("t", "open"), task("u", "open")]).sandbox();
    for id in ["t", "u"] {
        project.sdd(&format!("accept {id} --agent a")).ok();
    }
    project
        .sdd("note save t --agent a --progress 'Half way' --next Finish")
        .ok();
    assert_panel!(
        "inbox",
        with_no_server(&project, "inbox --agent a")
            .fails(3, "cannot reach")
            .stdout
    );
    let inbox = with_no_server(&project, "inbox --agent a --json")
        .fails(3, "cannot reach")
        .json();
    assert_eq!(
        (&inbox["local_only"], column(&inbox["tasks"], "task_id")),
        (&json!(true), vec!["t", "u"])
    );
}

#[test]
fn a_note_that_can_never_be_sent_stops_no_other_and_is_reported_on_its_own_task() {
    let ids = ["gone", "large", "one", "two", "current"];
    let server = StandIn::faulty(ids.map(|id| held(id, "a")).to_vec(), |request, _| {
        (request.method == "POST" && request.path().contains("/large/"))
            .then(|| reply(413, &[], r#"{"detail": "too large"}"#))
    });
    let project = server.sandbox();
    project.write_journal(&server.state().tasks);
    for id in &ids[..4] {
        project
            .sdd(&format!(
                "note save {id} --offline --agent a --progress Owed"
            ))
            .ok();
    }
    server.state().tasks.remove(0);
    let run = project
        .save("current", "a", "Now")
        .ok()
        .says("with 2 earlier notes");
    run.warns("task gone stays in this checkout only")
        .warns("task large stays in this checkout only: the server answered 413");
    assert_eq!(
        column(&json!(server.state().artifacts), "task_id"),
        ["current", "one", "two"]
    );
    assert_eq!(project.save("current", "a", "Again").ok().stderr, "");
    project
        .save("large", "a", "Too large again")
        .ok()
        .says("will never take it")
        .warns("task large stays in this checkout only");
}

#[test]
fn a_note_under_an_old_claim_stays_in_the_log_and_outranks_nothing() {
    let project = Sandbox::new();
    let claim =
        |agent: &str, at: u64| journal(&[with(held("t", agent), json!({"claimed_at": at}))]);
    project.write("fresh.jsonl", claim("b", 2000));
    project.write("stale.jsonl", claim("a", 1000));
    project
        .sdd("note save t --from fresh.jsonl --agent b --progress Holder")
        .ok();
    project
        .sdd("note save t --from stale.jsonl --agent a --progress Stale")
        .ok()
        .says("It is not the latest: b has saved");
    assert_eq!(
        project.json("note show t --offline")["note"]["checkpoint"]["progress"],
        "Holder"
    );
    assert_eq!(
        column(&project.json("note log t --offline")["revisions"], "author"),
        ["a", "b"]
    );
}

#[test]
fn a_server_whose_clock_was_put_back_does_not_bury_its_holders_note() {
    let server = StandIn::new(vec![with(held("t", "a"), json!({"claimed_at": 2000}))]);
    server.sandbox().save("t", "a", "Before").ok();
    server
        .state()
        .change("t", json!({"claimed_by_session": "b", "claimed_at": 1000}));
    server
        .sandbox()
        .save("t", "b", "After")
        .ok()
        .never_says("not the latest");
    assert_eq!(server.sandbox().progress("t"), "After");
}

#[test]
fn a_truncated_revision_is_restored_from_the_server() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let path = project.json("note save t --agent a --progress Whole")["path"].take();
    let whole = std::fs::read(path.as_str().unwrap()).unwrap();
    std::fs::write(path.as_str().unwrap(), &whole[..40]).unwrap();
    assert_eq!(project.sdd("note show t").ok().says("Whole").stderr, "");
    assert_eq!(std::fs::read(path.as_str().unwrap()).unwrap(), whole);
}

#[test]
fn a_reader_is_told_when_it_may_be_behind() {
    let failing = StandIn::faulty(
        vec![held("t", "a")],
        on("/artifacts", || reply(503, &[], "")),
    )
    .sandbox();
    for line in ["note show t", "inbox --agent a"] {
        failing
            .sdd(line)
            .ok()
            .says("this may be behind")
            .never_says("none yet");
    }
    assert!(
        failing.json("note show t")["may_be_behind"]
            .as_str()
            .unwrap()
            .contains("503")
    );
}

#[test]
fn each_way_to_end_a_task_first_sends_the_notes_of_an_outage() {
    for ending in ["done", "release", "fail --reason Stuck", "cancel"] {
        let server = StandIn::new(vec![task("task", "open")]);
        let project = server.sandbox();
        project.sdd("accept task --agent a").ok();
        with_no_server(&project, "note save --agent a --progress One").ok();
        project.sdd(&format!("task {ending} task --agent a")).ok();
        assert_eq!(server.state().artifacts.len(), 1, "{ending}");
    }
}
