//! A job is green only if git proves it, and a gate that cannot see matches.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::merges::{bury, merge, run_of};
use crate::support::run_files::{NO_PROCESS, RUN, START};
use crate::support::*;

fn job(project: &Sandbox, id: &str) -> Value {
    project.json(&format!("task show {id} --offline"))
}

fn planned(project: &Sandbox) -> Vec<String> {
    let jobs = project.json("plan --offline")["jobs"].take();
    column(&jobs, "task_id")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

/// The agent has made no commit on its branch.
fn merge_nothing(project: &Sandbox, id: &str) {
    project.git(&format!("branch -D agent/qa-{id}"));
    project.git("reflog expire --expire-unreachable=now HEAD");
    project.git("prune");
    project
        .log_event(json!({"event": "task_merged", "task_id": id, "agent_id": format!("qa-{id}")}));
}

/// The files of the archived work on the first job that has any.
fn archived_files(project: &Sandbox) -> String {
    project
        .sdd("checkpoint --offline --with-work --output ../night/")
        .ok();
    let plan = project.json("plan ../night --restore");
    let commit = plan["restored"]["work"][0]["commit"].as_str().unwrap();
    project.git(&format!("diff --name-only {commit}^!"))
}

#[test]
fn a_job_whose_spawn_was_never_logged_is_lost_archived_and_planned() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    project
        .shell(&format!(
            "sed -i /task_claimed/d .sdd/runs/{RUN}/journal.jsonl; git worktree add -q .sdd/worktrees/qa-a agent/qa-a
             echo CLAUDE.md >> .git/info/exclude; echo '### Task 1: A (id=a)' > .sdd/worktrees/qa-a/CLAUDE.md"
        ))
        .ok();
    assert_eq!(job(&project, "a")["code"]["state"], "lost");
    assert_eq!(planned(&project), ["a"]);
    assert_eq!(archived_files(&project), "a.txt");
}

#[test]
fn a_branch_that_an_agent_named_itself_is_lost_and_one_of_the_users_is_not() {
    let commit = "echo Fix > fix.txt; git add fix.txt; git commit -qm Fix";
    for (script, state) in [
        (
            format!(
                "git worktree add -qb fix .sdd/worktrees/qa-a; (cd .sdd/worktrees/qa-a; {commit}); git worktree remove .sdd/worktrees/qa-a; git switch -q fix; git switch -q main"
            ),
            "lost",
        ),
        (
            format!("git switch -qc fix; {commit}; git switch -q main"),
            "nothing_to_merge",
        ),
        (
            format!("git worktree add -qb fix ../mine; cd ../mine; {commit}"),
            "nothing_to_merge",
        ),
        (
            format!(
                "git clone -q . ../other; (cd ../other; {commit}); git fetch -q ../other main:fix"
            ),
            "nothing_to_merge",
        ),
    ] {
        let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
        merge_nothing(&project, "a");
        merge(&project, "b");
        project.shell(&script).ok();
        let states = ["a", "b"].map(|id| job(&project, id)["code"]["state"].take());
        assert_eq!(states, [state, "merged"], "{script}");
        if state == "lost" {
            project
                .sdd("status --offline")
                .ok()
                .says("An agent left work on fix");
            assert_eq!(archived_files(&project), "fix.txt");
            project.git("merge -q fix");
            assert_eq!(job(&project, "a")["code"]["state"], "nothing_to_merge");
        }
    }
}

#[test]
fn a_branch_that_an_agent_pushed_and_deleted_is_lost_and_a_fetched_one_is_not() {
    let commit = "git switch -qc fix; echo Fix > fix.txt; git add fix.txt; git commit -qm Fix; git push -q origin fix";
    let worktree = ".sdd/worktrees/qa-a";
    for (script, state) in [
        (
            format!(
                "git worktree add -qd {worktree}; (cd {worktree}; {commit}); git worktree remove {worktree}; git branch -qD fix"
            ),
            "lost",
        ),
        (
            format!("{commit}; git switch -q main; git branch -qD fix"),
            "nothing_to_merge",
        ),
        (
            format!("git clone -q ../origin.git ../other; (cd ../other; {commit}); git fetch -q"),
            "nothing_to_merge",
        ),
    ] {
        let project = run_of(NO_PROCESS, &[task("a", "done")]);
        merge_nothing(&project, "a");
        let origin =
            "git clone -q --bare . ../origin.git; git remote add origin $PWD/../origin.git";
        project.shell(&format!("{origin}; {script}")).ok();
        assert_eq!(job(&project, "a")["code"]["state"], state, "{script}");
    }
}

