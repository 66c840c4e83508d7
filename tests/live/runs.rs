//! Real runs, with `watch` beside them and the documented CI recipes around them.

use serde_json::{Value, json};

use crate::support::background::Background;
use crate::support::isolation::isolated;
use crate::support::orchestrator::{COMMIT, Orchestrator, until_told};
use crate::support::*;

const CI_VARIABLES: &str = "export GITHUB_WORKFLOW=Nightly GITHUB_RUN_ID=1 GITHUB_STEP_SUMMARY=../summary.md RUNNER_TEMP=$HOME/temp CI_JOB_NAME=Nightly CI_JOB_ID=1";
const GATES: &str = "--fail-on died,empty,unfinished";

fn recipe(section: &str) -> Vec<String> {
    let scripts = docs::scripts(&docs::blocks("docs/ci.md", section, "yaml")[0]);
    scripts
        .iter()
        .map(|script| format!("{CI_VARIABLES}\n{script}"))
        .collect()
}

fn text_of(run: &Orchestrator, path: &str) -> String {
    std::fs::read_to_string(run.project.root.join(path)).unwrap()
}

/// The status as a checkout on another machine gets it: from the server alone.
fn from_afar(run: &Orchestrator) -> Value {
    let token = run.project.root.join(".sdd/runtime/auth.token");
    Sandbox::using("").json(&format!(
        "status --server 127.0.0.1:{} --token-file {}",
        run.runtime("server.port"),
        token.display()
    ))
}

/// "Table", and then "Guide", which waits on it.
fn two_stages() -> Value {
    let signal = json!([{"type": "path_exists", "value": "README.md"}]);
    json!([
        {"name": "first", "steps": [{"title": "Table", "role": "backend", "description": "Add the table.", "files": ["table.sql"], "completion_signals": signal}]},
        {"name": "second", "depends_on": ["first"], "steps": [{"title": "Guide", "role": "qa", "description": "Write the guide."}]},
    ])
}

/// The command that a recipe's shell is waiting for.
fn child_of(shell: &Background) -> u32 {
    let children = format!("/proc/{0}/task/{0}/children", shell.pid());
    let children = std::fs::read_to_string(children).unwrap();
    children.split_whitespace().last().unwrap().parse().unwrap()
}

fn has_living_holder(status: &Value) -> bool {
    status["tasks"][0]["holder_alive"] == true
}

#[test]
fn a_run_that_ends_is_green_though_an_attempt_failed() {
    isolated(|| {
        let stages = json!([{"name": "all", "steps": [{"title": "Table", "role": "backend"}, {"title": "Flaky", "role": "qa"}]}]);
        let table = format!("{}; {COMMIT}", until_told("go"));
        let run = Orchestrator::prepare(
            stages,
            json!({"Table": [table], "Flaky": ["echo half >> README.md; false", COMMIT]}),
        );
        let [agents, judge] = &recipe("GitHub Actions")[..] else {
            panic!("not two steps")
        };
        let cli = run.start(agents);
        let watch = Background::start(run.project.command(&format!("watch --interval 1s {GATES}")));

        let status =
            run.wait_for_status(|status| has_living_holder(status) && status["cost_known"] == true);
        let afar = from_afar(&run);
        assert_eq!(
            [&status["run"]["state"], &afar["run"]["state"]],
            ["running"; 2]
        );
        assert_eq!(
            [&afar["run"]["id"], &afar["tasks"][0]["holder"]],
            [&status["run"]["id"], &status["tasks"][0]["holder"]]
        );

        watch.wait_for("Last attempt failed");
        run.tell("go");
        let watched = watch
            .finish()
            .ok()
            .says("finished  Table")
            .says(", ended")
            .says("2 of 2 jobs done");
        watched
            .says("tasks.jsonl (journal)")
            .never_says(&run.runtime("auth.token"));
        cli.finish().ok();

        Run::of(&mut run.shell(judge)).ok();
        let summary = text_of(&run, "../summary.md");
        assert!(
            summary.contains("2 of 2 jobs done")
                && summary.contains("2 merged")
                && !summary.contains("Gate failed"),
            "{summary}"
        );
        let report = run.project.sdd("report snapshots/ --output -").ok();
        report
            .says("The run ended with 2 of 2 jobs done, after 1 failed attempt.")
            .says("As counted in")
            .says("bar bad");
        let flaky = read_json(&run.project.files("snapshots")[0])["tasks"][1]["id"].take();
        let attempts = run.project.json(&format!(
            "task show {} --offline",
            &flaky.as_str().unwrap()[..8]
        ))["attempts"]
            .take();
        assert!(
            column(&attempts, "agent")
                .iter()
                .all(|agent| agent.starts_with("qa-")),
            "{attempts}"
        );
        assert!(
            attempts[0]["reason"].is_string() && attempts[1]["result_summary"].is_string(),
            "{attempts}"
        );
        assert!(
            attempts[0]["cost_usd"].as_f64() > Some(0.0) && attempts[1]["completed_at"].is_f64(),
            "{attempts}"
        );
    });
}

#[test]
fn a_run_that_is_killed_is_red() {
    isolated(|| {
        let run = Orchestrator::prepare(two_stages(), json!({"Table": [until_told("never")]}));
        let [job] = &recipe("GitLab CI")[..] else {
            panic!("not one script")
        };
        let cli = run.start(job);
        let watch = Background::start(run.project.command(&format!("watch --interval 1s {GATES}")));
        run.wait_for_status(has_living_holder);
        watch.wait_for("Table");
        let details = run.project.json("checkpoint --details")["tasks"][0].take();
        assert_eq!(
            [
                &details["owned_files"][0],
                &details["completion_signals"][0]["type"]
            ],
            ["table.sql", "path_exists"]
        );

        run.crash(&[child_of(&cli)]);
        watch
            .finish()
            .fails(6, "the orchestrator is gone")
            .says(", died")
            .says("(dead)");
        cli.finish().fails(6, "the orchestrator is gone");
        let summary = text_of(&run, "snapshots/summary.md");
        for expected in [
            "### Gate failed: died (1)\n\n- Table",
            "No living agent",
            "Waits on: Table",
        ] {
            assert!(summary.contains(expected), "{summary}");
        }
        assert_eq!(
            run.project.json("show snapshots")["tasks"][1]["description"],
            "Write the guide."
        );
    });
}

