//! What becomes of each job's code under the real orchestrator.

use serde_json::{Value, json};

use crate::support::column;
use crate::support::isolation::isolated;
use crate::support::orchestrator::{COMMIT, LINGER, Orchestrator, until_told};

const RUN: &str = "git switch -qC work; bernstein run plan.yaml --auto-approve";

/// One stage, in which each step has a role and so an agent of its own.
fn prepare(steps: &[(&str, &str)], config: Value) -> Orchestrator {
    let roles = ["backend", "qa", "docs", "frontend", "security"];
    let step = |((title, _), role): (&(&str, &str), &str)| json!({"title": title, "role": role, "effort": "low"});
    let plan: Vec<Value> = steps.iter().zip(roles).map(step).collect();
    let scripts = steps
        .iter()
        .map(|(title, script)| (title.to_string(), json!([script])));
    let run = Orchestrator::prepare(json!([{"name": "all", "steps": plan}]), scripts.collect());
    run.project
        .write(".sdd/runtime/run_config.json", config.to_string());
    run
}

fn job<'a>(status: &'a Value, title: &str) -> &'a Value {
    let mut tasks = status["tasks"].as_array().into_iter().flatten();
    tasks
        .find(|task| task["title"] == title)
        .unwrap_or(&Value::Null)
}

fn has_ended(status: &Value) -> bool {
    status["run"]["state"] == "ended"
}

