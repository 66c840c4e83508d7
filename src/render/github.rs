//! The lines that GitHub Actions turns into annotations.

use super::{clean, job, night, units};
use crate::run::overview::Overview;
use crate::run::snapshot::PartialState;
use crate::support::words::clip;

/// One for each thing that is the matter with the run, and one for each job that needs a person.
pub fn annotations(state: &PartialState) -> String {
    let overview = Overview::of(state);
    let of_job = |at: usize| {
        let job = &overview.index.jobs[at];
        let why = job::why_or_state(job, &overview);
        annotation(&units::title(&job.task.title), &why)
    };
    let troubles = night::troubles(state).into_iter();
    let of_run = troubles.map(|trouble| annotation("The run", &[trouble]));
    let of_jobs = overview.in_trouble().into_iter().map(of_job);
    of_run.chain(of_jobs).collect()
}

fn annotation(title: &str, lines: &[String]) -> String {
    let escaped = |text: &str, most| clean::line(&clip(text, most)).replace('%', "%25");
    let title = escaped(title, 200).replace(':', "%3A").replace(',', "%2C");
    let lines = Vec::from_iter(lines.iter().map(|line| escaped(line, 1000)));
    format!("::error title={title}::{}\n", lines.join("%0A"))
}
