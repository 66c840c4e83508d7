//! What was handed over gives way to the work that has gone on from it on its branch, also under another job.

use crate::support::team::Team;

const DRAFT: &str = "git switch -qc feat; touch good bad; echo Debug >> lines";
const TIDY: &str = "rm bad; git checkout -q lines";

/// Returns the id of the task that `b` begins after `script`, and hands on.
fn next_task(team: &Team, script: &str) -> String {
    team.ok("b", script);
    let added = team.json("b", "sdd task add Next --accept");
    let next = added["task_id"].as_str().unwrap();
    team.ok("b", &format!("T={next}; touch next; give"));
    next.to_owned()
}

#[test]
fn what_the_next_holder_discards_stays_away_when_its_next_task_comes_back() {
    for by_way_of_c in [false, true] {
        let team = Team::new();
        team.ok("a", &format!("{DRAFT}; give"));
        let next = next_task(&team, &format!("take; {TIDY}; commit; sdd task done $T"));
        if by_way_of_c {
            team.ok("c", &format!("T={next}; take; echo More > next; give"));
        }
        team.ok("a", &format!("touch own; T={next}; take"));
        assert_eq!(team.status("a"), "?? next, ?? own");
    }
}

#[test]
fn edits_that_have_come_back_since_stay() {
    let team = Team::new();
    team.ok("a", &format!("{DRAFT}; give"));
    team.ok("b", "take; give");
    team.ok("a", "take; sdd task done $T");
    let next = next_task(&team, TIDY);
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
        let as_person =
            |checkout, script: &str| team.ok(checkout, &format!("unset SDD_AGENT; {script}"));
        let sync = "sdd sync origin --sessions on";
        let begin = format!("{DRAFT}; git commit -q --allow-empty -m Begin");
        team.ok("a", "sdd task done $T");
        as_person("a", &format!("step '{begin}'; stop; {sync}"));
        as_person(
            "b",
            &format!("{sync}; sdd resume --take; step '{TIDY}'; {going_on}; {sync}"),
        );
        as_person("a", "sdd resume --take");
        assert_eq!(team.view("a"), team.view("b"), "{going_on}");
        assert_eq!(team.status("a"), "?? good");
    }
}
