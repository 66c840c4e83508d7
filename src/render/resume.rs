//! The brief for going on with a task.

use super::doc::{ASIDE, Block, Doc, Item, TROUBLE, Tone};
use super::{note, work};
use crate::git::{self, Commit};
use crate::words::count;
use crate::workflow::resume::{FailedAttempt, Resumed, ResumedWork, WorkSource, WorkState};

const MOST_FILES: usize = 30;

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
    add_work(&mut doc, &resumed.work, resumed.dry_run);
    doc
}

fn add_work<'a>(doc: &mut Doc<'a>, work: &'a ResumedWork, dry_run: bool) {
    let agent = work.agent.as_deref().unwrap_or_default();
    let id = work.commit.as_deref().unwrap_or_default();
    let source = match work.found_in {
        Some(WorkSource::Worktree) => format!("the worktree that {agent} left"),
        Some(WorkSource::Branch) => format!("the branch that {agent} left"),
        Some(WorkSource::Capture) | None => format!("the capture {} by {agent}", git::short(id)),
    };
    let files = count(work.files.len(), "file");
    let (news, tone, heading) = match work.state {
        WorkState::None => (
            "No unfinished edits are on record.".to_owned(),
            Tone::Plain,
            "",
        ),
        WorkState::Restored if dry_run => (
            format!("This would change {files}, from {source}."),
            Tone::Good,
            "To restore",
        ),
        WorkState::Restored => (
            format!("Restored {files} from {source}, as uncommitted changes."),
            Tone::Good,
            "Restored",
        ),
        WorkState::AlreadyHere => (
            format!("This checkout has the work already, from {source}."),
            Tone::Good,
            "Changed or removed here since, and left so",
        ),
        WorkState::Conflict => (
            format!("Nothing was restored: {source} conflicts with this checkout."),
            Tone::Bad,
            "Conflicts",
        ),
        WorkState::Offered => {
            let news = format!(
                "An earlier run left edits for a task of this title, in {source}. They were not restored."
            );
            (
                format!("{news}\nIf it is the same job, take them with: git merge --squash {id}"),
                Tone::Busy,
                "",
            )
        }
        WorkState::Failed => (
            "The work could not be brought here.".to_owned(),
            Tone::Bad,
            "",
        ),
        WorkState::Unavailable => {
            let way_out = "Unless it was pruned, run `sdd sync` where it was made and then here, and resume again. Without a remote:\n\
                           git fetch REPOSITORY 'refs/sdd/work/*:refs/sdd/work/*'";
            (
                format!("The edits are NOT here: this repository lacks {source}.\n{way_out}"),
                Tone::Bad,
                "Missing edits",
            )
        }
    };
    doc.blocks.push(Block::Heading("Work".to_owned(), tone));
    doc.text(news, tone);
    if work.is_later_than_note {
        doc.text(
            "It is later than the note, so look at the files before you trust the next steps.",
            Tone::Busy,
        );
    }
    doc.list_first(
        MOST_FILES.min(work.files.len()),
        heading,
        ASIDE,
        &work.files,
        |path| Item {
            text: path.clone(),
            ..Item::default()
        },
    );
    if work.state == WorkState::AlreadyHere && !work.files.is_empty() {
        doc.text(
            format!(
                "To get one back as it was: git restore --source {} -- FILE",
                git::short(id)
            ),
            Tone::Quiet,
        );
    }
    doc.list("Commits among that work", ASIDE, &work.commits, commit);
    work::add_files(doc, "Not brought", &work.skipped, work.skipped.len());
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