#[test]
fn work_that_an_agent_left_on_no_branch_is_lost_and_what_it_amended_or_took_back_is_not() {
    let commit = "echo Fix > fix.txt; git add fix.txt; git commit -qm Fix";
    let (detached, stashed) = (
        format!("git switch -qd; {commit}"),
        "echo Fix > fix.txt; git stash -qu",
    );
    let other = "echo Other > other.txt; git add other.txt; git commit -qm Other";
    for (script, state) in [
        (detached.clone(), "lost"),
        (stashed.to_owned(), "lost"),
        (format!("{stashed}; git stash clear"), "lost"),
        (format!("{other}; {detached}"), "lost"),
        (format!("{other}; {stashed}; git stash clear"), "lost"),
        (format!("{stashed}; {other}"), "lost"),
        (
            format!(
                "{stashed}; git stash pop -q; echo More >> fix.txt; git add -A; git commit -qm Fix"
            ),
            "merged",
        ),
        (
            format!("{commit}; echo More >> fix.txt; git commit -qa --amend -m Fix"),
            "merged",
        ),
        (
            format!("cd ../../..; {stashed}; {detached}; git switch -q main"),
            "nothing_to_merge",
        ),
    ] {
        let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
        merge_nothing(&project, "a");
        let worktree = ".sdd/worktrees/qa-a";
        project
            .shell(&format!("git worktree add -qb agent/qa-a {worktree}; (cd {worktree}; {script}); git worktree remove {worktree}"))
            .ok();
        if project.git("rev-list main..agent/qa-a").is_empty() {
            project.git("branch -D agent/qa-a");
        } else {
            merge(&project, "a");
        }
        merge(&project, "b");
        let states = ["a", "b"].map(|id| job(&project, id)["code"]["state"].take());
        assert_eq!(states, [state, "merged"], "{script}");
        if state == "lost" {
            assert_eq!(planned(&project), ["a"]);
            assert_eq!(archived_files(&project), "fix.txt", "{script}");
        }
    }
}

#[test]
fn a_project_in_a_subfolder_has_its_commits_on_no_branch_found_too() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    merge_nothing(&project, "a");
    project
        .shell(
            "mkdir api; mv .sdd api; git worktree add -qd api/.sdd/worktrees/qa-a
             (cd api/.sdd/worktrees/qa-a; echo Fix > fix.txt; git add fix.txt; git commit -qm Fix)
             git worktree remove api/.sdd/worktrees/qa-a",
        )
        .ok();
    assert_eq!(job(&project, "a -C api")["code"]["state"], "lost");
}

#[test]
fn a_job_is_unseen_and_the_cause_is_named_if_git_fails() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    merge(&project, "a");
    project.git("config log.diffMerges nonsense");
    project
        .sdd("checkpoint --offline --fail-on unseen")
        .fails(6, "unseen: 1 job")
        .warns("log.diffmerges");
}

#[test]
fn a_branch_that_either_of_two_agents_may_have_made_keeps_both_jobs_open() {
    let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
    merge_nothing(&project, "a");
    merge_nothing(&project, "b");
    project
        .shell("git worktree add -qb fix .sdd/worktrees/qa-b; (cd .sdd/worktrees/qa-b; echo Fix > fix; git add fix; git commit -qm Fix)
                git worktree remove .sdd/worktrees/qa-b")
        .ok();
    assert_eq!(planned(&project), ["a", "b"]);
}

#[test]
fn each_place_that_agents_left_code_in_is_the_work_of_some_job() {
    let ids = ["a", "b", "c"];
    let project = run_of(NO_PROCESS, &ids.map(|id| task(id, "done")));
    ids.iter().for_each(|id| merge_nothing(&project, id));
    project
        .shell(
            "leave() { git worktree add -qb agent/qa-$1 .sdd/worktrees/qa-$1; (cd .sdd/worktrees/qa-$1; echo $1 > left-$1; git add -A; eval \"$2\")
                       git worktree remove .sdd/worktrees/qa-$1; git branch -D agent/qa-$1; }
             leave a 'git stash -q'; leave b 'git switch -qc one; git commit -qm One'; leave c 'git switch -qc two; git commit -qm Two'",
        )
        .ok();
    assert_eq!(
        ids.map(|id| job(&project, id)["code"]["files"][0].take()),
        ["left-a", "left-b", "left-c"]
    );
}

