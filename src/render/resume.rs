//! The brief for going on with a task.

use chrono::Utc;

use super::doc::{ASIDE, Block, Doc, Item, TROUBLE, Tone};
use super::{note, units, work};
use crate::git::{self, Commit};
use crate::words::{count, quoted};
use crate::work::choose::Reason;
use crate::workflow::resume::{FailedAttempt, Resumed, ResumedWork, WorkSource, WorkState};

pub fn view(resumed: &Resumed) -> Doc<'_> {
    let mut doc = Doc::plain();
    let opening = match (resumed.dry_run, resumed.newly_claimed) {
        (true, true) => "A dry run: this task would be accepted.",
        (true, false) => "A dry run: you hold this task.",
        (false, true) => "Accepted.",
        (false, false) => "You hold this task.",
    };
    doc.text(opening, Tone::Good);
    note::add_task_with(&mut doc, &resumed.task, |doc| {
        doc.list(
            "Failed attempts",
            TROUBLE,
            &resumed.failed_attempts,
            failure,
        )
    });
    doc.list(
        "Latest commits since the note",
        ASIDE,
        &resumed.commits_since_note,
        commit,
    );
    add_work(&mut doc, resumed);
    doc
}

fn add_work<'a>(doc: &mut Doc<'a>, resumed: &'a Resumed) {
    let work = &resumed.work;
    let (news, tone, heading) = outcome(work, resumed.dry_run);
    doc.blocks.push(Block::Heading("Work".to_owned(), tone));
    doc.text(news, tone);
    if let Some(time) = work
        .captured_at
        .filter(|_| work.found_in == Some(WorkSource::Capture))
    {
        let age = units::age(Utc::now() - time);
        doc.text(format!("It was captured {age}."), Tone::Plain);
    }
    if let Some(reason) = work.reason.and_then(why_chosen) {
        doc.text(reason, Tone::Plain);
    }
    if work.is_later_than_note {
        let caution =
            "It is later than the note, so look at the files before you trust the next steps.";
        doc.text(caution, Tone::Busy);
    }
    if let Some(operation) = &work.operation {
        doc.text(
            format!("It was captured in the middle of a {operation}, so it may lack commits and have conflict markers."),
            Tone::Bad,
        );
    }
    work::add_other_tasks_edits(doc, &work.of_other_tasks);
    work::add_written(doc, heading, &work.files, &work.removed);
    let own = "Your own changes, which go along with further work on this task";
    work::add_written(doc, own, &work.own_edits, &[]);
    doc.list("Commits among that work", ASIDE, &work.commits, commit);
    let not_brought = if work.skipped.iter().any(|file| file.is_older) {
        "Not brought, or only in an older version"
    } else {
        "Not brought"
    };
    work::add_files(doc, not_brought, &work.skipped, work.skipped.len());
    add_commands(doc, resumed);
}

