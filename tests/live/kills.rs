//! A kill or a full disk at every system call of a write. strace injects them, so these are
//! here and not in the quick suite, which needs no tools.

use serde_json::json;

use crate::support::team::Team;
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

/// `b` is about to get work with every kind of change in it, and has an edit of its own.
fn handed_over() -> Team {
    let team = Team::new();
    team.ok("a", "git switch -qc feature; sed -i s/1/one/ lines; commit; rm old; mkdir old; echo In > old/in; seq 50000 > new; give");
    team.ok("b", "sdd sync; sdd accept $T; sed -i s/9/nine/ lines");
    team
}

/// Runs `line` in `b` with each fault at each of the `calls`, every time from the state that `b` has now.
fn cut_off(team: &Team, line: &str, calls: &[&str]) {
    let start_again = "cd ..; rm -rf b; cp -a start b";
    let files = "cat lines; ls -A . old";
    let before = team.state("b");
    let files_before = team.ok("b", &format!("cp -a . ../start; {files}")).stdout;
    team.ok("b", &format!("sdd {line}"));
    let after = team.state("b");
    team.ok("b", start_again);

    let mut kills_in_the_middle = 0;
    for call in calls {
        for fault in ["signal=KILL", "error=ENOSPC"] {
            let in_b = format!("{line} -C ../b");
            at_every(&team.sandbox, call, fault, &in_b, |run| {
                if run.stderr.contains("cannot remove .sdd-writing") {
                    team.ok("b", "rm -rf .sdd-writing");
                }
                let state = team.state("b");
                let context = format!("{call} {fault}: {run:?}");
                match run.code {
                    Some(0) => assert_eq!(state, after, "{context}"),
                    Some(_) => assert_eq!(state, before, "{context}"),
                    None => kills_in_the_middle += usize::from(state != before && state != after),
                }
                if run.code != Some(0) {
                    team.ok("b", &format!("sdd {line}"));
                }
                assert_eq!(team.state("b"), after, "{context}");
                team.ok(
                    "b",
                    if line.starts_with("undo") {
                        "sdd redo"
                    } else {
                        "sdd undo"
                    },
                );
                assert_eq!(team.ok("b", files).stdout, files_before, "{context}");
                team.ok("b", start_again);
            });
        }
    }
    assert!(kills_in_the_middle >= 4, "{kills_in_the_middle}");
}

#[test]
fn a_resume_that_is_cut_off_changes_nothing_or_is_finished_by_the_next() {
    cut_off(
        &handed_over(),
        "resume --agent b --no-switch",
        &["/^mkdir", "/^rename", "/^rmdir"],
    );
}

#[test]
fn so_does_one_that_moves_head() {
    cut_off(
        &handed_over(),
        "resume --agent b",
        &["/^clone|fork", "/^rename"],
    );
}

#[test]
fn so_does_an_undo_which_takes_back_one_step_in_all() {
    let team = handed_over();
    team.ok("b", "step 'touch earlier'; sdd resume");
    cut_off(&team, "undo", &["/^rename", "/^clone|fork", "/^unlink"]);
}

#[test]
fn a_take_that_is_killed_is_finished_by_the_next_with_no_approval() {
    let team = Team::new();
    team.ok(
        "a",
        "git switch -qc feature; echo One > one; commit; echo New > new; sdd sync",
    );
    team.ok("b", "cd ..; mkdir start; cp -a b origin.git start");
    let mut kills = 0;
    for call in ["/^rename", "/^clone|fork"] {
        at_every(
            &team.sandbox,
            call,
            "signal=KILL",
            "resume --take -C ../b",
            |run| {
                kills += usize::from(run.code.is_none());
                let shown = team.run("b", "sdd note show $T --json").ok().json();
                if shown["holder"].as_str().is_some_and(|holder| holder != "a") {
                    assert_eq!(team.status("b"), "?? new", "{call}: {run:?}");
                }
                team.ok("b", "unset SDD_AGENT; sdd resume --take; save");
                assert_eq!(team.view("b"), team.view("a"), "{call}: {run:?}");
                team.ok("b", "cd ..; rm -rf b origin.git; cp -a start/* .");
            },
        );
    }
    assert!(kills >= 20, "{kills}");
}

#[test]
fn the_files_of_an_undo_that_was_killed_are_never_handed_over() {
    let team = Team::new();
    team.ok("a", "echo 1 | tee one two > three; stop");
    let old = team.view("a");
    team.ok("a", "step 'echo 2 | tee one two > three'");
    let new = team.view("a");
    team.ok("a", "cd ..; mkdir start; cp -a a b origin.git start");
    let mut kills_in_the_middle = 0;
    at_every(
        &team.sandbox,
        "/^rename",
        "signal=KILL",
        "undo -C ../a",
        |run| {
            let is_whole = |name| [&old, &new].contains(&&team.view(name));
            kills_in_the_middle += usize::from(!is_whole("a"));
            team.ok("a", "stop; sdd sync");
            team.ok("b", "unset SDD_AGENT; sdd resume --take");
            assert!(is_whole("b"), "{run:?}");
            team.ok("a", "cd ..; rm -rf a b origin.git; cp -a start/* .");
        },
    );
    assert!(kills_in_the_middle >= 4, "{kills_in_the_middle}");
}

#[test]
fn a_disk_that_is_really_full_changes_nothing_whenever_it_fills() {
    let team = handed_over();
    let script = r#"
        mkdir ../disk; mount -t tmpfs -o size=4m none ../disk; cp -a . ../disk/b; cd ../disk/b
        head -c 4m /dev/zero > ../filler 2> /dev/null || true
        changes() { git --no-optional-locks status --short; cat lines old; }
        before=$(changes); room=12
        until sdd resume; do
            test "$(changes)" = "$before"
            # A try that fails late keeps its captures, so each gets more new room than the last.
            truncate --size=-$((room++))K ../filler
        done
        cmp new ../../a/new; git fsck --no-dangling; git --no-optional-locks status --short"#;
    team.sandbox.write("../script", script);
    team.ok(
        "b",
        "timeout 120 unshare --map-root-user --mount bash -e ../script",
    )
    .warns("No space left on device")
    .says(" M lines\n D old\n?? new\n");
}
