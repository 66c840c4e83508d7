//! The real Claude Code, Codex and Gemini CLI, each after one `sdd setup`.

use serde_json::{Value, json};

use crate::support::bernstein::Bernstein;
use crate::support::clients::{self, CLIENTS, allow_everything, session};
use crate::support::isolation::isolated;
use crate::support::model::SUMMARY;
use crate::support::model::Step::{self, ClaudeTool, Edit, FillContext, Shell, Stop, Tool, Write};
use crate::support::*;

const REMINDER: &str = "You have changed files since your last note";

fn set_up(project: Sandbox, clients: &[&str]) -> Sandbox {
    clients
        .iter()
        .for_each(|client| drop(project.sdd(&format!("setup {client}")).ok()));
    project.write(".gitignore", ".sdd/\n");
    project.commit("Set up sdd");
    project
}

fn go(project: &Sandbox, client: &str, script: Vec<Step>) -> Vec<String> {
    session(project, &project.root, client, &["go"], script)
}

fn save(progress: &str) -> Step {
    Tool(
        "checkpoint",
        json!({"checkpoint": {"progress": progress, "next_steps": ["Keep the digits"]}}),
    )
}

fn begin() -> Step {
    Tool(
        "add_task",
        json!({"title": "Harden slugify", "description": "It drops digits.", "accept": true}),
    )
}

/// Each time that it is sent back costs a request more.
fn count_and_reminder(requests: &[String]) -> (usize, bool) {
    (requests.len(), requests.last().unwrap().contains(REMINDER))
}

fn own_task(project: &Sandbox) -> Value {
    project.json("inbox")["tasks"][0].take()
}

fn is_briefed_sent_back_once_and_saves(client: &str) {
    let project = set_up(Sandbox::using(""), &[client]);
    let file = || project.root.join("slugify.py");
    let requests = go(
        &project,
        client,
        vec![
            begin(),
            Edit(file(), "One"),
            Stop,
            save("Half done"),
            Edit(file(), "Two"),
            Stop,
        ],
    );
    assert!(requests[0].contains("you hold no task"), "{}", requests[0]);
    assert_eq!(count_and_reminder(&requests), (4, true));
    assert_eq!(
        own_task(&project)["note"]["checkpoint"]["progress"],
        "Half done"
    );
    let work = project.json("resume --dry-run")["work"].take();
    assert_eq!(
        (
            project.git(&format!(
                "show {}:slugify.py",
                work["commit"].as_str().unwrap()
            )),
            &work["is_later_than_note"]
        ),
        ("Two".to_owned(), &json!(true))
    );

    let idle = go(&project, client, vec![Tool("check_inbox", json!({})), Stop]);
    assert!(
        ["It drops digits.", "Half done", "1. Keep the digits"]
            .iter()
            .all(|words| idle[0].contains(words)),
        "{}",
        idle[0]
    );
    assert_eq!(count_and_reminder(&idle), (2, false));

    let stubborn = go(
        &project,
        client,
        vec![
            Edit(file(), "Three"),
            Stop,
            Tool("check_inbox", json!({})),
            Edit(file(), "Four"),
            Stop,
        ],
    );
    assert_eq!(count_and_reminder(&stubborn), (3, true));
    assert_eq!(project.git("status --short"), "?? slugify.py");
}

#[test]
fn claude_with_no_terminal_is_reminded_within_its_turn_and_prints_its_answer() {
    isolated(|| {
        let project = set_up(Sandbox::using(""), &["claude"]);
        let script = vec![
            begin(),
            Write(project.root.join("slugify.py"), "One".into()),
            Stop,
            save("Too late"),
        ];
        let arguments = [&["go"], allow_everything("claude")].concat();
        let (model, running) =
            clients::start(&project, &project.root, "claude", &arguments, script);
        running.finish().ok().says("That is all.");
        assert_eq!(count_and_reminder(&model.requests()), (3, true));
    });
}

