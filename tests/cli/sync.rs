//! Clones that share only a bare repository.

use serde_json::json;

use crate::support::*;

/// A project with one task on its local list, and a bare `origin` that has its code.
fn with_origin() -> (Sandbox, String) {
    let (project, task) = Sandbox::with_local_task("Refunds");
    project.write(".gitignore", ".sdd/\n");
    project.commit("Ignore the records");
    project
        .shell("git clone -q --bare . ../origin.git; git remote add origin ../origin.git")
        .ok();
    (project, task)
}

/// Runs a script in the clone `name`, which is made and synced on first use.
#[track_caller]
fn at(project: &Sandbox, name: &str, script: &str) -> Run {
    project.shell(&format!(
        "if [ ! -d ../{name} ]; then git clone -q file://$PWD/../origin.git ../{name}; sdd sync --pull -C ../{name} > /dev/null; fi
         cd ../{name}; {script}"
    ))
}

fn remote_refs(project: &Sandbox) -> String {
    project.git("-C ../origin.git for-each-ref")
}

#[test]
fn two_clones_do_a_whole_takeover_with_the_edits() {
    let (project, task) = with_origin();
    project
        .shell(&format!(
            "sdd resume {task} --agent a; echo One > committed; git add .; git commit -qm Unpushed; echo Two > edited"
        ))
        .ok();
    project
        .sdd("note save --agent a --progress Half --next Onward")
        .ok();
    assert_eq!(
        remote_refs(&project).lines().count(),
        1,
        "only a sync pushes"
    );
    assert_panel!(
        "first",
        project.sdd("sync").ok().stdout.replace(&task, "TASK")
    );

    at(&project, "b", &format!("sdd resume {task} --agent b")).fails(5, "held by a");
    at(
        &project,
        "b",
        &format!("sdd takeover request {task} --agent b; sdd sync"),
    )
    .ok()
    .says("Sent      1 takeover event");
    project.sdd("sync").ok();
    project
        .sdd(&format!("takeover approve {task}"))
        .fails(5, "is answered only there");
    at(
        &project,
        "b",
        &format!("sdd takeover approve {task}; sdd resume --agent b; cat committed edited"),
    )
    .ok()
    .says("Onward")
    .says("One\nTwo\n");
    at(
        &project,
        "b",
        "echo Three >> edited; sdd note save --agent b --progress Further; sdd sync",
    )
    .ok();

    project.sdd("sync").ok().says(&format!(
        "a no longer holds task {task} (Refunds): it is claimed by b"
    ));
    project.save(&task, "a", "Too late").fails(5, "held by b");
    assert_eq!(project.progress(&task), "Further");
    project
        .sdd("sync")
        .ok()
        .says("Received  nothing")
        .says("Sent      nothing");
    assert_eq!(
        project.git("-C ../origin.git for-each-ref --format=%(refname) refs/heads refs/tags"),
        "refs/heads/main"
    );
}

#[test]
fn two_clones_that_took_one_task_agree_on_one_holder_and_lose_no_note() {
    for order in [["a", "b", "a"], ["b", "a", "b"]] {
        let (project, task) = with_origin();
        project.sdd("sync").ok();
        at(&project, "a", &format!("sdd accept {task} --agent a")).ok();
        at(
            &project,
            "b",
            &format!("sdd accept {task} --agent b; sdd note save --agent b --progress 'By b'"),
        )
        .ok();
        at(&project, "a", "sdd note save --agent a --progress 'By a'").ok();
        let told: String = order
            .map(|name| at(&project, name, "sdd sync").ok().stdout)
            .concat();
        assert_eq!(told.matches("no longer holds").count(), 1, "{told}");
        for name in ["a", "b"] {
            at(&project, name, &format!("sdd note show {task}"))
                .ok()
                .says("held by b")
                .says("By b");
            at(&project, name, &format!("sdd note log {task}"))
                .ok()
                .says("By a");
        }
        at(&project, "a", "sdd inbox --agent a")
            .ok()
            .says("was taken over by b");
    }
}

