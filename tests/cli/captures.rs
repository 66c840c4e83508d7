//! What a save captures of the checkout, and what it keeps out of git.

use serde_json::{Value, json};

use crate::support::*;

const SAVE: &str = "note save t --offline --agent a --progress Words";

fn holding(project: Sandbox) -> Sandbox {
    project.write_journal(&[held("t", "a")]);
    project
}

/// The capture's record, and how its commit differs from HEAD.
fn capture(project: &Sandbox) -> (Value, String) {
    let work = project.json(SAVE)["work"].take();
    let changes = project.git(&format!(
        "diff-tree -r --root --no-commit-id --name-status {}",
        work["commit"].as_str().unwrap()
    ));
    (work, changes.replace('\t', " ").replace('\n', ", "))
}

fn is_in_git(project: &Sandbox, file: &str) -> bool {
    project
        .shell(&format!("git cat-file -e $(git hash-object '{file}')"))
        .code
        == Some(0)
}

#[test]
fn it_takes_every_kind_of_change_and_touches_nothing() {
    let project = holding(Sandbox::new());
    project
        .shell("for f in edited deleted script staged uncached; do echo $f > $f; done; echo ignored > .gitignore")
        .ok();
    project.commit("Files");
    project
        .shell(
            "echo stashed > edited; git stash -q
         echo more >> edited; rm deleted; chmod +x script; ln -s edited link; mkdir new; printf '\\0\\377' > new/binary
         echo one > staged; git add staged; echo two > staged; git rm -q --cached uncached; echo secret > ignored
         touch .gitignore",
        )
        .ok();
    let state = "cksum .git/index .git/HEAD; git for-each-ref refs/heads refs/stash; git reflog; ls -lR; find . -type f -newer .gitignore ! -path './.*'";
    let before = project.shell(state).ok().stdout;

    let (work, changes) = capture(&project);
    assert_eq!(
        changes,
        "D deleted, M edited, A link, A new/binary, M script, M staged"
    );
    assert_eq!(project.shell(state).ok().stdout, before);
    assert_eq!(
        project.git(&format!("show {}:staged", work["commit"].as_str().unwrap())),
        "two"
    );
    assert!(!is_in_git(&project, "ignored"));
    let shown = project.json("note show t --offline")["note"].take();
    assert_eq!(
        shown["freshness"]["uncommitted_files"],
        json!([
            "deleted",
            "edited",
            "link",
            "new/binary",
            "script",
            "staged"
        ])
    );
    project.git("fsck --strict");
}

#[test]
fn it_outlives_its_worktree_and_branch_and_a_garbage_collection() {
    let project = holding(Sandbox::new());
    project.git("worktree add -q -b agent/a .sdd/worktrees/a");
    project
        .shell("cd .sdd/worktrees/a; echo one > committed; git add .; git commit -qm Unpushed; echo two > edited")
        .ok();
    let work = project.json(&format!("{SAVE} -C .sdd/worktrees/a"))["work"].take();
    project.shell("git worktree remove --force .sdd/worktrees/a; git branch -D agent/a; git reflog expire --expire=now --all; git gc -q --prune=now").ok();
    let commit = work["commit"].as_str().unwrap();
    assert_eq!(
        project.git(&format!("show {commit}:committed {commit}:edited")),
        "one\ntwo"
    );
    assert_eq!(
        project.git("for-each-ref --format=%(objectname) refs/sdd/work"),
        commit
    );
}

