//! What a note may hold, and how a wrong one is refused.

use serde_json::{Value, json};

use crate::support::stand_in::StandIn;
use crate::support::*;

fn submit(project: &Sandbox, payload: impl ToString) -> Run {
    Run::fed(
        &mut project.command("note save --agent a --input -"),
        payload.to_string(),
    )
}

fn on_t(checkpoint: Value) -> Value {
    json!({"task_id": "t", "checkpoint": checkpoint})
}

#[test]
fn any_text_round_trips_exactly_through_the_store_and_the_server() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    let titles = read_json(fixture("awkward-titles.json"));
    let note = json!({
        "progress": "# Heading\r\n\n- **bold** `code`\n\tעברית 日本語 🚀 \u{0}\n::error::x\n",
        "decisions": titles, "files_touched": titles, "next_steps": ["b", "a", "b"], "open_questions": ["--why?"],
    });
    submit(&project, on_t(note.clone())).ok();
    for reader in [project, server.sandbox()] {
        assert_eq!(reader.json("note show t")["note"]["checkpoint"], note);
        for line in [
            "note show t",
            "note log t --format markdown",
            "inbox --agent a",
        ] {
            let text = reader
                .sdd(line)
                .ok()
                .never_says("\x1b")
                .never_says("##[")
                .stdout;
            assert!(
                !text.lines().any(|line| line.trim_start().starts_with("::")),
                "{text}"
            );
        }
    }
}

#[test]
fn flags_and_files_give_the_same_note() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let note = json!({"progress": "- é", "decisions": ["d"], "files_touched": ["f"], "next_steps": ["1", "2"], "open_questions": ["q"]});
    let text = format!("\u{feff}{:#}", on_t(note.clone())).replace('\n', "\r\n");
    project.write(
        "note.json",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    );
    for how in [
        "t --progress '- é' --decision d --file f --next 1 --next 2 --question q",
        "--input note.json",
        "t --input note.json",
    ] {
        Run::of(
            project
                .command(&format!("note save {how}"))
                .env("SDD_AGENT", "a"),
        )
        .ok();
        assert_eq!(project.json("note show t")["note"]["checkpoint"], note);
    }
    project
        .sdd("note save u --agent a --input note.json")
        .fails(2, "the command names u");
    Run::fed(
        &mut project.command("note save t --agent a --progress -"),
        "two\nlines\n",
    )
    .ok();
    assert_eq!(project.progress("t"), "two\nlines");
    project
        .sdd("note save t --agent a --progress - --next -")
        .fails(2, "only one option can read standard input");
    project
        .sdd("note save t --agent a --progress p --next --json")
        .fails(2, "--next needs a text");
    project
        .sdd("note save t --agent a --progress p --next=--json --next '- a point'")
        .ok();
    assert_eq!(
        project.json("note show t")["note"]["checkpoint"]["next_steps"],
        json!(["--json", "- a point"])
    );
}

#[test]
fn a_wrong_payload_is_exit_2_and_names_the_field() {
    let server = StandIn::new(vec![held("t", "a")]);
    let project = server.sandbox();
    for (payload, message) in [
        (on_t(json!({"progress": " \n"})), "`progress` is blank"),
        (
            on_t(json!({})),
            "`progress` must be a string, and is missing",
        ),
        (
            on_t(json!({"progress": 80})),
            "`progress` must be a string, and is a number",
        ),
        (
            on_t(json!({"progress": "p", "decisions": "one"})),
            "`decisions` must be a list of strings",
        ),
        (
            on_t(json!({"progress": "p", "next_steps": ["a", {}]})),
            "`next_steps[1]` must be a string",
        ),
        (
            on_t(json!({"progress": "p", "nextSteps": []})),
            "did you mean `next_steps`?",
        ),
        (
            on_t(json!({"progress": "p", "files": []})),
            "did you mean `files_touched`?",
        ),
        (
            on_t(json!({"progress": "p", "questions": []})),
            "did you mean `open_questions`?",
        ),
        (on_t(json!({"progess": "p"})), "did you mean `progress`?"),
        (
            on_t(json!({"progress": "p", "mood": "fine"})),
            "its fields are",
        ),
        (
            on_t(json!({"progress": "p", "decisions": ["x".repeat(65_536)]})),
            "64 KiB; `decisions` has 65536",
        ),
        (
            on_t(json!({"progress": "x".repeat(2 << 20)})),
            "over the limit",
        ),
        (
            json!({"task_id": "t", "progress": "p"}),
            "put `progress` inside `checkpoint`",
        ),
        (
            json!({"task_id": 7, "checkpoint": {"progress": "p"}}),
            "`task_id` must be a string",
        ),
        (
            json!({"task_id": "t", "checkpoint": {}, "amend": "yes"}),
            "`amend` must be a boolean",
        ),
        (json!([]), "must be an object"),
    ] {
        submit(&project, payload).fails(2, message);
    }
    submit(
        &project,
        r#"{"task_id": "t", "checkpoint": {"progress": "a", "progress": "b"}}"#,
    )
    .fails(2, "duplicate field `progress`");
    submit(&project, "[".repeat(100_000)).fails(2, "recursion limit");
    submit(&project, "").fails(2, "not valid JSON");
    assert!(project.files(".sdd").is_empty() && server.state().requests.is_empty());
    submit(
        &project,
        on_t(json!({"progress": "x".repeat(65_536), "decisions": null})),
    )
    .ok();
}

