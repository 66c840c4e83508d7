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
pub fn as_person(team: &Team, checkout: &str, script: &str) -> crate::support::Run {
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
    .says("join the task's work (1)\n· diary");
    assert!(!remote_has(&team, "Diary"));
}

#[test]
fn work_that_was_never_synced_goes_on_once_its_checkout_takes_the_task_back() {
    for keep in ["true", "git add forgotten; git commit -qm Forgotten"] {
        let team = begun();
        as_person(&team, "a", &format!("echo Late > forgotten; {keep}"));
        as_person(&team, "b", "sdd resume --take; echo Two > new; sdd sync");
        as_person(&team, "a", "sdd resume --take");
        assert_eq!(remote_has(&team, "Late"), keep != "true");
        as_person(&team, "a", "sdd sync");
        as_person(&team, "c", "sdd resume --take");
        assert_eq!(team.ok("c", "cat new forgotten").stdout, "Two\nLate\n");
    }
}

#[test]
fn a_file_that_comes_to_be_left_out_is_told_of_on_both_machines() {
    let team = begun();
    let secret = format!("echo {} >> new; sdd sync", crate::support::github_token());
    as_person(&team, "a", &secret).says("Not sent (1 file)\n- new");
    as_person(&team, "b", "sdd resume --take").says("1 changed file that");
}

#[test]
fn the_latest_commits_of_one_task_are_captured_before_another_takes_head_away() {
    let team = begun();
    let add = "git switch -qc other; sdd task add Other --accept --json";
    let other =
        as_person(&team, "c", &format!("sdd sync > /dev/null; {add}")).json()["task_id"].take();
    as_person(&team, "c", "echo Other > other; sdd sync");
    as_person(
        &team,
        "b",
        &format!("sdd resume --take $T; echo Two >> new; commit; sdd resume --take {other}"),
    );
    as_person(&team, "a", "sdd resume --take $T");
    assert_eq!(team.read("a", "new"), "One\nTwo\n");
}

