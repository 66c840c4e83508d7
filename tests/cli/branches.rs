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
