//! Requests, answers, races and recovery.

use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::support::background::Background;
use crate::support::socket::{raw, reply};
use crate::support::stand_in::StandIn;
use crate::support::*;

/// A project in which `a` has a note on `t`, and `b` has asked for the task.
fn requested(server: &StandIn) -> Sandbox {
    let project = server.sandbox();
    project.save("t", "a", "Half way").ok();
    project
        .sdd("takeover request t --agent b")
        .ok()
        .says("b asks to take over task t from a");
    project
}

fn events(project: &Sandbox) -> Vec<String> {
    let entries = project.json("audit")["entries"].take();
    column(&entries, "event")
        .into_iter()
        .zip(column(&entries, "by"))
        .map(|(event, by)| format!("{event} {by}"))
        .collect()
}

#[test]
fn approval_moves_the_task_and_only_a_person_gives_it() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = requested(&server);
    project.sdd("takeover request t --agent b").ok();
    project
        .sdd("takeover request t --agent a")
        .fails(5, "nothing to take over");
    project
        .save("t", "b", "Too soon")
        .fails(5, "a person's approval");
    project.save("t", "a", "Further").ok();
    project
        .sdd("takeover list")
        .ok()
        .says("saved after the request")
        .says("Further")
        .says("0 commits since");

    project.write(".sdd/worktrees/b/file", "");
    for verb in ["approve", "deny"] {
        project
            .sdd(&format!("takeover {verb} t --agent b"))
            .fails(5, "only a person");
        project
            .sdd(&format!("takeover {verb} t -C .sdd/worktrees/b"))
            .fails(5, "only a person");
        for variable in [
            "SDD_AGENT",
            "CLAUDECODE",
            "CODEX_THREAD_ID",
            "GEMINI_CLI",
            "CURSOR_AGENT",
        ] {
            Run::of(
                project
                    .command(&format!("takeover {verb} t"))
                    .env(variable, "1"),
            )
            .fails(5, "only a person");
        }
    }
    project
        .sdd("takeover approve t")
        .ok()
        .says("Approved")
        .says("held by b")
        .says("Further")
        .never_says("sdd resume t");
    project
        .sdd("inbox --agent b")
        .ok()
        .says("by a,")
        .says("Further");
    project.save("t", "a", "Too late").fails(5, "held by b");
    project
        .sdd("takeover list")
        .ok()
        .says("No takeover request");
    assert_eq!(
        events(&project),
        [
            "note_saved a",
            "takeover_requested b",
            "note_saved a",
            "takeover_approved owner"
        ]
    );
    project.sdd("audit --json").ok().never_says("Further");

    server.state().change("t", json!({"status": "open"}));
    project.sdd("inbox --agent b").ok().says("reopened");
    project.sdd("inbox --agent a").ok().says("0 tasks");
}

#[test]
fn a_denial_leaves_the_holder_at_work() {
    let project = requested(&StandIn::new(vec![held("t", "a")]));
    project
        .sdd("takeover deny t")
        .ok()
        .says("Denied")
        .says("Half way");
    project
        .sdd("takeover approve t")
        .fails(5, "answered already");
    project.save("t", "b", "No").fails(5, "held by a");
    project.save("t", "a", "Yes").ok();
    assert_eq!(events(&project)[2], "takeover_denied owner");
}

#[test]
fn approval_is_refused_once_the_holder_has_changed_or_the_task_has_ended() {
    for has_graphql in [true, false] {
        let server = StandIn::faulty(vec![held("t", "a")], move |request, _| {
            (!has_graphql && request.path() == "/graphql").then(|| reply(403, &[], "{}"))
        });
        let project = server.sandbox();
        project.sdd("takeover request t --agent b").ok();
        server.state().claim("t", "c");
        project
            .sdd("takeover approve t")
            .fails(5, "the holder has changed");
        project.sdd("takeover request t --agent b").ok();
        server.state().change("t", json!({"status": "done"}));
        project.sdd("takeover approve t").fails(5, "has ended");
        assert_eq!(server.state().hits("/release"), 0);
        server.state().change("t", json!({"status": "claimed"}));
        project.sdd("takeover approve t").ok();
    }
}

#[test]
fn of_racing_approvals_exactly_one_wins() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = requested(&server);
    project.sdd("takeover request t --agent c").ok();
    project.sdd("takeover approve t").fails(2, "--for AGENT");
    let agents = ["b", "c", "b", "c", "b", "c"];
    let runs = Run::together(
        agents
            .iter()
            .map(|agent| project.command(&format!("takeover approve t --for {agent}"))),
    );
    let mut codes: Vec<_> = runs.iter().map(|run| run.code.unwrap()).collect();
    let winner = agents[codes.iter().position(|code| *code == 0).unwrap()];
    codes.sort();
    assert_eq!(codes, [0, 5, 5, 5, 5, 5]);
    let state = server.state();
    assert_eq!(
        (
            &state.tasks[0]["claimed_by_session"],
            state.hits("/release")
        ),
        (&json!(winner), 1)
    );
}

#[test]
fn a_claim_that_slips_in_between_is_reported_and_never_overridden() {
    let server = StandIn::faulty(vec![held("t", "a")], |request, state| {
        if request.path().ends_with("/claim-batch") && state.hits("/claim-batch") == 1 {
            state.claim("t", "c");
        }
        None
    });
    let project = requested(&server);
    for _ in 0..2 {
        project
            .sdd("takeover approve t")
            .fails(5, "task t is claimed, held by c");
    }
    project.sdd("takeover request t --agent b").ok();
    project.sdd("takeover approve t").ok().says("from c");
}

