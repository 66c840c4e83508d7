//! No record is lost to ordinary git, or to a sandbox.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use crate::support::stand_in::StandIn;
use crate::support::*;

/// A project whose checkout holds a task with a note.
fn at_work() -> (Sandbox, String) {
    let project = Sandbox::using("");
    let task = project.add("Refunds --accept");
    project.sdd("note save --progress Half").ok();
    (project, task)
}

fn with_origin(project: &Sandbox) {
    project
        .shell("git clone -q --bare . ../origin.git; git remote add origin ../origin.git")
        .ok();
}

/// The titles on the local list. `--local` keeps a list that was lost from sending the test to the default port.
#[track_caller]
fn titles(project: &Sandbox, folder: &str) -> Vec<String> {
    let tasks = project.json(&format!("task list --all --local -C {folder}"))["tasks"].take();
    column(&tasks, "title")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// Runs a script as an agent that may write only in the folders that are `writable`.
pub fn sandboxed(project: &Sandbox, writable: &str, script: &str) -> Run {
    let outer = project.root.parent().unwrap();
    let is_root = outer.metadata().unwrap().uid() == 0;
    // Root may write anywhere, and the user `nobody` may not be able to reach the build folder.
    let owner = if is_root { "chown -R 65534 .." } else { "true" };
    let binary = sandbox::SDD;
    project
        .shell(&format!("mkdir -p ../bin; test -e ../bin/sdd || cp '{binary}' ../bin; {owner}; chmod -R a-w .; chmod -R u+w {writable}"))
        .ok();
    let mut command = project.program("bash");
    command.args(["-e", "-c", &format!("PATH=$HOME/bin:$PATH; {script}")]);
    if is_root {
        command.uid(65534);
    }
    let run = Run::of(&mut command);
    let owner = if is_root { "chown -R 0 .." } else { "true" };
    project.shell(&format!("chmod -R u+w .; {owner}")).ok();
    run
}

#[test]
fn the_list_the_notes_and_the_checkouts_name_outlast_any_cleaning() {
    for cleaning in [
        "git clean -qfd",
        "git clean -qffdx",
        "git stash -qa",
        "git add -A; git reset -q --hard",
        "rm -r .sdd",
    ] {
        let (project, _) = at_work();
        let before = project.json("inbox")["agent"].take();
        project.shell(&format!("{cleaning}; test ! -e .sdd")).ok();
        let inbox = project.json("inbox --local");
        assert_eq!(inbox["agent"], before, "{cleaning}");
        assert_eq!(inbox["tasks"][0]["note"]["checkpoint"]["progress"], "Half");
        assert!(
            !project.root.join(".sdd").exists(),
            "nothing is written back unasked"
        );
        project
            .sdd("note save --progress Further")
            .ok()
            .says("Saved note 2");
        assert_eq!(project.files(".sdd").len(), 1);
    }
}

#[test]
fn the_text_of_a_failed_save_outlasts_a_cleaning() {
    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    let error = project
        .save("typo", "a", "Hard won")
        .fails(1, "text is kept")
        .stderr;
    let command = error
        .split('`')
        .find(|part| part.starts_with("sdd note save"))
        .unwrap();
    project
        .shell(&format!("git clean -qffdx; {command} t"))
        .ok();
    assert_eq!(project.progress("t"), "Hard won");
}

#[test]
fn a_stash_hides_no_record_and_can_be_popped_after_a_resume() {
    for stash in ["-u", "--all"] {
        let server = StandIn::new(vec![task("t", "open")]).sandbox();
        server
            .shell("sdd accept t; sdd note save --progress Half")
            .ok();
        for project in [at_work().0, server] {
            project.write("mine", "Unrelated");
            let script = format!(
                "git stash -q {stash}; sdd resume; sdd note save --amend --next More; git stash pop"
            );
            project.shell(&script).ok().says("Half");
            assert_eq!(project.read("mine"), "Unrelated");
            assert_eq!(
                project.json("audit")["entries"].as_array().unwrap().len(),
                2
            );
        }
    }
}

#[test]
fn records_that_are_committed_on_one_branch_are_there_on_another() {
    let (project, _) = at_work();
    project
        .shell("git switch -qc records; git add -A; git commit -qm Records; git switch -q main")
        .ok();
    assert_eq!(titles(&project, "."), ["Refunds"]);
    project.sdd("status").ok().says("Refunds");
    Run::fed(&mut project.command("hook claude start"), "{}")
        .ok()
        .says("Half");
    project
        .shell("sdd task add Later; git switch -q records")
        .ok();

    // A clone has them only from the commit. Any command keeps them, even one that reads no task.
    project
        .shell("git clone -q . ../clone; cd ../clone; sdd list; git switch -q main; test ! -e .sdd")
        .ok();
    project
        .sdd("note search Half -C ../clone")
        .ok()
        .says("Refunds");
    assert_eq!(titles(&project, "../clone"), ["Refunds"]);
}

#[test]
fn a_note_that_a_pull_adds_to_a_known_task_is_kept_too() {
    let (project, _) = at_work();
    project
        .shell(
            "git add -A; git commit -qm Records; git clone -q . ../clone; sleep 0.1; sdd list -C ../clone
             sdd note save --progress Further; git add -A; git commit -qm More
             cd ../clone; git pull -q; sdd list; git checkout -q HEAD~2; sdd note search Further",
        )
        .ok()
        .says("Refunds");
}

#[test]
fn a_commit_can_be_pulled_after_its_records_came_by_a_sync_or_from_the_server() {
    let (project, _) = at_work();
    with_origin(&project);
    project
        .shell("git clone -q ../origin.git ../b; sdd sync; sdd sync -C ../b")
        .ok();
    project
        .shell("git add -A; git commit -qm Records; git push -q origin main; git -C ../b pull -q")
        .ok();
    assert_eq!(titles(&project, "../b"), ["Refunds"]);

    let project = StandIn::new(vec![held("t", "a")]).sandbox();
    project.shell("git clone -q . ../b; sdd note save t --agent a --progress Half; sdd note show t -C ../b").ok();
    project
        .shell("git add -A; git commit -qm Records; git -C ../b pull -q")
        .ok();
}

#[test]
fn a_worktree_saves_whatever_else_its_sandbox_keeps_it_from_writing() {
    for writable in ["../w .git", "../w .sdd", "../w"] {
        let (project, task) = Sandbox::with_local_task("Refunds");
        project.git("worktree add -q ../w");
        let script =
            format!("cd ../w; sdd accept {task}; sdd note save --progress Half; sdd inbox --json");
        let run = sandboxed(&project, writable, &script)
            .ok()
            .says("Saved note 1")
            .warns("the record is saved");
        assert_eq!(project.git("-C ../w status --porcelain"), "", "{writable}");

        // The first command outside the sandbox makes it safe, in whichever checkout it runs.
        project
            .shell("sdd list; git clean -qffdx; git -C ../w clean -qffdx")
            .ok();
        let inbox = project.json("inbox -C ../w");
        assert_eq!(
            inbox["tasks"][0]["note"]["checkpoint"]["progress"], "Half",
            "{writable}"
        );
        run.says(inbox["agent"].as_str().unwrap());
    }
}

#[test]
fn a_save_that_no_place_takes_fails() {
    let (project, _) = at_work();
    sandboxed(&project, "../bin", "sdd note save --progress More").fails(1, "Permission denied");
}

#[test]
fn the_worktrees_of_a_bare_repository_have_one_list_and_a_name_each() {
    let project = Sandbox::using("");
    project
        .shell(
            "git clone -q --bare . ../bare.git; cd ../bare.git; git worktree add -q ../one; git worktree add -q ../two",
        )
        .ok();
    let task = project.add("Refunds --accept -C ../one");
    project.sdd("note save --progress Half -C ../one").ok();
    assert_eq!(titles(&project, "../two"), ["Refunds"]);
    project
        .sdd(&format!("resume {task} -C ../two"))
        .fails(5, "held by one-")
        .warns("you are two-");
    project
        .shell("git -C ../bare.git worktree move ../one ../moved; git -C ../moved clean -qffdx")
        .ok();
    project
        .sdd("resume -C ../moved")
        .ok()
        .says("You hold this task")
        .says("Half");
}

#[test]
fn nested_projects_stay_apart_here_and_on_the_remote() {
    let project = Sandbox::using("");
    project
        .shell(
            "mkdir -p p/x/.sdd p/y/.sdd; touch p/x/file p/y/file; git add -A; git commit -qm Two",
        )
        .ok();
    with_origin(&project);
    let folders = [("p/x", "X"), ("p/y", "Y"), (".", "Top")];
    for (folder, title) in folders {
        project
            .shell(&format!("cd {folder}; sdd task add {title} --accept; sdd note save --progress Half; sdd sync"))
            .ok();
    }
    project
        .shell("git clean -qffdx; git clone -q ../origin.git ../b")
        .ok();
    project
        .sdd("sync -C ../b")
        .ok()
        .says("other projects of this repository, in: p/x, p/y");
    for (folder, title) in folders {
        project
            .sdd(&format!("sync -C {folder}"))
            .ok()
            .says("Received  nothing");
        project
            .shell(&format!(
                "cd ../b; mkdir -p {folder}/.sdd && sdd sync -C {folder}"
            ))
            .ok();
        assert_eq!(
            [
                titles(&project, folder),
                titles(&project, &format!("../b/{folder}"))
            ],
            [[title], [title]]
        );
    }
}

#[test]
fn the_documented_steps_delete_a_note_for_good() {
    let (project, task) = at_work();
    with_origin(&project);
    let revision = project.json("note save --progress Regretted")["revision"].take();
    project.sdd("sync").ok();
    let steps = docs::blocks("docs/records.md", "Deleting a note for good", "sh").concat();
    project.shell(&format!("REVISION={revision}\n{steps}")).ok();
    project
        .shell("git clone -q file://$PWD/../origin.git ../b; sdd sync -C ../b; sdd sync")
        .ok();
    for folder in [".", "../b"] {
        project
            .sdd(&format!("note log {task} -C {folder}"))
            .ok()
            .says("Half")
            .never_says("Regretted");
        project
            .shell(&format!(
                "git -C {folder} log --all -p; grep -r Regretted {folder} || true"
            ))
            .ok()
            .never_says("Regretted");
    }
}

/// The frozen repository as the bare `origin`, and a project that has fetched `refs` of it.
fn released(refs: &str) -> Sandbox {
    let mut project = Sandbox::without_git();
    project.url.clear();
    let frozen = fixture("formats/v1-project/repository.txt");
    project
        .shell(&format!(
            "git init -q --bare -b main ../origin.git; git -C ../origin.git fast-import --quiet < '{frozen}'
             git clone -q file://$PWD/../origin.git .; git fetch -q origin {refs}"
        ))
        .ok();
    project
}

#[test]
fn a_released_project_is_made_safe_by_its_first_command_and_resumes() {
    let project = released("'refs/sdd/work/*:refs/sdd/work/*'");
    project
        .shell(&format!(
            "cp -r '{}' .sdd; sdd list; git clean -qffdx",
            fixture("formats/v1-project/sdd")
        ))
        .ok();
    project
        .sdd("resume --local")
        .ok()
        .says("You hold this task")
        .says("Round down")
        .says("Restored 2 files");
    assert_eq!(
        [project.read("refunds.txt"), project.read("cents.txt")],
        ["Full\nPartial\n", "New\n"]
    );
    assert_eq!(
        titles(&project, "."),
        ["Issue partial refunds", "Add the orders table"]
    );
    project
        .sdd("sync")
        .ok()
        .says("Received  nothing")
        .says("Sent      1 capture");
    project.sdd("setup claude --check").fails(1, "not in order");
    project
        .shell("sdd setup claude; sdd setup claude --check")
        .ok();
}

#[test]
fn released_refs_on_a_remote_are_received_by_a_clone_and_by_a_nested_project_that_sent_some() {
    let project = released("main");
    let first = fixture("formats/v1-project/sdd/tasks");
    project
        .shell(&format!(
            "mkdir -p p/x/.sdd/tasks p/new/.sdd; cp \"$(ls '{first}'/*added* | head -n 1)\" p/x/.sdd/tasks"
        ))
        .ok();
    for folder in [".", "p/x"] {
        project
            .sdd(&format!("sync -C {folder}"))
            .ok()
            .says("2 notes");
        assert_eq!(
            titles(&project, folder),
            ["Issue partial refunds", "Add the orders table"]
        );
    }
    project.shell("sdd task add Top; sdd sync").ok();
    project.sdd("sync -C p/x").ok().says("Received  nothing");
    project
        .sdd("sync -C p/new")
        .ok()
        .says("Received  nothing")
        .says("in: ., p/x");
    project
        .shell("sdd takeover request --agent b; sdd takeover approve; sdd resume --agent b")
        .ok();
    assert_eq!(project.read("refunds.txt"), "Full\nPartial\n");
}

#[test]
fn a_linked_worktree_has_the_records_and_the_projects_of_its_own_branch() {
    let (project, _) = at_work();
    project
        .shell("git switch -qc records; git add -A; git commit -qm Records; git switch -q main")
        .ok();
    project
        .shell("git clone -q . ../c; cd ../c; sdd task add Own; git worktree add -q ../w records")
        .ok();
    assert_eq!(titles(&project, "../w"), ["Refunds", "Own"]);
    project
        .shell("mkdir -p ../w/q/.sdd; sdd task add Nested -C ../w/q; sdd task add Second -C ../w/q; test ! -e ../c/q")
        .ok();
    assert_eq!(
        [titles(&project, "../w/q"), titles(&project, "../c")],
        [["Nested", "Second"], ["Refunds", "Own"]]
    );
}

#[test]
fn a_checkout_keeps_its_name_when_it_is_moved_or_an_earlier_release_makes_another() {
    let (project, _) = at_work();
    project.write(
        ".sdd/notes/.local/checkout-e3b0c44298fc1c14.json",
        "\"by-an-earlier-release\"",
    );
    project.sdd("note save --progress Further").ok();
    project.shell("git worktree add -q ../a; sdd task add Other --accept -C ../a; git worktree move ../a ../b").ok();
    project
        .sdd("resume -C ../b")
        .ok()
        .says("You hold this task")
        .says("Other");
}

#[test]
fn a_nested_project_keeps_its_records_and_its_agent_when_its_folder_is_renamed() {
    let project = Sandbox::using("");
    project
        .shell("mkdir -p p/.sdd; cd p; sdd task add One --accept; rm .sdd/tasks/*; sdd task add Two; cd ..; mv p q")
        .ok();
    assert_eq!(titles(&project, "q"), ["One", "Two"]);
    project.sdd("note save --progress Half -C q").ok();

    project.shell("rm -r q/.sdd/*; mv q r").ok();
    let warned = project.sdd("task add Three --local -C r").ok();
    let warned = warned.warns("the project in q has records");
    project.shell(warned.stderr.split('`').nth(1).unwrap()).ok();
    assert_eq!(titles(&project, "r"), ["One", "Two", "Three"]);
    project.sdd("note show -C r").ok().says("Half");
}

#[test]
fn a_sync_neither_sends_nor_removes_the_captures_of_another_project() {
    let project = Sandbox::using("");
    with_origin(&project);
    let there = || project.git("ls-remote origin refs/sdd/work/*");
    project
        .shell(
            "sdd task add Top; mkdir -p p/.sdd; cd p; sdd task add Nested --accept
            echo One > file; sdd note save --progress Half; echo Two > file; sdd sync -C ..",
        )
        .ok();
    assert_eq!(there(), "");

    project.sdd("sync -C p").ok();
    let sent = there();
    assert_eq!(sent.lines().count(), 1);
    project
        .shell("sdd sync; git clone -q ../origin.git ../b; sdd sync -C ../b; sdd sync -C ../b")
        .ok();
    assert_eq!(there(), sent);
}

#[test]
fn a_new_worktree_is_a_new_agent_though_git_gives_it_the_name_of_a_removed_one() {
    for folder in ["../one/w", "../two/w"] {
        let (project, task) = Sandbox::with_local_task("Refunds");
        project
            .shell(&format!(
                "git worktree add -q ../one/w; sdd accept -C ../one/w
                git worktree remove ../one/w; git worktree add -q {folder} -b other"
            ))
            .ok();
        project
            .sdd(&format!(
                "note save {task} --progress Unrelated -C {folder}"
            ))
            .fails(5, "only the agent that holds");
        project.sdd("resume").ok().says("Accepted");
    }
}

#[test]
fn a_locked_worktree_keeps_its_task_while_it_is_away() {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project
        .shell(
            "git worktree add -q ../w; sdd accept -C ../w; git worktree lock ../w; mv ../w ../away",
        )
        .ok();
    project
        .sdd(&format!("resume {task}"))
        .fails(5, "held by w-");
}

#[test]
fn a_record_that_is_missing_from_the_git_folder_is_still_read() {
    let (project, _) = at_work();
    project
        .shell("sleep 0.1; sdd list; sdd list; rm .git/sdd/tasks/*added*")
        .ok();
    assert_eq!(titles(&project, "."), ["Refunds"]);
}
