//! Whose work counts, when an earlier holder's checkout has gone on too.

use crate::support::team::Team;

#[test]
fn a_stray_edit_of_a_holder_who_had_not_begun_does_not_replace_the_work() {
    let team = Team::new();
    team.ok("a", "sdd sync");
    team.ok(
        "b",
        "unset SDD_AGENT; sdd resume --take; echo Real > real; save; give",
    );
    team.ok("a", "echo Stray > stray; sdd sync");
    let work = team.take("c");
    assert_eq!(team.status("c"), "?? real");
    assert_eq!(work["other_work"][0]["agent"], "a");
}

#[test]
fn work_that_the_next_holder_dropped_goes_in_the_first_holders_checkout_too() {
    let team = Team::new();
    team.ok("a", "echo Bad > bad; save; sdd sync");
    team.ok(
        "b",
        "unset SDD_AGENT; sdd resume --take; rm bad; save; give",
    );
    team.ok("a", "echo Mine > mine; sdd sync; take");
    assert_eq!(team.status("a"), "?? mine");
}

#[test]
fn new_edits_after_an_undone_resume_are_named_beside_the_work() {
    let team = Team::new();
    team.ok("a", "echo One > one; give");
    team.ok("b", "take; echo Rejected > rejected; give");
    team.ok("a", "take; sdd undo; echo Better > better; save; give");
    let brief = team.ok("c", "take");
    assert_eq!(team.status("c"), "?? one, ?? rejected");
    team.paste("c", &brief, "a left other work").ok();
    assert_eq!(team.status("c"), "?? better, ?? one");
}

#[test]
fn a_former_holder_who_tidies_up_takes_nothing_from_the_new_one() {
    for (tidy, taker) in [
        ("git reset -q --hard; git clean -qfd", "true"),
        ("git stash -qu", "echo Diary > diary"),
        ("git reset -q --hard HEAD~", "true"),
    ] {
        let team = Team::new();
        let work = "git switch -qc feature; echo Kept > kept; commit; echo New > new";
        team.ok("a", &format!("{work}; sdd sync"));
        let given = team.view("a");
        team.ok("b", &format!("{taker}; unset SDD_AGENT; sdd resume --take"));
        let taken = team.view("b");
        team.ok("a", &format!("{tidy}; stop; sdd sync"));

        team.ok("b", "unset SDD_AGENT; take")
            .says("a left other work");
        assert_eq!(team.view("b"), taken, "{tidy}");
        for name in ["c", "a"] {
            team.ok(name, "unset SDD_AGENT; sdd resume $T --take");
            assert_eq!(team.view(name), given, "{tidy}, in {name}");
        }
    }
}

#[test]
fn what_a_former_holder_has_only_added_reaches_the_new_one() {
    let team = Team::new();
    team.ok(
        "a",
        "echo One > one; sdd sync; echo Two >> one; commit; echo Late > late",
    );
    team.ok("b", "unset SDD_AGENT; sdd resume --take");
    team.ok("a", "sdd sync");
    team.ok("b", "unset SDD_AGENT; take");
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn a_resume_that_was_undone_gives_the_same_again() {
    let team = Team::new();
    team.ok(
        "a",
        "perl -pi -e s/1/one/ lines; give; git reset -q --hard; git mv lines moved",
    );
    team.ok("b", "take; give");
    team.ok("a", "take");
    let first = team.view("a");
    team.ok("a", "sdd undo; sdd resume");
    assert_eq!(team.view("a"), first);
    assert!(team.read("a", "moved").starts_with("one\n"));
}
