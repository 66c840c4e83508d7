//! Work that a sync must not leave behind, and files that must not travel with it.

use crate::machines::{person, remote_has};
use crate::support::team::Team;

/// A person has the task in `a`, on the branch `feature`, and has synced a new file.
fn begun() -> Team {
    let team = Team::new();
    team.ok("a", "give --no-work");
    as_person(
        &team,
        "a",
        "git switch -qc feature; sdd resume $T; echo One > new; sdd sync",
    );
    team
}

#[track_caller]
fn as_person(team: &Team, checkout: &str, script: &str) -> crate::support::Run {
    person(team, checkout, script).ok()
}

#[test]
fn the_remote_of_the_automatic_sync_is_that_of_every_sync() {
    let team = begun();
    let choose = "git remote add private ../private.git; sdd sync private --auto on";
    as_person(
        &team,
        "a",
        &format!("git init -q --bare ../private.git; {choose}; echo Private > new; sdd sync"),
    );
    as_person(&team, "b", &format!("{choose}; sdd resume --take")).says("Remote  private");
    assert_eq!(team.read("b", "new"), "Private\n");
    assert!(!remote_has(&team, "Private"));
}

#[test]
fn a_file_that_is_ignored_before_the_sync_stays_here() {
    for (first, rules) in [("save", ".gitignore"), ("stop", ".git/info/exclude")] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("echo Customers > dump.sql; {first}; echo dump.sql >> {rules}; sdd sync"),
        );
        assert!(!remote_has(&team, "Customers"), "{first}");
    }
}

#[test]
fn edits_that_were_here_before_are_named_and_stay_until_the_task_is_worked_on() {
    let team = begun();
    as_person(
        &team,
        "b",
        "echo Diary > diary; sdd resume --take; sdd sync",
    )
    .says("go with this task from now on (1)\n· diary");
    assert!(!remote_has(&team, "Diary"));
}

#[test]
fn work_that_was_never_synced_goes_on_once_its_checkout_takes_the_task_back() {
    for keep in ["true", "git add forgotten; git commit -qm Forgotten"] {
        let team = begun();
        as_person(&team, "a", &format!("echo Late > forgotten; {keep}"));
        as_person(&team, "b", "sdd resume --take; echo Two > new; sdd sync");
        as_person(&team, "a", "sdd resume --take");
        as_person(&team, "c", "sdd resume --take");
        assert_eq!(team.ok("c", "cat new forgotten").stdout, "Two\nLate\n");
    }
}

#[test]
fn a_file_that_comes_to_be_left_out_is_named_on_both_machines() {
    let team = begun();
    let secret = format!("echo {} >> new; sdd sync", crate::support::github_token());
    as_person(&team, "a", &secret).says("no capture may have them (1)\n· new");
    let work = as_person(&team, "b", "sdd resume --take --json").json()["work"].take();
    assert_eq!(work["skipped"][0]["is_older"], true);
}

#[test]
fn the_edits_of_one_task_stay_its_own_when_another_is_taken_or_refused() {
    for (commit, code) in [("true", 0), ("commit", 5)] {
        let team = begun();
        as_person(&team, "a", &format!("{commit}; sdd sync"));
        let add = "git switch -qc other; sdd task add Other --accept --json";
        let other =
            as_person(&team, "c", &format!("sdd sync > /dev/null; {add}")).json()["task_id"].take();
        as_person(&team, "c", "echo Other > other; sdd sync");
        as_person(&team, "b", "sdd resume --take $T; echo Two >> new");
        let second = person(&team, "b", &format!("sdd resume --take {other}"));
        assert_eq!(second.code, Some(code), "{second:?}");
        if code != 0 {
            as_person(&team, "b", "echo Three >> new");
        }
        as_person(&team, "b", "sdd sync");
        as_person(&team, "a", "sdd resume --take $T");
        assert_eq!(team.read("a", "new"), team.read("b", "new"));
    }
}

#[test]
fn a_sync_captures_every_worktree_and_names_a_branch_that_is_ahead() {
    let team = begun();
    as_person(
        &team,
        "a",
        "echo Two > new; commit; git switch -q main; sdd sync",
    )
    .warns("the latest commits on feature are not in the work");
    as_person(&team, "a", "git switch -q feature; sdd sync").never_says("latest commits");

    as_person(
        &team,
        "a",
        "git worktree add -q ../w; cd ../w; sdd task add Other --accept; echo Elsewhere > other",
    );
    as_person(&team, "a", "sdd sync");
    assert!(remote_has(&team, "Elsewhere"));
}

#[test]
fn a_copy_of_a_clone_does_not_replace_the_work_of_the_original() {
    let team = begun();
    as_person(
        &team,
        "a",
        "cp -Rp . ../copy; cd ../copy; echo Copy > copied; sdd sync",
    );
    as_person(&team, "a", "echo Original > original; sdd sync");
    as_person(&team, "b", "sdd resume --take").says("left other work");
    let files =
        "git for-each-ref --format='%(refname)' refs/sdd/work | xargs -n 1 git ls-tree --name-only";
    team.ok("origin.git", files).says("copied").says("original");
}

#[test]
fn a_branch_that_was_rewritten_elsewhere_has_a_way_out_that_keeps_the_commits() {
    let team = begun();
    as_person(&team, "a", "commit; echo Loose > loose; sdd sync");
    as_person(
        &team,
        "b",
        "sdd resume --take; echo Two > new; git commit -qa --amend -m Amended; echo Looser > loose; sdd sync",
    );
    let refused = person(&team, "a", "sdd resume --take").fails(5, "the task is yours");
    team.paste("a", &refused, "set the old one aside").ok();
    as_person(&team, "a", "sdd resume --take");
    let state = "git branch --show-current; git rev-parse HEAD; git status --short; cat new loose";
    assert_eq!(team.ok("a", state).stdout, team.ok("b", state).stdout);

    as_person(&team, "a", "rm loose; echo Bad > bad; commit Bad; sdd sync");
    as_person(
        &team,
        "b",
        "sdd resume --take; git reset -q --hard HEAD~; sdd sync",
    );
    let taken = as_person(&team, "a", "sdd resume --take");
    team.paste("a", &taken, "dropped on purpose").ok();
    assert_eq!(
        team.ok("a", "git log -1 --format=%s; git status --short")
            .stdout,
        "Amended\n"
    );
}
