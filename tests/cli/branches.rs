//! In a checkout a task is on one branch.

use crate::machines::remote_has;
use crate::stragglers::as_person;
use crate::support::session::Session;
use crate::support::team::Team;

const THEIRS: &str = "git fetch -q; git switch -qc theirs $START; echo Theirs > theirs
    GIT_COMMITTER_EMAIL=other@example.com commit; git push -q origin theirs";

/// `a` has saved a commit of the task on `feat`.
fn on_feat() -> Team {
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Draft > new; commit; save");
    team
}

/// The branch that `b` gets, and its files beyond those that every clone has.
#[track_caller]
fn handed_over(team: &Team) -> String {
    team.ok("a", "give");
    assert_eq!(team.take("b")["other_work"], serde_json::json!([]));
    let listing = "echo $(git branch --show-current): $(ls | grep -vx -e lines -e old)";
    team.ok("b", listing).stdout.trim().to_owned()
}

#[test]
fn a_task_with_work_goes_along_only_to_a_new_branch_on_it_and_back_to_one_that_has_changed() {
    let stack = "git switch -qc part-2; touch two; commit; stop; git switch -q feat";
    for (story, right) in [
        ("git switch -qc next; touch two", "next: new two"),
        ("git branch -m renamed", "renamed: new"),
        (
            "touch two; git add two; git commit -q --amend -m Both; git branch -m renamed",
            "renamed: new two",
        ),
        (
            "git switch -qc hotfix main; touch hot; commit; save",
            "feat: new",
        ),
        (
            "git branch older; save; git switch -q older; touch two; save",
            "feat: new",
        ),
        (
            "git switch -q main; git merge -q feat; touch two; save",
            "feat: new",
        ),
        ("git switch -q --detach; touch two; save", "feat: new"),
        ("git fetch -q; git switch -q theirs; sdd sync", "feat: new"),
        (
            "git switch -qc next; sdd task add Next --accept; touch two; commit; stop",
            "feat: new",
        ),
        (&format!("{stack}; stop; save"), "part-2: new two"),
        (&format!("{stack}; touch fix; stop"), "feat: fix new"),
        (
            &format!("{stack}; git commit -q --allow-empty -m Fix"),
            "feat: new",
        ),
        (
            "git switch -qc afresh main; touch other; sdd accept $T",
            "afresh: other",
        ),
    ] {
        let team = on_feat();
        team.ok("a", "git push -q origin feat");
        team.ok("c", &format!("START=origin/feat; {THEIRS}"));
        team.ok("a", story);
        assert_eq!(handed_over(&team), right, "{story}");
    }
}

#[test]
fn a_task_does_not_go_along_to_a_new_branch_that_leaves_its_work_behind() {
    for (story, code) in [
        ("commit; git switch -qc private main", 1),
        ("git stash -qu; git switch -qc private main", 0),
    ] {
        let team = Team::new();
        team.ok("a", "git switch -qc feat; echo Draft > new; save");
        team.run("a", &format!("{story}; touch mine; sdd sync"))
            .fails(code, "is on the branch feat");
        let taken = team.ok("b", "unset SDD_AGENT; sdd resume $T --take >&2; echo $(git branch --show-current): $(ls | grep -vx -e lines -e old)");
        assert_eq!(taken.stdout.trim(), "feat: new", "{story}");
    }
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Draft > new; save");
    team.ok(
        "a",
        "git stash -qu; git switch -qc next; stop; git stash pop -q",
    );
    assert_eq!(handed_over(&team), "next: new");
}

#[test]
fn an_agent_takes_its_task_into_a_worktree_as_it_would_onto_that_branch() {
    let private = "git worktree add -q ../w -b private main; touch ../w/mine";
    let onwards = "git worktree add -q ../w -b next; cd ../w; touch two; save; cd ../a";
    for (story, right) in [
        (format!("{private}; cd ../w; stop; save"), "feat: new"),
        (
            format!("touch one; commit; {onwards}; sdd sync; cd ../w"),
            "next: new one two",
        ),
        (
            format!("{onwards}; (cd ../w; commit); git merge -q next; touch three"),
            "feat: new three two",
        ),
    ] {
        let team = on_feat();
        team.ok("a", &format!("{story}; sdd sync"));
        let taken = team.ok("b", "unset SDD_AGENT; sdd resume $T --take >&2; echo $(git branch --show-current): $(ls | grep -vx -e lines -e old)");
        assert_eq!(taken.stdout.trim(), right, "{story}");
        taken.never_says("second try");
    }
}

