//! Which project a folder belongs to, and what git says there.

use serde_json::Value;

use crate::support::*;

#[test]
fn the_nearest_sdd_folder_counts_but_none_above_the_git_top_level() {
    let project = Sandbox::new();
    project.write("../.sdd/runtime/server.port", "1");
    project.write("service/src/file", "");
    assert_eq!(project.checkpoint_in("service/src").0, "project");
    project.write("service/.sdd/runtime/file", "");
    assert_eq!(project.checkpoint_in("service/src").0, "project/service");
}

#[test]
fn outside_git_there_is_no_head() {
    let project = Sandbox::without_git();
    let (root, snapshot) = project.checkpoint_in(".");
    assert_eq!(
        (&*root, &snapshot["git_sha"], &snapshot["git_branch"]),
        ("project", &"".into(), &Value::Null)
    );
    project.write("inner/file", "");
    assert_eq!(project.checkpoint_in("inner").0, "project");
    project
        .sdd("list -C absent")
        .fails(2, "cannot work in absent");
}

#[test]
fn a_repository_that_cannot_be_read_is_a_warning() {
    let project = Sandbox::without_git();
    project.write(".git", "gitdir: nowhere");
    project.write_journal(&[]);
    project
        .sdd("checkpoint --offline")
        .ok()
        .warns("git HEAD is unknown");
}

#[test]
fn a_head_whose_commit_is_missing_is_a_warning_and_no_commit_yet_is_none() {
    let project = Sandbox::new();
    project.write_journal(&[]);
    project.write(".git/refs/heads/main", "1".repeat(40));
    let checkpoint = || project.sdd("checkpoint --offline").ok();
    checkpoint().warns("git HEAD is unknown");
    project.write(".git/HEAD", "ref: refs/heads/unborn");
    checkpoint().never_says("git HEAD is unknown");
}