/// What became of the work, its tone, and the heading for its files.
fn outcome(work: &ResumedWork, dry_run: bool) -> (String, Tone, &'static str) {
    let agent = work.agent.as_deref().unwrap_or_default();
    let id = git::short(work.commit.as_deref().unwrap_or_default());
    let source = match work.found_in {
        Some(WorkSource::Worktree) => format!("the worktree that {agent} left"),
        Some(WorkSource::Branch) => format!("the branch that {agent} left"),
        Some(WorkSource::Capture) | None => format!("the capture {id} by {agent}"),
    };
    let files = count(work.files.len(), "file");
    let branch = work.branch.as_deref().unwrap_or_default();
    match work.state {
        WorkState::None => (
            "No unfinished edits are on record.".to_owned(),
            Tone::Plain,
            "",
        ),
        WorkState::Restored => {
            let news = match (dry_run, work.switched) {
                (true, true) => format!(
                    "This would go to the branch {branch} and change {files}, from {source}."
                ),
                (true, false) => format!("This would change {files}, from {source}."),
                (false, true) => {
                    format!("Went to the branch {branch} and changed {files}, from {source}.")
                }
                (false, false) => {
                    format!("Restored {files} from {source}, as uncommitted changes.")
                }
            };
            (
                news,
                Tone::Good,
                if dry_run { "To restore" } else { "Restored" },
            )
        }
        WorkState::AlreadyHere => (
            format!("This checkout has the work already, from {source}."),
            Tone::Good,
            "Changed here since, and left so",
        ),
        WorkState::Conflict => (
            format!("Nothing was restored: {source} conflicts with this checkout."),
            Tone::Bad,
            "Conflicts",
        ),
        WorkState::Offered => (
            format!(
                "An earlier run left edits for a task of this title, in {source}. They were not restored."
            ),
            Tone::Busy,
            "",
        ),
        WorkState::Failed => (
            "The work could not be brought here.".to_owned(),
            Tone::Bad,
            "",
        ),
        WorkState::Unavailable => {
            let way_out = "Unless it was pruned, run `sdd sync` where it was made and then here, and resume again. Without a remote:\n\
                           git fetch REPOSITORY 'refs/sdd/work/*:refs/sdd/work/*'";
            let news =
                format!("The edits are NOT here: this repository lacks {source}.\n{way_out}");
            (news, Tone::Bad, "Missing edits")
        }
    }
}

fn why_chosen(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::Only => "No other work on this job is on record.",
        Reason::GoesOnFromAll => "It takes the place of all the other work on this job.",
        Reason::OthersAddNothing => "The other captures of this job add nothing to it.",
        Reason::TakenUpLast => "The work on this job has forked, and this side was taken up last.",
        Reason::CameFirst => {
            "A second try at this job began later, without this work, and so does not replace it."
        }
        Reason::Named => return None,
    })
}

fn add_commands(doc: &mut Doc<'_>, resumed: &Resumed) {
    let work = &resumed.work;
    let resume = format!("sdd resume {}", quoted(&resumed.task.task_id));
    let with_capture = |commit: &str| format!("{resume} --capture {}", git::short(commit));
    let id = work.commit.as_deref().unwrap_or_default();
    if work.state == WorkState::Offered {
        doc.command(
            "If it is the same job, take them with",
            with_capture(id),
            Tone::Busy,
        );
        return;
    }
    if let Some(before) = &work.before_operation {
        doc.command(
            "For the work as it was before that",
            with_capture(before),
            Tone::Busy,
        );
    }
    for other in &work.other_work {
        let intro = format!(
            "{} left other work, which is not in this. To take that instead",
            other.agent
        );
        doc.command(intro, with_capture(&other.commit), Tone::Busy);
    }
    if work.could_switch {
        let branch = work.branch.as_deref().unwrap_or_default();
        let resume = match work.reason {
            Some(Reason::Named) => with_capture(id),
            _ => resume.clone(),
        };
        let intro =
            format!("To have it as it was left, on the branch {branch} and with its commits");
        doc.command(intro, format!("{resume} --switch"), Tone::Quiet);
    }
    if work.state == WorkState::AlreadyHere && !work.files.is_empty() {
        doc.command(
            "To see how",
            format!("sdd work diff {}", git::short(id)),
            Tone::Quiet,
        );
    }
    if work.state == WorkState::Restored && !resumed.dry_run {
        doc.command("To take this back", "sdd undo", Tone::Quiet);
    }
}

fn failure(FailedAttempt { task_id, reason }: &FailedAttempt) -> Item {
    Item {
        text: reason
            .as_deref()
            .unwrap_or("No reason was given.")
            .to_owned(),
        facts: vec![task_id.clone()],
        ..Item::default()
    }
}

fn commit(commit: &Commit) -> Item {
    Item {
        text: commit.subject.clone(),
        facts: vec![git::short(&commit.sha)],
        ..Item::default()
    }
}
