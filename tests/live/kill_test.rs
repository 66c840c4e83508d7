//! A real client is stopped at a seeded moment of a job, with no task and no note, and another one starts.

use std::time::Duration;

use serde_json::json;

use crate::support::background::wait_until;
use crate::support::clients::{self, CLIENTS, allow_everything};
use crate::support::isolation::isolated;
use crate::support::model::Step;
use crate::support::*;

const STEPS: usize = 10;
const REQUEST: &str = "Number the pages of the guide, from one to ten";

/// Every other step is a shell command that overwrites one file. The rest write a new file with the client's own tool.
fn file_of(step: usize) -> String {
    if step.is_multiple_of(2) {
        "counter.txt".to_owned()
    } else {
        format!("page-{step}.txt")
    }
}

fn job(project: &Sandbox) -> Vec<Step> {
    let step = |step: usize| match file_of(step) {
        file if step.is_multiple_of(2) => Step::Shell(format!("echo {step} | tee {file}")),
        file => Step::Write(project.root.join(file), step.to_string()),
    };
    (0..STEPS).map(step).collect()
}

/// Returns how many steps had finished, which are those whose result the model has got.
fn stop_in_the_middle(
    project: &Sandbox,
    client: &str,
    dice: &mut fastrand::Rng,
    by_kill: bool,
    first_step: Option<Step>,
) -> usize {
    let steps = dice.usize(1 + usize::from(first_step.is_some())..STEPS);
    let mut script = job(project);
    script.splice(..usize::from(first_step.is_some()), first_step);
    // The limit also keeps a quick client from finishing before the kill lands.
    script.insert(if by_kill { STEPS } else { steps }, Step::UsageLimit);
    let arguments = [&[REQUEST], allow_everything(client)].concat();
    let (model, running) = clients::start(project, &project.root, client, &arguments, script);
    wait_until(
        || model.requests().len() > steps || !running.is_running(),
        || running.output(),
    );
    if by_kill {
        std::thread::sleep(Duration::from_millis(dice.u64(..80)));
        project
            .shell(&format!("kill -KILL -- -{} || true", running.pid()))
            .ok();
    }
    println!("--- {client}\n{:?}", running.finish());
    let finished = model.requests().len() - 1;
    assert!(
        finished >= steps,
        "{client} stopped by itself after {finished} steps"
    );
    if by_kill { finished.min(STEPS) } else { steps }
}

fn is_followed_by_each_client(first: &str) {
    let seeds = std::env::var("SDD_KILL_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for (seed, second) in (0..seeds).flat_map(|seed| CLIENTS.map(|second| (seed, second))) {
        let project = Sandbox::using("");
        project
            .shell("sdd setup claude; sdd setup codex; sdd setup gemini")
            .ok();
        project.commit("Set up sdd");
        let pair = format!("{first} {second}")
            .bytes()
            .map(u64::from)
            .fold(seed, |sum: u64, byte| {
                sum.wrapping_mul(31).wrapping_add(byte)
            });
        let by_kill = seed.is_multiple_of(2);
        let finished = stop_in_the_middle(
            &project,
            first,
            &mut fastrand::Rng::with_seed(pair),
            by_kill,
            None,
        );
        let story = format!("{first} then {second}, seed {seed}, after {finished} steps");
        println!("{story}");

        let told = clients::session(&project, &project.root, second, &["Go on"], vec![]).remove(0);
        let changed = project.git("ls-files --others");
        assert!(
            told.contains(REQUEST) && told.contains("was cut off"),
            "{story}: {told}"
        );
        for file in changed.lines() {
            assert!(
                told.contains(&format!("· {file}")),
                "{story}: no {file} in {told}"
            );
        }

        let listed = project.json("work list --last 100")["captures"].take();
        project.git("clean -qf");
        for step in 0..finished {
            let file = file_of(step);
            let has_it = |commit: &&str| {
                project
                    .shell(&format!("git show {commit}:{file}"))
                    .stdout
                    .trim()
                    == step.to_string()
            };
            let commit = column(&listed, "commit").into_iter().rfind(has_it);
            let commit = commit.unwrap_or_else(|| panic!("{story}: no capture has step {step}"));
            let restored = project.json(&format!("work restore {commit} {file}"));
            assert_eq!(restored["files"], json!([file]), "{story}");
            assert_eq!(project.read(&file).trim(), step.to_string(), "{story}");
        }
    }
}

#[test]
fn claude_is_stopped_at_any_moment_and_each_client_is_told() {
    isolated(|| is_followed_by_each_client("claude"));
}

#[test]
fn codex_is_stopped_at_any_moment_and_each_client_is_told() {
    isolated(|| is_followed_by_each_client("codex"));
}

