//! Going on with a task, and with the edits that another agent left.

use serde_json::{Value, json};

use crate::support::run_files::{NO_PROCESS, ORCHESTRATOR};
use crate::support::stand_in::StandIn;
use crate::support::*;

const THEIRS: &str = ".sdd/worktrees/a";
const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// The agent `a` holds `t` and works in a worktree. The main checkout is the one that resumes.
struct Job {
    server: StandIn,
    project: Sandbox,
}

impl Job {
    fn begin() -> Self {
        let server = StandIn::new(vec![held("t", "a")]);
        let project = server.sandbox();
        for (path, content) in [
            ("lines", LINES),
            ("old", "Old\n"),
            (".gitignore", ".sdd/\nignored\n"),
        ] {
            project.write(path, content);
        }
        project.commit("Add the files");
        project.git(&format!("worktree add -q -b agent/a {THEIRS}"));
        Self { server, project }
    }

    /// With a note on three edits, and a retry `u` that is open.
    fn failed() -> Self {
        let job = Self::begin();
        job.there("perl -pi -e s/1/one/ lines; rm old; mkdir new; echo New > new/file; sdd note save --progress Half --next Onward");
        job.fail();
        job
    }

    #[track_caller]
    fn there(&self, script: &str) {
        self.project.shell(&format!("cd {THEIRS}; {script}")).ok();
    }

    fn fail(&self) {
        let mut state = self.server.state();
        state.change(
            "t",
            json!({"status": "failed", "result_summary": "The agent died."}),
        );
        state.tasks.push(with(
            retry("u", "open", "t"),
            json!({"description": "Spell out the numbers."}),
        ));
    }

    #[track_caller]
    fn work(&self) -> Value {
        self.project.json("resume u --agent b")["work"].take()
    }

