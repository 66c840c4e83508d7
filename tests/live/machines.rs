//! A person goes back and forth between two clones, and a real client is killed in each before they leave it.

use std::time::Duration;

use crate::support::background::wait_until;
use crate::support::clients::{self, CLIENTS, allow_everything};
use crate::support::isolation::isolated;
use crate::support::model::Step;
use crate::support::*;

/// The branch, the commits, what is uncommitted, and every file.
const STATE: &str =
    "git branch --show-current; git log --format=%H; git status --short; git grep --untracked ''";

/// The client commits one edit, leaves another uncommitted, and is killed while its next command runs.
fn work_until_killed(project: &Sandbox, machine: &str, client: &str, leg: usize) {
    let folder = project.root.with_file_name(machine);
    let script = vec![
        Step::Shell(format!(
            "echo {leg} | tee -a pages; git add -A; git commit -qm 'Page {leg}'"
        )),
        Step::Shell(format!("echo Draft {leg} | tee -a pages draft-{leg}")),
        Step::Shell(format!("touch $HOME/waits-{leg}; sleep 600")),
    ];
    let arguments = [&["Write the next page"], allow_everything(client)].concat();
    let (_model, running) = clients::start(project, &folder, client, &arguments, script);
    let waits = project.root.with_file_name(format!("waits-{leg}"));
    wait_until(|| waits.exists(), || running.output());
    project
        .shell(&format!("kill -KILL -- -{}", running.pid()))
        .ok();
    assert_eq!(running.finish().code, None);
}

#[test]
fn two_clones_go_there_and_back_three_times_and_nobody_syncs_by_hand() {
    isolated(|| {
        let project = Sandbox::using("");
        project
            .shell(
                "for client in claude codex gemini; do sdd setup $client; done
                 git add -A; git commit -qm 'Set up sdd'; git clone -q --bare . ../origin.git
                 for machine in laptop desktop; do git clone -q ../origin.git ../$machine; done
                 cd ../laptop; git switch -qc guide; sdd task add 'Write the guide' --accept
                 sdd sync --auto on; sdd -C ../desktop sync --auto on",
            )
            .ok();
        let on = |machine: &str, script: &str| project.shell(&format!("cd ../{machine}; {script}"));

        let (mut from, mut to) = ("laptop", "desktop");
        for (leg, client) in CLIENTS.into_iter().cycle().take(6).enumerate() {
            work_until_killed(&project, from, client, leg);
            // Within a turn the hooks push once a minute, so the last step is sent after the client has died.
            let is_sent = format!(
                "git for-each-ref --format='%(objectname):draft-{leg}' | git cat-file --batch"
            );
            let draft = format!("Draft {leg}");
            let has_arrived = || {
                std::thread::sleep(Duration::from_secs(1));
                on("origin.git", &is_sent).stdout.contains(&draft)
            };
            wait_until(has_arrived, || format!("{client} pushed nothing"));

            on(to, "sdd resume --take").ok();
            let state = on(to, STATE).ok().says(&draft).says("guide").stdout;
            assert_eq!(state, on(from, STATE).ok().stdout, "after {client}");
            (from, to) = (to, from);
        }
        on(from, "git log --oneline").ok().says("Page 5");
    });
}
