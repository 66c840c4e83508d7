//! What an agent is told in the middle of its work.

use crate::git;
use crate::render::clean;
use crate::task::Task;
use crate::words::{clip, some_of};
use crate::workflow::turns::StepNews;

pub const REMINDER: &str = "You have changed files since your last note";

pub fn after_step(news: &StepNews) -> Option<String> {
    let mut notices = Vec::new();
    if !news.discarded.is_empty() {
        let named = |path: &String| clean::line(&clip(path, 100));
        let files: Vec<String> = news.discarded.iter().map(named).collect();
        notices.push(format!(
            "sdd: that command discarded the uncommitted edits in {}. If you did not mean that, `sdd undo {}` brings them back.",
            some_of(&files, 10),
            git::short(&news.commit)
        ));
    }
    if !news.to_note.is_empty() {
        notices.push(reminder(&news.to_note, "before you give your answer"));
    }
    (!notices.is_empty()).then(|| notices.join("\n"))
}

pub fn at_stop(tasks: &[Task]) -> String {
    let reminder = reminder(tasks, "now");
    format!(
        "{reminder} Then give the user your answer again, and stop; you will not be asked twice."
    )
}

fn reminder(tasks: &[Task], when: &str) -> String {
    let named: Vec<String> = tasks
        .iter()
        .map(|task| clean::line(&format!("{} ({})", task.id, clip(&task.title, 80))))
        .collect();
    format!(
        "{REMINDER} on task {}. Save one {when}, with the sdd tool `checkpoint` or with \
         `sdd note save --progress TEXT --next TEXT`: what is done, what you decided and what comes next. \
         If the task is finished, call `finish_task` in its place.",
        some_of(&named, 3)
    )
}