#[test]
fn clones_that_push_at_once_all_get_through() {
    let (project, _) = with_origin();
    project.sdd("sync").ok();
    (0..6).for_each(|n| {
        drop(
            at(
                &project,
                &format!("c{n}"),
                &format!("sdd task add 'Of {n}' --accept; sdd note save --progress Words"),
            )
            .ok(),
        )
    });
    Run::together((0..6).map(|n| project.command(&format!("sync -C ../c{n}"))))
        .into_iter()
        .for_each(|run| drop(run.ok()));
    let received = project.json("sync")["received"].take();
    assert_eq!(
        (
            &received["task_records"],
            &received["notes"],
            received["captures"].as_array().unwrap().len()
        ),
        (&json!(12), &json!(6), 6)
    );
}

#[test]
fn a_push_that_is_overtaken_is_merged_and_tried_again() {
    let (project, _) = with_origin();
    project.sdd("sync").ok();
    at(&project, "b", "sdd task add Theirs").ok();
    project.write(
        ".git/hooks/pre-push",
        "#!/bin/sh\nrm \"$0\"; sdd sync -C ../b\n",
    );
    project
        .shell("chmod +x .git/hooks/pre-push; sdd task add Ours; sdd sync")
        .ok()
        .says("Received  1 task record")
        .says("Sent      1 task record");
    at(&project, "c", "sdd task list")
        .ok()
        .says("Ours")
        .says("Theirs");

    project.write(
        "../origin.git/hooks/update",
        "#!/bin/sh\nrm \"$0\"; exit 1\n",
    );
    project
        .shell("chmod +x ../origin.git/hooks/update; sdd task add Later; sdd sync")
        .ok()
        .says("Sent      1 task record");
}

#[test]
fn a_shallow_clone_receives_resumes_and_sends() {
    let (project, task) = with_origin();
    project
        .shell(&format!(
            "sdd accept {task}; echo One > file; sdd note save --progress Half; sdd task release; sdd sync"
        ))
        .ok();
    project
        .shell(
            "git clone -q --depth 1 --single-branch file://$PWD/../origin.git ../ci; git -C ../ci checkout -q --detach",
        )
        .ok();
    at(
        &project,
        "ci",
        &format!("sdd sync; sdd resume {task}; echo Two >> file; sdd task release; sdd sync; test -e .git/shallow"),
    )
    .ok();
    project.shell(&format!("sdd sync; sdd resume {task}")).ok();
    assert_eq!(project.read("file"), "One\nTwo\n");
}

#[test]
fn a_remote_that_refuses_is_said_to_and_can_still_be_pulled_from() {
    let (project, task) = with_origin();
    project.sdd("sync").ok();
    at(&project, "b", "sdd task add Theirs; sdd sync").ok();
    let refuse = |pattern| {
        project.shell(&format!("cd ../origin.git/hooks; printf '#!/bin/sh\ncase $1 in {pattern}) echo Not here; exit 1;; esac' > update; chmod +x update")).ok()
    };
    refuse("*");
    project
        .shell(&format!("sdd accept {task}; sdd note save --progress Half"))
        .ok();
    let before = remote_refs(&project);
    project
        .sdd("sync")
        .fails(1, "Not here")
        .warns("--pull")
        .says("Received  1 task record")
        .says("Sent      nothing");
    project.sdd("sync --pull").ok().never_says("Sent");
    assert_eq!(remote_refs(&project), before);

    refuse("refs/sdd/work/*");
    project
        .sdd("sync")
        .fails(1, "Not here")
        .says("Sent      1 task record, 1 note\n");
}

#[test]
fn what_a_mirror_push_deletes_is_put_back_and_what_was_pruned_stays_away() {
    let (project, task) = with_origin();
    project
        .shell(&format!(
            "sdd accept {task}; sdd note save --progress Half; sdd sync"
        ))
        .ok();
    project
        .shell("git clone -q ../origin.git ../plain; git -C ../plain push -q --mirror")
        .ok();
    project
        .sdd("sync")
        .ok()
        .says("Sent      2 task records, 1 note, 1 capture");

    project
        .shell("sdd task done; sdd sync; sleep 2; sdd prune --keep-work 1s")
        .ok()
        .says("Removed 2 captures");
    project
        .shell("git config fetch.prune true; git fetch -q; sdd sync")
        .ok()
        .says("Received  nothing");
}

