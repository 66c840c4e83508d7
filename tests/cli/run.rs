//! `sdd run` where no agent has to start, and the JUnit report. The live tests have whole nights.

use serde_json::{Value, json};

use crate::merges::{merge, run_of};
use crate::support::run_files::{Lookalike, NO_PROCESS, RUN};
use crate::support::*;

const GO_ON: &str = "run -C ../fresh --continue ../first --output ../second --with-work";

/// A run on `work` that was killed after it had merged "good" and a dead agent's "draft", and sent "sent" for review.
/// It has left `../first`, and `../fresh` is a new clone of `../origin.git`.
fn first_night(ids: &[&str]) -> Sandbox {
    let done = |id: &&str| match *id {
        "draft" => with(
            task(id, "done"),
            json!({"result_summary": "Auto-completed: it died"}),
        ),
        _ => task(id, "done"),
    };
    let project = run_of(NO_PROCESS, &Vec::from_iter(ids.iter().map(done)));
    project
        .shell("git clone -q --bare --single-branch . ../origin.git; git remote add origin ../origin.git; git fetch -q
                git clone -q ../origin.git ../fresh; git switch -qc work")
        .ok();
    project.log_event(json!({"event": "run_started", "git_sha": project.git("rev-parse HEAD"), "git_branch": "work"}));
    for id in ids.iter().filter(|id| **id != "sent") {
        merge(&project, id);
    }
    project.write(
        ".sdd/runtime/spawner.log",
        "Approval gate decision: task=sent decision=pr_created pr_url=https://example.com/pull/7\n",
    );
    project.write(
        &format!(".sdd/runtime/costs/{RUN}.json"),
        r#"{"spent_usd": 1.5}"#,
    );
    project
        .sdd("checkpoint --offline --with-work --output ../first/")
        .ok();
    project
}

fn names(project: &Sandbox, folder: &str) -> Vec<String> {
    let name = |path: &std::path::PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap();
        name.rsplit('-').next().unwrap().to_owned()
    };
    project.files(folder).iter().map(name).collect()
}

fn outcomes(project: &Sandbox, folder: &str) -> Value {
    json!(column(
        &project.json(&format!("list {folder} --runs"))["runs"],
        "outcome"
    ))
}

#[test]
fn a_night_with_nothing_left_pushes_what_was_finished_and_links_it() {
    let project = first_night(&["good", "sent"]);
    let origin = project.root.with_file_name("origin.git");
    project.git("-C ../fresh remote set-url origin git@github.com:shop/orders.git");
    project.git(&format!(
        "-C ../fresh config url.{}.insteadOf git@github.com:shop/orders.git",
        origin.display()
    ));
    project.sdd(GO_ON).ok().says("Green: 2 of 2 jobs done");

    let branch = project.git("-C ../fresh branch --show-current");
    assert_eq!(
        project.git(&format!("-C ../origin.git show {branch}:good.txt")),
        "good"
    );
    assert_eq!(
        names(&project, "../second"),
        [
            "checkpoint.json",
            "work.bundle",
            "junit.xml",
            "report.html",
            "summary.md"
        ]
    );
    let summary = project.read("../second/summary.md");
    assert!(
        summary.starts_with("## Green: 2 of 2 jobs done, 1 open pull request\n"),
        "{summary}"
    );
    let commit = format!(
        "https://github.com/shop/orders/commit/{}",
        project.git("rev-parse work")
    );
    for words in [
        &commit,
        "https://example.com/pull/7",
        "+1 −0 in 1 file",
        "$1.50 for 1 earlier run",
    ] {
        assert!(summary.contains(words), "{words}: {summary}");
        assert!(
            project.read("../second/report.html").contains(words),
            "{words}"
        );
    }
    assert_eq!(summary.matches("Task good").count(), 1);
}

#[test]
fn a_push_that_is_refused_is_red_in_every_file() {
    let project = first_night(&["good"]);
    project.git("-C ../fresh remote set-url --push origin /nowhere");
    project.sdd(GO_ON).fails(6, "/nowhere");
    let verdict = "Red: 1 of 1 job done, the code is not pushed";
    assert!(project.read("../second/summary.md").contains(verdict));
    assert!(project.read("../second/report.html").contains(verdict));
    assert!(
        project
            .read("../second/junit.xml")
            .contains("failures=\"1\"")
    );
    assert_eq!(outcomes(&project, "../second"), json!(["red"]));
}

