//! A disk, a pipe or a process that fails.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::support::socket::stall;
use crate::support::stand_in::{StandIn, on};
use crate::support::*;

fn large_project() -> Sandbox {
    let project = Sandbox::new();
    project.write_journal(&many(2000, &["done", "open"]));
    project
}

#[test]
fn the_files_mode_follows_the_umask() {
    let project = large_project();
    project.shell("umask 027; sdd checkpoint --offline").ok();
    assert_eq!(
        fs::metadata(&project.snapshots()[0]).unwrap().mode() & 0o777,
        0o640
    );
}

#[test]
fn a_kill_in_the_middle_of_a_write_leaves_no_record() {
    let project = large_project();
    for kibibytes in [0, 1, 64, 200] {
        // The kernel kills a process that writes past this limit.
        assert_eq!(
            project
                .shell(&format!(
                    "ulimit -c 0 -f {kibibytes}; exec sdd checkpoint --offline"
                ))
                .code,
            None
        );
    }
    let list = project.sdd("list").ok().says("no snapshots");
    assert_eq!(list.stderr, "");
}

#[test]
fn a_write_that_runs_out_of_room_fails_and_cleans_up() {
    let project = large_project();
    project
        .shell("trap '' XFSZ; ulimit -f 64; sdd checkpoint --offline")
        .fails(1, "cannot write to");
    assert!(project.snapshots().is_empty());
}

/// Runs `sdd` with `words` while the project's `.sdd` is read-only.
fn read_only(project: &Sandbox, words: &[&str]) -> Run {
    let outer = project.root.parent().unwrap();
    fs::set_permissions(outer, Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(project.root.join(".sdd"), Permissions::from_mode(0o555)).unwrap();
    let mut command = project.program(sandbox::SDD);
    if fs::metadata(outer).unwrap().uid() == 0 {
        // Root may write anywhere, and the user `nobody` may not be able to reach the build folder.
        Run::of(project.program("cp").arg(sandbox::SDD).arg(outer)).ok();
        command = project.program(outer.join("sdd"));
        command.uid(65534);
    }
    let run = Run::of(command.args(words));
    fs::set_permissions(project.root.join(".sdd"), Permissions::from_mode(0o755)).unwrap();
    run
}

#[test]
fn an_unwritable_folder_is_named() {
    let project = Sandbox::without_git();
    project.write_journal(&many(1, &["open"]));
    read_only(&project, &["checkpoint", "--offline"]).fails(1, ".sdd/sessions: Permission denied");
}

#[test]
fn a_read_only_project_still_shows_the_servers_note() {
    let server = StandIn::new(vec![held("t", "a")]);
    server.sandbox().save("t", "a", "From afar").ok();
    let project = Sandbox::without_git();
    project.write(".sdd/runtime/file", "");
    for words in [&["note", "show", "t"][..], &["inbox", "--agent", "a"]] {
        read_only(&project, &[words, &["--server", &server.url]].concat())
            .ok()
            .says("From afar")
            .warns("were not kept");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = large_project();
    for line in [
        "checkpoint --offline",
        "show --json",
        "list",
        "completions zsh",
        "--help",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Run::of(project.command(line).stdout(writer)).ok().stderr,
            ""
        );
    }
    assert_eq!(project.snapshots().len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_behind_stdout_is_an_error() {
    let project = large_project();
    project
        .shell("sdd checkpoint --offline > /dev/full")
        .fails(1, "cannot write to standard output");
    project
        .sdd("checkpoint --offline --output /dev/full")
        .fails(1, "No space left")
        .warns("the snapshot itself is saved");
}

#[test]
fn ctrl_c_ends_a_fetch_and_leaves_nothing() {
    let server = StandIn::faulty(Vec::new(), on("/tasks", stall));
    let project = server.sandbox();
    let mut command = project.command("checkpoint --timeout 20");
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    for _ in (0..2000).take_while(|_| server.state().hits("/tasks") == 0) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    project.shell(&format!("kill -INT {}", child.id())).ok();
    assert_eq!(Run::from(child.wait_with_output().unwrap()).code, None);
    assert!(project.snapshots().is_empty());
}

#[test]
fn no_draft_outlasts_an_interrupt() {
    let project = Sandbox::new();
    project.write_journal(&many(30_000, &["open"]));
    let is_draft = |path: &std::path::PathBuf| path.to_string_lossy().contains(".sdd-draft-");
    let has_draft_of_the_copy = || {
        fs::read_dir(&project.root)
            .unwrap()
            .any(|entry| is_draft(&entry.unwrap().path()))
    };
    for signal in ["INT", "TERM"] {
        // The signal may come too late, and then this tries again.
        let was_interrupted = (0..20).any(|_| {
            let mut child = project
                .command("checkpoint --offline --output copy.json")
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            while !has_draft_of_the_copy() && child.try_wait().unwrap().is_none() {}
            child
                .try_wait()
                .unwrap()
                .is_none()
                .then(|| project.shell(&format!("kill -{signal} {}", child.id())));
            child.wait().unwrap();
            fs::remove_file(project.root.join("copy.json")).is_err()
        });
        assert!(
            was_interrupted && !project.files("").iter().any(is_draft),
            "{signal}"
        );
    }
}

#[test]
fn prune_removes_old_drafts() {
    let project = Sandbox::new();
    let drafts = [
        "sessions/.sdd-draft-old",
        "notes/task-t/.sdd-draft-old",
        "sessions/.sdd-draft-new",
        "worktrees/a/.sdd-draft-old",
    ];
    for draft in drafts {
        project.write(&format!(".sdd/{draft}"), "{");
    }
    project
        .shell("find .sdd -name '*-old' -exec touch -t 202001010000 {} +")
        .ok();
    project
        .sdd("prune --keep-last 1 --dry-run")
        .ok()
        .says("Would remove 2 drafts");
    assert_eq!(project.json("prune --keep-last 1")["drafts_removed"], 2);
    assert_eq!(
        drafts.map(|draft| project.root.join(".sdd").join(draft).exists()),
        [false, false, true, true]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn showing_everything_takes_memory_in_proportion_to_the_file() {
    let project = Sandbox::new();
    let tall = with(
        task("tall", "open"),
        serde_json::json!({"title": "line\n".repeat(100_000)}),
    );
    project.snapshot_of(&[&many(20_000, &["done", "open"])[..], &[tall]].concat());
    project
        .shell("ulimit -d 50000; sdd show --all | tail -n 2; exit ${PIPESTATUS[0]}")
        .ok()
        .says("╯");
}

#[test]
fn a_snapshot_that_is_too_large_to_hold_twice_is_read_whole() {
    let project = Sandbox::new();
    let title = serde_json::json!({"title": "word ".repeat(2_000)});
    let wide = |number| with(task(&format!("t{number}"), "done"), title.clone());
    project.write_journal(&Vec::from_iter((0..1_800).map(wide)));
    project.sdd("checkpoint --offline").ok();
    let file = &project.snapshots()[0];
    assert!(file.metadata().unwrap().len() > 16 << 20);
    let saved: serde_json::Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert!(project.json("show")["tasks"] == saved["tasks"]);
}