#[test]
fn what_arrives_is_checked_and_a_bad_record_costs_only_itself() {
    let (project, task) = with_origin();
    project
        .shell(&format!(
            "sdd accept {task}; sdd note save --progress Half; sdd sync"
        ))
        .ok();
    let secret = github_token();
    project.shell(&format!(
        r#"git init -q ../forger; cd ../forger; git fetch -q ../origin.git refs/sdd/records; git checkout -q FETCH_HEAD
           note=$(ls notes/*/note-*); added=$(ls tasks/*added*); other() {{ echo "$1" | sed "s/-[0-9a-f]*[.]json/-$2.json/"; }}
           id=$(echo $note | sed 's/.*-//; s/.json//'); next=$(printf %020d 7)
           sed "s/$id/$next/; s/Half/{secret}/" $note > $(other $note $next)
           mkdir notes/task-other notes/.local later; cp $note notes/task-other; echo '"planted"' > notes/.local/checkout.json
           echo damaged > $(other $added $next); head -c 1100000 /dev/zero > $(other $added $(printf %020d 8))
           ln -s /etc/hostname $(other $added $(printf %020d 9)); echo Words > later/kind
           git add -A; git commit -qm Forged; git push -q ../origin.git HEAD:refs/sdd/records HEAD:refs/sdd/work/odd"#
    )).ok();
    project.git("clone -q ../origin.git ../b");
    let run = project
        .sdd("sync -C ../b")
        .ok()
        .says("Received  2 task records, 1 note, 1 capture")
        .never_says(&secret);
    assert_eq!(
        run.stderr.matches("warning: skipped the remote's").count(),
        5,
        "{}",
        run.stderr
    );
    assert_eq!(
        ["notes", "tasks", "later"]
            .map(|kind| project.files(&format!("../b/.git/sdd/{kind}")).len()),
        [1, 2, 0]
    );
}

#[test]
fn it_carries_the_notes_of_a_spawned_agent_and_never_a_secret() {
    let (project, _) = with_origin();
    project.write_journal(&[held("t", run_files::ORCHESTRATOR)]);
    project.write(
        ".sdd/runtime/agents.json",
        roster(&[("qa-1", "working", "t")]).to_string(),
    );
    project
        .sdd("note save t --offline --agent qa-1 --progress Spawned")
        .ok();
    let path =
        project.json("note save t --offline --agent qa-1 --progress Tampered")["path"].take();
    project
        .shell(&format!(
            "perl -pi -e s/Tampered/{}/ {path} .git/sdd/notes/*/*",
            github_token()
        ))
        .ok();
    project.sdd("sync").ok().warns("was not sent");
    at(&project, "b", "sdd note show t --offline")
        .ok()
        .says("Spawned");
}

#[test]
fn a_remote_that_is_missing_odd_or_a_mirror_is_a_clear_error() {
    let (project, _) = Sandbox::with_local_task("Alone");
    project.sdd("sync").fails(2, "sdd sync REMOTE");
    project
        .sdd("sync ../absent")
        .fails(1, "`git ls-remote` failed");
    project
        .sdd("sync -- '--upload-pack=touch planted'")
        .fails(1, "failed");
    assert!(!project.root.join("planted").exists());
    let url = socket::refusing_url().replace("://", &format!("://user:{}@", github_token()));
    project
        .sdd(&format!("sync {url}"))
        .fails(1, "failed")
        .never_says(&github_token());
    project
        .shell("git init -q --bare ../mirror.git; git remote add --mirror=push copy ../mirror.git; sdd sync")
        .fails(1, "by its URL");
    assert_eq!(project.git("-C ../mirror.git for-each-ref"), "");
    Sandbox::without_git()
        .sdd("sync")
        .fails(2, "no git checkout");
}
