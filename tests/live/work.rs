//! Captures in the repositories that need more than plain git, and plans as Bernstein's own loader reads them.

use serde_json::{Value, json};

use crate::support::bernstein::installed;
use crate::support::*;

/// Saves in the project, and resumes in a worktree beside it.
fn hand_over(project: &Sandbox, edits: &str) {
    project.write_journal(&[held("t", "a")]);
    project
        .shell(&format!("git worktree add -q ../there; {edits}"))
        .ok();
    project
        .sdd("note save --offline --agent a --progress Half")
        .ok()
        .says("captured as");
    project
        .sdd("resume --offline --agent a -C ../there")
        .ok()
        .says("Restored");
}

#[test]
fn a_large_file_store_gets_the_content_and_git_the_pointer() {
    let project = Sandbox::new();
    project
        .shell("git lfs install --local; git lfs track '*.bin'; echo One > old.bin; git add -A; git commit -qm LFS")
        .ok();
    hand_over(&project, "echo Two > old.bin; echo New > new.bin");
    assert_eq!(
        [
            project.read("../there/old.bin"),
            project.read("../there/new.bin")
        ],
        ["Two\n", "New\n"]
    );
    project
        .shell("git show $(git for-each-ref --format='%(objectname)' refs/sdd):new.bin")
        .ok()
        .says("oid sha256:");
    project
        .sdd("resume --offline --agent a -C ../there")
        .ok()
        .says("has the work already");
}

#[test]
fn a_file_under_a_new_rule_for_a_large_file_store_arrives_as_its_content() {
    let team = team::Team::after("git lfs install; git lfs track '*.bin'; commit");
    team.ok("a", "git lfs track '*.dat'; echo Large > new.dat; give");
    team.ok("b", "take");
    assert_eq!(team.read("b", "new.dat"), "Large\n");
}

#[test]
fn newer_formats_and_unusual_settings_carry_work_too() {
    for set_up in [
        "git init -q --object-format=sha256",
        "git init -q --ref-format=reftable",
        "git init -q; git config core.autocrlf true; git config core.safecrlf true",
        "git init -q; git config core.splitIndex true; git config status.showUntrackedFiles no; git config commit.gpgSign false",
        "git init -q; git config core.fileMode false; git config core.quotePath false; git config diff.renames copies",
    ] {
        let project = Sandbox::without_git();
        project
            .shell(&format!(
                r"{set_up}; printf 'One\r\n' | tee edited > deleted; git add -A; git commit -qm One"
            ))
            .ok();
        hand_over(
            &project,
            r"printf 'Two\r\n' | tee edited > new; rm deleted; git -C ../there commit -q --allow-empty -m Newer",
        );
        assert_eq!(
            project.git("-C ../there status --short -uall"),
            "D deleted\n M edited\n?? new",
            "{set_up}"
        );
        assert_eq!(project.read("../there/new"), "Two\r\n", "{set_up}");
    }
}

#[test]
fn bernstein_reads_any_text_and_every_dependency_of_a_plan() {
    let mut texts: Vec<String> =
        serde_json::from_value(read_json(fixture("awkward-titles.json"))).unwrap();
    texts.extend(
        [
            "yes",
            "1:30",
            "~",
            "- a: b # c",
            "Same",
            "same",
            "Same",
            "a\u{85}b\u{2028}c\u{ffff}",
            " lead\n\ntrail \n",
        ]
        .map(String::from),
    );
    let job = |(at, text): (usize, &String)| {
        // Each waits on the next, so the plan has to turn them round.
        let next = (at + 1 < texts.len()).then(|| format!("t{}", at + 1));
        with(
            task(&format!("t{at}"), "open"),
            json!({"title": text, "description": text, "depends_on": next.as_slice()}),
        )
    };
    let project = Sandbox::new();
    project.write_journal(&texts.iter().enumerate().map(job).collect::<Vec<_>>());
    let planned = project.json("plan --offline --output rest.yaml")["jobs"].take();

    let load = "import json, pathlib; from bernstein.core.planning.plan_loader import load_plan; \
                from bernstein.core.orchestration.manager_parsing import _resolve_depends_on as resolve; \
                tasks = load_plan(pathlib.Path('rest.yaml'))[1]; resolve(tasks); \
                print(json.dumps([[t.id, t.title, t.description, t.depends_on] for t in tasks]))";
    let loaded: Value = Run::of(project.program(installed("python")).args(["-c", load]))
        .ok()
        .json();
    for (at, text) in texts.iter().rev().enumerate() {
        assert_eq!(
            [&loaded[at][1], &loaded[at][2]],
            [&planned[at]["title"], &planned[at]["description"]]
        );
        assert!(
            [1, 2]
                .iter()
                .all(|field| loaded[at][field].as_str().unwrap().starts_with(text)),
            "{}",
            loaded[at]
        );
        assert_eq!(
            loaded[at][3],
            json!(
                at.checked_sub(1)
                    .map(|before| &loaded[before][0])
                    .as_slice()
            )
        );
    }
    project.write_journal(&[
        with(task("a", "open"), json!({"title": "Same", "role": "qa"})),
        with(
            task("b", "open"),
            json!({"title": "Same", "depends_on": ["a"], "priority": 9}),
        ),
    ]);
    project.sdd("plan --offline --output rest.yaml").ok();
    Run::of(
        project
            .program(installed("bernstein"))
            .args(["plan", "validate", "rest.yaml"]),
    )
    .ok();
}

#[cfg(target_os = "linux")]
mod clocks {
    use super::*;
    use crate::support::team::{Team, shift_clock};

    fn at(offset: &str, script: &str) -> String {
        format!("{}; {script}", shift_clock(offset))
    }

    #[test]
    fn a_clock_that_steps_back_between_two_saves_does_not_reorder_them() {
        let team = Team::new();
        team.ok("a", "echo First > new; save");
        team.ok("a", &at("-1h", "echo Second > new; save; give --no-work"));
        assert_eq!(team.take("b")["is_later_than_note"], false);
        assert_eq!(team.read("b", "new"), "Second\n");
    }

    #[test]
    fn automatic_captures_expire_by_themselves_but_for_a_tasks_current_one() {
        let team = Team::new();
        let causes = || {
            let listed = team.json("a", "sdd work list")["captures"].take();
            column(&listed, "cause").join(" ")
        };
        team.ok(
            "a",
            "git branch other; echo 1 > new; save; echo 2 > new; stop; echo 3 > new; stop; git stash -qu",
        );
        team.ok(
            "a",
            &at("+13d", "git switch -q other; echo 1 > other; stop"),
        );
        assert_eq!(causes(), "hook hook hook note before_task");
        team.ok("a", &at("+15d", "echo 2 > other; stop"));
        assert_eq!(causes(), "hook hook hook note");
        team.ok(
            "a",
            "rm other; git switch -q main; git gc -q --prune=now; sdd resume",
        );
        assert_eq!(team.read("a", "new"), "3\n");
    }
}
