//! Going from one machine to another: what a sync sends and where, the hooks' own sync, and `resume --take`.

use crate::support::background::wait_until;
use crate::support::session::Session;
use crate::support::team::Team;
use crate::support::*;

fn captures_on(team: &Team, remote: &str) -> usize {
    let refs = format!("-C ../{remote}.git for-each-ref refs/sdd/work");
    team.sandbox.git(&refs).lines().count()
}

pub fn remote_has(team: &Team, text: &str) -> bool {
    let everything = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'";
    team.ok("origin.git", everything).stdout.contains(text)
}

/// A person runs `script`, so no agent is named.
pub fn person(team: &Team, checkout: &str, script: &str) -> Run {
    team.run(checkout, &format!("unset SDD_AGENT; {script}"))
}

#[test]
fn a_sync_goes_where_git_push_would() {
    for setting in [
        "git remote add fork ../fork.git; git config remote.pushDefault fork",
        "git remote add fork ../fork.git; git config branch.main.pushRemote fork",
        "git config remote.origin.pushurl ../fork.git",
    ] {
        let team = Team::new();
        team.ok("a", &format!("git init -q --bare ../fork.git; {setting}"));
        team.ok("a", "echo One > new; save; sdd sync --dry-run")
            .says("1 capture");
        assert_eq!(team.sandbox.git("-C ../fork.git for-each-ref"), "");
        team.ok("a", "sdd sync; echo Two > new; save; sdd sync");
        team.ok("a", "sdd sync").says("Sent      nothing");
        let counts = ["origin", "fork"].map(|remote| captures_on(&team, remote));
        assert_eq!(counts, [0, 1], "{setting}");
    }
}

#[test]
fn a_push_url_that_cannot_be_read_is_named_as_the_cause() {
    let team = Team::new();
    team.ok("a", "echo One > new; save; give");
    team.ok("b", "git remote set-url --push origin disabled");
    team.run("b", "sdd sync --pull").fails(1, "its push URL");
    team.ok("b", "sdd sync --pull ../origin.git; sdd resume $T");
    assert_eq!(team.read("b", "new"), "One\n");
}