#[test]
fn a_draft_and_a_pull_request_stay_open_until_the_default_branch_has_them() {
    let project = first_night(&["good", "draft", "sent"]);
    let mut command = project.command(GO_ON);
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", "../step.md");
    Run::of(&mut command)
        .fails(6, "auto-completed: 1 job")
        .warns("::error title=Task draft::Bernstein marked it done")
        .warns("settled once the default branch has its code");
    let summary = project.read("../step.md");
    assert!(
        summary.starts_with("## Red: 3 of 3 jobs done, 1 auto-completed, 1 open pull request"),
        "{summary}"
    );

    let third = "rm -rf ../fresh; git clone -q ../origin.git ../fresh; sdd run -C ../fresh --continue ../second --output ../third";
    project.shell(third).fails(6, "auto-completed: 1 job");
    project
        .shell("git switch -q main; for it in work agent/qa-sent; do git merge -q --squash $it; git commit -qm Squashed; done; git push -q origin main")
        .ok();
    project
        .shell(third)
        .ok()
        .says("Green: 3 of 3 jobs done")
        .never_says("pull request");
}

/// A second night, whose branch is on `origin` and has been changed there by `script`. Gives the third, in a new clone.
fn third_night_after(script: &str, has_archive: bool) -> (Sandbox, Run) {
    let project = first_night(&["good", "draft"]);
    project.sdd(GO_ON).fails(6, "auto-completed: 1 job");
    if !has_archive {
        project.shell("rm ../second/*.bundle").ok();
    }
    project.shell(&format!("cd ../fresh; {script}; git push -qf origin HEAD; cd ..; rm -rf fresh; git clone -q --depth 1 file://$PWD/origin.git fresh")).ok();
    let run = project.sdd("run -C ../fresh --continue ../second --output ../third");
    (project, run)
}

#[test]
fn a_night_goes_on_from_the_pushed_branch_as_a_person_has_left_it() {
    for has_archive in [true, false] {
        let (project, run) =
            third_night_after("echo Fixed > good.txt; git commit -qam Fix", has_archive);
        run.fails(6, "auto-completed: 1 job")
            .says("2 of 2 jobs done");
        assert_eq!(project.read("../fresh/good.txt"), "Fixed\n");

        // The job that was taken out has to be done again, and there is no Bernstein here for that.
        let (project, _) = third_night_after("git reset -q --hard HEAD~", has_archive);
        assert_eq!(project.git("-C ../fresh ls-files *.txt"), "good.txt");
        let plan = project.read("../fresh/.sdd/runtime/sdd-plan.yaml");
        assert!(
            plan.contains("Task draft") && !plan.contains("Task good"),
            "{plan}"
        );
    }
}

#[test]
fn after_a_squash_or_a_rebase_only_the_jobs_that_a_person_has_changed_are_done_again() {
    let squash = "b=$(git branch --show-current); git switch -q main; git merge -q --squash $b; git commit -qm Night; git push -q origin :$b";
    let rebase = "git switch -q main; touch more; git add more; git commit -qm More; git push -q; git switch -q -; git rebase -q main";
    let review = "git rm -q good.txt; git commit -qm Review";
    for has_archive in [true, false] {
        third_night_after(squash, has_archive)
            .1
            .ok()
            .says("2 of 2 jobs done");
        third_night_after(rebase, has_archive)
            .1
            .fails(6, "auto-completed: 1 job")
            .says("2 of 2 jobs done");

        let (project, _) = third_night_after(&format!("{review}; {squash}"), has_archive);
        assert_eq!(project.git("-C ../fresh ls-files *.txt"), "draft.txt");
        let plan = project.read("../fresh/.sdd/runtime/sdd-plan.yaml");
        assert!(
            plan.contains("Task good") && !plan.contains("Task draft"),
            "{plan}"
        );
    }
}

#[test]
fn a_job_that_was_squashed_nights_ago_stays_done_when_a_later_branch_goes() {
    let project = first_night(&["good", "sent"]);
    // With this gate the nights are red for as long as the pull request is open.
    let night = |from: &str, to: &str| {
        let clone = "rm -rf ../fresh; git clone -q --depth 1 file://$PWD/../origin.git ../fresh";
        project.shell(&format!(
            "{clone}; sdd run -C ../fresh --continue ../{from} --output ../{to} --fail-on unmerged"
        ))
    };
    let delete = "git -C ../fresh push -q origin :$(git -C ../fresh branch --show-current)";
    night("first", "second").fails(6, "unmerged: 1 job");
    let squash = "git switch -q main; git merge -q --squash work; git commit -qm Night; git push -q origin main";
    project.shell(&format!("{squash}; {delete}")).ok();
    night("second", "third").fails(6, "unmerged: 1 job");
    // The third night's branch had a commit of its own, and is thrown away.
    let mut third = project.json("show ../third");
    third["git_sha"] = json!(project.git("rev-parse agent/qa-sent"));
    project.write("../third/4000000000-checkpoint.json", third.to_string());
    project.shell(delete).ok();
    night("third", "fourth")
        .fails(6, "unmerged: 1 job")
        .says("2 of 2 jobs done");
}