#[test]
fn secrets_and_large_files_never_enter_git_and_are_named() {
    let project = holding(Sandbox::new());
    let (token, other) = (github_token(), github_token().replace('a', "z"));
    project.write("fixture.txt", format!("made up: {token}\n"));
    project.write("config.py", format!("made up: {token}\n"));
    project.commit("Made-up keys");
    project.write("fixture.txt", format!("made up: {token}\nand an edit\n"));
    project.write("config.py", format!("made up: {token}\nreal: {other}\n"));
    project.write(".env", "PLAIN=words");
    project.write(".env.example", "PLAIN=");
    project.write("deploy/id_ed25519", "words");
    project.write("server-token.txt", TOKEN);
    project.write(
        "wide.txt",
        [0xfeff]
            .into_iter()
            .chain(other.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    project.write("large.bin", vec![7; 10 * 1024 * 1024 + 1]);
    project.write("sub/.sdd/state", "Bernstein's own");

    assert_panel!("left_out", project.sdd(SAVE).ok().never_says(&other).stdout);
    let (work, changes) = capture(&project);
    assert_eq!(changes, "A .env.example, M fixture.txt");
    for file in column(&work["left_out"], "path")
        .into_iter()
        .chain(["sub/.sdd/state", ".sdd/runtime/tasks.jsonl"])
    {
        assert!(!is_in_git(&project, file), "{file}");
    }
    project
        .sdd("note show t --offline")
        .ok()
        .says("large.bin: it is over 10 MiB");
}

#[test]
fn too_many_files_leave_out_the_deepest_untracked_ones() {
    let project = holding(Sandbox::new());
    (0..5100).for_each(|n| project.write(&format!("modules/deep/{n}"), ""));
    project.write("modules/deep/tracked", "");
    project
        .shell("git add modules/deep/tracked; git commit -qm Folder")
        .ok();
    project.write("mine.rs", "Mine");
    let (work, changes) = capture(&project);
    assert!(changes.contains("A mine.rs"));
    assert_eq!([&work["file_count"], &work["left_out_count"]], [5000, 101]);
    assert!(
        project
            .sdd("inbox --offline --agent a")
            .ok()
            .says("5000 uncommitted files")
            .stdout
            .len()
            < 10_000
    );
}

#[test]
fn a_sparse_checkout_deletes_nothing_that_it_lacks() {
    let project = holding(Sandbox::new());
    ["in/file", "out/file"]
        .iter()
        .for_each(|path| project.write(path, "One\n"));
    project.commit("Files");
    project.shell("git switch -qc side; echo Two > out/file; git commit -qam Side; git switch -q main; git sparse-checkout set in").ok();
    project.write("in/file", "Two\n");
    assert_eq!(capture(&project).1, "M in/file");
    project.git("merge --squash side");
    assert_eq!(capture(&project).1, "M in/file, M out/file");
}

#[test]
fn repositories_inside_are_left_out_and_named() {
    let project = holding(Sandbox::new());
    project
        .shell(
            "git init -q ../library; git -C ../library commit -q --allow-empty -m One
         git -c protocol.file.allow=always submodule -q add ../library module; git commit -qm Module
         echo edit > module/file; git init -q nested; echo mine > mine",
        )
        .ok();
    let (work, changes) = capture(&project);
    assert_eq!(
        (&*changes, column(&work["left_out"], "path")),
        ("A mine", vec!["module", "nested/"])
    );
}

#[test]
fn a_merge_in_progress_is_captured_for_no_task_and_goes_on() {
    let project = holding(Sandbox::new());
    project
        .shell(
            "git switch -qc side; echo theirs > file; echo theirs > clean; git add file clean; git commit -qm Side
         git switch -q main; echo ours > file; git add file; git commit -qm Main; git merge side || true",
        )
        .ok();
    project.sdd(SAVE).ok().says("a merge is unfinished");
    let listed = project.json("work list")["captures"].take();
    let in_merge = listed
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["operation"] == "merge")
        .unwrap();
    assert_eq!(
        [&in_merge["files"], &in_merge["task_id"]],
        [&json!(["clean", "file"]), &Value::Null]
    );
    assert!(project.git("status --short").contains("AA file"));
}

#[test]
fn a_repository_with_no_commit_is_captured() {
    let project = holding(Sandbox::without_git());
    project.git("init -q");
    assert_eq!(capture(&project).1, "");
    project.write("first", "Words");
    assert_eq!(capture(&project).1, "A first");
}

#[test]
fn a_capture_that_fails_or_is_skipped_never_fails_the_note() {
    holding(Sandbox::without_git())
        .sdd(SAVE)
        .ok()
        .says("The files were not captured: this is no git checkout.");
    let project = holding(Sandbox::new());
    project.write("file", "Words");
    assert_eq!(
        project.json(&format!("{SAVE} --no-work"))["work"],
        Value::Null
    );
    project
        .sdd("note save t --offline --agent b --progress Stranger")
        .fails(5, "held by a");
    assert!(!is_in_git(&project, "file"));

    Run::of(project.command(SAVE).env("PATH", ""))
        .ok()
        .says("cannot run the `git` program");
    project.shell("echo 'file filter=broken' > .gitattributes; git config filter.broken.clean false; git config filter.broken.required true").ok();
    project
        .sdd(SAVE)
        .ok()
        .says("Saved note 3")
        .says("not captured: `git update-index` failed");
    assert_eq!(project.git("for-each-ref refs/sdd/"), "");
}

#[test]
fn only_the_old_captures_of_finished_jobs_are_pruned() {
    let project = Sandbox::new();
    let planned_from = |id: &str, status, old: &str| {
        with(
            task(id, status),
            json!({"title": format!("Task (was task {old})")}),
        )
    };
    let part = |id, status| with(task(id, status), json!({"parent_task_id": "split"}));
    let earlier_runs = ["carried-on", "carried-to-its-end", "left"].map(|id| task(id, "claimed"));
    project.write(
        ".sdd/default/backlog/tasks.jsonl",
        journal(&[&earlier_runs[..], &[task("long-done", "done")]].concat()),
    );
    project.write_journal(&[held("fresh", "a")]);
    project
        .sdd("note save --offline --agent a --progress Words")
        .ok();
    project.snapshot_of(&[
        task("fresh", "done"),
        task("failed", "failed"),
        task("retried", "failed"),
        retry("retry", "done", "retried"),
        task("split", "refused"),
        part("part-1", "done"),
        part("part-2", "open"),
        planned_from("new-1", "open", "carried-on"),
        planned_from("new-2", "done", "carried-to-its-end"),
    ]);
    project.shell(
        "old=$(GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit-tree -m Old HEAD^{tree})
         for id in failed retried retry split carried-on carried-to-its-end left long-done unknown; do git update-ref refs/sdd/work/task-$id/1 $old; done",
    ).ok();
    let left = || {
        project
            .git("for-each-ref --format=%(refname:lstrip=3) refs/sdd/work")
            .lines()
            .map(|name| name[5..name.find('/').unwrap()].to_owned())
            .collect::<Vec<_>>()
    };

    project
        .sdd("prune --keep-work 0s --offline")
        .fails(2, "needs a rule");
    project.sdd("prune --keep-work 1d").fails(3, "--offline");
    project
        .sdd("prune --keep-work 1d --offline --dry-run")
        .ok()
        .says("Would remove 4 captures");
    assert_eq!(left().len(), 10);
    project
        .sdd("prune --keep-work 1d --offline")
        .ok()
        .says("Removed 4 captures that no job needs, and kept 6");
    assert_eq!(
        left(),
        ["carried-on", "failed", "fresh", "left", "split", "unknown"]
    );
    assert_eq!(project.snapshots().len(), 1);
}
