//! The public Rust API.

use std::error::Error as _;
use std::io;

use sdd_checkpoint::{Checkpoint, ErrorKind, Group, PartialState, RunState};

use crate::support::socket::reply;
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

#[test]
fn an_error_keeps_its_source_unless_that_holds_a_credential() {
    let project = Sandbox::new();
    let io_kind = |error: &sdd_checkpoint::Error| {
        error
            .source()?
            .downcast_ref::<io::Error>()
            .map(io::Error::kind)
    };
    let absent = PartialState::load(project.root.join("absent.json")).unwrap_err();
    assert_eq!(io_kind(&absent), Some(io::ErrorKind::NotFound));

    project.write("cut.json", r#"{"timest"#);
    let cut = PartialState::load(project.root.join("cut.json")).unwrap_err();
    assert!(
        cut.source()
            .unwrap()
            .downcast_ref::<serde_json::Error>()
            .unwrap()
            .is_eof()
    );

    let refused = Checkpoint::new(&project.root)
        .server(&project.url)
        .save()
        .unwrap_err();
    assert_eq!(
        (refused.kind(), io_kind(&refused)),
        (ErrorKind::Server, Some(io::ErrorKind::ConnectionRefused))
    );

    let echo = StandIn::faulty(
        Vec::new(),
        on("/tasks", || {
            reply(200, &[], format!(r#"{{"tasks": "{TOKEN}"}}"#))
        }),
    );
    let echoed = Checkpoint::new(&project.root)
        .server(&echo.url)
        .token(TOKEN)
        .save()
        .unwrap_err();
    assert!(
        echoed.source().is_none() && !format!("{echoed:?}").contains(TOKEN),
        "{echoed:?}"
    );
}

#[test]
fn a_snapshots_jobs_run_and_notes_can_be_read() {
    let project = Sandbox::new();
    project.write_journal(&[held("tax", "a")]);
    project
        .sdd("note save tax --offline --agent a --progress Begun --question 'Which rate?'")
        .ok();
    project.write_died_run();
    let saved = Checkpoint::new(&project.root)
        .tasks_file(".sdd/runtime/tasks.jsonl")
        .with_details()
        .save()
        .unwrap();
    let snapshot = PartialState::load(saved.path).unwrap();

    assert_eq!(snapshot.run().unwrap().state, RunState::Died);
    let jobs = snapshot.jobs();
    assert_eq!(
        (&*jobs[1].task_id, jobs[1].group, jobs[1].attempt),
        ("tax-2", Group::Next, 2)
    );
    assert_eq!(jobs[1].reason.as_deref(), Some("The agent died."));
    assert_eq!(jobs[4].waits_on, ["paging", "tax-2"]);
    let [note] = &snapshot.notes()[..] else {
        panic!("not one note")
    };
    assert_eq!(
        (&*note.task_id, note.inherited, &*note.open_questions[0]),
        ("tax-2", true, "Which rate?")
    );

    let bernsteins =
        PartialState::load(fixture("formats/bernstein/1798177422-checkpoint.json")).unwrap();
    assert!(bernsteins.jobs().is_empty() && bernsteins.run().is_none());
}

#[test]
fn the_state_that_a_save_returns_is_what_its_file_holds() {
    let server = StandIn::new(vec![
        held("t", "a"),
        task("u", "in_progress"),
        task("v", "open"),
    ]);
    let [died, served] = [Sandbox::new(), server.sandbox()];
    died.write_died_run();
    served.save("t", "a", "Half").ok();
    let (listed, _) = Sandbox::with_local_task("Other");
    listed.add("Mine --accept");
    for checkpoint in [
        Checkpoint::new(&died.root)
            .tasks_file(".sdd/runtime/tasks.jsonl")
            .with_details(),
        Checkpoint::new(&served.root)
            .server(&server.url)
            .token(TOKEN),
        Checkpoint::new(&listed.root),
    ] {
        let saved = checkpoint.save().unwrap();
        assert_eq!(saved.state, PartialState::load(&saved.path).unwrap());
    }
}
