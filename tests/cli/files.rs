//! Journals, saved replies and snapshots, as they really come.

use serde_json::{Value, json};

use crate::support::*;

fn from(content: impl AsRef<[u8]>) -> Run {
    Run::fed(
        &mut Sandbox::without_git().command("checkpoint --from - --json"),
        content,
    )
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(to_bytes)
        .collect()
}

fn spellings(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    vec![
        format!("\u{feff}{text}").into(),
        format!("\n \n{}", text.replace('\n', "\n\n")).into(),
        text.replace("\"done\"", "\"DONE\"")
            .replace("\"open\"", "\"Open\"")
            .into(),
        text.trim_end().into(),
        text.replace("\"priority\":2", "\"priority\":\"2\"").into(),
        utf16(&windows, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
        windows.into(),
    ]
}

fn tasks() -> Vec<Value> {
    vec![
        with(task("a", "done"), json!({"title": "Café 日本語 🚀"})),
        task("b", "open"),
        retry("c", "claimed", "x"),
    ]
}

#[test]
fn every_format_in_every_spelling_gives_one_result() {
    let tasks = tasks();
    let expected = from(journal(&tasks)).ok().json()["tasks"].take();
    assert_eq!(
        column(&expected, "title"),
        ["Café 日本語 🚀", "Task b", "Task x"]
    );
    let page = |tasks: &[Value]| json!({"tasks": tasks, "total": 3, "limit": 500, "offset": 0});
    let two_pages = format!("{}{}\n", page(&tasks[..2]), page(&tasks[2..]));
    for text in [
        journal(&tasks),
        format!("{:#}\n", json!(tasks)),
        format!("{:#}\n", page(&tasks)),
        two_pages,
    ] {
        for bytes in spellings(&text) {
            let run = from(bytes).ok();
            assert_eq!((&run.json()["tasks"], &*run.stderr), (&expected, ""));
        }
    }
}

#[test]
fn a_snapshot_opens_in_every_spelling() {
    let project = Sandbox::new();
    let snapshot = project.snapshot_of(&tasks());
    for bytes in spellings(&format!("{snapshot:#}\n")) {
        project.write("artifact.json", bytes);
        assert_eq!(
            project.json("show artifact.json")["tasks"],
            snapshot["tasks"]
        );
    }
}

#[test]
fn the_journals_last_word_stands_and_may_be_partial() {
    let records = [
        with(
            task("a", "open"),
            json!({"priority": 1, "metadata": {"retry_of": 7, "x": {"id": "no"}}}),
        ),
        task("b", "open"),
        with(task("theirs", "open"), json!({"tenant_id": "another"})),
        json!({"id": "a", "status": "failed", "result_summary": "No luck"}),
        json!({"id": "theirs", "status": "done"}),
    ];
    let python =
        r#"{"id": "c", "title": "caf\udce9", "status": "open", "metadata": {"score": NaN}}"#;
    let snapshot = from(journal(&records) + python)
        .ok()
        .warns("left out 1 task of tenants")
        .json();
    assert_eq!(
        column(&snapshot["tasks"], "title"),
        ["Task a", "Task b", "caf\u{fffd}"]
    );
    assert_eq!(
        snapshot["tasks"][0],
        json!({"id": "a", "title": "Task a", "status": "failed", "priority": 1, "reason": "No luck"})
    );
    assert_eq!(
        snapshot["source"],
        json!({"kind": "journal", "location": "standard input"})
    );
}

#[test]
fn a_torn_line_costs_only_itself() {
    let text = std::fs::read_to_string(fixture("sample-run.jsonl")).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    let torn = format!(
        "{}\n{}{}\n{}",
        lines[0],
        &lines[1][..90],
        lines[2],
        &lines[3][..40]
    );
    let snapshot = from(torn).ok().warns("torn record on lines 2, 3").json();
    assert_eq!(
        column(&snapshot["tasks"], "title"),
        [
            "Add the orders table and its migration",
            "Validate the body of POST /orders"
        ]
    );
    assert_eq!(snapshot["source"]["torn_lines"], json!([2, 3]));
}

#[test]
fn a_file_that_may_lack_tasks_is_refused() {
    let page = json!({"tasks": tasks(), "total": 1106}).to_string();
    for (content, message) in [
        (
            page.clone().into_bytes(),
            "holds 3 tasks, but its total is 1106",
        ),
        (page[..page.len() / 2].into(), "EOF while parsing"),
        (
            json!(many(500, &["done"])).to_string().into(),
            "exactly 500",
        ),
        (
            json!([task("a", "done"), task("a", "open")])
                .to_string()
                .into(),
            "task a twice",
        ),
        (
            r#"{"detail": "Unauthorized"}"#.into(),
            "not a whole /tasks reply",
        ),
        (
            "<html>Sign in</html>".into(),
            "neither a Bernstein journal nor",
        ),
        (
            b"{\"id\": \"a\", \"title\": \"caf\xe9\", \"status\": \"open\"}".into(),
            "line 1: it is not UTF-8",
        ),
        (
            journal(&[
                task("a", "open"),
                with(task("b", "open"), json!({"priority": "high"})),
            ])
            .into(),
            "line 2: it is not a valid task: `priority`",
        ),
        (
            format!("{:#}", Sandbox::new().snapshot_of(&tasks())).into(),
            "it is a snapshot",
        ),
        (" \n".into(), "it is empty"),
    ] {
        assert_eq!(from(content).fails(2, message).stdout, "");
    }
    Sandbox::new()
        .sdd("checkpoint --offline")
        .fails(1, "no journal");
}

#[cfg(target_os = "linux")]
#[test]
fn endless_or_bottomless_input_is_refused_within_caps_on_memory_and_time() {
    let project = Sandbox::new();
    for (script, code, message) in [
        (
            "sdd checkpoint --from /dev/zero",
            2,
            "line 1 is over the limit of 16 MiB",
        ),
        ("yes | sdd checkpoint --from -", 2, "over 1000 of its lines"),
        (
            "yes [ | sdd checkpoint --from -",
            2,
            "over the limit of 256 MiB",
        ),
        (
            "yes [ | head -n 1000000 | sdd checkpoint --from -",
            2,
            "not a whole /tasks reply",
        ),
        ("sdd show /dev/zero", 1, "over the limit of 256 MiB"),
    ] {
        project
            .shell(&format!("ulimit -d 700000 -t 60; {script}"))
            .fails(code, message);
    }
}

#[test]
fn deep_metadata_does_not_cost_a_task() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let record = format!(
        r#"{{"id": "a", "status": "open", "metadata": {{"deep": {deep}, "retry_of": "z"}}}}"#
    );
    assert_eq!(from(record).ok().json()["tasks"][0]["retry_of"], "z");
}