#[test]
fn an_archive_has_every_place_that_one_agent_left_code_in() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    project
        .shell(
            "git worktree add -q .sdd/worktrees/qa-a agent/qa-a
             (cd .sdd/worktrees/qa-a; echo Try > stashed; git stash -qu
              git switch -qc fix main; echo Fix > on-branch; git add -A; git commit -qm Fix)
             git worktree remove .sdd/worktrees/qa-a
             sdd checkpoint --offline --with-work --output ../night/; git clone -q --no-local --single-branch . ../fresh",
        )
        .ok();
    let plan = project.json("plan ../night --restore -C ../fresh");
    let work = column(&plan["restored"]["work"], "commit").join(" ");
    let files = project.git(&format!("-C ../fresh show --format= --name-only {work}"));
    assert_eq!(
        BTreeSet::from_iter(files.lines()),
        ["a.txt", "on-branch", "stashed"].into()
    );
}

#[test]
fn a_job_is_lost_if_its_note_had_work_that_stayed_behind_and_its_next_agent_merges_nothing() {
    for (work, state) in [
        ("touch draft", "lost"),
        (
            "git switch -qc aside; touch draft; git add draft; git commit -qm Draft",
            "lost",
        ),
        ("true", "nothing_to_merge"),
    ] {
        let project = run_of(NO_PROCESS, &[]);
        project.write_journal(&[held("a", "x")]);
        project
            .shell(&format!(
                "git clone -q . ../next; {work}; sdd note save a --offline --agent x --progress 'All written'
                 sdd checkpoint --offline --details --output ../first/
                 rm -rf .git .sdd/notes draft; mv ../next/.git ."
            ))
            .ok();
        let job = project.json("plan ../first")["jobs"][0].take();
        project.log_event(
            json!({"event": "task_claimed", "task_id": "again", "agent_id": "qa-again"}),
        );
        project.git("branch agent/qa-again");
        merge_nothing(&project, "again");
        let again = with(
            task("again", "done"),
            json!({"description": job["description"]}),
        );
        assert_eq!(
            project.snapshot_of(&[again])["tasks"][0]["code"]["state"],
            state,
            "{work}"
        );
    }
}

#[test]
fn a_lost_job_stays_lost_if_its_next_agent_merges_nothing() {
    for (redone, state) in [("other.txt", "lost"), ("a.txt", "nothing_to_merge")] {
        let project = run_of(NO_PROCESS, &[task("a", "done")]);
        bury(&project, "a");
        let description = project.json("plan --offline")["jobs"][0]["description"].take();

        // The next run is on another machine, which has nothing of the first one's code.
        project
            .shell("git update-ref -d refs/graveyard/qa-a-20260301T090500Z")
            .ok();
        for id in ["again", "other"] {
            project.log_event(
                json!({"event": "task_claimed", "task_id": id, "agent_id": format!("qa-{id}")}),
            );
            project.git(&format!("branch agent/qa-{id}"));
        }
        merge_nothing(&project, "again");
        project
            .shell(&format!("git switch -q agent/qa-other; echo New > {redone}; git add -A; git commit -qm New; git switch -q main"))
            .ok();
        merge(&project, "other");
        let again = with(task("again", "done"), json!({"description": description}));
        let snapshot = project.snapshot_of(&[again, task("other", "done")]);
        assert_eq!(snapshot["tasks"][0]["code"]["state"], state);
    }
}

#[test]
fn a_worktree_that_is_half_removed_takes_no_file_out_of_another_agents_work() {
    let project = run_of(NO_PROCESS, &[task("a", "claimed")]);
    project
        .shell(
            "git worktree add -q .sdd/worktrees/qa-a agent/qa-a; (cd .sdd/worktrees/qa-a; echo Try > try; git stash -qu; echo New > new)
             git worktree add -qd .sdd/worktrees/qa-b; rm .sdd/worktrees/qa-b/.git",
        )
        .ok();
    assert_eq!(archived_files(&project), "a.txt\nnew");
    let capture = "git log -1 $(git for-each-ref --format='%(refname)' refs/sdd/work)";
    project.shell(capture).ok().says("WIP on agent/qa-a");
}

