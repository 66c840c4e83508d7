//! Looking at captures, bringing their files back, and taking a step back.

use serde_json::{Value, json};

use crate::support::team::{LINES, Team};
use crate::support::*;

fn captures(team: &Team, arguments: &str) -> Value {
    team.json("a", &format!("sdd work list {arguments}"))["captures"].take()
}

/// A note on an edit and a new file, and then two commands. Returns their captures, oldest first.
fn three_steps() -> (Team, Vec<String>) {
    let team = Team::new();
    team.ok("a", "perl -pi -e s/1/one/ lines; echo New > new; save; step 'perl -pi -e s/5/five/ lines; rm old'; step 'echo Last > last'");
    let listed = captures(&team, "");
    let commits = column(&listed, "commit")
        .into_iter()
        .rev()
        .skip(1)
        .map(|commit| commit[..7].to_owned());
    (team, commits.collect())
}

#[test]
fn the_list_has_each_step_newest_first_and_the_log_has_each_notes_capture() {
    let (team, commits) = three_steps();
    let listed = captures(&team, "");
    assert_eq!(
        column(&listed, "cause"),
        ["hook", "hook", "note", "before_task"]
    );
    assert_eq!(
        [&listed[1]["files"], &listed[1]["branch"]],
        [&json!(["lines", "old"]), &json!("main")]
    );
    assert_eq!(captures(&team, "--last 1"), json!([listed[0]]));
    team.ok("a", "sdd work list --last 2")
        .says(&commits[1])
        .says("lines, old")
        .says("older ones")
        .never_says(&commits[0]);
    team.ok("a", "sdd work list --format markdown")
        .says(&commits[0]);
    team.ok("a", "sdd note log")
        .says(&format!("captured as {}", commits[0]));

    team.ok(
        "a",
        "git switch -qc second; sdd task add Second --accept; echo Second > second; stop",
    );
    assert_eq!(
        captures(&team, "--task ${T:0:5}"),
        json!(listed.as_array().unwrap()[..3])
    );
    team.run("a", "sdd work list --task nothing")
        .fails(1, "nothing");
    team.ok("b", "sdd work list").says("No captures yet");
    Sandbox::without_git()
        .sdd("work list")
        .fails(2, "no git checkout");
}

#[test]
fn a_diff_is_gits_own_and_can_be_applied() {
    let (team, commits) = three_steps();
    let [first, second, last] = &commits[..] else {
        panic!()
    };
    let by_git = |range: &str| {
        team.ok("a", &format!("git diff --no-renames {range}"))
            .stdout
    };
    assert_eq!(
        team.ok("a", "save > /dev/null; sdd work diff").stdout,
        by_git(&format!("{second} {last}"))
    );
    assert_eq!(
        team.ok("a", &format!("sdd work diff {first} {second}"))
            .stdout,
        by_git(&format!("{first} {second}"))
    );

    team.ok("a", "printf '\\tcaf\\351\\r\\n' >> new; echo A=1 > .env");
    let now = team.json("a", &format!("sdd work diff {second} --stat"));
    assert_eq!(
        now["files"][1],
        json!({"path": "new", "change": "modified", "lines_added": 1, "lines_removed": 0})
    );
    assert_eq!(
        (&now["new"], &now["left_out"][0]["path"]),
        (&Value::Null, &json!(".env"))
    );
    team.ok("a", &format!("sdd work diff {first} --stat"))
        .says("old    deleted · +0 -1");
    team.ok("a", &format!("sdd work diff {first} --format markdown"))
        .says("\n    +five\n");
    team.ok("a", &format!("sdd work diff {last} | git apply --reverse"))
        .warns(".env is left out");
    assert_eq!(team.read("a", "new"), "New\n");

    let refusal = team
        .run("a", "sdd work diff 0000000")
        .fails(1, "no capture here");
    team.paste("a", &refusal, "shows the captures").ok();
    team.run("a", "sdd work diff HEAD")
        .fails(2, "digits of its id");
    team.run("b", "sdd work diff")
        .fails(1, "no capture of this checkout");
}

#[test]
fn restore_brings_back_some_files_or_all_and_can_be_undone() {
    let (team, commits) = three_steps();
    let restore = format!("sdd work restore {}", commits[0]);
    team.ok("a", "mkdir deep; echo Uncaptured > deep/loose");
    let before = team.state("a");
    let planned = team.json("a", &format!("{restore} --dry-run"));
    assert_eq!(
        (&planned["files"], &planned["removed"]),
        (
            &json!(["deep/loose", "last", "lines", "old"]),
            &json!(["deep/loose", "last"])
        )
    );
    team.run("a", &format!("{restore} lines absent"))
        .fails(1, "has absent");
    team.run("a", &format!("{restore} ../b/lines"))
        .fails(2, "outside this checkout");
    assert_eq!(team.state("a"), before);

    team.ok("a/deep", &format!("{restore} ../old"))
        .says("Restored 1 file");
    assert_eq!(team.status("a"), "M lines, ?? deep/loose, ?? last, ?? new");
    team.ok("a", "sdd undo");
    let restored = team.ok("a", &restore);
    assert_eq!(team.status("a"), "M lines, ?? new");
    assert_eq!(team.take("a")["state"], "already_here");
    team.ok("a", &restore).says("No file needs to change");
    team.paste("a", &restored, "To take this back").ok();
    assert_eq!(team.state("a"), before);
}