#[test]
fn what_was_merged_or_thrown_away_with_its_branch_does_not_keep_the_task() {
    let inside = "git worktree add -q w -b x; cd w; touch two; stop; commit; stop; cd ..";
    let remove = "git worktree remove w";
    for (story, right) in [
        (format!("{inside}; git merge -q x; {remove}; touch three"), "feat: three two"),
        (format!("{inside}; {remove}; git merge -q x; git branch -qd x"), "feat: two"),
        (
            format!("{inside}; git merge -q --squash x; git commit -qm Two; stop; {remove}; git branch -qD x"),
            "feat: two",
        ),
        (format!("{inside}; {remove}; git branch -qD x; touch three"), "feat: three"),
        (format!("{inside}; {remove}"), "x: two"),
        (
            "git worktree add -q w -b x; (cd w; touch two; stop); git worktree remove -f w".into(),
            "x: two",
        ),
        (
            "touch one; commit; stop; git switch -qc x; touch two; commit; stop; git switch -q feat; stop; git branch -qD x".into(),
            "feat: one",
        ),
    ] {
        let team = Team::new();
        team.ok("a", &format!("git switch -qc feat; stop; {story}; sdd sync"));
        let taken = team.ok("b", "unset SDD_AGENT; sdd resume $T --take >&2; echo $(git branch --show-current): $(ls | grep -vx -e lines -e old)");
        assert_eq!(taken.stdout.trim(), right, "{story}");
        taken.never_says("separately");
    }
}

#[test]
fn a_worktree_inside_the_checkout_is_not_named_as_left_out() {
    let team = on_feat();
    team.ok(
        "a",
        "git worktree add -q inner -b x; git init -q nested; save",
    )
    .says("nested/")
    .never_says("inner");
}

#[test]
fn a_task_with_no_work_yet_goes_along_to_any_branch_of_ones_own() {
    for (story, right) in [
        ("git switch -q older; touch new", "older: new older"),
        (
            "git switch -q older; stop; git switch -qc feat main; touch new; commit",
            "feat: new",
        ),
        (
            "git fetch -q; git switch -q theirs; sdd sync; git switch -qc feat main; touch new",
            "feat: new",
        ),
        (
            "git switch -qc feat; touch new; commit; stop; git switch -q older",
            "feat: new",
        ),
    ] {
        let team = Team::new();
        team.ok("c", &format!("START=main; {THEIRS}"));
        team.ok(
            "a",
            "git switch -qc older; touch older; commit; git switch -q main; stop",
        );
        team.ok("a", story);
        assert_eq!(handed_over(&team), right, "{story}");
    }
}

#[test]
fn a_task_does_not_go_along_to_older_unpushed_commits_that_are_only_looked_at() {
    for change in ["touch new", "touch new; commit"] {
        let team = Team::new();
        team.ok(
            "a",
            "git switch -qc older; echo Private > older; commit; git switch -q main; stop",
        );
        team.ok("a", "git switch -q older; step ls; stop; sdd sync")
            .warns("is on the branch main");
        assert!(!remote_has(&team, "Private"));
        team.ok("a", &format!("step '{change}'"));
        assert_eq!(handed_over(&team), "older: new older", "{change}");
    }
}

