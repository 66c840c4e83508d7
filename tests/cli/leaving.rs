//! What leaves a repository by a sync or in an archive, and what stays.

use serde_json::json;

use crate::machines::{person, remote_has};
use crate::support::team::Team;
use crate::support::*;

/// Pushes as a hook's process does, and waits for that.
const IN_BACKGROUND: &str =
    "echo '{\"remote\": \"origin\"}' > .git/sdd/private/.local/auto-sync.json
    sdd sync --auto now; sdd sync --auto off > /dev/null";
const ARCHIVE: &str = "rm -rf ../night; sdd checkpoint --with-work --output ../night/";

fn archive_has(team: &Team, text: &str) -> bool {
    let script = "cd ..; rm -rf reader; git clone -q --no-local origin.git reader; cd reader
        git bundle unbundle ../night/*.bundle; git cat-file --batch-all-objects --batch | tr -cd '[:print:]'";
    team.ok("a", script).stdout.contains(text)
}

#[test]
fn the_names_of_ignored_files_and_a_token_in_a_name_stay() {
    let (team, token) = (Team::new(), github_token());
    team.ok(
        "a",
        &format!("echo '*.pdf' >> .gitignore; touch offer-from-acme.pdf {token}.txt private.pem; save; {ARCHIVE}"),
    );
    team.ok("a", "give")
        .says("its name holds a GitHub token")
        .never_says(&token);
    for name in ["offer-from-acme", &token, "private.pem"] {
        assert!(
            !remote_has(&team, name) && !archive_has(&team, name),
            "{name}"
        );
    }
    team.ok("b", "take")
        .says("2 changed files that a kept back");
}

#[test]
fn a_file_that_is_ignored_after_its_capture_stays() {
    for script in [
        "save; echo secret-plan >> .gitignore; sdd sync; rm secret-plan",
        "save; sdd task release; echo secret-plan >> .git/info/exclude; sdd sync; : > .git/info/exclude",
        "save; sdd task done; echo secret-plan >> .gitignore",
        "echo secret-plan >> .gitignore; stop; step 'git stash -q'",
        "git switch -qc other; echo secret-plan >> .gitignore; commit; stop; step 'git switch -q main'; sdd accept $T",
    ] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("echo Confidential > secret-plan; {script}; sdd sync; {ARCHIVE}"),
        );
        for mark in ["Confidential", "secret-plan\\\"", "secret-plan\""] {
            assert!(
                !remote_has(&team, mark) && !archive_has(&team, mark),
                "{script}"
            );
        }
    }
}

#[test]
fn a_file_that_was_once_ignored_leaves_when_it_is_added_to_git() {
    let team = Team::new();
    team.ok("a", "echo build/ >> .gitignore; mkdir build; echo Wanted > build/file; stop; git checkout -q .gitignore");
    team.ok("a", "sdd sync")
        .says("build/file: git ignores it, or once did");
    assert!(!remote_has(&team, "Wanted"));
    team.ok("a", "git add build/file; give");
    team.take("b");
    assert_eq!(team.read("b", "build/file"), "Wanted\n");
}

#[test]
fn the_background_sends_only_new_files_that_an_agent_wrote() {
    let team = Team::new();
    team.ok(
        "a",
        "echo Addresses > customers.csv; echo Typed > old; step 'echo Code > new.py'",
    );
    team.ok("a", "step 'git stash -qu'; step 'git stash pop -q'; save");
    team.ok("a", IN_BACKGROUND);
    assert!(!remote_has(&team, "Addresses") && !remote_has(&team, "customers"));
    person(&team, "b", "sdd resume --take")
        .ok()
        .says("1 changed file that a kept back");
    assert_eq!(team.status("b"), "M old, ?? new.py");

    // The same capture leaves once more, with the file.
    let synced = team.json("a", "sdd sync --pull > /dev/null; sdd sync");
    assert_eq!(synced["work"][0]["new_files"], json!(["customers.csv"]));
    person(&team, "b", "sdd resume --take").ok();
    assert_eq!(team.view("b"), team.view("a"));
}

#[test]
fn what_stayed_behind_is_still_there_when_the_work_comes_back() {
    let team = Team::new();
    team.ok("a", "echo Addresses > customers.csv; step 'echo Code > new.py; echo Gone > draft'; sdd task release");
    team.ok("a", IN_BACKGROUND);
    team.ok("b", "take; rm draft; echo More >> new.py; give");
    team.ok("a", "sdd sync --pull; sdd resume $T");
    assert_eq!(team.status("a"), "?? customers.csv, ?? new.py");
    assert_eq!(team.read("a", "new.py"), "Code\nMore\n");
}

#[test]
fn a_sync_by_hand_lists_each_new_file_once_and_a_dry_run_says_the_same() {
    let team = Team::new();
    team.ok("b", "echo Mine > untracked; sdd sync --pull");
    team.ok("a", "give --no-work");
    team.ok("b", "sdd sync; sdd resume $T; sdd sync --dry-run")
        .says("New files")
        .says("untracked");
    assert!(!remote_has(&team, "Mine"));
    team.ok("b", "sdd sync").says("New files").says("untracked");
    team.ok("b", "echo More >> untracked; sdd sync")
        .says("1 uncommitted file")
        .never_says("New files");
}

#[test]
fn files_of_secrets_and_their_variants_are_left_out_and_named() {
    let team = Team::new();
    let random = "q7Lm2xV9bR4tK8wZ";
    let mut files = Vec::from_iter(
        [
            ".env~",
            ".env-prod",
            "prod.tfvars",
            "terraform.tfstate.backup",
        ]
        .map(|name| (name, random.to_owned())),
    );
    files.extend([
        (".npmrc", format!("_auth={random}Yh3n==")),
        (
            "compose.yml",
            format!("MYSQL_ROOT_PASSWORD: {}", &random[..14]),
        ),
        ("settings.xml", format!("<password>{random}</password>")),
        ("key.ts", format!("const apiKey: string = \"{random}\";")),
        ("call.sh", format!("curl -u deploy:{random} https://host")),
        (
            "bot.py",
            format!("bot_token = '110201543:AA{random}{random}x'"),
        ),
        (
            "azure.py",
            format!("client_secret = 'abc8Q~{random}.{random}_'"),
        ),
        (
            "cloud.tf",
            format!("token = \"{}.atlasv1.{}\"", &random[..14], random.repeat(4)),
        ),
    ]);
    for (name, content) in &files {
        team.sandbox.write(&format!("../a/{name}"), content);
    }
    let synced = team.json("a", "sdd sync");
    assert_eq!(
        synced["left_out_count"],
        files.len(),
        "{}",
        synced["left_out"]
    );
    assert!(!remote_has(&team, &random[..14]));
}

#[test]
fn dummy_passwords_hashes_and_identifiers_hold_nothing_back() {
    let team = Team::new();
    team.sandbox.write(
        "../a/test.yml",
        "url: postgresql://postgres:postgres@db/app\n\
         password: $2b$10$N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p92ldGxad68LJZdL17lhWy\n",
    );
    team.ok(
        "a",
        "commit; sdd note save --progress 'password: hashPasswordWithArgon2id'",
    );
    team.ok("a", &format!("{ARCHIVE}; sdd sync"));
    assert!(remote_has(&team, "postgres:postgres") && archive_has(&team, "postgres:postgres"));
}

#[test]
fn a_match_can_be_allowed_for_its_content_or_by_a_marker() {
    let (team, token) = (Team::new(), github_token());
    team.ok("a", &format!("git config core.autocrlf input; printf '{token}\\r\\n' > key.txt; echo {token} gitleaks:allow > marked"));
    assert_eq!(team.json("a", "sdd sync")["left_out"], json!(["key.txt"]));
    team.run("a", "sdd sync --allow absent")
        .fails(2, "no file or commit absent");
    team.ok("a", "sdd sync --allow key.txt; give")
        .never_says("Not sent");

    // A taker that has not allowed it passes it on as it came.
    team.ok("b", "take; echo More > other; give");
    team.ok("a", "take");
    assert_eq!(team.status("a"), "?? key.txt, ?? marked, ?? other");

    let another = token.replace("a1", "b2") + "Z";
    team.ok("a", &format!("echo {another} >> key.txt; sdd sync"))
        .says("key.txt: it holds");
    assert!(!remote_has(&team, &another));
}

#[test]
fn a_commit_that_is_held_back_is_named_with_both_ways_out() {
    let token = github_token();
    for mistake in [
        format!("echo {token} > 'test key'; commit; echo More >> 'test key'; commit"),
        format!("git commit -q --allow-empty -m {token}"),
        format!("git commit -q --allow-empty -m Clean --author 'A <{token}@example.com>'"),
        "echo Data > dump; commit; git rm -q --cached dump; echo dump >> .gitignore; commit"
            .to_owned(),
    ] {
        for command in ["sdd sync", ARCHIVE] {
            let team = Team::new();
            team.ok("a", &mistake);
            let first = team
                .ok("a", "git rev-list origin/main..HEAD | tail -1")
                .stdout;
            let held = team
                .run("a", command)
                .fails(1, &format!("commit {}", &first[..7]));
            let held = held.warns("git rebase -i").never_says(&token);
            let hint = held.stderr.lines().find(|line| line.contains("--allow"));
            let flags = hint.unwrap().split('`').nth(1).unwrap();
            team.ok(
                "a",
                &format!("{command} {flags}; echo Later > old; commit; {command}"),
            );
        }
    }
}

#[test]
fn a_secret_far_into_a_large_committed_file_is_found() {
    let (team, token) = (Team::new(), github_token());
    // It lies across the end of the first part that is read.
    team.ok("a", &format!("yes | head -c 2097140 > large; echo {token} >> large; yes | head -c 3000000 >> large; commit"));
    team.run("a", "sdd sync")
        .fails(1, "has large, and it holds a GitHub token");
}

#[test]
fn a_folder_of_dependencies_is_left_out_whole_with_its_true_count() {
    let team = Team::new();
    team.ok(
        "a",
        "mkdir -p web/node_modules/{a,b} web/src/deep/er; echo Code > web/src/deep/er/new.py
        for name in a b; do (cd web/node_modules/$name; seq 3500 | xargs touch); done",
    );
    team.ok("a", "give")
        .says("Not sent (7000 files)")
        .says("web/node_modules/: it has 7000 new files");
    team.ok("b", "take").says("7000 changed files");
    assert_eq!(team.status("b"), "?? web/src/deep/er/new.py");
}

#[test]
fn a_note_that_the_remote_refuses_holds_back_no_other() {
    let team = Team::new();
    team.sandbox.write(
        "../origin.git/hooks/pre-receive",
        "#!/bin/sh\nwhile read old new ref; do ! git grep -q Forbidden $new || { echo Not that; exit 1; }; done\n",
    );
    team.ok("origin.git", "chmod +x hooks/pre-receive");
    team.ok(
        "a",
        "save; sdd note save --progress Forbidden; sdd note save --progress Later",
    );
    let refused = team
        .run("a", "sdd sync")
        .fails(1, "the remote refuses notes/task-");
    refused.says("2 notes").never_says("--pull");
    team.run("a", "sdd note save --progress Last; sdd sync")
        .fails(1, "Not that")
        .says("1 note");
    team.ok("b", "sdd sync; sdd note log $T")
        .says("Later")
        .says("Last")
        .never_says("Forbidden");
}

#[test]
fn a_damaged_setting_of_the_automatic_sync_is_told() {
    let team = Team::new();
    team.ok(
        "a",
        "sdd sync origin --auto on; echo '{' > .git/sdd/private/.local/auto-sync.json",
    );
    let status = team
        .ok("a", "sdd status")
        .warns("the automatic sync is off");
    team.ok("a", "brief").says("the automatic sync is off");
    assert!(status.stderr.contains("sdd sync REMOTE --auto on"));
    assert_eq!(
        team.ok("a", "sdd sync origin --auto on; sdd status").stderr,
        ""
    );
}

#[test]
fn a_private_file_that_an_agent_moves_is_not_one_that_it_wrote() {
    let team = Team::new();
    team.ok("a", "echo priv/ >> .git/info/exclude; mkdir priv; echo Ignored > priv/file; echo Typed > mine; step 'echo Code > new'");
    team.ok("a", "touch -d -1min priv/file mine new old; step 'mv priv open; mv mine yours; mv new newer; mv old older'; sdd task release");
    team.ok("a", IN_BACKGROUND);
    assert!(!remote_has(&team, "Ignored") && !remote_has(&team, "Typed"));
    team.ok("b", "sdd sync --pull; sdd resume $T");
    assert_eq!(team.status("b"), "D old, ?? newer, ?? older");
}

#[test]
fn a_file_of_secrets_that_an_agent_renames_is_not_one_that_it_wrote() {
    let team = Team::new();
    team.ok(
        "a",
        "echo PIN=Hidden > .env; step 'echo Code > new'; step 'cat .env > settings; rm .env'",
    );
    team.ok("a", IN_BACKGROUND);
    assert!(remote_has(&team, "Code") && !remote_has(&team, "Hidden"));
}

#[test]
fn an_ignored_file_that_is_written_to_as_an_agent_moves_it_is_not_one_that_it_wrote() {
    let team = Team::new();
    team.ok(
        "a",
        "echo priv/ >> .git/info/exclude; mkdir priv; touch priv/log; step 'echo Code > new'",
    );
    team.ok("a", "step 'mv priv open; echo Ignored >> open/log'");
    team.ok("a", IN_BACKGROUND);
    assert!(remote_has(&team, "Code") && !remote_has(&team, "Ignored"));
}

#[test]
fn a_commit_that_was_dropped_since_its_capture_is_not_sent() {
    for drop in [
        "git rm -q private; git commit -q --amend --allow-empty -m Clean; git switch -q main; touch edit",
        "git switch -q main; git branch -qD feature",
    ] {
        let team = Team::new();
        team.ok(
            "a",
            &format!("git switch -qc feature; echo Confidential > private; commit; save; {drop}"),
        );
        team.run("a", "sdd sync")
            .fails(1, "is no longer on feature");
        team.ok(
            "a",
            "git switch -q feature || git switch -qc feature; sdd sync",
        );
        assert!(!remote_has(&team, "Confidential"));
    }
}

#[test]
fn a_branch_that_was_amended_and_left_is_sent_as_it_is_now() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feature; echo Confidential > private; commit; save",
    );
    team.ok(
        "a",
        "echo Amended > private; git commit -qa --amend -m Clean; git switch -q main; sdd sync",
    );
    assert!(remote_has(&team, "Amended") && !remote_has(&team, "Confidential"));
}

#[test]
fn a_secret_that_the_remote_has_dropped_is_not_put_back() {
    let (team, token) = (Team::new(), github_token());
    team.ok("b", &format!("echo {token} > key; commit; git push -q"));
    team.ok("a", "git pull -q");
    team.ok(
        "b",
        "git reset -q --hard HEAD~; git push -qf; git -C ../origin.git gc -q --prune=now",
    );
    team.run("a", "sdd sync").fails(1, "has key");
    assert!(!remote_has(&team, &token));
}

#[test]
fn a_note_has_no_hash_of_a_file_that_stays() {
    let team = Team::new();
    team.ok(
        "a",
        "echo local >> .gitignore; echo 1 > .env; echo 2 > local; echo 3 > new",
    );
    team.ok(
        "a",
        "sdd note save --progress Half --file .env --file local --file new; sdd sync",
    );
    let has_hash = |file| {
        remote_has(
            &team,
            &team.ok("a", &format!("sha256sum {file}")).stdout[..64],
        )
    };
    assert_eq!([".env", "local", "new"].map(has_hash), [false, false, true]);
}

#[test]
fn a_task_whose_only_edit_is_stashed_does_not_go_along_and_send_another_branch() {
    for private in [
        "git switch -q private",
        "git switch -qc fresh; echo Confidential > p",
    ] {
        let team = Team::new();
        team.ok("a", "git switch -qc private; echo Confidential > p; commit; git switch -qc feat main; sdd accept $T");
        team.ok(
            "a",
            &format!("echo Draft >> lines; git stash -q; {private}; sdd sync"),
        )
        .warns("is on the branch feat");
        assert!(!remote_has(&team, "Confidential"), "{private}");
    }
}

#[test]
fn a_reopened_task_whose_branch_was_thrown_away_goes_on_from_another() {
    let team = Team::new();
    let work = "git switch -qc feature; echo Confidential > private; commit; save";
    let drop = "sdd task done; git switch -q main; git branch -qD feature";
    team.ok("a", &format!("{work}; {drop}; sdd task reopen $T"));
    let held_back = team
        .run("a", "sdd sync")
        .fails(1, "is no longer on feature");
    team.paste("a", &held_back, "if not").ok();
    team.ok("a", "save; sdd sync");
    assert!(!remote_has(&team, "Confidential"));
}

#[test]
fn a_file_that_a_sync_saw_ignored_stays_on_a_branch_from_before_that_rule() {
    let team = Team::new();
    team.ok(
        "b",
        "git branch older; echo dump >> .gitignore; commit; echo Customers > dump; sdd sync",
    );
    team.ok(
        "b",
        "git switch -q older; sdd task add Other --accept; echo Code > new; sdd sync",
    );
    assert!(remote_has(&team, "Code") && !remote_has(&team, "Customers"));
}
