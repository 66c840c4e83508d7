//! Which branch a task's work is on, when people move about before they sync or hand it over.

use crate::support::team::Team;

/// `a` has saved a commit of the task on `feat`.
fn on_feat() -> Team {
    let team = Team::new();
    team.ok("a", "git switch -qc feat; echo Draft > new; commit; save");
    team
}

#[test]
fn the_end_of_a_task_on_another_branch_sends_nothing_of_that_branch() {
    for end in ["release $T", "fail $T --reason Stuck", "cancel $T"] {
        let team = on_feat();
        team.ok("a", "git switch -q main; echo Private > scratch");
        team.ok("a", &format!("sdd task {end}; sdd sync"))
            .says("work is on feat");
        let sent = team.ok("origin.git", "git log --all --name-only");
        sent.says("new").never_says("scratch");
    }
}

#[test]
fn a_release_that_would_leave_commits_behind_is_refused() {
    for start in ["echo Draft > new; save", "stop"] {
        let team = Team::new();
        team.ok("a", &format!("git switch -qc feat; {start}"));
        team.ok("a", "echo Final > new; commit; git switch -q main");
        team.run("a", "give").fails(5, "latest commits on feat");
        team.ok("a", "git switch -q feat; give");
        team.ok("b", "take");
        assert_eq!(team.read("b", "new"), "Final\n", "{start}");
    }
}

#[test]
fn a_note_from_a_branch_with_nothing_on_it_leaves_the_work_as_it_is() {
    let team = on_feat();
    team.ok("a", "git switch -q main; save; give");
    team.ok("b", "take");
    assert_eq!(team.read("b", "new"), "Draft\n");
}

#[test]
fn stashed_edits_stay_in_the_work() {
    for then in [
        "give",
        "git pull -q; stop; give --no-work",
        "git pull -q; give",
    ] {
        let team = Team::new();
        team.ok("project", "echo Up > up; commit; git push -q origin main");
        team.ok("a", &format!("echo New > new; save; git stash -qu; {then}"));
        team.ok("b", "take");
        assert_eq!(team.status("b"), "?? new", "{then}");
    }
}

#[test]
fn a_task_does_not_follow_to_the_branch_of_a_task_that_is_built_on_it() {
    for end in ["release", "done"] {
        let team = on_feat();
        team.ok(
            "a",
            &format!(
                "git switch -qc next; N=$(sdd task add Next --accept | grep -om1 '[0-9a-f]\\{{12\\}}')
                echo Next > next; commit; sdd note save $N --progress Begun; sdd task {end} $N; sdd sync; give"
            ),
        );
        assert_eq!(team.take("b")["branch"], "feat", "{end}");
        assert_eq!(team.status("b"), "?? new", "{end}");
    }
}

#[test]
fn a_task_does_not_follow_to_a_colleagues_branch_that_is_built_on_it() {
    let team = on_feat();
    team.ok("a", "git push -q origin feat");
    team.ok("c", "git fetch -q; git switch -qc theirs origin/feat; echo Theirs > theirs; commit; git push -q origin theirs");
    team.ok("a", "git fetch -q; git switch -q theirs; sdd sync; give");
    assert_eq!(team.take("b")["branch"], "feat");
    assert_eq!(team.status("b"), "?? new");
}

#[test]
fn a_sync_says_that_a_task_has_come_along_to_another_branch() {
    let team = on_feat();
    team.ok("a", "git switch -qc part-2; echo Two > two; sdd sync")
        .warns("from feat to part-2");
}

#[test]
fn a_sync_does_not_say_that_edits_stay_which_were_handed_over() {
    let team = Team::new();
    team.ok("a", "echo New > new; give").never_says("no task");
    team.ok("a", "echo More > more; sdd sync").says("no task");
}

#[test]
fn a_switch_does_not_suggest_renaming_a_main_that_was_only_pulled() {
    let team = Team::new();
    team.ok("a", "echo New > new; commit; give");
    team.ok("project", "echo Up > up; commit; git push -q origin main");
    let refusal = team.run("b", "git pull -q; take --switch").fails(5, "main");
    assert!(!refusal.stderr.contains("git branch"), "{}", refusal.stderr);
    team.paste("b", &refusal, "as edits").ok();
    assert_eq!(team.status("b"), "?? new");
}

/// The branch of the work that `b` gets, and its files.
fn handed_over(team: &Team) -> String {
    team.ok("a", "give");
    let work = team.take("b");
    assert_eq!(work["other_work"], serde_json::json!([]));
    format!(
        "{}: {}",
        work["branch"].as_str().unwrap_or_default(),
        team.status("b")
    )
}

