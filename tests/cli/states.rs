//! `resume` gives back the state that was left: its branch, its commits and its edits. Otherwise it changes nothing.

use crate::machines::person;
use crate::support::team::{LINES, Team};

const WORK: &str = "git switch -qc feature; perl -pi -e s/1/one/ lines; echo Kept > kept; commit; perl -pi -e s/2/two/ lines; rm old; echo New > new";
const UPSTREAM: &str = "perl -pi -e s/9/nine/ lines; echo Up > up; commit; git push -q origin main";

fn given() -> Team {
    let team = Team::new();
    team.ok("a", &format!("{WORK}; give"));
    team
}

fn holder(team: &Team, checkout: &str) -> serde_json::Value {
    team.json(checkout, "sdd note show $T")["holder"].take()
}

#[test]
fn the_taker_gets_the_branch_the_commits_and_the_edits_and_is_told_so() {
    let team = given();
    let before = team.state("b");
    team.ok("b", "take --dry-run")
        .says("You would be on the branch feature");
    assert_eq!(team.state("b"), before);
    team.ok("b", "take")
        .says("You are now on the branch feature")
        .says("Restored 4 files")
        .says("Commits (1)")
        .never_says("Did not come");
    assert_eq!(team.view("b"), team.view("a"));
    assert_eq!(team.status("b"), "M lines, D old, ?? new");
    team.ok("b", "git rev-parse --abbrev-ref @{-1}")
        .says("main");
    assert_eq!(team.take("b")["state"], "already_here");
}

#[test]
fn whatever_the_next_holder_does_comes_back_in_place_of_what_was_handed_over() {
    for story in [
        "git commit -qa --amend -m Amended",
        "git reset -q --hard HEAD~; git clean -qf",
        "git checkout -q .; git clean -qf",
        "commit; git revert --no-edit HEAD",
        "commit; git pull -q --rebase origin main",
        "commit; git pull -q --no-rebase --no-edit origin main; echo Second > new",
        "git switch -qc second; mv new renamed; perl -pi -e s/two/TWO/ lines",
    ] {
        for waiting in ["true", "git add -A", "git stash -qu", "git switch -qf main"] {
            let team = given();
            team.ok("project", UPSTREAM);
            team.ok("b", &format!("take; {story}; give"));
            team.ok("a", &format!("{waiting}; take"));
            assert_eq!(team.view("a"), team.view("b"), "{story}; {waiting}");
        }
    }
}

#[test]
fn edits_that_were_thrown_away_do_not_arrive() {
    for end in ["stop; give --no-work", "sdd sync; give --no-work", "give"] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("echo Rejected > old; stop; git checkout -q .; {end}"),
        );
        team.ok("b", "take");
        assert_eq!(team.status("b"), "", "{end}");
    }
}

#[test]
fn a_branch_that_has_gone_on_here_keeps_its_commits_under_the_works_edits() {
    let team = given();
    team.ok("b", "take; rm new; perl -pi -e s/two/TWO/ lines; give");
    team.ok("a", "echo Mine > mine; commit; take")
        .says("It keeps 1 commit that the work lacks");
    assert_eq!(team.status("a"), "M lines, D new");
    assert_eq!(team.read("a", "lines"), team.read("b", "lines"));
    team.ok("a", "give --no-work");
    team.ok("c", "take");
    assert_eq!(team.view("c"), team.view("a"));
}

