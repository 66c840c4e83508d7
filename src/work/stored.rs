//! The captures and branches that a repository has.

use anyhow::{Context, ensure};

use super::checkout::Checkout;
use super::facts::{Cause, FORMAT_VERSION, Facts, WorkFacts};
use super::history::{CaptureMark, History};
use crate::git::{OUR_ADDRESS, is_commit_id, short};
use crate::record::is_id;

/// A capture that is a task's work has a ref here, in a folder that is named for the task.
pub const REFS: &str = "refs/sdd/work";
/// The id of a stint has this many hexadecimal digits. The name of each of its refs ends in them.
pub const STINT_DIGITS: usize = 9;

/// This starts the line of a capture's message that has its facts.
const FACTS: &str = "Facts:";
/// This starts the line that lists the job's earlier trees. It is all that version 1 knows of a history.
const EARLIER_TREES: &str = "Goes-on-from:";

#[derive(Clone)]
pub struct CaptureRef {
    pub reference: String,
    pub commit: String,
}

/// A commit with work in it: a capture, or the tip of a branch.
#[derive(Clone, Default)]
pub struct Capture {
    pub commit: String,
    pub(super) tree: String,
    pub agent: String,
    /// It is false for a commit that sdd did not make.
    pub is_capture: bool,
    /// When it was made, in Unix seconds.
    pub made_at: i64,
    /// Of a commit that records none, only HEAD is known.
    pub facts: Facts,
    pub(super) earlier_trees: Vec<String>,
}

impl CaptureRef {
    /// What sorts it among its task's captures.
    pub fn name(&self) -> &str {
        self.reference.rsplit('/').next().unwrap_or_default()
    }

    /// What stands for its task.
    pub fn key(&self) -> &str {
        self.reference.rsplit('/').nth(1).unwrap_or_default()
    }

    /// The part of its name that sorts it among the captures of its stint.
    pub fn id(&self) -> &str {
        self.name().rsplit('-').next().unwrap_or_default()
    }

    /// The id of its stint. A capture of version 1 has random digits there.
    pub fn stint(&self) -> &str {
        let name = self.name();
        name.get(name.len().saturating_sub(STINT_DIGITS)..)
            .unwrap_or(name)
    }
}

/// The captures of the task of `key`, or of every task, by name.
pub fn refs(checkout: &Checkout, key: Option<&str>) -> anyhow::Result<Vec<CaptureRef>> {
    let folder = key.map_or(REFS.to_owned(), |key| format!("{REFS}/{key}"));
    branches(checkout, &[folder])
}

/// The refs that match one of `patterns`, by name.
pub fn branches(checkout: &Checkout, patterns: &[String]) -> anyhow::Result<Vec<CaptureRef>> {
    let patterns: Vec<&str> = patterns.iter().map(String::as_str).collect();
    let lines = checkout.references("%(refname) %(objectname)", &patterns)?;
    let pairs = lines.iter().filter_map(|line| line.split_once(' '));
    Ok(pairs
        .map(|(reference, commit)| CaptureRef {
            reference: reference.to_owned(),
            commit: commit.to_owned(),
        })
        .collect())
}

pub fn keep(checkout: &Checkout, captures: &[CaptureRef]) -> anyhow::Result<()> {
    update_refs(checkout, "update", captures)
}

/// Git frees their space in a later garbage collection.
pub fn remove(checkout: &Checkout, captures: &[CaptureRef]) -> anyhow::Result<()> {
    update_refs(checkout, "delete", captures)
}

fn update_refs(checkout: &Checkout, command: &str, captures: &[CaptureRef]) -> anyhow::Result<()> {
    let script: String = captures
        .iter()
        .map(|kept| format!("{command} {} {}\n", kept.reference, kept.commit))
        .collect();
    checkout
        .git(&["update-ref", "--no-deref", "--stdin"])
        .input(script.into_bytes())
        .bytes()
        .map(drop)
}

/// Captures sort as notes do: a former holder's never outranks that of the present one.
pub fn name_of(claimed_at_ms: u64, id: &str) -> String {
    format!("{claimed_at_ms:013}-{id}")
}

pub fn is_capture_ref(reference: &str) -> bool {
    let is_key = |key: &str| {
        key.starts_with("task-")
            && key
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'.'))
    };
    let parts = reference
        .strip_prefix(REFS)
        .and_then(|rest| rest.strip_prefix('/')?.split_once('/'));
    parts.is_some_and(|(key, name)| is_key(key) && is_name(name))
}

fn is_name(name: &str) -> bool {
    name.split_once('-').is_some_and(|(claim, id)| {
        claim.parse().is_ok_and(|claim| name_of(claim, id) == name) && is_id(id)
    })
}

impl Capture {
    pub fn read(checkout: &Checkout, commit: &str) -> anyhow::Result<Self> {
        let capture = Self::find(checkout, commit)?;
        capture.with_context(|| format!("this repository lacks the capture {}", short(commit)))
    }

    pub fn find(checkout: &Checkout, commit: &str) -> anyhow::Result<Option<Self>> {
        Ok(Self::read_all(checkout, &[commit])?.pop())
    }

    /// Reads the commits with one call of git, and leaves out those that this repository lacks.
    pub fn read_all(checkout: &Checkout, commits: &[impl AsRef<str>]) -> anyhow::Result<Vec<Self>> {
        // An id may come from a file, and must not reach git as anything else.
        let ids = commits.iter().map(AsRef::as_ref);
        let ids: Vec<&str> = ids.filter(|id| is_commit_id(id)).collect();
        let mut captures = Vec::new();
        for object in checkout.objects(&ids)? {
            if object.kind == "commit" {
                let text = String::from_utf8_lossy(&object.content);
                let unreadable = || format!("cannot read the capture {}", short(&object.id));
                captures.push(Self::parse(&object.id, &text).with_context(unreadable)?);
            }
        }
        Ok(captures)
    }

