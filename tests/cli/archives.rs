//! `--with-work` and `plan --restore`: a run goes on in a clone that has only its artifact.

use serde_json::{Value, json};

use crate::merges::{bury, merge, run_of};
use crate::support::run_files::NO_PROCESS;
use crate::support::*;

const ARCHIVE: &str = "checkpoint --offline --with-work --output ../night/";
const RESTORE: &str = "plan -C ../fresh ../night --restore --output ../rest.yaml";

/// A run that was killed. `a` is merged and `b` is lost. The agent of `c` made a commit and an edit and never called
/// sdd, and `d` was not begun. The remote has none of it.
fn killed_run() -> Sandbox {
    let tasks = [
        task("a", "done"),
        task("b", "done"),
        task("c", "claimed"),
        task("d", "open"),
    ];
    let project = run_of(NO_PROCESS, &tasks);
    project
        .shell(
            "git init -q --bare -b main ../origin.git; git remote add origin ../origin.git; git push -q origin main
            git worktree add -q .sdd/worktrees/qa-c agent/qa-c; echo Draft > .sdd/worktrees/qa-c/draft.txt",
        )
        .ok();
    merge(&project, "a");
    bury(&project, "b");
    project
}

/// Someone pushes the commits that `script` makes, and `../fresh` becomes a clone of depth 1.
fn fresh_clone(project: &Sandbox, script: &str) {
    project
        .shell(&format!(
            r#"cd ..; rm -rf fresh other; git clone -q origin.git other
            (cd other; {script}; git push -q); git clone -q --depth 1 "file://$PWD/origin.git" fresh"#
        ))
        .ok();
}

const MOVE_ON: &str =
    "for n in $(seq 40); do echo $n$RANDOM > later.txt; git add -A; git commit -qm Later; done";

fn in_fresh(project: &Sandbox, script: &str) -> String {
    let run = project.shell(&format!("cd ../fresh; {script}")).ok();
    run.stdout.trim().to_owned()
}

/// All that a restore could change, but the depth of the clone.
fn state_of_fresh(project: &Sandbox) -> String {
    in_fresh(
        project,
        "git for-each-ref; git status --short --ignored; cat *.txt; ls ..; ls .git/sdd/notes || true",
    )
}

/// Starts the planned `job` as the task `id`, in a worktree of the fresh clone, and returns what `resume` says there.
fn resume_in_fresh(project: &Sandbox, job: &Value, id: &str) -> Value {
    let next = with(held(id, "y"), json!({"description": job["description"]}));
    project.write("../fresh/.sdd/runtime/tasks.jsonl", journal(&[next]));
    in_fresh(project, &format!("git worktree add -q ../{id}"));
    project.json(&format!("resume {id} -C ../{id} --offline --agent y"))
}

fn bundle(project: &Sandbox) -> std::path::PathBuf {
    let mut bundles = project.files("../night");
    bundles.retain(|path| path.extension().is_some_and(|ending| ending == "bundle"));
    assert_eq!(bundles.len(), 1, "{bundles:?}");
    bundles.remove(0)
}

#[test]
fn a_shallow_clone_whose_main_has_moved_on_gets_the_commits_the_notes_and_the_work() {
    let project = killed_run();
    let orchestrator = run_files::Lookalike::start();
    let (pid_file, roster_file) = (".sdd/runtime/spawner.pid", ".sdd/runtime/agents.json");
    project.write(pid_file, orchestrator.pid().to_string());
    project.write(roster_file, roster(&[("qa-c", "working", "c")]).to_string());
    project
        .sdd("note save c -C .sdd/worktrees/qa-c --offline --progress Half")
        .ok();
    drop(orchestrator);
    project.write(".sdd/worktrees/qa-c/unsaved.txt", "Unsaved\n");
    let before = project.git("for-each-ref refs/heads refs/sdd/archive");
    project.sdd(ARCHIVE).ok().says("-work.bundle");
    assert_eq!(
        project.git("for-each-ref refs/heads refs/sdd/archive"),
        before
    );
    fresh_clone(&project, MOVE_ON);
    let later = project.read("../fresh/later.txt");
    project
        .sdd("plan -C ../fresh ../night")
        .ok()
        .warns("--restore");

    let plan = project.json(RESTORE);
    assert_eq!(plan["restored"]["files"], json!(["a.txt"]));
    assert_eq!(column(&plan["jobs"], "task_id"), ["b", "c", "d"]);
    assert_eq!(
        in_fresh(&project, "git status --short; git ls-files"),
        ".gitignore\na.txt\nlater.txt"
    );
    assert_eq!(project.read("../fresh/later.txt"), later);
    assert!(project.read("../rest.yaml").contains("Task d"));

    resume_in_fresh(&project, &plan["jobs"][0], "b2");
    assert_eq!(project.git("-C ../b2 status --short"), "?? b.txt");
    let resumed = resume_in_fresh(&project, &plan["jobs"][1], "c2");
    assert_eq!(resumed["note"]["checkpoint"]["progress"], "Half");
    assert_eq!(
        project.git("-C ../c2 status --short"),
        "?? c.txt\n?? draft.txt\n?? unsaved.txt"
    );

    let head = in_fresh(&project, "git rev-parse HEAD");
    project
        .sdd(RESTORE)
        .ok()
        .says("has the run's commits already");
    assert_eq!(in_fresh(&project, "git rev-parse HEAD"), head);
}

