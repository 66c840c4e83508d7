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
    let apart = units::span(new.time() - old.time());
    doc.field("To", format!("{}, {apart} {direction}", describe(new)));
    if changes.different_runs {
        let paired = count(changes.paired_by_title, "job");
        let words = format!("these are two different runs; {paired} paired by title");
        doc.toned_field("Runs", words, Tone::Busy);
    }
    if !changes.ambiguous_titles.is_empty() {
        let titles = some_of(&changes.ambiguous_titles, 5);
        let words = format!("several jobs share a title: {titles}");
        doc.toned_field("Unpaired", words, Tone::Busy);
    }
    if old.run.as_ref().map(|run| run.state) != new.run.as_ref().map(|run| run.state) {
        doc.field("Run", new.run.as_ref().map(run_line).unwrap_or_default());
    }
    if let Some(spent) = diff.cost_spent.filter(|spent| *spent > 0.0) {
        doc.field("Spent", units::dollars(spent));
    }
    if diff.cost_spent.is_none() && (old.cost_spent > 0.0 || new.cost_spent > 0.0) {
        let [old, new] = [old, new].map(|side| units::cost_at(side).unwrap_or("unknown".into()));
        doc.field("Cost", format!("{old}, and now {new}"));
    }
    if old.git_sha != new.git_sha && diff.commits.as_ref().is_none_or(Vec::is_empty) {
        let [old, new] = [old, new].map(|side| match &*side.git_sha {
            "" => "no commit".to_owned(),
            sha => git::short(sha),
        });
        let why = match diff.commits {
            Some(_) => "moved back",
            None => "the commits in between are unknown here",
        };
        doc.field("Git", format!("{old} to {new}; {why}"));
    }
    if new.complete {
        doc.blocks.push(Block::Progress(new.counts, "job"));
    }

    let lists = changes.lists();
    // Few of the lists have anything in them at once, so each gets more room than a snapshot's.
    let shown = |length| caps.shown(length).max(ALWAYS_SHOWN);
    for (name, list) in lists {
        let heading = capitalised(name);
        doc.list_first(shown(list.len()), &heading, mark(name), list, item);
    }
    let commits = diff.commits.as_deref().unwrap_or_default();
    let commit = |it: &Commit| Item::of(units::title(&it.subject)).fact(git::short(&it.sha));
    doc.list_first(shown(commits.len()), "Commits", ASIDE, commits, commit);

    if !(old.complete && new.complete) {
        doc.text(
            "A file in Bernstein's format may leave tasks out, so only certain changes are listed.",
            Tone::Quiet,
        );
        if changes.undetermined > 0 {
            let jobs = count(changes.undetermined, "more job");
            let words = format!("{jobs} may have finished before or in between.");
            doc.text(words, Tone::Quiet);
        }
    } else if lists.iter().all(|(_, list)| list.is_empty()) {
        doc.text("No job moved.", Tone::Quiet);
    }
    doc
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

pub(super) fn item(change: &Change) -> Item {
    let status = match (&change.previous_state, &change.state) {
        (Some(before), Some(now)) if before != now => Some(format!("{before} → {now}")),
        (Some(before), None) => Some(format!("was {before}")),
        (_, now) => now.clone(),
    };
    let is_unattended = change.holder_alive == Some(false);
    let is_in_flight = matches!(change.state.as_deref(), Some("accepted" | "working"));
    let holder = change.holder.as_deref();
    let holder = holder.filter(|_| is_unattended || is_in_flight);
    let why = match (&change.reason, &change.last_failure) {
        (None, Some(reason)) => Some(format!("Last attempt failed: {reason}")),
        (reason, _) => reason.clone(),
    };
    let item = match &change.title {
        Some(title) => Item::of(units::title(title)).fact(&change.id),
        None => Item::of(&change.id),
    };
    item.facts(status)
        .facts(holder.map(|agent| units::agent(agent, is_unattended.then_some(false))))
        .facts(units::attempt(change.attempts))
        .facts(units::auto_completed(change.auto_completed))
        .details(why.as_deref().map(without_colour))
}
