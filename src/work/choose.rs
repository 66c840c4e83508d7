//! Chooses a task's current capture. Nothing here reads git, a file or a clock.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use super::stored::Capture;

/// The last state of one checkout's work on the job.
pub struct Candidate<'a> {
    pub capture: &'a Capture,
    /// It has only the files that its checkout was given.
    pub adds_nothing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// No other checkout has left work on the job.
    Only,
    /// Its checkout had all the other work.
    GoesOnFromAll,
    /// The other checkouts added nothing to what they were given.
    OthersAddNothing,
    /// The work has forked, and this side was taken up last.
    TakenUpLast,
    /// The later work was begun without it.
    CameFirst,
    /// The caller named it.
    Named,
}

#[derive(Debug, PartialEq)]
pub struct Choice {
    /// These are places in the list of candidates.
    pub current: usize,
    /// They have work that the current capture does not go on from.
    pub others: Vec<usize>,
    pub reason: Reason,
}

/// The `candidates` are in the order of their claims, oldest first.
pub fn choose(candidates: &[Candidate<'_>]) -> Option<Choice> {
    let places = 0..candidates.len();
    let is_replaced = |place: &usize| {
        let mut others = places.clone().filter(|other| other != place);
        others.any(|other| replaces(candidates, other, *place))
    };
    let mut heads: Vec<usize> = places.clone().filter(|place| !is_replaced(place)).collect();
    if heads.is_empty() {
        heads.extend(places.last());
    }
    let hand_overs = |place: usize| candidates[place].capture.history().hand_overs;
    heads.sort_by_key(|place| (is_idle(candidates, *place), Reverse(hand_overs(*place))));

    let (&current, rest) = heads.split_first()?;
    let mut others = rest.to_vec();
    others.retain(|place| !is_idle(candidates, *place));
    let reason = match others.first() {
        None if candidates.len() == 1 => Reason::Only,
        None if rest.is_empty() => Reason::GoesOnFromAll,
        None => Reason::OthersAddNothing,
        Some(other) if hand_overs(*other) < hand_overs(current) => Reason::TakenUpLast,
        Some(_) => Reason::CameFirst,
    };
    Some(Choice {
        current,
        others,
        reason,
    })
}

/// A capture that adds nothing still counts if it alone carries on some work that it was given.
fn is_idle(candidates: &[Candidate<'_>], place: usize) -> bool {
    let with_work = || (0..candidates.len()).filter(|other| !candidates[*other].adds_nothing);
    let is_carried_on =
        |given| with_work().any(|other| other != given && replaces(candidates, other, given));
    let mut given = with_work().filter(|other| replaces(candidates, place, *other));
    candidates[place].adds_nothing && given.all(is_carried_on)
}

/// A capture replaces another only if its checkout had that one. Of two that had each other, the later one does.
fn replaces(candidates: &[Candidate<'_>], place: usize, other_place: usize) -> bool {
    let one = candidates[place].capture;
    let other = candidates[other_place].capture;
    let is_later = place > other_place;
    // A checkout that had no record of its history yet has at least had its own agent's work.
    let is_own_later_work = is_later && !other.has_facts() && one.agent == other.agent;
    is_own_later_work || (had(one, other) && (is_later || !had(other, one)))
}

fn had(one: &Capture, other: &Capture) -> bool {
    let by_files_alone = !one.has_facts() || !other.has_facts();
    one.history().includes(&other.history()) || (by_files_alone && one.lists_files_of(other))
}

#[cfg(test)]
mod tests {
    use super::super::facts::{FORMAT_VERSION, WorkFacts};
    use super::super::history::{CaptureMark, History};
    use super::*;

    /// `b2 a1 +1` is capture 2 of stint b, which has had capture 1 of stint a, after one hand-over. A `=` says that it
    /// adds nothing, and `v1` that it has no facts.
    fn capture(description: &str) -> Capture {
        let words: Vec<&str> = description.split(' ').collect();
        let tree = |name: &str| name.repeat(20);
        let mut capture = Capture {
            commit: words[0].to_owned(),
            tree: tree(words[0]),
            agent: words[0][..1].to_owned(),
            ..Capture::default()
        };
        let mut goes_on_from = History::default();
        for word in words[1..].iter().filter(|word| !["=", "v1"].contains(word)) {
            let (stint, number) = word.split_at(1);
            if stint == "+" {
                goes_on_from.hand_overs = number.parse().unwrap();
                continue;
            }
            let mark = CaptureMark {
                order: number.parse().unwrap(),
                commit: (*word).to_owned(),
            };
            goes_on_from.add(stint, mark);
            capture.earlier_trees.push(tree(word));
        }
        if !words.contains(&"v1") {
            capture.facts.format_version = FORMAT_VERSION;
            capture.facts.order = words[0][1..].parse().unwrap();
            capture.facts.work = Some(WorkFacts {
                stint: capture.agent.clone(),
                goes_on_from,
                ..WorkFacts::default()
            });
        }
        capture
    }

    #[test]
    fn the_current_capture_is_chosen_by_what_went_on_from_what() {
        use Reason::*;
        let cases: [(&[&str], &str, &[&str], Reason); 15] = [
            (&["a1"], "a1", &[], Only),
            (&["a1", "b2 a1 +1"], "b2", &[], GoesOnFromAll),
            // The clock of the later claim was behind.
            (&["b2 a1 +1", "a1"], "b2", &[], GoesOnFromAll),
            // The task came back.
            (&["a3 b2 +2", "b2 a1 +1"], "a3", &[], GoesOnFromAll),
            // B never had A's work, since it did not resume or met a conflict.
            (&["a1", "b2"], "a1", &["b2"], CameFirst),
            (&["a1", "b2", "c3 a1 +1"], "c3", &["b2"], TakenUpLast),
            // A went on after its task was taken over.
            (&["a3", "b2 a1 +1"], "b2", &["a3"], TakenUpLast),
            // B handed the task back untouched, and A went on without resuming.
            (&["b2 a1 +1 =", "a3"], "a3", &[], OthersAddNothing),
            (&["a1", "b2 a1 +1 ="], "b2", &[], GoesOnFromAll),
            (
                &["a1", "b2 a1 +1 =", "c3 a1 +1"],
                "c3",
                &[],
                OthersAddNothing,
            ),
            // C only passed on the work of B, which A never had.
            (
                &["b2 a1 +1", "a3", "c4 a1 b2 +2 ="],
                "c4",
                &["a3"],
                TakenUpLast,
            ),
            (&["a1 v1", "a2"], "a2", &[], GoesOnFromAll),
            (&["a1 v1", "b2 a1 +1"], "b2", &[], GoesOnFromAll),
            (&["a1", "b2 a1 v1"], "b2", &[], GoesOnFromAll),
            (&["a1 v1", "b2"], "a1", &["b2"], CameFirst),
        ];
        for (descriptions, current, others, reason) in cases {
            let captures: Vec<Capture> = descriptions.iter().map(|text| capture(text)).collect();
            let candidates: Vec<Candidate<'_>> = (captures.iter().zip(descriptions))
                .map(|(capture, text)| Candidate {
                    capture,
                    adds_nothing: text.contains('='),
                })
                .collect();
            let choice = choose(&candidates).unwrap();
            let name = |place: &usize| captures[*place].commit.as_str();
            let named_others: Vec<&str> = choice.others.iter().map(name).collect();
            assert_eq!(
                (name(&choice.current), &named_others[..], choice.reason),
                (current, others, reason),
                "{descriptions:?}"
            );
        }
        assert_eq!(choose(&[]), None);
    }
}