#[test]
fn archived_work_does_not_bring_back_what_was_taken_out_of_the_runs_branch() {
    let project = killed_run();
    project
        .shell("cd .sdd/worktrees/qa-c; git merge -q --no-edit main")
        .ok();
    project.sdd(ARCHIVE).ok();
    fresh_clone(&project, "true");
    let plan = project.json(RESTORE);
    in_fresh(&project, "git reset -q --hard origin/main");
    let work = resume_in_fresh(&project, &plan["jobs"][1], "c2")["work"].take();
    assert_eq!(
        project.git("-C ../c2 status --short"),
        "?? c.txt\n?? draft.txt"
    );
    assert_eq!(work["commits"], json!([]));
    assert!(
        work["not_brought"].to_string().contains("which HEAD lacks"),
        "{work}"
    );
}

#[test]
fn the_hint_for_archived_work_that_conflicts_brings_only_that_work() {
    let project = killed_run();
    project
        .shell("cd .sdd/worktrees/qa-c; git merge -q --no-edit main")
        .ok();
    project.sdd(ARCHIVE).ok();
    fresh_clone(
        &project,
        "echo Other > draft.txt; git add -A; git commit -qm Other",
    );
    let job = project.json(RESTORE)["jobs"][1].take();
    let next = with(held("c2", "y"), json!({"description": job["description"]}));
    project.write("../fresh/.sdd/runtime/tasks.jsonl", journal(&[next]));
    in_fresh(
        &project,
        "git reset -q --hard origin/main; git worktree add -q .sdd/worktrees/y",
    );
    let refused = project
        .sdd("resume c2 -C ../fresh/.sdd/worktrees/y --offline")
        .fails(5, "merge it yourself");
    let hint = refused.stderr.split('`').nth(1).unwrap();
    project.shell(hint).fails(1, "could not apply");
    let status = in_fresh(&project, "git -C .sdd/worktrees/y status --short");
    assert_eq!(status, "A  c.txt\nAA draft.txt");
}

#[test]
fn a_second_killed_night_carries_the_first_ones_commits_and_untouched_work() {
    let project = killed_run();
    project.sdd(ARCHIVE).ok();
    fresh_clone(&project, MOVE_ON);
    in_fresh(&project, "git switch -qc agents-2");
    let first = project.json(RESTORE)["jobs"].take();
    let planned = |id: &str, job: &Value| {
        with(
            task(id, "open"),
            json!({"title": job["title"], "description": job["description"]}),
        )
    };
    let tasks = [planned("b2", &first[0]), planned("c2", &first[1])];
    project.write("../fresh/.sdd/runtime/tasks.jsonl", journal(&tasks));
    in_fresh(&project, &format!("rm -r ../night; sdd {ARCHIVE}"));

    fresh_clone(&project, MOVE_ON);
    let second = project.json(RESTORE)["jobs"].take();
    assert_eq!(project.read("../fresh/a.txt"), "a\n");
    resume_in_fresh(&project, &second[1], "c3");
    assert_eq!(
        project.git("-C ../c3 status --short"),
        "?? c.txt\n?? draft.txt"
    );
}

#[test]
fn a_job_that_ends_without_the_work_that_was_carried_over_is_lost_again() {
    let project = killed_run();
    project.sdd(ARCHIVE).ok();
    fresh_clone(&project, MOVE_ON);
    let planned = project.json(RESTORE)["jobs"][0].take();
    let start = in_fresh(&project, "git rev-parse HEAD");
    let events = [
        json!({"event": "run_started", "git_sha": start, "git_branch": "main"}),
        json!({"event": "task_claimed", "task_id": "b2", "agent_id": "qa-1"}),
        json!({"event": "task_merged", "task_id": "b2", "agent_id": "qa-1"}),
        json!({"event": "run_completed"}),
    ];
    let done = with(
        task("b2", "done"),
        json!({"title": "Task b", "description": planned["description"]}),
    );
    project.write("../fresh/.sdd/runs/2/journal.jsonl", journal(&events));
    project.write(
        "../fresh/.sdd/runtime/spawner-run-owner.json",
        r#"{"run_id": "2"}"#,
    );
    project.write("../fresh/.sdd/runtime/tasks.jsonl", journal(&[done]));
    let gate = "checkpoint -C ../fresh --offline --fail-on unfinished";
    project
        .sdd(gate)
        .fails(6, "Task b")
        .says("the earlier run's work is not known to be merged");
    in_fresh(&project, &format!("sdd {ARCHIVE}"));
    in_fresh(
        &project,
        "echo b > b.txt; git add b.txt; git commit -qm 'By hand'",
    );
    project.sdd(gate).ok();

    fresh_clone(&project, MOVE_ON);
    let restored = project.sdd(&format!("{RESTORE} --json")).ok();
    let plan = restored
        .warns("lacks 2 jobs that the run before left unfinished")
        .json();
    resume_in_fresh(&project, &plan["jobs"][0], "b3");
    assert_eq!(project.read("../b3/b.txt"), "b\n");
}