#[test]
fn a_merge_that_a_rebase_has_replaced_counts_only_if_the_branch_still_got_its_content() {
    let earlier = "export GIT_COMMITTER_DATE=2001-01-01T00:00:00Z; echo a > a.txt; git add a.txt; git commit -qm Same";
    for (script, state) in [
        (earlier.to_owned(), "merged"),
        (format!("{earlier}; git revert --no-edit HEAD"), "unknown"),
    ] {
        let project = run_of(NO_PROCESS, &[task("a", "done")]);
        merge(&project, "a");
        project
            .shell(&format!("git reset -q --hard HEAD~; {script}"))
            .ok();
        let code = job(&project, "a")["code"].take();
        assert_eq!(code["state"], state);
        assert_eq!(
            code["commit"] == project.git("rev-parse HEAD"),
            state == "merged"
        );
    }
}

#[test]
fn what_is_kept_of_a_long_branch_hides_no_later_merge_and_no_reset() {
    let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
    project
        .shell("for n in $(seq 100); do git commit -q --allow-empty -m $n; done")
        .ok();
    merge(&project, "a");
    let states = || ["a", "b"].map(|id| job(&project, id)["code"]["state"].take());
    assert_eq!(states(), ["merged", "lost"]);
    assert!(
        project
            .read(".sdd/runtime/sdd-run-commits")
            .contains("a.txt")
    );
    merge(&project, "b");
    assert_eq!(states(), ["merged", "merged"]);
    project.git("reset -q --hard HEAD~2");
    assert_eq!(states(), ["lost", "lost"]);
}

#[test]
fn a_merge_that_embeds_a_repository_proves_nothing() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    project
        .shell(
            "git switch -q agent/qa-a; git init -q app; git -C app commit -q --allow-empty -m App
                git add app 2> /dev/null; git commit -qm App; rm -rf app; git switch -q main",
        )
        .ok();
    merge(&project, "a");
    assert_eq!(job(&project, "a")["code"]["state"], "unknown");
}

#[test]
fn a_merge_that_moves_a_submodule_counts_once_the_submodule_here_has_that_commit() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    project.shell("git init -q ../lib; git -C ../lib commit -q --allow-empty -m Old; git clone -q ../lib lib
        git add lib 2> /dev/null; git commit -qm Lib; git -C ../lib commit -q --allow-empty -m New
        git switch -qC agent/qa-a; git update-index --cacheinfo 160000,$(git -C ../lib rev-parse HEAD),lib
        git commit -qm Move; git switch -q main").ok();
    merge(&project, "a");
    project
        .sdd("checkpoint --offline --fail-on unseen")
        .fails(6, "Task a");
    project.git("-C lib fetch -q");
    assert_eq!(job(&project, "a")["code"]["state"], "merged");
}

#[test]
fn a_job_that_an_agent_took_itself_is_lost_until_its_commits_are_merged() {
    let own = json!({"claimed_by_session": "me", "assigned_agent": "me", "claimed_at": START + 5});
    let project = run_of(NO_PROCESS, &[task("a", "open")]);
    project.write_journal(&[with(task("a", "claimed"), own.clone())]);
    project
        .shell(
            "git switch -qc mine; echo Mine > mine; git add mine; git commit -qm Mine
        sdd note save a --offline --agent me --progress Done; git switch -q main",
        )
        .ok();
    project.write_journal(&[with(task("a", "done"), own)]);
    let gate = "checkpoint --offline --fail-on unfinished,unmerged";
    project
        .sdd(gate)
        .fails(6, "Task a")
        .says("nobody has merged");
    assert_eq!(job(&project, "a")["code"]["location"], "refs/heads/mine");
    project
        .shell("git merge -q --squash mine; git commit -qm Squashed")
        .ok();
    project.sdd(gate).ok();
}

