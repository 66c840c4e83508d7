//! The local list: the same commands and rules, with no server.

use serde_json::json;

use crate::support::background::Background;
use crate::support::stand_in::StandIn;
use crate::support::*;

#[test]
fn a_first_task_starts_it_and_every_view_works() {
    let project = Sandbox::using("");
    let added = project
        .sdd("task add 'Harden slugify' --description 'It drops digits' --accept --agent a")
        .ok();
    added
        .says("Started a local list")
        .says("Added and accepted");
    let first = project.json("inbox --agent a")["tasks"][0]["task_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let second = project.add(&format!("Document --after {} --priority 1", &first[..8]));
    project.sdd("task add Release").ok().never_says("Started");
    project
        .sdd("checkpoint --fail-on missing-notes")
        .fails(6, "Harden slugify");
    project
        .sdd("note save --agent a --progress Half --question 'Which digits?'")
        .ok()
        .says("other clones get it by a sync");

    let masked = regex::Regex::new("[0-9a-f]{12}|[0-9-]{10} [0-9:]{5}")
        .unwrap()
        .replace_all(
            &project.sdd("status").ok().stdout,
            |found: &regex::Captures<'_>| {
                if found[0].contains(':') {
                    "2026-03-01 09:00"
                } else {
                    "123456789abc"
                }
            },
        )
        .into_owned();
    assert_panel!("status", masked);
    project
        .sdd(&format!("accept {second} --agent b"))
        .fails(5, "waits on a task");
    project
        .sdd("plan")
        .ok()
        .says("> Half")
        .says(&format!("depends_on: [\"{first}\"]"));

    project.sdd("task done --agent a --summary Hardened").ok();
    project
        .sdd(&format!("task show {first}"))
        .ok()
        .says("Hardened")
        .says("It drops digits");
    project.sdd("checkpoint --fail-on failed,died,empty").ok();
    assert_eq!(
        column(&project.json("diff")["finished"], "title"),
        ["Harden slugify"]
    );
    assert_eq!(
        column(&project.json("inbox --agent b")["ready"]["tasks"], "title"),
        ["Document", "Release"]
    );
}

#[test]
fn the_rules_for_notes_takeovers_and_endings_are_the_same() {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project
        .save(&task, "a", "Too soon")
        .fails(5, "nobody holds");
    project.git("worktree add -q ../other");
    project
        .shell(&format!(
            "sdd resume {task} --agent a; echo Half > file; sdd note save --agent a --progress Half"
        ))
        .ok();
    let b = |line: &str| project.sdd(&format!("{line} --agent b -C ../other"));
    for line in ["resume", "task done", "note save --progress Mine"] {
        b(&format!("{line} {task}"))
            .fails(5, "held by a")
            .never_says("text is kept");
    }
    b(&format!("takeover request {task}")).ok();
    project
        .sdd(&format!("takeover approve {task}"))
        .ok()
        .says("held by b");
    b("resume").ok().says("Restored 1 file");
    project
        .sdd("inbox --agent a")
        .ok()
        .says("was taken over by b");
    project
        .save(&task, "a", "Too late")
        .fails(5, "held by b")
        .warns("text is kept");

    b("task release").ok();
    project
        .sdd(&format!("resume {task} --agent a"))
        .ok()
        .says("Accepted.")
        .says("has the work already");
    project.sdd("task done --agent a").ok();
    project.sdd(&format!("accept {task}")).fails(5, "has ended");
}

#[test]
fn of_twenty_agents_that_race_for_a_task_exactly_one_gets_it() {
    for _ in 0..3 {
        let (project, task) = Sandbox::with_local_task("Wanted");
        let runs = Run::together(
            (0..20).map(|n| project.command(&format!("accept {task} --agent agent-{n} --json"))),
        );
        let (won, lost): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.code == Some(0));
        assert_eq!(won.len(), 1, "{won:?}");
        let winner = won[0].json()["holder"].as_str().unwrap().to_owned();
        lost.into_iter()
            .for_each(|run| drop(run.fails(5, &format!("held by {winner},"))));
    }
}

