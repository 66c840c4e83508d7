//! A task that goes on after some of its work has reached `main`.

use crate::support::team::{LINES, Team};

#[test]
fn what_was_removed_after_it_landed_is_not_the_first_holders_own_edit() {
    let team = Team::new();
    team.ok(
        "a",
        "echo Helper > helper; perl -pi -e s/3/debug/ lines; give",
    );
    team.ok("b", "take; commit; git push -q; git switch -qc part-2");
    team.ok(
        "b",
        "rm helper; perl -pi -e s/debug/3/ lines; echo Two > two; give",
    );
    team.run("a", "perl -pi -e s/9/mine/ lines; take")
        .fails(5, "which this checkout lacks");
    let resumed = team.json("a", "take --switch");
    assert_eq!(resumed["work"]["own_edits"], serde_json::json!(["lines"]));
    assert_eq!(team.read("a", "lines"), LINES.replace('9', "mine"));
    assert_eq!(team.status("a"), "D helper, M lines, ?? two");
}

#[test]
fn after_a_squash_merge_the_task_goes_on_on_a_new_branch() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feat; echo One | tee one > new; save; commit; git push -q origin feat",
    );
    team.ok("project", "git fetch -q origin feat; git merge -q --squash FETCH_HEAD; commit; git push -q origin main");
    team.ok(
        "a",
        "git switch -q main; git pull -q; git switch -qc part-2; rm new; echo Two > two; give",
    );
    team.ok(
        "b",
        "take --switch; test $(git branch --show-current) = part-2",
    );
    assert_eq!(team.status("b"), "D new, ?? two");
}

#[test]
fn commits_made_after_the_merge_are_not_dropped_by_a_look_at_main() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feat; echo One > one; commit; save; git push -q origin feat:main",
    );
    team.ok(
        "a",
        "echo Two > two; commit; git switch -q main; git pull -q; sdd sync",
    )
    .warns("latest commits on feat");
    team.run("a", "give").fails(5, "latest commits on feat");
}

#[test]
fn a_clone_that_is_behind_hears_of_work_that_was_pushed_before_any_capture() {
    let team = Team::new();
    team.ok("a", "echo New > new; commit; git push -q; give");
    team.ok("b", "take").warns("which this checkout lacks");
    assert_eq!(team.ok("b", "git pull -q; take").stderr, "");
}

#[test]
fn the_task_goes_on_from_main_once_its_merged_branch_is_deleted() {
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Mine > old; commit; save");
    team.ok(
        "project",
        "echo Reworded > old; commit; git push -q origin main",
    );
    team.ok("a", "git switch -q main; git pull -q; git branch -qD feat; git switch -qc follow-up; echo Two > two; give")
;
    assert_eq!(team.take("b")["branch"], "follow-up");
}

#[test]
fn a_renamed_file_that_was_removed_or_renamed_again_before_it_landed_goes() {
    for change in ["rm renamed", "mv renamed better"] {
        for take in ["take --switch", "git pull -q; take"] {
            let team = Team::new();
            team.ok("a", "mv lines renamed; give");
            team.ok(
                "b",
                &format!("take; {change}; commit; git push -q; echo Two > two; give"),
            );
            team.ok("a", take).never_says("Your own");
            assert_eq!(team.status("a"), "?? two", "{change}; {take}");
        }
    }
}

#[test]
fn what_main_has_done_to_a_merged_branch_does_not_keep_the_task_on_it() {
    for change in ["git mv one renamed", "git rm -q one"] {
        let team = Team::new();
        team.ok("a", "git switch -qc feat; echo One > one; commit; save");
        team.ok(
            "project",
            &format!("echo One > one; commit; {change}; commit; git push -q origin main"),
        );
        team.ok("a", "git switch -q main; git pull -q; git branch -qD feat; git switch -qc part-2; echo Two > two; give");
        team.ok("b", "git pull -q; take");
        assert_eq!(team.status("b"), "?? two", "{change}");
    }
}

#[test]
fn what_has_landed_stays_though_the_work_no_longer_has_it() {
    let moves = [
        "git switch -qc other main",
        "git reset -q --hard main",
        "git rm -q one; git checkout -q main lines",
    ];
    let merges = [
        "--no-ff --no-edit FETCH_HEAD",
        "--squash FETCH_HEAD; commit",
    ];
    for (on, merge) in
        [(0, 0), (0, 1), (1, 0), (1, 1), (2, 1)].map(|(on, merge)| (moves[on], merges[merge]))
    {
        let team = Team::new();
        team.ok("a", "git switch -qc feat; echo One > one; perl -pi -e s/1/one/ lines; commit; save; git push -q origin feat");
        team.ok(
            "a",
            &format!("{on}; perl -pi -e s/9/nine/ lines; save; give"),
        );
        team.ok("project", &format!("perl -pi -e s/5/five/ lines; commit; git fetch -q origin feat; git merge -q {merge}; git push -q origin main"));
        team.ok("b", "git pull -q; take");
        assert_eq!(team.status("b"), "M lines", "{on}; {merge}");
        assert_eq!(
            team.read("b", "lines"),
            "one\n2\n3\n4\nfive\n6\n7\n8\nnine\n"
        );
    }
}

#[test]
fn a_file_that_was_pushed_to_main_and_dropped_from_the_work_stays_and_is_named() {
    let team = Team::new();
    team.ok("a", "echo New > new; commit; give; git push -q");
    team.ok("b", "take; rm new; give");
    team.ok("a", "take")
        .warns("dropped earlier changes to new,");
    assert_eq!(team.status("a"), "");
}

#[test]
fn an_edit_that_the_next_holder_dropped_gives_way_after_a_squash() {
    for take in [
        "take --switch",
        "git stash -q; git switch -q main; git pull -q; git stash pop -q; take",
    ] {
        let team = Team::new();
        team.ok(
            "a",
            "git switch -qc feat; echo Feature >> lines; echo Test > test; commit",
        );
        team.ok("a", "perl -pi -e s/Feature/Debug/ lines; rm test; give");
        team.ok(
            "b",
            "take --switch; git checkout -q .; git push -q origin feat; save",
        );
        team.ok("project", "git fetch -q origin feat; git merge -q --squash FETCH_HEAD; commit; git push -q origin main");
        team.ok(
            "b",
            "git switch -q main; git pull -q; git switch -qc next; echo Two > two; save; give",
        );
        team.ok("a", take);
        assert_eq!(team.status("a"), "?? two", "{take}");
    }
}