#[test]
fn a_secret_in_an_unpushed_commit_is_never_sent() {
    let (team, token) = (Team::new(), github_token());
    team.ok(
        "a",
        &format!("echo {token} > .env; echo One > new; commit; save"),
    );
    team.run("a", "sdd sync")
        .fails(1, ".env")
        .says("Held back")
        .says("1 note");
    team.ok(
        "a",
        "git rm -q .env; git commit -q --amend --no-edit; save; give",
    );
    assert!(!remote_has(&team, &token));
    team.take("b");
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn a_capture_that_the_remote_refuses_holds_up_no_other() {
    let team = Team::new();
    team.ok("origin.git", "git config receive.maxInputSize 50000");
    team.ok(
        "a",
        "head -c 200000 /dev/urandom > large; save; rm large; git switch -qc away",
    );
    let other = team.json("a", "sdd task add Other --accept")["task_id"].take();
    let other = other.as_str().unwrap();
    team.run(
        "a",
        &format!("echo One > small; sdd task release {other}; rm small; sdd sync"),
    )
    .fails(1, &team.task)
    .says("1 capture");
    team.ok("b", &format!("sdd sync; sdd resume {other}"));
    assert_eq!(team.status("b"), "?? small");
}

#[test]
fn the_remote_keeps_only_what_a_resume_needs_and_loses_the_work_of_a_job_that_has_ended() {
    let team = Team::new();
    team.ok(
        "a",
        "git push -q origin HEAD:refs/sdd/work/anothers HEAD:refs/heads/kept",
    );
    team.ok(
        "a",
        "for n in 1 2 3 4; do echo $n > new; save; echo $n >> new; stop; sdd sync; done",
    );
    assert_eq!(
        captures_on(&team, "origin"),
        2,
        "the last and the other ref"
    );
    team.ok("b", "sdd sync");
    team.ok("b", "sdd note show $T")
        .says("captured again since this note");
    team.ok("a", "sdd task done; sdd sync")
        .says("1 old capture");
    team.ok("a", "sleep 2; sdd prune --keep-work 1s; git for-each-ref")
        .never_says("refs/sdd/sent");
    team.ok("b", "sdd sync").says("Sent      nothing");
    assert_eq!(captures_on(&team, "origin"), 1);
    team.ok("origin.git", "git rev-parse kept");
}

#[test]
fn a_sync_captures_first_and_says_what_belongs_to_no_task() {
    let team = Team::new();
    team.ok("a", "echo Unsaved > new; sdd sync")
        .never_says("no task");
    assert!(remote_has(&team, "Unsaved"));
    team.ok("b", "echo Private > new; stop; sdd sync")
        .says("hold no task on this branch");
    assert!(!remote_has(&team, "Private"));
}

#[test]
fn the_pre_push_hook_runs_once_and_can_be_skipped() {
    let team = Team::new();
    team.sandbox.write(
        "../a/.git/hooks/pre-push",
        "#!/bin/sh\necho >> ../runs; echo The tree is dirty >&2; exit 1\n",
    );
    let refused = team
        .run(
            "a",
            "chmod +x .git/hooks/pre-push; echo One > new; save; sdd sync",
        )
        .fails(1, "The tree is dirty");
    team.paste("a", &refused, "without it").ok();
    assert_eq!(team.sandbox.read("../runs"), "\n");
    assert_eq!(captures_on(&team, "origin"), 1);
}

#[test]
fn a_push_in_the_background_runs_none_of_the_users_hooks() {
    let team = Team::new();
    team.ok("a", "sdd sync origin --auto on; echo Typed > old; save");
    for hook in ["pre-push", "reference-transaction"] {
        let script = "#!/bin/sh\ngit checkout -q old\n";
        team.sandbox
            .write(&format!("../a/.git/hooks/{hook}"), script);
    }
    team.ok("a", "chmod +x .git/hooks/*; sdd sync --auto now");
    assert_eq!(team.read("a", "old"), "Typed\n");
    assert!(remote_has(&team, "Typed"));
}

#[test]
fn a_lock_that_a_killed_sync_left_or_a_damaged_record_does_not_stop_the_next() {
    let team = Team::new();
    team.ok("a", "save; sdd sync; touch .git/$(git for-each-ref --format='%(refname)' refs/sdd/remotes).lock");
    team.ok("a", "for file in {.sdd,.git/sdd}/{tasks/*claimed*,notes/*/note*}; do echo Damaged > $file; done");
    // The damage keeps this sync from capturing, and the remote's copies mend it for the next.
    team.run("a", "sdd sync").fails(1, "edits are not sent");
    team.ok("a", "sdd sync; sdd note show").says("Half");
    team.ok("a", "save; sdd sync").says("1 note").warns(".lock");
}

#[test]
fn one_command_goes_there_and_back_with_the_branch_the_commits_and_the_edits() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feature; echo 0 > new; sdd sync; git clone -q ../origin.git ../fresh",
    );
    let mut from = "a";
    for (round, to) in ["fresh", "a", "fresh", "a", "fresh", "a"]
        .into_iter()
        .enumerate()
    {
        let work = format!("echo {round} >> lines; commit; echo {round} > loose-{round}; sdd sync");
        if round == 0 {
            team.run(from, &work)
        } else {
            person(&team, from, &work)
        }
        .ok();
        person(&team, to, "sdd resume --take").ok().says("Restored");
        let state =
            "git rev-parse HEAD --symbolic-full-name HEAD; git status --short; cat lines loose-*";
        assert_eq!(team.ok(to, state).stdout, team.ok(from, state).stdout);
        from = to;
    }
    let audit = team.ok("b", "sdd sync; sdd audit").stdout;
    assert_eq!(audit.matches("approved").count(), 6, "{audit}");
    team.run("b", "sdd resume --take").fails(5, "only a person");
    person(&team, "b", "CLAUDECODE=1 sdd resume --take").fails(5, "only a person");
}

#[test]
fn the_hooks_push_by_themselves_only_when_asked_and_a_failure_is_told() {
    let team = Team::new();
    let project = &team.sandbox;
    team.ok("a", "give");
    person(&team, "project", "sdd resume --take").ok();
    let mut session = Session::start(project, "claude");
    session.write("new", "Not asked");
    session.stop("Done.");
    assert!(!project.root.join(".git/sdd-sync-running").exists());

    project
        .sdd("sync origin --auto on")
        .ok()
        .says("in the background");
    session.write("new", "In the middle");
    session.kill();
    wait_until(
        || remote_has(&team, "In the middle"),
        || "no push".to_owned(),
    );

    project
        .shell("git remote set-url origin ../absent.git")
        .ok();
    Session::start(project, "claude").stop("Done.");
    let is_told = || {
        project
            .sdd("status")
            .stderr
            .contains("the automatic sync failed")
    };
    wait_until(is_told, || "no warning".to_owned());
    assert!(
        Session::start(project, "codex")
            .brief
            .contains("the automatic sync failed")
    );
    project.sdd("sync --auto off").ok();
    assert!(!is_told());

    let with_token = format!("../{}.git", github_token());
    let turn_on = format!("git init -q --bare {with_token}; sdd sync {with_token} --auto on");
    project.shell(&turn_on).fails(2, "stays off");
    let stored = format!("! grep -r {} .git/sdd", github_token());
    project.shell(&stored).ok();
}

#[test]
fn a_commit_that_only_another_remote_has_is_screened_too() {
    let (team, token) = (Team::new(), github_token());
    team.ok(
        "a",
        &format!(
            "git init -q --bare ../private.git; git remote add private ../private.git
             echo {token} > notes; commit; git push -q private main; echo One > new; save"
        ),
    );
    team.run("a", "sdd sync origin").fails(1, "notes");
    assert!(!remote_has(&team, &token));
    team.ok("a", "sdd sync private").says("1 capture");
}