#[test]
fn a_draft_that_a_person_has_finished_and_squashed_is_settled() {
    let finish = "echo Finished > draft.txt; git commit -qam Finish; git switch -q main; git merge -q --squash @{-1}
        git commit -qm Night; git push -q; git switch -q -";
    third_night_after(finish, true).1.ok().says("Green: 2 of 2");
}

#[test]
fn a_night_does_not_start_if_origin_cannot_say_what_became_of_the_last_ones_branch() {
    let project = first_night(&["good", "draft"]);
    project.sdd(GO_ON).fails(6, "auto-completed: 1 job");
    project.git("-C ../fresh remote set-url origin /nowhere");
    project
        .sdd("run -C ../fresh --continue ../second --output ../third")
        .fails(1, "the run did not start");
}

#[test]
fn a_renamed_file_counts_with_the_lines_that_changed_in_it() {
    let project = first_night(&["good"]);
    project.shell("cd ../fresh; seq 50 > long; git add long; git commit -qm Long; git push -q; git switch -qc night; git mv long moved; git commit -qm Move").ok();
    project.sdd(GO_ON).ok().says("+1 −0 in 2 files");
}

#[test]
fn a_green_night_hands_on_its_pull_requests_and_nothing_else() {
    let throw_away =
        "cd ../fresh; git switch -q main; git push -q origin :$(git rev-parse --abbrev-ref @{-1})";
    for review in ["true", throw_away] {
        let project = first_night(&["good", "sent"]);
        project.sdd(GO_ON).ok();
        project.shell(review).ok();
        // It starts afresh, and there is no Bernstein here for that.
        let third = project.sdd("run -C ../fresh --continue ../second --output ../third");
        assert_ne!(third.code, Some(0));
        let summary = project.read("../third/summary.md");
        assert!(
            summary.contains("pull/7") && !summary.contains("Task good"),
            "{summary}"
        );
    }
}

#[test]
fn with_no_archive_the_finished_jobs_come_from_origin_or_the_night_does_not_start() {
    let project = first_night(&["good"]);
    project.shell("rm ../first/*.bundle").ok();
    project.sdd(GO_ON).fails(1, "neither here nor on origin");
    project.git("push -q origin work");
    project.sdd(GO_ON).ok();
    assert_eq!(project.read("../fresh/good.txt"), "good\n");
}

#[test]
fn a_night_whose_last_archive_and_push_failed_is_gone_on_from_its_archive_before() {
    let project = first_night(&["good"]);
    let mut last = project.json("show ../first");
    last["timestamp"] = json!(4e9);
    last["git_sha"] = json!("1".repeat(40));
    last["night"] =
        json!({"has_started": true, "is_pushed": false, "archive_error": "a commit has a secret"});
    project.write("../first/4000000000-checkpoint.json", last.to_string());
    project.sdd(GO_ON).ok().warns("a commit has a secret");
    assert_eq!(project.read("../fresh/good.txt"), "good\n");
}

#[test]
fn a_night_that_was_pushed_and_lacks_its_last_archive_has_the_work_of_the_one_before() {
    let project = first_night(&["good", "sent"]);
    project.git("push -q origin work");
    let mut last = project.json("show ../first");
    last["timestamp"] = json!(4e9);
    last["night"] = json!({"has_started": true, "is_pushed": true, "archive_error": "a secret"});
    project.write("../first/4000000000-checkpoint.json", last.to_string());
    project.sdd(GO_ON).ok().warns("a secret");
    let work = project.git("-C ../fresh log --glob=refs/sdd/work --name-only");
    assert!(work.contains("sent.txt"), "{work}");
}

#[test]
fn a_merge_that_proved_nothing_in_its_night_settles_nothing_later() {
    let project = run_of(NO_PROCESS, &[task("a", "done")]);
    let embed =
        "git switch -q agent/qa-a; git init -q app; git -C app commit -q --allow-empty -m App
        git add app 2> /dev/null; git commit -qm App; rm -rf app; git switch -q main";
    project.shell(embed).ok();
    merge(&project, "a");
    project.json("checkpoint --offline --details --output ../first/");
    project
        .sdd("run --continue ../first --output ../second")
        .fails(1, "the run did not start");
    let plan = project.json("plan ../second");
    assert_eq!(column(&plan["jobs"], "task_id"), ["a"]);
}

