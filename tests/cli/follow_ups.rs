//! What was handed over gives way to the work that has gone on from it on its branch, also under another job.

use crate::stragglers::as_person;
use crate::support::team::Team;

const DRAFT: &str = "git switch -qc feat; touch good bad; echo Debug >> lines";
const TIDY: &str = "rm bad; git checkout -q lines";

/// Returns the id of the task that is begun in `checkout` after `script`, and handed on.
fn next_task(team: &Team, checkout: &str, script: &str) -> String {
    team.ok(checkout, script);
    let added = team.json(checkout, "sdd task add Next --accept");
    let next = added["task_id"].as_str().unwrap();
    team.ok(checkout, &format!("T={next}; touch next; give"));
    next.to_owned()
}

#[test]
fn what_the_next_holder_discards_stays_away_when_its_next_task_comes_back() {
    for by_way_of_c in [false, true] {
        let team = Team::new();
        team.ok("a", &format!("{DRAFT}; give"));
        let next = next_task(
            &team,
            "b",
            &format!("take; {TIDY}; commit; sdd task done $T"),
        );
        if by_way_of_c {
            team.ok("c", &format!("T={next}; take; echo More > next; give"));
        }
        team.ok("a", &format!("touch own; T={next}; take"));
        assert_eq!(team.status("a"), "?? next, ?? own");
    }
}

#[test]
fn it_stays_away_through_a_third_task_in_a_third_clone() {
    let team = Team::new();
    team.ok("a", &format!("{DRAFT}; give"));
    let second = next_task(&team, "b", &format!("take; {TIDY}; sdd task done $T"));
    let third = next_task(&team, "c", &format!("T={second}; take; sdd task done $T"));
    team.ok("a", &format!("T={third}; take"));
    assert_eq!(team.status("a"), "?? good, ?? next");
}

#[test]
fn a_session_on_another_branch_does_not_replace_edits_that_were_committed_on_the_first() {
    let team = Team::new();
    let sync = "sdd sync origin --sessions on";
    team.ok("a", "sdd task done $T");
    as_person(&team, "a", &format!("step '{DRAFT}'; stop; {sync}"));
    as_person(
        &team,
        "b",
        &format!(
            "{sync}; sdd resume --take; step 'commit; git switch -q main; touch other'; stop; {sync}"
        ),
    );
    as_person(&team, "a", "sdd resume --take");
    assert_eq!(team.status("a"), "M lines, ?? bad, ?? good, ?? other");
}

#[test]
fn edits_that_have_come_back_since_stay() {
    let team = Team::new();
    team.ok("a", &format!("{DRAFT}; give"));
    team.ok("b", "take; give");
    team.ok("a", "take; sdd task done $T");
    let next = next_task(&team, "b", TIDY);
    team.ok("a", &format!("T={next}; take"));
    assert_eq!(team.status("a"), "M lines, ?? bad, ?? good, ?? next");
}

#[test]
fn what_is_discarded_from_a_session_stays_away_under_a_task_or_a_new_name() {
    for going_on in [
        "sdd task add Next --accept; sdd note save --progress Half",
        "git commit -q --amend --allow-empty -m Again; git branch -m renamed; stop",
    ] {
        let team = Team::new();
        let sync = "sdd sync origin --sessions on";
        let begin = format!("{DRAFT}; git commit -q --allow-empty -m Begin");
        team.ok("a", "sdd task done $T");
        as_person(&team, "a", &format!("step '{begin}'; stop; {sync}"));
        as_person(
            &team,
            "b",
            &format!("{sync}; sdd resume --take; step '{TIDY}'; {going_on}; {sync}"),
        );
        as_person(&team, "a", "sdd resume --take");
        assert_eq!(team.view("a"), team.view("b"), "{going_on}");
        assert_eq!(team.status("a"), "?? good");
    }
}
