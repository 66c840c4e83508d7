//! Reads captures of every format. Older ones get today's facts here, so nothing else knows of formats.
//!
//! Format 1 has no facts, only a list of the trees that its checkout had. Format 2 has that list too, calls a track a
//! stint, has the commit that the work began on in place of its progress, and may be from the middle of a rebase.

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::capture::{Capture, Cause, FACTS, FORMAT_VERSION, Facts};
use super::track::Progress;
use super::vector::VersionVector;
use crate::git::{Checkout, CommitId, CommitObject, OUR_ADDRESS, is_commit_id, short};
use crate::support::ids::TASK_KEY_PREFIX;

const EARLIER_TREES: &str = "Goes-on-from:";

impl Capture {
    pub fn read(checkout: &Checkout, commit: &str) -> anyhow::Result<Self> {
        let capture = Self::find(checkout, commit)?;
        capture.with_context(|| format!("this repository lacks the capture {}", short(commit)))
    }

    /// The id may come from a file, so any other text finds nothing.
    pub fn find(checkout: &Checkout, commit: &str) -> anyhow::Result<Option<Self>> {
        if !is_commit_id(commit) {
            return Ok(None);
        }
        let capture = checkout.commit(commit)?.map(|it| parse(checkout, it));
        let unreadable = || format!("cannot read the capture {}", short(commit));
        capture.transpose().with_context(unreadable)
    }

    /// Gives `None` for no commit, as for one that this repository lacks.
    pub fn if_any(checkout: &Checkout, commit: Option<&CommitId>) -> anyhow::Result<Option<Self>> {
        commit.map_or(Ok(None), |commit| Self::find(checkout, commit))
    }

    /// Leaves out the commits that this repository lacks.
    pub fn read_all<'a>(
        checkout: &Checkout,
        commits: impl IntoIterator<Item = &'a CommitId>,
    ) -> anyhow::Result<Vec<Self>> {
        let find = |id: &CommitId| Self::find(checkout, id).transpose();
        commits.into_iter().filter_map(find).collect()
    }
}

fn parse(checkout: &Checkout, commit: CommitObject) -> anyhow::Result<Capture> {
    let CommitObject {
        author, committer, ..
    } = &commit;
    // A copy that the user has made, as by `git cherry-pick`, keeps the author, and is no capture.
    let is_capture = author.address == OUR_ADDRESS && author.name == committer.name;
    let mut capture = Capture {
        commit: commit.id.clone(),
        tree: commit.tree.clone(),
        agent: committer.name.clone(),
        address: committer.address.clone(),
        is_capture,
        made_at: committer.time,
        facts: Facts::default(),
    };
    match raw_facts(&commit).filter(|_| is_capture) {
        Some(facts) => {
            let mut facts = facts?;
            let version = facts["format_version"].as_u64().unwrap_or(0);
            ensure!(
                version <= FORMAT_VERSION.into(),
                "its format is newer than this sdd reads, so upgrade sdd"
            );
            if version == 2 {
                upgrade_from_2(checkout, &commit, &mut facts)?;
            }
            capture.facts = serde_json::from_value(facts).context("its facts are corrupt")?;
            if version == 2 {
                let facts = &mut capture.facts;
                facts.left_out_count = facts.left_out.len();
                let last = facts.work.as_ref().and_then(|it| it.goes_on_from.last());
                let original = last.filter(|_| facts.cause == Cause::Archive);
                facts.copy_of = original.map(|mark| mark.commit.clone());
            }
        }
        None => {
            capture.facts.has_cut_lists = true;
            let subject = commit.message.lines().next().filter(|_| is_capture);
            let key = subject.and_then(|subject| subject.rsplit(' ').next());
            if let Some(task_id) = key.and_then(|key| key.strip_prefix(TASK_KEY_PREFIX)) {
                capture.go_on_from(task_id, VersionVector::default());
            }
        }
    }
    capture.facts.position.head = commit.parents.into_iter().next();
    Ok(capture)
}

fn upgrade_from_2(
    checkout: &Checkout,
    commit: &CommitObject,
    facts: &mut Value,
) -> anyhow::Result<()> {
    let work = &facts["work"];
    let Some(track) = work["stint"].as_str().map(str::to_owned) else {
        return Ok(());
    };
    let head = commit.parents.first();
    let earlier_trees = earlier_trees(commit);
    let is_first = work["goes_on_from"]["latest"][&track].is_null();
    let progress = match earlier_trees.last() {
        Some(given) if is_first && **given == *commit.tree => Progress::AsGiven,
        None if work["base"] == json!(head) && checkout.tree_of(head)? == commit.tree => {
            Progress::Unbegun
        }
        _ => Progress::Changed,
    };
    if let Some(had) = facts["history_before"].get(1) {
        let before =
            json!({"id": track, "task_id": work["task_id"], "branch": facts["branch"], "had": had});
        facts["tracks_before"] = json!([before]);
    }
    facts["work"]["track"] = json!(track);
    facts["work"]["progress"] = json!(progress);
    Ok(())
}