#[test]
fn a_check_that_has_lost_its_secret_is_never_run() {
    let check = format!("! grep -q {} conf.ini", github_token());
    let signals = json!({"completion_signals": [{"type": "test_passes", "value": check}]});
    let project = run_of(NO_PROCESS, &[with(task("a", "open"), signals)]);
    project.json("checkpoint --offline --details --output ../first/");
    let refusal = "would check something else, in: Task a";
    project
        .sdd("plan ../first --output ../rest.yaml")
        .fails(1, refusal);
    assert!(project.read("../rest.yaml").contains("[REDACTED]"));
    project
        .sdd("run --continue ../first --output ../second")
        .fails(1, refusal);
}

#[test]
fn a_night_that_cannot_start_is_a_run_with_its_cause_and_hands_the_last_one_on() {
    let project = first_night(&["good"]);
    project
        .shell(&format!(
            "unset GIT_AUTHOR_EMAIL GIT_COMMITTER_EMAIL; git config --global user.useConfigOnly true; sdd {GO_ON}"
        ))
        .fails(5, "git has no name and address");
    assert_eq!(project.git("-C ../fresh branch --show-current"), "main");
    assert_eq!(
        outcomes(&project, "../second"),
        json!(["died", "did_not_start"])
    );
    project
        .sdd("list ../second --runs")
        .ok()
        .says("Git has no name and address");
    assert!(
        project
            .read("../second/junit.xml")
            .contains("Git has no name and address")
    );

    project
        .sdd("run -C ../fresh --continue ../second --output ../third")
        .ok();
    assert_eq!(project.read("../fresh/good.txt"), "good\n");
}

#[test]
fn a_subfolder_with_its_own_settings_is_where_bernstein_runs() {
    let project = Sandbox::new();
    project.write("api/bernstein.yaml", "goal: Refunds\n");
    project
        .sdd("run -C api absent.yaml --output night")
        .fails(1, "api/absent.yaml");
    assert!(!project.files("api/.sdd/sessions").is_empty());
    assert!(!project.root.join(".sdd").exists());
}

#[test]
fn what_would_waste_the_night_is_refused_and_the_folder_is_hidden_from_git() {
    let project = Sandbox::new();
    project
        .sdd("run --output out -- --wait=60")
        .fails(2, "can lose the last merge");
    project.write("../plan.yaml", "stages: [");
    project
        .sdd("run ../plan.yaml --output 'a [b]'")
        .fails(2, "is not YAML");
    project
        .sdd("run absent.yaml --output 'a [b]'")
        .fails(1, "absent.yaml");
    let server = Lookalike::start();
    project.write(".sdd/runtime/server.pid", server.pid().to_string());
    project
        .sdd("run --output 'a [b]'")
        .fails(5, "`bernstein stop`");
    assert_eq!(outcomes(&project, "'a [b]'").as_array().unwrap().len(), 3);
    assert_eq!(project.git("status --short -- :!.sdd"), "");
}

#[test]
fn junit_has_a_case_for_each_job_with_its_retries_and_any_text_stays_text() {
    let title = "A <b> & \"c\"\u{1b}\u{ffff}";
    let named = |task| with(task, json!({"title": title}));
    let failed = |id| with(task(id, "failed"), json!({"result_summary": "It broke."}));
    let tasks = [
        named(task("a", "done")),
        named(task("b", "cancelled")),
        failed("c"),
        retry("c2", "done", "c"),
        failed("d"),
        task("e", "open"),
    ];
    let project = run_of(NO_PROCESS, &tasks);
    merge(&project, "a");
    merge(&project, "c2");
    project.write(
        ".sdd/runtime/agent_logs/qa-d/qa-d.log",
        "The last </failure> words\n",
    );
    project.end_run("completed");
    project.sdd("checkpoint --offline").ok();
    project.sdd("report --output junit.xml").ok();

    let text = project.read("junit.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    let cases = xml.descendants().filter(|it| it.has_tag_name("testcase"));
    let cases = Vec::from_iter(cases.map(|case| {
        let parts = case.children().filter(|it| it.is_element());
        let parts = Vec::from_iter(parts.map(|it| it.tag_name().name()));
        format!("{}: {}", case.attribute("name").unwrap(), parts.join(" "))
    }));
    let shown = "A <b> & \"c\"\\u{1b}\u{fffd}";
    assert_eq!(
        cases,
        [
            format!("{shown}: system-out"),
            format!("{shown} (b): skipped"),
            "Task c: flakyFailure system-out".to_owned(),
            "Task d: failure system-out".to_owned(),
            "Task e: failure".to_owned(),
        ]
    );
    let mut texts = xml.descendants().filter_map(|it| it.text());
    assert!(texts.any(|it| it.contains("The last </failure> words")));
    assert!(
        text.contains(r#"tests="5" failures="2" errors="0" skipped="1""#),
        "{text}"
    );
}