#[test]
fn a_sync_captures_every_worktree_and_names_a_branch_that_is_ahead() {
    let team = begun();
    as_person(
        &team,
        "a",
        "echo Two > new; commit; touch three; git switch -q main",
    );
    person(&team, "a", "sdd sync").fails(1, "the latest commits on feature are not in the work");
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
fn the_branch_that_a_take_has_left_is_no_part_of_the_task() {
    for before in [
        "true",
        "sdd resume --take; git switch -q --discard-changes main; sdd task release --no-work; sdd sync",
    ] {
        let team = begun();
        as_person(&team, "a", "commit; echo Loose > new; sdd sync");
        as_person(&team, "b", before);
        as_person(
            &team,
            "b",
            "sdd resume --take; commit; sdd sync; git switch -q main; echo Diary > diary; stop; sdd sync",
        )
        .says("hold no task on this branch");
        assert!(!remote_has(&team, "Diary"));
        as_person(&team, "c", "sdd resume --take").never_says("left other work");
        assert_eq!(
            team.ok("c", "git branch --show-current; cat new").stdout,
            "feature\nLoose\n"
        );
    }
}

#[test]
fn edits_that_were_resumed_on_one_branch_and_then_switched_leave_that_branch() {
    let team = begun();
    as_person(&team, "a", "commit; sdd task release; sdd sync");
    as_person(
        &team,
        "b",
        "sdd sync; sdd resume $T --no-switch; sdd resume $T",
    );
    as_person(
        &team,
        "b",
        "git switch -q main; echo Diary > diary; sdd sync",
    );
    assert!(!remote_has(&team, "Diary"));
}

#[test]
fn commits_that_no_capture_has_seen_keep_the_task_on_their_branch() {
    let leave = "echo Late > late; commit; git switch -q main; echo Diary > diary; sdd sync";
    for start in [
        "sdd resume --take",
        "git switch -qc other; sdd task add Other --accept",
    ] {
        let team = begun();
        person(&team, "b", &format!("{start}; {leave}")).fails(1, "are not in the work");
        assert!(!remote_has(&team, "Diary"), "{start}");
        as_person(&team, "b", "rm diary; git switch -q -; sdd sync");
        assert!(remote_has(&team, "Late"), "{start}");
    }
}

#[test]
fn the_last_commits_of_a_removed_worktree_are_not_left_behind_in_silence() {
    let team = begun();
    let work = "sdd task add Other --accept; echo Late > late; commit";
    let script =
        format!("git worktree add -q ../w; (cd ../w; {work}); git worktree remove ../w; sdd sync");
    let synced = person(&team, "b", &script).fails(1, "has been removed");
    let hint = synced.stderr.split('`').nth(1).unwrap();
    as_person(&team, "b", &format!("git switch -q w; {hint}; sdd sync"));
    assert!(remote_has(&team, "Late"));
}

#[test]
fn the_work_of_a_removed_worktree_is_its_branch_as_it_was_left() {
    for later in [
        "echo Final > new; commit",
        "echo Final > new; git commit -qa --amend -m Amended",
        "echo Final > new; git commit -qa --amend -m Amended; git push -q origin w",
        "git reset -q --hard HEAD~",
    ] {
        let team = Team::new();
        team.ok("a", "give --no-work; git worktree add -q ../w");
        let noted = "sdd resume $T; touch first; commit; touch new; commit; echo Draft > new; save";
        as_person(&team, "w", &format!("{noted}; {later}"));
        let left = team.view("w");
        as_person(&team, "a", "git worktree remove ../w; sdd resume; sdd sync");
        assert_eq!(team.view("a"), left, "{later}");
        as_person(&team, "b", "sdd resume --take");
        assert_eq!(team.view("b"), left, "{later}");
    }
}

#[test]
fn a_worktree_that_was_deleted_by_hand_does_not_hold_its_branch() {
    let team = begun();
    as_person(
        &team,
        "b",
        "git worktree add -q ../w; (cd ../w; sdd resume --take); rm -rf ../w",
    );
    as_person(&team, "b", "sdd resume --take").says("now on the branch feature");
    assert_eq!(team.read("b", "new"), "One\n");
}

#[test]
fn a_file_that_the_new_branch_does_not_ignore_is_named() {
    let team = begun();
    let ignore = "printf 'private/\\n*.sql\\n' >> .gitignore; commit; mkdir private; touch private/diary dump.sql";
    as_person(&team, "b", &format!("{ignore}; sdd resume --take"))
        .warns("git no longer ignores dump.sql, private/;");
}

#[test]
fn a_task_that_was_taken_by_mistake_goes_back_as_it_was() {
    let team = begun();
    as_person(
        &team,
        "b",
        "echo Diary > diary; sdd resume --take; sdd undo; sdd task release --no-work; sdd sync",
    );
    assert!(!remote_has(&team, "Diary"));
    as_person(&team, "c", "sdd resume --take");
    assert_eq!(team.status("c"), "?? new");
}

#[test]
fn commits_that_were_pushed_after_the_last_sync_are_named() {
    let team = begun();
    as_person(
        &team,
        "a",
        "echo Final > new; commit; git push -q origin feature",
    );
    as_person(&team, "b", "sdd resume --take").says("1 commit that origin/feature has beyond");
}

#[test]
fn a_sync_fails_if_it_cannot_capture_a_held_task_and_sends_the_rest() {
    let team = begun();
    let damage = "echo Two > new; echo damaged > .git/index";
    as_person(&team, "a", &format!("sdd task add Another; {damage}"));
    person(&team, "a", "sdd sync").fails(1, "the latest edits are not sent");
    assert!(remote_has(&team, "Another") && !remote_has(&team, "Two"));
    // With no task held, there were no edits to send.
    as_person(&team, "b", &format!("{damage}; sdd sync")).warns("index");
}

#[test]
fn the_command_in_a_warning_works_from_where_the_user_is() {
    let team = begun();
    as_person(&team, "a", "commit; git switch -q main; echo Two > other");
    let synced = person(&team, "b", "sdd -C ../a sync").fails(1, "latest commits");
    let accept = synced.stderr.split('`').nth(1).unwrap();
    as_person(&team, "b", &format!("{accept}; sdd -C ../a sync"));
    assert!(remote_has(&team, "Two"));
}

#[test]
fn commits_on_a_branch_that_no_command_has_seen_are_named_by_a_sync() {
    let team = Team::new();
    let unseen = "git switch -qc one; echo Unseen > new; commit; git switch -q main";
    team.ok("a", &format!("{unseen}; sdd sync"))
        .warns("the commits on one are not in the work of task");
    let beside = "git worktree add -q ../w; (cd ../w; echo Other > other; commit)";
    team.ok(
        "a",
        &format!("git switch -q one; sdd accept $T; save; {beside}; sdd sync"),
    )
    .never_says("the commits on");
    assert!(remote_has(&team, "Unseen"));
}

#[test]
fn resume_goes_to_the_branch_of_a_task_that_has_no_capture() {
    let team = Team::new();
    let begin = "git switch -qc one; sdd task add One --accept > /dev/null; echo One > new; commit";
    team.ok("b", &format!("{begin}; git switch -q main; echo Own > own"));
    team.ok("b", "sdd resume --dry-run; test ! -e new")
        .says("You would be on the branch one");
    team.ok("b", "sdd resume")
        .says("You are now on the branch one");
    assert_eq!(team.read("b", "new"), "One\n");
    assert_eq!(team.status("b"), "?? own");

    // A task that has had no edit or commit comes along instead.
    team.ok("a", "git switch -qc next; sdd resume")
        .says("You stay on the branch next");
}

#[test]
fn the_brief_offers_the_edits_of_anothers_note_only_until_they_have_come() {
    let team = Team::new();
    team.ok("a", "echo One > new; save; give");
    let offer = "To get the edits that go with this note";
    team.ok("b", "sdd sync; sdd accept $T > /dev/null; brief")
        .says(offer);
    team.ok("b", "sdd resume").never_says("later than the note");
    team.ok("b", "brief")
        .never_says(offer)
        .never_says("differ from");
}

#[test]
fn a_taker_who_gets_no_work_is_told_that_the_holder_may_have_some() {
    let token = crate::support::github_token();
    for send in ["sdd sync", "give"] {
        let team = Team::new();
        team.run("a", &format!("echo {token} > key; commit; {send}"))
            .fails(1, "key");
        as_person(&team, "b", "sdd resume --take").says("What a did and has not sent is not here");
    }
}

#[test]
fn a_sync_does_not_say_that_edits_stay_when_a_reopened_task_takes_them_along() {
    let team = Team::new();
    let reopened = "echo Early > new; save; sdd task done; sdd task reopen";
    team.ok("a", &format!("{reopened}; sdd sync"))
        .says("1 uncommitted file")
        .never_says("stay");
    assert!(remote_has(&team, "Early"));
}

#[test]
fn a_note_names_its_files_from_the_top_and_its_warning_works_from_elsewhere() {
    let team = begun();
    let save = "sdd -C ../a/sub note save --progress Half --file old --file lines --file gone --file link --file unknown --file $HOME/a/sub/old";
    as_person(
        &team,
        "a",
        "mkdir sub; touch sub/gone; commit; rm sub/gone; echo New > sub/old; ln -s ../lines sub/link",
    );
    as_person(&team, "b", save);
    let note = &team.json("a", "sdd note show $T")["note"];
    let files = &note["checkpoint"]["files_touched"];
    assert_eq!(
        *files,
        serde_json::json!(["sub/old", "lines", "sub/gone", "sub/link", "unknown"])
    );

    as_person(&team, "a", "git switch -q main");
    let saved = as_person(&team, "b", save);
    let accept = saved.stderr.split('`').nth(1).unwrap();
    as_person(&team, "b", &format!("{accept}; {save}"))
        .says("on main")
        .never_says("not captured");
}

/// Whether the archive in `night/`, which `a` has written, has `text` in any object.
fn archive_has(team: &Team, text: &str) -> bool {
    let unpack = "rm -rf ../all.git; git clone -q --bare ../origin.git ../all.git; cd ../all.git
        git fetch -q $(ls ../night/*.bundle | tail -1) 'refs/*:refs/archive/*'
        git cat-file --batch-all-objects --batch | tr -cd '[:print:]'";
    team.ok("a", unpack).stdout.contains(text)
}

const ARCHIVE: &str = "sdd checkpoint --with-work --output ../night/";

#[test]
fn an_archive_has_the_edits_and_commits_that_no_note_has_seen_in_any_worktree() {
    let team = Team::new();
    let beside = "git worktree add -q ../w; cd ../w; sdd task add Other --accept; echo Beside > other; commit";
    as_person(&team, "a", beside);
    team.ok("a", &format!("echo Unnoted > new; {ARCHIVE}"));
    assert!(archive_has(&team, "Unnoted") && archive_has(&team, "Beside"));
}

#[test]
fn a_checkout_that_cannot_be_captured_fails_the_command_and_costs_no_other_work() {
    let team = Team::new();
    let damaged = "git worktree add -q ../w; cd ../w; sdd task add Other --accept";
    as_person(
        &team,
        "a",
        &format!("{damaged}; echo damaged > ../a/.git/worktrees/w/index"),
    );
    team.run("a", &format!("echo Unnoted > new; {ARCHIVE}"))
        .fails(1, "lacks the latest edits");
    assert!(archive_has(&team, "Unnoted"));
}

#[test]
fn what_is_allowed_into_an_archive_is_not_allowed_onto_a_remote() {
    let token = crate::support::github_token();
    for then in ["true", "commit"] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("echo {token} > key; {then}; {ARCHIVE} --allow key"),
        );
        assert!(archive_has(&team, &token), "{then}");
        team.run("a", "save; sdd sync").says("a GitHub token");
        assert!(!remote_has(&team, &token), "{then}");
        team.ok("a", "sdd sync --allow key");
        assert!(remote_has(&team, &token), "{then}");
    }
}

#[test]
fn what_an_archive_was_allowed_to_have_stays_off_the_remote_after_a_restore() {
    let token = crate::support::github_token();
    for (clone, then) in [
        ("a", "true"),
        ("b", "true"),
        (
            "b",
            "unset SDD_AGENT; sdd resume $T --take; echo More > more",
        ),
    ] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("echo {token} > key; echo Plain > new; {ARCHIVE} --allow key"),
        );
        let restore = "sdd plan ../night --restore --output ../rest.yaml";
        team.ok(clone, &format!("{restore}; {then}; sdd sync"))
            .says("a GitHub token");
        assert!(
            !remote_has(&team, &token) && remote_has(&team, "Plain"),
            "{clone} {then}"
        );
    }
}

#[test]
fn edits_that_are_stashed_on_the_hint_of_a_refusal_come_back_with_their_task() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc one; echo One > new; commit; save; git switch -qc two main",
    );
    let two = team.json("a", "sdd task add Two --accept")["task_id"].take();
    let two = two.as_str().unwrap();
    let edit = format!("echo Early > old; sdd note save {two} --progress Half; echo Later > old");
    team.ok("a", &edit);
    let refused = team.run("a", "sdd resume $T").fails(5, "git stash");
    team.paste("a", &refused, "git stash").ok();
    team.ok("a", &format!("sdd resume $T; sdd resume {two}"));
    assert_eq!(team.read("a", "old"), "Later\n");
}

#[test]
fn a_sync_captures_for_an_agent_that_was_named_only_when_it_took_its_task() {
    let team = Team::new();
    team.ok("a", "echo Early > new; save");
    as_person(&team, "a", "echo Late > new; sdd sync").never_says("You hold no task");
    as_person(&team, "b", "sdd resume $T --take");
    assert_eq!(team.read("b", "new"), "Late\n");
}

#[test]
fn a_token_whose_file_another_command_was_given_stays() {
    let (team, token) = (Team::new(), "plain-words-of-our-server");
    team.ok("a", &format!("echo {token} | tee given > copy; sdd status --token-file given; echo Sent > new; sdd sync"));
    assert!(remote_has(&team, "Sent") && !remote_has(&team, token));
}
