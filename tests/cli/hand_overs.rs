//! A task goes from clone to clone, and people use git in between.

use serde_json::json;

use crate::support::team::{LINES, Team};
use crate::support::*;

const ADD_SECRET: &str = "echo postgres://app:devpass@localhost/test >> new";

#[test]
fn a_file_that_the_next_holder_leaves_out_stays_and_is_told_of() {
    for (script, reason) in [
        (ADD_SECRET, "it holds"),
        (
            "echo new >> .git/info/exclude; echo More >> new",
            "git ignores it",
        ),
        ("head -c 10500000 /dev/zero >> new", "it is over 10 MiB"),
    ] {
        let team = Team::new();
        team.ok("a", "echo New > new; give");
        team.ok("b", &format!("take; {script}; echo Later > later; give"))
            .says(&format!("new: {reason}"));
        team.ok("a", "take")
            .says("Restored 1 file")
            .says("1 changed file that b kept back");
        assert_eq!(team.read("a", "new"), "New\n");
    }
}

#[test]
fn a_checkout_that_lacks_a_left_out_file_gets_the_last_captured_version() {
    let team = Team::new();
    team.ok("a", "echo New > new; give");
    team.ok(
        "b",
        &format!(
            "take; echo More >> new; stop; {ADD_SECRET}; stop; echo 1 > one; stop; give --no-work"
        ),
    );
    team.ok("c", "take").says("1 changed file that b kept back");
    assert_eq!(team.read("c", "new"), "New\nMore\n");
}

#[test]
fn a_task_that_is_reopened_has_its_files_as_they_were_when_it_was_done() {
    let team = Team::new();
    team.ok(
        "a",
        "echo 1 > new; save; echo 2 > new; sdd task done; echo 3 > new; sdd task reopen; sdd sync",
    );
    team.ok("b", "take");
    assert_eq!(team.read("b", "new"), "2\n");
}

#[test]
fn work_that_has_reached_main_is_not_removed_by_a_holder_that_was_behind() {
    for (taker, before) in [
        ("a", "true"),
        ("a", "git stash -qu; git pull -q"),
        ("b", "true"),
        ("project", "git pull -q origin main"),
    ] {
        let team = Team::new();
        team.ok("a", "echo New > new; perl -pi -e s/1/one/ lines; give");
        team.ok(
            "b",
            "take; commit; git push -q; perl -pi -e s/5/five/ lines; give",
        );
        team.ok("c", "take; perl -pi -e s/9/nine/ lines; give");
        team.ok(taker, &format!("{before}; take; test -e new"));
        let right = LINES
            .replace('1', "one")
            .replace('5', "five")
            .replace('9', "nine");
        assert_eq!(team.read(taker, "lines"), right, "{taker}: {before}");
    }
}

#[test]
fn an_edit_that_the_next_holder_has_replaced_gives_way_unless_it_was_edited_again() {
    for (since, right) in [("true", "Second\n"), ("echo Again > old", "Again\n")] {
        let team = Team::new();
        team.ok("a", "echo First > old; give");
        team.ok("b", "take; echo Second > old; commit; git push -q; give");
        let taken = team.run("a", &format!("{since}; take"));
        assert_eq!(taken.code, Some(if since == "true" { 0 } else { 5 }));
        assert_eq!(team.read("a", "old"), right);
    }
}

#[test]
fn the_work_on_a_retry_that_another_clone_made_at_the_same_time_is_named() {
    let team = Team::new();
    team.ok(
        "a",
        "echo New > new; sdd task fail --reason Stuck; sdd sync; sdd sync -C ../b",
    );
    for name in ["a", "b"] {
        team.ok(
            name,
            &format!("sdd task add Refunds --accept; sdd resume; touch {name}; sdd task release"),
        );
    }
    team.ok("a", "sdd sync; sdd sync -C ../b");
    let brief = team
        .ok("c", "sdd sync; sdd accept; sdd resume; test -e b")
        .says("went on with this job separately");
    team.paste("c", &brief, "a left other work").ok();
    assert_eq!(team.status("c"), "?? a, ?? new");
}

