//! A note says whether it still holds.

use serde_json::{Value, json};

use crate::support::*;

fn project() -> Sandbox {
    let project = Sandbox::new();
    project.write_journal(&[held("t", "a")]);
    project
}

fn save(project: &Sandbox, files: &[&str]) {
    let files: String = files
        .iter()
        .map(|file| format!(" --file '{file}'"))
        .collect();
    project
        .sdd(&format!(
            "note save t --offline --agent a --progress Words{files}"
        ))
        .ok();
}

fn freshness(project: &Sandbox) -> Value {
    project.json("note show t --offline")["note"]["freshness"].take()
}

#[test]
fn changed_and_missing_files_and_later_commits_are_told() {
    let project = project();
    for name in ["same", "crlf", "edited", "removed"] {
        project.write(name, "one\ntwo\n");
    }
    project.commit("Work");
    save(
        &project,
        &[
            "./same",
            "crlf",
            project.root.join("edited").to_str().unwrap(),
            "removed",
            "never/there",
        ],
    );
    project
        .sdd("inbox --offline --agent a")
        .ok()
        .says("0 commits since")
        .says("as they were")
        .never_says("Warning");

    project.write("crlf", "one\r\ntwo\r\n");
    project.write("edited", "three\n");
    std::fs::remove_file(project.root.join("removed")).unwrap();
    project.commit("More work");
    let found = freshness(&project);
    assert_eq!(
        [&found["changed_files"], &found["missing_files"]],
        [&json!(["edited"]), &json!(["removed"])]
    );
    project
        .sdd("inbox --offline --agent a")
        .ok()
        .says("1 commit since")
        .says("Missing  removed")
        .says("just now");
}

#[cfg(unix)]
#[test]
fn nothing_outside_the_project_is_read() {
    let project = project();
    // Reading a pipe would block for ever.
    project
        .shell("mkfifo pipe; echo secret > ../outside; ln -s ../outside link; ln -s .. up; echo 1 > turns-into-link")
        .ok();
    let outside = project.root.with_file_name("outside");
    let listed = [
        "../outside",
        outside.to_str().unwrap(),
        "link",
        "up/outside",
        "gone/../../outside",
        "pipe",
        ".",
    ];
    save(&project, &[&listed[..], &["turns-into-link"]].concat());
    let files = project.json("note log t --offline")["revisions"][0]["files"].take();
    assert!(
        (0..listed.len()).all(|n| files[n]["sha256"].is_null() && files[n]["path"].is_null()),
        "{files}"
    );
    project.shell("ln -sf ../outside turns-into-link").ok();
    assert_eq!(
        freshness(&project)["unchecked_files"],
        json!([&listed[..], &["turns-into-link"]].concat())
    );
}

#[test]
fn notes_far_behind_are_counted_exactly() {
    let project = Sandbox::new();
    project.write_journal(&[held("t", "a"), held("u", "a")]);
    for id in ["t", "u"] {
        project.commit(id);
        project
            .sdd(&format!(
                "note save {id} --offline --agent a --progress Words"
            ))
            .ok();
    }
    let repository = git2::Repository::open(&project.root).unwrap();
    let (mut head, tree) = (
        repository.refname_to_id("HEAD").unwrap(),
        repository.head().unwrap().peel_to_tree().unwrap().id(),
    );
    let (objects, later) = (
        repository.odb().unwrap(),
        chrono::Utc::now().timestamp() + 1,
    );
    for second in later..later + 10_100 {
        let person = format!("test <test@example.com> {second} +0000");
        let commit =
            format!("tree {tree}\nparent {head}\nauthor {person}\ncommitter {person}\n\nMore\n");
        head = objects
            .write(git2::ObjectType::Commit, commit.as_bytes())
            .unwrap();
    }
    repository
        .reference("refs/heads/main", head, true, "Far ahead")
        .unwrap();
    project
        .sdd("inbox --offline --agent a")
        .ok()
        .never_says("lacks commit")
        .says("10101 commits since")
        .says("10100 commits since");
}