#[test]
fn undo_unstages_what_it_takes_back() {
    for step in [
        "git rm -q old",
        "git mv old 'a name'",
        "echo Bad > old; git add old",
        "for n in $(seq 30); do echo $n > new-$n; done; git add -A",
    ] {
        let team = Team::new();
        team.ok("a", &format!("save; {step}; save; sdd undo"));
        assert_eq!(team.status("a"), "", "{step}");
    }
}

#[test]
fn a_file_that_was_left_out_or_ignored_is_never_removed_or_reverted() {
    let team = Team::new();
    let secret = github_token();
    team.ok(
        "a",
        &format!(
            "echo data >> .gitignore; echo Data > data; echo {secret} | tee -a old > new; save"
        ),
    );
    let first = column(&captures(&team, ""), "commit")[0].to_owned();
    team.ok(
        "a",
        "git checkout .gitignore; echo Clean | tee old > new; stop",
    );
    let second = column(&captures(&team, ""), "commit")[0].to_owned();
    for command in [
        format!("sdd undo {second}"),
        format!("sdd work restore {first}"),
    ] {
        team.ok("a", &command).says("new: it was left out");
        assert_eq!(
            ["data", "old", "new"].map(|path| team.read("a", path)),
            ["Data\n", "Clean\n", "Clean\n"]
        );
    }
    team.ok("a", &format!("echo 1 > later; stop; echo {secret} >> later; sdd work restore {first}; grep -q ghp later")).says("later: it was left out");
}

#[test]
fn undo_takes_back_one_step_keeps_later_edits_and_can_be_undone() {
    let (team, commits) = three_steps();
    team.ok("a", "perl -pi -e s/9/nine/ lines");
    let before = team.state("a");
    team.ok("a", "sdd undo --dry-run")
        .says("This would take back")
        .says("last  removed");
    assert_eq!(team.state("a"), before);

    let undone = team.ok("a", &format!("sdd undo {}", commits[1]));
    assert_eq!(team.status("a"), "M lines, ?? last, ?? new");
    assert_eq!(
        team.read("a", "lines"),
        LINES.replace('1', "one").replace('9', "nine")
    );
    team.paste("a", &undone, "To have it again").ok();
    assert_eq!(team.state("a"), before);
    team.run("b", "sdd undo").fails(1, "nothing to undo");
}

#[test]
fn undo_keeps_what_is_not_the_steps_own() {
    let team = Team::new();
    team.ok("a", "give; echo Earlier > earlier; sdd accept $T");
    team.run("a", "sdd undo").fails(1, "nothing to undo");
    team.ok("a", "echo New > new; save; sdd undo");
    assert_eq!(team.status("a"), "?? earlier");
}

#[test]
fn undo_moves_head_back_with_the_files() {
    for step in [
        "echo Bad > bad; commit",
        "git reset -q --hard HEAD~",
        "git switch -q main",
        "git switch -qc other; echo Bad > bad; commit",
        "git merge -q side || true; tool step; tool shell; echo Both > one; commit",
    ] {
        let team = Team::new();
        team.ok("a", "git switch -qc side; echo Side > one; commit; git switch -qc feat main; echo One > one; commit; stop");
        let before = team.view("a");
        team.ok("a", &format!("step '{step}'; sdd undo"))
            .says("HEAD is back");
        assert_eq!(
            (team.view("a"), team.status("a")),
            (before, String::new()),
            "{step}"
        );
    }
}

#[test]
fn undo_refuses_where_head_cannot_go_back() {
    for (step, why) in [
        ("step 'git pull -q'", "would lose commits that a remote has"),
        (
            "git pull -q; step 'touch bad; commit; git push -q'",
            "would lose commits that a remote has",
        ),
        (
            "step 'touch bad; commit'; git commit -q --allow-empty -m Later",
            "HEAD has moved again",
        ),
        (
            "step 'touch bad'; git switch -qc other",
            "HEAD has moved since",
        ),
        (
            "echo Mine > up; commit; step '! git pull -q --no-rebase'",
            "began a merge",
        ),
    ] {
        let team = Team::new();
        team.ok("project", "echo Up > up; commit; git push -q origin main");
        team.ok("a", step);
        let before = team.state("a");
        team.run("a", "sdd undo").fails(5, why);
        assert_eq!(team.state("a"), before, "{step}");
    }
}

#[test]
fn restore_takes_back_later_commits_of_the_same_branch_as_edits() {
    let (team, commits) = three_steps();
    team.ok(
        "a",
        &format!(
            "echo Later > later; commit; sdd work restore {}",
            commits[2]
        ),
    );
    assert_eq!(team.status("a"), "D later");
}

#[test]
fn undo_changes_nothing_on_a_conflict() {
    let (team, commits) = three_steps();
    team.ok("a", "perl -pi -e s/five/FIVE/ lines");
    let before = team.state("a");
    let refusal = team
        .run("a", &format!("sdd undo {}", commits[1]))
        .fails(5, "in lines\n");
    assert_eq!(team.state("a"), before);
    team.paste("a", &refusal, "by hand").ok().says("+five");
}