#[test]
fn the_work_is_where_the_task_was_last_worked_on() {
    let stack = "git switch -qc part-2; echo Two > two; commit; save; git switch -q feat";
    let review = "git fetch -q; git switch -q theirs";
    let cases = [
        // An experiment is given up.
        ("git switch -qc try; echo Try > try; commit; stop; git switch -q feat; git branch -qD try".to_owned(), "feat: ?? new"),
        (format!("{stack}; stop"), "part-2: ?? new, ?? two"),
        (format!("{stack}; save"), "part-2: ?? new, ?? two"),
        (format!("{stack}; echo Fix > fix; commit; stop"), "feat: ?? fix, ?? new"),
        (
            format!("{stack}; echo Fix > fix; commit; save; git switch -q part-2; echo More > more; stop"),
            "part-2: ?? more, ?? new, ?? two",
        ),
        (format!("{review}; save; git switch -q feat; echo More > more; stop"), "feat: ?? more, ?? new"),
        (
            "git switch -qc afresh main; echo Other > other; save; commit; git switch -q feat; stop; git switch -q afresh".to_owned(),
            "afresh: ?? other",
        ),
        (
            "git switch -qc afresh main; echo Other > other; commit; save; git switch -q feat; echo More > more".to_owned(),
            "feat: ?? more, ?? new",
        ),
        ("git rm -q new; echo Final > final; git add -A; git commit -q --amend -m Final; git branch -m renamed; stop".to_owned(), "renamed: ?? final"),
        ("git switch -qc picked main; echo Up > up; commit; git cherry-pick feat; echo Final > new".to_owned(), "picked: ?? new, ?? up"),
        // Only this branch ignores what was built.
        (
            "echo built >> .gitignore; commit; touch built; save; git switch -q main; save".to_owned(),
            "feat: M .gitignore, ?? new",
        ),
    ];
    for (story, right) in cases {
        let team = on_feat();
        team.ok("c", PUSH_THEIRS);
        team.ok("a", &story);
        assert_eq!(handed_over(&team), right, "{story}");
    }
}

const PUSH_THEIRS: &str =
    "git switch -qc theirs; echo Theirs > theirs; commit; git push -q origin theirs";

#[test]
fn edits_that_were_carried_to_another_branch_and_back_stay_the_work() {
    let team = Team::new();
    team.ok("a", "echo 10 >> lines; save; git switch -qc hotfix; echo Hot > old; git commit -qm Hot old; stop");
    team.ok("a", "git switch -q main; echo More > more; stop");
    assert_eq!(handed_over(&team), "main: M lines, ?? more");
}

#[test]
fn an_untracked_file_does_not_draw_a_task_back_to_main() {
    let team = Team::new();
    team.ok("a", "echo Scratch > scratch; stop; git switch -qc feat; echo 10 >> lines; git commit -qam Work; save");
    team.ok("a", "git switch -q main; save; echo Other > old; stop");
    assert_eq!(handed_over(&team), "feat: M lines, ?? scratch");
}

#[test]
fn a_review_before_the_work_begins_is_not_the_work() {
    let team = Team::new();
    team.ok("c", PUSH_THEIRS);
    team.ok("a", "git fetch -q; git switch -q theirs; sdd sync; git switch -qc feat main; echo New > new; commit; sdd sync");
    assert_eq!(handed_over(&team), "feat: ?? new");
}

#[test]
fn the_commits_of_others_that_the_work_is_built_on_stay_behind() {
    for branch in ["git switch -q theirs", "git switch -qc fix origin/theirs"] {
        let team = Team::new();
        team.ok("c", PUSH_THEIRS);
        team.ok(
            "a",
            &format!(
                "git fetch -q; {branch}; echo New > new; commit; git push -q origin HEAD; give"
            ),
        );
        team.ok("b", "take").warns("which this checkout lacks");
        assert_eq!(team.status("b"), "?? new", "{branch}");
    }
}

#[test]
fn of_two_tasks_with_no_work_neither_is_guessed_to_be_on_a_new_branch() {
    let team = Team::new();
    let second = team.json("a", "sdd task add Second --accept")["task_id"].take();
    team.ok(
        "a",
        "git switch -qc first; echo One > one; commit; sdd sync",
    )
    .warns("the changes on first are not sent");
    team.ok("a", &format!("git switch -qc second main; echo Two > two; commit; sdd task release {second}; sdd sync"));
    team.ok("a", "git switch -q first");
    assert_eq!(handed_over(&team), "first: ?? one");
    team.ok("c", &format!("T={second}; take"));
    assert_eq!(team.status("c"), "?? two");
}

#[test]
fn a_note_on_main_does_not_hide_the_commits_that_no_capture_has() {
    let team = on_feat();
    team.ok("a", "echo More > more; commit; git switch -q main; save")
        .says("work is on feat");
    team.run("a", "give").fails(5, "latest commits on feat");
}

#[test]
fn a_release_names_a_branch_that_the_task_was_never_seen_on() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feat; echo New > new; commit; git switch -q main; save; give",
    )
    .warns("the commits on feat are not handed over");
    team.ok("a", "git switch -q feat; sdd accept $T; save");
    assert_eq!(handed_over(&team), "feat: ?? new");
}

