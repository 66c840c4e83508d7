//! The quick suite's stand-in answers as the real server does.

use serde_json::{Value, json};

use crate::support::bernstein::Bernstein;
use crate::support::stand_in::StandIn;
use crate::support::*;

/// Whether the real answer has everything that the stand-in's has. Times and wording may differ.
fn agrees(stand_in: &Value, real: &Value) -> bool {
    match (stand_in, real) {
        (Value::Object(ours), Value::Object(theirs)) => ours.iter().all(|(key, value)| {
            let is_holds_own = ours.contains_key("expires_at") && key != "reason";
            theirs.get(key).is_some_and(|real| {
                is_holds_own || matches!(&**key, "claimed_at" | "detail") || agrees(value, real)
            })
        }),
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| agrees(a, b))
        }
        _ => stand_in == real,
    }
}

#[test]
fn both_servers_give_the_same_answers() {
    let waiting = with(task("u", "open"), json!({"depends_on": ["t"]}));
    let tasks = [vec![task("t", "open"), waiting], many(600, &["done"])].concat();
    let (real, stand_in) = (Bernstein::seeded(&tasks, &[]), StandIn::new(tasks));
    let batch = json!({"task_ids": ["t"], "agent_id": "a", "claimed_by_session": "a"});
    let artifact =
        json!({"key": "checkpoint", "artifact_type": "report", "poster": "a", "body": "Words"});
    let none = json!({});
    for (method, path, body) in [
        ("GET", "/tasks", &none),
        ("GET", "/tasks?limit=900&offset=50", &none),
        ("GET", "/api/v1/tasks?limit=5&offset=600", &none),
        ("GET", "/tasks/absent", &none),
        ("GET", "/costs/live", &none),
        ("GET", "/status", &none),
        ("GET", "/health", &none),
        ("GET", "/tasks/counts", &none),
        ("GET", "/review-board/runs", &none),
        ("GET", "/review-board/runs/20261225-085547", &none),
        ("POST", "/tasks/t/artifacts", &artifact),
        ("POST", "/tasks/u/claim?claimed_by_session=a", &none),
        ("POST", "/tasks/claim-batch", &batch),
        ("POST", "/tasks/claim-batch", &batch),
        ("POST", "/tasks/t/claim?claimed_by_session=b", &none),
        ("GET", "/tasks/t", &none),
        ("GET", "/tasks?claimed_by_session=a&limit=9", &none),
        (
            "POST",
            "/graphql",
            &json!({"query": "{ tasks { id status claimed_by_session assigned_agent } }"}),
        ),
        (
            "GET",
            "/tasks?status=claimed&claimed_by_session=a&limit=9",
            &none,
        ),
        (
            "GET",
            "/tasks?status=blocked&claimed_by_session=a&limit=9",
            &none,
        ),
        (
            "POST",
            "/graphql",
            &json!({"query": "{ tasks(status: \"claimed\") { id claimed_by_session } }"}),
        ),
        (
            "POST",
            "/graphql",
            &json!({"query": "query { tasks { id } }"}),
        ),
        ("POST", "/tasks/t/artifacts", &artifact),
        ("POST", "/tasks/t/release", &json!({"reason": "Test"})),
        ("POST", "/tasks/t/release", &json!({"reason": "Test"})),
        ("POST", "/tasks/t/claim?claimed_by_session=b", &none),
        ("POST", "/tasks/t/artifacts", &artifact),
        ("GET", "/tasks/t/artifacts", &none),
        ("GET", "/review-board/runs", &none),
        ("POST", "/tasks/t/block", &json!({"reason": "Held"})),
        (
            "GET",
            "/tasks?status=blocked&claimed_by_session=b&limit=9",
            &none,
        ),
        ("POST", "/tasks/t/force-claim", &none),
        ("PATCH", "/tasks/t", &json!({"priority": 4})),
        ("POST", "/tasks/t/block", &json!({"reason": "Held"})),
        ("POST", "/tasks/claim-batch", &batch),
        (
            "POST",
            "/tasks/t/complete",
            &json!({"result_summary": "Done"}),
        ),
        ("POST", "/tasks/t/force-claim", &none),
        ("POST", "/tasks/u/claim?claimed_by_session=a", &none),
        ("POST", "/tasks/u/block", &json!({"reason": "Held"})),
        ("POST", "/tasks/u/fail", &json!({"reason": "No way"})),
        (
            "POST",
            "/tasks",
            &json!({"id": "v", "title": "New", "description": "", "priority": 3, "depends_on": ["t"]}),
        ),
        ("POST", "/tasks/t/fail", &json!({"reason": "Late"})),
        ("POST", "/tasks/u/cancel", &json!({"reason": "No need"})),
        ("POST", "/tasks/t/reopen", &json!({"reason": "Again"})),
        ("POST", "/tasks/t/cancel", &json!({"reason": "No need"})),
        ("POST", "/tasks/t/reopen", &json!({"reason": "Again"})),
        (
            "POST",
            "/orchestrator/holds",
            &json!({"reason": "Held", "ttl_seconds": 60}),
        ),
        ("GET", "/orchestrator/holds", &none),
        ("DELETE", "/orchestrator/holds/absent", &none),
    ] {
        let [ours, theirs] = [&stand_in.url, &real.project.url].map(|url| {
            real.call(
                method,
                &format!("{url}{path}"),
                &[("x-bernstein-agent-id", "a")],
                body,
            )
        });
        let is_same = agrees(&ours.1, &theirs.1)
            || ours.1["errors"].is_array() && theirs.1["errors"].is_array();
        assert!(
            ours.0 == theirs.0 && is_same,
            "{method} {path}:\n{ours:?}\n{theirs:?}"
        );
    }
}