#[test]
fn a_turn_for_one_task_does_not_count_for_another() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc first; echo First > first; save; git stash -qu; git switch -qc second main",
    );
    team.ok(
        "a",
        "sdd task add Second --accept; echo Second > second; stop; git stash -qu",
    );
    team.ok("a", "git switch -q first; sdd resume $T");
    assert_eq!(team.status("a"), "?? first");

    // A release from the second task's branch does not put that branch's files in place of the work.
    team.ok(
        "a",
        "git stash -qu; git switch -q second; echo Second > second; give",
    );
    team.ok("b", "take");
    assert_eq!(team.status("b"), "?? first");
}

#[test]
fn a_holder_that_never_had_the_work_does_not_replace_it() {
    let team = Team::new();
    team.ok("a", "perl -pi -e s/1/one/ lines; give");
    team.run("b", "perl -pi -e s/1/uno/ lines; echo Stray > stray; take")
        .fails(5, "in lines");
    team.ok("b", "sdd accept $T; echo More >> stray; give");
    let brief = team.ok("c", "take").says("without this work");
    assert_eq!(
        (team.status("c"), team.read("c", "lines")),
        ("M lines".to_owned(), LINES.replace('1', "one"))
    );

    team.paste("c", &brief, "b left other work").ok();
    assert_eq!(team.status("c"), "M lines, ?? stray");
    team.ok("c", "give --no-work");
    team.ok("a", "take").never_says("left other work");
    assert_eq!(team.read("a", "lines"), LINES.replace('1', "uno"));
}

#[test]
fn a_save_before_the_resume_does_not_hide_the_work() {
    let team = Team::new();
    team.ok("a", "echo New > new; give");
    team.ok("b", "sdd sync; sdd accept $T; echo Stray > stray; save");
    assert_eq!(team.take("b")["files"], json!(["new"]));
    assert_eq!(team.take("b")["state"], "already_here");
    team.ok("b", "give");
    assert_eq!(team.take("c")["files"], json!(["new", "stray"]));
}

#[test]
fn what_a_former_holder_does_after_a_takeover_is_named_and_not_brought() {
    let team = Team::new();
    team.ok("a", "echo One > new; save; sdd sync");
    team.ok("b", "sdd sync; sdd takeover request; SDD_AGENT= sdd takeover approve; take; echo Two > new; give");
    team.ok("a", "echo Late > late; stop; sdd sync");
    let work = team.take("c");
    assert_eq!(
        (&work["reason"], &work["other_work"][0]["agent"]),
        (&json!("taken_up_last"), &json!("a"))
    );
    assert_eq!(
        (team.status("c"), team.read("c", "new")),
        ("?? new".to_owned(), "Two\n".to_owned())
    );
}

#[test]
fn an_edit_that_a_hook_found_gone_is_named_with_the_command_that_brings_it_back() {
    let team = Team::new();
    team.ok(
        "a",
        "mkdir deep; echo 1 > \"deep/it's here\"; commit; echo 2 | tee lines deep/it* new; save",
    );
    let saved = team.state("a");
    team.ok("a", "git reset -q --hard");
    let gone = "gone from: deep/it's here, lines";
    team.ok("a", "brief").says(gone);
    let brief = team.ok("a", "stop; sdd resume").says(gone);
    team.paste("a/deep", &brief, "To bring them back").ok();
    assert_eq!(team.state("a"), saved);
    team.ok("a", "brief; sdd resume").never_says("gone from");
}

#[test]
fn edits_to_other_lines_of_a_file_are_kept() {
    let team = Team::new();
    team.ok("a", "perl -pi -e s/1/one/ lines; give");
    team.ok(
        "b",
        "perl -pi -e s/9/nine/ lines; chmod +x lines; take; test -x lines",
    );
    assert_eq!(
        team.read("b", "lines"),
        LINES.replace('1', "one").replace('9', "nine")
    );
}

#[test]
fn after_a_rebase_nothing_suggests_taking_back_what_was_pulled() {
    let team = Team::new();
    team.ok("a", "perl -pi -e s/1/one/ lines; commit; save");
    team.ok(
        "project",
        "perl -pi -e s/9/nine/ lines; commit; git push -q origin main",
    );
    team.ok("a", "git pull -q --rebase; sdd resume")
        .never_says("restore");
    assert_eq!(team.status("a"), "");
}