#[test]
fn a_branch_that_was_only_pulled_gives_way_and_the_remotes_commits_are_named() {
    let team = Team::new();
    team.ok("a", "echo New > new; commit; give");
    team.ok("project", UPSTREAM);
    team.ok("b", "git pull -q; take")
        .says("1 commit that origin/main has beyond the work");
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn the_takers_own_edits_stay_and_what_it_had_staged_stays_staged() {
    let team = given();
    let own = "perl -pi -e s/9/nine/ lines; echo '*.log' >> .git/info/exclude; echo Log > forced.log; echo One > partly
        git add lines partly; git add -f forced.log; echo Two > partly; echo Later > later; git add -N later";
    team.ok("b", &format!("{own}; take")).says("Your own edits");
    assert_eq!(
        team.status("b"),
        "A  forced.log, A later, M lines, D old, AM partly, ?? new"
    );
    assert_eq!(
        team.read("b", "lines"),
        LINES
            .replace('1', "one")
            .replace('2', "two")
            .replace('9', "nine")
    );
}

#[test]
fn each_refusal_changes_nothing_and_its_hint_leads_to_the_state() {
    for (taker, why) in [
        ("echo Mine > new", "uncommitted edits here, in new"),
        ("echo Mine > new; echo > .gitignore; commit", "commits here"),
        ("echo > .gitignore; echo Mine > new", "edits here, in new"),
        ("echo Mine > new; echo new >> .git/info/exclude", "ignores"),
        (
            "git switch -qc feature; echo Mine > mine; commit",
            "would lose commits",
        ),
        ("git branch feature/mine", "the name feature is taken"),
        (
            "git switch -q --detach; echo Mine > mine; commit",
            "on no branch",
        ),
        (
            "git switch -qc side; touch side; commit; git switch -q main; git merge --no-ff --no-commit side",
            "middle of a merge",
        ),
        (
            "sdd task add Other --accept; echo Other > other",
            "edits of task",
        ),
    ] {
        let team = given();
        let option = if why == "commits here" {
            "--no-switch"
        } else {
            ""
        };
        team.ok("b", &format!("{taker}; sdd sync --pull"));
        let before = team.state("b");
        let refused = team.run("b", &format!("sdd resume $T {option}"));
        let refused = refused.fails(5, why).says("You have not taken this task");
        assert_eq!(team.state("b"), before, "{taker}");
        assert!(holder(&team, "b").is_null(), "{taker}");

        team.paste("b", &refused, "hint: ").ok();
        team.ok("b", "sdd resume $T");
        let state = "git rev-parse HEAD; git diff; cat new";
        assert_eq!(
            team.ok("b", state).stdout,
            team.ok("a", state).stdout,
            "{taker}"
        );
    }
}

#[test]
fn a_new_branch_has_the_state_and_is_the_tasks_from_then_on() {
    let team = given();
    team.run("b", "take --branch main").fails(5, "is taken");
    team.run("b", "take --branch a..b")
        .fails(2, "no branch of that name");
    team.ok(
        "b",
        "take --branch mine; sdd resume --branch mine; sdd resume; give --no-work",
    );
    assert_eq!(team.view("b"), team.view("a").replace("feature", "mine"));
    team.ok("c", "take");
    assert_eq!(team.view("c"), team.view("b"));
}

#[test]
fn where_head_must_stay_the_work_arrives_as_edits() {
    for (before, option) in [
        ("true", "--no-switch"),
        ("git worktree add -q -b feature ../w", ""),
        (
            "git worktree add -q -b feature ../w; git -C ../w -c sequence.editor='echo break >' rebase -qi HEAD",
            "",
        ),
    ] {
        let team = given();
        team.ok("project", UPSTREAM);
        team.ok("b", &format!("{before}; git pull -q; take {option}"))
            .says("You stay on the branch main")
            .says("as uncommitted changes");
        assert_eq!(team.status("b"), "M lines, D old, ?? kept, ?? new");
        assert!(team.read("b", "lines").ends_with("nine\n"));
        team.ok("b", &format!("take {option}"))
            .never_says("Restored");
    }
}

#[test]
fn after_edits_the_command_that_is_suggested_gives_the_state() {
    let team = given();
    let brief = team.ok("b", "take --no-switch");
    team.paste("b", &brief, "with its commits").ok();
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn edits_are_refused_on_earlier_work_and_without_the_default_branchs_commits() {
    for (taker, why) in [("a", "earlier work"), ("c", "of main, which HEAD lacks")] {
        let team = given();
        team.ok("project", UPSTREAM);
        team.ok(
            "b",
            "take; commit; git pull -q --rebase origin main; rm new; give",
        );
        let refused = team
            .run(taker, "git fetch -q; take --no-switch")
            .fails(5, why);
        team.paste(taker, &refused, "on a new branch").ok();
        assert_eq!(team.status(taker), "D new");
        let head = "git rev-parse HEAD";
        assert_eq!(team.ok(taker, head).stdout, team.ok("b", head).stdout);
    }
}

#[test]
fn a_checkouts_own_work_is_not_written_over() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feature; echo New > new; echo Helper > helper; save; rm helper; commit
        git worktree add -q ../w main; (cd ../w; echo Other > old; git stash -q)",
    );
    let before = team.state("a");
    let brief = team.ok("a", "sdd resume").says("gone from: helper");
    assert_eq!(team.state("a"), before);
    team.ok("a", "git switch -q --detach main; sdd resume");
    assert_eq!(team.state("a"), before);
    team.paste("a", &brief, "To bring them back").ok();
    assert_eq!(team.status("a"), "?? helper");
}

