//! People go on committing after their last capture, and then resume.

use crate::support::team::{LINES, Team};

const DRAFT: &str = "echo Draft > old; echo Debug >> lines; seq 30 > helper; save";
const TIDY: &str = "echo Final > old; git checkout -q lines; mv helper util; commit";

#[test]
fn what_a_later_commit_has_tidied_away_stays_away_and_is_named() {
    for (script, resume) in [
        (format!("git switch -qc feat; {DRAFT}; {TIDY}"), ""),
        (format!("{DRAFT}; git switch -qc feat; {TIDY}"), ""),
        (format!("{DRAFT}; {TIDY}; git pull -q --rebase"), ""),
        (
            format!("git switch -qc feat; {DRAFT}; {TIDY}; git switch -q main"),
            "--switch",
        ),
    ] {
        let team = Team::new();
        team.ok("project", "echo Up > up; commit; git push -q origin main");
        team.ok("a", &script);
        let resumed = team.ok("a", &format!("sdd resume $T {resume}"));
        team.ok("a", "sdd resume $T");
        assert_eq!(team.status("a"), "", "{script}");
        assert_eq!(team.read("a", "old"), "Final\n");
        team.paste("a", &resumed, "To bring them back").ok();
        assert_eq!(team.read("a", "lines"), format!("{LINES}Debug\n"));
    }
}

#[test]
fn edits_that_a_stash_or_a_reset_took_beside_a_commit_come_back() {
    for script in [
        "git commit -qm Part old; git reset -q --hard; sdd resume $T",
        "git stash -q -- lines; git commit -qam Part; sdd resume $T",
        "git commit -qm Part old; git stash -q; git switch -q main; sdd resume $T --switch",
    ] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("git switch -qc feat; {DRAFT}; echo Final > old; {script}"),
        );
        assert_eq!(team.status("a"), "M lines, ?? helper", "{script}");
        assert_eq!(team.read("a", "old"), "Final\n");
    }
}

#[test]
fn a_switch_back_to_a_branch_that_has_gone_on_keeps_the_edits_that_came_along() {
    let team = Team::new();
    team.ok(
        "a",
        &format!("git switch -qc feat; {DRAFT}; echo Final > old; git commit -qm Part old"),
    );
    team.ok("a", "git switch -q main; sdd resume $T --switch; give");
    assert_eq!(team.status("a"), "M lines, ?? helper");
    team.ok("b", "take");
    assert_eq!(team.status("b"), "M lines, M old, ?? helper");
    assert_eq!(team.read("b", "old"), "Final\n");
}

#[test]
fn a_branch_that_was_amended_here_is_not_taken_for_the_old_one() {
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Typo > old; commit; save");
    team.ok(
        "a",
        "echo Right > old; git commit -qa --amend -m Amended; git switch -q main",
    );
    let refused = team.run("a", "sdd resume $T --switch").fails(5, "feat");
    team.paste("a", &refused, "go to it").ok();
    team.ok("a", "sdd resume $T");
    assert_eq!(
        (&*team.status("a"), &*team.read("a", "old")),
        ("", "Right\n")
    );
}

#[test]
fn a_conflict_with_the_branch_is_settled_on_that_branch() {
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Draft > old; give");
    team.ok(
        "b",
        "git switch -qc feat; echo Other > old; commit; git switch -q main",
    );
    let refused = team.run("b", "take --switch").fails(5, "same lines of old");
    team.paste("b", &refused.never_says("--squash"), "go to it")
        .ok();
    team.run("b", "sdd resume $T")
        .fails(5, "git merge --squash");
}

#[test]
fn commits_that_were_pushed_after_the_last_capture_are_named() {
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Draft > old; give");
    team.ok("a", "echo Final > old; commit; git push -q origin feat");
    let taken = team.ok("b", "git fetch -q; take --switch");
    team.paste("b", &taken, "origin/feat has gone on")
        .ok()
        .says("+Final");
}

#[test]
fn a_commit_that_was_pushed_and_dropped_between_two_captures_gives_way_to_the_work() {
    for (before, after) in [("true", "true"), ("save", "true"), ("save", "commit")] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("{before}; echo Bad > bad; commit; git push -q origin HEAD:request"),
        );
        team.ok(
            "a",
            &format!("git reset -q --hard HEAD~; echo Good > good; {after}; give"),
        );
        team.ok("b", "git pull -q origin request; take");
        assert_eq!(team.status("b"), "D bad, ?? good", "{before}; {after}");
    }
}

#[test]
fn a_commit_from_before_a_pull_that_merged_gives_way_to_the_work() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feat; echo One > old; commit; git push -q origin feat",
    );
    team.ok("b", "git pull -q origin feat");
    team.ok("project", "echo Up > up; commit; git push -q origin main");
    team.ok(
        "a",
        "git pull -q --no-rebase --no-edit origin main; echo Two > old; commit; give",
    );
    team.ok("b", "take").warns("which this checkout lacks");
    assert_eq!(
        (&*team.status("b"), &*team.read("b", "old")),
        ("M old", "Two\n")
    );
}

#[test]
fn edits_that_the_givers_later_commit_lacks_are_named() {
    for merge in ["--ff-only FETCH_HEAD", "--squash FETCH_HEAD; commit"] {
        let team = Team::new();
        team.ok(
            "a",
            "git switch -qc feat; echo Good > good; echo Debug > debug; give",
        );
        team.ok("a", "rm debug; commit; git push -q origin feat");
        team.ok(
            "b",
            &format!("git fetch -q origin feat; git merge -q {merge}"),
        );
        team.ok("b", "take").warns("and not those to debug;");
    }
}

#[test]
fn a_stash_that_the_work_has_gone_on_without_is_named() {
    for leave in ["sdd sync", "give"] {
        let team = Team::new();
        team.ok(
            "a",
            "echo Draft > old; sdd sync; git stash -q; echo Hotfix > fix; commit; git push -q",
        );
        let left = team.ok("a", leave);
        team.paste("a", &left, "the edits to old are no longer part")
            .ok();
        assert_eq!(team.status("a"), "M old");
    }
}

#[test]
fn a_checkout_that_is_only_behind_a_settled_merge_is_told_to_switch() {
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Ours > old; commit; give");
    team.ok(
        "project",
        "echo Theirs > old; commit; git push -q origin main",
    );
    team.ok(
        "b",
        "take --switch; git pull -q --no-rebase origin main || echo Both > old; commit; give",
    );
    let refused = team.run("a", "take").fails(5, "in old");
    team.paste("a", &refused, "no need for a merge").ok();
    assert_eq!(
        (&*team.status("a"), &*team.read("a", "old")),
        ("", "Both\n")
    );
}

#[test]
fn a_commit_that_the_edits_take_back_stays_part_of_the_work_when_the_task_returns() {
    let team = Team::new();
    team.ok(
        "a",
        "echo Bad > old; commit; echo Old > old; echo New > new; give",
    );
    team.ok("b", "take; echo Good > old; give");
    team.ok("a", "take; echo More > more; give");
    team.ok("c", "take");
    assert_eq!(team.status("c"), "M old, ?? more, ?? new");
    assert_eq!(team.read("c", "old"), "Good\n");
}
