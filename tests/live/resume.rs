//! Work goes on under the real orchestrator: after a death, from outside, after a takeover, and in a new run.

use serde_json::{Value, json};

use crate::support::background::wait_until;
use crate::support::isolation::isolated;
use crate::support::model::Model;
use crate::support::model::Step::Shell;
use crate::support::orchestrator::{COMMIT, Orchestrator, until_told};
use crate::support::*;

const RUN: &str =
    "git switch -qc agents; bernstein run plan.yaml --auto-approve --wait 600 || true";
/// With no `--wait`, which would stop the server as soon as only reserved tasks are left.
const START: &str = "git switch -qc agents; bernstein run plan.yaml --auto-approve";
const LIST_FILES: &str = "git status --short -uall; git diff --summary; cksum README.md src/* 2>&1";

/// In a role of its own, since the orchestrator rations agents by role.
fn one_job(title: &str) -> Value {
    json!([{"name": "all", "steps": [{"title": title, "role": "docs", "description": "Add the table."}]}])
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn is_over(status: &Value) -> bool {
    status["run"]["state"] == "ended"
}

/// A checkout on another machine, with a way to run `sdd` there.
fn outsider(run: &Orchestrator) -> impl Fn(&str) -> Run {
    run.project.git("clone -q --no-local . ../outside");
    |line| {
        let server = format!(
            "--server 127.0.0.1:{} --token-file ../project/.sdd/runtime/auth.token",
            run.runtime("server.port").trim()
        );
        run.project.sdd(&format!("{line} -C ../outside {server}"))
    }
}

#[test]
fn the_retry_of_an_agent_that_died_resumes_its_note_and_its_files() {
    isolated(|| {
        let first = format!(
            r#"(sdd inbox --json; cat ../../runtime/agents.json > "$SHARED/roster" || true) > "$SHARED/inbox"
               mkdir src; echo half >> README.md; printf '\0\1' > src/binary; echo run > src/script; chmod +x src/script
               sdd note save --progress 'Half done' --next 'Do the other half'
               echo later > src/unsaved; ({LIST_FILES}) > "$SHARED/before"; false"#
        );
        let second = format!(
            r#"sdd resume --json > "$SHARED/resumed"; ({LIST_FILES}) > "$SHARED/after"
               git add README.md src; git commit -qm 'feat: add the table'; sdd task done --summary 'Both halves'"#
        );
        let run = Orchestrator::prepare(one_job("Table"), json!({"Table": [first, second]}));
        // Under its default, Bernstein starts each MCP server once to try it, and drops one that exits.
        run.project.write(
            "bernstein.yaml",
            run.project
                .read("bernstein.yaml")
                .replace("cli: claude", "cli: auto"),
        );
        run.project.sdd("setup bernstein").ok();
        run.project.commit("Set up sdd");
        let cli = run.start(RUN);

        let arguments: Vec<String> = serde_json::from_str(&run.wait_for_file("arguments")).unwrap();
        let value_of = |flag: &str| {
            &arguments[arguments
                .iter()
                .position(|argument| argument == flag)
                .unwrap()
                + 1]
        };
        assert!(
            arguments
                .concat()
                .contains("Before you start a task, run `sdd resume`")
        );
        assert_eq!(
            parsed(value_of("--mcp-config"))["mcpServers"]["sdd"]["command"],
            "sdd"
        );
        let inbox = parsed(&run.wait_for_file("inbox"));
        assert_eq!(inbox["tasks"][0]["description"], "Add the table.");
        let roster = std::fs::read_to_string(run.shared.join("roster")).unwrap_or_default();
        assert!(
            !roster.contains(inbox["agent"].as_str().unwrap()),
            "the roster had it already: {roster}"
        );

        assert_eq!(run.wait_for_file("before"), run.wait_for_file("after"));
        let resumed = parsed(&run.wait_for_file("resumed"));
        assert_eq!(
            resumed["note"]["checkpoint"]["next_steps"],
            json!(["Do the other half"])
        );
        assert_eq!(
            resumed["work"]["files"],
            json!(["README.md", "src/binary", "src/script", "src/unsaved"])
        );
        assert!(
            resumed["work"]["is_later_than_note"] == true
                && resumed["failed_attempts"][0]["reason"].is_string(),
            "{resumed}"
        );

        let status = run.wait_for_status(is_over);
        assert_eq!(status["tasks"][1]["result_summary"], "Both halves");
        assert_eq!(run.project.git("show HEAD:src/unsaved"), "later");
        cli.finish().ok();
    });
}

#[test]
fn the_real_claude_gets_its_predecessors_edits_from_its_start_hook() {
    isolated(|| {
        let run = Orchestrator::prepare(one_job("Table"), json!({}));
        // Bernstein takes an earlier death for a failure to start.
        let model = Model::start(vec![
            Shell("echo Draft > table; sleep 9; kill -KILL $CLAUDE_PID".into()),
            Shell(
                "echo Done >> table; git add table; git commit -qm 'feat: add it'; sdd task done"
                    .into(),
            ),
        ]);
        run.use_real_claude(&model);
        run.project.sdd("setup bernstein").ok();
        run.project.commit("Set up sdd");
        let _cli = run.start(RUN);
        let status = run.wait_for_status(is_over);
        let requests = model.requests();
        assert_eq!(
            run.project.git("show HEAD:table"),
            "Draft\nDone",
            "{status}"
        );
        for words in ["Failed attempts (1)", "Restored 1 file"] {
            assert!(requests[1].contains(words), "{}", requests[1]);
        }
    });
}

#[test]
fn an_outside_agent_holds_a_task_through_sweeps_and_a_restart_and_finishes_it() {
    isolated(|| {
        let run = Orchestrator::prepare(
            one_job("Busy"),
            json!({
                "Busy": [format!("{}; {COMMIT}", until_told("go"))],
                "Released": [format!(r#"sdd resume > "$SHARED/brief"; sdd note save --progress Mine; {COMMIT}"#)],
            }),
        );
        run.start(START).finish().ok();
        run.wait_for_status(|status| status["tasks"][0]["holder_alive"] == true);
        let sdd = outsider(&run);
        let add = |title: &str| {
            let added = run.between_ticks(|| {
                sdd(&format!(
                    "task add {title} --priority 4 --accept --agent out --json"
                ))
            });
            added.ok().json()["task_id"].as_str().unwrap().to_owned()
        };
        let (kept, released) = (add("Kept"), add("Released"));
        let task = |status: &Value, id: &str| {
            status["tasks"]
                .as_array()
                .unwrap()
                .iter()
                .find(|task| task["id"] == id)
                .unwrap()
                .clone()
        };

        // A claim with no block shows that a sweep has come by.
        let exposed = Run::of(&mut run.shell(
            r#"call() { curl -fsS "127.0.0.1:$(cat .sdd/runtime/server.port)$1" -H "Authorization: Bearer $(cat .sdd/runtime/auth.token)" -H 'Content-Type: application/json' -d "$2"; }
               until id=$(call /tasks '{"title": "Exposed", "description": "", "role": "qa"}' | cut -d '"' -f 4)
                     call "/tasks/$id/claim?claimed_by_session=raw" {} > /dev/null; do :; done
               printf %s "$id""#,
        )).ok().stdout;
        let status = run.wait_for_status(|status| task(status, &exposed)["status"] == "failed");
        assert_eq!(
            [
                &task(&status, &kept)["state"],
                &task(&status, &kept)["holder"]
            ],
            ["accepted", "out"]
        );
        sdd(&format!("note save {kept} --agent out --progress Before"))
            .ok()
            .says("shared");

        sdd(&format!("task release {released} --agent out")).ok();
        let status = run.wait_for_status(|status| task(status, &released)["completed_at"].is_f64());
        assert_eq!(
            [
                &task(&status, &released)["status"],
                &task(&status, &released)["priority"]
            ],
            [&json!("done"), &json!(4)]
        );
        assert!(
            run.wait_for_file("brief")
                .starts_with("You hold this task.")
        );

        let server = run.pid("server");
        Run::of(&mut run.shell(&format!("kill -KILL {}", server.unwrap()))).ok();
        wait_until(
            || run.pid("server") != server && sdd("status").code == Some(0),
            || "no new server".to_owned(),
        );
        sdd("note save --agent out --progress After")
            .ok()
            .says("shared");
        sdd(&format!("accept {kept} --agent other")).fails(5, "held by out");

        run.tell("go");
        let log = || run.runtime("spawner.log") + &run.runtime("orchestrator-debug.log");
        wait_until(|| log().contains("active hold(s) present"), log);
        let status = sdd("checkpoint --fail-on blocked,died,missing-notes --json")
            .ok()
            .json();
        assert_eq!(
            (&status["run"]["state"], &status["in_flight_task_ids"]),
            (&json!("running"), &json!([kept]))
        );

        run.between_ticks(|| sdd("task done --agent out --summary 'From outside'"))
            .ok();
        let done = task(&run.wait_for_status(is_over), &kept);
        assert_eq!(
            [&done["result_summary"], &done["holder"], &done["priority"]],
            [&json!("From outside"), &json!("out"), &json!(4)]
        );
        assert!(!run.agents_log().contains("starts Kept"));
    });
}

#[test]
fn a_takeover_from_a_living_agent_ends_its_saves_and_brings_its_edits() {
    isolated(|| {
        let script = format!(
            r#"echo half >> README.md; sdd note save --progress 'Half done'; echo later > unsaved; echo "$TASK $PPID" > "$SHARED/task"
               {}; sdd note save "$TASK" --progress 'Still here' || echo $? > "$SHARED/refused"; {}"#,
            until_told("taken"),
            until_told("never"),
        );
        let run = Orchestrator::prepare(one_job("Table"), json!({"Table": [script]}));
        run.start(START).finish().ok();
        let written = run.wait_for_file("task");
        let (task, agents_pid) = written.trim().split_once(' ').unwrap();
        run.wait_for_status(|status| status["tasks"][0]["holder_alive"] == true);

        run.project.git("worktree add -q -b mine ../mine");
        let sdd = |line: &str| run.project.sdd(&format!("{line} -C ../mine"));
        sdd(&format!("resume {task}")).fails(5, "takeover request");
        sdd(&format!("takeover request {task}")).ok();
        run.between_ticks(|| sdd(&format!("takeover approve {task}")))
            .ok()
            .says("held by mine-");
        run.tell("taken");
        assert_eq!(run.wait_for_file("refused"), "5\n");
        sdd("resume")
            .ok()
            .says("Half done")
            .says("later than the note");
        assert_eq!(
            run.project.git("-C ../mine status --short"),
            "M README.md\n?? unsaved"
        );

        let is_alive = || Run::of(&mut run.shell(&format!("kill -0 {agents_pid}"))).code == Some(0);
        wait_until(|| !is_alive(), || run.agents_log());
        sdd("note save --progress 'All done'").ok().says("shared");
        sdd("task done").ok();
        let tasks = run.wait_for_status(is_over)["tasks"].take();
        assert!(
            column(&tasks, "title") == ["Table"]
                && tasks[0]["holder"].as_str().unwrap().starts_with("mine-"),
            "{tasks}"
        );
    });
}

#[test]
fn a_killed_run_is_finished_by_its_plan_and_no_done_job_is_repeated() {
    isolated(|| {
        let step = |title: &str| json!([{"title": title, "role": "backend", "description": format!("Make the {title}.")}]);
        let stages = json!([
            {"name": "first", "steps": step("Table")},
            {"name": "second", "depends_on": ["first"], "steps": step("Route")},
            {"name": "third", "depends_on": ["second"], "steps": step("Guide")},
        ]);
        let route = format!(
            r#"if [ ! -e "$SHARED/saved" ]; then
                 echo noted > route; sdd note save --progress 'Half a route'; echo unsaved >> route; echo > "$SHARED/saved"; {}
               fi
               sdd resume --json > "$SHARED/resumed"; git add route; git commit -qm 'feat: add the route'"#,
            until_told("never")
        );
        let run = Orchestrator::prepare(
            stages,
            json!({"Table": [COMMIT], "Route": [route], "Guide": [COMMIT]}),
        );
        run.start(START).finish().ok();
        run.wait_for_file("saved");
        run.wait_for_status(|status| status["tasks"][1]["holder_alive"] == true);
        wait_until(
            || run.project.git("ls-files").contains("work-"),
            || "the first job was not merged".to_owned(),
        );
        run.crash(&[]);
        run.wait_for_status(|status| status["run"]["state"] == "died");
        run.project.sdd("checkpoint --offline").ok();

        let recipe = docs::blocks("docs/resume.md", "After a run has died", "sh").concat();
        let cli = run.start(&recipe);
        let resumed = parsed(&run.wait_for_file("resumed"));
        assert_eq!(
            [
                &resumed["note"]["checkpoint"]["progress"],
                &resumed["note"]["from_earlier_run"]
            ],
            [&json!("Half a route"), &json!(true)]
        );
        assert_eq!(resumed["work"]["files"], json!(["route"]), "{resumed}");
        let status = run.wait_for_status(is_over);
        cli.finish().ok();
        assert_eq!(
            status["completed_task_ids"].as_array().unwrap().len(),
            2,
            "{status}"
        );
        assert_eq!(run.project.git("show HEAD:route"), "noted\nunsaved");
        assert_eq!(run.started_jobs(), ["Table", "Route", "Route", "Guide"]);
        run.project.sdd("checkpoint --offline").ok();
        assert_eq!(
            column(&run.project.json("diff")["finished"], "title"),
            ["Route", "Guide"]
        );
    });
}

#[test]
fn a_held_task_outlasts_a_new_orchestrator_and_is_retried_with_its_work_when_its_holder_fails_it() {
    isolated(|| {
        let retry = r#"sdd resume --json > "$SHARED/resumed"; git add half; git commit -qm 'feat: add the half'"#;
        let run = Orchestrator::prepare(
            one_job("Busy"),
            json!({"Busy": [format!("{}; {COMMIT}", until_told("go"))], "Hard": ["true", retry]}),
        );
        run.start(START).finish().ok();
        let first_run =
            run.wait_for_status(|status| status["tasks"][0]["holder_alive"] == true)["run"]["id"]
                .take();
        run.project.git("worktree add -q -b mine ../mine");
        let sdd = |line: &str| run.project.sdd(&format!("{line} -C ../mine"));
        run.between_ticks(|| sdd("task add Hard --accept")).ok();
        run.project.write("../mine/half", "half\n");
        sdd("note save --progress 'Half done'").ok();

        Run::of(&mut run.shell(&format!("kill -KILL {}", run.pid("spawner").unwrap()))).ok();
        run.wait_for_status(|status| {
            status["run"]["id"] != first_run && status["run"]["state"] == "running"
        });
        sdd("note save --amend --next 'Ask for help'")
            .ok()
            .says("shared");
        sdd("task fail --reason 'Too hard for me'").ok();

        let resumed = parsed(&run.wait_for_file("resumed"));
        assert_eq!(
            resumed["failed_attempts"][0]["reason"], "Too hard for me",
            "{resumed}"
        );
        assert_eq!(
            [
                &resumed["note"]["checkpoint"]["next_steps"],
                &resumed["work"]["files"]
            ],
            [&json!(["Ask for help"]), &json!(["half"])]
        );
    });
}

#[test]
fn running_the_old_plan_again_offers_the_earlier_runs_note() {
    isolated(|| {
        let script = format!(
            r#"if [ ! -e "$SHARED/saved" ]; then
                 echo noted > table; sdd note save --progress 'Half a table'; echo > "$SHARED/saved"; {}
               fi
               sdd resume --json > "$SHARED/resumed"; {COMMIT}"#,
            until_told("never")
        );
        let run = Orchestrator::prepare(one_job("Table"), json!({"Table": [script]}));
        run.start(START).finish().ok();
        run.wait_for_file("saved");
        run.wait_for_status(|status| status["tasks"][0]["holder_alive"] == true);
        run.crash(&[]);
        run.wait_for_status(|status| status["run"]["state"] == "died");

        run.start("bernstein run plan.yaml --auto-approve")
            .finish()
            .ok();
        let resumed = parsed(&run.wait_for_file("resumed"));
        assert_eq!(
            [
                &resumed["note"]["checkpoint"]["progress"],
                &resumed["note"]["matched_by_title"],
                &resumed["work"]["state"]
            ],
            [&json!("Half a table"), &json!(true), &json!("offered")],
            "{resumed}"
        );
    });
}
