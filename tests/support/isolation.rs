//! Runs a test where it can reach no other process and no network.

use std::process::Command;

use super::repository;

const INSIDE: &str = "SDD_TEST_IS_ISOLATED";
/// Where the programs under test are installed, and how many seeds to play.
const PASSED_ON: [&str; 5] = [
    "SDD_BERNSTEIN_ENV",
    "SDD_CLIENTS",
    "SDD_PLAYWRIGHT",
    "SDD_KILL_SEEDS",
    "SDD_SEEDS",
];

pub fn is_isolated() -> bool {
    std::env::var_os(INSIDE).is_some()
}

/// Starts the calling test again in namespaces of its own, with an empty environment, and runs `test` there.
pub fn isolated(test: impl FnOnce()) {
    if is_isolated() {
        return test();
    }
    let (is_success, text) = run_again(&[
        "--exact",
        std::thread::current().name().unwrap(),
        "--nocapture",
    ]);
    assert!(is_success && text.contains(" 1 passed"), "{text}");
    print!("{text}");
}

/// Runs this program in those namespaces. Returns whether it has succeeded, and what it has printed.
pub fn run_again(arguments: &[&str]) -> (bool, String) {
    let (scratch, this) = (
        tempfile::tempdir().unwrap(),
        std::env::current_exe().unwrap(),
    );
    let mut command = Command::new("unshare");
    command
        .env_clear()
        .env(INSIDE, "1")
        .env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin")
        .env("TMPDIR", scratch.path());
    command.envs(std::env::vars().filter(|(name, _)| PASSED_ON.contains(&name.as_str())));
    command.args([
        "--map-root-user",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]);
    // Some clients use /tmp whatever TMPDIR says. It cannot be covered if this project is in it.
    let is_in_tmp = [repository(), &this]
        .iter()
        .any(|path| path.starts_with("/tmp"));
    let own_tmp = if is_in_tmp {
        "true"
    } else {
        r#"mount --bind "$TMPDIR" /tmp && TMPDIR=/tmp"#
    };
    // The shell stays, as the first process, to collect the daemons that die.
    command.args([
        "bash",
        "-c",
        &format!(r#"ip link set lo up && {own_tmp} && "$@"; exit $?"#),
        "bash",
    ]);
    command.arg(this).args(arguments);
    let output = command.output().expect("this test needs `unshare`");
    let texts = [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    (output.status.success(), texts.concat())
}