#[test]
fn offline_takes_the_cost_from_beside_the_journal() {
    let project = Sandbox::new();
    project.write(
        ".sdd/runtime/costs/run-1.json",
        r#"{"run_id": "run-1", "spent_usd": 0.42}"#,
    );
    let snapshot = project.snapshot_of(&tasks());
    assert_eq!(
        (&snapshot["cost_spent"], &snapshot["source"]["kind"]),
        (&json!(0.42), &json!("journal"))
    );
    assert_eq!(
        project.json(&format!(
            "checkpoint --from '{}'",
            fixture("sample-run.jsonl")
        ))["cost_spent"],
        0.0
    );
}

#[test]
fn bernsteins_files_open() {
    let project = Sandbox::new();
    for (name, goal) in [
        ("1798177422", "Ship the café guide"),
        ("1798177428", "caf\u{fffd}"),
    ] {
        let show = format!(
            "show '{}'",
            fixture(&format!("formats/bernstein/{name}-checkpoint.json"))
        );
        project
            .sdd(&show)
            .ok()
            .says(goal)
            .says("hero")
            .says("Write the café guide")
            .says("may leave tasks out");
        assert_eq!(project.json(&show)["goal"], goal);
    }
}

#[test]
fn missing_and_unknown_keys_are_fine_and_a_newer_format_is_named() {
    let project = Sandbox::new();
    let show = |content: &str| {
        project.write("file.json", content);
        project.sdd("show file.json")
    };
    show(r#"{"timestamp": 1798177422, "goal": null, "mood": "fine"}"#)
        .ok()
        .says("2026-12-25 05:43");
    show(r#"{"timestamp": {"new": "shape"}, "format_version": 2}"#)
        .fails(1, "format_version 2")
        .warns("upgrade sdd");
    show(r#"{"goal": "no time"}"#).fails(1, "missing field `timestamp`");
    show(r#"{"timestamp": 1e300}"#).fails(1, "not in Unix seconds");
    show("[1798177422]").fails(1, "not a readable snapshot");
}

#[test]
fn no_text_of_a_foreign_snapshot_is_shown_with_a_secret_in_it() {
    fn plant(value: &mut Value) {
        match value {
            Value::String(text) if chrono::DateTime::parse_from_rfc3339(text).is_err() => {
                *text += &format!(" {}", github_token())
            }
            Value::Array(items) => items.iter_mut().for_each(plant),
            Value::Object(fields) => fields.values_mut().for_each(plant),
            _ => {}
        }
    }
    let project = Sandbox::new();
    let mut snapshot = read_json(fixture("formats/v1/1798181269-checkpoint.json"));
    snapshot["run"] = json!({"id": "1", "outcome": "odd"});
    snapshot["tasks"][0] = with(
        snapshot["tasks"][0].take(),
        json!({"role": "qa", "holder": "a", "description": "Do", "owned_files": ["a"]}),
    );
    plant(&mut snapshot);
    project.write(
        ".sdd/sessions/1798181269-checkpoint.json",
        snapshot.to_string(),
    );
    for line in [
        "show --all",
        "show --json",
        "list --json",
        "diff latest latest --json",
    ] {
        project
            .sdd(line)
            .ok()
            .says("[REDACTED]")
            .never_says(&github_token());
    }
}

#[test]
fn a_journal_of_several_tenants_needs_one_named_unless_one_is_the_default() {
    let project = Sandbox::new();
    let of = |tenant: &str| with(task(tenant, "failed"), json!({"tenant_id": tenant}));
    project.write_journal(&[of("acme"), of("globex")]);
    project
        .sdd("checkpoint --offline --fail-on failed")
        .fails(2, "only of acme, globex")
        .warns("--tenant");
    project
        .sdd("checkpoint --offline --tenant initech")
        .fails(2, "no task of the tenant `initech`");
    assert!(project.snapshots().is_empty());
    assert_eq!(
        column(
            &project.json("checkpoint --offline --tenant globex")["tasks"],
            "id"
        ),
        ["globex"]
    );
    project.write_journal(&[of("acme")]);
    assert_eq!(
        column(&project.json("checkpoint --offline")["tasks"], "id"),
        ["acme"]
    );
}

#[test]
fn a_file_that_only_looks_like_a_journal_is_named_for_what_it_is() {
    let issue = json!({"id": "b", "title": "B", "status": "open", "issue_type": "task", "dependencies": [{"depends_on_id": "a"}]});
    let archived = json!({"task_id": "a", "title": "A", "status": "done"});
    for (content, message) in [
        (issue.to_string(), "not Bernstein's"),
        (
            json!([{"id": "1", "title": "One", "status": "pending", "blockedBy": ["2"]}])
                .to_string(),
            "not Bernstein's",
        ),
        (archived.to_string(), "Bernstein's archive"),
        (journal(&vec![archived; 2000]), "Bernstein's archive"),
        (
            json!({"ts": 1, "event": "task_claimed", "task_id": "a"}).to_string(),
            "log of events",
        ),
    ] {
        from(content).fails(2, message).never_says("UTF-16");
    }
}