#[test]
fn a_clean_checkout_at_the_works_commit_gets_its_edits_back() {
    for away in [
        "true",
        "git switch -q main",
        "git switch -q main; git branch -qD feature",
    ] {
        let team = Team::new();
        team.ok("a", &format!("{WORK}; save"));
        let saved = team.view("a");
        team.ok(
            "a",
            &format!("git reset -q --hard; git clean -qf; {away}; sdd resume"),
        );
        assert_eq!(team.view("a"), saved, "{away}");
    }
}

#[test]
fn undo_takes_a_resume_back_with_head_and_the_branch() {
    for taker in [
        "echo Mine >> lines",
        "git switch -qc feature",
        "git switch -q --detach",
    ] {
        let team = given();
        team.ok("b", taker);
        let before = team.state("b");
        team.ok("b", "take; sdd undo").says("HEAD is back on");
        assert_eq!(team.state("b"), before, "{taker}");
        team.ok("b", "sdd redo; sdd undo; sdd resume; cmp new ../a/new");
    }
}

#[test]
fn a_rebase_that_has_stopped_leaves_the_state_before_it_and_is_named() {
    for (capture, end) in [("stop", "stop; give --no-work"), ("true", "save; give")] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("git switch -qc feature; echo Mine > up; commit; echo New > new; {capture}"),
        );
        let before = team.view("a");
        team.ok("project", UPSTREAM);
        team.ok(
            "a",
            &format!("git pull -q --rebase origin main || true; {end}"),
        );
        team.ok("b", "take").says("A rebase that a had begun");
        assert_eq!(team.view("b"), before);
    }
}

#[test]
fn a_second_rebase_that_stops_leaves_the_state_before_that_one() {
    let team = Team::new();
    let rebase = "git pull -q --rebase origin main || true";
    team.ok("project", UPSTREAM);
    team.ok(
        "a",
        &format!("git switch -qc feature; echo Mine > up; commit; {rebase}; stop; git rebase --abort; touch later; commit"),
    );
    let before = team.view("a");
    team.ok("a", &format!("{rebase}; give"));
    team.ok("b", "take");
    assert_eq!(team.view("b"), before);
}

#[test]
fn a_stash_on_the_tasks_branch_is_named_and_an_older_one_is_not() {
    let team = Team::new();
    team.ok(
        "a",
        "echo Later > old; git stash -qm 'Try a cache'; echo New > new; commit; give",
    );
    team.ok("b", "echo Mine > old; git stash -qm Older; take; give")
        .says("A stash that a made: On main: Try a cache");
    team.ok("c", "take").never_says("Older");
}

#[test]
fn the_taker_is_told_when_there_may_be_later_work() {
    let step = r#"echo '{"session_id": "s"}' | sdd hook gemini step"#;
    let held_back = format!(
        "sdd sync; echo {} > new; commit; stop; ! sdd sync",
        crate::support::github_token()
    );
    for (end, told) in [
        (
            format!("{step}; sdd sync"),
            "a was in the middle of a turn at that capture",
        ),
        (
            format!("{step}; stop; sdd sync"),
            "a had not released the task at that capture",
        ),
        (held_back, "later work that has not come"),
    ] {
        let team = Team::new();
        team.ok("a", &format!("echo New > new; {end}"));
        person(&team, "b", "sdd resume --take").ok().says(told);
        assert_eq!(team.read("b", "new"), "New\n");
    }
}

#[test]
fn with_no_id_take_takes_no_task_of_another_person() {
    let other = "export GIT_COMMITTER_EMAIL=other@example.com";
    let team = Team::new();
    team.ok("a", "echo New > new; sdd sync");
    let refused =
        person(&team, "b", &format!("{other}; sdd resume --take")).fails(5, "only by its id");
    assert_eq!(holder(&team, "b"), "a");
    let hint = refused.stderr.split('`').nth(1).unwrap();
    person(&team, "b", &format!("{other}; {hint}")).ok();
    // The task is the other person's now, though all its captures are the first one's.
    person(&team, "c", "sdd resume --take").fails(5, "only by its id");
    person(&team, "c", &format!("{other}; sdd resume --take")).ok();
}

