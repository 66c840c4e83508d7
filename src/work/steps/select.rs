//! Chooses the steps that `undo` or `redo` reverses. This reads nothing but the list of steps, oldest first.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::{Author, Step};
use crate::git::CommitId;
use crate::work::capture::Cause;

pub struct Steps<'a> {
    all: &'a [Step],
    taken_back: HashSet<&'a CommitId>,
}

/// What is reversed by one write.
pub struct Selection<'a> {
    /// Each is a row of steps with no other between them. The oldest comes first.
    pub spans: Vec<&'a [Step]>,
    /// Those of their steps that count as taken back afterwards.
    pub steps: Vec<&'a Step>,
}

impl<'a> Steps<'a> {
    /// An undo that has been reversed in its turn takes nothing back, so the latest steps are settled first.
    pub fn new(all: &'a [Step]) -> Self {
        let mut taken_back = HashSet::new();
        for step in all.iter().rev() {
            if !taken_back.contains(&step.after) {
                taken_back.extend(step.reverses());
            }
        }
        Self { all, taken_back }
    }

    pub fn is_taken_back(&self, step: &Step) -> bool {
        self.taken_back.contains(&step.after)
    }

    pub fn named(&self, capture: &CommitId) -> Option<&'a Step> {
        self.all.iter().rfind(|step| step.after == *capture)
    }

    /// The last of the steps that stand, and are no undo or redo, for which `is_meant` holds.
    pub fn last(&self, is_meant: impl Fn(&Step) -> bool) -> Option<&'a Step> {
        self.all
            .iter()
            .rfind(|step| self.is_action(step) && is_meant(step))
    }

    /// The caller's last undo that stands, unless the author of what it took back has done something new since.
    pub fn to_redo(&self, session: Option<&str>) -> Option<&'a Step> {
        let is_undo = |step: &Step| step.cause() == Some(Cause::Undo) && !self.is_taken_back(step);
        let at = self
            .all
            .iter()
            .rposition(|it| is_undo(it) && is_callers(it, session))?;
        let undo = &self.all[at];
        let authors = self.reversed_by(undo).pop().map(Step::session);
        let is_new = |step: &Step| {
            step.reverses().is_empty() && is_callers(step, None) && Some(step.session()) == authors
        };
        (!self.all[at..].iter().any(is_new)).then_some(undo)
    }

    /// The actions that an undo took back, or that a redo brought back.
    pub fn reversed_by(&self, reversal: &Step) -> Vec<&'a Step> {
        let direct = self
            .all
            .iter()
            .filter(|it| reversal.reverses().contains(&it.after));
        let actions = |step: &'a Step| match step.reverses() {
            [] => vec![step],
            _ => self.reversed_by(step),
        };
        direct.flat_map(actions).collect()
    }

    /// `step`, with the other steps of its call.
    pub fn action_of(&self, step: &Step) -> Selection<'a> {
        let call = |step: &Step| step.call().map(|call| call.began_at);
        self.select(|other| {
            let is_of_call = call(step).is_some() && call(other) == call(step);
            other.after == step.after || (is_of_call && self.is_action(other))
        })
    }

    pub fn turn_of(&self, step: &Step) -> Selection<'a> {
        let is_rivals = |other: &Step| {
            let is_later = step.turn().is_some_and(|turn| other.at > turn.began_at);
            is_later && other.session() != step.session() && is_callers(other, step.session())
        };
        self.select(|other| {
            self.is_action(other) && (other.turn() == step.turn() || is_rivals(other))
        })
    }

    fn is_action(&self, step: &Step) -> bool {
        step.reverses().is_empty() && !self.is_taken_back(step)
    }

    /// A merge or a rebase is one step from its start to its end. A span ends with a step that stops git from ignoring
    /// files, since only the captures from there on have them.
    fn select(&self, is_meant: impl Fn(&Step) -> bool) -> Selection<'a> {
        let mut ranges: Vec<RangeInclusive<usize>> = Vec::new();
        let all = self.all.iter().enumerate();
        for (at, step) in all.filter(|(_, step)| is_meant(step)) {
            let begun = || self.all[..at].iter().rposition(|it| it.begins_operation);
            let mut start = step.ends_operation.then(begun).flatten().unwrap_or(at);
            let ended = || (at..self.all.len()).find(|it| self.all[*it].ends_operation);
            let mut end = step.begins_operation.then(ended).flatten().unwrap_or(at);
            let reach = |end: usize| end + usize::from(self.all[end].unignored.is_empty());
            while let Some(earlier) = ranges.pop_if(|earlier| reach(*earlier.end()) >= start) {
                start = start.min(*earlier.start());
                end = end.max(*earlier.end());
            }
            ranges.push(start..=end);
        }
        let spans: Vec<&[Step]> = ranges.into_iter().map(|range| &self.all[range]).collect();
        let steps = spans.iter().copied().flatten();
        Selection {
            steps: steps
                .filter(|it| is_meant(it) || self.is_action(it))
                .collect(),
            spans,
        }
    }
}

/// Whether a command with no id may mean `step`. An agent answers for its own `session`, and a person for all of them.
pub fn is_callers(step: &Step, session: Option<&str>) -> bool {
    match (&step.author, session) {
        (Author::Hand, _) => false,
        (_, None) => true,
        (Author::Tool { rivals, .. }, Some(id)) if rivals.iter().any(|it| it == id) => true,
        _ => step.session() == session,
    }
}