#[test]
fn a_lock_on_the_ref_of_a_capture_is_named_and_the_notes_go_all_the_same() {
    let team = Team::new();
    team.ok("a", "echo One > new; save; sdd sync");
    let capture = "-C ../origin.git for-each-ref --format=%(refname) refs/sdd/work";
    let lock = format!(".git/{}.lock", team.sandbox.git(capture));
    team.sandbox.write(&format!("../b/{lock}"), "");
    team.run("b", "sdd task add Second; sdd sync")
        .fails(1, &lock);
    team.ok("c", "sdd sync; sdd task list").says("Second");
    team.ok("b", &format!("rm {lock}; sdd sync"))
        .says("1 capture");
}

#[test]
fn a_dry_run_moves_no_ref() {
    let team = Team::new();
    team.ok("a", "echo One > new; save; sdd sync");
    let refs = || team.ok("b", "git for-each-ref").stdout;
    let before = refs();
    team.ok("b", "sdd sync --dry-run");
    assert_eq!(refs(), before);
}

#[test]
fn what_is_pushed_is_committed_under_the_users_address_if_there_is_one() {
    let unset = "unset GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";
    let configured = "git config user.name Me; git config user.email me@example.com";
    for (setting, address) in [
        ("true".to_owned(), "test@example.com"),
        (format!("{unset}; {configured}"), "me@example.com"),
        (unset.to_owned(), "sdd@invalid"),
    ] {
        let team = Team::new();
        team.ok("a", &format!("{setting}; echo One > new; save; give"));
        let committers = "git for-each-ref --format='%(committeremail)' refs/sdd | sort -u";
        let committers = team.ok("origin.git", committers).stdout;
        assert_eq!(committers.trim(), format!("<{address}>"));
        assert_eq!(team.take("b")["state"], "restored");
    }
}

#[test]
fn a_second_record_that_adds_a_known_task_is_ignored_with_a_warning() {
    let team = Team::new();
    team.ok(
        "b",
        r#"cd .git/sdd/tasks; added=$(ls *added*); id=$(echo $added | sed 's/.*-//; s/.json//'); low=$(printf %020d 1)
           sed "s/$id/$low/; s/Refunds/Forged/" $added > ${added/$id/$low}; cd ../../..; sdd sync"#,
    );
    team.ok("a", "sdd sync; sdd task list")
        .says("Refunds")
        .never_says("Forged")
        .warns("adds a task that was there already");
}

#[test]
fn another_clone_is_told_of_the_task_and_how_to_take_it() {
    let team = Team::new();
    team.ok("a", "echo One > new; sdd sync");
    let inbox = person(&team, "b", "sdd sync; sdd inbox")
        .ok()
        .says("Refunds")
        .never_says("To add one");
    let command = format!("sdd resume {} --take", team.task);
    inbox.says(&command);
    person(&team, "b", "sdd resume").fails(5, &command);
    person(&team, "b", &command).ok();
    assert_eq!(team.status("b"), "?? new");
}

#[test]
fn resume_takes_the_task_of_a_worktree_once_that_is_removed() {
    for (removal, resume) in [
        ("git worktree remove --force ../w", "sdd resume"),
        ("rm -rf ../w", "sdd resume $T"),
    ] {
        let team = Team::new();
        team.ok("a", "give; git worktree add -q ../first");
        person(&team, "first", "sdd resume $T; echo One > new; save").ok();
        person(&team, "a", "git worktree move ../first ../w; sdd resume $T").fails(5, "held by");
        team.ok("a", removal);
        person(&team, "a", &format!("{resume} --dry-run")).ok();
        assert_eq!(team.status("a"), "");
        person(&team, "a", &format!("{resume}; save; sdd audit"))
            .ok()
            .says("removed worktree");
        assert_eq!(team.status("a"), "?? new");
    }
}

#[test]
fn many_captures_go_in_one_push_and_leave_no_other_ref_behind() {
    let team = Team::new();
    team.sandbox
        .write("../a/.git/hooks/pre-push", "#!/bin/sh\necho >> ../runs\n");
    team.ok(
        "a",
        r#"chmod +x .git/hooks/pre-push; echo One > new; save; name=$(git for-each-ref --format='%(refname)' refs/sdd/work)
           for n in $(seq 149); do echo "create ${name/$T/$n} $name"; done | git update-ref --stdin; sdd sync"#,
    );
    assert_eq!(team.sandbox.read("../runs"), "\n");
    assert_eq!(captures_on(&team, "origin"), 150);
    assert_eq!(
        team.sandbox.git("-C ../a for-each-ref refs/sdd/outgoing"),
        ""
    );
    team.ok("b", "sdd sync").says("150 captures");
}