#[test]
fn a_take_that_is_refused_or_only_tried_leaves_the_task_with_its_holder() {
    let team = Team::new();
    team.ok("a", &format!("{WORK}; sdd sync"));
    person(&team, "b", "sdd resume --take --dry-run")
        .ok()
        .says("would be on the branch feature");
    let diverge = "git switch -qc feature; touch mine; commit; sdd resume --take";
    let refused = person(&team, "b", diverge).fails(5, "would lose commits");
    team.ok("b", "sdd sync; sdd audit").never_says("request");
    assert_eq!([holder(&team, "b"), holder(&team, "a")], ["a", "a"]);
    person(&team, "b", refused.stderr.split('`').nth(1).unwrap()).ok();
    assert_eq!(team.status("b"), "M lines, D old, ?? new");
}

#[test]
fn take_fetches_so_that_a_pushed_branch_has_its_upstream() {
    let team = Team::new();
    team.ok(
        "a",
        &format!("{WORK}; git push -q origin feature; sdd sync"),
    );
    team.ok("project", UPSTREAM);
    person(
        &team,
        "b",
        "sdd resume --take; git cat-file -e origin/main:up",
    )
    .ok();
    team.ok("b", "git rev-parse --abbrev-ref @{upstream}")
        .says("origin/feature");
}

#[test]
fn many_ignored_files_hide_neither_a_deletion_nor_a_file_that_was_only_taken_out_of_git() {
    let team = Team::after("echo '*.o' >> .gitignore; commit");
    team.ok("a", "echo New > new; give");
    team.ok(
        "b",
        "take; touch $(seq -f %g.o 1001); rm new; git rm -q --cached old; echo old >> .gitignore; commit; give",
    );
    team.ok("a", "take; test ! -e new; test -e old");
    assert_eq!(team.status("a"), "");
}

#[test]
fn no_merge_driver_takes_part() {
    for (rules, driver) in [
        (".gitattributes", "ours"),
        (".git/info/attributes", "union"),
    ] {
        let team = Team::new();
        team.ok("a", "perl -pi -e s/1/one/ lines; give");
        let set_up =
            format!("echo 'lines merge={driver}' > {rules}; git config merge.ours.driver true");
        team.run("b", &format!("{set_up}; perl -pi -e s/1/uno/ lines; take"))
            .fails(5, "in lines");
        team.ok(
            "b",
            "git checkout -q lines; perl -pi -e s/9/nine/ lines; take",
        );
        assert_eq!(
            team.read("b", "lines"),
            LINES.replace('1', "one").replace('9', "nine")
        );
    }
}

#[test]
fn a_name_that_has_changed_only_in_case_arrives_changed() {
    let team = Team::new();
    team.ok("a", "git config core.ignorecase true; git mv old OLD; give");
    team.ok("b", "git config core.ignorecase true; take; ls")
        .says("OLD")
        .never_says("\nold");
}

#[test]
fn the_commit_that_a_submodule_was_staged_at_is_named() {
    let team = Team::new();
    let bumped = team.ok(
        "a",
        "git init -q ../library; git -C ../library commit -q --allow-empty -m One
        git -c protocol.file.allow=always submodule -q add ../library module; commit
        git -C module commit -q --allow-empty -m Two; git add module; give > /dev/null; git -C module rev-parse --short=7 HEAD",
    );
    team.ok("b", "take")
        .says(&format!("staged at commit {}", bumped.stdout.trim()));
}

#[test]
fn the_records_that_a_project_commits_follow_head() {
    let team = Team::new();
    team.ok(
        "a",
        &format!("{WORK}; save; git add -f .sdd/notes; git commit -qm Records; give"),
    );
    team.ok("b", "take");
    assert_eq!(team.status("b"), "M lines, D old, ?? new");
}

#[test]
fn a_locked_index_leaves_head_the_branches_and_the_task_alone() {
    let team = given();
    let before = team.state("b");
    team.run("b", "touch .git/index.lock; take")
        .fails(1, "index.lock");
    assert_eq!(team.state("b"), before);
    assert!(holder(&team, "b").is_null());
}

