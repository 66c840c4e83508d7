//! A kill or a full disk at every system call of a write. strace injects them, so these are
//! here and not in the quick suite, which needs no tools.

use serde_json::json;

use crate::support::*;

const WRITING_CALLS: [&str; 6] = ["/^mkdir", "/^open", "write", "fsync", "/^rename", "flock"];

/// Runs `line` with `fault` at the first, the second and each later use of `call`, until there is none left.
fn at_every(project: &Sandbox, call: &str, fault: &str, line: &str, mut check: impl FnMut(&Run)) {
    for nth in 1.. {
        let trace = format!(
            "exec strace -o ../trace -e 'trace={call}' -e 'inject={call}:{fault}:when={nth}' sdd {line}"
        );
        let run = project.shell(&trace);
        let trace = std::fs::read_to_string(project.root.with_file_name("trace"))
            .expect("these tests need strace");
        check(&run);
        if !trace.contains("INJECTED") && !trace.contains("killed by") {
            run.ok();
            return;
        }
    }
}

fn at_every_write(line: &str, mut check: impl FnMut(&Sandbox, &Run)) {
    let mut failures = 0;
    for (call, fault) in WRITING_CALLS
        .iter()
        .flat_map(|call| [(call, "signal=KILL"), (call, "error=ENOSPC")])
    {
        let project = Sandbox::without_git();
        project.write_journal(&[many(1500, &["done"]), vec![held("t", "a")]].concat());
        at_every(&project, call, fault, line, |run| {
            failures += usize::from(run.code != Some(0));
            check(&project, run);
            for folder in [".sdd/sessions", ".sdd/notes"] {
                let _ = std::fs::remove_dir_all(project.root.join(folder));
            }
        });
    }
    assert!(failures >= 12, "only {failures} faults took effect");
}

#[test]
fn a_snapshot_is_whole_or_absent() {
    at_every_write("checkpoint --offline", |project, run| {
        let list = project.sdd("list --json").ok();
        assert_eq!(list.stderr, "");
        match list.json()["snapshots"].as_array().unwrap().as_slice() {
            [] => assert_ne!(run.code, Some(0)),
            [snapshot] => assert_eq!(snapshot["counts"]["total"], 1501),
            several => panic!("{several:?}"),
        }
    });
}

#[test]
fn a_note_is_whole_and_audited_or_absent() {
    at_every_write(
        "note save t --offline --agent a --progress Words",
        |project, run| {
            let log = project.sdd("note log t --offline --json").ok();
            assert_eq!(log.stderr, "");
            let revisions = log.json()["revisions"].take();
            assert_eq!(
                column(&revisions, "id"),
                column(&project.json("audit")["entries"], "revision")
            );
            assert!(
                revisions[0]["checkpoint"]["progress"] == "Words"
                    || revisions == json!([]) && run.code != Some(0)
            );
            project
                .sdd("note save t --offline --agent a --progress Again")
                .ok();
        },
    );
}