#[test]
fn a_branch_that_is_made_late_has_the_whole_work() {
    let team = Team::new();
    team.ok(
        "a",
        "give; touch first; commit; sdd accept $T; git switch -qc late; git branch -f main origin/main; touch second; commit",
    );
    assert_eq!(handed_over(&team), "late: first second");
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn a_note_and_a_sync_say_that_changes_elsewhere_are_not_the_tasks_and_how_to_move_it() {
    let team = on_feat();
    let elsewhere = "is on the branch feat, so the changes here are not its work";
    let saved = team
        .ok("a", "git switch -qc afresh main; echo Other > other; save")
        .warns(elsewhere);
    team.ok("a", "sdd sync").warns(elsewhere);
    team.ok("origin.git", "git log --all --name-only")
        .never_says("other");
    team.paste("a", &saved, "moves it here")
        .ok()
        .warns("has moved from the branch feat");
    team.ok("a", "give");
    team.ok("b", "take")
        .says("The commits on feat, where a had this task before");
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn a_sync_says_so_too_where_the_changes_are_another_tasks() {
    on_feat()
        .ok(
            "a",
            "git switch -qc second main; sdd task add Second --accept; touch other; sdd sync",
        )
        .warns("is on the branch feat, so the changes here are not its work");
}

#[test]
fn an_agent_is_told_once_that_its_changes_are_not_the_tasks() {
    let (project, _) = crate::support::Sandbox::with_local_task("Refunds");
    project
        .shell("git switch -qc feat; sdd accept; touch new; git add new; git commit -qm New")
        .ok();
    let mut session = Session::start(&project, "claude");
    session.prompt("Fix main");
    assert_eq!(session.shell("git switch -q main"), "");
    assert!(
        session
            .write("hot", "One")
            .contains("is on the branch feat")
    );
    assert_eq!(session.write("hot", "Two"), "");
}

#[test]
fn a_resume_stays_on_the_branch_that_the_task_has_come_along_to() {
    let team = on_feat();
    team.ok("a", "git switch -qc next; touch two; commit; sdd resume")
        .says("You stay on the branch next");
    assert_eq!(handed_over(&team), "next: new two");
}

#[test]
fn a_task_that_is_accepted_again_on_another_branch_can_still_be_resumed_on_its_own() {
    let team = on_feat();
    team.ok(
        "a",
        "give; git switch -q main; sdd accept $T; stop; sdd resume",
    );
    assert_eq!(handed_over(&team), "feat: new");
}

#[test]
fn the_end_of_a_task_on_another_branch_sends_nothing_of_that_branch() {
    for end in ["release $T", "fail $T --reason Stuck", "cancel $T"] {
        let team = on_feat();
        team.ok("a", "git switch -q main; echo Private > scratch");
        team.ok("a", &format!("sdd task {end}; sdd sync"))
            .says("is on the branch feat");
        let sent = team.ok("origin.git", "git log --all --name-only");
        assert_eq!(sent.stdout.contains("new"), !end.starts_with("cancel"));
        sent.never_says("scratch");
    }
}

#[test]
fn a_release_that_would_leave_commits_behind_is_refused() {
    for start in ["echo Draft > new; save", "stop"] {
        let team = Team::new();
        team.ok("a", &format!("git switch -qc feat; {start}"));
        team.ok(
            "a",
            "echo Final > new; commit; touch two; git switch -q main",
        );
        team.run("a", "give").fails(5, "latest commits on feat");
        team.ok("a", "git switch -q feat; give");
        team.ok("b", "take");
        assert_eq!(team.read("b", "new"), "Final\n", "{start}");
    }
}

#[test]
fn a_release_names_a_branch_that_the_task_was_never_seen_on() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feat; touch new; commit; git switch -q main; save; give",
    )
    .warns("the commits on feat are not in the work of task");
    team.ok("a", "git switch -q feat; sdd accept $T; save");
    assert_eq!(handed_over(&team), "feat: new");
}

#[test]
fn of_two_tasks_that_could_go_along_neither_is_guessed_to() {
    let team = Team::new();
    let second = team.json("a", "sdd task add Second --accept")["task_id"].take();
    team.ok("a", "git switch -qc first; touch one; commit; sdd sync")
        .warns("is on the branch main");
    team.ok("a", &format!("git switch -qc second main; touch two; commit; sdd task release {second}; git switch -q first"));
    assert_eq!(handed_over(&team), "first: one");
    team.ok(
        "c",
        &format!("T={second}; take; test -e two; test ! -e one"),
    );
}

