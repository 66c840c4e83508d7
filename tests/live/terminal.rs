//! What differs on a terminal. Python's `pty` module provides one.

use std::time::Duration;

use crate::support::background::Background;
use crate::support::bernstein::installed;
use crate::support::stand_in::StandIn;
use crate::support::*;

fn on_a_terminal(project: &Sandbox, no_color: &str) -> Run {
    let mut command = project.program(installed("python"));
    command.args(["-c", "import pty; pty.spawn(['sdd', 'checkpoint'])"]);
    Run::of(command.env("TERM", "xterm").env("NO_COLOR", no_color))
        .ok()
        .says("1 of 1 job done")
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let project = StandIn::new(many(1, &["done"])).sandbox();
    on_a_terminal(&project, "").says("\x1b[32m");
    on_a_terminal(&project, "1").never_says("\x1b[32m");
}

#[test]
fn a_slow_fetch_shows_progress_on_a_terminal_only() {
    let server = StandIn::faulty(many(1, &["done"]), |request, _| {
        if request.path() == "/tasks" {
            std::thread::sleep(Duration::from_secs(3));
        }
        None
    });
    let project = server.sandbox();
    on_a_terminal(&project, "").says("Asking http://");
    assert_eq!(project.sdd("checkpoint").ok().stderr, "");
}

#[test]
fn watch_draws_its_panel_in_place_and_ctrl_c_leaves_the_terminal_as_it_was() {
    let server = StandIn::new(many(1, &["open"]));
    let project = server.sandbox();
    let mut command = project.program(installed("python"));
    command
        .args([
            "-c",
            "import pty; pty.spawn(['bash', '-c', 'echo $$ > pid; exec sdd watch --interval 1s'])",
        ])
        .env("TERM", "xterm");
    let terminal = Background::start(command);
    terminal.wait_for("0 of 1 job done");
    server.state().tasks[0]["status"] = "done".into();
    terminal.wait_for("1 of 1 job done");
    project.shell("kill -INT $(cat pid)").ok();

    let screen = without_colour(&terminal.finish().stdout);
    let (first, second) = screen.split_once("\r\x1b[").unwrap();
    assert!(
        second.starts_with(&format!("{}A\x1b[J╭", first.lines().count())),
        "{screen}"
    );
    // No other code was sent, so there is no cursor to show again and no mode to leave.
    assert!(
        screen.matches('\x1b').count() == 2 && screen.ends_with("╯\r\n"),
        "{screen}"
    );
}

fn without_colour(text: &str) -> String {
    regex::Regex::new(r"\x1b\[[0-9;]*m")
        .unwrap()
        .replace_all(text, "")
        .into_owned()
}
