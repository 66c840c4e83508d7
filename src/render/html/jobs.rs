//! Jobs as the report lists them: one by one, and as a chain.

use super::{Look, line, text};
use crate::notes::records::Revision;
use crate::render::{job, task, units};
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
    pub parts: Vec<Part>,
}

/// Paragraphs, or with `is_list` a list.
pub struct Part {
    pub name: String,
    pub texts: Vec<String>,
    pub is_list: bool,
}

impl Heading {
    pub fn of(job: &Job<'_>, overview: &Overview<'_>) -> Self {
        let row = JobRow::of(job, overview);
        let holder = row
            .holder
            .map(|agent| units::agent(agent, row.holder_alive));
        let facts = [
            Some(task::state(&row).replace('_', " ")),
            units::attempt(row.attempt),
            holder,
            job.task.is_carried.then(|| "earlier run".to_owned()),
            Some(row.task_id.to_owned()),
        ];
        let facts: Vec<String> = facts
            .into_iter()
            .flatten()
            .map(|fact| line(&fact, 60))
            .collect();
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
        entry.add(
            "Description",
            false,
            job.attempts()
                .find_map(|task| task.extras.description.clone()),
        );
        entry.add(
            "Result",
            false,
            job.task.result_summary.as_deref().map(without_colour),
        );
        let known_code = job
            .task
            .code
            .as_deref()
            .filter(|code| code.state != CodeState::Unknown);
        entry.add("Code", false, known_code.map(job::code));
        let files = job.task.code.iter().flat_map(|code| code.files.clone());
        entry.add("Files", true, files);
        let attempts = job.others.iter().copied().chain([job.task]);
        entry.add(
            "Why attempts stopped",
            true,
            attempts.filter_map(why_it_stopped),
        );
        entry.add(
            "Waits on",
            true,
            overview.waits_of(job).iter().map(job::link),
        );
        if let Some((latest, earlier_decisions)) = report.note_of(job, &overview.index)? {
            let Revision {
                author,
                saved_at,
                checkpoint: note,
                ..
            } = latest;
            entry.add(
                &format!(
                    "Note by {}, {}",
                    line(&author, 60),
                    units::local_time(saved_at)
                ),
                false,
                [note.progress],
            );
            entry.add("Decisions", true, note.decisions);
            entry.add(
                "Earlier decisions, which this note does not repeat",
                true,
                earlier_decisions,
            );
            entry.add("Next steps", true, note.next_steps);
            entry.add("Open questions", true, note.open_questions);
        }
        Ok(entry)
    }

    fn add(&mut self, name: &str, is_list: bool, texts: impl IntoIterator<Item = String>) {
        let all: Vec<String> = texts.into_iter().collect();
        let mut texts: Vec<String> = all
            .iter()
            .take(MOST_ENTRIES)
            .map(|one| text(one, LONGEST_TEXT))
            .collect();
        texts.extend(
            (all.len() > MOST_ENTRIES).then(|| format!("… and {} more", all.len() - MOST_ENTRIES)),
        );
        self.parts.extend((!texts.is_empty()).then(|| Part {
            name: name.to_owned(),
            texts,
            is_list,
        }));
    }
}

fn why_it_stopped(attempt: &Task) -> Option<String> {
    let reason = attempt.reason.as_deref().map(without_colour);
    let ending = job::ending(&attempt.extras.last_lines, attempt.left_edits, usize::MAX);
    reason
        .into_iter()
        .chain(ending)
        .reduce(|reason, ending| format!("{reason}\n{ending}"))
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
pub fn chain(overview: &Overview<'_>, most: usize) -> Option<(Vec<Heading>, String)> {
    let chain = chain::longest(overview)?;
    let length = count(chain.jobs.len(), "job");
    let held_up = count(chain.held_up, "job");
    let mut caption = format!(
        "The longest chain has {length}, each waiting on the one before. The first holds up {held_up}."
    );
    if chain.jobs.len() > most {
        caption += &format!(" Only its first {most} are shown.");
    }
    Some((
        chain
            .jobs
            .iter()
            .take(most)
            .map(|at| Heading::of(&overview.index.jobs[*at], overview))
            .collect(),
        caption,
    ))
}
