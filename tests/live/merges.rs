//! What becomes of each job's code under the real orchestrator.

use serde_json::{Value, json};

use crate::support::isolation::isolated;
use crate::support::orchestrator::{COMMIT, Orchestrator, until_told};
use crate::support::*;

const RUN: &str = "git switch -qC work; bernstein run plan.yaml --auto-approve";
/// The agent completes its task and lives on, until the orchestrator reaps it.
const LINGER: &str = r#"curl -sf -H "Authorization: Bearer $BERNSTEIN_AUTH_TOKEN" -H 'Content-Type: application/json' \
    -d '{"result_summary": "Done."}' "$BERNSTEIN_SERVER_URL/tasks/$TASK/complete"; sleep 300"#;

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
        let draft = format!("{COMMIT}; false");
        let run = prepare(&[("Dying", &dying), ("Draft", &draft)], json!({}));
        let _cli = run.start(RUN);
        let status = run.wait_for_status(|status| {
            job(status, "Dying")["status"] == "failed"
                && job(status, "Draft")["code"]["state"] == "merged"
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