#[test]
fn a_failed_task_that_is_added_again_is_its_retry() {
    let (project, _) = Sandbox::with_local_task("Other");
    let first = project.add("Flaky --description 'Make it pass' --accept");
    let waiting = project.add(&format!("Release --after {first}"));
    project
        .shell("sdd note save --progress Half; sdd task fail --reason 'No sandbox'")
        .ok();
    project.sdd("checkpoint --fail-on failed").fails(6, "Flaky");
    project
        .sdd(&format!("resume {first}"))
        .fails(5, "add a failed task again");

    project
        .sdd("task add Flaky --accept")
        .ok()
        .says(&format!("Retries  {first}"));
    project
        .sdd("resume")
        .ok()
        .says("Make it pass")
        .says("No sandbox")
        .says("Half");
    project
        .shell(&format!(
            "sdd task done; sdd checkpoint --fail-on failed; sdd accept {waiting}"
        ))
        .ok();
}

#[test]
fn any_sign_of_bernstein_comes_first_even_if_its_server_is_down() {
    let server = StandIn::new(vec![task("t", "open")]);
    let (port, dead_port) = [&server.url, &socket::refusing_url()]
        .map(|url| url.rsplit(':').next().unwrap().to_owned())
        .into();
    for (file, content) in [
        (".sdd/runtime/server.port", "PORT"),
        (".sdd/config.yaml", "server_port: PORT"),
    ] {
        let (project, _) = Sandbox::with_local_task("Local");
        project.write(".sdd/config.yaml", "cli: claude");
        project.sdd("task list").ok().says("Local");
        project.write(".sdd/runtime/auth.token", TOKEN);
        project.write(file, content.replace("PORT", &port));
        project
            .sdd("task list")
            .ok()
            .says("Task t")
            .never_says("Local");
        project.write(file, content.replace("PORT", &dead_port));
        project.sdd("task add More").fails(3, "cannot reach");
        project
            .sdd("task list --local")
            .ok()
            .says("Local")
            .never_says("More");
    }
    let project = Sandbox::new();
    project.sdd("task add First").fails(3, "cannot reach");
    assert!(!project.root.join(".sdd/tasks").exists());
}

#[test]
fn its_records_never_change_and_two_clones_merge_without_conflict() {
    let (project, task) = Sandbox::with_local_task("Shared");
    project
        .shell(&format!(
            "save() {{ git add -A; git commit -qm Records; }}; save; git clone -q . ../clone
         sdd accept {task} --agent a; sdd task add Ours; save
         (cd ../clone; sdd accept {task} --agent b; sdd task add Theirs; save); git pull -q --no-rebase --no-edit ../clone main"
        ))
        .ok();
    assert_eq!(project.git("log --diff-filter=MD --format=%h"), "");
    let tasks = project.json("status")["tasks"].take();
    assert_eq!(
        (column(&tasks, "title"), &tasks[0]["holder"]),
        (vec!["Shared", "Ours", "Theirs"], &json!("b"))
    );
    project
        .sdd("inbox --agent a")
        .ok()
        .says("was taken over by b");
}

#[test]
fn a_damaged_or_newer_record_is_named_and_never_passed_over() {
    let (project, task) = Sandbox::with_local_task("Whole");
    project.sdd(&format!("accept {task}")).ok();
    let claim = project
        .files(".sdd/tasks")
        .into_iter()
        .find(|file| file.to_string_lossy().contains("claimed"))
        .unwrap();
    let copy = project
        .root
        .join(".git/sdd/tasks")
        .join(claim.file_name().unwrap());
    let text = std::fs::read_to_string(&claim).unwrap();
    for (damaged, why) in [
        (text[..40].to_owned(), "corrupt"),
        (
            text.replace("\"claimed\"", "\"done\""),
            "not the record that its name says",
        ),
        (
            text.replace("\"format_version\": 1", "\"format_version\": 2"),
            "upgrade sdd",
        ),
    ] {
        std::fs::write(&claim, &damaged).unwrap();
        std::fs::write(&copy, &text).unwrap();
        project
            .sdd("status")
            .ok()
            .says("accepted")
            .warns(why)
            .warns("its copy");
        std::fs::write(&copy, &damaged).unwrap();
        project.sdd("checkpoint").fails(1, why).warns("-claimed-");
    }
    assert!(project.snapshots().is_empty());
}

