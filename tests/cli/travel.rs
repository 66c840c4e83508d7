//! `sync --sessions on`: a checkout's state and its recap go to another machine, with or without a task.

use serde_json::json;

use crate::recap::{brief, ran};
use crate::support::session::Session;
use crate::support::team::shift_clock;
use crate::support::*;

const WORDS: [&str; 3] = ["Add refunds", "Half is done", "make check"];
const ON_REMOTE: &str = "git -C ../origin.git cat-file --batch-all-objects --batch | cat -v";
const STATE: &str = "git branch --show-current; git rev-parse HEAD; git status --short -- :!.sdd; git grep --untracked '' -- :!.sdd";

/// A clone with a session that was killed on `feature`, and the fresh clones `b` and `c`.
fn killed_at_work() -> Sandbox {
    let project = Sandbox::using("");
    project
        .shell("echo .sdd/ > .gitignore; git add -A; git commit -qm Ignore; git clone -q --bare . ../origin.git
                git remote add origin ../origin.git; git fetch -q; for it in b c; do git clone -q ../origin.git ../$it; done")
        .ok();
    let mut session = Session::start(&project, "claude");
    session.prompt(WORDS[0]);
    session.shell("git switch -qc feature; echo One > one; git add one; git commit -qm First");
    session.stop(WORDS[1]);
    session.prompt("Go on").write("refunds", "Two");
    ran(
        &mut session,
        WORDS[2],
        json!({"error": "Exit code 2\n1 failed"}),
    );
    project
}

#[track_caller]
fn on(project: &Sandbox, clone: &str, script: &str) -> Run {
    project.shell(&format!("cd ../{clone}; {script}"))
}

fn refs_on_remote(project: &Sandbox) -> usize {
    project
        .git("-C ../origin.git for-each-ref refs/sdd/work")
        .lines()
        .count()
}

const BRIEF: &str = r#"echo '{"session_id": "new"}' | sdd hook codex start"#;

#[test]
fn one_command_brings_the_state_and_as_good_a_brief_and_takes_it_back_again() {
    let project = killed_at_work();
    project
        .sdd("sync --sessions on")
        .ok()
        .warns("whoever can read it")
        .says("state and recap");
    let taken = on(&project, "b", "sdd resume --take")
        .ok()
        .says("now on the branch feature")
        .says(WORDS[0]);
    assert_eq!(taken.stderr, "");
    assert_eq!(
        on(&project, "b", STATE).ok().stdout,
        project.shell(STATE).ok().stdout
    );
    let told = on(&project, "b", BRIEF)
        .ok()
        .says("a record from another machine");
    for words in WORDS
        .iter()
        .chain(&["First", "· one", "· refunds", "1 failed"])
    {
        assert!(
            brief(&project).contains(words) && told.stdout.contains(words),
            "{words}: {told:?}"
        );
    }
    on(&project, "b", "sdd resume --take")
        .ok()
        .says("has the work already");

    on(
        &project,
        "b",
        "echo Three > refunds; git commit -q --amend -m Amended; sdd sync --sessions on",
    )
    .ok();
    assert_eq!(refs_on_remote(&project), 2);
    for clone in ["c", "project"] {
        on(&project, clone, "sdd resume --take").ok();
        assert_eq!(
            on(&project, clone, STATE).ok().stdout,
            on(&project, "b", STATE).ok().stdout
        );
        assert_eq!(
            on(&project, clone, BRIEF)
                .ok()
                .stdout
                .matches(WORDS[0])
                .count(),
            1
        );
    }
}

#[test]
fn no_word_leaves_unasked_or_to_another_remote_and_off_takes_them_away() {
    let project = killed_at_work();
    let lacks_words = |script: &str| {
        WORDS.iter().fold(project.shell(script).ok(), |run, words| {
            run.never_says(words)
        })
    };
    project
        .shell("sdd task add Refunds --accept; sdd sync")
        .ok();
    lacks_words(ON_REMOTE);

    project
        .shell(
            "git init -q --bare ../other.git; sdd sync origin --sessions on; sdd sync ../other.git",
        )
        .ok();
    project.shell(ON_REMOTE).ok().says(WORDS[0]);
    on(&project, "b", "sdd sync; sdd sync ../other.git").ok();
    for url in ["../other.git", "../origin.git/"] {
        project
            .shell(&format!("git remote set-url origin {url}; sdd sync"))
            .fails(1, "when this remote had another URL");
    }
    assert_eq!(refs_on_remote(&project), 2);
    project.git("remote set-url origin ../origin.git");
    lacks_words(&ON_REMOTE.replace("origin.git", "other.git"));

    project
        .sdd("sync ../other.git --sessions off")
        .fails(5, "on for another remote");
    project
        .sdd("sync --sessions off")
        .ok()
        .never_says("carry your sessions");
    on(
        &project,
        "b",
        "sdd sync --sessions on; git for-each-ref refs/sdd/work",
    )
    .ok()
    .never_says("sdd-state");
    lacks_words(&format!(
        "git -C ../origin.git gc -q --prune=now; {ON_REMOTE}"
    ));
}

#[test]
fn a_state_passes_the_door_as_all_work_does() {
    let project = killed_at_work();
    let token = github_token();
    let mut session = Session::start(&project, "gemini");
    session
        .prompt(&format!("Use {token}"))
        .write("offer-from-acme", "Private");
    session.write("settings", &token);
    project
        .shell("echo offer-* >> .git/info/exclude; sdd sync --sessions on")
        .ok();
    project
        .shell(ON_REMOTE)
        .ok()
        .says("refunds")
        .never_says(&token)
        .never_says("acme")
        .never_says("settings");
}

#[test]
fn several_are_listed_a_branch_chooses_one_and_there_is_one_ref_a_checkout() {
    let project = killed_at_work();
    project.sdd("sync --sessions on").ok();
    on(
        &project,
        "b",
        "git switch -qc first; echo A > a; sdd sync --sessions on; git switch -qc second; sdd sync",
    )
    .ok();
    assert_eq!(refs_on_remote(&project), 2);
    let refused = on(&project, "c", "sdd resume --take")
        .fails(2, "feature, just now")
        .warns(WORDS[0]);
    assert!(
        refused.stderr.contains("`sdd resume --take second`"),
        "{refused:?}"
    );
    on(&project, "c", "sdd resume --take absent")
        .fails(1, "no session of yours is on the branch absent");

    let refused = on(
        &project,
        "c",
        "git switch -qc feature; git commit -q --allow-empty -m Own; sdd resume --take feature",
    )
    .fails(5, "");
    on(&project, "c", refused.stderr.split('`').nth(1).unwrap())
        .ok()
        .says(WORDS[0]);
    assert_eq!(project.read("../c/refunds"), "Two\n");
    on(&project, "c", &format!("sdd undo; {BRIEF}"))
        .ok()
        .never_says(WORDS[0]);
}

#[test]
fn another_persons_sessions_are_neither_fetched_nor_taken_and_old_ones_expire() {
    let project = killed_at_work();
    project.sdd("sync --sessions on").ok();
    let as_another = "export GIT_COMMITTER_EMAIL=another@example.com";
    on(
        &project,
        "b",
        &format!("{as_another}; sdd resume --take feature"),
    )
    .fails(1, "a session of this user.email");
    assert_eq!(project.git("-C ../b for-each-ref refs/sdd/work"), "");
    on(&project, "b", &format!("{}; sdd sync", shift_clock("+15d"))).ok();
    assert_eq!(refs_on_remote(&project), 0);
}

#[test]
fn what_was_handed_over_gives_way_also_after_a_change_of_branch() {
    let project = killed_at_work();
    project.sdd("sync --sessions on").ok();
    on(&project, "b", "sdd resume --take; git switch -qc next; rm refunds; echo Three > other; sdd sync --sessions on").ok();
    for clone in ["project", "c"] {
        on(&project, clone, "sdd resume --take").ok();
        assert_eq!(
            on(&project, clone, STATE).ok().stdout,
            on(&project, "b", STATE).ok().stdout
        );
    }
}

#[test]
fn a_check_that_has_passed_on_another_machine_is_not_told_as_failing() {
    let project = killed_at_work();
    project.sdd("sync --sessions on").ok();
    on(&project, "b", "sdd resume --take").ok();
    let mut session = Session::start(&project, "claude");
    session.go_to("../b");
    session.prompt("Mend it").write("refunds", "Three");
    ran(
        &mut session,
        WORDS[2],
        json!({"tool_response": {"stdout": ""}}),
    );
    session.stop("It passes");
    on(&project, "b", "sdd sync --sessions on").ok();
    project.sdd("resume --take").ok();
    let told = brief(&project);
    assert!(
        told.contains("Mend it") && !told.contains("not passed"),
        "{told}"
    );
}

#[test]
fn a_step_that_commits_and_pushes_is_told_of_and_one_that_only_lists_a_file_sends_nothing() {
    let project = killed_at_work();
    let mut session = Session::start(&project, "claude");
    session.prompt("Publish it");
    session.shell("echo Three > three; git add -A; git commit -qm All; git push -q origin feature");
    session.stop("Pushed");
    assert!(brief(&project).contains("· three"));

    project
        .shell("sdd sync --sessions on --auto on; echo Dear > diary")
        .ok();
    session.prompt("Show me; the password is Xk9!vQ2#mPz7Lw");
    session.shell("git add -N .; echo Four > four; cat > .git/private <<END\nMerger\nEND\ntrue");
    session.stop("Shown");
    background::wait_until(
        || project.shell(ON_REMOTE).stdout.contains("Shown"),
        String::new,
    );
    project.sdd("sync --auto off").ok();
    project
        .shell(ON_REMOTE)
        .ok()
        .never_says("Dear")
        .never_says("Merger")
        .never_says("vQ2");
}

#[test]
fn a_task_with_no_note_comes_with_the_recap_of_its_checkout() {
    let project = killed_at_work();
    project
        .shell("sdd task add Refunds --accept; sdd sync --sessions on")
        .ok();
    on(&project, "b", "sdd resume --take")
        .ok()
        .says("Accepted")
        .says(WORDS[0]);
    on(&project, "b", BRIEF).ok().says(WORDS[0]).says(WORDS[2]);
    on(&project, "c", "sdd resume --take feature")
        .ok()
        .says("Accepted");
}

#[test]
fn a_rebase_that_has_stopped_leaves_the_state_before_it() {
    let project = killed_at_work();
    let before = project.shell(STATE).ok().stdout;
    on(
        &project,
        "b",
        "echo Other > one; git add one; git commit -qm Other; git push -q",
    )
    .ok();
    project
        .shell("git pull -q --rebase origin main || sdd sync --sessions on")
        .ok();
    on(&project, "c", "sdd resume --take")
        .ok()
        .says("A rebase that");
    on(&project, "c", BRIEF)
        .ok()
        .says("A rebase was unfinished on the other machine");
    assert_eq!(on(&project, "c", STATE).ok().stdout, before);
}

#[test]
fn a_state_that_has_gained_only_words_brings_no_edit_back() {
    for (waiting, working) in [("project", "b"), ("b", "project")] {
        let project = killed_at_work();
        project.sdd("sync --sessions on").ok();
        on(&project, "b", "sdd resume --take; sdd sync --sessions on").ok();
        on(&project, working, "rm refunds; echo Own > own; sdd sync").ok();
        let mut session = Session::start(&project, "claude");
        session.go_to(&format!("../{waiting}"));
        session.prompt("What is left?").stop("The check");
        on(&project, waiting, "sdd sync").ok();

        let before = on(&project, working, STATE).ok().stdout;
        on(&project, working, "sdd resume --take")
            .ok()
            .says("No file was written");
        assert_eq!(on(&project, working, STATE).ok().stdout, before);
    }
}

#[test]
fn a_state_that_was_taken_and_finished_is_not_brought_again() {
    let project = killed_at_work();
    project.sdd("sync --sessions on").ok();
    let finish = "sdd resume --take; git add -A; git commit -qm Refunds; git switch -q main
        git merge -q feature; git push -q; git branch -qd feature; sdd sync --sessions on";
    on(&project, "b", finish).ok();
    let before = on(&project, "b", STATE).ok().stdout;
    on(&project, "b", "sdd resume --take").fails(1, "nothing new to take");
    for clone in ["c", "project"] {
        on(&project, clone, "sdd resume --take").ok();
    }
    for clone in ["b", "c", "project"] {
        assert_eq!(on(&project, clone, STATE).ok().stdout, before, "{clone}");
    }
}

#[test]
fn sessions_are_not_turned_on_for_a_user_with_no_address() {
    let project = killed_at_work();
    project
        .shell("unset GIT_COMMITTER_EMAIL; sdd sync origin --sessions on")
        .fails(5, "user.email");
    assert_eq!(refs_on_remote(&project), 0);
}
