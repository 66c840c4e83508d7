//! The MCP server, spoken to in raw JSON-RPC. The live suite uses the official client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::stand_in::StandIn;
use crate::support::*;

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    tools: Value,
}

impl Client {
    fn start(project: &Sandbox, agent: &str) -> Self {
        Self::of(project.command(&format!("mcp --agent {agent}")))
    }

    fn of(mut command: Command) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut client = Self {
            replies: BufReader::new(server.stdout.take().unwrap()),
            server,
            tools: Value::Null,
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(
            client.ask("initialize", hello)["result"]["serverInfo"]["name"],
            "sdd"
        );
        client.send(json!({"method": "notifications/initialized"}));
        client.tools = client.ask("tools/list", json!({}))["result"]["tools"].take();
        client
    }

    fn send(&mut self, message: Value) {
        self.send_line(&with(message, json!({"jsonrpc": "2.0"})).to_string());
    }

    fn send_line(&mut self, line: &str) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn send_save(&mut self, id: usize, progress: &str) {
        let arguments = json!({"checkpoint": {"progress": progress}});
        self.send(json!({"id": id, "method": "tools/call", "params": {"name": "checkpoint", "arguments": arguments}}));
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params}));
        self.reply()
    }

    fn reply(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The structured result, checked against the tool's output schema, or the text of its refusal.
    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        let mut result =
            self.ask("tools/call", json!({"name": name, "arguments": arguments}))["result"].take();
        if result["isError"] == true {
            return Err(result["content"][0]["text"].as_str().unwrap().to_owned());
        }
        let tool = self
            .tools
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["name"] == name)
            .unwrap();
        jsonschema::validate(&tool["outputSchema"], &result["structuredContent"]).unwrap();
        Ok(result["structuredContent"].take())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its input, on which it must end by itself.
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn the_tools_are_described_and_none_approves() {
    let client = Client::start(&Sandbox::new(), "a");
    assert_eq!(
        column(&client.tools, "name"),
        [
            "check_inbox",
            "accept_task",
            "checkpoint",
            "read_checkpoint",
            "request_takeover",
            "resume_task",
            "add_task",
            "finish_task"
        ]
    );
    let hints = |name: &str| {
        [0, 1, 2, 3, 4, 5, 6, 7].map(|n| client.tools[n]["annotations"][name].as_bool().unwrap())
    };
    assert_eq!(
        hints("readOnlyHint"),
        [true, false, false, true, false, false, false, false]
    );
    assert_eq!(
        hints("idempotentHint"),
        [true, true, false, true, true, true, false, false]
    );
    assert_eq!(hints("destructiveHint"), [false; 8]);
    let payload = &client.tools[2]["inputSchema"];
    let note = json!({"progress": "p", "decisions": [], "files_touched": [], "next_steps": [], "open_questions": []});
    assert!(jsonschema::is_valid(
        payload,
        &json!({"task_id": "t", "checkpoint": note, "wait_for_previous": true})
    ));
    assert!(jsonschema::is_valid(
        payload,
        &json!({"checkpoint": {"next_steps": ["More"]}, "amend": true})
    ));
    assert!(!jsonschema::is_valid(
        payload,
        &json!({"checkpoint": {"progress": "p", "mood": "fine"}})
    ));
    let all = client.tools.to_string();
    assert!(
        ["$schema", "$ref", "uint", "int64"]
            .iter()
            .all(|trap| !all.contains(trap)),
        "{all}"
    );
    assert!(
        client
            .tools
            .as_array()
            .unwrap()
            .iter()
            .all(|tool| tool["inputSchema"]["properties"].is_object())
    );
}

