//! The panel of what happened between two snapshots.

use super::doc::{ASIDE, Block, Caps, DONE, Doc, IN_FLIGHT, Item, Mark, TROUBLE, Tone};
use super::snapshot::run_line;
use super::units;
use crate::git::{self, Commit};
use crate::run::diff::{Change, Diff};
use crate::run::snapshot::summary::SnapshotSummary;
use crate::support::words::{capitalised, count, some_of, without_colour};

const ALWAYS_SHOWN: usize = 10;

pub fn view(diff: &Diff, caps: Caps) -> Doc<'_> {
    let Diff {
        old, new, changes, ..
    } = diff;
    let mut doc = Doc::panel("Changes", caps);
    let describe =
        |side: &SnapshotSummary| format!("{}, {}", side.id, units::local_time(side.time()));
    doc.field("From", describe(old));
    let direction = if new.time() < old.time() {
        "earlier"
    } else {
        "later"
    };
    doc.field(
        "To",
        format!(
            "{}, {} {direction}",
            describe(new),
            units::span(new.time() - old.time())
        ),
    );
    if changes.different_runs {
        let paired = count(changes.paired_by_title, "job");
        doc.toned_field(
            "Runs",
            format!("these are two different runs; {paired} paired by title"),
            Tone::Busy,
        );
        doc.toned_field(
            "Unpaired",
            equal_titles(&changes.ambiguous_titles),
            Tone::Busy,
        );
    }
    if old.run.as_ref().map(|run| run.state) != new.run.as_ref().map(|run| run.state) {
        doc.field("Run", new.run.as_ref().map(run_line).unwrap_or_default());
    }
    doc.field(
        "Spent",
        diff.cost_spent
            .filter(|spent| *spent > 0.0)
            .map(units::dollars)
            .unwrap_or_default(),
    );
    if diff.cost_spent.is_none() && (old.cost_spent > 0.0 || new.cost_spent > 0.0) {
        doc.field("Cost", format!("{}, and now {}", cost(old), cost(new)));
    }
    if old.git_sha != new.git_sha && diff.commits.as_ref().is_none_or(Vec::is_empty) {
        let name = |sha: &str| {
            if sha.is_empty() {
                "no commit".to_owned()
            } else {
                git::short(sha)
            }
        };
        let why = if diff.commits.is_some() {
            "moved back"
        } else {
            "the commits in between are unknown here"
        };
        doc.field(
            "Git",
            format!("{} to {}; {why}", name(&old.git_sha), name(&new.git_sha)),
        );
    }
    if new.complete {
        doc.blocks.push(Block::FinishedWork {
            done: new.counts.done,
            total: new.counts.total,
            noun: "job",
        });
    }

    let lists = changes.lists();
    // Few of the lists have anything in them at once, so each gets more room than a snapshot's.
    let shown = |length| caps.shown(length).max(ALWAYS_SHOWN);
    for (name, list) in lists {
        doc.list_first(
            shown(list.len()),
            &capitalised(name),
            mark(name),
            list,
            item,
        );
    }
    let commits = diff.commits.as_deref().unwrap_or_default();
    doc.list_first(
        shown(commits.len()),
        "Commits",
        ASIDE,
        commits,
        |commit: &Commit| Item::of(units::title(&commit.subject)).fact(git::short(&commit.sha)),
    );

    if !(old.complete && new.complete) {
        doc.text(
            "A file in Bernstein's format may leave tasks out, so only certain changes are listed.",
            Tone::Quiet,
        );
        if changes.undetermined > 0 {
            doc.text(
                format!(
                    "{} may have finished before or in between.",
                    count(changes.undetermined, "more job")
                ),
                Tone::Quiet,
            );
        }
    } else if lists.iter().all(|(_, list)| list.is_empty()) {
        doc.text("No job moved.", Tone::Quiet);
    }
    doc
}

fn cost(side: &SnapshotSummary) -> String {
    if side.cost_known {
        units::cost(side.cost_spent, side.cost_partial)
    } else {
        "unknown".to_owned()
    }
}

fn mark(list: &str) -> Mark {
    match list {
        "regressed" | "failed" => TROUBLE,
        "finished" => DONE,
        "started" => IN_FLIGHT,
        "retried" => ("↻", Tone::Busy),
        "added" => ("+", Tone::Next),
        "gone" => ("-", Tone::Quiet),
        _ => ("~", Tone::Next),
    }
}

fn equal_titles(titles: &[String]) -> String {
    if titles.is_empty() {
        String::new()
    } else {
        format!("several jobs share a title: {}", some_of(titles, 5))
    }
}

pub(super) fn item(change: &Change) -> Item {
    let status = match (&change.previous_state, &change.state) {
        (Some(before), Some(now)) if before != now => Some(format!("{before} → {now}")),
        (Some(before), None) => Some(format!("was {before}")),
        (_, now) => now.clone(),
    };
    let attempt = units::attempt(change.attempts);
    let is_unattended = change.holder_alive == Some(false);
    let holder = change.holder.as_deref().filter(|_| {
        is_unattended
            || change
                .state
                .as_deref()
                .is_some_and(|state| matches!(state, "accepted" | "working"))
    });
    let holder = holder.map(|agent| units::agent(agent, is_unattended.then_some(false)));
    let last_failure = change
        .last_failure
        .as_ref()
        .map(|reason| format!("Last attempt failed: {reason}"));
    Item {
        text: change
            .title
            .as_deref()
            .map_or_else(|| change.id.clone(), units::title),
        facts: [
            change.title.as_ref().map(|_| change.id.clone()),
            status,
            holder,
            attempt,
            units::auto_completed(change.auto_completed),
        ]
        .into_iter()
        .flatten()
        .collect(),
        details: change
            .reason
            .clone()
            .or(last_failure)
            .iter()
            .map(|reason| without_colour(reason))
            .collect(),
        ..Item::default()
    }
}
