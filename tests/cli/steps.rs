//! `undo` takes back the caller's last action, whole, and nothing else.

use serde_json::json;

use crate::support::session::Session;
use crate::support::*;

const STATE: &str = "find . -name .git -prune -o -type f -exec cksum {} + | sort
    git rev-parse HEAD --symbolic-full-name HEAD; git for-each-ref refs/heads; git stash list --format='%H %gs'";

fn state(project: &Sandbox) -> String {
    project.shell(STATE).ok().stdout
}

/// The branch `main` is on a remote, and has two commits beyond that. `side` has one of its own, and there are two stashes.
fn at_work() -> (Sandbox, Session) {
    let project = Sandbox::using("");
    project.shell("commit() { git add -A; git commit -qm $1; }
        mkdir tests; seq 9 | tee a b > tests/one; echo '*.log' >> .gitignore; commit Start
        git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q; git branch -qu origin/main
        git switch -qc side; echo Side > side; commit Side; git switch -q main
        echo 1 > first; commit First; echo 2 > second; commit Second
        for n in old new; do echo $n > stashed-$n; git stash -qu -m $n; done").ok();
    let mut session = Session::start(&project, "claude");
    session.prompt("Add refunds");
    (project, session)
}

#[track_caller]
fn is_refused(project: &Sandbox, why: &str) -> Run {
    let before = state(project);
    project.sdd("undo --dry-run").fails(5, why);
    let refusal = project.sdd("undo").fails(5, why);
    assert_eq!(state(project), before);
    refusal
}

#[track_caller]
fn paste_hint(project: &Sandbox, refusal: &Run) -> Run {
    let hint = refusal.stderr.lines().last().unwrap();
    project.shell(hint.split('`').nth(1).unwrap()).ok()
}

#[test]
fn a_command_that_was_killed_is_a_step_up_to_now() {
    let (project, mut session) = at_work();
    session.write("a", "Good");
    let before = state(&project);
    session.begin("rm -rf tests");
    session.ok("rm -rf tests");
    session.kill();
    let step = "`rm -rf tests`, which Claude Code began just now and did not end";
    project.sdd("undo --dry-run").ok().says(step);
    project.sdd("undo").ok().says(step);
    assert_eq!(state(&project), before);
    project.write("b", "Typed later");
    project.sdd("undo").ok().says("the edit of a");
    assert_eq!(project.git("status --short"), "M b");
}

#[test]
fn what_a_person_types_is_never_the_agents() {
    let (project, mut session) = at_work();
    project.shell("sed -i s/1/one/ a").ok();
    let edit = session.begin_edit("a");
    project.write("while-it-waits", "Mine");
    session.ok("sed -i s/9/nine/ a");
    session.hook("step", edit);
    session.stop("Done.");
    project.shell("echo Mine > b; echo Mine > new").ok();
    session.prompt("Take that back");
    assert_eq!(session.attempt("sdd undo").0, 0);
    assert_eq!(
        project.git("status --short"),
        "M a\n M b\n?? new\n?? while-it-waits"
    );
    assert_eq!(project.read("a"), "one\n2\n3\n4\n5\n6\n7\n8\n9\n");

    let nothing = project.sdd("undo").fails(1, "nothing to undo");
    paste_hint(&project, &nothing).says("by hand");
    assert_eq!(project.git("status --short"), "M a\n?? while-it-waits");
}

#[test]
fn a_session_that_only_reads_has_nothing_to_undo() {
    let project = Sandbox::using("");
    project.write("earlier", "Mine");
    let mut session = Session::start(&project, "claude");
    session.prompt("Look").shell("cat earlier");
    assert_eq!(session.attempt("sdd undo").0, 1);
    project.sdd("undo").fails(1, "nothing to undo");
    assert_eq!(project.read("earlier"), "Mine");
}

#[test]
fn each_session_takes_back_its_own_step_also_beside_a_running_command() {
    let (project, mut first) = at_work();
    let mut second = Session::start(&project, "codex");
    let long = first.begin("make");
    first.ok("echo 1 > early");
    second.prompt("Other").write("b", "Theirs");
    first.ok("echo 1 > late");
    first.hook("step", long);
    assert_eq!(first.attempt("sdd undo").0, 0);
    assert_eq!(project.git("status --short"), "M b");
    assert_eq!(first.attempt("sdd undo").0, 1);
    assert_eq!(second.attempt("sdd redo").0, 1);
}

#[test]
fn a_change_whose_author_is_open_is_taken_back_only_by_name() {
    let (project, mut first) = at_work();
    let mut second = Session::start(&project, "codex");
    let long = first.begin("make");
    second.prompt("Other").shell("touch shared");
    first.hook("step", long);
    paste_hint(&project, &is_refused(&project, "two sessions"));

    first.begin("rm -rf tests");
    project.write("typed", "Mine");
    first.prompt("No, I have done it myself");
    is_refused(&project, "denied or broken off");
}

#[test]
fn a_step_of_gits_is_taken_back_whole_and_brought_back() {
    for command in [
        "git commit -qam Edit",
        "git commit -q --amend -am Other",
        "git reset -q --hard HEAD~2",
        "git stash drop -q stash@{1}",
        "git stash clear",
        "git stash pop -q",
        "git stash -qu",
        "git branch -D side",
        "git branch -f side HEAD",
        "git branch -m renamed",
        "git switch -qc other; git commit -qam Edit",
        "git commit -qam Edit; git switch -q side",
        "git switch -q --detach HEAD~",
        "git rebase -q --autostash side",
    ] {
        let (project, mut session) = at_work();
        session.write("a", "Good");
        let before = state(&project);
        session.shell(command);
        let after = state(&project);
        project
            .shell("git reflog expire --expire=now HEAD; git gc -q --prune=now")
            .ok();
        project.sdd("undo").ok().says(command);
        assert_eq!(state(&project), before, "{command}");
        project.sdd("redo").ok().says("Brought back");
        assert_eq!(state(&project), after, "{command}");
    }
}

#[test]
fn a_stash_with_an_ignored_file_stays_and_a_removed_one_is_named() {
    let (project, mut session) = at_work();
    project.write("my.log", "Ignored");
    session.write("a", "Good");
    session.shell("git stash -q --all");
    project
        .sdd("undo")
        .ok()
        .says("stays, since it has what no capture has")
        .says("my.log");
    assert_eq!(project.git("show stash^3:my.log"), "Ignored");

    project.write("my.log", "Ignored");
    session.shell("rm my.log");
    is_refused(&project, "my.log");
}

#[test]
fn a_pull_or_a_push_is_refused_and_no_earlier_step_goes() {
    let (project, mut session) = at_work();
    project.shell("git clone -q ../origin.git ../other; cd ../other; touch up; git add up; git commit -qm Up; git push -q").ok();
    let before = state(&project);
    session.shell("git pull -q --rebase");
    paste_hint(
        &project,
        &is_refused(&project, "would lose commits that a remote has"),
    );
    assert_eq!(state(&project), before);

    session.shell("git pull -q --rebase");
    session.write("a", "Good");
    session.shell("git push -q");
    paste_hint(&project, &is_refused(&project, "it pushed to origin/main")).says("stays there");
    assert_eq!(project.read("a"), "Good\n");
}

#[test]
fn a_step_that_changed_a_file_which_is_left_out_is_refused() {
    let (project, mut session) = at_work();
    session.write("a", "Good");
    for file in ["b", "new", "my.log"] {
        session.write(file, &github_token());
        is_refused(&project, &format!("it changed {file},"));
    }
    session.shell("echo More >> b; touch other");
    paste_hint(&project, &is_refused(&project, "it changed b,")).says("b: it was left out");
    assert_eq!(project.git("status --short"), "M a\n M b\n?? new");
    let records = "cat .git/sdd-captures .git/sdd-sessions/*.json";
    project.shell(records).ok().never_says(&github_token());
}

#[test]
fn the_agent_is_told_of_commits_branches_and_stashes_that_it_drops() {
    for (command, told) in [
        (
            "git reset -q --hard HEAD~2",
            "dropped 2 commits from the branch main",
        ),
        (
            "git branch -D side",
            "deleted the branch side, with 1 commit of its own",
        ),
        ("git stash drop -q", "\"On main: new\""),
        ("git reset -q --soft HEAD~2", ""),
        ("git commit -q --amend -m Other", ""),
        ("git rebase -q side", ""),
        ("git merge -q --no-edit side; git branch -d side", ""),
        ("git stash pop -q", ""),
    ] {
        let (project, mut session) = at_work();
        let before = state(&project);
        let notice = session.shell(command);
        assert!(
            notice.contains(told) && notice.is_empty() == told.is_empty(),
            "{command}: {notice}"
        );
        if !told.is_empty() {
            assert!(notice.contains("`sdd undo`"), "{notice}");
            assert_eq!(session.shell("sdd undo"), "");
            assert_eq!(state(&project), before, "{command}");
        }
    }
}

#[test]
fn a_discard_is_told_of_where_git_shows_signatures() {
    let (project, mut session) = at_work();
    project.shell("printf '#!/bin/sh\\necho Good signature >&2\\n' > ../gpg; chmod +x ../gpg
        git config gpg.program $PWD/../gpg; git config log.showSignature true
        git cat-file commit HEAD | sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----\\n \\n -----END PGP SIGNATURE-----' > ../signed
        git reset -q $(git hash-object -t commit -w ../signed); git log -1").ok().says("Good signature");
    session.write("a", "Good");
    assert!(
        session
            .shell("git reset -q --hard")
            .contains("uncommitted edits in a")
    );
}

#[test]
fn undo_walks_back_redo_forward_and_a_turn_goes_as_one() {
    let (project, mut session) = at_work();
    let mut states = vec![state(&project)];
    session.write("a", "One");
    session.stop("Done.");
    states.push(state(&project));
    session.prompt("Now the tests");
    for command in ["git commit -qam One", "rm -r tests", "git branch -D side"] {
        session.shell(command);
        states.push(state(&project));
    }
    session.stop("Done.");
    session.prompt("Why?").stop("Because.");
    for (command, at) in [
        ("undo", 3),
        ("undo", 2),
        ("redo", 3),
        ("redo", 4),
        ("undo --turn", 1),
        ("undo --turn", 0),
        ("redo", 1),
    ] {
        project.sdd(command).ok();
        assert_eq!(state(&project), states[at], "{command}");
    }

    let story = project.sdd("work list").ok().stdout;
    let parts = [
        "\"Add refunds\"",
        "Write a",
        "\"Now the tests\"",
        "rm -r tests",
        "deleted side",
        "taken back",
        "\"Why?\"",
        "sdd undo",
    ];
    let mut rest = &*story;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no {part} in its place in {story}"))
            .1;
    }
    let commits = "git log -g --format=%B $(git for-each-ref --format='%(refname)' refs/sdd/auto)";
    project
        .shell(commits)
        .ok()
        .never_says("refunds")
        .never_says("rm -r");

    session.write("b", "New");
    project.sdd("redo").fails(1, "nothing to redo");
}

#[test]
fn a_rebase_is_one_step_and_what_a_person_typed_meanwhile_stays() {
    let (project, mut session) = at_work();
    project.shell("git switch -q side; echo Theirs > first; git add -A; git commit -qm Theirs; git switch -q main").ok();
    let before = state(&project);
    session.attempt("git rebase side");
    is_refused(&project, "began a rebase").warns("git rebase --abort");
    session.write("first", "Both");
    project.write("typed", "Mine");
    session.shell("git add first; GIT_EDITOR=true git rebase --continue");
    project.sdd("undo").ok();
    project.shell("rm typed").ok();
    assert_eq!(state(&project), before);
}

#[test]
fn a_new_file_is_removed_among_a_thousand_and_one_ignored_ones() {
    let (project, mut session) = at_work();
    project.shell("touch $(seq -f %g.log 1001)").ok();
    session.shell("touch bad.c");
    assert_eq!(project.json("undo")["removed"], json!(["bad.c"]));
    assert_eq!(project.git("status --short"), "");
}

#[test]
fn a_write_keeps_permissions_and_redo_has_what_a_clean_filter_drops() {
    let (project, mut session) = at_work();
    project.shell("git config filter.strip.clean 'grep -v Output'; echo 'a filter=strip' > .git/info/attributes; chmod 600 a").ok();
    session.shell("printf 'Code\\nOutput\\n' > a; (umask 077; touch private)");
    project.sdd("undo").ok();
    project
        .shell("git gc -q --prune=now; stat -c %a a")
        .ok()
        .says("600");
    project.sdd("redo").ok();
    assert_eq!(project.read("a"), "Code\nOutput\n");
    assert_eq!(
        project.shell("stat -c %a a private").ok().stdout,
        "600\n600\n"
    );
}

#[test]
fn older_steps_are_filed_away_and_pruned_with_their_commands() {
    let (project, mut session) = at_work();
    let before = state(&project);
    for number in 0..105 {
        session.shell(&format!("echo {number} > counted"));
    }
    project.sdd("undo --turn").ok();
    assert_eq!(state(&project), before);
    let records = || {
        project
            .shell("find .git/sdd-* -type f | xargs gzip -dcf")
            .ok()
    };
    records().says("echo 1 > counted").says("refunds");
    project
        .shell("sdd task add Any --local; sleep 2; sdd prune --keep-work 1s")
        .ok();
    records().never_says("echo 1").never_says("refunds");
}

#[test]
fn the_check_of_a_set_up_says_if_git_would_drop_the_steps() {
    let (project, mut session) = at_work();
    project
        .shell("sdd setup claude; git config gc.reflogExpireUnreachable now")
        .ok();
    let check = project.sdd("setup claude --check");
    let finding = check.stdout.split('`').nth(3).unwrap().replace('\n', " ");
    project.shell(&finding).ok();
    project.sdd("setup claude --check").ok();
    session.write("a", "One");
    session.write("a", "Two");
    project
        .shell("sleep 1; git gc -q --prune=now; sdd undo; sdd undo; git diff --quiet a")
        .ok();
}

#[test]
fn a_task_goes_back_from_a_new_branch_that_is_taken_back() {
    let team = team::Team::new();
    team.ok("a", "git switch -qc feat; echo One > new; save; step 'git switch -qc detour; echo Bad > new'; sdd undo; give");
    team.ok("b", "take");
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn a_stash_that_git_has_collected_hinders_no_later_step() {
    let (project, mut session) = at_work();
    session.shell("git stash drop -q; git gc -q --prune=now");
    project.sdd("undo").fails(1, "`git gc` has removed");
    session.write("a", "Bad");
    project.shell("sdd undo; git diff --quiet").ok();
}

#[test]
fn a_file_that_becomes_ignored_or_was_is_never_removed() {
    let (project, mut session) = at_work();
    project.write("data/x.csv", "Mine");
    session.shell("echo data/ >> .gitignore");
    project
        .shell("sdd undo; sdd redo; grep data .gitignore; grep Mine data/x.csv")
        .ok();
    session.shell("mv data moved");
    is_refused(&project, "removed or moved data/");
}

#[test]
fn a_last_step_in_another_worktree_is_not_passed_over() {
    let (project, mut session) = at_work();
    project.git("worktree add -q ../other");
    session.write("good", "Good");
    session.write("../other/bad", "Bad");
    paste_hint(&project, &is_refused(&project, "in the worktree"));
    project
        .shell("test -e good; test ! -e ../other/bad; sdd undo; test ! -e good")
        .ok();
}

#[test]
fn a_last_step_in_a_removed_worktree_is_not_passed_over_and_its_files_are_captured_first() {
    let (project, mut session) = at_work();
    project.git("worktree add -q ../other");
    session.write("good", "Good");
    session.write("../other/bad", "Bad");
    session.shell("sed -i 1d ../other/a");
    project.sdd("undo -C ../other").ok().says("sed -i 1d");
    project.write("../other/typed", "Typed");
    session.shell("git worktree remove --force ../other");
    let refusal = is_refused(&project, "which is gone");
    let capture = project.json("work list")["captures"][0]["commit"].take();
    assert_eq!(
        project.git(&format!("show {}:typed", capture.as_str().unwrap())),
        "Typed"
    );
    paste_hint(&project, &refusal).says("the edit of good");
}

#[test]
fn the_removal_of_a_worktree_is_not_passed_over() {
    let (project, mut session) = at_work();
    project.git("worktree add -q ../other");
    session.write("good", "Good");
    session.shell("git worktree remove --force ../other");
    is_refused(&project, "which is gone");
}

#[test]
fn a_step_in_two_worktrees_names_the_one_that_is_not_taken_back() {
    let (project, mut session) = at_work();
    project.git("worktree add -q ../other");
    session.shell("mv first ../other/moved");
    paste_hint(&project, &is_refused(&project, "in the worktree"))
        .says("also made changes in the worktree");
    project.shell("sdd undo; test -e first").ok();
}

#[test]
fn a_file_that_was_moved_in_from_where_no_capture_looks_stays_even_if_the_step_is_named() {
    for from in ["../plan", "logs/plan.log"] {
        let (project, mut session) = at_work();
        let make = format!(
            "mkdir logs; echo logs/ >> .gitignore; touch logs/other; echo Plan > {from}; touch -d yesterday {from} a"
        );
        project.shell(&make).ok();
        session.shell("mv a renamed");
        project.shell("sdd undo; test -e a").ok();
        session.shell(&format!("mv {from} plan"));
        paste_hint(&project, &is_refused(&project, "may have moved plan here"));
        assert_eq!(project.read("plan"), "Plan\n");
    }
}

#[test]
fn a_turn_that_stops_ignoring_a_file_and_then_spoils_it_is_taken_back_whole() {
    for spoil in ["git clean -fdq -e .sdd", "echo Bad > result.log"] {
        let (project, mut session) = at_work();
        project.write("result.log", "Mine");
        let before = state(&project);
        session.prompt("Tidy").shell("echo .sdd/ > .gitignore");
        session.shell(spoil);
        project.sdd("undo --turn").ok();
        assert_eq!(state(&project), before, "{spoil}");
    }
}

#[test]
fn an_agents_merge_that_a_person_has_ended_is_one_step() {
    for end in [
        "git merge --abort",
        "echo Both > side; git commit -qam Merged",
    ] {
        let (project, mut session) = at_work();
        project
            .shell("echo Main > side; git add side; git commit -qm Main")
            .ok();
        session.write("bad", "Bad");
        session.shell("git merge side || true");
        is_refused(&project, "it began a merge");
        project.shell(&format!("{end}; echo Typed > typed")).ok();
        if end.contains("commit") {
            paste_hint(&project, &is_refused(&project, "finished by hand"));
        } else {
            project.sdd("undo").ok();
        }
        project.sdd("undo").ok().says("the edit of bad");
        assert_eq!(project.git("status --short"), "?? typed", "{end}");
        assert_eq!(project.git("log -1 --format=%s"), "Main", "{end}");
    }
}

#[test]
fn the_hint_to_abort_a_merge_leads_to_the_undo_of_its_turn() {
    let (project, mut session) = at_work();
    project
        .shell("echo Main > side; git add side; git commit -qm Main")
        .ok();
    let before = state(&project);
    session
        .prompt("Merge")
        .shell("touch bad; git add bad; git commit -qm Bad");
    session.shell("git merge side || true");
    paste_hint(&project, &project.sdd("undo --turn").fails(5, "merge"));
    project.sdd("undo --turn").ok().says("the turn \"Merge\"");
    assert_eq!(state(&project), before);
}

#[test]
fn a_resume_does_not_bring_back_what_was_undone() {
    for bad in [
        "touch bad",
        "git switch -qc bad; touch bad; git add bad; git commit -qm Bad",
    ] {
        let (project, mut session) = at_work();
        project.add("Refunds --local --accept");
        let before = state(&project);
        session.prompt("Go").shell(bad);
        project.shell("sdd undo --turn; sdd resume").ok();
        assert!(!project.root.join("bad").exists(), "{bad}");
        assert!(state(&project).ends_with(before.split_once("refs/heads/main").unwrap().1));
    }
}

#[test]
fn a_staged_version_that_keeps_an_undone_edit_is_named() {
    let (project, mut session) = at_work();
    session.shell("sed -i 1s/.*/Bad/ a");
    project
        .shell("echo One >> a; git add a; echo Two >> a")
        .ok();
    project.sdd("undo").ok().warns("what you staged of a");
}

#[test]
fn files_that_a_step_only_stopped_git_from_ignoring_stay() {
    let (project, mut session) = at_work();
    session.shell("echo data/ >> .gitignore");
    project.write("data/result", "Mine");
    for command in ["undo", "redo"] {
        project.sdd(command).ok();
        assert_eq!(project.read("data/result"), "Mine", "{command}");
    }
    project.write("later.log", "Mine");
    session.shell("rm .gitignore");
    project.sdd("undo").ok();
    assert_eq!(project.read("later.log"), "Mine");
    assert_eq!(project.git("status --short"), "M .gitignore");
}

#[test]
fn what_a_step_has_staged_is_unstaged_also_after_a_later_edit() {
    let (project, mut session) = at_work();
    session.shell("git mv tests/one tests/two");
    project.shell("echo Typed >> tests/two; sdd undo").ok();
    assert_eq!(project.git("diff --cached --name-only"), "");
    assert_eq!(project.git("status --short"), "M tests/one");
}

#[test]
fn a_merge_that_was_given_up_names_the_capture_with_its_files() {
    let (project, mut session) = at_work();
    session.shell("git merge -q --no-commit side");
    project.write("side", "Settled");
    session.shell("git add side; git merge --abort");
    let stays = project.json("undo")["stays"][0].take();
    let capture = stays.as_str().unwrap().split("capture ").nth(1).unwrap();
    assert_eq!(
        project.git(&format!("show {}:side", &capture[..7])),
        "Settled"
    );
}

#[test]
fn a_restore_names_a_file_that_is_left_out_now() {
    let (project, mut session) = at_work();
    let capture = project.json("work list")["captures"][0]["commit"].take();
    session.shell(&format!("echo {} >> a", github_token()));
    let restore = format!("work restore {} a", capture.as_str().unwrap());
    project
        .sdd(&restore)
        .says("No file can be restored")
        .says("a: it was left out");
}