#[test]
fn an_approval_that_broke_off_says_where_and_recovers() {
    for (route, takes_effect, outcome) in [
        ("/release", false, Some("task t is claimed, held by a")),
        ("/release", true, Some("task t is open, held by nobody")),
        (
            "/claim-batch",
            false,
            Some("task t is open, held by nobody"),
        ),
        ("/claim-batch", true, None),
    ] {
        let server = StandIn::faulty(vec![held("t", "a")], move |request, state| {
            (request.path().ends_with(route) && state.hits(route) == 1).then(|| {
                takes_effect.then(|| state.answer(request));
                raw("")
            })
        });
        let project = requested(&server);
        if let Some(state) = outcome {
            project
                .sdd("takeover approve t")
                .fails(3, state)
                .warns("sdd takeover approve t` again");
            project
                .sdd("accept t --agent b")
                .fails(5, "a person's approval");
        }
        project.sdd("takeover approve t").ok();
        project.save("t", "b", "Mine now").ok();
        assert_eq!(
            events(&project)[2..],
            ["takeover_approved owner", "note_saved b"]
        );
    }
}

#[test]
fn an_approval_that_died_after_its_claim_is_finished_by_the_next() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = requested(&server);
    server.state().claim("t", "b");
    project
        .save("t", "b", "Too soon")
        .fails(5, "a person's approval");
    project.sdd("takeover approve t").ok();
    project.save("t", "b", "Mine now").ok();
    assert_eq!(server.state().hits("/release"), 0);
}

#[test]
fn both_inboxes_tell_of_a_takeover() {
    let server = StandIn::new(vec![held("t", "a")]);
    let elsewhere = server.sandbox();
    elsewhere.save("t", "a", "From another checkout").ok();
    let project = requested(&server);
    project
        .sdd("inbox --agent b")
        .ok()
        .says("Your takeover of task t (Task t) awaits a person's approval.");
    project
        .sdd("inbox --agent a")
        .ok()
        .says("b has asked to take over task t");
    project.sdd("takeover deny t").ok();
    project.sdd("inbox --agent b").ok().says("was denied");

    project.sdd("takeover request t --agent b").ok();
    project.sdd("takeover approve t").ok();
    project
        .sdd("inbox --agent b")
        .ok()
        .says("was approved")
        .says("1 task.");
    project.save("t", "b", "Mine now").ok();
    for checkout in [&project, &elsewhere] {
        checkout.sdd("note show t").ok();
        checkout
            .sdd("inbox --agent a")
            .ok()
            .says("0 tasks")
            .says("Your task t (Task t) was taken over by b.");
    }
    server.state().change("t", json!({"status": "done"}));
    assert_eq!(elsewhere.json("inbox --agent a")["takeovers"], json!([]));
}

#[test]
fn a_request_that_git_carried_elsewhere_cannot_be_answered_there() {
    let server = StandIn::new(vec![held("t", "a")]);
    let (asker, clone) = (requested(&server), server.sandbox());
    let repository = git2::Repository::open(&asker.root).unwrap();
    for path in asker
        .files(".sdd/notes")
        .into_iter()
        .filter(|path| !repository.is_path_ignored(path).unwrap())
    {
        clone.write(
            path.strip_prefix(&asker.root).unwrap().to_str().unwrap(),
            std::fs::read(&path).unwrap(),
        );
    }
    clone.sdd("audit").ok().says("requested a takeover by b");
    clone.sdd("takeover list").ok().says("No takeover request");
    for verb in ["approve", "deny"] {
        clone
            .sdd(&format!("takeover {verb} t"))
            .fails(5, "is answered only there");
    }
    asker.sdd("takeover approve t").ok();
}

#[test]
fn a_save_that_an_approval_overtakes_is_refused_and_its_text_is_kept() {
    let (arrived, go_on) = (Arc::new(Barrier::new(2)), Arc::new(Barrier::new(2)));
    let barriers = (arrived.clone(), go_on.clone());
    // The save's holder check has passed when it asks for the notes.
    let server = StandIn::faulty(vec![held("t", "a")], move |request, state| {
        let is_the_slow_save = request.headers.contains_key("cf-access-client-id")
            && request.path().ends_with("/artifacts");
        let ((status, body), (arrived, go_on)) = (
            is_the_slow_save.then(|| state.answer(request))?,
            barriers.clone(),
        );
        Some(Box::new(move |stream: &mut dyn std::io::Write| {
            [arrived, go_on]
                .iter()
                .for_each(|barrier| _ = barrier.wait());
            reply(status, &[], body)(stream)
        }))
    });
    let project = requested(&server);
    let mut save = project.command("note save t --agent a --progress Overtaken");
    save.env("CF_ACCESS_CLIENT_ID", "slow")
        .env("CF_ACCESS_CLIENT_SECRET", "only-a-mark");
    let save = Background::start(save);
    arrived.wait();
    project.sdd("takeover approve t").ok();
    go_on.wait();
    save.finish()
        .fails(5, "b has taken over t")
        .warns("the note's text is kept");
    assert_eq!(project.progress("t"), "Half way");
}