    fn parse(commit: &str, text: &str) -> anyhow::Result<Self> {
        let (header, message) = text.split_once("\n\n").unwrap_or((text, ""));
        let author = line_after(header, "author ").unwrap_or_default();
        let committer = line_after(header, "committer ").unwrap_or_default();
        let (agent, _) = committer.split_once(" <").unwrap_or_default();
        let mut facts = Facts::default();
        // A copy that the user has made, as by `git cherry-pick`, keeps the author, and is no capture.
        let is_capture = author.starts_with(&format!("{agent} <{OUR_ADDRESS}>"));
        if is_capture && let Some(json) = line_after(message, FACTS) {
            facts = serde_json::from_str(json).context("its facts are corrupt")?;
        }
        ensure!(
            facts.format_version <= FORMAT_VERSION,
            "its format is newer than this sdd reads, so upgrade sdd"
        );
        facts.position.head = line_after(header, "parent ").map(str::to_owned);
        ensure!(
            facts.commit_ids().iter().all(|id| is_commit_id(id)),
            "it has a malformed id"
        );
        let tree = line_after(header, "tree ").filter(|id| is_commit_id(id));
        let earlier_trees = line_after(message, EARLIER_TREES).unwrap_or_default();
        let earlier_trees = earlier_trees.split(' ').filter(|id| is_commit_id(id));
        let time = committer.rsplit(' ').nth(1);
        Ok(Self {
            commit: commit.to_owned(),
            tree: tree.context("it has no tree")?.to_owned(),
            agent: agent.to_owned(),
            is_capture,
            made_at: time.and_then(|time| time.parse().ok()).unwrap_or(0),
            facts,
            earlier_trees: earlier_trees.map(str::to_owned).collect(),
        })
    }

    pub(super) fn message(
        agent: &str,
        facts: &Facts,
        earlier_trees: &[String],
    ) -> anyhow::Result<String> {
        let subject = match &facts.work {
            Some(work) => format!("Work of {agent} on {}", crate::ids::task_key(&work.task_id)),
            None => format!("Files of {agent}"),
        };
        let trees = earlier_trees.join(" ");
        let facts = serde_json::to_string(facts)?;
        Ok(format!(
            "{subject}\n\n{EARLIER_TREES} {trees}\n{FACTS} {facts}\n"
        ))
    }

    /// Reads a plain commit as work that has nothing uncommitted. It goes on from `last`, the last capture on its branch.
    pub fn into_work_of(mut self, agent: &str, last: Option<&Self>) -> Self {
        agent.clone_into(&mut self.agent);
        self.facts.position.head = Some(self.commit.clone());
        let goes_on_from = last.map(Self::history).unwrap_or_default();
        self.facts.order = goes_on_from.next_order();
        self.facts.work = Some(WorkFacts {
            stint: self.stint_by_content(),
            base: last.and_then(Self::base),
            goes_on_from,
            ..WorkFacts::default()
        });
        self
    }

    /// Work that no stint has recorded is known by its files, so that it is the same work whenever it is looked at.
    pub(super) fn stint_by_content(&self) -> String {
        self.tree[..STINT_DIGITS].to_owned()
    }

    /// All that it goes on from, and the capture itself.
    pub fn history(&self) -> History {
        let (stint, mut history) = match &self.facts.work {
            Some(work) => (work.stint.clone(), work.goes_on_from.clone()),
            None => (self.stint_by_content(), History::default()),
        };
        let mark = CaptureMark {
            order: self.facts.order,
            commit: self.commit.clone(),
        };
        history.add(&stint, mark);
        history
    }

    pub fn head(&self) -> Option<&str> {
        self.facts.position.head.as_deref()
    }

    pub fn task_id(&self) -> Option<&str> {
        Some(&self.facts.work.as_ref()?.task_id)
    }

    /// A number that sorts a capture after those that it goes on from, and otherwise by the clock.
    pub fn place_in_time(&self) -> u64 {
        match self.facts.order {
            0 => self.made_at.unsigned_abs().saturating_mul(1000),
            order => order,
        }
    }

    pub fn base(&self) -> Option<String> {
        self.facts.work.as_ref()?.base.clone()
    }

    /// What the captures of its stint have in common, given its ref. In version 1 that is only the agent.
    pub fn row<'a>(&'a self, kept: &'a CaptureRef) -> &'a str {
        if self.has_facts() {
            kept.stint()
        } else {
            &self.agent
        }
    }

    pub fn has_facts(&self) -> bool {
        self.facts.format_version > 0
    }

    /// Whether its checkout had the files of `other`, by the list that captures of every version have.
    pub fn lists_files_of(&self, other: &Self) -> bool {
        self.earlier_trees.contains(&other.tree)
    }

    /// Whether its checkout had earlier work on the job, so that what it lacks of that was dropped on purpose.
    pub fn follows_earlier_work(&self) -> bool {
        !self.earlier_trees.is_empty()
    }

    /// Whether it was made for an archive, from the capture `commit`.
    pub fn is_copy_of(&self, commit: &str) -> bool {
        let original = self
            .facts
            .work
            .as_ref()
            .and_then(|work| work.goes_on_from.last());
        self.facts.cause == Cause::Archive && original.is_some_and(|mark| mark.commit == commit)
    }

    pub fn has_same_files_as(&self, other: &Self) -> bool {
        self.tree == other.tree
    }
}

fn line_after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(start))
}