#[test]
fn a_version_that_is_only_staged_is_never_lost() {
    let stage = |file| {
        format!("cp {file} ../copy; echo Staged >> {file}; git add {file}; cp ../copy {file}")
    };
    let team = given();
    team.ok("b", &format!("{}; take; git show :old", stage("old")))
        .says("Old\nStaged");

    team.ok("b", "give --no-work");
    team.ok("c", &format!("{}; sdd sync", stage("lines")));
    let before = team.state("c");
    let refused = team.run("c", "take").fails(5, "staged and in no file");
    assert_eq!(team.state("c"), before);
    team.paste("c", &refused, "hint: ").ok();
    team.ok("c", "take");
    assert_eq!(team.view("c"), team.view("a"));
}

#[test]
fn whatever_git_is_in_the_middle_of_is_the_reason_for_a_refusal() {
    let sides =
        "git switch -qc side; echo Side > old; commit; git switch -q main; echo Main > old; commit";
    for (conflict, name) in [
        ("git rebase side", "rebase"),
        ("git merge side", "merge"),
        ("git cherry-pick side", "cherry-pick"),
        ("git format-patch -1 --stdout side | git am", "patch series"),
        ("git merge --squash side", "conflict resolution"),
    ] {
        let team = given();
        team.ok("b", &format!("{sides}; {conflict} || true"));
        let why = format!("in the middle of a {name}");
        team.run("b", "take --no-switch").fails(5, &why);
        let refused = team.run("b", "take").fails(5, &why);
        team.paste("b", &refused, "hint: ").ok();
        team.ok("b", "take");
        assert_eq!(team.view("b"), team.view("a"), "{name}");
    }
}

#[test]
fn edits_that_were_stashed_to_turn_to_another_task_come_back_with_their_own() {
    let team = given();
    let add = "git switch -qc other; sdd task add Other --accept --json";
    let other = team.ok("b", add).json()["task_id"].take();
    team.ok(
        "b",
        &format!("echo Other > other; sdd note save {other} --progress Half"),
    );
    let left = team.view("b");
    let refused = team.run("b", "take").fails(5, "would go along");
    team.paste("b", &refused, "hint: ").ok();
    team.ok(
        "b",
        &format!("sdd resume $T; git stash -qu; sdd resume {other}"),
    );
    assert_eq!(team.view("b"), left);
    team.ok("b", "git stash -qu; sdd resume $T");
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn what_a_checkout_cannot_show_is_passed_on_as_it_was_given() {
    let team = Team::after("mkdir far; echo Far > far/away; commit");
    team.ok(
        "a",
        "git switch -qc feat; chmod +x old; ln -s old link; rm far/away; give",
    );
    team.ok("b", "git config core.fileMode false; git config core.symlinks false; git sparse-checkout set near");
    team.ok(
        "b",
        "take; echo More >> lines; stop; git commit -qm More lines; give",
    );
    team.ok("a", "take; test -x old; test -L link; grep More lines");
    assert_eq!(team.status("a"), "D far/away, M old, ?? link");
}

#[test]
fn a_commit_that_the_remote_has_dropped_is_the_takers_own() {
    let team = Team::new();
    team.ok("b", "git switch -qc feat; touch mine; commit; git push -q origin feat; git -C ../origin.git branch -qD feat");
    team.ok("a", "git switch -qc feat; touch work; commit; sdd sync");
    team.run("b", "unset SDD_AGENT; sdd resume --take")
        .fails(5, "would lose commits");
}

#[test]
fn a_take_sends_nothing_to_a_remote_that_nobody_has_synced_with() {
    let team = Team::new();
    team.ok("a", &format!("{WORK}; sdd sync"));
    let public = "git clone -q --bare ../project ../public.git; git remote rename origin private
        git remote add origin ../public.git; git branch -q --unset-upstream; sdd sync private";
    person(&team, "b", &format!("{public}; sdd resume --take"))
        .ok()
        .warns("no remote was told");
    assert_eq!(team.view("b"), team.view("a"));
    assert_eq!(team.ok("b", "git ls-remote origin 'refs/sdd/*'").stdout, "");
    team.run("b", "sdd sync absent").fails(
        1,
        "absent is none of this clone's remotes (origin, private)",
    );
}