/// Gives the last `captures` of a task's tracks, oldest claim first, what only they together can tell.
pub fn as_work(checkout: &Checkout, captures: Vec<Capture>) -> anyhow::Result<Vec<Capture>> {
    let mut work = Vec::new();
    let mut of_format_1 = None;
    for capture in captures.into_iter().rev() {
        if capture.facts.cause != Cause::Unknown {
            work.insert(0, at_rest(checkout, capture)?);
        // Format 1 does not say which checkout made a capture, so only the last one with any work is taken.
        } else if of_format_1.is_none() && has_work(checkout, &capture)? {
            of_format_1 = Some(work.len());
            work.insert(0, capture);
        }
    }
    if let Some(later) = of_format_1 {
        let place = work.len() - later - 1;
        link(checkout, &mut work, place)?;
    }
    Ok(work)
}

/// A capture of format 2 from the middle of an operation stands for the one before that.
fn at_rest(checkout: &Checkout, mut capture: Capture) -> anyhow::Result<Capture> {
    let Some(operation) = capture.facts.operation.clone() else {
        return Ok(capture);
    };
    let facts = checkout
        .commit(&capture.commit)?
        .and_then(|it| raw_facts(&it));
    let facts = facts.transpose()?.unwrap_or_default();
    let before = facts["work"]["before_operation"].as_str();
    if let Some(before) = Capture::find(checkout, before.unwrap_or_default())? {
        let Facts { order, work, .. } = capture.facts;
        capture = before;
        capture.facts.order = order;
        capture.facts.work = work;
        if let Some(work) = &mut capture.facts.work {
            work.caveats.unfinished = Some(operation);
        }
    }
    Ok(capture)
}

fn has_work(checkout: &Checkout, capture: &Capture) -> anyhow::Result<bool> {
    let commit = checkout.commit(&capture.commit)?;
    let had_work = commit.is_some_and(|commit| !earlier_trees(&commit).is_empty());
    Ok(had_work || super::compare::has_changes(checkout, capture)?)
}

/// The capture of format 1 at `place` goes on from the trees that it lists, and its agent's later ones go on from it.
fn link(checkout: &Checkout, captures: &mut [Capture], place: usize) -> anyhow::Result<()> {
    let (earlier, rest) = captures.split_at_mut(place);
    let Some((old, later)) = rest.split_first_mut() else {
        return Ok(());
    };
    if let Some((commit, work)) = checkout.commit(&old.commit)?.zip(old.facts.work.as_mut()) {
        let trees = earlier_trees(&commit);
        for other in earlier.iter().filter(|it| trees.contains(&&*it.tree)) {
            work.goes_on_from.absorb(&other.vector());
        }
    }
    for capture in later.iter_mut().filter(|it| it.agent == old.agent) {
        if let Some(work) = &mut capture.facts.work {
            work.goes_on_from.absorb(&old.vector());
        }
    }
    Ok(())
}

/// A memory of format 2 has a stint for each task and branch, the latest last. Each task keeps its latest.
pub fn upgrade_memory(memory: &mut Value) {
    let Some(Value::Array(stints)) = memory.get_mut("stints").map(Value::take) else {
        return;
    };
    let mut tracks: Vec<Value> = Vec::new();
    for stint in stints {
        let progress = match stint["last"] {
            Value::Null => Progress::Unbegun,
            _ => Progress::Changed,
        };
        let head = stint["last_head"].get("commit").unwrap_or(&stint["start"]);
        tracks.retain(|track| track["task_id"] != stint["task_id"]);
        tracks.push(json!({
            "id": stint["id"], "task_id": stint["task_id"], "branch": stint["branch"], "had": stint["history"],
            "progress": progress, "last": {"head": head}, "noted": stint["noted"],
            "current_ref": stint["automatic_ref"], "is_current_automatic": true,
        }));
    }
    memory["tracks"] = json!(tracks);
    memory["format_version"] = json!(FORMAT_VERSION);
}

fn raw_facts(commit: &CommitObject) -> Option<anyhow::Result<Value>> {
    let json = line_after(&commit.message, FACTS)?;
    Some(serde_json::from_str(json).context("its facts are corrupt"))
}

fn earlier_trees(commit: &CommitObject) -> Vec<&str> {
    let line = line_after(&commit.message, EARLIER_TREES).unwrap_or_default();
    line.split_whitespace().collect()
}

fn line_after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(start))
}
