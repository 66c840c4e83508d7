//! What an agent is told in the middle of its work.

use std::path::Path;

use crate::git;
use crate::notes::capturing;
use crate::render::clean;
use crate::render::recap::restore_command;
use crate::session::StepNews;
use crate::support::words::{clip, quoted, some_of};
use crate::tasks::Task;
use crate::work::LeftOut;
use crate::work::steps::damage::{Damage, WayBack};

pub const REMINDER: &str = "You have changed files since your last note";

/// `worktree` is the checkout that the news is of, if the session is not in that one.
pub fn after_step(news: &StepNews, worktree: Option<&Path>) -> Vec<String> {
    let StepNews { step, to_note, .. } = news;
    let mut notices = Vec::new();
    notices.extend(of_damage(&step.damage, worktree));
    if !step.damage.discarded_for_good.is_empty() {
        notices.push(format!(
            "sdd: that command removed or reverted {}, which sdd could not capture, so it cannot bring back the latest edits there.",
            listed(&step.damage.discarded_for_good)
        ));
    }
    if !step.left_out.is_empty() {
        let with_reason = |file: &LeftOut| format!("{} ({})", file.path, file.reason);
        let files: Vec<String> = step.left_out.iter().map(with_reason).collect();
        notices.push(format!(
            "sdd does not capture {}, so it cannot bring back edits there.",
            listed(&files)
        ));
    }
    if let Some((task_id, branch)) = &news.elsewhere {
        let (news, accept) = capturing::elsewhere(task_id, branch.as_deref());
        notices.push(clean::line(&format!(
            "sdd: {news}; if they are meant to be, `{accept}` moves it here."
        )));
    }
    if !to_note.is_empty() {
        notices.push(reminder(to_note, "before you give your answer"));
    }
    notices
}

fn of_damage(damage: &Damage, worktree: Option<&Path>) -> Option<String> {
    let discarded = &damage.discarded;
    let mut losses = damage.dropped.clone();
    if !discarded.is_empty() {
        let loss = format!("discarded the uncommitted edits in {}", listed(discarded));
        losses.insert(0, loss);
    }
    let there = worktree.map(|top| format!(" -C {}", quoted(&top.to_string_lossy())));
    let there = there.unwrap_or_default();
    let way_back = match &damage.way_back {
        WayBack::Undo => format!("`sdd undo{there}` takes it back"),
        WayBack::Named(capture) => {
            format!("`sdd undo {}{there}` takes it back", git::short(capture))
        }
        WayBack::Restore(capture) if !discarded.is_empty() => {
            let restore = restore_command(capture, discarded);
            format!("`{restore}{there}` brings the edits back")
        }
        WayBack::Restore(_) => "git still has those commits under these ids".to_owned(),
    };
    let notice = format!(
        "sdd: that command {}. If you did not mean that, {way_back}.",
        some_of(&losses, 5)
    );
    (!losses.is_empty()).then(|| clean::line(&notice))
}

fn listed(files: &[String]) -> String {
    let named = |path: &String| clean::line(&clip(path, 150));
    some_of(&files.iter().map(named).collect::<Vec<_>>(), 10)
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
