//! `sdd run` and the documented recipes, with the real orchestrator, on runners that have only a shallow clone.

use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::background::{Background, wait_until};
use crate::support::isolation::isolated;
use crate::support::orchestrator::{LINGER, Orchestrator, until_told};
use crate::support::*;

const NEW_RUNNER: &str = r#"cd ..; rm -rf last; if [ -d project/night ]; then mv project/night last; fi
    rm -rf project; git clone -q --depth 1 "file://$PWD/origin.git" project
    if [ -d last ]; then mv last project/last-night; fi"#;

struct Runner(Orchestrator);

impl Runner {
    /// The home folder is empty, and the repository has a remote.
    fn new(stages: Value, scripts: Value) -> Self {
        let runner = Self(Orchestrator::prepare(stages, scripts));
        runner.ok("rm ../.gitconfig; git clone -q --bare . ../origin.git");
        runner.ok(NEW_RUNNER);
        runner
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.0.shell(script);
        for name in [
            "AUTHOR_NAME",
            "AUTHOR_EMAIL",
            "COMMITTER_NAME",
            "COMMITTER_EMAIL",
        ] {
            command.env_remove(format!("GIT_{name}"));
        }
        command.env("GITHUB_ACTIONS", "true");
        command.env("GITHUB_STEP_SUMMARY", "../step.md");
        command
    }

    fn run(&self, script: &str) -> Run {
        Background::start(self.shell(script)).finish()
    }

    #[track_caller]
    fn ok(&self, script: &str) -> String {
        self.run(script).ok().stdout
    }

    /// The latest snapshot in the folder, or null.
    fn snapshot(&self) -> Value {
        serde_json::from_str(&self.0.project.sdd("show night/ --json").stdout).unwrap_or_default()
    }

    fn read(&self, path: &str) -> String {
        self.0.project.read(path)
    }

    /// The file as `origin` has it on the run's branch.
    fn pushed(&self, file: &str) -> String {
        self.ok(&format!(
            "git -C ../origin.git show $(git branch --show-current):{file}"
        ))
    }

    /// Only the first process of the namespace and the test itself may be left.
    #[track_caller]
    fn has_no_process(&self) {
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let pids = entries.filter_map(|it| it.file_name().to_str()?.parse::<u32>().ok());
        let others = pids.filter(|pid| ![1, std::process::id()].contains(pid));
        let commands =
            others.filter_map(|pid| fs::read_to_string(format!("/proc/{pid}/cmdline")).ok());
        assert_eq!(
            Vec::from_iter(commands.filter(|it| !it.is_empty())),
            [""; 0]
        );
    }
}

/// The script that does the run.
fn recipe(section: &str) -> String {
    let mut scripts = docs::scripts(&docs::blocks("docs/ci.md", section, "yaml")[0]);
    scripts.pop().unwrap()
}

fn commit(file: &str) -> String {
    format!("git add {file}; git commit -q --allow-empty -m 'feat: add {file}'")
}

