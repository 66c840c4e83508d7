//! A snapshot as JUnit's XML, with a test case for each job. The template escapes every value.

use std::collections::HashMap;

use anyhow::Context;
use askama::Template;

use super::{clean, job, night, units};
use crate::run::overview::Overview;
use crate::run::snapshot::PartialState;
use crate::support::error::{Error, Result};
use crate::support::words::{clip, without_colour};
use crate::tasks::continuation::split_title;
use crate::tasks::{Job, Phase, Task};

const LONGEST_MESSAGE: usize = 300;
const LONGEST_TEXT: usize = 2000;

#[derive(Template)]
#[template(path = "junit.xml")]
struct Suite {
    name: String,
    cases: Vec<Case>,
}

#[derive(Default)]
struct Case {
    name: String,
    seconds: f64,
    /// It is a `failure` or `skipped`, and there is none for a case that passes.
    result: Option<Remark>,
    earlier_failures: Vec<Remark>,
    output: String,
}

struct Remark {
    element: &'static str,
    message: String,
    text: String,
}

pub fn write(state: &PartialState) -> Result<String> {
    if state.tasks.is_none() {
        let why = "a file that Bernstein wrote has no failures, so it makes no test report";
        return Err(Error::invalid(why));
    }
    let overview = Overview::of(state);
    let mut cases = Vec::new();
    // GitLab shows only the first of several cases with one name.
    let mut namesakes: HashMap<String, usize> = HashMap::new();
    for job in &overview.index.jobs {
        let mut case = case(job, &overview);
        let seen = namesakes.entry(case.name.clone()).or_default();
        *seen += 1;
        if *seen > 1 {
            case.name += &format!(" ({})", line(&job.task.id));
        }
        cases.push(case);
    }
    // A run can be red with no job to blame, and its report must not look green then.
    let mut troubles = night::troubles(state);
    let unjudged = state.night.iter().filter(|it| it.verdict.is_none());
    troubles.extend(unjudged.map(|it| night::verdict(state, it).1));
    if !troubles.is_empty() && Suite::count(&cases, "failure") == 0 {
        cases.push(Case {
            name: "The run as a whole".to_owned(),
            result: Some(remark("failure", &troubles)),
            ..Case::default()
        });
    }
    let goal = Some(line(&state.goal)).filter(|goal| !goal.is_empty());
    let name = goal.unwrap_or("Bernstein".to_owned());
    Ok(Suite { name, cases }
        .render()
        .context("cannot write the test report")?)
}

impl Suite {
    fn count(cases: &[Case], element: &str) -> usize {
        let results = cases.iter().filter_map(|case| case.result.as_ref());
        results.filter(|result| result.element == element).count()
    }
}

fn case<'a>(job: &Job<'a>, overview: &Overview<'a>) -> Case {
    let is_troubled = overview.needs_a_person(job);
    let mut why = job::why(job, overview);
    if job.phase != Phase::Done && (why.is_empty() || !is_troubled) {
        why.insert(0, format!("It is {}.", job.state()));
    }
    let has_failed = is_troubled || (job.is_unfinished() && overview.state.run_state().is_over());
    let result = match (has_failed, why.is_empty()) {
        (true, _) => Some(remark("failure", &why)),
        (false, false) => Some(remark("skipped", &why)),
        (false, true) => None,
    };
    let element = if result.is_none() {
        "flakyFailure"
    } else {
        "rerunFailure"
    };
    let failure = |task: &&Task| {
        let reason = task.reason.as_deref().unwrap_or("No reason was given.");
        let words = [vec![without_colour(reason)], task.extras.last_lines.clone()].concat();
        (task.phase() == Phase::Failed).then(|| remark(element, &words))
    };
    let took = |task: &Task| Some((task.completed_at? - task.claimed_at?).max(0.0));
    let mut output = Vec::from_iter(job.task.code.as_deref().map(job::code));
    output.extend(job.task.result_summary.clone());
    output.extend(job.task.extras.last_lines.clone());
    let durations = job.attempts().filter_map(took);
    Case {
        name: line(&units::title(split_title(&job.task.title).0)),
        seconds: durations.fold(0.0, |sum, it| sum + it),
        earlier_failures: job.others.iter().filter_map(failure).collect(),
        output: text(&output),
        result,
    }
}

fn remark(element: &'static str, words: &[String]) -> Remark {
    Remark {
        element,
        message: line(words.first().map_or("", String::as_str)),
        text: text(words),
    }
}

fn line(words: &str) -> String {
    text(&[clean::line(&clip(words.trim(), LONGEST_MESSAGE))])
}

/// XML has no way to hold a control character, or the last two of Unicode's first plane.
fn text(paragraphs: &[String]) -> String {
    let text =
        clip(&paragraphs.join("\n"), LONGEST_TEXT).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    Vec::from_iter(clean::lines(&text)).join("\n")
}
