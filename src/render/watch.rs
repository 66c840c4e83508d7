//! What `watch` reports as it goes: an event for each change, as JSON or as a line.

use std::path::Path;

use chrono::{DateTime, Local, Utc};
use indexmap::IndexMap;
use serde::Serialize;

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
            let (changes, _) = jobs.entry(&job.id).or_insert((Vec::new(), job));
            changes.push(name);
        }
    }
    let mut all = Vec::new();
    let run = state.run.as_ref();
    if news.is_first {
        let counts = Counts::of(state);
        all.push(What::Start { run, counts });
    }
    for (changes, job) in jobs.into_values() {
        all.push(What::Job { changes, job });
    }
    if let Some(run) = run.filter(|_| news.run_has_changed) {
        all.push(What::Run { run });
    }
    if let Some(path) = &news.saved {
        let path = shorten(path).display().to_string();
        all.push(What::Saved { path });
    }
    all.extend(news.ending.as_ref().map(What::End));
    all.into_iter().map(WatchEvent::now).collect()
}

impl<'a> WatchEvent<'a> {
    fn now(what: What<'a>) -> Self {
        Self {
            at: Utc::now(),
            what,
        }
    }

    pub fn end(outcome: &'a Outcome) -> Self {
        Self::now(What::End(outcome))
    }

    /// `None` for the end, which gets a whole panel.
    pub fn line(&self) -> Option<String> {
        let known = |run: &Run| Some(run_line(run)).filter(|line| !line.is_empty());
        let (verb, text) = match &self.what {
            What::Start { run, counts } => {
                let run = run.and_then(known).map(|run| format!("run {run}; "));
                let text = run.unwrap_or_default() + &units::progress(*counts, "job");
                ("watching".to_owned(), text)
            }
            What::Job { changes, job } => {
                let item = diff::item(job);
                let title = clip(&item.text, LONGEST_TEXT);
                let mut text = format!("{title} ({})", item.facts.join(", "));
                for detail in &item.details {
                    text += &format!(": {}", clip(detail, LONGEST_TEXT));
                }
                (changes.join(", "), text)
            }
            What::Run { run } => ("run".to_owned(), known(run).unwrap_or("unknown".to_owned())),
            What::Saved { path } => ("saved".to_owned(), path.clone()),
            What::End(_) => return None,
        };
        let time = self.at.with_timezone(&Local).format("%H:%M:%S");
        Some(format!("{time}  {verb:9} {}\n", clean::line(&text)))
    }
}