/// The agent writes the file, unless `resume` brings it, and stays alive after it says done.
fn making(file: &str) -> Value {
    let make = format!(r#"echo {file} >> "$SHARED/made"; echo {file} > {file}; sleep 1"#);
    json!([format!(
        "sdd resume; if [ ! -e {file} ]; then {make}; fi; {}; {LINGER}",
        commit(file)
    )])
}

/// Each stage waits on the one before, and each step has an agent of its own.
fn stages(titles: &[&[&str]]) -> Value {
    let mut roles = ["backend", "qa", "docs", "frontend", "security"].into_iter();
    let signals = json!([{"type": "path_exists", "path": "README.md"}]);
    let stages = titles.iter().enumerate().map(|(at, titles)| {
        let step = |title| json!({"title": title, "role": roles.next(), "completion_signals": signals});
        let before = Vec::from_iter(at.checked_sub(1).map(|it| format!("stage-{it}")));
        json!({"name": format!("stage-{at}"), "depends_on": before, "steps": Vec::from_iter(titles.iter().map(step))})
    });
    stages.collect()
}

#[test]
fn githubs_recipe_is_green_with_bernsteins_default_settings_and_a_bad_plan_then_is_red() {
    isolated(|| {
        let runner = Runner::new(
            stages(&[&["a", "b"]]),
            json!({"a": making("a"), "b": making("b")}),
        );
        let defaults =
            "unset PYTHONPATH BERNSTEIN_QUIESCENCE_SETTLE_S; sed -i /tuning/d bernstein.yaml";
        runner
            .run(&format!("{defaults}\n{}", recipe("GitHub Actions")))
            .ok()
            .says("finished  a")
            .says("Green: 2 of 2 jobs done");
        runner.has_no_process();
        assert_eq!([runner.pushed("a"), runner.pushed("b")], ["a\n", "b\n"]);
        assert_eq!(runner.snapshot()["run"]["state"], "ended");
        assert_eq!(runner.read("../step.md"), runner.read("night/summary.md"));
        assert!(runner.read("../step.md").contains("+2 −0 in 2 files"));
        assert_eq!(runner.0.project.files("night").len(), 5);
        assert_eq!(runner.0.runtime("run_config.json"), "");

        // The workspace is kept, with the journal of that green run.
        runner
            .run("sdd run plan.yaml --continue night --output night -- --no-such-option")
            .fails(1, "No such option");
        runner
            .run("echo 'stages: [{name: a, steps: [{role: qa}]}]' > plan.yaml; sdd run plan.yaml --output night")
            .fails(2, "Bernstein rejects plan.yaml");
        let runs = runner.0.project.json("list night --runs")["runs"].take();
        assert_eq!(
            column(&runs, "outcome"),
            ["finished", "did_not_start", "did_not_start"]
        );
    });
}

#[test]
fn gitlabs_recipe_is_red_if_its_push_is_refused() {
    isolated(|| {
        let runner = Runner::new(stages(&[&["a"]]), json!({"a": making("a")}));
        runner.ok("git switch -q --detach; git branch -D main; sed -i /tuning/d bernstein.yaml
             printf '#!/bin/sh\\necho Read only >&2; exit 1' > ../origin.git/hooks/pre-receive; chmod +x ../origin.git/hooks/pre-receive");
        let defaults = "unset PYTHONPATH BERNSTEIN_QUIESCENCE_SETTLE_S GITHUB_ACTIONS";
        runner
            .run(&format!("{defaults}\n{}", recipe("GitLab CI")))
            .fails(6, "Read only")
            .says("Red: 1 of 1 job done, the code is not pushed");
        assert!(runner.read("night/junit.xml").contains("Read only"));
    });
}

#[test]
fn a_night_whose_terminal_closes_is_stopped_and_saved() {
    isolated(|| {
        let route = format!(
            r#"echo loose > route; echo > "$SHARED/half"; {}"#,
            until_told("never")
        );
        let runner = Runner::new(stages(&[&["route"]]), json!({"route": [route]}));
        runner.ok("git config user.name test; git config user.email test@example.com");
        let run = "exec sdd run plan.yaml --output night --with-work";
        let terminal = format!("exec script -qc '{run}' /dev/null < /dev/null");
        let terminal = Background::start(runner.shell(&terminal));
        runner.0.wait_for_file("half");
        runner.ok(&format!("kill -KILL {}", terminal.pid()));
        let summary = || runner.read("night/summary.md");
        wait_until(|| summary().starts_with("## Red"), summary);
        assert!(summary().contains("The run was stopped"), "{}", summary());
        let bundle = "git fetch -q night/*-work.bundle 'refs/*:refs/archived/*'";
        let saved = runner.ok(&format!("{bundle}; git log -p --glob=refs/archived"));
        assert!(saved.contains("+loose"), "{saved}");
    });
}

#[test]
fn a_night_that_is_stopped_goes_on_with_its_edits_and_the_plan_as_it_is_by_then() {
    isolated(|| {
        let route = format!(
            r#"if [ ! -e "$SHARED/half" ]; then
                 echo committed > route; {0}; echo loose >> route; echo > "$SHARED/half"; {1}
               fi
               sdd resume; echo finished >> route; {0}"#,
            commit("route"),
            until_told("never")
        );
        let guide = format!("cat table route later > guide; {}", commit("guide"));
        let scripts = json!({"table": making("table"), "route": [route], "guide": [guide]});
        // A snapshot has this check only redacted, so the next night must take it from the plan.
        let check = format!("! grep -q {} route", github_token());
        let ending_in = |last: &str| {
            let mut stages = stages(&[&["table"], &["route"], &[last]]);
            let signals = stages[1]["steps"][0]["completion_signals"]
                .as_array_mut()
                .unwrap();
            signals.push(json!({"type": "test_passes", "command": check}));
            stages
        };
        let runner = Runner::new(ending_in("old"), scripts);
        let night = Background::start(runner.shell(&recipe("GitHub Actions")));
        runner.0.wait_for_file("half");
        // Bernstein starts a job once the one before is done, which is before that is merged.
        runner
            .0
            .wait_for_status(|status| status["tasks"][0]["code"]["state"] == "merged");
        runner
            .run("sdd run plan.yaml --output night")
            .fails(5, "another `sdd run`");
        runner.ok(&format!("kill -TERM {}", night.pid()));
        night
            .finish()
            .fails(6, "::error title=route::")
            .says("The run was stopped, since sdd got SIGTERM");
        runner.has_no_process();

        let plan = json!({"name": "test", "stages": ending_in("guide")});
        runner.ok(&format!(
            "git clone -q ../origin.git ../other; cd ../other; echo '{plan}' > plan.yaml
             for n in 1 2 3; do echo $n > later; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm Later; done; git push -q"
        ));
        runner.ok(NEW_RUNNER);
        runner
            .run(&recipe("GitHub Actions"))
            .ok()
            .warns("the plan no longer has these steps: old")
            .says("Green: 3 of 3 jobs done");
        assert_eq!(
            runner.pushed("guide"),
            "table\ncommitted\nloose\nfinished\n3\n"
        );
        assert_eq!(
            runner.0.started_jobs(),
            ["table", "route", "route", "guide"]
        );
        assert_eq!(
            runner
                .0
                .runtime("sdd-plan.yaml")
                .matches("path_exists")
                .count(),
            2
        );
        assert!(runner.0.runtime("sdd-plan.yaml").contains(&check));
        assert!(runner.read("night/summary.md").contains("for all 2"));
    });
}

#[test]
fn a_pull_request_and_a_draft_of_one_night_are_still_open_after_the_next() {
    isolated(|| {
        let draft = format!("sleep 9; echo half > draft; {}; false", commit("draft"));
        let late = format!(
            "{}; {}",
            until_told("go"),
            making("late")[0].as_str().unwrap()
        );
        let scripts = json!({"sent": making("sent"), "draft": [draft], "late": [late]});
        let runner = Runner::new(stages(&[&["sent", "draft", "late"]]), scripts);
        runner.0.project.write(
            "../shared/gh",
            "#!/bin/sh\necho https://example.com/pull/7\n",
        );
        let script = format!(
            "chmod +x ../shared/gh; echo 'merge_strategy: pr' >> bernstein.yaml\n{}",
            recipe("GitHub Actions")
        );
        let night = Background::start(runner.shell(&script));
        let is_half_done = || {
            let tasks = runner.snapshot()["tasks"].to_string();
            std::thread::sleep(Duration::from_millis(500));
            ["pull_request", "auto_completed", "\"merged\""]
                .iter()
                .all(|it| tasks.contains(it))
        };
        wait_until(is_half_done, || night.output());
        runner.ok(&format!("kill -INT {}", night.pid()));
        night.finish().fails(6, "auto-completed: 1 job");

        runner.0.tell("go");
        runner.ok(NEW_RUNNER);
        runner.run(&script).fails(6, "auto-completed: 1 job");
        let summary = runner.read("night/summary.md");
        assert!(
            summary.starts_with("## Red: 3 of 3 jobs done, 1 auto-completed, 2 open pull requests")
                && summary.contains("[sent](https://example.com/pull/7)"),
            "{summary}"
        );
    });
}

#[test]
fn a_job_that_was_reworked_and_squashed_is_done_again_as_the_plan_now_has_it_and_may_merge_nothing()
{
    isolated(|| {
        let make = format!(
            "if [ ! -e a ]; then echo a > a; {}; fi; {LINGER}",
            commit("a")
        );
        let late = format!("{}; {}", until_told("go"), making("b")[0].as_str().unwrap());
        let mut stages = stages(&[&["a"], &["b"]]);
        let runner = Runner::new(stages.clone(), json!({"a": [make], "b": [late]}));
        let night = Background::start(runner.shell(&recipe("GitHub Actions")));
        runner
            .0
            .wait_for_status(|status| status["tasks"][0]["code"]["state"] == "merged");
        runner.ok(&format!("kill -TERM {}", night.pid()));
        night.finish().fails(6, "unfinished");

        stages[0]["steps"][0]["description"] = json!("Another approach");
        let plan = json!({"name": "test", "stages": stages});
        runner.ok(&format!(
            "night=$(git branch --show-current); git clone -q ../origin.git ../other; cd ../other
             git config user.name a; git config user.email a@example.com
             git merge -q --squash origin/$night; echo Reviewed >> a; echo '{plan}' > plan.yaml
             git commit -qam Night; git push -q origin HEAD :$night"
        ));
        runner.0.tell("go");
        runner.ok(NEW_RUNNER);
        let second = runner.run(&recipe("GitHub Actions")).ok();
        second
            .warns("done again: a")
            .says("Green: 2 of 2 jobs done");
        assert_eq!(runner.read("a"), "a\nReviewed\n");
        assert!(
            runner
                .0
                .runtime("sdd-plan.yaml")
                .contains("Another approach")
        );
    });
}

#[test]
fn a_job_that_merges_nothing_is_green_unless_the_runs_own_checkout_was_edited() {
    isolated(|| {
        let astray = r#"if [ -e "$SHARED/astray" ]; then echo More >> ../../../README.md; fi"#;
        let scripts = json!({"a": [format!("{astray}; sleep 1; {LINGER}")]});
        let runner = Runner::new(stages(&[&["a"]]), scripts);
        runner.ok("echo Mine > mine");
        runner
            .run(&recipe("GitLab CI"))
            .ok()
            .says("had nothing to merge");

        runner.ok(NEW_RUNNER);
        runner.0.tell("astray");
        runner.run(&recipe("GitLab CI")).fails(6, "unseen: 1 job");
        assert!(
            runner
                .read("night/summary.md")
                .contains("edits in README.md")
        );
    });
}

#[test]
fn a_run_that_cannot_go_on_is_stopped() {
    isolated(|| {
        let runner = Runner::new(
            stages(&[&["a"], &["b"]]),
            json!({"a": [until_told("never")]}),
        );
        let night = Background::start(runner.shell(&recipe("GitLab CI")));
        runner
            .0
            .wait_for_status(|status| status["tasks"][0]["holder_alive"] == true);
        let task = runner.0.project.json("status --offline")["tasks"][0]["id"].take();
        runner.ok(&format!(
            r#"curl -sf -H "Authorization: Bearer $(cat .sdd/runtime/auth.token)" -H 'Content-Type: application/json' \
                -d '{{"reason": "No key"}}' 127.0.0.1:8052/tasks/{task}/block"#
        ));
        night
            .finish()
            .fails(6, "blocked: 2 jobs")
            .says("The run was stopped, since every job");
        runner.has_no_process();
    });
}

#[test]
fn with_no_plan_it_runs_the_goal_up_to_its_time_limit_and_the_manager_leaves_the_folder_alone() {
    isolated(|| {
        let runner = Runner::new(json!([]), json!({}));
        let agent = runner.read("../shared/agent.py");
        runner.0.project.write(
            "../shared/agent.py",
            agent.replace(r#"["true"]"#, r#"["sleep 600"]"#),
        );
        runner.ok("git config user.name a; git config user.email a@example.com");
        runner
            .run("sdd run --output night --time-limit 60s")
            .fails(6, "unfinished: 1 job")
            .says("the time limit of 1m was reached");
        runner.has_no_process();
        let snapshot = runner.snapshot();
        assert_eq!(
            [&snapshot["goal"], &snapshot["tasks"][0]["role"]],
            ["A test", "manager"]
        );
        assert_eq!(runner.ok("git status --short --untracked-files=all"), "");
    });
}

#[test]
fn a_night_that_is_killed_at_any_moment_ends_green_in_a_fresh_clone() {
    isolated(|| seeds::chosen("0..2").for_each(kill_and_go_on));
}

fn kill_and_go_on(seed: u64) {
    const JOBS: [&str; 4] = ["a", "b", "c", "d"];
    let mut dice = fastrand::Rng::with_seed(seed);
    let scripts = JOBS.map(|job| (job.to_owned(), making(job)));
    let runner = Runner::new(
        stages(&[&["a", "b"], &["c"], &["d"]]),
        scripts.into_iter().collect(),
    );
    runner
        .0
        .project
        .write("../recipe", recipe("GitHub Actions"));
    // All processes of a namespace die with its first.
    let machine =
        "exec unshare --pid --fork --kill-child --mount-proc bash -c 'bash -e ../recipe; exit $?'";
    let night = Background::start(runner.shell(machine));
    // A busy machine is slow, so the moment is counted from the start of some job.
    let jobs_begun = dice.usize(..=JOBS.len());
    let delay = Duration::from_millis(dice.u64(..if jobs_begun == 0 { 25_000 } else { 8_000 }));
    let has_come = || runner.0.started_jobs().len() >= jobs_begun;
    wait_until(has_come, || night.output());
    std::thread::sleep(delay);
    let killed_at = chrono::Utc::now().timestamp() as f64;
    drop(night);
    std::thread::sleep(Duration::from_secs(1));
    runner.has_no_process();

    let kept = runner.snapshot();
    let journal: Value =
        serde_json::from_str(&runner.0.project.sdd("status --offline --json").stdout)
            .unwrap_or_default();
    let done_in = |snapshot: &Value, before: f64| {
        let tasks = snapshot["tasks"].as_array().into_iter().flatten();
        let done = tasks.filter(|it| {
            it["completed_at"].as_f64().is_some_and(|at| at < before) && it["status"] != "failed"
        });
        Vec::from_iter(done.map(|it| it["title"].as_str().unwrap().to_owned()))
    };
    // The folder is always a moment behind Bernstein's own journal.
    let finished = [
        done_in(&kept, f64::MAX),
        done_in(&journal, killed_at - 10.0),
    ]
    .concat();
    if kept["night"]["verdict"] != json!([]) {
        runner.ok(NEW_RUNNER);
        runner
            .run("bash -e ../recipe")
            .ok()
            .says("Green: 4 of 4 jobs done");
    }
    let made = runner.read("../shared/made");
    let times_made = |job: &String| made.lines().filter(|it| it == job).count();
    for job in JOBS {
        assert_eq!(runner.pushed(job), format!("{job}\n"), "seed {seed}");
    }
    assert!(
        finished.iter().all(|job| times_made(job) == 1),
        "seed {seed}: {finished:?} {made}"
    );
    let done = done_in(&journal, f64::MAX);
    let again = done.iter().filter(|job| times_made(job) > 1).count();
    println!(
        "Seed {seed}: killed {delay:?} after {jobs_begun} jobs had begun; {} were done, and {again} of those again",
        done.len()
    );
}
