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
