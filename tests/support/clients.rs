//! The real agent clients, run without a terminal against a scripted model.
//!
//! Each has the project's own copy, a scratch home and a made-up key. The settings here are a person's: the model's
//! address, and the trust that `sdd setup` leaves to them.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::background::Background;
use super::model::{Model, Step};
use super::{Sandbox, isolation, sandbox};

const KEY: &str = "made-up";

/// Runs one session of `client` in `folder`, and returns the requests that its model got.
pub fn session(
    project: &Sandbox,
    folder: &Path,
    client: &str,
    arguments: &[&str],
    script: Vec<Step>,
) -> Vec<String> {
    assert!(
        isolation::is_isolated(),
        "a client runs only inside `isolated`"
    );
    let programs = PathBuf::from(
        std::env::var_os("SDD_CLIENTS")
            .expect("no clients to test with: run scripts/live-tests.sh"),
    );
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
            project.write(
                "../.claude.json",
                json!({"projects": {place: {"hasTrustDialogAccepted": true}}}).to_string(),
            );
            command
                .env("ANTHROPIC_BASE_URL", &model.url)
                .env("ANTHROPIC_API_KEY", KEY);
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
            project.write("../.codex/config.toml", settings);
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
            project.write("../.gemini/settings.json", settings.to_string());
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
    command.args(arguments);
    let run = Background::start(command).finish().ok();
    // Shown only if the test fails.
    println!("--- {client}\n{}{}", run.stdout, run.stderr);
    model.requests()
}