#[test]
fn a_night_that_is_killed_ends_green_on_a_runner_that_has_only_its_artifact() {
    isolated(|| {
        let signals = json!([{"type": "path_exists", "value": "README.md"}]);
        let step = |title: &str| json!([{"title": title, "role": "backend", "completion_signals": signals}]);
        let stages = json!([
            {"name": "first", "steps": step("Table")},
            {"name": "second", "depends_on": ["first"], "steps": step("Route")},
            {"name": "third", "depends_on": ["second"], "steps": step("Guide")},
        ]);
        let commit = |file: &str| format!("git add {file}; git commit -qm 'feat: add {file}'");
        let route = format!(
            r#"if [ ! -e "$SHARED/half" ]; then
                 echo committed > route; {0}; echo loose >> route; echo > "$SHARED/half"; {1}
               fi
               sdd resume; echo finished >> route; {0}"#,
            commit("route"),
            until_told("never")
        );
        let scripts = json!({
            "Table": [format!("echo table > table; {}", commit("table"))],
            "Route": [route],
            "Guide": [format!("cat table route later > guide; {}", commit("guide"))],
        });
        let run = Orchestrator::prepare(stages, scripts);
        let [_download, agents, judge] = &recipe("Going on from the night before")[..] else {
            panic!("not three steps")
        };
        // The remote takes no push, so it never gets the run's branch.
        let new_runner = r#"cd ..; rm -rf project; git clone -q --depth 1 "file://$PWD/origin" project
            git -C project remote set-url --push origin /nowhere"#;
        Run::of(&mut run.shell(&format!(
            "git clone -q . ../origin; mkdir ../temp; {new_runner}"
        )))
        .ok();

        let cli = run.start(agents);
        run.wait_for_file("half");
        run.wait_for_status(|status| {
            status["tasks"][0]["code"]["state"] == "merged"
                && status["tasks"][1]["holder_alive"] == true
        });
        run.crash(&[child_of(&cli)]);
        cli.finish().ok();
        Run::of(&mut run.shell(judge)).fails(6, "the orchestrator is gone");

        let move_on =
            "for n in 1 2 3; do echo $n > later; git add later; git commit -qm Later; done";
        Run::of(&mut run.shell(&format!("cd ../origin; {move_on}; {new_runner}"))).ok();
        run.start(agents).finish().ok();
        Run::of(&mut run.shell(judge)).ok();
        assert_eq!(
            run.project.git("show agents-1:guide"),
            "table\ncommitted\nloose\nfinished\n3"
        );
        assert_eq!(run.started_jobs(), ["Table", "Route", "Route", "Guide"]);
        assert!(text_of(&run, "../temp/tonight.yaml").contains("path_exists"));
        assert_eq!(
            column(
                &run.project.json("list ../temp/snapshots --runs")["runs"],
                "outcome"
            ),
            ["died", "finished"]
        );
    });
}

#[test]
fn a_run_that_times_out_is_red_and_is_watched_through_restarts() {
    isolated(|| {
        let run = Orchestrator::prepare(two_stages(), json!({"Table": [until_told("never")]}));
        let [agents, judge] = &recipe("GitHub Actions")[..] else {
            panic!("not two steps")
        };
        run.start(&agents.replace("--wait 3600", "--wait 3"))
            .finish()
            .ok();
        Run::of(&mut run.shell(judge)).fails(6, "the run is still going");

        let first_run = run.wait_for_status(has_living_holder)["run"]["id"].take();
        let watch = Background::start(
            run.project
                .command(&format!("watch --interval 1s --timeout 120 {GATES}")),
        );
        watch.wait_for("watching");
        let kill = |daemon| {
            Run::of(&mut run.shell(&format!("kill -KILL {}", run.pid(daemon).unwrap()))).ok()
        };
        kill("server");
        watch.wait_for("still watching");
        background::wait_until(
            || run.project.sdd("status").code == Some(0),
            || "no new server".to_owned(),
        );
        kill("spawner");
        let second_run = run.wait_for_status(|status| {
            status["run"]["id"] != first_run && status["run"]["state"] == "running"
        })["run"]["id"]
            .take();
        watch.wait_for(&format!("{}, running", second_run.as_str().unwrap()));

        run.wait_for_status(|status| status["cost_known"] == true);
        kill("watchdog");
        kill("spawner");
        watch.finish().fails(6, "the orchestrator is gone");
        assert_eq!(from_afar(&run)["run"]["state"], "died");
    });
}

#[test]
fn a_run_that_never_starts_is_red_whatever_an_earlier_one_left() {
    isolated(|| {
        let run = Orchestrator::prepare(json!("no stages"), json!({}));
        run.project
            .write_journal(&[task("of-an-earlier-run", "done")]);
        let [agents, judge] = &recipe("GitHub Actions")[..] else {
            panic!("not two steps")
        };
        Run::of(&mut run.shell(agents)).ok();
        Run::of(&mut run.shell(judge)).fails(1, "no journal");
        assert!(text_of(&run, "../summary.md").contains("This project has no journal"));
    });
}