#[test]
fn what_a_review_did_to_the_squashed_commits_stays() {
    for (review, files) in [("git rm -q a.txt", ""), ("echo Better > a.txt", "Better")] {
        let project = killed_run();
        project.sdd(ARCHIVE).ok();
        let squash = "echo a > a.txt; git add -A; git commit -qm Squashed";
        fresh_clone(
            &project,
            &format!("{squash}; {review}; git commit -qam Review"),
        );
        project
            .sdd(RESTORE)
            .ok()
            .says("changed no file")
            .never_says("HEAD lacks");
        assert_eq!(in_fresh(&project, "cat a.txt || true"), files);
    }
}

#[test]
fn a_plan_has_the_signals_of_an_earlier_snapshot_in_the_artifact() {
    let signals = json!([{"type": "path_exists", "value": "fixed.txt"}]);
    let server = stand_in::StandIn::new(vec![with(
        task("a", "open"),
        json!({"completion_signals": signals}),
    )]);
    let project = server.sandbox();
    project.sdd("checkpoint --details --output ../night/").ok();
    project.write_journal(&[task("a", "failed")]);
    project
        .shell(&format!(
            "sdd {ARCHIVE}; sdd {ARCHIVE}; git clone -q . ../fresh"
        ))
        .ok();
    project
        .sdd(RESTORE)
        .ok()
        .never_says("no completion signals");
    assert!(project.read("../rest.yaml").contains("fixed.txt"));
}

#[test]
fn a_conflict_changes_nothing_and_its_hint_leads_out() {
    let project = killed_run();
    project.sdd(ARCHIVE).ok();
    fresh_clone(
        &project,
        "echo Other > a.txt; git add -A; git commit -qm Other",
    );
    let before = state_of_fresh(&project);
    let refused = project.sdd(RESTORE).fails(5, "a.txt");
    assert_eq!(state_of_fresh(&project), before);

    let hint = refused.stderr.split('`').nth(1).unwrap();
    in_fresh(
        &project,
        &format!("{hint} || true; echo Both > a.txt; git commit -qam Settled"),
    );
    project.sdd(RESTORE).ok().says("work on 2 jobs");
    assert_eq!(project.read("../fresh/a.txt"), "Both\n");
}

#[test]
fn edits_in_the_clone_stay_or_else_stop_the_restore() {
    let project = killed_run();
    project.sdd(ARCHIVE).ok();
    fresh_clone(&project, MOVE_ON);
    in_fresh(&project, "echo Mine > a.txt; echo Mine > later.txt");
    let before = state_of_fresh(&project);
    let refused = project.sdd(RESTORE).fails(5, "a.txt");
    assert_eq!(state_of_fresh(&project), before);

    in_fresh(&project, refused.stderr.split('`').nth(1).unwrap());
    in_fresh(&project, "git restore --source stash later.txt");
    project.sdd(RESTORE).ok();
    assert_eq!(
        in_fresh(&project, "cat a.txt later.txt; git status --short"),
        "a\nMine\n M later.txt"
    );
}