#[test]
fn a_note_with_a_secret_is_refused_and_nothing_of_it_is_stored() {
    let server = StandIn::new(vec![held("t", "a")]);
    let (project, secret) = (server.sandbox(), github_token());
    for field in ["decisions", "files_touched", "next_steps", "open_questions"] {
        submit(
            &project,
            on_t(json!({"progress": "p", field: ["fine", format!("use {secret}")]})),
        )
        .fails(5, &format!("`{field}[1]` holds a GitHub token"))
        .never_says(&secret);
    }
    project
        .save("t", "a", &format!("Logged in with {TOKEN}"))
        .fails(5, "`progress` holds a credential of the task server");
    let vendors = ["sb_secret", "_QxWzKpLmNbVcRtYuHgFdSaJkZoEiUyTr"].concat();
    project
        .save("t", "a", &format!("Use {vendors}"))
        .fails(5, "holds a vendor's key")
        .never_says(&vendors);
    submit(&project, on_t(json!({"progress": "p", &secret: []})))
        .fails(2, "unknown field")
        .never_says(&secret);
    assert!(project.files(".sdd").is_empty() && server.state().requests.is_empty());
}

#[test]
fn an_id_never_escapes_the_folder_or_alters_a_url() {
    let long = "x".repeat(300);
    let ids = ["a?b=c#d", "%2e%2e", "ABC", "abc", "con", "a b:é*.", &long];
    let server = StandIn::new(ids.map(|id| held(id, "a")).to_vec());
    let project = server.sandbox();
    for id in ["..", "../../x", "t/release", "a\\b", "", "a\nb"] {
        for line in [
            "note save ID --agent a --progress p",
            "note show ID",
            "accept ID --agent a",
            "takeover approve ID",
        ] {
            project
                .sdd(&line.replace("ID", &format!("'{id}'")))
                .fails(2, "`task_id`");
        }
    }
    for agent in ["..", "a/b", "a&x=1", "'a\nb'", "é", "''"] {
        project.save("abc", agent, "p").fails(2, "an agent id");
    }
    assert!(server.state().requests.is_empty());

    for id in ids {
        project
            .save(&format!("'{id}'"), "a", id)
            .ok()
            .says("shared");
    }
    assert_eq!(ids.map(|id| project.progress(&format!("'{id}'"))), ids);
    assert_eq!(column(&json!(server.state().artifacts), "task_id"), ids);
    for path in project.files(".") {
        let path = path
            .strip_prefix(&project.root)
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        let is_portable = path
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '-' | '/'));
        assert!(
            path.starts_with(".git/") || path.starts_with(".sdd/notes/") && is_portable,
            "{path}"
        );
    }
}

#[test]
fn a_key_is_refused_however_it_is_written_down_and_its_lookalikes_are_not() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let key = ["q7Lm2xV9bR4tZ8cW", "1nK5pD3hG6sJ0yFe"].concat();
    for form in [
        "api_key: `%`",
        "**password**: %",
        r#"{\"api_key\": \"%\"}"#,
        "DEPLOY_TOKEN=%",
        "?token=%",
        "https://%@host/repo",
    ] {
        submit(&project, on_t(json!({"progress": form.replace('%', &key)})))
            .fails(5, "`progress` holds")
            .never_says(&key);
    }
    let harmless = [
        "postgres://user:pass@host/db",
        "secret: payments/prod/stripe-v2",
        "secret = base64UrlDecodeString(raw)",
    ];
    submit(
        &project,
        on_t(json!({"progress": "p", "decisions": harmless})),
    )
    .ok();
}