#[test]
fn files_are_hashed_as_git_add_would() {
    let crlf = "printf 'a\\r\\nb\\r\\n' > dos; commit; echo '* text=auto' > .gitattributes; commit";
    for (settings, edit) in [
        ("true", "printf 'c\\r\\n' | tee -a dos > new"),
        (
            "git config core.autocrlf true",
            "printf 'c\\r\\n' | tee -a dos > new",
        ),
        (
            "git config core.fileMode false; chmod -R 777 *",
            "echo More | tee -a old > new; chmod 777 new",
        ),
        (
            "git config core.symlinks false; rm link; git checkout -q link",
            "printf lines > link",
        ),
    ] {
        let team = Team::after(&format!("ln -s old link; {crlf}"));
        team.ok("a", &format!("{settings}; {edit}"));
        let work = team.json("a", "sdd note save --progress Half")["work"].take();
        let by_git = team.ok("a", "git add -A; git write-tree").stdout;
        let captured = format!(
            "git rev-parse {}^{{tree}}",
            work["commit"].as_str().unwrap()
        );
        assert_eq!(team.ok("a", &captured).stdout, by_git, "{settings}");
        team.ok("a", "give");
        assert_eq!(
            team.ok("b", "take >&2; git add -A; git write-tree").stdout,
            by_git
        );
        assert_eq!(team.read("b", "dos"), team.read("a", "dos"));
    }
}

#[test]
fn a_file_that_was_committed_before_a_rule_for_its_line_ends_can_be_replaced() {
    let team = Team::after(
        "printf 'a\\r\\n' > dos; commit; echo 'dos text' > .gitattributes; git add .gitattributes; git commit -qm Rule",
    );
    team.ok("a", "echo b > dos; give");
    team.ok("b", "git update-index --assume-unchanged dos; take");
    assert_eq!(team.read("b", "dos"), "b\n");
}

#[test]
fn another_tools_files_in_sdd_are_work_and_all_else_that_is_not_taken_is_named() {
    let team = Team::after(
        "mkdir .sdd/specs; echo One > .sdd/specs/one; echo build > .gitignore; git add .sdd/specs .gitignore; git commit -qm Specs",
    );
    team.ok("a", "echo Two | tee .sdd/specs/one .sdd/specs/two old; mkdir build .sdd/other; touch build/x .sdd/other/key
        git update-index --assume-unchanged old");
    let work = team.json("a", "sdd note save --progress Half")["work"].take();
    assert_eq!(work["files"], json!([".sdd/specs/one", ".sdd/specs/two"]));
    assert_eq!(work["ignored"], json!(["build/", ".sdd/other"]));
    assert_eq!(column(&work["left_out"], "path"), ["old"]);
    team.ok("a", "give");
    assert_eq!(team.take("b")["files"], work["files"]);
}

#[test]
fn files_that_make_programs_run_commands_get_a_warning_if_they_are_from_another_clone() {
    let team = Team::after("echo 'use nix' > .envrc; commit");
    team.ok("a", "mkdir .claude; echo {} | tee .mcp.json .claude/settings.json; echo true > .envrc; commit; give");
    team.ok("b", "take").warns(
        "has .claude/settings.json, .envrc, .mcp.json; such files make programs run commands",
    );
    team.ok("b", "give; git worktree add -q ../w; cd ../w; take")
        .never_says("run commands");
}

#[test]
fn an_earlier_holders_edits_that_never_arrived_are_not_hidden_by_later_work() {
    let team = Team::new();
    team.ok("a", "echo New > new; save; give; git push -q origin --delete $(git for-each-ref --format='%(refname)' refs/sdd/work)");
    team.ok(
        "b",
        "sdd sync; sdd accept $T; echo Stray > stray; save; sdd resume",
    )
    .warns("the edits that a made for this task are not in this repository");
}

#[test]
fn a_suggested_command_repeats_where_and_as_whom_to_act() {
    let team = Team::new();
    team.ok("a", "git switch -qc feature; echo New > new; commit; give");
    let brief = team.ok(
        "b",
        "sdd sync; sdd resume $T -C ../b --agent other --local --no-switch",
    );
    for intro in ["To take this back", "with its commits"] {
        team.paste("c", &brief, intro).ok();
        assert_eq!(team.status("b"), "");
    }
    assert_eq!(team.read("b", "new"), "New\n");
}

#[test]
fn what_a_hook_could_not_do_shows_until_one_works() {
    let team = Team::new();
    team.ok(
        "a",
        "sdd setup gemini; echo 'new filter=broken' > .gitattributes; echo New > new
        git config filter.broken.clean false; git config filter.broken.required true; stop",
    );
    let cause = "clean filter 'broken' failed";
    team.ok("a", "brief").says("a hook failed").says(cause);
    team.ok("a", "sdd status").warns(cause);
    team.run("a", "sdd setup gemini --check")
        .fails(1, "hooks")
        .says(cause);
    team.ok(
        "a",
        "rm .gitattributes; stop; brief; sdd status; sdd setup gemini --check",
    )
    .never_says("hook failed");
}

#[test]
fn an_edit_follows_a_file_that_was_renamed_since() {
    for edit in ["perl -pi -e s/2/Two/ lines", "chmod +x lines"] {
        let team = Team::new();
        team.ok("a", &format!("{edit}; echo New > new; save; give"));
        team.ok(
            "project",
            "mkdir src; git mv lines src/moved; commit; git push -q origin main",
        );
        team.ok("b", "git pull -q");
        assert_eq!(
            team.take("b")["files"],
            json!(["new", "src/moved"]),
            "{edit}"
        );
        assert_eq!(team.read("b", "src/moved"), team.read("a", "lines"));
        assert_eq!(team.take("b")["state"], "already_here");
        assert_eq!(team.status("b"), "M src/moved, ?? new");
    }
}

#[test]
fn a_file_that_the_work_only_takes_out_of_git_stays_on_disk() {
    for (end, option) in [("true", ""), ("commit", ""), ("commit", "--no-switch")] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("git rm -q --cached old; echo old >> .gitignore; {end}; give"),
        );
        team.ok("b", &format!("take {option}"))
            .says("old: the work has it only outside git");
        assert_eq!(team.read("b", "old"), "Old\n");
        team.ok("b", "give");
        team.ok("a", "take");
        assert_eq!(team.read("a", "old"), "Old\n");
    }
}