#[test]
fn a_sync_says_that_a_task_has_come_along_to_another_branch() {
    let team = on_feat();
    team.ok("a", "git switch -qc part-2; echo Two > two; sdd sync")
        .warns("has come along to the branch part-2");
}

#[test]
fn a_sync_does_not_say_that_edits_stay_which_were_handed_over() {
    let team = Team::new();
    team.ok("a", "echo New > new; give").never_says("no task");
    team.ok("a", "echo More > more; sdd sync").says("no task");
}

#[test]
fn a_sync_sends_none_of_ones_own_files_for_a_task_whose_resume_was_undone() {
    let team = on_feat();
    team.ok("a", "give");
    team.ok("b", "echo Private > private; take; sdd undo; sdd sync");
    team.ok("b", "echo More >> private; sdd sync")
        .warns("is on the branch feat");
    team.ok("origin.git", "git log --all --name-only")
        .never_says("private");
}

#[test]
fn a_release_asks_git_no_more_often_beside_sixty_new_branches_than_beside_one() {
    let calls = [1, 60].map(|branches| {
        let team = on_feat();
        let branch = "git branch new-$n $(git commit-tree -m $n -p HEAD HEAD^{tree})";
        team.ok(
            "a",
            &format!("for n in $(seq {branches}); do {branch}; done"),
        );
        team.ok("a", "GIT_TRACE=$PWD/../trace sdd task release")
            .warns("new-1");
        team.sandbox
            .read("../trace")
            .matches("built-in: git")
            .count()
    });
    assert_eq!(calls[0], calls[1]);
}

#[test]
fn work_whose_branch_is_in_another_worktree_does_not_join_another_tasks_unasked() {
    let team = on_feat();
    team.ok("a", "give");
    team.ok(
        "b",
        "git worktree add -qb feat ../w; git switch -qc second; sdd task add Second --accept",
    );
    let refusal = team.run("b", "take").fails(5, "would become part of task");
    team.ok("b", "test ! -e new");
    team.paste("b", &refusal, "on a new branch").ok();
    team.ok(
        "b",
        "test -e new; test $(git branch --show-current) != second",
    );
}

#[test]
fn a_branch_that_was_left_after_a_commit_is_captured_if_no_edit_can_be_elsewhere() {
    let leave = "touch two; commit; git switch -q main";
    let team = on_feat();
    team.ok("a", &format!("touch draft; stop; rm draft; step '{leave}'"));
    team.ok("a", "sdd undo; test -f new; test ! -f two; sdd redo");
    assert_eq!(handed_over(&team), "feat: new two");
    assert_eq!(team.status("b"), "");

    for story in [
        "touch two; commit; touch three; git switch -q main",
        "touch two; commit; touch three; git stash -qu; git switch -q main",
        "touch two; commit; git switch -q main; git worktree add -q ../w feat",
    ] {
        on_feat()
            .run("a", &format!("{story}; give"))
            .fails(5, "the latest commits on feat are not in the work");
    }
}

#[test]
fn commits_on_the_tasks_own_branch_are_not_called_edits() {
    let team = on_feat();
    team.ok("a", "touch draft; save; rm draft; touch two; commit");
    let work = &team.json("a", "git switch -q main; sdd resume $T")["work"];
    assert_eq!(work["own_edits"], serde_json::json!([]));
    assert_eq!(team.status("a"), "");
}

#[test]
fn a_branch_that_has_gone_on_in_a_worktree_is_captured_there_and_not_from_here() {
    for ending in ["git worktree remove --force ../w; stop", "true"] {
        let team = on_feat();
        team.ok(
            "a",
            "git switch -q main; git worktree add -q ../w feat; cd ../w; save",
        );
        team.ok("a", "(cd ../w; touch two; commit; touch three); sdd sync");
        team.ok("a", &format!("{ending}; sdd sync"));
        let taken = team.json("b", "unset SDD_AGENT; sdd resume $T --take");
        assert_eq!(
            taken["work"]["other_work"],
            serde_json::json!([]),
            "{ending}"
        );
        assert_eq!(team.status("b"), "?? three", "{ending}");
    }
}