#[test]
fn a_claim_from_a_clock_that_is_ahead_can_be_followed() {
    for (time, code) in [("4000000000000", 0), ("9999999999999", 5)] {
        let (project, task) = Sandbox::with_local_task("Ahead");
        project
            .shell(&format!(
                r#"sdd accept {task} --agent a; cd .sdd/tasks; old=$(ls *claimed*); claim=$(echo $old | cut -d - -f 2)
               sed "s/$claim/{time}/" $old > ${{old/$claim/{time}}}; rm $old; sdd task release --agent a"#
            ))
            .ok();
        assert_eq!(
            project.sdd(&format!("accept {task} --agent b")).code,
            Some(code)
        );
        assert_eq!(
            project.json("status")["tasks"][0]["holder"].is_string(),
            code == 0
        );
    }
}

#[test]
fn it_can_be_watched() {
    let (project, task) = Sandbox::with_local_task("Watched");
    let watch = Background::start(project.command("watch --interval 50ms"));
    watch.wait_for("watching");
    project
        .shell(&format!("sdd accept {task}; sdd task done"))
        .ok();
    watch.wait_for("finished  Watched");
}

#[test]
fn the_frozen_list_opens_whole() {
    let project = Sandbox::using("");
    project
        .shell(&format!(
            "mkdir .sdd; cp -r '{}' .sdd/tasks",
            fixture("formats/v1-local")
        ))
        .ok();
    let tasks = project.json("checkpoint --local --details")["tasks"].take();
    assert_eq!(
        column(&tasks, "status"),
        ["done", "failed", "claimed", "open"]
    );
    assert_eq!(
        [
            &tasks[0]["result_summary"],
            &tasks[1]["reason"],
            &tasks[2]["holder"]
        ],
        ["It works", "No sandbox", "b"]
    );
    assert_eq!(
        [&tasks[2]["retry_of"], &tasks[3]["depends_on"][0]],
        [&tasks[1]["id"], &tasks[0]["id"]]
    );
    assert_eq!(
        [&tasks[2]["description"], &tasks[2]["priority"]],
        [&json!("Full and partial"), &json!(1)]
    );
}

#[test]
fn a_task_that_waits_on_any_attempt_is_ready_once_the_job_is_done() {
    let project = Sandbox::using("");
    let attempt = || {
        let id = project.add("Flaky --accept");
        project.sdd("task fail --reason No").ok();
        id
    };
    let waiting =
        [attempt(), attempt(), attempt()].map(|id| project.add(&format!("Release --after {id}")));
    project
        .shell("sdd task add Flaky --accept; sdd task list --ready")
        .ok()
        .says("no such job");
    project.sdd("task done").ok();
    assert_eq!(project.json("checkpoint")["ready_task_ids"], json!(waiting));
    assert_eq!(
        column(&project.json("inbox")["ready"]["tasks"], "task_id"),
        waiting
    );
    project.sdd(&format!("accept {}", waiting[1])).ok();
}

#[test]
fn a_list_that_bernstein_hides_is_named_with_the_way_to_it() {
    for url in [
        socket::refusing_url(),
        StandIn::new(vec![task("t", "open")]).url,
    ] {
        let mut project = Sandbox::using("");
        let task = project.add("Mine --accept");
        project.write_journal(&[self::task("t", "open")]);
        project.url = url;
        for line in [
            "inbox",
            "status",
            "resume",
            "note save --progress Words",
            &format!("task show {task}"),
        ] {
            project
                .sdd(line)
                .warns("the local list has 1 unfinished task")
                .warns("--local");
        }
        Run::fed(&mut project.command("hook claude start"), "{}")
            .ok()
            .says("sdd inbox --local");
        assert_eq!(project.sdd("task done --local").ok().stderr, "");
        project
            .sdd(&format!("task show {task}"))
            .warns("add --local")
            .never_says("unfinished task");
    }
}