#[test]
fn undo_brings_back_what_a_turn_wiped() {
    let (team, _) = three_steps();
    let before = team.state("a");
    team.ok("a", "step 'git reset -q --hard; git clean -qf'; sdd undo");
    assert_eq!(team.state("a"), before);
}

#[test]
fn a_resume_that_was_undone_no_longer_counts_as_having_the_work() {
    let team = Team::new();
    team.ok("a", "echo One > new; give");
    team.ok("b", "take; echo Two >> new; give");
    let before = team.state("a");
    team.ok("a", "take; sdd undo");
    assert_eq!(team.state("a"), before);
    team.ok("a", "save; give");
    team.ok("c", "take; give");
    team.ok("a", "take");
    assert_eq!(
        [team.read("c", "new"), team.read("a", "new")],
        ["One\nTwo\n"; 2]
    );
}

#[test]
fn a_named_capture_is_brought_and_stays_the_choice() {
    let (team, commits) = three_steps();
    team.run("a", "sdd resume --capture 0000")
        .fails(1, "no capture here");
    let work = team.json("a", &format!("sdd resume --capture {}", commits[0]))["work"].take();
    assert_eq!(
        (&work["reason"], team.status("a")),
        (&json!("named"), "M lines, ?? new".to_owned())
    );
    team.ok("a", "give --no-work");
    team.ok("b", "take");
    assert_eq!(team.status("b"), "M lines, ?? new");
}

#[test]
fn automatic_captures_outlive_their_worktree_and_a_garbage_collection_under_few_refs() {
    let team = Team::new();
    team.ok("a", "git worktree add -q ../w; cd ../w; for n in 1 2 3 4 5; do echo $n > new; stop; sdd sync; done");
    team.ok(
        "a",
        "git worktree remove --force ../w; git gc -q --prune=now",
    );
    let listed = captures(&team, "");
    let with_new = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["files"] == json!(["new"]));
    let commits = Vec::from_iter(with_new.map(|it| it["commit"].as_str().unwrap()));
    assert_eq!(commits.len(), 5);
    team.ok("a", &format!("sdd work restore {}", commits[4]));
    assert_eq!(team.read("a", "new"), "1\n");
}

#[test]
fn prune_drops_superseded_automatic_captures_and_git_frees_them() {
    let team = Team::new();
    team.ok("a", "echo 0 > big; save; for n in $(seq 20); do head -c 400000 /dev/urandom > big; stop; done; sleep 2");
    let size = || -> u32 {
        team.ok("a", "git gc -q --prune=now; du -sk .git/objects | cut -f1")
            .stdout
            .trim()
            .parse()
            .unwrap()
    };
    assert!(size() > 7000);
    assert_eq!(
        team.ok("a", "git for-each-ref refs/sdd/work refs/sdd/auto")
            .stdout
            .lines()
            .count(),
        3
    );
    team.ok("a", "sdd prune --keep-work 1s --dry-run")
        .says("Would remove 20 captures");
    team.ok("a", "sdd prune --keep-work 1s")
        .says("Removed 20 captures");
    assert!(size() < 1000);
    assert_eq!(column(&captures(&team, ""), "cause"), ["hook", "note"]);
    team.ok("a", "cp big ../big; rm big; sdd resume; cmp big ../big; step 'echo 1 > new'; sdd undo; test ! -e new");
}

#[test]
fn the_frozen_captures_with_facts_are_listed_and_resumed() {
    let project = Sandbox::using("");
    let frozen = fixture("formats/v2-captures");
    project
        .shell(&format!(
            "rm -rf .git; git init -q -b main; git fast-import --quiet < '{frozen}/repository.txt'
        git reset -q --hard; cp -r '{frozen}/sdd' .sdd; cp '{frozen}/sdd-captures' .git"
        ))
        .ok();
    let listed = project.json("work list")["captures"].take();
    assert_eq!(column(&listed, "agent"), ["b", "a", "a"]);
    project
        .shell("printf 'Full\\n' > refunds.txt; echo New > cents.txt")
        .ok();
    let work = project.json(&format!(
        "resume {} --agent a",
        listed[0]["task_id"].as_str().unwrap()
    ))["work"]
        .take();
    assert_eq!(
        (&work["reason"], &work["skipped"][0]["is_older"]),
        (&json!("goes_on_from_all"), &json!(true))
    );
    assert_eq!(
        [project.read("refunds.txt"), project.read("cents.txt")],
        ["Full\nPartial\n", "New\n"]
    );
}

#[test]
fn a_secret_in_a_diff_is_redacted() {
    let (team, token) = (Team::new(), github_token());
    team.ok(
        "a",
        &format!("echo {token} > old; commit; stop; echo Gone > old; stop"),
    );
    for format in ["text", "json", "markdown"] {
        team.ok("a", &format!("sdd work diff --format {format}"))
            .says("+Gone")
            .warns("which was redacted")
            .never_says(&token);
    }
}