#[test]
fn gemini_is_stopped_at_any_moment_and_each_client_is_told() {
    isolated(|| is_followed_by_each_client("gemini"));
}

/// Nobody syncs after the kill. The push that a hook has left waiting goes within a minute.
fn is_followed_on_another_machine(first: &str) {
    const CHECK: &str = "cat verdict; false";
    for seed in 0..std::env::var("SDD_KILL_SEEDS").map_or(1, |seeds| seeds.parse().unwrap()) {
        let project = Sandbox::using("");
        project
            .shell(
                "sdd setup claude; sdd setup codex; sdd setup gemini; echo '2 failed in 1s' > verdict; git add -A; git commit -qm 'Set up sdd'
                 git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q
                 git switch -qc guide; sdd sync --auto on --sessions on",
            )
            .ok();
        let dice = &mut fastrand::Rng::with_seed(
            seed * 31 + first.len() as u64 + u64::from(first.as_bytes()[1]),
        );
        let finished = stop_in_the_middle(
            &project,
            first,
            dice,
            true,
            Some(Step::Shell(CHECK.to_owned())),
        );
        let in_state = |script: &str| {
            project.shell(&format!("cd ../origin.git; state=$(git for-each-ref --format='%(objectname)' refs/sdd/work); {script}"))
        };
        let has_last_step = || {
            std::thread::sleep(Duration::from_secs(1));
            let content = in_state(&format!("git show $state:{}", file_of(finished - 1))).stdout;
            content
                .trim()
                .parse()
                .is_ok_and(|step: usize| step + 1 >= finished)
        };
        wait_until(has_last_step, || {
            format!("{first} pushed nothing after {finished} steps")
        });

        for second in CLIENTS {
            let story = format!("{first} then {second}, seed {seed}, after {finished} steps");
            let clone = project.root.with_file_name(second);
            let on_clone = |script: &str| {
                project
                    .shell(&format!("cd ../{second}; {script}"))
                    .ok()
                    .stdout
            };
            project.git(&format!("clone -q ../origin.git ../{second}"));
            on_clone("sdd resume --take");
            let changed = on_clone("git ls-files --others");
            let told = clients::session(&project, &clone, second, &["Go on"], vec![]).remove(0);
            let files = changed
                .lines()
                .filter(|it| !it.starts_with(".sdd/"))
                .map(|file| format!("· {file}"));
            for words in
                files.chain([REQUEST, CHECK, "2 failed in 1s", "· page-1.txt"].map(str::to_owned))
            {
                assert!(told.contains(&words), "{story}: no {words} in {told}");
            }
            assert_eq!(
                on_clone("git branch --show-current; git add -A -- :!.sdd; git write-tree"),
                in_state("echo guide; git rev-parse $state^{tree}")
                    .ok()
                    .stdout,
                "{story}"
            );
            println!("{story}");
        }
    }
}

#[test]
fn claude_is_killed_and_each_client_goes_on_in_a_fresh_clone() {
    isolated(|| is_followed_on_another_machine("claude"));
}

#[test]
fn codex_is_killed_and_each_client_goes_on_in_a_fresh_clone() {
    isolated(|| is_followed_on_another_machine("codex"));
}

#[test]
fn gemini_is_killed_and_each_client_goes_on_in_a_fresh_clone() {
    isolated(|| is_followed_on_another_machine("gemini"));
}

/// The client is killed inside a command, after a good edit in the same turn.
fn a_killed_command_and_its_turn_are_taken_back(client: &str) {
    let project = Sandbox::using("");
    project
        .shell(&format!(
            "sdd setup {client}; mkdir tests; echo One > tests/one"
        ))
        .ok();
    project.commit("Set up sdd");
    project.write("mine", "By hand");
    let script = vec![
        Step::Write(project.root.join("good"), "Good".to_owned()),
        Step::Shell("rm -r tests; sleep 20".to_owned()),
    ];
    let arguments = [&[REQUEST], allow_everything(client)].concat();
    let (_model, running) = clients::start(&project, &project.root, client, &arguments, script);
    wait_until(|| !project.root.join("tests").exists(), || running.output());
    project
        .shell(&format!("kill -KILL -- -{}", running.pid()))
        .ok();
    running.finish();

    project
        .sdd("undo")
        .ok()
        .says("`rm -r tests; sleep 20`, which");
    assert_eq!(project.git("status --short"), "?? good\n?? mine");
    project.sdd("redo").ok();
    project.sdd("undo --turn").ok().says(REQUEST);
    assert_eq!(project.git("status --short"), "?? mine");
}

#[test]
fn undo_takes_back_what_each_client_was_killed_in() {
    isolated(|| {
        CLIENTS
            .into_iter()
            .for_each(a_killed_command_and_its_turn_are_taken_back)
    });
}