#[test]
fn the_last_capture_of_a_branch_that_is_gone_is_not_passed_off_as_the_work() {
    let merge = "git merge -q feat; git branch -qd feat";
    for (ending, hint, right) in [
        (merge, "its work is on another branch", "main: new two"),
        (merge, "makes that branch again", "feat: new"),
        (
            "git switch -qc hotfix feat; git reset -q --hard main; git branch -qD feat; save",
            "makes that branch again",
            "feat: new",
        ),
        ("git branch -m feat renamed", "", "renamed: new two"),
    ] {
        let team = on_feat();
        team.ok(
            "a",
            &format!("git push -q origin feat; touch two; commit; git switch -q main; {ending}"),
        );
        let why = "is on feat, which is gone";
        team.run("a", "sdd sync").fails(1, why);
        let refusal = team.run("a", "give").fails(5, why);
        match hint {
            "" => team.ok("a", "git switch -q renamed"),
            _ => team.paste("a", &refusal, hint).ok(),
        };
        assert_eq!(handed_over(&team), right);
    }
}

#[test]
fn a_dry_run_and_an_archive_fail_where_a_sync_would_leave_commits_behind() {
    let team = on_feat();
    team.ok("a", "touch two; commit; touch three; git switch -q main");
    let commands = [
        "sdd sync --dry-run",
        "sdd checkpoint --with-work --output ../night/",
    ];
    for command in commands {
        team.run("a", command)
            .fails(1, "the latest commits on feat");
    }
    team.ok(
        "a",
        "git worktree add -q ../w feat; cd ../w; save; touch four; commit",
    );
    for command in commands {
        team.ok("a", command);
    }
}

#[test]
fn the_task_of_a_removed_worktree_can_be_ended_or_taken_without_its_work() {
    for (command, status) in [
        ("task done", "done"),
        ("task release", "open"),
        ("accept", "claimed"),
    ] {
        let team = Team::new();
        team.ok("a", "give --no-work; git worktree add -qb feat ../w");
        let in_worktree = "sdd resume $T; echo Draft > new; save; echo Final > new; commit";
        as_person(&team, "w", in_worktree);
        as_person(&team, "a", "git worktree remove ../w; echo Private > diary");
        team.run("a", "sdd sync").fails(1, "has been removed");
        let before = team.state("a");
        team.ok("a", &format!("sdd {command} $T"));
        assert_eq!(team.json("a", "sdd note show $T")["status"], status);
        team.ok("a", "git log --glob=refs/sdd/work --name-only")
            .says("new")
            .never_says("diary");
        assert_eq!(team.state("a"), before);
    }
}

#[test]
fn a_sync_does_not_fail_over_the_branch_of_a_task_that_it_learns_to_be_done() {
    let team = on_feat();
    team.ok("a", "sdd sync; git switch -q main; git branch -qD feat");
    as_person(&team, "b", "sdd resume $T --take; sdd task done; sdd sync");
    team.ok("a", "sdd sync").says("no longer holds");
}

#[test]
fn an_archive_leaves_out_a_commit_that_was_thrown_away_unless_that_is_allowed() {
    let team = on_feat();
    let dropped = team
        .ok("a", "touch diary; commit; git rev-parse HEAD")
        .stdout;
    team.ok("a", "sdd task release; git reset -q --hard HEAD~");
    let archived = |folder: &str, options: &str| {
        let list =
            "git bundle list-heads $N/*.bundle | cut -d ' ' -f 1 | xargs git log --name-only";
        team.ok(
            "a",
            &format!("N=../{folder}; sdd checkpoint --with-work --output $N/ {options}\n{list}"),
        )
    };
    archived("first", "")
        .warns("is no longer on feat")
        .never_says("diary");
    archived("second", &format!("--allow {dropped}")).says("diary");
}