#[test]
fn the_tools_follow_the_same_rules_as_the_commands() {
    let project = StandIn::new(vec![task("t", "open")]).sandbox();
    let (mut a, mut b) = (Client::start(&project, "a"), Client::start(&project, "b"));
    let t = || json!({"task_id": "t"});
    let note = |checkpoint| json!({"task_id": "t", "checkpoint": checkpoint});
    assert!(
        a.call("checkpoint", note(json!({"progress": "p"})))
            .is_err_and(|error| error.contains("accept_task") && !error.contains("sdd "))
    );
    assert_eq!(a.call("accept_task", t()).unwrap()["state"], "accepted");
    assert!(
        a.call(
            "checkpoint",
            note(json!({"progress": "p", "next_step": []}))
        )
        .unwrap_err()
        .contains("`next_steps`?")
    );
    assert!(
        !a.call("checkpoint", note(json!({"progress": TOKEN})))
            .unwrap_err()
            .contains(TOKEN)
    );
    assert_eq!(
        a.call("checkpoint", note(json!({"progress": "x".repeat(30_000)})))
            .unwrap()["shared"],
        true
    );
    assert!(a.call("check_inbox", json!({})).unwrap().to_string().len() < 10_000);

    let reading = b.call("read_checkpoint", t()).unwrap();
    assert!(
        reading.to_string().len() < 10_000
            && reading["left_out"].to_string().contains("full: true")
    );
    let whole = b
        .call("read_checkpoint", json!({"task_id": "t", "full": true}))
        .unwrap();
    assert_eq!(whole["note"]["checkpoint"]["progress"], "x".repeat(30_000));
    assert!(
        b.call("accept_task", json!({"task_id": "t", "agent": "a"}))
            .unwrap_err()
            .contains("you are b")
    );
    assert_eq!(
        b.call("request_takeover", t()).unwrap()["takeover"]["holder"],
        "a"
    );
    assert!(
        b.call("checkpoint", note(json!({"progress": "p"})))
            .unwrap_err()
            .contains("approval")
    );
    assert_eq!(
        b.ask("tools/call", json!({"name": "approve_takeover"}))["error"]["code"],
        -32602
    );
}

#[test]
fn a_resumed_task_fits_the_budget_and_a_conflict_still_gives_the_brief() {
    let failed = with(
        task("t", "failed"),
        json!({"result_summary": "Why. ".repeat(2000)}),
    );
    let server = StandIn::new(vec![
        held("t", "a"),
        with(
            retry("u", "open", "t"),
            json!({"description": "é".repeat(20_000)}),
        ),
    ]);
    let project = server.sandbox();
    project.git("worktree add -q ../other");
    (0..300)
        .for_each(|n| project.write(&format!("../other/a-file-with-a-long-name-{n}"), "Theirs"));
    project
        .sdd("note save t -C ../other --agent a --progress Words --next Onward")
        .ok();
    server.state().tasks[0] = failed;
    project.write("a-file-with-a-long-name-7", "Mine");

    let mut client = Client::start(&project, "b");
    let refusal = client
        .call("resume_task", json!({"task_id": "u"}))
        .unwrap_err();
    assert!(
        ["a-file-with-a-long-name-7", "git stash", "Onward"]
            .iter()
            .all(|text| refusal.contains(text)),
        "{refusal}"
    );
    project.git("clean -qf a-file-with-a-long-name-7");
    let resumed = client.call("resume_task", json!({"task_id": "u"})).unwrap();
    assert!(
        resumed.to_string().len() < 10_000 && resumed["work"]["state"] == "restored",
        "{resumed}"
    );
    assert_eq!(project.read("a-file-with-a-long-name-299"), "Theirs");
}