#[test]
fn edits_that_only_a_patch_has_are_lost_and_are_the_jobs_work() {
    let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
    merge_nothing(&project, "a");
    let folder = ".sdd/runtime/salvage/qa-a-1772355900";
    let untracked = json!({"files": [{"path": "new.txt", "base64": "TmV3Cg=="}]});
    project.write(&format!("{folder}/untracked.json"), untracked.to_string());
    let edit = "echo more/ >> .gitignore";
    project
        .shell(&format!(
            "{edit}; git diff HEAD > {folder}/diff.patch; git checkout -q ."
        ))
        .ok();
    merge(&project, "b");

    assert_eq!(job(&project, "a")["code"]["location"], folder);
    assert_eq!(planned(&project), ["a"]);
    assert_eq!(archived_files(&project), ".gitignore\nnew.txt");
    project.shell(&format!("{edit}; echo New > new.txt")).ok();
    project.commit("By hand");
    project
        .sdd("checkpoint --offline --fail-on unfinished,unmerged")
        .ok();
}

#[test]
fn a_merged_job_that_failed_its_check_needs_attention_until_another_agent_has_had_it() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    merge(&project, "a");
    project.log_event(json!({"event": "task_verification_failed", "task_id": "a", "failed_signals": ["test_passes: make"]}));
    project
        .sdd("checkpoint --offline --fail-on unfinished")
        .fails(6, "unfinished: 1 job")
        .says("Needs attention")
        .says("It failed its check: test_passes: make.");
    project.sdd("show").ok().says("failed its check");
    assert_eq!(planned(&project), ["a"]);

    project.log_event(json!({"event": "task_claimed", "task_id": "a", "agent_id": "qa-a"}));
    project
        .sdd("checkpoint --offline --fail-on unfinished")
        .ok();
}

#[test]
fn a_job_that_was_not_merged_has_its_cause() {
    for (status, line, cause) in [
        (
            "done",
            "Merge conflicts for qa-a in files: a.txt, b.txt",
            "It conflicts in a.txt, b.txt.",
        ),
        (
            "failed",
            "Merge failed for qa-a: Python syntax errors blocked merge: bad.py",
            "Python syntax errors",
        ),
        (
            "done",
            "Approval gate decision: task=a decision=no_pr reason=pr_create_failed error=gh: not found",
            "No pull request was opened: gh: not found.",
        ),
    ] {
        let project = run_of(NO_PROCESS, &[task("a", status)]);
        bury(&project, "a");
        project.write(
            ".sdd/runtime/spawner.log",
            format!("2026-03-01 09:05:00,000 ERROR bernstein: {line}\n"),
        );
        project.sdd("status --offline").ok().says(cause);
    }
}

#[test]
fn a_journal_outside_its_project_matches_the_gates_that_need_the_project() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    merge(&project, "a");
    project.end_run("completed");
    project
        .sdd("checkpoint --offline --fail-on died,unmerged")
        .ok();
    project.write("../copy.jsonl", project.read(".sdd/runtime/tasks.jsonl"));
    project
        .sdd("checkpoint --from ../copy.jsonl --fail-on died,unmerged --format markdown")
        .fails(
            6,
            "unmerged: 1 job; git and the run's files here do not show",
        )
        .says("No orchestrator is on record");
}

#[test]
fn jobs_that_wait_on_each_other_need_attention() {
    let after = |id, other: &str| with(task(id, "open"), json!({"depends_on": [other]}));
    let project = Sandbox::new();
    let chain = [task("x", "open"), after("y", "x"), after("z", "y")];
    project.write_journal(
        &[
            &[after("a", "b"), after("b", "a"), after("c", "b")],
            &chain[..],
        ]
        .concat(),
    );
    project
        .sdd("checkpoint --offline --fail-on blocked")
        .fails(6, "blocked: 3 jobs")
        .says("Needs attention (3)")
        .says("waits in a circle")
        .says("Next steps (3)");
}

#[test]
fn a_cost_that_lacks_an_agent_is_unknown_or_at_least() {
    let project = run_of(NO_PROCESS, &[task("a", "done"), task("b", "done")]);
    let row = |id| json!({"task_id": id, "cost_usd": 0.05, "timestamp": START});
    for (usages, known, partial) in [
        (vec![], false, false),
        (vec![row("a")], true, true),
        (vec![row("a"), row("b")], true, false),
    ] {
        let costs = json!({"spent_usd": usages.len() as f64 * 0.05, "usages": usages});
        project.write(&format!(".sdd/runtime/costs/{RUN}.json"), costs.to_string());
        let status = project.json("status --offline");
        assert_eq!(
            (status["cost_known"] == true, status["cost_partial"] == true),
            (known, partial)
        );
    }
}

