//! The report in real Chromium: light and dark, narrow and wide, and in print. Screenshots go to `target/tmp/reports/`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::isolation::isolated;
use crate::support::*;

/// What each view shows, once it has passed the checks that all must. The last is the printed one.
fn views(name: &str, project: &Sandbox) -> Vec<Value> {
    let reference = if name == "nights" { name } else { "latest" };
    project
        .sdd(&format!("report {reference} --output report.html"))
        .ok();
    let python =
        PathBuf::from(std::env::var_os("SDD_PLAYWRIGHT").expect("run scripts/live-tests.sh"))
            .join("python");
    let mut command = project.program(python);
    command
        .arg(repository().join("tests/live/browser.py"))
        .arg("report.html")
        .arg(
            Path::new(env!("CARGO_TARGET_TMPDIR"))
                .join("reports")
                .join(name),
        );
    let views: Vec<Value> = serde_json::from_value(
        Run::of(command.env("TMPDIR", std::env::temp_dir()))
            .ok()
            .json(),
    )
    .unwrap();
    for view in &views {
        let is_dark = view["view"].as_str().unwrap().starts_with("screen dark");
        let expected = json!({"requests": 1, "messages": [], "active_elements": 0, "overflows": false, "labels_overlap": false, "is_dark": is_dark});
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(view[key], *value, "{key} of {name}, {}", view["view"]);
        }
        assert!(
            view["lowest_contrast"].as_f64() >= Some(4.5),
            "{name}, {}: {}",
            view["view"],
            view["lowest_contrast"]
        );
    }
    views
}

fn shows(view: &Value, words: &str) -> bool {
    view["text"].as_str().unwrap().contains(words)
}

#[test]
fn every_kind_of_session_fits_every_view() {
    isolated(|| {
        for (name, project, words) in [
            ("died", reports::died(), "The run died"),
            ("empty", reports::empty(), "no task at all"),
            ("nights", reports::nights(24), "Jobs, run by run"),
            ("huge", reports::huge(), "Left out"),
            (
                "bernstein",
                reports::bernsteins_own(),
                "Bernstein wrote this snapshot",
            ),
        ] {
            assert!(
                views(name, &project).iter().all(|view| shows(view, words)),
                "{name}"
            );
        }
    });
}

#[test]
fn notes_are_folded_on_a_screen_and_open_in_print() {
    isolated(|| {
        let shown: Vec<bool> = views("ended", &reports::ended())
            .iter()
            .map(|view| shows(view, "One idempotency key"))
            .collect();
        assert_eq!(shown, [false, false, false, false, true]);
    });
}

#[test]
fn text_from_tasks_and_notes_stays_text() {
    isolated(|| {
        let printed = views("awkward", &reports::awkward()).pop().unwrap();
        assert_eq!(printed["title"], reports::MARKUP);
        assert!(
            [
                reports::MARKUP,
                "<img src=x> **d**",
                r"right\u{202e}left",
                "日本語"
            ]
            .iter()
            .all(|words| shows(&printed, words))
        );
    });
}
