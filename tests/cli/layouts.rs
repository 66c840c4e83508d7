//! Hand-overs in clones that are laid out or set up in less usual ways.

use crate::support::team::Team;

#[test]
fn the_worktrees_of_a_bare_repository_take_and_give_work() {
    for clone in [
        "git clone -q --bare origin.git d.git; git -C d.git worktree add -q ../d main",
        "git clone -q --bare origin.git top/.git; git -C top worktree add -q ../d main",
        "git clone -q --bare origin.git top/.bare; echo 'gitdir: .bare' > top/.git; git -C top worktree add -q ../d main",
        "git clone -q --separate-git-dir d.git origin.git d; git -C d worktree add -q ../other",
    ] {
        let team = Team::new();
        team.ok("a", &format!("echo One > one; give; cd ..; {clone}"));
        let run = team.ok(
            "d",
            "take; echo Two > two; sdd sync --sessions on; sdd task list; give",
        );
        assert_eq!(run.stderr.lines().count(), 1, "{clone}: {run:?}");
        team.ok("b", "take");
        assert_eq!(team.view("b"), team.view("d"), "{clone}");
    }
}

#[test]
fn a_submodule_that_the_work_adds_does_not_arrive_as_deleted() {
    let team = Team::new();
    team.ok(
        "a",
        "git -c protocol.file.allow=always submodule -q add ../origin.git vendor/module; commit; give",
    );
    team.ok("b", "take").says("git submodule update --init");
    assert_eq!(team.status("b"), "");
}

#[test]
fn a_clone_with_nothing_checked_out_has_deleted_nothing() {
    let team = Team::new();
    team.ok(
        "a",
        "echo One > one; give; git clone -q --no-checkout ../origin.git ../d",
    );
    team.run("d", "take").fails(1, "`git checkout` does that");
    team.ok("d", "git checkout; take");
    assert_eq!(team.view("d"), team.view("a"));
}

#[test]
fn a_person_is_known_by_the_address_that_git_has_for_them() {
    let team = Team::new();
    let as_person = |address: &str| {
        format!(
            "unset SDD_AGENT GIT_COMMITTER_EMAIL; git config --global user.email home@example.com
             export GIT_CONFIG_GLOBAL=$PWD/.git/own; git config --global user.email {address}"
        )
    };
    team.ok("a", "give");
    team.ok(
        "b",
        &format!("{}; take; sdd sync", as_person("one@example.com")),
    );
    team.run(
        "c",
        &format!("{}; sdd resume --take", as_person("two@example.com")),
    )
    .fails(5, "no task is known to be yours");
    team.ok(
        "c",
        &format!("{}; sdd resume --take", as_person("one@example.com")),
    );
}

#[test]
fn new_objects_have_the_permissions_of_a_shared_repository() {
    let team = Team::new();
    let count_private = "find .git/objects -type d ! -perm -g+w | wc -l";
    let script = format!(
        "git config core.sharedRepository group; umask 022; {count_private}; echo One > one; save >&2; {count_private}"
    );
    let counts = team.ok("a", &script).stdout;
    assert_eq!(counts.lines().next(), counts.lines().last());
}

#[test]
fn every_capture_is_kept_whether_or_not_git_keeps_logs() {
    for (checkout, set_up) in [
        ("b", "git config core.logAllRefUpdates false"),
        (
            "d",
            "git clone -q --bare ../origin.git ../d.git; git -C ../d.git worktree add -q ../d main",
        ),
    ] {
        let team = Team::new();
        team.ok("b", set_up);
        let steps =
            "step 'echo 1 > one'; step 'echo 2 > one'; git pack-refs --all; step 'echo 3 > one'";
        team.ok(
            checkout,
            &format!("{steps}; git gc -q --prune=now; sdd undo; sdd undo"),
        );
        assert_eq!(team.read(checkout, "one"), "1\n", "{set_up}");
    }
}

#[test]
fn a_fresh_clone_is_led_to_the_project_in_a_subfolder() {
    let project = crate::support::Sandbox::using("");
    let team = Team {
        sandbox: project,
        task: String::new(),
    };
    team.ok(
        "project",
        "mkdir -p api/.sdd; touch api/main; commit; git clone -q --bare . ../origin.git; git clone -q ../origin.git ../b
         unset SDD_AGENT; cd api; sdd task add Refunds --local --accept; echo One > main; sdd sync $HOME/origin.git",
    );
    let refused = team
        .run("b", "unset SDD_AGENT; sdd resume --take")
        .fails(1, "the project in api");
    let hint = refused.stderr.split('`').nth(1).unwrap();
    team.ok("b", &format!("unset SDD_AGENT; {hint}"));
    assert_eq!(team.read("b", "api/main"), "One\n");
}