#[test]
fn with_the_server_gone_the_first_hint_is_the_same_command_on_the_journal() {
    let project = run_of(NO_PROCESS, &[task("a", "failed")]);
    let run = project
        .sdd("checkpoint --goal 'Ship it' --fail-on failed")
        .fails(3, "");
    assert!(project.snapshots().is_empty());
    let hint = run
        .stderr
        .lines()
        .find(|it| it.starts_with("hint: "))
        .unwrap();
    project
        .shell(hint.split('`').nth(1).unwrap())
        .fails(6, "failed: 1 job")
        .says("Ship it");
}

#[test]
fn a_run_that_died_before_its_first_agent_has_its_cause() {
    let project = run_of(NO_PROCESS, &[task("a", "open")]);
    project.write(
        ".sdd/runtime/spawner.log",
        "Traceback:\nKeyError: no adapter\n",
    );
    project
        .sdd("checkpoint --offline --fail-on died")
        .fails(6, "KeyError: no adapter");
    project.sdd("list --runs").ok().says("KeyError: no adapter");
}

#[test]
fn the_report_says_what_it_could_not_see_and_calls_no_finished_run_going() {
    let project = Sandbox::new();
    project.snapshot_of(&[task("a", "done")]);
    project
        .sdd("report -o -")
        .ok()
        .says("Nothing showed what became of the code of 1 done job");

    let orchestrator = crate::support::run_files::Lookalike::start();
    let project = run_of(orchestrator.pid(), &[task("a", "done")]);
    merge(&project, "a");
    project.sdd("checkpoint --offline").ok();
    project
        .sdd("report -o -")
        .ok()
        .says("The run has finished")
        .never_says("Nothing showed");
}

#[test]
fn metadata_that_is_not_read_may_be_nested_deeper_than_the_limit() {
    let project = Sandbox::new();
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let line = with(task("a", "open"), json!({"metadata": {"own": "DEEP"}})).to_string();
    project.write(
        ".sdd/runtime/tasks.jsonl",
        line.replace("\"DEEP\"", &deep) + "\n",
    );
    assert_eq!(project.json("checkpoint --offline")["tasks"][0]["id"], "a");
}

#[test]
fn a_run_that_is_planned_from_another_carries_its_open_jobs_and_no_other_run_does() {
    let draft = with(
        task("draft", "done"),
        json!({"result_summary": "Auto-completed: its agent died"}),
    );
    let project = run_of(
        NO_PROCESS,
        &[draft, task("good", "done"), task("rest", "open")],
    );
    merge(&project, "draft");
    merge(&project, "good");
    project.git("branch -m work");
    let description = project.json("plan --offline")["jobs"][0]["description"].take();

    project.write_journal(&[with(
        task("second", "done"),
        json!({"description": description}),
    )]);
    let run = project.sdd("checkpoint --offline --fail-on auto-completed --json");
    let snapshot = run.fails(6, "draft").json();
    assert_eq!(column(&snapshot["tasks"], "id"), ["second", "draft"]);
    assert_eq!(snapshot["tasks"][1]["carried"], true);

    project.write_journal(&[task("unrelated", "done")]);
    project
        .sdd("checkpoint --offline --fail-on auto-completed")
        .ok();
}

#[test]
fn an_agents_branch_that_a_person_has_merged_counts_if_it_has_a_commit_of_its_own() {
    let project = run_of(NO_PROCESS, &[task("a", "done"), task("idle", "done")]);
    assert_eq!(job(&project, "a")["code"]["state"], "lost");
    let merge = "git merge -q agent/qa-a; git branch -qD agent/qa-idle; git branch agent/qa-idle
        git reflog expire --expire-unreachable=now HEAD; git prune";
    project.shell(merge).ok();
    assert_eq!(job(&project, "a")["code"]["state"], "merged");
    assert_eq!(job(&project, "idle")["code"]["state"], "unknown");
}