#[test]
fn an_archive_that_is_damaged_missing_or_anothers_changes_nothing() {
    let project = killed_run();
    project.sdd(ARCHIVE).ok();
    let path = bundle(&project);
    let whole = std::fs::read(&path).unwrap();
    project
        .sdd("checkpoint --offline --with-work --output ../another.json")
        .ok();
    let another = std::fs::read(project.root.join("../another-work.bundle")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 100] ^= 1;
    fresh_clone(&project, MOVE_ON);
    let before = state_of_fresh(&project);
    for (bytes, why) in [
        (&whole[..whole.len() / 2], "it is damaged"),
        (&flipped, "it is damaged"),
        (b"", "it is damaged"),
        (&another, "it belongs to another snapshot"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        project
            .sdd(RESTORE)
            .fails(1, why)
            .warns("nothing was changed");
        assert_eq!(state_of_fresh(&project), before, "{why}");
    }
    std::fs::remove_file(&path).unwrap();
    project.sdd(RESTORE).fails(1, "nothing to restore");
    assert_eq!(state_of_fresh(&project), before);
}

#[test]
fn an_archive_is_refused_by_a_clone_of_another_project() {
    let project = killed_run();
    project.sdd(ARCHIVE).ok();
    project
        .shell("git init -q ../fresh; git -C ../fresh commit -q --allow-empty -m Another")
        .ok();
    project.sdd(RESTORE).fails(1, "which this repository lacks");
}

#[test]
fn no_secret_is_in_an_archive() {
    let project = killed_run();
    let token = github_token();
    project
        .shell(&format!(
            "cd .sdd/worktrees/qa-c; echo {token} > removed.txt; git add removed.txt; git commit -qm Oops
            git rm -q removed.txt; echo {token} > kept.txt; git add kept.txt; git commit -qm 'Use {token}'
            echo {token} > loose.txt"
        ))
        .ok();
    project
        .sdd(ARCHIVE)
        .ok()
        .warns("kept.txt")
        .warns("loose.txt");
    fresh_clone(&project, MOVE_ON);
    project.sdd(RESTORE).ok();
    let everything = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'";
    assert!(!in_fresh(&project, everything).contains(&token));

    project
        .shell(&format!(
            "rm -r ../night; echo {token} > key.txt; git add key.txt; git commit -qm Oops; git rm -q key.txt; git commit -qm Undone"
        ))
        .ok();
    project
        .sdd(ARCHIVE)
        .fails(1, "the snapshot is saved, but its work is not")
        .warns("key.txt")
        .never_says(&token);
    assert_eq!(project.files("../night").len(), 1);
}

#[test]
fn a_finished_run_is_merged_and_needs_no_plan() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    project.git("clone -q --no-local --single-branch . ../fresh");
    merge(&project, "a");
    project.end_run("completed");
    project.sdd(ARCHIVE).ok();
    project.sdd(RESTORE).ok().says("no plan was written");
    assert_eq!(project.read("../fresh/a.txt"), "a\n");
    assert!(!project.root.join("../rest.yaml").exists());
}

#[test]
fn code_that_was_still_to_be_merged_is_planned_with_its_work() {
    let orchestrator = run_files::Lookalike::start();
    let project = run_of(orchestrator.pid(), &[task("a", "done")]);
    project.git("clone -q --no-local --single-branch . ../fresh");
    project.sdd(ARCHIVE).ok().says("still to be merged");
    let plan = project.json(RESTORE);
    resume_in_fresh(&project, &plan["jobs"][0], "a2");
    assert_eq!(project.read("../a2/a.txt"), "a\n");
}

#[test]
fn watch_leaves_one_archive_beside_its_last_snapshot() {
    let orchestrator = run_files::Lookalike::start();
    let project = run_of(orchestrator.pid(), &[task("a", "done"), task("b", "open")]);
    project.git("clone -q --no-local --single-branch . ../fresh");
    let watch = background::Background::start(
        project.command("watch --offline --interval 50ms --with-work --output ../night/"),
    );
    watch.wait_for("saved");
    bundle(&project);
    merge(&project, "a");
    project.end_run("completed");
    watch.finish().ok();
    bundle(&project);
    assert_eq!(column(&project.json(RESTORE)["jobs"], "task_id"), ["b"]);
    assert_eq!(project.read("../fresh/a.txt"), "a\n");
}

#[test]
fn work_that_a_sync_brings_deepens_a_shallow_clone() {
    let team = team::Team::new();
    team.ok("a", "echo Half > half; save; give");
    team.ok("project", &format!("{MOVE_ON}; git push -q origin main"));
    team.ok(
        "project",
        r#"git clone -q --depth 1 "file://$PWD/../origin.git" ../shallow"#,
    );
    assert_eq!(team.take("shallow")["files"], json!(["half"]));
    assert_eq!(team.status("shallow"), "?? half");
}

#[test]
fn a_released_archive_is_restored() {
    let project = Sandbox::new();
    let frozen = fixture("formats/v1-archive");
    project.git(&format!(
        "clone -q -b main '{frozen}/origin.bundle' ../fresh"
    ));
    let plan = project.json(&format!("plan -C ../fresh '{frozen}/night' --restore"));
    assert_eq!(project.read("../fresh/a.txt"), "a\n");
    let resumed = resume_in_fresh(&project, &plan["jobs"][1], "c2");
    assert_eq!(resumed["note"]["checkpoint"]["progress"], "Half");
    assert_eq!(project.read("../c2/draft.txt"), "Draft\n");
}
