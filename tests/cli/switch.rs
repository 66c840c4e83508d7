//! `resume --switch` brings work as it was left.

use crate::support::team::Team;

const WORK: &str = "git switch -qc feature; perl -pi -e s/1/one/ lines; echo Kept > kept; commit; perl -pi -e s/2/two/ lines; rm old; echo New > new";

fn view(team: &Team, checkout: &str) -> String {
    let script =
        "git rev-parse HEAD --symbolic-full-name HEAD; git status --short; git diff; cat new";
    team.ok(checkout, script).stdout
}

#[test]
fn it_brings_the_branch_the_commits_and_the_edits_there_and_back() {
    let team = Team::new();
    team.ok("a", &format!("{WORK}; git push -q origin feature; give"));
    let before = team
        .ok("b", "git fetch -q; sdd sync; take --switch --dry-run")
        .says("would go to the branch feature");
    assert_eq!((team.status("b"), before.code), (String::new(), Some(0)));
    team.ok("b", "take --switch")
        .says("Went to the branch feature");
    assert_eq!(view(&team, "b"), view(&team, "a"));
    team.ok("b", "git rev-parse --abbrev-ref @{upstream} @{-1}")
        .says("origin/feature\nmain");
    assert_eq!(
        team.json("b", "take --switch")["work"]["state"],
        "already_here"
    );

    // The first clone still has its own older edits, on lines that have changed again.
    team.ok(
        "b",
        "perl -pi -e s/two/TWO/ lines; commit; perl -pi -e s/3/three/ lines; echo More >> new; give",
    );
    team.ok("a", "take --switch");
    assert_eq!(view(&team, "a"), view(&team, "b"));
    team.ok("a", "give");
    team.ok("c", "take");
    assert_eq!(team.status("c"), "M lines, D old, ?? kept, ?? new");
}

#[test]
fn without_the_flag_only_files_change_and_the_command_that_it_suggests_works() {
    let team = Team::new();
    team.ok(
        "project",
        "perl -pi -e s/9/nine/ lines; commit; git push -q origin main",
    );
    team.ok("a", &format!("{WORK}; give"));
    let brief = team
        .ok("b", "git pull -q; take; git branch")
        .says("* main")
        .never_says("* feature");
    team.paste("b", &brief, "as it was left")
        .ok()
        .never_says("--switch");
    assert_eq!(view(&team, "b"), view(&team, "a"));
}

#[test]
fn other_edits_come_along_and_committed_records_follow_head() {
    let team = Team::new();
    team.ok(
        "a",
        &format!("{WORK}; save; git add -f .sdd/notes; git commit -qm Records; give"),
    );
    team.ok(
        "b",
        "echo Mine > mine; perl -pi -e s/9/nine/ lines; take --switch; grep nine lines",
    );
    assert_eq!(team.status("b"), "M lines, D old, ?? mine, ?? new");
}

#[test]
fn it_refuses_what_is_no_new_branch_or_fast_forward_and_changes_nothing() {
    for (giver, taker, why) in [
        (
            WORK,
            "git switch -qc feature; echo Mine > mine; commit; git switch -q main",
            "has commits that the work lacks",
        ),
        (
            WORK,
            "git worktree add -q -b feature ../w",
            "is checked out in",
        ),
        (
            WORK,
            "echo One > mine; git add mine; echo Two > mine",
            "what is staged of mine",
        ),
        (
            WORK,
            "git switch -q --detach; echo Mine > mine; commit",
            "on no branch",
        ),
        (
            WORK,
            "git switch -qc side; echo Mine > mine; commit; git switch -q main; git merge --no-ff --no-commit side",
            "middle of a merge",
        ),
        (
            "git switch -q --detach; echo New > new",
            "true",
            "does not record a branch",
        ),
    ] {
        let team = Team::new();
        team.ok("a", &format!("{giver}; give"));
        team.ok("b", taker);
        let before = team.state("b");
        let refusal = team.run("b", "take --switch").fails(5, why);
        assert_eq!(team.state("b"), before);
        team.paste("b", &refusal, "as edits")
            .ok()
            .says("Restored")
            .never_says("--switch");
    }
}

#[test]
fn a_conflict_or_a_locked_index_leaves_head_and_the_branches_alone() {
    for (script, code, why) in [
        ("echo Mine > new", 5, "in new"),
        ("touch .git/index.lock", 1, "index.lock"),
    ] {
        let team = Team::new();
        team.ok("a", &format!("{WORK}; give"));
        team.ok("b", script);
        let before = team.state("b");
        team.run("b", "take --switch").fails(code, why);
        assert_eq!(team.state("b"), before);
    }
}

#[test]
fn undo_takes_the_files_back_and_says_how_head_can_follow() {
    for branch in ["git switch -qc feature", "true"] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("{branch}; echo Kept > kept; commit; echo New > new; give"),
        );
        let head = "git rev-parse HEAD --symbolic-full-name HEAD; git status --short; ls";
        let before = team.ok("b", &format!("echo Mine >> old; {head}")).stdout;
        let undone = team.ok("b", "take --switch; sdd undo");
        team.paste("b", &undone, "To move it back").ok();
        assert_eq!(team.ok("b", head).stdout, before);
        team.ok("b", "sdd resume --switch");
        assert_eq!(team.status("b"), "M old, ?? new");
    }
}

#[test]
fn a_line_that_was_pulled_here_does_not_come_along_to_an_older_branch_as_an_edit() {
    let team = Team::new();
    team.ok(
        "a",
        "perl -pi -e s/1/one/ lines; commit; perl -pi -e s/one/ONE/ lines; give",
    );
    team.ok("b", "git switch -qc feature; take; echo New > new; give");
    team.ok(
        "project",
        "perl -pi -e s/9/nine/ lines; commit; git push -q origin main",
    );
    team.ok("a", "git pull -q --rebase --autostash; take --switch");
    assert_eq!(team.read("a", "lines"), team.read("b", "lines"));
    assert_eq!(team.status("a"), "M lines, ?? new");
}

#[test]
fn an_earlier_commit_of_the_job_is_no_conflict_after_it_was_rebased_here() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feature; perl -pi -e s/1/one/ lines; commit; git push -q origin feature
         perl -pi -e s/one/ONE/ lines; commit; give",
    );
    team.ok(
        "project",
        "perl -pi -e s/9/nine/ lines; commit; git push -q origin main",
    );
    team.ok(
        "b",
        "git fetch -q; git switch -q feature; git rebase -q origin/main; take",
    );
    assert_eq!(team.read("b", "lines"), "ONE\n2\n3\n4\n5\n6\n7\n8\nnine\n");
}

#[test]
fn the_edits_of_another_task_that_come_along_are_named() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc first; echo One > one; save; git stash -qu; git switch -q main",
    );
    let added = team.json("a", "git switch -qc second; sdd task add Second --accept");
    let second = format!("T={}", added["task_id"]);
    team.ok("a", &format!("{second}; echo Two > two; save"));
    team.ok("a", "sdd resume $T --switch");
    let back = team.json("a", &format!("{second}; sdd resume $T --switch"));
    assert_eq!(back["work"]["own_edits"], serde_json::json!(["one"]));
}