#[test]
fn an_agent_adds_a_task_and_ends_it() {
    let server = StandIn::new(vec![task("first", "done")]);
    let project = server.sandbox();
    let mut client = Client::start(&project, "a");
    let added = client
        .call(
            "add_task",
            json!({"title": "Mine", "priority": "1", "after": r#"["first"]"#, "accept": "true"}),
        )
        .unwrap();
    assert_eq!(
        (&added["holder"], &added["depends_on"]),
        (&json!("a"), &json!(["first"]))
    );
    let waiting = client
        .call("add_task", json!({"title": "Later", "depends_on": "first"}))
        .unwrap();
    assert_eq!(waiting["depends_on"], json!(["first"]));
    for (arguments, why) in [
        (
            json!({"outcome": "done", "task": "other"}),
            "there is no task other",
        ),
        (
            json!({"outcome": "finished"}),
            "must be done, failed or released",
        ),
        (
            json!({"outcome": "failed", "reason": ""}),
            "needs a `reason`",
        ),
        (
            json!({"outcome": "released", "summary": "Words"}),
            "put those words in a checkpoint",
        ),
    ] {
        assert!(
            client
                .call("finish_task", arguments)
                .unwrap_err()
                .contains(why)
        );
    }
    assert_eq!(
        client
            .call(
                "finish_task",
                json!({"outcome": "done", "summary": "It works"})
            )
            .unwrap()["status"],
        "done"
    );
    let task = server.state().tasks[1].clone();
    assert_eq!(
        (&task["priority"], &task["result_summary"]),
        (&json!(1), &json!("It works"))
    );
}

#[test]
fn it_runs_with_no_agent_named_and_with_no_server_gives_what_it_knows() {
    let mut project = StandIn::new(vec![task("t", "open")]).sandbox();
    assert_eq!(project.sdd("mcp").ok().stdout, "");
    assert!(project.files(".sdd").is_empty());
    let holder = Client::of(project.command("mcp"))
        .call("accept_task", json!({"task_id": "t"}))
        .unwrap()["holder"]
        .take();
    assert_eq!(project.json("inbox")["agent"], holder);

    project.url = socket::refusing_url();
    let mut client = Client::of(project.command("mcp"));
    assert_eq!(
        client
            .call(
                "checkpoint",
                json!({"checkpoint": {"progress": "Half way"}})
            )
            .unwrap()["shared"],
        false
    );
    let error = client.call("check_inbox", json!({})).unwrap_err();
    assert!(
        [
            "cannot reach",
            "for your user",
            r#""local_only":true"#,
            "Half way"
        ]
        .iter()
        .all(|part| error.contains(part)),
        "{error}"
    );
}

#[test]
fn outside_any_project_it_says_so_and_makes_nothing() {
    let folder = Sandbox::without_git();
    let saved = Client::of(folder.command("mcp"))
        .call("checkpoint", json!({"checkpoint": {"progress": "Words"}}));
    assert!(saved.unwrap_err().contains("outside any project") && folder.files("").is_empty());
}

#[test]
fn calls_that_are_sent_without_waiting_take_effect_in_order_and_outlast_the_input() {
    let server = StandIn::faulty(vec![held("t", "a")], |request, _| {
        request
            .body
            .contains("slow")
            .then(|| std::thread::sleep(std::time::Duration::from_millis(300)));
        None
    });
    let project = server.sandbox();
    let mut client = Client::start(&project, "a");
    let texts = ["slow first", "2", "3", "4", "5", "slow last"];
    texts
        .iter()
        .enumerate()
        .for_each(|(id, text)| client.send_save(id, text));
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 5}}));
    drop(client.server.stdin.take());
    for id in 0..texts.len() {
        let reply = client.reply();
        assert_eq!(
            [
                &reply["id"],
                &reply["result"]["structuredContent"]["sequence"]
            ],
            [id, id + 1]
        );
    }
    assert_eq!(server.sandbox().progress("t"), "slow last");
}

#[test]
fn every_request_is_answered_however_it_is_broken() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let mut client = Client::start(&project, "a");
    let half_an_emoji = r#"{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "checkpoint", "arguments": {"checkpoint": {"progress": "\ud83d"}}}}"#;
    for (line, id, code) in [
        (half_an_emoji, json!(7), -32602),
        ("not JSON", Value::Null, -32700),
        (&"x".repeat(5 << 20), Value::Null, -32600),
        ("[1]", Value::Null, -32600),
        (r#"{"id": 8, "method": "tools/list"}"#, json!(8), -32600),
        (
            r#"{"jsonrpc": "2.0", "id": "nine", "method": "no/such"}"#,
            json!("nine"),
            -32601,
        ),
    ] {
        client.send_line(line);
        let reply = client.reply();
        assert_eq!(
            (&reply["id"], &reply["error"]["code"]),
            (&id, &json!(code)),
            "{reply}"
        );
    }
    assert!(
        client.ask("tools/call", json!({"name": "check_inbox", "arguments": 7}))["error"]
            .is_object()
    );
    client.send_line("");
    client.send(json!({"method": "notifications/unheard-of"}));
    assert_eq!(
        client.call("check_inbox", json!({})).unwrap()["tasks"][0]["note"],
        Value::Null
    );
}

