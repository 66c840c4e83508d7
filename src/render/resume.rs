//! The brief for going on with a task.

use chrono::Utc;

use super::doc::{ASIDE, Doc, Item, TROUBLE, Tone};
use super::{note, units, work};
use crate::git::{self, Commit, branch_in_words};
use crate::notes::resume::{
    FailedAttempt, Here, Resumed, ResumedState, ResumedWork, WorkSource, WorkState,
};
use crate::support::words::{count, quoted};
use crate::work::choose::Reason;

pub fn view(resumed: &Resumed) -> Doc<'_> {
    let mut doc = Doc::plain();
    let (opening, tone) = match (resumed.dry_run, resumed.newly_claimed) {
        _ if !resumed.is_held => ("You have not taken this task.", Tone::Bad),
        (true, true) => ("A dry run: this task would be accepted.", Tone::Good),
        (true, false) => ("A dry run: you hold this task.", Tone::Good),
        (false, true) => ("Accepted.", Tone::Good),
        (false, false) => ("You hold this task.", Tone::Good),
    };
    doc.text(opening, tone);
    note::add_task_with(&mut doc, &resumed.task, |doc| {
        doc.list(
            "Failed attempts",
            TROUBLE,
            &resumed.failed_attempts,
            failure,
        )
    });
    doc.list(
        "Latest commits that the note has not seen",
        ASIDE,
        &resumed.commits_since_note,
        commit,
    );
    let command = format!("sdd resume {}", quoted(&resumed.task.task_id));
    add_work(&mut doc, &resumed.work, resumed.dry_run, &command);
    doc
}

pub fn state(resumed: &ResumedState) -> Doc<'_> {
    let mut doc = Doc::plain();
    doc.text(
        format!(
            "This is the state of your checkout on {}, with no task.",
            resumed.machine
        ),
        Tone::Plain,
    );
    let id = git::short(resumed.work.commit.as_deref().unwrap_or_default());
    add_work(
        &mut doc,
        &resumed.work,
        resumed.dry_run,
        &format!("sdd resume --take --capture {id}"),
    );
    doc
}

/// `command` is the one that has brought it.
fn add_work<'a>(doc: &mut Doc<'a>, work: &'a ResumedWork, dry_run: bool, command: &str) {
    let (news, tone, heading) = outcome(work, dry_run);
    doc.heading("Work", tone);
    if let Some(here) = &work.here {
        doc.text(position(here, work, dry_run), Tone::Plain);
    }
    doc.text(news, tone);
    if let Some(caution) = &work.caution {
        doc.text(caution, Tone::Busy);
    }
    if let Some(reason) = work.reason.and_then(why_chosen) {
        doc.text(reason, Tone::Plain);
    }
    if work.is_later_than_note {
        let caution =
            "It is later than the note, so look at the files before you trust the next steps.";
        doc.text(caution, Tone::Busy);
    }
    let commits = if work.as_edits {
        "Commits that came as edits"
    } else {
        "Commits"
    };
    doc.list(commits, ASIDE, &work.commits, commit);
    work::add_written(doc, heading, &work.files, &work.removed);
    let own = "Your own edits, which join the task's work";
    work::add_written(doc, own, &work.own_edits, &[]);
    let skipped = work.skipped.iter().map(work::with_reason);
    let missing: Vec<String> = work.not_brought.iter().cloned().chain(skipped).collect();
    doc.list("Did not come", TROUBLE, missing, |text| Item::of(text));
    add_commands(doc, work, dry_run, command);
}

/// Where HEAD is, and what has become of the branch's other commits.
fn position(here: &Here, work: &ResumedWork, dry_run: bool) -> String {
    let verb = match (dry_run, work.switched) {
        (true, true) => "would be",
        (false, true) => "are now",
        (_, false) => "stay",
    };
    let mut text = format!("You {verb} on {}", branch_in_words(here.branch.as_deref()));
    if let Some(head) = &here.head {
        text += &format!(", at {}", git::short(head));
    }
    if let Some((worktree, branch)) = here.branch_is_in.as_ref().zip(work.branch.as_ref()) {
        text += &format!(", since {branch} is checked out in {worktree}");
    }
    if here.commits_kept > 0 {
        text += &format!(
            ". It keeps {} that the work lacks",
            count(here.commits_kept, "commit")
        );
    }
    if here.commits_replaced > 0 {
        text += &format!(
            ". The work takes the place of {} that it had, up to {}",
            count(here.commits_replaced, "commit"),
            git::short(here.old_tip.as_deref().unwrap_or_default())
        );
    }
    text + "."
}

/// What became of the work, its tone, and the heading for its files.
fn outcome(work: &ResumedWork, dry_run: bool) -> (String, Tone, &'static str) {
    let agent = work.agent.as_deref().unwrap_or_default();
    let id = git::short(work.commit.as_deref().unwrap_or_default());
    let source = match work.found_in {
        Some(WorkSource::Worktree) => format!("the worktree that {agent} left"),
        Some(WorkSource::Branch) => format!("the branch that {agent} left"),
        Some(WorkSource::Capture) | None => {
            let age = work.captured_at.map(|time| units::age(Utc::now() - time));
            let age = age.map(|age| format!(" {age}")).unwrap_or_default();
            format!("the capture {id} that {agent} made{age}")
        }
    };
    let files = count(work.files.len(), "file");
    match work.state {
        WorkState::None => (
            "This repository has no captured work on this task.".to_owned(),
            Tone::Plain,
            "",
        ),
        WorkState::Restored => {
            let (verb, heading) = if dry_run {
                ("This would restore", "To restore")
            } else {
                ("Restored", "Restored")
            };
            let how = if work.as_edits {
                " as uncommitted changes,"
            } else {
                ""
            };
            let news = format!("{verb} {files}{how} from {source}.");
            (news, Tone::Good, heading)
        }
        WorkState::AlreadyHere if work.files.is_empty() => (
            format!("This checkout has the work already, from {source}."),
            Tone::Good,
            "",
        ),
        WorkState::AlreadyHere => (
            format!("No file was written, since this checkout has gone on from {source}."),
            Tone::Good,
            "Changed here since, and left so",
        ),
        WorkState::Conflict => (
            format!("Nothing was changed. The work is in {source}."),
            Tone::Bad,
            "Files in the way",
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
        Reason::TakenUpLast => {
            "Several checkouts went on with this job separately, and this is the work of only one."
        }
        Reason::CameFirst => {
            "A second try at this job began later, without this work, and so does not replace it."
        }
        _ => return None,
    })
}

fn add_commands(doc: &mut Doc<'_>, work: &ResumedWork, dry_run: bool, resume: &str) {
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
            _ => resume.to_owned(),
        };
        let intro = format!(
            "To have it on the branch {branch} and with its commits, before you change anything"
        );
        doc.command(intro, format!("{resume} --switch"), Tone::Quiet);
    }
    if work.state == WorkState::AlreadyHere && !work.files.is_empty() {
        doc.command(
            "To see how",
            format!("sdd work diff {}", git::short(id)),
            Tone::Quiet,
        );
    }
    if work.state == WorkState::Restored && !dry_run {
        doc.command("To take this back", "sdd undo", Tone::Quiet);
    }
}

fn failure(FailedAttempt { task_id, reason }: &FailedAttempt) -> Item {
    Item::of(reason.as_deref().unwrap_or("No reason was given.")).fact(task_id)
}

fn commit(commit: &Commit) -> Item {
    Item::of(&commit.subject).fact(git::short(&commit.sha))
}
