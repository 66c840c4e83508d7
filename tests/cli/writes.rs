//! A command that writes files changes all of them or none. The live suite kills it at every step, and fills the disk.

use crate::records::sandboxed;
use crate::support::team::Team;

fn handed_over() -> Team {
    let team = Team::after("echo 'new filter=odd' > .gitattributes; commit");
    team.ok(
        "a",
        "perl -pi -e s/1/one/ lines; rm old; echo New > new; give",
    );
    team.ok("b", "sdd sync; echo Mine > mine");
    team
}

#[test]
fn a_filter_that_fails_or_is_killed_with_us_changes_nothing_and_the_retry_works() {
    for (smudge, code) in [("false", Some(1)), ("kill -9 $(cat ../pid)", None)] {
        let team = handed_over();
        let before = team.status("b");
        team.ok("b", &format!("git config filter.odd.smudge '{smudge}'; git config filter.odd.clean cat; git config filter.odd.required true"));
        assert_eq!(
            team.run("b", "echo $$ > ../pid; exec sdd resume $T").code,
            code
        );
        assert_eq!(team.status("b"), before);
        team.ok(
            "b",
            "git config filter.odd.smudge cat; sdd resume $T; test ! -e .sdd-writing",
        )
        .says("Restored 3 files");
        assert_eq!(team.status("b"), "M lines, D old, ?? mine, ?? new");
    }
}

#[test]
fn a_file_that_is_written_to_in_the_meantime_is_not_overwritten() {
    let team = handed_over();
    team.ok(
        "b",
        "git config filter.odd.smudge 'echo Mine >> lines; cat'",
    );
    team.run("b", "sdd resume $T").fails(
        1,
        "no file was changed: cannot change lines: another program has just written",
    );
    assert_eq!(team.status("b"), "M lines, ?? mine");
    assert!(team.read("b", "lines").ends_with("9\nMine\n"));
    team.run("b", "sdd undo").fails(1, "nothing to undo");
}

#[test]
fn a_git_folder_that_may_only_be_read_is_named_as_the_cause() {
    let team = Team::new();
    let resume = format!("sdd resume {} --agent a", team.task);
    team.ok("a", "give");
    team.ok(
        "project",
        &format!(
            "sdd sync; {resume}; perl -pi -e s/1/one/ lines; SDD_AGENT=a save; perl -pi -e s/9/nine/ lines"
        ),
    );
    sandboxed(
        &team.sandbox,
        ". .sdd lines",
        &format!("chmod -R a-w .git; {resume}"),
    )
    .ok()
    .says("No file was written");
    team.ok("project", "git checkout lines");
    sandboxed(
        &team.sandbox,
        ". .sdd lines",
        &format!("chmod -R a-w .git; {resume}"),
    )
    .fails(1, ".git: permission denied")
    .never_says("2.38");
    assert_eq!(team.status("project"), "");
}
