//! The real agent clients, run without a terminal against a scripted model.
//!
//! Each has the project's own copy, a scratch home and a made-up key. The settings here are a person's: the model's
//! address, and the trust that `sdd setup` leaves to them.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::background::Background;
use super::model::{Model, Step};
use super::{Sandbox, isolation, sandbox, with};

const KEY: &str = "made-up";

pub const CLIENTS: [&str; 3] = ["claude", "codex", "gemini"];

/// The folder that has the project's own copies.
pub fn programs() -> PathBuf {
    let folder = std::env::var_os("SDD_CLIENTS");
    PathBuf::from(folder.expect("no clients to test with: run scripts/live-tests.sh"))
}

/// The arguments that let `client` run commands and write files unasked.
pub fn allow_everything(client: &str) -> &'static [&'static str] {
    match client {
        "claude" => &["--allowedTools", "Bash,Write,EnterWorktree"],
        "codex" => &["--sandbox", "danger-full-access"],
        _ => &["--allowed-tools", "run_shell_command,write_file"],
    }
}

/// Runs one session of `client` in `folder`, and returns the requests that its model got.
pub fn session(
    project: &Sandbox,
    folder: &Path,
    client: &str,
    arguments: &[&str],
    script: Vec<Step>,
) -> Vec<String> {
    let (model, running) = start(project, folder, client, arguments, script);
    let run = running.finish().ok();
    // Shown only if the test fails.
    println!("--- {client}\n{}{}", run.stdout, run.stderr);
    model.requests()
}

/// The client leads a process group, so that it can be killed with all that it has started.
pub fn start(
    project: &Sandbox,
    folder: &Path,
    client: &str,
    arguments: &[&str],
    script: Vec<Step>,
) -> (Model, Background) {
    assert!(
        isolation::is_isolated(),
        "a client runs only inside `isolated`"
    );
    let programs = programs();
    let (model, mut command) = (Model::start(script), project.program(programs.join(client)));
    let folders = [
        &programs,
        Path::new(sandbox::SDD).parent().unwrap(),
        "/usr/bin".as_ref(),
        "/bin".as_ref(),
    ];
    command
        .current_dir(folder)
        .env("PATH", std::env::join_paths(folders).unwrap())
        .env("TMPDIR", std::env::temp_dir());
    let place = folder.to_str().unwrap();
    match client {
        "claude" => {
            let trust = json!({"projects": {place: {"hasTrustDialogAccepted": true}}});
            add_settings(project, "../.claude.json", trust);
            command
                .env("ANTHROPIC_BASE_URL", &model.url)
                .env("ANTHROPIC_API_KEY", KEY)
                .env("CLAUDE_CODE_MAX_RETRIES", "0");
            command
                .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
                .arg("-p");
        }
        "codex" => {
            let settings = format!(
                "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n\
                 [model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\nenv_key = 'MODEL_KEY'\nwire_api = 'responses'\n\
                 [projects.'{place}']\ntrust_level = 'trusted'\n",
                model.url
            );
            let path = "../.codex/config.toml";
            let earlier = std::fs::read_to_string(project.root.join(path)).unwrap_or_default();
            let servers = earlier.find("[mcp_servers").map_or("", |at| &earlier[at..]);
            project.write(path, settings + servers);
            // A person trusts each hook in the terminal interface, which this flag stands in for.
            command
                .env("MODEL_KEY", KEY)
                .args(["exec", "--dangerously-bypass-hook-trust"]);
        }
        "gemini" => {
            let settings = json!({
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                "privacy": {"usageStatisticsEnabled": false},
            });
            add_settings(project, "../.gemini/settings.json", settings);
            project.write(
                "../.gemini/trustedFolders.json",
                json!({place: "TRUST_FOLDER"}).to_string(),
            );
            command
                .env("GOOGLE_GEMINI_BASE_URL", &model.url)
                .env("GEMINI_API_KEY", KEY)
                .env("GEMINI_MODEL", "gemini-2.5-pro")
                .arg("-p");
        }
        other => panic!("{other} cannot be run"),
    }
    command.args(arguments).process_group(0);
    (model, Background::start(command))
}

/// Adds `settings` to a file of the home folder, which `sdd setup --user` may have written to.
fn add_settings(project: &Sandbox, path: &str, settings: Value) {
    let earlier = std::fs::read(project.root.join(path)).unwrap_or(b"{}".to_vec());
    let earlier = serde_json::from_slice(&earlier).unwrap();
    project.write(path, with(earlier, settings).to_string());
}
