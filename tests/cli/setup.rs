//! Putting sdd into a client's project files, checking that, and taking it out.

use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::support::stand_in::StandIn;
use crate::support::*;

const CLIENTS: [&str; 5] = ["claude", "codex", "gemini", "cursor", "bernstein"];

/// Every folder and file outside `.git`, with its mode and content.
fn tree(project: &Sandbox) -> Vec<(String, u32, Option<String>)> {
    let paths = project.shell("find . -name .git -prune -o -print | sort");
    let describe = |path: &str| {
        let content = std::fs::read_to_string(project.root.join(path)).ok();
        (path.to_owned(), mode_of(project, path), content)
    };
    paths.ok().stdout.lines().map(describe).collect()
}

fn mode_of(project: &Sandbox, path: &str) -> u32 {
    project.root.join(path).metadata().unwrap().mode() & 0o777
}

fn with_seed() -> Sandbox {
    let project = Sandbox::using("");
    project.write("bernstein.yaml", "goal: Ship it\n");
    project
}

#[test]
fn each_client_gets_files_that_can_be_committed_and_loses_them_again() {
    for client in CLIENTS {
        let project = with_seed();
        let before = tree(&project);
        project
            .sdd(&format!("setup {client} --dry-run"))
            .ok()
            .says("Would create");
        project
            .sdd(&format!("setup {client} --check"))
            .fails(1, "not in order")
            .says("missing");
        assert_eq!(tree(&project), before);

        let mut setup = project.command(&format!("setup {client} --json"));
        let outcome = Run::of(
            setup
                .env("SDD_AGENT", "my-name")
                .env("BERNSTEIN_AUTH_TOKEN", TOKEN),
        )
        .ok()
        .json();
        let files: String = column(&outcome["files"], "path")
            .iter()
            .map(|path| format!("--- {path}\n{}", project.read(path)))
            .collect();
        assert_panel!(client, files);
        let again = project.json(&format!("setup {client}"));
        assert!(
            column(&again["files"], "change")
                .iter()
                .all(|change| *change == "unchanged")
        );
        project
            .sdd(&format!("setup {client} --check"))
            .ok()
            .says("starts a local list");

        project
            .sdd(&format!("setup {client} --remove"))
            .ok()
            .never_says("Left for you");
        assert_eq!(tree(&project), before);
    }
}

#[test]
fn the_users_own_keys_comments_layout_and_mode_stay_and_only_what_is_empty_goes_with_ours() {
    let json = "\u{feff}{\r\n\t// Mine\r\n\t\"mcpServers\": {\"other\": {\"command\": \"x\"}},\r\n\t\"permissions\": {\r\n\t\t\"allow\": [\r\n\t\t\t\"Bash(ls)\" // Harmless\r\n\t\t]\r\n\t},\r\n\t\"hooks\": {},\r\n}";
    let project = Sandbox::using("");
    let files = [
        (".mcp.json", "// Mine\n{}\n"),
        (".claude/settings.json", json),
        (".gemini/settings.json", json),
        (
            ".cursor/hooks.json",
            "{\"version\":1,\"hooks\":{\"stop\":[{\"command\":\"mine\"}]}}",
        ),
        (
            ".codex/config.toml",
            "# Mine\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = \"x\"   # Why",
        ),
        (
            "bernstein.yaml",
            "goal: Ship it   # Soon\nmcp_servers:\n    other: {command: x}\ncli: claude\n",
        ),
        (".sdd/project.md", "# Shop\n\nUse tabs.\n"),
    ];
    files
        .iter()
        .for_each(|(path, content)| project.write(path, content));
    project.shell("chmod 600 .claude/settings.json").ok();
    CLIENTS
        .iter()
        .for_each(|client| drop(project.sdd(&format!("setup {client}")).ok()));
    assert_panel!(
        "edited",
        project.read(".claude/settings.json").replace('\r', "")
    );
    assert_eq!(mode_of(&project, ".claude/settings.json"), 0o600);

    CLIENTS
        .iter()
        .for_each(|client| drop(project.sdd(&format!("setup {client} --remove")).ok()));
    for (path, content) in files {
        let words = |text: &str| match path.ends_with(".json") {
            true => text
                .replace(char::is_whitespace, "")
                .replace("\"hooks\":{},", ""),
            false => text.to_owned(),
        };
        assert_eq!(words(&project.read(path)), words(content));
    }
}

