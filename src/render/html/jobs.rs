//! Jobs as the report lists them: one by one, and as a chain.

use super::{Look, line, text};
use crate::render::{job, note, task, units};
use crate::run::chain;
use crate::run::overview::Overview;
use crate::run::report::Report;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::job::JobRow;
use crate::support::error::Result;
use crate::support::words::{count, without_colour};
use crate::tasks::{CodeState, Job, Task};

const LONGEST_TEXT: usize = 2000;
const MOST_ENTRIES: usize = 20;
const MOST_IN_CHAIN: usize = 12;

/// A job in one line.
pub struct Heading {
    pub look: Look,
    pub title: String,
    /// Its state, holder and id.
    pub facts: String,
    /// The page of its pull request or of its merge.
    pub url: Option<String>,
}

pub struct JobEntry {
    pub heading: Heading,
    /// Each comes with its name.
    pub parts: Vec<(String, Part)>,
}

pub enum Part {
    Paragraph(String),
    List(Vec<String>),
}

impl Heading {
    pub fn of(job: &Job<'_>, overview: &Overview<'_>) -> Self {
        let row = JobRow::of(job, overview);
        let mut facts = vec![task::state(&row).replace('_', " ")];
        facts.extend(units::attempt(row.attempt));
        facts.extend(row.holder.map(|it| units::agent(it, row.holder_alive)));
        facts.extend(job.task.is_carried.then(|| "earlier run".to_owned()));
        facts.push(row.task_id.to_owned());
        let facts = Vec::from_iter(facts.iter().map(|fact| line(fact, 60)));
        Self {
            look: Look::of_group(row.group),
            title: line(&units::title(row.title), 300),
            facts: facts.join(" · "),
            url: job::url(job, overview.state),
        }
    }

    /// For a file of Bernstein's, which has only an id or only a title.
    pub fn bare(look: Look, name: &str) -> Self {
        Self {
            look,
            title: line(&units::title(name), 300),
            facts: look.name.to_owned(),
            url: None,
        }
    }
}

impl JobEntry {
    pub fn of(job: &Job<'_>, overview: &Overview<'_>, report: &Report) -> Result<Self> {
        let mut entry = Self {
            heading: Heading::of(job, overview),
            parts: Vec::new(),
        };
        let description = job.attempts().find_map(|it| it.extras.description.clone());
        entry.paragraph("Description", description);
        let result = job.task.result_summary.as_deref();
        entry.paragraph("Result", result.map(without_colour));
        if let Some(code) = &job.task.code {
            let is_known = code.state != CodeState::Unknown;
            entry.paragraph("Code", is_known.then(|| job::code(code)));
            entry.list("Files", code.files.clone());
        }
        let attempts = job.others.iter().copied().chain([job.task]);
        entry.list("Why attempts stopped", attempts.filter_map(why_it_stopped));
        entry.list("Waits on", overview.waits_of(job).iter().map(job::link));
        if let Some((latest, earlier_decisions)) = report.note_of(job, overview)? {
            let (author, time) = (line(&latest.author, 60), units::local_time(latest.saved_at));
            let note = latest.checkpoint;
            entry.paragraph(&format!("Note by {author}, {time}"), Some(note.progress));
            entry.list("Decisions", note.decisions);
            entry.list(note::EARLIER, earlier_decisions);
            entry.list("Next steps", note.next_steps);
            entry.list("Open questions", note.open_questions);
        }
        Ok(entry)
    }

    fn paragraph(&mut self, name: &str, words: Option<String>) {
        if let Some(words) = words {
            let part = Part::Paragraph(text(&words, LONGEST_TEXT));
            self.parts.push((name.to_owned(), part));
        }
    }

    fn list(&mut self, name: &str, entries: impl IntoIterator<Item = String>) {
        let all = Vec::from_iter(entries);
        let shown = all.iter().take(MOST_ENTRIES);
        let mut texts = Vec::from_iter(shown.map(|entry| text(entry, LONGEST_TEXT)));
        if all.len() > MOST_ENTRIES {
            texts.push(format!("… and {} more", all.len() - MOST_ENTRIES));
        }
        if !texts.is_empty() {
            self.parts.push((name.to_owned(), Part::List(texts)));
        }
    }
}

fn why_it_stopped(attempt: &Task) -> Option<String> {
    let ending = job::ending(&attempt.extras.last_lines, attempt.left_edits, usize::MAX);
    let reason = attempt.reason.as_deref().map(without_colour);
    let lines = Vec::from_iter(reason.into_iter().chain(ending));
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// All that a file of Bernstein's has.
pub fn bare_entries(state: &PartialState) -> impl Iterator<Item = JobEntry> {
    let lists = [
        (&state.in_flight_task_ids, Look::IN_FLIGHT),
        (&state.next_steps, Look::NEXT),
        (&state.completed_task_ids, Look::DONE),
    ];
    let names = lists
        .into_iter()
        .filter(|_| state.tasks.is_none())
        .flat_map(|(names, look)| names.iter().map(move |name| (name, look)));
    names.map(|(name, look)| JobEntry {
        heading: Heading::bare(look, name),
        parts: Vec::new(),
    })
}

/// The start of the longest chain, and a caption.
pub fn chain(overview: &Overview<'_>) -> Option<(Vec<Heading>, String)> {
    let chain = chain::longest(overview)?;
    let length = count(chain.jobs.len(), "job");
    let held_up = count(chain.held_up, "job");
    let mut caption = format!(
        "The longest chain has {length}, each waiting on the one before. The first holds up {held_up}."
    );
    if chain.jobs.len() > MOST_IN_CHAIN {
        caption += &format!(" Only its first {MOST_IN_CHAIN} are shown.");
    }
    let shown = chain.jobs.iter().take(MOST_IN_CHAIN);
    let headings = shown.map(|at| Heading::of(&overview.index.jobs[*at], overview));
    Some((headings.collect(), caption))
}