    fn status(&self) -> String {
        self.project
            .git("status --short --untracked-files=all")
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[test]
fn a_retry_gets_the_task_the_failure_the_note_and_the_files_on_a_newer_head() {
    let job = Job::begin();
    job.there(
        "echo Kept > kept; git add kept; git commit -qm 'Keep a file'; perl -pi -e s/1/one/ lines; rm old; echo A=1 > .env",
    );
    job.there("sdd note save --progress Half --next Onward --file lines");
    job.project
        .git(&format!("worktree remove --force {THEIRS}"));
    job.fail();
    job.project.write("lines", LINES.replace('9', "nine"));
    let head = job.project.commit("Spell out nine");

    assert_eq!(
        job.project.json("resume u --agent b --no-switch --dry-run")["work"]["files"],
        json!(["kept", "lines", "old"])
    );
    assert_eq!(
        (job.status(), job.server.state().tasks[1]["status"].clone()),
        (String::new(), json!("open"))
    );

    let brief = job
        .project
        .sdd("resume u --agent b --no-switch")
        .ok()
        .stdout;
    assert_panel!(
        "brief",
        regex::Regex::new(r"[0-9a-f]{7}( on agent|,|\.)")
            .unwrap()
            .replace_all(&brief, "COMMIT$1")
    );
    assert_eq!(
        job.project.read("lines"),
        LINES.replace('1', "one").replace('9', "nine")
    );
    assert_eq!(
        (job.status(), job.project.git("rev-parse HEAD")),
        ("M lines, D old, ?? kept".to_owned(), head)
    );
    assert_eq!(job.project.git("diff --cached --name-only"), "");
}

#[test]
fn it_refuses_a_task_that_is_anothers_and_finds_its_own_without_an_id() {
    let job = Job::begin();
    job.there("echo New > file; sdd note save --progress Half");
    job.project
        .sdd("resume t --agent b")
        .fails(5, "held by a")
        .warns("takeover request");
    job.project
        .sdd("resume --agent b")
        .fails(5, "b holds no task");
    assert_eq!(job.status(), "");

    job.server.state().restart();
    job.project
        .sdd("resume --agent b")
        .fails(5, "- t Task t")
        .warns("sdd resume t");
    job.project
        .sdd("resume --agent a")
        .ok()
        .says("Accepted.")
        .says("Restored 1 file");
    job.project
        .sdd(&format!(
            "resume --agent a --server {}",
            socket::refusing_url()
        ))
        .ok()
        .warns("what the checkout knows")
        .says("Half");
    job.server.state().tasks.push(held("other", "a"));
    job.project
        .sdd("resume --agent a")
        .fails(2, "more than one task");
}

#[test]
fn running_it_again_does_no_harm_whatever_was_done_in_between() {
    let job = Job::failed();
    assert_eq!(
        [job.work()["state"].take(), job.work()["state"].take()],
        ["restored", "already_here"]
    );
    for script in [
        "perl -pi -e s/one/ONE/ lines",
        "echo More >> new/file",
        "git add -A; git commit -qm Further",
        "sdd note save --agent b --progress More",
    ] {
        job.project.shell(script).ok();
        let before = (job.status(), job.project.read("lines"));
        assert_eq!(job.work()["state"], "already_here", "{script}");
        assert_eq!(
            (job.status(), job.project.read("lines")),
            before,
            "{script}"
        );
    }
}

#[test]
fn where_the_work_was_made_it_is_left_alone_unless_it_was_wiped() {
    let job = Job::begin();
    job.there(
        "echo One > first; echo Two > second; sdd note save --progress Half; echo More >> first",
    );
    job.project
        .sdd(&format!("resume -C {THEIRS}"))
        .ok()
        .says("No file was written")
        .says("· first")
        .says("sdd work diff");
    assert_eq!(job.project.read(&format!("{THEIRS}/first")), "One\nMore\n");
    job.there("git clean -qf; sdd resume");
    assert_eq!(job.project.read(&format!("{THEIRS}/first")), "One\nMore\n");
}

#[test]
fn a_local_change_that_does_not_merge_is_a_conflict_that_changes_nothing() {
    let (stash, move_away) = ("git stash", "move it away");
    for (script, file, way_out) in [
        ("perl -pi -e s/1/uno/ lines", "lines", stash),
        ("rm lines", "lines", stash),
        ("echo Mine >> old", "old", stash),
        (
            "git update-index --assume-unchanged lines; echo Mine >> lines",
            "lines",
            move_away,
        ),
        (
            "mkdir new; echo Mine > new/file; echo new >> .gitignore",
            "new/file",
            move_away,
        ),
        ("echo Mine > new", "new", stash),
        ("mkdir ../outside; ln -s ../outside new", "new", stash),
        (
            "mkdir -p new/file; echo Mine > new/file/ignored",
            "new/file",
            move_away,
        ),
    ] {
        let job = Job::failed();
        let files = || {
            job.project
                .shell("find . ../outside -name .git -prune -o -name .sdd -prune -o ! -type d -ls 2>&1 || true")
                .stdout
        };
        job.project.shell(script).ok();
        let before = files();
        job.project
            .sdd("resume u --agent b")
            .fails(5, &format!(", in {file}\n"))
            .warns(way_out)
            .says("Onward");
        assert_eq!(files(), before, "{script}");
    }
}

#[test]
fn a_spawned_agent_stays_on_its_branch_and_each_way_out_of_a_conflict_works() {
    let job = Job::failed();
    let retry = |script: &str| job.project.shell(&format!("cd .sdd/worktrees/c; {script}"));
    let paste = |hint: &Run| retry(hint.stderr.split('`').nth(1).unwrap());
    job.project.git("worktree add -q .sdd/worktrees/c");
    for option in ["--switch", "--branch mine"] {
        retry(&format!("sdd resume u {option}")).fails(5, "must stay on its branch");
    }
    let refusal = retry("sdd accept u; perl -pi -e s/1/uno/ lines; sdd resume")
        .fails(5, "edits here, in lines");
    paste(&refusal).ok();
    retry("sdd resume --dry-run").ok().says("3 files");

    let refusal = retry("git stash pop; git commit -qam Spanish; sdd resume")
        .fails(5, "commits here, in lines");
    paste(&refusal).says("CONFLICT");
    retry(
        "echo Both > lines; git add lines; sdd note save --progress Settled; git commit -qm Both",
    )
    .ok();
    let work = retry("sdd resume --json").ok().json()["work"].take();
    assert_eq!(
        [&work["state"], &work["reason"]],
        ["already_here", "goes_on_from_all"]
    );
}

#[test]
fn what_a_dead_agent_did_after_its_note_is_taken_from_its_worktree_or_branch() {
    let salvage = "git add -A; git commit -qm WIP; git branch -M salvage/a; git worktree remove .";
    for (ending, place, content) in [
        ("true", "worktree", "Later\n"),
        (salvage, "branch", "Later\n"),
        (
            "git add -A; git commit -qm Done; git worktree remove .",
            "branch",
            "Later\n",
        ),
        ("git worktree remove --force .", "capture", "Noted\n"),
        (
            "git reset -q --hard main; git clean -qf",
            "capture",
            "Noted\n",
        ),
    ] {
        let job = Job::begin();
        job.there("git commit -q --allow-empty -m Begin; echo Noted > file; sdd note save --progress Half");
        job.there(&format!("echo Later > file; {ending}"));
        job.fail();
        let work = job.work();
        assert_eq!(
            (&work["found_in"], job.project.read("file")),
            (&json!(place), content.to_owned()),
            "{ending}"
        );
        assert_eq!(work["is_later_than_note"], place != "capture", "{ending}");
        assert_eq!(
            job.project
                .git("for-each-ref refs/sdd/work")
                .lines()
                .count(),
            2,
            "the note has a capture, and so has what was taken"
        );
    }
}

#[test]
fn what_is_done_for_another_task_or_by_an_agent_of_a_like_name_is_not_taken() {
    let job = Job::failed();
    job.server.state().tasks.push(held("other", "a"));
    job.there("echo Other > other; git add other; git commit -qm Other; git update-ref refs/graveyard/a-1234abcd-20260301T090000Z HEAD");
    assert_eq!(
        job.project.json("resume u --agent b --dry-run")["work"]["found_in"],
        "capture"
    );
    job.project
        .shell(&format!(
            "git worktree remove --force {THEIRS}; git branch -D agent/a"
        ))
        .ok();
    assert_eq!(
        job.project.json("resume u --agent b --dry-run")["work"]["found_in"],
        "capture"
    );
    job.project.git(
        "update-ref refs/graveyard/a-20260301T090000Z refs/graveyard/a-1234abcd-20260301T090000Z",
    );
    assert_eq!(job.work()["found_in"], "branch");
}

#[test]
fn after_a_run_has_died_the_way_on_is_a_plan() {
    let project = Sandbox::new();
    project.write_died_run();
    project.sdd("resume tax-2").fails(3, "sdd plan");
}

#[test]
fn the_frozen_capture_and_its_note_are_resumed() {
    let project = Sandbox::without_git();
    let frozen = fixture("formats/v1-work");
    project
        .shell(&format!(
            "git init -q -b main; git fast-import --quiet < '{frozen}/repository.txt'; git reset -q --hard"
        ))
        .ok();
    project
        .shell(&format!(
            "mkdir .sdd; cp -r '{frozen}/notes' .sdd; mkdir .sdd/runtime; cp '{frozen}/tasks.jsonl' .sdd/runtime"
        ))
        .ok();
    let resumed = project.json("resume --offline --agent b");
    assert_eq!(
        (
            &resumed["state"],
            &resumed["description"].as_str().unwrap()[..14]
        ),
        (&json!("accepted"), "Issue refunds.")
    );
    assert_eq!(resumed["note"]["work"]["left_out"][0]["path"], ".env");
    assert_eq!(
        (
            &resumed["work"]["is_later_than_note"],
            project.read("refunds.txt")
        ),
        (&json!(false), "Full\nPartial\n".to_owned())
    );
}

#[test]
fn an_agent_that_never_saved_is_found_by_the_runs_log_and_its_secrets_stay_behind() {
    let job = Job::begin();
    job.server
        .state()
        .change("t", json!({"claimed_by_session": ORCHESTRATOR}));
    job.project.write_run(NO_PROCESS, &[("t", "a")]);
    job.there("echo Unsaved > file; echo A=1 > .env");
    job.fail();
    job.project
        .sdd("resume u --agent b")
        .ok()
        .says("the worktree that a left")
        .says(".env: it is named like");
    assert_eq!(job.status(), "?? file");
}

#[test]
fn an_attempt_that_changed_nothing_is_passed_over_unless_it_dropped_the_work() {
    for (script, expected) in [
        ("true", "restored"),
        (
            "sdd resume u; git checkout -q .; git clean -qfd",
            "already_here",
        ),
    ] {
        let job = Job::failed();
        job.project.git("worktree add -q .sdd/worktrees/c");
        job.project
            .shell(&format!(
                "cd .sdd/worktrees/c; sdd accept u; {script}; sdd note save --progress Looked; sdd task release"
            ))
            .ok();
        assert_eq!(job.work()["state"], expected);
    }
}

#[test]
fn another_clone_is_told_that_it_lacks_the_edits_and_how_to_get_them() {
    let job = Job::failed();
    job.project.git("clone -q --no-local . ../clone");
    let brief = job
        .project
        .sdd("resume u -C ../clone")
        .ok()
        .warns("not in this repository")
        .says("NOT here")
        .says("· new/file")
        .stdout;
    let fetch = brief
        .lines()
        .find(|line| line.starts_with("git fetch"))
        .unwrap();
    job.project
        .shell(&format!(
            "cd ../clone; {}; sdd resume",
            fetch.replace("REPOSITORY", "origin")
        ))
        .ok()
        .says("Restored 3 files");
}

#[test]
fn a_shallow_clone_that_lacks_the_works_base_changes_nothing_until_it_is_deepened() {
    let job = Job::failed();
    job.project
        .shell("git rm -q old; git commit -qm Newer; git clone -q --depth 1 file://$PWD ../clone")
        .ok();
    job.project
        .git("-C ../clone fetch -q origin refs/sdd/*:refs/sdd/*");
    job.project
        .sdd("resume u -C ../clone --no-switch")
        .fails(1, "git fetch --unshallow")
        .says("Onward");
    assert_eq!(
        job.project
            .git("-C ../clone status --short -- lines new old"),
        ""
    );
    job.project.git("-C ../clone fetch -q --unshallow");
    job.project
        .sdd("resume u -C ../clone --no-switch")
        .ok()
        .says("Restored 2 files");
}

#[test]
fn work_that_was_all_committed_needs_only_its_branch() {
    let job = Job::begin();
    job.project.git("clone -q --no-local . ../clone");
    job.there("echo New > file; git add file; git commit -qm 'Add a file'; sdd note save --progress Committed");
    job.fail();
    assert_eq!(
        job.project.json("resume u -C ../clone")["work"]["state"],
        "unavailable"
    );
    job.project.git("-C ../clone fetch -q");
    assert_eq!(
        job.project.json("resume -C ../clone")["work"]["files"],
        json!(["file"])
    );
}

#[test]
fn a_sparse_checkout_gets_what_can_be_written_and_is_told_of_the_rest() {
    let job = Job::begin();
    job.project.shell("mkdir out; echo One | tee out/edited > out/deleted; git add out; git commit -qm Out; git sparse-checkout set in").ok();
    job.there(
        "git merge -q main; echo Two > out/edited; rm out/deleted; sdd note save --progress Half",
    );
    job.fail();
    assert_eq!(column(&job.work()["skipped"], "path"), ["out/deleted"]);
    assert_eq!(job.status(), "M out/edited");
}

#[test]
fn work_from_before_the_first_commit_and_a_folder_without_git_are_handled() {
    let server = StandIn::new(vec![held("t", "a")]);
    let mut project = Sandbox::without_git();
    project.url = server.url.clone();
    project
        .sdd("resume --agent a")
        .ok()
        .says("no captured work");
    project
        .shell("git init -q; echo One > file; sdd note save --agent a --progress Half; rm file; sdd resume --agent a")
        .ok();
    assert_eq!(project.read("file"), "One\n");
    project.shell("rm -rf .git").ok();
    project.sdd("resume --agent a").ok().says("NOT here");
}

#[test]
fn a_capture_from_elsewhere_cannot_write_outside_the_checkout() {
    for name in ["..", ".git"] {
        let job = Job::begin();
        job.project
            .shell(&format!(
                "inner=$(printf '100644 blob %s\\tplanted\\n' $(echo Words | git hash-object -w --stdin) | git mktree)
             tree=$( (git ls-tree HEAD; printf '040000 tree %s\\t{name}\\n' $inner) | git mktree)
             git update-ref refs/sdd/work/task-t/9 $(git commit-tree -p HEAD -m Foreign $tree)"
            ))
            .ok();
        job.project
            .sdd("resume t --agent a")
            .fails(1, "leads out of the checkout");
        assert!(!job.project.root.join(name).join("planted").exists());
    }
}
