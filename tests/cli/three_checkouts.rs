//! Three checkouts save, lose the server, take the task from each other and read, in any order.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::stand_in::StandIn;
use crate::support::*;

const AGENTS: [&str; 3] = ["a", "b", "c"];

#[derive(Debug, Clone, Copy)]
enum Step {
    Save,
    SaveInAnOutage,
    /// The reply to its next write is lost, after the server has stored it.
    SaveUnacknowledged,
    TakeOver,
    AcceptAfterARestart,
    Read,
}

fn steps() -> impl Strategy<Value = Vec<(usize, Step)>> {
    use Step::*;
    let step = prop::sample::select(vec![
        Save,
        Save,
        SaveInAnOutage,
        SaveInAnOutage,
        SaveUnacknowledged,
        TakeOver,
        TakeOver,
        AcceptAfterARestart,
        Read,
    ]);
    prop::collection::vec((0..AGENTS.len(), step), 10..16)
}

fn play(steps: &[(usize, Step)]) {
    let server = StandIn::faulty(vec![task("t", "open")], |request, state| {
        (request.body.contains("unacknowledged")
            && state
                .artifacts
                .iter()
                .all(|artifact| artifact["content"]["body"] != request.json()["body"]))
        .then(|| {
            state.answer(request);
            socket::raw("")
        })
    });
    let checkouts = AGENTS.map(|_| server.sandbox());
    let as_agent =
        |who: usize, line: &str| checkouts[who].sdd(&format!("{line} --agent {}", AGENTS[who]));
    let take_over = |who: usize| {
        as_agent(who, "takeover request t").ok();
        checkouts[who].sdd("takeover approve t").ok();
    };
    as_agent(0, "accept t").ok();
    let (mut holder, mut acknowledged) = (0, BTreeSet::new());
    // The holder's last note under its present claim, and who can see it.
    let mut expected: Option<(String, BTreeSet<usize>)> = None;

    for (at, &(who, step)) in steps.iter().enumerate() {
        match step {
            Step::Save | Step::SaveInAnOutage | Step::SaveUnacknowledged => {
                let text = format!(
                    "{at}{}",
                    if matches!(step, Step::SaveUnacknowledged) {
                        "-unacknowledged"
                    } else {
                        ""
                    }
                );
                let outage = if matches!(step, Step::SaveInAnOutage) {
                    format!("--server {}", socket::refusing_url())
                } else {
                    String::new()
                };
                let run = as_agent(
                    who,
                    &format!("note save t --json --progress {text} {outage}"),
                );
                assert!(run.code == Some(0) || who != holder, "{run:?}");
                assert!(
                    run.code != Some(0) || who == holder || !outage.is_empty(),
                    "{run:?}"
                );
                if run.code == Some(0) {
                    acknowledged.insert(text.clone());
                }
                if who == holder {
                    expected = Some((
                        text,
                        if run.json()["shared"] == true {
                            (0..AGENTS.len()).collect()
                        } else {
                            [who].into()
                        },
                    ));
                }
            }
            Step::TakeOver if who != holder => {
                take_over(who);
                (holder, expected) = (who, None);
            }
            Step::AcceptAfterARestart => {
                server.state().change(
                    "t",
                    json!({"status": "open", "claimed_by_session": null, "claimed_at": null}),
                );
                as_agent(who, "accept t").ok();
                (holder, expected) = (who, None);
            }
            Step::Read | Step::TakeOver => {
                let progress = checkouts[who].progress("t");
                if let Some((text, _)) = expected
                    .as_ref()
                    .filter(|(_, seen_by)| seen_by.contains(&who))
                {
                    assert_eq!(progress, **text);
                }
            }
        }
    }

    // Each holds the task once more, which lets it send all that it has.
    for who in (0..AGENTS.len()).map(|turn| (holder + 1 + turn) % AGENTS.len()) {
        take_over(who);
        as_agent(who, &format!("note save t --progress last-of-{who}"))
            .ok()
            .says("shared");
    }
    for checkout in checkouts.iter().chain([&server.sandbox()]) {
        let log = checkout.json("note log t")["revisions"].take();
        let texts: Vec<&str> = log
            .as_array()
            .unwrap()
            .iter()
            .map(|revision| revision["checkpoint"]["progress"].as_str().unwrap())
            .collect();
        assert!(
            acknowledged.iter().all(|text| texts.contains(&&**text)),
            "{acknowledged:?} in {texts:?}"
        );
        assert_eq!(
            (texts.len(), texts.last().unwrap().to_string()),
            (
                acknowledged.len() + AGENTS.len(),
                format!("last-of-{holder}")
            )
        );
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 8, max_shrink_iters: 30, failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_acknowledged_note_is_lost_and_all_agree_on_the_latest(steps in steps()) {
        play(&steps);
    }
}
