//! The wheel, the archive and the GitHub action, on a machine that has no Rust. Run it with scripts/install-tests.sh.

#[path = "../support/mod.rs"]
mod support;

mod action;
mod recipes;
mod wheel;

use std::process::Command;

use support::Sandbox;

fn wheel() -> String {
    std::env::var("SDD_WHEEL").expect("no wheel to test: run scripts/install-tests.sh")
}

/// A shell in `project` that has Python, pipx and uv, and neither Rust nor this build of `sdd`.
fn shell(project: &Sandbox, script: &str) -> Command {
    let installers = std::env::var("SDD_INSTALLERS").expect("run scripts/install-tests.sh");
    let mut command = project.program("bash");
    command
        .args(["-e", "-o", "pipefail", "-c", script])
        .env("PATH", format!("{installers}:/usr/bin:/bin"));
    command.env("PIP_NO_INDEX", "1").env("UV_OFFLINE", "1");
    command
}