#[test]
fn a_release_names_a_branch_that_has_gone_on_from_the_work() {
    for story in [
        "git switch -qc next; echo More > more; commit; git switch -q main",
        "git branch next; git reset -q --hard main",
    ] {
        let team = on_feat();
        team.ok("a", &format!("{story}; give"))
            .warns("the commits on next are not handed over");
        team.ok("a", "git switch -q next; sdd accept $T; save");
        assert!(handed_over(&team).starts_with("next: ??"), "{story}");
    }
}

#[test]
fn a_resume_elsewhere_names_the_later_commits_of_the_works_branch() {
    let team = on_feat();
    team.ok("a", "echo More > more; commit; git switch -q main; take")
        .warns("feat has gone on since this capture");
    let switched = team.ok("a", "sdd undo; take --switch");
    assert!(
        !switched.stderr.contains("git reset"),
        "{}",
        switched.stderr
    );
    assert_eq!(team.read("a", "more"), "More\n");
}

#[test]
fn a_task_that_was_never_captured_keeps_its_branch_to_itself() {
    let team = on_feat();
    team.ok("a", "git switch -qc next");
    let next = team.json("a", "sdd task add Next --accept")["task_id"].take();
    team.ok(
        "a",
        &format!("echo Next > next; commit; sdd task done {next}"),
    );
    assert_eq!(handed_over(&team), "feat: ?? new");
}

#[test]
fn a_release_that_drops_work_says_how_to_get_it_back() {
    let wipe = "echo 10 >> lines; stop; git checkout -q .";
    let go_down_a_stack =
        "git switch -qc part-2; echo 10 >> lines; commit; stop; git switch -q feat; echo Fix > new";
    for story in [wipe, go_down_a_stack] {
        let team = on_feat();
        let released = team.ok("a", &format!("{story}; give"));
        team.paste("a", &released, "--capture").ok();
        assert!(team.read("a", "lines").ends_with("10\n"), "{story}");
    }
}

#[test]
fn a_stash_that_leaves_new_files_behind_drops_nothing() {
    let team = Team::new();
    team.ok(
        "a",
        "echo 10 >> lines; echo New > new; save; git stash -q; stop",
    );
    assert_eq!(handed_over(&team), "main: M lines, ?? new");
}

#[test]
fn a_switch_does_not_suggest_dropping_what_a_colleague_pushed() {
    let team = on_feat();
    team.ok("a", "git push -q origin feat; echo More > more; give");
    team.ok(
        "c",
        "git fetch -q; git switch -q feat; echo Review > review; commit; git push -q",
    );
    assert_eq!(
        team.ok("b", "git fetch -q; git switch -q feat; take --switch")
            .stderr,
        ""
    );
}

#[test]
fn a_task_comes_back_to_its_branch_though_another_was_worked_on_last() {
    let team = on_feat();
    team.ok(
        "a",
        "git switch -qc next; echo Next > next; stop; sdd task add Next --accept; commit; stop",
    );
    team.ok(
        "a",
        "git switch -q feat; echo Fix > fix; commit; stop; give --no-work",
    );
    team.ok("b", "take");
    assert_eq!(team.status("b"), "?? fix, ?? new");
}

#[test]
fn a_sync_sends_none_of_ones_own_files_for_a_task_whose_resume_was_undone() {
    let team = on_feat();
    team.ok("a", "give");
    team.ok("b", "echo Private > private; take; sdd undo; sdd sync");
    team.ok("origin.git", "git log --all --name-only")
        .never_says("private");
}

#[test]
fn an_empty_commit_is_not_taken_for_a_copy_of_another() {
    let team = Team::new();
    team.ok(
        "a",
        "give; git commit -q --allow-empty -m Before; sdd accept $T; git reset -q HEAD~",
    );
    team.ok(
        "a",
        "echo New > new; commit; git commit -q --allow-empty -m After",
    );
    assert_eq!(handed_over(&team), "main: ?? new");
}

#[test]
fn the_task_that_a_session_has_gone_back_to_with_git_alone_comes_along_to_a_new_branch() {
    let team = Team::new();
    team.ok(
        "a",
        "echo One > old; save; stop; git stash -q; git switch -qc second",
    );
    let added = team.json("a", "sdd task add Second --accept");
    team.ok(
        "a",
        &format!(
            "T={}; echo Other > other; save; stop; commit",
            added["task_id"]
        ),
    );
    team.ok(
        "a",
        "git switch -q main; git stash pop -q; echo Two > old; stop",
    );
    team.ok(
        "a",
        "git switch -qc first; echo New > new; stop; give --no-work",
    );
    team.ok("b", "take");
    assert_eq!(team.status("b"), "M old, ?? new");
}
