//! Help, completions and wrong command lines.

use serde_json::Value;

use crate::support::*;

#[test]
fn every_command_has_help_with_an_example() {
    let project = Sandbox::without_git();
    let mut pending = vec![String::new()];
    let mut seen = 0;
    while let Some(command) = pending.pop() {
        let help = project
            .sdd(&format!("{command} --help"))
            .ok()
            .says("Example")
            .says(&format!("sdd{command} "))
            .stdout;
        let commands = help.split("\n\n").skip(2).take_while(|section| {
            !section.starts_with("Options:") && !section.starts_with("Arguments:")
        });
        let listed = commands
            .filter(|section| command.is_empty() || section.starts_with("Commands:"))
            .flat_map(|section| section.lines().skip(1));
        let names = listed
            .filter(|line| !line.starts_with("   "))
            .filter_map(|line| line.split_whitespace().next());
        pending.extend(
            names
                .filter(|name| *name != "help")
                .map(|name| format!("{command} {name}")),
        );
        seen += 1;
    }
    assert!(seen > 30);
    project
        .sdd("--version")
        .ok()
        .says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        Sandbox::without_git()
            .sdd(&format!("completions {shell}"))
            .ok()
            .says("skip-unchanged");
    }
}

#[test]
fn wrong_usage_is_exit_2() {
    let project = Sandbox::without_git();
    project.sdd("").fails(2, "Usage: sdd");
    project.sdd("checkpoint --gaol x").fails(2, "--goal");
    project
        .sdd("checkpoint --offline --from x")
        .fails(2, "cannot be used with");
    project
        .sdd("checkpoint --fail-on sloppy")
        .fails(2, "unfinished");
    project
        .sdd(&format!("checkpoint {TOKEN}"))
        .fails(2, "[REDACTED]");
    for timeout in ["0", "-1", "nan", "1e99", "soon"] {
        project
            .sdd(&format!("checkpoint --timeout={timeout}"))
            .fails(2, "above zero");
    }
}

#[test]
fn under_json_an_error_is_a_json_object() {
    let project = Sandbox::without_git();
    for (line, kind, code) in [
        ("checkpoint --json", "server", 3),
        ("show --format json", "other", 1),
        ("list --nope --json", "invalid_input", 2),
    ] {
        let run = project.sdd(line).fails(code, "");
        let error = serde_json::from_str::<Value>(&run.stderr).unwrap()["error"].take();
        assert_eq!(
            (&*run.stdout, &error["kind"], &error["exit_code"]),
            ("", &kind.into(), &code.into())
        );
        assert!(error["message"].is_string() && error["hints"][0].is_string());
    }
}

#[test]
fn text_may_start_with_a_hyphen_but_an_option_is_not_taken_for_it() {
    let project = Sandbox::new();
    project.write_journal(&[]);
    for (option, goal) in [
        ("--goal '- ship it'", "- ship it"),
        ("--goal --force", "--force"),
        ("--goal=--json", "--json"),
    ] {
        assert_eq!(
            project.json(&format!("checkpoint --offline {option}"))["goal"],
            goal
        );
    }
    for line in [
        "--goal --json",
        "--goal --offline",
        "--goal --fail-on=failed",
    ] {
        project
            .sdd(&format!("checkpoint {line}"))
            .fails(2, "--goal needs a text");
    }
}

#[test]
fn a_command_that_takes_a_task_over_is_not_suggested_with_a_source_that_cannot_do_that() {
    let project = Sandbox::new();
    let journal = fixture("sample-run.jsonl");
    project.write(".sdd/runtime/tasks.jsonl", std::fs::read(journal).unwrap());
    project
        .sdd("resume 5b04 --offline")
        .fails(5, "`sdd resume 5b04e3e6341d --take`");
    project
        .sdd("takeover request 5b04 --offline")
        .ok()
        .says("sdd takeover approve 5b04e3e6341d --for project-")
        .never_says("--offline");
}