#[test]
fn claude_takes_its_task_into_a_worktree() {
    isolated(|| {
        let project = set_up(Sandbox::using(""), &["claude"]);
        let script = vec![
            begin(),
            ClaudeTool("EnterWorktree", json!({"name": "inner"})),
            Shell("echo One > by-shell; sdd note save --progress Shell".into()),
            Shell("echo Two > by-tool".into()),
            save("Tool"),
        ];
        let arguments = [&["go"], allow_everything("claude")].concat();
        session(&project, &project.root, "claude", &arguments, script);
        let task = own_task(&project)["task_id"].take();
        let log = project.json(&format!("note log {}", task.as_str().unwrap()))["revisions"].take();
        let mut files: Vec<String> = (0..2)
            .map(|at| log[at]["work"]["files"].to_string())
            .collect();
        files.sort();
        assert_eq!(files, [r#"["by-shell","by-tool"]"#, r#"["by-shell"]"#]);
        assert!(!project.root.join("by-shell").exists());
    });
}

#[test]
fn each_client_is_told_of_damage_and_saves_after_one_set_up_for_the_user() {
    isolated(|| {
        for client in CLIENTS {
            let project = Sandbox::using("");
            project.sdd(&format!("setup {client} --user")).ok();
            let arguments = [&["go"], allow_everything(client)].concat();
            let go = |script| session(&project, &project.root, client, &arguments, script);
            let draft = Write(project.root.join("draft"), "One".into());
            let requests = go(vec![
                draft,
                Shell("git clean -qf; false".into()),
                Shell("sdd undo".into()),
            ]);
            assert!(
                requests[2].contains("discarded the uncommitted edits in draft"),
                "{client}: {}",
                requests[2]
            );
            assert_eq!(
                project.git("status --short --ignored"),
                "?? draft",
                "{client}"
            );

            // With the project's own set-up too, there is still one brief.
            project.sdd(&format!("setup {client}")).ok();
            let requests = go(vec![begin(), save("Begun")]);
            assert_eq!(
                requests[0].matches("sdd keeps the state").count(),
                1,
                "{client}"
            );
            assert_eq!(
                own_task(&project)["note"]["checkpoint"]["progress"],
                "Begun"
            );
            project
                .sdd(&format!("setup {client} --user --remove"))
                .ok()
                .never_says("of your own");
        }
    });
}

#[test]
fn codex_is_briefed_sent_back_once_and_saves() {
    isolated(|| is_briefed_sent_back_once_and_saves("codex"));
}

#[test]
fn gemini_is_briefed_sent_back_once_and_saves() {
    isolated(|| is_briefed_sent_back_once_and_saves("gemini"));
}

#[test]
fn a_task_is_begun_in_one_client_resumed_in_another_and_taken_over_by_a_third_in_another_clone() {
    isolated(|| {
        let project = set_up(Sandbox::using(""), &CLIENTS);
        project.shell("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git clone -q ../origin.git ../clone").ok();
        let (file, clone) = (
            project.root.join("slugify.py"),
            project.root.with_file_name("clone"),
        );
        go(
            &project,
            "claude",
            vec![begin(), Edit(file.clone(), "By Claude"), save("Begun")],
        );
        let task = own_task(&project)["task_id"].as_str().unwrap().to_owned();

        project.git("clean -qf slugify.py");
        let requests = go(&project, "codex", vec![Tool("resume_task", json!({}))]);
        assert!(requests[0].contains("Begun") && requests[1].contains("gone_files"));
        let brief = project.sdd("resume").ok().stdout;
        let way_back = brief.split_once("To bring them back: ").unwrap().1;
        project.shell(way_back.lines().next().unwrap()).ok();
        assert_eq!(project.read("slugify.py"), "By Claude");
        go(
            &project,
            "codex",
            vec![Edit(file, "By Codex"), save("Further")],
        );

        project.shell("sdd sync; sdd sync -C ../clone").ok();
        let at_clone = |script| session(&project, &clone, "gemini", &["go"], script);
        at_clone(vec![Tool("request_takeover", json!({"task_id": task}))]);
        project
            .sdd(&format!("takeover approve {task} -C ../clone"))
            .ok();
        let requests = at_clone(vec![
            Tool("resume_task", json!({})),
            Tool("finish_task", json!({"outcome": "done"})),
        ]);
        assert!(requests[0].contains("was approved") && requests[0].contains("Further"));
        assert_eq!(project.read("../clone/slugify.py"), "By Codex");
        project
            .shell("sdd sync -C ../clone; sdd sync")
            .ok()
            .says("no longer holds")
            .says("it is done by clone-");
    });
}

#[test]
fn the_brief_comes_again_after_a_compaction() {
    isolated(|| {
        for client in ["claude", "codex"] {
            let project = set_up(Sandbox::using(""), &[client]);
            let (edit, read) = (
                Edit(project.root.join("slugify.py"), "Unsaved"),
                Tool("check_inbox", json!({})),
            );
            let requests = go(
                &project,
                client,
                vec![
                    begin(),
                    save("Before it"),
                    edit,
                    FillContext,
                    read,
                    save("After it"),
                ],
            );
            let compacted = requests
                .iter()
                .find(|request| request.contains(SUMMARY))
                .expect("there was no compaction");
            let brief = [
                "sdd keeps the state of your work. Save",
                "Before it",
                "1. Keep the digits",
                "This session so far",
                "· slugify.py",
            ];
            assert!(
                brief.iter().all(|words| compacted.contains(words)),
                "{client}: {compacted}"
            );
            // The turn's end, the second note, and the step from before the compaction.
            let captures = project.json("work list")["captures"].take();
            let before_it = column(&captures, "commit")[2];
            let causes = column(&captures, "cause");
            assert_eq!(causes[..3], ["hook", "note", "hook"], "{client}");
            assert_eq!(
                project.git(&format!("show {before_it}:slugify.py")),
                "Unsaved"
            );
        }
    });
}

#[test]
fn each_client_saves_to_a_server_by_its_token_and_cannot_answer_a_takeover_from_its_shell() {
    isolated(|| {
        let server = Bernstein::start();
        for client in CLIENTS {
            let (project, task) = (
                set_up(Sandbox::using(&server.project.url), &[client]),
                server.create(client, json!({})),
            );
            let script = vec![
                Tool("resume_task", json!({"task_id": task})),
                save(client),
                Shell(format!("sdd takeover approve {task}")),
            ];
            let requests = session(
                &project,
                &project.root,
                client,
                &[&["go"], allow_everything(client)].concat(),
                script,
            );
            assert_eq!(server.project.progress(&task), client);
            assert!(
                requests[3].contains("only a person answers"),
                "{client}: {}",
                requests[3]
            );
            assert!(requests.iter().all(|request| !request.contains(TOKEN)));
        }
    });
}

#[test]
fn a_client_goes_on_where_sdd_is_not_installed() {
    isolated(|| {
        for client in CLIENTS {
            let project = set_up(Sandbox::using(""), &[client]);
            project
                .shell(r#"sed -i 's/"sdd hook/"absent hook/; s/\(command.\{2,4\}\)"sdd"/\1"absent"/' $(git ls-files)"#)
                .ok();
            assert_eq!(
                go(
                    &project,
                    client,
                    vec![Edit(project.root.join("file"), "One")]
                )
                .len(),
                1,
                "{client}"
            );
        }
    });
}
