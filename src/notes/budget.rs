//! Cuts a result down until it fits an agent's context.

use super::accept::Accepted;
use super::inbox::Inbox;
use super::read::TaskWithNote;
use super::resume::Resumed;
use super::takeover::Takeover;
use crate::secrets::Texts;
use crate::support::words::{clip, count};

/// The budget is in bytes. Codex passes on 10,000 from a hook, and Claude Code as many characters. The rest is room for warnings.
const BUDGET: usize = 9_200;

/// How much of each note stays: next steps, entries of each other list, and characters of a text.
/// Each is tried in turn, and next steps are the last to go.
const ALLOWANCES: [(usize, usize, usize); 9] = [
    (usize::MAX, 20, 4000),
    (usize::MAX, 10, 1500),
    (usize::MAX, 5, 600),
    (usize::MAX, 2, 300),
    (30, 1, 300),
    (15, 0, 200),
    (8, 0, 160),
    (4, 0, 120),
    (2, 0, 100),
];

/// A result that has notes in it.
pub trait HasNotes: Clone {
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut TaskWithNote>;

    /// Cuts what stands beside the notes, to at most so many entries of a list and characters of a text.
    fn cut_the_rest(&mut self, _entries: usize, _characters: usize) {}

    /// Leaves a whole part out, for when cutting the notes is not enough. Returns false if none can go.
    fn leave_one_out(&mut self) -> bool {
        false
    }
}

/// Cuts `whole` until `size` says that it fits.
pub fn fit<T: HasNotes>(whole: T, size: impl Fn(&T) -> usize) -> T {
    let is_too_large = |result: &T| size(result) > BUDGET;
    let mut fitted = whole.clone();
    for allowance in ALLOWANCES {
        if !is_too_large(&fitted) {
            return fitted;
        }
        fitted = whole.clone();
        for task in fitted.tasks_mut() {
            cut(task, allowance);
        }
        fitted.cut_the_rest(allowance.1.max(1), allowance.2);
    }
    leave_parts_out(fitted, is_too_large)
}

/// Leaves out as few parts as will do. Each try renders the result, so their number is found by bisection.
fn leave_parts_out<T: HasNotes>(whole: T, is_too_large: impl Fn(&T) -> bool) -> T {
    let without = |parts: usize| {
        let mut smaller = whole.clone();
        for _ in 0..parts {
            smaller.leave_one_out();
        }
        smaller
    };
    let mut emptied = whole.clone();
    let counts: Vec<usize> = (0..).take_while(|_| emptied.leave_one_out()).collect();
    without(counts.partition_point(|parts| is_too_large(&without(*parts))))
}

fn cut(task: &mut TaskWithNote, (next_steps, others, characters): (usize, usize, usize)) {
    // The description says what the work is, so it gets as much room as several other texts.
    if let Some(description) = task
        .description
        .as_mut()
        .filter(|text| text.chars().nth(3 * characters).is_some())
    {
        *description = clip(description, 3 * characters);
        task.left_out.push("the end of the description".to_owned());
    }
    let mut texts: Vec<_> = task
        .may_be_behind
        .iter_mut()
        .chain([&mut task.title])
        .collect();
    if let Some(view) = &mut task.note {
        let note = &mut view.checkpoint;
        let freshness = &mut view.freshness;
        // A changed file is a warning, so one example of each kind always stays.
        let files = others.max(1);
        for (list, noun, most) in [
            (&mut note.next_steps, "next step", next_steps),
            (&mut note.open_questions, "open question", others),
            (&mut note.decisions, "decision", others),
            (&mut view.earlier_decisions, "earlier decision", others),
            (&mut note.files_touched, "touched file", others),
            (&mut freshness.changed_files, "changed file", files),
            (&mut freshness.missing_files, "missing file", files),
            (&mut freshness.uncommitted_files, "uncommitted file", files),
            (&mut freshness.unchecked_files, "unchecked file", files),
        ] {
            task.left_out.extend(shorten(list, most, noun));
            texts.extend(list);
        }
        if let Some(work) = &mut view.work {
            // The count of these files stays, so nothing has to be said about the cut.
            work.left_out.truncate(files);
            task.left_out
                .extend(shorten(&mut work.gone_files, files, "lost edit"));
            texts.extend(&mut work.gone_files);
            texts.extend(
                work.left_out
                    .iter_mut()
                    .flat_map(|file| [&mut file.path, &mut file.reason]),
            );
        }
        texts.push(&mut note.progress);
    }
    texts.retain(|text| text.chars().nth(characters).is_some());
    if !texts.is_empty() {
        task.left_out
            .push(format!("the end of {}", count(texts.len(), "long text")));
    }
    for text in texts {
        *text = clip(text, characters);
    }
}

/// Says what went, if anything did.
fn shorten<T>(list: &mut Vec<T>, most: usize, noun: &str) -> Option<String> {
    (list.len() > most).then(|| count(list.split_off(most).len(), noun))
}

impl HasNotes for TaskWithNote {
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut TaskWithNote> {
        std::iter::once(self)
    }
}

impl HasNotes for Accepted {
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut TaskWithNote> {
        self.task.tasks_mut()
    }
}

impl HasNotes for Resumed {
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut TaskWithNote> {
        self.task.tasks_mut()
    }

    fn cut_the_rest(&mut self, entries: usize, characters: usize) {
        let work = &mut self.work;
        let cuts = [
            shorten(&mut self.failed_attempts, entries, "failed attempt"),
            shorten(&mut self.commits_since_note, entries, "later commit"),
            shorten(&mut work.files, entries, "file name"),
            shorten(&mut work.removed, entries, "removed file"),
            shorten(&mut work.of_other_tasks, entries, "edit of another task"),
            shorten(&mut work.own_edits, entries, "edit of your own"),
            shorten(&mut work.skipped, entries, "skipped file"),
            shorten(&mut work.not_brought, entries, "thing that did not come"),
            shorten(&mut work.commits, entries, "commit"),
        ];
        self.task.left_out.extend(cuts.into_iter().flatten());
        let failures = self.failed_attempts.iter_mut();
        let reasons = failures.filter_map(|failure| failure.reason.as_mut());
        let commits = self.commits_since_note.iter_mut();
        let subjects = commits.map(|commit| &mut commit.subject);
        let mut cut = |text: &mut String| *text = clip(text, characters);
        reasons.chain(subjects).for_each(&mut cut);
        work.each_text(&mut cut);
    }
}

impl HasNotes for Takeover {
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut TaskWithNote> {
        self.task.tasks_mut()
    }
}

impl HasNotes for Inbox {
    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut TaskWithNote> {
        self.tasks.iter_mut().map(|entry| &mut entry.task)
    }

    fn leave_one_out(&mut self) -> bool {
        if self.held_by_others.pop().is_some() {
            return true;
        }
        let was_task = self.tasks.pop().is_some();
        self.tasks_left_out += usize::from(was_task);
        let was_ready = self.ready.as_mut().is_some_and(|ready| {
            ready.has_more = true;
            ready.tasks.pop().is_some()
        });
        was_task
            || was_ready
            || self.takeovers.pop().is_some()
            || self.unsaved_notes.pop().is_some()
    }
}
