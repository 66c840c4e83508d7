//! What `watch` reports as it goes: an event for each change, as JSON or as a line.

use std::path::Path;

use chrono::{DateTime, Local, Utc};
use indexmap::IndexMap;
use serde::Serialize;

use super::doc::Item;
use super::snapshot::run_line;
use super::{clean, diff, units};
use crate::run::diff::Change;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::checkpoint::Outcome;
use crate::run::snapshot::summary::Counts;
use crate::run::watch::News;
use crate::support::words::clip;
use crate::tasks::Run;

const LONGEST_TEXT: usize = 300;

#[derive(Serialize)]
pub struct WatchEvent<'a> {
    at: DateTime<Utc>,
    #[serde(flatten)]
    what: What<'a>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum What<'a> {
    Start {
        run: Option<&'a Run>,
        counts: Counts,
    },
    Job {
        /// The lists of a diff that the job is in.
        changes: Vec<&'static str>,
        #[serde(flatten)]
        job: &'a Change,
    },
    Run {
        run: &'a Run,
    },
    Saved {
        path: String,
    },
    End(&'a Outcome),
}

pub fn events<'a>(
    news: &'a News,
    state: &'a PartialState,
    shorten: impl Fn(&Path) -> &Path,
) -> Vec<WatchEvent<'a>> {
    let mut jobs: IndexMap<&str, (Vec<&'static str>, &Change)> = IndexMap::new();
    for (name, list) in news.changes.lists() {
        for job in list {
            jobs.entry(&job.id)
                .or_insert((Vec::new(), job))
                .0
                .push(name);
        }
    }
    let start = news.is_first.then(|| What::Start {
        run: state.run.as_ref(),
        counts: Counts::of(state),
    });
    let jobs = jobs
        .into_values()
        .map(|(changes, job)| What::Job { changes, job });
    let run = state
        .run
        .as_ref()
        .filter(|_| news.run_has_changed)
        .map(|run| What::Run { run });
    let saved = news.saved.as_deref().map(|path| What::Saved {
        path: shorten(path).display().to_string(),
    });
    let all = start
        .into_iter()
        .chain(jobs)
        .chain(run)
        .chain(saved)
        .chain(news.ending.as_ref().map(What::End));
    all.map(|what| WatchEvent {
        at: Utc::now(),
        what,
    })
    .collect()
}

impl<'a> WatchEvent<'a> {
    pub fn end(outcome: &'a Outcome) -> Self {
        Self {
            at: Utc::now(),
            what: What::End(outcome),
        }
    }

    /// `None` for the end, which gets a whole panel.
    pub fn line(&self) -> Option<String> {
        let (verb, text) = match &self.what {
            What::Start { run, counts } => {
                let run = run
                    .map(run_line)
                    .filter(|run| !run.is_empty())
                    .map(|run| format!("run {run}; "));
                (
                    "watching".to_owned(),
                    run.unwrap_or_default() + &units::progress(counts.done, counts.total, "job"),
                )
            }
            What::Job { changes, job } => {
                let Item {
                    text,
                    facts,
                    details,
                    ..
                } = diff::item(job);
                let why: String = details
                    .iter()
                    .map(|detail| format!(": {}", clip(detail, LONGEST_TEXT)))
                    .collect();
                (
                    changes.join(", "),
                    format!("{} ({}){why}", clip(&text, LONGEST_TEXT), facts.join(", ")),
                )
            }
            What::Run { run } => (
                "run".to_owned(),
                Some(run_line(run))
                    .filter(|line| !line.is_empty())
                    .unwrap_or("unknown".to_owned()),
            ),
            What::Saved { path } => ("saved".to_owned(), path.clone()),
            What::End(_) => return None,
        };
        Some(format!(
            "{}  {verb:9} {}\n",
            self.at.with_timezone(&Local).format("%H:%M:%S"),
            clean::line(&text)
        ))
    }
}