#[test]
fn arguments_are_understood_as_real_clients_send_them() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let mut client = Client::start(&project, "a");
    client.call("check_inbox", Value::Null).unwrap();
    let note = json!({"progress": "[not a list]", "decisions": r#"["One", "Two"]"#, "next_steps": "", "open_questions": null});
    let receipt = client
        .call(
            "checkpoint",
            json!({"task_id": "", "checkpoint": note.to_string(), "wait_for_previous": true}),
        )
        .unwrap();
    assert_eq!(
        receipt["warnings"],
        json!(["ignored the unknown argument `wait_for_previous`"])
    );
    let amendment = json!({"checkpoint": {"next_steps": ["More"]}, "amend": "true"});
    assert_eq!(
        client
            .call("checkpoint", amendment.to_string().into())
            .unwrap()["warnings"],
        Value::Null
    );
    let expected = json!({"progress": "[not a list]", "decisions": ["One", "Two"], "files_touched": [], "next_steps": ["More"], "open_questions": []});
    assert_eq!(project.json("note show t")["note"]["checkpoint"], expected);

    for (arguments, message) in [
        (
            json!({"checkpoint": {"progress": "p", "task_progress": "- [ ] x"}}),
            "unknown field `task_progress`",
        ),
        (
            json!({"checkpoint": {"progress": "p"}, "decisions": ["Lost?"]}),
            "put `decisions` inside `checkpoint`",
        ),
    ] {
        assert!(
            client
                .call("checkpoint", arguments)
                .unwrap_err()
                .contains(message)
        );
    }
}

#[test]
fn every_result_fits_10000_bytes() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let (mut a, mut b) = (Client::start(&project, "a"), Client::start(&project, "b"));
    let list = |word: &str| {
        (0..40)
            .map(|n| format!("{word} {n} {}", "日".repeat(100)))
            .collect::<Vec<_>>()
    };
    for decisions in [list("Old"), list("New")] {
        let note = json!({"progress": "日".repeat(5000), "decisions": decisions, "next_steps": list("Step")});
        a.call("checkpoint", json!({"checkpoint": note})).unwrap();
    }
    let arguments = json!({"task_id": "t", "extra": 1});
    let mut results = ["check_inbox", "accept_task", "read_checkpoint"]
        .map(|tool| a.call(tool, arguments.clone()))
        .to_vec();
    results.push(b.call("request_takeover", arguments));
    for result in results
        .into_iter()
        .map(|result| result.unwrap().to_string())
    {
        assert!(
            result.len() < 10_000
                && result.contains("Step 0")
                && result.contains("earlier decisions"),
            "{result}"
        );
    }
}

#[test]
fn a_token_file_is_read_again_for_each_call() {
    let project = StandIn::new(Vec::new()).sandbox();
    project.write("token", "of-the-server-before");
    let mut client = Client::of(project.command("mcp --token-file token"));
    assert!(
        client
            .call("check_inbox", json!({}))
            .unwrap_err()
            .contains("401")
    );
    project.write("token", TOKEN);
    client.call("check_inbox", json!({})).unwrap();
}

#[test]
fn the_one_version_that_demands_batches_is_not_offered() {
    let hello = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let reply = Run::fed(&mut Sandbox::new().command("mcp"), format!("{request}\n")).json();
    assert_eq!(reply["result"]["protocolVersion"], "2024-11-05");
}

#[test]
fn a_name_in_another_style_is_not_ignored() {
    let (project, task_id) = Sandbox::with_local_task("Refunds");
    let mut client = Client::start(&project, "a");
    for name in ["dryRun", "dry-run"] {
        let resumed = client.call("resume_task", json!({"taskId": task_id, name: true}));
        assert_eq!(resumed.unwrap()["dry_run"], true);
    }
    assert_eq!(project.json("status")["tasks"][0]["status"], "open");
}