#[test]
fn of_two_jobs_on_one_file_one_is_lost_whether_its_agent_exits_or_is_reaped() {
    isolated(|| {
        let go = until_told("go");
        let append = format!(
            "{go}; echo $TASK > CHANGELOG.md; git add CHANGELOG.md; git commit -qm 'feat: log'"
        );
        let reaped = format!("{append}; {LINGER}");
        let idle = format!("{go}; true");
        let steps = [
            ("One", &*append),
            ("Two", &append),
            ("Three", &reaped),
            ("Idle", &idle),
        ];
        let run = prepare(&steps, json!({"merge_strategy": "direct"}));
        let _cli = run.start(RUN);
        run.wait_for_status(|status| {
            steps
                .iter()
                .all(|(title, _)| job(status, title)["holder"].is_string())
        });
        let details = run.project.json("checkpoint --details");
        assert_eq!(job(&details, "One")["agent_settings"]["effort"], "low");
        run.tell("go");

        let status = run.wait_for_status(has_ended);
        let on_branch = run.project.git("show work:CHANGELOG.md");
        for title in ["One", "Two", "Three"] {
            let job = job(&status, title);
            let code = &job["code"];
            let state = if job["id"] == on_branch {
                "merged"
            } else {
                "lost"
            };
            assert_eq!(
                [&code["state"], &code["files"][0]],
                [state, "CHANGELOG.md"],
                "{job}"
            );
            let commit = code["commit"].as_str().unwrap();
            assert_eq!(
                job["id"],
                run.project.git(&format!("show {commit}:CHANGELOG.md"))
            );
            assert!(code["model"].is_string(), "{job}");
            let has_cause = job["reason"]
                .to_string()
                .contains("It conflicts in CHANGELOG.md.");
            assert_eq!(has_cause, state == "lost", "{job}");
        }
        assert_eq!(job(&status, "Idle")["code"]["state"], "nothing_to_merge");
        run.project
            .sdd("checkpoint --offline --fail-on unmerged")
            .fails(6, "unmerged: 2 jobs");
        assert_eq!(
            run.project.json("plan --offline")["jobs"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
    });
}

#[test]
fn a_death_leaves_its_last_lines_and_a_draft_is_marked_auto_completed() {
    isolated(|| {
        let say = r#"echo '{"type": "assistant", "message": {"content": [{"type": "text", "text": "refused by staging-db"}]}}' > /proc/$PPID/fd/1"#;
        let dying = format!("sleep 9; echo half >> README.md; {say}; false");
        // Bernstein compares whole seconds, and so overlooks a commit from the second in which it spawned the agent.
        let draft = format!("sleep 9; {COMMIT}; false");
        let run = prepare(&[("Dying", &dying), ("Draft", &draft)], json!({}));
        let _cli = run.start(RUN);
        let status = run.wait_for_status(|status| {
            let mut tasks = status["tasks"].as_array().into_iter().flatten();
            job(status, "Dying")["status"] == "failed"
                && tasks.any(|task| task["title"] == "Draft" && task["code"]["state"] == "merged")
        });
        let failed = job(&status, "Dying");
        assert!(
            failed["last_lines"]
                .to_string()
                .contains("refused by staging-db"),
            "{failed}"
        );
        assert_eq!(failed["left_edits"], true, "{failed}");
        run.project
            .sdd("checkpoint --offline --fail-on auto-completed")
            .fails(6, "- Draft");
    });
}

/// `gh` is the script that the orchestrator finds under that name.
fn job_after_pull_request(gh: &str) -> Value {
    let script = format!("{COMMIT}; {LINGER}");
    let run = prepare(&[("Sent", &script)], json!({"merge_strategy": "pr"}));
    run.project
        .write("../shared/gh", format!("#!/bin/sh\n{gh}\n"));
    let remote = "git clone -q --bare . ../origin.git; git remote add origin $HOME/origin.git";
    let _cli = run.start(&format!("chmod +x ../shared/gh; {remote}; {RUN}"));
    let status = run.wait_for_status(has_ended);
    let log = run.runtime("spawner.log");
    assert!(
        log.contains("decision=pr_created") || log.contains("pr_create_failed"),
        "{log}"
    );
    run.project
        .sdd("checkpoint --offline --fail-on unmerged")
        .fails(6, "- Sent");
    job(&status, "Sent").clone()
}

#[test]
fn a_reaped_agents_job_is_sent_as_a_pull_request() {
    isolated(|| {
        let code = job_after_pull_request("echo https://example.com/pull/7")["code"].take();
        assert_eq!(code["state"], "pull_request", "{code}");
    });
}

#[test]
fn a_job_whose_pull_request_cannot_be_opened_is_lost() {
    isolated(|| {
        let job = job_after_pull_request("echo No token >&2; exit 1");
        assert_eq!(job["code"]["state"], "lost");
        let reason = job["reason"].as_str().unwrap();
        assert!(
            reason.starts_with("No pull request was opened: No token"),
            "{reason}"
        );
        assert!(reason.contains("origin/bernstein/task-"), "{reason}");
    });
}

#[test]
fn a_done_job_is_lost_when_its_agent_dies_on_the_next() {
    isolated(|| {
        let steps = json!([{"title": "First", "role": "qa"}, {"title": "Second", "role": "qa"}]);
        let first_or_second = format!(
            r#"if [ -e "$SHARED/one" ]; then echo half >> README.md; {}; false; fi; echo $TASK > "$SHARED/one"; {COMMIT}"#,
            until_told("die")
        );
        let scripts = json!([first_or_second, until_told("never")]);
        let run = Orchestrator::prepare(
            json!([{"name": "all", "steps": steps}]),
            json!({"First": scripts, "Second": scripts}),
        );
        let _cli = run.start(RUN);
        let id = run.wait_for_file("one").trim().to_owned();
        let code = |status: &Value| {
            let mut tasks = status["tasks"].as_array().into_iter().flatten();
            tasks
                .find(|task| task["id"] == id)
                .map(|task| task["code"]["state"].clone())
        };
        run.wait_for_status(|status| code(status) == Some(json!("pending")));
        run.tell("die");
        let status = run.wait_for_status(|status| code(status) != Some(json!("pending")));
        let is_on_branch = run.project.git("ls-tree work").contains(&id);
        let state = if is_on_branch { "merged" } else { "lost" };
        assert_eq!(code(&status), Some(json!(state)), "{status}");
    });
}

#[test]
fn a_job_that_awaits_review_is_held_and_unmerged_but_not_unfinished() {
    isolated(|| {
        let script = format!("{COMMIT}; {LINGER}");
        let run = prepare(&[("Held", &script)], json!({"approval": "review"}));
        let _cli = run.start(RUN);
        run.wait_for_status(|status| job(status, "Held")["code"]["state"] == "held_for_review");
        run.project
            .sdd("checkpoint --offline --fail-on unfinished")
            .ok();
        run.project
            .sdd("checkpoint --offline --fail-on unmerged")
            .fails(6, "- Held");
    });
}

#[test]
fn code_on_a_branch_of_an_agents_own_or_only_in_a_patch_is_lost_and_archived() {
    isolated(|| {
        let more = "git switch -qc more; echo More > more; git add more; git commit -qm More";
        let scripts = [
            format!("git switch -qc fix; {COMMIT}; {LINGER}"),
            format!("{COMMIT}; {more}; {LINGER}"),
            format!("echo Rejected >> README.md; echo New > new.txt; {LINGER}"),
            format!("{COMMIT}; {LINGER}"),
            format!("echo Stashed > stashed.txt; git stash -qu -- stashed.txt; {LINGER}"),
        ];
        let titles = ["Switched", "Half", "Rejected", "Good", "Stashed"];
        let steps = Vec::from_iter(titles.into_iter().zip(scripts.iter().map(|it| &**it)));
        let run = prepare(&steps, json!({"merge_strategy": "direct"}));
        let project = &run.project;
        project.write(
            ".git/hooks/pre-commit",
            "#!/bin/sh\n! grep -q Rejected README.md\n",
        );
        let _cli = run.start(&format!("chmod +x .git/hooks/pre-commit; {RUN}"));
        let status = run.wait_for_status(has_ended);
        let code = |title| &job(&status, title)["code"];
        assert_eq!(
            titles.map(|it| &code(it)["state"]),
            ["lost", "lost", "lost", "merged", "lost"],
            "{status}"
        );
        assert_eq!(code("Switched")["location"], "refs/heads/fix");
        assert_eq!(code("Half")["location"], "refs/heads/more");

        project
            .sdd("checkpoint --offline --with-work --output ../night/ --fail-on unfinished")
            .fails(6, "unfinished: 4 jobs");
        project.git("clone -q --no-local --single-branch -b main . ../fresh");
        let plan = project.json("plan -C ../fresh ../night --restore --output ../rest.yaml");
        let files_of = |title| {
            let mut work = plan["restored"]["work"].as_array().unwrap().iter();
            let work = work.find(|it| it["task_id"] == job(&status, title)["id"]);
            let commit = work.unwrap()["commit"].as_str().unwrap();
            project.git(&format!("-C ../fresh diff --name-only {commit}^!"))
        };
        assert!(files_of("Switched").starts_with("work-"));
        assert_eq!(files_of("Half"), "more");
        assert_eq!(files_of("Stashed"), "stashed.txt");
        assert_eq!(files_of("Rejected"), "README.md\nnew.txt");
    });
}

#[test]
fn a_new_folder_that_a_hook_keeps_out_of_git_is_lost_and_planned() {
    isolated(|| {
        let folder = format!("mkdir folder; echo New > folder/new.txt; {LINGER}");
        let steps = [("Folder", &*folder), ("Idle", LINGER)];
        let run = prepare(&steps, json!({"merge_strategy": "direct"}));
        let project = &run.project;
        project.write(".git/hooks/pre-commit", "#!/bin/sh\nfalse\n");
        let _cli = run.start(&format!("chmod +x .git/hooks/pre-commit; {RUN}"));
        let status = run.wait_for_status(has_ended);
        let states = ["Folder", "Idle"].map(|title| &job(&status, title)["code"]["state"]);
        assert_eq!(states, ["lost", "nothing_to_merge"], "{status}");
        project
            .sdd("checkpoint --offline --with-work --output ../night/ --fail-on unfinished")
            .fails(6, "unfinished: 1 job")
            .says("Its edits could not be committed");
        let plan = project.json("plan ../night");
        assert_eq!(column(&plan["jobs"], "title"), ["Folder"]);
    });
}
