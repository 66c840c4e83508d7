//! The push that the hooks leave behind, with the real pre-commit and git-lfs, and with a remote that hangs.

use crate::support::background::wait_until;
use crate::support::team::{Team, shift_clock};

fn wait_for(team: &Team, condition: &str) {
    let holds = || team.run("a", condition).code == Some(0);
    wait_until(holds, || condition.to_owned());
}

#[test]
fn it_wipes_no_edit_under_pre_commit_and_still_sends_large_files() {
    let programs = std::env::var("SDD_PRE_COMMIT").expect("run scripts/live-tests.sh");
    let team = Team::after("git lfs install; git lfs track '*.bin'; commit");
    // While its hook runs, pre-commit has taken the unstaged edits off the disk.
    team.sandbox.write(
        "../a/.pre-commit-config.yaml",
        "repos:\n- repo: local\n  hooks:\n  - {id: look, name: look, language: system, always_run: true, \
         pass_filenames: false, entry: cp old ../seen}\n",
    );
    team.ok(
        "a",
        &format!("commit; git push -q; {programs}/pre-commit install -f -t pre-push"),
    );
    team.ok("a", "echo Typed > old; sdd sync origin --auto on");
    assert_eq!(team.sandbox.read("../seen"), "Old\n");

    team.ok(
        "a",
        "rm ../seen; tool shell; echo Large > new.bin; tool step; stop",
    );
    wait_for(&team, "grep -rq Large ../origin.git/lfs");
    wait_for(
        &team,
        "git -C ../origin.git log --all --stat | grep -q new.bin",
    );
    team.ok("a", "sdd sync --auto off; test ! -e ../seen");
    team.ok("b", "unset SDD_AGENT; sdd resume --take");
    assert_eq!(team.read("b", "new.bin"), "Large\n");
    assert_eq!(team.view("b"), team.view("a"));
}

/// The remote of `a` takes a push, and then never answers. Each process that waits there adds its id to `../hung`.
fn with_a_remote_that_hangs() -> Team {
    let team = Team::new();
    team.ok("a", "sdd sync origin --auto on");
    team.sandbox.write(
        "../origin.git/hooks/pre-receive",
        "#!/bin/sh\necho $$ >> ../hung; exec tail -f /dev/null\n",
    );
    team.ok("origin.git", "chmod +x hooks/pre-receive");
    team
}

/// Counts the processes that are in the checkout `a` and sync it.
const PUSHES: &str = r#"$(for p in /proc/[0-9]*; do
    [ $p/cwd -ef . ] && tr '\0' ' ' < $p/cmdline | grep -q '^[^ ]*sd[d] sync' && echo; done 2> /dev/null | wc -l)"#;
const NOTHING_HANGS: &str = "! grep -qs tail /proc/$(cat ../hung)/cmdline";

#[test]
fn twenty_turns_leave_one_running_and_one_waiting_and_auto_off_ends_them() {
    let team = with_a_remote_that_hangs();
    team.ok("a", "echo 0 > old; stop");
    wait_for(&team, "test -s ../hung");
    team.ok("a", "for n in $(seq 20); do echo $n > old; stop; done");
    wait_for(&team, &format!("test {PUSHES} = 2"));
    assert_eq!(team.sandbox.read("../hung").lines().count(), 1);

    let later = shift_clock("+20");
    let warning = "the automatic sync has been waiting for";
    team.ok("a", &format!("{later}; sdd status")).warns(warning);
    team.ok("a", &format!("{later}; brief")).says(warning);

    team.ok("a", "sdd sync --auto off");
    wait_for(&team, &format!("test {PUSHES} = 0 && {NOTHING_HANGS}"));
    assert_eq!(team.ok("a", "sdd status").stderr, "");
}

#[test]
fn it_ends_with_its_children_at_its_time_limit() {
    let team = with_a_remote_that_hangs();
    team.ok("a", "echo 0 > old; save");
    let quick_clock = shift_clock("'+0 x60'");
    team.run(
        "a",
        &format!("{quick_clock}; setsid --wait sdd sync --auto now"),
    );
    wait_for(&team, &format!("test -s ../hung && {NOTHING_HANGS}"));
    team.ok("a", "sdd status")
        .warns("the remote gave no answer in 9 minutes");
}
