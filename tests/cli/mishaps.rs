//! Captures go on being true after a kill, a garbage collection, a damaged file or an upgrade.

use crate::records::sandboxed;
use crate::support::team::Team;
use crate::support::*;

#[test]
fn an_edit_with_the_same_size_and_time_is_seen() {
    for capture in ["stop", "sdd sync"] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("echo One > new; touch -t 202001010000 new; stop; echo Two > new; touch -t 202001010000 new; {capture}; give --no-work"),
        );
        team.ok("b", "take");
        assert_eq!(team.read("b", "new"), "Two\n", "{capture}");
    }
}

#[test]
fn a_folder_that_cannot_be_read_is_named_and_its_files_are_not_dropped() {
    let (project, _) = Sandbox::with_local_task("Refunds");
    let save = "sdd note save --progress Half";
    project
        .shell(&format!(
            "sdd accept; mkdir closed; echo One > closed/file; {save}"
        ))
        .ok();
    let script = format!("chmod 0 closed; {save}; chmod 700 closed");
    sandboxed(&project, ".", &script)
        .ok()
        .says("closed/: the folder cannot be read")
        .says("with 1 uncommitted file");
}

#[test]
fn a_checkout_that_has_lost_its_memory_goes_on_from_its_own_captures() {
    for damage in [": > .git/sdd-captures", "rm .git/sdd-captures"] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("echo One > new; save; {damage}; echo Two > new; save; give"),
        );
        assert_eq!(team.take("b")["other_work"], serde_json::json!([]));
        assert_eq!(team.read("b", "new"), "Two\n");
    }
}

#[test]
fn the_next_hook_clears_up_the_lock_of_one_that_was_killed() {
    let team = Team::new();
    team.ok(
        "a",
        "echo One > new; stop; for ref in $(git for-each-ref --format='%(refname)' refs/sdd/auto refs/sdd/work); do touch .git/$ref.lock; done
        echo Two > new; stop; git gc -q; give --no-work",
    );
    team.ok("b", "take");
    assert_eq!(team.read("b", "new"), "Two\n");
}

/// A collection that runs beside a hook removes objects that no ref kept when it began.
#[test]
fn the_next_hook_clears_up_a_capture_that_a_garbage_collection_has_broken() {
    for lost in ["", "^{tree}", ":new"] {
        let team = Team::new();
        team.ok(
            "a",
            &format!(
                "echo One > new; stop; git gc -q; echo Two > new; stop
                id=$(git rev-parse $(git for-each-ref --format='%(objectname)' refs/sdd/auto){lost})
                git pack-refs --all; rm -f .git/objects/${{id:0:2}}/${{id:2}}; ! git gc -q
                stop; git gc -q --prune=now; git fsck --no-dangling; give --no-work"
            ),
        );
        team.ok("b", "take");
        assert_eq!(team.read("b", "new"), "Two\n", "{lost}");
        let nothing = team.run("a", "sdd undo").fails(1, "nothing to undo");
        team.paste("a", &nothing, "by hand").ok();
        assert_eq!(team.read("a", "new"), "One\n", "{lost}");
    }
}

/// The checkout `name` of a frozen hand-over, with `edit` as its uncommitted file.
fn upgraded(name: &str, edit: &str) -> Sandbox {
    let project = Sandbox::using("");
    let frozen = fixture(&format!("formats/{name}"));
    project
        .shell(&format!(
            "rm -rf .git; git init -q -b refunds; git fast-import --quiet < '{frozen}/repository.txt'
            git reset -q --hard; cp -r '{frozen}'/sdd* .git; {edit}"
        ))
        .ok();
    project
}

#[test]
fn a_checkout_that_is_upgraded_in_the_middle_of_a_task_keeps_it_on_its_branch() {
    let project = upgraded("v2-mid-task/b", "printf 'Cents\\nMore\\n' > cents.txt");
    let captures = project.json("work list")["captures"].take();
    assert_eq!(column(&captures, "agent"), ["b", "b", "a", "a"]);
    project
        .shell("git switch -q main; sdd note save --agent b --progress Elsewhere")
        .ok()
        .says("is on the branch refunds");
    project
        .sdd("resume --agent b")
        .ok()
        .says("You are now on the branch refunds");
    project.shell("echo Last >> cents.txt; sdd task release --agent b; git worktree add -q --detach ../w main").ok();
    let work = project.json("resume 43c6 --agent c -C ../w")["work"].take();
    assert_eq!(work["reason"], "goes_on_from_all");
    assert_eq!(project.read("../w/cents.txt"), "Cents\nMore\nLast\n");
    project
        .sdd(&format!("work restore {} draft.txt", captures[2]["commit"]))
        .ok();
    assert_eq!(project.read("draft.txt"), "Draft\n");
}

#[test]
fn what_was_handed_over_before_an_upgrade_gives_way_to_the_work() {
    let project = upgraded("v2-mid-task/a", "echo Draft > draft.txt; echo Mine > mine");
    project.sdd("resume 43c6 --take").ok();
    assert_eq!(project.git("log -1 --format=%s"), "Issue partial refunds");
    assert_eq!(project.git("status --short"), "?? cents.txt\n?? mine");
    assert_eq!(project.read("cents.txt"), "Cents\nMore\n");
}

#[test]
fn frozen_captures_of_format_3_can_be_resumed_and_undone() {
    // The work is that of a second task, which goes on from the one that `a` handed over.
    let giver = upgraded("v3-mid-task/a", "echo Draft > draft.txt; echo Mine > mine");
    giver.sdd("resume 2bb4 --take").ok();
    assert_eq!(giver.git("log -1 --format=%s"), "Issue partial refunds");
    assert_eq!(giver.git("status --short"), "?? cents.txt\n?? mine");

    let taker = upgraded("v3-mid-task/b", "printf 'Cents\\nMore\\n' > cents.txt");
    taker.sdd("undo 672fe12").ok();
    assert_eq!(taker.git("status --short"), "?? draft.txt");
}