#[test]
fn a_sync_sends_the_files_that_sdd_itself_has_captured_last() {
    let restore = "echo Mine > mine; commit; rm new; sdd work restore $(git rev-parse HEAD) new";
    for story in [
        format!("take; {restore}"),
        format!("take; {restore}; sdd undo; sdd redo"),
    ] {
        let team = Team::new();
        team.ok("a", "echo New > new; give");
        team.ok("b", &format!("{story}; sdd sync; give --no-work"));
        team.ok("c", "take");
        assert_eq!(team.view("c"), team.view("b"), "{story}");
    }
}

#[test]
fn a_file_that_was_added_by_force_is_named_as_ignored() {
    let team = Team::after("echo '*.log' >> .gitignore; commit");
    team.ok(
        "a",
        "echo Kept > kept.log; git add -f kept.log; echo New > :new; give",
    );
    team.ok("b", "take").warns("git ignores kept.log here");
    assert_eq!(team.read("b", "kept.log"), "Kept\n");
}

#[test]
fn a_discarded_edit_does_not_survive_beside_a_later_one_of_the_givers() {
    let team = Team::new();
    team.ok("a", "echo Draft >> lines; give; echo Own >> lines");
    team.ok("b", "take; git checkout -q lines; echo New > new; give");
    let before = team.state("a");
    let refusal = team.run("a", "take").fails(5, "edits here, in lines");
    assert_eq!(team.state("a"), before);
    team.paste("a", &refusal, "set the edits here aside").ok();
    team.ok("a", "take");
    assert_eq!(team.status("a"), "?? new");
}

#[test]
fn edits_from_between_two_holdings_stay_here_until_the_next_change() {
    for (other, switch) in [
        ("take; echo Later > later; give", "true"),
        ("true", "true"),
        ("true", "git switch -q main"),
    ] {
        let team = Team::new();
        team.ok("a", "git switch -qc feat; echo New > new; commit; give");
        team.ok("b", other);
        let is_sent = || {
            let objects = team.ok("origin.git", "git log --all --patch");
            objects.stdout.contains("Private")
        };
        team.ok(
            "a",
            &format!("{switch}; echo Private | tee own >> old; take; sdd sync"),
        );
        assert!(!is_sent(), "{other}; {switch}");
        team.ok("a", "echo More >> new; sdd sync");
        assert!(is_sent(), "{other}; {switch}");
    }
}
