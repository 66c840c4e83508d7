//! Chooses a task's current capture. Nothing here reads git, a file or a clock.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use super::capture::Capture;
use super::track::Progress;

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

pub struct Choice<'a, T> {
    pub current: &'a T,
    /// They have work that the current capture does not go on from.
    pub others: Vec<&'a T>,
    pub reason: Reason,
}

/// `work` has the last capture of each track, in the order of their claims, oldest first.
pub fn choose<T>(work: &[T], capture_of: fn(&T) -> &Capture) -> Option<Choice<'_, T>> {
    let candidates = &Vec::from_iter(work.iter().map(capture_of));
    let places = 0..candidates.len();
    let is_replaced = |place: &usize| {
        let mut others = places.clone().filter(|other| other != place);
        others.any(|other| replaces(candidates, other, *place))
    };
    let mut heads: Vec<usize> = places.clone().filter(|place| !is_replaced(place)).collect();
    if heads.is_empty() {
        heads.extend(places.last());
    }
    let hand_overs = |place: usize| candidates[place].vector().hand_overs;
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
        current: &work[current],
        others: others.iter().map(|place| &work[*place]).collect(),
        reason,
    })
}

/// Whether other work has gone on from the candidate at `place`, so that no choice depends on that any more.
pub fn is_superseded(candidates: &[&Capture], place: usize) -> bool {
    let adds_work = |other: &usize| candidates[*other].progress() == Progress::Changed;
    let mut with_work = (0..candidates.len()).filter(adds_work);
    with_work.any(|other| other != place && replaces(candidates, other, place))
}

/// A capture that adds nothing still counts if it alone carries on some work that it was given.
fn is_idle(candidates: &[&Capture], place: usize) -> bool {
    let adds_work = |place: &usize| candidates[*place].progress() == Progress::Changed;
    let with_work = (0..candidates.len()).filter(adds_work);
    let mut given = with_work.filter(|other| replaces(candidates, place, *other));
    !adds_work(&place) && given.all(|other| is_superseded(candidates, other))
}

/// A capture replaces another only if its checkout had that one. Of two that had each other, the later one does.
fn replaces(candidates: &[&Capture], place: usize, other_place: usize) -> bool {
    let one = candidates[place].vector();
    let other = candidates[other_place].vector();
    one.includes(&other) && (place > other_place || !other.includes(&one))
}

#[cfg(test)]
mod tests {
    use super::super::capture::WorkFacts;
    use super::super::vector::CaptureMark;
    use super::*;

    /// `b2 a1 +1` is capture 2 of track b, which has had capture 1 of track a, after one hand-over. A `=` says that it
    /// adds nothing.
    fn capture(description: &str) -> Capture {
        let mut words = description.split(' ').map(|word| word.split_at(1));
        let (track, order) = words.next().unwrap();
        let mut work = WorkFacts {
            track: track.to_owned(),
            ..WorkFacts::default()
        };
        for word in words {
            match word {
                ("=", _) => work.progress = Progress::AsGiven,
                ("+", times) => work.goes_on_from.hand_overs = times.parse().unwrap(),
                (track, order) => {
                    let mark = CaptureMark {
                        order: order.parse().unwrap(),
                        edition: None,
                        commit: Default::default(),
                    };
                    work.goes_on_from.add(track, mark);
                }
            }
        }
        let mut capture = Capture::default();
        capture.facts.order = order.parse().unwrap();
        capture.facts.work = Some(work);
        capture
    }

    #[test]
    fn the_current_capture_is_chosen_by_what_went_on_from_what() {
        use Reason::*;
        let cases: [(&[&str], &str, &[&str], Reason); 11] = [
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
        ];
        for (descriptions, current, others, reason) in cases {
            let work = Vec::from_iter(descriptions.iter().map(|text| (&text[..2], capture(text))));
            let choice = choose(&work, |it| &it.1).unwrap();
            let named_others: Vec<&str> = choice.others.iter().map(|it| it.0).collect();
            assert_eq!(
                (choice.current.0, &named_others[..], choice.reason),
                (current, others, reason),
                "{descriptions:?}"
            );
        }
        assert!(choose::<Capture>(&[], |it| it).is_none());
    }
}
