//! Checkouts as the `git` program makes them.

use crate::support::stand_in::StandIn;
use crate::support::*;

#[test]
fn a_worktree_saves_to_the_main_checkout_with_its_own_head() {
    let project = Sandbox::new();
    for (branch, folder, own_root) in [
        ("linked", "../linked", "linked"),
        (
            "agent",
            ".sdd/worktrees/qa-1",
            "project/.sdd/worktrees/qa-1",
        ),
    ] {
        project.git(&format!("worktree add -q -b {branch} {folder}"));
        project.git(&format!("-C {folder} commit -q --allow-empty -m {branch}"));
        project.write(&format!("{folder}/.sdd/runtime/log"), "");
        let (root, snapshot) = project.checkpoint_in(folder);
        assert_eq!(root, "project");
        assert_eq!(
            [&snapshot["git_sha"], &snapshot["git_branch"]],
            [&project.git(&format!("rev-parse {branch}")), branch]
        );

        project.write(&format!("{folder}/.sdd/runtime/tasks.jsonl"), "");
        assert_eq!(project.checkpoint_in(folder).0, own_root);
    }
}

#[test]
fn detached_shallow_and_empty_repositories_are_read() {
    let project = Sandbox::new();
    let head = project.commit("Second commit");
    project.git(&format!(
        "clone -q --depth 1 'file://{}' ../shallow",
        project.root.display()
    ));
    project.git("init -q -b trunk ../empty");
    project.git("checkout -q --detach");
    for (folder, sha, branch) in [
        (".", &*head, None),
        ("../shallow", &head, Some("main")),
        ("../empty", "", Some("trunk")),
    ] {
        let (_, snapshot) = project.checkpoint_in(folder);
        assert_eq!(
            (
                snapshot["git_sha"].as_str(),
                snapshot["git_branch"].as_str()
            ),
            (Some(sha), branch)
        );
    }
}

#[test]
fn reftable_and_sha256_repositories_are_read() {
    // Reftable needs git 2.45 or later.
    for setting in ["--ref-format=reftable", "--object-format=sha256"] {
        let project = Sandbox::without_git();
        project.git(&format!("init -q -b main {setting}"));
        assert_eq!(project.checkpoint_in(".").1["git_sha"], "");
        project.git("commit -q --allow-empty -m 'First commit'");
        let first = project.git("rev-parse HEAD");
        let (_, snapshot) = project.checkpoint_in(".");
        assert_eq!(
            [&snapshot["git_sha"], &snapshot["git_branch"]],
            [&first, "main"]
        );
        project.git("commit -q --allow-empty -m 'Second commit'");
        project.checkpoint_in(".");
        assert_eq!(
            column(&project.json("diff")["commits"], "subject"),
            ["Second commit"]
        );
    }
}

#[test]
fn a_spawned_agent_needs_no_flag_and_its_notes_outlive_its_worktree() {
    let server = StandIn::new(vec![held("t", "orchestrator"), held("u", "orchestrator")]);
    let project = server.sandbox();
    project.write(
        ".sdd/runtime/agents.json",
        roster(&[("qa-1", "working", "t"), ("qa-0", "dead", "u")]).to_string(),
    );
    project.git("worktree add -q .sdd/worktrees/qa-1");
    project.write(".sdd/worktrees/qa-1/src/new.rs", "fn new() {}");
    project
        .sdd("-C .sdd/worktrees/qa-1/src note save t --progress Begun --file new.rs")
        .ok()
        .says("local only");
    project
        .sdd("-C .sdd/worktrees/qa-1 note show t")
        .ok()
        .says("as they were");
    project
        .save("u", "qa-1", "Not mine")
        .fails(5, "held by qa-0, who is dead");
    project
        .save("u", "qa-0", "Dead")
        .fails(5, "only the agent that holds");
    assert!(
        server
            .state()
            .requests
            .iter()
            .all(|request| request.method == "GET" || request.path() == "/graphql")
    );

    project.git("worktree remove --force .sdd/worktrees/qa-1");
    let note = project.json("note show t")["note"].take();
    assert_eq!(
        [
            &note["author"],
            &note["git_branch"],
            &note["freshness"]["missing_files"][0]
        ],
        ["qa-1", "qa-1", "src/new.rs"]
    );
}

#[test]
fn notes_from_two_branches_merge_without_conflict() {
    let project = Sandbox::new();
    project.write_journal(&[held("t", "a")]);
    for branch in ["left", "right"] {
        project.git(&format!("checkout -q -b {branch} main"));
        project
            .sdd(&format!(
                "note save t --offline --agent a --progress {branch}"
            ))
            .ok();
        project
            .shell("git add .sdd/notes && git commit -q -m Notes")
            .ok();
    }
    project.git("merge -q --no-edit left");
    assert_eq!(project.git("ls-files .sdd").lines().count(), 2);
    project
        .sdd("note log t --offline")
        .ok()
        .says("left")
        .says("right");
    assert_eq!(project.progress("t"), "right");
}

#[test]
fn uncommitted_work_is_a_warning_in_any_repository() {
    for setting in ["", "GIT_DEFAULT_HASH=sha256"] {
        let project = Sandbox::without_git();
        project
            .shell(&format!(
                "{setting} git init -q; echo 1 | tee clean edited deleted; git add .; git commit -q -m Work"
            ))
            .ok();
        project.shell("echo 2 | tee edited new; rm deleted").ok();
        project.write_journal(&[held("t", "a")]);
        project
            .sdd(
                "note save t --offline --agent a --progress Words --file clean --file edited --file new --file deleted",
            )
            .ok();
        project
            .sdd("note show t --offline")
            .ok()
            .says("the work was uncommitted in edited, new, deleted\n");
    }
}

#[test]
fn a_squash_loses_the_commit_but_not_the_files() {
    let project = Sandbox::new();
    project.write_journal(&[held("t", "a")]);
    project.git("checkout -q -b feature");
    project.write("file", "work");
    project.commit("Work");
    project
        .sdd("note save t --offline --agent a --progress Words --file file")
        .ok();
    project.git("checkout -q main");
    project
        .sdd("note show t --offline")
        .ok()
        .says("Missing  file");
    project
        .shell("git merge -q --squash feature && git commit -q -m Squashed")
        .ok();
    project
        .sdd("note show t --offline")
        .ok()
        .says("as they were")
        .says("HEAD here lacks commit");
}

#[test]
fn each_worktree_is_an_agent_of_its_own_and_no_name_is_committed() {
    let project = StandIn::new(Vec::new()).sandbox();
    project.git("worktree add -q ../Second.Tree");
    let [main, linked] = [".", "../Second.Tree"]
        .map(|folder| project.json(&format!("inbox -C {folder}"))["agent"].take());
    assert!(
        main.as_str().unwrap().starts_with("project-")
            && linked.as_str().unwrap().starts_with("second-tree-"),
        "{linked}"
    );
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn commits_since_a_note_are_counted_in_any_repository() {
    for setting in ["", "GIT_DEFAULT_HASH=sha256"] {
        let project = Sandbox::without_git();
        let commit = "git commit -q --allow-empty -m";
        project
            .shell(&format!("{setting} git init -qb main; {commit} One"))
            .ok();
        project.write_journal(&[held("t", "a")]);
        project
            .sdd("note save t --offline --agent a --progress Words")
            .ok();
        project
            .shell(&format!(
                "git switch -qc side; {commit} Two; git switch -q main; {commit} Three; git merge -q --no-edit side"
            ))
            .ok();
        project
            .sdd("note show t --offline")
            .ok()
            .says("3 commits since")
            .never_says("lacks commit");
    }
}