#[test]
fn what_the_user_adds_or_changes_later_stays() {
    let project = with_seed();
    project.shell(r#"sdd setup claude; sdd setup codex; perl -pi -e 's/"mcp__sdd"/$&, "Bash(ls)"/' .claude/settings.json
                     perl -pi -e 's/"mcp"/$&, "--agent", "me"/' .mcp.json; echo 'startup_timeout_sec = 5' >> .codex/config.toml"#).ok();
    let own = [".mcp.json", ".codex/config.toml"].map(|path| project.read(path));
    for line in ["claude", "codex", "claude --remove", "codex --remove"] {
        project
            .sdd(&format!("setup {line}"))
            .ok()
            .warns("an sdd entry of your own");
    }
    assert_eq!(
        [".mcp.json", ".codex/config.toml"].map(|path| project.read(path)),
        own
    );
    assert_eq!(
        read_json(project.root.join(".claude/settings.json")).to_string(),
        r#"{"permissions":{"allow":["Bash(ls)"]}}"#
    );
}

#[test]
fn a_file_that_cannot_be_edited_is_refused_and_no_other_is_written() {
    let secret = github_token();
    for (client, path, content, why) in [
        (
            "claude",
            ".claude/settings.json",
            "{\"a\": 1 \"b\": 2}",
            "not valid JSON",
        ),
        (
            "claude",
            ".claude/settings.json",
            "{\"hooks\": {\"Stop\": {}}}",
            "`hooks.Stop` is not a list",
        ),
        ("claude", ".claude/settings.json", "[]", "not a JSON object"),
        ("cursor", ".cursor/hooks.json", "{\0}\0", "not UTF-8"),
        (
            "codex",
            ".codex/config.toml",
            &format!("a = 1\ntoken = {secret}"),
            "not valid TOML on line 2",
        ),
        (
            "codex",
            ".codex/config.toml",
            "mcp_servers = { other = { command = 'x' } }",
            "as a table of its own",
        ),
        ("bernstein", "bernstein.yaml", "goal: [", "not valid YAML"),
        ("bernstein", "README.md", "No seed", "write it first"),
    ] {
        let project = Sandbox::using("");
        project.write(path, content);
        let before = tree(&project);
        project
            .sdd(&format!("setup {client}"))
            .fails(2, why)
            .never_says(&secret);
        project
            .sdd(&format!("setup {client} --check"))
            .fails(1, "not in order")
            .says(why);
        assert_eq!(tree(&project), before);
    }
}

#[test]
fn it_writes_nothing_outside_a_project() {
    let project = Sandbox::using("");
    project
        .shell("mkdir ../.claude; ln -s ../.claude .claude")
        .ok();
    project
        .sdd("setup claude")
        .fails(2, "leads out of the project");
    project
        .sdd("setup claude -C ..")
        .fails(2, "not in a project");
    assert!(project.files("../.claude").is_empty());
}

#[test]
fn a_check_tells_of_the_program_the_server_and_the_token() {
    let project = StandIn::new(vec![task("t", "open")]).sandbox();
    project
        .sdd("setup gemini")
        .ok()
        .says("Left for you: Start `gemini`");
    project
        .sdd("setup gemini --check")
        .ok()
        .says("1 task on the server");
    for (variable, value, subject, why) in [
        ("PATH", "", "sdd", "not on the PATH"),
        (
            "BERNSTEIN_AUTH_TOKEN",
            "wrong-token",
            "tasks",
            "credentials were rejected",
        ),
        (
            "BERNSTEIN_SERVER_URL",
            &socket::refusing_url(),
            "tasks",
            "cannot reach",
        ),
    ] {
        let checks = Run::of(
            project
                .command("setup gemini --check --json")
                .env(variable, value),
        )
        .fails(1, subject)
        .json()["checks"]
            .take();
        let is_it = |check: &Value| {
            check["subject"] == subject
                && check["ok"] == false
                && check["finding"].as_str().unwrap().contains(why)
        };
        assert!(checks.as_array().unwrap().iter().any(is_it), "{checks}");
    }
}

#[test]
fn an_installed_hook_lets_the_client_go_on_where_sdd_is_missing() {
    let project = Sandbox::using("");
    project.sdd("setup gemini").ok();
    let hooks = read_json(project.root.join(".gemini/settings.json"))["hooks"].take();
    for hook in hooks.as_object().unwrap().values() {
        assert_eq!(
            project
                .shell(&format!(
                    "PATH=; {}",
                    hook[0]["hooks"][0]["command"].as_str().unwrap()
                ))
                .ok()
                .stdout,
            ""
        );
    }
}

#[test]
fn one_set_up_for_the_user_is_in_the_home_folder_alone_and_can_be_removed() {
    for (client, file) in [
        ("claude", ".claude.json"),
        ("codex", ".codex/hooks.json"),
        ("gemini", ".gemini/settings.json"),
        ("cursor", ".cursor/hooks.json"),
    ] {
        let project = Sandbox::without_git();
        let own = "{\n  \"mine\": true\n}\n";
        project.write("../dotfiles/linked", own);
        project
            .shell(&format!(
                "cd ..; mkdir -p $(dirname {file}); ln -s $PWD/dotfiles/linked {file}"
            ))
            .ok();
        let setup = |flags: &str| project.sdd(&format!("setup {client} --user {flags}"));
        setup("--check").fails(1, "not in order");
        setup("").ok();
        setup("--check").ok();
        assert!(project.read("../dotfiles/linked").contains("sdd"));
        assert!(project.files(".").is_empty());
        setup("--remove").ok();
        assert_eq!(project.read("../dotfiles/linked"), own);
        assert_eq!(project.files("..").len(), 2, "{client}");
    }
    let project = with_seed();
    project
        .sdd("setup bernstein --user")
        .fails(2, "for each project");
    project
        .shell("CLAUDE_CONFIG_DIR=$HOME/elsewhere sdd setup claude --user")
        .ok();
    assert_eq!(project.files("../elsewhere").len(), 2);
}

#[test]
fn a_released_set_up_fails_the_check_and_is_upgraded_or_removed() {
    let released = || {
        let project = Sandbox::using("");
        project
            .shell(&format!("cp -r '{}/.' .", fixture("formats/v1-setup")))
            .ok();
        project
    };
    for client in CLIENTS {
        let project = released();
        let setup = |flags: &str| {
            project
                .sdd(&format!("setup {client} {flags}"))
                .ok()
                .never_says("of your own")
        };
        project
            .sdd(&format!("setup {client} --check"))
            .fails(1, "not in order");
        let upgraded = setup("--json").json()["files"].take();
        setup("--check");

        let fresh = with_seed();
        fresh.sdd(&format!("setup {client}")).ok();
        for path in column(&upgraded, "path") {
            if path.ends_with(".json") && client != "bernstein" {
                assert_eq!(
                    read_json(project.root.join(path)),
                    read_json(fresh.root.join(path))
                );
            }
        }
    }
    let project = released();
    for client in CLIENTS {
        project.sdd(&format!("setup {client} --remove")).ok();
    }
    assert_eq!(project.git("ls-files --others"), "bernstein.yaml");
}

#[test]
fn a_removal_leaves_no_broken_file_and_deletes_none_of_the_users_and_says_what_stays() {
    let project = with_seed();
    let own = "{\n  \"version\": 1,\n  \"mine\": true\n}\n";
    project.write(".cursor/hooks.json", own);
    project
        .shell("for client in claude cursor bernstein; do sdd setup $client; done")
        .ok();
    project.write(".mcp.json", project.read(".mcp.json").trim_end());
    let prettier = project
        .read("bernstein.yaml")
        .replace("{command", "{ command");
    project.write("bernstein.yaml", prettier);

    project
        .shell("sdd setup claude --remove; sdd setup cursor --remove")
        .ok();
    assert!(!project.root.join(".mcp.json").exists());
    assert_eq!(project.read(".cursor/hooks.json"), own);
    project
        .sdd("setup bernstein --remove")
        .ok()
        .warns("bernstein.yaml still has the entry");
}

#[test]
fn another_programs_server_or_folder_is_not_taken_for_ours() {
    for (client, path, content) in [
        (
            "claude",
            ".mcp.json",
            r#"{"mcpServers": {"sdd": {"command": "npx", "args": ["sdd-mcp"]}}}"#,
        ),
        (
            "codex",
            ".codex/config.toml",
            "[mcp_servers.sdd]\ncommand = 'sdd'\nargs = ['serve']",
        ),
        (
            "bernstein",
            "bernstein.yaml",
            "goal: Ship it\nmcp_servers:\n  sdd: {command: npx, args: [sdd-mcp]}\n",
        ),
    ] {
        let project = Sandbox::using("");
        project.write(path, content);
        let before = tree(&project);
        project
            .sdd(&format!("setup {client}"))
            .fails(2, "another program's");
        assert_eq!(tree(&project), before);
    }
    let project = Sandbox::without_git();
    project.write("../.sdd/settings", "Another tool's");
    for folder in [".", ".."] {
        project
            .sdd(&format!("setup claude -C {folder}"))
            .fails(2, "not in a project");
    }
    project.sdd("task add Mine --local").ok();
    assert_eq!(project.files("../.sdd").len(), 1);
}

#[test]
fn a_file_for_bernstein_that_git_ignores_is_warned_of() {
    let project = with_seed();
    project.write(".gitignore", ".sdd/\n");
    let run = project
        .sdd("setup bernstein")
        .ok()
        .warns("git ignores .sdd/project.md");
    project.shell(run.stderr.split('`').nth(1).unwrap()).ok();
    project
        .sdd("setup bernstein")
        .ok()
        .never_says("git ignores");
}

#[test]
fn another_program_called_sdd_on_the_path_is_named_and_a_copy_of_ours_is_not() {
    let project = Sandbox::using("");
    project.write("../bin/sdd", "#!/bin/sh\necho Spec-driven development\n");
    let setup = |flags: &str| {
        let sdd = sandbox::SDD;
        project.shell(&format!(
            "chmod +x ../bin/sdd; PATH=$HOME/bin:$PATH '{sdd}' setup claude {flags}"
        ))
    };
    setup("").ok().warns("another program called sdd");
    setup("--check").fails(1, "sdd").says("another program");
    let shim = format!("#!/bin/sh\nexec '{}' \"$@\"\n", sandbox::SDD);
    project.write("../bin/sdd", shim);
    setup("--check").ok();
}

#[test]
fn a_seed_that_cannot_take_the_server_is_refused_with_a_line_that_fits() {
    for seed in [
        "{\"goal\": \"Ship it\",\n \"mcp_servers\": {\"other\": {\"command\": \"x\"},\n  HERE\n}}\n",
        "base: &base\n  mcp_servers:\n    other: {command: x}\n    HERE\n<<: *base\ngoal: Ship it\n",
    ] {
        let project = Sandbox::using("");
        project.write("bernstein.yaml", seed.replace("HERE", ""));
        let refused = project.sdd("setup bernstein --json").fails(2, "by hand");
        let error: Value = serde_json::from_str(&refused.stderr).unwrap();
        let message = error["error"]["message"].as_str().unwrap();
        let edited = seed.replace("HERE", message.lines().last().unwrap());
        project.write("bernstein.yaml", &edited);
        project
            .shell("sdd setup bernstein; sdd setup bernstein --check")
            .ok();
        assert_eq!(project.read("bernstein.yaml"), edited);
    }
}

const WORK: &str = "sdd task add Refunds --accept; sdd note save --progress Half";
const ADDED_IN_SDD: &str = "add --all --dry-run .sdd";

#[test]
fn records_stay_out_of_commits_until_the_last_client_is_removed() {
    let project = Sandbox::using("");
    project.write(".gitignore", "*.log\n");
    project.write(".sdd/tasks/anothers.json", "{}");
    project
        .shell(&format!(
            "sdd setup claude; sdd setup codex; {WORK}; sdd setup claude --remove"
        ))
        .ok();
    assert_eq!(project.git(ADDED_IN_SDD), "add '.sdd/tasks/anothers.json'");
    project.sdd("setup codex --remove").ok();
    assert_eq!(project.read(".gitignore"), "*.log\n");
}

#[test]
fn a_set_up_for_the_user_keeps_records_out_too_and_neither_does_where_they_are_committed() {
    let start = "echo {} | sdd hook claude start";
    for setup in ["sdd setup claude", "sdd setup claude --user"] {
        let project = Sandbox::using("");
        project.shell(&format!("{setup}; {start}; {WORK}")).ok();
        assert_eq!(project.git(ADDED_IN_SDD), "", "{setup}");

        let project = Sandbox::using("");
        project
            .shell(&format!(
                "{WORK}; git add -A; git commit -qm Records; {setup}; {start}; sdd note save --progress More"
            ))
            .ok();
        assert!(project.git(ADDED_IN_SDD).contains("/note-"), "{setup}");
    }
}
